from contextlib import closing

import pytest

from ml_core.sources.sync_runner import sync_sources
from ml_core.store import Store
from tests.sources.conftest import server, university  # noqa: F401
from tests.support.mock_http_server import MockResponse


@pytest.fixture
def mock_university(university, tmp_path):  # noqa: F811
    with closing(Store(tmp_path / "data")) as store:
        university.configure_endpoints(store)
    return university


def test_sync_and_doctor_send_no_request_without_sources(cli, mock_university):
    sync_result, doctor_result = cli("sync"), cli("doctor")
    assert (sync_result.exit_code, doctor_result.exit_code) == (1, 0)
    assert "set up" in sync_result.stderr
    assert "Database: It is intact" in doctor_result.stdout
    assert not mock_university.server.requests


def test_sync_fills_empty_pool_with_tu_wien_option(cli, mock_university):
    result = cli("sync", "--tu-wien", "--faculty", "e180,E130")
    assert result.exit_code == 0
    assert result.stdout.splitlines()[1] == "reposiTUm: done. 70 new, 0 changed, 0 gone."
    abstract = mock_university.theses["20.500.12708/1"][1][1]
    assert (
        mock_university.get_person_name(1)
        in cli("suggest", "-", "--top", 3, "--format", "json", input=abstract).stdout
    )
    assert "faculties=E130, E180" in cli("sync", "--status").stdout


def test_sync_explains_pool_without_reviewers(cli, mock_university):
    result = cli("sync", "--institution", "I1")
    assert result.exit_code == 0
    assert "Nobody in the pool may review yet. Publications make nobody a reviewer." in result.stderr


def test_sync_names_failed_source_and_continues(cli, mock_university):
    mock_university.server.inject_fault("/oai/", MockResponse(status_code=500))
    url = f"{mock_university.server.url}/oai/openaire"
    result = cli("sync", "--repository", url, "--institution", "university of testing")
    assert result.exit_code == 1
    assert "Repository: failed. 127.0.0.1 has a server error" in result.stdout
    assert "OpenAlex: done. 40 new" in result.stdout
    assert result.stderr.endswith("Not up to date: Repository. The pool has lost nothing.\n")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--institution", "testing"], "Several institutions"),
        (["--institution", "nowhere"], "no institution"),
        (["--repository", "our library"], "not a web address"),
        (["--set", "years=5", "--set", "colour=red"], "no setting colour"),
        (["--set", "years=5", "--repository", "our library"], "not a web address"),
        (["--set", "pause=fast"], "Enter a number"),
    ],
)
def test_sync_changes_nothing_for_invalid_option(cli, mock_university, arguments, cause):
    expected_status = cli("sync", "--status").stdout
    result = cli("sync", *arguments)
    assert result.exit_code == 1
    assert cause in result.stderr
    assert cli("sync", "--status").stdout == expected_status


def test_sync_saves_key_without_exposing_it_in_output_or_backup(cli, mock_university, tmp_path):
    result = cli("sync", "--status", "--key", "--set", "supervisors=a.b, c", "--orcid", input="s3cr3t\n")
    assert "supervisors=a.b, c" in result.stdout
    assert "s3cr3t" not in result.output
    cli("doctor")
    assert mock_university.server.requests[-1].headers["Authorization"] == "Bearer s3cr3t"
    assert cli("backup", tmp_path / "backup").exit_code == 0
    assert b"a.b" in (tmp_path / "backup").read_bytes()
    assert b"s3cr3t" not in (tmp_path / "backup").read_bytes()


def test_doctor_probes_each_endpoint_once_and_omits_personal_data(cli, mock_university, tmp_path):
    with closing(Store(tmp_path / "data")) as store:
        mock_university.configure_sources(store, faculty_codes=("E180",))
        sync_sources(store)
    mock_university.units["E180"]["manager"] = mock_university.people[0]
    mock_university.server.requests.clear()
    mock_university.server.inject_fault("/rest/publications", MockResponse(status_code=416))
    result = cli("doctor", "--report", tmp_path / "report.txt")
    assert result.exit_code == 1
    assert result.stderr.endswith("These checks failed: reposiTUm: publications.\n")
    assert len(mock_university.server.requests) == 1 + 6
    report = (tmp_path / "report.txt").read_text(encoding="utf-8")
    assert "HTTP 416" in report
    assert "dc.contributor.advisor" in report
    assert "preceding_titles" in report
    personal_values = [str(tmp_path), *(fields[0][1] for fields in mock_university.theses.values())]
    personal_values += [
        person[key] for person in mock_university.people for key in ("last_name", "main_email", "orcid")
    ]
    assert not [value for value in personal_values if value and value in report]


def test_sync_rejects_demo_pool(cli):
    assert "no sources" in cli("--demo", "sync", "--status").stderr
