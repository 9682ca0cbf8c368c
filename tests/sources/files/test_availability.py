from datetime import date, datetime, time

import pytest
from openpyxl import Workbook

from ml_core.common.errors import UserError
from ml_core.domain.timetable import format_time
from ml_core.sources.files import read_submissions
from ml_core.sources.files.availability import read_absences, read_room_availability

WEEK = [date(2027, 3, day) for day in range(1, 8)]


@pytest.fixture
def write_table(tmp_path):
    def write_text(text):
        path = tmp_path / "table.csv"
        path.write_text(text + "\n", encoding="utf-8")
        return path

    return write_text


def format_intervals(table):
    assert table.row_errors == []
    return ", ".join(
        f"{day.day} {format_time(entry.start)}-{format_time(entry.end)}"
        for entry in table.entries
        for day in filter(entry.includes_day, WEEK)
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("name,date,start,end\nAda Roth,2027-03-01,09:00,10:30", "1 09:00-10:30"),
        ("Name;Datum;von;bis\nAda Roth;1.3.2027;;", "1 00:00-24:00"),
        ("Name;Datum;von;bis\nAda Roth;1.3.2027;14 Uhr;24:00", "1 14:00-24:00"),
        ("Name;Datum;Beginn;Ende\nAda Roth;Mo, 1.3.2027;0:00;9.30", "1 00:00-09:30"),
        ("Vorname;Nachname;Tag;Uhrzeit\nAda;Roth;02.03.27;9-11 Uhr", "2 09:00-11:00"),
        ("Prüfer;von;bis\nAda Roth;1.3.2027;2.3.2027", "1 00:00-24:00, 2 00:00-24:00"),
        ("Name;Zeitraum\nAda Roth;1.3.2027 - 2.3.2027", "1 00:00-24:00, 2 00:00-24:00"),
        ("Name;Datum\nAda Roth;1.3.2027 09:00 - 11:00", "1 09:00-11:00"),
        ("Name;Datum\nAda Roth;1.3.2027 09:00-11:00", "1 09:00-11:00"),
        (
            "Name;von;bis\nAda Roth;1.3.2027 14:00;3.3.2027 10:00",
            "1 14:00-24:00, 2 00:00-24:00, 3 00:00-10:00",
        ),
        (
            "Name;Wochentag;von;bis\nAda Roth;Mo, Do-Fr;10:00;12:00",
            "1 10:00-12:00, 4 10:00-12:00, 5 10:00-12:00",
        ),
        ("Name;Tag;Zeit\nAda Roth;dienstags;10:00–12:00", "2 10:00-12:00"),
        ("Name;Datum;Wochentag\nAda Roth;2.3.2027;Dienstag", "2 00:00-24:00"),
        ("Name;Datum;Enddatum;Wochentag\nAda Roth;2.3.2027;30.6.2027;Mo und Mi", "3 00:00-24:00"),
    ],
)
def test_read_absences_parses_table(write_table, text, expected):
    table = read_absences(write_table(text))
    assert format_intervals(table) == expected and table.entries[0].name == "Ada Roth"


@pytest.mark.parametrize(
    ("row", "expected_error"),
    [
        ("Ada Roth;1.3.2027;12:00;11:00", "end is not after"),
        ("Ada Roth;;9:00;11:00", "no date"),
        (";1.3.2027;9:00;11:00", "no name"),
        ("Ada Roth;31.2.2027;;", "not a date"),
        ("Ada Roth;1.3.2027;25:00;", "not a time"),
        ("Ada Roth;bald;;", "not a weekday"),
        ("Ada Roth;1.-5.3.2027;;", "not a date"),
    ],
)
def test_read_absences_reports_invalid_row(write_table, row, expected_error):
    table = read_absences(write_table(f"Name;Datum;von;bis\n{row}"))
    (error,) = map(str, table.row_errors)
    assert table.entries == [] and "row 2" in error and expected_error in error


def test_read_room_availability_reads_typed_workbook_cells(tmp_path):
    workbook = Workbook()
    for row in (
        ["Freie Räume"],
        ["Raum", "Datum", "von", "bis"],
        [101, datetime(2027, 3, 2), time(9), time(12, 30)],
    ):
        workbook.active.append(row)
    workbook.save(tmp_path / "rooms.xlsx")
    table = read_room_availability(tmp_path / "rooms.xlsx")
    assert format_intervals(table) == "2 09:00-12:30" and table.entries[0].name == "101"


def test_read_room_availability_uses_office_hours_and_chosen_columns(write_table):
    table = read_room_availability(
        write_table("Wo;Wann;Plätze\nHS 1;1.3.2027;40"), {"wo": "room", "Wann": "date"}
    )
    assert format_intervals(table) == "1 08:00-18:00" and table.ignored_headings == ["Plätze"]


def test_read_room_availability_rejects_table_without_room_column(write_table):
    with pytest.raises(UserError, match="needs the columns Room"):
        read_room_availability(write_table("Name;Datum\nAda Roth;1.3.2027"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("90", 90),
        ("45 min", 45),
        ("1:30", 90),
        ("1:30:00", 90),
        ("1,5 h", 90),
        ("2 Std.", 120),
        ("", None),
        ("6 Monate", None),
        ("6", None),
    ],
)
def test_read_submissions_parses_duration(write_table, text, expected):
    (submission,) = read_submissions(write_table(f"Titel;Dauer\nSteel bridges;{text}")).rows
    assert submission.duration_minutes == expected
