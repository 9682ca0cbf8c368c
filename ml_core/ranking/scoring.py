"""Combine the expertise, citation and practice features of a query into one score per reviewer."""

from collections.abc import Mapping
from functools import cached_property, lru_cache, partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ml_core.domain.records import RankingMode
from ml_core.ranking import fit_score
from ml_core.ranking.array_utils import FloatArray, IntArray, compute_log_softmax, compute_log_sum_exp
from ml_core.ranking.features.citations import CitationFeatureExtractor
from ml_core.ranking.features.expertise import ExpertiseContext, ExpertiseFeatureExtractor, FeatureArrays
from ml_core.ranking.features.practice import PracticeFeatureExtractor
from ml_core.ranking.index import reference_matching
from ml_core.ranking.index.reference_matching import ResolvedReferences
from ml_core.ranking.index.search_index import SearchIndex
from ml_core.ranking.index.statistics import IndexStatistics
from ml_core.ranking.model import RankingWeights, ScoringNetwork
from ml_core.ranking.projection import ProjectedCentroids, ProjectedWeights
from ml_core.ranking.similarity import DocumentSimilarities, Query, submit_lexical_scoring

_MIN_TEXT_LOG_PROBABILITY = -12
# A search uses one set of weights, and an ablation one for each feature group.
_PROJECTION_CACHE_SIZE = 32
# Applied after training, which would otherwise cancel it. It aligns the order with the raw fit, and costs
# about 0.002 MRR on the validation years.
_FIT_GAP_WEIGHT = 3
# This many of the best candidates precede all other reviewers.
HEAD_COUNT = 40


class ScoringContext:
    """The query-independent state for scoring against an index with at least one reviewer."""

    def __init__(self, index: SearchIndex, lookup_works: reference_matching.WorkLookup) -> None:
        self.statistics = statistics = IndexStatistics(index)
        self.expertise_context = ExpertiseContext(statistics)
        # The cache lets a caller start the work before the query is encoded.
        self.submit_lexical_scoring = lru_cache(maxsize=1)(
            partial(
                submit_lexical_scoring, statistics, self.expertise_context.profile_extractor.compute_features
            )
        )
        self.lookup_works = lookup_works
        self.get_projected_centroids = lru_cache(maxsize=_PROJECTION_CACHE_SIZE)(
            lambda weights: ProjectedCentroids(statistics, weights.projection)
        )
        self._references: WeakKeyDictionary[Query, ResolvedReferences] = WeakKeyDictionary()

    def resolve_references(self, query: Query) -> ResolvedReferences:
        """Return the references of `query` in the index. The result is cached as long as `query` exists."""
        if query not in self._references:
            self._references[query] = reference_matching.resolve_references(
                self.statistics.index, query.references, self.lookup_works
            )
        return self._references[query]


def find_own_documents(index: SearchIndex, query: Query) -> IntArray:
    """Return the confirmed submissions with the text of `query`, which would leak its own board."""
    ids = (query.submission_id, *query.copy_ids)
    id_hashes = np.concatenate(list(map(reference_matching.hash_submission_id, ids)))
    return np.sort(index.names.find_postings(id_hashes).document_indices)


class QueryFeatures:
    """The lazily computed features of one query. Features and scores have shape (reviewers,)."""

    def __init__(self, scoring_context: ScoringContext, query: Query) -> None:
        self.scoring_context, self.statistics, self.query = scoring_context, scoring_context.statistics, query
        self._excluded_documents = find_own_documents(self.statistics.index, query)
        lexical_futures = scoring_context.submit_lexical_scoring(
            query.text, tuple(self._excluded_documents.tolist())
        )
        self.similarities = DocumentSimilarities(
            self.statistics, query, self._excluded_documents, lexical_futures
        )

    @cached_property
    def expertise_extractor(self) -> ExpertiseFeatureExtractor:
        # A reference can lift a reviewer whom the text alone would not retrieve.
        related_reviewers, _ = self.related_citation_features
        return ExpertiseFeatureExtractor(
            self.scoring_context.expertise_context, self.query, self.similarities, related_reviewers
        )

    @property
    def fit_scores(self) -> FloatArray:
        """The raw fits."""
        return self.expertise_extractor.fit_scores

    @property
    def expertise_features(self) -> FeatureArrays:
        return self.expertise_extractor.all_features

    @cached_property
    def citation_extractor(self) -> CitationFeatureExtractor:
        references = self.scoring_context.resolve_references(self.query)
        return CitationFeatureExtractor(self.statistics, references, self._excluded_documents)

    @cached_property
    def related_citation_features(self) -> tuple[IntArray, FeatureArrays]:
        """The reviewers who have a citation feature above 0, and those features."""
        if not self.query.references:
            return np.zeros(0, np.int64), {}
        return self.citation_extractor.compute_related_features(self.similarities)

    @cached_property
    def practice_extractor(self) -> PracticeFeatureExtractor:
        return PracticeFeatureExtractor(self.statistics, self.query, self._excluded_documents)

    def compute_text_log_probabilities(self, weights: RankingWeights) -> FloatArray:
        """Return each reviewer's log-probability from the query's text alone."""
        return compute_log_softmax(QueryScores(self, weights).text_scores)

    def compute_scores(
        self, weights: RankingWeights, mode: RankingMode = RankingMode.EXPERTISE
    ) -> FloatArray:
        """Return the text log-probability plus the gated citation score and, by `mode`, practice score."""
        return QueryScores(self, weights).compute_scores(mode)


class ScoredReviewers(NamedTuple):
    """Reviewer indices in ascending order, with their scores and fits."""

    reviewers: IntArray
    scores: FloatArray
    fit_scores: FloatArray

    def select_best(self, count: int) -> ScoredReviewers:
        indices = np.sort(np.lexsort((-self.fit_scores, -self.scores))[:count])
        return ScoredReviewers(self.reviewers[indices], self.scores[indices], self.fit_scores[indices])


class QueryScores:
    """The scores of one query under `weights`: at once for the `candidates`, and on demand for all reviewers.

    No other reviewer precedes the `head` in the expertise order, and scoring the others changes no value of
    the head. A search that needs only the head thus agrees with one that needs everybody.
    """

    def __init__(self, features: QueryFeatures, weights: RankingWeights) -> None:
        self.features, self._weights = features, weights
        extractor = features.expertise_extractor
        self.candidates, self.is_exhaustive = extractor.candidates, extractor.is_exhaustive
        self._score_changes = np.zeros(features.statistics.reviewer_count, np.float32)
        if isinstance(weights, ProjectedWeights):
            centroids = features.scoring_context.get_projected_centroids(weights)
            self._score_changes += centroids.compute_score_changes(features.query.embedding)
        scores = compute_text_scores(weights.expertise, extractor.candidate_features)
        scores += self._score_changes[self.candidates]
        self._log_partition = compute_log_sum_exp(scores)
        self._candidate_text_scores = scores - self._log_partition
        self.candidate_scores = self._candidate_text_scores.copy()
        related_reviewers, citation_features = features.related_citation_features
        if len(related_reviewers):
            indices = self.candidates.searchsorted(related_reviewers)
            text_features = add_text_score_feature(extractor.candidate_features, self._candidate_text_scores)
            self.candidate_scores[indices] += compute_gated_score(
                weights.citations,
                citation_features,
                {name: values[indices] for name, values in text_features.items()},
            )

    @cached_property
    def head(self) -> ScoredReviewers:
        """The best candidates, or all reviewers if all are candidates."""
        raw_fit_scores = self.features.fit_scores[self.candidates]
        fit_scores = fit_score.project_fit_scores(raw_fit_scores, self.candidate_scores)
        candidates = ScoredReviewers(self.candidates, self.candidate_scores, fit_scores)
        return candidates if self.is_exhaustive else candidates.select_best(HEAD_COUNT)

    @cached_property
    def text_scores(self) -> FloatArray:
        """Each reviewer's score from the query's text alone: a log-probability among the candidates."""
        if self.is_exhaustive:
            return self._candidate_text_scores
        scores = compute_text_scores(self._weights.expertise, self.features.expertise_features)
        scores += self._score_changes - self._log_partition
        return scores

    @cached_property
    def fit_scores(self) -> FloatArray:
        """Each reviewer's fit. Ineligible reviewers take part, so a change of eligibility moves no fit."""
        if self.is_exhaustive:
            return self.head.fit_scores
        fit_scores = fit_score.project_fit_scores(self.features.fit_scores, self._expertise_scores)
        fit_scores = np.minimum(fit_scores, self.head.fit_scores.min())
        fit_scores[self.head.reviewers] = self.head.fit_scores
        return fit_scores

    def compute_scores(self, mode: RankingMode) -> FloatArray:
        """Return the text log-probability plus the gated citation score and, by `mode`, practice score."""
        if mode == RankingMode.EXPERTISE:
            return self._expertise_scores
        features = self.features
        practice_features = features.practice_extractor.compute_features(features.similarities)
        text_features = add_text_score_feature(
            features.expertise_features, compute_log_softmax(self.text_scores)
        )
        return self._expertise_scores + compute_gated_score(
            self._weights.practice, practice_features, text_features
        )

    @cached_property
    def _expertise_scores(self) -> FloatArray:
        if self.is_exhaustive:
            return self.candidate_scores
        scores = self.text_scores.copy()
        scores[self.candidates] = self.candidate_scores
        # A reviewer whom the retrieval missed follows the head directly.
        scores = np.minimum(scores, np.nextafter(self.head.scores.min(), -np.inf))
        scores[self.head.reviewers] = self.head.scores
        return scores


def compute_text_scores(network: ScoringNetwork, expertise_features: FeatureArrays) -> FloatArray:
    """Return the output of `network` plus a fixed penalty for the distance from the best fit."""
    return network(expertise_features) + _FIT_GAP_WEIGHT * expertise_features["fit.gap"]


def add_text_score_feature(expertise_features: FeatureArrays, log_probabilities: FloatArray) -> FeatureArrays:
    """Return `expertise_features` with the clipped `log_probabilities` added as `text.score`."""
    return expertise_features | {"text.score": np.maximum(log_probabilities, _MIN_TEXT_LOG_PROBABILITY)}


def compute_gate(gated_features: Mapping[str, FloatArray]) -> FloatArray:
    """Return 1 - exp(-sum of `gated_features`): 0 where all are zero, approaching 1 as they grow."""
    gate: FloatArray = -np.expm1(-np.sum(list(gated_features.values()), axis=0))
    return gate


def compute_gated_score(
    network: ScoringNetwork, gated_features: FeatureArrays, text_features: FeatureArrays
) -> FloatArray:
    """Return gate * softplus(network output): never negative, and 0 where all `gated_features` are 0."""
    softplus = np.logaddexp(np.float32(0), network(text_features | gated_features))
    gated_score: FloatArray = compute_gate(gated_features) * softplus
    return gated_score
