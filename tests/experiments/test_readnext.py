from collections import Counter
from dataclasses import replace
from itertools import product
from math import log

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml_core.domain.records import PoolWork, Role, Submission
from ml_core.experiments import methods, registry
from ml_core.experiments.options import ExperimentKind
from ml_core.experiments.readnext import grid_evaluation, weight_search
from ml_core.experiments.readnext.bag_of_words import Bm25PlusVectorizer, TfIdfVectorizer
from ml_core.experiments.readnext.citation_recommender import (
    CitationRecommender,
    compute_rank_points,
    compute_weighted_scores,
)
from ml_core.ranking.array_utils import normalize_l2
from tests.support import synthetic_pool


def compute_reference_points(values):
    return [max(0, 100 - sum(other > value for other in values)) if value else 0 for value in values]


def compute_reference_features(works, query):
    author_citations = Counter()
    for work in works:
        author_citations[work.supervisors] += work.citation_count
    citing_reference_sets = [set(work.references) for work in works if query.doi in work.references]
    return [
        (
            work.year,
            work.citation_count,
            author_citations[work.supervisors],
            sum(work.doi in references for references in citing_reference_sets),
            len(set(work.references) & set(query.references)),
        )
        for work in works
        if work is not query
    ]


def compute_reference_rankings(rank_points, cosine, weights):
    score = [
        sum(weight * points for weight, points in zip(weights, candidate_points, strict=True))
        for candidate_points in rank_points
    ]

    def select_top(rows, sort_scores):
        return sorted(rows, key=lambda row: -sort_scores[row])[:20]

    citation, language = select_top(range(len(score)), score), select_top(range(len(score)), cosine)
    return [citation, select_top(citation, cosine), language, select_top(language, score)]


def generate_publications(count):
    return [
        PoolWork(key=index + 1, work=replace(work, kind="publication"), people=((index % 8, Role.AUTHOR),))
        for index, work in enumerate(synthetic_pool.generate_works(count))
    ]


def test_compute_weighted_scores_matches_study_example():
    assert compute_rank_points(np.array([9, 4, 4, 1, 0])).tolist() == [100, 99, 99, 97, 0]
    rank_points = compute_rank_points(np.arange(300, 0, -1))[[0, 49, 199, 2, 9], None]
    assert rank_points.ravel().tolist() == [100, 51, 0, 98, 91]
    assert compute_weighted_scores(
        np.array([[1] * 5, [9, 12, 13, 68, 95]]), rank_points
    ).ravel() == pytest.approx([68, 16821 / 197])


@given(st.lists(st.integers(0, 150), min_size=1, max_size=30), st.integers(1, 12))
def test_compute_rank_points_matches_reference(values, repeats):
    assert compute_rank_points(np.array(values * repeats)).tolist() == compute_reference_points(
        values * repeats
    )


@pytest.mark.parametrize("work_count", [25, 400])
def test_rank_candidates_matches_reference(work_count):
    pool_works, rng = generate_publications(work_count), np.random.default_rng(0)
    works = [pool_work.work for pool_work in pool_works]
    # Multiples of 1/8 have exact products and produce many ties.
    models = [rng.integers(-4, 5, (work_count, 3)).astype(np.float32) / 8 for _ in range(2)]
    labels = np.eye(8, dtype=np.float32)[np.arange(work_count) % 8]
    weights = np.vstack([weight_search.BASELINE_WEIGHTS, rng.integers(1, 100, (3, 5))])
    rows = [0, 7, work_count // 2, work_count - 1]
    for row, query in zip(
        rows,
        grid_evaluation.iter_grid_queries(rows, CitationRecommender(pool_works, pool_works), models, labels),
        strict=True,
    ):
        candidate_rows = np.delete(np.arange(work_count), row)
        rank_points = list(
            zip(
                *map(
                    compute_reference_points, zip(*compute_reference_features(works, works[row]), strict=True)
                ),
                strict=True,
            )
        )
        actual = query.candidate_indices[query.rank_candidates(weights)]
        for (weight_index, vector), (model_index, vectors) in product(enumerate(weights), enumerate(models)):
            expected = compute_reference_rankings(
                rank_points, (vectors[candidate_rows] @ vectors[row]).tolist(), vector.tolist()
            )
            assert actual[:, weight_index, model_index].tolist() == candidate_rows[expected].tolist()
        assert (query.is_relevant == (query.candidate_indices % 8 == row % 8)).all()


def test_search_citation_weights_favors_predictive_feature():
    rng, relevant = np.random.default_rng(0), np.arange(60) >= 50

    def create_query():
        rank_points = np.vstack([rng.integers(0, 101, (4, 60)), 40 * relevant])
        return grid_evaluation.GridQuery(
            np.arange(60), rank_points, rng.random((1, 60), np.float32), relevant
        )

    weights = weight_search.search_citation_weights([create_query() for _ in range(10)], rng)
    assert weights.shape == (10, 5) and weights.mean(axis=0).argmax() == 4


def test_compute_submission_features_couples_citation_string_with_doi():
    pool_works = generate_publications(40)
    cited_work = pool_works[1].work
    values = CitationRecommender(pool_works, pool_works).compute_submission_features(
        [f"{cited_work.authors[0]}: {cited_work.title}. Vienna, {cited_work.year}."]
    )
    assert values[4].tolist() == [cited_work.doi in pool_work.work.references for pool_work in pool_works]
    assert values[4].any() and not values[3].any()


def test_vectorizers_match_manual_tfidf_and_bm25():
    training_texts, text = ["beam beam crack", "beam dam", "flood"], "beam beam crack unseen"
    tfidf = [2 * (log(4 / 3) + 1), log(4 / 2) + 1, 0, 0]
    norm = 1.5 * (0.25 + 0.75 * 4 / 2)
    bm25 = [(2.5 * tf / (norm + tf) + 1) * log(4 / df) for tf, df in ((2 / 4, 2), (1 / 4, 1))] + [0, 0]
    for model, expected in ((TfIdfVectorizer, tfidf), (Bm25PlusVectorizer, bm25)):
        vectors = model("", None, training_texts)([text, ""], is_public=False).toarray()
        assert vectors[0] == pytest.approx(normalize_l2(np.array(expected))) and not vectors[1].any()


def test_run_task_evaluates_and_prepares_every_method(training_workspace, tiny_model_paths, run_in_process):
    report = run_in_process(
        training_workspace, task=ExperimentKind.READNEXT, model_paths=tiny_model_paths, max_work_count=120
    ).report
    map_by_model = {name: cells["map"][0] for name, cells in report.tables["language"].items()}
    assert len(map_by_model) == 10 and report.metrics["runs"] == 12 * 16 * 8
    for name in ("tfidf", "bm25plus", *registry.WORD_VECTOR_MODELS, "default"):
        assert map_by_model[name] > map_by_model["random"] + 0.25
    assert report.tables["weights"]["coupling only"]["map"] > report.tables["weights"]["date only"]["map"]
    for name in registry.select_methods(ExperimentKind.READNEXT, ()):
        assert methods.load_method(training_workspace, name).score_reviewers(synthetic_pool.BRIDGE_SUBMISSION)
    assert {
        synthetic_pool.get_top_reviewer_name(training_workspace, name) for name in ("tfidf", "tfidf-citation")
    } <= {
        "Ben Falk",
        "Ada Roth",
    }


def test_citation_method_ranks_by_shared_references(training_workspace, run_in_process):
    run_in_process(training_workspace, task=ExperimentKind.READNEXT, methods=("citation",), max_work_count=60)
    submission = Submission(
        title="Untold", references=tuple(f"10.1000/w{index}" for index in range(3, 260, 8))
    )
    assert synthetic_pool.get_top_reviewer_name(training_workspace, "citation", submission) in (
        "Dora Lind",
        "Cem Acar",
    )
