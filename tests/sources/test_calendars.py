import time as clock
from datetime import date, time

import pytest

from ml_core.common.errors import UserError
from ml_core.sources.calendars import read_calendar

pytestmark = pytest.mark.skipif(not hasattr(clock, "tzset"), reason="needs to set the system's time zone")


@pytest.fixture(autouse=True)
def use_vienna_time(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        clock.tzset()
        yield
    clock.tzset()


def read_events(tmp_path, *events):
    """Read March and April 2027 from `events`, whose lines are separated by "|"."""
    lines = "".join(f"BEGIN:VEVENT|{event}|END:VEVENT|" for event in events)
    path = tmp_path / "calendar.ics"
    path.write_text(f"BEGIN:VCALENDAR|{lines}END:VCALENDAR|".replace("|", "\n"))
    intervals, notices = read_calendar(path, date(2027, 3, 1), date(2027, 4, 30))
    return [f"{day:%m-%d} {start:%H:%M}-{end:%H:%M}" for day, start, end in intervals], notices


@pytest.mark.parametrize("zone", ["Europe/Vienna", "W. Europe Standard Time"])
def test_read_calendar_applies_exceptions_and_keeps_wall_time_across_daylight_saving(tmp_path, zone):
    intervals, notices = read_events(
        tmp_path,
        f"UID:1|DTSTART;TZID={zone}:20270315T100000|DURATION:PT90M|RRULE:FREQ=WEEKLY;UNTIL=20270412T080000Z"
        "|EXDATE:20270322T090000Z",
        f"UID:1|RECURRENCE-ID;TZID={zone}:20270405T100000|DTSTART:20270406T120000Z|DTEND:20270406T130000Z",
    )
    assert intervals == ["03-15 10:00-11:30", "03-29 10:00-11:30", "04-06 14:00-15:00", "04-12 10:00-11:30"]
    assert notices == []


def test_read_calendar_splits_at_midnight_and_clips_to_range(tmp_path):
    path = tmp_path / "calendar.ics"
    intervals, _ = read_events(
        tmp_path,
        "DTSTART;VALUE=DATE:20270225|DTEND;VALUE=DATE:20270302",
        "DTSTART:20270310T220000|DTEND:20270311T010000",
    )
    assert intervals == ["03-01 00:00-23:59", "03-10 22:00-23:59", "03-11 00:00-01:00"]
    assert read_calendar(path, date(2027, 3, 1), date(2027, 3, 1))[0] == [
        (date(2027, 3, 1), time.min, time.max)
    ]


@pytest.mark.parametrize("line", ["STATUS:CANCELLED", "TRANSP:TRANSPARENT", "UID:1@thesis-reviewers"])
def test_read_calendar_omits_cancelled_free_and_own_events(tmp_path, line):
    assert read_events(tmp_path, f"DTSTART:20270310T100000|DURATION:PT1H|{line}") == ([], [])


@pytest.mark.parametrize(
    "line",
    ["RRULE:FREQ=SECONDLY", "RRULE:FREQ=DAILY;INTERVAL=0", "RRULE:FREQ=NEVER", "RRULE:COUNT=2", "DTEND:soon"],
)
def test_read_calendar_reports_unreadable_event_and_reads_the_rest(tmp_path, line):
    intervals, notices = read_events(
        tmp_path, f"DTSTART:20270310T100000|{line}", "DTSTART:20270311T100000|DURATION:PT1H"
    )
    assert intervals == ["03-11 10:00-11:00"]
    assert [notice.format_text() for notice in notices] == [
        "1 calendar entry could not be read. Enter its times by hand."
    ]


@pytest.mark.parametrize("content", [b"", b"name;date\n", b"\xff\xfe\x00"])
def test_read_calendar_raises_if_file_is_no_calendar(tmp_path, content):
    (tmp_path / "a.ics").write_bytes(content)
    with pytest.raises(UserError, match="not a calendar"):
        read_calendar(tmp_path / "a.ics", date(2027, 3, 1), date(2027, 3, 2))
