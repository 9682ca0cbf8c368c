from dataclasses import replace
from datetime import date, time, timedelta

import pytest

from ml_core.boards.period_problem import select_days
from ml_core.common.errors import UserError
from ml_core.domain.availability import AvailabilityKind, AvailabilityRule
from ml_core.domain.board import Board, Seat
from ml_core.domain.exam_periods import get_exam_period
from ml_core.domain.records import Person, Submission
from ml_core.domain.timetable import ClashKind, Slot, Timetable
from ml_core.services import availability, reviewers, timetable
from ml_core.services.submissions import delete_submissions, update_submission
from ml_core.store import boards, submissions

DAY = date(date.today().year + 1, 6, 10)
PERIOD = get_exam_period(DAY)
NAMES = ("Ada Roth", "Ben Falk", "Cleo Winter", "Dora Lenz")


def create_slot(hour, room="A", day=DAY):
    return Slot(day, time(hour), time(hour + 1), room)


def create_rule(kind, name, start_hour, end_hour, day=DAY):
    return AvailabilityRule(
        kind=kind, name=name, first_day=day, last_day=day, start=time(start_hour), end=time(end_hour)
    )


def load(workspace):
    return timetable.load_timetable(workspace, PERIOD)


def accept(workspace, **slots):
    return timetable.accept_timetable(workspace, load(workspace), Timetable(slots=slots)).result


@pytest.fixture
def keys(workspace):
    """Save two theses of one supervisor and two rooms, and return the reviewer keys of `NAMES`."""
    store = workspace.store
    store.add_records([Person(name=name, eligible=True) for name in NAMES], "people.csv")
    keys = [store.find_reviewer_keys(name)[0] for name in NAMES]
    for id_, member_key in (("a", keys[1]), ("b", keys[2])):
        submissions.save_submission(store, Submission(id=id_, supervisors=("Prof. Roth, Ada",)), PERIOD)
        boards.save_boards(
            store, {id_: Board(members=(Seat(member_key, 0.6),), substitutes=(Seat(keys[3], 0.58),))}
        )
    availability.change_availability(
        workspace, [create_rule(AvailabilityKind.ROOM_FREE, room, 9, 12) for room in "AB"]
    )
    return keys


def test_accept_timetable_saves_movable_slots_and_undo_reverts_them(workspace, keys):
    changes = accept(workspace, a=create_slot(9), b=create_slot(10))
    current = load(workspace)
    assert current.slots == {"a": create_slot(9), "b": create_slot(10)}
    assert [entry.examination.previous_slot for entry in current.entries.values()] == [
        create_slot(9),
        create_slot(10),
    ]
    assert not current.entries["a"].is_fixed
    inverse_changes = timetable.undo_timetable_changes(workspace, changes).result
    assert load(workspace).slots == {}
    timetable.undo_timetable_changes(workspace, inverse_changes)
    assert load(workspace).entries == current.entries


def test_load_timetable_fixes_slot_if_edited_or_announced(workspace, keys):
    accept(workspace, a=create_slot(9), b=create_slot(10))
    update_submission(workspace, "a", room="B")
    timetable.mark_as_announced(workspace, ["b"])
    fixed_slots = [entry.examination.fixed_slot for entry in load(workspace).entries.values()]
    assert fixed_slots == [create_slot(9, "B"), create_slot(10)]


def test_unschedule_examination_keeps_day_from_list(workspace, keys):
    update_submission(workspace, "a", exam_date=DAY)
    accept(workspace, a=create_slot(9))
    timetable.unschedule_examination(workspace, "a")
    submission = load(workspace).entries["a"].saved.submission
    assert (submission.exam_date, submission.exam_time, submission.room) == (DAY, None, "")


def test_accept_timetable_saves_nothing_if_leave_was_entered_meanwhile(workspace, keys):
    current = load(workspace)
    reviewers.add_leave(workspace, keys[2], DAY, DAY)
    with pytest.raises(UserError, match="in the meantime"):
        timetable.accept_timetable(
            workspace, current, Timetable(slots={"a": create_slot(9), "b": create_slot(10)})
        )
    assert load(workspace).slots == {}


def test_move_examination_raises_if_supervisor_is_booked_in_any_period(workspace, keys):
    timetable.move_examination(workspace, "a", create_slot(9))
    with pytest.raises(UserError, match="Ada Roth is booked"):
        timetable.move_examination(workspace, "b", create_slot(9, "B"))
    update_submission(workspace, "a", period="Other")
    with pytest.raises(UserError, match="Ada Roth is not available"):
        timetable.move_examination(workspace, "b", create_slot(9, "B"))


def test_move_examination_reopens_confirmed_board_and_suggests_period(workspace, keys):
    timetable.move_examination(workspace, "a", create_slot(9))
    boards.save_boards(
        workspace.store, {"a": replace(boards.get_board(workspace.store, "a"), confirmed_on=DAY)}
    )
    changes = timetable.move_examination(workspace, "a", create_slot(9, "C", DAY.replace(month=11))).result
    assert (changes.reopened_ids, changes.suggested_periods) == (["a"], {"a": f"{DAY.year}W"})
    assert boards.get_board(workspace.store, "a").members[0].pinned
    timetable.undo_timetable_changes(workspace, changes)
    assert load(workspace).entries["a"].is_confirmed
    assert load(workspace).slots["a"] == create_slot(9)


def test_load_timetable_reports_weekly_absence_and_occupied_room(workspace, keys):
    accept(workspace, a=create_slot(9), b=create_slot(10))
    lecture = AvailabilityRule(
        kind=AvailabilityKind.ABSENCE,
        name="Falk, Ben",
        weekdays=frozenset({DAY.weekday()}),
        start=time(8),
        end=time(10),
    )
    changes = availability.change_availability(
        workspace, [lecture, lecture, create_rule(AvailabilityKind.ROOM_OCCUPIED, "a", 10, 11)]
    ).result
    assert [rule.reviewer_key for rule in changes.added_rules] == [keys[1], None]
    assert {id_: [clash.kind for clash in clashes] for id_, clashes in load(workspace).clashes.items()} == {
        "a": [ClashKind.PERSON_ABSENT],
        "b": [ClashKind.ROOM_CLOSED],
    }
    availability.undo_availability_changes(workspace, changes)
    assert load(workspace).clashes == {}


def test_change_availability_saves_nothing_if_end_is_before_start(workspace):
    rules = [create_rule(AvailabilityKind.ROOM_FREE, "A", 9, end_hour) for end_hour in (10, 8)]
    with pytest.raises(UserError, match="after the start"):
        availability.change_availability(workspace, rules)
    assert availability.list_availability(workspace) == []


def test_delete_submissions_removes_only_own_proposed_slot(workspace, keys):
    accept(workspace, a=create_slot(9), b=create_slot(10))
    delete_submissions(workspace, ["a"])
    assert list(workspace.store.database.query_rows("SELECT thesis FROM proposed_slot")) == [("b",)]


def test_import_calendar_replaces_earlier_calendar_and_stores_no_text(workspace, keys, tmp_path):
    path, owner = tmp_path / "falk.ics", AvailabilityRule(kind=AvailabilityKind.ABSENCE, name="Ben Falk")
    for hour in (13, 15):
        path.write_text(
            f"BEGIN:VCALENDAR\nBEGIN:VEVENT\nSUMMARY:Oncologist\nDTSTART:{DAY:%Y%m%d}T{hour}0000\n"
            "DURATION:PT1H\nEND:VEVENT\nEND:VCALENDAR\n"
        )
        availability.import_calendar(workspace, path, owner, (DAY, DAY))
    absences = [rule for rule in availability.list_availability(workspace) if rule.is_from_calendar]
    assert [(rule.reviewer_key, rule.start, rule.end) for rule in absences] == [(keys[1], time(15), time(16))]
    assert not any(
        b"Oncologist" in file.read_bytes() for file in workspace.data_directory.glob("pool.sqlite*")
    )


def test_select_days_omits_past_days_unless_all_are_past():
    past_day = date.today() - timedelta(3)
    past_rule, future_rule = (
        create_rule(AvailabilityKind.ROOM_FREE, "A", 9, 12, day) for day in (past_day, DAY)
    )
    assert select_days([past_rule, future_rule], "June") == [DAY]
    assert select_days([past_rule], "June") == [past_day]


def test_propose_timetable_offers_substitute_for_absent_member(workspace, keys):
    reviewers.add_leave(workspace, keys[2], DAY, DAY)
    current = load(workspace)
    proposal = timetable.propose_timetable(workspace, current, time_limit_seconds=1)
    assert (list(proposal.slots), load(workspace).slots) == (["a"], {})
    timetable.accept_timetable(workspace, current, proposal)
    (offer,) = proposal.unscheduled["b"].offers
    changes = timetable.accept_substitution(workspace, "b", offer).result
    current = load(workspace)
    assert (current.slots["b"], current.clashes) == (offer.slot, {})
    assert current.entries["b"].saved.board.member_keys == (keys[3],)
    timetable.undo_timetable_changes(workspace, changes)
    entry = load(workspace).entries["b"]
    assert (entry.slot, entry.saved.board.member_keys) == (None, (keys[2],))


def test_propose_timetable_uses_no_past_day_of_another_examination(workspace, keys):
    past_day = date.today() - timedelta(3)
    availability.change_availability(
        workspace, [create_rule(AvailabilityKind.ROOM_FREE, "A", 9, 12, past_day)]
    )
    timetable.move_examination(workspace, "a", create_slot(9, day=past_day))
    slots = timetable.propose_timetable(workspace, load(workspace), time_limit_seconds=1).slots
    assert (slots["a"].day, slots["b"].day) == (past_day, DAY)


def test_import_availability_table_adds_each_row_once(workspace, tmp_path):
    path = tmp_path / "rooms.csv"
    path.write_text(f"room,date,start,end\nA,{DAY},09:00,12:00\n")
    for _ in range(2):
        availability.import_availability_table(workspace, path, AvailabilityKind.ROOM_FREE)
    assert availability.list_availability(workspace) == [create_rule(AvailabilityKind.ROOM_FREE, "A", 9, 12)]


def test_load_timetable_joins_only_compatible_names_outside_pool(workspace):
    for name in ("U. Gast", "Gast, Ulf", "Uwe Gast"):
        submissions.save_submission(workspace.store, Submission(supervisors=(name,)), PERIOD)
    initial, full, other = (entry.examination.attendees for entry in load(workspace).entries.values())
    assert initial == full != other
