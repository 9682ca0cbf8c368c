"""Define the scheduled examinations that the day plan and the calendars show."""

from dataclasses import dataclass

from ml_core.domain.timetable import Attendee, Slot


@dataclass(frozen=True, slots=True, kw_only=True)
class TimetableEntry:
    """A scheduled examination. The writers omit `title` unless the caller passes `include_titles`."""

    # Identifies the examination across exports. It is never written, only its keyed hash.
    id: str
    slot: Slot
    student: str = ""
    title: str = ""
    attendees: tuple[Attendee, ...] = ()
