"""Save changed drafts with a debounce delay, and retry failed saves."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from ml_core.services import draft_storage
from ml_core.services.change_set import ChangeSet
from ml_core.services.submission_draft import SubmissionDraft
from reviewer_gui.app_context import AppContext

AUTOSAVE_DELAY_MS = 500
RETRY_DELAY_MS = 5000


class AutosaveQueue(QObject):
    """Keeps a reference to each changed draft until it is saved."""

    state_changed = Signal()
    # Emitted once after each `submissions_changed` signal that a successful save causes.
    draft_saved = Signal()

    def __init__(self, context: AppContext, parent: QObject) -> None:
        super().__init__(parent)
        self._context = context
        self._scheduled_drafts: list[SubmissionDraft] = []
        self._in_flight_drafts: list[SubmissionDraft] = []
        self.has_save_error = False
        self._flush_timer = QTimer(self, singleShot=True)
        self._flush_timer.timeout.connect(self.flush_pending_drafts)

    @property
    def is_idle(self) -> bool:
        return not self._scheduled_drafts and not self._in_flight_drafts

    def find_pending_draft(self, submission_id: str) -> SubmissionDraft | None:
        """Return the draft of `submission_id` that has unsaved changes, if any."""
        pending_drafts = (*self._scheduled_drafts, *self._in_flight_drafts)
        return next((draft for draft in pending_drafts if submission_id and draft.id == submission_id), None)

    def schedule_save(self, draft: SubmissionDraft, delay_ms: int = AUTOSAVE_DELAY_MS) -> None:
        if draft not in self._scheduled_drafts:
            self._scheduled_drafts.append(draft)
        self._flush_timer.start(delay_ms)

    def save_draft(self, draft: SubmissionDraft, on_success: Callable[[], object] | None = None) -> None:
        """Save `draft` now, even if it is unchanged. It has an id by the time `on_success` is called."""
        self.cancel_scheduled_save(draft)
        self._in_flight_drafts.append(draft)
        self._context.jobs.submit_write(
            partial(draft_storage.save_draft, self._context.workspace, draft, draft.create_snapshot()),
            lambda _: self._handle_success(draft, on_success),
            partial(self._handle_error, draft),
        )

    def cancel_scheduled_save(self, draft: SubmissionDraft) -> None:
        if draft in self._scheduled_drafts:
            self._scheduled_drafts.remove(draft)

    def flush_pending_drafts(self) -> None:
        drafts, self._scheduled_drafts = self._scheduled_drafts, []
        for draft in drafts:
            # While a save is in flight, `is_dirty` compares against an outdated snapshot.
            if draft.is_dirty or draft in self._in_flight_drafts:
                self.save_draft(draft)

    def _handle_success(self, draft: SubmissionDraft, on_success: Callable[[], object] | None) -> None:
        self._in_flight_drafts.remove(draft)
        self.has_save_error = False
        self.state_changed.emit()
        self.draft_saved.emit()
        if on_success:
            on_success()

    def _handle_error(self, draft: SubmissionDraft, error: Exception) -> None:
        self._in_flight_drafts.remove(draft)
        is_first_error = not self.has_save_error
        self.has_save_error = not isinstance(error, draft_storage.DeletedDraftError)
        if self.has_save_error:
            self.schedule_save(draft, RETRY_DELAY_MS)
        else:
            # Another process may have deleted the submission, in which case no page was notified.
            self._context.changes.publish_changes(ChangeSet(None, submissions_changed=True))
        self.state_changed.emit()
        if is_first_error:
            self._context.report_error(error)
