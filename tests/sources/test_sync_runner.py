"""Test complete syncs of TU Wien's three sources, and their failure modes."""

import json
import random
import time
from contextlib import closing
from dataclasses import replace

import pytest
from filelock import FileLock

from ml_core.common import logging_setup
from ml_core.common.errors import UserError
from ml_core.common.progress import CancelledError
from ml_core.domain.records import Person, Submission
from ml_core.sources.settings import FieldNames
from ml_core.sources.status import SyncOutcome, describe_data_age, is_sync_due, load_sync_status
from ml_core.sources.sync_runner import confirm_removals, sync_sources
from ml_core.store import Store, reviewer_overrides, settings, submissions
from tests.support.interrupted_sync import get_pool_contents, measure_interrupted_sync, start_sync_process
from tests.support.mock_http_server import MAINTENANCE_PAGE_HTML, MockResponse
from tests.support.mock_services import CURRENT_YEAR, GERMAN_ABSTRACT, MockUniversity


@pytest.fixture
def synced_store(store, university):
    university.configure_sources(store)
    assert get_outcomes(sync_sources(store)) == ["done"] * 3
    university.server.requests.clear()
    return store


def get_outcomes(results):
    return [result.outcome for result in results]


def get_eligible_names(store):
    return {reviewer.person.name for reviewer in store.get_reviewers().values() if reviewer.eligible}


def test_sync_fills_empty_pool(synced_store, university):
    assert get_eligible_names(synced_store) == {
        university.get_person_name(index) for index in range(24) if index % 4 != 3
    }
    assert len(synced_store.get_reviewers()) == 24
    (key,) = synced_store.find_reviewer_keys(university.get_person_name(1))
    person = synced_store.get_reviewers()[key].person
    assert (person.unit, person.institute) == ("Research Unit 1", "Institute of Physics")
    assert person.faculty == "Faculty of Physics"
    assert person.profile == "Theory of the enzyme\nApplications"
    works = [pool_work.work for pool_work in synced_store.iter_works()]
    theses = [work for work in works if work.kind == "thesis"]
    assert (len(theses), len(works)) == (30, 70), "a publication from two sources counts once"
    assert all(
        work.abstract.startswith("We study") and work.abstract_de == GERMAN_ABSTRACT for work in theses
    )
    assert all(pool_work.people for pool_work in synced_store.iter_works())
    assert str(describe_data_age(synced_store)) == "Synced today"
    assert not is_sync_due(synced_store)


def test_sync_keeps_citable_id_for_work_from_two_sources(synced_store):
    works = {pool_work.work.doi: pool_work.work for pool_work in synced_store.iter_works()}
    assert works["10.5555/work.32"].id in works["10.5555/work.33"].references


def test_sync_fetches_only_recent_records_on_second_run(synced_store, university):
    revision = synced_store.get_revision()
    results = sync_sources(synced_store)
    assert [
        (status.outcome, status.added_count, status.updated_count, status.removed_count) for status in results
    ] == [("done", 0, 0, 0)] * 3
    assert synced_store.get_revision() == revision
    assert not university.server.find_requests("/profile/")
    assert {request.query["from"] for request in university.server.find_requests("/rest/")} == {
        str(CURRENT_YEAR - 1)
    }
    assert (
        f"from_publication_date:{CURRENT_YEAR - 1}"
        in university.server.find_requests("/openalex/")[0].query["filter"]
    )


def test_sync_reads_only_selected_faculties(store, university):
    university.configure_sources(store, faculty_codes=("E130",))
    assert get_outcomes(sync_sources(store)) == ["done"] * 3
    assert {reviewer.person.faculty for reviewer in store.get_reviewers().values()} == {"Faculty of Physics"}
    assert store.count_source_records("OpenAlex")[1] < 40
    assert not university.server.find_requests("/code/E194")


def test_sync_reads_apis_but_not_record_pages_when_robots_txt_disallows_all(store, university):
    server = university.server
    server.routes["/robots.txt"] = b"User-agent: *\nDisallow: /"
    university.configure_sources(store)
    for path in ("/rest/", "/oai/"):
        server.inject_fault(path, create_advisor_filter(server))
    assert "robots.txt" in str(sync_sources(store)[1].error_message)
    server.clear_faults()
    assert get_outcomes(sync_sources(store)) == ["done"] * 3
    assert not server.find_requests("/handle/")


@pytest.mark.parametrize("faculty_codes", [(), ("E130",)])
def test_sync_reads_export_and_openalex_when_tiss_has_never_answered(store, university, faculty_codes):
    server = university.server
    university.configure_sources(store, faculty_codes)
    server.inject_fault("/tiss/", MockResponse(status_code=403))
    results = sync_sources(store)
    assert get_outcomes(results) == ["failed", "done", "done"]
    assert [bool(status.notices) for status in results[1:]] == [bool(faculty_codes)] * 2
    assert (results[1].added_count, results[2].added_count) == (70, 40)
    assert not server.find_requests("/oai/")
    assert len(get_eligible_names(store)) > 10
    server.clear_faults()
    server.requests.clear()
    results = sync_sources(store)
    assert [(status.outcome, status.notices) for status in results] == [("done", ())] * 3
    first_year = CURRENT_YEAR - (10 if faculty_codes else 1)
    assert f"date:{first_year}" in server.find_requests("/openalex/")[0].query["filter"]
    assert len(store.get_reviewers()) == 24


def test_sync_reads_openalex_when_both_other_sources_fail(store, university):
    university.configure_sources(store, ("E130",))
    for path in ("/tiss/", "/rest/", "/oai/"):
        university.server.inject_fault(path, MockResponse(status_code=404))
    assert [(status.outcome, status.added_count) for status in sync_sources(store)] == [
        ("failed", 0),
        ("failed", 0),
        ("done", 40),
    ]


def test_sync_sends_no_request_without_sources(store, university):
    university.configure_endpoints(store)
    with pytest.raises(UserError, match="set up"):
        sync_sources(store)
    assert describe_data_age(store) is None
    assert not university.server.requests


FAULTS = {
    "404": (MockResponse(MAINTENANCE_PAGE_HTML, 404), "HTTP 404"),
    "416": (MockResponse(MAINTENANCE_PAGE_HTML, 416), "HTTP 416"),
    "429": (MockResponse(MAINTENANCE_PAGE_HTML, 429), "HTTP 429"),
    "500": (MockResponse(MAINTENANCE_PAGE_HTML, 500), "HTTP 500"),
    "html": (MAINTENANCE_PAGE_HTML, "web page instead of data"),
    "empty": (b"", "empty answer"),
    "cut connection": (MockResponse(b'{"items": [], "results": []}', is_truncated=True), "broke off"),
    "cut text": (b'{"items": [{"id": 1, "meta', "cut off or damaged"),
    "other format": ({"data": [{"name": "x"}]}, "not in the expected format"),
    "other types": (
        {"items": [1], "results": "none", "code": [], "children": 5},
        "not in the expected format",
    ),
}
PATHS_BY_SOURCE = {"TISS": ["/tiss/"], "reposiTUm": ["/rest/", "/oai/"], "OpenAlex": ["/openalex/"]}


@pytest.mark.parametrize("source", PATHS_BY_SOURCE)
def test_sync_fails_one_source_without_data_loss_on_invalid_response(synced_store, university, source):
    contents_before, finished_at = (
        get_pool_contents(synced_store),
        load_sync_status(synced_store, source).finished_at,
    )
    for name, (response, expected_message) in FAULTS.items():
        university.server.clear_faults()
        for path in PATHS_BY_SOURCE[source]:
            university.server.inject_fault(path, response)
        for result in sync_sources(synced_store):
            assert result.outcome == ("failed" if result.source == source else "done"), name
        status = load_sync_status(synced_store, source)
        assert expected_message in str(status.error_message), name
        assert status.finished_at == finished_at
        assert get_pool_contents(synced_store) == contents_before, name
    university.server.clear_faults()
    assert get_outcomes(sync_sources(synced_store)) == ["done"] * 3


def test_sync_logs_programming_error_and_continues(synced_store, monkeypatch):
    logging_setup.configure_logging(synced_store.data_directory)
    monkeypatch.setattr("ml_core.sources.tiss.parse_person", lambda entry, names: {}["embargoed"])
    results = sync_sources(synced_store, force_full_sync=True)
    assert get_outcomes(results) == ["failed", "done", "done"]
    assert "error in this program" in str(results[0].error_message)
    log_text = (synced_store.data_directory / "crash.log").read_text(encoding="utf-8")
    assert "KeyError" in log_text and "ml_core.sources.tiss:" in log_text and "embargoed" not in log_text


@pytest.mark.parametrize("source", ["reposiTUm", "OpenAlex"])
def test_sync_fails_on_empty_listing(synced_store, university, source):
    contents_before = get_pool_contents(synced_store)
    for collection in (
        university.theses,
        university.publications,
        university.openalex_publications,
        university.oai_repository.items,
    ):
        collection.clear()
    university.server.inject_fault("/oai/", MockResponse(status_code=404))
    (result,) = sync_sources(synced_store, source_names=[source], force_full_sync=True)
    assert "no records at all" in str(result.error_message)
    assert get_pool_contents(synced_store) == contents_before


@pytest.mark.parametrize(
    ("source", "path"), [("reposiTUm", "/rest/publications"), ("OpenAlex", "/openalex/")]
)
@pytest.mark.parametrize("fault", ["repeating", "ends early", "500"])
def test_sync_resumes_listing_at_failed_page(store, university, source, path, fault):
    server = university.server
    university.configure_sources(store)
    responses_by_fault = {
        "repeating": lambda request: server.get_route_response(
            replace(request, query=request.query | {"offset": "0", "cursor": "*"})
        ),
        "ends early": {"items": [], "results": [], "meta": {"next_cursor": None}},
        "500": MockResponse(status_code=500),
    }
    server.inject_fault(path, responses_by_fault[fault], skip_count=2 if source == "reposiTUm" else 1)
    server.inject_fault("/oai/", MockResponse(status_code=404))
    for _ in range(2):
        assert sync_sources(store, source_names=["TISS", source])[1].outcome == "failed"
        assert store.count_source_records(source)[1] == (50 if source == "reposiTUm" else 10)
    server.clear_faults()
    server.requests.clear()
    assert get_outcomes(sync_sources(store, source_names=[source])) == ["done"]
    assert store.count_source_records(source)[1] == (70 if source == "reposiTUm" else 40)
    assert "10" in (
        server.find_requests(path)[0].query.get("offset"),
        server.find_requests(path)[0].query.get("cursor"),
    )


def test_sync_marks_departure_and_preserves_overrides(synced_store, university):
    (departed_key,) = synced_store.find_reviewer_keys(university.get_person_name(0))
    (edited_key,) = synced_store.find_reviewer_keys(university.get_person_name(3))
    reviewer_overrides.set_overrides(synced_store, [edited_key], eligible=True, capacity=2)
    del university.units["E194-00"]["employees"][0]
    assert sync_sources(synced_store, force_full_sync=True)[0].removed_count == 1
    reviewers = synced_store.get_reviewers()
    assert str(reviewers[departed_key].eligibility_reason) == "Has left the university"
    assert synced_store.get_reviewer_works(departed_key)
    assert reviewers[edited_key].eligible
    assert reviewers[edited_key].person.capacity == 2


def test_sync_requires_confirmation_when_unit_becomes_empty(store, server):
    university = MockUniversity(server, person_count=120, thesis_count=2, publication_count=2)
    university.configure_sources(store)
    sync_sources(store, source_names=["TISS"])
    names_before = get_eligible_names(store)
    university.units["E194-00"]["employees"] = []
    for _ in range(2):
        (result,) = sync_sources(store, source_names=["TISS"])
        assert result.outcome is SyncOutcome.CONFIRMATION_REQUIRED
        assert "10 of 120 people" in str(result.error_message)
        assert get_eligible_names(store) == names_before
    assert confirm_removals(store, "TISS").removed_count == 10
    assert len(get_eligible_names(store)) == len(names_before) - 10
    assert get_outcomes(sync_sources(store, source_names=["TISS"])) == ["done"]


def test_sync_requires_confirmation_when_imported_people_are_missing(store, university):
    store.add_records(
        [Person(id=str(index), name=f"Ada Roth{'a' * index}") for index in range(20)], "TISS", is_synced=True
    )
    university.configure_sources(store)
    assert "20 of 44 people" in str(sync_sources(store, source_names=["TISS"])[0].error_message)


def test_sync_discards_pending_removals_when_source_recovers(synced_store, university):
    staff, university.units["E194-00"]["employees"] = university.units["E194-00"]["employees"], []
    assert get_outcomes(sync_sources(synced_store, source_names=["TISS"])) == ["held"]
    university.units["E194-00"]["employees"] = staff
    assert get_outcomes(sync_sources(synced_store, source_names=["TISS"])) == ["done"]
    assert confirm_removals(synced_store, "TISS").removed_count == 0
    assert len(get_eligible_names(synced_store)) == 18


def test_sync_updates_other_units_without_departures_when_one_unit_fails(synced_store, university):
    university.server.inject_fault("/code/E194-00", MockResponse(status_code=404))
    university.people[3]["preceding_titles"] = "Privatdoz. Dr."
    (result,) = sync_sources(synced_store, source_names=["TISS"])
    assert result.outcome is SyncOutcome.FAILED
    assert "E194-00" in str(result.error_message)
    assert len(get_eligible_names(synced_store)) == 19


def test_sync_fails_on_renamed_fields_until_settings_change(synced_store, university):
    contents_before, server = get_pool_contents(synced_store), university.server

    def serve_renamed_fields(request):
        body = server.get_route_response(request).body
        return body.replace(b"preceding_titles", b"pre").replace(b"postpositioned_titles", b"post")

    server.inject_fault("/tiss/", serve_renamed_fields)
    server.inject_fault(
        "/rest/",
        lambda request: server.get_route_response(request).body.replace(b"dc.title", b"dcterms.title"),
    )
    server.inject_fault("/oai/", MockResponse(status_code=404))
    assert get_outcomes(sync_sources(synced_store)) == ["failed", "failed", "done"]
    assert get_pool_contents(synced_store) == contents_before
    settings.save_settings(synced_store, FieldNames(tiss_titles=("pre", "post"), title=("dcterms.title",)))
    assert get_outcomes(sync_sources(synced_store)) == ["done"] * 3
    assert get_pool_contents(synced_store) == contents_before


def test_sync_keeps_supervisors_when_response_omits_them(synced_store, university):
    contents_before = get_pool_contents(synced_store)
    for fields in university.theses.values():
        fields[-1] = ("tuw.renamed", fields[-1][1])
    sync_sources(synced_store, force_full_sync=True)
    assert get_pool_contents(synced_store) == contents_before


@pytest.mark.parametrize(
    "response",
    [MockResponse(status_code=404), MockResponse(status_code=500), MAINTENANCE_PAGE_HTML],
    ids=["404", "500", "html"],
)
def test_sync_reads_staff_when_profiles_fail(store, university, response):
    university.configure_sources(store)
    university.server.inject_fault("/profile/", response)
    (result,) = sync_sources(store, source_names=["TISS"])
    assert result.outcome is SyncOutcome.SUCCEEDED
    assert "profiles were left out" in str(load_sync_status(store, "TISS").notices[0])
    assert len(get_eligible_names(store)) == 18


def test_sync_reads_faculties_from_root_unit_when_organigram_is_missing(store, university):
    university.configure_sources(store)
    university.server.inject_fault("/organigramm", MockResponse(status_code=404))
    assert get_outcomes(sync_sources(store, source_names=["TISS"])) == ["done"]
    assert len(store.get_reviewers()) == 24


def test_sync_ignores_shared_orcid_and_secondary_post(store, university):
    university.people[2]["orcid"] = university.people[0]["orcid"]
    university.units["E180"]["manager"] = university.people[0] | {"display_function": "Dekanin"}
    university.units["E194"]["employees"] = [{**university.people[4], "tiss_id": 7, "pseudoperson": True}]
    university.configure_sources(store)
    sync_sources(store, source_names=["TISS"])
    people = {reviewer.person.name: reviewer.person for reviewer in store.get_reviewers().values()}
    assert len(store.get_reviewers()) == len(people) == 24
    assert (people[university.get_person_name(0)].orcid, people[university.get_person_name(2)].orcid) == (
        "",
        "",
    )
    assert people[university.get_person_name(0)].unit == "Research Unit 0"


def create_advisor_filter(server):
    def serve_without_advisors(request):
        body = server.get_route_response(request).body
        return body.replace(b'"Supervisor"', b'"Other"').replace(b"dc.contributor.advisor", b"hidden")

    return serve_without_advisors


@pytest.mark.parametrize("interface", ["oai", "oai and record pages", "export and record pages"])
def test_sync_stores_same_pool_for_every_repositum_interface(synced_store, university, tmp_path, interface):
    server, other_store = university.server, Store(tmp_path / "other")
    university.configure_sources(other_store)
    if "oai" in interface:
        server.inject_fault("/rest/", MockResponse(MAINTENANCE_PAGE_HTML, 416))
    if "record pages" in interface:
        server.inject_fault("/oai/", create_advisor_filter(server))
        server.inject_fault("/rest/", create_advisor_filter(server))
    results = sync_sources(other_store)
    assert get_outcomes(results) == ["done"] * 3
    assert bool(results[1].notices) == ("oai" in interface)
    assert len(server.find_requests("/handle/")) == (30 if "record pages" in interface else 0)
    assert get_pool_contents(other_store) == get_pool_contents(synced_store)
    server.clear_faults()
    assert sync_sources(other_store, force_full_sync=True)[1].added_count == 0, (
        "the export gives the same ids"
    )
    other_store.close()


def test_sync_does_not_refetch_record_pages_after_failure(store, university):
    server = university.server
    university.configure_sources(store)
    server.inject_fault("/rest/", MockResponse(status_code=404))
    server.inject_fault("/oai/", create_advisor_filter(server))
    server.inject_fault("/handle/", MockResponse(MAINTENANCE_PAGE_HTML, 416), skip_count=15, repeat_count=1)
    assert get_outcomes(sync_sources(store, source_names=["reposiTUm"])) == ["failed"]
    assert get_outcomes(sync_sources(store, source_names=["reposiTUm"])) == ["done"]
    assert get_outcomes(sync_sources(store, source_names=["reposiTUm"], force_full_sync=True)) == ["done"]
    assert len(server.find_requests("/handle/")) == 31
    assert all(
        pool_work.work.supervisors for pool_work in store.iter_works() if pool_work.work.kind == "thesis"
    )


@pytest.mark.parametrize("request_count", [3, 20, 30, 40])
def test_sync_resumes_after_cancellation(synced_store, university, tmp_path, request_count):
    other_store, requests = Store(tmp_path / "other"), university.server.requests
    university.configure_sources(other_store)

    def cancel_after_requests(step, completed_count, total_count):
        if len(requests) >= request_count:
            raise CancelledError

    with pytest.raises(CancelledError):
        sync_sources(other_store, cancel_after_requests)
    assert str(describe_data_age(other_store)) == "First sync incomplete"
    assert get_outcomes(sync_sources(other_store)) == ["done"] * 3
    assert get_pool_contents(other_store) == get_pool_contents(synced_store)
    listing_urls = [
        request.target for request in university.server.find_requests(f"from={CURRENT_YEAR - 10}")
    ]
    assert len(listing_urls) == len(set(listing_urls))
    other_store.close()


def test_sync_resumes_after_process_is_killed(tmp_path):
    measurements = measure_interrupted_sync(
        tmp_path, person_count=20, thesis_count=200, publication_count=400
    )
    assert 0 < measurements.work_count_at_kill < measurements.work_count == 600
    assert measurements.is_resumed_pool_equal
    assert measurements.repeated_page_count <= 1


def test_sync_stores_same_pool_after_random_kills(synced_store, university, tmp_path):
    random_generator, requests, kill_count = random.Random(0), university.server.requests, 0
    with closing(Store(tmp_path / "killed")) as killed_store:
        university.configure_sources(killed_store)
        for _ in range(15):
            target_request_count = len(requests) + random_generator.randint(1, 12)
            process = start_sync_process(killed_store)
            while len(requests) < target_request_count and process.poll() is None:
                time.sleep(0.001)
            time.sleep(random_generator.uniform(0, 0.01))
            process.kill()
            kill_count += process.wait() != 0
            assert killed_store.check_integrity()
        assert kill_count >= 10
        assert get_outcomes(sync_sources(killed_store)) == ["done"] * 3
        assert get_pool_contents(killed_store) == get_pool_contents(synced_store)


def test_sync_raises_user_error_when_lock_is_held(store, university):
    university.configure_sources(store)
    with FileLock(store.data_directory / "sync.lock"), pytest.raises(UserError, match="Another sync"):
        sync_sources(store)


def test_sync_calls_on_source_finished_after_each_commit(store, university):
    university.configure_sources(store)
    notifications = []
    sync_sources(
        store,
        on_source_finished=lambda status: notifications.append(
            (status.source, len(list(store.iter_works())))
        ),
    )
    assert notifications == [("TISS", 0), ("reposiTUm", 70), ("OpenAlex", 70)]


def test_sync_sends_no_submission_data(workspace, university):
    submission = Submission(id="s", title="Xylophone", abstract="Xylophone", authors=("Xylophone",))
    submissions.save_submission(workspace.store, replace(submission, supervisors=("Xylophone",)))
    university.configure_sources(workspace.store)
    sync_sources(workspace.store)
    sent_text = json.dumps(
        [(request.target, dict(request.headers)) for request in university.server.requests]
    )
    assert "/openalex/works" in sent_text
    assert "xylophone" not in sent_text.lower()
