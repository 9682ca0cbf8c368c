"""Train a torch model with validation and early stopping."""

import copy
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from ml_core.common.errors import UserError
from ml_core.common.messages import Message
from ml_core.experiments.context import ExperimentContext
from ml_core.experiments.pretrained_models import get_torch_device

_INITIAL_LOSS_BATCH_COUNT = 8


@dataclass(frozen=True, kw_only=True)
class TrainingTask[Example]:
    """Training data and hyperparameters. `loss_function` receives a batch and a generator for sampling."""

    name: str
    loss_function: Callable[[list[Example], np.random.Generator], torch.Tensor]
    training_examples: Sequence[Example]
    validation_examples: Sequence[Example] = ()
    optimizer_factory: Callable[[Iterable[torch.nn.Parameter]], torch.optim.Optimizer]
    epoch_count: int
    batch_size: int


def train_model[Example](
    model: torch.nn.Module, task: TrainingTask[Example], context: ExperimentContext
) -> None:
    """Train `model` in place, logging the losses before the first epoch and after each epoch.

    With early stopping, the parameters with the lowest validation loss are restored. Raises `UserError` if
    the loss is not finite.
    """
    torch.manual_seed(context.options.seed)
    model.to(get_torch_device())
    context.report.device = get_torch_device().type
    optimizer, rng = task.optimizer_factory(model.parameters()), context.create_rng()
    epoch_count = context.options.epoch_count or task.epoch_count
    early_stopping_epochs = context.options.early_stopping_epochs if task.validation_examples else 0
    step, example_count = Message("Training {model}", model=task.name), len(task.training_examples)

    def run_epoch(
        examples: Sequence[Example], sampling_rng: np.random.Generator, epoch: int, is_training: bool
    ) -> float:
        model.train(is_training)
        total_loss = 0.0
        for start in range(0, len(examples), task.batch_size):
            context.progress(
                step,
                (epoch - 1) * example_count + start if is_training else epoch * example_count,
                epoch_count * example_count,
            )
            batch = list(examples[start : start + task.batch_size])
            with torch.set_grad_enabled(is_training):
                loss = task.loss_function(batch, sampling_rng)
            if is_training:
                optimizer.zero_grad()
                torch.autograd.backward(loss)
                optimizer.step()
            total_loss += loss.item() * len(batch)
        if not np.isfinite(total_loss):
            raise UserError("The training of {model} diverged. Try another seed.", model=task.name)
        return total_loss / len(examples)

    best_loss, best_epoch, best_state = np.inf, 0, None
    for epoch in range(epoch_count + 1):
        shuffled = [task.training_examples[index] for index in rng.permutation(example_count).tolist()]
        # Epoch 0 only estimates the initial loss, for which a sample suffices.
        examples = shuffled if epoch else shuffled[: _INITIAL_LOSS_BATCH_COUNT * task.batch_size]
        context.log_metric(
            task.name, "training", epoch, run_epoch(examples, rng, epoch, is_training=epoch > 0)
        )
        if task.validation_examples:
            # A new generator repeats the same samples, which makes the epochs comparable.
            loss = run_epoch(task.validation_examples, context.create_rng(), epoch, is_training=False)
            context.log_metric(task.name, "validation", epoch, loss)
            if early_stopping_epochs and epoch and loss < best_loss:
                best_loss, best_epoch, best_state = loss, epoch, copy.deepcopy(model.state_dict())
        if early_stopping_epochs and epoch - best_epoch >= early_stopping_epochs:
            break
    if best_state:
        model.load_state_dict(best_state)
    model.eval()
