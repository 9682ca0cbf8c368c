import csv
import json
import shutil
from collections import Counter
from contextlib import closing

from ml_core.services.workspace import DEMO_POOL_PATH, Workspace
from ml_core.store import submissions

SAMPLES_PATH = DEMO_POOL_PATH.with_name("samples.jsonl")


def parse_json_lines(result):
    assert result.exit_code == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_assign_respects_limits_and_saves_nothing(cli, tmp_path):
    boards = parse_json_lines(
        cli("--demo", "assign", SAMPLES_PATH, "--seats", 3, "--max-load", 1, "--format", "json")
    )
    assert [board["id"] for board in boards] == [f"sample-{number:02}" for number in range(1, 13)]
    assert {(len(board["reviewers"]), len(board["substitutes"]), "problem" in board) for board in boards} == {
        (3, 2, False)
    }
    assert (
        max(Counter(suggestion["name"] for board in boards for suggestion in board["reviewers"]).values())
        == 1
    )
    with closing(Workspace(tmp_path / "data", demo=True)) as workspace:
        assert not submissions.list_submissions(workspace.store)


def test_assign_distributes_and_explains_empty_seats(cli):
    boards = parse_json_lines(
        cli("--demo", "assign", SAMPLES_PATH, "--seats", 9, "--max-load", 1, "--format", "json")
    )
    sizes = [len(board["reviewers"]) for board in boards]
    assert max(sizes) - min(sizes) <= 1
    assert all(board["id"] in board["problem"] and "load limit" in board["problem"] for board in boards)


def test_assign_continues_after_unreadable_pdf(cli, tmp_path):
    input_directory = tmp_path / "pdfs"
    input_directory.mkdir()
    shutil.copy(DEMO_POOL_PATH.with_name("sample-thesis.pdf"), input_directory)
    (input_directory / "broken.pdf").write_bytes(b"no PDF")
    result = cli("--demo", "assign", input_directory, "--format", "json")
    (board,) = parse_json_lines(result)
    assert "Hannes Zangerl" not in [
        suggestion["name"] for suggestion in board["reviewers"] + board["substitutes"]
    ]
    assert "broken.pdf" in result.stderr


def test_assign_prints_all_seats_as_table_and_csv(cli):
    assert cli("--demo", "assign", SAMPLES_PATH).stdout.count("Member") == 24
    text = cli("--demo", "assign", SAMPLES_PATH, "--format", "csv").stdout
    assert len(list(csv.reader(text.splitlines()))) == 1 + 12 * 4


def test_assign_reports_error_for_empty_pool(cli):
    result = cli("assign", SAMPLES_PATH)
    assert (result.exit_code, result.stdout) == (1, "")
    assert "no eligible reviewers" in result.stderr
