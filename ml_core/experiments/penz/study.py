"""Build the methods of Penz's thesis, and evaluate them by the rank of the actual supervisor."""

from collections.abc import Sequence

import numpy as np

from ml_core.common.errors import UserError
from ml_core.common.messages import Message
from ml_core.domain.records import PoolWork, Submission
from ml_core.experiments import metrics, optional_dependencies, preprocessing, registry
from ml_core.experiments.context import ExperimentContext
from ml_core.experiments.options import ExperimentKind
from ml_core.experiments.penz.baselines import TwoStageRanker
from ml_core.experiments.penz.dataset import LabeledAbstract, ProfileCorpus, ProfileRanker
from ml_core.experiments.report import ACCURACY_PLOT
from ml_core.experiments.scoring import ScoringFunction, score_with_ranker
from ml_core.ranking.array_utils import FloatArray
from ml_core.ranking.learning.metrics import compute_supervisor_rank
from ml_core.services.search import DEFAULT_METHOD

_MIN_EXAMPLE_COUNT = 5
# The thesis uses an 80/20 split. A tenth of its training part is held out for validation.
_SPLIT_BOUNDARIES = (0.72, 0.8)
_CURVE_POINT_COUNT = 200


class RankerCache:
    """Builds each method's ranker on first access. `example_splits` is (training, validation)."""

    def __init__(
        self,
        context: ExperimentContext,
        profiles: ProfileCorpus,
        example_splits: Sequence[Sequence[LabeledAbstract]] = (),
    ) -> None:
        self._context, self._corpus, self._example_splits = context, profiles, example_splits
        self._rankers: dict[str, ProfileRanker] = {}

    def __getitem__(self, name: str) -> ProfileRanker:
        if name not in self._rankers:
            self._rankers[name] = self._build_ranker(name)
        return self._rankers[name]

    def _build_ranker(self, name: str) -> ProfileRanker:
        method = registry.get_method_spec(name)
        if method.rerank_depth:
            return TwoStageRanker(self["bm25"], self[method.prerequisite], method.rerank_depth)
        if method.sentence_model:
            optional_dependencies.require_training_dependencies()
            from ml_core.experiments.penz.neural_ranker import NeuralRanker

            return NeuralRanker(name, self._context, self._corpus, self._example_splits)
        baseline: ProfileRanker = registry.import_model_class(method.model)(
            self._corpus, self._context.options.seed
        )
        return baseline


def _select_works(context: ExperimentContext) -> list[PoolWork]:
    newest_first = sorted(context.works, key=lambda pool_work: -(pool_work.work.year or 0))
    return newest_first[: context.options.max_work_count or None]


def _build_profiles(context: ExperimentContext, works: Sequence[PoolWork]) -> ProfileCorpus:
    is_subset = context.options.departments or context.options.max_work_count
    reviewer_keys = (
        {key for pool_work in _select_works(context) for key, _ in pool_work.people} if is_subset else None
    )
    return ProfileCorpus(
        context.workspace.store.get_reviewers(reviewer_keys), works, context.options.max_sentence_count
    )


def create_scoring_function(context: ExperimentContext, name: str) -> ScoringFunction:
    """Return the scoring function of method `name`, with profiles built from the current works."""
    profiles = _build_profiles(context, _select_works(context))
    if not profiles.reviewer_keys:
        return lambda _: {}
    ranker = RankerCache(context, profiles)[name]

    def score_reviewers(submission: Submission) -> dict[int, float]:
        (profile_scores,) = ranker([profiles.get_abstract_sentences(submission)], is_public=False)
        return dict(zip(profiles.reviewer_keys, profile_scores.tolist(), strict=True))

    return score_reviewers


def run_task(context: ExperimentContext) -> None:
    """Train and evaluate the selected methods, together with BM25 and the default ranker."""
    method_names = registry.select_methods(ExperimentKind.PENZ, context.options.methods)
    report = context.report
    works = _select_works(context)
    context.record_data_fingerprint(works)
    work_splits = context.split_works(
        [pool_work for pool_work in works if pool_work.people], *_SPLIT_BOUNDARIES
    )
    profiles = _build_profiles(context, work_splits[0])
    training_examples, validation_examples, test_examples = map(profiles.build_examples, work_splits)
    if min(len(validation_examples), len(test_examples), len(profiles.reviewer_keys)) < _MIN_EXAMPLE_COUNT:
        raise UserError("The pool is too small for this study: it takes about 100 works with a supervisor.")
    rankers = RankerCache(context, profiles, (training_examples, validation_examples))
    table = report.tables.setdefault("penz", {})

    def record_metrics(name: str, scores: FloatArray) -> None:
        rank_list: list[int] = [
            compute_supervisor_rank(profile_scores, example)  # type: ignore[arg-type]
            for profile_scores, example in zip(scores, test_examples, strict=True)
        ]
        ranks = np.array(rank_list, np.int64)
        table[name] = metrics.compute_rank_metrics(ranks)
        accuracies = metrics.compute_accuracy_curve(ranks, len(profiles.reviewer_keys))
        for rank in np.unique(
            np.geomspace(1, len(accuracies), _CURVE_POINT_COUNT).round().astype(int)
        ).tolist():
            report.add_point(ACCURACY_PLOT, name, rank, round(float(accuracies[rank - 1]), 4))

    method_names = _filter_loadable_methods(context, method_names, _build_profiles(context, works))
    for completed_count, name in enumerate(dict.fromkeys(["bm25", *method_names])):
        context.progress(Message("Scoring the methods"), completed_count, len(method_names) + 1)
        try:
            record_metrics(
                name, rankers[name]([example.sentences for example in test_examples], is_public=True)
            )
        except UserError as error:
            context.skip_method(name, error)
    report.prepared_methods = sorted({registry.get_method_spec(name).prerequisite for name in table} - {""})
    record_metrics(
        DEFAULT_METHOD, _score_with_default_ranker(context, work_splits[0], profiles, test_examples)
    )
    best_mrr = max(table[name]["mrr"][0] for name in table if name in method_names)
    report.metrics = {
        "mrr": best_mrr,
        "training": len(training_examples),
        "cases": len(test_examples),
        "people": len(profiles.reviewer_keys),
    }


def _filter_loadable_methods(
    context: ExperimentContext, method_names: Sequence[str], profiles: ProfileCorpus
) -> list[str]:
    """Return the methods whose sentence model loads, and cache the embeddings of `profiles` for searches."""
    profile_sentences = [sentence for sentences in profiles.profile_sentences for sentence in sentences]
    for sentence_model in dict.fromkeys(
        filter(None, (registry.get_method_spec(name).sentence_model for name in method_names))
    ):
        try:
            context.create_embedder(sentence_model)(profile_sentences, context.progress, is_public=True)
        except UserError as error:
            context.skip_method(sentence_model, error)
    return [
        name
        for name in method_names
        if registry.get_method_spec(name).sentence_model not in context.report.skipped_methods
    ]


def _score_with_default_ranker(
    context: ExperimentContext,
    training_works: Sequence[PoolWork],
    profiles: ProfileCorpus,
    test_examples: Sequence[LabeledAbstract],
) -> FloatArray:
    ranker, reviewer_keys = context.build_default_ranker(training_works), np.array(profiles.reviewer_keys)
    score_rows: list[list[float]] = []
    for example in test_examples:
        context.progress(Message("Testing the ranking"), len(score_rows), len(test_examples))
        scores = score_with_ranker(
            ranker,
            Submission(abstract=preprocessing.get_english_abstract(example.pool_work.work)),
            reviewer_keys,
        )
        score_rows.append([scores[key] for key in profiles.reviewer_keys])
    return np.array(score_rows, np.float32)
