from dataclasses import replace
from datetime import date

import pytest

from ml_core.boards import conflicts
from ml_core.common.errors import UserError
from ml_core.domain.records import ConflictLevel, Person, Submission, Work
from ml_core.domain.rules import BoardRules, ConflictRules
from ml_core.store import conflict_evidence, duplicate_people, reviewer_overrides, settings, submissions

SUBMISSION = Submission(title="Graphs", year=2026, authors=("Eva Lind",), supervisors=("Ada Roth",))


def create_publication(title, year, *authors):
    return Work(kind="publication", title=title, year=year, authors=authors)


@pytest.fixture(autouse=True)
def populate_pool(store):
    units = {"Ada Roth": "Vision", "Ben Falk": "Vision", "Jürgen Müller": "Logic", "Cleo Wu": "Optics"}
    store.add_records([Person(name=name, unit=unit) for name, unit in units.items()], "staff")


def get_conflict_tuples(store, submission):
    reviewers = store.get_reviewers()
    return {
        (reviewers[reviewer_key].person.name, conflict.kind, conflict.is_exclusion)
        for reviewer_key, reviewer_conflicts in conflicts.find_conflicts(
            store, submission
        ).by_reviewer.items()
        for conflict in reviewer_conflicts
    }


def get_excluded_names(store, submission):
    return {name for name, _, is_exclusion in get_conflict_tuples(store, submission) if is_exclusion}


def get_reviewer_key(store, name):
    (reviewer_key,) = store.find_reviewer_keys(name)
    return reviewer_key


@pytest.mark.parametrize(
    "input_name",
    [
        "MÜLLER, Jürgen",
        "Juergen Mueller",
        "Jurgen Muller",
        "Ao.Univ.Prof. Dipl.-Ing. Dr.techn. Jürgen Müller, MSc",
        "Müller Jürgen",
        "J. Müller",
        "Prof. Müller",
        "Ju\u0308rgen  Mu\u0308ller ",
    ],
)
def test_find_conflicts_excludes_supervisor_in_any_spelling(store, input_name):
    submission = Submission(supervisors=(input_name,))
    assert get_conflict_tuples(store, submission) == {("Jürgen Müller", "supervisor", True)}
    assert not conflicts.find_conflicts(store, submission).notices


@pytest.mark.parametrize(
    "input_name", ["Cleo Wu, Jürgen Müller", "Wu, Cleo / Müller, Jürgen", "Cleo Wu und J. Müller"]
)
def test_find_conflicts_excludes_both_supervisors_in_one_field(store, input_name):
    assert get_excluded_names(store, Submission(supervisors=(input_name,))) == {"Cleo Wu", "Jürgen Müller"}


def test_find_conflicts_excludes_all_candidates_for_ambiguous_supervisor(store):
    store.add_records([Person(name="Anton Roth")], "more")
    submission = Submission(supervisors=("A. Roth",))
    assert get_excluded_names(store, submission) == {"Ada Roth", "Anton Roth"}
    assert "Ada Roth; Anton Roth" in str(conflicts.find_conflicts(store, submission).notices[0])
    assert get_excluded_names(store, SUBMISSION) == {"Ada Roth"}


def test_find_conflicts_excludes_duplicate_until_marked_distinct(store):
    store.add_records([Work(title="Old thesis", supervisors=("Roth, A.",))], "more")
    assert get_excluded_names(store, SUBMISSION) == {"Ada Roth", "Roth, A."}
    duplicate_people.mark_as_distinct(
        store, get_reviewer_key(store, "Ada Roth"), get_reviewer_key(store, "Roth, A.")
    )
    assert get_excluded_names(store, SUBMISSION) == {"Ada Roth"}


@pytest.mark.parametrize(("input_name", "expected"), [("Ada Roht", {"Ada Roth"}), ("Ada Lovelace", set())])
def test_find_conflicts_adds_notice_for_unmatched_supervisor(store, input_name, expected):
    submission = Submission(supervisors=(input_name,))
    assert get_excluded_names(store, submission) == expected
    assert "matches nobody" in str(conflicts.find_conflicts(store, submission).notices[0])


@pytest.mark.parametrize("is_synced", [False, True])
def test_find_conflicts_excludes_recent_coauthor_of_student(store, is_synced):
    works = [
        create_publication("New", 2021, "Lind, E.", "Cleo Wu"),
        create_publication("Old", 2020, "Eva Lind", "Jürgen Müller"),
    ]
    store.add_records(works, "papers", is_synced=is_synced)
    assert {"Cleo Wu", "Jürgen Müller"} & get_excluded_names(store, SUBMISSION) == {"Cleo Wu"}
    assert "“New” (2021)" in str(
        conflicts.find_conflicts(store, SUBMISSION).exclusions[get_reviewer_key(store, "Cleo Wu")].reason
    )
    settings.save_settings(store, ConflictRules(coauthorship_years=6))
    assert "Jürgen Müller" in get_excluded_names(store, SUBMISSION)


def test_find_conflicts_ignores_unassigned_publication(store):
    store.add_records([create_publication("New", 2025, "Eva Lind", "Cleo Wu")], "papers")
    cleo_key = get_reviewer_key(store, "Cleo Wu")
    reviewer_overrides.unassign_works(
        store, cleo_key, [work.key for work in store.get_reviewer_works(cleo_key)]
    )
    assert "Cleo Wu" not in get_excluded_names(store, SUBMISSION)


def test_find_conflicts_excludes_student_and_chair(store):
    submission = Submission(authors=("WU, Cleo",), chair="Dr. Ben Falk")
    assert get_conflict_tuples(store, submission) == {
        ("Cleo Wu", "student", True),
        ("Ben Falk", "chair", True),
    }


def test_find_conflicts_warns_about_colleagues_unless_rules_exclude(store):
    shared_board = Work(title="A thesis", year=2025, supervisors=("Ada Roth",), committee=("Jürgen Müller",))
    store.add_records([create_publication("Joint", 2025, "Ada Roth", "Cleo Wu"), shared_board], "papers")
    assert get_conflict_tuples(store, SUBMISSION) == {
        ("Ada Roth", "supervisor", True),
        ("Ben Falk", "same_unit", False),
        ("Cleo Wu", "supervisor_coauthor", False),
    }
    settings.save_settings(store, ConflictRules(same_unit_level=ConflictLevel.EXCLUSION))
    assert get_excluded_names(store, SUBMISSION) == {"Ada Roth", "Ben Falk"}
    settings.save_settings(store, ConflictRules(supervisor_coauthor_level=ConflictLevel.EXCLUSION))
    assert get_excluded_names(store, SUBMISSION) == {"Ada Roth", "Cleo Wu"}


def test_dismiss_conflict_applies_to_all_submissions_until_new_evidence(store):
    store.add_records([create_publication("Joint", 2025, "Ada Roth", "Cleo Wu")], "papers")
    cleo_key, other_submission = (
        get_reviewer_key(store, "Cleo Wu"),
        replace(SUBMISSION, authors=("Tim Berg",)),
    )
    conflicts.dismiss_conflict(store, SUBMISSION, cleo_key, "supervisor_coauthor")
    assert cleo_key not in conflicts.find_conflicts(store, other_submission).by_reviewer
    assert cleo_key in conflicts.find_conflicts(store, other_submission).dismissed_by_reviewer
    store.add_records([create_publication("Another", 2026, "Ada Roth", "Cleo Wu")], "papers")
    assert cleo_key in conflicts.find_conflicts(store, other_submission).by_reviewer


def test_dismiss_conflict_applies_to_one_submission_for_student_namesake(store):
    first, second = (submissions.save_submission(store, Submission(authors=("Cleo Wu",))) for _ in range(2))
    cleo_key = get_reviewer_key(store, "Cleo Wu")
    conflicts.dismiss_conflict(store, first, cleo_key, "student")
    assert (get_excluded_names(store, first), get_excluded_names(store, second)) == (set(), {"Cleo Wu"})
    conflicts.restore_conflict(store, first, cleo_key, "student")
    assert get_excluded_names(store, first) == {"Cleo Wu"}


def test_dismiss_conflict_raises_for_supervisor(store):
    with pytest.raises(UserError):
        conflicts.dismiss_conflict(
            store,
            submissions.save_submission(store, SUBMISSION),
            get_reviewer_key(store, "Ada Roth"),
            "supervisor",
        )


def test_find_conflicts_applies_manual_conflict_to_student_and_supervisor(store):
    conflict_evidence.add_manual_conflict(store, get_reviewer_key(store, "Cleo Wu"), "LIND, Eva", "aunt")
    conflict_evidence.add_manual_conflict(store, get_reviewer_key(store, "Ada Roth"), "Juergen Mueller")
    assert get_excluded_names(store, SUBMISSION) == {"Ada Roth", "Cleo Wu", "Jürgen Müller"}
    assert get_excluded_names(store, Submission(supervisors=("J. Müller",))) == {"Ada Roth", "Jürgen Müller"}
    conflict_evidence.remove_manual_conflict(store, conflict_evidence.list_manual_conflicts(store)[0].key)
    assert "Cleo Wu" not in get_excluded_names(store, SUBMISSION)


@pytest.mark.parametrize(("day", "is_excluded"), [(9, False), (10, True), (12, True), (13, False)])
def test_find_conflicts_treats_leave_dates_as_inclusive(store, day, is_excluded):
    reviewer_overrides.add_leave(
        store, get_reviewer_key(store, "Cleo Wu"), date(2027, 6, 10), date(2027, 6, 12)
    )
    assert bool(get_excluded_names(store, Submission(exam_date=date(2027, 6, day)))) == is_excluded


@pytest.mark.parametrize(
    ("degrees", "expected"),
    [
        ("Bachelor|B.Sc.|Bakk. techn.", 1),
        ("|Master|Dipl.-Ing.|Drama|MBA", 2),
        ("Ph.D.|Dr.techn.|Doktorat|Dissertation", 3),
    ],
)
def test_get_seat_count_depends_on_degree_level(degrees, expected):
    rules = BoardRules(bachelor_seats=1, master_seats=2, doctoral_seats=3)
    assert {rules.get_seat_count(degree) for degree in degrees.split("|")} == {expected}
