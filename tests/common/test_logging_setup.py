import ast
import logging
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest

from ml_core.cli import main
from ml_core.common import logging_setup

ROOT = Path(__file__).parents[2]
SECRET = "embargoed finding"
WRITER_SCRIPT = """
import logging, pathlib, sys
from ml_core.common import logging_setup
logging_setup.MAX_LOG_BYTES = int(sys.argv[2])
logging_setup.configure_logging(pathlib.Path(sys.argv[1]))
for _ in range(50):
    logging.getLogger("ml_core.test").error("Concurrent entry.")
"""


def read_log(directory):
    return (directory / "crash.log").read_text(encoding="utf-8")


def test_configure_logging_omits_runtime_text(tmp_path):
    logging_setup.configure_logging(tmp_path)
    error = ExceptionGroup(SECRET, [KeyError(SECRET), OSError(SECRET, SECRET), OSError(28, SECRET, SECRET)])
    error.add_note(SECRET)
    logging.getLogger("library").warning(SECRET, stack_info=True)
    logging.getLogger("ml_core.test").error("Failed on %s.", SECRET, exc_info=error)
    log_text = read_log(tmp_path)
    assert SECRET not in log_text
    for expected in ("WARNING library at test_logging_setup:", "Failed on", "KeyError", "errno 28"):
        assert expected in log_text


def test_product_log_messages_are_string_literals():
    messages = [
        (path.name, node.args[0])
        for package in ("ml_core", "reviewer_gui")
        for path in (ROOT / package).rglob("*.py")
        if b"getLogger(__name__)" in (source := path.read_bytes())
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Call)
        and node.args
        and getattr(node.func, "attr", "") in ("warning", "error", "exception", "critical")
    ]
    assert messages
    assert [name for name, message in messages if not isinstance(message, ast.Constant)] == []


def test_write_crash_log_keeps_two_files_of_bounded_size(tmp_path, monkeypatch):
    monkeypatch.setattr(logging_setup, "MAX_LOG_BYTES", 1000)
    for _ in range(50):
        logging_setup.write_crash_log(ValueError(), tmp_path)
    sizes = {path.name: path.stat().st_size for path in tmp_path.glob("*.log")}
    assert sizes.keys() == {"crash.log", "crash.1.log"} and max(sizes.values()) < 1300


def test_write_crash_log_appends_when_rename_is_denied(tmp_path, monkeypatch):
    monkeypatch.setattr(logging_setup, "MAX_LOG_BYTES", 1)
    monkeypatch.setattr(Path, "replace", Mock(side_effect=PermissionError))
    for _ in range(3):
        logging_setup.write_crash_log(ValueError(), tmp_path)
    assert read_log(tmp_path).count("ValueError") == 3


def test_write_crash_log_uses_temporary_directory_when_unwritable(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    (tmp_path / "file").touch()
    logging_setup.configure_logging(tmp_path / "file" / "data")
    logging.getLogger("ml_core.test").error("Dropped without an exception.")
    assert "ValueError" in read_log(logging_setup.write_crash_log(ValueError()).parent)


def test_configure_logging_loses_no_entry_with_concurrent_rotation(tmp_path):
    command = [sys.executable, "-c", WRITER_SCRIPT, tmp_path]
    subprocess.run([*command, "1000000"], cwd=ROOT, check=True)
    # Four times 50 entries exceed this limit exactly once.
    max_bytes = str(len(read_log(tmp_path)) * 5 // 2)
    writers = [subprocess.Popen([*command, max_bytes], cwd=ROOT) for _ in range(3)]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    counts = [path.read_text(encoding="utf-8").count("Concurrent entry.") for path in tmp_path.glob("*.log")]
    assert len(counts) == 2 and sum(counts) == 200


@pytest.mark.parametrize(("options", "subdirectory"), [([], ""), (["--demo"], "demo")])
def test_main_logs_crash_in_selected_data_directory(tmp_path, monkeypatch, options, subdirectory):
    monkeypatch.setattr("ml_core.services.workspace.Workspace", Mock(side_effect=ValueError(SECRET)))
    arguments = ["--data", str(tmp_path), *options, "backup", str(tmp_path / "backup.sqlite")]
    monkeypatch.setattr(sys, "argv", ["thesis-reviewers", *arguments])
    with pytest.raises(SystemExit) as exit_info:
        main()
    assert str(tmp_path / subdirectory / "crash.log") in exit_info.value.code
    log_text = read_log(tmp_path / subdirectory)
    assert "ValueError" in log_text and SECRET not in log_text
