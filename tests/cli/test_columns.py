import json

import pytest


@pytest.fixture
def table_path(tmp_path):
    path = tmp_path / "theses.csv"
    rows = "Titel;Betreuer;Gast;Erledigt\nSteel bridges;Ada Roth;Ben Falk;4.3.2021\n;Ida Berg;;5.3.2021\n"
    path.write_text(rows, encoding="utf-8")
    return path


def test_import_prints_mapping_and_saves_nothing_in_dry_run(cli, table_path):
    for _ in range(2):
        lines = [
            " ".join(line.split()) for line in cli("import", table_path, "--dry-run").stdout.splitlines()
        ]
        assert "Erledigt date (guessed from the values) 4.3.2021 | 5.3.2021" in lines
        assert "Gast ignored (may hold names; choose their role) Ben Falk" in lines
        assert lines[-1] == "Added: 1. Updated: 0. Unchanged: 0. Skipped: 1."


def test_import_reports_ignored_column_until_it_is_mapped(cli, table_path):
    assert "ignored column “Gast”" in cli("import", table_path).stderr
    assert "Updated: 1." in cli("import", table_path, "--column", "Gast=committee").stderr
    assert "“Gast” is read as committee (as chosen)" in cli("import", table_path).stderr


@pytest.mark.parametrize(
    ("value", "expected_error"),
    [("Gast", "not HEADING=FIELD"), ("Gast=cook", "supervisors"), ("Gats=ignore", "column named “Gats”")],
)
def test_import_fails_for_invalid_column_option(cli, table_path, value, expected_error):
    result = cli("import", table_path, "--column", value)
    assert result.exit_code != 0 and expected_error in result.stderr


@pytest.mark.parametrize("command", ["suggest", "assign"])
def test_command_uses_column_option_and_skips_oversized_row(cli, tmp_path, command):
    path = tmp_path / "list.csv"
    path.write_text(f"id;Worum;Saison\nhuge;{'word ' * 50_000};a\nsmall;Bridges;b\n", encoding="utf-8")
    result = cli("--demo", command, path, "--column", "Worum=title", "--format", "json")
    assert [json.loads(line)["id"] for line in result.stdout.splitlines()] == ["small"]
    assert "row 2" in result.stderr and "ignored column “Saison”" in result.stderr
