"""Run a request handler in a supervised subprocess: timeout, memory limit, progress and cancellation.

The handler is the function `handle_request(request: str, channel: ParentChannel) -> str` of a module.
"""

import importlib
import json
import logging
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from enum import StrEnum
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from ml_core.common import logging_setup
from ml_core.common.errors import UserError
from ml_core.common.messages import Message
from ml_core.common.progress import ProgressCallback, ignore_progress

_POLL_INTERVAL_SECONDS = 0.05
_MIN_PROGRESS_INTERVAL_SECONDS = 0.1
_BYTES_PER_MB = 1 << 20

# `multiprocessing.Pipe` returns unrelated classes on Windows and on POSIX.
type _Connection = Any

_log = logging.getLogger(__name__)


class WorkerCrashError(Exception):
    """The subprocess terminated during a request."""


class ResourceLimitError(Exception):
    """The subprocess was killed because it exceeded the timeout or the memory limit."""


class HandlerError(Exception):
    """The handler raised an unexpected exception. The subprocess has logged its traceback."""


class _FrameType(StrEnum):
    """The first element of each JSON array that the subprocess sends."""

    PROGRESS = "progress"
    EVENT = "event"
    RESULT = "result"
    USER_ERROR = "user_error"
    HANDLER_ERROR = "handler_error"


class WorkerProcess:
    """A reusable subprocess that runs the handler in `module_name`. Thread-safe; requests are serialised.

    The subprocess starts on first use and exits with its parent. Limits apply per request; None disables one.
    """

    def __init__(
        self, module_name: str, *, timeout_seconds: float | None = None, memory_limit_mb: int | None = None
    ) -> None:
        self.module_name = module_name
        self.timeout_seconds = timeout_seconds
        self.memory_limit_mb = memory_limit_mb
        self._lock = threading.Lock()
        self._subprocess: tuple[BaseProcess, _Connection] | None = None

    def start(self) -> None:
        """Start the subprocess without waiting for its imports. Does nothing during a request."""
        if self._lock.acquire(blocking=False):
            try:
                self._ensure_started()
            finally:
                self._lock.release()

    def send_request(
        self,
        request: str,
        progress: ProgressCallback = ignore_progress,
        *,
        initial_step: Message | None = None,
        on_event: Callable[..., object] | None = None,
    ) -> str:
        """Return the handler's result for `request`.

        `progress` is called at every poll with the last reported step, or `initial_step` before the first,
        so it can cancel a silent handler by raising. `on_event` receives the arguments of `send_event`.
        Raises the handler's `UserError`, `HandlerError`, `WorkerCrashError` or `ResourceLimitError`.
        Any exception kills the subprocess, and the next request starts a new one.
        """
        # Sent with each request, because the log directory can change while the subprocess is running.
        log_directory = str(logging_setup.get_log_directory() or "")
        with self._lock:
            process, connection = self._ensure_started()
            try:
                # If the subprocess has terminated, the next read reports it.
                with suppress(OSError):
                    connection.send_bytes(json.dumps([request, log_directory]).encode())
                return self._wait_for_result(process, connection, progress, initial_step, on_event)
            except BaseException:
                # A late result must not be read as the result of the next request.
                self._kill_subprocess()
                raise

    def close(self) -> None:
        """Wait for the current request, if any, and kill the subprocess."""
        with self._lock:
            self._kill_subprocess()

    def _ensure_started(self) -> tuple[BaseProcess, _Connection]:
        if self._subprocess and not self._subprocess[0].is_alive():
            self._kill_subprocess()
        if not self._subprocess:
            context = multiprocessing.get_context("spawn")
            parent_connection, child_connection = context.Pipe()
            process = context.Process(
                target=_serve_requests, args=(self.module_name, child_connection), daemon=True
            )
            process.start()
            child_connection.close()
            self._subprocess = process, parent_connection
        return self._subprocess

    def _wait_for_result(
        self,
        process: BaseProcess,
        connection: _Connection,
        progress: ProgressCallback,
        step: Message | None,
        on_event: Callable[..., object] | None,
    ) -> str:
        start_time = time.monotonic()
        completed_count = total_count = 0
        while True:
            if step is not None:
                progress(step, completed_count, total_count)
            match _receive_frame(process, connection):
                case [_FrameType.RESULT, str(result)]:
                    return result
                case [_FrameType.USER_ERROR, encoded_message]:
                    raise UserError.from_message(Message.from_json(encoded_message))
                case [_FrameType.HANDLER_ERROR]:
                    raise HandlerError(f"{self.module_name}.handle_request raised an exception.")
                case [_FrameType.PROGRESS, encoded_step, completed_count, total_count]:
                    step = Message.from_json(encoded_step)
                case [_FrameType.EVENT, *arguments] if on_event:
                    on_event(*arguments)
            self._enforce_limits(process, time.monotonic() - start_time)

    def _enforce_limits(self, process: BaseProcess, elapsed_seconds: float) -> None:
        if self.timeout_seconds is not None and elapsed_seconds > self.timeout_seconds:
            raise ResourceLimitError(f"The request exceeded timeout_seconds={self.timeout_seconds}.")
        if self.memory_limit_mb is not None and _get_resident_memory_mb(process) > self.memory_limit_mb:
            raise ResourceLimitError(f"The request exceeded memory_limit_mb={self.memory_limit_mb}.")

    def _kill_subprocess(self) -> None:
        if self._subprocess:
            process, connection = self._subprocess
            self._subprocess = None
            process.kill()
            process.join()
            connection.close()


class ParentChannel:
    """The handler's connection to the caller of `WorkerProcess.send_request`. Thread-safe."""

    def __init__(self, connection: _Connection) -> None:
        self._connection = connection
        self._lock = threading.Lock()
        self._last_step: Message | None = None
        self._next_progress_time = 0.0

    def report_progress(self, step: Message, completed_count: int, total_count: int) -> None:
        """Forward progress to the parent. Repeated reports of one `step` are rate-limited."""
        if step != self._last_step or time.monotonic() > self._next_progress_time:
            self._last_step = step
            self._next_progress_time = time.monotonic() + _MIN_PROGRESS_INTERVAL_SECONDS
            self._send_frame(_FrameType.PROGRESS, step.to_json(), completed_count, total_count)

    def send_event(self, *arguments: object) -> None:
        """Call the parent's `on_event` with `arguments`. Values that JSON lacks arrive as strings."""
        self._send_frame(_FrameType.EVENT, *arguments)

    def _send_frame(self, frame_type: _FrameType, *payload: object) -> None:
        with self._lock:
            self._connection.send_bytes(json.dumps([frame_type, *payload], default=str).encode())


def _receive_frame(process: BaseProcess, connection: _Connection) -> Any:
    """Return the next frame, or None after one poll interval. Raises `WorkerCrashError`."""
    # On Windows the pipe stays open if the subprocess exits before it has duplicated its handle.
    was_alive = process.is_alive()
    try:
        if connection.poll(_POLL_INTERVAL_SECONDS):
            return json.loads(connection.recv_bytes())
        if not was_alive:
            raise EOFError
    except (EOFError, OSError) as error:
        _log.exception("The child process terminated during a request.")
        raise WorkerCrashError(f"The subprocess with pid={process.pid} terminated.") from error
    return None


def _get_resident_memory_mb(process: BaseProcess) -> float:
    import psutil

    try:
        return psutil.Process(process.pid).memory_info().rss / _BYTES_PER_MB
    except psutil.Error:
        return 0


def _serve_requests(module_name: str, connection: _Connection) -> None:
    """Handle requests until the parent closes `connection`. This is the subprocess's entry point."""
    _start_parent_watchdog()
    # Preload the libraries. A failed import is repeated, and logged, with the first request.
    with suppress(Exception):
        importlib.import_module(module_name)
    with suppress(EOFError, BrokenPipeError):
        while True:
            request, log_directory = json.loads(connection.recv_bytes())
            logging_setup.configure_logging(Path(log_directory) if log_directory else None)
            channel = ParentChannel(connection)
            try:
                result = importlib.import_module(module_name).handle_request(request, channel)
            except UserError as error:
                channel._send_frame(_FrameType.USER_ERROR, error.message.to_json())
            except Exception:
                _log.exception("Unexpected exception in the child process.")
                channel._send_frame(_FrameType.HANDLER_ERROR)
            else:
                channel._send_frame(_FrameType.RESULT, str(result))


def _start_parent_watchdog() -> None:
    """Ignore SIGINT, which the parent handles, and exit when the parent does, even during a request."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
