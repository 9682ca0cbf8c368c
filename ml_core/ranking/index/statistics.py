"""Derive the query-independent statistics of an index: link weights, centroids and graphs."""

from datetime import date
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import NDArray

from ml_core.ranking import parameters
from ml_core.ranking.array_utils import (
    BoolArray,
    FloatArray,
    IntArray,
    concatenate_ranges,
    find_distinct_values,
    sort_with_indices,
    sum_by_group,
)
from ml_core.ranking.index import bm25
from ml_core.ranking.index.inverted_index import join_documents
from ml_core.ranking.index.search_index import DocumentKind, LinkRole, SearchIndex
from ml_core.ranking.index.whitening import WhiteningTransform

_MIN_SQUARED_DISTANCE = 1e-4
# Bounds the temporary arrays.
_RESIDUAL_BLOCK_SIZE = 512


class IndexStatistics:
    """An index with its derived arrays. Those with `link` in their name have shape (links,)."""

    def __init__(self, index: SearchIndex) -> None:
        self.index = index
        self.reviewer_count = len(index.reviewer_keys)
        # Shape (reviewers + 1,): the start of each reviewer's links.
        self.link_offsets = index.link_reviewers.searchsorted(np.arange(self.reviewer_count + 1))
        self.length_norms = bm25.compute_length_norms(index.document_lengths)
        roles = index.link_roles
        self.member_link_mask = np.isin(roles, (LinkRole.COMMITTEE, LinkRole.AUTHOR)).astype(np.float32)
        # Includes last authors and profiles.
        self.supervisor_link_mask = 1 - self.member_link_mask
        self.link_role_weights = (
            self.supervisor_link_mask + parameters.MEMBER_LINK_WEIGHT * self.member_link_mask
        )
        self.board_link_mask = roles <= LinkRole.COMMITTEE
        self.link_age_years = self._compute_document_ages()[index.link_documents]
        self._recency_weights: dict[float, FloatArray] = {}

    def _compute_document_ages(self) -> FloatArray:
        years = self.index.years
        has_year = years > 0
        if not has_year.any():
            return np.zeros(len(years), np.float32)
        pool_year = float(np.quantile(years[has_year], parameters.REFERENCE_YEAR_QUANTILE, method="lower"))
        ages: FloatArray = np.maximum(min(pool_year, date.today().year) - years, 0)
        ages[~has_year] = np.median(ages[has_year])
        ages[self.index.document_kinds == DocumentKind.PROFILE] = parameters.PROFILE_AGE_YEARS
        return ages.astype(np.float32)

    def get_recency_weights(self, half_life: float) -> FloatArray:
        """Return 2 ** (-age / `half_life`) for each link. Both are in years."""
        if half_life not in self._recency_weights:
            exponents = np.minimum(
                self.link_age_years / np.float32(half_life), parameters.MAX_HALF_LIFE_COUNT
            )
            self._recency_weights[half_life] = np.exp2(-exponents)
        return self._recency_weights[half_life]

    def sum_per_reviewer(self, link_values: FloatArray) -> FloatArray:
        """Sum `link_values` from shape (..., links) to (..., reviewers)."""
        sums: FloatArray = np.add.reduceat(link_values, self.link_offsets[:-1], axis=-1)
        return sums

    def compute_max_per_reviewer(self, link_values: FloatArray) -> FloatArray:
        """Reduce `link_values` from shape (links,) to each reviewer's maximum."""
        maxima: FloatArray = np.maximum.reduceat(link_values, self.link_offsets[:-1])
        return maxima

    def get_link_slice(self, reviewer_index: int) -> slice:
        return slice(self.link_offsets[reviewer_index], self.link_offsets[reviewer_index + 1])

    @cached_property
    def link_positions(self) -> NDArray[np.int32]:
        """Each link's position among those of its reviewer."""
        link_reviewers = self.index.link_reviewers
        return (np.arange(len(link_reviewers)) - self.link_offsets[link_reviewers]).astype(np.int32)

    @cached_property
    def _links_by_document(self) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        """The links ordered by document, and each document's start, with shape (documents + 1,)."""
        index = self.index
        offsets = np.append(0, np.bincount(index.link_documents, minlength=index.document_count).cumsum())
        return sort_with_indices(index.link_documents)[1].astype(np.int32), offsets.astype(np.int32)

    def find_document_links(self, documents: IntArray) -> IntArray:
        """Return the links of the distinct `documents` in ascending order, and so grouped by reviewer."""
        links, offsets = self._links_by_document
        starts = offsets[documents].astype(np.int64)
        return np.sort(links[concatenate_ranges(starts, offsets[documents + 1] - starts)]).astype(np.int64)

    def propagate_to_collaborators(self, reviewer_values: FloatArray, link_weights: FloatArray) -> FloatArray:
        """Return, per reviewer, the sum of the other reviewers' values over their shared documents.

        `reviewer_values` has shape (reviewers,). `link_weights` weights the receiving reviewer's links.
        """
        link_values = reviewer_values.repeat(np.diff(self.link_offsets))
        document_sums = sum_by_group(self.index.link_documents, link_values, self.index.document_count)
        collaborator_sums = document_sums.take(self.index.link_documents) - link_values
        return np.maximum(self.sum_per_reviewer(collaborator_sums * link_weights), 0)

    @cached_property
    def link_centroid_weights(self) -> FloatArray:
        """Each link's weight in its reviewer's centroid."""
        weights: FloatArray = self.link_role_weights * self.get_recency_weights(parameters.CENTROID_HALF_LIFE)
        return weights

    @cached_property
    def length_correction(self) -> FloatArray:
        """Per-document factor for the lower similarity of short texts: 1 for abstracts, 1.26 for titles."""
        lengths = self.index.document_lengths.clip(parameters.TITLE_LENGTH, parameters.ABSTRACT_LENGTH)
        abstract_attenuation = 1 + parameters.HALF_NOISE_LENGTH / parameters.ABSTRACT_LENGTH
        factors: FloatArray = np.sqrt((1 + parameters.HALF_NOISE_LENGTH / lengths) / abstract_attenuation)
        return factors

    @cached_property
    def mean_embedding(self) -> FloatArray:
        return self.index.sum_embeddings() / max(float(self.index.is_encoded.sum()), 1.0)

    @cached_property
    def centering_terms(self) -> tuple[FloatArray, FloatArray]:
        """Each embedding's dot product with `mean_embedding`, and its distance from it."""
        products = self.index.embeddings @ self.mean_embedding
        squared_distances = 1 - 2 * products + self.mean_embedding @ self.mean_embedding
        return products, np.sqrt(np.maximum(squared_distances, _MIN_SQUARED_DISTANCE))

    @cached_property
    def _encoded_link_weights(self) -> FloatArray:
        weights: FloatArray = self.link_centroid_weights * self.index.is_encoded[self.index.link_documents]
        return weights

    def compute_centroids(self, reviewer_mask: BoolArray) -> FloatArray:
        """Return the weighted mean embedding of each reviewer in `reviewer_mask`; 0 if none is encoded."""
        embeddings, link_weights = self.index.embeddings, self._encoded_link_weights
        centroids = np.zeros((np.count_nonzero(reviewer_mask), embeddings.embedding_dimension), np.float32)
        for centroid, reviewer_index in zip(centroids, np.flatnonzero(reviewer_mask).tolist(), strict=True):
            links = self.get_link_slice(reviewer_index)
            if weight_sum := link_weights[links].sum():
                centroid[:] = link_weights[links] @ embeddings[self.index.link_documents[links]] / weight_sum
        return centroids

    @cached_property
    def reviewer_centroids(self) -> tuple[WhiteningTransform, FloatArray]:
        """The fitted whitening, and the whitened centroids with shape (reviewers, dimensions)."""
        index, link_weights = self.index, self._encoded_link_weights
        centroids = index.summaries.centroids
        if not centroids.size:
            centroids = self.compute_centroids(np.ones(self.reviewer_count, np.bool_))
            centroids[self.sum_per_reviewer(link_weights) == 0] = self.mean_embedding
        sample = np.flatnonzero((link_weights > 0) & (np.diff(self.link_offsets) > 1)[index.link_reviewers])
        # Sampling by hash keeps the sample when documents are added or renumbered.
        link_hashes = index.document_hashes[index.link_documents[sample]].view(np.int64)
        link_hashes += index.reviewer_keys[index.link_reviewers[sample]]
        sample = sample[link_hashes % (len(sample) // parameters.MAX_WHITENING_SAMPLE_COUNT + 1) == 0]
        residual_blocks = (
            index.embeddings[index.link_documents[links]] - centroids[index.link_reviewers[links]]
            for links in np.split(sample, range(_RESIDUAL_BLOCK_SIZE, len(sample), _RESIDUAL_BLOCK_SIZE))
        )
        whitening = WhiteningTransform.from_residuals(self.mean_embedding, residual_blocks)
        return whitening, whitening(centroids)

    @cached_property
    def department_affiliations(self) -> tuple[IntArray, IntArray, FloatArray]:
        """Reviewer index, department index and weight, from documents and from the unit and institute."""
        index = self.index
        units = index.reviewer_units[:, :2].ravel()
        reviewers = np.concatenate([index.link_reviewers, np.arange(self.reviewer_count).repeat(2)])
        departments = np.concatenate([index.document_departments[index.link_documents], units])
        link_weights = self.link_role_weights * self.get_recency_weights(parameters.AFFILIATION_HALF_LIFE)
        weights = np.concatenate([link_weights, np.ones(len(units), np.float32)])
        has_department, radix = departments >= 0, len(index.department_names) + 1
        pairs, inverse = np.unique(
            reviewers[has_department] * radix + departments[has_department], return_inverse=True
        )
        return pairs // radix, pairs % radix, sum_by_group(inverse, weights[has_department], len(pairs))

    @cached_property
    def affiliation_shares(self) -> FloatArray:
        """The weights of `department_affiliations`, normalised to sum to 1 per reviewer."""
        reviewers, _, weights = self.department_affiliations
        shares: FloatArray = weights / sum_by_group(reviewers, weights, self.reviewer_count)[reviewers]
        return shares

    @cached_property
    def collaboration_degrees(self) -> FloatArray:
        """Each reviewer's recency-weighted degree in the collaboration graph."""
        return self.propagate_to_collaborators(
            np.ones(self.reviewer_count, np.float32),
            self.get_recency_weights(parameters.COLLABORATION_HALF_LIFE),
        )

    @cached_property
    def citation_edges(self) -> tuple[IntArray, IntArray]:
        """The citing and the cited document of each citation within the pool, ordered by the former."""
        index, pair_arrays = self.index, []
        segments = list(zip((index.base, index.delta), index.layouts, strict=True))
        for (citing, citing_layout), (cited, cited_layout) in product(segments, repeat=2):
            citing_rows, cited_rows = (
                citing.citations if citing is cited else join_documents(citing.references, cited.names)
            )
            sources = citing_layout.document_by_row[citing_rows]
            targets = cited_layout.document_by_row[cited_rows]
            pair_arrays.append((sources * index.document_count + targets)[(sources >= 0) & (targets >= 0)])
        return np.divmod(find_distinct_values(np.concatenate(pair_arrays)), index.document_count)

    @cached_property
    def citation_counts(self) -> FloatArray:
        return np.bincount(self.citation_edges[1], minlength=self.index.document_count).astype(np.float32)

    @cached_property
    def reference_counts(self) -> FloatArray:
        index = self.index
        counts = [index.layouts[0].select_live(index.base.reference_counts), index.delta.reference_counts]
        return np.concatenate(counts).astype(np.float32)
