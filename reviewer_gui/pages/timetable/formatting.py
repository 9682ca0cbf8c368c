"""Format days and slots in the current language."""

from collections.abc import Sequence
from datetime import date

from PySide6.QtCore import QLocale

from ml_core.domain.timetable import Attendee, Slot, format_time
from reviewer_gui.localization import format_date, tr

# More would overflow the status line.
_MAX_REASON_COUNT = 2


def format_weekday(weekday: int) -> str:
    """Return the abbreviated name of `weekday`, where Monday is 0."""
    return QLocale().dayName(weekday + 1, QLocale.FormatType.ShortFormat)


def format_day(day: date) -> str:
    """Return the weekday and the date."""
    return f"{format_weekday(day.weekday())} {format_date(day)}"


def format_resource(resource: str | Attendee) -> str:
    """Return the name of a room or a person."""
    return resource.name if isinstance(resource, Attendee) else resource or tr("No room")


def format_reasons(reasons: Sequence[str]) -> str:
    """Join the first of `reasons`, and count the others."""
    omitted_count = len(reasons) - _MAX_REASON_COUNT
    suffix = [tr("Further reasons: {count}.", count=omitted_count)] if omitted_count > 0 else []
    return " ".join([*reasons[:_MAX_REASON_COUNT], *suffix])


def format_slot(slot: Slot) -> str:
    """Return the day, the times and the room."""
    times = f"{format_time(slot.start)}–{format_time(slot.end)}"
    return ", ".join(filter(None, (format_day(slot.day), times, slot.room)))
