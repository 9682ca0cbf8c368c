import socket
import subprocess
import sys

import pytest

from ml_core.services.workspace import DEMO_POOL_PATH


def test_suggest_and_assign_open_no_network_connection(cli, monkeypatch):
    cli("--demo", "suggest", "-", input="warm")
    attempts = []
    monkeypatch.setattr(socket.socket, "connect", lambda *arguments: attempts.append(arguments))
    monkeypatch.setattr(socket, "getaddrinfo", lambda *arguments, **options: attempts.append(arguments))
    for command in ("suggest", "assign"):
        assert (
            cli("--demo", command, DEMO_POOL_PATH.with_name("samples.jsonl"), "--format", "csv").exit_code
            == 0
        )
    assert attempts == []


def test_suggest_reviewers_imports_neither_qt_nor_torch(indexed_demo):
    script = """
import pathlib, sys
from ml_core.domain.records import Submission
from ml_core.services.search import suggest_reviewers
from ml_core.services.workspace import Workspace
workspace = Workspace(pathlib.Path(sys.argv[1]), demo=True)
assert suggest_reviewers(workspace, Submission(title="Bridges")).suggestions
forbidden = {"PySide6", "scipy", "requests", *["torch"] * (workspace.encoder_device == "CPU")}
print(*forbidden & sys.modules.keys())
"""
    process = subprocess.run(
        [sys.executable, "-c", script, indexed_demo], capture_output=True, text=True, check=True
    )
    assert process.stdout.strip() == ""


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_workspace_loses_no_data_when_killed_while_indexing_training_or_exporting():
    command = [sys.executable, "-m", "tests.support.crash_injection", "6"]
    process = subprocess.run(
        command, cwd=DEMO_POOL_PATH.parents[2], capture_output=True, text=True, check=False
    )
    assert "Data intact after 6 kills" in process.stdout, process.stderr
