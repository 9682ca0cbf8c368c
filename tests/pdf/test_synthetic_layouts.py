"""Test extraction on fictional, model-written front matter, typeset at test time with realistic noise.

In a layout, `20b^ text` is a centred, bold 20-point line (`<` aligns left, `>` right). ` | ` separates cells
and `===` separates pages. Chapters are inserted at `@chapters@`, or else appended.
"""

import random
import re
import tomllib
from difflib import SequenceMatcher
from pathlib import Path

import pytest
from reportlab.lib.utils import simpleSplit
from reportlab.pdfgen.canvas import Canvas

TEST_DIRECTORY = Path(__file__).parent
SHARED_TEXTS = tomllib.loads((TEST_DIRECTORY / "theses/texts.toml").read_text(encoding="utf-8"))
SHARED_TEXTS["chapters"] = "18b< 1 Introduction\n\n@text_en*6@\n===\n18b< 2 Method\n\n@text_en*2@"
LAYOUTS = {
    f"{path.stem}-{name}": layout
    for path in sorted(TEST_DIRECTORY.glob("sketches/*.toml"))
    for name, layout in tomllib.loads(path.read_text(encoding="utf-8")).items()
}
LIBRARY_STAMP_LINES = [
    "Die approbierte gedruckte Fassung dieser Arbeit ist an der Bibliothek der Universität verfügbar.",
    "The approved printed version of this thesis is available at the library of the university.",
]


def expand_placeholders(source, fields):
    def expand_match(match):
        return "\n".join([expand_placeholders(fields[match[1]], fields)] * int(match[2] or 1))

    return re.sub(r"@(\w+)(?:\*(\d+))?@", expand_match, source)


def lay_out_pages(layout):
    """Yield each page as a list of (text, x, y, font, font_size, alignment)."""
    source = layout["pages"] + ("" if "@chapters@" in layout["pages"] else "\n===\n@chapters@")
    for page_source in expand_placeholders(source, SHARED_TEXTS | layout).split("===\n"):
        page, y = [], 80
        for line in page_source.splitlines():
            font_size, bold_marker, alignment, text = re.fullmatch(
                r"(?:(\d*)(b?)([<^>]) )?(.*)", line
            ).groups()
            font_size, font = int(font_size or 11), "Times-Bold" if bold_marker else "Times-Roman"
            for row in [text] if " | " in text else simpleSplit(text, font, font_size, 455) or [""]:
                y += font_size * layout.get("leading", 1.3)
                if y > 760:
                    yield page
                    page, y = [], 95
                cells = row.split(" | ")
                x = {"^": 297, ">": 525}.get(alignment, 70)
                page += [
                    (cell, x + 455 * index / len(cells), y, font, font_size, alignment)
                    for index, cell in enumerate(cells)
                ]
        yield page


def render_pdf(layout, path, noise):
    canvas, rng = Canvas(str(path)), random.Random(0)
    draw_by_alignment = {"^": canvas.drawCentredString, ">": canvas.drawRightString}
    for page_index, page in enumerate(lay_out_pages(layout)):
        for key, y in (("head", 50), ("foot", 800)):
            if page_index and key in layout:
                page.append((layout[key].replace("#", str(page_index)), 70, y, "Times-Roman", 10, "<"))
        if noise == "scan":
            rng.shuffle(page)
        for text, x, y, font, font_size, alignment in page:
            # Simulate OCR, which estimates the font size and weight of each line.
            if noise == "scan":
                font, font_size = rng.choice([font] * 7 + ["Times-Bold"]), font_size * rng.uniform(0.95, 1.05)
            canvas.setFont(font, font_size)
            draw_by_alignment.get(alignment, canvas.drawString)(x, 842 - y, text)
        canvas.setFont("Helvetica", 7)
        if noise == "stamps" and not page_index:
            for index, text in enumerate(LIBRARY_STAMP_LINES):
                canvas.drawString(150, 820 - 9 * index, text)
        if noise == "stamps":
            canvas.rotate(90)
            for index, text in enumerate(LIBRARY_STAMP_LINES):
                canvas.drawString(150, -20 - 9 * index, text)
        canvas.showPage()
        if noise == "stamps" and not page_index:
            canvas.rotate(90)
            canvas.drawString(150, -20, LIBRARY_STAMP_LINES[0])
            canvas.showPage()
    canvas.save()


def split_words(text):
    return re.findall(r"\w+", text.casefold())


def find_mismatched_fields(layout, submission):
    """Return the fields of `submission` that differ from the values expected by `layout`."""
    is_correct_by_field = {
        "title": split_words(submission.title)
        == split_words(f"{layout['title']} {layout.get('subtitle', '')}"),
        "authors": split_words(" ".join(submission.authors))
        == split_words(layout.get("author", "Lena Berg")),
        "supervisors": list(submission.supervisors) == layout.get("supervisors", ["Ada Roth"]),
        "assistants": list(submission.assistants) == layout.get("assistants", []),
    }
    if "year" in layout:
        is_correct_by_field["year"] = submission.year == layout["year"]
    for field, key in (("abstract", "en"), ("abstract_de", "de")):
        if key in layout:
            actual, expected = (
                split_words(getattr(submission, field)),
                split_words(expand_placeholders(layout[key], SHARED_TEXTS)),
            )
            is_correct_by_field[field] = (
                SequenceMatcher(None, actual, expected, autojunk=False).ratio() >= 0.98
            )
    return {
        field: getattr(submission, field)
        for field, is_correct in is_correct_by_field.items()
        if not is_correct
    }


@pytest.mark.parametrize("noise", ["none", "stamps", "scan"])
@pytest.mark.parametrize("name", LAYOUTS)
def test_extract_thesis_returns_expected_fields_for_synthetic_layout(worker_pool, name, noise, tmp_path):
    render_pdf(LAYOUTS[name], tmp_path / "thesis.pdf", noise)
    assert not find_mismatched_fields(
        LAYOUTS[name], worker_pool.extract_thesis(tmp_path / "thesis.pdf").submission
    )
