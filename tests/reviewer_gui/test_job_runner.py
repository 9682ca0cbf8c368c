import gc
import threading
import weakref
from functools import partial

import pytest
import shiboken6
from PySide6.QtCore import QEvent

from ml_core.common import logging_setup
from ml_core.common.errors import UserError
from ml_core.common.messages import Message
from ml_core.common.progress import CancelledError
from reviewer_gui import job_runner
from reviewer_gui.app_context import AppContext
from reviewer_gui.job_runner import Job
from reviewer_gui.preferences import Preferences
from reviewer_gui.status_bar import JobProgressWidget

TIMEOUT_SECONDS = 60


@pytest.fixture
def context(qapp, workspace, tmp_path):
    app_context = AppContext(workspace, Preferences(tmp_path))
    yield app_context
    app_context.close()
    assert app_context.jobs.wait_for_tasks(TIMEOUT_SECONDS)


def block_until_cancelled(progress):
    while True:
        progress(Message("Importing"), 1, 2)
        threading.Event().wait(0.002)


def raise_error(error, progress=None):
    raise error


def test_start_job_runs_task_on_worker_and_callback_on_gui_thread(qtbot, context):
    thread_ids = []
    context.jobs.start_job(
        "",
        lambda _: threading.get_ident(),
        lambda worker_id: thread_ids.extend([worker_id, threading.get_ident()]),
    )
    qtbot.waitUntil(lambda: not context.jobs.is_busy)
    assert thread_ids[0] != thread_ids[1] == threading.get_ident()


def test_status_bar_shows_progress_cancels_and_releases_job(qtbot, qapp, window):
    job = window.context.jobs.start_job("Importing", block_until_cancelled)
    widget = window.status_bar.findChild(JobProgressWidget)
    qtbot.waitUntil(lambda: widget.isVisible() and widget.progress_label.text() == "Importing · 1 of 2")
    cancellations = []
    job.cancelled.connect(lambda: cancellations.append(True))
    job_reference = weakref.ref(job)
    del job
    widget.cancel_button.click()
    qtbot.waitUntil(lambda: cancellations == [True])
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()
    assert job_reference() is None


def test_start_job_shows_user_error_as_notification(qtbot, context):
    with qtbot.waitSignal(context.notification_requested) as blocker:
        context.jobs.start_job("", partial(raise_error, UserError("Close the file.")))
    assert blocker.args[:2] == ["Close the file.", "danger"]


def test_start_job_logs_task_name_without_title_on_failure(qtbot, context, tmp_path):
    logging_setup.configure_logging(tmp_path)
    errors = []
    context.jobs.start_job("embargoed", partial(raise_error, KeyError("embargoed")), on_error=errors.append)
    qtbot.waitUntil(lambda: bool(errors))
    log_text = (tmp_path / logging_setup.LOG_FILE_NAME).read_text(encoding="utf-8")
    assert "test_job_runner.raise_error" in log_text and "embargoed" not in log_text


def test_submit_write_releases_finished_jobs_and_callbacks(qtbot, context):
    references = []
    for _ in range(200):

        def on_success(_result):
            pass

        context.jobs.submit_write(list, on_success)
        references += [weakref.ref(context.jobs.active_jobs[-1]), weakref.ref(on_success)]
    del on_success
    qtbot.waitUntil(lambda: not context.jobs.is_busy)
    assert [reference for reference in references if reference()] == []
    assert context.findChildren(Job) == []


def test_job_stays_valid_after_finishing_while_referenced(qtbot, qapp, context):
    job = context.jobs.start_job("Importing", lambda _: None)
    qtbot.waitUntil(lambda: not context.jobs.is_busy)
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    job.cancel()
    assert shiboken6.isValid(job) and not job.is_running


def test_submit_request_delivers_only_latest_result(qtbot, context):
    worker = context.jobs.create_request_worker()
    started_event, release_event = threading.Event(), threading.Event()
    executed_tasks, results = [], []
    worker.submit_request(lambda: (started_event.set(), release_event.wait()), results.append)
    started_event.wait()
    worker.submit_request(lambda: executed_tasks.append("second"), results.append)
    worker.submit_request(lambda: "third", results.append)
    release_event.set()
    qtbot.waitUntil(lambda: not worker.is_busy)
    assert (executed_tasks, results) == ([], ["third"])


def test_submit_request_ignores_cancellation(qtbot, context):
    errors = []
    worker = context.jobs.create_request_worker(errors.append)
    worker.submit_request(partial(raise_error, CancelledError()), errors.append)
    qtbot.waitUntil(lambda: not worker.is_busy)
    assert errors == []


def test_close_cancels_jobs_and_completes_writes_in_order(context):
    written_values = []
    context.jobs.start_job("", block_until_cancelled)
    for value in range(20):
        context.jobs.submit_write(partial(written_values.append, value))
    context.close()
    assert written_values == list(range(20))


def test_close_returns_and_keeps_store_open_while_job_is_stalled(qtbot, context, workspace):
    started_event, release_event = threading.Event(), threading.Event()
    read_values, delivered_results = [], []

    def read_after_stall(_progress):
        with workspace.store.transaction():
            workspace.store.set_value("test", "stored")
            started_event.set()
            release_event.wait(TIMEOUT_SECONDS)
            read_values.append(workspace.store.get_value("test", None))

    context.jobs.start_job("", read_after_stall, delivered_results.append)
    started_event.wait(TIMEOUT_SECONDS)
    context.close()
    assert not context.jobs.wait_for_tasks(0)
    release_event.set()
    assert context.jobs.wait_for_tasks(TIMEOUT_SECONDS)
    qtbot.wait(1)
    assert (read_values, delivered_results) == (["stored"], [])


def test_start_background_job_waits_for_pending_request(qtbot, context, monkeypatch):
    monkeypatch.setattr(job_runner, "MAX_PRIORITY_SECONDS", TIMEOUT_SECONDS)
    events, worker = [], context.jobs.create_request_worker()
    context.jobs.start_background_job("", lambda _: events.append("job"))
    worker.submit_request(partial(threading.Event().wait, 0.1), lambda _: None)
    worker.submit_request(lambda: events.append("request"), lambda _: None)
    qtbot.waitUntil(lambda: not context.jobs.is_busy)
    assert events == ["request", "job"]


def test_start_background_job_resumes_if_request_waits_for_it(qtbot, context, monkeypatch):
    monkeypatch.setattr(job_runner, "MAX_PRIORITY_SECONDS", 0.05)
    has_job_run, results = threading.Event(), []
    worker = context.jobs.create_request_worker()
    worker.submit_request(partial(has_job_run.wait, TIMEOUT_SECONDS), results.append)
    context.jobs.start_background_job("", lambda _: has_job_run.set())
    qtbot.waitUntil(lambda: not context.jobs.is_busy)
    assert results == [True]
