"""Score reviewers with a trained siamese projection: one linear map for both the query and the centroids."""

from pathlib import Path

import numpy as np

from ml_core.common.errors import UserError
from ml_core.ranking.array_utils import FloatArray, compute_z_scores, normalize_l2
from ml_core.ranking.index.statistics import IndexStatistics
from ml_core.ranking.index.whitening import WhiteningTransform
from ml_core.ranking.model import RankingWeights

PROJECTION_FILE = "projection.safetensors"
_TENSOR_NAME = "projection"
# Chosen on validation data. From about 1 on, the projection lowers the accuracy.
_SCORE_WEIGHT = 0.25


class ProjectedWeights(RankingWeights, frozen=True, eq=False):
    """Ranking weights with a `projection` of centred embeddings, with shape (dimensions, dimensions)."""

    projection: FloatArray


def save_projection(projection: FloatArray, model_directory: Path) -> None:
    """Write `projection` to `model_directory`, beside the weights."""
    from safetensors.numpy import save

    (model_directory / PROJECTION_FILE).write_bytes(save({_TENSOR_NAME: np.ascontiguousarray(projection)}))


def add_projection(weights: RankingWeights, projection: FloatArray) -> ProjectedWeights:
    """Return the networks of `weights` together with `projection`."""
    return ProjectedWeights(weights.expertise, weights.citations, weights.practice, projection)


def load_model_weights(weights_path: Path) -> RankingWeights:
    """Load the weights at `weights_path`, with the projection beside them if there is one.

    Raises `UserError` if the weights are incompatible or the projection is corrupt.
    """
    weights, projection_path = RankingWeights.from_file(weights_path), weights_path.with_name(PROJECTION_FILE)
    if not projection_path.exists():
        return weights
    from safetensors import SafetensorError
    from safetensors.numpy import load

    try:
        return add_projection(weights, load(projection_path.read_bytes())[_TENSOR_NAME])
    except (SafetensorError, KeyError) as error:
        raise UserError("This ranker is damaged. Train it again.") from error


class ProjectedCentroids:
    """The reviewer centroids of one index under `matrix`, which has shape (dimensions, dimensions)."""

    def __init__(self, statistics: IndexStatistics, matrix: FloatArray) -> None:
        self._whitening, self._whitened_centroids = statistics.reviewer_centroids
        self._projection = WhiteningTransform(self._whitening.mean, matrix)
        # A cosine ignores length, so undoing the whitening suffices, without a pass over the documents.
        self._centroids = normalize_l2(
            self._whitened_centroids @ np.linalg.solve(self._whitening.matrix, matrix)
        )

    def compute_score_changes(self, query_embedding: FloatArray) -> FloatArray:
        """Return the weighted z-score of the projected cosine minus the whitened one's; shape (reviewers,).

        The expertise network already uses the whitened cosine, so only the difference is new information.
        """
        projected_cosines = self._centroids @ self._projection(query_embedding)
        whitened_cosines = self._whitened_centroids @ self._whitening(query_embedding)
        return _SCORE_WEIGHT * (compute_z_scores(projected_cosines) - compute_z_scores(whitened_cosines))
