"""Read the visible sheets of an XLSX workbook as grids of cells."""

import io
import logging
import re
import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from ml_core.common.errors import UserError
from ml_core.sources.files.header_row import MAX_COLUMN_COUNT, is_filled
from ml_core.sources.files.text_decoding import (
    MAX_CELL_COUNT,
    MAX_FILE_SIZE_MB,
    MAX_ROW_COUNT,
    create_size_limit_error,
    create_unreadable_error,
)

# Typical workbooks have a compression ratio of about 10.
_MAX_COMPRESSION_RATIO = 100
_RATIO_EXEMPT_BYTES = 20 * 10**6
_MERGED_RANGE_PATTERN = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3}\d+:[A-Z]{1,3}\d+)""")

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Worksheet:
    """The cells of a sheet. A vertically merged cell is repeated in each row that has other content."""

    label: str
    grid: list[list[object]]
    # The first and last column index of each horizontally merged range, by row number.
    spans_by_row: dict[int, list[tuple[int, int]]]


def read_worksheets(path: Path, data: bytes, max_rows: int | None) -> list[Worksheet]:
    """Read the first `max_rows` rows, or all, of each visible sheet of the workbook `data`."""
    import openpyxl

    try:
        # The library warns of every feature that it would lose on saving.
        with zipfile.ZipFile(io.BytesIO(data)) as archive, warnings.catch_warnings(action="ignore"):
            if sum(member.file_size for member in archive.infolist()) > min(
                MAX_FILE_SIZE_MB * 10**6, max(_MAX_COMPRESSION_RATIO * len(data), _RATIO_EXEMPT_BYTES)
            ):
                raise create_size_limit_error(path)
            workbook = openpyxl.load_workbook(
                io.BytesIO(data), read_only=True, data_only=True, keep_links=False
            )
            sheets: list[Any] = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
            worksheets = []
            for sheet in sheets:
                label = f"{path.name} ({sheet.title})" if len(sheets) > 1 else path.name
                worksheets.append(
                    Worksheet(label, list(islice(_iter_sheet_cells(path, sheet), max_rows)), {})
                )
                # In read-only mode, openpyxl does not expose merged ranges.
                _apply_merged_ranges(path, worksheets[-1], archive.read(sheet._worksheet_path))
            return worksheets
    except UserError:
        raise
    except Exception as error:
        # A damaged workbook fails in the zip, XML or cell code, each with errors of its own.
        _log.exception("The workbook could not be parsed.")
        raise create_unreadable_error(path) from error


def _apply_merged_ranges(path: Path, worksheet: Worksheet, sheet_xml: bytes) -> None:
    from openpyxl.utils import range_boundaries

    grid, visited_count = worksheet.grid, 0
    for reference in _MERGED_RANGE_PATTERN.findall(sheet_xml):
        first_column, first_row, last_column, last_row = (
            number or 1 for number in range_boundaries(reference.decode())
        )
        if first_row > len(grid) or first_column > len(grid[first_row - 1]):
            continue
        row_numbers = range(first_row, min(last_row, len(grid)) + 1)
        if (visited_count := visited_count + len(row_numbers)) > MAX_CELL_COUNT:
            raise create_size_limit_error(path)
        for row_number in row_numbers:
            if cells := grid[row_number - 1]:
                cells += [None] * (first_column - len(cells))
                cells[first_column - 1] = grid[first_row - 1][first_column - 1]
                if last_column > first_column:
                    span = (first_column - 1, min(last_column, MAX_COLUMN_COUNT) - 1)
                    worksheet.spans_by_row.setdefault(row_number, []).append(span)


def _iter_sheet_cells(path: Path, sheet: Any) -> Iterator[list[object]]:
    # Some programs write incorrect sheet dimensions.
    sheet.reset_dimensions()
    cell_count = character_count = 0
    for row_number, row in enumerate(sheet.iter_rows(), 1):
        cell_count += len(row)
        cells = list(map(_get_displayed_value, row[:MAX_COLUMN_COUNT]))
        # Shared strings are stored once, so the file size does not bound the amount of text.
        character_count += sum(len(cell) for cell in cells if isinstance(cell, str))
        if (
            row_number > MAX_ROW_COUNT
            or cell_count > MAX_CELL_COUNT
            or character_count > MAX_FILE_SIZE_MB * 10**6
        ):
            raise create_size_limit_error(path)
        yield cells if any(map(is_filled, cells)) else []


def _get_displayed_value(cell: Any) -> object:
    if cell.data_type == "e":
        return None
    # A Matrikelnummer is often a number that only its format pads with zeros.
    if type(cell.value) is int and re.fullmatch("00+", cell.number_format or ""):
        return str(cell.value).zfill(len(cell.number_format))
    return cell.value
