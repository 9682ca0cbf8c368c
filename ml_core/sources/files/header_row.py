"""Find the headings in a grid of cells, including merged headings and headings over two rows."""

from collections import Counter
from collections.abc import Iterable, Sequence

from ml_core.sources.files.fields import IDENTIFYING_FIELDS, NAME_FIELDS, ROLE_FIELDS
from ml_core.sources.files.headings import MAX_HEADING_LENGTH, is_qualifier, map_heading_to_field

MAX_COLUMN_COUNT = 500
HEADER_SEARCH_ROW_COUNT = 50
# Under a role's merged heading, these describe the holder of that role.
_PERSON_DETAIL_FIELDS = (*NAME_FIELDS, "title", "titles", "email", None)


def is_filled(cell: object) -> bool:
    """Return True if `cell` holds anything but white space."""
    return cell is not None and (not isinstance(cell, str) or bool(cell.strip()))


def score_header_row(cells: Sequence[object]) -> tuple[bool, int]:
    """Return whether `cells` name an identifying field, and how many fields they name."""
    fields = {map_heading_to_field(cell) for cell in cells[:MAX_COLUMN_COUNT] if isinstance(cell, str)} - {
        None
    }
    is_identifying = not fields.isdisjoint(IDENTIFYING_FIELDS)
    return is_identifying, len(fields) if is_identifying or len(fields) > 1 else 0


def find_headings(rows: Sequence[Sequence[object]]) -> tuple[int, list[str]] | None:
    """Return the index of the last header row among the non-empty `rows` and the headings, or None."""
    scores = [score_header_row(cells) for cells in rows]
    if not any(field_count for _, field_count in scores):
        return _find_unknown_headings(rows)
    header_index = scores.index(max(scores))
    for upper_index in (header_index - 1, header_index):
        if 0 <= upper_index < len(rows) - 1:
            upper, lower = _to_texts(rows[upper_index]), _to_texts(rows[upper_index + 1])
            is_lower_header = upper_index < header_index or all(
                text in upper or is_qualifier(text) or map_heading_to_field(text) for text in lower
            )
            if is_lower_header and (headings := _join_header_rows(upper, lower)):
                return upper_index + 1, headings
    return header_index, _to_texts(rows[header_index])


def _to_texts(cells: Sequence[object]) -> list[str]:
    return [
        " ".join(str(cell)[: 2 * MAX_HEADING_LENGTH].split()) if is_filled(cell) else ""
        for cell in cells[:MAX_COLUMN_COUNT]
    ]


def _find_unknown_headings(rows: Sequence[Sequence[object]]) -> tuple[int, list[str]] | None:
    """Take the first of the widest rows, if it has several cells and all of them can be headings."""
    widths = [sum(map(is_filled, cells)) for cells in rows]
    if max(widths, default=0) < 2:
        return None
    header_index = widths.index(max(widths))
    texts = _to_texts(rows[header_index])
    are_headings = all(len(text) <= MAX_HEADING_LENGTH and text[0].isalpha() for text in texts if text)
    return (header_index, texts) if are_headings else None


def _join_header_rows(upper: list[str], lower: list[str]) -> list[str] | None:
    """Prefix each cell of `lower` with the role above it. Return None if no role spans two columns."""
    if len(set(upper) - {""}) < 2:
        return None
    width = max(len(upper), len(lower))
    upper, lower = (texts + [""] * (width - len(texts)) for texts in (upper, lower))
    headings, group, previous_group, has_span = [], "", "", False
    for upper_text, lower_text in zip(upper, lower, strict=True):
        # Saved as CSV, a merged heading is followed by empty cells.
        group = upper_text or previous_group
        is_detail = (
            lower_text not in ("", group)
            and map_heading_to_field(group) in ROLE_FIELDS
            and map_heading_to_field(lower_text) in _PERSON_DETAIL_FIELDS
        )
        has_span = has_span or (group == previous_group and lower_text not in ("", group))
        headings.append(f"{group} {lower_text}" if is_detail else lower_text or upper_text)
        previous_group = group if lower_text and map_heading_to_field(group) in ROLE_FIELDS else ""
    return headings if has_span else None


def make_headings_unique(headings: Iterable[str]) -> tuple[str, ...]:
    """Number repeated headings as "Name (2)", and name a column without a heading by position, as "#3"."""
    counts: Counter[str] = Counter()
    unique_headings = []
    for column_number, heading in enumerate(headings, 1):
        counts[heading.casefold()] += 1
        count = counts[heading.casefold()]
        unique_headings.append(
            f"#{column_number}" if not heading else heading if count == 1 else f"{heading} ({count})"
        )
    return tuple(unique_headings)
