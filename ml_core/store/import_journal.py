"""Record what the import of one file changes, so that it can be reverted and replayed.

A journal holds the previous values of overwritten rows, and references to the imported records. Their texts
are not copied: after all later imports are reverted, each record can be read from its row again.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate, pairwise
from typing import Any

import msgspec
from msgspec import Struct, field

from ml_core.domain.records import Person, Work
from ml_core.store import record_codec
from ml_core.store.database import Database
from ml_core.store.write_context import WriteContext, WrittenRecord

ENTRY_COLUMNS = "titles, titles_year, orcid, listed, filed, edits"

# (event, condition, logged values) by the name of the change. `{table}` is the highest key before the import.
_TRIGGERS = {
    "work": (
        "UPDATE OF record ON work",
        "old.key <= {work}",
        "old.key, old.source, old.id, old.doi, hex(old.title_digest), hex(old.digest), old.year, old.record,"
        " json((SELECT json_group_array(json_array(position, entry, role)) FROM link WHERE work = old.key))",
    ),
    "pool_key": ("UPDATE OF pool_key ON work", "old.key <= {work}", "old.key, old.pool_key, new.pool_key"),
    "description": (
        "UPDATE ON description",
        "old.key <= {description}",
        "old.key, old.source, old.id, old.email, hex(old.digest), old.gone, old.record",
    ),
    "entry": (
        "UPDATE ON entry",
        "(old.titles, old.titles_year, old.orcid, old.edits) != (new.titles, new.titles_year, new.orcid,"
        " new.edits) OR old.key <= {entry} AND (old.listed, old.filed) != (new.listed, new.filed)",
        "old.key, old.titles, old.titles_year, old.orcid, old.listed, old.filed, old.edits",
    ),
    "spelling": ("INSERT ON spelling", "new.entry <= {entry}", "new.words, new.entry, new.name"),
    "apart": ("INSERT ON apart", "1", "new.low, new.high"),
}


class RecordReferences(Struct):
    """Records in the order of writing, each as a row key and the names of the fields that it supplied."""

    # Differences compress to almost nothing, because most keys are consecutive.
    key_differences: list[int] = field(name="keys", default_factory=list)
    field_name_sets: list[list[str]] = field(name="field_sets", default_factory=list)
    field_name_set_indexes: list[int] = field(name="fields", default_factory=list)
    # The JSON of records whose row a later record of the same file overwrote, by index.
    overwritten_records: dict[int, str] = field(name="overwritten", default_factory=dict)

    @classmethod
    def from_records(cls, written_records: list[WrittenRecord]) -> RecordReferences:
        """Return the references to `written_records`, which must all be people or all be works."""
        index_by_field_names: dict[tuple[str, ...], int] = {}
        last_record_by_key = {key: record for record, key in written_records}
        keys = [0, *(key for _, key in written_records)]
        indexes = [
            index_by_field_names.setdefault(
                tuple(record_codec.get_nonempty_fields(record)), len(index_by_field_names)
            )
            for record, _ in written_records
        ]
        return cls(
            [key - previous_key for previous_key, key in pairwise(keys)],
            list(map(list, index_by_field_names)),
            indexes,
            {
                index: record_codec.encode_record(record)
                for index, (record, key) in enumerate(written_records)
                if last_record_by_key[key] is not record and last_record_by_key[key] != record
            },
        )

    def iter_keys(self) -> Iterator[int]:
        """Yield the row key of each record."""
        return accumulate(self.key_differences)

    def restore_record[R: (Person, Work)](self, index: int, row_record: R) -> R:
        """Return the record `index`, given the current record of its row."""
        record_type = type(row_record)
        if index in self.overwritten_records:
            return record_codec.decode_record(record_type, self.overwritten_records[index])
        field_names = self.field_name_sets[self.field_name_set_indexes[index]]
        return record_type(**{name: getattr(row_record, name) for name in field_names})


class ArchiveJournal(Struct):
    """The content of a pool archive other than the records of its works."""

    people: list[dict[str, Any]] = field(name="people")
    # The scope, source and resolved mentions of each work.
    work_origins: list[tuple[str, str, list[tuple[int, int | None]]]] = field(name="works")
    distinct_pairs: list[list[int]] = field(name="apart")
    entry_by_archive_key: dict[int, int] = field(name="entries")


class FileJournal(Struct):
    """The changes and records of one imported file."""

    name: str = field(name="name")
    skip_reasons: list[dict[str, Any]] = field(name="skipped", default_factory=list)
    # Records that repeat an earlier one in the file, and therefore have no reference.
    repeated_count: int = field(name="repeated", default=0)
    people: RecordReferences = field(name="people", default_factory=RecordReferences)
    works: RecordReferences = field(name="works", default_factory=RecordReferences)
    archive: ArchiveJournal | None = field(name="archive", default=None)
    # The highest key before and after the import, by table.
    key_ranges: dict[str, tuple[int, int]] = field(name="key_ranges", default_factory=dict)
    created_entry_differences: list[int] = field(name="entries", default_factory=list)
    # The values that `_TRIGGERS` logged, oldest first.
    changes: dict[str, list[list[Any]]] = field(name="changes", default_factory=dict)
    # The key and `ENTRY_COLUMNS` of each changed entry after the import.
    final_entry_rows: list[list[Any]] = field(name="entry_rows", default_factory=list)

    @property
    def created_entries(self) -> list[int]:
        """The keys of the entries that the file created."""
        return list(accumulate(self.created_entry_differences))


def _query_max_keys(database: Database) -> dict[str, int]:
    # A deleted row may have had a higher key than any current row.
    return {
        table: database.execute(
            f"SELECT max(coalesce((SELECT max(key) FROM {table}), 0),"
            " coalesce((SELECT seq FROM sqlite_sequence WHERE name = ?), 0))",
            (table,),
        ).fetchone()[0]
        for table in ("entry", "description", "work")
    }


@contextmanager
def capture_changes(database: Database, journal: FileJournal, context: WriteContext) -> Iterator[None]:
    """Fill `journal` with the changes that the block makes through `context`. Requires a transaction."""
    initial_keys = _query_max_keys(database)
    database.execute("CREATE TEMP TABLE IF NOT EXISTS import_change (name, change)")
    for name, (event, condition, values) in _TRIGGERS.items():
        database.execute(
            f"CREATE TEMP TRIGGER log_{name} AFTER {event} WHEN {condition.format(**initial_keys)}"
            f" BEGIN INSERT INTO import_change VALUES ('{name}', json_array({values})); END"
        )
    # After an exception, the rollback drops the triggers.
    yield
    for name in _TRIGGERS:
        database.execute(f"DROP TRIGGER log_{name}")
    for name, change in database.execute("SELECT name, change FROM import_change ORDER BY rowid"):
        journal.changes.setdefault(name, []).append(msgspec.json.decode(change))
    database.execute("DELETE FROM import_change")
    journal.final_entry_rows = [
        list(database.execute(f"SELECT key, {ENTRY_COLUMNS} FROM entry WHERE key = ?", (key,)).fetchone())
        for key in sorted({key for key, *_ in journal.changes.get("entry", ())})
    ]
    final_keys = _query_max_keys(database)
    journal.key_ranges = {
        table: (initial_keys[table], final_keys[table]) for table in ("description", "work")
    }
    journal.created_entry_differences = [
        key - previous_key for previous_key, key in pairwise([0, *context.created_entries])
    ]
    journal.people, journal.works = (
        RecordReferences.from_records([item for item in context.written_records if type(item.record) is kind])
        for kind in (Person, Work)
    )
