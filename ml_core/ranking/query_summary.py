"""Keep what the best reviewers' cards and seats need of a query, so that it is scored only once."""

from dataclasses import dataclass

from ml_core.ranking import scoring
from ml_core.ranking.array_utils import FloatArray, IntArray
from ml_core.ranking.evidence import ReviewerEvidence
from ml_core.ranking.features.citations import CitationFeatureExtractor
from ml_core.ranking.index.search_index import SearchIndex
from ml_core.ranking.scoring import QueryScores, ScoredReviewers, find_own_documents
from ml_core.ranking.similarity import Query
from ml_core.ranking.text.analyzer import hash_string

# A large examination period, in about 25 MB for 1,300 reviewers.
MAX_CACHED_SUMMARY_COUNT = 600


@dataclass(slots=True, eq=False)
class QuerySummary:
    """The expertise order of one query, as in `QueryScores`. It holds no text and no array by document."""

    candidates: IntArray
    candidate_scores: FloatArray
    head: ScoredReviewers
    is_exhaustive: bool
    # It covers the best `HEAD_COUNT` reviewers.
    evidence: ReviewerEvidence
    # None if the query has no references.
    citation_extractor: CitationFeatureExtractor | None
    # The score and the fit of every reviewer, once they are known.
    all_scores: tuple[FloatArray, FloatArray] | None

    @classmethod
    def from_scores(cls, scores: QueryScores) -> QuerySummary:
        features, best_reviewers = scores.features, scores.head.select_best(scoring.HEAD_COUNT).reviewers
        return cls(
            scores.candidates,
            scores.candidate_scores,
            scores.head,
            scores.is_exhaustive,
            ReviewerEvidence(features.statistics, features.similarities, best_reviewers),
            features.citation_extractor if features.query.references else None,
            (scores.head.scores, scores.head.fit_scores) if scores.is_exhaustive else None,
        )


def compute_summary_key(index: SearchIndex, query: Query) -> int:
    """Hash everything of `query` on which its summary depends."""
    return hash_string(repr((query.text, query.references, find_own_documents(index, query).tolist())))
