"""Provide the facade of the store."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from datetime import date
from pathlib import Path
from typing import Any

from ml_core.common.progress import ProgressCallback, ignore_progress
from ml_core.domain import person_names
from ml_core.domain.eligibility import EligibilityRule
from ml_core.domain.import_summary import ImportFile, ImportSummary
from ml_core.domain.records import PoolRecord, PoolWork, Reviewer
from ml_core.store import change_log, record_import, settings, works
from ml_core.store.database import Database, to_json_array
from ml_core.store.file_names import DATABASE_FILE_NAME
from ml_core.store.import_session import open_import_session
from ml_core.store.reviewer_snapshot import ReviewerSnapshot


class Store:
    """The people and works from all sources, with the user's overrides. Thread-safe.

    `database` is for the modules of this package only.
    """

    def __init__(self, data_directory: Path, file_name: str = DATABASE_FILE_NAME) -> None:
        self._reviewer_snapshot: ReviewerSnapshot | None = None
        self._snapshot_lock = threading.Lock()
        self.database = Database(data_directory, file_name)
        self.data_directory = self.database.data_directory
        self.path = self.database.path
        self.is_on_network_drive = self.database.is_shared

    def close(self) -> None:
        """Close the connections of all threads."""
        self.database.close()

    def transaction(self) -> AbstractContextManager[None]:
        """Return a write transaction that rolls back on an exception. Transactions may be nested."""
        return self.database.transaction()

    def read_transaction(self) -> AbstractContextManager[None]:
        """Return a transaction whose queries all see one snapshot of the database."""
        return self.database.read_transaction()

    def check_integrity(self) -> bool:
        """Return True if the file passes SQLite's integrity check, which reads all of it."""
        return self.database.check_integrity()

    def get_revision(self) -> str:
        """Return a token that changes with every write that affects the ranking."""
        return self.database.get_revision()

    def get_value(self, name: str, default: Any = None) -> Any:
        """Return the JSON value stored under `name`, or `default`."""
        return self.database.get_value(name, default)

    def set_value(self, name: str, value: object) -> None:
        """Store `value` as JSON under `name`. A changed eligibility rule renews the revision."""
        with self.transaction():
            if name == f"settings.{EligibilityRule.NAME}":
                previous_rule = settings.load_settings(self, EligibilityRule)
                self.database.set_value(name, value)
                if settings.load_settings(self, EligibilityRule) != previous_rule:
                    self.database.renew_revision()
            else:
                self.database.set_value(name, value)

    def add_records(
        self,
        records: Iterable[PoolRecord],
        source: str,
        progress: ProgressCallback = ignore_progress,
        *,
        is_synced: bool = False,
    ) -> ImportSummary:
        """Upsert `records` in one transaction. `is_synced` is True if `source` is a service, not a file."""
        if is_synced:
            return record_import.write_synced_records(self.database, records, source, progress)
        with open_import_session(self.database, progress) as session:
            session.import_file(ImportFile(source, list(records)))
        return session.summary

    def is_empty(self) -> bool:
        """Return True if no person was ever added."""
        return not list(self.database.query_rows("SELECT 1 FROM entry LIMIT 1"))

    def count_source_records(self, source: str) -> tuple[int, int]:
        """Return the number of current people and the number of works from the synced `source`."""
        ((person_count, work_count),) = self.database.query_rows(
            "SELECT (SELECT count(*) FROM description WHERE scope = ?1 AND NOT gone),"
            " (SELECT count(*) FROM work WHERE scope = ?1)",
            (source,),
        )
        return person_count, work_count

    def remove_works(self, source: str, work_ids: Iterable[str]) -> int:
        """Delete the works `work_ids` of `source`, and return the number of deleted rows."""
        with self.transaction():
            deleted_count = self.database.execute(
                "DELETE FROM work WHERE scope IN (?1, '') AND source = ?1"
                " AND id IN (SELECT value FROM json_each(?2)) AND id != ''",
                (source, to_json_array(work_ids)),
            ).rowcount
            if deleted_count:
                self.database.renew_revision()
        return deleted_count

    def mark_departed_people(self, source: str, present_ids: Iterable[str]) -> int:
        """Mark exactly those people of `source` as departed who are not in `present_ids`.

        Returns the number of changed rows. An empty `present_ids` is not evidence, and changes nothing.
        """
        unique_ids = set(present_ids)
        if not unique_ids:
            return 0
        with self.transaction():
            changed_count = self.database.execute(
                "UPDATE description SET gone = NOT gone"
                " WHERE scope = ? AND gone = (id IN (SELECT value FROM json_each(?)))",
                (source, to_json_array(unique_ids)),
            ).rowcount
            if changed_count:
                self.database.renew_revision()
        return changed_count

    def get_reviewer_snapshot(self) -> ReviewerSnapshot:
        """Return the current snapshot, which is cached for each revision."""
        if (snapshot := self._reviewer_snapshot) and self.get_revision() in snapshot.revisions:
            return snapshot
        with self.read_transaction():
            # SQLite's read lock comes before the thread lock. In the other order, two readers and a
            # waiting commit deadlock under a rollback journal.
            revision = self.get_revision()
            with self._snapshot_lock:
                if self._reviewer_snapshot is None or revision not in self._reviewer_snapshot.revisions:
                    self._reviewer_snapshot = ReviewerSnapshot(
                        self.database, settings.load_settings(self, EligibilityRule)
                    )
                return self._reviewer_snapshot

    def renew_index_revision(self) -> None:
        """Renew the revision after a change that affects the search index but no reviewer."""
        with self.transaction():
            snapshot = self.get_reviewer_snapshot()
            self.database.renew_revision()
            # A revision is random, so one that is rolled back never recurs.
            snapshot.revisions.add(self.get_revision())

    def get_reviewers(self, keys: Iterable[int] | None = None) -> dict[int, Reviewer]:
        """Return the reviewers with `keys`, or all, eligible or not.

        External authors are returned only by key. The key of a merged entry maps to the reviewer it was
        merged into. Removed reviewers are omitted.
        """
        snapshot = self.get_reviewer_snapshot()
        if keys is None:
            return dict(snapshot.reviewers)
        requested_keys = [int(key) for key in keys]
        reviewers = {
            key: snapshot.reviewers[snapshot.reviewer_key_by_entry[key]]
            for key in requested_keys
            if key in snapshot.reviewer_key_by_entry
        }
        return (
            reviewers
            if len(reviewers) == len(requested_keys)
            else reviewers | snapshot.get_external_authors(requested_keys)
        )

    def iter_works(
        self, keys: Iterable[int] | None = None, snapshot: ReviewerSnapshot | None = None
    ) -> Iterator[PoolWork]:
        """Yield the deduplicated works with `keys`, or all. Their `people` hold reviewer keys.

        `snapshot` defaults to the current one.
        """
        return works.iter_pool_works(
            self.database, snapshot or self.get_reviewer_snapshot(), None if keys is None else map(int, keys)
        )

    def find_changed_work_keys(self, snapshot: ReviewerSnapshot, revision: str) -> set[int] | None:
        """Return the keys of the works that may have changed since `revision`, or None if it is unknown."""
        return change_log.find_changed_work_keys(self.database, snapshot, revision)

    def get_content_versions(
        self,
        snapshot: ReviewerSnapshot,
        keys: Iterable[int] | None = None,
        progress: ProgressCallback = ignore_progress,
    ) -> dict[int, int]:
        """Return a checksum for each of `keys`, or all, which changes with the work's records and people."""
        return works.get_content_versions(self.database, snapshot, keys, progress)

    def count_works_per_reviewer(self, external_keys: Iterable[int] | None = None) -> dict[int, int]:
        """Return the number of works by reviewer key, or by each of `external_keys`."""
        return works.count_works_per_reviewer(self.database, self.get_reviewer_snapshot(), external_keys)

    def get_reviewer_works(self, reviewer_key: int) -> list[PoolWork]:
        """Return the works of `reviewer_key`, newest first."""
        snapshot = self.get_reviewer_snapshot()
        return works.get_reviewer_works(
            self.database, snapshot, snapshot.reviewer_key_by_entry.get(reviewer_key, int(reviewer_key))
        )

    def find_reviewer_keys(self, name: str, *, include_external: bool = False) -> list[int]:
        """Return the best matches for `name`. With `include_external`, fall back to external authors."""
        keys = self.get_reviewer_snapshot().name_index.find_best_matches(name)
        if keys or not include_external:
            return keys
        parsed_name = person_names.parse_name(name)
        rows = self.database.query_rows(
            "SELECT key, spelling.name FROM spelling JOIN entry ON key = entry"
            " WHERE words = ? AND NOT listed",
            (parsed_name.match_key,),
        )
        return [
            key
            for key, spelling in rows
            if person_names.is_same_name(parsed_name, person_names.parse_name(spelling))
        ]

    def get_leave_periods(self) -> dict[int, list[tuple[date, date]]]:
        """Return the first and last day of each leave, by reviewer key."""
        reviewer_key_by_entry = self.get_reviewer_snapshot().reviewer_key_by_entry
        periods: dict[int, list[tuple[date, date]]] = {}
        for entry, first_day, last_day in self.database.query_rows("SELECT * FROM leave ORDER BY first_day"):
            if entry in reviewer_key_by_entry:
                periods.setdefault(reviewer_key_by_entry[entry], []).append(
                    (date.fromisoformat(first_day), date.fromisoformat(last_day))
                )
        return periods
