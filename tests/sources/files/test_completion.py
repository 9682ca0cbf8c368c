import csv
import json
from datetime import date, timedelta

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml_core.common.errors import UserError
from ml_core.sources.files import read_records, read_submissions

TODAY = date.today()
CURRENT_YEAR = TODAY.year
TOMORROW = str(TODAY + timedelta(days=1))
# Each case has the headers, the rows that are imported, and the rows that are rejected.
TABLE_CASES = [
    (
        "Prüfungstermin",
        ["04.03.2020", "03/04/2020", "März 2020", "WS 2019/20", str(TODAY - timedelta(days=1))],
        [
            "",
            "offen",
            "?",
            "31.02.",
            str(TODAY),
            TOMORROW,
            f"03/04/{CURRENT_YEAR + 1}",
            f"Dezember {CURRENT_YEAR}",
        ],
    ),
    (
        "Prüfungstermin",
        [],
        ["", f"WS {CURRENT_YEAR - 1}/{CURRENT_YEAR % 100}", f"2020, verschoben auf {CURRENT_YEAR + 1}"],
    ),
    (
        "Prüfungstermin;Jahr",
        [";2015", f"1.2.2020;{CURRENT_YEAR}"],
        ["offen;2015", f";{CURRENT_YEAR}", f";{CURRENT_YEAR - 1}", ";"],
    ),
    ("Prüfungstermin;Jahr", [], [";2015", f"{TOMORROW};2015"]),
    ("Matrikelnummer;Jahr", [f"1;{CURRENT_YEAR - 2}"], ["2;", f"3;{CURRENT_YEAR}"]),
    ("Matrikelnummer;Abschlussdatum", ["1;4.3.2020"], ["2;", f"3;{TOMORROW}"]),
    ("Matrikelnummer;DOI", ["1;10.1000/1"], ["2;", "3;folgt"]),
    ("Vorsitz", [], ["Otto Kern"]),
    ("Anmeldedatum", [], ["4.3.2020"]),
    ("Abgabefrist", [], ["4.3.2020"]),
    ("Status", ["Abgeschlossen", "finished", "veröffentlicht"], ["", "angemeldet", "nicht bestanden", "x"]),
    ("Status;Prüfungstermin", ["beurteilt;"], ["in Begutachtung;4.3.2020", f"abgeschlossen;{TOMORROW}"]),
    ("Jahr", ["2020"], [str(CURRENT_YEAR + 1), str(CURRENT_YEAR), ""]),
    ("Datum", ["4.3.2020"], [TOMORROW, ""]),
    ("Jahr", ["2020", str(CURRENT_YEAR), ""], []),
    ("Studierende;Studium", ["Eva Kern;Informatik"], []),
    ("Status", ["open access", ""], []),
]


def write_table(path, rows):
    if path.suffix == ".jsonl":
        # Exporters omit empty fields, except here in the first row.
        items = [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]
        items[1:] = [{key: value for key, value in item.items() if value} for item in items[1:]]
        path.write_text("\n".join(map(json.dumps, items)), encoding="utf-8")
    elif path.suffix == ".xlsx":
        workbook = openpyxl.Workbook()
        for row in rows:
            workbook.active.append(row)
        workbook.save(path)
    else:
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows)
    return path


def import_rows(path):
    """Return the imported records and the errors of the rejected rows."""
    try:
        table = read_records(path)
    except UserError as error:
        return [], [error]
    return table.rows, table.row_errors


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".jsonl"])
@pytest.mark.parametrize(("headers", "finished", "unfinished"), TABLE_CASES)
def test_read_records_imports_only_finished_theses(tmp_path, suffix, headers, finished, unfinished):
    rows = [[f"Thesis {values}", "Ada Roth", *values.split(";")] for values in finished + unfinished]
    path = write_table(tmp_path / f"list{suffix}", [["Titel", "Betreuer", *headers.split(";")], *rows])
    works, row_errors = import_rows(path)
    assert [work.title for work in works] == [f"Thesis {values}".strip() for values in finished]
    assert all("Theses page" in str(error) for error in row_errors)


@pytest.mark.parametrize("name_header", ["Name", "Verfasser"])
def test_read_records_refuses_registration_list_without_supervisors(tmp_path, name_header):
    path = write_table(tmp_path / "list.csv", [[name_header, "Thema", "Termin"], ["Eva Kern", "Graphs", ""]])
    with pytest.raises(UserError, match="Theses page"):
        read_records(path)
    assert len(read_submissions(path).rows) == 1


def test_read_records_keeps_people_and_publications_beside_registrations(tmp_path):
    items = [
        {"name": "Ada Roth", "title": "Prof.", "status": "in Arbeit", "chair": "Logic"},
        {"kind": "publication", "title": "In press", "year": CURRENT_YEAR + 1},
        {"title": "Archived", "year": 2015, "status": {"code": 3}},
        {"title": "Secret", "exam_date": TOMORROW},
        {"title": "Secret too"},
    ]
    path = tmp_path / "mixed.json"
    path.write_text(json.dumps(items), encoding="utf-8")
    person, *works = read_records(path).rows
    assert (person.name, [work.title for work in works]) == ("Ada Roth", ["In press", "Archived"])


@given(
    exam_date=st.dates(TODAY, TODAY + timedelta(days=2000)),
    date_format=st.sampled_from(
        ["%d.%m.%Y", "%d.%m.%y", "%m/%d/%Y", "%d/%m/%y", "%B %Y", "%m/%y", "%Y-%m", "%d.%m.", "KW %W", "%Y"]
    ),
)
def test_read_records_refuses_future_exam_date_in_any_format(tmp_path, exam_date, date_format):
    rows = [["title", "exam_date"], ["Secret", exam_date.strftime(date_format)]]
    with pytest.raises(UserError, match="Theses page"):
        read_records(write_table(tmp_path / "list.csv", rows))
