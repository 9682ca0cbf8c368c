"""Export the shortlist of one submission."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from ml_core.boards.conflicts import find_conflicts
from ml_core.boards.freezing import apply_frozen_seats
from ml_core.domain.records import RankingMode, Submission
from ml_core.services.search import build_suggestions, rank_reviewers
from ml_core.services.workspace import Workspace
from ml_core.store import submissions


def export_shortlist(
    workspace: Workspace,
    path: Path,
    submission: Submission,
    shortlist: Mapping[int, str],
    ranking_mode: RankingMode,
    language: str,
) -> None:
    """Write `shortlist` (notes by reviewer key) to `path` with the current fit, evidence and conflicts.

    `submission` need not be saved.
    """
    from ml_core.export import get_system_dialect, write_shortlist

    ranking = rank_reviewers(workspace, submission, ranking_mode)
    suggestions = build_suggestions(
        workspace, ranking, shortlist, find_conflicts(workspace.store, submission)
    )
    saved = submissions.get_submission(workspace.store, submission.id)
    if saved and saved.period:
        suggestions = apply_frozen_seats(saved.board, suggestions)
    else:
        # The id of a recent search is internal.
        submission = replace(submission, id="")
    write_shortlist(path, submission, suggestions, shortlist, get_system_dialect(), language)
