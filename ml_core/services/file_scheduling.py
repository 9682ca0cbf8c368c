"""Build the timetabling problem for a table of theses and its availability tables, without the store."""

from collections.abc import Sequence
from dataclasses import dataclass

from ml_core.boards.timetable.attendees import resolve_attendees
from ml_core.common.messages import Message
from ml_core.domain.person_names import is_same_name, parse_name
from ml_core.domain.records import Submission
from ml_core.domain.timetable import Absence, Examination, Slot, TimetableProblem
from ml_core.sources.files.availability import AvailabilityEntry


@dataclass(frozen=True, slots=True)
class FileProblem:
    """A problem whose examinations are in the order of the submissions, and notices about the names."""

    problem: TimetableProblem
    notices: tuple[Message, ...]


def build_file_problem(
    submissions: Sequence[Submission],
    room_entries: Sequence[AvailabilityEntry],
    absence_entries: Sequence[AvailabilityEntry],
    default_duration_minutes: int,
) -> FileProblem:
    """Return the problem in which the supervisors, the committee and the chair of each thesis attend."""
    names_by_submission = [_list_attendee_names(submission) for submission in submissions]
    attendee_names = [name for names in names_by_submission for name in names]
    attendees_by_name = resolve_attendees([*attendee_names, *(entry.name for entry in absence_entries)])
    examinations = tuple(
        Examination(
            id=submission.id,
            label=", ".join(submission.authors),
            attendees=tuple(
                dict.fromkeys(attendee for name in names for attendee in attendees_by_name[name])
            ),
            duration_minutes=submission.duration_minutes or default_duration_minutes,
            fixed_day=submission.exam_date,
            fixed_start=submission.exam_time,
            fixed_room=submission.room,
        )
        for submission, names in zip(submissions, names_by_submission, strict=True)
    )
    room_availability = tuple(
        Slot(day, entry.start, entry.end, entry.name) for entry in room_entries for day in entry.list_days()
    )
    days = {slot.day for slot in room_availability} | {
        item.exam_date for item in submissions if item.exam_date
    }
    attendees = {attendee for examination in examinations for attendee in examination.attendees}
    absences = tuple(
        Absence(attendee, day, entry.start, entry.end)
        for entry in absence_entries
        for attendee in attendees.intersection(attendees_by_name[entry.name])
        for day in filter(entry.includes_day, days)
    )
    notices = []
    for name, matches in attendees_by_name.items():
        if attendees.isdisjoint(matches):
            notices.append(Message("{name} has an absence, but attends no examination.", name=name))
        elif not is_same_name(parse_name(name), parse_name(matches[0].key)):
            matched_names = "; ".join(attendee.name for attendee in matches)
            notices.append(Message("“{name}” is taken to mean {people}.", name=name, people=matched_names))
    return FileProblem(TimetableProblem(examinations, room_availability, absences), tuple(notices))


def _list_attendee_names(submission: Submission) -> list[str]:
    names = []
    for text in filter(None, (*submission.supervisors, *submission.committee, *submission.chair.split(";"))):
        # The reader keeps "Ada Roth, Ben Falk" whole if the table does not show its name order.
        parts = [part.strip() for part in parse_name(text).display_name.split(",")]
        names += parts if len(parts) > 1 and all(" " in part for part in parts) else [text.strip()]
    return list(filter(None, names))
