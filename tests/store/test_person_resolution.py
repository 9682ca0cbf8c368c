from dataclasses import replace

import pytest

from ml_core.common.errors import UserError
from ml_core.domain.records import Person
from ml_core.store import duplicate_people
from tests.store.helpers import (
    ADA,
    ORCID,
    OTHER_ORCID,
    create_publication,
    create_thesis,
    list_duplicate_names,
    list_names,
    list_work_titles,
)


def test_resolve_mention_prefers_identifier_over_name(store):
    store.add_records([ADA], "TISS", is_synced=True)
    store.add_records([replace(ADA, name="Ada Berg")], "TISS", is_synced=True)
    own_publication = create_publication(
        "Own", "A. B.", id="1", orcids=(("A. B.", f"https://orcid.org/{ORCID}"),)
    )
    namesake_publication = create_publication(
        "Other", "Ada Berg", id="2", orcids=(("Ada Berg", OTHER_ORCID),)
    )
    store.add_records(
        [own_publication, namesake_publication, create_thesis("Old name", "Roth, Ada", id="3")],
        "repo",
        is_synced=True,
    )
    assert list_names(store) == ["Ada Berg"]
    assert list_work_titles(store, 1) == ["Old name", "Own"]


def test_resolve_person_matches_by_orcid_if_file_ids_differ(store):
    batches = [
        [Person(id="staff-1", name="Ada Roth", orcid=ORCID)],
        [Person(id="x9", name="A. Roth", orcid=ORCID)],
    ]
    assert [store.add_records(item, "a.csv").added_count for item in batches * 2] == [1, 1, 0, 0]
    assert len(list_names(store)) == 1


def test_resolve_person_separates_namesakes_in_two_units_unless_email_matches(store):
    rows = [Person(name="Ada Roth", unit=unit) for unit in "AB"]
    store.add_records(
        rows + [Person(name="Ben Falk", unit=unit, email="ben@example.org") for unit in "AB"], "a.csv"
    )
    assert (len(list_names(store)), list_duplicate_names(store)) == (3, [("Ada Roth", "Ada Roth")])


def test_resolve_person_separates_different_names_with_same_orcid(store):
    store.add_records([Person(id="9", name="Tom Berg", orcid=ORCID), ADA], "TISS", is_synced=True)
    store.add_records(
        [create_publication("Own", "A. Roth", orcids=(("A. Roth", ORCID),))], "alex", is_synced=True
    )
    assert (list_work_titles(store, 1), list_work_titles(store, 2)) == ([], ["Own"])


@pytest.mark.parametrize("directory_first", [True, False])
def test_resolve_mention_creates_placeholder_if_name_is_ambiguous(store, directory_first):
    directory = [ADA, Person(id="2", name="Ada Roth", titles="Prof.", unit="Optics")]
    for records in (directory, [create_thesis("Whose?", "Ada Roth", id="t")])[
        :: 1 if directory_first else -1
    ]:
        store.add_records(records, "sync", is_synced=True)
    described_keys = [key for key, reviewer in store.get_reviewers().items() if reviewer.person.unit]
    assert [list_work_titles(store, key) for key in described_keys] == [[], []]
    assert len(list_duplicate_names(store)) == 3


def test_resolve_mention_distinguishes_namesakes_by_department(store):
    namesake = Person(id="2", name="Ada Roth", unit="Optics")
    store.add_records([ADA, namesake, create_thesis("Lasers", "Ada Roth", department="optics")], "a.csv")
    assert list_work_titles(store, 2) == ["Lasers"]


def test_merge_people_resolves_candidate_and_is_reversible(store):
    store.add_records(
        [
            create_thesis("One", "Ada Roth"),
            create_thesis("Two", "A. Roth"),
            create_thesis("Three", "Ben Roth"),
        ],
        "a.csv",
    )
    assert list_duplicate_names(store) == [("Ada Roth", "A. Roth")]
    duplicate_people.merge_people(store, 1, 2)
    store.add_records([create_thesis("Four", "A. Roth")], "b.csv")
    assert (list_names(store), list_work_titles(store, 1)) == (
        ["Ada Roth", "Ben Roth"],
        ["Four", "One", "Two"],
    )
    assert (
        store.find_reviewer_keys("A. Roth"),
        list_duplicate_names(store),
        store.get_reviewers([2])[2].key,
    ) == (
        [1],
        [],
        1,
    )
    with pytest.raises(UserError):
        duplicate_people.merge_people(store, 2, 1)
    duplicate_people.unmerge_person(store, 2)
    assert (list_work_titles(store, 1), list_work_titles(store, 2)) == (["One"], ["Four", "Two"])
    duplicate_people.mark_as_distinct(store, 2, 1)
    assert list_duplicate_names(store) == []


def test_find_duplicate_candidates_omits_authors_of_same_work(store):
    store.add_records(
        [
            create_publication("One", "Ada Roth", "A. Roth", "Wei Chen 0001"),
            create_publication("Two", "Wei Chen 0002"),
        ],
        "a.csv",
    )
    assert (len(list_names(store)), list_duplicate_names(store)) == (4, [])
