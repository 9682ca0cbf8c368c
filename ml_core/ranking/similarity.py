"""Compute the lexical and dense similarity of a query to every indexed document."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ml_core.common.messages import Message
from ml_core.ranking import parameters
from ml_core.ranking.array_utils import FloatArray, HashArray, IntArray, compute_z_scores
from ml_core.ranking.index import bm25
from ml_core.ranking.index.statistics import IndexStatistics
from ml_core.ranking.index.vector_scan import scan_vectors
from ml_core.ranking.text.analyzer import AnalyzedText
from ml_core.ranking.thread_pool import get_executor

_MIN_SELF_SCORE = 1e-6
# Up to this many documents, quantising the query would save under a millisecond.
MAX_EXACT_SCAN_DOCUMENT_COUNT = 10_000


@dataclass(frozen=True, eq=False)
class Query:
    """An analysed and encoded submission. `embedding` has shape (dimensions,)."""

    text: AnalyzedText
    embedding: FloatArray
    submission_id: str = ""
    references: tuple[str, ...] = ()
    supervisor_keys: tuple[int, ...] = ()
    department: str = ""
    # Set, and `text` is empty, if the abstract is neither English nor German.
    language_notice: Message | None = None
    # The ids of saved submissions with the same text, which are excluded like `submission_id`.
    copy_ids: tuple[str, ...] = ()

    @cached_property
    def field_stems(self) -> list[list[str]]:
        return self.text.extract_field_stems()

    @cached_property
    def stems(self) -> frozenset[str]:
        return frozenset().union(*self.field_stems)

    @property
    def rejection_reason(self) -> Message | None:
        """Why no reviewer can be suggested for this query, or None."""
        if self.stems:
            return None
        return self.language_notice or Message("There is no title or abstract to search with.")


class LexicalSimilarities(NamedTuple):
    """The similarities by one term field, with shape (documents,), and the query's score against itself."""

    bm25_scores: FloatArray
    z_scores: FloatArray
    votes: FloatArray
    self_score: float
    # Each has shape (reviewers,).
    profile_features: dict[str, FloatArray]


type LexicalFutures = Mapping[str, Future[LexicalSimilarities]]


def compute_votes(z_scores: FloatArray, inverse_temperature: float) -> FloatArray:
    """Return the softmax of `inverse_temperature` * `z_scores`."""
    votes: FloatArray = z_scores - z_scores.max()
    votes *= inverse_temperature
    np.exp(votes.clip(parameters.MIN_VOTE_LOGIT, 0, out=votes), out=votes)
    votes *= 1 / votes.sum()
    return votes


def submit_lexical_scoring(
    statistics: IndexStatistics,
    compute_profile_features: Callable[[str, FloatArray], dict[str, FloatArray]],
    text: AnalyzedText,
    excluded_documents: Sequence[int],
) -> LexicalFutures:
    """Start scoring `text` by each term field in the background. This needs no embedding."""

    def score_field(term_field: str, term_hashes: HashArray) -> LexicalSimilarities:
        postings = getattr(statistics.index, term_field)
        scores, self_score = bm25.score_documents(postings, statistics.length_norms, term_hashes)
        scores[list(excluded_documents)] = 0
        z_scores = compute_z_scores(np.sqrt(scores), overwrite=True)
        votes = compute_votes(z_scores, parameters.LEXICAL_INVERSE_TEMPERATURE)
        return LexicalSimilarities(
            scores, z_scores, votes, self_score, compute_profile_features(term_field, scores)
        )

    submit = get_executor().submit
    return {name: submit(score_field, name, hashes) for name, hashes in text.hash_terms().items()}


class DocumentSimilarities:
    """Similarities of shape (documents,). Those of `excluded_documents` are set to the minimum.

    The z-scores and `fused_score` are relative to the pool and determine the order. `fused_score` is their
    weighted sum (a linear combination; CombSUM in Fox and Shaw 1994). `absolute_similarity` is in [0, 1],
    comparable across queries, and determines the fit.
    """

    def __init__(
        self,
        statistics: IndexStatistics,
        query: Query,
        excluded_documents: IntArray,
        lexical_futures: LexicalFutures,
    ) -> None:
        index = statistics.index
        cosines = _compute_cosines(statistics, query.embedding)
        centered_cosines = _center_cosines(statistics, query.embedding, cosines)
        if len(excluded_documents):
            cosines[excluded_documents] = 0
            centered_cosines[excluded_documents] = centered_cosines.min()

        self.excluded_documents = excluded_documents
        self.lexical = {name: future.result() for name, future in lexical_futures.items()}
        words, phrases = self.lexical["words"], self.lexical["phrases"]
        full_overlap_score = max(parameters.FULL_OVERLAP_FRACTION * words.self_score, _MIN_SELF_SCORE)
        word_overlap = words.bm25_scores * np.float32(1 / full_overlap_score)
        word_overlap.clip(0, 1, out=word_overlap)
        if index.is_encoded.all():
            self.dense_z_scores = compute_z_scores(centered_cosines, overwrite=True)
        else:
            # The lexical similarity substitutes for the dense one until a document is encoded.
            self.dense_z_scores = words.z_scores.copy()
            if index.is_encoded.any():
                self.dense_z_scores[index.is_encoded] = compute_z_scores(centered_cosines[index.is_encoded])
            estimated_cosines = np.minimum(parameters.COSINE_PER_WORD_OVERLAP * word_overlap, 1)
            cosines = np.where(index.is_encoded, cosines, estimated_cosines)
        # In a large pool, each temporary array would cost as much as its arithmetic.
        fused_score = parameters.WORD_FUSION_WEIGHT * words.z_scores
        fused_score += self.dense_z_scores
        fused_score += parameters.PHRASE_FUSION_WEIGHT * phrases.z_scores
        self.fused_score = compute_z_scores(fused_score, overwrite=True)
        cosines *= 1 - parameters.FIT_WORD_WEIGHT
        word_overlap *= parameters.FIT_WORD_WEIGHT
        cosines += word_overlap
        cosines *= statistics.length_correction
        self.absolute_similarity: FloatArray = cosines.clip(0, 1, out=cosines)


def _compute_cosines(statistics: IndexStatistics, embedding: FloatArray) -> FloatArray:
    index = statistics.index
    if index.document_count <= MAX_EXACT_SCAN_DOCUMENT_COUNT:
        return index.embeddings @ embedding
    return index.embeddings.map_rows(lambda segment: scan_vectors(segment, embedding, get_executor()))


def _center_cosines(statistics: IndexStatistics, embedding: FloatArray, cosines: FloatArray) -> FloatArray:
    """Return (d - m) . (q - m) / |d - m| for each document d, the query q and the mean embedding m."""
    mean = statistics.mean_embedding
    mean_products, mean_distances = statistics.centering_terms
    centered: FloatArray = cosines - mean_products
    centered -= embedding @ mean - mean @ mean
    centered /= mean_distances
    return centered
