from datetime import date, timedelta

from ml_core.domain.records import Person
from ml_core.services import reviewers
from ml_core.services.reviewer_listing import load_reviewer_listing

PEOPLE = [Person(name="Ada Roth", profile="Graph theory"), Person(name="Ben Falk")]


def test_load_reviewer_listing_flags_reviewers_without_text(workspace):
    workspace.store.add_records(PEOPLE, "staff.csv")
    rows = load_reviewer_listing(workspace).active_rows
    flags = [(row.reviewer.person.name, row.unindexed_reason is not None) for row in rows]
    assert flags == [("Ben Falk", True), ("Ada Roth", False)]


def test_load_reviewer_listing_reports_only_current_leave(workspace):
    workspace.store.add_records(PEOPLE, "staff.csv")
    today, week = date.today(), timedelta(weeks=1)
    reviewers.add_leave(workspace, 1, today, today + week)
    reviewers.add_leave(workspace, 2, today + week, today + 2 * week)
    rows = load_reviewer_listing(workspace).active_rows
    assert {row.reviewer.key: row.leave_end_date for row in rows} == {1: today + week, 2: None}
