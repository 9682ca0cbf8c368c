"""Group the cells of a sheet by field, join split names, and combine the rows of one thesis."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from ml_core.common.errors import UserError
from ml_core.domain.records import Submission
from ml_core.sources.files.cells import MAX_NAME_LENGTH, RowParser, SheetRow, normalize_cell_text
from ml_core.sources.files.column_mapping import Column, MappingOrigin
from ml_core.sources.files.column_values import iter_cell_texts
from ml_core.sources.files.fields import (
    ABSTRACT_FIELDS,
    FIRST_NAME_SUFFIX,
    IGNORE,
    NAME_FIELDS,
    ROLE_FIELDS,
    STAFF_ROLE_FIELDS,
)
from ml_core.sources.files.header_row import is_filled
from ml_core.sources.files.headings import find_excluding_role
from ml_core.sources.files.sheets import Sheet

# The pseudo-field of the cells in which a name has no known role.
_UNASSIGNED = "unassigned"
_TEXT_FIELDS = ("title", *ABSTRACT_FIELDS, "keywords", "references")
_STUDENT_FIELDS = ("student_id", "student", "authors", *NAME_FIELDS)
_IDENTITY_FIELDS = ("title", *ABSTRACT_FIELDS, *_STUDENT_FIELDS, "year", "date", "degree", "exam_date")
_MAX_NAME_PART_WORDS = 3
# Keeps combining linear if thousands of rows repeat one thesis.
_MAX_COMPARED_CELLS = 100
_LETTER_PATTERN = re.compile(r"[^\W\d_]")


def build_rows(sheet: Sheet, columns: Sequence[Column], *, keep_unassigned: bool) -> list[SheetRow]:
    """Return one row per record. With `keep_unassigned`, `collect_unassigned_text` can be used on them."""
    first_name_headings = _pair_name_columns(columns)
    targets = [
        (column.heading, column.field.removesuffix(FIRST_NAME_SUFFIX))
        for column in columns
        if column.field and column.field != IGNORE and column.heading not in first_name_headings.values()
    ]
    unassigned_headings = [column.heading for column in columns if keep_unassigned and _is_unassigned(column)]
    adjacent_headings = [
        (left.heading, right.heading)
        for left, right in pairwise(columns)
        if keep_unassigned and {left.field, right.field} <= {None, *NAME_FIELDS}
    ]
    rows = []
    for row in sheet.rows:
        cells = row.cells
        if first_name_headings:
            cells = {**cells} | {
                heading: _join_name(cells.get(first_name_heading), cells.get(heading))
                for heading, first_name_heading in first_name_headings.items()
            }
        cells_by_field: dict[str, list[object]] = {}
        for heading, field in targets:
            if heading in cells:
                cells_by_field.setdefault(field, []).append(cells[heading])
        if keep_unassigned:
            cells_by_field[_UNASSIGNED] = [
                *map(cells.get, unassigned_headings),
                *_iter_split_names(cells, adjacent_headings),
            ]
        rows.append(SheetRow(row.location, cells_by_field, row.error_message))
    has_roles = any(field in STAFF_ROLE_FIELDS for _, field in targets)
    return _combine_thesis_rows(rows) if has_roles or unassigned_headings else rows


def _is_unassigned(column: Column) -> bool:
    field = (column.field or "").removesuffix(FIRST_NAME_SUFFIX)
    if field in _TEXT_FIELDS:
        # A column of remarks can be mistaken for a title or an abstract.
        return column.origin == MappingOrigin.VALUES
    return field not in (IGNORE, "supervisors", "assistants", "committee")


def _iter_split_names(cells: Mapping[str, object], heading_pairs: list[tuple[str, str]]) -> Iterator[str]:
    """Join adjacent short cells without a known role, because they can be the two parts of a name."""
    for headings in heading_pairs:
        parts = [cell.strip() for heading in headings if isinstance(cell := cells.get(heading), str)]
        if len(parts) == 2 and all(
            part[:1].isalpha() and len(part) < MAX_NAME_LENGTH and part.count(" ") < _MAX_NAME_PART_WORDS
            for part in parts
        ):
            yield " ".join(parts)


def _pair_name_columns(columns: Sequence[Column]) -> dict[str, str]:
    """Map the heading of each column of family names to that of its given names."""
    pairs = {}
    for role in ROLE_FIELDS:
        family_indices, given_indices = (
            [index for index, column in enumerate(columns) if column.field == field]
            for field in (role, role + FIRST_NAME_SUFFIX)
        )
        is_one_to_one = len(family_indices) == len(given_indices)
        for given_index in given_indices[: len(family_indices)]:
            distances = [0 if is_one_to_one else abs(index - given_index) for index in family_indices]
            family_index = family_indices.pop(distances.index(min(distances)))
            pairs[columns[family_index].heading] = columns[given_index].heading
    return pairs


def _join_name(given_cell: object, family_cell: object) -> object:
    try:
        given_text, family_text = normalize_cell_text(given_cell), normalize_cell_text(family_cell)
    except UserError:
        # `RowParser` raises the same error for this row alone.
        return [given_cell, family_cell]
    given_names, family_names = (re.split(r"\s*[;\n|]+\s*", text) for text in (given_text, family_text))
    if not given_text or len(given_names) != len(family_names):
        return family_text
    return "; ".join(
        family if f" {given} " in f" {family} " and given != family else f"{given} {family}".strip()
        for given, family in zip(given_names, family_names, strict=True)
    )


def _combine_thesis_rows(rows: list[SheetRow]) -> list[SheetRow]:
    """Combine the rows that list one thesis once per supervisor or examiner."""
    combined_rows: list[SheetRow] = []
    first_rows: dict[tuple[str, ...], SheetRow] = {}
    previous_row: SheetRow | None = None
    for row in rows:
        cells = row.cells_by_field
        filled_fields = {field for field, values in cells.items() if any(map(is_filled, values))}
        has_text = not filled_fields.isdisjoint(("title", *ABSTRACT_FIELDS))
        first_row = None
        if row.error_message is None and has_text:
            # Beside a student number, an id may only count the rows.
            fields = _IDENTITY_FIELDS if "student_id" in filled_fields else ("id", *_IDENTITY_FIELDS)
            identity = tuple(str(cell).strip() for field in fields for cell in cells.get(field, [None]))
            first_row = first_rows.setdefault(identity, row)
            is_identified = first_row is previous_row or not filled_fields.isdisjoint(
                ("id", *_STUDENT_FIELDS)
            )
            if first_row is row or not is_identified or _get_people(first_row) == _get_people(row):
                first_rows[identity], first_row = row, None
        elif row.error_message is None and _is_continuation(row, filled_fields, previous_row):
            first_row = previous_row
        if first_row is None:
            combined_rows.append(row)
        else:
            for field in filled_fields.difference(_IDENTITY_FIELDS):
                first_cells = first_row.cells_by_field.setdefault(field, [])
                first_cells += [
                    cell for cell in cells[field] if cell not in first_cells[:_MAX_COMPARED_CELLS]
                ]
        previous_row = first_row or row
    return combined_rows


def _get_people(row: SheetRow) -> list[list[object] | None]:
    return [row.cells_by_field.get(field) for field in (*STAFF_ROLE_FIELDS, _UNASSIGNED)]


def _is_continuation(row: SheetRow, filled_fields: set[str], previous_row: SheetRow | None) -> bool:
    """Return True if `row` only adds people to `previous_row`, as merged cells do when saved as CSV."""
    return (
        previous_row is not None
        # A row of only names is a guess, which is safe for a board but would be false evidence in the pool.
        and (_UNASSIGNED in row.cells_by_field or not filled_fields.isdisjoint(("id", *_STUDENT_FIELDS)))
        and not filled_fields.isdisjoint((*STAFF_ROLE_FIELDS, _UNASSIGNED))
        and all(
            field in (*STAFF_ROLE_FIELDS, _UNASSIGNED)
            or row.cells_by_field[field][:1] == previous_row.cells_by_field.get(field, [])[:1]
            for field in filled_fields
        )
    )


def collect_unassigned_text(row: RowParser, submission: Submission) -> tuple[str, ...]:
    """Return the texts of `row` that can name someone whose role is not known to allow a seat."""
    texts = [text for cell in row.get_cells(_UNASSIGNED) for text in iter_cell_texts(cell)]
    # Parsing drops remarks and authority keys, which can hide a further name or contradict the role.
    for role in ("supervisors", "assistants", "committee"):
        for text in (text for cell in row.get_cells(role) for text in iter_cell_texts(cell)):
            if role == "committee":
                texts += filter(find_excluding_role, re.split(r"[;\n|]", text))
            elif "::" in text:
                texts.append(text)
            else:
                texts += re.findall(r"\(([^()]* [^()]*)\)", text)
    student_texts = {
        *submission.authors,
        *(row.get_texts("authors") or row.get_texts("student")),
        *(" ".join(reversed(name.split())) for name in submission.authors),
        *(word for name in submission.authors for word in name.split()),
    }
    known_texts = {*student_texts, submission.chair}
    lines = (" ".join(text.split()) for text in texts if text not in known_texts)
    return tuple(dict.fromkeys(filter(_LETTER_PATTERN.search, lines)))
