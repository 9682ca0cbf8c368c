import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import isotonic_regression

from ml_core.ranking.fit_score import compute_fit_scores, project_fit_scores
from ml_core.ranking.index.search_index import SearchIndex
from ml_core.ranking.index.statistics import IndexStatistics


@given(st.lists(st.tuples(st.floats(0, 1, width=32), st.integers(-20, 20)), min_size=1, max_size=200))
def test_project_fit_scores_matches_scipy_and_retains_order(pairs):
    raw_fits, scores = np.array(pairs, np.float32).T
    order = np.lexsort((-raw_fits, -scores))
    fits = project_fit_scores(raw_fits, scores)
    assert fits[order] == pytest.approx(isotonic_regression(raw_fits[order], increasing=False).x, abs=1e-6)
    assert (np.diff(fits[order]) <= 0).all()


def test_project_fit_scores_returns_raw_fits_when_they_follow_order():
    raw_fits = np.array([0.2, 0.7, 0.4], np.float32)
    assert np.array_equal(project_fit_scores(raw_fits, np.array([1, 3, 2], np.float32)), raw_fits)


@given(st.lists(st.lists(st.floats(0, 1, width=32), min_size=1, max_size=9), min_size=1, max_size=6))
def test_compute_fit_scores_equals_weighted_mean_of_best_three(similarity_lists):
    similarities = np.concatenate(similarity_lists, dtype=np.float32)
    link_count = len(similarities)
    index = SearchIndex(
        reviewer_keys=np.arange(len(similarity_lists)),
        link_reviewers=np.arange(len(similarity_lists)).repeat(list(map(len, similarity_lists))),
        link_documents=np.arange(link_count),
        link_roles=np.zeros(link_count, np.int64),
        document_lengths=np.ones(link_count, np.float32),
        years=np.zeros(link_count, np.int64),
    )
    best_lists = [sorted(values, reverse=True)[:3] for values in similarity_lists]
    expected = [np.average(values, weights=[1, 1 / 2, 1 / 3][: len(values)]) for values in best_lists]
    assert compute_fit_scores(IndexStatistics(index), similarities) == pytest.approx(expected, abs=1e-6)
