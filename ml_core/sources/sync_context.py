"""Define the input and output types of a source."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, Self

from ml_core.common.messages import Message
from ml_core.common.progress import ProgressCallback
from ml_core.domain.records import PoolRecord
from ml_core.sources.errors import InvalidResponseError
from ml_core.sources.http_client import HttpClient
from ml_core.sources.settings import EndpointSettings, FieldNames, SourceSettings
from ml_core.store import Store, settings

# Services without a change feed get a full sync at this interval.
FULL_SYNC_INTERVAL_DAYS = 90
# Announced totals include a few non-public records, so a listing may be slightly shorter.
_MIN_RECEIVED_FRACTION = 0.98

# The resume position of a source, as JSON values. It is saved in the same transaction as each batch.
type Checkpoint = dict[str, Any]


@dataclass(frozen=True)
class RecordBatch:
    """Records that are stored in one transaction."""

    records: Sequence[PoolRecord] = ()
    # Ids of works that the source says it has deleted.
    deleted_work_ids: Sequence[str] = ()
    # The unit code of every person. Set only once a staff directory has been read completely.
    unit_by_person_id: dict[str, str] | None = None


@dataclass(frozen=True)
class ProbeResult:
    """The result of a diagnostic request. It holds the response's field names, never their values."""

    message: Message
    field_names: Iterable[str] = ()


class SyncContext:
    """The settings, HTTP client, checkpoint and progress callback for the sync of one source."""

    def __init__(self, store: Store, progress: ProgressCallback, *, max_attempts: int = 4) -> None:
        self.store = store
        self.source_settings = settings.load_settings(store, SourceSettings)
        self.endpoints = settings.load_settings(store, EndpointSettings)
        self.field_names = settings.load_settings(store, FieldNames)
        self.checkpoint: Checkpoint = {}
        self.notices: list[Message] = []
        self._progress = progress
        self._last_progress = (Message("Connecting"), 0, 0)
        self.http_client = HttpClient(
            self.endpoints.request_interval_seconds,
            self.endpoints.timeout_seconds,
            lambda: progress(*self._last_progress),
            max_attempts,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.http_client.__exit__()

    def report_progress(self, step: Message, completed_count: int = 0, total_count: int = 0) -> None:
        self._last_progress = (
            step,
            min(completed_count, total_count) if total_count else completed_count,
            total_count,
        )
        self._progress(*self._last_progress)

    def add_notice(self, notice: Message) -> None:
        if notice not in self.notices:
            self.notices.append(notice)

    def get_first_year(self) -> int:
        return date.today().year - self.source_settings.lookback_years


class PaginationLoopDetector:
    """Detect a repeated page, within one sync or directly after resuming from `checkpoint`."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint
        self._seen_digests = {checkpoint.get("last_page")}
        self._current_digest = ""

    def check_page(self, record_ids: Iterable[str]) -> None:
        """Raise `InvalidResponseError` if an earlier page had the same `record_ids`."""
        joined_ids = "\n".join(record_ids)
        self._current_digest = hashlib.sha256(joined_ids.encode()).hexdigest()[:16]
        if self._current_digest in self._seen_digests:
            raise InvalidResponseError("The service keeps sending the same page. Try again later.")
        self._seen_digests.add(self._current_digest)

    def mark_page_processed(self) -> None:
        self._checkpoint["last_page"] = self._current_digest


def require_complete_listing(received_count: int, expected_count: int) -> None:
    """Raise `InvalidResponseError` if `received_count` is well below the announced `expected_count`."""
    if received_count < expected_count * _MIN_RECEIVED_FRACTION:
        raise create_incomplete_listing_error(received_count, expected_count)


def create_incomplete_listing_error(received_count: int, expected_count: int) -> InvalidResponseError:
    """Create the error for a listing that ended before `expected_count` records."""
    return InvalidResponseError(
        "The list broke off after {done} of {total} records. Try again later.",
        done=received_count,
        total=expected_count,
    )


def count_days_since(iso_date: str | None) -> int:
    """Return the days since `iso_date`, or since `date.min` if it is None."""
    return (date.today() - (date.fromisoformat(iso_date) if iso_date else date.min)).days
