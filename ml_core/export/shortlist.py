"""Build and write the export table of shortlists."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ml_core.common.messages import Message
from ml_core.common.translation import load_translations
from ml_core.domain.records import Submission, Suggestion
from ml_core.export.columns import (
    AFFILIATION_HEADERS,
    SUGGESTION_HEADERS,
    build_affiliation_cells,
    build_suggestion_cells,
)
from ml_core.export.csv_dialect import CsvDialect
from ml_core.export.tables import CellValue, ExportTable, write_table

# A submission, its ordered suggestions, and the user's notes by reviewer key.
type Shortlist = tuple[Submission, Sequence[Suggestion], Mapping[int, str]]

_HEADERS = (
    Message("Thesis ID"),
    Message("Thesis"),
    Message("Student"),
    Message("Rank"),
    *SUGGESTION_HEADERS,
    Message("Note"),
    *AFFILIATION_HEADERS,
)


def build_shortlist_table(shortlists: Iterable[Shortlist], language: str = "en") -> ExportTable:
    """Return one row per submission and shortlisted reviewer."""
    translations = load_translations(language)
    rows: list[list[CellValue]] = [
        [
            submission.id,
            submission.title,
            "; ".join(submission.authors),
            rank,
            *build_suggestion_cells(suggestion, translations),
            notes.get(suggestion.reviewer.key, ""),
            *build_affiliation_cells(suggestion.reviewer, translations),
        ]
        for submission, suggestions, notes in shortlists
        for rank, suggestion in enumerate(suggestions, 1)
    ]
    return ExportTable([header.format_text(translations) for header in _HEADERS], rows)


def write_shortlist(
    path: Path,
    submission: Submission,
    suggestions: Sequence[Suggestion],
    notes: Mapping[int, str],
    dialect: CsvDialect,
    language: str,
) -> None:
    """Write the shortlist of `submission` as CSV or XLSX, depending on the suffix of `path`."""
    write_table(path, build_shortlist_table([(submission, suggestions, notes)], language), dialect)
