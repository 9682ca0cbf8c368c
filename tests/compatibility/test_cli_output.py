"""Test that the commands print and accept the stored keys of version 1.1.0."""

from pathlib import Path

import pytest
from click.testing import CliRunner, Result

from ml_core.cli import root_command

SNAPSHOT_DIRECTORY = Path(__file__).parent / "snapshots"


def run_command(fixture_directory: Path, *arguments: str) -> str:
    result: Result = CliRunner().invoke(root_command, ["--data", str(fixture_directory / "data"), *arguments])
    assert result.exit_code == 0, result.output
    return result.stdout


def read_settings(fixture_directory: Path, *arguments: str) -> list[str]:
    """Return the NAME=VALUE lines of `sync --status`. The other lines depend on today's date."""
    return [
        line
        for line in run_command(fixture_directory, "sync", "--status", *arguments).splitlines()
        if "=" in line
    ]


def test_sync_status_prints_stored_keys(fixture_directory: Path) -> None:
    expected: str = (SNAPSHOT_DIRECTORY / "sync-status.txt").read_text(encoding="utf-8")
    assert read_settings(fixture_directory) == expected.splitlines()


@pytest.mark.parametrize("change", ["years=3", "repository_set=x", "pause=2", "timeout=9", "tiss_id=a, b"])
def test_sync_set_changes_one_setting_by_stored_key(fixture_directory: Path, change: str) -> None:
    before: list[str] = read_settings(fixture_directory)
    assert set(read_settings(fixture_directory, "--set", change)) - set(before) == {change}


def test_evaluate_json_prints_stored_keys(fixture_directory: Path) -> None:
    assert run_command(fixture_directory, "evaluate", "--run", "readnext-3", "--format", "json") == (
        '{"map": 0.5, "cases": 40, "run": "readnext-3", '
        '"tables": {"language": {"tfidf": {"map": [0.5, 0.25, 0.75]}}}, '
        '"not_run": {"glove": "There is no run “glove”."}, "methods": ["tfidf"], '
        '"citation_weights": [1, 0, 2, 0, 3], "won": true, '
        '"fingerprint": "0123456789abcdef", "device": "cuda"}\n'
    )
