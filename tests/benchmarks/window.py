"""Time the window: its start, the latency from text to painted cards, and its longest stall in each job.

xvfb-run -a python -m tests.benchmarks.window DATA THESES.jsonl [--demo]

DATA is an indexed data directory, which is copied first. The last abstracts of THESES are pasted, its last
100 theses are imported into the pool (not with --demo), and the 200 before them get boards. Linux only.
"""

import json
import re
import shutil
import subprocess
import sys
import time
from collections import deque
from functools import partial
from itertools import cycle, pairwise
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import click
import psutil
from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtWidgets import QApplication

from ml_core.common import runtime
from ml_core.common.paths import SAMPLE_PDF_PATH
from ml_core.services.pool_transfer import create_backup, export_pool
from ml_core.services.submissions import delete_submissions
from reviewer_gui.application import ApplicationController, configure_application
from reviewer_gui.navigator import PageId
from reviewer_gui.pages.theses.page import ThesesPage
from tests.benchmarks.measurement import write_json_lines

START_COUNT = 5
PASTE_COUNT = 40
WARM_UP_PASTE_COUNT = 3
IMPORTED_THESIS_COUNT = 100
REGISTERED_THESIS_COUNT = 200
TICK_INTERVAL_MS = 2
# One job may start the next, so the window counts as idle only after this many consecutive idle ticks.
IDLE_TICK_COUNT = 20
TIMEOUT_SECONDS = 900

# Runs the console script, and prints the time at which the painted window first accepts input.
START_SCRIPT = """
import os, time
from reviewer_gui.change_notifier import ChangeNotifier
ChangeNotifier.update_index = lambda _: (print(time.time(), flush=True), os._exit(0))
from reviewer_gui.entry_point import main
main()
"""


def time_start(data_directory, is_demo):
    start_time = time.time()
    command = [sys.executable, "-c", START_SCRIPT, "--data", str(data_directory), *["--demo"] * is_demo]
    output = subprocess.run(command, capture_output=True, check=True, timeout=TIMEOUT_SECONDS).stdout
    return float(output) - start_time


def pop_peak_memory_mb():
    """Return the peak resident memory since the previous call, and reset it."""
    status_text = Path("/proc/self/status").read_text(encoding="ascii")
    Path("/proc/self/clear_refs").write_text("5", encoding="ascii")
    return int(re.search(r"VmHWM:\s*(\d+)", status_text)[1]) * 1024 / 1e6


def wait_until(predicate):
    """Run the event loop until `predicate()` is true, and return its longest stall in milliseconds."""
    event_loop, tick_times = QEventLoop(), [time.perf_counter()]

    def record_tick():
        tick_times.append(time.perf_counter())
        if predicate():
            event_loop.quit()
        elif tick_times[-1] - tick_times[0] > TIMEOUT_SECONDS:
            event_loop.exit(1)

    timer = QTimer(interval=TICK_INTERVAL_MS, timerType=Qt.TimerType.PreciseTimer, timeout=record_tick)
    timer.start()
    exit_code = event_loop.exec()
    timer.stop()
    if exit_code:
        raise TimeoutError(f"predicate was still false after TIMEOUT_SECONDS={TIMEOUT_SECONDS}")
    return 1000 * max(later - earlier for earlier, later in pairwise(tick_times))


def measure_longest_stall(window, action=lambda: None, on_tick=lambda: None):
    """Run `action` and its jobs, accepting each dialog, and return the longest stall in milliseconds."""
    idle_tick_count = 0

    def is_idle():
        nonlocal idle_tick_count
        on_tick()
        is_busy, dialog = window.context.jobs.is_busy, QApplication.activeModalWidget()
        if dialog and not is_busy:
            dialog.accept()
        idle_tick_count = 0 if is_busy or dialog else idle_tick_count + 1
        return idle_tick_count > IDLE_TICK_COUNT

    QTimer.singleShot(0, action)
    return wait_until(is_idle)


def time_action(window, action):
    """Return a report of the time until the Theses page lists the result, and until all jobs have ended."""
    page = window.findChild(ThesesPage)
    previous_listing = page and page.period_listing
    start_time, listing_seconds = time.perf_counter(), []

    def record_listing():
        if page and page.period_listing is not previous_listing and not listing_seconds:
            page.table.viewport().repaint()
            listing_seconds.append(time.perf_counter() - start_time)

    stall_ms = measure_longest_stall(window, action, record_listing)
    listed_text = f"listed after {listing_seconds[0]:.2f} s, " if listing_seconds else ""
    return (
        f"{listed_text}idle after {time.perf_counter() - start_time:.1f} s, longest stall {stall_ms:.0f} ms"
    )


def time_paste(window, text):
    """Return the milliseconds from pasting `text` to the painted cards."""
    page = window.navigate_to_page(PageId.SEARCH)
    abstract_edit, results_view = page.submission_form.abstract_edit, page.results_view
    measure_longest_stall(window, abstract_edit.selectAll)
    previous_result, start_time = results_view.search_result, time.perf_counter()
    abstract_edit.insertPlainText(text)
    wait_until(lambda: results_view.search_result is not previous_result and results_view.cards)
    QApplication.processEvents()
    return 1000 * (time.perf_counter() - start_time)


def create_actions(window, theses, working_directory):
    """Return the actions of one period by name. File dialogs and confirmations are skipped."""
    workspace, jobs = window.context.workspace, window.context.jobs
    open_theses_page = partial(window.navigate_to_page, PageId.THESES)
    pool_table_path, period_table_path = working_directory / "new.jsonl", working_directory / "period.jsonl"
    imported_rows = [
        thesis | {"id": f"new{index}", "title": f"On {thesis['title']}"}
        for index, thesis in enumerate(theses[-IMPORTED_THESIS_COUNT:])
    ]
    reviewer_names = [reviewer.person.name for reviewer in workspace.store.get_reviewers().values()]
    registered_rows = [
        {"title": thesis["title"], "abstract": thesis["abstract"], "supervisors": [supervisor_name]}
        for thesis, supervisor_name in zip(
            (theses[:-IMPORTED_THESIS_COUNT] or theses)[-REGISTERED_THESIS_COUNT:], cycle(reviewer_names)
        )
    ]
    write_json_lines(pool_table_path, imported_rows)
    write_json_lines(period_table_path, registered_rows)

    def delete_listed_theses():
        submission_ids = [row.saved_submission.id for row in open_theses_page().table.rows]
        assert len(submission_ids) == len(registered_rows), f"the period lists {len(submission_ids)} theses"
        jobs.start_job("Deleting", lambda _: delete_submissions(workspace, submission_ids))

    actions = {"Reading a PDF": lambda: window.navigate_to_page(PageId.SEARCH).load_file(SAMPLE_PDF_PATH)}
    # The demo pool accepts no imports.
    if not workspace.is_demo:
        actions[f"Adding {len(imported_rows)} theses to the pool"] = partial(
            window.import_files, [pool_table_path]
        )
    for page_id in (PageId.REVIEWERS, PageId.SOURCES, PageId.SETTINGS, PageId.THESES):
        actions[f"Opening {page_id}"] = partial(window.navigate_to_page, page_id)
    return actions | {
        f"Registering {len(registered_rows)} theses": lambda: open_theses_page().handle_dropped_files(
            [period_table_path]
        ),
        "Proposing their boards": lambda: open_theses_page().propose_button.click(),
        "Confirming them": lambda: open_theses_page().confirm_all_button.click(),
        "Deleting them": delete_listed_theses,
        "Backup": partial(
            jobs.start_job, "Backup", partial(create_backup, workspace, working_directory / "copy.sqlite")
        ),
        "Export of the pool": partial(
            jobs.start_job, "Export", partial(export_pool, workspace, working_directory / "pool.reviewers")
        ),
    }


def report_window(window, theses, working_directory):
    window.resize(1366, 700)
    print(f"Longest stall, loading the ranker: {measure_longest_stall(window):.0f} ms")
    abstracts = [thesis["abstract"] for thesis in theses if thesis.get("abstract")]
    all_latencies = [time_paste(window, text) for text in abstracts[-PASTE_COUNT - WARM_UP_PASTE_COUNT :]]
    latencies = sorted(all_latencies[WARM_UP_PASTE_COUNT:])
    p95_latency = latencies[round(0.95 * (len(latencies) - 1))]
    print(f"Text to painted cards: median {median(latencies):.0f} ms, p95 {p95_latency:.0f} ms")
    print(f"Memory, searching: {psutil.Process().memory_info().rss / 1e6:.0f} MB")
    for name, action in create_actions(window, theses, working_directory).items():
        timing = time_action(window, action)
        # The libraries' code and the index's base, which the system can drop and read again.
        file_mb = psutil.Process().memory_info().shared / 1e6
        print(
            f"{name}: {timing}, peak memory {pop_peak_memory_mb():.0f} MB ({file_mb:.0f} MB are mapped files)"
        )


@click.command(help=__doc__)
@click.argument("source_directory", metavar="DATA", type=Path)
@click.argument("theses_path", type=Path)
@click.option("--demo", "is_demo", is_flag=True)
def main(source_directory, theses_path, is_demo):
    # The rest of the corpus, and pytest, which numpy imports if it exists, are not the product's memory.
    with theses_path.open(encoding="utf-8") as file:
        theses = list(map(json.loads, deque(file, IMPORTED_THESIS_COUNT + REGISTERED_THESIS_COUNT)))
    sys.modules["pytest"] = None
    with TemporaryDirectory() as temporary_directory:
        data_directory = shutil.copytree(source_directory, Path(temporary_directory, "data"))
        start_seconds = median(time_start(data_directory, is_demo) for _ in range(START_COUNT))
        print(f"Start to usable window: median {start_seconds:.2f} s")
        # These are the steps of `entry_point.open_main_window`, without its event loop.
        runtime.tune_interpreter_for_gui()
        app = QApplication([])
        configure_application(app)
        controller = ApplicationController(app, data_directory)
        controller.open_workspace(is_demo)
        try:
            report_window(controller.window, theses, Path(temporary_directory))
        finally:
            controller.close(TIMEOUT_SECONDS)


if __name__ == "__main__":
    main()
