"""Represent the minutes of one day as a bit mask, in which bit `n` is the `n`-th minute after midnight."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date

from ml_core.domain.timetable import MINUTES_PER_DAY, Absence, Attendee, Slot, get_room_key, to_minutes

WHOLE_DAY_MASK = (1 << MINUTES_PER_DAY) - 1


def create_mask(start_minute: int, duration_minutes: int) -> int:
    """Return the mask of one interval."""
    return ((1 << max(duration_minutes, 0)) - 1) << start_minute


def to_mask(interval: Slot | Absence) -> int:
    """Return the mask of the minutes from `interval.start` up to, but excluding, `interval.end`."""
    start_minute = to_minutes(interval.start)
    return create_mask(start_minute, to_minutes(interval.end) - start_minute)


def iter_intervals(mask: int) -> Iterator[tuple[int, int]]:
    """Yield the start and end minute of each maximal interval in the non-negative `mask`, in order."""
    while mask:
        lowest_bit = mask & -mask
        carried_mask = mask + lowest_bit
        yield lowest_bit.bit_length() - 1, (carried_mask & -carried_mask).bit_length() - 1
        mask &= carried_mask


def get_start_mask(free_mask: int, duration_minutes: int) -> int:
    """Return the minutes at which an interval of `duration_minutes` can start within `free_mask`."""
    covered_minutes = 1
    while covered_minutes < duration_minutes:
        shift = min(covered_minutes, duration_minutes - covered_minutes)
        free_mask &= free_mask >> shift
        covered_minutes += shift
    return free_mask


def build_room_masks(slots: Iterable[Slot]) -> defaultdict[tuple[str, date], int]:
    """Return the union of `slots` by room key and day."""
    masks: defaultdict[tuple[str, date], int] = defaultdict(int)
    for slot in slots:
        masks[get_room_key(slot.room), slot.day] |= to_mask(slot)
    return masks


def build_absence_masks(absences: Iterable[Absence]) -> defaultdict[tuple[Attendee, date], int]:
    """Return the union of `absences` by attendee and day."""
    masks: defaultdict[tuple[Attendee, date], int] = defaultdict(int)
    for absence in absences:
        masks[absence.attendee, absence.day] |= to_mask(absence)
    return masks


def list_minutes(mask: int) -> list[int]:
    """Return the minutes in the non-negative `mask`, in order."""
    return [minute for start, end in iter_intervals(mask) for minute in range(start, end)]
