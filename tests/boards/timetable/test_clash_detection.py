from random import Random

import pytest

from ml_core.boards.timetable.attendees import resolve_attendees
from ml_core.boards.timetable.clashes import ClashDetector, find_clashes
from ml_core.boards.timetable.metrics import compute_metrics
from ml_core.boards.timetable.solver import solve_timetable
from ml_core.domain.timetable import TimetableMetrics, TimetableProblem
from tests.support.timetables import (
    create_absence,
    create_examination,
    create_slot,
    generate_problem,
    is_valid_timetable,
)


def test_find_clashes_reports_each_kind():
    examinations = (create_examination("a", "Ada", "Ben"), create_examination("b", "Ada", label="Eva Kern"))
    problem = TimetableProblem(examinations, (create_slot(9.5, 12),), (create_absence("Ben"),))
    clashes = find_clashes(problem, {"a": create_slot(9, 10), "b": create_slot(9.75, 10.75, "hs1")})
    assert [str(clash.message) for clash in clashes["a"]] == [
        "Ada is booked for Eva Kern from 09:45 to 10:45.",
        "Ben is not available at this time.",
        "HS 1 is not free at this time.",
        "HS 1 is booked for Eva Kern from 09:45 to 10:45.",
    ]


def test_find_clashes_ignores_missing_and_unlisted_rooms():
    problem = TimetableProblem(tuple(create_examination(name, name) for name in "abc"), (create_slot(9, 12),))
    slots = {"a": create_slot(7, 8, ""), "b": create_slot(7, 8, ""), "c": create_slot(7, 8, "Aula")}
    assert find_clashes(problem, slots) == {}


def test_clash_detector_agrees_with_independent_check():
    problem, random = generate_problem(1, 12, 2, 2, durations=(45, 60)), Random(0)
    slots = solve_timetable(problem, time_limit_seconds=0).slots
    detector, outcomes = ClashDetector(problem, slots), set()
    for examination in random.choices(problem.examinations, k=200):
        hour = random.randrange(34, 68) / 4
        slot = create_slot(
            hour, hour + examination.duration_minutes / 60, f"HS {random.randrange(2)}", random.randrange(2)
        )
        is_valid = is_valid_timetable(problem, slots | {examination.id: slot})
        assert is_valid == (not detector.find_slot_clashes(examination, slot))
        assert is_valid == any(
            (free.day, free.room) == (slot.day, slot.room)
            and free.start <= slot.start
            and slot.end <= free.end
            for free in detector.list_free_intervals(examination)
        )
        outcomes.add(is_valid)
    assert outcomes == {True, False}


def test_compute_metrics_counts_days_waiting_and_room_changes():
    examinations = (
        create_examination("a", "Ada", "Ben", previous_slot=create_slot(9, 10)),
        create_examination("b", "Ada", previous_slot=create_slot(10, 11)),
        create_examination("c", "Ada"),
    )
    slots = {
        "a": create_slot(9, 10),
        "b": create_slot(10.5, 11.5, "HS 2"),
        "c": create_slot(9, 10, day_offset=1),
    }
    assert compute_metrics(TimetableProblem(examinations), slots) == TimetableMetrics(
        scheduled_count=3, moved_count=1, person_day_count=3, idle_minutes=30, room_change_count=1
    )


@pytest.mark.parametrize(
    "spelling",
    [
        "Müller, Jörg",
        "Univ.Prof. Dr. Joerg Mueller",
        "MÜLLER Jörg",
        "Müller Jörg",
        "J. Müller",
        "Prof. Müller",
        "Jorg Muller",
    ],
)
def test_resolve_attendees_merges_spellings(spelling):
    attendees = resolve_attendees([spelling, "Jörg Müller", "Ada Roth"])
    assert attendees[spelling] == attendees["Jörg Müller"] != attendees["Ada Roth"]


def test_resolve_attendees_returns_all_candidates_for_ambiguous_initial():
    attendees = resolve_attendees(["A. Roth", "Ada Roth", "Anton Roth", "Ben Roth"])
    assert {*attendees["A. Roth"]} == {*attendees["Ada Roth"], *attendees["Anton Roth"]}
    assert len(attendees["A. Roth"]) == 2


@pytest.mark.parametrize("names", [("Daniel Roth", "Daniela Roth"), ("Person 1", "Person 12"), ("A", "B")])
def test_resolve_attendees_separates_different_people(names):
    left, right = resolve_attendees(names).values()
    assert {*left}.isdisjoint(right)
