import io
import json
import zipfile
from datetime import date, datetime

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml_core.common.errors import UserError
from ml_core.domain.records import Person, Work
from ml_core.sources.files import read_records, read_submissions, text_decoding

THESIS = Work(
    title="Größe, Maß", abstract="Wir prüfen Brücken.", year=2021, supervisors=("Roth, Ada", "Jürgen Müller")
)
ROW = ["Größe, Maß", "Wir prüfen Brücken.", "2021", "Roth, Ada; Jürgen Müller"]
ENGLISH_HEADERS = ["title", "abstract", "year", "supervisors"]
GERMAN_HEADERS = ["TITEL ", "Kurzfassung", "Jahr", "Betreuer:innen"]


@pytest.fixture
def write_file(tmp_path):
    def write_content(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write_content


def create_workbook(**sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return workbook


def serialize_workbook(workbook):
    buffer = io.BytesIO()
    workbook.save(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize("headers", [ENGLISH_HEADERS, GERMAN_HEADERS])
@pytest.mark.parametrize(
    ("delimiter", "encoding", "newline"),
    [
        (",", "utf-8", "\n"),
        (";", "cp1252", "\r\n"),
        ("\t", "utf-16", "\r\n"),
        (";", "utf-8-sig", "\r"),
        ("|", "utf-8", "\n"),
    ],
)
def test_read_records_returns_same_rows_for_any_csv_dialect(
    write_file, headers, delimiter, encoding, newline
):
    rows = [["Abschlussarbeiten, Stand 2021"], [], headers, [""] * 4, ROW, []]
    content = newline.join(delimiter.join(f'"{cell}"' for cell in row) for row in rows)
    table = read_records(write_file(content.encode(encoding)))
    assert (table.rows, table.row_errors) == ([THESIS], [])


def test_read_records_detects_kind_per_sheet(write_file):
    staff = [
        ["Titel", "Vorname", "Nachname", "E-Mail", "Berechtigt", "Kapazität"],
        ["Prof.", "Ada", "Roth", "a@b.at", "Ja", 3.0],
    ]
    papers = [["Titel", "Autor(en)", "Zitationen"], ["Graphs", "Ada Roth\nBen Falk", "1.234"]]
    workbook = create_workbook(
        Arbeiten=[["Liste"], [], [None, *GERMAN_HEADERS], [None, *ROW]],
        Personal=staff,
        Papers=papers,
        Hinweise=[["Bitte"]],
        Leer=[],
    )
    table = read_records(write_file(serialize_workbook(workbook), "renamed.csv"))
    assert table.rows == [
        THESIS,
        Person(name="Ada Roth", titles="Prof.", email="a@b.at", eligible=True, capacity=3),
        Work(kind="publication", title="Graphs", authors=("Ada Roth", "Ben Falk"), citation_count=1234),
    ]
    assert list(map(str, table.row_errors)) == ["renamed.csv (Hinweise): This sheet has no row of headings."]


def test_read_records_reports_location_and_cause_of_invalid_lines(write_file):
    lines = [
        '{"kind": "thesis", "id": 7, "title": "Good \\ud800\\u0000", "x": {}, "supervisors": "Ada Roth"}',
        '{"kind": "thesis", "year": 2020}',
        "",
        '{"kind": "cat", "title": "Tom"}',
        '{"kind": "person", "name": "Ada Roth", "capacity": "many"}',
        '{"title": {"en": "Nested"}}',
        '{"title": "Cut o',
    ]
    table = read_records(write_file("\n".join(lines), "a.jsonl"))
    assert table.rows == [Work(id="7", title="Good", supervisors=("Ada Roth",))]
    expected_messages = {2: "neither a title", 4: "“cat”", 5: "“many”", 6: "nested", 7: "not a complete"}
    for message, (line, expected_message) in zip(
        map(str, table.row_errors), expected_messages.items(), strict=True
    ):
        assert message.startswith(f"a.jsonl, line {line}: ")
        assert expected_message in message


def test_read_records_accepts_json_array(write_file):
    assert len(read_records(write_file(json.dumps([{"name": "Ada Roth"}] * 2, indent=2), "a.json")).rows) == 2


def test_read_records_maps_kurzfassung_to_german_when_abstract_column_exists(write_file):
    (work,) = read_records(
        write_file("Abstract;Kurzfassung;Betreuer 1;Betreuer 2\nEnglish;Deutsch;A B;C D\n")
    ).rows
    assert (work.abstract, work.abstract_de, work.supervisors) == ("English", "Deutsch", ("A B", "C D"))


def test_read_submissions_keeps_leading_zeros_and_generates_stable_ids(write_file):
    rows = [
        ["Matr.-Nr.", "Name", "Thema", "Prüfungstermin"],
        ["01234567", "Eva Kern", "Graphs", datetime(2027, 3, 4, 9)],
        [11122, "Tom Berg", "Graphs", None],
    ]
    workbook = create_workbook(Liste=rows)
    workbook.active["A3"].number_format = "00000000"
    first_row, second_row = read_submissions(write_file(serialize_workbook(workbook), "a.xlsx")).rows
    assert (first_row.student_id, first_row.authors, first_row.exam_date) == (
        "01234567",
        ("Eva Kern",),
        date(2027, 3, 4),
    )
    assert second_row.student_id == "00011122"
    (reimported,) = read_submissions(write_file("Matrikelnummer;Titel\n01234567;GRAPHS\n")).rows
    assert reimported.id == first_row.id != second_row.id


def test_read_submissions_reports_duplicate_id(write_file):
    table = read_submissions(write_file("id,title\n1,One\n1,Two\n"))
    assert (len(table.rows), "earlier row" in str(table.row_errors[0])) == (1, True)


@pytest.mark.parametrize(
    "date_text",
    [
        "2027-03-04",
        "4.3.2027",
        "04.03.27",
        "4. März 2027",
        "Do, 04.03.2027 09:30",
        "March 4th, 2027",
        "04-Mar-27",
        "46450",
        "20270304",
        "2027-03-04T09:00:00Z",
    ],
)
def test_read_submissions_parses_date_formats(write_file, date_text):
    (thesis,) = read_submissions(write_file(f"title;exam_date\nGraphs;{date_text}\n")).rows
    assert thesis.exam_date == date(2027, 3, 4)


def test_read_submissions_rejects_ambiguous_date_unless_column_shows_order(write_file):
    table = read_submissions(write_file("title,exam_date\nOne,03/04/2027\nTwo,03/25/2027\n"))
    assert table.rows[0].exam_date == date(2027, 3, 4)
    with pytest.raises(UserError, match=r"row 2: The date 03/04/2027 could have the day or the month first"):
        read_submissions(write_file("title,exam_date\nOne,03/04/2027\n"))


@pytest.mark.parametrize(
    ("date_text", "year"),
    [("2021.0", 2021), ("2.021", 2021), ("WS 2021/22", 2021), ("3.5.21", 2021), ("in press", None)],
)
def test_read_records_parses_year_formats(write_file, date_text, year):
    assert read_records(write_file(f"title;year\nGraphs;{date_text}\n")).rows[0].year == year


@pytest.mark.parametrize(
    ("cell", "other_cell", "expected_names"),
    [
        ("Ada Roth, Ben Falk", "Ida Berg", ("Ada Roth", "Ben Falk")),
        ("García López, María José", "Berg, Ida", ("García López, María José",)),
        ("Prof. Ada Roth, Dr. Ben Falk", "", ("Prof. Ada Roth", "Dr. Ben Falk")),
        ("Ada Roth, MSc BSc", "Ida Berg", ("Ada Roth, MSc BSc",)),
        ("Ada Roth und Ben Falk", "", ("Ada Roth", "Ben Falk")),
    ],
)
def test_read_records_splits_commas_by_sheet_name_order(write_file, cell, other_cell, expected_names):
    table = read_records(write_file(f"title;supervisor\nOne;{cell}\nTwo;{other_cell}\n"))
    assert table.rows[0].supervisors == expected_names


def create_zip_bomb():
    buffer = io.BytesIO(serialize_workbook(create_workbook(A=[["title"]])))
    with zipfile.ZipFile(buffer, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/more.xml", b" " * 30_000_000)
    return buffer.getvalue()


def create_workbook_with_sheet_xml(xml):
    buffer = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(serialize_workbook(create_workbook(A=[])))) as source_archive,
        zipfile.ZipFile(buffer, "w") as output_archive,
    ):
        for name in source_archive.namelist():
            output_archive.writestr(name, xml if name.endswith("sheet1.xml") else source_archive.read(name))
    return buffer.getvalue()


SHEET_TEMPLATE = '<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><sheetData>{}</sheetData></worksheet>'
NESTED_ENTITIES = "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(11))
INVALID_FILE_CASES = {
    "empty": (lambda: "\n", "is empty"),
    "no headings": (lambda: "a,b\n1,2\n", "no row of headings"),
    "open quote": (lambda: 'title,year\n"One,2020\nTwo,2021\n', "from line 2"),
    "cut off": (lambda: "title,year,supervisors\nOne,20", "cut off"),
    "shifted": (lambda: "title,year\nOne, two,2020\n", "more cells"),
    "one or two": (lambda: "title;supervisor\nOne;Ada Roth, Ben Falk\n", "one person or two"),
    "binary": (lambda: bytes(range(256)), "not a table"),
    "password": (lambda: b"\xd0\xcf\x11\xe0 old or encrypted", "password"),
    "cut workbook": (lambda: serialize_workbook(create_workbook(A=[["title"]]))[:-300], "damaged"),
    "zip bomb": (create_zip_bomb, "too large"),
    "far row": (
        lambda: create_workbook_with_sheet_xml(
            SHEET_TEMPLATE.format('<row r="999999999"><c><v>1</v></c></row>')
        ),
        "too large",
    ),
    "entities": (
        lambda: create_workbook_with_sheet_xml(
            f'<!DOCTYPE a [<!ENTITY e0 "1111111111">{NESTED_ENTITIES}]>'
            + SHEET_TEMPLATE.format("<row><c><v>&e11;</v></c></row>")
        ),
        "damaged",
    ),
    "many cells": (lambda: "title" + "," * 31_000_000, "too large"),
    "nested": (lambda: '{"title":' * 100_000, "not a complete"),
    "long name": (lambda: "name\n" + "a" * 999, "more than 300"),
    "many rows": (lambda: "title\n" + "a\n" * 1_100_000, "too large"),
}


@pytest.mark.parametrize("case", INVALID_FILE_CASES)
def test_read_records_reports_cause_for_invalid_file(write_file, case):
    content, expected_message = INVALID_FILE_CASES[case]
    with pytest.raises(UserError, match=expected_message):
        read_records(write_file(content()))


def test_read_records_rejects_missing_or_oversized_file(write_file, tmp_path, monkeypatch):
    with pytest.raises(UserError, match="does not exist"):
        read_records(tmp_path / "missing.csv")
    monkeypatch.setattr(text_decoding, "MAX_FILE_SIZE_MB", 0)
    with pytest.raises(UserError, match="too large"):
        read_records(write_file("title\nOne\n"))


FIELDS = [
    "kind",
    "id",
    "title",
    "name",
    "year",
    "supervisors",
    "exam_date",
    "capacity",
    "eligible",
    "references",
]
TEXTS = st.text(max_size=20) | st.text('0123456789./-, ;"\nTmai²٣', max_size=14)
VALUES = st.recursive(st.none() | st.booleans() | st.integers() | st.floats() | TEXTS, st.lists, max_leaves=4)
OBJECTS = st.lists(st.dictionaries(st.sampled_from(FIELDS), VALUES).map(json.dumps), max_size=3).map(
    "\n".join
)
TABLES = st.builds(
    lambda headers, rows: "\n".join(map(";".join, [["title", *headers], *rows])),
    st.lists(st.sampled_from(FIELDS), max_size=4),
    st.lists(st.lists(TEXTS, max_size=5), max_size=3),
)


@given(content=(OBJECTS | TABLES).map(str.encode) | st.binary(max_size=60))
def test_readers_return_rows_or_raise_user_error_for_any_file(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "fuzzed.csv"
    path.write_bytes(content)
    for read_table in (read_records, read_submissions):
        try:
            rows = read_table(path).rows
        except UserError as error:
            assert "fuzzed.csv" in str(error)
        else:
            assert all(row.name if isinstance(row, Person) else row.title or row.abstract for row in rows)


@pytest.mark.parametrize(
    ("cell", "expected_names"),
    [
        ("Ada Roth, Ben Falk und Ida Berg", ("Ada Roth", "Ben Falk", "Ida Berg")),
        ("Roth, A., Falk, B., & Berg, I.", ("Roth, A.", "Falk, B.", "Berg, I.")),
        ("García López, Ana María and Falk, Ben", ("García López, Ana María", "Falk, Ben")),
        ("Roth, Ada||Falk, Ben", ("Roth, Ada", "Falk, Ben")),
        ("Ada Roth/Ben Falk", ("Ada Roth", "Ben Falk")),
        ("Roth, Ben, Jr., PhD", ("Roth, Ben, Jr., PhD",)),
        ("Ada Roth (Hauptbetreuerin); Ben Falk (co-advisor)", ("Ada Roth", "Ben Falk")),
        ("Ada Roth <ada@example.org>; N. N.; unbekannt", ("Ada Roth",)),
        ("Ada Roth et al.", ("Ada Roth",)),
    ],
)
def test_read_records_extracts_names_from_annotated_cell(write_file, cell, expected_names):
    (thesis,) = read_records(write_file(f'Titel;Betreuer\nGraphs;"{cell}"\n')).rows
    assert thesis.supervisors == expected_names


def test_read_records_detects_theses_from_student_column(write_file):
    assert read_records(write_file("Studierende/r;Titel\nEva Kern;Graphs\n")).rows == [
        Work(title="Graphs", authors=("Eva Kern",))
    ]


def test_read_records_rejects_thesis_under_review(write_file):
    lines = [
        {"title": "Examined", "exam_date": "2020-03-04"},
        {"title": "Secret", "exam_date": f"{date.today().year + 1}-03-04"},
        {"title": "Secret too", "kind": "submission"},
    ]
    path = write_file("\n".join(map(json.dumps, lines)), "list.jsonl")
    table = read_records(path)
    assert [work.title for work in table.rows] == ["Examined"]
    assert ["under review" in str(error) for error in table.row_errors] == [True, True]
    assert len(read_submissions(path).rows) == 3


def test_read_records_merges_function_and_repeated_given_name(write_file):
    rows = "Roth, Ada;Ada;Dr.;Univ.Prof.\nEva Maria Kern;Eva Maria;Dr.;Sekretariat Prof. Roth\nOtto;Otto;;\n"
    assert [
        (person.name, person.titles)
        for person in read_records(write_file(f"Name;Vorname;Titel;Funktion\n{rows}")).rows
    ] == [
        ("Roth, Ada", "Univ.Prof. Dr."),
        ("Eva Maria Kern", "Dr."),
        ("Otto Otto", ""),
    ]
