"""Define `schedule`, which finds a time and a room for each thesis of a table without saving them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import click

from ml_core.boards.timetable.clashes import find_clashes
from ml_core.boards.timetable.solver import DEFAULT_TIME_LIMIT_SECONDS, solve_timetable
from ml_core.cli.columns import create_column_option, read_submissions
from ml_core.cli.output import pass_workspace, print_json, print_to_stderr, show_progress_bar
from ml_core.common.errors import UserError
from ml_core.domain.records import Submission
from ml_core.domain.timetable import (
    DEFAULT_DURATION_MINUTES,
    MAX_DURATION_MINUTES,
    MIN_DURATION_MINUTES,
    Examination,
    Slot,
    TimetableMetrics,
    format_time,
)
from ml_core.export.csv_dialect import get_system_dialect
from ml_core.export.sanitization import to_single_line
from ml_core.export.tables import ExportTable, format_csv
from ml_core.export.timetable_entries import TimetableEntry
from ml_core.services.file_scheduling import build_file_problem
from ml_core.services.table_import import is_table_path
from ml_core.services.workspace import Workspace
from ml_core.sources.files.availability import (
    AVAILABILITY_FIELDS,
    AvailabilityTable,
    read_absences,
    read_room_availability,
)
from ml_core.sources.files.column_mapping import get_heading_key
from ml_core.sources.files.sheets import read_sheets

_MAX_TIME_LIMIT_SECONDS = 86_400
_SLOT_KEYS = ("date", "start", "end", "room")


@dataclass(frozen=True, slots=True)
class _Row:
    """The result for one thesis. It has both a slot and a problem if a fixed slot clashes."""

    submission: Submission
    examination: Examination
    slot: Slot | None
    problem: str

    def format_slot(self) -> dict[str, str]:
        if not (slot := self.slot):
            return {}
        values = (slot.day.isoformat(), format_time(slot.start), format_time(slot.end), slot.room)
        return dict(zip(_SLOT_KEYS, values, strict=True))


@click.command()
@click.argument("input_path", metavar="FILE", type=click.Path(path_type=Path))
@click.option(
    "--rooms",
    "rooms_path",
    metavar="TABLE",
    type=click.Path(path_type=Path),
    help="When each room is free: room, date, start, end.",
)
@click.option(
    "--absences",
    "absences_path",
    metavar="TABLE",
    type=click.Path(path_type=Path),
    help="When a person is not free: name, date, start, end.",
)
@click.option(
    "--duration",
    "duration_minutes",
    type=click.IntRange(MIN_DURATION_MINUTES, MAX_DURATION_MINUTES),
    default=DEFAULT_DURATION_MINUTES,
    show_default=True,
    metavar="MINUTES",
    help="The length of an examination for which FILE gives none.",
)
@click.option(
    "--time-limit",
    "time_limit_seconds",
    type=click.FloatRange(0, _MAX_TIME_LIMIT_SECONDS),
    default=DEFAULT_TIME_LIMIT_SECONDS,
    show_default=True,
    metavar="SECONDS",
    help="How long to look for a better timetable.",
)
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["table", "json", "csv", "ics"]),
    default="table",
    show_default=True,
)
@create_column_option(AVAILABILITY_FIELDS)
@pass_workspace
def schedule(
    workspace: Workspace,
    input_path: Path,
    rooms_path: Path | None,
    absences_path: Path | None,
    duration_minutes: int,
    time_limit_seconds: float,
    output_format: str,
    fields_by_heading: dict[str, str],
) -> None:
    """Find a time and a room for each thesis in the table FILE.

    Its supervisors, committee and chair must attend. A date, time or room in FILE is kept. Nothing is saved.
    """
    rooms = _read_availability(read_room_availability, rooms_path, fields_by_heading)
    absences = _read_availability(read_absences, absences_path, fields_by_heading)
    thesis_fields = _select_thesis_fields(
        input_path, fields_by_heading, [*rooms.headings, *absences.headings]
    )
    with show_progress_bar() as progress:
        submissions, _ = read_submissions(workspace, input_path, thesis_fields, progress)
        if not submissions:
            raise UserError("No thesis could be read from {file}.", file=input_path.name)
        file_problem = build_file_problem(submissions, rooms.entries, absences.entries, duration_minutes)
        problem = file_problem.problem
        if not rooms_path and not all(examination.fixed_slot for examination in problem.examinations):
            raise click.UsageError("Add --rooms TABLE, which lists when each room is free.")
        for notice in file_problem.notices:
            print_to_stderr(to_single_line(str(notice)))
        timetable = solve_timetable(problem, time_limit_seconds=time_limit_seconds, progress=progress)
    problems = {key: str(unscheduled.message) for key, unscheduled in timetable.unscheduled.items()} | {
        key: " ".join(str(clash.message) for clash in clashes)
        for key, clashes in find_clashes(problem, timetable.slots).items()
    }
    rows = [
        _Row(submission, examination, timetable.slots.get(submission.id), problems.get(submission.id, ""))
        for submission, examination in zip(submissions, problem.examinations, strict=True)
    ]
    {"table": _print_table, "json": _print_json, "csv": _print_csv, "ics": _print_calendar}[output_format](
        rows
    )
    _print_summary(rows, timetable.metrics)


def _read_availability(
    read_table: Callable[[Path, Mapping[str, str]], AvailabilityTable],
    path: Path | None,
    fields_by_heading: Mapping[str, str],
) -> AvailabilityTable:
    if path is None:
        return AvailabilityTable()
    table = read_table(path, fields_by_heading)
    for heading in table.ignored_headings:
        print_to_stderr(to_single_line(f"{path.name}: ignored column “{heading}” (not recognised)."))
    # Skipping an absence would book someone who is away.
    if table.row_errors:
        raise UserError(
            "{errors}", errors="\n".join(to_single_line(str(error)) for error in table.row_errors)
        )
    return table


def _select_thesis_fields(
    path: Path, fields_by_heading: Mapping[str, str], availability_headings: Sequence[str]
) -> dict[str, str]:
    """Return `fields_by_heading` without the entries that are meant for the availability tables."""
    if not fields_by_heading:
        return {}
    availability_keys = set(map(get_heading_key, availability_headings))
    sheets = read_sheets(path) if is_table_path(path) else []
    thesis_keys = {get_heading_key(heading) for sheet in sheets for heading in sheet.headings}
    return {
        heading: field
        for heading, field in fields_by_heading.items()
        if get_heading_key(heading) not in availability_keys
        or (get_heading_key(heading) in thesis_keys and field not in AVAILABILITY_FIELDS - {"room"})
    }


def _print_json(rows: Sequence[_Row]) -> None:
    for row in rows:
        print_json(
            {"id": row.submission.id} | row.format_slot() | ({"problem": row.problem} if row.problem else {})
        )


def _print_csv(rows: Sequence[_Row]) -> None:
    table = ExportTable(
        ["id", "student", *_SLOT_KEYS, "attendees", "problem"],
        [
            [
                row.submission.id,
                row.examination.label,
                *map(row.format_slot().get, _SLOT_KEYS),
                "; ".join(attendee.name for attendee in row.examination.attendees),
                row.problem,
            ]
            for row in rows
        ],
    )
    click.echo(format_csv(table, get_system_dialect()).encode(), nl=False)


def _print_table(rows: Sequence[_Row]) -> None:
    room_width = max(len(row.slot.room) if row.slot else 0 for row in rows)
    for row in sorted(rows, key=lambda row: (row.slot is None, row.slot)):
        label = to_single_line(f"{row.submission.id} {row.examination.label}".strip())
        if values := row.format_slot():
            room = to_single_line(values["room"])
            names = to_single_line("; ".join(attendee.name for attendee in row.examination.attendees))
            click.echo(
                f"{values['date']} {values['start']}-{values['end']}  {room:{room_width}}  {label}: {names}"
            )
        else:
            click.echo(f"Not scheduled: {label}")
        if row.problem:
            click.echo(f"  ! {to_single_line(row.problem)}")


def _print_calendar(rows: Sequence[_Row]) -> None:
    from ml_core.export.calendars import encode_calendar

    entries = [
        TimetableEntry(
            id=row.submission.id,
            slot=row.slot,
            student=row.examination.label,
            attendees=row.examination.attendees,
        )
        for row in rows
        if row.slot
    ]
    click.echo(encode_calendar(entries), nl=False)
    for row in rows:
        if row.problem:
            print_to_stderr(to_single_line(f"{row.submission.id}: {row.problem}"))


def _print_summary(rows: Sequence[_Row], metrics: TimetableMetrics) -> None:
    print_to_stderr(
        f"Scheduled: {metrics.scheduled_count} of {len(rows)}. Person-days: {metrics.person_day_count}. "
        f"Idle hours: {round(metrics.idle_minutes / 60, 2):g}. Room changes: {metrics.room_change_count}."
    )
    if clash_count := sum(bool(row.slot and row.problem) for row in rows):
        print_to_stderr(f"Warning: examinations whose given time or room clashes: {clash_count}.")
