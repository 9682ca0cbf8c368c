"""Show uncaught errors, record native crashes, and offer recovery from a corrupt database."""

import faulthandler
import logging
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QWidget

from ml_core.common import logging_setup
from ml_core.common.errors import UserError
from ml_core.domain.storage import CorruptDatabaseError
from ml_core.services import pool_transfer
from reviewer_gui.localization import format_date, tr
from reviewer_gui.main_window import MainWindow
from reviewer_gui.widgets import Dialog, ask_confirmation, create_button, create_label, open_path

_log = logging.getLogger(__name__)


class ErrorHandler(QObject):
    """Handles uncaught errors of all threads on the GUI thread, with at most one dialog at a time."""

    _error_reported = Signal(object)

    def __init__(
        self,
        get_window: Callable[[], MainWindow | None],
        on_corruption: Callable[[CorruptDatabaseError, MainWindow], object],
        parent: QObject,
    ) -> None:
        super().__init__(parent)
        self._get_window = get_window
        self._on_corruption = on_corruption
        self._is_handling_error = False
        self._error_reported.connect(self._handle_error, Qt.ConnectionType.QueuedConnection)

    def install_exception_hooks(self) -> None:
        """Receive the exceptions that escape from slots and threads."""
        sys.excepthook = lambda _type, error, _traceback: self.report_error(error)
        threading.excepthook = lambda info: self.report_error(info.exc_value or info.exc_type())

    def report_error(self, error: BaseException) -> None:
        """Queue `error` for handling. Thread-safe."""
        self._error_reported.emit(error)

    def _handle_error(self, error: BaseException) -> None:
        if self._is_handling_error:
            _log.error("Unhandled exception while an error dialog is open.", exc_info=error)
            return
        self._is_handling_error = True
        try:
            window = self._get_window()
            if window and isinstance(error, CorruptDatabaseError):
                self._on_corruption(error, window)
            elif window and isinstance(error, UserError | OSError):
                window.context.report_error(error)
            else:
                show_crash_dialog(window, error)
        finally:
            self._is_handling_error = False


def show_error_dialog(parent: QWidget | None, title: str, text: str) -> None:
    """Show `text` in a modal dialog."""
    Dialog(parent, title, create_label(text, word_wrap=True, selectable=True)).exec()


def show_crash_dialog(parent: QWidget | None, error: BaseException) -> None:
    """Write `error` to the log, and show the log's path."""
    show_log_dialog(parent, tr("Something went wrong"), logging_setup.write_crash_log(error))


def show_log_dialog(parent: QWidget | None, title: str, log_path: Path) -> None:
    """Show `log_path` in a modal dialog, with a button that opens its directory."""
    text = tr(
        "What was saved is safe. If this happens again, please send the log to your IT support. "
        "It holds no text of any thesis."
    )
    path_label = create_label(str(log_path), "small", word_wrap=True, selectable=True)
    dialog = Dialog(parent, title, create_label(text, word_wrap=True), path_label)
    show_button = create_button(tr("Show the log"), lambda: open_path(log_path.parent), icon="folder")
    dialog.button_layout.insertWidget(0, show_button)
    dialog.exec()


def confirm_recovery(parent: QWidget | None, data_directory: Path) -> bool:
    """Return True if `data_directory` has an automatic backup and the user agrees to restore it."""
    title = tr("The data is damaged")
    backup = pool_transfer.find_latest_automatic_backup(data_directory)
    if backup is None:
        text = tr(
            "The file in {folder} cannot be read, and there is no automatic backup. "
            "Put a backup of your own in its place, or move it away to start afresh.",
            folder=data_directory,
        )
        show_error_dialog(parent, title, text)
        return False
    text = tr(
        "The last automatic backup is from {day}. Changes made since then will be missing. "
        "The damaged file is kept in {folder}.",
        day=format_date(backup.created_at),
        folder=data_directory,
    )
    return ask_confirmation(parent, title, text, tr("Restore the backup"))


@contextmanager
def capture_native_crashes(data_directory: Path) -> Iterator[Path | None]:
    """Dump all threads' stack frames to a file on a fatal signal, and yield the previous run's dump, if any.

    A crash in native code terminates the process at once, so it can only be shown at the next start.
    """
    current_log_path, previous_log_path = data_directory / "running.log", data_directory / "last-crash.log"
    has_crashed = False
    with ExitStack() as exit_stack:
        # An unwritable directory must not prevent the window from opening.
        with suppress(OSError):
            if current_log_path.exists() and current_log_path.stat().st_size:
                current_log_path.replace(previous_log_path)
                has_crashed = True
            log_file = current_log_path.open("w", encoding="utf-8")
            exit_stack.callback(current_log_path.unlink, missing_ok=True)
            exit_stack.enter_context(log_file)
            faulthandler.enable(log_file)
            exit_stack.callback(faulthandler.disable)
        yield previous_log_path if has_crashed else None
