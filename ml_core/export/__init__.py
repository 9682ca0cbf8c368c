"""Export shortlists and boards as CSV, XLSX, a printable proposal and e-mail drafts."""

from ml_core.export.csv_dialect import CsvDialect, get_system_dialect
from ml_core.export.shortlist import build_shortlist_table, write_shortlist
from ml_core.export.tables import ExportTable, format_csv, write_table

__all__ = [
    "CsvDialect",
    "ExportTable",
    "build_shortlist_table",
    "format_csv",
    "get_system_dialect",
    "write_shortlist",
    "write_table",
]
