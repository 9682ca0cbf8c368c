import pytest

from ml_core.domain.eligibility import EligibilityRule
from ml_core.domain.records import Person
from ml_core.store import reviewer_overrides, settings
from tests.store.helpers import (
    ADA,
    list_eligible_names,
    list_names,
)


def test_mark_departed_people_makes_ineligible_until_synced_again(store):
    store.add_records([ADA, Person(id="2", name="Ben Falk", titles="Prof.")], "TISS", is_synced=True)
    assert (store.mark_departed_people("TISS", []), store.mark_departed_people("TISS", ["2"])) == (0, 1)
    assert (len(list_names(store)), list_eligible_names(store), store.count_source_records("TISS")) == (
        2,
        ["Ben Falk"],
        (1, 0),
    )
    assert str(store.get_reviewers()[1].eligibility_reason) == "Has left the university"
    store.add_records([ADA], "TISS", is_synced=True)
    assert len(list_eligible_names(store)) == 2


def test_get_revision_is_unchanged_by_writes_that_do_not_affect_ranking(store):
    store.add_records([ADA], "a.csv")
    revision = store.get_revision()
    reviewer_overrides.set_reviewer_note(store, 1, "Note")
    store.set_value("anything", [1])
    settings.save_settings(store, EligibilityRule())
    assert store.get_revision() == revision


def test_transaction_rolls_back_only_inner_block_if_nested(store):
    with store.transaction():
        store.set_value("committed", 1)
        with pytest.raises(KeyError), store.transaction():
            store.set_value("rolled_back", 1)
            raise KeyError
    assert (store.get_value("committed"), store.get_value("rolled_back")) == (1, None)
