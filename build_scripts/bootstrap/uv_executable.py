"""Find uv, or install a private copy without changing the user's Python."""

from __future__ import annotations

import importlib.util
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

from build_scripts.bootstrap.errors import SetupError, describe_failure
from build_scripts.bootstrap.process import get_executable, print_message, run_command

_EXECUTABLE_NAME = "uv.exe" if os.name == "nt" else "uv"


def _parse_minor_version(text: str) -> tuple[int, ...]:
    match = re.search(r"(\d+)\.(\d+)", text)
    return tuple(map(int, match.groups())) if match else ()


def _is_supported(executable: Path, version: str) -> bool:
    result = run_command([executable, "--version"], quiet=True)
    return result.succeeded and _parse_minor_version(result.output) >= _parse_minor_version(version)


def has_pip() -> bool:
    """Return True if the running Python has pip."""
    return importlib.util.find_spec("pip") is not None


def ensure_uv(version: str, private_directory: Path) -> Path:
    """Return a uv of at least the minor release of `version`, from PATH or from `private_directory`.

    If there is none, `version` is installed into `private_directory`. Raises `SetupError` on failure.
    """
    private_executable = private_directory / "bin" / _EXECUTABLE_NAME
    for candidate in (shutil.which("uv"), private_executable):
        if candidate and _is_supported(Path(candidate), version):
            return Path(candidate)
    print_message(f"Installing uv {version} into {private_directory}.")
    with tempfile.TemporaryDirectory() as environment_directory:
        python = Path(sys.executable) if has_pip() else _create_pip_environment(Path(environment_directory))
        install_with_pip(python, version, private_directory)
    return private_executable


def _create_pip_environment(directory: Path) -> Path:
    """Create a virtual environment with pip in `directory`, and return its Python."""
    if not run_command([sys.executable, "-m", "venv", directory], quiet=True).succeeded:
        raise SetupError(
            "uv could not be installed, because this Python has neither pip nor venv. "
            "Install uv or, on Debian or Ubuntu, run: sudo apt-get install python3-venv"
        )
    return get_executable(directory, "python")


def install_with_pip(python: Path, version: str, target_directory: Path) -> None:
    """Install uv with `pip install --target`, which an externally managed Python also permits."""
    options = ["--quiet", "--disable-pip-version-check", "--no-input", "--no-user", "--only-binary", ":all:"]
    options += ["--upgrade", "--target", str(target_directory)]
    result = run_command(
        [python, "-m", "pip", "install", *options, f"uv=={version}"],
        {"PIP_REQUIRE_VIRTUALENV": "0", "PIP_ROOT_USER_ACTION": "ignore"},
    )
    if not result.succeeded:
        raise SetupError(f"uv could not be installed. {describe_failure(result.output)}")
