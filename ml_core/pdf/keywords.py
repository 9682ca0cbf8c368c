"""Extract the keyword lists that accompany an abstract."""

import re
from collections.abc import Iterator, Sequence

from ml_core.pdf.headings import parse_heading
from ml_core.pdf.layout import PageSource, TextLine, estimate_line_spacing, get_body_lines
from ml_core.pdf.sections import KEYWORDS_LABEL_PATTERN, is_sentence_end
from ml_core.pdf.text_repair import LineJoiner

MAX_KEYWORD_COUNT = 40

# Ordered by precedence: in a semicolon-separated list, a comma is part of its keyword.
_SEPARATOR_PATTERNS = (re.compile(r"[;·•|]"), re.compile(r",| [–—-] "))

_MAX_KEYWORD_LENGTH = 80
_MAX_LIST_LINES = 9
_PARAGRAPH_GAP_RATIO = 1.3


def find_keywords(pages: PageSource, page_indices: Sequence[int], joiner: LineJoiner) -> tuple[str, ...]:
    """Return the distinct keywords on the pages `page_indices`, in all languages."""
    keyword_by_key: dict[str, str] = {}
    for page_index in page_indices:
        if any(KEYWORDS_LABEL_PATTERN.match(line.strip()) for line in pages.get_text(page_index).split("\n")):
            for texts in _iter_keyword_lists(get_body_lines(pages, page_index)):
                text = joiner.join_lines(texts)
                for keyword in next(
                    (separator.split(text) for separator in _SEPARATOR_PATTERNS if separator.search(text)),
                    texts,
                ):
                    if 0 < len(keyword := keyword.strip(" .,")) <= _MAX_KEYWORD_LENGTH:
                        keyword_by_key.setdefault(keyword.casefold(), keyword)
    return tuple(keyword_by_key.values())[:MAX_KEYWORD_COUNT]


def _iter_keyword_lists(lines: list[TextLine]) -> Iterator[list[str]]:
    line_spacing = estimate_line_spacing(lines)
    for index, previous_line in enumerate(lines):
        if not (label := KEYWORDS_LABEL_PATTERN.match(previous_line.text)) or previous_line.text[0].islower():
            continue
        texts = [inline_text] if (inline_text := previous_line.text[label.end() :]) else []
        for line in lines[index + 1 : index + _MAX_LIST_LINES]:
            is_separated = (
                not line.is_in_same_column(previous_line)
                or line.y - previous_line.y > _PARAGRAPH_GAP_RATIO * line_spacing
            )
            if texts and (is_separated or is_sentence_end(previous_line.text)):
                break
            if parse_heading(line.text) or KEYWORDS_LABEL_PATTERN.match(line.text) or ":" in line.text:
                break
            texts.append(line.text)
            previous_line = line
        yield texts
