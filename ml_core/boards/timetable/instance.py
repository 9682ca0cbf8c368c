"""Convert a `TimetableProblem` to integer indices and bit masks, and define the objective."""

from collections import Counter, defaultdict
from datetime import date
from math import gcd

from ml_core.boards.timetable.intervals import (
    WHOLE_DAY_MASK,
    build_absence_masks,
    build_room_masks,
    create_mask,
    get_start_mask,
    iter_intervals,
    to_mask,
)
from ml_core.domain.timetable import (
    MINUTES_PER_DAY,
    Attendee,
    Examination,
    Slot,
    TimetableProblem,
    get_room_key,
    to_minutes,
    to_time,
)

# Day index, start minute and room index.
type Placement = tuple[int, int, int]

# The objective is lexicographic. Its first part, the priority cost, counts unscheduled and then moved
# examinations. Its second part, the attendance cost, has the unit of one idle minute:
PERSON_DAY_COST = 180
ROOM_CHANGE_COST = 20
# Of two ways to move an examination, the one that keeps its time is preferred.
TIME_CHANGE_COST = 180
# A start such as 10:07 is chosen only if it gains something.
OFF_GRID_COST = 1
PREFERRED_GRID_MINUTES = 15
_MOVED_COST = 1
_DROPPED_COST = 2


def get_fixed_interval(examination: Examination) -> Slot | None:
    """Return the slot of `examination` if its day and start are fixed. The slot's room may be empty."""
    if examination.fixed_day is None or examination.fixed_start is None:
        return None
    return Slot.from_duration(
        examination.fixed_day, examination.fixed_start, examination.duration_minutes, examination.fixed_room
    )


def get_permitted_start_mask(examination: Examination, day: date) -> int:
    """Return the start minutes on `day` that the fixed day and the fixed start of `examination` permit."""
    if examination.fixed_day not in (None, day):
        return 0
    return WHOLE_DAY_MASK if examination.fixed_start is None else 1 << to_minutes(examination.fixed_start)


def is_permitted_room(examination: Examination, room_key: str) -> bool:
    """Return True if `examination` has no fixed room, or the room with `room_key`."""
    return get_room_key(examination.fixed_room) in ("", room_key)


class Instance:
    """A problem in indexed form. Lists are indexed by examination unless their comment says otherwise."""

    def __init__(self, problem: TimetableProblem) -> None:
        self.examinations = problem.examinations
        self.durations = [examination.duration_minutes for examination in self.examinations]
        fixed_slots = [slot for examination in self.examinations if (slot := examination.fixed_slot)]
        known_slots = [*problem.room_availability, *fixed_slots]
        self.days = sorted({slot.day for slot in known_slots})
        self._day_indices = {day: index for index, day in enumerate(self.days)}
        names_by_room_key: dict[str, str] = {}
        for slot in known_slots:
            names_by_room_key.setdefault(get_room_key(slot.room), slot.room)
        self.room_names = list(names_by_room_key.values())
        self._room_indices = {room_key: index for index, room_key in enumerate(names_by_room_key)}

        open_masks, fixed_masks = build_room_masks(problem.room_availability), build_room_masks(fixed_slots)
        # By day and room: the free minutes, less the fixed slots.
        self.open_masks = [
            [open_masks[room_key, day] & ~fixed_masks[room_key, day] for room_key in self._room_indices]
            for day in self.days
        ]
        self.permitted_rooms = [
            [
                index
                for room_key, index in self._room_indices.items()
                if is_permitted_room(examination, room_key)
            ]
            for examination in self.examinations
        ]
        self.fixed_placements = [self._to_placement(item.fixed_slot) for item in self.examinations]
        self.previous_placements = [self._to_placement(item.previous_slot) for item in self.examinations]

        blocked_masks = self._index_attendees(problem)
        # By examination and day: the minutes at which it can start if no movable examination is in the way.
        self.start_masks = self._build_start_masks(blocked_masks)
        self.movable_indices = [index for index, masks in enumerate(self.start_masks) if any(masks)]
        self._unscheduled_cost = 1 + _DROPPED_COST * sum(
            bool(item.previous_slot) for item in self.examinations
        )

    def get_priority_cost(self, index: int, placement: Placement | None) -> int:
        """Return the priority cost of examination `index` in `placement`, where None means unscheduled."""
        examination = self.examinations[index]
        if placement:
            is_moved = examination.previous_slot and placement != self.previous_placements[index]
            return _MOVED_COST if is_moved else 0
        # An examination with a fixed day and start gets a room before any other.
        is_announced = examination.fixed_day is not None and examination.fixed_start is not None
        weight = len(self.examinations) if is_announced else 1
        return weight * self._unscheduled_cost + (_DROPPED_COST if examination.previous_slot else 0)

    def get_placement_cost(self, index: int, placement: Placement | None) -> int:
        """Return the part of the attendance cost that depends on no other examination."""
        if placement is None:
            return 0
        previous_placement = self.previous_placements[index]
        return (
            PERSON_DAY_COST * self._single_attendee_counts[index]
            + (OFF_GRID_COST if placement[1] % PREFERRED_GRID_MINUTES else 0)
            + (TIME_CHANGE_COST if previous_placement and previous_placement[:2] != placement[:2] else 0)
        )

    def is_valid_placement(self, index: int, placement: Placement | None) -> bool:
        """Return True if examination `index` could be in `placement` with no movable one in the way."""
        if placement is None:
            return False
        day, start, room = placement
        return (
            bool(self.start_masks[index][day] >> start & 1)
            and room in self.permitted_rooms[index]
            and not create_mask(start, self.durations[index]) & ~self.open_masks[day][room]
        )

    def to_slot(self, index: int, placement: Placement) -> Slot:
        """Return the slot of examination `index` in `placement`."""
        day, start, room = placement
        return self.examinations[index].fixed_slot or Slot.from_duration(
            self.days[day], to_time(start), self.durations[index], self.room_names[room]
        )

    def _to_placement(self, slot: Slot | None) -> Placement | None:
        if (
            slot is None
            or slot.day not in self._day_indices
            or get_room_key(slot.room) not in self._room_indices
        ):
            return None
        return (
            self._day_indices[slot.day],
            to_minutes(slot.start),
            self._room_indices[get_room_key(slot.room)],
        )

    def _index_attendees(self, problem: TimetableProblem) -> dict[tuple[Attendee, date], int]:
        """Index the people with several examinations. Return the absences and fixed times as masks."""
        counts = Counter(attendee for item in self.examinations for attendee in dict.fromkeys(item.attendees))
        shared_attendees = [attendee for attendee, count in counts.items() if count > 1]
        person_indices = {attendee: index for index, attendee in enumerate(shared_attendees)}
        self.person_count = len(person_indices)
        self.people: list[list[int]] = []
        self._single_attendee_counts = []
        fixed_masks: dict[tuple[Attendee, date], int] = defaultdict(int)
        for examination in self.examinations:
            attendees = list(dict.fromkeys(examination.attendees))
            self._single_attendee_counts.append(sum(counts[attendee] == 1 for attendee in attendees))
            if interval := get_fixed_interval(examination):
                mask = to_mask(interval)
                # Fixed times are kept even if they overlap, but a person's indexed bookings must not.
                attendees = [item for item in attendees if not fixed_masks[item, interval.day] & mask]
                for attendee in examination.attendees:
                    fixed_masks[attendee, interval.day] |= mask
            self.people.append([person_indices[item] for item in attendees if item in person_indices])
        for key, mask in build_absence_masks(problem.absences).items():
            fixed_masks[key] |= mask
        return {key: mask for key, mask in fixed_masks.items() if key[0] in counts}

    def _build_grid_masks(self, blocked_masks: dict[tuple[Attendee, date], int]) -> list[int]:
        """Return the candidate start minutes of each day.

        Any timetable can be shifted, at no cost in the aims, until each start is a sum of durations away from
        the boundary of a free period, an absence, or a fixed or previous slot. So these starts suffice.
        """
        step = gcd(*self.durations) or MINUTES_PER_DAY
        masks_by_day = {day: set(masks) for day, masks in zip(self.days, self.open_masks, strict=True)}
        for (_, day), mask in blocked_masks.items():
            masks_by_day.get(day, set()).add(mask)
        for examination in self.examinations:
            if examination.previous_slot:
                masks_by_day.get(examination.previous_slot.day, set()).add(to_mask(examination.previous_slot))
        fixed_starts = {
            to_minutes(item.fixed_start) for item in self.examinations if item.fixed_start is not None
        }
        grid_masks = []
        for masks in masks_by_day.values():
            boundaries = {
                minute for mask in masks for interval in iter_intervals(mask) for minute in interval
            }
            offsets = {minute % step for minute in (boundaries - {0, MINUTES_PER_DAY}) | fixed_starts} or {0}
            if any(mask & 1 for mask in masks):
                offsets.add(0)
            grid_masks.append(
                sum(
                    create_mask(minute, 1)
                    for offset in offsets
                    for minute in range(offset, MINUTES_PER_DAY, step)
                )
            )
        return grid_masks

    def _build_start_masks(self, blocked_masks: dict[tuple[Attendee, date], int]) -> list[list[int]]:
        grid_masks = self._build_grid_masks(blocked_masks)
        room_start_masks = {
            duration: [[get_start_mask(mask, duration) for mask in masks] for masks in self.open_masks]
            for duration in set(self.durations)
        }
        start_masks = [[0] * len(self.days) for _ in self.examinations]
        for index, examination in enumerate(self.examinations):
            if examination.fixed_slot:
                continue
            attendees = () if get_fixed_interval(examination) else examination.attendees
            for day_index, day in enumerate(self.days):
                room_mask = blocked_mask = 0
                for room in self.permitted_rooms[index]:
                    room_mask |= room_start_masks[examination.duration_minutes][day_index][room]
                for attendee in attendees:
                    blocked_mask |= blocked_masks.get((attendee, day), 0)
                start_masks[index][day_index] = (
                    room_mask
                    & grid_masks[day_index]
                    & get_permitted_start_mask(examination, day)
                    & get_start_mask(WHOLE_DAY_MASK & ~blocked_mask, examination.duration_minutes)
                )
        return start_masks
