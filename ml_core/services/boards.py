"""Propose, validate and confirm boards.

The planner is imported where it is used, because it loads numpy and scipy.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from copy import replace
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ml_core.boards.chairs import assign_chairs
from ml_core.boards.conflicts import SubmissionConflicts
from ml_core.boards.freezing import apply_frozen_seats, restore_frozen_seats
from ml_core.boards.submission_matching import SubmissionMatcher
from ml_core.boards.validation import BoardReport, BoardValidator, ValidationIssue
from ml_core.common.errors import UserError
from ml_core.common.messages import Message
from ml_core.common.progress import ProgressCallback, ignore_progress
from ml_core.domain.board import Board, SavedSubmission
from ml_core.domain.board_edits import BoardChanges, confirm_board, set_pinned, set_status
from ml_core.domain.exam_periods import get_exam_period
from ml_core.domain.query_limits import truncate_query
from ml_core.domain.records import RankingMode, Submission
from ml_core.domain.rules import BoardRules
from ml_core.domain.tracking import ThesisStatus
from ml_core.services.board_edits import (
    apply_board_changes,
    create_board_change_set,
    edit_boards,
    save_seat_fits,
)
from ml_core.services.change_set import ChangeSet
from ml_core.services.search import build_suggestions, iter_rankings
from ml_core.services.settings import get_settings
from ml_core.services.workspace import Workspace
from ml_core.store import Store, boards, closed_periods, load_history, submissions, timetable

if TYPE_CHECKING:
    from ml_core.ranking.ranker import Ranking

# Submissions times eligible reviewers. Each pair takes about 30 bytes in the solver.
MAX_PAIR_COUNT = 100_000_000


@dataclass(frozen=True, slots=True)
class SeatFillResult:
    """The changes of an edit combined with those of the refill, and the names of the added members."""

    changes: BoardChanges
    new_member_names: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class ConfirmationResult:
    """The confirmed boards, and the first blocking issue of each rejected board by submission id."""

    changes: BoardChanges
    blocking_messages: dict[str, Message]


def propose_boards(
    workspace: Workspace, period: str, progress: ProgressCallback = ignore_progress
) -> ChangeSet[BoardChanges]:
    """Solve and save all boards of `period`. Pinned seats, and confirmed or unplanned boards, stay."""
    from ml_core.boards.assignment.planner import AssignmentPlanner

    store, rules = workspace.store, get_settings(workspace, BoardRules)
    closed_periods.require_open_period(store, period)
    unconfirmed = [
        saved
        for saved in submissions.list_submissions(store, period)
        if saved.board.status.is_plannable and not saved.board.confirmed_on
    ]
    _validate_pool_size(store, len(unconfirmed))
    workspace.refresh_index(progress, adapt_weights=False)
    rankings = iter_board_rankings(workspace, unconfirmed, rules, progress)
    planner = AssignmentPlanner(
        store, unconfirmed, rankings, rules, _count_other_seats(store, period, unconfirmed)
    )
    solved_boards = planner.solve_boards(progress, load_history.count_recent_seats(store, period, rules))
    solved_boards = _add_chairs(store, unconfirmed, solved_boards, rules, period)
    changes = {
        saved.id: (saved.board, board) for saved, board in zip(unconfirmed, solved_boards, strict=True)
    }
    return create_board_change_set(apply_board_changes(store, changes))


def fill_open_seats(workspace: Workspace, edit_changes: BoardChanges) -> ChangeSet[SeatFillResult]:
    """Fill the seats that `edit_changes`, the result of `edit_boards`, left empty.

    Substitutes take priority, because the dean has seen their names. No other board changes. A board that had
    no members, that was modified after the edit, or whose thesis is held or withdrawn, is not filled. A
    proposed chair is replaced too.
    """
    from ml_core.boards.assignment.planner import AssignmentPlanner

    store, rules = workspace.store, get_settings(workspace, BoardRules)
    changes = dict(edit_changes)
    new_member_keys: list[int] = []
    for submission_id, (original_board, board) in edit_changes.items():
        saved = submissions.get_submission(store, submission_id)
        if saved is None or not original_board.members or board.status.is_finished:
            continue
        pinned = [replace(saved, board=set_pinned(board, True))]
        rankings = iter_board_rankings(workspace, pinned, rules)
        planner = AssignmentPlanner(
            store, pinned, rankings, rules, _count_other_seats(store, saved.period, [saved])
        )
        planner.prioritize_reviewers(0, [seat.reviewer_key for seat in board.substitutes])
        (solution,) = planner.solve_boards()
        new_seats = solution.members[len(board.members) :]
        filled_board = replace(solution, members=board.members + new_seats)
        if apply_board_changes(store, {submission_id: (board, filled_board)}):
            changes[submission_id] = (original_board, filled_board)
            new_member_keys += [seat.reviewer_key for seat in new_seats]
    names = tuple(reviewer.person.name for reviewer in store.get_reviewers(new_member_keys).values())
    for submission_id, (original_board, board) in changes.items():
        saved = submissions.get_submission(store, submission_id)
        if saved and original_board.chair_key and not board.chair_key and not board.status.is_finished:
            (chaired,) = assign_chairs(store, [saved], rules, saved.period)
            if apply_board_changes(store, {submission_id: (board, chaired.board)}):
                changes[submission_id] = (original_board, chaired.board)
                names += (chaired.board.chair_name,)
    index_outdated = create_board_change_set(changes).index_outdated
    return ChangeSet(SeatFillResult(changes, names), submissions_changed=True, index_outdated=index_outdated)


def preview_boards(
    workspace: Workspace,
    input_submissions: Sequence[Submission],
    *,
    rules: BoardRules | None = None,
    max_load: int | None = None,
    period: str = "",
    progress: ProgressCallback = ignore_progress,
) -> list[BoardReport]:
    """Refresh the index and solve boards for `input_submissions` as one period, without saving them.

    The saved boards of `period` (default: the most common one) count as load. A saved submission retains
    its pins, blocks, confirmed members and corrections.
    `max_load` also caps reviewers with a higher capacity.
    """
    from ml_core.boards.assignment.planner import AssignmentPlanner

    store = workspace.store
    _validate_pool_size(store, len(input_submissions))
    workspace.refresh_index(progress)
    rules = rules or get_settings(workspace, BoardRules)
    if max_load is not None:
        rules = replace(rules, max_load=max_load)
    matcher = SubmissionMatcher(store)
    resolved = [matcher.resolve_submission(submission) for submission in input_submissions]
    matches = [matcher.saved_submissions.get(submission.id) for submission in resolved]
    pairs = list(zip(matches, resolved, strict=True))
    period_counts = Counter(match.period if match else get_exam_period(new.exam_date) for match, new in pairs)
    period = period or max(period_counts, key=period_counts.__getitem__, default="")
    previews = [_create_preview_submission(match, new, period) for match, new in pairs]
    seat_counts = _count_other_seats(
        store, period, (match for match in matches if match and match.period == period)
    )
    rankings = list(iter_board_rankings(workspace, previews, rules, progress))
    planner = AssignmentPlanner(store, previews, rankings, rules, seat_counts, max_load)
    recent_seat_counts = load_history.count_recent_seats(store, period, rules)
    solved_boards = [
        restore_frozen_seats(preview.board, board)
        for preview, board in zip(previews, planner.solve_boards(progress, recent_seat_counts), strict=True)
    ]
    solved_boards = _add_chairs(store, previews, solved_boards, rules, period)
    new_seat_counts = Counter(key for board in solved_boards for key in board.member_keys)
    validator = BoardValidator(store, rules, seat_counts + new_seat_counts, max_load, period)
    return [
        build_board_report(
            workspace,
            validator,
            replace(preview, submission=replace(preview.submission, id=submission.id), board=board),
            ranking,
            conflicts,
        )
        for preview, submission, board, ranking, conflicts in zip(
            previews, input_submissions, solved_boards, rankings, planner.conflicts, strict=True
        )
    ]


def confirm_boards(
    workspace: Workspace, submission_ids: Sequence[str], displayed_report: BoardReport | None = None
) -> ChangeSet[ConfirmationResult]:
    """Confirm each proposed board of `submission_ids` that has no blocking issue.

    This freezes the stored fits, or those of `displayed_report`, without ranking. Call
    `record_missing_evidence` afterwards.
    """
    store = workspace.store
    with store.transaction():
        if displayed_report and displayed_report.saved_submission.id in submission_ids:
            save_seat_fits(workspace, [displayed_report])
        saved_by_id = {saved.id: saved for saved in submissions.get_submissions(store, submission_ids)}
        requested = [
            saved_by_id.get(id_) or submissions.require_submission(store, id_) for id_ in submission_ids
        ]
        issues_by_id = validate_boards(store, [saved for saved in requested if saved.board.is_confirmable])
        blocking_messages = {
            id_: issues[0].message for id_, issues in issues_by_id.items() if issues and issues[0].is_blocking
        }
        valid_ids = [id_ for id_ in issues_by_id if id_ not in blocking_messages]
        changes = edit_boards(workspace, valid_ids, confirm_board).result
        timetable.fix_exam_times(store, changes)
    result = ConfirmationResult(changes, blocking_messages)
    return ChangeSet(result, submissions_changed=True, index_outdated=bool(changes))


def validate_boards(
    store: Store, saved_submissions: Sequence[SavedSubmission]
) -> dict[str, tuple[ValidationIssue, ...]]:
    """Return the validation issues by submission id. This uses the stored fits and does not rank."""
    return {
        saved.id: validator.validate_board(saved, conflicts)
        for saved, validator, conflicts in _iter_with_conflicts(store, saved_submissions)
    }


def build_board_reports(
    workspace: Workspace,
    saved_submissions: Sequence[SavedSubmission],
    progress: ProgressCallback = ignore_progress,
) -> list[BoardReport]:
    """Rank and validate `saved_submissions` against the current pool and rules."""
    rankings = iter_board_rankings(
        workspace, saved_submissions, get_settings(workspace, BoardRules), progress
    )
    return [
        build_board_report(workspace, validator, saved, ranking, conflicts)
        for (saved, validator, conflicts), ranking in zip(
            _iter_with_conflicts(workspace.store, saved_submissions), rankings, strict=True
        )
    ]


def build_board_report(
    workspace: Workspace,
    validator: BoardValidator,
    saved: SavedSubmission,
    ranking: Ranking,
    conflicts: SubmissionConflicts,
) -> BoardReport:
    """Return the suggestions and validation issues of the board of `saved`."""
    return validator.build_report(
        lambda keys: apply_frozen_seats(saved.board, build_suggestions(workspace, ranking, keys, conflicts)),
        saved,
        conflicts,
    )


def iter_board_rankings(
    workspace: Workspace,
    saved_submissions: Sequence[SavedSubmission],
    rules: BoardRules,
    progress: ProgressCallback = ignore_progress,
) -> Iterator[Ranking]:
    """Yield the complete ranking of each of `saved_submissions` in the ranking mode of `rules`."""
    # A saved submission above the size limit must not stop the boards of its period.
    queries = [truncate_query(saved.submission) for saved in saved_submissions]
    # A confirmed board shows frozen fits, so a pass over the index for each one would only delay it.
    return iter_rankings(
        workspace,
        queries,
        RankingMode(rules.ranking_mode),
        progress,
        excludes_own_seats=False,
        scores_all=True,
    )


def _iter_with_conflicts(
    store: Store, saved_submissions: Sequence[SavedSubmission]
) -> Iterator[tuple[SavedSubmission, BoardValidator, SubmissionConflicts]]:
    """Yield each submission with the validator of its period and its conflicts."""
    periods = {saved.period for saved in saved_submissions}
    validators = {period: BoardValidator.from_period(store, period) for period in periods}
    for saved in saved_submissions:
        validator = validators[saved.period]
        yield saved, validator, validator.conflict_detector.find_conflicts(saved.submission, saved.board)


def _add_chairs(
    store: Store,
    saved_submissions: Sequence[SavedSubmission],
    new_boards: Sequence[Board],
    rules: BoardRules,
    period: str,
) -> list[Board]:
    """Return `new_boards`, the solved boards of `saved_submissions`, with their proposed chairs."""
    solved = [replace(saved, board=board) for saved, board in zip(saved_submissions, new_boards, strict=True)]
    return [saved.board for saved in assign_chairs(store, solved, rules, period)]


def _create_preview_submission(
    match: SavedSubmission | None, submission: Submission, period: str
) -> SavedSubmission:
    if match is None:
        return SavedSubmission(submission=submission, period=period)
    board = set_pinned(match.board, True) if match.board.confirmed_on else match.board
    return SavedSubmission(
        submission=submission, period=period, board=set_status(board, ThesisStatus.PLANNED)
    )


def _count_other_seats(
    store: Store, period: str, excluded_submissions: Iterable[SavedSubmission]
) -> Counter[int]:
    """Count each reviewer's seats in `period`, except those on the boards of `excluded_submissions`."""
    excluded_seats = Counter(key for saved in excluded_submissions for key in saved.board.load_keys)
    return boards.count_seats_per_reviewer(store, period) - excluded_seats


def _validate_pool_size(store: Store, submission_count: int) -> None:
    """Raise `UserError` if no reviewer is eligible, or if the problem would exceed `MAX_PAIR_COUNT`."""
    eligible_count = sum(reviewer.eligible for reviewer in store.get_reviewer_snapshot().reviewers.values())
    if not eligible_count:
        raise UserError("The pool has no eligible reviewers yet. Import or fetch them first.")
    if eligible_count * submission_count > MAX_PAIR_COUNT:
        raise UserError(
            "With this pool, boards can be proposed for at most {count} theses at once. Split the period.",
            count=MAX_PAIR_COUNT // eligible_count,
        )
