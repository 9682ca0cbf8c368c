"""Analyze page layout: sort lines into reading order and separate body text from headers and footers."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median_low
from typing import Protocol, Self

_PAGE_NUMBER_PATTERN = re.compile(
    r"\W{0,3}(?:(?:seite|page|s\.|p\.) ?\|? ?)?(?:\d{1,3}|[ivxl]{1,7}|[A-Z]-\d{1,2})"
    r"(?: ?(?:/|von|of) ?\d{1,3})?\W{0,3}(?:page|seite)?",
    re.IGNORECASE,
)
_NUMERAL_OR_SEPARATOR_PATTERN = re.compile(r"\d+|\b[ivxl]+\b|\W+", re.IGNORECASE)
# Austrian libraries print this on the title page of the copy that they publish.
_LIBRARY_STAMP_PATTERN = re.compile(
    r"(?:die approbierte|the approved) .{0,20}(?:version|fassung)", re.IGNORECASE
)
_OCR_NOISE_PATTERN = re.compile(r"[\W_]{1,7}")
# Running headers and footers lie within this fraction of the page height from the edge.
_MARGIN_RATIO = 0.15

# `_EM` values are multiples of the font size.
_ROW_TOLERANCE_EM = 0.5
_MAX_STAMP_HEIGHT_EM = 6
_DEFAULT_BOX_HEIGHT_EM = 30
_MIN_PROSE_SPACE_COUNT = 4
_MIN_PROSE_WIDTH_POINTS = 150
_MIN_LINES_PER_COLUMN = 3
_MIN_TWO_COLUMN_LINES = 12
_COLUMN_TOP_MARGIN_EM = 2.5
_CENTER_TOLERANCE_POINTS = 2
_MIN_LINE_SPACING_EM = 0.8
_DEFAULT_LINE_SPACING_POINTS = 14
_MAX_PAGE_NUMBER_FONT_RATIO = 1.5
_MAX_HEADER_FONT_RATIO = 1.1
_TEXT_BLOCK_LINE_COUNT = 3
_LINE_SPACING_TOLERANCE_POINTS = 1
_BODY_FONT_TOLERANCE_POINTS = 0.5
_MIN_FULL_LINE_RATIO = 0.8
_MIN_FULL_LINE_SPACE_COUNT = 5
_MAX_HEADER_LINES = 3
_MAX_PREFILTER_WORDS = 6
_BASELINE_TOLERANCE_POINTS = 2
LARGE_HEADING_FONT_RATIO = 1.3
_SMALL_HEADING_FONT_RATIO = 1.13
_MAX_ENLARGED_HEADING_LENGTH = 60
_MAX_BOLD_HEADING_LENGTH = 70
_MIN_HEADING_FONT_RATIO = 0.9


@dataclass(frozen=True, slots=True)
class TextLine:
    """A text line or one of its cells. Lengths are in points; `y` is the baseline, from the page top."""

    text: str
    page_index: int
    left: float
    right: float
    y: float
    font_size: float
    is_bold: bool = False
    page_height: float = 842
    column_index: int = 0

    @property
    def relative_y(self) -> float:
        """The baseline position from 0 (page top) to 1 (page bottom)."""
        return self.y / self.page_height

    def is_in_same_column(self, other: Self) -> bool:
        return (self.page_index, self.column_index) == (other.page_index, other.column_index)

    def is_in_same_row(self, other: Self) -> bool:
        return self.is_in_same_column(other) and abs(self.y - other.y) < _ROW_TOLERANCE_EM * max(
            self.font_size, other.font_size
        )


class PageSource(Protocol):
    """The pages of a document, with zero-based indices."""

    def __len__(self) -> int: ...

    def get_text(self, page_index: int) -> str:
        """Return the page text in content stream order, for filtering pages without layout analysis."""

    def get_cells(self, page_index: int) -> list[TextLine]:
        """Return the page's lines in reading order, split into cells at wide gaps."""

    def get_bookmarks(self) -> list[tuple[str, int]]:
        """Return the (title, page index) pairs of the document outline. Unknown headings may be omitted."""


def remove_library_stamp(cells: list[TextLine]) -> list[TextLine]:
    """Remove a library stamp: its first line and the following lines in the same font size."""
    stamp_starts = [cell for cell in cells if _LIBRARY_STAMP_PATTERN.match(cell.text)][:2]
    return [
        cell
        for cell in cells
        if not any(
            cell.font_size == start.font_size
            and 0 <= cell.y - start.y < _MAX_STAMP_HEIGHT_EM * start.font_size
            for start in stamp_starts
        )
    ]


def sort_in_reading_order(cells: list[TextLine]) -> list[TextLine]:
    """Sort `cells` top to bottom and left to right, column by column on a two-column page."""
    box_cells, remaining_cells = _split_abstract_box(cells)
    sorted_cells = sorted(
        box_cells + _assign_columns(remaining_cells), key=lambda cell: (cell.column_index, cell.y)
    )
    return [
        cell for row in _group_into_rows(sorted_cells) for cell in sorted(row, key=lambda cell: cell.left)
    ]


def _split_abstract_box(cells: list[TextLine]) -> tuple[list[TextLine], list[TextLine]]:
    """Split off the box in which many journals print "Article info" beside the abstract.

    Return the cells down to the bottom of the box, with negative column indices, and the remaining cells.
    """
    info_cell = next((cell for cell in cells if cell.text.lower() == "article info"), None)
    abstract_cell = info_cell and next(
        (cell for cell in cells if cell.is_in_same_row(info_cell) and cell.left > info_cell.right), None
    )
    if not info_cell or not abstract_cell:
        return [], cells
    chapter_baselines = [
        cell.y
        for cell in cells
        if cell.y > info_cell.y and cell.left < abstract_cell.left and cell.text.startswith(("1.", "1 I"))
    ]
    box_bottom = (
        min(chapter_baselines, default=info_cell.y + _DEFAULT_BOX_HEIGHT_EM * info_cell.font_size)
        - info_cell.font_size
    )
    box_cells = [
        replace(
            cell,
            column_index=-3
            if cell.y < info_cell.y - info_cell.font_size
            else -2
            if cell.left < abstract_cell.left - 5
            else -1,
        )
        for cell in cells
        if cell.y < box_bottom
    ]
    return box_cells, [cell for cell in cells if cell.y >= box_bottom]


def _assign_columns(cells: list[TextLine]) -> list[TextLine]:
    prose_cells = [
        cell
        for cell in cells
        if cell.text.count(" ") >= _MIN_PROSE_SPACE_COUNT and cell.right - cell.left > _MIN_PROSE_WIDTH_POINTS
    ]
    if not prose_cells:
        return cells
    center_x = (min(cell.left for cell in prose_cells) + max(cell.right for cell in prose_cells)) / 2
    left_cells = [cell for cell in prose_cells if cell.right < center_x + _CENTER_TOLERANCE_POINTS]
    right_cells = [cell for cell in prose_cells if cell.left > center_x - _CENTER_TOLERANCE_POINTS]
    if (
        min(len(left_cells), len(right_cells)) < _MIN_LINES_PER_COLUMN
        or len(left_cells) + len(right_cells) < _MIN_TWO_COLUMN_LINES
    ):
        return cells
    columns_top = min(cell.y - _COLUMN_TOP_MARGIN_EM * cell.font_size for cell in left_cells + right_cells)
    return [
        replace(cell, column_index=1 + (cell.left > center_x - _CENTER_TOLERANCE_POINTS))
        if cell.y > columns_top
        else cell
        for cell in cells
    ]


def _group_into_rows(cells: Sequence[TextLine]) -> Iterator[list[TextLine]]:
    row: list[TextLine] = []
    for cell in cells:
        if row and not cell.is_in_same_row(row[-1]):
            yield row
            row = []
        row.append(cell)
    if row:
        yield row


def merge_cells_into_lines(cells: Sequence[TextLine]) -> list[TextLine]:
    """Merge the cells of each row into one line that has the font of its longest cell."""
    return [
        replace(
            max(row, key=lambda cell: len(cell.text)),
            text=" ".join(cell.text for cell in row),
            left=row[0].left,
            right=row[-1].right,
        )
        if len(row) > 1
        else row[0]
        for row in _group_into_rows(cells)
    ]


def get_dominant_font_size(lines: Sequence[TextLine]) -> float:
    """Return the font size in points that covers the most characters, or 0 without lines."""
    character_counts: Counter[float] = Counter()
    for line in lines:
        character_counts[line.font_size] += len(line.text)
    return max(character_counts, key=character_counts.__getitem__, default=0)


def estimate_line_spacing(lines: Sequence[TextLine]) -> float:
    """Estimate the baseline distance within a paragraph, in points."""
    distances = sorted(
        lower.y - upper.y
        for upper, lower in pairwise(lines)
        if upper.is_in_same_column(lower) and lower.y - upper.y > _MIN_LINE_SPACING_EM * lower.font_size
    )
    return median_low(distances[: len(distances) // 2 + 1]) if distances else _DEFAULT_LINE_SPACING_POINTS


def get_body_lines(pages: PageSource, page_index: int) -> list[TextLine]:
    """Return the lines of a page without page number, running header and footer, and OCR noise."""
    lines = [
        line
        for line in merge_cells_into_lines(pages.get_cells(page_index))
        if not _OCR_NOISE_PATTERN.fullmatch(line.text)
    ]
    body_font_size = get_dominant_font_size(lines)

    def is_header_or_footer(index: int, line: TextLine) -> bool:
        is_in_margin = not _MARGIN_RATIO < line.relative_y < 1 - _MARGIN_RATIO
        if (
            _PAGE_NUMBER_PATTERN.fullmatch(line.text)
            and line.font_size < _MAX_PAGE_NUMBER_FONT_RATIO * body_font_size
        ):
            return is_in_margin or line is lines[0] or line is lines[-1]
        return (
            is_in_margin
            and line.font_size < _MAX_HEADER_FONT_RATIO * body_font_size
            and not _is_paragraph_line(lines, index, body_font_size)
            and _repeats_on_nearby_pages(pages, line)
        )

    return [
        line
        for index, line in enumerate(lines)
        if _MAX_HEADER_LINES <= index < len(lines) - _MAX_HEADER_LINES or not is_header_or_footer(index, line)
    ]


def _is_paragraph_line(lines: list[TextLine], index: int, body_font_size: float) -> bool:
    """Return whether `lines[index]` is prose in a block of evenly spaced lines of `body_font_size`.

    Such a line may repeat like a running header, as when a chapter opens with the abstract's first sentence.
    """
    first_start = max(index + 1 - _TEXT_BLOCK_LINE_COUNT, 0)
    last_start = min(index, len(lines) - _TEXT_BLOCK_LINE_COUNT)
    return lines[index].text.count(" ") >= _MIN_FULL_LINE_SPACE_COUNT and any(
        _is_text_block(lines[start : start + _TEXT_BLOCK_LINE_COUNT], body_font_size)
        for start in range(first_start, last_start + 1)
    )


def _is_text_block(lines: list[TextLine], body_font_size: float) -> bool:
    spacings = [second.y - first.y for first, second in pairwise(lines)]
    widths = [line.right - line.left for line in lines]
    return (
        max(spacings) - min(spacings) < _LINE_SPACING_TOLERANCE_POINTS
        and all(abs(line.font_size - body_font_size) < _BODY_FONT_TOLERANCE_POINTS for line in lines)
        # The last line of a paragraph may be short.
        and min(widths[:-1]) > _MIN_FULL_LINE_RATIO * max(widths)
    )


def _repeats_on_nearby_pages(pages: PageSource, line: TextLine) -> bool:
    normalized_text = _NUMERAL_OR_SEPARATOR_PATTERN.sub("", line.text)
    long_words = re.findall("[A-Za-z]{5,}", line.text)[:_MAX_PREFILTER_WORDS]
    return any(
        abs(other_line.y - line.y) < _BASELINE_TOLERANCE_POINTS
        and _NUMERAL_OR_SEPARATOR_PATTERN.sub("", other_line.text) == normalized_text
        for page_index in (line.page_index + offset for offset in (1, -1, 2, -2))
        if 0 <= page_index < len(pages) and all(word in pages.get_text(page_index) for word in long_words)
        for other_line in merge_cells_into_lines(
            [cell for cell in pages.get_cells(page_index) if abs(cell.y - line.y) < line.font_size]
        )
    )


def has_heading_style(line: TextLine, body_font_size: float) -> bool:
    """Return whether `line` is formatted as a heading relative to `body_font_size` (points)."""
    # OCR may report a slightly larger font size for a line of body text.
    if line.font_size > LARGE_HEADING_FONT_RATIO * body_font_size or (
        line.font_size > _SMALL_HEADING_FONT_RATIO * body_font_size
        and len(line.text) < _MAX_ENLARGED_HEADING_LENGTH
        and line.text[-1] != "."
    ):
        return True
    is_short_phrase = (
        len(line.text) < _MAX_BOLD_HEADING_LENGTH
        and line.text[-1] not in ".,;-"
        and not line.text[0].islower()
    )
    is_short_phrase = is_short_phrase and "=" not in line.text
    # The wrapped end of a DOI, an ISBN or a report number also has no lowercase letter.
    is_uppercase = line.text.isupper() and 2 * sum(map(str.isalpha, line.text)) > len(line.text) > 5
    return (
        is_short_phrase
        and line.font_size > _MIN_HEADING_FONT_RATIO * body_font_size
        and (line.is_bold or is_uppercase)
    )
