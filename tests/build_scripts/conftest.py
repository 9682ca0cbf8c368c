"""Provide a loopback package index and a minimal checkout, to run the setup with the real uv and pip."""

import hashlib
import os
import socket
import sys
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from build_scripts.bootstrap import project_environment
from build_scripts.bootstrap.project_environment import ProjectEnvironment

PYPROJECT = """
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]

[project]
name = "thesis-reviewers"
dynamic = ["version"]
dependencies = ["library"]
optional-dependencies = { train = ["torch"], dev = [] }
"""
BUILD_BACKEND = """
import os, shutil

def build_editable(directory, *arguments, **options):
    return os.path.basename(shutil.copy("thesis_reviewers-1-py3-none-any.whl", directory))
"""


def write_wheel(directory, name, version, *, tag="py3-none-any", metadata="", files=()):
    path = directory / f"{name}-{version}-{tag}.whl"
    info = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{metadata}"
        )
        wheel.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n")
        for source, archive_name in files:
            wheel.write(source, archive_name)
        wheel.writestr(f"{info}/RECORD", "".join(f"{member},,\n" for member in wheel.namelist()))
    return path


class IndexHandler(SimpleHTTPRequestHandler):
    def send_head(self):
        self.server.request_count += 1
        if self.server.error_status:
            return self.send_error(self.server.error_status)
        return super().send_head()

    def log_message(self, *arguments):
        pass


class PackageIndex(ThreadingHTTPServer):
    def __init__(self, directory):
        super().__init__(("127.0.0.1", 0), partial(IndexHandler, directory=directory))
        self.directory = directory
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.request_count = 0
        self.error_status = None

    def add_package(self, name, version, **options):
        directory = self.directory / name
        directory.mkdir(parents=True, exist_ok=True)
        path = write_wheel(directory, name, version, **options)
        digest = hashlib.sha256(path.read_bytes()).hexdigest()
        with (directory / "index.html").open("a", encoding="utf-8") as page:
            page.write(f'<a href="{path.name}#sha256={digest}">{path.name}</a>\n')
        return path


@pytest.fixture
def refusing_url():
    with socket.socket() as bound_socket:
        bound_socket.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{bound_socket.getsockname()[1]}"


@pytest.fixture
def package_index(tmp_path, monkeypatch, refusing_url):
    """The only index in pip's configuration. Requests to other hosts go to a proxy that refuses them."""
    for name in list(os.environ):
        if name.upper().startswith(("PIP_", "UV_", "PYTHONPATH")) or name.upper().endswith("_PROXY"):
            monkeypatch.delenv(name)
    with PackageIndex(tmp_path / "index") as server:
        variables = {
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_INDEX_URL": server.url,
            "PIP_NO_CACHE_DIR": "1",
            "PIP_RETRIES": "0",
            "UV_NO_CONFIG": "1",
            "UV_CACHE_DIR": tmp_path / "uv-cache",
            "UV_PYTHON_INSTALL_DIR": tmp_path / "uv-python",
            "UV_PYTHON_INSTALL_MIRROR": refusing_url,
            "UV_HTTP_RETRIES": "0",
            "HTTP_PROXY": refusing_url,
            "HTTPS_PROXY": refusing_url,
            "NO_PROXY": "127.0.0.1",
            "PATH": Path(sys.executable).parent,
        }
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def environment(tmp_path, package_index, monkeypatch):
    """The environment of a checkout that pins library 1.0 and torch 2.0. The index has newer versions."""
    root = tmp_path / "Jürgen Müller"
    root.mkdir()
    files = {
        "pyproject.toml": PYPROJECT,
        "backend.py": BUILD_BACKEND,
        ".python-version": f"{sys.version_info.major}.{sys.version_info.minor}\n",
        "requirements.txt": "library==1.0\ntorch==2.0\nuv==0.14.1\n",
    }
    for name, content in files.items():
        (root / name).write_text(content, encoding="utf-8")
    metadata = "Requires-Dist: library\nProvides-Extra: train\nRequires-Dist: torch; extra == 'train'\n"
    write_wheel(root, "thesis_reviewers", "1", metadata=metadata)
    for name, version in [("library", "1.0"), ("library", "2.0"), ("torch", "2.0"), ("torch", "3.0")]:
        package_index.add_package(name, version)
    monkeypatch.setattr(project_environment, "has_torch_only_gpu", lambda: False)
    return ProjectEnvironment(root)
