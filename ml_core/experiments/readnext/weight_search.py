"""Run the random search of Beck (2023) for citation feature weights on the validation queries."""

from collections.abc import Sequence

import numpy as np

from ml_core.experiments.readnext.citation_recommender import CITATION_FEATURE_NAMES
from ml_core.experiments.readnext.grid_evaluation import (
    CITATION_THEN_LANGUAGE,
    LANGUAGE_THEN_CITATION,
    GridQuery,
)
from ml_core.ranking.array_utils import IntArray

_UPPER_BOUNDS = np.array([5, 10, 20, 50, 100])
_BOUND_SEARCH_VECTOR_COUNT = 50
_BOUND_SEARCH_SAMPLE_COUNT = 1000
_BOUND_SEARCH_TOP_COUNT = 20
_WEIGHT_SEARCH_VECTOR_COUNT = 200
_WEIGHT_SEARCH_SAMPLE_COUNT = 10_000
_WEIGHT_SEARCH_TOP_COUNT = 10
# One one-hot weight vector per feature, and uniform weights.
BASELINE_WEIGHTS = np.vstack(
    [np.eye(len(CITATION_FEATURE_NAMES), dtype=np.int64), np.ones(len(CITATION_FEATURE_NAMES), np.int64)]
)


def _rank_random_weights(
    queries: Sequence[GridQuery],
    bounds: IntArray,
    vector_count: int,
    sample_count: int,
    rng: np.random.Generator,
) -> IntArray:
    """Return random weight vectors in descending order of the mean AP of both hybrid strategies.

    The mean is estimated from `sample_count` random (query, model, weight vector) triples.
    """
    weight_vectors = np.unique(rng.integers(bounds + 1, size=(vector_count, len(bounds))), axis=0)
    weight_vectors = weight_vectors[weight_vectors.any(axis=1)]
    sizes = (len(queries), len(queries[0].cosine_similarities), len(weight_vectors))
    query_indices, model_indices, vector_indices = (rng.integers(size, size=sample_count) for size in sizes)
    sample_scores = np.zeros(sample_count)
    for query_index in np.unique(query_indices).tolist():
        sample_indices = np.flatnonzero(query_indices == query_index)
        hybrid_precisions = queries[query_index].compute_average_precisions(
            weight_vectors[vector_indices[sample_indices]]
        )[[CITATION_THEN_LANGUAGE, LANGUAGE_THEN_CITATION]]
        sample_scores[sample_indices] = hybrid_precisions.mean(axis=0)[
            np.arange(len(sample_indices)), model_indices[sample_indices]
        ]
    score_sums, sample_counts = (
        np.bincount(vector_indices, values, len(weight_vectors)) for values in (sample_scores, None)
    )
    ranked_weights: IntArray = weight_vectors[
        np.argsort(-score_sums / np.maximum(sample_counts, 1), kind="stable")
    ]
    return ranked_weights


def find_weight_bounds(queries: Sequence[GridQuery], rng: np.random.Generator) -> IntArray:
    """Return an upper bound per weight, raising it while one of the top-ranked vectors reaches it."""
    bound_indices = np.zeros(len(CITATION_FEATURE_NAMES), np.int64)
    while True:
        bounds: IntArray = _UPPER_BOUNDS[bound_indices]
        ranked_weights = _rank_random_weights(
            queries, bounds, _BOUND_SEARCH_VECTOR_COUNT, _BOUND_SEARCH_SAMPLE_COUNT, rng
        )
        is_at_bound = (ranked_weights[:_BOUND_SEARCH_TOP_COUNT] == bounds).any(axis=0)
        should_widen = is_at_bound & (bounds < _UPPER_BOUNDS[-1])
        if not should_widen.any():
            return bounds
        bound_indices += should_widen


def search_citation_weights(queries: Sequence[GridQuery], rng: np.random.Generator) -> IntArray:
    """Return the top-ranked random weight vectors within the bounds from `find_weight_bounds`."""
    bounds = find_weight_bounds(queries, rng)
    ranked_weights = _rank_random_weights(
        queries, bounds, _WEIGHT_SEARCH_VECTOR_COUNT, _WEIGHT_SEARCH_SAMPLE_COUNT, rng
    )
    return ranked_weights[:_WEIGHT_SEARCH_TOP_COUNT]
