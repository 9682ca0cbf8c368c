"""Sync the sources in sequence, commit each batch, and hold back implausibly large removals."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import replace
from datetime import datetime

from filelock import FileLock, Timeout

from ml_core.common import logging_setup
from ml_core.common.errors import UserError
from ml_core.common.messages import Message
from ml_core.common.progress import CancelledError, ProgressCallback, ignore_progress
from ml_core.domain.records import Work
from ml_core.sources import openalex, repository, repositum, tiss
from ml_core.sources.errors import RateLimitError, SourceError
from ml_core.sources.settings import OPENALEX, REPOSITORY, REPOSITUM, TISS, SourceSettings, load_api_key
from ml_core.sources.status import SyncOutcome, SyncStatus, get_utc_now, load_sync_status, save_sync_status
from ml_core.sources.sync_context import RecordBatch, SyncContext
from ml_core.sources.sync_state import (
    SyncState,
    compute_settings_digest,
    hash_values,
    load_sync_state,
    save_sync_state,
)
from ml_core.store import Store, settings

_FETCHER_BY_SOURCE: dict[str, Callable[[SyncContext], Iterator[RecordBatch]]] = {
    TISS: tiss.fetch_pages,
    REPOSITUM: repositum.fetch_pages,
    REPOSITORY: repository.fetch_pages,
    OPENALEX: openalex.fetch_pages,
}
# The number of theses, all without a supervisor, from which the field counts as renamed.
_MIN_THESIS_SAMPLE_SIZE = 10
# Removals need confirmation if they exceed both of these limits, or half of the source's records.
_MAX_UNCONFIRMED_COUNT = 10
_MAX_UNCONFIRMED_FRACTION = 0.1

_log = logging.getLogger(__name__)


def sync_sources(
    store: Store,
    progress: ProgressCallback = ignore_progress,
    *,
    source_names: Sequence[str] = (),
    force_full_sync: bool = False,
    on_source_finished: Callable[[SyncStatus], object] = lambda status: None,
) -> list[SyncStatus]:
    """Update the pool. A failed source is reported in its status, and the others continue.

    `on_source_finished` can refresh the index, so that searching works after the first source. Raises
    `UserError` if no requested source is enabled or another sync holds the lock.
    """
    sources = [
        source
        for source in settings.load_settings(store, SourceSettings).get_enabled_sources()
        if not source_names or source in source_names
    ]
    if not sources:
        raise UserError("No such source is set up. Set one up on the Sources page, or see sync --help.")
    statuses = []
    with _acquire_sync_lock(store):
        for source in sources:
            with SyncContext(store, progress) as context:
                statuses.append(_SourceSync(context, source, force_full_sync).run_sync())
            on_source_finished(statuses[-1])
    return statuses


def confirm_removals(store: Store, source: str) -> SyncStatus:
    """Apply the deletions and departures that a sync held back."""
    with _acquire_sync_lock(store), store.transaction():
        status, state = load_sync_status(store, source), load_sync_state(store, source)
        if status.outcome is SyncOutcome.CONFIRMATION_REQUIRED:
            removed_count = _apply_removals(store, source, state, is_confirmed=True)
            status = replace(
                status,
                outcome=SyncOutcome.SUCCEEDED,
                error_message=None,
                removed_count=removed_count,
                finished_at=get_utc_now(),
            )
            save_sync_state(store, status, state)
    return status


class _ConfirmationRequiredError(UserError):
    """The source reports too many removals to apply them without the user's confirmation."""


class _SourceSync:
    """The sync of one source."""

    def __init__(self, context: SyncContext, source: str, force_full_sync: bool) -> None:
        self._context, self._store, self._source = context, context.store, source
        self._state = load_sync_state(self._store, source)
        settings_digest = compute_settings_digest(context, source)
        if force_full_sync or settings_digest != self._state.settings_digest:
            self._state.settings_digest, self._state.checkpoint = settings_digest, {}
        context.checkpoint = self._state.checkpoint
        self._rate_limit_digest = hash_values(
            settings_digest, load_api_key(self._store) if source == OPENALEX else ""
        )
        self._previous_status = load_sync_status(self._store, source)
        self._status = SyncStatus(
            source=source, outcome=SyncOutcome.UNFINISHED, finished_at=self._previous_status.finished_at
        )
        self._had_works = self._store.count_source_records(source)[1] > 0
        self._thesis_counts_by_has_supervisor: Counter[bool] = Counter()

    def run_sync(self) -> SyncStatus:
        state = self._state
        if (
            state.rate_limit_digest == self._rate_limit_digest
            and datetime.fromisoformat(state.rate_limited_until) > get_utc_now()
        ):
            return self._previous_status
        save_sync_status(self._store, self._status)
        try:
            for batch in self._fetch_batches():
                self._commit_batch(batch)
            self._finalize_sync()
        except SourceError as error:
            # Discard checkpoint changes made after the last commit; their records were not stored.
            state = load_sync_state(self._store, self._source)
            if isinstance(error, RateLimitError):
                state.rate_limited_until = error.retry_at.isoformat()
                state.rate_limit_digest = self._rate_limit_digest
            self._status = replace(self._status, error_code=error.error_code)
            self._save_outcome(
                SyncOutcome.RATE_LIMITED if isinstance(error, RateLimitError) else SyncOutcome.FAILED,
                error.message,
                state,
            )
        except _ConfirmationRequiredError as error:
            self._save_outcome(SyncOutcome.CONFIRMATION_REQUIRED, error.message, state)
        return self._status

    def _fetch_batches(self) -> Iterator[RecordBatch]:
        try:
            yield from _FETCHER_BY_SOURCE[self._source](self._context)
        except UserError, CancelledError:
            raise
        except Exception as error:
            # A programming error in one source must not stop the others.
            _log.exception("Unexpected exception in a source.")
            raise SourceError(
                "An error in this program stopped the sync of this source. "
                "Please send {log} from the data folder to your IT support.",
                log=logging_setup.LOG_FILE_NAME,
            ) from error

    def _commit_batch(self, batch: RecordBatch) -> None:
        state = self._state
        self._thesis_counts_by_has_supervisor.update(
            # OPUS and MyCoRe often name only the referees of a doctoral thesis.
            bool(work.supervisors or work.committee)
            for work in batch.records
            if isinstance(work, Work) and work.kind == "thesis"
        )
        state.has_provided_supervisors |= self._thesis_counts_by_has_supervisor[True] > 0
        if self._had_works:
            state.pending_deleted_work_ids = sorted(
                {*state.pending_deleted_work_ids, *batch.deleted_work_ids}
                - {record.id for record in batch.records}
            )
        state.pending_unit_by_person_id = batch.unit_by_person_id
        with self._store.transaction():
            summary = self._store.add_records(batch.records, self._source, is_synced=True)
            status = self._status
            self._status = replace(
                status,
                added_count=status.added_count + summary.added_count,
                updated_count=status.updated_count + summary.updated_count,
            )
            save_sync_state(self._store, self._status, state)

    def _finalize_sync(self) -> None:
        if (
            self._thesis_counts_by_has_supervisor[False] >= _MIN_THESIS_SAMPLE_SIZE
            and not self._thesis_counts_by_has_supervisor[True]
        ):
            message = Message("No thesis in the answer names a supervisor. Check the field names.")
            if self._state.has_provided_supervisors:
                # Reset the checkpoint, so that these theses are fetched again with corrected settings.
                save_sync_state(self._store, self._status, replace(self._state, checkpoint={}))
                raise SourceError("{cause}", cause=message)
            self._context.add_notice(message)
        with self._store.transaction():
            removed_count = _apply_removals(self._store, self._source, self._state, is_confirmed=False)
            self._status = replace(self._status, removed_count=removed_count, finished_at=get_utc_now())
            self._save_outcome(SyncOutcome.SUCCEEDED, None, self._state)

    def _save_outcome(self, outcome: SyncOutcome, message: Message | None, state: SyncState) -> None:
        notices = tuple(self._context.notices)
        self._status = replace(self._status, outcome=outcome, error_message=message, notices=notices)
        save_sync_state(self._store, self._status, state)


def _apply_removals(store: Store, source: str, state: SyncState, *, is_confirmed: bool) -> int:
    """Apply the pending deletions and departures, and return their count.

    Must run in a transaction, so that `_ConfirmationRequiredError` rolls the changes back.
    """
    person_count, work_count = store.count_source_records(source)
    deleted_count = store.remove_works(source, state.pending_deleted_work_ids)
    if not is_confirmed and _exceeds_removal_limit(deleted_count, work_count):
        raise _ConfirmationRequiredError(
            "The source reports {count} of {total} works as deleted. They stay until you confirm it.",
            count=deleted_count,
            total=work_count,
        )
    departed_count = 0
    if current_units := state.pending_unit_by_person_id:
        departures_by_unit = Counter(
            unit for person_id, unit in state.unit_by_person_id.items() if person_id not in current_units
        )
        unit_sizes = Counter(state.unit_by_person_id.values())
        is_unit_emptied = any(count == unit_sizes[unit] > 1 for unit, count in departures_by_unit.items())
        marked_count = store.mark_departed_people(source, current_units)
        # Without a stored staff list, the people came from an imported pool.
        departed_count, previous_count = (
            (departures_by_unit.total(), len(state.unit_by_person_id))
            if state.unit_by_person_id
            else (marked_count, person_count)
        )
        if not is_confirmed and (is_unit_emptied or _exceeds_removal_limit(departed_count, previous_count)):
            raise _ConfirmationRequiredError(
                "The source no longer lists {count} of {total} people. They stay until you confirm it.",
                count=departed_count,
                total=previous_count,
            )
        state.unit_by_person_id = current_units
    state.pending_deleted_work_ids, state.pending_unit_by_person_id = [], None
    return deleted_count + departed_count


def _exceeds_removal_limit(removed_count: int, total_count: int) -> bool:
    return (
        removed_count > max(_MAX_UNCONFIRMED_COUNT, total_count * _MAX_UNCONFIRMED_FRACTION)
        or 2 * removed_count > total_count
    )


@contextmanager
def _acquire_sync_lock(store: Store) -> Iterator[None]:
    """Hold the data directory's sync lock. The operating system releases it if the process dies."""
    lock = FileLock(store.data_directory / "sync.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise UserError("Another sync is running on this pool. Wait until it has finished.") from None
    try:
        yield
    finally:
        lock.release()
