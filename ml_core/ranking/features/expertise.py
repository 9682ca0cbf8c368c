"""Compute the expertise features, which depend only on the query's text.

A feature is named `group.name` and has shape (reviewers,). The names are keys of weights.json, and an
ablation removes one group. In a name, "led" means supervisor, last-author and profile links, and "joined"
means committee and co-author links.
"""

from functools import cached_property

import numpy as np

from ml_core.ranking import parameters
from ml_core.ranking.array_utils import FloatArray, IntArray, compute_z_scores, sum_by_group
from ml_core.ranking.features.local_similarity import compute_local_features
from ml_core.ranking.features.profile_similarity import ProfileSimilarityExtractor
from ml_core.ranking.fit_score import compute_fit_scores
from ml_core.ranking.index.collaboration_graph import CollaborationGraph
from ml_core.ranking.index.link_selection import LinkSelection
from ml_core.ranking.index.search_index import LinkRole
from ml_core.ranking.index.statistics import IndexStatistics
from ml_core.ranking.retrieval import retrieve_candidates
from ml_core.ranking.similarity import DocumentSimilarities, Query, compute_votes
from ml_core.ranking.thread_pool import get_executor

type FeatureArrays = dict[str, FloatArray]


class ExpertiseContext:
    """The query-independent link weights and features of one index."""

    def __init__(self, statistics: IndexStatistics) -> None:
        self.statistics = statistics
        role_recency = statistics.get_recency_weights(parameters.ROLE_VOTE_HALF_LIFE)
        self.supervisor_weights = statistics.supervisor_link_mask * role_recency
        self.member_weights = statistics.member_link_mask * role_recency
        self.link_weights, self.newest_link_weights = (
            statistics.link_role_weights * statistics.get_recency_weights(half_life)
            for half_life in (parameters.VOTE_HALF_LIFE, parameters.NEWEST_VOTE_HALF_LIFE)
        )
        self.centroid_weight_sums = statistics.sum_per_reviewer(statistics.link_centroid_weights)
        self.profile_extractor = ProfileSimilarityExtractor(statistics)
        self.static_features = _compute_activity_features(statistics) | _compute_kind_features(statistics)

    @cached_property
    def collaboration_graph(self) -> CollaborationGraph:
        recency = self.statistics.get_recency_weights(parameters.COLLABORATION_HALF_LIFE)
        return CollaborationGraph(self.statistics.index, recency)


class ExpertiseFeatureExtractor:
    """The features of one query: the cheap ones for all reviewers, and from them the `candidates`.

    Votes are expCombSUM of the voting model for expert search (Macdonald and Ounis 2006), with link weights
    and several temperatures. A reviewer has the same values in `candidate_features` and in `all_features`.
    """

    def __init__(
        self,
        context: ExpertiseContext,
        query: Query,
        similarities: DocumentSimilarities,
        required_candidates: IntArray,
    ) -> None:
        self._context, self._similarities = context, similarities
        statistics, fused_score = context.statistics, similarities.fused_score
        executor = get_executor()
        fit_future = executor.submit(compute_fit_scores, statistics, similarities.absolute_similarity)
        local_future = executor.submit(compute_local_features, statistics, query.embedding, similarities)
        self._medium_votes = compute_votes(fused_score, parameters.MEDIUM_INVERSE_TEMPERATURE)
        link_votes = self._medium_votes[statistics.index.link_documents]
        link_votes *= context.link_weights
        votes = statistics.sum_per_reviewer(link_votes)
        other_votes = executor.map(
            compute_votes,
            (fused_score, fused_score, similarities.dense_z_scores),
            (
                parameters.BROAD_INVERSE_TEMPERATURE,
                parameters.NARROW_INVERSE_TEMPERATURE,
                parameters.DENSE_INVERSE_TEMPERATURE,
            ),
        )
        self._pool_features = {
            **_convert_to_log_shares({"votes.all": votes}),
            **_compute_neighbor_features(context, votes),
            **_compute_centroid_features(statistics, query.embedding),
            **local_future.result(),
            **context.static_features,
            **context.profile_extractor.focus_features,
        }
        for lexical in similarities.lexical.values():
            self._pool_features |= lexical.profile_features
        # The raw fits, with shape (reviewers,).
        self.fit_scores = fit_future.result()
        self._pool_features["fit.relative"] = compute_z_scores(self.fit_scores)
        self._pool_features["fit.gap"] = self.fit_scores - self.fit_scores.max()
        self.candidates = retrieve_candidates(statistics, self._pool_features, required_candidates)
        self.is_exhaustive = len(self.candidates) == statistics.reviewer_count
        self._broad_votes, self._narrow_votes, self._dense_votes = other_votes

    @cached_property
    def candidate_features(self) -> FeatureArrays:
        if self.is_exhaustive:
            return self.all_features
        return self._compute_features(LinkSelection.from_reviewers(self._context.statistics, self.candidates))

    @cached_property
    def all_features(self) -> FeatureArrays:
        """Their order determines the inputs of a newly trained network."""
        return self._compute_features(LinkSelection.from_all_reviewers(self._context.statistics))

    def _compute_features(self, selection: LinkSelection[IntArray] | LinkSelection[slice]) -> FeatureArrays:
        context, similarities = self._context, self._similarities
        links, documents, sum_per_reviewer = selection.links, selection.documents, selection.sum_per_reviewer
        supervisor_weights, member_weights = context.supervisor_weights[links], context.member_weights[links]
        link_weights, lexical = context.link_weights[links], similarities.lexical
        broad_votes, narrow_votes = self._broad_votes[documents], self._narrow_votes[documents]
        vote_shares = {
            "votes.led_broad": sum_per_reviewer(broad_votes * supervisor_weights),
            "votes.joined_broad": sum_per_reviewer(broad_votes * member_weights),
            "votes.led_narrow": sum_per_reviewer(narrow_votes * supervisor_weights),
            "votes.joined_narrow": sum_per_reviewer(narrow_votes * member_weights),
            "votes.newest": sum_per_reviewer(
                self._medium_votes[documents] * context.newest_link_weights[links]
            ),
            "votes.encoder": sum_per_reviewer(self._dense_votes[documents] * link_weights),
            "votes.words": sum_per_reviewer(lexical["words"].votes[documents] * link_weights),
            "phrases.votes": sum_per_reviewer(lexical["phrases"].votes[documents] * link_weights),
        }
        link_scores = similarities.fused_score[documents]
        weighted_sums = sum_per_reviewer(link_scores * context.statistics.link_centroid_weights[links])
        weight_sums = context.centroid_weight_sums[selection.reviewers]
        return {
            **_convert_to_log_shares(vote_shares),
            **{name: values[selection.reviewers] for name, values in self._pool_features.items()},
            "fit.mean": weighted_sums / (weight_sums + parameters.MEAN_SIMILARITY_PRIOR_WEIGHT),
            "fit.best": selection.compute_max_per_reviewer(link_scores),
        }


def _convert_to_log_shares(vote_shares: FeatureArrays) -> FeatureArrays:
    return {name: np.log(shares + parameters.VOTE_EPSILON) for name, shares in vote_shares.items()}


def _compute_neighbor_features(context: ExpertiseContext, votes: FloatArray) -> FeatureArrays:
    """Return `neighbours.*`: `votes` propagated from collaborators and from departments.

    They compensate for reviewers with few documents. `given` normalises by the sender's degree in the
    collaboration graph, and `mean` by the receiver's.
    """
    statistics, propagate_values = context.statistics, context.collaboration_graph.propagate_values
    smoothed_degrees = statistics.collaboration_degrees + 1
    vote_shares = {
        "neighbours.given": propagate_values(votes / smoothed_degrees),
        "neighbours.mean": propagate_values(votes) / smoothed_degrees,
    }
    return _convert_to_log_shares(vote_shares) | {
        "neighbours.unit": _compute_department_lift(statistics, votes)
    }


def _compute_department_lift(statistics: IndexStatistics, votes: FloatArray) -> FloatArray:
    """Return the log ratio of the mean vote in a reviewer's departments to the mean vote in the pool."""
    (reviewers, departments, _), shares = statistics.department_affiliations, statistics.affiliation_shares
    department_count = len(statistics.index.department_names)
    relative_votes = votes * (statistics.reviewer_count / (votes.sum() + parameters.VOTE_EPSILON**2))
    # Add-one smoothing: each department has a pseudo-member with the mean vote.
    department_means = (
        sum_by_group(departments, relative_votes[reviewers] * shares, department_count) + 1
    ) / (sum_by_group(departments, shares, department_count) + 1)
    excess = sum_by_group(reviewers, (department_means[departments] - 1) * shares, statistics.reviewer_count)
    log_lift: FloatArray = np.log(parameters.DEPARTMENT_LIFT_OFFSET + excess)
    return log_lift


def _compute_centroid_features(statistics: IndexStatistics, query_embedding: FloatArray) -> FeatureArrays:
    """Return `head.*`: the z-score of the cosine between the whitened query and reviewer centroid."""
    whitening, centroids = statistics.reviewer_centroids
    return {"head.portrait": compute_z_scores(centroids @ whitening(query_embedding))}


def _compute_activity_features(statistics: IndexStatistics) -> FeatureArrays:
    """Return `currency.*`: log(1 + x) of recency-weighted work counts, and of the least and greatest age."""
    profile_mask = (statistics.index.link_roles == LinkRole.PROFILE).astype(np.float32)
    role_masks = {
        "led": statistics.supervisor_link_mask - profile_mask,
        "joined": statistics.member_link_mask,
    }
    features = {
        f"currency.{role}_{half_life}": statistics.sum_per_reviewer(
            mask * statistics.get_recency_weights(half_life)
        )
        for role, mask in role_masks.items()
        for half_life in parameters.ACTIVITY_HALF_LIVES
    }
    features["currency.last"] = -statistics.compute_max_per_reviewer(-statistics.link_age_years)
    features["currency.first"] = statistics.compute_max_per_reviewer(statistics.link_age_years)
    return {name: np.log1p(values) for name, values in features.items()}


def _compute_kind_features(statistics: IndexStatistics) -> FeatureArrays:
    """Return `kind.*`: which kinds of documents the reviewer and the whole pool have."""
    profile_mask = (statistics.index.link_roles == LinkRole.PROFILE).astype(np.float32)
    thesis_counts = statistics.sum_per_reviewer(statistics.board_link_mask.astype(np.float32))
    work_counts = statistics.sum_per_reviewer(1 - profile_mask)
    # In a pool of papers many authors are students, whereas everybody in a university's pool may serve.
    has_only_papers = bool(
        work_counts.any() and thesis_counts.sum() < parameters.MIN_THESIS_LINK_FRACTION * work_counts.sum()
    )
    return {
        "kind.profile": statistics.sum_per_reviewer(profile_mask),
        "kind.theses": thesis_counts / np.maximum(work_counts, 1),
        "kind.papers_only": np.full(statistics.reviewer_count, has_only_papers, np.float32),
        "kind.undated": np.full(statistics.reviewer_count, not statistics.index.years.any(), np.float32),
    }
