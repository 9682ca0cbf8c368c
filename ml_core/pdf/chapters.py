"""Find the first chapter and extract its opening paragraphs."""

import re

from ml_core.pdf.headings import (
    CHAPTER_PATTERN,
    SectionKind,
    has_section_heading,
    is_contents_page,
    is_table_of_contents,
    parse_heading,
)
from ml_core.pdf.layout import (
    PageSource,
    TextLine,
    get_body_lines,
    get_dominant_font_size,
    has_heading_style,
    merge_cells_into_lines,
)
from ml_core.pdf.sections import MIN_PARAGRAPH_WORDS, is_prose, is_sentence_end, split_paragraphs
from ml_core.pdf.text_repair import LineJoiner

MAX_FRONT_MATTER_PAGES = 40
INTRODUCTION_WORD_COUNT = 400

_CHAPTER_HINT_PATTERN = re.compile(r"^(?:1\.? \w|chapter|kapitel)", re.IGNORECASE | re.MULTILINE)

_MIN_PROSE_LINES = 3
_HEADING_SEARCH_LINES = 3
_MIN_HEADING_FONT_RATIO = 1.13
_FONT_SIZE_TOLERANCE = 0.1
_MIN_TEXT_PAGE_PROSE_LINES = 8


def find_first_chapter(pages: PageSource) -> TextLine | None:
    """Return the heading line that ends the front matter, or None."""
    for page_index in range(min(len(pages), MAX_FRONT_MATTER_PAGES)):
        text = pages.get_text(page_index)
        has_hint = _CHAPTER_HINT_PATTERN.search(text) or has_section_heading(text, SectionKind.INTRODUCTION)
        if has_hint and not is_contents_page(text):
            lines = merge_cells_into_lines(pages.get_cells(page_index))
            is_body_text = sum(map(is_prose, lines)) >= _MIN_PROSE_LINES and not is_table_of_contents(
                [line.text for line in lines]
            )
            if is_body_text and (line := _find_chapter_heading(lines)):
                return line
    return None


def _find_chapter_heading(lines: list[TextLine]) -> TextLine | None:
    body_font_size = get_dominant_font_size(lines)
    is_in_abstract = False
    for index, line in enumerate(lines[:-1]):
        parsed_heading = parse_heading(line.text)
        if parsed_heading and parsed_heading.kind in (
            SectionKind.ABSTRACT,
            SectionKind.SUMMARY,
            SectionKind.CONTENTS,
        ):
            is_in_abstract = True
        elif parsed_heading and parsed_heading.kind == SectionKind.INTRODUCTION:
            # A structured abstract can also have an "Introduction" subheading.
            if parsed_heading.number or not is_in_abstract:
                return line
        elif (
            index < _HEADING_SEARCH_LINES
            and line.page_index
            and not parsed_heading
            and _is_first_chapter_heading(line, body_font_size)
        ):
            next_heading = parse_heading(lines[index + 1].text)
            if not next_heading or next_heading.kind == SectionKind.INTRODUCTION:
                return line
    return None


def _is_first_chapter_heading(line: TextLine, body_font_size: float) -> bool:
    if chapter_match := CHAPTER_PATTERN.match(line.text):
        is_standalone = chapter_match.end() == len(line.text)
        return chapter_match[1].lower() in ("1", "i", "one") and (
            is_standalone or has_heading_style(line, body_font_size)
        )
    return (
        bool(re.match(r"1\.? [A-ZÄÖÜ]\D+$", line.text))
        and line.font_size > _MIN_HEADING_FONT_RATIO * body_font_size
    )


def extract_introduction(pages: PageSource, chapter: TextLine | None, joiner: LineJoiner) -> str:
    """Return the first paragraphs after `chapter`, or from the first page of prose if it is None."""
    prose_lines: list[TextLine] = []
    for page_index in range(
        chapter.page_index if chapter else 0, min(len(pages), MAX_FRONT_MATTER_PAGES + 3)
    ):
        lines = get_body_lines(pages, page_index)
        if chapter and chapter in lines:
            lines = lines[lines.index(chapter) + 1 :]
        parsed_heading = parse_heading(lines[0].text) if lines else None
        if is_table_of_contents([line.text for line in lines]) or (
            parsed_heading and parsed_heading.kind != SectionKind.INTRODUCTION
        ):
            continue
        body_font_size = get_dominant_font_size(prose_lines or lines)
        body_lines = [
            line
            for line in lines
            if abs(line.font_size - body_font_size) < _FONT_SIZE_TOLERANCE * body_font_size
            and not has_heading_style(line, body_font_size)
        ]
        if chapter or prose_lines or sum(map(is_prose, body_lines)) >= _MIN_TEXT_PAGE_PROSE_LINES:
            prose_lines += body_lines
        if sum(line.text.count(" ") + 1 for line in prose_lines) > INTRODUCTION_WORD_COUNT:
            break
    texts = [
        joiner.join_lines([line.text for line in paragraph]) for paragraph in split_paragraphs(prose_lines)
    ]
    words = "\n".join(
        paragraph_text for paragraph_text in texts if paragraph_text.count(" ") >= MIN_PARAGRAPH_WORDS
    ).split(" ")
    words = words[: 2 * INTRODUCTION_WORD_COUNT]
    end_indices = (
        index for index in range(INTRODUCTION_WORD_COUNT, len(words)) if is_sentence_end(words[index - 1])
    )
    return " ".join(words[: next(end_indices, len(words))])
