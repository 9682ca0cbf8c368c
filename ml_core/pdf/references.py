"""Find the reference list and split it into citations."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from ml_core.pdf.headings import SectionKind, has_section_heading, is_table_of_contents, parse_heading
from ml_core.pdf.layout import (
    PageSource,
    TextLine,
    estimate_line_spacing,
    get_body_lines,
    get_dominant_font_size,
    has_heading_style,
)
from ml_core.pdf.sections import is_sentence_end, remove_running_header
from ml_core.pdf.text_repair import LineJoiner

# Pages searched backwards from the end if neither bookmarks nor the contents locate the list.
MAX_SEARCH_PAGES = 80
MAX_REFERENCE_PAGES = 60
MAX_CITATION_LENGTH = 1000

_BRACKET_LABEL_PATTERN = re.compile(r"\[[^\[\]]{1,60}\] ?")
_ACCESS_NOTE_PATTERN = re.compile(
    r"\[(?:online|accessed|zugriff|abgerufen|internet|cited|last|letzter|stand)", re.I
)
_NUMBER_LABEL_PATTERN = re.compile(r"\(?(\d{1,4})[.)]? (?=\D)")
_YEAR_OR_URL_PATTERN = re.compile(r"(?<!\d)(?:1[5-9]|20)\d\d(?!\d)|https?:")
_AUTHOR_PATTERN = re.compile(
    r"(?:[a-z]{2,3} ){0,2}[A-ZÀ-Þ][\w'’ -]{1,30}(?:, [A-ZÀ-Þ]| [A-Z]{1,3}[,.]| \(\d{4})"
)
_SUBHEADING_PATTERN = re.compile(
    r"sources|quellen|literatur|references|online|internet|web|books|bücher|articles|artikel|normen|standards"
    r"|monogra|zeitschrift|gesetze",
    re.IGNORECASE,
)
# Old TeX fonts draw an underscore as a rule, so a book chapter's DOI is extracted with a space.
_CHAPTER_DOI_PATTERN = re.compile(r"(10\.\d{4}/97[89][\d-]{10,14}) (?=\d{1,3}\b)")
_CONTENTS_HINT_PATTERN = re.compile("refer|biblio|literatur|quellen|cited", re.IGNORECASE)
_CONTENTS_ENTRY_PATTERN = re.compile(r"(.{6,45}?)[ .…]+(\d{1,4})")
_BACK_REFERENCE_PATTERN = re.compile(
    r" \(?(?:cit(?:ed|\.) on|zitiert auf|siehe) (?:pages?|pp?\.|seiten?|s\.) [\d, andu–-]+\.?\)?\.?$", re.I
)

# `_EM` values are multiples of the font size.
_MIN_CITATION_LENGTH = 15
_MIN_DATED_CITATION_RATIO = 0.5
_MAX_CONTENTS_LINE_LENGTH = 400
_CONTENTS_HINT_LENGTH = 40
_FONT_SAMPLE_LINES = 12
_MIN_HEADING_FONT_RATIO = 1.18
_MAX_MEAN_ENTRY_LINES = 10
_LABEL_SEARCH_LINES = 3
_MIN_INDENT_EM = 0.5
_MIN_INDENTED_RATIO = 0.1
_MAX_INDENTED_RATIO = 0.9
_ENTRY_GAP_RATIO = 1.2
_SHORT_LINE_WIDTH_RATIO = 0.8
_MAX_ENTRY_LINES = 30


@dataclass(frozen=True, slots=True)
class ReferenceList:
    """The citations and their zero-based page range."""

    citations: tuple[str, ...]
    first_page: int
    last_page: int


def find_references(pages: PageSource, first_chapter_page: int, joiner: LineJoiner) -> ReferenceList | None:
    """Find the reference list at or after `first_chapter_page`. Return None if there is none."""
    visited_pages: set[int] = set()
    for page_index in _iter_candidate_pages(pages, first_chapter_page):
        if page_index in visited_pages or not _has_references_heading(pages, page_index, first_chapter_page):
            continue
        # Running headers repeat the heading on every page or every second page.
        while earlier_page := next(
            (
                candidate_page
                for candidate_page in (page_index - 1, page_index - 2)
                if _has_references_heading(pages, candidate_page, first_chapter_page)
            ),
            None,
        ):
            visited_pages.add(page_index)
            page_index = earlier_page
        visited_pages.add(page_index)
        lines = list(_iter_reference_lines(pages, page_index))
        citations = [_format_citation(entry, joiner) for entry in split_reference_entries(lines)]
        citations = [text for text in citations if _MIN_CITATION_LENGTH <= len(text) <= MAX_CITATION_LENGTH]
        if citations and sum(
            bool(_YEAR_OR_URL_PATTERN.search(text)) for text in citations
        ) >= _MIN_DATED_CITATION_RATIO * len(citations):
            return ReferenceList(tuple(citations), page_index, lines[-1].page_index)
    return None


def _has_references_heading(pages: PageSource, page_index: int, first_chapter_page: int) -> bool:
    return first_chapter_page <= page_index < len(pages) and has_section_heading(
        pages.get_text(page_index), SectionKind.REFERENCES
    )


def _iter_candidate_pages(pages: PageSource, first_chapter_page: int) -> Iterator[int]:
    for title, page_index in reversed(pages.get_bookmarks()):
        if (
            (parsed_heading := parse_heading(title))
            and parsed_heading.kind == SectionKind.REFERENCES
            and "." not in parsed_heading.number
        ):
            yield from (page_index, page_index + 1, page_index + 2)
    for contents_page in range(first_chapter_page):
        for text in pages.get_text(contents_page).split("\n"):
            if len(text) < _MAX_CONTENTS_LINE_LENGTH and _CONTENTS_HINT_PATTERN.search(
                text[:_CONTENTS_HINT_LENGTH]
            ):
                entry = _CONTENTS_ENTRY_PATTERN.fullmatch(text.strip())
                if (
                    entry
                    and (parsed_heading := parse_heading(entry[1]))
                    and parsed_heading.kind == SectionKind.REFERENCES
                ):
                    # The printed numbers begin with the first chapter, or with the title page.
                    listed_page = int(entry[2]) - 1
                    yield from (
                        listed_page + first_chapter_page,
                        *range(listed_page, listed_page + first_chapter_page + 4),
                    )
    yield from range(len(pages) - 1, max(len(pages) - MAX_SEARCH_PAGES, 0) - 1, -1)


def _iter_reference_lines(pages: PageSource, first_page: int) -> Iterator[TextLine]:
    lines = get_body_lines(pages, first_page)
    heading_indices = [
        index
        for index, line in enumerate(lines)
        if (parsed_heading := parse_heading(line.text)) and parsed_heading.kind == SectionKind.REFERENCES
    ]
    start = max(heading_indices, key=lambda index: (lines[index].font_size, -index), default=-1)
    lines = lines[start + 1 :]
    body_font_size = get_dominant_font_size(lines[:_FONT_SAMPLE_LINES])
    for page_index in range(first_page + 1, first_page + MAX_REFERENCE_PAGES + 1):
        for line in lines:
            parsed_heading = parse_heading(line.text) if line.text[-1] not in ".," else None
            is_other_section = (
                parsed_heading
                and parsed_heading.kind != SectionKind.REFERENCES
                and has_heading_style(line, body_font_size)
            )
            if is_other_section or line.font_size > _MIN_HEADING_FONT_RATIO * body_font_size:
                if not _SUBHEADING_PATTERN.search(line.text):
                    return
            elif not (
                line.text.count(" ") < 3
                and _SUBHEADING_PATTERN.search(line.text)
                and has_heading_style(line, body_font_size)
            ):
                yield line
        if page_index >= len(pages):
            return
        lines = remove_running_header(
            get_body_lines(pages, page_index), body_font_size, SectionKind.REFERENCES
        )
        texts = [line.text for line in lines]
        if not _YEAR_OR_URL_PATTERN.search(" ".join(texts)) or (
            is_table_of_contents(texts) and ". . ." in " ".join(texts)
        ):
            return
        starts_section = parse_heading(texts[0]) or (
            has_heading_style(lines[0], body_font_size) and texts[0].isupper()
        )
        if starts_section and not _SUBHEADING_PATTERN.search(texts[0]):
            return


def split_reference_entries(lines: Sequence[TextLine]) -> list[list[TextLine]]:
    """Group `lines` into citations by labels, else by indentation, else by gaps and author patterns."""
    if not lines:
        return []
    start_indices = (
        _find_starts_by_label(lines) or _find_starts_by_indent(lines) or _find_starts_by_gap(lines)
    )
    return [list(lines[start:end]) for start, end in pairwise([*start_indices, len(lines)])]


def _compute_indents(lines: Sequence[TextLine]) -> list[float]:
    margins: dict[tuple[int, int], float] = {}
    for line in lines:
        # Left and right pages have their own margins.
        margin_key = line.page_index % 2, line.column_index
        margins[margin_key] = min(margins.get(margin_key, line.left), line.left)
    return [line.left - margins[line.page_index % 2, line.column_index] for line in lines]


def _find_starts_by_label(lines: Sequence[TextLine]) -> list[int]:
    if any(_BRACKET_LABEL_PATTERN.match(line.text) for line in lines[:_LABEL_SEARCH_LINES]):
        start_indices = [
            index
            for index, line in enumerate(lines)
            if _BRACKET_LABEL_PATTERN.match(line.text) and not _ACCESS_NOTE_PATTERN.match(line.text)
        ]
        if len(start_indices) * _MAX_MEAN_ENTRY_LINES >= len(lines):
            return start_indices
    start_indices, expected_number = [], 1
    for index, line in enumerate(lines):
        if (number_match := _NUMBER_LABEL_PATTERN.match(line.text)) and expected_number <= int(
            number_match[1]
        ) <= expected_number + 1:
            start_indices.append(index)
            expected_number = int(number_match[1]) + 1
    return (
        start_indices
        if start_indices
        and start_indices[0] < _LABEL_SEARCH_LINES
        and len(start_indices) * _MAX_MEAN_ENTRY_LINES >= len(lines)
        else []
    )


def _find_starts_by_indent(lines: Sequence[TextLine]) -> list[int]:
    indent_flags = [
        indent > _MIN_INDENT_EM * line.font_size
        for indent, line in zip(_compute_indents(lines), lines, strict=True)
    ]
    if not _MIN_INDENTED_RATIO * len(lines) <= sum(indent_flags) <= _MAX_INDENTED_RATIO * len(lines):
        return []
    return [index for index, is_indented in enumerate(indent_flags) if is_indented == indent_flags[0]]


def _find_starts_by_gap(lines: Sequence[TextLine]) -> list[int]:
    line_spacing = estimate_line_spacing(lines)
    gap_indices = {
        index
        for index, (upper, lower) in enumerate(pairwise(lines), 1)
        if upper.is_in_same_column(lower) and lower.y - upper.y > _ENTRY_GAP_RATIO * line_spacing
    }
    has_entry_gaps = len(gap_indices) * _MAX_MEAN_ENTRY_LINES >= len(lines)
    text_width = max(line.right - line.left for line in lines)

    def is_entry_start(previous_line: TextLine, line: TextLine) -> bool:
        is_previous_complete = (
            is_sentence_end(previous_line.text)
            or previous_line.right - previous_line.left < _SHORT_LINE_WIDTH_RATIO * text_width
        )
        return (
            is_previous_complete
            and bool(_AUTHOR_PATTERN.match(line.text))
            and not (has_entry_gaps and previous_line.is_in_same_column(line))
        )

    return [0] + [
        index
        for index, pair in enumerate(pairwise(lines), 1)
        if index in gap_indices or is_entry_start(*pair)
    ]


def _format_citation(entry: list[TextLine], joiner: LineJoiner) -> str:
    text = joiner.join_lines([line.text for line in entry[:_MAX_ENTRY_LINES]])
    text = _CHAPTER_DOI_PATTERN.sub(r"\1_", text)
    label = _BRACKET_LABEL_PATTERN.match(text) or _NUMBER_LABEL_PATTERN.match(text)
    return _BACK_REFERENCE_PATTERN.sub("", text[label.end() :] if label else text)
