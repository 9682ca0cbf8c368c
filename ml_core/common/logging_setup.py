"""Write the rotating log, which records code locations but never user data."""

import logging
import platform
import tempfile
import traceback
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from ml_core import __version__
from ml_core.common.paths import get_data_directory

LOG_FILE_NAME = "crash.log"
MAX_LOG_BYTES = 1_000_000
_LOCK_TIMEOUT_SECONDS = 2
_PRODUCT_PACKAGES = ("ml_core", "reviewer_gui")


class _RedactingFileHandler(logging.Handler):
    """Appends records to the log in `directory`, without any text that was computed at run time."""

    def __init__(self, directory: Path) -> None:
        super().__init__(logging.WARNING)
        self.directory = directory

    def format(self, record: logging.LogRecord) -> str:
        lines = [f"{record.levelname} {record.name} at {record.module}:{record.lineno}"]
        # A library may format a thesis into its message. The product's messages are string literals.
        if record.name.partition(".")[0] in _PRODUCT_PACKAGES:
            lines.append(str(record.msg))
        if record.exc_info and record.exc_info[1]:
            lines.append(format_redacted_traceback(record.exc_info[1]))
        return "\n".join(lines)

    def emit(self, record: logging.LogRecord) -> None:
        # Not `handleError`: it prints the unredacted message.
        with suppress(OSError):
            _append_entry(self.directory, self.format(record))


def configure_logging(data_directory: Path | None) -> None:
    """Send this process's warnings and errors to the log in `data_directory`; with None, to no file.

    Replaces the previous configuration. No file is created before the first record.
    """
    root = logging.getLogger()
    for handler in _get_handlers():
        root.removeHandler(handler)
    if data_directory is not None:
        root.addHandler(_RedactingFileHandler(data_directory.absolute()))


def get_log_directory() -> Path | None:
    """Return the directory last passed to `configure_logging`."""
    return next((handler.directory for handler in _get_handlers()), None)


def _get_handlers() -> list[_RedactingFileHandler]:
    return [handler for handler in logging.getLogger().handlers if isinstance(handler, _RedactingFileHandler)]


def format_redacted_traceback(error: BaseException) -> str:
    """Return the types and stack frames of `error` and its causes. Messages could quote a thesis."""
    lines = []
    pending, visited_ids = [error], set()
    while pending:
        current = pending.pop()
        if id(current) in visited_ids:
            continue
        visited_ids.add(id(current))
        error_code = (
            f" (errno {current.errno})" if isinstance(current, OSError) and _has_errno(current) else ""
        )
        lines.append(f"{type(current).__module__}.{type(current).__qualname__}{error_code}")
        for frame, line_number in traceback.walk_tb(current.__traceback__):
            lines.append(f"  {frame.f_globals.get('__name__')}:{line_number} in {frame.f_code.co_qualname}")
        if (cause := current.__cause__ or current.__context__) is not None:
            pending.append(cause)
        if isinstance(current, BaseExceptionGroup):
            pending += current.exceptions
    return "\n".join(lines)


def _has_errno(error: OSError) -> bool:
    # `errno` is the first of two constructor arguments, whatever its type.
    return isinstance(error.errno, int)


def write_crash_log(error: BaseException, log_directory: Path | None = None) -> Path:
    """Log an unhandled `error` and return the path of the log.

    `log_directory` defaults to the configured one. If it is not writable, a temporary directory is used.
    """
    text = f"CRITICAL Unhandled exception\n{format_redacted_traceback(error)}"
    try:
        return _append_entry(log_directory or get_log_directory() or get_data_directory(), text)
    except OSError:
        return _append_entry(Path(tempfile.mkdtemp(prefix="thesis-reviewers-")), text)


def _append_entry(directory: Path, text: str) -> Path:
    """Append `text` to the log in `directory`, after rotating a log of `MAX_LOG_BYTES` or more.

    Windows cannot rename an open file and has no atomic append, so processes take a lock and open the log
    for one entry at a time. `RotatingFileHandler` does neither.
    """
    from filelock import FileLock

    header = f"{datetime.now():%Y-%m-%d %H:%M:%S}, version {__version__}, {platform.platform()}"
    directory.mkdir(parents=True, exist_ok=True)
    path = directory / LOG_FILE_NAME
    with FileLock(directory / "log.lock", timeout=_LOCK_TIMEOUT_SECONDS):
        # If the log is open in a viewer, rotation is retried with the next entry.
        with suppress(FileNotFoundError, PermissionError):
            if path.stat().st_size >= MAX_LOG_BYTES:
                path.replace(path.with_suffix(".1.log"))
        with path.open("a", encoding="utf-8") as log_file:
            log_file.write(f"{header}\n{text}\n\n")
    return path
