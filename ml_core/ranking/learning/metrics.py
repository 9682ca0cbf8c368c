"""Compute reciprocal rank, hit rate and recall of a ranking on a temporal split."""

from collections.abc import Iterator, Sequence

import numpy as np

from ml_core.common.messages import Message
from ml_core.common.progress import ProgressCallback, ignore_progress
from ml_core.domain.records import RankingMode
from ml_core.ranking.array_utils import FloatArray
from ml_core.ranking.learning.temporal_splits import EvaluationQuery, TemporalSplit
from ml_core.ranking.model import RankingWeights
from ml_core.ranking.scoring import QueryFeatures

# Metric name -> one value per query for which the metric is defined. The names are stored in run.json.
type PerQueryMetrics = dict[str, list[float]]

RANK_CUTOFF = 10


def compute_supervisor_rank(scores: FloatArray, evaluation_query: EvaluationQuery) -> int:
    """Return the 1-based rank of the best-scored true supervisor or last author.

    `scores` has shape (reviewers,). Ties are broken against the supervisor.
    """
    supervisor_indices = evaluation_query.supervisor_indices
    return int((np.delete(scores, supervisor_indices) >= scores[supervisor_indices].max()).sum()) + 1


def compute_committee_recall(
    scores: FloatArray, evaluation_query: EvaluationQuery, cutoff: int = RANK_CUTOFF
) -> float:
    """Return the true committee's recall at `cutoff`, with the supervisors removed from the ranking."""
    candidate_scores = np.delete(scores, evaluation_query.supervisor_indices)
    ranks = (candidate_scores >= scores[evaluation_query.committee_indices, None]).sum(axis=1)
    return float((ranks <= cutoff).mean())


def evaluate_weights(
    split: TemporalSplit, candidates: Sequence[RankingWeights], progress: ProgressCallback = ignore_progress
) -> list[PerQueryMetrics]:
    """Return the per-query metrics of each of `candidates` on the queries of `split`."""
    results: list[PerQueryMetrics] = [{} for _ in candidates]
    for completed_count, evaluation_query in enumerate(split.evaluation_queries):
        progress(Message("Testing the ranking"), completed_count, len(split.evaluation_queries))
        features = QueryFeatures(split.scoring_context, evaluation_query.query)
        for weights, metrics in zip(candidates, results, strict=True):
            for name, value in _iter_query_metrics(features, weights, evaluation_query):
                metrics.setdefault(name, []).append(value)
    return results


def _iter_query_metrics(
    features: QueryFeatures, weights: RankingWeights, evaluation_query: EvaluationQuery
) -> Iterator[tuple[str, float]]:
    text_scores = features.compute_text_log_probabilities(weights)
    if len(evaluation_query.supervisor_indices):
        rank = compute_supervisor_rank(text_scores, evaluation_query)
        yield "lead.mrr", 1 / rank
        yield "lead.hit10", float(rank <= RANK_CUTOFF)
        if features.statistics.index.references:
            yield "cited.mrr", 1 / compute_supervisor_rank(features.compute_scores(weights), evaluation_query)
    if len(evaluation_query.committee_indices):
        yield "board.recall10", compute_committee_recall(text_scores, evaluation_query)
        practice_scores = features.compute_scores(weights, RankingMode.PRACTICE)
        yield "practice.recall10", compute_committee_recall(practice_scores, evaluation_query)
