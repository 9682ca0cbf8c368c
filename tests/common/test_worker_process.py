import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from ml_core.common import logging_setup
from ml_core.common.errors import UserError
from ml_core.common.messages import Message
from ml_core.common.progress import CancelledError
from ml_core.common.worker_process import HandlerError, ResourceLimitError, WorkerCrashError, WorkerProcess

HANDLER_MODULE = "tests.support.faulty_worker"


@pytest.fixture
def worker():
    with closing(WorkerProcess(HANDLER_MODULE, timeout_seconds=30, memory_limit_mb=150)) as worker:
        yield worker


def has_exited(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE and process.num_threads() == 1
    except psutil.NoSuchProcess:
        return True


def wait_until(condition, timeout_seconds=30):
    deadline = time.monotonic() + timeout_seconds
    while not condition():
        assert time.monotonic() < deadline, f"condition is still false after {timeout_seconds=}"
        time.sleep(0.05)


def test_send_request_reuses_subprocess(worker):
    worker.start()
    assert worker.send_request("") == worker.send_request("")


@pytest.mark.parametrize(
    ("command", "error_type"),
    [("crash", WorkerCrashError), ("allocate", ResourceLimitError), ("hang", ResourceLimitError)],
)
def test_send_request_replaces_subprocess_after_failure(worker, monkeypatch, command, error_type):
    first_pid = worker.send_request("")
    with monkeypatch.context() as patch, pytest.raises(error_type):
        if command == "hang":
            patch.setattr(worker, "timeout_seconds", 0.2)
        worker.send_request(command)
    assert not psutil.pid_exists(int(first_pid))
    assert worker.send_request("") != first_pid


def test_send_request_logs_exception_in_current_data_directory(worker, tmp_path):
    logging_setup.configure_logging(tmp_path / "previous")
    worker.send_request("")
    logging_setup.configure_logging(tmp_path / "current")
    with pytest.raises(HandlerError):
        worker.send_request("raise embargoed")
    log_text = (tmp_path / "current" / "crash.log").read_text(encoding="utf-8")
    assert "KeyError" in log_text and f"{HANDLER_MODULE}:" in log_text and "embargoed" not in log_text
    assert not (tmp_path / "previous").exists()
    assert worker.send_request("").isdecimal()


def test_send_request_reraises_user_error_with_nested_message(worker):
    with pytest.raises(UserError) as exception_info:
        worker.send_request("reject a.pdf")
    expected = Message("{file}: {problem}", file="a.pdf", problem=Message("Too large."))
    assert exception_info.value.message == expected


def test_send_request_forwards_progress_and_events(worker):
    reports, events = [], []
    worker.send_request(
        "report B",
        lambda step, *counts: reports.append((str(step), *counts)),
        initial_step=Message("Step A"),
        on_event=lambda *arguments: events.append(arguments),
    )
    assert list(dict.fromkeys(reports)) == [("Step A", 0, 0), ("Step B", 1, 2)]
    assert events == [("loss", 3, 0.5)]


def test_send_request_kills_silent_subprocess_when_cancelled(worker, tmp_path):
    pid, marker_path = int(worker.send_request("")), tmp_path / "hanging"

    def cancel_when_hanging(*_):
        if marker_path.exists():
            raise CancelledError

    with pytest.raises(CancelledError):
        worker.send_request(f"hang {marker_path}", cancel_when_hanging, initial_step=Message("Step A"))
    assert not psutil.pid_exists(pid)


def test_send_request_replaces_subprocess_killed_while_idle(worker):
    first_process = psutil.Process(int(worker.send_request("")))
    first_process.kill()
    wait_until(lambda: has_exited(first_process))
    assert int(worker.send_request("")) != first_process.pid


def test_worker_process_exits_when_parent_is_killed(tmp_path):
    script = (
        "import sys; from ml_core.common.worker_process import WorkerProcess;"
        f"worker = WorkerProcess({HANDLER_MODULE!r});"
        "print(worker.send_request(''), flush=True); worker.send_request('hang ' + sys.argv[1])"
    )
    command = [sys.executable, "-c", script, tmp_path / "hanging"]
    with subprocess.Popen(command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE) as parent:
        hanging_process = psutil.Process(int(parent.stdout.readline()))
        wait_until((tmp_path / "hanging").exists)
        hanging_process.parent().kill()
        wait_until(lambda: has_exited(hanging_process))
