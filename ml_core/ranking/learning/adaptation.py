"""Fine-tune the default weights on a pool, and accept the result only if it is significantly better."""

import numpy as np

from ml_core.common.progress import ProgressCallback, ignore_progress
from ml_core.ranking.index.reference_matching import WorkLookup
from ml_core.ranking.index.search_index import SearchIndex
from ml_core.ranking.learning import metrics, sampling, temporal_splits, trainer
from ml_core.ranking.learning.metrics import PerQueryMetrics
from ml_core.ranking.model import RankingWeights

MIN_WORK_COUNT = temporal_splits.MIN_WORK_COUNT
SELECTION_METRICS = ("lead.mrr", "cited.mrr", "board.recall10", "practice.recall10")
MIN_Z_SCORE = 1.0
_TRAINING_SPLIT_COUNT = 3
# Works whose reviewers are all new yield no query, so a split may have fewer queries than works.
_MIN_TEST_QUERY_COUNT = temporal_splits.MIN_QUERY_COUNT // 2


def _has_enough_works(index: SearchIndex) -> bool:
    return len(temporal_splits.get_chronological_documents(index)) >= MIN_WORK_COUNT


def create_test_split(index: SearchIndex, lookup_works: WorkLookup) -> temporal_splits.TemporalSplit | None:
    """Return the split with the newest works, or None if it is too small to compare two rankings."""
    split = temporal_splits.create_latest_split(index, lookup_works) if _has_enough_works(index) else None
    return split if split and len(split.evaluation_queries) >= _MIN_TEST_QUERY_COUNT else None


def build_training_examples(
    index: SearchIndex,
    lookup_works: WorkLookup,
    seed: int = 0,
    progress: ProgressCallback = ignore_progress,
    split_count: int = _TRAINING_SPLIT_COUNT,
) -> sampling.TrainingExamples | None:
    """Return examples from the `split_count` splits before the test split, or None if there are none."""
    example_sets = []
    for split in temporal_splits.iter_temporal_splits(index, lookup_works, 1, split_count):
        if split.evaluation_queries:
            example_sets.append(sampling.sample_training_examples([split], seed, progress))
        # A split holds a copy of the index, which must be released before the next one is built.
        del split
    return sampling.concatenate_examples(example_sets) if example_sets else None


def is_significant_improvement(candidate: PerQueryMetrics, baseline: PerQueryMetrics) -> bool:
    """Return True if `candidate` exceeds `baseline` by more than `MIN_Z_SCORE` standard errors.

    Values are paired by query. The mean differences of `SELECTION_METRICS` are summed.
    """
    metric_names = [name for name in SELECTION_METRICS if name in baseline]
    differences = [np.subtract(candidate[name], baseline[name]) for name in metric_names]
    improvement = sum(values.mean() for values in differences)
    standard_error = np.sqrt(sum(values.var() / len(values) for values in differences))
    return bool(improvement > MIN_Z_SCORE * standard_error)


def adapt_weights(
    index: SearchIndex,
    lookup_works: WorkLookup,
    default_weights: RankingWeights,
    progress: ProgressCallback = ignore_progress,
) -> RankingWeights | None:
    """Return fine-tuned weights if they beat `default_weights` on the test split, and otherwise None."""
    if not _has_enough_works(index):
        return None
    examples = build_training_examples(index, lookup_works, progress=progress)
    test_split = create_test_split(index, lookup_works)
    if examples is None or test_split is None:
        return None
    adapted_weights = trainer.train_weights(examples, default_weights, progress=progress)
    candidate, baseline = metrics.evaluate_weights(test_split, [adapted_weights, default_weights], progress)
    return adapted_weights if is_significant_improvement(candidate, baseline) else None
