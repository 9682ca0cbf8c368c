"""Test the generic repository source against oai-repo, with reconstructed records."""

from datetime import UTC, datetime, timedelta

import pytest

from ml_core.sources.settings import FieldNames, SourceSettings
from ml_core.sources.sync_runner import confirm_removals, sync_sources
from ml_core.store import settings
from tests.support import metadata_writers
from tests.support.mock_http_server import MAINTENANCE_PAGE_HTML, MockResponse
from tests.support.mock_services import CURRENT_YEAR, GERMAN_ABSTRACT, MockOaiRepository

ENDPOINT_PATH = "/server/oai/request"


@pytest.fixture
def repository(store, server, university):
    server.routes[ENDPOINT_PATH] = MockOaiRepository(dict(university.theses), ["oai_dc", "mets", "dim"])
    university.configure_endpoints(store)
    settings.save_settings(store, SourceSettings(repository_url=server.url))
    return server.routes[ENDPOINT_PATH]


def run_sync(store):
    (result,) = sync_sources(store)
    return result


def create_oai_error(code):
    return (
        '<OAI-PMH xmlns="http://www.openarchives.org/OAI/2.0/"><responseDate>2026-01-01T00:00:00Z'
        f'</responseDate><error code="{code}"/></OAI-PMH>'
    ).encode()


@pytest.mark.parametrize("prefix", metadata_writers.METADATA_WRITERS)
def test_sync_stores_same_thesis_for_every_format(store, server, repository, prefix):
    repository.metadata_prefixes = ["oai_dc", "mets", prefix]
    result = run_sync(store)
    assert (result.outcome, result.added_count) == ("done", 30)
    assert server.find_requests("ListRecords")[0].query["metadataPrefix"] == prefix
    work = next(pool_work.work for pool_work in store.iter_works() if pool_work.work.id == "20.500.12708/1")
    fields = dict(repository.items[work.id])
    assert (work.kind, work.title, work.year) == ("thesis", fields["dc.title"], CURRENT_YEAR - 1)
    assert work.supervisors == (fields["dc.contributor.advisor"],)
    assert (work.authors, work.committee) == ((fields["dc.contributor.author"],), ())
    assert (work.keywords, work.url) == ((fields["dc.subject"],), fields["dc.identifier.uri"])
    assert work.abstract.startswith("We study")
    # Plain Dublin Core cannot tell so short an abstract from a note, nor an advisor from a contributor.
    assert work.abstract_de == ("" if prefix == "oai_dc" else GERMAN_ABSTRACT)
    assert bool(result.notices) == (prefix in ("qdc", "oai_dc"))


def test_sync_makes_supervisors_but_not_students_eligible(store, repository):
    run_sync(store)
    names = [reviewer.person.name for reviewer in store.get_reviewers().values() if reviewer.eligible]
    assert len(names) > 10
    assert not any("Kim" in name for name in names)


@pytest.mark.parametrize(
    ("page_path", "endpoint"),
    [
        ("/handle/1/2", "/oai/request"),
        ("/dspace/home", "/dspace/server/oai/request"),
        ("/x-oai/2", "/x-oai/2"),
    ],
)
def test_sync_discovers_endpoint_from_any_page_url(store, server, repository, page_path, endpoint):
    server.routes[endpoint] = server.routes.pop(ENDPOINT_PATH)
    settings.save_settings(store, SourceSettings(repository_url=server.url + page_path))
    assert run_sync(store).added_count == 30


def test_sync_falls_back_to_next_format_when_preferred_one_fails(store, server, repository):
    repository.metadata_prefixes.append("xoai")
    server.inject_fault("metadataPrefix=dim", MockResponse(MAINTENANCE_PAGE_HTML, 500))
    assert run_sync(store).added_count == 30
    assert run_sync(store).outcome == "done"
    assert server.requests[-1].query["metadataPrefix"] == "xoai"


def test_sync_fetches_only_changes_and_deletions_after_first_run(store, server, repository):
    run_sync(store)
    updated_handle, deleted_handle, *_ = repository.items
    repository.update_record(
        updated_handle, [("dc.title", "A better title"), *repository.items[updated_handle][1:]]
    )
    repository.update_record(deleted_handle)
    repository.update_record("20.500.12708/99", [("dc.title", "A new book"), ("dc.type", "Book")])
    repository.update_record("20.500.12708/98", [("dc.title", "Measurements"), ("dc.type", "Dataset")])
    server.requests.clear()
    result = run_sync(store)
    assert (result.added_count, result.updated_count, result.removed_count) == (1, 1, 1)
    (request,) = server.find_requests("verb")
    assert request.query["from"] >= (datetime.now(UTC) - timedelta(days=3)).date().isoformat()
    works = {pool_work.work.id: pool_work.work for pool_work in store.iter_works()}
    assert works[updated_handle].title == "A better title"
    assert deleted_handle not in works


def test_sync_requires_confirmation_when_all_works_are_deleted(store, repository):
    run_sync(store)
    for handle in repository.items:
        repository.update_record(handle)
    assert "30 of 30 works" in str(run_sync(store).error_message)
    assert store.count_source_records("Repository")[1] == 30
    assert confirm_removals(store, "Repository").removed_count == 30
    assert store.count_source_records("Repository")[1] == 0


def test_sync_fails_on_renamed_advisor_field_until_settings_change(store, repository):
    run_sync(store)
    for handle, fields in repository.items.items():
        repository.update_record(handle, [*fields[:-1], ("local.mentor", "Roth, Ada")])
    assert "names a supervisor" in str(run_sync(store).error_message)
    assert all(pool_work.people for pool_work in store.iter_works())
    settings.save_settings(store, FieldNames(supervisors=("local.mentor",)))
    assert (run_sync(store).outcome, {pool_work.work.supervisors for pool_work in store.iter_works()}) == (
        "done",
        {("Roth, Ada",)},
    )


def test_sync_restarts_listing_when_token_expires(store, server, repository):
    server.inject_fault("resumptionToken", MockResponse(MAINTENANCE_PAGE_HTML, 500), skip_count=1)
    assert (run_sync(store).outcome, store.count_source_records("Repository")[1]) == ("failed", 20)
    server.clear_faults()
    server.inject_fault("resumptionToken", create_oai_error("badResumptionToken"), repeat_count=1)
    assert (run_sync(store).outcome, store.count_source_records("Repository")[1]) == ("done", 30)


@pytest.mark.parametrize(
    ("response", "expected_message"),
    [
        (MockResponse(MAINTENANCE_PAGE_HTML, 404), "HTTP 404"),
        (MockResponse(MAINTENANCE_PAGE_HTML, 416), "HTTP 416"),
        (MockResponse(MAINTENANCE_PAGE_HTML, 429), "HTTP 429"),
        (MAINTENANCE_PAGE_HTML, "web page"),
        (b"<html><body>Log in</body></html>", "web page"),
        (b"<OAI-PMH><ListRecords><record>", "cut off"),
        (MockResponse(create_oai_error("x"), is_truncated=True), "broke off"),
        (b"<rss/>", "expected format"),
        (create_oai_error("badResumptionToken"), "badResumptionToken"),
        (create_oai_error("noRecordsMatch"), "after 10 of 30"),
        (None, "same page"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_sync_reports_failed_second_page_and_recovers(store, server, repository, response, expected_message):
    server.inject_fault(
        "resumptionToken",
        response or (lambda request: server.get_route_response(server.find_requests("ListRecords")[0])),
    )
    result = run_sync(store)
    assert (result.outcome, store.count_source_records("Repository")[1]) == ("failed", 10)
    assert expected_message in str(result.error_message)
    server.clear_faults()
    assert (run_sync(store).outcome, store.count_source_records("Repository")[1]) == ("done", 30)


def test_sync_fails_when_site_has_no_interface(store, server, repository):
    del server.routes[ENDPOINT_PATH]
    assert "HTTP 404" in str(run_sync(store).error_message)


def test_sync_sends_one_request_when_crawlers_are_blocked(store, server, repository):
    server.inject_fault("/server", MockResponse(MAINTENANCE_PAGE_HTML, 416))
    assert "HTTP 416" in str(run_sync(store).error_message)
    assert len(server.find_requests("verb")) == 1
    assert not server.find_requests("/api/")


def test_sync_uses_rest_api_when_oai_is_missing(store, server, repository):
    items = [(f"1/{index}", f"Thesis number {index}") for index in range(350)]

    def serve_search(request):
        start = int(request.query["page"]) * int(request.query["size"])
        hits = [
            {"handle": handle, "metadata": {"dc.title": [{"value": title}]}}
            for handle, title in items[start : start + int(request.query["size"])]
        ]
        embedded = {"objects": [{"_embedded": {"indexableObject": hit}} for hit in hits]}
        return {"_embedded": {"searchResult": {"_embedded": embedded, "page": {"totalElements": len(items)}}}}

    del server.routes[ENDPOINT_PATH]
    server.routes["/server/api/discover/search/objects"] = serve_search
    assert run_sync(store).added_count == 350
    items.append(("1/new", "The newest"))
    server.requests.clear()
    assert run_sync(store).added_count == 1
    assert [request.query["page"] for request in server.find_requests("/api/")] == ["2", "3"]
