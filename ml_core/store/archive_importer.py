"""Write the people and works of a pool archive to the store."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from ml_core.domain.import_summary import WriteOutcome
from ml_core.domain.records import Person, Work
from ml_core.store import person_evidence, record_codec
from ml_core.store.database import Database
from ml_core.store.import_journal import ArchiveJournal
from ml_core.store.person_resolution import PersonResolver, add_name_variant
from ml_core.store.record_writer import RecordWriter
from ml_core.store.write_context import WriteContext


class ArchiveWork(NamedTuple):
    """One source's version of a work in an archive."""

    scope: str
    source: str
    # (position of the mention, archive key of the person or None).
    resolved_mentions: list[tuple[int, int | None]]
    work: Work


@dataclass(frozen=True, slots=True)
class ArchiveContent:
    """The records of the archive file `name`. `people` are unvalidated JSON objects."""

    name: str
    record_count: int
    people: list[dict[str, Any]]
    works: Iterable[ArchiveWork]
    distinct_pairs: list[list[int]]


class ArchiveImporter:
    """Imports records with the archive's person resolution. Local overrides take precedence."""

    def __init__(self, database: Database, context: WriteContext) -> None:
        self._database = database
        self._context = context
        self._person_resolver = PersonResolver(database, "", context=context)
        self._writers: dict[tuple[str, str], RecordWriter] = {}
        self._entry_by_archive_key: dict[int, int] = {}
        self._matched_entries: set[int] = set()
        self._work_origins: list[tuple[str, str, list[tuple[int, int | None]]]] = []

    def import_content(self, content: ArchiveContent) -> Iterator[WriteOutcome]:
        """Yield the outcome for each person and work of `content`."""
        yield from map(self._import_person, sorted(content.people, key=lambda item: not item["descriptions"]))
        yield from map(self._import_work, content.works)
        self._database.execute_many(
            "INSERT OR IGNORE INTO apart VALUES (?, ?)",
            [
                sorted((self._entry_by_archive_key[left_key], self._entry_by_archive_key[right_key]))
                for left_key, right_key in content.distinct_pairs
            ],
        )

    def create_journal(self, content: ArchiveContent) -> ArchiveJournal:
        """Return what a replay needs besides the works' records, after `import_content`."""
        return ArchiveJournal(
            content.people, self._work_origins, content.distinct_pairs, self._entry_by_archive_key
        )

    def _get_writer(self, scope: str, source: str) -> RecordWriter:
        if (scope, source) not in self._writers:
            self._writers[scope, source] = RecordWriter(self._database, scope, source, context=self._context)
        return self._writers[scope, source]

    def _import_person(self, item: dict[str, Any]) -> WriteOutcome:
        base_person = record_codec.validate_record(Person, item["named"])
        edits = {
            field_name: value
            for field_name, value in item["edits"].items()
            if hasattr(base_person, field_name)
        }
        record_codec.validate_record(Person, item["named"] | edits)
        descriptions = [
            (description, record_codec.validate_record(Person, description["record"]))
            for description in item["descriptions"]
        ]
        archive_key, created_count = int(item["key"]), len(self._context.created_entries)
        entry = self._find_existing_entry(descriptions) or self._resolve_person(
            replace(record_codec.merge_records(base_person, descriptions[-1][1]), id="")
            if descriptions
            else base_person,
            archive_key,
        )
        self._entry_by_archive_key[archive_key] = entry
        self._matched_entries.add(entry)
        previous_rows = self._read_entry_rows(entry)
        for description, person in descriptions:
            if not self._is_stored(description, person):
                self._get_writer(str(description["scope"]), str(description["source"])).upsert_person(
                    person, entry
                )
                self._database.execute(
                    "UPDATE description SET gone = ?1"
                    " WHERE entry = ? AND scope = ? AND id = ? AND gone != ?1",
                    (bool(description["gone"]), entry, description["scope"], person.id),
                )
        for spelling in item["spellings"]:
            add_name_variant(self._database, entry, spelling)
        self._database.execute(
            "UPDATE entry SET listed = 1, filed = filed OR ?, titles = coalesce(nullif(titles, ''), ?),"
            " orcid = coalesce(nullif(orcid, ''), ?), edits = json_patch(?, edits) WHERE key = ?",
            (bool(item["filed"]), base_person.titles, base_person.orcid, json.dumps(edits), entry),
        )
        if len(self._context.created_entries) > created_count:
            return "added"
        return "unchanged" if self._read_entry_rows(entry) == previous_rows else "updated"

    def _resolve_person(self, person: Person, archive_key: int) -> int:
        """Return the entry for a `person` none of whose descriptions is stored."""
        previous_entry = self._context.previous_keys.entry_by_archive_key.get(archive_key)
        token = record_codec.compute_record_digest(f"archive {archive_key}", person)
        if token in self._context.split_tokens:
            return self._person_resolver.split_entry(person.name, previous_entry)
        entry = self._person_resolver.resolve_person(person, self._matched_entries, previous_entry)
        self._get_writer("", "").report_person_merge(person, entry, token)
        if previous_entry and previous_entry != entry:
            self._context.moved_entries.append((previous_entry, entry))
        return entry

    def _is_stored(self, description: dict[str, Any], person: Person) -> bool:
        query = "SELECT 1 FROM description WHERE digest = ? AND gone = ?"
        digest = record_codec.compute_record_digest(description["scope"], person)
        return bool(self._database.execute(query, (digest, bool(description["gone"]))).fetchone())

    def _find_existing_entry(self, descriptions: list[tuple[dict[str, Any], Person]]) -> int | None:
        for description, person in descriptions:
            scope = description["scope"]
            for entry, record in self._database.execute(
                "SELECT entry, record FROM description WHERE digest = ? OR (scope = ? AND id = ? AND ?)",
                (
                    record_codec.compute_record_digest(scope, person),
                    scope,
                    person.id,
                    person_evidence.is_stable_id(scope, person.id),
                ),
            ).fetchall():
                # The two offices' files may use one id for different people.
                if person_evidence.is_update_by_id(scope, record_codec.decode_record(Person, record), person):
                    return int(entry)
        return None

    def _read_entry_rows(self, entry: int) -> list[Any]:
        return [
            *self._database.execute("SELECT * FROM entry WHERE key = ?", (entry,)),
            *self._database.execute("SELECT gone, record FROM description WHERE entry = ?", (entry,)),
        ]

    def _import_work(self, item: ArchiveWork) -> WriteOutcome:
        self._work_origins.append((item.scope, item.source, item.resolved_mentions))
        resolved_mentions = {
            position: None if key is None else self._entry_by_archive_key.get(key)
            for position, key in item.resolved_mentions
        }
        return self._get_writer(item.scope, item.source).upsert_work(item.work, resolved_mentions)
