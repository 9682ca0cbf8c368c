"""Give the student's cosines the scale of the teacher's, on which the fit and its levels depend.

A student learns the main directions first, so related texts get cosines that are about 0.1 too high. The
optimal transport map between two Gaussians is the linear map that corrects this with the least movement.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from build_scripts.distillation.export import quantize_matrix
from build_scripts.distillation.pruning import record_inputs
from ml_core.ranking.encoding.student_network import StudentNetwork

# Added to each eigenvalue of the second moment of unit vectors.
_REGULARIZATION = 1e-5


def _compute_matrix_power(matrix: Tensor, exponent: float) -> Tensor:
    eigenvalues, eigenvectors = torch.linalg.eigh(matrix)
    power: Tensor = (eigenvectors * eigenvalues**exponent) @ eigenvectors.T
    return power


def compute_transport_map(embeddings: Tensor, expected_embeddings: Tensor) -> Tensor:
    """Return the symmetric matrix that gives `embeddings` the second moment of `expected_embeddings`."""
    moment, expected_moment = (
        vectors.T @ vectors / len(vectors) + _REGULARIZATION * torch.eye(vectors.shape[1])
        for vectors in (embeddings.double(), expected_embeddings.double())
    )
    root, inverse_root = _compute_matrix_power(moment, 0.5), _compute_matrix_power(moment, -0.5)
    return (inverse_root @ _compute_matrix_power(root @ expected_moment @ root, 0.5) @ inverse_root).float()


@torch.no_grad()
def calibrate_student(
    student: StudentNetwork, embeddings: Tensor, expected_embeddings: Tensor, batches: Sequence[Tensor]
) -> None:
    """Fold the map from the student's `embeddings` to the teacher's into its last, linear step.

    Rounding the new weights would add one vector to every embedding, and so raise all cosines again. The
    bias cancels its mean over `batches` of word embeddings.
    """
    last_layer: Any = student.layers[-1]
    matrix = compute_transport_map(embeddings, expected_embeddings).to(student.positions.device)
    for module in last_layer.skip, last_layer.output:
        mean_input, weight = record_inputs(student, module, batches).mean(0), matrix @ module.weight
        codes, scales = quantize_matrix(weight)
        module.weight.copy_((codes * scales).T)
        module.bias.copy_(matrix @ module.bias + (weight - module.weight) @ mean_input)
