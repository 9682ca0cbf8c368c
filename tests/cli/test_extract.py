import json
from pathlib import Path

FIXTURE_DIRECTORY = Path(__file__).parents[1] / "pdf" / "theses" / "first"


def test_extract_prints_one_json_object(cli):
    result = cli("extract", FIXTURE_DIRECTORY / "informatics-assistance.pdf")
    output = json.loads(result.stdout)
    assert (output["authors"], output["supervisors"]) == (["Lena Übelacker"], ["Ada Roth"])
    assert output["title"].startswith("Early Detection")
    assert output["abstract_en"].startswith("Timber") and output["abstract_de"].startswith("Holzbrücken")
    assert (len(output["keywords"]), len(output["references"]), result.stderr) == (5, 4, "")


def test_extract_does_not_create_data_directory(cli, tmp_path):
    assert cli("extract", FIXTURE_DIRECTORY / "no-abstract.pdf").exit_code == 0
    assert not any(tmp_path.iterdir())


def test_extract_warns_when_introduction_replaces_abstract(cli):
    result = cli("extract", FIXTURE_DIRECTORY / "no-abstract.pdf")
    assert json.loads(result.stdout)["notices"] == [result.stderr.strip()]
    assert "introduction" in result.stderr


def test_extract_prints_one_error_line_for_non_pdf(cli):
    result = cli("extract", Path(__file__))
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert result.stderr.startswith("test_extract.py is not a PDF.")
