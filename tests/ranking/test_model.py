from copy import replace

import numpy as np
import pytest

from ml_core.ranking.model import RankingWeights, average_networks


def test_average_networks_outputs_mean_of_members():
    first, generator = RankingWeights.from_file().practice, np.random.default_rng(0)
    second = replace(
        first,
        **{
            name: generator.normal(size=getattr(first, name).shape).astype(np.float32)
            for name in ("linear_weights", "hidden_weights", "hidden_bias", "output_weights", "output_bias")
        },
    )
    features = {name: generator.normal(size=5) for name in first.feature_names}
    expected = (first(features) + second(features)) / 2
    assert average_networks([first, second])(features) == pytest.approx(expected, abs=1e-4)
