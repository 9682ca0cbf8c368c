"""Define the stored rules that say when rooms are free and when people are absent."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, time, timedelta
from enum import StrEnum

from ml_core.common.errors import UserError
from ml_core.domain.timetable import to_minutes


class AvailabilityKind(StrEnum):
    """The meaning of a rule. The values are stored."""

    ROOM_FREE = "room_free"
    # Subtracted from the times at which the room is free.
    ROOM_OCCUPIED = "room_occupied"
    ABSENCE = "absence"


@dataclass(frozen=True, slots=True, kw_only=True)
class AvailabilityRule:
    """An interval on each of `weekdays` from `first_day` to `last_day`. None leaves the range open."""

    kind: AvailabilityKind
    # The room or the person.
    name: str
    # Set if the person is in the pool.
    reviewer_key: int | None = None
    first_day: date | None = None
    last_day: date | None = None
    # Monday is 0. Empty means every day.
    weekdays: frozenset[int] = frozenset()
    start: time = time.min
    end: time = time.max
    is_from_calendar: bool = False
    # The row's key, or 0 before the rule is stored.
    key: int = field(default=0, compare=False)

    def includes_day(self, day: date) -> bool:
        return (self.first_day or date.min) <= day <= (self.last_day or date.max) and (
            not self.weekdays or day.weekday() in self.weekdays
        )

    def validate(self) -> None:
        """Raise `UserError` if the name is empty, or the range of days or times is."""
        if not self.name.strip():
            raise UserError("Enter a room or a name.")
        if self.first_day and self.last_day and self.last_day < self.first_day:
            raise UserError("The last day is before the first day.")
        if to_minutes(self.end) <= to_minutes(self.start):
            raise UserError("The end must be after the start.")


def iter_days(first_day: date, last_day: date) -> Iterator[date]:
    """Yield the days from `first_day` to `last_day`, inclusive."""
    return (first_day + timedelta(offset) for offset in range((last_day - first_day).days + 1))
