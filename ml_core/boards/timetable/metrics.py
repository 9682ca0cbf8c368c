"""Measure the quality of a timetable."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import date
from itertools import pairwise

from ml_core.domain.timetable import (
    Attendee,
    Slot,
    TimetableMetrics,
    TimetableProblem,
    get_room_key,
    to_minutes,
)


def compute_metrics(problem: TimetableProblem, slots: Mapping[str, Slot]) -> TimetableMetrics:
    """Return the metrics of `slots`, which is keyed by examination id."""
    slots_by_person_day: dict[tuple[Attendee, date], list[Slot]] = defaultdict(list)
    moved_count = 0
    for examination in problem.examinations:
        slot, previous_slot = slots.get(examination.id), examination.previous_slot
        if previous_slot and not (slot and _is_same_position(slot, previous_slot)):
            moved_count += 1
        if slot:
            for attendee in set(examination.attendees):
                slots_by_person_day[attendee, slot.day].append(slot)
    consecutive_pairs = [
        pair for person_slots in slots_by_person_day.values() for pair in pairwise(sorted(person_slots))
    ]
    return TimetableMetrics(
        scheduled_count=sum(examination.id in slots for examination in problem.examinations),
        moved_count=moved_count,
        person_day_count=len(slots_by_person_day),
        idle_minutes=sum(
            max(0, to_minutes(later.start) - to_minutes(earlier.end)) for earlier, later in consecutive_pairs
        ),
        room_change_count=sum(
            get_room_key(earlier.room) != get_room_key(later.room) for earlier, later in consecutive_pairs
        ),
    )


def _is_same_position(left: Slot, right: Slot) -> bool:
    return (left.day, left.start, get_room_key(left.room)) == (
        right.day,
        right.start,
        get_room_key(right.room),
    )
