"""Provide the console script, which connects the command line to the window."""

from pathlib import Path

from ml_core import cli
from ml_core.common import runtime


def open_main_window(data_directory: Path | None, is_demo: bool) -> int:
    """Show the window until it is closed, and return the exit code."""
    # Commands must not pay for importing Qt.
    from reviewer_gui.application import run_application

    runtime.tune_interpreter_for_gui()
    return run_application(data_directory, is_demo)


def main() -> None:
    """Run the command in `sys.argv`, or open the window if there is none."""
    cli.main(open_main_window)
