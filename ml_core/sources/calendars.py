"""Read the times of the events in an iCalendar file. No text of an event is returned."""

import time as clock
from collections import defaultdict
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta, tzinfo
from pathlib import Path

from dateutil.rrule import rrulestr
from icalendar import Calendar, Event, vRecur

from ml_core.common.errors import UserError, format_os_error
from ml_core.common.messages import Message, PluralMessage
from ml_core.domain.availability import iter_days

# A day with the local start and end. `time.max` is the end of the day.
type DayInterval = tuple[date, time, time]

MAX_FILE_MEGABYTES = 20
MAX_INTERVAL_COUNT = 20_000
# dateutil searches up to the year 9999 for a rule that never matches, so counting results is no bound.
MAX_EXPANSION_SECONDS = 20
_SUPPORTED_FREQUENCIES = frozenset({"DAILY", "WEEKLY", "MONTHLY", "YEARLY"})
# The examinations that this application exported must not make their attendees absent.
_OWN_UID_SUFFIX = "@thesis-reviewers"
# Exceeds every difference between time zones.
_ZONE_MARGIN = timedelta(2)


def read_calendar(
    path: Path, first_day: date, last_day: date, *, busy_only: bool = True
) -> tuple[list[DayInterval], list[Message]]:
    """Return the intervals of the events from `first_day` to `last_day`, and a notice of unreadable events.

    Times are converted to the system's zone, and events are split at midnight. Cancelled events are omitted,
    and with `busy_only` also those that are marked as free. Raises `UserError` for an unreadable file.
    """
    events = _load_events(path)
    overridden_starts: dict[str, list[date]] = defaultdict(list)
    for event in events:
        if recurrence_start := getattr(event.get("RECURRENCE-ID"), "dt", None):
            overridden_starts[event.uid].append(recurrence_start)
    intervals: set[DayInterval] = set()
    unreadable_count, deadline = 0, clock.monotonic() + MAX_EXPANSION_SECONDS
    for event in events:
        if _is_ignored(event, busy_only):
            continue
        excluded_starts = [] if "RECURRENCE-ID" in event else overridden_starts[event.uid]
        try:
            for start, end in _iter_occurrences(event, excluded_starts, last_day):
                intervals.update(_split_at_midnight(start, end, first_day, last_day))
                _check_limits(path, len(intervals), deadline)
        except ValueError, TypeError, OverflowError:
            unreadable_count += 1
        _check_limits(path, len(intervals), deadline)
    notice = PluralMessage(
        "1 calendar entry could not be read. Enter its times by hand.",
        "{count} calendar entries could not be read. Enter their times by hand.",
        unreadable_count,
    )
    return sorted(intervals), [notice] if unreadable_count else []


def _load_events(path: Path) -> list[Event]:
    try:
        if path.stat().st_size > MAX_FILE_MEGABYTES * 1_000_000:
            raise _create_size_error(path)
        calendars = Calendar.from_ical(path.read_bytes(), multiple=True)
    except OSError as error:
        raise UserError.from_message(format_os_error(error, path)) from error
    except ValueError:
        # The parser's message quotes the calendar's text, which must not reach a log.
        calendars = []
    if not calendars:
        raise UserError("{file} is not a calendar file (.ics).", file=path.name)
    return [event for calendar in calendars for event in calendar.walk() if isinstance(event, Event)]


def _check_limits(path: Path, interval_count: int, deadline: float) -> None:
    if interval_count > MAX_INTERVAL_COUNT or clock.monotonic() > deadline:
        raise _create_size_error(path)


def _create_size_error(path: Path) -> UserError:
    return UserError(
        "{file} is too large: at most {megabytes} MB and {count} appointments. Export a shorter period.",
        file=path.name,
        megabytes=MAX_FILE_MEGABYTES,
        count=MAX_INTERVAL_COUNT,
    )


def _is_ignored(event: Event, busy_only: bool) -> bool:
    return (
        str(event.get("STATUS", "")).upper() == "CANCELLED"
        or event.uid.endswith(_OWN_UID_SUFFIX)
        or (busy_only and str(event.get("TRANSP", "")).upper() == "TRANSPARENT")
    )


def _iter_occurrences(
    event: Event, excluded_starts: list[date], last_day: date
) -> Iterator[tuple[datetime, datetime]]:
    """Yield the start and end in the system's zone. Rules are expanded in the event's own wall-clock time."""
    if any(name in ("DTSTART", "DTEND", "DURATION", "RRULE", "RDATE", "EXDATE") for name, _ in event.errors):
        raise ValueError("the event has an invalid time property")
    zone = event.start.tzinfo if isinstance(event.start, datetime) else None
    first_start = _to_wall_time(event.start, zone)
    duration = _to_wall_time(event.end, zone) - first_start
    limit = datetime.combine(last_day, time.max) + _ZONE_MARGIN
    exclusions = {
        _to_wall_time(value, zone, first_start.time()) for value in (*event.exdates, *excluded_starts)
    }
    durations_by_start = {first_start: duration}
    for extra_start, extra_end in event.rdates:
        start = _to_wall_time(extra_start, zone, first_start.time())
        durations_by_start[start] = _to_wall_time(extra_end, zone) - start if extra_end else duration
    for rule in event.rrules:
        durations_by_start |= dict.fromkeys(_iter_rule_starts(rule, first_start, zone, limit), duration)
    for start, length in durations_by_start.items():
        if start not in exclusions:
            yield _to_local_time(start, zone), _to_local_time(start + length, zone)


def _iter_rule_starts(
    rule: vRecur, first_start: datetime, zone: tzinfo | None, limit: datetime
) -> Iterator[datetime]:
    """Yield the starts of `rule` up to `limit`. Raises `ValueError` if it can repeat within one day."""
    time_parts = [rule.get(name, []) for name in ("BYHOUR", "BYMINUTE", "BYSECOND")]
    if (
        not _SUPPORTED_FREQUENCIES.issuperset(rule.get("FREQ", [""]))
        or min(rule.get("INTERVAL", [1])) < 1
        or any(len(values) > 1 for values in time_parts)
    ):
        raise ValueError(f"unsupported recurrence with FREQ={rule.get('FREQ')}")
    # Exporters write UNTIL as a date, a local time or UTC, and dateutil rejects a mixture with DTSTART.
    limit = min([limit, *(_to_wall_time(until, zone, time.max) for until in rule.get("UNTIL", []))])
    open_rule = vRecur({name: values for name, values in rule.items() if name != "UNTIL"})
    rule_text = open_rule.to_ical().decode()  # type: ignore[no-untyped-call]
    for start in rrulestr(rule_text, dtstart=first_start):
        if start > limit:
            return
        yield start


def _to_wall_time(value: date, zone: tzinfo | None, default_time: time = time.min) -> datetime:
    """Return `value` as a naive time in `zone`, or in the system's zone if that is None."""
    if not isinstance(value, datetime):
        return datetime.combine(value, default_time)
    return value.astimezone(zone).replace(tzinfo=None) if value.tzinfo else value


def _to_local_time(wall_time: datetime, zone: tzinfo | None) -> datetime:
    return _to_wall_time(wall_time.replace(tzinfo=zone), None)


def _split_at_midnight(
    start: datetime, end: datetime, first_day: date, last_day: date
) -> Iterator[DayInterval]:
    """Yield the non-empty parts of an interval from `first_day` to `last_day`, in whole minutes."""
    for day in iter_days(max(start.date(), first_day), min(end.date(), last_day)):
        start_time = time(start.hour, start.minute) if day == start.date() else time.min
        end_time = time(end.hour, end.minute) if day == end.date() else time.max
        if start_time < end_time:
            yield day, start_time, end_time
