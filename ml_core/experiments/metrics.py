"""Compute the evaluation metrics of all methods from ranks or relevance labels."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ml_core.experiments.report import MetricTable
from ml_core.ranking.array_utils import BoolArray, IntArray

PRECISION_CUTOFFS = (5, 10, 20)
_ACCURACY_CUTOFFS = (1, 10, 20)
_RESAMPLE_COUNT = 2000
_RESAMPLE_BATCH_SIZE = 100
_INTERVAL_QUANTILES = (0.025, 0.975)


def compute_bootstrap_interval(values: ArrayLike) -> list[float]:
    """Return the mean of `values`, and the lower and upper bound of its 95% bootstrap interval."""
    samples = np.asarray(values, float)
    rng = np.random.default_rng(0)
    index_batches = (
        rng.integers(len(samples), size=(_RESAMPLE_BATCH_SIZE, len(samples)))
        for _ in range(_RESAMPLE_COUNT // _RESAMPLE_BATCH_SIZE)
    )
    means = [samples[indices].mean(axis=1) for indices in index_batches]
    return [float(samples.mean()), *np.quantile(means, _INTERVAL_QUANTILES).tolist()]


def build_comparison_tables(results: Mapping[str, Mapping[str, Sequence[float]]]) -> dict[str, MetricTable]:
    """Return a table of mean metrics, and one of paired differences from the first method.

    `results` maps a method name and a metric name to one value per query.
    """
    (_, baseline), *other_results = results.items()
    means = {
        method: {name: compute_bootstrap_interval(values) for name, values in method_metrics.items()}
        for method, method_metrics in results.items()
    }
    differences = {
        method: {
            name: compute_bootstrap_interval(np.subtract(values, baseline[name]))
            for name, values in method_metrics.items()
        }
        for method, method_metrics in other_results
    }
    return {"ranking": means} | ({"differences": differences} if other_results else {})


def compute_accuracy_curve(ranks: IntArray, max_rank: int) -> NDArray[np.float64]:
    """Return the fraction of `ranks` that are at most k, for k from 1 to `max_rank`."""
    accuracies: NDArray[np.float64] = np.bincount(ranks, minlength=max_rank + 1)[1:].cumsum() / len(ranks)
    return accuracies


def compute_rank_metrics(ranks: IntArray) -> dict[str, list[float]]:
    """Return Penz's metrics for 1-based `ranks`. The thesis's "MRR" is 1 / mean rank, so include both."""
    return {
        "mrr": compute_bootstrap_interval(1 / ranks),
        "1/mean rank": [float(1 / ranks.mean())],
        **{f"accuracy@{cutoff}": [float((ranks <= cutoff).mean())] for cutoff in _ACCURACY_CUTOFFS},
    }


def compute_precision_at_k(ranked_keys: Sequence[int], relevant_keys: Collection[int], cutoff: int) -> float:
    """Return the number of relevant keys among the first `cutoff`, divided by `cutoff`."""
    return sum(key in relevant_keys for key in ranked_keys[:cutoff]) / cutoff


def compute_average_precision(is_relevant: BoolArray) -> NDArray[np.float64]:
    """Return readnext's average precision along the last axis.

    The denominator is the number of relevant items in the list, not in the corpus.
    """
    hit_counts = is_relevant.cumsum(axis=-1)
    precisions = hit_counts / np.arange(1, is_relevant.shape[-1] + 1)
    averages: NDArray[np.float64] = (precisions * is_relevant).sum(axis=-1) / np.maximum(
        hit_counts[..., -1], 1
    )
    return averages
