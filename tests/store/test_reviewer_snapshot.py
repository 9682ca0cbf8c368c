from ml_core.domain.eligibility import EligibilityRule
from ml_core.domain.records import Person
from ml_core.store import reviewer_overrides, settings
from tests.store.helpers import (
    ADA,
    THIS_YEAR,
    create_publication,
    create_thesis,
    list_duplicate_names,
    list_eligible_names,
    list_names,
    list_work_titles,
)


def test_snapshot_marks_only_recent_supervisors_and_referees_eligible_if_synced(store):
    recent = create_thesis(
        "New", "Ada Roth", committee=("Ida Berg",), authors=("Eva Kern",), year=THIS_YEAR - 1
    )
    store.add_records(
        [
            recent,
            create_thesis("Old", "Ben Falk", year=THIS_YEAR - 9),
            create_publication("P", "Tom Out", "A. Roth"),
        ],
        "repo",
        is_synced=True,
    )
    assert (list_names(store), list_eligible_names(store)) == (
        ["Ada Roth", "Ida Berg", "Ben Falk"],
        ["Ada Roth", "Ida Berg"],
    )
    assert list_duplicate_names(store) == [("Ada Roth", "A. Roth")]
    assert store.find_reviewer_keys("Out, Tom") == []
    (external_key,) = store.find_reviewer_keys("Out, Tom", include_external=True)
    assert list(store.get_reviewer_snapshot().search_external_authors("tom", 5)) == [external_key]
    reviewer_overrides.set_overrides(store, [external_key], eligible=True)
    reviewer_overrides.unassign_works(store, 1, [1])
    assert (list_eligible_names(store), list_work_titles(store, external_key)) == (
        ["Ida Berg", "Tom Out"],
        ["P"],
    )


def test_snapshot_marks_people_ineligible_if_missing_from_directory(store):
    store.add_records(
        [ADA, Person(name="Ida Berg", unit="Optics"), create_thesis("One", "Ada Roth", "Ben Falk")], "a.csv"
    )
    assert list_eligible_names(store) == ["Ada Roth", "Ida Berg"]
    revision = store.get_revision()
    settings.save_settings(store, EligibilityRule(require_directory_entry=False))
    assert (len(list_eligible_names(store)), store.get_revision() != revision) == (3, True)


def test_snapshot_detects_no_directory_if_few_people_are_described(store):
    store.add_records(
        [ADA, *(create_thesis(f"Thesis {number}", f"Ben Falk {number}") for number in range(10))], "a.csv"
    )
    assert len(list_eligible_names(store)) == 11


def test_snapshot_uses_titles_on_work_if_they_denote_rank(store):
    store.add_records(
        [create_thesis("One", "Dr. Ada Roth", "Univ.Ass. Ben Falk", "Univ.Ass. Ida Berg", year=2015)], "a.csv"
    )
    store.add_records([create_thesis("Two", "Associate Prof. Ida Berg", year=2024)], "b.csv")
    assert list_eligible_names(store) == ["Ada Roth", "Ida Berg"]


def test_snapshot_infers_unit_from_thesis_departments_if_missing(store):
    board = {"committee": ("Ben Falk", "Ida Berg"), "department": "Optics"}
    theses = [
        create_thesis("A", "Ada Roth", year=2020, **board),
        create_thesis("B", "Eva Kern", year=2020, **board),
        create_thesis("C", "Ben Falk", year=2019, department="Music"),
        create_thesis("D", "Eva Kern", year=2024, department="Law"),
    ]
    store.add_records([Person(name="Ada Roth", unit="Logic")], "staff.csv")
    store.add_records(theses, "theses.csv")
    settings.save_settings(store, EligibilityRule(require_directory_entry=False))
    units = [(reviewer.unit, reviewer.person.unit) for reviewer in store.get_reviewers().values()]
    assert units == [("Logic", "Logic"), ("Music", ""), ("Optics", ""), ("Law", "")]
    reviewer_overrides.unassign_works(store, 2, [3], new_owner_key=3)
    assert [store.get_reviewers()[key].unit for key in (2, 3)] == ["Optics", "Music"]


def test_lookup_tables_index_reviewers_by_normalized_unit_and_name_token(store):
    store.add_records([ADA, Person(name="B. Röth", unit="LOGIC"), Person(name="Ida Berg")], "staff.csv")
    snapshot = store.get_reviewer_snapshot()
    assert snapshot.reviewer_keys_by_unit == {"logic": [1, 2]}
    assert snapshot.reviewers_by_name_token["roth"] == [(1, {"ada", "roth"}), (2, {"roth"})]
