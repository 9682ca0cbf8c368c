"""Evaluate the active ranker on held-out theses, optionally with baselines and feature ablations."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
from msgspec import structs

from ml_core.common.errors import UserError
from ml_core.common.messages import Message
from ml_core.domain.records import Submission
from ml_core.experiments import baselines, metrics
from ml_core.experiments.context import ExperimentContext
from ml_core.ranking.learning import adaptation, temporal_splits
from ml_core.ranking.learning.metrics import (
    PerQueryMetrics,
    compute_committee_recall,
    compute_supervisor_rank,
    evaluate_weights,
)
from ml_core.ranking.learning.temporal_splits import TemporalSplit
from ml_core.ranking.model import RankingWeights
from ml_core.ranking.projection import ProjectedWeights
from ml_core.ranking.ranker import Ranker
from ml_core.services.search import DEFAULT_METHOD

_MIN_QUERY_COUNT = 10
_BATCH_SIZE = 16
_HIT_CUTOFF = 10


def run_task(context: ExperimentContext) -> None:
    """Evaluate on the newest theses, or on all works after `options.cutoff_year` if it is set."""
    ranker_manager, options = context.workspace.ranker_manager, context.options
    ranker_manager.refresh_ranker(context.progress)
    ranker = ranker_manager.get_ranker()
    test_split = (
        _create_split_after_cutoff(ranker, context)
        if options.cutoff_year
        else temporal_splits.create_latest_split(ranker.index, ranker.lookup_works)
    )
    evaluation_queries = test_split.evaluation_queries if test_split else []
    labeled_count = sum(len(query.supervisor_indices) > 0 for query in evaluation_queries)
    if test_split is None or labeled_count < _MIN_QUERY_COUNT:
        raise UserError("There are too few theses to test on. Import more, with their supervisors and years.")
    context.record_data_fingerprint(ranker.lookup_works(ranker.index.work_keys.tolist()))
    weights = ranker.weights
    if options.cutoff_year:
        # The active weights may have been trained on later years, so adapt the defaults up to the cutoff.
        default_weights = RankingWeights.from_file()
        weights = (
            adaptation.adapt_weights(
                test_split.scoring_context.statistics.index,
                ranker.lookup_works,
                default_weights,
                context.progress,
            )
            or default_weights
        )
    weights_by_name = {DEFAULT_METHOD: weights} | (
        dict(_iter_ablated_weights(weights, test_split)) if options.compare_baselines else {}
    )
    default_result, *ablation_results = zip(
        weights_by_name,
        evaluate_weights(test_split, list(weights_by_name.values()), context.progress),
        strict=True,
    )
    baseline_results = _evaluate_baselines(test_split, context) if options.compare_baselines else {}
    context.report.tables = metrics.build_comparison_tables(
        dict([default_result, *baseline_results.items(), *ablation_results])
    )
    mean_metrics = {name: float(np.mean(values)) for name, values in default_result[1].items()}
    context.report.metrics = {
        "mrr": mean_metrics["lead.mrr"],
        **mean_metrics,
        "cases": len(test_split.evaluation_queries),
    }


def _create_split_after_cutoff(ranker: Ranker, context: ExperimentContext) -> TemporalSplit | None:
    """Return a split that tests on the works after the cutoff year, or None if either side is empty.

    Like a user's search, the queries contain the title and the abstract but no keywords.
    """
    index = ranker.index
    is_after_cutoff = index.years > context.options.cutoff_year
    if is_after_cutoff.all() or not is_after_cutoff.any():
        return None
    test_split = temporal_splits.create_temporal_split(
        index,
        index.filter_links(~is_after_cutoff[index.link_documents]),
        np.flatnonzero(is_after_cutoff),
        ranker.lookup_works,
    )
    work_keys = [evaluation_query.work_key for evaluation_query in test_split.evaluation_queries]
    works_by_key = {pool_work.key: pool_work.work for pool_work in ranker.lookup_works(work_keys)}
    evaluation_queries = []
    for start in range(0, len(test_split.evaluation_queries), _BATCH_SIZE):
        context.progress(Message("Reading the later theses"), start, len(test_split.evaluation_queries))
        batch = test_split.evaluation_queries[start : start + _BATCH_SIZE]
        batch_works = (works_by_key[evaluation_query.work_key] for evaluation_query in batch)
        submissions = [
            Submission(title=work.title, abstract=work.abstract, abstract_de=work.abstract_de)
            for work in batch_works
        ]
        for evaluation_query, text_query in zip(
            batch, ranker.build_queries(submissions, [()] * len(batch)), strict=True
        ):
            query = replace(evaluation_query.query, text=text_query.text, embedding=text_query.embedding)
            evaluation_queries.append(replace(evaluation_query, query=query))
    return replace(test_split, evaluation_queries=evaluation_queries)


def _iter_ablated_weights(
    weights: RankingWeights, test_split: TemporalSplit
) -> Iterator[tuple[str, RankingWeights]]:
    """Yield a name and a copy of `weights` for each feature group that is disabled, without retraining."""
    networks = [weights.expertise]
    if any(evaluation_query.query.references for evaluation_query in test_split.evaluation_queries):
        networks.append(weights.citations)
    if any(len(evaluation_query.committee_indices) for evaluation_query in test_split.evaluation_queries):
        networks.append(weights.practice)
    feature_names = (name for network in networks for name in network.feature_names if name != "text.score")
    for group in dict.fromkeys(name.partition(".")[0] for name in feature_names):
        ablated_networks = {
            name: getattr(weights, name).ablate_feature_groups({group})
            for name in RankingWeights.__struct_fields__
        }
        yield f"without {group}", structs.replace(weights, **ablated_networks)
    if isinstance(weights, ProjectedWeights):
        yield "without projection", RankingWeights(weights.expertise, weights.citations, weights.practice)


def _evaluate_baselines(
    test_split: TemporalSplit, context: ExperimentContext
) -> Mapping[str, PerQueryMetrics]:
    """Return the per-query metrics of the two baselines, by baseline name and metric name."""
    statistics = test_split.scoring_context.statistics
    results: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for completed_count, evaluation_query in enumerate(test_split.evaluation_queries):
        context.progress(
            Message("Scoring the baselines"), completed_count, len(test_split.evaluation_queries)
        )
        for name, score_reviewers in (
            ("bm25", baselines.score_profile_bm25),
            ("best single work", baselines.score_max_similarity),
        ):
            scores = score_reviewers(statistics, evaluation_query)
            # The baselines ignore references and departments, so one score serves every metric.
            if len(evaluation_query.supervisor_indices):
                rank = compute_supervisor_rank(scores, evaluation_query)
                results[name]["lead.mrr"].append(1 / rank)
                results[name]["lead.hit10"].append(float(rank <= _HIT_CUTOFF))
                if statistics.index.references:
                    results[name]["cited.mrr"].append(1 / rank)
            if len(evaluation_query.committee_indices):
                recall = compute_committee_recall(scores, evaluation_query)
                results[name]["board.recall10"].append(recall)
                results[name]["practice.recall10"].append(recall)
    return results
