import importlib.metadata
import os
import shutil
import sys
from pathlib import Path

import pytest
from packaging.tags import platform_tags

from build_scripts.bootstrap import uv_executable
from build_scripts.bootstrap.errors import SetupError
from build_scripts.bootstrap.process import run_command
from build_scripts.bootstrap.uv_executable import ensure_uv

VERSION = importlib.metadata.version("uv")
EXECUTABLE = Path(shutil.which("uv", path=Path(sys.executable).parent))


@pytest.fixture
def uv_wheel(package_index, monkeypatch):
    """A wheel of the real uv on the index, after one for another platform. PATH has no uv."""
    monkeypatch.setenv("PATH", "")
    package_index.add_package("uv", VERSION, tag="py3-none-manylinux_2_17_s390x")
    platform_tag = next(tag for tag in platform_tags() if not tag.startswith("linux"))
    files = [(EXECUTABLE, f"uv-{VERSION}.data/scripts/{EXECUTABLE.name.lower()}")]
    return package_index.add_package("uv", VERSION, tag=f"py3-none-{platform_tag}", files=files)


@pytest.fixture(params=[True, False], ids=["with_pip", "without_pip"])
def pip_availability(request, monkeypatch):
    monkeypatch.setattr(uv_executable, "has_pip", lambda: request.param)


def test_ensure_uv_returns_executable_on_path(package_index, tmp_path):
    assert ensure_uv(VERSION, tmp_path / "private") == EXECUTABLE
    assert not (tmp_path / "private").exists()


def test_ensure_uv_installs_private_copy_once(uv_wheel, package_index, pip_availability, tmp_path):
    executable = ensure_uv(VERSION, tmp_path / "private")
    assert executable.is_relative_to(tmp_path / "private")
    assert VERSION in run_command([executable, "--version"], quiet=True).output
    package_index.error_status = 503
    assert ensure_uv(VERSION, tmp_path / "private") == executable


@pytest.mark.skipif(os.name == "nt", reason="the outdated uv is a shell script")
def test_ensure_uv_ignores_outdated_executable_on_path(uv_wheel, package_index, tmp_path, monkeypatch):
    (tmp_path / "uv").write_text("#!/bin/sh\necho uv 0.4.30", encoding="utf-8")
    (tmp_path / "uv").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    executable = ensure_uv(VERSION, tmp_path / "private")
    assert executable.is_relative_to(tmp_path / "private")


def test_ensure_uv_rejects_wheel_with_wrong_hash(uv_wheel, package_index, pip_availability, tmp_path):
    with uv_wheel.open("ab") as file:
        file.write(b"\0")
    with pytest.raises(SetupError, match="wrong checksum"):
        ensure_uv(VERSION, tmp_path / "private")
    assert not (tmp_path / "private").exists()


def test_ensure_uv_names_cause_when_index_is_unreachable(
    package_index, refusing_url, pip_availability, tmp_path, monkeypatch
):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("PIP_INDEX_URL", refusing_url)
    monkeypatch.setenv("PIP_RETRIES", "1")
    with pytest.raises(SetupError, match="server is unreachable"):
        ensure_uv(VERSION, tmp_path / "private")
