"""Rank submissions ahead of time, so that their cards or boards come from the caches in memory."""

from collections.abc import Sequence
from importlib import import_module

from ml_core.common.progress import ProgressCallback, ignore_progress
from ml_core.domain.query_limits import truncate_query
from ml_core.domain.records import Submission
from ml_core.services.search import iter_rankings
from ml_core.services.workspace import Workspace


def prepare_proposal(
    workspace: Workspace, submissions: Sequence[Submission], progress: ProgressCallback = ignore_progress
) -> None:
    """Rank as many of `submissions` as the cache holds, and import the solver."""
    from ml_core.ranking.query_summary import MAX_CACHED_SUMMARY_COUNT

    _fill_caches(workspace, submissions[:MAX_CACHED_SUMMARY_COUNT], progress)
    import_module("ml_core.boards.assignment.planner")


class RankingPrefetcher:
    """Ranks each submission as it is read, while the worker processes read the next PDFs."""

    def __init__(self, workspace: Workspace, progress: ProgressCallback) -> None:
        self._workspace, self._progress = workspace, progress
        self._ranked_count = 0

    def __call__(self, submission: Submission) -> None:
        from ml_core.ranking.query_summary import MAX_CACHED_SUMMARY_COUNT
        from ml_core.ranking.thread_pool import run_tasks_inline

        has_reviewers = bool(self._workspace.store.get_reviewer_snapshot().eligible_keys)
        if has_reviewers and self._ranked_count < MAX_CACHED_SUMMARY_COUNT:
            if not self._ranked_count:
                self._workspace.refresh_index(self._progress)
            self._ranked_count += 1
            with run_tasks_inline():
                _fill_caches(self._workspace, [submission], ignore_progress)


def _fill_caches(workspace: Workspace, submissions: Sequence[Submission], progress: ProgressCallback) -> None:
    queries = list(map(truncate_query, submissions))
    for _ in iter_rankings(workspace, queries, progress=progress, excludes_own_seats=False, scores_all=True):
        pass
