"""Summarise each reviewer's documents, and recompute only the reviewers whom an update affects.

Centroids are exact. Profile moments depend on the idf and the mean length of the whole pool, so those of an
unaffected reviewer lag behind until `MAX_CHANGED_FRACTION` of the documents has changed.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ml_core.ranking import parameters
from ml_core.ranking.array_utils import BoolArray, FloatArray, HashArray, IntArray, sum_by_group
from ml_core.ranking.index import bm25
from ml_core.ranking.index.inverted_index import InvertedIndex
from ml_core.ranking.index.search_index import ReviewerSummaries, SearchIndex
from ml_core.ranking.index.segments import TERM_FIELDS, SegmentedPostings, create_index_mapping
from ml_core.ranking.index.statistics import IndexStatistics
from ml_core.ranking.thread_pool import get_executor

MAX_CHANGED_FRACTION = 0.02
# The number of postings that one step multiplies. It bounds the temporary memory.
_MIN_CHUNK_SIZE = 1 << 15
_MAX_PENDING_CHUNK_COUNT = 8


def compute_link_weightings(statistics: IndexStatistics) -> dict[str, FloatArray]:
    """Return the links' weights in each kind of profile vector, by the suffix of its feature names."""
    recency = statistics.get_recency_weights(parameters.SUPERVISED_PROFILE_HALF_LIFE)
    return {"led": statistics.supervisor_link_mask * recency, "all": statistics.link_centroid_weights}


def update_profile_moments(
    index: SearchIndex, previous_index: SearchIndex, changed_count: int
) -> SearchIndex:
    """Return `index` with signatures and profile moments. It differs by `changed_count` documents.

    An index without a base is small, so all its moments are recomputed.
    """
    if not len(index.reviewer_keys):
        return index
    statistics = IndexStatistics(index)
    signatures, previous = _compute_signatures(statistics), previous_index.summaries
    changed_count += previous.changed_document_count
    if len(index.is_live_in_base) and changed_count <= MAX_CHANGED_FRACTION * index.document_count:
        previous_moments = previous.profile_moments
    else:
        previous_moments, changed_count = previous.profile_moments[:0], 0
    moments = _update_rows(
        previous_moments,
        _match_reviewers(index.reviewer_keys, signatures, previous_index),
        lambda reviewer_mask: compute_profile_moments(statistics, reviewer_mask),
    )
    return replace(index, summaries=ReviewerSummaries(signatures, moments, changed_count))


def update_centroids(index: SearchIndex, previous_index: SearchIndex) -> SearchIndex:
    """Return `index`, a result of `update_profile_moments`, with centroids if it is fully encoded."""
    if not len(index.reviewer_keys) or not index.is_encoded.all():
        return index
    centroids = _update_rows(
        previous_index.summaries.centroids,
        _match_reviewers(index.reviewer_keys, index.summaries.signatures, previous_index),
        lambda reviewer_mask: IndexStatistics(index).compute_centroids(reviewer_mask),
    )
    return replace(index, summaries=replace(index.summaries, centroids=centroids))


def _compute_signatures(statistics: IndexStatistics) -> HashArray:
    index = statistics.index
    # Each pair of age and role gives another odd factor. Products and sums wrap around.
    factors = statistics.link_age_years.view(np.int32).astype(np.int64) << 4 | index.link_roles << 1 | 1
    link_hashes = index.document_hashes.take(index.link_documents) * factors.view(np.uint64)
    signatures: HashArray = np.add.reduceat(link_hashes, statistics.link_offsets[:-1])
    return signatures


def _match_reviewers(reviewer_keys: IntArray, signatures: HashArray, previous_index: SearchIndex) -> IntArray:
    """Return each reviewer's index in `previous_index`, or -1 unless the signature there is the same."""
    previous_keys, previous_signatures = previous_index.reviewer_keys, previous_index.summaries.signatures
    if not len(previous_signatures):
        return np.full(len(reviewer_keys), -1)
    indices = previous_keys.searchsorted(reviewer_keys).clip(max=len(previous_keys) - 1)
    return np.where(previous_signatures[indices] == signatures, indices, -1)


def _update_rows(
    previous_rows: FloatArray, previous_indices: IntArray, compute_rows: Callable[[BoolArray], FloatArray]
) -> FloatArray:
    """Return `previous_rows[previous_indices]`, computing the rows of negative indices, or all if empty."""
    if not len(previous_rows):
        return compute_rows(np.ones(len(previous_indices), np.bool_))
    rows = previous_rows[previous_indices]
    if (is_missing := previous_indices < 0).any():
        rows[is_missing] = compute_rows(is_missing)
    return rows


def compute_profile_moments(statistics: IndexStatistics, reviewer_mask: BoolArray) -> FloatArray:
    """Return four sums for each reviewer in `reviewer_mask`; shape (reviewers, term fields, weightings, 4).

    With the BM25 vectors d of the reviewer's documents and their link weights w, these are |sum(w d)|^2,
    sum(|w d|^2), sum(|w d|) and sum(|d|^2). Each segment that holds one of the documents is scanned.
    """
    from scipy import sparse

    index = statistics.index
    link_mask = reviewer_mask[index.link_reviewers]
    document_mask = np.bincount(index.link_documents[link_mask], minlength=index.document_count) > 0
    link_documents = create_index_mapping(document_mask)[index.link_documents[link_mask]]
    link_offsets = np.append(0, np.diff(statistics.link_offsets)[reviewer_mask].cumsum())
    weightings = [weights[link_mask] for weights in compute_link_weightings(statistics).values()]
    shape = (np.count_nonzero(document_mask), len(link_offsets) - 1)
    link_matrix = sparse.hstack(
        [sparse.csc_array((weights, link_documents, link_offsets), shape) for weights in weightings], "csr"
    )
    link_matrix.eliminate_zeros()
    moments = np.empty((shape[1], len(TERM_FIELDS), len(weightings), 4), np.float32)
    for field_index, term_field in enumerate(TERM_FIELDS):
        squared_norms = _sum_squared_norms(
            statistics, index.get_postings(term_field), document_mask, link_matrix
        )
        link_squares = squared_norms[link_documents]
        moments[:, field_index, :, 0] = squared_norms[shape[0] :].reshape(len(weightings), -1).T
        for weighting_index, weights in enumerate(weightings):
            link_values = [weights**2 * link_squares, weights * np.sqrt(link_squares), link_squares]
            sums = np.add.reduceat(link_values, link_offsets[:-1], axis=1)
            moments[:, field_index, weighting_index, 1:] = sums.T
    return moments


def _sum_squared_norms(
    statistics: IndexStatistics, postings: SegmentedPostings, document_mask: BoolArray, link_matrix: Any
) -> FloatArray:
    """Return the squared norms of the documents in `document_mask`, and then those of the profile vectors.

    `link_matrix` is sparse, with shape (selected documents, weightings * selected reviewers).
    """
    from scipy import sparse

    document_count, selected_count = statistics.index.document_count, link_matrix.shape[0]
    length_norms = statistics.length_norms[document_mask]

    def compute_chunk_norms(load_chunk: Callable[[], InvertedIndex]) -> FloatArray:
        chunk = load_chunk()
        document_frequencies = postings.get_document_frequencies(chunk.term_hashes)
        is_discriminative = document_frequencies <= bm25.get_max_document_frequency(document_count)
        lists = chunk.get_postings(is_discriminative)
        term_weights = np.sqrt(bm25.compute_idf(document_frequencies[is_discriminative], document_count))
        values = bm25.score_postings(lists, length_norms, term_weights)
        term_offsets = np.append(0, lists.document_frequencies.cumsum()).astype(np.int32)
        term_document_matrix = sparse.csr_array(
            (values, lists.document_indices.astype(np.int32), term_offsets),
            (len(term_weights), selected_count),
        )
        profiles = term_document_matrix @ link_matrix
        return np.append(
            sum_by_group(lists.document_indices, values**2, selected_count),
            sum_by_group(profiles.indices, profiles.data**2, profiles.shape[1]),
        )

    # Each chunk returns a value per selected document, so it should select at least as many postings.
    chunk_size = max(_MIN_CHUNK_SIZE, selected_count) * document_count // selected_count
    chunk_norms = get_executor().map(
        compute_chunk_norms,
        postings.iter_chunk_loaders(document_mask, chunk_size),
        buffersize=_MAX_PENDING_CHUNK_COUNT,
    )
    return sum(chunk_norms, np.zeros(sum(link_matrix.shape), np.float32))
