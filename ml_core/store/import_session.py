"""Import files as one entry of the import history."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime

import msgspec

from ml_core.common.messages import Message
from ml_core.common.progress import ProgressCallback
from ml_core.domain.import_summary import ImportFile, ImportSummary
from ml_core.store import record_import
from ml_core.store.archive_importer import ArchiveContent, ArchiveImporter
from ml_core.store.database import Database, to_json_array
from ml_core.store.import_journal import FileJournal, capture_changes
from ml_core.store.write_context import PreviousKeys, WriteContext, load_split_tokens


class ImportSession:
    """Writes and journals the files of the history entry `import_key`, in the caller's transaction."""

    def __init__(self, database: Database, import_key: int, progress: ProgressCallback) -> None:
        self.database = database
        self.summary = ImportSummary(import_key=import_key)
        self._import_key = import_key
        self._progress = progress
        self._journals: list[FileJournal] = []

    def import_file(
        self, file: ImportFile | ArchiveContent, previous_keys: PreviousKeys | None = None
    ) -> WriteContext:
        """Import `file`, and return what the writers observed. A replay passes `previous_keys`."""
        context = WriteContext(load_split_tokens(self.database), previous_keys or PreviousKeys())
        journal = FileJournal(file.name)
        with capture_changes(self.database, journal, context):
            if isinstance(file, ImportFile):
                summary = record_import.write_file(self.database, file, context, self._progress)
                journal.skip_reasons = [reason.to_json() for reason in summary.skip_reasons]
                journal.repeated_count = summary.record_count - len(context.written_records)
            else:
                importer = ArchiveImporter(self.database, context)
                step = Message("Importing {source}", source=file.name)
                summary = ImportSummary.from_outcomes(
                    importer.import_content(file), step, file.record_count, self._progress
                )
                summary = replace(summary, merges=tuple(context.merges))
                journal.archive = importer.create_journal(file)
        if journal.archive:
            self._mark_archive_rows(journal)
        self._journals.append(journal)
        self.summary += summary
        return context

    def _mark_archive_rows(self, journal: FileJournal) -> None:
        for table, key_range in journal.key_ranges.items():
            self.database.execute(
                f"INSERT OR IGNORE INTO archive_row SELECT '{table}', key, ? FROM {table}"
                " WHERE +scope != '' AND (key > ? AND key <= ? OR key IN (SELECT value FROM json_each(?)))",
                (
                    self._import_key,
                    *key_range,
                    to_json_array(key for key, *_ in journal.changes.get(table, ())),
                ),
            )

    def save_history_entry(self) -> None:
        """Store the names, summary and journals of the imported files."""
        self.database.execute(
            "UPDATE import_history SET file_names = ?, summary = ?, journal = ? WHERE key = ?",
            (
                to_json_array(journal.name for journal in self._journals),
                zlib.compress(json.dumps(self.summary.to_json()).encode()),
                zlib.compress(msgspec.json.encode(self._journals)),
                self._import_key,
            ),
        )


@contextmanager
def open_import_session(database: Database, progress: ProgressCallback) -> Iterator[ImportSession]:
    """Yield a session whose files are committed together, as a new history entry."""
    with database.transaction():
        import_key = database.execute(
            "INSERT INTO import_history (imported_at, file_names, summary, journal) VALUES (?, '', x'', x'')",
            (datetime.now(UTC).isoformat(timespec="seconds"),),
        ).lastrowid
        assert import_key
        session = ImportSession(database, import_key, progress)
        yield session
        session.save_history_entry()
        if session.summary.added_count or session.summary.updated_count:
            database.renew_revision()


def decode_summary(import_key: int, blob: bytes) -> ImportSummary:
    """Parse the `summary` column of the history entry `import_key`."""
    return replace(ImportSummary.from_json(json.loads(zlib.decompress(blob))), import_key=import_key)


def decode_journals(blob: bytes) -> list[FileJournal]:
    """Parse the `journal` column of a history entry."""
    return msgspec.json.decode(zlib.decompress(blob), type=list[FileJournal])
