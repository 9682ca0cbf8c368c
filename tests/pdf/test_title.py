"""Test `find_title` on titles whose lines resemble boilerplate, labels or names."""

import pytest

from ml_core.pdf.layout import TextLine
from ml_core.pdf.text_repair import LineJoiner
from ml_core.pdf.title import find_title

BOILERPLATE_LINES = [
    "A thesis submitted to the Department of Educational Leadership",
    "in partial fulfillment of the requirements for the degree of Master of Arts",
]


def build_title_page(title_lines, font_size, spacing_em):
    """Build the cells of a university name, `title_lines`, an author and boilerplate."""
    lines = [("EXAMPLE STATE UNIVERSITY", 12, 100)]
    lines += [
        (text, font_size, 200 + spacing_em * font_size * index) for index, text in enumerate(title_lines)
    ]
    lines += [
        (text, 12, lines[-1][2] + 28 * index)
        for index, text in enumerate(["by", "Ada Roth", *BOILERPLATE_LINES], 1)
    ]
    return [
        TextLine(text, 0, 70, 70 + font_size * len(text) / 2, y, font_size) for text, font_size, y in lines
    ]


@pytest.mark.parametrize(
    ("title_lines", "font_size", "spacing_em"),
    [
        (["Analyse der Ausbreitung", "von Falschen Nachrichten"], 20, 1.2),
        (["The Role of Competitions", "in Choral Music Education"], 20, 1.2),
        (["Research Data Portals"], 20, 1.2),
        (["Writing for the Horn: A Short", "Introduction"], 20, 1.2),
        (["Mobilität im Jahr", "2030"], 20, 1.2),
        (["Learning Depth without", "Supervision"], 20, 1.2),
        (["Lehre und Forschung", "an der Universität Wien"], 20, 1.2),
        (["Institute of Fear: A Novel and Its Readers"], 20, 1.2),
        (["READING HABITS AND THEIR EFFECTS", "IN A MIDDLE SCHOOL"], 12, 2.3),
        (["SONGS:", "THREE ESSAYS"], 12, 2.3),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_find_title_returns_all_lines_of_ambiguous_title(title_lines, font_size, spacing_em):
    assert find_title(build_title_page(title_lines, font_size, spacing_em), "", LineJoiner([])) == " ".join(
        title_lines
    )


def test_find_title_uses_metadata_title_only_when_page_matches():
    cells = build_title_page(["ADVISING AND RETENTION:", "ONE COMMUNITY COLLEGE", "GRADUATE SCHOOL"], 12, 2.3)
    metadata_title = "Advising and Retention: One Community College Graduate School"
    assert find_title(cells, metadata_title, LineJoiner([])) == metadata_title
    assert find_title(cells, "Microsoft Word - final3.docx", LineJoiner([])).startswith(
        "ADVISING AND RETENTION"
    )
