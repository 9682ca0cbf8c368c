from copy import replace

import numpy as np
import pytest

from ml_core.ranking.learning import adaptation, trainer
from ml_core.ranking.model import RankingWeights


@pytest.mark.parametrize("is_gated", [False, True])
def test_compute_gradients_matches_finite_differences(is_gated):
    generator = np.random.default_rng(0)
    network = RankingWeights.from_file().practice
    supervisor_targets, committee_targets = np.eye(6)[[0, 1, 2]], np.eye(6)[[3, 4, 5]]
    gate = generator.random((3, 6)) if is_gated else None
    objective = trainer.TrainingObjective(
        generator.normal(size=(3, 6, len(network.feature_names))),
        generator.normal(size=(3, 6)),
        gate,
        supervisor_targets,
        committee_targets,
        supervisor_targets,
    )
    _, gradients = objective.compute_gradients(network, np.arange(3))
    for name, gradient in zip(
        trainer.PARAMETER_NAMES,
        gradients,
        strict=True,
    ):
        step = 1e-6 * generator.normal(size=gradient.shape)
        upper_loss, lower_loss = (
            objective.compute_gradients(
                replace(network, **{name: getattr(network, name) + offset}), np.arange(3)
            )[0]
            for offset in (step, -step)
        )
        assert (upper_loss - lower_loss) / 2 == pytest.approx((gradient * step).sum(), rel=1e-3, abs=1e-11)


def test_train_weights_is_deterministic_and_reduces_loss(ranker):
    examples = adaptation.build_training_examples(ranker.index, ranker.lookup_works)
    losses = []
    config = trainer.TrainingConfig(step_count=40)
    weights = trainer.train_weights(
        examples, config=config, on_loss=lambda name, step, loss: losses.append(loss)
    )
    assert weights.to_json() == trainer.train_weights(examples, config=config).to_json()
    assert losses[39] < losses[0] / 2
