"""Narrow the student's feed-forward blocks, and refit their outputs by least squares before the training."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from ml_core.ranking.encoding.student_network import HIDDEN_SIZE, StudentNetwork

# Relative to each input's sum of squares.
_RIDGE_PENALTY = 0.02
_MIN_RIDGE_PENALTY = 1e-3


def _fit_ridge(inputs: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    """Return the weight (outputs, inputs) and the bias of the linear map from `inputs` to `targets`."""
    centred = inputs - inputs.mean(0)
    gram = centred.T @ centred
    penalty = torch.diag(_RIDGE_PENALTY * gram.diag() + _MIN_RIDGE_PENALTY)
    weight = torch.linalg.solve(gram + penalty, centred.T @ targets)
    return weight.T.contiguous(), targets.mean(0) - inputs.mean(0) @ weight


def record_inputs(student: StudentNetwork, module: nn.Module, embeddings: Sequence[Tensor]) -> Tensor:
    """Return what `module` receives for each token of `embeddings`, with shape (tokens, dimensions)."""
    inputs: list[Tensor] = []
    with module.register_forward_pre_hook(lambda _, arguments: inputs.append(arguments[0].flatten(0, 1))):
        for batch in embeddings:
            student(batch)
    return torch.cat(inputs)


@torch.no_grad()
def prune_student(
    student: StudentNetwork, teacher: Any, batches: Sequence[Tensor], neuron_count: int
) -> None:
    """Keep the `neuron_count` neurons of each block that move its output most on the token `batches`.

    The last block is fitted to the teacher's final states, and the others to their own previous output.
    """
    embeddings = [teacher.embeddings.word_embeddings(tokens) for tokens in batches]
    layers: list[Any] = list(student.layers)
    for layer in layers:
        states = record_inputs(student, layer.intermediate, embeddings)
        activations = functional.gelu(layer.intermediate(states))
        neurons = (activations.std(0) * layer.output.weight.norm(dim=0)).topk(neuron_count).indices
        if layer is layers[-1]:
            targets = [teacher(input_ids=tokens).last_hidden_state.flatten(0, 1) for tokens in batches]
            weight, bias = _fit_ridge(torch.cat([states, activations[:, neurons]], 1), torch.cat(targets))
            layer.skip.weight.copy_(weight[:, :HIDDEN_SIZE])
            layer.skip.bias.zero_()
            weight = weight[:, HIDDEN_SIZE:].contiguous()
        else:
            weight, bias = _fit_ridge(activations[:, neurons], layer.output(activations))
        layer.output.weight, layer.output.bias = nn.Parameter(weight), nn.Parameter(bias)
        layer.intermediate.weight = nn.Parameter(layer.intermediate.weight[neurons])
        layer.intermediate.bias = nn.Parameter(layer.intermediate.bias[neurons])
