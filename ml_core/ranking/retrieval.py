"""Retrieve the candidates of a query: the reviewers for whom a search computes all features."""

from collections.abc import Mapping

import numpy as np

from ml_core.ranking.array_utils import FloatArray, IntArray, find_distinct_values
from ml_core.ranking.index.statistics import IndexStatistics

# Up to this many links, scoring every reviewer takes as little time as the fixed costs of a search.
MAX_EXHAUSTIVE_LINK_COUNT = 20_000
RETRIEVED_COUNT = 128
# The first stage is linear in the features that are cheap for the whole pool. The weights are a least-squares
# fit to the network's scores of the best reviewers, on the validation years.
_RETRIEVAL_WEIGHTS = {
    "votes.all": 0.17,
    "head.portrait": 0.26,
    "local.distinct": 0.38,
    "local.feedback": 0.44,
    "neighbours.given": 0.36,
    "neighbours.mean": -0.27,
    "neighbours.unit": 0.69,
    "currency.last": -0.55,
    "currency.first": -0.11,
    "currency.led_99": -0.33,
    "currency.joined_4": -0.11,
    "kind.profile": 0.13,
    "kind.theses": -1.59,
}


def retrieve_candidates(
    statistics: IndexStatistics, pool_features: Mapping[str, FloatArray], required_candidates: IntArray
) -> IntArray:
    """Return `required_candidates` and the best by `pool_features`, ascending; all in a small pool."""
    if (
        statistics.link_offsets[-1] <= MAX_EXHAUSTIVE_LINK_COUNT
        or statistics.reviewer_count <= RETRIEVED_COUNT
    ):
        return np.arange(statistics.reviewer_count)
    scores = np.sum([weight * pool_features[name] for name, weight in _RETRIEVAL_WEIGHTS.items()], axis=0)
    best_reviewers = np.argpartition(-scores, RETRIEVED_COUNT)[:RETRIEVED_COUNT]
    return find_distinct_values(np.concatenate([best_reviewers, required_candidates]))
