import pytest

from ml_core.boards.conflict_report import build_conflict_reports
from ml_core.boards.conflicts import find_conflicts
from ml_core.boards.validation import BoardValidator
from ml_core.domain.board import Board, SavedSubmission, Seat
from ml_core.domain.records import ConflictLevel, FitLevel, Person, Submission, Suggestion, Work
from ml_core.domain.rules import ConflictRules
from ml_core.store import settings

SUBMISSION = Submission(
    abstract="Graphs",
    year=2026,
    authors=("Eva Lind",),
    supervisors=("Ada Roth", "Ida Kern"),
    chair="Tom Voss",
)
TIED_NAMES = {"same_unit": "Ben Falk", "supervisor_coauthor": "Cleo Wu", "student_coauthor": "Dan Oz"}


@pytest.fixture(autouse=True)
def populate_pool(store):
    people = [Person(name=name, unit="Vision") for name in ("Ada Roth", "Ida Kern", "Ben Falk")]
    people += [Person(name=name, unit="Logic") for name in ("Cleo Wu", "Dan Oz", "Tom Voss", "Eva Lind")]
    store.add_records(people, "staff")
    publications = [
        Work(kind="publication", title=f"Paper of {authors[0]}", year=2025, authors=authors)
        for authors in (("Ada Roth", "Cleo Wu"), ("Eva Lind", "Dan Oz"))
    ]
    store.add_records(publications, "papers")


def build_report(store, name):
    (key,) = store.find_reviewer_keys(name)
    saved = SavedSubmission(submission=SUBMISSION, period="June", board=Board(members=(Seat(key, 0.9),)))
    suggestion = Suggestion(reviewer=store.get_reviewers()[key], score=0, fit=0.9, fit_level=FitLevel.STRONG)
    return BoardValidator.from_period(store, "June").build_report(
        lambda keys: [suggestion] * len(keys), saved, find_conflicts(store, SUBMISSION)
    )


@pytest.mark.parametrize("level", ConflictLevel)
@pytest.mark.parametrize("kind", TIED_NAMES)
def test_build_conflict_reports_follows_configured_level(store, kind, level):
    settings.save_settings(store, ConflictRules(**{f"{kind}_level": level}))
    report = build_report(store, TIED_NAMES[kind])
    (checks,) = build_conflict_reports(store, [report])
    assert (
        [issue.is_blocking for issue in report.issues if issue.reviewer_key],
        sum(len(check.findings) for check in checks),
        sum(len(check.notes) for check in checks),
        sum(check.is_disabled for check in checks),
    ) == {
        ConflictLevel.OFF: ([], 0, 0, 1),
        ConflictLevel.INFORMATION: ([], 0, 1, 0),
        ConflictLevel.WARNING: ([False], 1, 0, 0),
        ConflictLevel.EXCLUSION: ([True], 1, 0, 0),
    }[level]


def test_find_conflicts_reports_unit_once_as_information_with_two_supervisors(store):
    (key,) = store.find_reviewer_keys("Ben Falk")
    (conflict,) = find_conflicts(store, SUBMISSION).by_reviewer[key]
    assert conflict.is_information
    assert str(conflict.reason) == "In the same unit as the supervisors Ada Roth; Ida Kern: Vision"


def test_find_conflicts_excludes_involved_people_when_all_ties_are_off(store):
    settings.save_settings(
        store, ConflictRules(**{f"{kind}_level": ConflictLevel.OFF for kind in TIED_NAMES})
    )
    reviewers = store.get_reviewers(find_conflicts(store, SUBMISSION).exclusions).values()
    expected_names = {"Ada Roth", "Ida Kern", "Eva Lind", "Tom Voss"}
    assert {reviewer.person.name for reviewer in reviewers} == expected_names
