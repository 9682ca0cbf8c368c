from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml_core.common.errors import UserError
from ml_core.domain.records import Person, Work
from ml_core.sources.files import TableOptions, read_records, read_submissions
from ml_core.sources.files.headings import map_heading_to_field

POOL_OPTIONS = TableOptions(is_pool_member={"Ada Roth", "Ben Falk", "Ida Berg"}.__contains__)
NEXT_MONTH = date.today() + timedelta(days=30)


@pytest.fixture
def write_csv(tmp_path):
    def write_lines(*lines):
        (tmp_path / "table.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
        return tmp_path / "table.csv"

    return write_lines


@pytest.fixture
def write_workbook(tmp_path):
    def write_rows(rows, *merged_ranges):
        workbook = openpyxl.Workbook()
        for row in rows:
            workbook.active.append(row)
        for merged_range in merged_ranges:
            workbook.active.merge_cells(merged_range)
        workbook.save(tmp_path / "table.xlsx")
        return tmp_path / "table.xlsx"

    return write_rows


@pytest.mark.parametrize(
    ("field", "headings"),
    [
        ("supervisors", "Erstbetreuung;Zweitbetreuung;Hauptbetreuung;Mitbetreuung;2. Betreuer/in;Co-Advisor"),
        (
            "supervisors",
            "Prüfer (Betreuer);Name des Betreuers;externe Betreuer:innen;dc.contributor.advisor[de]",
        ),
        ("supervisors_first_name", "Betreuer Vorname;Supervisor first name;Vorname der Betreuerin"),
        ("committee", "Beurteiler/in;Drittprüfer/in;Gutachter 2;Prüfungskommission;committee members"),
        ("assistants", "Mitwirkung;Mitwirkende"),
        ("chair", "Prüfungsvorsitz;Vorsitzende/r;Committee chair"),
        ("unit", "Org.-Einheit"),
        ("completion_date", "Beurteilt am"),
        ("venia", "Lehrbefugnis"),
        (None, "Befangene Prüfer;Betreuer E-Mail;Prüfer nicht;dc.date.accessioned"),
    ],
)
def test_map_heading_to_field_returns_field_for_inflected_headings(field, headings):
    assert {heading: map_heading_to_field(heading) for heading in headings.split(";")} == dict.fromkeys(
        headings.split(";"), field
    )


def test_read_records_guesses_fields_and_reports_the_rest_for_unknown_headings(write_csv):
    path = write_csv(
        "Bezeichnung;LV-Leitung;Erledigt;Zuordnung;Note;Weitere",
        "Bridges made of timber;Ada Roth;04.03.2021;Institut für Holzbau;sehr gut;Ben Falk",
    )
    table = read_records(path, options=POOL_OPTIONS)
    assert table.rows == [
        Work(
            title="Bridges made of timber",
            year=2021,
            supervisors=("Ada Roth",),
            department="Institut für Holzbau",
        )
    ]
    ignored_columns = table.mappings[0].ignored_columns
    assert [(column.heading, column.holds_names) for column in ignored_columns] == [
        ("Note", False),
        ("Weitere", True),
    ]


def test_read_submissions_guesses_degree_and_exam_date_but_not_birth_date(write_csv):
    path = write_csv("Titel;Geburtsdatum;Wann;Stufe", f"Graphs;01.02.2000;{NEXT_MONTH} 09:30;Masterarbeit")
    (thesis,) = read_submissions(path).rows
    assert (thesis.exam_date, thesis.exam_time, thesis.degree) == (NEXT_MONTH, time(9, 30), "Masterarbeit")
    assert read_records(write_csv("Titel;Geburtsdatum", "Graphs;01.02.2000")).rows[0].year is None


@given(
    headings=st.lists(st.text("abdeghklmz ", min_size=1, max_size=12), min_size=2, max_size=2),
    known_heading=st.sampled_from(["Betreuer", "Vorsitz", "Name", "Institut", "Studium", "Raum"]),
)
def test_read_submissions_retains_names_outside_committee_under_any_heading(
    tmp_path, headings, known_heading
):
    path = tmp_path / "list.csv"
    header = ";".join(["Titel", "Studierende", known_heading, *(f"x{heading}" for heading in headings)])
    path.write_text(f"{header}\nGraphs;Eva Kern;Ada Roth;Ben Falk;Ida Berg\n", encoding="utf-8")
    (thesis,) = read_submissions(path, options=POOL_OPTIONS).rows
    assert not thesis.committee
    assert {"Ada Roth", "Ben Falk", "Ida Berg"} <= {
        *thesis.supervisors,
        thesis.chair,
        *thesis.unassigned_text,
    }


def test_read_submissions_omits_texts_and_roles_from_unassigned_text(write_csv):
    path = write_csv(
        "Titel;Schlagwörter;Studierende;Betreuer;Mitwirkung;Prüfer;Nr;Bemerkung",
        'Graphs;Trees;Eva Kern;Ada Roth;Ben Falk;"Otto Lang; Uwe Horn (Betreuer)";17;fragt Ida Berg',
    )
    (thesis,) = read_submissions(path).rows
    assert (thesis.assistants, thesis.unassigned_text) == (
        ("Ben Falk",),
        ("fragt Ida Berg", "Uwe Horn (Betreuer)"),
    )


def test_read_submissions_reads_principal_examiner_as_supervisor_without_supervisor_column(write_csv):
    (thesis,) = read_submissions(
        write_csv("Titel;Beurteiler/in;Zweitbeurteiler/in", "Graphs;Ada Roth;Ben Falk")
    ).rows
    assert (thesis.supervisors, thesis.committee) == (("Ada Roth",), ("Ben Falk",))
    (thesis,) = read_submissions(write_csv("Titel;Betreuer;Beurteiler/in", "Graphs;Ada Roth;Ben Falk")).rows
    assert (thesis.supervisors, thesis.committee) == (("Ada Roth",), ("Ben Falk",))


@pytest.mark.parametrize(
    "lines",
    [
        ["Titel;Betreuer;", "Graphs;Ada Roth;Ben Falk"],
        ["Titel;Betreuer", "Graphs;Ada Roth", ";Ben Falk"],
        ["id;Matrikelnummer;Titel;Betreuer", "1;7;Graphs;Ada Roth", "2;7;Graphs;Ben Falk"],
        ["Titel;Betreuer", "Graphs;Ada Roth + Ben Falk"],
        ["Titel;Betreuer", "Graphs;Ada Roth u. Ben Falk"],
        ["Titel;Betreuer", "Graphs;Ada Roth (Mitwirkung: Ben Falk)"],
        ["Titel;Betreuer Nachname;Betreuer Vorname;Mitbetreuung", "Graphs;Roth;Ada;Ben Falk"],
        ["Titel;Betreuer;Vorname;Mitbetreuer;Vorname", "Graphs;Roth;Ada;Falk;Ben"],
        ["Titel;Betreuer;;Zweitbetreuer;", ";Vorname;Nachname;Vorname;Nachname", "Graphs;Ada;Roth;Ben;Falk"],
        ["Titel;Betreuer;", ";1;2", "Graphs;Ada Roth;Ben Falk"],
    ],
)
def test_read_submissions_returns_one_thesis_with_both_supervisors_for_any_layout(write_csv, lines):
    table = read_submissions(write_csv(*lines))
    assert [(thesis.title, thesis.supervisors) for thesis in table.rows] == [
        ("Graphs", ("Ada Roth", "Ben Falk"))
    ]
    assert table.row_errors == []


def test_read_submissions_keeps_rows_apart_for_different_students(write_csv):
    path = write_csv("Studierende;Titel;Betreuer", "Eva Kern;Graphs;Ada Roth", "Tom Berg;Graphs;Ben Falk")
    assert [thesis.supervisors for thesis in read_submissions(path).rows] == [("Ada Roth",), ("Ben Falk",)]


def test_read_submissions_expands_merged_cells_and_headings(write_workbook):
    rows = [
        ["Anmeldungen"],
        ["Titel", "Betreuer", None, "Gutachter"],
        [None, "Vorname", "Nachname"],
        ["Graphs", "Ada", "Roth", "Ben Falk", "Ida Berg"],
        ["Trees", None, None, "Ida Berg"],
    ]
    path = write_workbook(rows, "A1:E1", "A2:A3", "B2:C2", "D2:E3", "B4:B5", "C4:C5")
    assert [
        (thesis.title, thesis.supervisors, thesis.committee) for thesis in read_submissions(path).rows
    ] == [
        ("Graphs", ("Ada Roth",), ("Ben Falk", "Ida Berg")),
        ("Trees", ("Ada Roth",), ("Ida Berg",)),
    ]


@pytest.mark.parametrize(
    ("date_cell", "time_cell", "expected_time"),
    [
        (datetime(2027, 3, 4, 9, 30), None, time(9, 30)),
        (datetime(2027, 3, 4), None, None),
        (datetime(2027, 3, 4), time(14, 15), time(14, 15)),
        ("04.03.2027, 9.30 Uhr", None, time(9, 30)),
        ("4. März 2027 um 9 Uhr", "offen", time(9)),
        ("2027-03-04 2:30 PM", None, time(14, 30)),
        ("46450,375", None, time(9)),
        ("4.3.2027", "09:00-10:00", time(9)),
    ],
)
def test_read_submissions_parses_exam_time_and_room(write_workbook, date_cell, time_cell, expected_time):
    path = write_workbook([["Titel", "Termin", "Uhrzeit", "Raum"], ["Graphs", date_cell, time_cell, "HS 1"]])
    (thesis,) = read_submissions(path).rows
    assert (thesis.exam_date, thesis.exam_time, thesis.room) == (date(2027, 3, 4), expected_time, "HS 1")


def test_readers_distinguish_academic_titles_from_thesis_titles(write_csv):
    assert read_submissions(write_csv("Name;Titel;Thema", "Eva Kern;BSc;Graphs")).rows[0].title == "Graphs"
    path = write_csv("Name;Titel;Kurzbeschreibung;Lehrbefugnis", "Ada Roth;Dr.;Imaging;Informatik")
    assert read_records(path).rows == [
        Person(name="Ada Roth", titles="Dr.", profile="Imaging", eligible=True)
    ]


def test_read_records_reads_dspace_export_with_clean_names(write_csv):
    path = write_csv(
        "id,dc.contributor.advisor,dc.contributor.author[en],dc.date.issued,dc.subject,dc.title,dc.title[en]",
        r'7,"Roth, Ada::rp17::600||Wei{\ss}, J{\""o}rg","Dvo\v{r}\'ak, Eva",2023-05,wood||salt,,Decks',
    )
    assert read_records(path).rows == [
        Work(
            id="7",
            title="Decks",
            year=2023,
            authors=("Dvořák, Eva",),
            supervisors=("Roth, Ada", "Weiß, Jörg"),
            keywords=("wood", "salt"),
        )
    ]


@pytest.mark.parametrize(
    ("cell", "expected_names"),
    [
        ("Rabenau, Ottilie von und zu", ("Rabenau, Ottilie von und zu",)),
        ("Roth, Ada, Prof. Dr., Falk, Ben, Dr.", ("Roth, Ada, Prof. Dr.", "Falk, Ben, Dr.")),
        ('"<b>J&ouml;rg Roth</b>&nbsp;<br>Ben Falk"', ("Jörg Roth", "Ben Falk")),
        ("Ada Roth, Ben Falk", ("Ada Roth, Ben Falk",)),
    ],
)
def test_read_submissions_loses_no_part_of_supervisor_cell(write_csv, cell, expected_names):
    assert (
        read_submissions(write_csv("Titel;Betreuer", f"Graphs;{cell}")).rows[0].supervisors == expected_names
    )


@pytest.mark.parametrize("length", [300_000, 1_100_000])
def test_read_submissions_skips_only_the_oversized_row(write_csv, length):
    table = read_submissions(write_csv("Titel;Abstract", f"Huge;{'a' * length}", "Graphs;Short"))
    assert [thesis.title for thesis in table.rows] == ["Graphs"]
    assert "row 2" in str(table.row_errors[0])


def test_explain_column_names_the_preferred_column_of_a_single_value(write_csv):
    path = write_csv(
        "Titel;Thema;Fakultät;Institut;Begriffe", 'Graphs;Trees;Informatik;Logik;"paths; cycles"'
    )
    (mapping,) = read_records(path).mappings
    assert [str(mapping.explain_column(column) or "") for column in mapping.columns] == [
        "",
        "only where “Titel” is empty",
        "only where “Institut” is empty",
        "",
        "guessed from the values",
    ]


def test_read_records_skips_row_of_totals(write_csv):
    table = read_records(write_csv("Name;Kapazität", "Ada Roth;3", "Summe;3"))
    assert (table.rows, "totals" in str(table.row_errors[0])) == ([Person(name="Ada Roth", capacity=3)], True)


def test_read_records_refuses_table_without_header_row(write_csv):
    with pytest.raises(UserError, match="no row of headings"):
        read_records(
            write_csv("Bridges made of old timber;Ada Roth", "Cracks in welded steel girders;Ben Falk")
        )
