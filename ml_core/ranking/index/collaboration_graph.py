"""Aggregate shared documents into weighted edges, of which there are far fewer than links."""

import numpy as np

from ml_core.ranking.array_utils import (
    FloatArray,
    IntArray,
    concatenate_ranges,
    sort_with_indices,
    sum_by_group,
)
from ml_core.ranking.index.search_index import SearchIndex

# The edges of a document are quadratic in its links, so one with more links is kept as a hyperedge.
_MAX_EXPANDED_LINK_COUNT = 12
# Bounds the temporary arrays.
_BLOCK_LINK_COUNT = 8192


class CollaborationGraph:
    """`IndexStatistics.propagate_to_collaborators` for one fixed set of `link_weights`."""

    def __init__(self, index: SearchIndex, link_weights: FloatArray) -> None:
        reviewer_count, documents = len(index.reviewer_keys), index.link_documents
        link_counts = np.bincount(documents)
        is_expanded = link_counts <= _MAX_EXPANDED_LINK_COUNT
        hyperedge_links = np.flatnonzero(~is_expanded[documents])
        _, self._hyperedges = np.unique(documents[hyperedge_links], return_inverse=True)
        self._hyperedge_reviewers = index.link_reviewers[hyperedge_links]
        self._hyperedge_weights = link_weights[hyperedge_links]

        sender_counts, document_starts = link_counts * is_expanded, link_counts.cumsum() - link_counts
        _, links_by_document = sort_with_indices(documents)

        def aggregate_edges(links: IntArray) -> tuple[IntArray, FloatArray]:
            counts = sender_counts[documents[links]]
            sender_links = links_by_document[concatenate_ranges(document_starts[documents[links]], counts)]
            receiver_links = links.repeat(counts)
            is_edge = sender_links != receiver_links
            sender_links, receiver_links = sender_links[is_edge], receiver_links[is_edge]
            pairs, order = sort_with_indices(
                index.link_reviewers[receiver_links] * reviewer_count + index.link_reviewers[sender_links]
            )
            starts = np.flatnonzero(np.diff(pairs, prepend=-1))
            return pairs[starts], np.add.reduceat(link_weights[receiver_links[order]], starts)

        # A pair may recur in the next block, which only adds an edge to the same receiver.
        blocks = np.split(
            np.arange(len(documents)), range(_BLOCK_LINK_COUNT, len(documents), _BLOCK_LINK_COUNT)
        )
        pairs, self._edge_weights = map(np.concatenate, zip(*map(aggregate_edges, blocks), strict=True))
        receivers, self._senders = np.divmod(pairs, reviewer_count)
        self._receiver_starts = np.flatnonzero(np.diff(receivers, prepend=-1))
        self._receivers = receivers[self._receiver_starts]

    def propagate_values(self, reviewer_values: FloatArray) -> FloatArray:
        """Return, per reviewer, the weighted sum of the others' `reviewer_values` over shared documents."""
        own_values = reviewer_values[self._hyperedge_reviewers]
        other_values = np.bincount(self._hyperedges, own_values)[self._hyperedges] - own_values
        sums = sum_by_group(
            self._hyperedge_reviewers, other_values * self._hyperedge_weights, len(reviewer_values)
        )
        edge_values = reviewer_values[self._senders] * self._edge_weights
        sums[self._receivers] += np.add.reduceat(edge_values, self._receiver_starts)
        return sums
