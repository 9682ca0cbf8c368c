"""Repair the cells of a page that has drop capitals or line numbers."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise

from ml_core.pdf.layout import TextLine, merge_cells_into_lines

_DROP_CAPITAL_PATTERN = re.compile(r"[„“\"»]?[A-ZÀ-Þ]")
_LEADING_NUMBER_PATTERN = re.compile(r"^(\d{1,5})(?: |$)")
_TRAILING_NUMBER_PATTERN = re.compile(r"(?:^| )(\d{1,5})$")

# `_EM` values are multiples of the font size.
_MIN_DROP_CAPITAL_FONT_RATIO = 1.7
_MAX_DROP_CAPITAL_GAP_EM = 2
_MIN_PROSE_SPACE_COUNT = 3
_MIN_CONSECUTIVE_LINE_COUNT = 4
# Word also counts empty lines.
_MAX_NUMBER_INCREMENT = 3
_MIN_LOWERCASE_START_RATIO = 0.2
_SPARSE_NUMBER_INTERVAL = 5
_MIN_OUTDENT_EM = 0.8


def attach_drop_capitals(cells: list[TextLine], count_word: Callable[[str], int]) -> list[TextLine]:
    """Prepend each drop capital to the first line beside it.

    `count_word` returns a word's frequency in the document, which distinguishes "A new" from "A nalysis".
    """
    for capital in [cell for cell in cells if _DROP_CAPITAL_PATTERN.fullmatch(cell.text)]:
        adjacent_lines = [
            cell
            for cell in cells
            if capital.font_size > _MIN_DROP_CAPITAL_FONT_RATIO * cell.font_size
            and abs(cell.left - capital.right) < _MAX_DROP_CAPITAL_GAP_EM * cell.font_size
            and -cell.font_size / 2 < capital.y - cell.y < capital.font_size - cell.font_size / 2
            and cell.text.count(" ") >= _MIN_PROSE_SPACE_COUNT
        ]
        if adjacent_lines:
            first_line = min(adjacent_lines, key=lambda cell: cell.y)
            word = re.split(r"\W", first_line.text, maxsplit=1)[0]
            is_own_word = (
                capital.text[-1] in "AI" and count_word(word) > 1 and not count_word(capital.text[-1] + word)
            )
            text = f"{capital.text}{' ' * is_own_word}{first_line.text}"
            cells = [
                replace(cell, text=text) if cell is first_line else cell
                for cell in cells
                if cell is not capital
            ]
    return cells


def remove_line_numbers(cells: list[TextLine]) -> list[TextLine]:
    """Remove the line numbers in the left or right margin from `cells`, which are in reading order."""
    lines = merge_cells_into_lines(cells)
    for pattern, edge in ((_LEADING_NUMBER_PATTERN, "left"), (_TRAILING_NUMBER_PATTERN, "right")):
        numbers = {
            index: int(number_match[1])
            for index, line in enumerate(lines)
            if line.text[0 if edge == "left" else -1].isdigit()
            and (number_match := pattern.search(line.text))
        }
        indices = _find_consecutive_numbers(lines, numbers, pattern) or _find_sparse_numbers(
            lines, numbers, edge
        )
        if indices:
            stripped_cells = (
                replace(cell, text=pattern.sub("", cell.text))
                if any(
                    getattr(cell, edge) == getattr(lines[index], edge) and cell.is_in_same_row(lines[index])
                    for index in indices
                )
                else cell
                for cell in cells
            )
            return [cell for cell in stripped_cells if cell.text]
    return cells


def _find_consecutive_numbers(
    lines: list[TextLine], numbers: dict[int, int], pattern: re.Pattern[str]
) -> set[int]:
    """Return the indices of adjacent lines with ascending `numbers`, if sentences continue across them."""
    indices = {
        index
        for upper, lower in pairwise(numbers)
        if lower == upper + 1 and 0 < numbers[lower] - numbers[upper] <= _MAX_NUMBER_INCREMENT
        for index in (upper, lower)
    }
    # The entries of a list or a table of contents start with a capital.
    texts = [pattern.sub("", lines[index].text) for index in indices]
    lowercase_count = sum(text[:1].islower() and text.count(" ") >= _MIN_PROSE_SPACE_COUNT for text in texts)
    is_prose = lowercase_count >= _MIN_LOWERCASE_START_RATIO * len(indices)
    return indices if is_prose and len(indices) >= _MIN_CONSECUTIVE_LINE_COUNT else set()


def _find_sparse_numbers(lines: list[TextLine], numbers: dict[int, int], edge: str) -> set[int]:
    """Return the indices of lines whose `numbers` protrude at `edge`, if only every fifth line has one."""
    sign = 1 if edge == "right" else -1
    text_edges = [
        sign * getattr(line, edge)
        for index, line in enumerate(lines)
        if index not in numbers and line.text.count(" ") >= _MIN_PROSE_SPACE_COUNT
    ]
    if len(text_edges) < _MIN_CONSECUTIVE_LINE_COUNT:
        return set()
    indices = {
        index
        for index in numbers
        if sign * getattr(lines[index], edge) - max(text_edges) > _MIN_OUTDENT_EM * lines[index].font_size
        and " " in lines[index].text
    }
    return set() if any(numbers[index] % _SPARSE_NUMBER_INTERVAL for index in indices) else indices
