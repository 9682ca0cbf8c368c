"""Build timetabling problems, and check timetables independently of the solver."""

from datetime import date, timedelta
from itertools import combinations
from random import Random

from ml_core.domain.timetable import (
    Absence,
    Attendee,
    Examination,
    Slot,
    TimetableProblem,
    to_minutes,
    to_time,
)

MONDAY = date(2027, 3, 1)


def create_attendee(name):
    return Attendee(name, name)


def create_examination(examination_id, *names, **values):
    return Examination(id=examination_id, attendees=tuple(map(create_attendee, names)), **values)


def create_slot(start_hour, end_hour, room="HS 1", day_offset=0):
    start, end = (to_time(round(60 * hour)) for hour in (start_hour, end_hour))
    return Slot(MONDAY + timedelta(day_offset), start, end, room)


def create_absence(name, start_hour=0, end_hour=24, day_offset=0):
    slot = create_slot(start_hour, end_hour, day_offset=day_offset)
    return Absence(create_attendee(name), slot.day, slot.start, slot.end)


def is_overlapping(left, right):
    return left.day == right.day and left.start < right.end and right.start < left.end


def is_permitted_slot(problem, examination, slot):
    """Check all constraints that involve no other examination. The room's intervals must not adjoin."""
    return (
        to_minutes(slot.end) - to_minutes(slot.start) == examination.duration_minutes
        and examination.fixed_day in (None, slot.day)
        and examination.fixed_start in (None, slot.start)
        and examination.fixed_room in ("", slot.room)
        and any(
            (free.room, free.day) == (slot.room, slot.day)
            and free.start <= slot.start
            and slot.end <= free.end
            for free in problem.room_availability
        )
        and not any(
            absence.attendee in examination.attendees and is_overlapping(absence, slot)
            for absence in problem.absences
        )
    )


def is_double_booking(left_examination, left_slot, right_examination, right_slot):
    return is_overlapping(left_slot, right_slot) and (
        left_slot.room == right_slot.room
        or bool({*left_examination.attendees} & {*right_examination.attendees})
    )


def is_valid_timetable(problem, slots):
    bookings = [
        (examination, slots[examination.id])
        for examination in problem.examinations
        if examination.id in slots
    ]
    return all(is_permitted_slot(problem, *booking) for booking in bookings) and not any(
        is_double_booking(*left, *right) for left, right in combinations(bookings, 2)
    )


def generate_problem(seed, examination_count, room_count, day_count, durations=(60,)):
    """Return a problem with rooms free from 9 to 17, three attendees each, and a skewed load."""
    random = Random(seed)
    names = [f"Person {number}" for number in range(max(4, examination_count // 2))]
    weights = [1 / (rank + len(names) / 8) for rank in range(len(names))]
    examinations = tuple(
        create_examination(
            f"t{number}",
            *dict.fromkeys(random.choices(names, weights, k=3)),
            duration_minutes=random.choice(durations),
        )
        for number in range(examination_count)
    )
    rooms = tuple(
        create_slot(9, 17, f"HS {room}", day) for room in range(room_count) for day in range(day_count)
    )
    absences = tuple(
        create_absence(name, start_hour, start_hour + random.choice([1.5, 2, 8]), day)
        for name in names
        for day in range(day_count)
        if random.random() < 0.3 and (start_hour := random.choice([9, 10.25, 13, 14.5]))
    )
    return TimetableProblem(examinations, rooms, absences)
