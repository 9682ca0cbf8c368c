import json
import shutil
import zipfile
from dataclasses import replace
from datetime import date

import pytest

from ml_core.boards.conflicts import find_conflicts
from ml_core.common.errors import UserError
from ml_core.domain.records import Person, Work
from ml_core.export import build_shortlist_table
from ml_core.services import boards, reviewers
from ml_core.services.external_reviewers import (
    add_external_reviewer,
    find_external_reviewers,
    search_openalex,
)
from ml_core.services.search import load_sample_submissions, suggest_reviewers
from ml_core.services.workspace import Workspace
from ml_core.sources.files import read_records
from ml_core.sources.settings import EndpointSettings
from ml_core.store import Store, pool_archive, settings
from ml_core.store.import_session import open_import_session
from tests.support.mock_http_server import MockHttpServer

HEART_SAMPLE = load_sample_submissions()[0]
REFERENCES = (
    "[1] Z. Quill and Y. Brook. Segmenting cardiac MRI scans with few labels. Journal, 2025.",
    "[2] Zora Quill. Active learning for heart segmentation. Journal, 2024.",
    "[3] X. Stone and A. Roth. Uncertainty in cardiac images. Journal, 2025.",
    "[4] X. Stone and A. Roth. Annotating slices. Journal, 2024.",
    "[5] W. Marsh and A. Lindner. Pretraining a U-Net. Journal, 2026.",
    "[6] W. Marsh. Dice scores. Journal, 2020.",
)


def index_by_name(suggestions):
    return {suggestion.reviewer.person.name: suggestion for suggestion in suggestions}


def get_conflict_kinds(search_result):
    return {
        name: {conflict.kind for conflict in suggestion.conflicts}
        for name, suggestion in index_by_name(search_result.conflicted_suggestions).items()
    }


def create_work_json(number, title, *names):
    institutions = [{"display_name": "Far University", "lineage": ["https://openalex.org/I2"]}]
    return {
        "id": f"https://openalex.org/W{number}",
        "title": title,
        "publication_year": 2026,
        "authorships": [{"author": {"display_name": name}, "institutions": institutions} for name in names],
    }


@pytest.fixture
def server():
    mock_server = MockHttpServer()
    mock_server.routes["/works"] = {
        "results": [
            create_work_json(1, "Segmenting the heart in cardiac MRI scans from few annotations", "Uma Vale"),
            create_work_json(2, "Cardiac MRI segmentation with neural networks", "Tom Weir", "Ada Roth"),
        ]
    }
    yield mock_server
    mock_server.close()


@pytest.fixture
def office(tmp_path, indexed_demo, server):
    """The demo's data as an ordinary pool, whose OpenAlex address is the mock server."""
    workspace = Workspace(shutil.copytree(indexed_demo / "demo", tmp_path / "office"))
    settings.save_settings(workspace.store, EndpointSettings(openalex=server.url, request_interval_seconds=0))
    yield workspace
    workspace.close()


def test_find_external_reviewers_separates_supervisor_coauthors_and_changes_nothing(office, server):
    revision = office.store.get_revision()
    result = find_external_reviewers(office, HEART_SAMPLE)
    assert get_conflict_kinds(result) == {"Henrik Aalto": {"supervisor_coauthor"}}
    best = result.suggestions[0]
    assert best.reviewer.person.name in ("Odile Marchand", "Ravi Menon", "Yasmin Farouk")
    assert best.reviewer.is_external
    assert best.reviewer.person.affiliation
    assert "cited once" in map(str, best.signals)
    assert all(suggestion.evidence or suggestion.snippet for suggestion in result.suggestions)
    assert result.conflicted_suggestions[0].evidence
    assert (office.store.get_revision(), server.requests) == (revision, [])


def test_find_external_reviewers_ranks_cited_authors_and_detects_ties_in_references(demo):
    submission = replace(HEART_SAMPLE, references=REFERENCES)
    result = find_external_reviewers(demo, submission, max_results=50)
    suggestions = index_by_name(result.suggestions)
    assert "cited 2 times" in map(str, suggestions["Zora Quill"].signals)
    assert suggestions["Zora Quill"].evidence
    assert suggestions.keys().isdisjoint({"Y. Brook", "A. Roth"})
    conflict_kinds = get_conflict_kinds(result)
    assert (conflict_kinds["X. Stone"], conflict_kinds["W. Marsh"]) == (
        {"supervisor_coauthor"},
        {"student_coauthor"},
    )

    stone = index_by_name(result.conflicted_suggestions)["X. Stone"]
    key = add_external_reviewer(demo, result, stone).result.reviewer.key
    assert find_conflicts(demo.store, submission).by_reviewer[key] == stone.conflicts
    assert not any("Annotating slices" in pool_work.work.title for pool_work in demo.store.iter_works())


@pytest.mark.parametrize(
    ("name", "expected_kind"), [("H. Aalto", "supervisor_coauthor"), ("Nils Ek", "former_student")]
)
def test_find_conflicts_matches_external_reviewer_by_name(demo, name, expected_kind):
    demo.store.add_records(
        [Work(title="Old thesis", year=2010, authors=("Ek, Nils",), supervisors=("Ada Roth",))], "a.csv"
    )
    key = reviewers.add_reviewer(demo, Person(name=name, is_external=True)).result
    assert [conflict.kind for conflict in find_conflicts(demo.store, HEART_SAMPLE).by_reviewer[key]] == [
        expected_kind
    ]


def test_find_external_reviewers_skips_own_institution_staff_variants_and_removed_people(demo):
    work = Work(
        kind="publication",
        title="Cardiac MRI segmentation revisited",
        year=2026,
        authors=("Clara Hofbauer", "Ida Home", "D. Yilmaz", "Rex Gone", "Ola Away"),
        internal_authors=("Ida Home",),
    )
    demo.store.add_records([work], "OpenAlex", is_synced=True)
    reviewers.remove_reviewers(demo, demo.store.find_reviewer_keys("Rex Gone", include_external=True))
    demo.refresh_index()
    result = find_external_reviewers(demo, HEART_SAMPLE, max_results=50)
    assert index_by_name(result.suggestions + result.conflicted_suggestions).keys() & set(work.authors) == {
        "Ola Away"
    }


def test_add_external_reviewer_keeps_reviewer_out_of_searches_and_proposals(demo, tmp_path):
    submission = replace(HEART_SAMPLE, supervisors=())
    result = find_external_reviewers(demo, submission)
    added = add_external_reviewer(demo, result, result.suggestions[0]).result
    key = added.reviewer.key
    assert (added.reviewer.eligible, added.reviewer.person) == (True, result.suggestions[0].reviewer.person)
    (report,) = boards.preview_boards(demo, [submission])
    proposed = (
        *report.members,
        *report.substitutes,
        *suggest_reviewers(demo, submission, max_results=999).suggestions,
    )
    assert key not in {suggestion.reviewer.key for suggestion in proposed}
    assert find_external_reviewers(demo, submission).suggestions[0].reviewer.key == key
    assert build_shortlist_table([(submission, [added], {})]).rows[0][-2:] == [
        "yes",
        added.reviewer.person.affiliation,
    ]

    pool_archive.write_pool_archive(demo.store, path := tmp_path / "pool.reviewers")
    other_store = Store(tmp_path / "other")
    with open_import_session(other_store.database, lambda *_: None) as session:
        pool_archive.import_pool_archive(session, path)
    (imported,) = other_store.get_reviewer_snapshot().external_reviewers.values()
    other_store.close()
    assert imported.person == added.reviewer.person
    with zipfile.ZipFile(path) as archive:
        assert HEART_SAMPLE.title.encode() not in archive.read("works.jsonl")


def test_read_records_imports_external_flag_without_forming_directory(store, tmp_path):
    path = tmp_path / "people.csv"
    path.write_text(
        "Name;Akad. Titel;Extern;Universität\nUma Vale;Dr.;ja;ETH\nTom Weir;Dr.;extern;KIT\n", "utf-8"
    )
    store.add_records(read_records(path).rows, path.name)
    assert [
        (other.eligible, other.is_external, other.workplace) for other in store.get_reviewers().values()
    ] == [
        (True, True, "ETH"),
        (True, True, "KIT"),
    ]
    assert not store.get_reviewer_snapshot().has_staff_directory


def test_find_external_reviewers_proposes_no_rare_words_or_names(demo):
    abstract = "Zorblax zorblax zorblax uses wood and Siemens. The myocardium, myocardium and wood. " * 3
    submission = replace(HEART_SAMPLE, abstract=abstract + HEART_SAMPLE.abstract, authors=("Eve Wood",))
    terms = find_external_reviewers(demo, submission).proposed_terms
    assert "segmentation" in terms
    assert set(terms).isdisjoint({"zorblax", "wood", "siemens", "myocardium"})


def test_search_openalex_sends_only_terms_and_ranks_locally(office, server):
    result = search_openalex(office, HEART_SAMPLE, 'Medical imaging, "cardiac" NOT|')
    assert [request.target for request in server.requests] == [
        "/robots.txt",
        "/works?search=%22medical+imaging%22+%22cardiac+not%22"
        f"&filter=from_publication_date%3A{date.today().year - 6}-01-01%2Chas_abstract%3Atrue&per_page=100"
        "&select=id%2Cdoi%2Ctitle%2Ctype%2Cis_retracted%2Cpublication_year%2Ccited_by_count%2Cauthorships"
        "%2Ckeywords%2Creferenced_works%2Cabstract_inverted_index",
    ]
    assert set(server.requests[1].headers) == {
        "Host",
        "User-Agent",
        "Accept",
        "Accept-Encoding",
        "Connection",
    }
    assert get_conflict_kinds(result)["Tom Weir"] == {"supervisor_coauthor"}
    vale = index_by_name(result.suggestions)["Uma Vale"]
    assert vale.reviewer.person.affiliation == "Far University"
    assert not office.store.find_reviewer_keys("Uma Vale", include_external=True)

    key = add_external_reviewer(office, result, vale).result.reviewer.key
    assert [pool_work.work.title for pool_work in office.store.get_reviewer_works(key)] == [
        vale.evidence[0].title
    ]


@pytest.mark.parametrize(
    "terms_text",
    [
        "",
        HEART_SAMPLE.abstract,
        "a,b,c,d,e,f",
        "heart, Lindner",
        "segmenting the heart, in MRI scans, with few annotations",
    ],
)
def test_search_openalex_sends_nothing_for_invalid_or_identifying_terms(office, server, terms_text):
    with pytest.raises(UserError):
        search_openalex(office, HEART_SAMPLE, terms_text)
    assert server.requests == []


def test_search_openalex_sends_nothing_in_demo(demo, server):
    settings.save_settings(demo.store, EndpointSettings(openalex=server.url))
    with pytest.raises(UserError, match="demo"):
        search_openalex(demo, HEART_SAMPLE, "heart")
    assert server.requests == []


def test_suggest_prints_external_reviewers_as_json(cli):
    arguments = ("--demo", "suggest", "-", "--external", "--supervisor", "Ada Roth", "--format", "json")
    output = json.loads(cli(*arguments, input=HEART_SAMPLE.abstract).stdout)
    assert all(reviewer["is_external"] and reviewer["affiliation"] for reviewer in output["reviewers"])
    assert (len(output["reviewers"]), output["excluded"][0]["name"]) == (10, "Henrik Aalto")
