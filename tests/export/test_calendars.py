from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta

from icalendar import Calendar

from ml_core.domain.timetable import Attendee, Slot
from ml_core.export.calendars import encode_calendar, write_personal_calendars
from ml_core.export.timetable_entries import TimetableEntry

ENTRY = TimetableEntry(
    id="secret-decoder",
    slot=Slot(date(2027, 3, 1), time(9), time(10), "Room 1, east"),
    student="Lea Berg\r\nEND:VEVENT",
    title="Confidential alloys",
    attendees=(Attendee("1", "Ada Roth"), Attendee("2", "Ada Roth")),
)


def parse_events(content):
    return Calendar.from_ical(content).walk("VEVENT")


def test_encode_calendar_keeps_uid_and_raises_sequence_when_moved():
    export_time = datetime(2027, 1, 1, tzinfo=UTC)
    moved_entry = replace(ENTRY, slot=Slot(date(2027, 3, 2), time(23), time.max, "Room 2"))
    [first] = parse_events(encode_calendar([ENTRY], export_time=export_time))
    [second] = parse_events(encode_calendar([moved_entry], export_time=export_time + timedelta(seconds=1)))
    assert first["uid"] == second["uid"]
    assert second["sequence"] > first["sequence"]
    assert first.start == datetime(2027, 3, 1, 9).astimezone()
    assert second.end == datetime(2027, 3, 3).astimezone()
    assert first["location"] == "Room 1, east"


def test_encode_calendar_omits_id_and_title_by_default():
    content = encode_calendar([ENTRY])
    assert b"decoder" not in content
    assert b"alloys" not in content
    assert b"alloys" in encode_calendar([ENTRY], include_titles=True)


def test_encode_calendar_separates_uids_by_secret_and_student():
    contents = [
        encode_calendar([ENTRY]),
        encode_calendar([replace(ENTRY, student="Tom Lang")]),
        encode_calendar([ENTRY], uid_secret="a"),
        encode_calendar([ENTRY], uid_secret="b"),
    ]
    assert len({parse_events(content)[0]["uid"] for content in contents}) == 4


def test_write_personal_calendars_writes_own_examinations_for_namesakes(tmp_path):
    entries = [ENTRY, replace(ENTRY, id="other", attendees=ENTRY.attendees[:1])]
    (tmp_path / "out").mkdir()
    paths = sorted(write_personal_calendars(tmp_path / "out", entries, "en", uid_secret="a").iterdir())
    assert [len(parse_events(path.read_bytes())) for path in paths] == [2, 1]
