"""Train the scoring networks in numpy, with a listwise softmax cross-entropy (ListNet; Cao et al. 2007)."""

from collections.abc import Callable
from copy import replace
from dataclasses import dataclass

import numpy as np

from ml_core.common.messages import Message
from ml_core.common.progress import ProgressCallback, ignore_progress
from ml_core.ranking.array_utils import FloatArray, IntArray, compute_log_softmax
from ml_core.ranking.features.expertise import FeatureArrays
from ml_core.ranking.learning.sampling import MASKED_LOGIT, TrainingExamples
from ml_core.ranking.model import RankingWeights, ScoringNetwork, average_networks
from ml_core.ranking.scoring import add_text_score_feature, compute_gate, compute_text_scores

# Called with the network's name, the step and the loss.
type LossCallback = Callable[[str, int, float], None]

PARAMETER_NAMES = ("linear_weights", "hidden_weights", "hidden_bias", "output_weights", "output_bias")
_BATCH_SIZE = 64
# Few examples have references, so the citation network overfits with a weaker penalty.
_MIN_CITATION_L2_PENALTY = 0.02
# Adam's 1 - beta1, 1 - beta2 and epsilon.
_FIRST_MOMENT_RATE = 0.1
_SECOND_MOMENT_RATE = 0.01
_ADAM_EPSILON = 1e-8
# A feature with a smaller standard deviation is treated as constant and gets the scale 0.
_MIN_STANDARD_DEVIATION = 1e-3
# Standard deviations of the initial values. That of the hidden weights is divided by sqrt(fan-in).
_HIDDEN_WEIGHT_DEVIATION = 0.5
_HIDDEN_BIAS_DEVIATION = 0.3
_OUTPUT_WEIGHT_DEVIATION = 0.1


@dataclass(frozen=True, slots=True)
class TrainingConfig:
    """Training hyperparameters. `l2_penalty` is centred on the initial weights if given, and else on zero."""

    step_count: int = 300
    learning_rate: float = 0.01
    l2_penalty: float = 0.01
    board_loss_weight: float = 0.4
    hidden_size: int = 32
    seed: int = 0
    # The number of expertise networks, with consecutive seeds, that are trained from scratch and averaged.
    ensemble_size: int = 1


_DEFAULT_CONFIG = TrainingConfig()


def _initialize_network(features: FeatureArrays, config: TrainingConfig) -> ScoringNetwork:
    generator, feature_count = np.random.default_rng(config.seed), len(features)

    def sample_normal(standard_deviation: float, *shape: int) -> FloatArray:
        return generator.normal(0, standard_deviation, shape).astype(np.float32)

    deviations = np.array([values.std() for values in features.values()], np.float32)
    inverse_deviations = 1 / np.maximum(deviations, _MIN_STANDARD_DEVIATION)
    return ScoringNetwork(
        feature_names=tuple(features),
        feature_means=np.array([values.mean() for values in features.values()], np.float32),
        feature_scales=np.where(deviations > _MIN_STANDARD_DEVIATION, inverse_deviations, np.float32(0)),
        linear_weights=np.zeros(feature_count, np.float32),
        hidden_weights=sample_normal(
            _HIDDEN_WEIGHT_DEVIATION * feature_count**-0.5, feature_count, config.hidden_size
        ),
        hidden_bias=sample_normal(_HIDDEN_BIAS_DEVIATION, config.hidden_size),
        output_weights=sample_normal(_OUTPUT_WEIGHT_DEVIATION, config.hidden_size),
        output_bias=np.zeros(1, np.float32),
    )


def compute_cross_entropy(scores: FloatArray, targets: FloatArray) -> tuple[float, FloatArray]:
    """Return the mean loss and its gradient with respect to `scores`.

    Both arguments have shape (queries, candidates). A row of `targets` sums to the query's loss weight.
    """
    log_probabilities = compute_log_softmax(scores)
    gradient = np.exp(log_probabilities) * targets.sum(axis=1, keepdims=True) - targets
    return float(-(log_probabilities * targets).sum() / len(scores)), gradient / len(scores)


@dataclass(frozen=True, eq=False)
class TrainingObjective:
    """The loss of one network. `inputs` has shape (queries, candidates, features), the others the first two.

    The score is `base_scores` plus the network's output or, with `gate`, plus gate * softplus(output).
    The committee loss excludes the candidates in `supervisor_mask`.
    """

    inputs: FloatArray
    base_scores: FloatArray
    gate: FloatArray | None
    supervisor_targets: FloatArray
    committee_targets: FloatArray
    supervisor_mask: FloatArray

    def compute_gradients(self, network: ScoringNetwork, batch: IntArray) -> tuple[float, list[FloatArray]]:
        """Return the loss on the queries in `batch`, and its gradient for each of `PARAMETER_NAMES`."""
        base_scores = self.base_scores[batch]
        inputs = self.inputs[batch].reshape(-1, self.inputs.shape[-1])
        outputs, activations = network.forward(inputs)
        outputs = outputs.reshape(base_scores.shape)
        scores = base_scores + (
            outputs if self.gate is None else self.gate[batch] * np.logaddexp(np.float32(0), outputs)
        )
        supervisor_loss, output_gradient = compute_cross_entropy(scores, self.supervisor_targets[batch])
        committee_loss, committee_gradient = compute_cross_entropy(
            scores + MASKED_LOGIT * self.supervisor_mask[batch], self.committee_targets[batch]
        )
        output_gradient += committee_gradient
        if self.gate is not None:
            # The derivative of softplus is the logistic function, written with tanh to avoid overflow.
            output_gradient *= self.gate[batch] * (1 + np.tanh(outputs / 2)) / 2
        output_gradient = output_gradient.ravel()
        hidden_gradient = output_gradient[:, None] * network.output_weights * (1 - activations**2)
        gradients = [
            output_gradient @ inputs,
            inputs.T @ hidden_gradient,
            hidden_gradient.sum(axis=0),
            output_gradient @ activations,
            output_gradient.sum(keepdims=True),
        ]
        return supervisor_loss + committee_loss, gradients


def _optimize_with_adam(
    initial_network: ScoringNetwork,
    is_fine_tuning: bool,
    objective: TrainingObjective,
    config: TrainingConfig,
    on_step: Callable[[int, float], None],
) -> ScoringNetwork:
    """Minimise `objective` with Adam (Kingma and Ba 2015) and a learning rate that decays linearly to 0."""
    has_gradient = (objective.supervisor_targets + objective.committee_targets).any(axis=1)
    if objective.gate is not None:
        has_gradient &= objective.gate.any(axis=1)
    if not has_gradient.any():
        return initial_network
    query_indices, generator = np.flatnonzero(has_gradient), np.random.default_rng(config.seed)
    initial_values = {name: getattr(initial_network, name) for name in PARAMETER_NAMES}
    network = replace(initial_network, **{name: values.copy() for name, values in initial_values.items()})
    moments = {name: np.zeros((2, *values.shape), np.float32) for name, values in initial_values.items()}
    for step in range(1, config.step_count + 1):
        loss, gradients = objective.compute_gradients(network, generator.choice(query_indices, _BATCH_SIZE))
        learning_rate = config.learning_rate * (1 - step / config.step_count)
        first_correction = 1 - (1 - _FIRST_MOMENT_RATE) ** step
        second_correction = 1 - (1 - _SECOND_MOMENT_RATE) ** step
        step_size = learning_rate * second_correction**0.5 / first_correction
        for name, gradient in zip(PARAMETER_NAMES, gradients, strict=True):
            values, (first_moment, second_moment) = getattr(network, name), moments[name]
            gradient += config.l2_penalty * (values - initial_values[name] if is_fine_tuning else values)
            first_moment += _FIRST_MOMENT_RATE * (gradient - first_moment)
            second_moment += _SECOND_MOMENT_RATE * (gradient**2 - second_moment)
            values -= step_size * first_moment / (np.sqrt(second_moment) + _ADAM_EPSILON)
        on_step(step, loss)
    return network


def train_weights(
    examples: TrainingExamples,
    initial_weights: RankingWeights | None = None,
    config: TrainingConfig = _DEFAULT_CONFIG,
    progress: ProgressCallback = ignore_progress,
    on_loss: LossCallback | None = None,
) -> RankingWeights:
    """Train the expertise network and then the two gated ones, from `initial_weights` or from scratch.

    A network for which `examples` contain no signal keeps its initial values.
    """
    supervisor_targets, committee_targets = (
        labels / np.maximum(labels.sum(axis=1, keepdims=True), 1)
        for labels in (examples.supervisor_labels, examples.committee_labels)
    )

    def train_network(
        name: str,
        text_features: FeatureArrays,
        gated_features: FeatureArrays,
        base_scores: FloatArray,
        supervisor_loss_weight: int = 1,
        min_l2_penalty: float = 0,
        seed_offset: int = 0,
    ) -> ScoringNetwork:
        def report_step(step: int, loss: float) -> None:
            progress(Message("Training the ranking"), step, config.step_count)
            if on_loss:
                on_loss(name, step, loss)

        features = text_features | gated_features
        network_config = replace(
            config, l2_penalty=max(config.l2_penalty, min_l2_penalty), seed=config.seed + seed_offset
        )
        network = (
            getattr(initial_weights, name)
            if initial_weights
            else _initialize_network(features, network_config)
        )
        objective = TrainingObjective(
            network.standardize_features(features),
            base_scores,
            compute_gate(gated_features) if gated_features else None,
            supervisor_loss_weight * supervisor_targets,
            config.board_loss_weight * committee_targets,
            examples.supervisor_labels,
        )
        return _optimize_with_adam(
            network, initial_weights is not None, objective, network_config, report_step
        )

    correction = examples.sampling_correction
    expertise = average_networks(
        [
            train_network("expertise", examples.expertise, {}, correction, seed_offset=seed_offset)
            for seed_offset in range(1 if initial_weights else config.ensemble_size)
        ]
    )
    base_scores = compute_log_softmax(compute_text_scores(expertise, examples.expertise) + correction)
    text_features = add_text_score_feature(examples.expertise, base_scores - correction)
    citations = train_network(
        "citations", text_features, examples.citations, base_scores, min_l2_penalty=_MIN_CITATION_L2_PENALTY
    )
    # The practice features are derived from the supervisor, so that network predicts only the committee.
    practice = train_network(
        "practice", text_features, examples.practice, base_scores, supervisor_loss_weight=0
    )
    return RankingWeights(expertise, citations, practice)
