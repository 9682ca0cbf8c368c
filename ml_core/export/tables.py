"""Write a table as CSV or XLSX, preserving cell types and preventing formula injection."""

import csv
import io
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from ml_core.common.errors import UserError
from ml_core.export.csv_dialect import CsvDialect
from ml_core.export.output_files import write_export_file
from ml_core.export.sanitization import replace_control_characters

type CellValue = str | int | float | date | None

_MAX_COLUMN_WIDTH = 60
_COLUMN_PADDING = 4


@dataclass(frozen=True, slots=True)
class ExportTable:
    """Translated headers and rows."""

    headers: Sequence[str]
    rows: Sequence[Sequence[CellValue]]


def write_table(path: Path, table: ExportTable, dialect: CsvDialect) -> None:
    """Write `table` atomically. Raises `UserError` unless the suffix of `path` is .csv or .xlsx."""
    suffix = path.suffix.lower()
    if suffix not in {".csv", ".xlsx"}:
        raise UserError("Give the file a name that ends in .csv or .xlsx.")
    with write_export_file(path) as temporary_path:
        # Without the byte order mark, Excel decodes the file with the ANSI code page.
        temporary_path.write_bytes(
            format_csv(table, dialect).encode("utf-8-sig") if suffix == ".csv" else _encode_xlsx(table)
        )


def format_csv(table: ExportTable, dialect: CsvDialect) -> str:
    """Return `table` as CSV with CRLF line endings."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=dialect.delimiter)
    writer.writerows(
        [_format_csv_cell(cell, dialect) for cell in row] for row in (table.headers, *table.rows)
    )
    return buffer.getvalue()


def _format_csv_cell(cell: CellValue, dialect: CsvDialect) -> str:
    if isinstance(cell, float):
        return f"{cell:.2f}".replace(".", dialect.decimal_separator)
    if not isinstance(cell, str):
        return "" if cell is None else str(cell)
    text = replace_control_characters(cell)
    # Spreadsheets ignore leading whitespace, and some treat full-width operators as ASCII ones.
    starts_formula = unicodedata.normalize("NFKC", text.lstrip()[:1]) in {"=", "+", "-", "@"}
    return f"'{text}" if starts_formula else text


def _encode_xlsx(table: ExportTable) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet()
    for column_number, column in enumerate(zip(table.headers, *table.rows, strict=True), 1):
        width = max(len(f"{cell:.2f}" if isinstance(cell, float) else str(cell)) for cell in column)
        sheet.column_dimensions[get_column_letter(column_number)].width = min(
            width + _COLUMN_PADDING, _MAX_COLUMN_WIDTH
        )
    sheet.freeze_panes = "A2"
    sheet.auto_filter.ref = f"A1:{get_column_letter(len(table.headers))}{len(table.rows) + 1}"

    def create_cell(value: CellValue, *, bold: bool = False) -> object:
        cell = WriteOnlyCell(sheet, replace_control_characters(value) if isinstance(value, str) else value)
        if isinstance(value, str):
            cell.data_type = "s"  # openpyxl would store text that begins with "=" as a formula
        elif isinstance(value, float):
            cell.number_format = "0.00"
        if bold:
            cell.font = Font(bold=True)
        return cell

    sheet.append([create_cell(header, bold=True) for header in table.headers])
    for row in table.rows:
        sheet.append([create_cell(value) for value in row])
    buffer = io.BytesIO()
    workbook.save(buffer)
    return buffer.getvalue()
