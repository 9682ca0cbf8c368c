"""Select the links of some reviewers, so that features cost time only for them."""

from dataclasses import dataclass

import numpy as np

from ml_core.ranking.array_utils import FloatArray, IntArray, concatenate_ranges
from ml_core.ranking.index.statistics import IndexStatistics


@dataclass(frozen=True, slots=True, eq=False)
class LinkSelection[Indices: (IntArray, slice)]:
    """`reviewers` and `links` index the whole index's arrays. `documents` has shape (selected links,)."""

    reviewers: Indices
    links: Indices
    documents: IntArray
    # Shape (selected reviewers + 1,): the start of each one's links in `documents`.
    offsets: IntArray

    @staticmethod
    def from_all_reviewers(statistics: IndexStatistics) -> LinkSelection[slice]:
        return LinkSelection(
            slice(None), slice(None), statistics.index.link_documents, statistics.link_offsets
        )

    @staticmethod
    def from_reviewers(statistics: IndexStatistics, reviewers: IntArray) -> LinkSelection[IntArray]:
        starts = statistics.link_offsets[reviewers]
        link_counts = statistics.link_offsets[reviewers + 1] - starts
        links = concatenate_ranges(starts, link_counts)
        offsets = np.append(0, link_counts.cumsum())
        return LinkSelection(reviewers, links, statistics.index.link_documents[links], offsets)

    @staticmethod
    def from_documents(statistics: IndexStatistics, documents: IntArray) -> LinkSelection[IntArray]:
        """Select the links of the distinct `documents`, without the other links of their reviewers."""
        index, links = statistics.index, statistics.find_document_links(documents)
        link_reviewers = index.link_reviewers[links]
        starts = np.flatnonzero(np.diff(link_reviewers, prepend=-1))
        return LinkSelection(
            link_reviewers[starts], links, index.link_documents[links], np.append(starts, len(links))
        )

    def sum_per_reviewer(self, link_values: FloatArray) -> FloatArray:
        """Sum `link_values` from shape (selected links,) to (selected reviewers,)."""
        sums: FloatArray = np.add.reduceat(link_values, self.offsets[:-1])
        return sums

    def compute_max_per_reviewer(self, link_values: FloatArray) -> FloatArray:
        """Reduce `link_values` from shape (selected links,) to each selected reviewer's maximum."""
        maxima: FloatArray = np.maximum.reduceat(link_values, self.offsets[:-1])
        return maxima
