import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QLabel

from ml_core.domain.records import Person
from ml_core.domain.rules import BoardRules
from ml_core.domain.storage import CorruptDatabaseError
from ml_core.services.settings import get_settings
from ml_core.services.workspace import Workspace
from ml_core.store import backups
from reviewer_gui import localization
from reviewer_gui.application import ApplicationController
from reviewer_gui.navigator import PageId
from reviewer_gui.pages.sources.setup_wizard import SetupWizard
from reviewer_gui.pages.welcome import WelcomePage


@pytest.fixture
def create_controller(qapp):
    controllers = []

    def create_and_register(data_directory):
        controllers.append(ApplicationController(qapp, data_directory))
        controllers[-1].preferences["language"] = "en"
        return controllers[-1]

    yield create_and_register
    for controller in controllers:
        controller.close(timeout_seconds=120)
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    localization.install_language("en")


@pytest.fixture
def dialog_texts(handle_next_dialog):
    """The texts of the next dialog, which is accepted."""
    texts = []
    handle_next_dialog(
        lambda dialog: (texts.extend(label.text() for label in dialog.findChildren(QLabel)), dialog.accept())
    )
    return texts


def create_pool_with_backup(data_directory):
    with closing(Workspace(data_directory)) as workspace:
        workspace.store.add_records([Person(name="Ada Roth")], "test")
        backups.create_daily_backup(workspace.store)


def test_welcome_page_opens_demo_and_setup_returns_to_own_pool(
    qtbot, create_controller, demo, wait_until_idle
):
    controller = create_controller(demo.data_directory.parent)
    assert controller.open_workspace(demo=False)
    assert isinstance(controller.window.current_page, WelcomePage)
    controller.window.current_page.demo_button.click()
    qtbot.waitUntil(lambda: controller.window.context.workspace.is_demo)
    wait_until_idle(controller.window)
    assert controller.window.leave_demo_button.isVisible()
    controller.window.context.navigator.setup_requested.emit()
    qtbot.waitUntil(lambda: not controller.window.context.workspace.is_demo)
    assert controller.window.context.workspace.store.is_empty()
    wait_until_idle(controller.window)
    controller.window.findChild(SetupWizard).reject()


def test_language_selector_recreates_window(qtbot, create_controller, tmp_path):
    controller = create_controller(tmp_path)
    controller.open_workspace(demo=False)
    controller.window.navigate_to_page(PageId.SETTINGS).language_selector.option_buttons["de"].click()
    qtbot.waitUntil(lambda: controller.window.current_page.accessibleName() == "Einstellungen")


def test_open_workspace_fails_while_other_window_holds_lock(create_controller, tmp_path, dialog_texts):
    first_controller, second_controller = create_controller(tmp_path), create_controller(tmp_path)
    assert first_controller.open_workspace(demo=False)
    assert not second_controller.open_workspace(demo=False)
    assert "already open" in dialog_texts[1]
    first_controller.close()
    assert second_controller.open_workspace(demo=False)


def test_open_workspace_restores_backup_of_corrupt_database(create_controller, tmp_path, dialog_texts):
    create_pool_with_backup(tmp_path)
    (tmp_path / "pool.sqlite").write_bytes(b"damaged" * 1000)
    controller = create_controller(tmp_path)
    assert controller.open_workspace(demo=False)
    assert "last automatic backup" in dialog_texts[1]
    assert controller.window.context.workspace.store.find_reviewer_keys("Ada Roth")


def test_report_uncaught_error_restores_backup_of_open_pool(qtbot, create_controller, tmp_path, dialog_texts):
    create_pool_with_backup(tmp_path)
    controller = create_controller(tmp_path)
    controller.open_workspace(demo=False)
    old_workspace = controller.window.context.workspace
    controller.report_uncaught_error(CorruptDatabaseError(old_workspace.data_directory))
    qtbot.waitUntil(lambda: old_workspace.is_closed and controller.window is not None, timeout=120_000)
    assert "last automatic backup" in dialog_texts[1]
    assert controller.window.context.workspace.store.find_reviewer_keys("Ada Roth")


def test_open_workspace_rejects_newer_database_without_modifying_it(
    create_controller, tmp_path, dialog_texts
):
    create_pool_with_backup(tmp_path)
    with closing(sqlite3.connect(tmp_path / "pool.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 999")
    expected_bytes = (tmp_path / "pool.sqlite").read_bytes()
    assert not create_controller(tmp_path).open_workspace(demo=False)
    assert "newer" in dialog_texts[1]
    assert (tmp_path / "pool.sqlite").read_bytes() == expected_bytes


def test_report_uncaught_error_shows_log_without_thesis_text(
    qtbot, create_controller, tmp_path, dialog_texts
):
    def rank_abstract(abstract):
        try:
            return {}[abstract]
        except KeyError as error:
            raise ValueError(abstract) from error

    controller = create_controller(tmp_path)
    with pytest.raises(ValueError) as exception_info:
        rank_abstract("embargoed finding")
    controller.report_uncaught_error(exception_info.value)
    qtbot.waitUntil(lambda: bool(dialog_texts))
    log_text = (tmp_path / "crash.log").read_text(encoding="utf-8")
    assert str(tmp_path / "crash.log") in dialog_texts
    assert "ValueError" in log_text and "KeyError" in log_text and ".rank_abstract" in log_text
    assert "embargoed" not in log_text


def test_close_logs_undelivered_write_error_in_open_pool(create_controller, demo):
    controller = create_controller(demo.data_directory.parent)
    controller.open_workspace(demo=False)
    controller.open_workspace(demo=True)
    controller.window.context.jobs.submit_write(lambda: {}["embargoed"])
    controller.close()
    log_text = (demo.data_directory / "crash.log").read_text(encoding="utf-8")
    assert "KeyError" in log_text and "embargoed" not in log_text
    assert not (demo.data_directory.parent / "crash.log").exists()


def run_python(code, *arguments, **environment):
    env = {name: value for name, value in (os.environ | environment).items() if value}
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.run(command, env=env, capture_output=True, encoding="utf-8", timeout=120)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can be without a display.")
def test_main_suggests_command_without_display():
    code = "from reviewer_gui.entry_point import main; main()"
    result = run_python(code, "--demo", DISPLAY="", WAYLAND_DISPLAY="", QT_QPA_PLATFORM="")
    assert result.returncode == 1
    assert result.stderr.count("\n") == 1 and "thesis-reviewers --demo suggest" in result.stderr


def test_capture_native_crashes_yields_dump_at_next_start(tmp_path):
    code = """
import os, pathlib, sys
from reviewer_gui.error_handler import capture_native_crashes
with capture_native_crashes(pathlib.Path(sys.argv[1])) as log_path:
    abstract = "embargoed finding"
    print(log_path.read_text()) if log_path else os.abort()
"""
    assert run_python(code, str(tmp_path)).returncode != 0
    crash_dump = run_python(code, str(tmp_path)).stdout
    assert "line 6" in crash_dump and "embargoed" not in crash_dump
    assert not (tmp_path / "running.log").exists()


FIRST_PAINT_SCRIPT = """
import sys
from PySide6.QtWidgets import QApplication
from reviewer_gui.change_notifier import ChangeNotifier
from reviewer_gui.entry_point import main

ChangeNotifier.update_index = lambda self: (print(*sys.modules), QApplication.closeAllWindows())
main()
"""


def test_main_paints_window_before_importing_large_libraries(tmp_path):
    result = run_python(FIRST_PAINT_SCRIPT, "--data", str(tmp_path), "--demo")
    module_names = set(result.stdout.split())
    assert result.returncode == 0 and "reviewer_gui.pages.search.page" in module_names
    large_libraries = {"onnxruntime", "scipy", "torch", "matplotlib", "requests", "openpyxl", "reportlab"}
    assert not module_names & large_libraries


def test_search_page_imports_without_numpy():
    script = "import sys, reviewer_gui.application, reviewer_gui.pages.search.page; print(*sys.modules)"
    result = run_python(script)
    assert result.returncode == 0 and "numpy" not in result.stdout.split()


STALLED_TASKS_SCRIPT = """
import threading
from functools import partial
from PySide6.QtWidgets import QApplication
from ml_core.domain.rules import BoardRules
from ml_core.domain.storage import CorruptDatabaseError
from ml_core.services.settings import update_setting
from reviewer_gui.change_notifier import ChangeNotifier
from reviewer_gui.entry_point import main

def close_with_stalled_tasks(notifier):
    jobs, barrier = notifier._jobs, threading.Barrier(3)
    def block_forever(progress=None):
        barrier.wait()
        threading.Event().wait()
    jobs.start_job("", block_forever)
    jobs.create_request_worker().submit_request(block_forever, print)
    barrier.wait()
    for max_load in range(1, 51):
        jobs.submit_write(partial(update_setting, notifier._workspace, BoardRules, "max_load", max_load))
    QApplication.closeAllWindows()

ChangeNotifier.update_index = close_with_stalled_tasks
main()
"""


def test_main_saves_queued_writes_and_exits_despite_stalled_tasks(tmp_path):
    result = run_python(STALLED_TASKS_SCRIPT, "--data", str(tmp_path))
    assert result.returncode == 0, result.stderr
    assert not (tmp_path / "running.log").exists() and not (tmp_path / "window.lock").exists()
    with closing(Workspace(tmp_path)) as workspace:
        assert get_settings(workspace, BoardRules).max_load == 50
