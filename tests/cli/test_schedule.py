import json

import pytest
from icalendar import Calendar

THESES = """id;Titel;Betreuer;Prüfer;Vorsitz;Prüfungstermin;Raum;Dauer
a;Secret bridges;Prof. Ada Roth;Ben Falk;;1.3.2027 09:00;HS 1;
b;Secret rivers;Roth, Ada;Ida Berg;;;;90
c;Secret clouds;Ida Berg;Eva Kern;Udo Lang;;;
"""
ROOMS = "Raum;Datum;von;bis\nHS 1;1.3.2027;9:00;11:30\nHS 2;1.3.2027;9:00;11:30\n"
ABSENCES = "Name;Datum\nU. Lang;1.3.2027\nOtto Fremd;1.3.2027\n"


@pytest.fixture
def run_schedule(cli, tmp_path):
    def run_command(*options, theses=THESES, rooms=ROOMS, absences=ABSENCES):
        paths = [tmp_path / f"{name}.csv" for name in ("theses", "rooms", "absences")]
        for path, text in zip(paths, (theses, rooms, absences), strict=True):
            path.write_text(text, encoding="utf-8")
        return cli("schedule", paths[0], "--rooms", paths[1], "--absences", paths[2], *options)

    return run_command


def parse_lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_schedule_prints_slots_and_problems_as_json(run_schedule):
    result = run_schedule("--format", "json")
    fixed, scheduled, unscheduled = parse_lines(result)
    assert fixed == {"id": "a", "date": "2027-03-01", "start": "09:00", "end": "10:00", "room": "HS 1"}
    assert scheduled == {"id": "b", "date": "2027-03-01", "start": "10:00", "end": "11:30", "room": "HS 1"}
    assert unscheduled.keys() == {"id", "problem"} and "if Udo Lang were available" in unscheduled["problem"]
    assert (
        "“U. Lang” is taken to mean Udo Lang" in result.stderr
        and "Otto Fremd has an absence" in result.stderr
    )


@pytest.mark.parametrize(
    ("output_format", "expected_text"),
    [
        ("table", "2027-03-01 10:00-11:30  HS 1  b: Ada Roth; Ida Berg"),
        ("csv", "11:30"),
        ("ics", "LOCATION:HS 1"),
    ],
)
def test_schedule_omits_titles(run_schedule, output_format, expected_text):
    result = run_schedule("--format", output_format)
    assert expected_text in result.stdout and "Secret" not in result.output
    assert "Udo Lang is never available" in result.output


def test_schedule_writes_one_event_per_scheduled_thesis(run_schedule):
    assert len(Calendar.from_ical(run_schedule("--format", "ics").stdout).events) == 2


def test_schedule_reports_clash_of_given_slot(run_schedule):
    result = run_schedule("--format", "json", absences="Name;Datum\nFalk, Ben;1.3.2027\n")
    fixed = parse_lines(result)[0]
    assert fixed["start"] == "09:00" and fixed["problem"] == "Ben Falk is not available at this time."
    assert "Warning" in result.stderr


def test_schedule_splits_names_separated_by_comma(run_schedule):
    theses = "id;Titel;Prüfer\na;Bridges;Ada Roth, Ben Falk\nb;Rivers;Ben Falk, Ida Berg\n"
    first, second = parse_lines(run_schedule("--format", "json", theses=theses))
    assert first["start"] != second["start"]


def test_schedule_applies_each_column_option_to_its_table(run_schedule):
    options = [f"--column={value}" for value in ("Wo=room", "Prüfer=name", "Dauer=ignore", "Schluss=end")]
    rooms, absences = "Wo;Datum;von;Schluss\nHS 1;1.3.2027;9:00;10:30\n", "Prüfer;Datum\nEva Kern;1.3.2027\n"
    lines = parse_lines(
        run_schedule("--format=json", "--duration=30", *options, rooms=rooms, absences=absences)
    )
    assert [line.get("end") for line in lines] == ["09:30", "10:00", None]


def test_schedule_fails_for_unknown_heading(run_schedule):
    result = run_schedule("--column", "Gats=start")
    assert result.exit_code != 0 and "column named “Gats”" in result.stderr


def test_schedule_fails_for_unreadable_absence(run_schedule):
    result = run_schedule(absences="Name;Datum\nAda Roth;31.2.2027\n")
    assert result.exit_code != 0 and "absences.csv, row 2" in result.stderr and not result.stdout
