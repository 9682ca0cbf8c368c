"""Test first and later syncs against a mock of each repository software."""

from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml_core.domain.records import Work
from ml_core.sources.endpoint_discovery import iter_candidate_urls
from ml_core.sources.settings import EndpointSettings, SourceSettings
from ml_core.sources.sync_runner import sync_sources
from ml_core.store import settings
from tests.support.mock_http_server import MAINTENANCE_PAGE_HTML, MockResponse
from tests.support.mock_repositories import (
    ABSTRACT,
    MockEprints,
    MockInvenio,
    MockMycore,
    MockOpus,
    MockPure,
    MockRecord,
)
from tests.support.mock_services import CURRENT_YEAR


@pytest.fixture
def run_sync(store, server):
    settings.save_settings(store, EndpointSettings(request_interval_seconds=0.0))

    def sync_repository(page_path=""):
        settings.save_settings(store, SourceSettings(repository_url=server.url + page_path))
        return sync_sources(store)[0]

    return sync_repository


@pytest.mark.parametrize(
    ("repository_class", "base_path", "page_path"),
    [
        (MockEprints, "", ""),
        (MockEprints, "", "/1234/1/thesis.pdf"),
        (MockEprints, "", "/id/eprint/1234"),
        (MockEprints, "", "/view/people/Adler=3AAda=3A=3A.html"),
        (MockEprints, "/archive", "/cgi/search/simple"),
        (MockOpus, "/opus4-test", "/frontdoor/index/index/docId/12"),
        (MockOpus, "/opus4-test", "/solrsearch/index/search/searchtype/authorsearch/author/Ada+Adler"),
        (MockOpus, "/library/opus", "/unknown/page/of/a/later/version"),
        (MockMycore, "", "/receive/mir_mods_00000012"),
        (MockMycore, "/mir", "/servlets/solr/select"),
        (MockInvenio, "", "/records/abcde-12345"),
        (MockInvenio, "", "/communities/theses/records"),
        (MockPure, "", "/en/persons/ada-adler"),
        (MockPure, "", "/portal/en/publications/a-boaish-title"),
        (MockPure, "", "/ws/oai"),
    ],
)
def test_sync_reads_theses_and_publications_from_any_page(
    store, server, run_sync, repository_class, base_path, page_path
):
    repository = repository_class(server, base_path)
    status = run_sync(base_path + page_path)
    assert (status.outcome, status.added_count, status.notices) == ("done", 24, ())
    assert {
        (work.title, work.kind, work.year, work.abstract, work.supervisors or work.authors)
        for work in (pool_work.work for pool_work in store.iter_works())
    } == {
        (
            record.title,
            "thesis" if record.is_thesis else "publication",
            record.year,
            ABSTRACT.strip(),
            (f"{record.family_name}, Ada",),
        )
        for record in repository.records
    }
    assert [reviewer.eligible for reviewer in store.get_reviewers().values()] == [True] * 12
    assert set(store.count_works_per_reviewer().values()) == {2}


@pytest.mark.parametrize("repository_class", [MockEprints, MockOpus, MockInvenio, MockPure])
def test_sync_reads_only_changes_on_later_runs(server, run_sync, repository_class):
    repository = repository_class(server)
    run_sync()
    status = run_sync()
    assert (status.outcome, status.added_count, status.updated_count) == ("done", 0, 0)
    today = date.today().isoformat()
    repository.records += [MockRecord(30 + index, bool(index), "Neu", datestamp=today) for index in range(2)]
    server.requests.clear()
    status = run_sync()
    assert (status.outcome, status.added_count, status.updated_count) == ("done", 2, 0)
    assert all("from" in request.query for request in server.find_requests("verb"))


def test_sync_prefers_nested_repository_when_host_serves_two(store, server, run_sync):
    MockOpus(server)
    MockOpus(server, "/second").records = [MockRecord(1, True, "Adler")]
    assert run_sync("/second/some/page").added_count == 1


@pytest.mark.parametrize("fault_substring", ["verb", "ListRecords"])
def test_sync_sends_no_further_request_after_403(server, run_sync, fault_substring):
    MockEprints(server)
    server.inject_fault(fault_substring, MockResponse(MAINTENANCE_PAGE_HTML, 403))
    assert "HTTP 403" in str(run_sync("/12").error_message)
    assert server.find_requests(fault_substring) == server.requests[-1:]


@pytest.mark.parametrize("fault_substring", ["uketd_dc|||5", "oai_dc|||5"])
def test_sync_resumes_interrupted_eprints_listing(store, server, run_sync, fault_substring):
    MockEprints(server)
    server.inject_fault(fault_substring, MockResponse(status_code=500))
    assert run_sync().outcome == "failed"
    server.clear_faults()
    server.requests.clear()
    assert (run_sync().outcome, store.count_source_records("Repository")[1]) == ("done", 24)
    assert not [
        request for request in server.find_requests("metadataPrefix=uketd_dc") if "from" not in request.query
    ]
    assert len(store.get_reviewers()) == 12


def test_sync_restarts_listing_when_stored_token_causes_server_error(store, server, run_sync):
    MockOpus(server)
    server.inject_fault("|||10", MockResponse(status_code=500), repeat_count=8)
    assert [run_sync().outcome, run_sync().outcome] == ["failed", "done"]
    assert store.count_source_records("Repository")[1] == 24


@pytest.mark.parametrize("is_expired", [True, False])
def test_sync_skips_no_invenio_page_after_interruption(store, server, run_sync, is_expired):
    repository = MockInvenio(server)

    def lose_response(request):
        server.get_route_response(request)
        return MockResponse(status_code=503)

    server.inject_fault("resumptionToken", lose_response, skip_count=1, repeat_count=1)
    assert run_sync().outcome == "failed"
    if is_expired:
        repository.cursor_offset = None
    assert (run_sync().outcome, store.count_source_records("Repository")[1]) == ("done", 24)


def test_sync_restarts_invenio_listing_when_token_expires_during_sync(store, server, run_sync):
    repository = MockInvenio(server)
    server.inject_fault("resumptionToken", repository.create_error("badResumptionToken"), repeat_count=1)
    assert (run_sync().outcome, store.count_source_records("Repository")[1]) == ("done", 24)


def test_sync_fails_when_retry_skips_invenio_page(store, server, run_sync):
    MockInvenio(server)

    def truncate_response(request):
        return MockResponse(server.get_route_response(request).body, is_truncated=True)

    server.inject_fault("resumptionToken", truncate_response, repeat_count=1)
    assert "after 19 of 24" in str(run_sync().error_message)
    assert (run_sync().outcome, store.count_source_records("Repository")[1]) == ("done", 24)


@pytest.mark.parametrize(
    ("role", "age_years", "academic_title", "is_eligible", "expected_reason"),
    [
        ("referee", 5, "", True, "Refereed a thesis in {year}"),
        ("referee", 6, "", False, "No titles are known; last refereed in {year}"),
        ("referee", 1, "Dr.", True, "Refereed a thesis in {year}"),
        ("referee", 8, "Prof. Dr.-Ing.", True, "Qualified by title: Prof. Dr.-Ing."),
        ("advisor", 8, "PD Dr. rer. xyz.", True, "Qualified by title: PD Dr. rer."),
        ("referee", 1, "Prof. em. Dr.", False, "Retired: Prof. em. Dr."),
        ("advisor", 11, "Prof. Dr.", False, "Last named on a thesis in {year}"),
    ],
)
def test_sync_derives_eligibility_from_role_year_and_title(
    store, server, run_sync, role, age_years, academic_title, is_eligible, expected_reason
):
    year = CURRENT_YEAR - age_years
    MockOpus(server).records = [MockRecord(1, True, "Adler", year, role, academic_title)]
    run_sync()
    (reviewer,) = store.get_reviewers().values()
    assert (reviewer.person.name, reviewer.eligible) == ("Adler, Ada", is_eligible)
    assert str(reviewer.eligibility_reason) == expected_reason.format(year=year)
    assert reviewer.unit == ("Fakultät Bau" if is_eligible else "")


def test_sync_accepts_update_in_which_theses_name_only_referees(server, run_sync):
    repository = MockOpus(server)
    run_sync()
    for record in repository.records:
        record.role, record.datestamp = "referee", date.today().isoformat()
    status = run_sync()
    assert (status.outcome, status.notices) == ("done", ())


def test_get_reviewers_ignores_years_for_people_from_files(store):
    store.add_records([Work(title="Old", year=1990, committee=("Adler, Ada", "Prof. Dorn, Ada"))], "old.csv")
    assert [reviewer.eligible for reviewer in store.get_reviewers().values()] == [True, True]


@given(st.lists(st.sampled_from(["handle", "en", "oai", "12", "x", "%2F", "@evil", ""]), max_size=12))
def test_iter_candidate_urls_yields_few_urls_on_same_origin(segments):
    urls = set(iter_candidate_urls("https://example.org/" + "/".join(segments)))
    assert len(urls) <= 33
    assert all(url.startswith("https://example.org/") for url in urls)
    assert "https://example.org/ws/oai" in urls
