"""Hold the objects that the pages of one window share."""

import logging
from collections.abc import Callable

from PySide6.QtCore import QObject, Signal

from ml_core.common.errors import UserError, format_os_error
from ml_core.common.messages import Message
from ml_core.domain.storage import CorruptDatabaseError
from ml_core.services.workspace import Workspace
from reviewer_gui.change_notifier import ChangeNotifier
from reviewer_gui.job_runner import JobRunner
from reviewer_gui.localization import tr
from reviewer_gui.navigator import Navigator
from reviewer_gui.preferences import Preferences
from reviewer_gui.theme import Severity

# A button's label and its callback.
type NotificationAction = tuple[str, Callable[[], object]]

_log = logging.getLogger(__name__)


class AppContext(QObject):
    """One open workspace with its job runner, change notifier and navigator."""

    database_corruption_detected = Signal(object)
    notification_requested = Signal(str, str, object)

    def __init__(self, workspace: Workspace, preferences: Preferences) -> None:
        super().__init__()
        self.workspace = workspace
        self.preferences = preferences
        self.jobs = JobRunner(workspace, self.report_error, self)
        self.changes = ChangeNotifier(workspace, self.jobs, self)
        self.navigator = Navigator(self)

    def show_notification(
        self, text: str | Message, severity: Severity = "success", action: NotificationAction | None = None
    ) -> None:
        """Show `text` in a toast, which hides after a timeout unless `severity` is "warning" or "danger"."""
        self.notification_requested.emit(tr(text) if isinstance(text, Message) else text, severity, action)

    def report_error(self, error: Exception) -> None:
        """Show a `UserError` or an `OSError` as a notification. Re-raise any other `error`."""
        if isinstance(error, CorruptDatabaseError):
            self.database_corruption_detected.emit(error)
        if isinstance(error, UserError):
            self.show_notification(error.message, "danger")
        elif isinstance(error, OSError):
            _log.error("A file operation failed.", exc_info=error)
            self.show_notification(format_os_error(error, self.workspace.data_directory), "danger")
        else:
            raise error

    def close(self) -> None:
        """Save the queued writes and cancel the other tasks. The last task to end closes the workspace."""
        if not self.jobs.is_closed:
            # A closed workspace would reject the queued writes.
            self.jobs.close()
            self.workspace.close()
