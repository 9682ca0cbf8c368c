"""Load the experimental methods that can replace the default ranker in a search."""

from dataclasses import dataclass, field
from functools import lru_cache

from ml_core.common.errors import UserError
from ml_core.common.messages import Message
from ml_core.common.progress import ProgressCallback, ignore_progress
from ml_core.experiments import registry, runs
from ml_core.experiments.context import ExperimentContext
from ml_core.experiments.options import ExperimentKind, ExperimentOptions
from ml_core.experiments.runs import ExperimentRun
from ml_core.experiments.scoring import ScoringFunction, score_with_ranker
from ml_core.ranking.encoding.encoder import SentenceEncoder
from ml_core.ranking.projection import load_model_weights
from ml_core.ranking.ranker import Ranker
from ml_core.services.ranker_manager import ENCODER_DIRECTORY_NAME, WEIGHTS_FILE
from ml_core.services.search import DEFAULT_METHOD
from ml_core.services.workspace import Workspace

_MAX_LOADED_METHODS = 4


@dataclass(frozen=True)
class LoadedMethod:
    """An experimental method that is ready to score. It implements `ReviewerScorer`."""

    score_reviewers: ScoringFunction


@dataclass(unsafe_hash=True)
class _LoadRequest:
    """The cache key of a loaded method.

    The method keeps `report_progress` beyond the job that loads it, so `progress` is reset after loading.
    """

    workspace: Workspace
    name: str
    run_name: str
    citation_weights: tuple[int, ...]
    revision: str
    progress: ProgressCallback = field(compare=False)

    def report_progress(self, step: Message, completed_count: int, total_count: int) -> None:
        self.progress(step, completed_count, total_count)


class _MethodCache:
    """The most recently used methods of one workspace."""

    def __init__(self) -> None:
        self.get_method = lru_cache(maxsize=_MAX_LOADED_METHODS)(_build_method)


def list_available_methods(workspace: Workspace) -> list[str]:
    """Return the methods whose prerequisites are met, followed by the names of the retrained rankers."""
    saved_runs = runs.list_runs(workspace)
    satisfied_prerequisites = {"", *(name for run in saved_runs for name in run.report.prepared_methods)}
    ranker_names = [run.name for run in saved_runs if run.options.task == ExperimentKind.RANKER]
    return [
        name for name, method in registry.METHODS.items() if method.prerequisite in satisfied_prerequisites
    ] + ranker_names


def load_method(
    workspace: Workspace, name: str, progress: ProgressCallback = ignore_progress
) -> LoadedMethod:
    """Return method `name` for the current pool, with the parameters of its newest run.

    Raises `UserError` if the method is unknown or needs a run first.
    """
    saved_runs = runs.list_runs(workspace)
    source_run = next(
        (run for run in saved_runs if run.name == name and run.options.task == ExperimentKind.RANKER), None
    )
    if source_run is None and (prerequisite := registry.get_method_spec(name).prerequisite):
        source_run = next((run for run in saved_runs if prerequisite in run.report.prepared_methods), None)
        if source_run is None:
            raise UserError("The method “{name}” needs a run first: train --method {name}", name=name)
    citation_weights = next(
        (run.report.citation_weights for run in saved_runs if run.report.citation_weights), []
    )
    request = _LoadRequest(
        workspace,
        name,
        source_run.name if source_run else "",
        tuple(citation_weights),
        workspace.store.get_revision(),
        progress,
    )
    try:
        return workspace.get_cache(_MethodCache).get_method(request)
    finally:
        request.progress = ignore_progress


def load_scorer(
    workspace: Workspace, method_name: str | None, progress: ProgressCallback = ignore_progress
) -> LoadedMethod | None:
    """Return the scorer for `method_name`, or None for the default ranker."""
    return (
        load_method(workspace, method_name, progress) if method_name not in (None, DEFAULT_METHOD) else None
    )


def _build_method(request: _LoadRequest) -> LoadedMethod:
    workspace, name = request.workspace, request.name
    request.report_progress(Message("Preparing the method"), 0, 0)
    run = runs.get_run(workspace, request.run_name) if request.run_name else None
    if run and run.options.task == ExperimentKind.RANKER:
        return LoadedMethod(_load_retrained_ranker(workspace, run, request.report_progress))
    options, run_directory = (
        (run.options, run.directory)
        if run
        else (ExperimentOptions(max_sentence_count=0), workspace.data_directory)
    )
    context = ExperimentContext(workspace, options, run_directory, request.report_progress)
    context.report.citation_weights = list(request.citation_weights)
    if registry.get_method_spec(name).task == ExperimentKind.PENZ:
        from ml_core.experiments.penz.study import create_scoring_function
    else:
        from ml_core.experiments.readnext.study import create_scoring_function
    return LoadedMethod(create_scoring_function(context, name))


def _load_retrained_ranker(
    workspace: Workspace, run: ExperimentRun, progress: ProgressCallback
) -> ScoringFunction:
    ranker_manager, encoder_directory = workspace.ranker_manager, run.directory / ENCODER_DIRECTORY_NAME
    encoder = SentenceEncoder(encoder_directory if encoder_directory.is_dir() else None)
    index = ranker_manager.build_index(encoder, progress, previous_index=ranker_manager.get_ranker().index)
    ranker = Ranker(
        encoder, index, load_model_weights(run.directory / WEIGHTS_FILE), ranker_manager.lookup_works
    )
    return lambda submission: score_with_ranker(ranker, submission, index.reviewer_keys)
