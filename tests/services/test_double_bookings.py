from dataclasses import replace
from datetime import date, time
from functools import partial
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ml_core.boards.attendance import AttendeeRole
from ml_core.boards.conflict_report import build_conflict_reports
from ml_core.domain.availability import AvailabilityKind, AvailabilityRule
from ml_core.domain.board_edits import mark_as_declined
from ml_core.domain.records import Person, Submission
from ml_core.domain.rules import BoardRules, DegreeRules
from ml_core.services import availability, boards, leave, reviewers, timetable
from ml_core.services.board_edits import edit_boards, undo_board_changes
from ml_core.services.submission_import import SubmissionOrigin, import_submissions
from ml_core.services.submissions import update_submission
from ml_core.services.workspace import DEMO_POOL_PATH
from ml_core.sources.files import read_submissions
from ml_core.store import submissions
from ml_core.store.settings import save_settings

DAY = date(date.today().year + 1, 6, 10)
PERIOD = f"{DAY.year}S"
SAMPLES = read_submissions(DEMO_POOL_PATH.with_name("samples.jsonl")).rows


def save_thesis(workspace, id_, sample_index=0, period=PERIOD, **values):
    values = {
        "exam_date": DAY,
        "exam_time": time(9),
        "room": "",
        "chair": "",
        "authors": (f"Student {id_}",),
        **values,
    }
    return submissions.save_submission(
        workspace.store, replace(SAMPLES[sample_index], id=id_, **values), period
    )


def get_saved(workspace, id_):
    return submissions.require_submission(workspace.store, id_)


def confirm(workspace, id_):
    """Confirm the board of `id_`, and return the text of the blocking issue, if any."""
    message = boards.confirm_boards(workspace, [id_]).result.blocking_messages.get(id_)
    return message and message.format_text()


@settings(max_examples=8)
@given(
    theses=st.lists(
        st.tuples(
            st.integers(0, 2),
            st.sampled_from([time(9), time(9, 30), time(10)]),
            st.sampled_from([None, 30, 90]),
        ),
        min_size=6,
        max_size=6,
    )
)
def test_propose_boards_books_no_member_twice(demo, theses):
    for index, (sample_index, start, duration) in enumerate(theses):
        save_thesis(demo, str(index), sample_index, exam_time=start, duration_minutes=duration)
    boards.propose_boards(demo, PERIOD)
    entries = timetable.load_timetable(demo, PERIOD).entries.values()
    assert all(len(entry.saved.board.members) == 2 for entry in entries)
    for pair in combinations(entries, 2):
        for first, second in (pair, pair[::-1]):
            if first.slot.start < second.slot.end and second.slot.start < first.slot.end:
                booked_keys = {participant.reviewer_key for participant in second.participants}
                assert booked_keys.isdisjoint(seat.reviewer_key for seat in first.saved.board.seats)
    assert not boards.propose_boards(demo, PERIOD).result


def test_preview_boards_books_no_member_twice_if_theses_have_no_id(demo):
    theses = [
        replace(
            SAMPLES[0], id="", authors=(name,), exam_date=DAY, exam_time=time(9), room=name, supervisors=()
        )
        for name in ("Ada Roth", "Ben Falk")
    ]
    reports = boards.preview_boards(demo, theses)
    assert len({member.reviewer.key for report in reports for member in report.members}) == 4
    assert not any(issue.is_blocking for report in reports for issue in report.issues)


def test_fill_open_seats_skips_substitutes_who_became_absent_or_booked_in_another_period(demo):
    save_thesis(demo, "a")
    boards.propose_boards(demo, PERIOD)
    board = get_saved(demo, "a").board
    absent, booked = demo.store.get_reviewers(seat.reviewer_key for seat in board.substitutes).values()
    absence = AvailabilityRule(
        kind=AvailabilityKind.ABSENCE, name=absent.person.name, start=time(8), end=time(9, 15)
    )
    availability.change_availability(demo, [absence])
    save_thesis(demo, "b", period="Other", supervisors=(booked.person.name,))
    changes = edit_boards(demo, ["a"], partial(mark_as_declined, reviewer_key=board.member_keys[0])).result
    boards.fill_open_seats(demo, changes)
    member_keys = get_saved(demo, "a").board.member_keys
    assert len(member_keys) == 2
    assert {absent.key, booked.key}.isdisjoint(member_keys)


@pytest.mark.parametrize(
    ("first_values", "second_values", "expected_name"),
    [
        ({"supervisors": ("Ulf Gast",)}, {"supervisors": ("Prof. Gast, Ulf",)}, "Ulf Gast"),
        ({"chair": "Ulf Gast"}, {"supervisors": ("U. Gast",)}, "Ulf Gast"),
        ({"room": "HS 1"}, {"room": "hs1", "supervisors": ()}, "HS 1"),
    ],
)
def test_confirm_boards_rejects_double_booking_until_moved(demo, first_values, second_values, expected_name):
    save_thesis(demo, "a", **first_values)
    save_thesis(demo, "b", exam_time=time(9, 30), **second_values)
    boards.propose_boards(demo, PERIOD)
    assert (
        confirm(demo, "a") == f"{expected_name}: Booked from 09:30 to 10:30 for the examination of Student b."
    )
    update_submission(demo, "b", exam_time=time(10))
    assert confirm(demo, "a") is None


def test_conflict_report_lists_supervisor_leave_and_names_unchecked_rules(demo):
    thesis = save_thesis(demo, "a", exam_time=None, chair="Ulf Gast")
    (supervisor_key,) = demo.store.find_reviewer_keys(thesis.supervisors[0])
    reviewers.add_leave(demo, supervisor_key, DAY, DAY)
    boards.propose_boards(demo, PERIOD)
    assert "On leave" in confirm(demo, "a")
    (checks,) = build_conflict_reports(demo.store, boards.build_board_reports(demo, [get_saved(demo, "a")]))
    assert [(len(check.findings), check.incomplete_reason.format_text()) for check in checks[-3:]] == [
        (1, "not in the pool: Ulf Gast"),
        (0, "no time is given"),
        (0, "no time is given"),
    ]
    (affected,) = leave.list_affected_examinations(demo, supervisor_key)
    assert (affected.role, affected.is_replaceable) == (AttendeeRole.SUPERVISOR, False)


def test_replace_reviewer_reopens_confirmed_board_and_can_be_undone(demo):
    for id_, day in (("a", DAY), ("b", DAY), ("c", DAY.replace(day=20))):
        save_thesis(demo, id_, exam_date=day, exam_time=None)
    boards.propose_boards(demo, PERIOD)
    assert confirm(demo, "a") is None
    original = submissions.list_submissions(demo.store)
    key = original[0].board.member_keys[0]
    reviewers.add_leave(demo, key, DAY, DAY)
    affected_ids = [item.saved.id for item in leave.list_affected_examinations(demo, key)]
    assert affected_ids == ["a", "b"]
    changes = leave.replace_reviewer(demo, key, affected_ids).result.changes
    states = [
        (key in saved.board.member_keys, len(saved.board.members), saved.board.confirmed_on)
        for saved in submissions.list_submissions(demo.store)
    ]
    assert states == [(False, 2, None), (False, 2, None), (True, 2, None)]
    undo_board_changes(demo, changes)
    assert submissions.list_submissions(demo.store) == original


def test_replace_reviewer_proposes_another_chair(demo):
    save_settings(demo.store, BoardRules(master_rules=DegreeRules(requires_chair=True)))
    demo.store.add_records(
        [Person(name=name, may_chair=True, eligible=True) for name in ("Ulf Gast", "Ida Gruen")],
        "chairs.csv",
    )
    save_thesis(demo, "a")
    boards.propose_boards(demo, PERIOD)
    original = get_saved(demo, "a")
    reviewers.add_leave(demo, original.board.chair_key, DAY, DAY)
    assert "On leave" in confirm(demo, "a")
    leave.replace_reviewer(demo, original.board.chair_key, ["a"])
    assert get_saved(demo, "a").board.member_keys == original.board.member_keys
    assert get_saved(demo, "a").board.chair_key not in (None, original.board.chair_key)
    assert confirm(demo, "a") is None


def test_propose_boards_stores_no_student_of_another_thesis_in_unfilled_seat_reason(demo):
    names = tuple(reviewer.person.name for reviewer in demo.store.get_reviewers().values())
    save_thesis(demo, "a", supervisors=())
    save_thesis(demo, "b", period="Other", supervisors=names)
    boards.propose_boards(demo, PERIOD)
    reason = get_saved(demo, "a").board.unfilled_seat_reason.format_text()
    assert "At another examination" in reason
    assert "Student b" not in reason


def test_update_submission_reopens_board_only_if_examination_moves(demo):
    save_thesis(demo, "a", exam_time=None)
    boards.propose_boards(demo, PERIOD)
    confirm(demo, "a")
    assert not update_submission(demo, "a", exam_time=time(9), room="HS 1").result.board_changes
    rescheduling = update_submission(demo, "a", exam_date=DAY.replace(month=11)).result
    assert rescheduling.suggested_period == f"{DAY.year}W"
    assert get_saved(demo, "a").board.confirmed_on is None


def test_import_submissions_reopens_board_if_list_moves_examination(demo):
    row = Submission(
        id="a", title=SAMPLES[0].title, abstract=SAMPLES[0].abstract, exam_date=DAY, exam_time=time(9)
    )
    import_submissions(demo, [(SubmissionOrigin.REGISTRATION_LIST, [row])])
    boards.propose_boards(demo, PERIOD)
    confirm(demo, "a")
    for start, expected_ids in ((time(9), []), (time(11), ["a"])):
        batch = (SubmissionOrigin.REGISTRATION_LIST, [replace(row, exam_time=start)])
        assert import_submissions(demo, [batch]).result.reopened_ids == expected_ids
    assert get_saved(demo, "a").board.confirmed_on is None
