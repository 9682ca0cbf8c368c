"""Find the abstracts of a thesis in its front matter or back matter."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from ml_core.domain.person_names import normalize_name
from ml_core.german import is_german
from ml_core.pdf.boilerplate import DECLARATION_PATTERN, compile_alternatives
from ml_core.pdf.headings import (
    CHAPTER_PATTERN,
    Heading,
    SectionKind,
    has_section_heading,
    is_table_of_contents,
    parse_heading,
)
from ml_core.pdf.layout import PageSource, TextLine, get_body_lines, get_dominant_font_size, has_heading_style
from ml_core.pdf.sections import (
    ABSTRACT_SUBHEADING_PATTERN,
    MIN_PARAGRAPH_WORDS,
    is_past_abstract_end,
    is_prose,
    is_sentence_end,
    iter_section_lines,
    split_paragraphs,
)
from ml_core.pdf.text_repair import LineJoiner

# Pages searched at the end of the file, and from the start of the reference list.
BACK_MATTER_PAGE_COUNT = 15
MAX_ABSTRACT_PAGES = 6
_MAX_TASK_SHEET_PAGES = 10

_ABSTRACT_KINDS = (SectionKind.ABSTRACT, SectionKind.SUMMARY)
# American abstract pages repeat the title page above the text.
_BOILERPLATE_PATTERN = compile_alternatives(
    r"partial fulfil|requirements for the degree|degree of (?:doctor|master)",
    r"under the (?:direction|supervision|guidance) of|abstract approved",
    r"(?:major professors?|advis[eo]rs?|supervisors?|chair\w{0,6}|directed by|title(?: of \w+)?|titel"
    r"|thema) ?:",
)
_OPENING_LABEL_PATTERN = compile_alternatives(
    r"(?:introduction|einleitung|einführung|motivation|problemstellung)\b"
)
_FOOTNOTE_MARK_PATTERN = re.compile(r"(?<=[a-z]{4}[.,])\d(?!\S)")

# `_EM` values are multiples of the font size.
_PAGES_BEFORE_REFERENCES = 6
_MAX_BOOKMARKED_PAGES = 10
_MAX_TRANSLATION_PAGE_DISTANCE = 2
_MAX_HEADINGS_PER_PAGE = 4
_STYLE_SAMPLE_LINES = 4
_MAX_PREAMBLE_LINES = 30
_OPENING_LABEL_SEARCH_LINES = 3
_BOILERPLATE_LOOKAHEAD_LINES = 3
_LAYOUT_SAMPLE_LINES = 12
_PROSE_LOOKAHEAD_LINES = 12
_TITLE_REPEAT_LENGTH_THRESHOLD = 20
_MIN_BODY_WIDTH_RATIO = 0.7
_MAX_BODY_FONT_RATIO = 1.25
_MIN_FULL_LINE_WIDTH_RATIO = 0.85
_FONT_SIZE_TOLERANCE = 0.1
_MAX_LINE_SPACING_EM = 2.4
_INDENT_TOLERANCE_POINTS = 2
_TITLE_LENGTH_THRESHOLD = 12
_TITLE_PREFIX_LENGTH = 40
_TITLE_LINE_LENGTH_THRESHOLD = 10
_MIN_PROSE_LINES = 5
_MAX_FIRST_PAGE_LINES = 60
_MIN_PARAGRAPH_LINES = 3


@dataclass(frozen=True, slots=True)
class Abstract:
    """An abstract in one language, with its zero-based page range."""

    text: str
    is_german: bool
    first_page: int
    last_page: int


@dataclass(frozen=True, slots=True)
class _Section:
    heading_line: TextLine
    heading: Heading
    abstracts: list[Abstract]


def find_abstracts(
    pages: PageSource, first_chapter: TextLine | None, chapter_pages: range, title: str, joiner: LineJoiner
) -> list[Abstract]:
    """Return at most one abstract per language. `first_chapter` is that chapter's heading line."""
    abstract_by_language: dict[bool, Abstract] = {}

    def parse_pages(page_indices: Iterable[int]) -> list[_Section]:
        return [
            section
            for page_index in page_indices
            if page_index < len(pages)
            for section in _iter_abstract_sections(pages, page_index, title, joiner)
        ]

    def add_abstracts(sections: Iterable[_Section]) -> None:
        for section in sorted(sections, key=lambda section: section.heading.kind != SectionKind.ABSTRACT):
            for abstract in section.abstracts:
                abstract_by_language.setdefault(abstract.is_german, abstract)

    add_abstracts(
        section
        for section in parse_pages(range(chapter_pages.start + 1))
        if _is_front_matter_abstract(section, first_chapter)
    )
    if len(abstract_by_language) < 2:
        late_sections = parse_pages(
            page_index
            for page_index in _get_back_matter_pages(pages, chapter_pages.stop)
            if page_index > chapter_pages.start
        )
        add_abstracts(
            section
            for section in late_sections
            if _is_back_matter_abstract(section, late_sections, chapter_pages.stop)
        )
    if not abstract_by_language:
        # A "Motivation" heading on a task sheet may have been misclassified as the first chapter.
        following_sections = parse_pages(
            range(
                chapter_pages.start + 1, min(chapter_pages.start + _MAX_TASK_SHEET_PAGES, chapter_pages.stop)
            )
        )
        add_abstracts(
            section
            for section in following_sections
            if section.heading.kind == SectionKind.ABSTRACT and not section.heading.number
        )
    return list(abstract_by_language.values())


def _is_front_matter_abstract(section: _Section, chapter_heading: TextLine | None) -> bool:
    if "." in section.heading.number:
        return False
    precedes_chapter = not chapter_heading or (
        section.heading_line.page_index,
        section.heading_line.column_index,
        section.heading_line.y,
    ) < (
        chapter_heading.page_index,
        chapter_heading.column_index,
        chapter_heading.y,
    )
    return precedes_chapter or section.heading.kind == SectionKind.ABSTRACT


def _get_back_matter_pages(pages: PageSource, back_matter_page: int) -> list[int]:
    bookmark_headings = [
        (parsed_heading, page_index)
        for text, page_index in pages.get_bookmarks()
        if (parsed_heading := parse_heading(text))
    ]
    bookmarked_pages = [
        page_index
        for parsed_heading, page_index in bookmark_headings
        if parsed_heading.kind in _ABSTRACT_KINDS
        and (page_index > back_matter_page or "." not in parsed_heading.number)
    ]
    nearby_pages = [
        *range(len(pages) - BACK_MATTER_PAGE_COUNT, len(pages)),
        *range(back_matter_page - _PAGES_BEFORE_REFERENCES, back_matter_page + BACK_MATTER_PAGE_COUNT),
    ]
    return sorted({*nearby_pages, *bookmarked_pages[-_MAX_BOOKMARKED_PAGES:]})


def _is_back_matter_abstract(section: _Section, all_sections: list[_Section], back_matter_page: int) -> bool:
    """Accept a summary that follows the references or is accompanied by its translation."""
    if section.heading_line.page_index > back_matter_page:
        return True
    if "." in section.heading.number and section.heading.kind != SectionKind.ABSTRACT:
        return False
    section_abstract = section.abstracts[0]
    nearby_abstracts = [
        abstract
        for other_section in all_sections
        for abstract in other_section.abstracts
        if abstract.first_page - _MAX_TRANSLATION_PAGE_DISTANCE <= section_abstract.last_page
        and section_abstract.first_page <= abstract.last_page + _MAX_TRANSLATION_PAGE_DISTANCE
    ]
    has_translation = any(abstract.is_german != section_abstract.is_german for abstract in nearby_abstracts)
    return has_translation or (
        section.heading.kind == SectionKind.ABSTRACT
        and section_abstract.first_page > back_matter_page - _PAGES_BEFORE_REFERENCES
    )


def _iter_abstract_sections(
    pages: PageSource, page_index: int, title: str, joiner: LineJoiner
) -> Iterator[_Section]:
    if not has_section_heading(pages.get_text(page_index), *_ABSTRACT_KINDS):
        return
    lines = get_body_lines(pages, page_index)
    headings = [
        (line, parsed_heading)
        for line in lines
        if (parsed_heading := parse_heading(line.text)) and parsed_heading.kind in _ABSTRACT_KINDS
    ]
    for heading_line, parsed_heading in headings[:_MAX_HEADINGS_PER_PAGE]:
        section_lines = list(iter_section_lines(pages, heading_line, parsed_heading.kind, MAX_ABSTRACT_PAGES))
        if parsed_heading.inline_text:
            section_lines.insert(0, replace(heading_line, text=parsed_heading.inline_text, is_bold=False))
        else:
            section_lines = section_lines[_count_preamble_lines(section_lines, title) :]
        section_lines = _truncate_at_abstract_end(section_lines, heading_line)
        if not is_table_of_contents([line.text for line in section_lines]) and (
            abstracts := _split_by_language(section_lines, joiner)
        ):
            yield _Section(heading_line, parsed_heading, abstracts)


def _truncate_at_abstract_end(lines: list[TextLine], heading_line: TextLine) -> list[TextLine]:
    body_font_size = get_dominant_font_size(lines[:_STYLE_SAMPLE_LINES])
    if all(line.is_bold for line in lines[1:_STYLE_SAMPLE_LINES]):
        lines = [replace(line, is_bold=False) for line in lines]
    end_indices = (
        end
        for end in range(1, len(lines))
        if is_past_abstract_end(lines[end], lines[end - 1], heading_line, body_font_size)
    )
    return lines[: next(end_indices, len(lines))]


def _count_preamble_lines(lines: list[TextLine], title: str) -> int:
    """Count the title, author and advisor lines between the heading and the abstract text."""
    leading_lines = lines[:_MAX_PREAMBLE_LINES]
    text_width = max(
        (
            line.right - line.left
            for line in leading_lines[:_LAYOUT_SAMPLE_LINES]
            if line.is_in_same_column(leading_lines[0])
        ),
        default=0,
    )
    body_font_size = get_dominant_font_size(leading_lines[:_LAYOUT_SAMPLE_LINES])
    title = normalize_name(title)
    start = 0
    for index, line in enumerate(leading_lines):
        repeats_title = len(line.text) > _TITLE_REPEAT_LENGTH_THRESHOLD and normalize_name(line.text) in title
        if (
            index < _OPENING_LABEL_SEARCH_LINES
            and (ABSTRACT_SUBHEADING_PATTERN.match(line.text) or _OPENING_LABEL_PATTERN.match(line.text))
            and not repeats_title
        ):
            return index
        if (
            (parsed_heading := parse_heading(line.text))
            and not parsed_heading.inline_text
            and (parsed_heading.kind != SectionKind.OTHER or has_heading_style(line, body_font_size))
        ):
            break
        if CHAPTER_PATTERN.fullmatch(line.text):
            break
        boilerplate_indices = [
            line_index
            for line_index in range(index, min(index + _BOILERPLATE_LOOKAHEAD_LINES, len(leading_lines)))
            if _BOILERPLATE_PATTERN.search(leading_lines[line_index].text)
        ]
        if boilerplate_indices and any(
            map(
                is_prose,
                lines[boilerplate_indices[-1] + 2 : boilerplate_indices[-1] + _PROSE_LOOKAHEAD_LINES],
            )
        ):
            start = boilerplate_indices[-1] + 1
        is_body_text = (
            is_prose(line)
            and line.right - line.left > _MIN_BODY_WIDTH_RATIO * text_width
            and line.font_size < _MAX_BODY_FONT_RATIO * body_font_size
        )
        if index >= start and is_body_text and not repeats_title:
            # A paragraph may open with a line of names, nouns or formulas.
            while index > start and _is_same_paragraph(
                leading_lines[index - 1], leading_lines[index], text_width, title
            ):
                index -= 1
            if not index or not leading_lines[index].text[0].islower():
                return index
    return len(lines)


def _is_same_paragraph(previous_line: TextLine, line: TextLine, text_width: float, title: str) -> bool:
    is_full_line = (
        previous_line.right - previous_line.left > _MIN_FULL_LINE_WIDTH_RATIO * text_width
        and abs(previous_line.font_size - line.font_size) < _FONT_SIZE_TOLERANCE * line.font_size
    )
    # The first sentence may quote the title.
    if line.text[0].islower() or normalize_name(f"{previous_line.text} {line.text.split()[0]}") in title:
        return is_full_line
    is_adjacent = (
        line.y - previous_line.y < _MAX_LINE_SPACING_EM * line.font_size
        and previous_line.left > line.left - _INDENT_TOLERANCE_POINTS
    )
    is_plain_text = not (
        previous_line.is_bold
        or previous_line.text.isupper()
        or is_sentence_end(previous_line.text)
        or normalize_name(previous_line.text) in title
    )
    return (
        is_full_line
        and is_adjacent
        and is_plain_text
        and sum(word.islower() for word in previous_line.text.split()) > 1
    )


def _split_by_language(lines: list[TextLine], joiner: LineJoiner) -> list[Abstract]:
    """Return one abstract, or two if the language changes once under a single heading."""
    texts = [joiner.join_lines([line.text for line in paragraph]) for paragraph in split_paragraphs(lines)]
    if sum(text.count(" ") for text in texts) < MIN_PARAGRAPH_WORDS:
        return []
    languages = [
        (index, is_german(text)) for index, text in enumerate(texts) if text.count(" ") >= MIN_PARAGRAPH_WORDS
    ]
    split_index = next(
        (index for index, is_german_text in languages if is_german_text != languages[0][1]), len(texts)
    )
    if any(is_german_text == languages[0][1] for index, is_german_text in languages if index > split_index):
        split_index = len(texts)
    abstract_texts = [
        _FOOTNOTE_MARK_PATTERN.sub("", "\n".join(segment))
        for segment in (texts[:split_index], texts[split_index:])
        if segment
    ]
    return [
        Abstract(segment, is_german(segment), lines[0].page_index, lines[-1].page_index)
        for segment in abstract_texts
    ]


def find_abstracts_under_title(
    pages: PageSource, page_indices: Iterable[int], title: str, joiner: LineJoiner
) -> list[Abstract]:
    """Find abstracts on pages that repeat `title`, and possibly its translation, instead of a heading."""
    normalized_title = normalize_name(title)
    abstract_by_language: dict[bool, Abstract] = {}
    for page_index in page_indices if len(normalized_title) > _TITLE_LENGTH_THRESHOLD else ():
        text = pages.get_text(page_index)
        if (
            normalized_title[:_TITLE_PREFIX_LENGTH] not in normalize_name(text)
            or DECLARATION_PATTERN.search(text)
            or not (lines := get_body_lines(pages, page_index))
        ):
            continue
        title_lines = [
            line
            for line in lines
            if len(line.text) > _TITLE_LINE_LENGTH_THRESHOLD and normalize_name(line.text) in normalized_title
        ][:1]
        for start_line in (
            dict.fromkeys([lines[0], *title_lines])
            if title_lines and not parse_heading(lines[0].text)
            else ()
        ):
            section_lines = list(
                iter_section_lines(pages, start_line, SectionKind.ABSTRACT, MAX_ABSTRACT_PAGES)
            )
            section_lines = _truncate_at_abstract_end(
                section_lines[_count_preamble_lines(section_lines, title) :], start_line
            )
            if sum(map(is_prose, section_lines)) >= _MIN_PROSE_LINES and not is_table_of_contents(
                [line.text for line in section_lines]
            ):
                abstract_by_language = {
                    abstract.is_german: abstract for abstract in _split_by_language(section_lines, joiner)
                } | abstract_by_language
    return list(abstract_by_language.values())


def find_abstract_without_heading(pages: PageSource, joiner: LineJoiner) -> list[Abstract]:
    """Return the first paragraph of a paper, because some journals print the abstract without a heading."""
    lines = get_body_lines(pages, 0)
    for index, first_line in enumerate(lines[:_MAX_FIRST_PAGE_LINES]):
        if parse_heading(first_line.text):
            break
        candidate_lines = lines[index : index + _MIN_PARAGRAPH_LINES]
        if all(is_prose(line) and line.font_size == first_line.font_size for line in candidate_lines):
            end_indices = (
                end_index
                for end_index in range(index, len(lines))
                if (lines[end_index].font_size, lines[end_index].column_index)
                != (first_line.font_size, first_line.column_index)
            )
            return _split_by_language(
                _truncate_at_abstract_end(lines[index : next(end_indices, len(lines))], first_line), joiner
            )
    return []
