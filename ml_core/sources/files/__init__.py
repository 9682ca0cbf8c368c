"""Read records and submissions from JSON, CSV and XLSX files."""

from ml_core.sources.files.column_mapping import TableOptions
from ml_core.sources.files.reader import ParsedTable, read_records, read_submissions
from ml_core.sources.files.sheets import TABLE_SUFFIXES
from ml_core.sources.files.text_decoding import read_text

__all__ = ["TABLE_SUFFIXES", "ParsedTable", "TableOptions", "read_records", "read_submissions", "read_text"]
