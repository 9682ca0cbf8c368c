"""Define the scoring networks and their file format, weights.json."""

import json
from collections.abc import Collection, Mapping, Sequence
from copy import replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct, field

from ml_core.common.atomic_write import write_atomically
from ml_core.common.errors import UserError
from ml_core.common.paths import RESOURCE_DIRECTORY
from ml_core.ranking.array_utils import FloatArray

DEFAULT_WEIGHTS_PATH = RESOURCE_DIRECTORY / "weights.json"
# Standardised inputs are clipped, so that an atypical pool cannot make a network extrapolate.
_MAX_Z_SCORE = 5
_SAVED_DECIMALS = 5


class ScoringNetwork(Struct, frozen=True, eq=False):
    """A linear model plus one tanh hidden layer. `hidden_weights` has shape (features, hidden units)."""

    feature_names: tuple[str, ...] = field(name="inputs")
    feature_means: FloatArray = field(name="mean")
    feature_scales: FloatArray = field(name="scale")
    linear_weights: FloatArray = field(name="linear")
    hidden_weights: FloatArray = field(name="hidden")
    hidden_bias: FloatArray = field(name="shift")
    output_weights: FloatArray = field(name="output")
    output_bias: FloatArray = field(name="bias")

    def standardize_features(self, features: Mapping[str, FloatArray]) -> FloatArray:
        """Stack `features` along a new last axis, then standardise and clip them."""
        values = np.stack([features[name] for name in self.feature_names], axis=-1, dtype=np.float32)
        inputs: FloatArray = np.clip(
            (values - self.feature_means) * self.feature_scales, -_MAX_Z_SCORE, _MAX_Z_SCORE
        )
        return inputs

    def forward(self, inputs: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the scores and the hidden activations for standardised `inputs` of shape (..., features)."""
        activations = np.tanh(inputs @ self.hidden_weights + self.hidden_bias)
        return (
            inputs @ self.linear_weights + activations @ self.output_weights + self.output_bias,
            activations,
        )

    def __call__(self, features: Mapping[str, FloatArray]) -> FloatArray:
        return self.forward(self.standardize_features(features))[0]

    def ablate_feature_groups(self, groups: Collection[str]) -> ScoringNetwork:
        """Return a copy in which the features of `groups` are fixed at their training mean."""
        keep_mask = [name.partition(".")[0] not in groups for name in self.feature_names]
        return replace(self, feature_scales=self.feature_scales * keep_mask)


def average_networks(networks: Sequence[ScoringNetwork]) -> ScoringNetwork:
    """Return one wider network that outputs the mean of `networks`, which must standardise alike."""
    return replace(
        networks[0],
        linear_weights=np.mean([network.linear_weights for network in networks], axis=0),
        hidden_weights=np.hstack([network.hidden_weights for network in networks]),
        hidden_bias=np.hstack([network.hidden_bias for network in networks]),
        output_weights=np.hstack([network.output_weights / len(networks) for network in networks]),
        output_bias=np.mean([network.output_bias for network in networks], axis=0),
    )


class RankingWeights(Struct, frozen=True, eq=False):
    """The three networks. `expertise` gives the base score, and the others add gated, non-negative terms."""

    expertise: ScoringNetwork = field(name="expertise")
    citations: ScoringNetwork = field(name="citations")
    practice: ScoringNetwork = field(name="practice")

    def to_json(self) -> dict[str, Any]:
        """Return the weights as JSON values, rounded to five decimals."""
        values: dict[str, Any] = msgspec.to_builtins(
            self, enc_hook=lambda array: np.round(array.astype(float), _SAVED_DECIMALS).tolist()
        )
        return values

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> RankingWeights:
        """Build weights from the output of `to_json`. Raises `ValueError` for invalid input."""
        return msgspec.convert(values, cls, dec_hook=lambda _, numbers: np.array(numbers, np.float32))

    def save_to_file(self, path: Path) -> None:
        with write_atomically(path) as temporary_path:
            temporary_path.write_text(
                json.dumps(self.to_json(), separators=(",", ":")) + "\n", encoding="utf-8"
            )

    @classmethod
    def from_file(cls, path: Path = DEFAULT_WEIGHTS_PATH) -> RankingWeights:
        """Load the weights at `path`. Raises `UserError` if they read a feature that the defaults do not.

        Weights of an earlier version may read fewer features.
        """
        weights = cls.from_json(json.loads(path.read_bytes()))
        if path != DEFAULT_WEIGHTS_PATH and not set(weights.expertise.feature_names).issubset(
            cls.from_file().expertise.feature_names
        ):
            raise UserError("This ranker was trained by another version. Train it again.")
        return weights
