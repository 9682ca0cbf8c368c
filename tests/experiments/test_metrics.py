import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml_core.experiments import metrics


@pytest.mark.parametrize(
    ("relevant", "expected"), [([1, 0, 1], 5 / 6), ([1, 1, 0], 1), ([0, 0, 0], 0), ([1] + [0] * 19, 1)]
)
def test_compute_average_precision_matches_study_examples(relevant, expected):
    assert metrics.compute_average_precision(np.array(relevant, bool)) == pytest.approx(expected)


def test_compute_average_precision_matches_study_simulation_for_random_lists():
    relevance_labels = np.random.default_rng(0).random((20_000, 20)) < 0.287
    assert metrics.compute_average_precision(relevance_labels).mean() == pytest.approx(0.385, abs=0.006)


def test_compute_rank_metrics_distinguishes_mrr_from_inverse_mean_rank():
    rank_metrics = metrics.compute_rank_metrics(np.arange(1, 1260))
    assert rank_metrics["1/mean rank"][0] == pytest.approx(0.00159, abs=1e-5)
    assert rank_metrics["mrr"][0] == pytest.approx(0.00613, abs=1e-5)


@given(st.lists(st.integers(1, 30), min_size=1))
def test_compute_accuracy_curve_matches_reference_count(ranks):
    expected = [sum(rank <= cutoff for rank in ranks) / len(ranks) for cutoff in range(1, 31)]
    assert metrics.compute_accuracy_curve(np.array(ranks), 30) == pytest.approx(expected)


def test_compute_precision_at_k_divides_by_cutoff():
    assert [metrics.compute_precision_at_k([4, 9, 2, 7, 5, 1], {9, 1, 3}, cutoff) for cutoff in (5, 10)] == [
        0.2,
        0.2,
    ]


def test_build_comparison_tables_detects_small_paired_difference():
    baseline_values = np.random.default_rng(0).random(100)
    tables = metrics.build_comparison_tables(
        {"old": {"mrr": baseline_values}, "new": {"mrr": baseline_values + 0.01}}
    )
    assert tables["ranking"]["new"]["mrr"][1] < tables["ranking"]["old"]["mrr"][0]
    assert tables["differences"]["new"]["mrr"] == pytest.approx([0.01] * 3)
