"""Rank reviewers for one abstract with several methods, for manual relevance judgments."""

from collections.abc import Sequence

from ml_core.common.messages import Message
from ml_core.common.progress import ProgressCallback, ignore_progress
from ml_core.domain.records import Submission, Suggestion
from ml_core.experiments.methods import load_scorer
from ml_core.experiments.metrics import PRECISION_CUTOFFS
from ml_core.services.search import suggest_reviewers
from ml_core.services.workspace import Workspace


def compare_methods(
    workspace: Workspace,
    abstract: str,
    method_names: Sequence[str],
    progress: ProgressCallback = ignore_progress,
) -> list[tuple[Suggestion, ...]]:
    """Return the suggestions of each of `method_names` for `abstract`, up to the largest P@k cutoff."""
    submission = Submission(abstract=abstract)
    suggestion_lists = []
    for completed_count, name in enumerate(method_names):
        scorer = load_scorer(workspace, name, progress)
        progress(Message("Ranking reviewers"), completed_count, len(method_names))
        result = suggest_reviewers(workspace, submission, max_results=max(PRECISION_CUTOFFS), scorer=scorer)
        suggestion_lists.append(result.suggestions)
    return suggestion_lists
