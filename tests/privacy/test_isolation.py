import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PRINT_ENVIRONMENT = "import json, os, sys, {module}; print(json.dumps([dict(os.environ), list(sys.modules)]))"


@pytest.fixture(scope="module")
def reports(isolation_monitor):
    output, _ = isolation_monitor.communicate()
    assert isolation_monitor.returncode == 0
    return json.loads(output)


@pytest.mark.parametrize("workload", ["cli", "window"])
def test_main_opens_no_connection_and_writes_only_own_files(reports, workload):
    report = reports[workload]
    assert report["exit_code"] == 0, report["stderr"]
    assert "Maria Huber" in report["stdout"]
    for finding in ("proxy_connections", "network_calls", "foreign_files", "write_calls"):
        assert report[finding] == [], finding


def test_monitor_detects_connection_and_file_of_control_process(reports):
    report = reports["control"]
    assert "403" in report["stdout"]
    assert report["proxy_connections"] == ["GET /control HTTP/1.1"]
    assert report["foreign_files"] == ["device-id"]


def test_monitor_traces_system_calls_of_control_process(reports):
    report = reports["control"]
    if not report["is_traced"]:
        pytest.skip("needs strace to see connections that bypass the proxy")
    assert "127.0.0.1" in report["network_calls"][0]
    assert "device-id" in report["write_calls"][0]


def import_in_subprocess(module, *options, **variables):
    """Return the environment and the loaded modules after `import module`."""
    environment = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    command = [sys.executable, *options, "-c", PRINT_ENVIRONMENT.format(module=module)]
    return json.loads(subprocess.check_output(command, env=environment | variables, cwd=ROOT))


@pytest.mark.parametrize(
    ("module", "options"),
    [
        ("ml_core", ["-S"]),
        ("ml_core.cli", []),
        ("ml_core.common.worker_process", []),
        ("reviewer_gui.application", []),
        ("reviewer_gui.entry_point", []),
    ],
)
def test_configure_environment_overrides_telemetry_opt_in(module, options):
    opt_in = {"ORT_DISABLE_TELEMETRY": "0", "HF_HUB_DISABLE_TELEMETRY": "0"}
    environment, modules = import_in_subprocess(module, *options, **opt_in)
    assert [environment[name] for name in opt_in] == ["1", "1"]
    assert "onnxruntime" not in modules


def test_configure_environment_keeps_existing_hub_directory(tmp_path):
    environment, _ = import_in_subprocess("ml_core", XDG_CACHE_HOME=str(tmp_path))
    assert "thesis-reviewers" in Path(environment["HF_HOME"]).parts
    (tmp_path / "huggingface").mkdir()
    environment, _ = import_in_subprocess("ml_core", XDG_CACHE_HOME=str(tmp_path))
    assert Path(environment["HF_HOME"]) == tmp_path / "huggingface"
