"""Define the input and the result of timetabling. Times are local, and no interval crosses midnight."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, time
from enum import StrEnum

from ml_core.common.messages import Message

MINUTES_PER_DAY = 24 * 60
DEFAULT_DURATION_MINUTES = 60
MIN_DURATION_MINUTES = 5
MAX_DURATION_MINUTES = 8 * 60
_MAX_ROOM_NUMBER_DIGITS = 9


def to_minutes(clock_time: time) -> int:
    """Return the minutes since midnight. `time.max` denotes the end of the day."""
    return MINUTES_PER_DAY if clock_time == time.max else clock_time.hour * 60 + clock_time.minute


def to_time(minutes: int) -> time:
    """Invert `to_minutes`. Values past midnight become `time.max`."""
    return time.max if minutes >= MINUTES_PER_DAY else time(*divmod(minutes, 60))


def format_time(clock_time: time) -> str:
    """Return `clock_time` as HH:MM, and the end of the day as 24:00."""
    return "{:02}:{:02}".format(*divmod(to_minutes(clock_time), 60))


def get_room_key(room: str) -> str:
    """Return a key that is equal for room names that differ only in case and white space."""
    return "".join(room.casefold().split())


def get_room_sort_key(room: str) -> str:
    """Return a key that orders numbers by value, so that "HS 2" precedes "HS 10"."""
    return re.sub(r"\d+", lambda match: match[0].zfill(_MAX_ROOM_NUMBER_DIGITS), get_room_key(room))


@dataclass(frozen=True, slots=True)
class Attendee:
    """A person who must be present. Equality compares `key` only; `name` is for messages."""

    key: str
    name: str = field(compare=False)


@dataclass(frozen=True, slots=True, order=True)
class Slot:
    """An interval in a room: the booking of an examination, or a period in which the room is free."""

    day: date
    start: time
    end: time
    room: str

    @staticmethod
    def from_duration(day: date, start: time, duration_minutes: int, room: str) -> Slot:
        """Return the slot that begins at `start` and lasts `duration_minutes`."""
        return Slot(day, start, to_time(to_minutes(start) + duration_minutes), room)


@dataclass(frozen=True, slots=True)
class Absence:
    """An interval in which a person is unavailable; by default, the whole day."""

    attendee: Attendee
    day: date
    start: time = time.min
    end: time = time.max


@dataclass(frozen=True, slots=True)
class Substitution:
    """A permitted replacement of one attendee of an examination."""

    member: Attendee
    substitute: Attendee


@dataclass(frozen=True, slots=True, kw_only=True)
class Examination:
    """An examination to schedule. Each `fixed_` value that is set is kept."""

    id: str
    # Names the examination in messages; defaults to `id`.
    label: str = ""
    attendees: tuple[Attendee, ...] = ()
    duration_minutes: int = DEFAULT_DURATION_MINUTES
    fixed_day: date | None = None
    fixed_start: time | None = None
    fixed_room: str = ""
    # The result of an earlier run. It changes only if it is invalid or more examinations fit that way.
    previous_slot: Slot | None = None
    # In order of preference. They are only offered, never applied.
    substitutions: tuple[Substitution, ...] = ()

    @property
    def display_label(self) -> str:
        return self.label or self.id

    @property
    def fixed_slot(self) -> Slot | None:
        """The slot if day, start and room are all fixed. It is kept even if it clashes."""
        if self.fixed_day is None or self.fixed_start is None or not self.fixed_room:
            return None
        return Slot.from_duration(self.fixed_day, self.fixed_start, self.duration_minutes, self.fixed_room)


@dataclass(frozen=True, slots=True)
class TimetableProblem:
    """The examinations and their constraints. Ranges and weekly patterns are expanded to single days."""

    examinations: tuple[Examination, ...]
    # When each room is free. Intervals may overlap or adjoin.
    room_availability: tuple[Slot, ...] = ()
    absences: tuple[Absence, ...] = ()


class ClashKind(StrEnum):
    """The constraint that a slot violates."""

    PERSON_ABSENT = "person_absent"
    PERSON_BOOKED = "person_booked"
    ROOM_CLOSED = "room_closed"
    ROOM_BOOKED = "room_booked"


@dataclass(frozen=True, slots=True, kw_only=True)
class Clash:
    """One reason why an examination cannot take place in a slot."""

    kind: ClashKind
    message: Message
    attendee: Attendee | None = None
    other_examination_id: str | None = None


@dataclass(frozen=True, slots=True)
class SubstitutionOffer:
    """A substitution with which an unscheduled examination fits into `slot` while no other one moves."""

    substitution: Substitution
    slot: Slot


@dataclass(frozen=True, slots=True, kw_only=True)
class UnscheduledExamination:
    """Why an examination has no slot. `message` names the cause and the smallest repair."""

    message: Message
    offers: tuple[SubstitutionOffer, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class TimetableMetrics:
    """The quality of a timetable. Idle time and room changes lie between a person's examinations of a day."""

    scheduled_count: int = 0
    # Examinations that are not in their `previous_slot`.
    moved_count: int = 0
    person_day_count: int = 0
    idle_minutes: int = 0
    room_change_count: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class Timetable:
    """A solver result. The mappings are keyed by examination id, and `slots` includes the fixed slots."""

    slots: Mapping[str, Slot]
    # Empty in intermediate results, where the keys missing from `slots` are the unscheduled examinations.
    unscheduled: Mapping[str, UnscheduledExamination] = field(default_factory=dict)
    metrics: TimetableMetrics = TimetableMetrics()
    is_optimal: bool = False
