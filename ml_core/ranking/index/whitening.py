"""Apply within-class covariance normalisation (WCCN; Hatch, Kajarekar and Stolcke 2006) to embeddings.

Each reviewer is a class. The transform shrinks the directions in which one reviewer's documents vary, and
thereby emphasises those that distinguish reviewers. Queries and centroids use the same transform.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ml_core.ranking import parameters
from ml_core.ranking.array_utils import FloatArray, normalize_l2


@dataclass(frozen=True, slots=True)
class WhiteningTransform:
    """The map x -> normalize((x - mean) @ matrix). `matrix` has shape (dimensions, dimensions)."""

    mean: FloatArray
    matrix: FloatArray

    def __call__(self, vectors: FloatArray) -> FloatArray:
        return normalize_l2((vectors - self.mean) @ self.matrix)

    @classmethod
    def from_residuals(cls, mean: FloatArray, residual_blocks: Iterable[FloatArray]) -> WhiteningTransform:
        """Fit the transform to residuals from the class centroids, in blocks of shape (samples, dimensions).

        The covariance is shrunk towards the identity, more strongly with fewer samples.
        """
        scatter, sample_count = np.zeros((len(mean), len(mean)), np.float32), 0
        for residuals in residual_blocks:
            scatter += residuals.T @ residuals
            sample_count += len(residuals)
        if not scatter.any():
            return cls(mean, np.eye(len(mean), dtype=np.float32))
        eigenvalues, eigenvectors = np.linalg.eigh(scatter / scatter.diagonal().mean())
        shrinkage = parameters.WHITENING_SHRINKAGE + parameters.WHITENING_PRIOR_SAMPLE_COUNT / sample_count
        return cls(mean, eigenvectors / np.sqrt(eigenvalues + np.float32(shrinkage)))
