"""Score documents with BM25 (Robertson and Zaragoza 2009), in Lucene's variant (Kamphuis et al. 2020)."""

from typing import NamedTuple

import numpy as np

from ml_core.ranking.array_utils import FloatArray, HashArray, IntArray
from ml_core.ranking.index.inverted_index import InvertedIndex, PostingLists
from ml_core.ranking.index.segments import SegmentedPostings

# Term frequency saturation and length normalisation.
K1 = 2.0
B = 0.9
# A term above both limits has a negligible idf, and its postings would dominate the query time.
_MAX_DOCUMENT_FRACTION = 0.1
_MIN_DOCUMENT_FREQUENCY_CUTOFF = 3000
# The temporary arrays of this many postings fit into the CPU cache.
_POSTINGS_PER_CHUNK = 1 << 15


class Bm25Result(NamedTuple):
    """Scores of shape (documents,), and the query's score against itself as a document of mean length."""

    document_scores: FloatArray
    self_score: float


def compute_idf(document_frequencies: IntArray, document_count: int) -> FloatArray:
    """Return the inverse document frequency ln(1 + (N - df + 0.5) / (df + 0.5))."""
    odds = (document_count - document_frequencies + 0.5) / (document_frequencies + 0.5)
    return np.log1p(odds).astype(np.float32)


def get_max_document_frequency(document_count: int) -> int:
    """Return the document frequency above which a term is ignored."""
    return max(_MIN_DOCUMENT_FREQUENCY_CUTOFF, int(_MAX_DOCUMENT_FRACTION * document_count))


def compute_length_norms(document_lengths: FloatArray) -> FloatArray:
    """Return k1 * (1 - b + b * length / mean length): the tf at which a term has half its weight."""
    mean_length = max(float(document_lengths.mean()), 1.0)
    length_norms: FloatArray = K1 * (1 - B + B * document_lengths / mean_length)
    return length_norms


def score_postings(postings: PostingLists, length_norms: FloatArray, term_weights: FloatArray) -> FloatArray:
    """Return term weight * tf / (tf + length norm) for each posting. `term_weights` has shape (terms,)."""
    tf = postings.term_frequencies
    # `take` would check and copy the indices first.
    posting_scores: FloatArray = length_norms[postings.document_indices]
    posting_scores += tf
    np.divide(tf, posting_scores, out=posting_scores)
    posting_scores *= term_weights.repeat(postings.document_frequencies)
    return posting_scores


def score_documents(index: SegmentedPostings, length_norms: FloatArray, term_hashes: HashArray) -> Bm25Result:
    """Score each document against the query `term_hashes`.

    Terms above the maximum document frequency are ignored. Query terms are weighted by 1 + ln(tf).
    """
    document_count = len(length_norms)
    terms, query_tf = np.unique(term_hashes, return_counts=True)
    document_frequencies = index.get_document_frequencies(terms)
    is_discriminative = document_frequencies <= get_max_document_frequency(document_count)
    terms, query_tf = terms[is_discriminative], query_tf[is_discriminative]
    document_frequencies = document_frequencies[is_discriminative]
    term_weights = compute_idf(document_frequencies, document_count) * (
        1 + np.log(query_tf, dtype=np.float32)
    )

    segment_scores = [
        layout.select_live(_score_segment(segment, layout.expand_live(length_norms), terms, term_weights))
        for segment, layout in zip(index.segments, index.layouts, strict=True)
        if layout.live_count
    ]
    scores = segment_scores[0] if len(segment_scores) == 1 else np.concatenate(segment_scores)
    return Bm25Result(scores, self_score=float(term_weights @ (query_tf / (query_tf + K1))))


def _score_segment(
    segment: InvertedIndex, length_norms: FloatArray, terms: HashArray, term_weights: FloatArray
) -> FloatArray:
    """Return the score of each row of `segment`. `length_norms` has shape (rows,)."""
    scores, posting_counts = np.zeros(len(length_norms), np.float32), segment.get_document_frequencies(terms)
    indexed_terms = np.flatnonzero(posting_counts)
    chunk_indices = posting_counts[indexed_terms].cumsum() // _POSTINGS_PER_CHUNK
    for chunk in np.split(indexed_terms, np.flatnonzero(np.diff(chunk_indices)) + 1):
        postings = segment.find_postings(terms[chunk])
        posting_scores = score_postings(postings, length_norms, term_weights[chunk])
        np.add.at(scores, postings.document_indices, posting_scores)
    return scores
