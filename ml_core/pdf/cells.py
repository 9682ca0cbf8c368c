"""Split the text of a page into cells with positions and font attributes."""

import ctypes
import math
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import pypdfium2.raw as raw

from ml_core.pdf.glyphs import DELETED_CHARACTER, LINE_END_HYPHEN
from ml_core.pdf.layout import TextLine
from ml_core.pdf.text_repair import repair_text

_ROW_PATTERN = re.compile(f"[^\n{LINE_END_HYPHEN}]+{LINE_END_HYPHEN}?")
_WORD_PATTERN = re.compile(f"[^ \t\xa0{DELETED_CHARACTER}][^ \t\xa0]*")
# A capitalized word whose last letters may be affiliation marks, as in "Rotha,b".
_MARKED_WORD_PATTERN = re.compile(r"(?<!\w)[A-ZÀ-Þ][^\W\d_]+?([a-h](?:,[a-h\d])*)(?=[,;*]?(?: |$))")
_BOLD_FONT_PATTERN = re.compile(rb"bold|black|demi|medi|bx|cmb", re.IGNORECASE)
# The horizontal gap that separates two table cells, in multiples of the font size.
_MIN_CELL_GAP_EM = 1.9
# Title pages are tabular. On later pages a long line is prose, so per-word measurement is skipped.
TABULAR_PAGE_COUNT = 8

# `_EM` values are multiples of the font size.
_FONT_NAME_BUFFER_BYTES = 128
_MAX_TABULAR_ROW_WORDS = 8
_UPRIGHT_TEXT_WEIGHT = 20
_MAX_STAMP_CELLS = 4
_ANGLE_STEP_DEGREES = 10
_MAX_BASELINE_SHIFT_EM = 0.9
_MIN_SUPERSCRIPT_RISE_EM = 0.2


# The angle, rounded to 10 degrees because scans are skewed, the font size and the bold flag.
type _WordStyle = tuple[int, float, bool]


class CellExtractor:
    """An extractor of one page's cells, in coordinates rotated so that text runs left to right."""

    def __init__(self, page: Any, text_page: Any, page_index: int, ligature_table: dict[int, str]) -> None:
        self._ligature_table = ligature_table
        self._page_box = raw.FS_RECTF()
        raw.FPDF_GetPageBoundingBox(page, self._page_box)
        self._page_rotation = 90 * raw.FPDFPage_GetRotation(page)
        self._text_page = text_page
        self._page_index = page_index
        self._matrix, self._box = raw.FS_MATRIX(), raw.FS_RECTF()
        self._x, self._y = ctypes.c_double(), ctypes.c_double()
        self._styles: dict[tuple[int, int], _WordStyle] = {}
        self._font_name = ctypes.create_string_buffer(_FONT_NAME_BUFFER_BYTES)

    def extract_cells(self, text: str, has_form_fields: bool) -> list[TextLine]:
        cells_by_angle: dict[int, list[TextLine]] = {}
        weight_by_angle: Counter[int] = Counter()
        row_spans = [row.span() for row in _ROW_PATTERN.finditer(text)]
        if has_form_fields:
            row_spans = [span for row_span in row_spans for span in self._split_at_jumps(text, *row_span)]
        for row_start, row_end in row_spans:
            if word_spans := self._split_into_words(text, row_start, row_end):
                angle, font_size, _ = self._get_word_style(
                    text, max(word_spans, key=lambda span: span[1] - span[0])
                )
                cells_by_angle.setdefault(angle, []).extend(
                    self._split_row_into_cells(text, word_spans, angle, font_size)
                )
                weight_by_angle[angle] += (row_end - row_start) * (
                    _UPRIGHT_TEXT_WEIGHT if angle in (0, self._page_rotation) else 1
                )
        # Text at another angle is a watermark or a library's stamp, also on a page that is otherwise blank.
        main_angles = [
            angle
            for angle, _ in weight_by_angle.most_common()
            if angle in (0, self._page_rotation) or len(cells_by_angle[angle]) > _MAX_STAMP_CELLS
        ][:1]
        return [line for angle in main_angles for line in cells_by_angle[angle] if line.text]

    def _split_into_words(self, text: str, start: int, end: int) -> list[tuple[int, int]]:
        """Return the spans of a row's words, or one span for a line of prose."""
        row = text[start:end]
        if self._page_index >= TABULAR_PAGE_COUNT and len(row.split()) > _MAX_TABULAR_ROW_WORDS:
            first_word = _WORD_PATTERN.search(row)
            return [(start + first_word.start(), start + len(row.rstrip(" \t\xa0")))] if first_word else []
        return [word.span() for word in _WORD_PATTERN.finditer(text, start, end)]

    def _split_at_jumps(self, text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
        """Split a row where its position jumps, because PDFium puts no separator between form fields."""
        previous_box = None
        for index in range(start, end):
            if text[index] not in (" ", DELETED_CHARACTER):
                box = raw.FS_RECTF()
                raw.FPDFText_GetLooseCharBox(self._text_page, index, box)
                if previous_box and (
                    math.dist((box.left, box.bottom), (previous_box.right, previous_box.bottom))
                    > box.top - box.bottom
                ):
                    yield start, index
                    start = index
                previous_box = box
        yield start, end

    def _get_word_style(self, text: str, word_span: tuple[int, int]) -> _WordStyle:
        if word_span not in self._styles:
            self._styles[word_span] = self._read_word_style(text, word_span)
        return self._styles[word_span]

    def _read_word_style(self, text: str, word_span: tuple[int, int]) -> _WordStyle:
        # Its first letter may be a large initial, and its last a footnote mark.
        index = (word_span[0] + word_span[1] - 1) // 2
        index = next(
            (
                candidate_index
                for candidate_index in range(index, word_span[1])
                if text[candidate_index] not in (" ", DELETED_CHARACTER)
            ),
            word_span[0],
        )
        matrix = self._matrix
        raw.FPDFText_GetMatrix(self._text_page, index, matrix)
        angle = (
            round(math.degrees(math.atan2(matrix.b, matrix.a)) / _ANGLE_STEP_DEGREES)
            * _ANGLE_STEP_DEGREES
            % 360
        )
        font_size = abs(raw.FPDFText_GetFontSize(self._text_page, index)) * math.hypot(matrix.c, matrix.d)
        self._font_name.value = b""
        raw.FPDFText_GetFontInfo(self._text_page, index, self._font_name, len(self._font_name), None)
        return angle, max(round(font_size, 1), 1.0), bool(_BOLD_FONT_PATTERN.search(self._font_name.value))

    def _split_row_into_cells(
        self, text: str, word_spans: list[tuple[int, int]], angle: int, font_size: float
    ) -> Iterator[TextLine]:
        cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
        page_box = self._page_box
        edges = [
            x * sin - y * cos
            for x in (page_box.left, page_box.right)
            for y in (page_box.top, page_box.bottom)
        ]
        top, height = min(edges), max(max(edges) - min(edges), 1)

        def get_origin(index: int) -> tuple[float, float]:
            raw.FPDFText_GetCharOrigin(self._text_page, index, self._x, self._y)
            x, y = self._x.value, self._y.value
            return x * cos + y * sin, x * sin - y * cos - top

        def get_right_edge(index: int) -> float:
            box = self._box
            raw.FPDFText_GetLooseCharBox(self._text_page, index, box)
            return float(max(box.left * cos, box.right * cos) + max(box.top * sin, box.bottom * sin))

        def remove_superscript(word_match: re.Match[str]) -> str:
            index = cell_start + word_match.start(1)
            is_raised = get_origin(index - 1)[1] - get_origin(index)[1] > _MIN_SUPERSCRIPT_RISE_EM * font_size
            return word_match[0].removesuffix(word_match[1]) if is_raised else word_match[0]

        def build_cell() -> TextLine:
            cell_text = text[cell_start:cell_end]
            if self._page_index < TABULAR_PAGE_COUNT:
                cell_text = _MARKED_WORD_PATTERN.sub(remove_superscript, cell_text)
            cell_text = repair_text(cell_text.replace(LINE_END_HYPHEN, "-").translate(self._ligature_table))
            _, cell_font_size, is_bold = self._get_word_style(text, longest_span)
            return TextLine(
                cell_text, self._page_index, left, right, baseline, cell_font_size, is_bold, height
            )

        cell_start = cell_end = word_spans[0][0]
        left, baseline = get_origin(cell_start)
        right, longest_span = left, word_spans[0]
        for start, end in word_spans:
            x, y = get_origin(start)
            # A drop capital that is joined to its word has a lower baseline than the rest of the line.
            if start == word_spans[0][0] and text[start : start + 2].isalpha():
                second_y = get_origin(start + 1)[1]
                if y - second_y > _MAX_BASELINE_SHIFT_EM * font_size:
                    y = baseline = second_y
            if (
                x - right > _MIN_CELL_GAP_EM * font_size
                or abs(y - baseline) > _MAX_BASELINE_SHIFT_EM * font_size
            ):
                yield build_cell()
                cell_start, left, longest_span, baseline = start, x, (start, end), y
            elif end - start > longest_span[1] - longest_span[0]:
                longest_span, baseline = (start, end), y
            cell_end = end
            right = get_right_edge(start + len(text[start:end].rstrip(DELETED_CHARACTER)) - 1)
        yield build_cell()
