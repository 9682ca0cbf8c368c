"""Read a file as sheets of headings and uninterpreted cells."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ml_core.common.errors import UserError
from ml_core.common.messages import Message
from ml_core.sources.files.header_row import (
    HEADER_SEARCH_ROW_COUNT,
    MAX_COLUMN_COUNT,
    find_headings,
    is_filled,
    make_headings_unique,
    score_header_row,
)
from ml_core.sources.files.text_decoding import (
    MAX_CELL_COUNT,
    MAX_FILE_SIZE_MB,
    MAX_ROW_COUNT,
    create_size_limit_error,
    create_unreadable_error,
    read_bytes,
    read_text,
)
from ml_core.sources.files.workbooks import read_worksheets

TABLE_SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".xlsx", ".xlsm")
_DELIMITER_SAMPLE_LENGTH = 200_000
_DELIMITERS = ";\t,|"

csv.field_size_limit(MAX_FILE_SIZE_MB * 10**6)


@dataclass(frozen=True, slots=True)
class RawRow:
    """The cells of a row by heading. A JSON object has only the keys that it states."""

    location: Message
    cells: Mapping[str, object]
    error_message: Message | None = None


@dataclass(frozen=True, slots=True)
class Sheet:
    """A table with unique `headings`. They are empty if no header row was found."""

    label: str
    headings: tuple[str, ...]
    rows: list[RawRow]


def read_sheets(path: Path, max_rows: int | None = None) -> list[Sheet]:
    """Read the first `max_rows` rows, or all, of each non-empty sheet.

    The format is detected from the content, as suffixes can be wrong.
    """
    data = read_bytes(path)
    if data.startswith(b"PK\x03\x04"):
        sheets = [
            _parse_grid(worksheet.grid, worksheet.label, spans_by_row=worksheet.spans_by_row)
            for worksheet in read_worksheets(path, data, max_rows)
            if any(worksheet.grid)
        ]
        if not any(sheet.headings for sheet in sheets):
            raise create_missing_header_error(path.name)
        return sheets
    if data.startswith((b"\xd0\xcf\x11\xe0", b"%PDF")):
        raise create_unreadable_error(path)
    try:
        text = read_text(data)
    except UserError as error:
        raise create_unreadable_error(path) from error
    del data
    if not text or text.isspace():
        raise UserError("{file} is empty.", file=path.name)
    # Counting scans the whole text, which a read of its start can omit unless its lines are very long.
    counted_text = text if max_rows is None or text.count("\n", 0, MAX_CELL_COUNT) < max_rows else ""
    if counted_text.count("\n") > MAX_ROW_COUNT or sum(map(counted_text.count, _DELIMITERS)) > MAX_CELL_COUNT:
        raise create_size_limit_error(path)
    is_json = path.suffix.lower() in (".jsonl", ".ndjson", ".json") or re.match(r'[\s\[]*\{\s*"', text)
    return [_read_json(path, text, max_rows) if is_json else _read_csv(path, text, max_rows)]


def create_missing_header_error(file_name: str) -> UserError:
    """Create the error for a file without a column that identifies its rows."""
    return UserError(
        "{file} has no row of headings. It needs a column named Title, Abstract or Name "
        "(Titel, Kurzfassung, Name).",
        file=file_name,
    )


def _read_json(path: Path, text: str, max_rows: int | None) -> Sheet:
    rows = []
    for line_number, item in islice(_iter_json_items(path, text), max_rows):
        location = Message("{file}, line {line}", file=path.name, line=line_number)
        rows.append(
            RawRow(location, item)
            if isinstance(item, dict)
            else RawRow(location, {}, Message("This is not a complete JSON object."))
        )
    headings = dict.fromkeys(key for row in rows for key in row.cells)
    return Sheet(path.name, tuple(islice(headings, MAX_COLUMN_COUNT)), rows)


def _iter_json_items(path: Path, text: str) -> Iterator[tuple[int, object]]:
    # Try a single JSON document first, then JSON Lines.
    if (document := _try_parse_json(text)) is not None:
        if isinstance(document, list) and len(document) > MAX_ROW_COUNT:
            raise create_size_limit_error(path)
        yield from enumerate(document if isinstance(document, list) else [document], 1)
        return
    for line_number, line in _iter_numbered_lines(text):
        if line.strip():
            yield line_number, _try_parse_json(line.rstrip().removesuffix(","))


def _iter_numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    return enumerate((match[0] for match in re.finditer(r"[^\n]*\n|[^\n]+", text)), 1)


def _try_parse_json(text: str) -> object:
    try:
        return json.loads(text, strict=False)
    except ValueError, RecursionError:
        return None


def _read_csv(path: Path, text: str, max_rows: int | None) -> Sheet:
    def score_delimiter(delimiter: str) -> tuple[tuple[bool, int], int]:
        reader = csv.reader(
            io.StringIO(text[:_DELIMITER_SAMPLE_LENGTH]), delimiter=delimiter, skipinitialspace=True
        )
        rows = list(islice(reader, HEADER_SEARCH_ROW_COUNT))
        return max(map(score_header_row, rows)), min((len(row) for row in rows if row), default=0)

    delimiter = max(_DELIMITERS, key=score_delimiter)
    if score_delimiter(delimiter) <= ((False, 0), 1):
        raise create_missing_header_error(path.name)
    grid = islice(_iter_csv_cells(path, text, delimiter), max_rows)
    # Excel ends each row with a line break, so a short last row without one was cut off.
    sheet = _parse_grid(grid, path.name, is_complete=text.endswith("\n"))
    if not sheet.headings:
        raise create_missing_header_error(path.name)
    return sheet


def _iter_csv_cells(path: Path, text: str, delimiter: str) -> Iterator[list[str]]:
    # Strict mode detects an unclosed quote, but also rejects spaces after a closing one, so strip those.
    lines = (
        re.sub(rf'" +(?=[{delimiter}]|$)', '"', line) if '" ' in line else line
        for _, line in _iter_numbered_lines(text)
    )
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            "{file} is cut off or has a stray quotation mark, from line {line}. Correct it and try again.",
            file=path.name,
            line=line,
        ) from error


def _parse_grid(
    grid: Iterable[Sequence[object]],
    label: str,
    *,
    is_complete: bool = True,
    spans_by_row: Mapping[int, list[tuple[int, int]]] | None = None,
) -> Sheet:
    """Split `grid` into headings, which can follow a title, and rows. `spans_by_row` is None for CSV."""
    nonempty_rows = [(number, cells) for number, cells in enumerate(grid, 1) if any(map(is_filled, cells))]
    header = find_headings(
        [
            _repeat_merged_cells(cells, (spans_by_row or {}).get(number, []))
            for number, cells in nonempty_rows[:HEADER_SEARCH_ROW_COUNT]
        ]
    )
    if header is None:
        return Sheet(label, (), [])
    header_index, texts = header
    header_rows = [cells for _, cells in nonempty_rows[: header_index + 1]]
    width = max(len(texts), len(header_rows[-1]))
    if spans_by_row is not None:
        width = max(width, *(len(cells) for _, cells in nonempty_rows))
    headings = make_headings_unique(texts + [""] * (min(width, MAX_COLUMN_COUNT) - len(texts)))
    rows = []
    for row_number, cells in nonempty_rows[header_index + 1 :]:
        if cells in header_rows:
            continue
        error_message = None
        if any(map(is_filled, cells[width:])):
            error_message = Message(
                "It has more cells than headings. Put text that holds the separator in quotes."
            )
        elif not is_complete and row_number == nonempty_rows[-1][0] and len(cells) < width:
            error_message = Message("The file is cut off here.")
        cells_by_heading: dict[str, object] = dict.fromkeys(headings)
        cells_by_heading.update(zip(headings, cells, strict=False))
        location = Message("{file}, row {row}", file=label, row=row_number)
        rows.append(RawRow(location, cells_by_heading, error_message))
    return Sheet(label, headings, rows)


def _repeat_merged_cells(cells: Sequence[object], spans: Iterable[tuple[int, int]]) -> list[object]:
    repeated_cells = list(cells[:MAX_COLUMN_COUNT])
    for first_index, last_index in spans:
        repeated_cells[first_index : last_index + 1] = [cells[first_index]] * (last_index + 1 - first_index)
    return repeated_cells
