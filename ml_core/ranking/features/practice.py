"""Compute the practice features: the student's department, and earlier boards with the supervisor."""

from functools import cached_property, lru_cache

import numpy as np

from ml_core.common.messages import Message, PluralMessage
from ml_core.domain.records import Document
from ml_core.ranking import parameters
from ml_core.ranking.array_utils import FloatArray, IntArray, sum_by_group
from ml_core.ranking.features.expertise import FeatureArrays
from ml_core.ranking.index.search_index import LinkRole
from ml_core.ranking.index.statistics import IndexStatistics
from ml_core.ranking.similarity import DocumentSimilarities, Query
from ml_core.ranking.text.analyzer import AnalyzedText, extract_stems

_GENERIC_STEMS = frozenset(
    extract_stems("department school college program institute faculty research unit division area")
)
_DEPARTMENT_CACHE_SIZE = 20_000
_FACULTY_COLUMN = 2
_MIN_DISPLAYED_DEPARTMENT_OVERLAP = 0.5


@lru_cache(maxsize=_DEPARTMENT_CACHE_SIZE)
def _extract_subject_stems(department: str) -> frozenset[str]:
    """Return the non-generic English stems of `department`, or the whole name if there are none."""
    stems = frozenset(extract_stems(AnalyzedText.from_document(Document(title=department)).heading))
    return stems - _GENERIC_STEMS or frozenset([department])


def _compute_department_similarities(department: str, department_names: tuple[str, ...]) -> FloatArray:
    """Return the squared Jaccard index of `department` with each name, or 0 below the threshold.

    Names are compared by their stems, because departments are renamed and spelled inconsistently.
    """
    if not department:
        return np.zeros(len(department_names), np.float32)
    query_stems = _extract_subject_stems(department)
    department_stems = map(_extract_subject_stems, department_names)
    jaccard = np.array(
        [len(query_stems & stems) / len(query_stems | stems) for stems in department_stems], np.float32
    )
    return np.where(jaccard >= parameters.MIN_DEPARTMENT_SIMILARITY, jaccard**2, np.float32(0))


class PracticeFeatureExtractor:
    """The organisational relations of one query. All features are 0 for an unrelated reviewer."""

    def __init__(self, statistics: IndexStatistics, query: Query, excluded_documents: IntArray) -> None:
        self._statistics = statistics
        index, reviewer_count = statistics.index, statistics.reviewer_count
        (reviewers, departments, weights), shares = (
            statistics.department_affiliations,
            statistics.affiliation_shares,
        )
        # The appended 0 is selected by the index -1, which means "unknown".
        similarities = np.append(
            _compute_department_similarities(query.department, index.department_names), np.float32(0)
        )
        self._department_weights = sum_by_group(
            reviewers, similarities[departments] * weights, reviewer_count
        )
        self._department_shares = sum_by_group(reviewers, similarities[departments] * shares, reviewer_count)
        self._faculty_similarities = similarities[index.reviewer_units[:, _FACULTY_COLUMN]]
        self._link_department_similarities = similarities[index.document_departments[index.link_documents]]
        self._supervisor_mask = np.isin(index.reviewer_keys, query.supervisor_keys).astype(np.float32)
        supervisor_shares = sum_by_group(
            departments, self._supervisor_mask[reviewers] * shares, len(index.department_names)
        )
        self._supervisor_department_overlaps = sum_by_group(
            reviewers, supervisor_shares[departments] * shares, reviewer_count
        )
        is_excluded = np.isin(index.link_documents, excluded_documents)
        self._board_link_mask = (statistics.board_link_mask & ~is_excluded).astype(np.float32)

    def compute_features(self, similarities: DocumentSimilarities) -> FeatureArrays:
        """Return log(1 + x) of all practice features, each with shape (reviewers,)."""
        features = self._compute_department_features() | self._compute_board_features(
            similarities.fused_score
        )
        return {name: np.log1p(values) for name, values in features.items()}

    def _compute_department_features(self) -> FeatureArrays:
        """Return `department.*`: affiliation with the student's and with the supervisors' departments."""
        statistics = self._statistics
        recency = statistics.get_recency_weights(parameters.RECENT_BOARD_HALF_LIFE)
        shares = np.maximum(
            self._department_shares, parameters.FACULTY_MATCH_WEIGHT * self._faculty_similarities
        )
        overlaps = self._supervisor_department_overlaps
        return {
            "department.works": self._department_weights,
            "department.share": parameters.DEPARTMENT_SHARE_SCALE * shares,
            "department.current": statistics.sum_per_reviewer(
                self._link_department_similarities * self._board_link_mask * recency
            ),
            "department.supervisors": parameters.SUPERVISOR_DEPARTMENT_SCALE * overlaps,
        }

    def _compute_board_features(self, fused_score: FloatArray) -> FeatureArrays:
        """Return `boards.*`: earlier boards with the query's supervisors, directly or over two hops."""
        statistics, index = self._statistics, self._statistics.index
        sum_per_reviewer, propagate = statistics.sum_per_reviewer, statistics.propagate_to_collaborators
        board_weights, recent_board_weights = (
            self._board_link_mask * statistics.get_recency_weights(half_life)
            for half_life in (parameters.BOARD_HALF_LIFE, parameters.RECENT_BOARD_HALF_LIFE)
        )
        joint_counts = propagate(self._supervisor_mask, board_weights)
        recent_counts = propagate(self._supervisor_mask, recent_board_weights)
        two_hop_counts = propagate(joint_counts / (statistics.collaboration_degrees + 1), board_weights)
        board_counts = sum_per_reviewer(board_weights)

        # "Served" links are board links to theses that one of the query's supervisors supervised.
        supervision_mask = self._supervisor_mask[index.link_reviewers] * (
            index.link_roles == LinkRole.SUPERVISOR
        )
        supervised_mask = np.minimum(
            sum_by_group(index.link_documents, supervision_mask, index.document_count), 1
        )
        served_mask = supervised_mask[index.link_documents] * self._board_link_mask
        served_counts = sum_per_reviewer(
            served_mask * statistics.get_recency_weights(parameters.SERVED_BOARD_HALF_LIFE)
        )
        supervised_count = served_counts @ self._supervisor_mask
        topic_weights = np.exp(
            parameters.SIMILAR_BOARD_INVERSE_TEMPERATURE * (fused_score - fused_score.max())
        )
        similar_counts = sum_per_reviewer(served_mask * topic_weights[index.link_documents])
        return {
            "boards.together": joint_counts,
            "boards.current": parameters.RECENT_BOARD_SCALE * recent_counts,
            "boards.served": served_counts,
            "boards.served_share": parameters.SERVED_SHARE_SCALE * served_counts / (supervised_count + 1),
            "boards.own_share": parameters.JOINT_BOARD_SHARE_SCALE * joint_counts / (board_counts + 1),
            "boards.alike": parameters.SIMILAR_BOARD_SCALE * similar_counts,
            "boards.second_hand": parameters.TWO_HOP_BOARD_SCALE * two_hop_counts,
        }

    def explain_indirect_signals(self, reviewer_index: int) -> list[Message]:
        """Return the relation that gives a practice score to a reviewer without `explain_signals`."""
        if self._supervisor_department_overlaps[reviewer_index]:
            return [Message("has worked in the supervisor's department")]
        has_colleagues = self._two_hop_board_counts[reviewer_index] > 0
        return [Message("boards with the supervisor's colleagues")] if has_colleagues else []

    @cached_property
    def _two_hop_board_counts(self) -> FloatArray:
        propagate = self._statistics.propagate_to_collaborators
        return propagate(propagate(self._supervisor_mask, self._board_link_mask), self._board_link_mask)

    def explain_signals(self, reviewer_index: int) -> list[Message]:
        """Return the reviewer's department and board signals for display."""
        statistics, link_documents = self._statistics, self._statistics.index.link_documents
        signals = []
        if self._department_weights[reviewer_index] or self._faculty_similarities[reviewer_index]:
            signals.append(Message("works in the student's department"))
        elif self._supervisor_department_overlaps[reviewer_index] >= _MIN_DISPLAYED_DEPARTMENT_OVERLAP:
            signals.append(Message("works in the supervisor's department"))
        links = statistics.get_link_slice(reviewer_index)
        board_documents = set(link_documents[links][self._board_link_mask[links] > 0].tolist())
        supervisor_documents = (
            document
            for supervisor_index in np.flatnonzero(self._supervisor_mask).tolist()
            if supervisor_index != reviewer_index
            for document in link_documents[statistics.get_link_slice(supervisor_index)].tolist()
        )
        if board_count := len(board_documents.intersection(supervisor_documents)):
            signals.append(
                PluralMessage(
                    "1 board with the supervisor", "{count} boards with the supervisor", board_count
                )
            )
        return signals
