import csv
import json
import shutil
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from ml_core.cli import COMMANDS
from ml_core.domain.board import Board
from ml_core.services.workspace import DEMO_POOL_PATH
from ml_core.sources.files import read_submissions
from ml_core.store import Store, boards, submissions

SAMPLES_PATH = DEMO_POOL_PATH.with_name("samples.jsonl")
PDF_PATH = DEMO_POOL_PATH.with_name("sample-thesis.pdf")
QUERY_TEXT = "Ermüdungsrisse in geschweißten Stahlbrücken unter Verkehrslast"


def parse_json_lines(invocation):
    assert invocation.exit_code == 0, invocation.stderr
    return [json.loads(line) for line in invocation.stdout.splitlines()]


def test_suggest_prints_one_json_line_per_table_row(cli):
    results = parse_json_lines(cli("--demo", "suggest", SAMPLES_PATH, "--top", 25, "--format", "json"))
    assert [result["id"] for result in results] == [f"sample-{number:02}" for number in range(1, 13)]
    assert {len(result["reviewers"]) for result in results} == {25}
    assert {"name", "fit", "evidence", "conflicts"} <= results[0]["reviewers"][0].keys()


def test_suggest_returns_same_result_for_stdin_and_any_file_encoding(cli, tmp_path):
    (expected,) = parse_json_lines(
        cli("--demo", "suggest", "-", "--format", "json", input=QUERY_TEXT.encode())
    )
    for encoding in ("utf-8-sig", "cp1252", "utf-16"):
        (tmp_path / "abstract.txt").write_text(QUERY_TEXT + "\r\n", encoding=encoding)
        (result,) = parse_json_lines(cli("--demo", "suggest", tmp_path / "abstract.txt", "--format", "json"))
        assert result["reviewers"] == expected["reviewers"]


def test_suggest_uses_supervisor_and_references_of_pdf(cli):
    output = cli("--demo", "suggest", PDF_PATH, "--supervisor", "HUBER, Maria").stdout
    assert "Excluded: Hannes Zangerl" in output and "Excluded: Maria Huber" in output
    assert "cited 2 times" in output


def test_suggest_continues_directory_after_corrupt_pdf(cli, tmp_path):
    (tmp_path / "term").mkdir()
    shutil.copy(PDF_PATH, tmp_path / "term/good.PDF")
    (tmp_path / "term/bad.pdf").write_bytes(PDF_PATH.read_bytes()[:500])
    result = cli("--demo", "suggest", tmp_path / "term", "--format", "json")
    assert [line["id"] for line in parse_json_lines(result)] == ["good"] and "bad.pdf" in result.stderr


def test_suggest_prints_one_csv_row_per_reviewer(cli):
    output = cli("--demo", "suggest", "-", "--top", 4, "--format", "csv", input=QUERY_TEXT).stdout
    assert len(list(csv.reader(output.splitlines(keepends=True)))) == 5


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (("suggest", "-"), "no eligible reviewers"),
        (("--demo", "suggest", "-"), "no title or abstract"),
        (("--demo", "suggest", "missing.txt"), "does not exist"),
    ],
)
def test_suggest_prints_one_error_line_on_failure(cli, arguments, expected_message):
    result = cli(*arguments, input=" ")
    assert result.exit_code == 1 and result.stdout == ""
    assert expected_message in result.stderr and len(result.stderr.splitlines()) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_root_command_prints_usage_without_display(cli):
    result = cli("--demo", env=dict.fromkeys(("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")))
    assert result.exit_code == 1 and "--demo suggest THESIS.pdf" in result.stderr


@pytest.mark.parametrize("name", COMMANDS)
def test_command_has_help_and_is_documented(cli, name):
    assert cli(name, "--help").exit_code == 0
    manual_text = (DEMO_POOL_PATH.parents[2] / "docs/command-line.md").read_text(encoding="utf-8")
    assert f"`{name}" in manual_text


def test_suggest_matches_blocked_reviewer_by_content_not_by_id(cli, tmp_path):
    first_sample, second_sample = list(read_submissions(SAMPLES_PATH).rows)[:2]
    (baseline_result, *_) = parse_json_lines(cli("--demo", "suggest", SAMPLES_PATH, "--format", "json"))
    top_name = baseline_result["reviewers"][0]["name"]
    with closing(Store(tmp_path / "data/demo")) as store:
        blocking_board = Board(blocked_keys=frozenset(store.find_reviewer_keys(top_name)))
        boards.save_boards(
            store,
            {
                submissions.save_submission(
                    store, replace(second_sample, id=first_sample.id)
                ).id: blocking_board
            },
        )
        assert (
            parse_json_lines(cli("--demo", "suggest", SAMPLES_PATH, "--format", "json"))[0] == baseline_result
        )
        boards.save_boards(
            store, {submissions.save_submission(store, replace(first_sample, id="other")).id: blocking_board}
        )
    assert (
        parse_json_lines(cli("--demo", "suggest", SAMPLES_PATH, "--format", "json"))[0]["reviewers"][0][
            "name"
        ]
        != top_name
    )


@pytest.mark.parametrize("is_directory", [False, True])
def test_suggest_includes_notices_of_pdf_in_json(cli, tmp_path, is_directory):
    (directory := tmp_path / "theses").mkdir()
    path = shutil.copy(Path(__file__).parents[1] / "pdf" / "theses" / "first" / "no-abstract.pdf", directory)
    (result,) = parse_json_lines(
        cli("--demo", "suggest", directory if is_directory else path, "--format", "json")
    )
    assert "introduction" in result["notices"][0]


@pytest.mark.parametrize("options", [(), ("--supervisor", "Maria Huber")])
def test_suggest_reports_missing_supervisor(cli, options):
    invocation = cli("--demo", "suggest", "-", *options, "--format", "json", input=QUERY_TEXT.encode())
    (result,) = parse_json_lines(invocation)
    assert any("No supervisor" in notice for notice in result["notices"]) == (not options)
