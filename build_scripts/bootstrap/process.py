"""Subprocesses of the setup. They never use stdin or stdout, which belong to the application."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path
from typing import Mapping, NamedTuple, Sequence


class CommandResult(NamedTuple):
    """The outcome of a subprocess, with stdout and stderr merged in `output`."""

    succeeded: bool
    output: str


def print_message(message: str) -> None:
    """Print `message` to stderr."""
    print(message, file=sys.stderr, flush=True)


def get_executable(venv_directory: Path, name: str = "python") -> Path:
    """Return the path of the executable `name` in a virtual environment."""
    if os.name == "nt":
        return venv_directory / "Scripts" / f"{name}.exe"
    return venv_directory / "bin" / name


def run_command(
    command: Sequence[str | Path], environment: Mapping[str, str] | None = None, *, quiet: bool = False
) -> CommandResult:
    """Run `command` with `environment` added to `os.environ`. Unless `quiet`, copy its output to stderr."""
    try:
        process = subprocess.Popen(
            [str(argument) for argument in command],
            env={**os.environ, **(environment or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
    except OSError as error:
        return CommandResult(False, str(error))
    lines = []
    with process:
        for line in process.stdout or ():
            lines.append(line)
            # uv lists every added or removed package, over 100 lines.
            if not quiet and not line.startswith((" + ", " - ", " ~ ")):
                print_message(line.rstrip())
    return CommandResult(process.returncode == 0, "".join(lines))
