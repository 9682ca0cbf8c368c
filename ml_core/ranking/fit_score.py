"""Compute the fit: a reviewer's topical similarity to a thesis, on one 0 to 1 scale for all theses."""

import numpy as np

from ml_core.ranking.array_utils import FloatArray
from ml_core.ranking.index.statistics import IndexStatistics

TOP_WORK_COUNT = 3
# A query with fewer distinct stems is too short for a reliable fit.
MIN_DISTINCT_WORD_COUNT = 12
# A similarity of 1 sets the next bit, which is the highest of a positive int32.
_KEY_BITS = 30


def compute_fit_scores(statistics: IndexStatistics, absolute_similarity: FloatArray) -> FloatArray:
    """Return the mean similarity of each reviewer's `TOP_WORK_COUNT` best documents, weighted by 1 / rank.

    This is the raw fit, a feature of the ranker. `absolute_similarity` is in [0, 1] with shape (documents,),
    and the result has shape (reviewers,). The mean covers only the documents that a reviewer has, so fewer
    are not penalised.
    """
    documents, starts = statistics.index.link_documents, statistics.link_offsets[:-1]
    link_counts = np.diff(statistics.link_offsets)
    # A key is the similarity in fixed point, followed by the link's position, so a maximum names its link.
    position_bits = int(link_counts.max()).bit_length()
    keys = (absolute_similarity * (1 << _KEY_BITS - position_bits)).astype(np.int32)
    keys <<= position_bits
    link_keys = keys[documents]
    link_keys |= statistics.link_positions
    weighted_sums, weight_sums = np.zeros((2, len(starts)), np.float32)
    for rank in range(1, TOP_WORK_COUNT + 1):
        max_keys = np.maximum.reduceat(link_keys, starts)
        best_links = starts + (max_keys & (1 << position_bits) - 1) * (max_keys >= 0)
        link_keys[best_links] = -1
        rank_weights = (link_counts >= rank) / np.float32(rank)
        weighted_sums += rank_weights * absolute_similarity[documents[best_links]]
        weight_sums += rank_weights
    fit_scores: FloatArray = weighted_sums / weight_sums
    return fit_scores


def project_fit_scores(raw_fit_scores: FloatArray, scores: FloatArray) -> FloatArray:
    """Return the fits closest to `raw_fit_scores`, in least squares, that never rise as `scores` fall.

    This is isotonic regression by pooling adjacent violators. All arrays have shape (reviewers,).
    `scipy.optimize.isotonic_regression` gives the same result, but its import would double the start time.
    """
    order = np.lexsort((-raw_fit_scores, -scores))
    block_sums, block_sizes = raw_fit_scores[order].astype(np.float64), np.ones(len(order), np.int64)
    while True:
        means = block_sums / block_sizes
        is_block_start = np.concatenate(([True], means[1:] <= means[:-1]))
        if is_block_start.all():
            break
        (block_starts,) = is_block_start.nonzero()
        block_sums = np.add.reduceat(block_sums, block_starts)
        block_sizes = np.add.reduceat(block_sizes, block_starts)
    fit_scores = np.empty_like(raw_fit_scores)
    fit_scores[order] = means.repeat(block_sizes)
    return fit_scores
