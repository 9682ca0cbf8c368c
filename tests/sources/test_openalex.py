import logging
from datetime import timedelta

import pytest

from ml_core.common.errors import UserError
from ml_core.domain.records import Person
from ml_core.services import diagnostics
from ml_core.sources import openalex, status, sync_runner
from ml_core.sources.settings import SourceSettings, save_api_key
from ml_core.sources.sync_runner import sync_sources
from ml_core.store import settings
from tests.support.mock_http_server import MockResponse
from tests.support.mock_services import CURRENT_YEAR, create_orcid

API_KEY = "s3cr3t-k3y"


@pytest.fixture
def openalex_store(workspace, university):
    store = workspace.store
    university.configure_endpoints(store)
    settings.save_settings(store, SourceSettings(institution_id="I1"))
    return store


def test_sync_stores_references_as_work_ids(openalex_store, university):
    openalex_store.add_records(
        [Person(name=university.get_person_name(index)) for index in range(24)], "staff.csv"
    )
    sync_sources(openalex_store)
    works = {pool_work.work.id: pool_work.work for pool_work in openalex_store.iter_works()}
    work = works["W33"]
    assert work.abstract == dict(university.publications["20.500.12708/33"])["dc.description.abstract"]
    assert (work.doi, work.citation_count) == ("10.5555/work.33", 33)
    assert work.orcids == ((university.get_person_name(9), create_orcid(9)),)
    assert {"W30", "W31", "W32"} == works.keys() & set(work.references)
    assert len(openalex_store.get_reviewers()) == 24, "outside co-authors do not become reviewers"


def test_sync_creates_no_reviewers_until_people_are_imported(openalex_store, university):
    assert sync_sources(openalex_store)[0].outcome == "done"
    assert not openalex_store.get_reviewers()
    openalex_store.add_records([Person(name=university.get_person_name(9))], "staff.csv")
    (key,) = openalex_store.get_reviewers()
    assert len(openalex_store.get_reviewer_works(key)) == 4


def test_sync_fetches_all_years_for_new_orcid(openalex_store, university):
    settings.save_settings(openalex_store, SourceSettings(fetch_by_orcid=True))
    openalex_store.add_records(
        [Person(name=university.get_person_name(9), orcid=create_orcid(9))], "staff.csv"
    )
    assert sync_sources(openalex_store)[0].added_count == 2
    openalex_store.add_records(
        [Person(name=university.get_person_name(12), orcid=create_orcid(12))], "staff.csv"
    )
    university.server.requests.clear()
    assert sync_sources(openalex_store)[0].added_count == 2
    filter_expression = university.server.find_requests("/works")[0].query["filter"]
    assert (
        filter_expression
        == f"authorships.author.orcid:{create_orcid(12)},from_publication_date:{CURRENT_YEAR - 10}-01-01"
    )


def test_sync_resumes_next_day_when_quota_is_exhausted(openalex_store, university, monkeypatch):
    university.remaining_request_count = 2
    (result,) = sync_sources(openalex_store)
    assert (result.outcome, result.added_count) == ("waiting", 20)
    assert "allowance" in str(result.error_message)
    university.remaining_request_count = 100
    assert sync_sources(openalex_store)[0].outcome == "waiting"
    assert len(university.server.find_requests("/works")) == 2
    monkeypatch.setattr(sync_runner, "get_utc_now", lambda: status.get_utc_now() + timedelta(days=1))
    assert [
        (sync_status.outcome, sync_status.added_count) for sync_status in sync_sources(openalex_store)
    ] == [("done", 20)]


def test_sync_ignores_rate_limit_after_api_key_changes(openalex_store, university):
    university.server.inject_fault(
        "/works", MockResponse(b"{}", 429, {"Retry-After": 30_000}), repeat_count=1
    )
    assert sync_sources(openalex_store)[0].outcome == "waiting"
    save_api_key(openalex_store, f" {API_KEY}\n")
    assert sync_sources(openalex_store)[0].outcome == "done"
    assert university.server.requests[-1].headers["Authorization"] == f"Bearer {API_KEY}"


def test_sync_restarts_listing_when_cursor_expires(openalex_store, university):
    university.server.inject_fault("cursor=20", MockResponse(status_code=404), repeat_count=1)
    assert sync_sources(openalex_store)[0].outcome == "failed"
    university.server.inject_fault("cursor=20", MockResponse(status_code=400), repeat_count=1)
    assert (sync_sources(openalex_store)[0].outcome, openalex_store.count_source_records("OpenAlex")[1]) == (
        "done",
        40,
    )


@pytest.mark.parametrize("status_code", [200, 400, 401, 500])
def test_sync_keeps_api_key_out_of_log_report_and_database(
    workspace, openalex_store, university, caplog, tmp_path, status_code
):
    caplog.set_level(logging.DEBUG)
    save_api_key(openalex_store, API_KEY)
    university.server.inject_fault(
        "/works",
        MockResponse(f'{{"error": "{API_KEY}", "message": "{API_KEY}"}}'.encode(), status_code),
        skip_count=1,
    )
    (result,) = sync_sources(openalex_store)
    assert result.outcome == "failed"
    diagnostics.save_diagnostics_report(
        workspace, tmp_path / "report.txt", diagnostics.run_diagnostics(workspace)
    )
    assert "/openalex/works" in caplog.text
    assert (
        API_KEY not in f"{caplog.text} {result} {[request.target for request in university.server.requests]}"
    )
    for path in (tmp_path / "report.txt", *openalex_store.data_directory.glob("pool.sqlite*")):
        assert API_KEY.encode() not in path.read_bytes()


def test_find_institutions_matches_by_name(openalex_store):
    hits = openalex.find_institutions(openalex_store, "testing")
    assert [(hit.id, hit.location) for hit in hits] == [("I1", "Graz"), ("I2", "Linz")]
    assert openalex.find_institutions(openalex_store, "nowhere") == []


def test_import_reviewer_by_orcid_adds_reviewer_and_works_once(openalex_store, university):
    key = openalex.import_reviewer_by_orcid(openalex_store, f"https://orcid.org/{create_orcid(9)}")
    assert openalex.import_reviewer_by_orcid(openalex_store, create_orcid(9)) == key
    (reviewer,) = openalex_store.get_reviewers().values()
    assert (reviewer.key, reviewer.eligible, reviewer.person.name) == (
        key,
        True,
        university.get_person_name(9),
    )
    assert reviewer.person.unit == "University of Elsewhere"
    assert len(openalex_store.get_reviewer_works(key)) == 2


@pytest.mark.parametrize(
    ("input_text", "expected_message"),
    [("12", "not an ORCID"), (create_orcid(999), "nobody"), (create_orcid(9), "500")],
)
def test_import_reviewer_by_orcid_adds_nothing_on_error(
    openalex_store, university, input_text, expected_message
):
    university.server.inject_fault("/works", MockResponse(status_code=500))
    with pytest.raises(UserError, match=expected_message):
        openalex.import_reviewer_by_orcid(openalex_store, input_text)
    assert not openalex_store.get_reviewers()


def test_import_reviewer_by_orcid_preserves_existing_fields(openalex_store, university):
    existing_person = Person(
        name="Ada Roth", unit="Logic", orcid=create_orcid(9), keywords=("proofs",), eligible=True
    )
    openalex_store.add_records([existing_person], "staff.csv")
    key = openalex.import_reviewer_by_orcid(openalex_store, create_orcid(9))
    assert (
        [reviewer.person for reviewer in openalex_store.get_reviewers().values()],
        len(openalex_store.get_reviewer_works(key)),
    ) == (
        [existing_person],
        2,
    )
