from dataclasses import replace

import pytest

from ml_core.domain.records import Person
from tests.store.helpers import ORCID, create_publication, create_thesis, list_duplicate_names, list_names

PROFESSOR = Person(name="Paul Winter", titles="Univ.Prof.", unit="Chemie")
EMAIL = "paul@example.org"
THESIS = create_thesis("Segmenting brain tumors in MIR", "Ada Roth", authors=("Lena Kern",), year=2021)
ANONYMOUS_THESIS = create_thesis("Liver segmentation in CT images", "Ada Roth", year=2021)
PAPER = create_publication("Strength of soldered copper joints", "Ivo Berg", year=2021)


@pytest.mark.parametrize(
    ("shared_fields", "changes"),
    [
        ({}, {"unit": "Informatik"}),
        ({"id": "1"}, {"unit": "Informatik"}),
        ({"faculty": "Technik"}, {"unit": "Informatik"}),
        ({}, {"name": "Winter Paul", "unit": ""}),
        ({"id": "P1"}, {"name": "Paul Steiner", "unit": "Bau"}),
        ({"id": "P1"}, {"name": "Paul Steiner", "unit": ""}),
        ({"id": "P1", "email": EMAIL}, {"name": "Paul Steiner", "email": "steiner@example.org"}),
    ],
)
def test_add_records_keeps_and_lists_both_people_without_evidence(store, shared_fields, changes):
    first = replace(PROFESSOR, **shared_fields)
    second = replace(first, titles="Projektass.", **changes)
    assert [store.add_records([person], person.name).added_count for person in (first, second)] == [1, 1]
    assert [reviewer.person for reviewer in store.get_reviewers().values()] == [first, second]
    assert len(list_duplicate_names(store)) == 1


@pytest.mark.parametrize(
    ("shared_fields", "changes", "expected_reasons"),
    [
        ({"email": EMAIL}, {"unit": "Bau"}, ["The same e-mail address"]),
        ({"email": EMAIL}, {"name": "Paul Sommer"}, ["The same e-mail address"]),
        ({"orcid": ORCID}, {"name": "Paul Sommer", "unit": "Bau"}, ["The same ORCID"]),
        ({"id": "P1"}, {"unit": "Bau"}, ["The same id"]),
        ({"id": "4711"}, {"unit": "Bau"}, ["The same id"]),
        ({"id": "P1"}, {"name": "Paul Winter-Sommer", "unit": "Bau"}, ["The same id"]),
        ({"id": "P1"}, {"name": "Paul Sommer"}, ["The same id"]),
        ({}, {"unit": "Institut für Chemie"}, ["The same name"]),
        ({}, {"name": "Winter Paul"}, ["The same name in another order"]),
        ({"id": "P1"}, {"titles": "Em.Univ.Prof."}, []),
    ],
)
def test_add_records_updates_person_and_reports_merge(store, shared_fields, changes, expected_reasons):
    first = replace(PROFESSOR, **shared_fields)
    store.add_records([first], "a.csv")
    summary = store.add_records([replace(first, **changes)], "b.csv")
    assert (summary.updated_count, [str(merge.reason) for merge in summary.merges]) == (1, expected_reasons)
    assert [reviewer.person for reviewer in store.get_reviewers().values()] == [replace(first, **changes)]


@pytest.mark.parametrize("changes", [{"name": "Winter Paul"}, {"name": "Paul Sommer", "email": EMAIL}])
def test_add_records_keeps_two_people_whom_one_file_lists(store, changes):
    first = replace(PROFESSOR, email=changes.get("email", ""))
    store.add_records([first, replace(first, **changes)], "a.csv")
    assert list_names(store) == ["Paul Winter", changes["name"]]


@pytest.mark.parametrize(
    "names",
    [
        ("Gülşen Şahin", "Sahin Gulsen"),
        ("Eduard Gröller", "Gröller Meister Eduard"),
        ("Jürgen Müller", "Muller Jurgen"),
    ],
)
def test_find_duplicate_candidates_lists_variants_in_another_order(store, names):
    store.add_records([create_thesis(name, name) for name in names], "a.csv")
    assert [set(pair) for pair in list_duplicate_names(store)] == [set(names)]


@pytest.mark.parametrize(
    ("work", "changes", "expected_count"),
    [
        (THESIS, {"title": "Segmenting brain tumours in MRI"}, 1),
        (THESIS, {"title": "Segmenting brain tumors in MIR: a comparison"}, 1),
        (THESIS, {"title": "Bridge fatigue"}, 2),
        (THESIS, {"title": "Segmenting brain tumours in MRI", "year": 2023}, 2),
        (THESIS, {"title": "Segmenting brain tumours in MRI", "authors": ("Tom Berg",)}, 2),
        (ANONYMOUS_THESIS, {"title": "Liver segmenation in CT images"}, 1),
        (ANONYMOUS_THESIS, {"title": "Lung segmentation in CT images"}, 2),
        (replace(ANONYMOUS_THESIS, id="1"), {"title": "Bridge fatigue"}, 2),
        (replace(ANONYMOUS_THESIS, id="DA-1"), {"title": "Bridge fatigue"}, 2),
        (replace(ANONYMOUS_THESIS, id="DA-1", abstract="n/a"), {"title": "Bridges", "year": 2023}, 2),
        (replace(THESIS, id="DA-1"), {"title": "A new topic"}, 1),
        (replace(THESIS, id="DA-1"), {"authors": ("Tom Berg",)}, 2),
        (replace(PAPER, id="P-1"), {"title": "Bridge fatigue"}, 2),
        (replace(PAPER, title="Soldered joints, part I"), {"title": "Soldered joints, part II"}, 2),
    ],
)
def test_add_records_updates_work_only_with_evidence(store, work, changes, expected_count):
    store.add_records([work], "list.csv")
    summary = store.add_records([replace(work, **changes)], "list.csv")
    assert [item.work for item in store.iter_works()] == [work, replace(work, **changes)][-expected_count:]
    assert len(summary.merges) == 2 - expected_count


def test_add_records_keeps_similar_title_that_file_still_lists(store):
    store.add_records([THESIS], "a.csv")
    store.add_records([replace(THESIS, title=THESIS.title + " scans"), replace(THESIS, url="x")], "b.csv")
    assert [(item.work.title, item.work.url) for item in store.iter_works()] == [
        (THESIS.title, "x"),
        (THESIS.title + " scans", ""),
    ]


@pytest.mark.parametrize(
    ("shared_fields", "changes", "expected_count"),
    [
        ({}, {"title": PAPER.title.upper() + ".", "year": 2022}, 1),
        ({"title": "Editorial"}, {"year": 2022}, 2),
        ({"abstract": "One study"}, {"abstract": "Another study"}, 2),
        ({}, {"authors": ("Ivo Berg", "Ada Roth")}, 2),
    ],
)
def test_add_records_counts_paper_once_if_listed_twice(store, shared_fields, changes, expected_count):
    paper = replace(PAPER, id="pub-1", **shared_fields)
    summary = store.add_records([paper, replace(paper, id="pub-2", **changes)], "a.csv")
    assert (len(list(store.iter_works())), len(summary.merges)) == (expected_count, 2 - expected_count)
