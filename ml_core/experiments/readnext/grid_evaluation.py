"""Evaluate a query for all weight vectors and language models, computing each feature only once."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ml_core.common.messages import Message
from ml_core.common.progress import ProgressCallback, ignore_progress
from ml_core.experiments.metrics import compute_average_precision
from ml_core.experiments.readnext.citation_recommender import (
    CitationRecommender,
    compute_rank_points,
    compute_weighted_scores,
)
from ml_core.experiments.readnext.language_recommender import DocumentVectors, compute_cosine_similarities
from ml_core.ranking.array_utils import BoolArray, FloatArray, IntArray

RECOMMENDATION_COUNT = 20
# Indices of the four ranking strategies.
CITATION_ONLY, CITATION_THEN_LANGUAGE, LANGUAGE_ONLY, LANGUAGE_THEN_CITATION = range(4)
_BATCH_SIZE = 128


def select_top_candidates(scores: NDArray[np.floating]) -> IntArray:
    """Return the indices of the top `RECOMMENDATION_COUNT` scores on the last axis, ties by lower index."""
    return np.argsort(-scores, axis=-1, kind="stable")[..., :RECOMMENDATION_COUNT]


def rerank_candidates(ranked_indices: IntArray, scores: NDArray[np.floating]) -> IntArray:
    """Stably sort `ranked_indices` by descending `scores`, as the second stage of a hybrid recommender."""
    return np.take_along_axis(
        ranked_indices, select_top_candidates(np.take_along_axis(scores, ranked_indices, axis=-1)), axis=-1
    )


@dataclass(frozen=True, eq=False)
class GridQuery:
    """A query, restricted to the candidates that some weight vector or model can recommend."""

    candidate_indices: IntArray
    rank_points: IntArray
    cosine_similarities: FloatArray
    is_relevant: BoolArray

    def rank_candidates(self, weights: IntArray) -> IntArray:
        """Return indices into `candidate_indices`, of shape (strategies, weight vectors, models, ranks)."""
        citation_scores = compute_weighted_scores(weights, self.rank_points)[:, None]
        language_scores = self.cosine_similarities[None]
        citation_ranking, language_ranking = np.broadcast_arrays(
            select_top_candidates(citation_scores), select_top_candidates(language_scores)
        )
        return np.stack(
            [
                citation_ranking,
                rerank_candidates(citation_ranking, language_scores),
                language_ranking,
                rerank_candidates(language_ranking, citation_scores),
            ]
        )

    def compute_average_precisions(self, weights: IntArray) -> NDArray[np.float64]:
        """Return the average precision, of shape (strategies, weight vectors, models)."""
        return compute_average_precision(self.is_relevant[self.rank_candidates(weights)])


def iter_grid_queries(
    query_indices: Sequence[int],
    citations: CitationRecommender,
    model_vectors: Sequence[DocumentVectors],
    labels: DocumentVectors,
    progress: ProgressCallback = ignore_progress,
) -> Iterator[GridQuery]:
    """Yield a query for each of `query_indices`, with all other works as candidates.

    A candidate is relevant if it shares at least one of `labels` with the query.
    """
    for start in range(0, len(query_indices), _BATCH_SIZE):
        progress(Message("Comparing the works"), start, len(query_indices))
        batch_indices = list(query_indices[start : start + _BATCH_SIZE])
        batch_similarities = np.stack(
            [compute_cosine_similarities(vectors[batch_indices], vectors) for vectors in model_vectors],
            axis=1,
        )
        for query_index, similarities, label_overlap in zip(
            batch_indices,
            batch_similarities,
            compute_cosine_similarities(labels[batch_indices], labels),
            strict=True,
        ):
            rank_points = np.array(
                [compute_rank_points(values) for values in citations.compute_candidate_features(query_index)]
            )
            similarities[:, query_index] = -np.inf
            cutoff_rank = min(RECOMMENDATION_COUNT, similarities.shape[1] - 1)
            min_similarities = np.partition(similarities, -cutoff_rank)[:, -cutoff_rank, None]
            is_reachable = rank_points.any(axis=0) | (similarities >= min_similarities).any(axis=0)
            # Candidates without points fill a short list in index order, so keep the first ones.
            is_reachable[: 2 * RECOMMENDATION_COUNT + 1], is_reachable[query_index] = True, False
            candidate_indices = np.flatnonzero(is_reachable)
            yield GridQuery(
                candidate_indices,
                rank_points[:, candidate_indices],
                similarities[:, candidate_indices],
                label_overlap[candidate_indices] > 0,
            )
