"""List past imports, undo one, and split one of its merges.

Both changes revert the import and all later ones, and replay the remaining ones. The result is therefore the
pool that those imports would have given, while overrides, boards and synced records stay as they are.
"""

import json
from datetime import datetime

from ml_core.common.errors import UserError
from ml_core.common.messages import Message
from ml_core.common.progress import ProgressCallback, ignore_progress
from ml_core.domain.import_summary import ImportFile, ImportHistoryEntry, ImportSummary
from ml_core.store import import_revert
from ml_core.store.archive_importer import ArchiveContent
from ml_core.store.database import Database
from ml_core.store.import_journal import FileJournal
from ml_core.store.import_session import ImportSession, decode_journals, decode_summary
from ml_core.store.person_resolution import find_root_entry
from ml_core.store.store import Store
from ml_core.store.write_context import PreviousKeys, WriteContext


def list_imports(store: Store) -> list[ImportHistoryEntry]:
    """Return the past imports, newest first."""
    rows = store.database.query_rows(
        "SELECT key, imported_at, file_names, summary FROM import_history ORDER BY key DESC"
    )
    return [
        ImportHistoryEntry(
            key,
            datetime.fromisoformat(imported_at).astimezone(),
            tuple(json.loads(file_names)),
            decode_summary(key, summary),
        )
        for key, imported_at, file_names, summary in rows
    ]


def has_imports(store: Store) -> bool:
    """Return True if the history has an entry. An import of works without people leaves no other sign."""
    return bool(list(store.database.query_rows("SELECT 1 FROM import_history LIMIT 1")))


def get_import_token(store: Store, import_key: int) -> str:
    """Return the token that identifies `import_key` in backups. Raises `UserError` if it was undone."""
    for (token,) in store.database.query_rows(
        "SELECT token FROM import_history WHERE key = ?", (import_key,)
    ):
        return str(token)
    raise UserError("This import has already been undone.")


def undo_import(store: Store, import_key: int, progress: ProgressCallback = ignore_progress) -> None:
    """Remove the import `import_key` and its effects in one transaction."""
    with store.transaction():
        get_import_token(store, import_key)
        _replay_imports(store.database, import_key, progress, should_skip_first=True)
        store.database.execute("DELETE FROM import_history WHERE key = ?", (import_key,))


def split_merge(
    store: Store, import_key: int, merge_token: str, progress: ProgressCallback = ignore_progress
) -> ImportSummary:
    """Keep the two sides of a merge of the import `import_key` apart. Returns the import's new summary."""
    with store.transaction():
        get_import_token(store, import_key)
        store.database.execute("INSERT OR IGNORE INTO split_merge VALUES (?)", (bytes.fromhex(merge_token),))
        return _replay_imports(store.database, import_key, progress, should_skip_first=False)[0]


def _replay_imports(
    database: Database, first_key: int, progress: ProgressCallback, *, should_skip_first: bool
) -> list[ImportSummary]:
    """Revert the imports from `first_key` on, then import their files again. Returns the new summaries."""
    rows = database.execute(
        "SELECT key, journal FROM import_history WHERE key >= ? ORDER BY key DESC", (first_key,)
    ).fetchall()
    reverted_journals: list[FileJournal] = []
    files_by_import: dict[int, list[tuple[ImportFile | ArchiveContent, PreviousKeys]]] = {}
    replayed_entries: set[int] = set()
    for completed_count, (import_key, blob) in enumerate(rows):
        for journal in reversed(decode_journals(blob)):
            progress(Message("Taking back {source}", source=journal.name), completed_count, len(rows))
            if import_key != first_key or not should_skip_first:
                previous_keys = PreviousKeys()
                file = import_revert.recover_records(database, journal, previous_keys)
                files_by_import.setdefault(import_key, []).insert(0, (file, previous_keys))
                replayed_entries.update(journal.created_entries)
            import_revert.revert_file(database, import_key, journal)
            reverted_journals.append(journal)
    database.execute("DELETE FROM archive_row WHERE import_key >= ?", (first_key,))
    unused_entries = import_revert.release_entries(database, reverted_journals)
    summaries, contexts = [], []
    for import_key, files in sorted(files_by_import.items()):
        session = ImportSession(database, import_key, progress)
        for file, previous_keys in files:
            previous_keys.unused_entries = unused_entries
            contexts.append(session.import_file(file, previous_keys))
        session.save_history_entry()
        summaries.append(session.summary)
    import_revert.delete_unused_entries(database, unused_entries)
    _transfer_user_data(database, contexts, unused_entries & replayed_entries)
    database.renew_revision()
    return summaries


def _transfer_user_data(
    database: Database, contexts: list[WriteContext], abandoned_entries: set[int]
) -> None:
    """Merge the retained entries whose person now has another entry, and mark split people as distinct."""
    select_entry = "SELECT 1 FROM entry WHERE key = ?"
    for context in contexts:
        for previous_entry, entry in context.moved_entries:
            if previous_entry in abandoned_entries and find_root_entry(database, entry) != previous_entry:
                database.execute(
                    "UPDATE entry SET merged_into = ? WHERE key = ? AND merged_into IS NULL",
                    (entry, previous_entry),
                )
        for previous_entry, entry in context.split_entries:
            if database.execute(select_entry, (previous_entry,)).fetchone():
                database.execute("INSERT OR IGNORE INTO apart VALUES (?, ?)", sorted((previous_entry, entry)))
