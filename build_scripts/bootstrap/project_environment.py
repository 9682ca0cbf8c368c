"""The checkout's `.venv`: the Python of `.python-version`, with the versions of `requirements.txt`."""

from __future__ import annotations

import hashlib
import os
import platform
import re
import sys
import sysconfig
from functools import cached_property
from pathlib import Path

from build_scripts.bootstrap import pip_config, uv_executable
from build_scripts.bootstrap.errors import SetupError, describe_failure
from build_scripts.bootstrap.process import CommandResult, get_executable, print_message, run_command

OPTIONAL_EXTRAS = frozenset({"dev", "train"})
# A library without a wheel fails at once instead of being compiled. Only the project itself is built.
_WHEELS_ONLY = ("--only-binary", ":all:", "--no-binary", "thesis-reviewers")
# An unreachable PyTorch index must not delay the fallback to the default build.
_FAIL_FAST = {"UV_HTTP_RETRIES": "1", "UV_HTTP_CONNECT_TIMEOUT": "4", "UV_HTTP_TIMEOUT": "15"}


def has_torch_only_gpu() -> bool:
    """Return True if there is a GPU that only torch supports. On Windows, DirectML supports all GPUs."""
    if platform.system() == "Darwin":
        return platform.machine() == "arm64"
    return platform.system() == "Linux" and run_command(["nvidia-smi", "--list-gpus"], quiet=True).succeeded


class ProjectEnvironment:
    """The virtual environment of the checkout at `root`.

    Its state file lists the digest of the last installation's inputs, the extras, and other completed
    steps. While it is current, no subprocess is started and the network is not used.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self.directory = root / ".venv"
        self.python = get_executable(self.directory)
        self.python_version = (root / ".python-version").read_text(encoding="utf-8").strip()
        self.requirements_path = root / "requirements.txt"
        self._state_path = self.directory / "set-up.txt"

    def get_pinned_version(self, package: str) -> str:
        """Return the version of `package` in requirements.txt."""
        requirements = self.requirements_path.read_text(encoding="utf-8")
        versions: dict[str, str] = dict(re.findall(r"^([\w.-]+)==(\S+)", requirements, re.MULTILINE))
        return versions[package]

    def read_state(self) -> set[str]:
        """Return the entries of the state file."""
        if not self._state_path.exists():
            return set()
        return set(self._state_path.read_text(encoding="utf-8").split())

    def write_state(self, entries: set[str]) -> None:
        """Replace the entries of the state file."""
        self._state_path.write_text(" ".join(sorted(entries)), encoding="utf-8")

    def has_required_python(self) -> bool:
        """Return True if the environment's interpreter exists and has the minor version `python_version`."""
        config_path = self.directory / "pyvenv.cfg"
        if not (self.python.exists() and config_path.exists()):
            return False
        config = dict(re.findall(r"^(\w+) = (.*)", config_path.read_text("utf-8", "replace"), re.MULTILINE))
        version = config.get("version_info", config.get("version", ""))
        # On Windows, `python` is a launcher that remains when the base interpreter is uninstalled.
        return f"{version}.".startswith(f"{self.python_version}.") and Path(config.get("home", "")).is_dir()

    def synchronize(self, extras: set[str]) -> None:
        """Create or update the environment with `extras` and its previous extras.

        Raises `SetupError` on failure, unless a previous installation with `extras` is still usable.
        """
        state = self.read_state()
        if not self.has_required_python():
            self._create()
            state &= OPTIONAL_EXTRAS
            self.write_state(state)
        digest = self._compute_digest()
        if {digest, *extras} <= state:
            return
        all_extras = extras | (state & OPTIONAL_EXTRAS) | ({"train"} if has_torch_only_gpu() else set())
        try:
            self._install_libraries(all_extras)
        except SetupError as error:
            has_previous_digest = any(len(entry) == len(digest) for entry in state)
            if not (has_previous_digest and extras <= state):
                raise
            print_message(f"{error}\nContinuing with the versions that are installed.")
        else:
            self.write_state({digest, *all_extras})

    def _compute_digest(self) -> str:
        # An editable installation contains the checkout's absolute path.
        contents = [(self.root / "pyproject.toml").read_bytes(), self.requirements_path.read_bytes()]
        return hashlib.sha256(b"\0".join([os.fsencode(self.root), *contents])).hexdigest()

    @cached_property
    def _installer(self) -> tuple[Path, dict[str, str], list[str]]:
        """uv's path, and the environment variables and install options of the user's pip configuration."""
        config = pip_config.read_pip_config()
        executable = uv_executable.ensure_uv(self.get_pinned_version("uv"), self.root / ".uv")
        return (
            executable,
            pip_config.build_uv_environment(config),
            pip_config.build_uv_install_options(config),
        )

    def _run_uv(self, *arguments: str | Path, is_optional: bool = False) -> CommandResult:
        executable, environment, _ = self._installer
        command = [executable, "--directory", self.root, "--color", "never", *arguments]
        return run_command(command, {**environment, **(_FAIL_FAST if is_optional else {})}, quiet=is_optional)

    def _run_uv_install(self, *arguments: str, is_optional: bool = False) -> CommandResult:
        options = [*self._installer[2], "--python", str(self.python), *_WHEELS_ONLY]
        return self._run_uv("pip", "install", *options, *arguments, is_optional=is_optional)

    def _create(self) -> None:
        """Create the environment. uv deletes an existing one only after it has obtained the interpreter."""
        print_message(f"Creating {self.directory} with Python {self.python_version}.")
        # The running interpreter is not necessarily on PATH, where uv searches.
        is_running = sysconfig.get_python_version() == self.python_version
        request = sys.executable if is_running else f"cpython@{self.python_version}"
        options = ["--quiet", "--no-project", "--clear", "--force", "--python", request]
        result = self._run_uv("venv", *options, self.directory)
        if result.succeeded:
            return
        cause = describe_failure(result.output)
        if (
            is_running
            or self._run_uv("python", "find", "--no-project", "--system", request, is_optional=True).succeeded
        ):
            raise SetupError(f"{self.directory} could not be created. {cause}")
        raise SetupError(
            f"Thesis Reviewers runs on Python {self.python_version}, which is not installed and could not be "
            f"downloaded. {cause}\nAlternatively, install Python {self.python_version} from python.org "
            f"or with your package manager; it can coexist with Python {platform.python_version()}. "
            "Then run this command again."
        )

    def _install_cpu_torch(self) -> None:
        """Install torch's CPU build from the configured indexes or from PyTorch's, if either has it."""
        requirement = f"torch=={self.get_pinned_version('torch')}"
        for arguments in ([f"{requirement}+cpu"], [requirement, "--torch-backend", "cpu"]):
            if self._run_uv_install("--no-deps", *arguments, is_optional=True).succeeded:
                return
        print_message("torch's CPU build is not available. Installing the default build, which takes 6 GB.")

    def _install_libraries(self, extras: set[str]) -> None:
        print_message("Installing the libraries. This can take a few minutes.")
        # Only on Linux does the default build include CUDA. uv keeps an installed CPU build.
        if "train" in extras and platform.system() == "Linux" and not has_torch_only_gpu():
            self._install_cpu_torch()
        project = f".[{','.join(sorted(extras))}]" if extras else "."
        # The path is relative because uv splits the value of `--constraints` at spaces.
        result = self._run_uv_install("--constraints", self.requirements_path.name, "--editable", project)
        if not result.succeeded:
            raise SetupError(f"The libraries could not be installed. {describe_failure(result.output)}")
