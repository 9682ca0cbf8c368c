"""Run the board use cases of the Theses page in order, and keep their undo history."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QObject, Signal

from ml_core.boards.validation import BoardReport
from ml_core.domain.board import BoardState, SavedSubmission
from ml_core.domain.board_edits import BoardChanges, BoardEdit
from ml_core.services import board_edits, boards, chairs
from ml_core.services.change_set import ChangeSet
from ml_core.services.ranking_preparation import prepare_proposal
from reviewer_gui.app_context import AppContext
from reviewer_gui.job_runner import Job
from reviewer_gui.localization import format_number, tr
from reviewer_gui.theme import Severity


class BoardActions(QObject):
    """Saves each edit immediately. The undo history lasts until the window closes.

    Edits run on the write thread. Refilling a seat ranks and solves, so it runs as a job, and later actions
    are queued until that job finishes.
    """

    history_changed = Signal()
    proposal_finished = Signal()

    def __init__(self, context: AppContext, parent: QObject) -> None:
        super().__init__(parent)
        self._context, self._workspace, self._jobs = context, context.workspace, context.jobs
        self.undo_stack: list[BoardChanges] = []
        self.redo_stack: list[BoardChanges] = []
        # The board view sets it, so that confirming freezes the values on the screen.
        self.displayed_report: BoardReport | None = None
        self._prepared_ids: set[str] = set()
        self._preparation_job: Job | None = None
        self._pending_refill_count = 0
        self._queued_actions: deque[Callable[[], object]] = deque()

    def edit_boards(self, submission_ids: Sequence[str], edit: BoardEdit, message: str = "") -> None:
        self.save_changes(partial(board_edits.edit_boards, self._workspace, submission_ids, edit), message)

    def save_changes(self, task: Callable[[], ChangeSet[BoardChanges]], message: str = "") -> None:
        """Run the write `task` as one undo step."""
        self._submit_in_order(task, lambda change_set: self.record_changes(change_set.result, message))

    def replace_member(self, submission_id: str, edit: BoardEdit) -> None:
        """Save `edit`, which removes a reviewer, and refill the seat. Both form one undo step."""
        self.save_and_refill(partial(board_edits.edit_boards, self._workspace, [submission_id], edit))

    def save_and_refill(self, task: Callable[[], ChangeSet[BoardChanges]]) -> None:
        """Run the write `task`, and refill the seats that it leaves empty, as one undo step."""

        def save_edit() -> BoardChanges:
            # The `ChangeSet` is not returned, so that the intermediate empty seat is not displayed.
            return task().result

        def handle_edit_error(error: Exception) -> None:
            self._finish_refill()
            self._context.report_error(error)

        def submit_edit() -> None:
            self._pending_refill_count += 1
            self._jobs.submit_write(save_edit, self._start_refill, handle_edit_error)

        self._run_in_order(submit_edit)

    def _start_refill(self, edit_changes: BoardChanges) -> None:
        def handle_success(change_set: ChangeSet[boards.SeatFillResult]) -> None:
            names = "; ".join(change_set.result.new_member_names)
            message = (
                tr("Now on the board: {names}", names=names) if names else tr("Remembered for this thesis.")
            )
            self.record_changes(change_set.result.changes, message)
            self._finish_refill()

        def handle_error(error: Exception) -> None:
            self._context.changes.publish_changes(board_edits.create_board_change_set(edit_changes))
            self.record_changes(edit_changes)
            self._finish_refill()
            self._context.report_error(error)

        self._jobs.start_job(
            "", lambda _: boards.fill_open_seats(self._workspace, edit_changes), handle_success, handle_error
        )

    def _finish_refill(self) -> None:
        self._pending_refill_count -= 1
        while self._queued_actions and not self._pending_refill_count:
            self._queued_actions.popleft()()

    def _run_in_order(self, action: Callable[[], object]) -> None:
        if self._pending_refill_count:
            self._queued_actions.append(action)
        else:
            action()

    def _submit_in_order[T](self, task: Callable[[], T], on_success: Callable[[T], object]) -> None:
        self._run_in_order(lambda: self._jobs.submit_write(task, on_success))

    def call_after_pending_edits(self, callback: Callable[[], object]) -> None:
        """Call `callback` on the GUI thread after all earlier edits have been saved."""
        self._submit_in_order(lambda: None, lambda _: callback())

    def flush_queued_actions(self) -> None:
        """Submit the queued actions without waiting for the refill, so that closing the window loses none."""
        while self._queued_actions:
            self._queued_actions.popleft()()

    def prepare_proposal(self, saved_submissions: Sequence[SavedSubmission]) -> None:
        """Rank those of `saved_submissions` that await a board in the background, unless done before."""
        waiting = [saved for saved in saved_submissions if saved.board.state == BoardState.OPEN]
        if self._prepared_ids.issuperset(saved.id for saved in waiting):
            return
        self._prepared_ids = {saved.id for saved in waiting}
        self._cancel_preparation()
        task = partial(prepare_proposal, self._workspace, [saved.submission for saved in waiting])
        # The proposal repeats the work that failed here, and reports its error.
        self._preparation_job = self._jobs.start_background_job("", task, on_error=lambda _: None)

    def _cancel_preparation(self) -> None:
        if self._preparation_job:
            self._preparation_job.cancel()

    def propose_boards(self, period: str) -> None:
        """Propose the boards of `period`, and emit `proposal_finished` whatever the outcome."""

        def start_job() -> None:
            self._cancel_preparation()
            task = partial(boards.propose_boards, self._workspace, period)
            job = self._jobs.start_job(tr("Proposing boards"), task, self._record_proposal)
            job.finished.connect(self.proposal_finished)

        self.call_after_pending_edits(start_job)

    def _record_proposal(self, change_set: ChangeSet[BoardChanges]) -> None:
        changes = change_set.result
        changed_count = sum(
            (set(before.member_keys), before.chair_key) != (set(after.member_keys), after.chair_key)
            for before, after in changes.values()
        )
        if incomplete_count := sum(bool(after.unfilled_seat_reason) for _, after in changes.values()):
            message = tr(
                "Boards newly proposed: {count}. With an empty seat: {short}.",
                count=format_number(changed_count),
                short=format_number(incomplete_count),
            )
            self.record_changes(changes, message, "warning")
        elif changed_count:
            self.record_changes(
                changes, tr("Boards newly proposed: {count}.", count=format_number(changed_count))
            )
        else:
            self.record_changes(
                changes, tr("No board changed. What is pinned or confirmed stays as it is."), "info"
            )

    def propose_chairs(self, period: str) -> None:
        """Propose the chairs of `period` as one undo step."""

        def handle_success(change_set: ChangeSet[chairs.ChairProposal]) -> None:
            changes, missing_count = change_set.result.changes, change_set.result.missing_count
            changed_count = sum(after.chair_key is not None for _, after in changes.values())
            message = tr("Chairs newly proposed: {count}.", count=format_number(changed_count))
            if missing_count:
                message += " " + tr(
                    "Still without a chair: {count}. "
                    "Everyone who may chair has a conflict or is not free then.",
                    count=format_number(missing_count),
                )
            self.record_changes(changes, message, "warning" if missing_count else "success")

        task = partial(chairs.propose_chairs, self._workspace, period)
        self.call_after_pending_edits(
            lambda: self._jobs.start_job(tr("Proposing chairs"), lambda _: task(), handle_success)
        )

    def confirm_boards(
        self, submission_ids: Sequence[str], on_all_confirmed: Callable[[], object] | None = None
    ) -> None:
        def handle_success(change_set: ChangeSet[boards.ConfirmationResult]) -> None:
            changes, blocking_messages = change_set.result.changes, change_set.result.blocking_messages
            message = tr("Boards confirmed: {count}.", count=format_number(len(changes)))
            if blocking_messages:
                message += " " + tr(
                    "Not confirmed: {count}. {cause}",
                    count=format_number(len(blocking_messages)),
                    cause=next(iter(blocking_messages.values())),
                )
            self.record_changes(changes, message, "warning" if blocking_messages else "success")
            if on_all_confirmed and not blocking_messages:
                on_all_confirmed()

        task = partial(boards.confirm_boards, self._workspace, submission_ids, self.displayed_report)
        self._submit_in_order(task, handle_success)

    def undo_change(self) -> None:
        self._run_in_order(lambda: self._revert_change(self.undo_stack, self.redo_stack))

    def redo_change(self) -> None:
        self._run_in_order(lambda: self._revert_change(self.redo_stack, self.undo_stack))

    def _revert_change(self, source_stack: list[BoardChanges], target_stack: list[BoardChanges]) -> None:
        if not source_stack:
            return
        changes = source_stack.pop()

        def handle_success(change_set: ChangeSet[BoardChanges]) -> None:
            if change_set.result:
                target_stack.append(change_set.result)
            if len(change_set.result) < len(changes):
                message = tr("Boards that were changed elsewhere since then stay as they are.")
            else:
                message = tr("Undone.") if source_stack is self.undo_stack else tr("Done again.")
            self._context.show_notification(message, "info")
            self.history_changed.emit()

        def handle_error(error: Exception) -> None:
            source_stack.append(changes)
            self._context.report_error(error)

        task = partial(board_edits.undo_board_changes, self._workspace, changes)
        self._jobs.submit_write(task, handle_success, handle_error)

    def record_changes(
        self, changes: BoardChanges, message: str = "", severity: Severity = "success"
    ) -> None:
        """Push the saved `changes` on the undo stack, and show `message` with an Undo action."""
        if changes:
            self.undo_stack.append(changes)
            self.redo_stack.clear()
        if message:
            undo_action = (
                tr("Undo"),
                partial(self._run_in_order, partial(self._undo_recorded_change, changes)),
            )
            self._context.show_notification(message, severity, undo_action if changes else None)
        self.history_changed.emit()

    def _undo_recorded_change(self, changes: BoardChanges) -> None:
        """Undo `changes`, which may no longer be on top of the stack: some edits show no notification."""
        if changes in self.undo_stack:
            self.undo_stack.remove(changes)
            self.undo_stack.append(changes)
            self._revert_change(self.undo_stack, self.redo_stack)
