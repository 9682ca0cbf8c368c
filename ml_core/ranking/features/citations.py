"""Compute the citation features: direct citation, bibliographic coupling and co-citation."""

import numpy as np

from ml_core.common.messages import Message, PluralMessage
from ml_core.ranking import parameters
from ml_core.ranking.array_utils import (
    FloatArray,
    IntArray,
    concatenate_ranges,
    find_distinct_values,
    sum_by_group,
)
from ml_core.ranking.features.expertise import FeatureArrays
from ml_core.ranking.index import bm25, reference_matching
from ml_core.ranking.index.link_selection import LinkSelection
from ml_core.ranking.index.search_index import DocumentKind
from ml_core.ranking.index.statistics import IndexStatistics
from ml_core.ranking.similarity import DocumentSimilarities


class CitationFeatureExtractor:
    """The citation relations of one reference list. All features are 0 for an unrelated reviewer.

    Few documents are related, so the arrays cover only those, and the cost hardly depends on the pool's size.
    """

    def __init__(
        self,
        statistics: IndexStatistics,
        references: reference_matching.ResolvedReferences,
        excluded_documents: IntArray,
    ) -> None:
        self._statistics = statistics
        self._cited_documents, aliases = references
        citing_documents = reference_matching.find_documents_per_group(statistics.index.references, aliases)
        if len(excluded_documents):
            citing_documents = [np.setdiff1d(documents, excluded_documents) for documents in citing_documents]
        self._reference_frequencies = np.array([len(documents) for documents in citing_documents], np.int64)
        # Parallel arrays: one of the query's references, and a document that has the same reference.
        self._shared_references = np.arange(len(citing_documents)).repeat(self._reference_frequencies)
        self._coupled_documents = np.concatenate([self._cited_documents[:0], *citing_documents])
        self._cocited_documents, self._cocitation_strengths = self._find_cocitations(excluded_documents)

    def _find_cocitations(self, excluded_documents: IntArray) -> tuple[IntArray, FloatArray]:
        """Return the documents cited with the query's references, and how often, cosine-normalised."""
        statistics, prior_count = self._statistics, parameters.COCITATION_PRIOR_COUNT
        sources, targets = statistics.citation_edges
        is_cited = np.zeros(statistics.index.document_count, np.bool_)
        is_cited[self._cited_documents] = True
        citing_documents, overlaps = np.unique(sources[is_cited[targets]], return_counts=True)
        overlaps = np.minimum(overlaps, parameters.MAX_COCITATIONS_PER_DOCUMENT)
        overlaps[np.isin(citing_documents, excluded_documents)] = 0
        starts = sources.searchsorted(citing_documents)
        edge_counts = sources.searchsorted(citing_documents, "right") - starts
        edge_targets = targets[concatenate_ranges(starts, edge_counts)]
        # A cited document is not co-cited with itself.
        counts = overlaps.repeat(edge_counts) - is_cited[edge_targets]
        documents, indices = np.unique(edge_targets[counts > 0], return_inverse=True)
        norms = np.sqrt(
            (statistics.citation_counts[documents] + prior_count) * (len(self._cited_documents) + prior_count)
        )
        return documents, sum_by_group(indices, counts[counts > 0].astype(np.float32), len(documents)) / norms

    def compute_features(self, similarities: DocumentSimilarities) -> FeatureArrays:
        """Return all citation features, each with shape (reviewers,)."""
        reviewers, features = self.compute_related_features(similarities)
        values = np.zeros((len(features), self._statistics.reviewer_count), np.float32)
        values[:, reviewers] = list(features.values())
        return dict(zip(features, values, strict=True))

    def compute_related_features(self, similarities: DocumentSimilarities) -> tuple[IntArray, FeatureArrays]:
        """Return the related reviewers in ascending order, and log(1 + x) of their citation features."""
        statistics = self._statistics
        documents = find_distinct_values(
            np.concatenate([self._cited_documents, self._coupled_documents, self._cocited_documents])
        )
        selection = LinkSelection.from_documents(statistics, documents)
        link_indices = documents.searchsorted(selection.documents)

        def sum_per_link(value_documents: IntArray, values: FloatArray) -> FloatArray:
            return sum_by_group(documents.searchsorted(value_documents), values, len(documents))[link_indices]

        cited_mask = sum_per_link(self._cited_documents, np.ones(len(self._cited_documents), np.float32))
        frequencies = self._reference_frequencies
        idf_sums, rarity_sums = (
            sum_per_link(self._coupled_documents, reference_weights[self._shared_references])
            for reference_weights in (
                bm25.compute_idf(frequencies, statistics.index.document_count),
                1 / np.maximum(frequencies, 1).astype(np.float32),
            )
        )
        recency = statistics.get_recency_weights(parameters.CITATION_HALF_LIFE)[selection.links]
        features = {
            **self._compute_direct_citation_features(selection, cited_mask, similarities.fused_score),
            **self._compute_coupling_features(selection, idf_sums, rarity_sums, recency),
            # Co-citation (Small 1973) of the reviewer's works and the query's references.
            "cocited.all": selection.sum_per_reviewer(
                sum_per_link(self._cocited_documents, self._cocitation_strengths)
                * (statistics.link_role_weights[selection.links] * recency)
            ),
        }
        return selection.reviewers, {name: np.log1p(values) for name, values in features.items()}

    def _compute_direct_citation_features(
        self, selection: LinkSelection[IntArray], cited_mask: FloatArray, fused_score: FloatArray
    ) -> FeatureArrays:
        """Return `cited.*`: weighted counts of the reviewer's works that the query cites."""
        statistics, links, documents = self._statistics, selection.links, selection.documents
        sum_per_reviewer, role_weights = selection.sum_per_reviewer, statistics.link_role_weights[links]
        recency = statistics.get_recency_weights(parameters.RECENT_CITATION_HALF_LIFE)[links]
        # Citing a rarely cited work is more informative than citing a classic.
        rarity_weights = cited_mask / np.sqrt(1 + statistics.citation_counts[documents])
        link_counts = np.diff(statistics.link_offsets)[selection.reviewers].astype(np.float32)
        smoothed_counts = link_counts + parameters.CITED_SHARE_PRIOR_LINK_COUNT
        recent_counts = sum_per_reviewer(cited_mask * role_weights * recency)
        return {
            "cited.led": sum_per_reviewer(cited_mask * statistics.supervisor_link_mask[links]),
            "cited.joined": sum_per_reviewer(cited_mask * statistics.member_link_mask[links]),
            "cited.current": parameters.RECENT_CITATION_SCALE * recent_counts,
            "cited.telling": parameters.RARE_CITATION_SCALE * sum_per_reviewer(rarity_weights * role_weights),
            "cited.share": parameters.CITED_SHARE_SCALE * sum_per_reviewer(cited_mask) / smoothed_counts,
            "cited.close": sum_per_reviewer(
                cited_mask * role_weights * np.maximum(fused_score[documents], 0)
            ),
        }

    def _compute_coupling_features(
        self,
        selection: LinkSelection[IntArray],
        idf_sums: FloatArray,
        rarity_sums: FloatArray,
        recency: FloatArray,
    ) -> FeatureArrays:
        """Return `coupling.*`: bibliographic coupling (Kessler 1963), idf-weighted and cosine-normalised.

        The sums are over the references that a link's document shares with the query.
        """
        statistics, links, prior_count = (
            self._statistics,
            selection.links,
            parameters.COUPLING_PRIOR_REFERENCE_COUNT,
        )
        sum_per_reviewer, role_weights = selection.sum_per_reviewer, statistics.link_role_weights[links]
        strengths = idf_sums / np.sqrt(
            (statistics.reference_counts[selection.documents] + prior_count)
            * (len(self._reference_frequencies) + prior_count)
        )
        sharpened = strengths**parameters.COUPLING_EXPONENT
        supervisor_sums = sum_per_reviewer(sharpened * statistics.supervisor_link_mask[links] * recency)
        member_sums = sum_per_reviewer(sharpened * statistics.member_link_mask[links] * recency)
        return {
            "coupling.led": parameters.ROLE_COUPLING_SCALE * supervisor_sums,
            "coupling.joined": parameters.ROLE_COUPLING_SCALE * member_sums,
            "coupling.all": sum_per_reviewer(strengths * (role_weights * recency)),
            "coupling.best": parameters.BEST_COUPLING_SCALE * selection.compute_max_per_reviewer(strengths),
            "coupling.rare": sum_per_reviewer(rarity_sums * role_weights),
        }

    def explain_signals(self, reviewer_index: int) -> list[Message]:
        """Return the reviewer's citation signals for display."""
        index = self._statistics.index
        documents = index.link_documents[self._statistics.get_link_slice(reviewer_index)]
        # The references of an unpublished thesis are as confidential as its text.
        documents = documents[index.document_kinds[documents] == DocumentKind.POOL_WORK]
        is_linked = np.zeros(index.document_count, np.bool_)
        is_linked[documents] = True
        cited_count = int(is_linked[self._cited_documents].sum())
        shared_count = len(set(self._shared_references[is_linked[self._coupled_documents]].tolist()))
        signals: list[Message] = []
        if cited_count:
            signals.append(PluralMessage("cited once", "cited {count} times", cited_count))
        if shared_count:
            signals.append(PluralMessage("1 shared reference", "{count} shared references", shared_count))
        if not signals and is_linked[self._cocited_documents].any():
            signals.append(Message("cited along with the thesis's references"))
        return signals
