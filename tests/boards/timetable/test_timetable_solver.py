from copy import replace
from datetime import time, timedelta
from random import Random

import pytest

from ml_core.boards.timetable import solver
from ml_core.boards.timetable.clashes import find_clashes
from ml_core.boards.timetable.instance import PERSON_DAY_COST, ROOM_CHANGE_COST, Instance
from ml_core.boards.timetable.integer_program import optimize_placements
from ml_core.boards.timetable.metrics import compute_metrics
from ml_core.boards.timetable.solution import build_initial_solution
from ml_core.boards.timetable.solver import solve_timetable
from ml_core.common.errors import UserError
from ml_core.common.progress import CancelledError
from ml_core.domain.timetable import TimetableProblem
from tests.support.timetables import (
    MONDAY,
    create_absence,
    create_examination,
    create_slot,
    generate_problem,
    is_double_booking,
    is_permitted_slot,
    is_valid_timetable,
)


def generate_small_problem(seed):
    random = Random(seed)
    examinations = tuple(
        create_examination(
            f"t{number}",
            *random.sample("ABCDE", random.randint(1, 3)),
            duration_minutes=random.choice([60, 60, 90 if seed % 2 else 120]),
            fixed_room=random.choice(["", "", "", "HS 2"]),
        )
        for number in range(4)
    )
    rooms = tuple(
        create_slot(start_hour, start_hour + random.choice([1, 1.5, 2]), room, day)
        for room, day in [("HS 1", 0), ("HS 2", 0), (random.choice(["HS 1", "HS 2"]), seed % 3 > 0)]
        if (start_hour := random.choice([9, 9.25, 10, 10.5]))
    )
    rooms = (*rooms[:2], rooms[2] if rooms[2].day != MONDAY else create_slot(13, 15, rooms[2].room))
    absences = tuple(
        create_absence(name, random.choice([9, 10.25]), 10.75) for name in random.sample("ABCDE", 2)
    )
    return TimetableProblem(examinations, rooms, absences)


def iter_timetables(problem):
    """Yield every valid timetable on a grid of 15 minutes."""
    options = [
        [
            slot
            for free in problem.room_availability
            for quarter in range(36, 60)
            for slot in [
                create_slot(
                    quarter / 4, quarter / 4 + item.duration_minutes / 60, free.room, (free.day - MONDAY).days
                )
            ]
            if free.start <= slot.start < free.end and is_permitted_slot(problem, item, slot)
        ]
        for item in problem.examinations
    ]

    def extend_timetable(index, bookings):
        if index == len(options):
            yield {examination.id: slot for examination, slot in bookings}
            return
        yield from extend_timetable(index + 1, bookings)
        for slot in options[index]:
            booking = (problem.examinations[index], slot)
            if not any(is_double_booking(*booking, *other) for other in bookings):
                yield from extend_timetable(index + 1, [*bookings, booking])

    return extend_timetable(0, [])


def compute_objective(problem, slots):
    metrics = compute_metrics(problem, slots)
    attendance_cost = (
        PERSON_DAY_COST * metrics.person_day_count
        + metrics.idle_minutes
        + ROOM_CHANGE_COST * metrics.room_change_count
    )
    return -metrics.scheduled_count, attendance_cost


@pytest.fixture(autouse=True)
def remove_program_time_limit(monkeypatch):
    """Keep the exact solutions independent of the machine's load."""
    monkeypatch.setattr(solver, "_MAX_PROGRAM_SECONDS", float("inf"))


def set_previous_slots(problem, slots):
    examinations = tuple(replace(item, previous_slot=slots.get(item.id)) for item in problem.examinations)
    return replace(problem, examinations=examinations)


def create_stop_condition(call_count):
    calls = iter(range(call_count))
    return lambda: next(calls, None) is None


@pytest.mark.parametrize("seed", range(25))
def test_solve_timetable_equals_brute_force(seed):
    problem = generate_small_problem(seed)
    expected = min(compute_objective(problem, slots) for slots in iter_timetables(problem))
    timetable = solve_timetable(problem)
    assert is_valid_timetable(problem, timetable.slots)
    assert compute_objective(problem, timetable.slots) == expected
    assert {*timetable.slots} ^ {*timetable.unscheduled} == {item.id for item in problem.examinations}


@pytest.mark.parametrize("seed", range(25))
def test_optimize_placements_equals_brute_force_without_annealing(seed):
    problem = generate_small_problem(seed)
    instance = Instance(problem)
    solution = build_initial_solution(instance)
    for include_attendance in (False, True):
        assert optimize_placements(
            solution,
            instance.movable_indices,
            include_attendance=include_attendance,
            time_limit_seconds=60,
            max_variable_count=1000,
        )
    slots = {
        f"t{index}": instance.to_slot(index, placement)
        for index, placement in enumerate(solution.placements)
        if placement
    }
    expected = min(compute_objective(problem, slots) for slots in iter_timetables(problem))
    assert compute_objective(problem, slots) == expected and solution.attendance_cost == expected[1]


@pytest.mark.parametrize("seed", range(15))
def test_solve_timetable_moves_as_few_as_brute_force_after_change(seed):
    problem = generate_small_problem(seed)
    complete_slots = max(iter_timetables(replace(problem, absences=())), key=len)
    problem = set_previous_slots(problem, complete_slots)

    def count_changes(slots):
        dropped_count = len(complete_slots.keys() - slots.keys())
        return -len(slots), compute_metrics(problem, slots).moved_count + dropped_count

    slots = solve_timetable(problem).slots
    assert is_valid_timetable(problem, slots)
    assert count_changes(slots) == min(map(count_changes, iter_timetables(problem)))


@pytest.mark.parametrize("seed", range(3))
def test_solve_timetable_reports_only_valid_timetables_for_mixed_durations(seed):
    problem = generate_problem(seed, 40, 2 + seed, 2, durations=(45, 60, 90))
    timetables = []
    result = solve_timetable(problem, on_improvement=timetables.append, should_stop=create_stop_condition(20))
    assert all(is_valid_timetable(problem, timetable.slots) for timetable in [*timetables, result])
    assert compute_objective(problem, result.slots) < compute_objective(problem, timetables[0].slots)


def test_solve_timetable_moves_one_examination_after_new_absence():
    problem = generate_problem(0, 60, 6, 5)
    slots = solve_timetable(problem, time_limit_seconds=0).slots
    problem = set_previous_slots(problem, slots)
    assert solve_timetable(problem).slots == slots
    absence = replace(create_absence(""), attendee=problem.examinations[0].attendees[0], day=slots["t0"].day)
    problem = replace(
        problem, absences=(*problem.absences, replace(absence, start=slots["t0"].start, end=slots["t0"].end))
    )
    timetable = solve_timetable(problem)
    assert is_valid_timetable(problem, timetable.slots)
    assert [key for key in slots if timetable.slots[key] != slots[key]] == ["t0"]


def test_solve_timetable_keeps_each_fixed_value():
    tuesday = MONDAY + timedelta(1)
    examinations = (
        create_examination("all", "A", fixed_day=MONDAY, fixed_start=time(9, 10), fixed_room="Aula"),
        create_examination("time", "B", fixed_day=MONDAY, fixed_start=time(11, 7)),
        create_examination("day", "A", "B", fixed_day=tuesday),
        create_examination("room", "C", fixed_room="hs2"),
        create_examination("start", "D", fixed_start=time(10, 20)),
    )
    rooms = tuple(create_slot(9, 13, room, day) for room in ("HS 1", "HS 2") for day in (0, 1))
    problem = TimetableProblem(examinations, rooms)
    slots = solve_timetable(problem).slots
    assert slots["all"] == examinations[0].fixed_slot and find_clashes(problem, slots) == {}
    assert (slots["time"].day, slots["time"].start) == (MONDAY, time(11, 7))
    assert (slots["day"].day, slots["room"].room, slots["start"].start) == (tuesday, "HS 2", time(10, 20))


def test_solve_timetable_keeps_clashing_fixed_slots_and_avoids_both():
    examinations = (
        create_examination("a", "A", fixed_day=MONDAY, fixed_start=time(9), fixed_room="HS 1"),
        create_examination("b", "A", fixed_day=MONDAY, fixed_start=time(9, 30), fixed_room="HS 1"),
        create_examination("c", "A"),
    )
    problem = TimetableProblem(examinations, (create_slot(9, 11.5), create_slot(9, 11.5, "HS 2")))
    slots = solve_timetable(problem).slots
    assert slots["c"] == create_slot(10.5, 11.5) and find_clashes(problem, slots).keys() == {"a", "b"}


def test_solve_timetable_gives_room_to_fixed_time_first():
    examinations = (
        create_examination("a", "A"),
        create_examination("b", "B"),
        create_examination("announced", "C", fixed_day=MONDAY, fixed_start=time(9, 30)),
    )
    assert solve_timetable(TimetableProblem(examinations, (create_slot(9, 11),))).slots.keys() == {
        "announced"
    }


def test_solve_timetable_fills_adjoining_off_grid_intervals():
    examinations = (create_examination("a", "A", duration_minutes=47), create_examination("b", "A"))
    rooms = (create_slot(9 + 7 / 60, 10), create_slot(10, 10 + 54 / 60))
    slots = solve_timetable(TimetableProblem(examinations, rooms)).slots
    assert len(slots) == 2 and min(slots.values()).start == time(9, 7)


def test_solve_timetable_returns_empty_timetable_without_examinations():
    assert solve_timetable(TimetableProblem((), (create_slot(9, 12),))).slots == {}


def test_solve_timetable_raises_when_progress_cancels():
    is_cancelled = create_stop_condition(3)

    def report_progress(*_):
        if is_cancelled():
            raise CancelledError

    with pytest.raises(CancelledError):
        solve_timetable(generate_problem(0, 30, 3, 3), progress=report_progress)


def test_solve_timetable_rejects_too_many_days():
    rooms = tuple(create_slot(9, 12, day_offset=day) for day in range(solver.MAX_DAY_COUNT + 1))
    with pytest.raises(UserError, match="366 days"):
        solve_timetable(TimetableProblem((create_examination("a", "A"),), rooms))
