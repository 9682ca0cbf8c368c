"""Save the edits of the Timetable page, and undo and redo them."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Signal

from ml_core.services.availability import AvailabilityChanges, undo_availability_changes
from ml_core.services.change_set import ChangeSet
from ml_core.services.timetable import TimetableChanges, undo_timetable_changes
from reviewer_gui.app_context import AppContext
from reviewer_gui.job_runner import ErrorCallback
from reviewer_gui.localization import tr

type _Changes = TimetableChanges | AvailabilityChanges


class UndoHistory(QObject):
    """One history for the times, the rooms and the absences."""

    changed = Signal()

    def __init__(self, context: AppContext, parent: QObject) -> None:
        super().__init__(parent)
        self._context = context
        self._undo_stack: list[_Changes] = []
        self._redo_stack: list[_Changes] = []

    @property
    def can_undo(self) -> bool:
        return bool(self._undo_stack)

    def submit_edit[T: _Changes](
        self,
        task: Callable[[], ChangeSet[T]],
        on_success: Callable[[T], object] | None = None,
        on_error: ErrorCallback | None = None,
    ) -> None:
        """Run the write `task`, and record its changes."""

        def handle_success(change_set: ChangeSet[T]) -> None:
            self.record_changes(change_set.result)
            if on_success:
                on_success(change_set.result)

        self._context.jobs.submit_write(task, handle_success, on_error)

    def record_changes(self, changes: _Changes) -> None:
        if _has_effect(changes):
            self._undo_stack.append(changes)
            self._redo_stack.clear()
            self.changed.emit()

    def undo_change(self) -> None:
        self._revert_last_change(self._undo_stack, self._redo_stack, tr("Undone."))

    def redo_change(self) -> None:
        self._revert_last_change(self._redo_stack, self._undo_stack, tr("Redone."))

    def _revert_last_change(self, source: list[_Changes], target: list[_Changes], message: str) -> None:
        def revert_changes(changes: _Changes) -> ChangeSet[TimetableChanges] | ChangeSet[AvailabilityChanges]:
            if isinstance(changes, TimetableChanges):
                return undo_timetable_changes(workspace, changes)
            return undo_availability_changes(workspace, changes)

        def handle_success(change_set: ChangeSet[TimetableChanges] | ChangeSet[AvailabilityChanges]) -> None:
            if _has_effect(change_set.result):
                target.append(change_set.result)
                self._context.show_notification(message)
            else:
                text = tr("That has been changed again since, so it stays as it is.")
                self._context.show_notification(text, "warning")
            self.changed.emit()

        workspace = self._context.workspace
        if source:
            self._context.jobs.submit_write(partial(revert_changes, source.pop()), handle_success)


def _has_effect(changes: _Changes) -> bool:
    if isinstance(changes, TimetableChanges):
        return bool(changes)
    return bool(changes.added_rules or changes.removed_rules)
