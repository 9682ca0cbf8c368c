"""Delete submissions without leaving their bytes in the database, its log or its automatic backups."""

from collections.abc import Callable, Iterable

from ml_core.common.atomic_write import remove_orphaned_writes
from ml_core.common.errors import UserError
from ml_core.store import backups, submission_merges
from ml_core.store.database import to_json_array
from ml_core.store.store import Store

_SELECT_DEPENDENT_TABLES = """
    SELECT DISTINCT name FROM sqlite_master, pragma_foreign_key_list(name) AS parent
    WHERE type = 'table' AND parent."table" = 'submission'"""
_SELECT_SCHEMA = """
    SELECT sql FROM sqlite_master WHERE sql IS NOT NULL AND tbl_name IN (SELECT value FROM json_each(?))
    ORDER BY type != 'table'"""


def securely_delete_submissions(
    store: Store,
    submission_ids: Iterable[str],
    copy_tokens: Iterable[str] = (),
    find_search_ids: Callable[[Store], Iterable[str]] = lambda _: (),
) -> None:
    """Delete the submissions `submission_ids` with their shortlists, boards and dismissals.

    `copy_tokens` are the tokens of earlier registrations of these submissions in automatic backups, and
    `find_search_ids` returns the ids of a backup's searches that have their text. Raises `UserError`, after
    deleting, if a reader prevents the truncation of the write-ahead log.
    """
    remove_orphaned_writes(store.data_directory)
    tokens = to_json_array([*_get_tokens(store, submission_ids), *copy_tokens])
    split_sources = submission_merges.find_split_sources(store, tokens)

    def clean_backup(backup_store: Store) -> None:
        # A backup from before a split holds the deleted text in the row of the submission that remains.
        with backup_store.transaction():
            results = [
                submission_merges.overwrite_merged_submission(backup_store, store, token, origin)
                for token, origin in split_sources
            ]
            if any(results):
                _rebuild_submission_tables(backup_store)
        _delete_by_tokens(backup_store, tokens)
        _delete_by_tokens(
            backup_store, to_json_array(_get_tokens(backup_store, find_search_ids(backup_store)))
        )

    # Backups come first: after an interruption, the submission still exists and can be deleted again.
    backups.delete_from_backups(store, clean_backup)
    _delete_by_tokens(store, tokens)
    # Repeat for a backup that was created in between.
    backups.delete_from_backups(store, clean_backup)
    if any(is_busy for is_busy, _, _ in store.database.query_rows("PRAGMA wal_checkpoint(TRUNCATE)")):
        raise UserError(
            "The theses are deleted, but another task is reading the data. "
            "Their last traces go when the application is closed."
        )


def _get_tokens(store: Store, submission_ids: Iterable[str]) -> list[str]:
    rows = store.database.query_rows(
        "SELECT token FROM submission WHERE id IN (SELECT value FROM json_each(?))",
        (to_json_array(submission_ids),),
    )
    return [token for (token,) in rows]


def _delete_by_tokens(store: Store, tokens: str) -> None:
    from_clause = "FROM submission WHERE token IN (SELECT value FROM json_each(?))"
    with store.transaction():
        if list(store.database.query_rows(f"SELECT 1 {from_clause} AND confirmed_on IS NOT NULL", (tokens,))):
            store.database.renew_revision()
        if store.database.execute(f"DELETE {from_clause}", (tokens,)).rowcount:
            _rebuild_submission_tables(store)


def _rebuild_submission_tables(store: Store) -> None:
    """Move the submission tables to new pages. VACUUM would do so too, but with the whole pool in memory.

    `PRAGMA secure_delete` zeroes freed rows and pages, but not the copies that B-tree rebalancing leaves in a
    page in use.
    """
    tables = ["submission", *(name for (name,) in store.database.query_rows(_SELECT_DEPENDENT_TABLES))]
    schema = list(store.database.query_rows(_SELECT_SCHEMA, (to_json_array(tables),)))
    # Dropping a table resets its AUTOINCREMENT sequence, and the keys of deleted rows would be reused.
    sequence_rows = list(
        store.database.query_rows("SELECT name, seq FROM sqlite_sequence WHERE name = 'submission'")
    )
    for table in reversed(tables):
        store.database.execute(f"CREATE TEMP TABLE kept_{table} AS SELECT * FROM {table}")
        store.database.execute(f"DROP TABLE {table}")
    for (statement,) in schema:
        store.database.execute(statement)
    store.database.execute_many("INSERT INTO sqlite_sequence VALUES (?, ?)", sequence_rows)
    for table in tables:
        store.database.execute(f"INSERT INTO {table} SELECT * FROM kept_{table}")
        store.database.execute(f"DROP TABLE kept_{table}")
