"""Hold the state that the writers and person resolvers of one file share."""

from dataclasses import dataclass, field
from typing import NamedTuple

from ml_core.domain.import_summary import RecordMerge
from ml_core.domain.records import Person, PoolRecord, Work
from ml_core.store.database import Database


class WrittenRecord(NamedTuple):
    """An incoming record, and the key of the row that contains its fields."""

    record: PoolRecord
    row_key: int


@dataclass(slots=True)
class PreviousKeys:
    """The keys that the records of a file had before it was reverted. A replay reuses them.

    Boards, overrides and dismissals refer to entries and pool keys, so those must survive a replay.
    """

    # Entries that no record refers to any more. All files of one replay share this set.
    unused_entries: set[int] = field(default_factory=set)
    entry_by_person: dict[Person, int] = field(default_factory=dict)
    entry_by_archive_key: dict[int, int] = field(default_factory=dict)
    # The entry for each name on a work.
    entries_by_work: dict[Work, dict[str, int]] = field(default_factory=dict)
    pool_key_by_work: dict[Work, int] = field(default_factory=dict)


@dataclass(slots=True)
class WriteContext:
    """The inputs to, and the observations of, the writes of one file or one page of a sync."""

    split_tokens: frozenset[bytes] = frozenset()
    previous_keys: PreviousKeys = field(default_factory=PreviousKeys)
    # False in a preview, which needs no links between works and people.
    should_link_works: bool = True
    merges: list[RecordMerge] = field(default_factory=list)
    written_records: list[WrittenRecord] = field(default_factory=list)
    created_entries: list[int] = field(default_factory=list)
    # (previous entry, current entry) of each person who resolved differently in a replay.
    moved_entries: list[tuple[int, int]] = field(default_factory=list)
    # The same for each person whom a split gave a new entry.
    split_entries: list[tuple[int, int]] = field(default_factory=list)


def load_split_tokens(database: Database) -> frozenset[bytes]:
    """Return the tokens of all merges that the user split."""
    return frozenset(token for (token,) in database.query_rows("SELECT token FROM split_merge"))


def copy_work_overrides(database: Database, source_pool_key: int, target_pool_key: int) -> None:
    """Apply the user's reassignments and deletion of one work to another pool key too."""
    keys = source_pool_key, target_pool_key
    database.execute(
        "INSERT OR IGNORE INTO disowned SELECT ?2, entry, heir FROM disowned WHERE pool_key = ?1", keys
    )
    database.execute(
        "INSERT OR IGNORE INTO deleted_work SELECT ?2 FROM deleted_work WHERE pool_key = ?1", keys
    )
