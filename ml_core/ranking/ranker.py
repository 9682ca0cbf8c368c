"""Rank reviewers for submissions with one encoder, one index and one set of weights."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

import numpy as np

from ml_core.domain.query_limits import check_query_size
from ml_core.domain.records import RankingMode, Submission
from ml_core.german.other_languages import remove_unreadable_abstracts
from ml_core.ranking.array_utils import FloatArray, IntArray, compute_log_softmax, compute_log_sum_exp
from ml_core.ranking.encoding.encoder import SentenceEncoder
from ml_core.ranking.evidence import ReviewerEvidence
from ml_core.ranking.index.reference_matching import WorkLookup
from ml_core.ranking.index.search_index import SearchIndex
from ml_core.ranking.index_builder import get_text_fields, remove_documents
from ml_core.ranking.lru_cache import LruCache
from ml_core.ranking.model import RankingWeights
from ml_core.ranking.query_embeddings import encode_queries
from ml_core.ranking.query_summary import MAX_CACHED_SUMMARY_COUNT, QuerySummary, compute_summary_key
from ml_core.ranking.scoring import QueryFeatures, QueryScores, ScoringContext, find_own_documents
from ml_core.ranking.similarity import Query
from ml_core.ranking.text.analyzer import AnalyzedText, hash_string

# Reviewers without a score are ranked this far below the lowest score.
_UNSCORED_PENALTY = 5


class RankedReviewers(NamedTuple):
    """Eligible reviewers, best first. `scores` are log-probabilities, comparable across queries."""

    reviewer_keys: IntArray
    scores: FloatArray
    fit_scores: FloatArray


class Ranking:
    """The eligible reviewers, best first. Fits are the same in every `mode`, and never rise by expertise.

    `reviewer_keys`, `scores` and `fit_scores` cover all of them, and so score the whole pool on first use.
    `head` and the methods do so only if necessary.
    """

    def __init__(
        self,
        ranker: Ranker,
        query: Query,
        mode: RankingMode,
        eligible_keys: IntArray,
        external_scores: Mapping[int, float] | None,
    ) -> None:
        """`external_scores`, by reviewer key, replace the learned ones."""
        self.ranker, self.query, self.mode = ranker, query, mode
        self._eligible_keys, self._external_scores = eligible_keys, external_scores
        self._all_reviewers: RankedReviewers | None = None
        # The known fits of indexed reviewers, eligible or not, in the order of the index; else NaN.
        self._indexed_fit_scores: FloatArray = np.full(len(ranker.index.reviewer_keys), np.nan, np.float32)
        self._log_partition: float | None = None
        self._features: QueryFeatures | None = None
        # None if the index is empty.
        self.summary = self._load_summary() if len(ranker.index.reviewer_keys) else None
        # The first reviewers: those that are known without scoring the whole pool, or else all.
        self.head = self._rank_head() or self.score_all_reviewers()

    def _load_summary(self) -> QuerySummary:
        ranker = self.ranker
        key = compute_summary_key(ranker.index, self.query)
        if (summary := ranker.summary_cache.get(key)) is None:
            self._features = self.features
            summary = QuerySummary.from_scores(QueryScores(self._features, ranker.weights))
            ranker.summary_cache.put(key, summary)
        return summary

    @property
    def features(self) -> QueryFeatures:
        """The index must not be empty. After `release_features`, they may have to be computed again."""
        features = self._features or self.ranker.extract_features(self.query)
        assert features is not None
        return features

    def release_features(self) -> None:
        """Drop the arrays by document, so that many rankings can be kept."""
        self._features = None

    def get_evidence(self, reviewer_indices: IntArray) -> ReviewerEvidence:
        """Return evidence that covers the ascending, non-empty `reviewer_indices`."""
        if self.summary and set(self.summary.evidence.reviewers.tolist()).issuperset(
            reviewer_indices.tolist()
        ):
            return self.summary.evidence
        return ReviewerEvidence(self.features.statistics, self.features.similarities, reviewer_indices)

    @property
    def reviewer_keys(self) -> IntArray:
        return self.score_all_reviewers().reviewer_keys

    @property
    def scores(self) -> FloatArray:
        return self.score_all_reviewers().scores

    @property
    def fit_scores(self) -> FloatArray:
        return self.score_all_reviewers().fit_scores

    def iter_reviewer_keys(self) -> Iterator[int]:
        """Yield `reviewer_keys`, scoring the whole pool only after the head."""
        yield from self.head.reviewer_keys.tolist()
        yield from self.reviewer_keys[len(self.head.reviewer_keys) :].tolist()

    def get_score(self, reviewer_key: int) -> float:
        """Return the score of `reviewer_key`, or the lowest score if that reviewer is not eligible."""
        ranked = self.head if reviewer_key in self.head.reviewer_keys else self.score_all_reviewers()
        scores = ranked.scores[ranked.reviewer_keys == reviewer_key]
        return float(scores[0] if len(scores) else ranked.scores.min(initial=0))

    def get_fit_score(self, reviewer_key: int) -> float:
        """Return the fit of `reviewer_key`, eligible or not. It is 0 for a reviewer without documents."""
        indexed_keys = self.ranker.index.reviewer_keys
        index = indexed_keys.searchsorted(reviewer_key)
        if index == len(indexed_keys) or indexed_keys[index] != reviewer_key:
            return 0.0
        if np.isnan(self._indexed_fit_scores[index]):
            self.score_all_reviewers()
        return float(self._indexed_fit_scores[index])

    def score_all_reviewers(self) -> RankedReviewers:
        """Return all eligible reviewers. The result is cached."""
        if self._all_reviewers is None:
            self._all_reviewers = self._rank_all_reviewers()
        return self._all_reviewers

    def _rank_head(self) -> RankedReviewers | None:
        """Return the eligible reviewers of the head. Return None if all scores are needed or known."""
        summary = self.summary
        if (
            not summary
            or summary.is_exhaustive
            or self.mode != RankingMode.EXPERTISE
            or self._external_scores is not None
        ):
            return None
        indexed_keys, candidates, head = self.ranker.index.reviewer_keys, summary.candidates, summary.head
        is_eligible = np.isin(indexed_keys, self._eligible_keys)
        order = np.lexsort((-head.fit_scores, -head.scores))
        order = order[is_eligible[head.reviewers[order]]]
        if not len(order):
            return None
        self._indexed_fit_scores[head.reviewers] = head.fit_scores
        # The sum covers only the candidates, so that scoring the others changes no score of the head.
        self._log_partition = compute_log_sum_exp(summary.candidate_scores[is_eligible[candidates]])
        return RankedReviewers(
            indexed_keys[head.reviewers[order]],
            head.scores[order] - self._log_partition,
            head.fit_scores[order],
        )

    def _score_indexed_reviewers(self, summary: QuerySummary) -> tuple[FloatArray, FloatArray]:
        """Return the score and the fit of each reviewer of the index."""
        if self.mode == RankingMode.EXPERTISE and summary.all_scores:
            return summary.all_scores
        query_scores = QueryScores(self.features, self.ranker.weights)
        summary.all_scores = query_scores.compute_scores(RankingMode.EXPERTISE), query_scores.fit_scores
        return query_scores.compute_scores(self.mode), query_scores.fit_scores

    def _rank_all_reviewers(self) -> RankedReviewers:
        keys = self._eligible_keys
        scores: FloatArray = np.full(len(keys), -np.inf, np.float32)
        fit_scores = np.zeros(len(keys), np.float32)
        if self.summary:
            indexed_keys = self.ranker.index.reviewer_keys
            indexed_scores, self._indexed_fit_scores = self._score_indexed_reviewers(self.summary)
            indices = indexed_keys.searchsorted(keys).clip(max=len(indexed_keys) - 1)
            is_indexed = indexed_keys[indices] == keys
            fit_scores[is_indexed] = self._indexed_fit_scores[indices[is_indexed]]
            scores[is_indexed] = indexed_scores[indices[is_indexed]]
        if self._external_scores is not None:
            scores[:] = [self._external_scores.get(key, -np.inf) for key in keys.tolist()]
        is_scored = np.isfinite(scores)
        scores[~is_scored] = scores[is_scored].min(initial=0) - _UNSCORED_PENALTY
        order = np.lexsort((keys, -fit_scores, -scores))
        scores = scores[order]
        if self._log_partition is not None:
            scores -= self._log_partition
        elif len(scores):
            scores = compute_log_softmax(scores)
        return RankedReviewers(keys[order], scores, fit_scores[order])


class Ranker:
    """An encoder, index and weights. A change creates a new instance, so two models never mix."""

    def __init__(
        self, encoder: SentenceEncoder, index: SearchIndex, weights: RankingWeights, lookup_works: WorkLookup
    ) -> None:
        self.encoder, self.index, self.weights, self.lookup_works = encoder, index, weights, lookup_works
        self.summary_cache: LruCache[int, QuerySummary] = LruCache(MAX_CACHED_SUMMARY_COUNT)
        # Translating German takes a quarter of the time of a search.
        self._text_cache: LruCache[int, AnalyzedText] = LruCache(MAX_CACHED_SUMMARY_COUNT)
        # The excluded documents and the result of the latest `exclude_own_documents`.
        self._reduced_ranker: tuple[list[int], Ranker] | None = None

    @cached_property
    def _scoring_context(self) -> ScoringContext | None:
        return ScoringContext(self.index, self.lookup_works) if len(self.index.reviewer_keys) else None

    @cached_property
    def _get_features(self) -> Callable[[Query], QueryFeatures] | None:
        context = self._scoring_context
        return lru_cache(maxsize=1)(partial(QueryFeatures, context)) if context else None

    def warm_up_caches(self) -> None:
        """Run a dummy query that initialises the lexicon and all lazily computed statistics."""
        submission = Submission(title="Kalzifizierung", references=("10.5555/none",), department="none")
        (query,) = self.build_queries([submission], [()])
        self.rank_reviewers(query, self.index.reviewer_keys, RankingMode.PRACTICE)

    def build_queries(
        self, submissions: Sequence[Submission], supervisor_keys: Sequence[tuple[int, ...]]
    ) -> list[Query]:
        """Analyse and encode `submissions`. `supervisor_keys` has one tuple of reviewer keys for each.

        Raises `UserError` if one fails `check_query_size`.
        """
        for submission in submissions:
            check_query_size(submission)
        checked_submissions = list(map(remove_unreadable_abstracts, submissions))
        texts = [
            AnalyzedText() if language_notice else self._analyze_text(submission)
            for submission, language_notice in checked_submissions
        ]
        context = self._scoring_context if len(texts) == 1 else None
        # BM25 follows the passages in the queue, and so overlaps with the scan of the embeddings.
        start_bm25 = partial(context.submit_lexical_scoring, texts[0], ()) if context else None
        embeddings = encode_queries(self.encoder, texts, start_bm25)
        return [
            Query(text, embedding, submission.id, submission.references, keys, submission.department, notice)
            for (submission, notice), text, embedding, keys in zip(
                checked_submissions, texts, embeddings, supervisor_keys, strict=True
            )
        ]

    def _analyze_text(self, submission: Submission) -> AnalyzedText:
        key = hash_string(repr(get_text_fields(submission)))
        if (text := self._text_cache.get(key)) is None:
            self._text_cache.put(key, text := AnalyzedText.from_document(submission))
        return text

    def exclude_own_documents(self, query: Query) -> Ranker:
        """Return a ranker that has never indexed the confirmed submissions with the text of `query`.

        `rank_reviewers` alone ignores their text, but counts their seats as activity. The other ranker needs
        its own statistics, so the latest one is cached.
        """
        documents = find_own_documents(self.index, query).tolist()
        if not documents:
            return self
        cached = self._reduced_ranker
        if cached is None or cached[0] != documents:
            index = remove_documents(self.index, documents)
            cached = self._reduced_ranker = (
                documents,
                Ranker(self.encoder, index, self.weights, self.lookup_works),
            )
        return cached[1]

    def resolve_references(self, query: Query) -> None:
        """Do the part of ranking `query` that reads the store, so that another thread can do the rest."""
        context = self._scoring_context
        if (
            context
            and query.references
            and not self.summary_cache.get(compute_summary_key(self.index, query))
        ):
            context.resolve_references(query)

    def extract_features(self, query: Query) -> QueryFeatures | None:
        """Return the features of `query`, or None if the index is empty. The latest result is cached."""
        return self._get_features(query) if self._get_features else None

    def rank_reviewers(
        self,
        query: Query,
        eligible_keys: IntArray,
        mode: RankingMode,
        external_scores: Mapping[int, float] | None = None,
        *,
        scores_all: bool = False,
    ) -> Ranking:
        """Order `eligible_keys` by the learned score, or by `external_scores` (reviewer key to score).

        With `scores_all`, those beyond the head are scored at once instead of on demand.
        """
        ranking = Ranking(self, query, mode, eligible_keys, external_scores)
        if scores_all:
            ranking.score_all_reviewers()
        return ranking
