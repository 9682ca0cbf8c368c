"""Run tasks on worker threads, and deliver their results on the GUI thread.

Worker threads never reference a `Job`, so that it is never destroyed on one of them.
"""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial, wraps
from itertools import count
from typing import Any

from PySide6.QtCore import QMetaMethod, QObject, Qt, QTimer, Signal

from ml_core.common.errors import UserError
from ml_core.common.messages import Message
from ml_core.common.progress import CancelledError, ProgressCallback
from ml_core.common.runtime import trim_heap
from ml_core.services.workspace import Workspace

type ErrorCallback = Callable[[Exception], object]
# Takes a task's result and its exception. At most one of them is not None.
type _OutcomeCallback = Callable[[Any, Exception | None], object]

# Each progress signal costs a repaint, so those of one step are rate-limited.
PROGRESS_INTERVAL_SECONDS = 0.08
MAX_CONCURRENT_JOBS = 8
# After a longer task the heap is trimmed. A search is shorter, and reuses the memory of the previous one.
_MIN_TRIMMED_TASK_SECONDS = 0.25
# A background job pauses only for a younger request, because an older one may be waiting for that job.
MAX_PRIORITY_SECONDS = 1.0
_PAUSE_POLL_INTERVAL_SECONDS = 0.01

_log = logging.getLogger(__name__)


def _get_task_name(task: object) -> str:
    """Return the qualified name of `task`. Unlike a job's title, it cannot contain user data."""
    task = getattr(task, "__wrapped__", task)
    while isinstance(task, partial):
        task = task.func
    return f"{getattr(task, '__module__', '')}.{getattr(task, '__qualname__', type(task).__qualname__)}"


class Job(QObject):
    """The handle of a task that `JobRunner` runs.

    It emits one of `succeeded`, `failed` and `cancelled`, then `finished`, and is then disconnected.
    It has no Qt parent, so it stays valid for as long as Python code references it, and no longer.
    """

    progress_changed = Signal(object, int, int)
    succeeded = Signal(object)
    failed = Signal(object)
    cancelled = Signal()
    finished = Signal()

    def __init__(self, title: str, cancel_event: threading.Event) -> None:
        super().__init__()
        self.title = title
        self.is_running = True
        self._cancel_event = cancel_event

    def cancel(self) -> None:
        """Make the task's next progress report raise `CancelledError`."""
        self._cancel_event.set()

    def disconnect_signals(self) -> None:
        """Release the connected slots, which often reference this job or its page."""
        # A wildcard would also disconnect `destroyed`, and `QMetaMethod.fromSignal` leaks the sender.
        meta_object = self.metaObject()
        for method_index in range(meta_object.methodOffset(), meta_object.methodCount()):
            method = meta_object.method(method_index)
            if method.methodType() == QMetaMethod.MethodType.Signal:
                # The stubs omit that the receiver may be None.
                QObject.disconnect(self, method, None, QMetaMethod())  # type: ignore[call-overload]


class _ProgressReporter:
    """The `ProgressCallback` of one job: checks for cancellation, and rate-limits `on_progress`."""

    def __init__(self, cancel_event: threading.Event, on_progress: ProgressCallback) -> None:
        self._cancel_event = cancel_event
        self._on_progress = on_progress
        self._last_template = ""
        self._last_report_time = 0.0

    def __call__(self, step: Message, completed_count: int, total_count: int) -> None:
        if self._cancel_event.is_set():
            raise CancelledError
        now = time.monotonic()
        if step.template != self._last_template or now - self._last_report_time > PROGRESS_INTERVAL_SECONDS:
            self._last_template, self._last_report_time = step.template, now
            self._on_progress(step, completed_count, total_count)


class LatestRequestWorker(QObject):
    """Runs short requests one at a time, and delivers only the result of the latest.

    Create one with `JobRunner.create_request_worker`.
    """

    failed = Signal(object)

    def __init__(self, runner: JobRunner) -> None:
        super().__init__(runner)
        self._runner = runner
        self._executor = ThreadPoolExecutor(1, "request")
        self._request_id = 0
        self._submit_time = 0.0
        self._on_success: Callable[[Any], object] | None = None

    @property
    def is_busy(self) -> bool:
        return self._on_success is not None

    @property
    def has_priority(self) -> bool:
        """Whether background jobs pause for the current request. Thread-safe."""
        return self.is_busy and time.monotonic() - self._submit_time < MAX_PRIORITY_SECONDS

    def submit_request[T](self, task: Callable[[], T], on_success: Callable[[T], object]) -> None:
        """Discard the previous request, run `task`, and call `on_success` on the GUI thread."""
        self.discard_request()
        if not self._runner.is_closed:
            self._on_success, self._submit_time = on_success, time.monotonic()
            self._executor.submit(self._execute_request, self._request_id, task)

    def discard_request(self) -> None:
        """Skip the current request if it is queued, and ignore its result if it is running."""
        self._request_id += 1
        self._on_success = None

    def close(self) -> None:
        self.discard_request()
        self._executor.shutdown(wait=False)

    def _execute_request(self, request_id: int, task: Callable[[], object]) -> None:
        if request_id == self._request_id:
            self._runner.execute_task(_get_task_name(task), task, partial(self._deliver_outcome, request_id))

    def _deliver_outcome(self, request_id: int, result: object, error: Exception | None) -> None:
        if request_id == self._request_id and self._on_success:
            on_success, self._on_success = self._on_success, None
            if error is None:
                on_success(result)
            elif not isinstance(error, CancelledError):
                self.failed.emit(error)


def _wait_for_requests(workers: list[LatestRequestWorker]) -> None:
    while any(worker.has_priority for worker in workers):
        time.sleep(_PAUSE_POLL_INTERVAL_SECONDS)


class JobRunner(QObject):
    """Owns the worker threads of one window. `on_error` receives the errors that no caller handles."""

    job_started = Signal(object)
    # Emitted with the result of each successful job, before its `on_success` is called.
    result_ready = Signal(object)
    _callback_posted = Signal(object)

    def __init__(self, workspace: Workspace, on_error: ErrorCallback, parent: QObject) -> None:
        super().__init__(parent)
        self.is_closed = False
        self._workspace = workspace
        self._on_error = on_error
        self._jobs_by_id: dict[int, Job] = {}
        self._job_ids = count()
        self._request_workers: list[LatestRequestWorker] = []
        self._job_executor = ThreadPoolExecutor(MAX_CONCURRENT_JOBS, "job")
        self._write_executor = ThreadPoolExecutor(1, "write")
        # Guards `_running_task_count`, and keeps `is_closed` from changing while a worker thread emits.
        self._condition = threading.Condition()
        self._running_task_count = 0
        self._callback_posted.connect(self._invoke_posted_callback, Qt.ConnectionType.QueuedConnection)

    @property
    def active_jobs(self) -> list[Job]:
        """The jobs and writes that are queued or running."""
        return list(self._jobs_by_id.values())

    @property
    def is_busy(self) -> bool:
        return bool(self._jobs_by_id) or any(worker.is_busy for worker in self._request_workers)

    def start_job[T](
        self,
        title: str,
        task: Callable[[ProgressCallback], T],
        on_success: Callable[[T], object] | None = None,
        on_error: ErrorCallback | None = None,
    ) -> Job:
        """Run `task(progress)` on a worker thread, and call `on_success` or `on_error` on the GUI thread.

        If `title` is not empty, the status bar shows the job with its progress and a Cancel button.
        """
        cancel_event = threading.Event()
        job = Job(title, cancel_event)
        job_id = self._register_job(job, on_success, on_error)
        if title:
            self.job_started.emit(job)
        progress = _ProgressReporter(cancel_event, partial(self.post_callback, self._emit_progress, job_id))
        on_outcome = partial(self._finish_job, job_id)
        self._job_executor.submit(
            self.execute_task, _get_task_name(task), partial(task, progress), on_outcome
        )
        return job

    def start_background_job(
        self, title: str, task: Callable[[ProgressCallback], object], on_error: ErrorCallback | None = None
    ) -> Job:
        """Call `start_job` for a `task` that pauses, at its progress reports, while a request is pending.

        Threads share the GIL, so the request would otherwise take several times as long.
        """
        workers, has_event_loop_run = self._request_workers, threading.Event()
        # The pages that the same change affects submit their requests in the next iteration.
        QTimer.singleShot(0, self, has_event_loop_run.set)

        @wraps(task)
        def run_task(progress: ProgressCallback) -> object:
            def report_progress(step: Message, completed_count: int, total_count: int) -> None:
                _wait_for_requests(workers)
                progress(step, completed_count, total_count)

            has_event_loop_run.wait(MAX_PRIORITY_SECONDS)
            _wait_for_requests(workers)
            return task(report_progress)

        return self.start_job(title, run_task, on_error=on_error)

    def submit_write[T](
        self,
        task: Callable[[], T],
        on_success: Callable[[T], object] | None = None,
        on_error: ErrorCallback | None = None,
    ) -> None:
        """Queue a short write. Writes run in submission order, cannot be cancelled, and survive `close`."""
        job_id = self._register_job(Job("", threading.Event()), on_success, on_error)
        on_outcome = partial(self._finish_job, job_id)
        self._write_executor.submit(self.execute_task, _get_task_name(task), task, on_outcome)

    def create_request_worker(self, on_error: ErrorCallback | None = None) -> LatestRequestWorker:
        """Create a worker for loading or ranking without a progress bar. It lives as long as the runner."""
        worker = LatestRequestWorker(self)
        worker.failed.connect(on_error or self._on_error)
        self._request_workers.append(worker)
        return worker

    def post_callback(self, callback: Callable[..., object], *arguments: object) -> None:
        """Call `callback(*arguments)` on the GUI thread, unless the runner is closed first. Thread-safe."""
        with self._condition:
            if not self.is_closed:
                self._callback_posted.emit(partial(callback, *arguments))

    def execute_task(self, task_name: str, task: Callable[[], object], on_outcome: _OutcomeCallback) -> None:
        """Run `task` on the calling worker thread, with the workspace held open, and post `on_outcome`."""
        with self._condition:
            self._running_task_count += 1
        start_time = time.monotonic()
        try:
            with self._workspace.in_use():
                result = task()
        except Exception as error:
            # Logged here, because the outcome of a discarded request or a closed runner is never delivered.
            if not isinstance(error, UserError | CancelledError):
                # The log omits message arguments, so the logger's name carries `task_name`.
                _log.getChild(task_name).error("Unexpected exception in a background job.", exc_info=error)
            self.post_callback(on_outcome, None, error)
        else:
            self.post_callback(on_outcome, result, None)
        finally:
            if time.monotonic() - start_time > _MIN_TRIMMED_TASK_SECONDS:
                trim_heap()
            with self._condition:
                self._running_task_count -= 1
                self._condition.notify_all()

    def close(self) -> None:
        """Cancel all jobs and requests without waiting for them, and wait for the queued writes.

        No callback is invoked and no job emits a signal afterwards.
        """
        with self._condition:
            self.is_closed = True
        for job in self.active_jobs:
            job.cancel()
            job.disconnect_signals()
        self._jobs_by_id.clear()
        for worker in self._request_workers:
            worker.close()
        self._job_executor.shutdown(wait=False, cancel_futures=True)
        self._write_executor.shutdown()

    def wait_for_tasks(self, timeout_seconds: float) -> bool:
        """Block until no task is running. Return False if one still is after `timeout_seconds`."""
        with self._condition:
            return self._condition.wait_for(lambda: self._running_task_count == 0, timeout_seconds)

    def _register_job(
        self, job: Job, on_success: Callable[[Any], object] | None, on_error: ErrorCallback | None
    ) -> int:
        job.succeeded.connect(self.result_ready)
        if on_success:
            job.succeeded.connect(partial(self._invoke_callback, on_success))
        job.failed.connect(partial(self._invoke_callback, on_error or self._on_error))
        job_id = next(self._job_ids)
        self._jobs_by_id[job_id] = job
        return job_id

    def _invoke_posted_callback(self, callback: Callable[[], object]) -> None:
        self._invoke_callback(callback)

    def _invoke_callback(self, callback: Callable[..., object], *arguments: object) -> None:
        if not self.is_closed:
            callback(*arguments)

    def _emit_progress(self, job_id: int, step: Message, completed_count: int, total_count: int) -> None:
        # A task's own threads may report progress after the task has returned.
        if job := self._jobs_by_id.get(job_id):
            job.progress_changed.emit(step, completed_count, total_count)

    def _finish_job(self, job_id: int, result: object, error: Exception | None) -> None:
        job = self._jobs_by_id[job_id]
        job.is_running = False
        if error is None:
            job.succeeded.emit(result)
        elif isinstance(error, CancelledError):
            job.cancelled.emit()
        else:
            job.failed.emit(error)
        # A callback may have closed the runner.
        self._jobs_by_id.pop(job_id, None)
        job.finished.emit()
        job.disconnect_signals()
