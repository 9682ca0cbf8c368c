"""Find the title page and extract the degree, student number and year from it."""

import re
from statistics import median_low

from ml_core.pdf import boilerplate
from ml_core.pdf.boilerplate import compile_alternatives
from ml_core.pdf.headings import (
    SectionKind,
    has_section_heading,
    is_contents_page,
    is_table_of_contents,
    parse_heading,
)
from ml_core.pdf.labels import PersonRole, find_role_labels
from ml_core.pdf.layout import PageSource, TextLine, merge_cells_into_lines
from ml_core.pdf.role_mentions import find_role_mentions
from ml_core.pdf.sections import is_prose

MAX_SEARCH_PAGES = 8

_THESIS_TYPE_OR_DEGREE_PATTERN = compile_alternatives(boilerplate.THESIS_TYPE_PATTERN.pattern, "degrees? of")
_CUE_PATTERNS = (
    _THESIS_TYPE_OR_DEGREE_PATTERN,
    boilerplate.INSTITUTION_PATTERN,
    boilerplate.AUTHOR_LABEL_PATTERN,
    boilerplate.BOILERPLATE_PATTERN,
)
_STUDENT_NUMBER_PATTERN = compile_alternatives(
    r"(?:personenkennzeichen|matr(?:ikel|\.)?[ .-]{0,2}(?:nummer|nr|no)|mat\.?[ -]?nr"
    r"|(?:registration|student|matriculation"
    r"|enrol?lment) (?:id )?(?:number|no|id))[\s.:]{1,4}([a-z]?\d[\d-]{3,11}\d)\b"
)
# The first match wins: the last three patterns also match earlier degrees or a British master's thesis.
_DEGREE_PATTERNS = (
    ("Bachelor", compile_alternatives(r"bachelor[’'s -]{0,3}(?:arbeit|thesis)")),
    ("Master", compile_alternatives(r"(?:master|diploma?|magister)[’'s -]{0,3}(?:arbeit|thesis)")),
    (
        "Doctorate",
        compile_alternatives(
            r"doctor of|doktor(?:s? der|in der|grad|arbeit|würde)|(?:doctoral|ph\.?d\.?) thesis"
        ),
    ),
    (
        "Master",
        compile_alternatives(r"\bmaster of|degree of m\.?(?:sc|a|phil|eng)\b|\bmsc (?:in|thesis|diss)"),
    ),
    ("Bachelor", compile_alternatives(r"\bbachelor of|\bbsc (?:in|thesis|diss)")),
    ("Doctorate", compile_alternatives(r"dissertation")),
)
_YEAR_PATTERN = re.compile(r"(?<![\d/-])(?:19[5-9]|20\d)\d(?!\d)")
_SUBMISSION_DATE_PATTERN = compile_alternatives(
    r"(?:submi(?:tted|ssion)|handed in|abgabe|abgegeben|einreich|eingereicht|vorgelegt|\bdat(?:e|um)\b)"
    r".{0,45}?(?<!\d)((?:19[5-9]|20\d)\d)(?!\d)",
    r"^(?:\D{0,30}\d\d?/\d\d?/|\d\d?/)((?:19|20)\d\d)$|^\D{0,30}((?:19|20)\d\d)-\d\d-\d\d$",
)
# Approval sheets, assignments and declarations name the same people as a title page.
_FORM_PAGE_PATTERN = compile_alternatives(
    r"approv|certif|hereby|undersigned|aufgabenstellung|erklärung|sperrvermerk|bibliogra|task description"
)
_UNRELATED_YEAR_PATTERN = compile_alternatives(
    r"\bgeb|\bborn|birth|stra(?:ß|ss)e|gasse|^[bm]\. ?[a-z]{1,3}\."
)

_MIN_CUE_COUNT = 3
_MIN_COMPLETE_CUE_COUNT = 4
_MAX_HEADER_RELATIVE_Y = 0.12
_MIN_TITLE_TO_HEADER_RATIO = 1.15
_MIN_FALLBACK_CUE_COUNT = 2
_MIN_TITLE_FONT_POINTS = 16
_FONT_SIZE_TOLERANCE = 0.1
_MIN_CUES_DESPITE_HEADING = 4
_MIN_TEXT_PAGE_PROSE_LINES = 12
_MAX_CUE_LINE_LENGTH = 120
_MAX_LINE_LENGTH = 200
_MAX_LINE_COUNT = 60
_MAX_DATE_CELL_LENGTH = 100


def find_title_pages(pages: PageSource) -> list[int]:
    """Return the indices of the title page candidates. The list is empty if the title page is a scan."""
    nonempty_pages: list[int] = []
    cue_counts: dict[int, int] = {}
    for page_index in range(min(len(pages), MAX_SEARCH_PAGES)):
        text = pages.get_text(page_index)
        if has_section_heading(text, SectionKind.CONTENTS) and is_contents_page(text):
            break
        if not pages.get_cells(page_index):
            continue
        nonempty_pages.append(page_index)
        lines = merge_cells_into_lines(get_title_page_cells(pages, page_index))
        if is_table_of_contents([line.text for line in lines]):
            break
        if not _starts_with_heading(lines):
            cue_counts[page_index] = _count_cues(lines)
        if has_section_heading(text, SectionKind.INTRODUCTION):
            break
    thesis_pages = [
        page_index
        for page_index in cue_counts
        if not boilerplate.COVER_SHEET_PATTERN.search(pages.get_text(page_index))
    ]
    # After a scanned title page, the first page with text is a dedication or a motto.
    fallback_pages = [
        page_index
        for page_index in thesis_pages
        if page_index in nonempty_pages[:2]
        and (cue_counts[page_index] or page_index == 0 or page_index - 1 in cue_counts)
    ]
    # A repository cover sheet is only a fallback.
    matching_pages = [
        page_index for page_index in thesis_pages if cue_counts[page_index] >= _MIN_CUE_COUNT
    ] or [page_index for page_index in cue_counts if cue_counts[page_index] >= _MIN_CUE_COUNT]
    return (
        matching_pages
        or sorted(fallback_pages, key=lambda page_index: cue_counts[page_index] < _MIN_FALLBACK_CUE_COUNT)[:1]
        or [page_index for page_index in cue_counts if page_index == 0]
    )


def get_title_page_cells(pages: PageSource, page_index: int) -> list[TextLine]:
    """Return the cells of a page without a running header that names a section, left over from a template."""
    cells = pages.get_cells(page_index)
    max_font_size = max((cell.font_size for cell in cells), default=0)
    remaining_cells = [
        cell
        for cell in cells
        if cell.relative_y > _MAX_HEADER_RELATIVE_Y
        or _MIN_TITLE_TO_HEADER_RATIO * cell.font_size > max_font_size
        or not parse_heading(cell.text)
    ]
    has_header = len(remaining_cells) < len(cells)
    is_title_page = has_header and _count_cues(merge_cells_into_lines(remaining_cells)) >= _MIN_CUE_COUNT
    return remaining_cells if is_title_page else cells


def is_cover_of(cover_cells: list[TextLine], cells: list[TextLine]) -> bool:
    """Return whether `cover_cells` lack the supervisors of the complete title page that `cells` form."""
    lines = merge_cells_into_lines(cells)
    return (
        not any(role != PersonRole.OTHER for role, _ in find_role_mentions(cover_cells))
        and bool(find_role_mentions(cells))
        and _count_cues(lines) >= _MIN_COMPLETE_CUE_COUNT
        and not _FORM_PAGE_PATTERN.search(_join_page_text(cells))
        and max(line.font_size for line in lines)
        > _MIN_TITLE_TO_HEADER_RATIO * median_low(line.font_size for line in lines)
    )


def _starts_with_heading(lines: list[TextLine]) -> bool:
    """Detect a section heading, but not a title whose first line is a word such as "Abstract"."""
    is_in_title = (
        len(lines) > 2
        and lines[0].font_size > _MIN_TITLE_FONT_POINTS
        and abs(lines[0].font_size - lines[1].font_size) < _FONT_SIZE_TOLERANCE * lines[0].font_size
    )
    return any(parse_heading(line.text) for line in lines[:2]) and not (
        is_in_title and _count_cues(lines) >= _MIN_CUES_DESPITE_HEADING
    )


def _count_cues(lines: list[TextLine]) -> int:
    """Count the kinds of boilerplate in `lines`. Return 0 for a page of prose."""
    if sum(is_prose(line) and line.text.count(" ") > 6 for line in lines) >= _MIN_TEXT_PAGE_PROSE_LINES:
        return 0
    texts = [line.text[:_MAX_CUE_LINE_LENGTH] for line in lines]
    return any(map(find_role_labels, texts)) + sum(
        any(map(pattern.search, texts)) for pattern in _CUE_PATTERNS
    )


def _join_page_text(cells: list[TextLine]) -> str:
    return "\n".join(line.text[:_MAX_LINE_LENGTH] for line in merge_cells_into_lines(cells)[:_MAX_LINE_COUNT])


def find_degree(cells: list[TextLine]) -> str:
    """Return "Bachelor", "Master", "Doctorate" or "". A Diplom counts as a master's degree."""
    text = _join_page_text(cells)
    return next((degree for degree, pattern in _DEGREE_PATTERNS if pattern.search(text)), "")


def find_student_number(cells: list[TextLine]) -> str:
    """Return the student number (Matrikelnummer) if it is labelled or on its own line, else ""."""
    text = _join_page_text(cells)
    number_match = _STUDENT_NUMBER_PATTERN.search(text) or re.search(r"^(\d{7,8})$", text, re.MULTILINE)
    return number_match[1] if number_match else ""


def find_year(cells: list[TextLine]) -> int | None:
    """Return the latest year among the dates in `cells`, or None."""
    texts = [
        cell.text
        for cell in cells
        if len(cell.text) < _MAX_DATE_CELL_LENGTH and not _UNRELATED_YEAR_PATTERN.search(cell.text)
    ]
    boilerplate_texts = [text for text in texts if boilerplate.BOILERPLATE_PATTERN.search(text)]
    years = [year for text in boilerplate_texts for year in _YEAR_PATTERN.findall(text)]
    return max(map(int, years), default=None) or find_submission_year(cells)


def find_submission_year(cells: list[TextLine]) -> int | None:
    """Return the latest year of the numeric dates and the labelled submission dates in `cells`, or None."""
    lines = merge_cells_into_lines(cells)[:_MAX_LINE_COUNT]
    years = [
        int(date_match[date_match.lastindex or 0])
        for line in (*lines, *cells)
        if len(line.text) < _MAX_DATE_CELL_LENGTH and not _UNRELATED_YEAR_PATTERN.search(line.text)
        for date_match in _SUBMISSION_DATE_PATTERN.finditer(line.text)
    ]
    return max(years, default=None)
