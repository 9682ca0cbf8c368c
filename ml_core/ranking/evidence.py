"""Select the works that show why a reviewer fits a query."""

import numpy as np

from ml_core.ranking import fit_score
from ml_core.ranking.array_utils import IntArray
from ml_core.ranking.index.link_selection import LinkSelection
from ml_core.ranking.index.search_index import DocumentKind, LinkRole
from ml_core.ranking.index.statistics import IndexStatistics
from ml_core.ranking.similarity import DocumentSimilarities

# A work is close if its absolute similarity reaches the first limit, or reaches the second while its fused
# z-score shows it to stand out in the pool. docs/figures.md has the method.
_MIN_CLOSE_SIMILARITY = 0.5
_MIN_OUTSTANDING_SIMILARITY = 0.4
_MIN_OUTSTANDING_Z_SCORE = 4.5


class ReviewerEvidence:
    """The similarities of the documents of `reviewers`, which are ascending indices, to one query."""

    def __init__(
        self, statistics: IndexStatistics, similarities: DocumentSimilarities, reviewers: IntArray
    ) -> None:
        selection = LinkSelection.from_reviewers(statistics, reviewers)
        self.statistics, self.reviewers, self._offsets = statistics, reviewers, selection.offsets
        self._similarities = similarities.absolute_similarity[selection.documents]
        is_outstanding = similarities.fused_score[selection.documents] >= _MIN_OUTSTANDING_Z_SCORE
        self._is_close = self._similarities >= np.where(
            is_outstanding, _MIN_OUTSTANDING_SIMILARITY, _MIN_CLOSE_SIMILARITY
        )

    def _get_slice(self, reviewer_index: int) -> slice:
        position = self.reviewers.searchsorted(reviewer_index)
        return slice(self._offsets[position], self._offsets[position + 1])

    def find_nearest_works(self, reviewer_index: int, *, only_close: bool) -> list[int]:
        """Return the keys of the reviewer's most similar works, excluding profiles and submissions."""
        index, selected_links = self.statistics.index, self._get_slice(reviewer_index)
        documents = index.link_documents[self.statistics.get_link_slice(reviewer_index)]
        is_shown = index.document_kinds[documents] == DocumentKind.POOL_WORK
        if only_close:
            is_shown &= self._is_close[selected_links]
        order = np.argsort(-self._similarities[selected_links][is_shown])[: fit_score.TOP_WORK_COUNT]
        work_keys: list[int] = index.work_keys[documents[is_shown][order]].tolist()
        return work_keys

    def count_close_works(self, reviewer_index: int) -> int | None:
        """Return the number of the reviewer's close works, or None if the reviewer has no works."""
        roles = self.statistics.index.link_roles[self.statistics.get_link_slice(reviewer_index)]
        is_close = self._is_close[self._get_slice(reviewer_index)][roles != LinkRole.PROFILE]
        return int(np.count_nonzero(is_close)) if len(is_close) else None
