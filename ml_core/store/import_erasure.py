"""Remove the last traces of undone imports from the database, its log and its automatic backups.

The undo's transaction records what is left to erase, so that the erasure is resumed after a crash.
"""

from ml_core.common.atomic_write import remove_orphaned_writes
from ml_core.store import backups, import_history
from ml_core.store.store import Store

# The tokens of the imports to erase. An empty list means that only the caches are left.
_PENDING_TOKENS_KEY = "imports.pending_erasure"


def schedule_erasure(store: Store, import_key: int) -> None:
    """Record that the import `import_key` must be erased. Call it in the transaction that undoes it."""
    tokens = store.get_value(_PENDING_TOKENS_KEY) or []
    store.set_value(_PENDING_TOKENS_KEY, [*tokens, import_history.get_import_token(store, import_key)])


def is_erasure_pending(store: Store) -> bool:
    """Return True if the files or the caches may still hold data of an undone import."""
    return store.get_value(_PENDING_TOKENS_KEY) is not None


def erase_from_files(store: Store) -> None:
    """Undo the scheduled imports in the automatic backups, and rewrite those and the database."""
    tokens: list[str] = store.get_value(_PENDING_TOKENS_KEY) or []
    if not tokens:
        return

    def erase_from_backup(backup_store: Store) -> None:
        for token in tokens:
            for (import_key,) in list(
                backup_store.database.query_rows("SELECT key FROM import_history WHERE token = ?", (token,))
            ):
                with backup_store.transaction():
                    schedule_erasure(backup_store, import_key)
                    import_history.undo_import(backup_store, import_key)
        if backup_store.get_value(_PENDING_TOKENS_KEY):
            _vacuum_database(backup_store)
            backup_store.set_value(_PENDING_TOKENS_KEY, [])

    remove_orphaned_writes(store.data_directory)
    backups.delete_from_backups(store, erase_from_backup)
    if _vacuum_database(store):
        with store.transaction():
            remaining_tokens = [
                token for token in store.get_value(_PENDING_TOKENS_KEY) or [] if token not in tokens
            ]
            store.set_value(_PENDING_TOKENS_KEY, remaining_tokens)


def _vacuum_database(store: Store) -> bool:
    """Rewrite the file and truncate its log. Returns False if a reader prevented the truncation.

    `PRAGMA secure_delete` zeroes freed rows, but not the copies that B-tree rebalancing leaves in a page.
    """
    list(store.database.query_rows("VACUUM"))
    return not any(is_busy for is_busy, _, _ in store.database.query_rows("PRAGMA wal_checkpoint(TRUNCATE)"))


def finish_erasure(store: Store, revision: str) -> None:
    """Record that the caches hold only the data of `revision`. No effect if the pool has changed since."""
    with store.transaction():
        if store.get_revision() == revision and store.get_value(_PENDING_TOKENS_KEY) == []:
            store.set_value(_PENDING_TOKENS_KEY, None)
