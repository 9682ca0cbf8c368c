"""Extract the characters of a page, using bounding boxes to repair accents and letter spacing."""

import ctypes
import re
import sys
from functools import cache
from itertools import islice, pairwise
from statistics import median_low
from typing import Any

import pypdfium2.raw as raw

from ml_core.pdf.text_repair import COMBINING_ACCENTS, compose_accent

# A full page in small print has about 10,000.
MAX_PAGE_CHARACTERS = 40_000
# PDFium's marker for a line-end hyphen, after which it omits the line break.
LINE_END_HYPHEN = "\ufffe"
# Placeholder for a deleted character, which preserves the indices of the others.
DELETED_CHARACTER = "\u200b"

_DETACHED_ACCENT_PATTERN = re.compile(f"[{''.join(COMBINING_ACCENTS)}]")
_LETTER_SPACED_PATTERN = re.compile(r"(?<!\S)(?:[^\s.]{1,2} {1,3}){5,}+(?:[^\s.]{1,2}(?!\S))?")
# Every match of the pattern above contains one of this pattern, which its literal start makes faster.
_SPACED_LETTER_HINT_PATTERN = re.compile(r" [^\s.]{1,2} {1,3}[^\s.]{1,2} {1,3}[^\s.]{1,2} ")
# PDFium may list an accent this many characters away from its letter.
_MAX_ACCENT_DISTANCE = 100

_MAX_ACCENTS_PER_PAGE = 400
_MAX_ACCENT_DEPTH_RATIO = 0.6
_MAX_ACCENT_HEIGHT_RATIO = 0.8
_MAX_LETTER_GAP_RATIO = 0.35
_MIN_SPACED_LETTER_COUNT = 4
_MIN_SPACED_LETTER_RATIO = 0.6
_WORD_GAP_HEIGHT_RATIO = 0.12


def extract_page_text(text_page: Any) -> str:
    """Return the text of `text_page`. String indices equal PDFium's character indices."""
    text = _read_raw_text(text_page).replace("\r\n", " \n").replace("\x02", LINE_END_HYPHEN)
    if _DETACHED_ACCENT_PATTERN.search(text):
        text = _attach_accents(text_page, text)
    if not _SPACED_LETTER_HINT_PATTERN.search(text):
        return text
    return _LETTER_SPACED_PATTERN.sub(
        lambda spaced_match: _collapse_letter_spacing(text_page, spaced_match), text
    )


def _read_raw_text(text_page: Any) -> str:
    character_count = min(raw.FPDFText_CountChars(text_page), MAX_PAGE_CHARACTERS)
    if character_count <= 0:
        return ""
    buffer = (ctypes.c_ushort * (2 * character_count + 1))()
    written_count = raw.FPDFText_GetText(text_page, 0, character_count, buffer) - 1
    text = bytes(buffer)[: 2 * written_count].decode("utf-16-le", "replace")
    if len(text) == written_count == character_count:
        return text
    # FPDFText_GetText omits some control codes, which old TeX fonts use for ligatures.
    return "".join(
        chr(min(raw.FPDFText_GetUnicode(text_page, index), sys.maxunicode))
        for index in range(character_count)
    )


def _attach_accents(text_page: Any, text: str) -> str:
    """Combine each detached accent with the letter whose bounding box it overlaps."""
    coordinates = [ctypes.c_double() for _ in range(4)]

    @cache
    def get_box(index: int) -> tuple[float, ...]:
        raw.FPDFText_GetCharBox(text_page, index, *coordinates)
        return tuple(coordinate.value for coordinate in coordinates)

    def is_base_letter(letter_index: int, accent_index: int) -> bool:
        # Code 16 is TeX's dotless i.
        if (
            not 0 <= letter_index < len(text)
            or text[letter_index] in COMBINING_ACCENTS
            or not (text[letter_index].isalpha() or text[letter_index] == "\x10")
        ):
            return False
        left, right, bottom, top = get_box(letter_index)
        x, y = sum(get_box(accent_index)[:2]) / 2, sum(get_box(accent_index)[2:]) / 2
        return (
            left < x < right
            and bottom - (top - bottom) * _MAX_ACCENT_DEPTH_RATIO
            < y
            < top + (top - bottom) * _MAX_ACCENT_HEIGHT_RATIO
        )

    output_characters = list(text)
    for accent_match in islice(_DETACHED_ACCENT_PATTERN.finditer(text), _MAX_ACCENTS_PER_PAGE):
        accent_index = accent_match.start()
        nearby_indices = (
            accent_index + distance * direction
            for distance in range(1, _MAX_ACCENT_DISTANCE)
            for direction in (1, -1)
        )
        letter_index = next((index for index in nearby_indices if is_base_letter(index, accent_index)), None)
        if letter_index is None:
            continue
        output_characters[letter_index], output_characters[accent_index] = (
            compose_accent(output_characters[letter_index], accent_match[0]),
            DELETED_CHARACTER,
        )
        # PDFium inserts spaces around the accent, even inside a word.
        previous_index = len(text[:accent_index].rstrip()) - 1
        next_index = len(text) - len(text[accent_index + 1 :].lstrip())
        if previous_index >= 0 and next_index < len(text):
            _, _, bottom, top = get_box(letter_index)
            if (
                -2
                < get_box(next_index)[0] - get_box(previous_index)[1]
                < _MAX_LETTER_GAP_RATIO * (top - bottom) + 0.5
            ):
                output_characters[previous_index + 1 : next_index] = DELETED_CHARACTER * (
                    next_index - previous_index - 1
                )
    return "".join(output_characters)


def _collapse_letter_spacing(text_page: Any, spaced_match: re.Match[str]) -> str:
    """Join S P A C E D  O U T letters into words, keeping only the wider gaps as spaces."""
    output_characters = list(spaced_match[0])
    if sum(len(word) == 1 and word.isalpha() for word in spaced_match[0].split()) < max(
        _MIN_SPACED_LETTER_COUNT, _MIN_SPACED_LETTER_RATIO * len(spaced_match[0].split())
    ):
        return spaced_match[0]
    boxes = {
        index: raw.FS_RECTF()
        for index, character in enumerate(output_characters)
        if character not in (" ", DELETED_CHARACTER)
    }
    for index, box in boxes.items():
        raw.FPDFText_GetLooseCharBox(text_page, spaced_match.start() + index, box)
    gaps = {
        (left_index, right_index): boxes[right_index].left - boxes[left_index].right
        for left_index, right_index in pairwise(boxes)
        if right_index > left_index + 1
    }
    min_word_gap = median_low(gaps.values() or [0]) + _WORD_GAP_HEIGHT_RATIO * median_low(
        box.top - box.bottom for box in boxes.values()
    )
    for (left_index, right_index), gap in gaps.items():
        if gap < min_word_gap:
            output_characters[left_index + 1 : right_index] = DELETED_CHARACTER * (
                right_index - left_index - 1
            )
    return "".join(output_characters)
