"""Store what is needed to split the latest merge of each origin into a submission.

The rows are in `submission_origin`, under the origin with a suffix, so they follow the submission when it is
renamed, backed up or deleted.
"""

from dataclasses import dataclass, replace

from ml_core.domain.records import Submission
from ml_core.store import submissions
from ml_core.store.store import Store

_PREVIOUS_VALUES_SUFFIX = ":previous_values"
_REPLACED_IMPORT_SUFFIX = ":replaced_import"
# The id in this row is the token of the submission from which this one was split.
_SPLIT_SOURCE_SUFFIX = ":split_source"


@dataclass(frozen=True, slots=True)
class MergeRecord:
    """The id and overwritten fields of a submission before a merge, and the origin's earlier record."""

    previous_values: Submission
    replaced_import: Submission | None


def get_imported_records(store: Store) -> dict[tuple[str, str], Submission]:
    """Return the last imported record by (submission id, origin), without the rows of merges."""
    return {
        row_key: record
        for row_key, record in submissions.get_origins(store).items()
        if not row_key[1].endswith((_PREVIOUS_VALUES_SUFFIX, _REPLACED_IMPORT_SUFFIX, _SPLIT_SOURCE_SUFFIX))
    }


def save_merge(store: Store, submission_id: str, origin: str, record: MergeRecord) -> None:
    """Store `record` in place of that of any earlier merge of `origin` into `submission_id`."""
    with store.transaction():
        replace_origin(store, submission_id, origin + _PREVIOUS_VALUES_SUFFIX, record.previous_values)
        replace_origin(store, submission_id, origin + _REPLACED_IMPORT_SUFFIX, record.replaced_import)


def list_merges(store: Store) -> dict[tuple[str, str], MergeRecord]:
    """Return the records by (submission id, origin)."""
    rows = submissions.get_origins(store)
    return {
        (submission_id, origin): MergeRecord(
            values, rows.get((submission_id, origin + _REPLACED_IMPORT_SUFFIX))
        )
        for (submission_id, row_name), values in rows.items()
        if (origin := row_name.removesuffix(_PREVIOUS_VALUES_SUFFIX)) != row_name
    }


def pop_merge(store: Store, submission_id: str, origin: str) -> MergeRecord | None:
    """Delete and return the record of the merge of `origin` into `submission_id`, if there is one."""
    with store.transaction():
        record = list_merges(store).get((submission_id, origin))
        for suffix in (_PREVIOUS_VALUES_SUFFIX, _REPLACED_IMPORT_SUFFIX):
            replace_origin(store, submission_id, origin + suffix, None)
    return record


def save_split(store: Store, submission_id: str, origin: str, source_token: str) -> None:
    """Record that `submission_id` was the record of `origin` in the submission with `source_token`."""
    submissions.set_origin(store, submission_id, origin + _SPLIT_SOURCE_SUFFIX, Submission(id=source_token))


def find_split_sources(store: Store, tokens: str) -> set[tuple[str, str]]:
    """Return (source token, origin) for each split that created one of `tokens`, a JSON array."""
    rows = store.database.query_rows(
        "SELECT submission_origin.id, origin FROM submission_origin JOIN submission ON submission.id = thesis"
        " WHERE token IN (SELECT value FROM json_each(?))",
        (tokens,),
    )
    return {
        (source_token, row_name.removesuffix(_SPLIT_SOURCE_SUFFIX))
        for source_token, row_name in rows
        if row_name.endswith(_SPLIT_SOURCE_SUFFIX)
    }


def overwrite_merged_submission(backup_store: Store, store: Store, token: str, origin: str) -> bool:
    """Replace the submission `token` in `backup_store` with its version in `store`, keeping board and notes.

    Does nothing and returns False unless the backup has a merge of `origin` into it.
    """
    merged_row = backup_store.database.execute(
        "SELECT thesis FROM submission_origin JOIN submission ON submission.id = thesis"
        " WHERE token = ? AND origin = ?",
        (token, origin + _PREVIOUS_VALUES_SUFFIX),
    ).fetchone()
    if merged_row is None:
        return False
    (backup_id,) = merged_row
    current_rows = list(store.database.query_rows("SELECT id FROM submission WHERE token = ?", (token,)))
    if not current_rows:
        backup_store.database.execute("DELETE FROM submission WHERE token = ?", (token,))
        return True
    saved = submissions.require_submission(store, current_rows[0][0])
    submissions.save_submission(backup_store, replace(saved.submission, id=backup_id))
    backup_store.database.execute("DELETE FROM submission_origin WHERE thesis = ?", (backup_id,))
    backup_store.database.execute_many(
        "INSERT INTO submission_origin VALUES (?, ?, ?, ?)",
        list(
            store.database.query_rows(
                "SELECT ?, origin, id, record FROM submission_origin WHERE thesis = ?", (backup_id, saved.id)
            )
        ),
    )
    # A merge adopts the id of the list's row, which may be a student number.
    if submissions.get_submission(backup_store, saved.id) is None:
        submissions.change_submission_id(backup_store, backup_id, saved.id)
    return True


def replace_origin(store: Store, submission_id: str, origin: str, record: Submission | None) -> None:
    """Set the row of `origin` to `record`, or delete it if `record` is None."""
    if record is not None:
        submissions.set_origin(store, submission_id, origin, record)
        return
    with store.transaction():
        store.database.execute(
            "DELETE FROM submission_origin WHERE thesis = ? AND origin = ?", (submission_id, origin)
        )
