"""Decide whether a row describes a finished thesis. Only those may enter the pool, which is shared."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date

from ml_core.common.errors import UserError
from ml_core.domain.person_names import normalize_name
from ml_core.sources.files import dates
from ml_core.sources.files.cells import RowParser

EXAM_DATE_FIELDS = ("exam_date", "completion_date")
_REGISTRATION_FIELDS = (*EXAM_DATE_FIELDS, "registration_date", "deadline", "student_id", "chair")
# In a registration list, last year can be the year in which a thesis that is still open was registered.
_MIN_AGE_YEARS = 2
_MAX_EVIDENCE_LENGTH = 100
_FINISHED_STATUS_PATTERN = re.compile(
    r"(?:(?:positiv|erfolgreich|successfully) )?(?:abgeschlossen|beurteilt|benotet|bestanden|absolviert"
    r"|approbiert|verteidigt|fertig|veroeffentlicht|publiziert|archiviert|finished|completed?|done|passed"
    r"|graded|defended|graduated|published|archived)"
)
_UNFINISHED_STATUS_PATTERN = re.compile(
    r"\b(?:offen|open(?! access)|laufend|angemeldet|eingereicht|abgegeben|geplant|vergeben|zugelassen|entwurf"
    r"|in (?:arbeit|bearbeitung|begutachtung|beurteilung|korrektur|progress|review)|under review|ongoing"
    r"|registered|submitted|pending|planned|scheduled|draft|abgebrochen|negativ|failed|withdrawn"
    rf"|(?:nicht|not(?: yet)?) {_FINISHED_STATUS_PATTERN.pattern})\b"
)
_ACADEMIC_YEAR_PATTERN = re.compile(r"(?<![\d./-])(?:20)?(\d\d) ?[/–-] ?(?:20)?(\d\d)(?![\d./-])")


@dataclass(frozen=True, slots=True)
class TableEvidence:
    """Properties of a whole sheet. In JSON, a single row can omit the fields that identify its table."""

    is_registration_list: bool
    has_pending_exams: bool


def collect_table_evidence(thesis_rows: Iterable[RowParser]) -> TableEvidence:
    """Classify a sheet by the columns and values of those of its rows that can describe a thesis."""
    is_registration_list = has_pending_exams = False
    for row in thesis_rows:
        has_pending_exams = has_pending_exams or _is_pending(row)
        is_registration_list = (
            is_registration_list
            or row.has_column(*_REGISTRATION_FIELDS)
            or _has_finished_status(row)
            or _is_dated_in_future(row)
        )
    return TableEvidence(is_registration_list or has_pending_exams, has_pending_exams)


def require_finished(row: RowParser, evidence: TableEvidence) -> None:
    """Raise `UserError` if the thesis is unfinished, or is in a registration list and may be unfinished."""
    if _is_pending(row) or _is_dated_in_future(row):
        raise create_under_review_error()
    if evidence.is_registration_list and not has_completion_evidence(row, evidence):
        raise UserError(
            "This looks like a registration list, and nothing shows that this thesis is finished. "
            "Add the list on the Theses page, not to the pool. If the thesis is finished, enter its "
            "exam date, or “finished” in a column named Status."
        )


def create_under_review_error() -> UserError:
    """Return the error for a row that is known to be unfinished."""
    return UserError("This thesis is still under review. Add it on the Theses page, not to the pool.")


def has_completion_evidence(row: RowParser, evidence: TableEvidence) -> bool:
    """Return True if the status, DOI, exam date or year of `row` shows that the thesis is finished."""
    if _has_finished_status(row) or "10." in _get_text(row, "doi"):
        return True
    if exam_text := _get_text(row, *EXAM_DATE_FIELDS):
        if exam_dates := _parse_exam_dates(row):
            return max(exam_dates) < date.today()
        return (_parse_last_year(exam_text) or date.max.year) < date.today().year
    if evidence.has_pending_exams and row.has_column(*EXAM_DATE_FIELDS):
        return False
    year = _parse_last_year(_get_text(row, "year", "date"))
    return year is not None and year <= date.today().year - _MIN_AGE_YEARS


def _is_pending(row: RowParser) -> bool:
    if row.has_column("status") and _UNFINISHED_STATUS_PATTERN.search(
        normalize_name(_get_text(row, "status"))
    ):
        return True
    return row.has_column(*EXAM_DATE_FIELDS) and min(_parse_exam_dates(row), default=date.min) >= date.today()


def _has_finished_status(row: RowParser) -> bool:
    return row.has_column("status") and bool(
        _FINISHED_STATUS_PATTERN.fullmatch(normalize_name(_get_text(row, "status")))
    )


def _is_dated_in_future(row: RowParser) -> bool:
    today = date.today()
    for text in filter(None, (_get_text(row, "year"), _get_text(row, "date"))):
        if len(text) > len("yyyy") and min(_parse_dates(text), default=date.min) > today:
            return True
        with suppress(UserError):
            if (dates.parse_year(text) or 0) > today.year:
                return True
    return False


def _parse_exam_dates(row: RowParser) -> list[date]:
    """Return the exam date; both readings if the order of day and month is unknown; none if unreadable."""
    with suppress(UserError):
        if exam_date := row.parse_date("exam_date"):
            return [exam_date]
    return _parse_dates(_get_text(row, *EXAM_DATE_FIELDS))


def _parse_dates(text: str) -> list[date]:
    try:
        return [dates.parse_date(text, day_first) for day_first in (True, False)]
    except UserError:
        return []


def _parse_last_year(text: str) -> int | None:
    """Return the latest year that `text` names: 2027 for "WS 2026/27"."""
    years = [int(year) for year in re.findall(r"(?<!\d)(?:1[5-9]|2[01])\d\d(?!\d)", text)]
    years += [
        2000 + int(end) for start, end in _ACADEMIC_YEAR_PATTERN.findall(text) if int(end) == int(start) + 1
    ]
    with suppress(UserError):
        years += filter(None, [dates.parse_year(text)])
    return max(years, default=None)


def _get_text(row: RowParser, *fields: str) -> str:
    """Return the start of the first filled field. A nested or oversized value is no evidence."""
    try:
        return row.get_single_line(*fields)[:_MAX_EVIDENCE_LENGTH]
    except UserError:
        return ""
