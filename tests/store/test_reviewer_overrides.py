from dataclasses import replace
from datetime import date

import pytest

from ml_core.common.errors import UserError
from ml_core.domain.records import Person, Work
from ml_core.store import reviewer_overrides
from tests.store.helpers import (
    ADA,
    ORCID,
    OTHER_ORCID,
    create_publication,
    create_thesis,
    list_duplicate_names,
    list_eligible_names,
    list_work_titles,
)


def test_overrides_persist_after_sync_and_are_reversible(store):
    ben = Person(id="2", name="Ben Falk", titles="Prof.")
    theses = [create_thesis(title, "Ada Roth", id=title) for title in ("Hers", "Nobody's", "Ida's")]
    store.add_records([ADA, ben, Person(id="3", name="Ida Berg"), *theses], "sync", is_synced=True)
    leave_period = (date(2027, 3, 1), date(2027, 6, 30))
    reviewer_overrides.set_overrides(store, [1], keywords=("logic",), capacity=0, eligible=False)
    reviewer_overrides.add_leave(store, 1, *leave_period)
    reviewer_overrides.set_reviewer_note(store, 1, "Prefers mornings")
    reviewer_overrides.unassign_works(store, 1, [2])
    reviewer_overrides.unassign_works(store, 1, [3], new_owner_key=3)
    reviewer_overrides.set_reviewers_removed(store, [2], True)

    changed = [replace(ADA, keywords=("new",), unit="Proofs"), replace(ben, unit="Optics")]
    store.add_records([*changed, *(replace(item, abstract="New") for item in theses)], "sync", is_synced=True)

    details = reviewer_overrides.get_reviewer_details(store, 1)
    assert details.reviewer.person == replace(
        ADA, unit="Proofs", keywords=("logic",), capacity=0, eligible=False
    )
    assert (details.leave_periods, details.note, details.reviewer.eligible) == (
        [leave_period],
        "Prefers mornings",
        False,
    )
    assert (list_work_titles(store, 1), list_work_titles(store, 3), store.find_reviewer_keys("Ben Falk")) == (
        ["Hers"],
        ["Ida's"],
        [],
    )

    reviewer_overrides.set_overrides(store, [1], keywords=None, eligible=None)
    reviewer_overrides.restore_works(store, 1, [2, 3])
    reviewer_overrides.remove_leave(store, 1, *leave_period)
    reviewer_overrides.set_reviewers_removed(store, [2], False)
    assert (
        store.get_reviewers()[1].person.keywords,
        len(list_work_titles(store, 1)),
        store.get_leave_periods(),
    ) == (
        ("new",),
        3,
        {},
    )
    assert list_eligible_names(store) == ["Ada Roth", "Ben Falk"]


def test_add_reviewer_creates_eligible_entry_despite_namesake(store):
    store.add_records([ADA], "TISS", is_synced=True)
    key = reviewer_overrides.add_reviewer(
        store, Person(name="Dr. Ada Roth", unit="ETH"), [("a.pdf", Work(title="Lasers"))]
    )
    assert (key, store.get_reviewers()[key].eligible, list_work_titles(store, key)) == (2, True, ["Lasers"])
    assert list_duplicate_names(store) == [("Ada Roth", "Ada Roth")]
    assert reviewer_overrides.add_reviewer(store, Person(name="A. Roth", orcid=ORCID)) == 1
    with pytest.raises(UserError, match="ORCID"):
        reviewer_overrides.add_reviewer(store, Person(name="Ben Falk", orcid="12"))


def test_set_overrides_keeps_orcid_after_sync_and_is_reversible(store):
    store.add_records([ADA, Person(id="2", name="Ben Falk")], "staff", is_synced=True)
    reviewer_overrides.set_overrides(store, [1], orcid=OTHER_ORCID)
    store.add_records([replace(ADA, unit="Optics")], "staff", is_synced=True)
    store.add_records(
        [create_publication("Hers", "A. Roth", orcids=(("A. Roth", OTHER_ORCID),))], "index", is_synced=True
    )
    assert list_work_titles(store, 1) == ["Hers"]
    reviewer_overrides.set_overrides(store, [2], orcid=OTHER_ORCID)
    reviewer_overrides.set_overrides(store, [1, 2], orcid=None)
    assert [reviewer.person.orcid for reviewer in store.get_reviewers().values()] == [ORCID, ""]


def test_add_publications_keeps_coauthors_of_imported_version(store):
    store.add_records([create_publication("Trees", "Ada Roth", "Ben Falk")], "papers.csv")
    reviewer_overrides.add_publications(
        store, 2, [("trees.pdf", Work(title="Trees", abstract="On trees."))] * 2
    )
    (pool_work,) = store.iter_works()
    assert (dict(pool_work.people).keys(), pool_work.work.abstract) == ({1, 2}, "On trees.")
