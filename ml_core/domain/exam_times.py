"""Define the stored time of an examination, and derive its slot."""

from dataclasses import dataclass
from datetime import date, time

from ml_core.domain.records import Submission
from ml_core.domain.rules import BoardRules
from ml_core.domain.timetable import Slot, format_time

TIME_FIELD_NAMES = ("exam_date", "exam_time", "room")


@dataclass(frozen=True, slots=True)
class ExamTime:
    """The `TIME_FIELD_NAMES` of a submission. The solver gave, and may change, those in `movable_fields`."""

    exam_date: date | None = None
    exam_time: time | None = None
    room: str = ""
    movable_fields: frozenset[str] = frozenset()

    @staticmethod
    def from_submission(submission: Submission) -> ExamTime:
        return ExamTime(submission.exam_date, submission.exam_time, submission.room)

    @staticmethod
    def from_slot(slot: Slot, movable_fields: frozenset[str] = frozenset()) -> ExamTime:
        return ExamTime(slot.day, slot.start, slot.room, movable_fields)


def get_duration_minutes(submission: Submission, rules: BoardRules) -> int:
    """Return the duration of the examination of `submission`: its own, or else that of its degree."""
    return submission.duration_minutes or rules.get_duration_minutes(submission.degree)


def get_slot(submission: Submission, rules: BoardRules) -> Slot | None:
    """Return the slot of `submission` if it has a date and a time. The room may be empty."""
    if submission.exam_date is None or submission.exam_time is None:
        return None
    duration_minutes = get_duration_minutes(submission, rules)
    return Slot.from_duration(submission.exam_date, submission.exam_time, duration_minutes, submission.room)


def format_time_and_room(submission: Submission) -> str:
    """Return those of the start and the room that `submission` has, such as "09:00, Room 1"."""
    start = format_time(submission.exam_time) if submission.exam_time else ""
    return ", ".join(filter(None, [start, submission.room]))


def is_rescheduled(before: Submission, after: Submission) -> bool:
    """Return True if a date or a start that `before` has differs in `after`. Adding one is no move."""
    return before.exam_date not in (None, after.exam_date) or before.exam_time not in (None, after.exam_time)
