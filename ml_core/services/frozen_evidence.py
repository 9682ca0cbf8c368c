"""Record the evidence of boards that were confirmed without it.

Confirming does not rank, so it freezes only the evidence that was displayed or exported. The rest is recorded
here, once, as is the evidence of boards that version 1.1.0 confirmed.
"""

from ml_core.boards.freezing import create_explanation
from ml_core.common.progress import ProgressCallback, ignore_progress
from ml_core.domain.board import SeatExplanation
from ml_core.domain.rules import BoardRules
from ml_core.services.boards import iter_board_rankings
from ml_core.services.search import build_suggestions
from ml_core.services.settings import get_settings
from ml_core.services.workspace import Workspace
from ml_core.store import boards, submissions

_BATCH_SIZE = 16


def record_missing_evidence(workspace: Workspace, progress: ProgressCallback = ignore_progress) -> int:
    """Store the evidence of frozen seats that have none, and return the number of boards completed.

    All boards are ranked with the index at the start. Before an update, that is the index of their proposal,
    whose rankings are cached. Each batch is committed, so a cancelled call resumes. It does nothing while
    the index is partial.
    """
    store, rules = workspace.store, get_settings(workspace, BoardRules)
    unexplained = submissions.get_submissions(store, boards.list_unexplained_board_ids(store))
    if not unexplained:
        return 0
    rankings = iter_board_rankings(workspace, unexplained, rules, progress)
    explanations: dict[str, dict[int, SeatExplanation]] = {}
    for completed_count, (saved, ranking) in enumerate(zip(unexplained, rankings, strict=True), 1):
        if not ranking.ranker.index.is_encoded.all():
            return 0
        keys = [seat.reviewer_key for seat in saved.board.seats]
        explanations[saved.id] = {
            suggestion.reviewer.key: create_explanation(suggestion)
            for suggestion in build_suggestions(workspace, ranking, keys)
        }
        if len(explanations) == _BATCH_SIZE or completed_count == len(unexplained):
            boards.add_missing_explanations(store, explanations)
            explanations = {}
    return len(unexplained)
