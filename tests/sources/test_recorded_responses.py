"""Replay responses that others recorded from the real services, on a loopback server."""

import json
import re

import pytest
import yaml

from ml_core.services.diagnostics import run_diagnostics
from ml_core.sources import repository, repositum, tiss
from ml_core.sources.dublin_core import parse_work
from ml_core.sources.openalex_records import parse_author, parse_publication
from ml_core.sources.settings import FieldNames, SourceSettings, save_api_key
from ml_core.sources.sync_runner import sync_sources
from ml_core.store import settings
from tests.support.mock_http_server import MockResponse
from tests.support.mock_services import CURRENT_YEAR


@pytest.fixture
def load_recording(shared):
    def read_recording(name):
        content = (shared / "data" / "responses" / name).read_bytes()
        return yaml.safe_load(content) if name.endswith(("yaml", "yml")) else content

    return read_recording


def get_response_bodies(cassette):
    texts = [interaction["response"]["body"]["string"] for interaction in cassette["interactions"]]
    return [text if isinstance(text, bytes) else text.encode() for text in texts]


def sync_repository(store, university, prefix, first_page):
    """Sync a repository that responds to ListRecords with `first_page`."""
    university.configure_endpoints(store)
    university.oai_repository.metadata_prefixes = [prefix]
    university.server.clear_faults()
    university.server.inject_fault("ListRecords", first_page)
    settings.save_settings(store, SourceSettings(repository_url=f"{university.server.url}/oai/openaire"))
    return sync_sources(store)[0], {pool_work.work.id: pool_work.work for pool_work in store.iter_works()}


def test_sync_reads_recorded_tiss_v22_employees(store, university, load_recording):
    university.units["E194-00"]["employees"] = json.loads(
        load_recording("tiss/orgunit_v22_employees_2020.json")
    )
    university.configure_sources(store, faculty_codes=("E180",))
    assert sync_sources(store, source_names=["TISS"])[0].added_count == 14
    reviewers = store.get_reviewers().values()
    assert all(reviewer.person.email for reviewer in reviewers)
    assert [reviewer.eligible for reviewer in reviewers] == [
        "Univ.Prof." in reviewer.person.titles for reviewer in reviewers
    ]
    assert sum(reviewer.eligible for reviewer in reviewers) >= 2


def test_parse_person_reads_recorded_tiss_v23_functions(load_recording):
    titles = [
        tiss.parse_person(
            {"tiss_id": key, "last_name": "X", "display_function": entry["role"]}, FieldNames()
        ).titles
        for key, entry in load_recording("tiss/person_v23_extract_2026.yml").items()
    ]
    assert list(filter(None, titles)) == ["Associate Prof."]


@pytest.mark.parametrize(
    ("name", "thesis_count", "supervised_count"), [("calhoun", 64, 63), ("krex", 8, 0), ("umontreal", 25, 25)]
)
def test_sync_reads_recorded_oai_dc_theses(
    store, university, load_recording, name, thesis_count, supervised_count
):
    result, works = sync_repository(
        store, university, "oai_dc", get_response_bodies(load_recording(f"dspace-oai/oai_dc_{name}.yaml"))[0]
    )
    parsed_theses = [work for work in works.values() if work.kind == "thesis"]
    assert result.outcome == "done"
    assert (len(parsed_theses), sum(bool(work.supervisors) for work in parsed_theses)) == (
        thesis_count,
        supervised_count,
    )
    assert all(work.year and work.title and work.url for work in parsed_theses)
    assert sum(" the " in work.abstract for work in parsed_theses) >= 0.9 * thesis_count
    assert not any("School" in name for work in parsed_theses for name in work.supervisors + work.committee)


def test_sync_makes_referees_of_recorded_xmetadissplus_theses_eligible(store, university, load_recording):
    first_page = re.sub(
        rb"(<dcterms:issued[^>]*>)\d{4}",
        rb"\g<1>%d" % CURRENT_YEAR,
        load_recording("dspace-oai/qucosa_xmetadissplus_theses.xml"),
    )
    result, works = sync_repository(store, university, "xMetaDissPlus", first_page)
    assert (result.outcome, result.notices) == ("done", ())
    assert [reviewer.eligible for reviewer in store.get_reviewers().values()] == [True] * 21
    departments = [work.department for work in works.values() if work.department]
    assert (len(departments), len(set(departments))) == (15, 3)


def test_sync_reads_recorded_dim_records(store, university, load_recording):
    records = load_recording("dspace-oai/dim_records.xml").replace(b"records>", b"ListRecords>")
    first_page = b"<OAI-PMH><responseDate>2024-01-01</responseDate>" + records + b"</OAI-PMH>"
    result, works = sync_repository(store, university, "dim", first_page)
    assert result.outcome == "done"
    assert [(work.title, work.year) for work in works.values()] == [("Posters", 2020)], "the rest is no text"


def test_sync_handles_recorded_empty_listing_and_deletion(store, university, load_recording):
    (empty_response,) = get_response_bodies(
        load_recording("dspace-oai/mit_harvest-list-method-no-records.yaml")
    )
    assert "no records at all" in str(
        sync_repository(store, university, "oai_dc", empty_response)[0].error_message
    )
    items = university.oai_repository.items
    items["1721.1/112746"] = items.pop("20.500.12708/0")
    university.server.clear_faults()
    assert sync_sources(store)[0].added_count == 70
    assert sync_repository(store, university, "oai_dc", empty_response)[0].outcome == "done"
    deleted_response = get_response_bodies(load_recording("dspace-oai/mit_get-records-include-deleted.yaml"))[
        1
    ]
    result, works = sync_repository(
        store, university, "oai_dc", deleted_response.replace(b"GetRecord>", b"ListRecords>")
    )
    assert (result.removed_count, len(works)) == (1, 69)


def test_rest_parsers_read_recorded_dspace_responses(load_recording):
    items, total_count = repository.parse_search_page(
        json.loads(load_recording("dspace-rest/dspace7_search_theses.json"))
    )
    works = [parse_work(key, fields, FieldNames()) for key, fields in items.items()]
    assert total_count and len(works) == 20
    assert all(work.kind == "thesis" and work.supervisors and work.year for work in works)
    (item,) = json.loads(load_recording("dspace-rest/legacy_items.json"))
    legacy_work = parse_work(*repositum.parse_export_item(item), FieldNames())
    assert (legacy_work.id, legacy_work.kind, legacy_work.year, len(legacy_work.authors)) == (
        item["handle"],
        "thesis",
        1955,
        4,
    )


def test_sync_reads_recorded_openalex_pages_and_entities(workspace, university, load_recording):
    store = workspace.store
    university.configure_endpoints(store)
    settings.save_settings(store, SourceSettings(institution_id="I1"))
    quota_headers = load_recording("openalex/budget_headers_2026.yml")["http_interactions"][0]["response"][
        "headers"
    ]
    headers = {name: value for name, value in quota_headers.items() if name.startswith("x-ratelimit")}
    university.server.inject_fault(
        "cursor=*", MockResponse(load_recording("openalex/works_cursor_page_1.json"), headers=headers)
    )
    university.server.inject_fault("cursor=", load_recording("openalex/works_cursor_page_2.json"))
    assert [(status.outcome, status.added_count) for status in sync_sources(store)] == [("done", 2)]
    assert "9655" in str(run_diagnostics(workspace)[-1].detail)
    work = parse_publication(json.loads(load_recording("openalex/work_2026.json")))
    assert work.id.startswith("W") and all(work_id.startswith("W") for work_id in work.references)
    assert work.doi.startswith("10.") and work.references and work.orcids and work.citation_count > 100
    assert len(work.abstract.split()) > 100
    author = parse_author(json.loads(load_recording("openalex/author_2026.json")))
    assert author.orcid.startswith("0000-") and len(author.keywords) == 5


def test_sync_uses_valid_openalex_filters_and_reports_rejected_key(store, university, load_recording):
    university.configure_sources(store)
    sync_sources(store)
    valid_filters = load_recording("openalex/error_400_filter_list.yml")["http_interactions"][0]["response"][
        "body"
    ]["string"]
    requests = university.server.find_requests("/works")
    used_filters = {
        part.partition(":")[0] for request in requests for part in request.query["filter"].split(",")
    }
    assert len(used_filters) == 3 and all(f" {name}," in valid_filters for name in used_filters)
    assert (
        set(requests[0].query["select"].split(","))
        <= json.loads(load_recording("openalex/work_2026.json")).keys()
    )
    error_response = load_recording("openalex/error_401_bad_key.yml")["http_interactions"][0]["response"]
    university.server.inject_fault(
        "/works", MockResponse(error_response["body"]["string"].encode(), error_response["status"])
    )
    save_api_key(store, "wrong")
    assert "does not accept the key" in str(sync_sources(store, source_names=["OpenAlex"])[0].error_message)
