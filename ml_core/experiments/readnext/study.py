"""Build readnext's recommenders, and evaluate them by MAP. Works that share a keyword count as relevant."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from math import log

import numpy as np
from scipy import sparse

from ml_core.common.errors import UserError
from ml_core.common.messages import Message
from ml_core.domain.records import PoolWork, Submission
from ml_core.experiments import metrics, preprocessing, registry
from ml_core.experiments.context import ExperimentContext
from ml_core.experiments.options import ExperimentKind
from ml_core.experiments.readnext import grid_evaluation, weight_search
from ml_core.experiments.readnext.citation_recommender import (
    CITATION_FEATURE_NAMES,
    CitationRecommender,
    compute_rank_points,
    compute_weighted_scores,
)
from ml_core.experiments.readnext.language_recommender import (
    DocumentVectorizer,
    DocumentVectors,
    compute_cosine_similarities,
)
from ml_core.experiments.scoring import ScoringFunction
from ml_core.ranking.array_utils import BoolArray, IntArray
from ml_core.services.search import DEFAULT_METHOD

_MIN_WORK_COUNT = 50
_SPLIT_BOUNDARIES = (0.8, 0.9)
_RANDOM_LIST_COUNT = 50
# The number of top-ranked works that contribute to reviewer scores.
_VOTING_WORK_COUNT = 100


def _normalize_keywords(pool_work: PoolWork) -> set[str]:
    return {" ".join(keyword.casefold().split()) for keyword in pool_work.work.keywords}


def _select_works(context: ExperimentContext) -> list[PoolWork]:
    """Return the most cited works, shuffled with the run's seed so that ties are broken without bias."""
    works = [pool_work for pool_work in context.works if pool_work.people]
    works.sort(key=lambda pool_work: (not pool_work.work.keywords, -(pool_work.work.citation_count or 0)))
    works = works[: context.options.max_work_count or None]
    return [works[index] for index in context.create_rng().permutation(len(works))]


def _create_vectorizer(
    context: ExperimentContext, model: str, training_abstracts: Sequence[str]
) -> DocumentVectorizer:
    vectorizer: DocumentVectorizer = registry.import_model_class(model)(model, context, training_abstracts)
    return vectorizer


def create_scoring_function(context: ExperimentContext, name: str) -> ScoringFunction:
    """Return the scoring function of method `name`. Each recommended work adds 1 / rank to its people."""
    method, works = registry.get_method_spec(name), _select_works(context)
    if not works:
        return lambda _: {}
    if registry.CITATION_STAGE in method.stages:
        citations = CitationRecommender(works, context.works)
        weights = np.array(context.report.citation_weights or weight_search.BASELINE_WEIGHTS[-1])
    if method.model:
        abstracts = [preprocessing.get_english_abstract(pool_work.work) for pool_work in works]
        vectorizer = _create_vectorizer(context, method.model, abstracts)
        vectors = vectorizer(abstracts, is_public=True)

    def compute_stage_scores(recommender: str, submission: Submission) -> np.ndarray:
        if recommender == registry.CITATION_STAGE:
            features = citations.compute_submission_features(submission.references)
            rank_points = np.array([compute_rank_points(values) for values in features])
            return compute_weighted_scores(weights, rank_points)
        query_vectors = vectorizer([preprocessing.get_english_abstract(submission)], is_public=False)
        return np.asarray(compute_cosine_similarities(query_vectors, vectors)[0])

    def score_reviewers(submission: Submission) -> dict[int, float]:
        first_scores, *rerank_scores = (
            compute_stage_scores(stage_name, submission) for stage_name in method.stages
        )
        order = np.argsort(-first_scores, kind="stable")[:_VOTING_WORK_COUNT]
        if rerank_scores:
            order[: grid_evaluation.RECOMMENDATION_COUNT] = grid_evaluation.rerank_candidates(
                order[: grid_evaluation.RECOMMENDATION_COUNT], rerank_scores[0]
            )
        votes: dict[int, float] = defaultdict(float)
        for rank, row in enumerate(order.tolist(), 1):
            for key in {key for key, _ in works[row].people}:
                votes[key] += 1 / rank
        return {key: log(total) for key, total in votes.items()}

    return score_reviewers


def run_task(context: ExperimentContext) -> None:
    """Fit the selected language models, search for citation weights, and evaluate every combination."""
    all_works = _select_works(context)
    context.record_data_fingerprint(all_works)
    # A work without keywords can never be relevant. The study also drops incomplete rows.
    works = [pool_work for pool_work in all_works if pool_work.work.keywords]
    can_evaluate = len(works) >= _MIN_WORK_COUNT
    if not can_evaluate:
        pool_size_error = UserError("The pool is too small for this study: it takes 50 works with keywords.")
        if len(all_works) < _MIN_WORK_COUNT:
            raise pool_size_error
        # The models can still be fitted for searching.
        context.report.skipped_methods["MAP"] = pool_size_error.message.to_json()
    row_by_key = {pool_work.key: row for row, pool_work in enumerate(all_works)}
    training_works, *query_splits = context.split_works(
        works if can_evaluate else all_works, *_SPLIT_BOUNDARIES
    )
    vectors_by_model = _compute_vectors(context, training_works, all_works)
    if can_evaluate:
        labeled_rows = [row_by_key[pool_work.key] for pool_work in works]
        _evaluate_grid(
            context,
            works,
            {name: vectors[labeled_rows] for name, vectors in vectors_by_model.items()},
            *query_splits,
        )


def _compute_vectors(
    context: ExperimentContext, training_works: Sequence[PoolWork], works: Sequence[PoolWork]
) -> dict[str, DocumentVectors]:
    methods = map(
        registry.get_method_spec, registry.select_methods(ExperimentKind.READNEXT, context.options.methods)
    )
    abstracts = {pool_work.key: preprocessing.get_english_abstract(pool_work.work) for pool_work in works}
    vectors_by_model = {}
    for model in dict.fromkeys(method.model or "tfidf" for method in methods):
        context.progress(Message("Computing vectors with {model}", model=model), 0, 0)
        try:
            vectorizer = _create_vectorizer(
                context, model, [abstracts[pool_work.key] for pool_work in training_works]
            )
            vectors_by_model[model] = vectorizer(list(abstracts.values()), is_public=True)
        except UserError as error:
            context.skip_method(model, error)
    context.report.prepared_methods = list(vectors_by_model)
    return vectors_by_model


def _build_keyword_matrix(works: Sequence[PoolWork]) -> sparse.csr_array:
    """Return a binary matrix of shape (works, distinct keywords)."""
    columns: dict[str, int] = {}
    columns_by_work = [
        [columns.setdefault(word, len(columns)) for word in sorted(_normalize_keywords(pool_work))]
        for pool_work in works
    ]
    column_indices = np.concatenate(columns_by_work)
    return sparse.csr_array(
        (np.ones(len(column_indices), np.float32), column_indices, np.cumsum([0, *map(len, columns_by_work)]))
    )


def _evaluate_grid(
    context: ExperimentContext,
    works: Sequence[PoolWork],
    vectors_by_model: dict[str, DocumentVectors],
    validation_works: Sequence[PoolWork],
    test_works: Sequence[PoolWork],
) -> None:
    report = context.report
    labels = _build_keyword_matrix(works)
    citations = CitationRecommender(works, context.works)
    row_by_key = {pool_work.key: row for row, pool_work in enumerate(works)}
    validation_rows, test_rows = (
        [row_by_key[pool_work.key] for pool_work in subset] for subset in (validation_works, test_works)
    )
    validation_queries, test_queries = (
        list(
            grid_evaluation.iter_grid_queries(
                subset, citations, list(vectors_by_model.values()), labels, context.progress
            )
        )
        for subset in (validation_rows, test_rows)
    )
    context.progress(Message("Searching for weights"), 0, 0)
    weights = np.vstack(
        [
            weight_search.search_citation_weights(validation_queries, context.create_rng()),
            weight_search.BASELINE_WEIGHTS,
        ]
    )
    report.citation_weights = weights[0].tolist()
    # Shape: (queries, list kinds, weight vectors, models).
    precisions = np.array([query.compute_average_precisions(weights) for query in test_queries])
    relevance_matrix = compute_cosine_similarities(labels[test_rows], labels) > 0
    precisions_by_model = {
        name: precisions[:, grid_evaluation.LANGUAGE_ONLY, 0, column]
        for column, name in enumerate(vectors_by_model)
    }
    precisions_by_model["random"] = _evaluate_random_baseline(
        relevance_matrix, test_rows, context.create_rng()
    )
    precisions_by_model[DEFAULT_METHOD] = _evaluate_default_ranker(
        context, works, relevance_matrix, test_rows
    )
    report.tables["language"] = {
        name: {"map": metrics.compute_bootstrap_interval(values)}
        for name, values in precisions_by_model.items()
    }
    for column, name in enumerate(vectors_by_model):
        for heading, list_kind in (
            ("then citation", grid_evaluation.LANGUAGE_THEN_CITATION),
            ("after citation", grid_evaluation.CITATION_THEN_LANGUAGE),
        ):
            report.tables["language"][name][heading] = [float(precisions[:, list_kind, 0, column].mean())]
    report.tables["weights"] = {
        _format_weights(weight_vector): {
            "map": metrics.compute_bootstrap_interval(precisions[:, grid_evaluation.CITATION_ONLY, row, 0])
        }
        for row, weight_vector in enumerate(weights)
    }
    report.tables["orders"] = {
        name: {
            "first stage": [float(precisions[:, first_stage].mean())],
            "re-ranked": [float(precisions[:, second_stage].mean())],
            "best setting": [float(precisions[:, second_stage].mean(axis=0).max())],
            "diversity": [_compute_diversity(test_queries, works, weights, first_stage)],
        }
        for name, first_stage, second_stage in (
            ("citation → language", grid_evaluation.CITATION_ONLY, grid_evaluation.CITATION_THEN_LANGUAGE),
            ("language → citation", grid_evaluation.LANGUAGE_ONLY, grid_evaluation.LANGUAGE_THEN_CITATION),
        )
    }
    report.metrics = {
        "map": max(float(precisions_by_model[name].mean()) for name in vectors_by_model),
        "relevant share": float(
            (relevance_matrix.sum() - len(test_rows)) / (relevance_matrix.size - len(test_rows))
        ),
        "works": len(works),
        "cases": len(test_rows),
        "runs": precisions[:, 0].size,
    }


def _format_weights(weight_vector: IntArray) -> str:
    is_single_feature = weight_vector.sum() == 1
    return (
        f"{CITATION_FEATURE_NAMES[int(weight_vector.argmax())]} only"
        if is_single_feature
        else ", ".join(map(str, weight_vector.tolist()))
    )


def _compute_diversity(
    queries: Sequence[grid_evaluation.GridQuery], works: Sequence[PoolWork], weights: IntArray, list_kind: int
) -> float:
    """Return the mean number of distinct keywords per result list. Re-ranking does not change it."""
    keywords = [_normalize_keywords(pool_work) for pool_work in works]
    keyword_counts = []
    for query in queries:
        result_lists = query.candidate_indices[query.rank_candidates(weights)[list_kind]]
        for result_rows in (
            result_lists[:, 0] if list_kind == grid_evaluation.CITATION_ONLY else result_lists[0]
        ).tolist():
            keyword_counts.append(len(set().union(*(keywords[row] for row in result_rows))))
    return float(np.mean(keyword_counts))


def _evaluate_random_baseline(
    relevance_matrix: BoolArray, test_rows: Sequence[int], rng: np.random.Generator
) -> np.ndarray:
    candidate_labels = (
        np.delete(is_relevant, row) for is_relevant, row in zip(relevance_matrix, test_rows, strict=True)
    )
    result_lists = (
        [
            rng.choice(is_relevant, grid_evaluation.RECOMMENDATION_COUNT, replace=False)
            for _ in range(_RANDOM_LIST_COUNT)
        ]
        for is_relevant in candidate_labels
    )
    return np.array(
        [metrics.compute_average_precision(np.array(sampled_lists)).mean() for sampled_lists in result_lists]
    )


def _evaluate_default_ranker(
    context: ExperimentContext,
    works: Sequence[PoolWork],
    relevance_matrix: BoolArray,
    test_rows: Sequence[int],
) -> np.ndarray:
    """Return the average precision per query of the default ranker's document similarities.

    Keywords are removed from its input because they define the relevance labels.
    """
    ranker = context.build_default_ranker(
        replace(pool_work, work=replace(pool_work.work, keywords=())) for pool_work in works
    )
    submissions = [
        Submission(title=works[row].work.title, abstract=works[row].work.abstract) for row in test_rows
    ]
    document_by_key = {key: row for row, key in enumerate(ranker.index.work_keys.tolist())}
    document_indices = [document_by_key[pool_work.key] for pool_work in works]
    result_lists: list[BoolArray] = []
    for row, is_relevant, query in zip(
        test_rows, relevance_matrix, ranker.build_queries(submissions, [()] * len(submissions)), strict=True
    ):
        context.progress(Message("Testing the ranking"), len(result_lists), len(test_rows))
        if features := ranker.extract_features(query):
            scores = features.similarities.fused_score[document_indices]
            scores[row] = -np.inf
            result_lists.append(is_relevant[grid_evaluation.select_top_candidates(scores)])
    return metrics.compute_average_precision(np.array(result_lists))
