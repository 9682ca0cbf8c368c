"""Test the PDF parsers individually and on randomly generated pages."""

import re
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ml_core.pdf.errors import PdfExtractionError
from ml_core.pdf.extractor import extract_submission
from ml_core.pdf.headings import SectionKind, parse_heading
from ml_core.pdf.layout import TextLine, sort_in_reading_order
from ml_core.pdf.names import parse_person_names
from ml_core.pdf.references import split_reference_entries
from ml_core.pdf.supervisors import find_acknowledged_supervisors, find_supervision
from ml_core.pdf.text_repair import LineJoiner, repair_text


def build_page(*rows, page_index=0):
    """Build the cells of a page from `rows` of text. A tab separates two cells."""
    return [
        TextLine(
            text,
            page_index,
            70 + 200 * column_index,
            70 + 200 * column_index + 5 * len(text),
            100 + 14 * row_index,
            11,
        )
        for row_index, row in enumerate(rows)
        for column_index, text in enumerate(row.split("\t"))
        if text
    ]


class FakePageSource:
    """An in-memory `PageSource` that records which pages were accessed."""

    def __init__(self, pages):
        self.pages = [sort_in_reading_order(cells) for cells in pages]
        self.accessed_pages = set()

    def __len__(self):
        return len(self.pages)

    def get_cells(self, page_index):
        self.accessed_pages.add(page_index)
        return self.pages[page_index]

    def get_text(self, page_index):
        return "\n".join(cell.text for cell in self.get_cells(page_index))

    def get_bookmarks(self):
        return []


@pytest.mark.parametrize(
    ("raw_text", "expected"),
    [
        ("eﬃcient ﬂow", "efficient flow"),
        ("e\x1ezient, \x1dach, di\x0berent", "effizient, flach, different"),
        ("Mu\u0308ller, groÿ", "Müller, groß"),
        ("Wis\xadsen\xad", "Wissen-"),
        ("informaƟon soŌware", "information software"),
        ("a womanís ìnew wayî, Luís, maître", "a woman’s “new way”, Luís, maître"),
        ("\uf0b7 m² at 5\xa0°C", "m² at 5 °C"),
    ],
)
def test_repair_text_restores_characters(raw_text, expected):
    assert repair_text(raw_text) == expected


@pytest.mark.parametrize(
    ("split_text", "expected"),
    [
        ("the measure-|ments", "the measurements"),
        ("a model-|based filter", "a model-based filter"),
        ("the load-|bearing beams", "the load-bearing beams"),
        ("the frame-|work", "the framework"),
        ("it is with-|out doubt", "it is without doubt"),
        ("der Kalman-|Filter", "der Kalman-Filter"),
        ("die Planungs-|und Wartungsarbeiten", "die Planungs- und Wartungsarbeiten"),
        ("die Mess-|werte", "die Messwerte"),
        ("ein GPS-|gestütztes Gerät", "ein GPS-gestütztes Gerät"),
        ("COVID-|19", "COVID-19"),
        ("SPREAD-|ING OIL", "SPREADING OIL"),
        ("pages 117–|131", "pages 117–131"),
        ("doi:10.|5555/a.|b-|c. Accessed today", "doi:10.5555/a.b-c. Accessed today"),
        (
            "https://doi.org/10.5555/|TVCG.2011.|185.|Accessed today",
            "https://doi.org/10.5555/TVCG.2011.185. Accessed today",
        ),
        ("https://doi.org/10.5555/abc|(visited on 2 May)", "https://doi.org/10.5555/abc (visited on 2 May)"),
    ],
)
def test_join_lines_resolves_hyphens_and_urls_at_line_breaks(split_text, expected):
    joiner = LineJoiner(["a load-bearing frame, the framework, the work that goes with it, out and about"])
    assert joiner.join_lines(split_text.split("|")) == expected


@pytest.mark.parametrize(
    ("text", "expected_kind"),
    [
        ("ii. Abstract (deutsch)", SectionKind.ABSTRACT),
        ("Kurzfassung der Dissertation", SectionKind.ABSTRACT),
        ("Zusammenfassung / Abstract", SectionKind.ABSTRACT),
        ("Anhang B: English Summary", SectionKind.SUMMARY),
        ("7 Literaturverzeichnis", SectionKind.REFERENCES),
        ("Abstract ix", None),
        ("Kurzfassung . . . . . . . . 3", None),
        ("Abstract Data Types in Practice", None),
        ("Zusammenfassung und Ausblick", None),
        ("Introduction to Timber Engineering", None),
    ],
)
def test_parse_heading_returns_section_kind_or_none(text, expected_kind):
    parsed_heading = parse_heading(text)
    assert (parsed_heading and parsed_heading.kind) == expected_kind


@pytest.mark.parametrize(
    ("text", "expected_names"),
    [
        ("Prof. Dr. sc. ETH Ada Roth (ETH Zürich)", ["Ada Roth"]),
        ("Prof. Dr. Ada Roth, Muster Werke", ["Ada Roth"]),
        ("Dr. Ada Roth und M.Sc. Ben de Falk", ["Ada Roth", "Ben de Falk"]),
        ("Prof. An Tu", ["An Tu"]),
        ("O.Univ.Prof. Dr.techn. A Lin Roth", ["A Lin Roth"]),
        ("Univ.Lektorin Dipl.-Ing.in Ada Roth, Bakk.", ["Ada Roth"]),
        ("Hofrat Hon.Prof. DI Dr. Ada Roth", ["Ada Roth"]),
        ("Univ.Prof. Architekt Dipl.-Ing. Ada Roth", ["Ada Roth"]),
        ("Prof. Dr. Ada Roth Institut für Physik", ["Ada Roth"]),
        ("Ada Roth, Ph.D.", ["Ada Roth"]),
        ("Technische Universität Wien", []),
        ("Prof. Dr.", []),
    ],
)
def test_parse_person_names_strips_titles_and_affiliations(text, expected_names):
    assert [person.name for person in parse_person_names(text)] == expected_names


@pytest.mark.parametrize(
    "rows",
    [
        ["Betreuer:in: Prof. Dr. Ada Roth"],
        ["Betreuer und Erstgutachter: Prof. Dr. Ada Roth", "Zweitgutachter: Prof. Dr. Ben Falk"],
        ["Betreuung\t:\tProf. Dr. Ada Roth"],
        ["Erstprüferin:\tProf. Dr.\tAda Roth"],
        ["Prof. Dr. Ada Roth (Betreuerin)", "Prof. Dr. Ben Falk (Zweitgutachter)"],
        ["Ben Falk\tCommittee Member", "Ada Roth\tMajor Professor"],
        ["ausgeführt unter der", "Anleitung von Prof. Dr. Ada Roth"],
        ["Supervisor", "Name: Ada Roth"],
        [
            "Vorsitz: Prof. Dr. Ben Falk",
            "Prüfende der Dissertation:",
            "1. Prof. Dr. Ada Roth",
            "2. Prof. Dr. Cem Aydin",
        ],
        ["Advisor: Prof. Ada Roth", "Chair: Prof. Ben Falk", "Reviewer: Prof. Cem Aydin"],
        ["Lehrstuhl für Holzbau", "Prof. Dr. Ada Roth"],
    ],
    ids=lambda rows: rows[0],
)
def test_find_supervision_returns_supervisor_for_label_variants(rows):
    assert find_supervision([build_page(*rows)], ["Lena Berg"]).supervisors == ("Ada Roth",)


@pytest.mark.parametrize(
    "acknowledgements",
    [
        "Ich danke meiner Betreuerin Frau Prof. Dr. Ada Roth für die Geduld.",
        "I thank my PhD advisor Ada Roth. Ben Falk read the draft.",
        "I am indebted to Professor Ada Roth, my supervisor, and to Ben Falk.",
    ],
)
def test_find_acknowledged_supervisors_returns_only_supervisor(acknowledgements):
    assert find_acknowledged_supervisors(acknowledgements, []) == ("Ada Roth",)


def test_extract_submission_accesses_few_pages_of_long_document():
    body_texts = ["Timber bridges suffer from moisture that enters through cracks in the deck."] * 5
    pages = [
        build_page(f"Part {'abcdefg'[index % 7]}", *body_texts, page_index=index) for index in range(1000)
    ]
    pages[1] = build_page("Abstract", *body_texts, page_index=1)
    pages[2] = build_page("1 Introduction", *body_texts, page_index=2)
    pages[990] = build_page("References", "[1] A. Roth. Wet timber. 2019.", page_index=990)
    page_source = FakePageSource(pages)
    submission, _ = extract_submission(page_source)
    assert submission.abstract.startswith("Timber") and submission.references == (
        "A. Roth. Wet timber. 2019.",
    )
    assert len(page_source.accessed_pages) < 50


TEXT_FRAGMENTS = (
    "Abstract|Zusammenfassung|References|1 Introduction|Chapter 1|Keywords:|Acknowledgements"
    "|Betreuer:|Advisor|Chair"
    "|unter der Leitung von|by|Thema:|Titel|Diplomarbeit|Prof. Dr.|Ada Roth|und"
    "|my supervisor|Universität Wien"
    "|[1]|2.|2019|https://doi.org/10.5555/|the results of this work show that"
    "|-|,|:|(|.....|„|∗|iv|Matr.Nr. 0123456"
)
line_texts = st.lists(
    st.sampled_from(TEXT_FRAGMENTS.split("|")) | st.text(max_size=6), min_size=1, max_size=5
)
line_texts = line_texts.map(lambda fragments: repair_text(" ".join(fragments))).filter(bool)


@st.composite
def generate_page_cells(draw, page_index=0):
    cells, y = [], 0
    for text in draw(st.lists(line_texts, max_size=12)):
        y += draw(st.sampled_from([0, 14, 14, 30, 200]))
        left, font_size = draw(st.sampled_from([70, 90, 300])), draw(st.sampled_from([1, 9, 11, 11, 24]))
        cells.append(
            TextLine(text, page_index, left, left + 5 * len(text), y, font_size, draw(st.booleans()))
        )
    return cells


@settings(max_examples=150)
@given(st.tuples(*(generate_page_cells(page_index) for page_index in range(3))))
def test_extract_submission_raises_or_returns_input_characters_for_random_pages(pages):
    input_characters = set("".join(cell.text for cells in pages for cell in cells))
    with suppress(PdfExtractionError):
        submission, _ = extract_submission(FakePageSource(pages))
        for text in (
            submission.title,
            submission.abstract,
            *submission.authors,
            *submission.supervisors,
            *submission.references,
        ):
            assert set(text) <= input_characters | set(" \n:_")


@given(generate_page_cells())
def test_split_reference_entries_partitions_suffix_of_lines(lines):
    entry_lines = [line for entry in split_reference_entries(lines) for line in entry]
    assert entry_lines == lines[len(lines) - len(entry_lines) :]


@given(st.lists(line_texts, max_size=6))
def test_join_lines_changes_only_spaces_and_hyphens(lines):
    assert re.sub("[ -]", "", LineJoiner([]).join_lines(lines)) == re.sub("[ -]", "", "".join(lines))
