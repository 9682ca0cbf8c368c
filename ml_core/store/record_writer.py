"""Insert or update the records of one source."""

from collections.abc import Iterable, Iterator

from ml_core.domain import person_names
from ml_core.domain.import_summary import RecordMerge, WriteOutcome
from ml_core.domain.records import Person, PoolRecord, Work
from ml_core.store import person_evidence, record_codec
from ml_core.store.database import Database
from ml_core.store.person_resolution import PersonResolver
from ml_core.store.work_writer import MAX_CANDIDATES, ResolvedMentions, WorkWriter
from ml_core.store.write_context import WriteContext, WrittenRecord


class RecordWriter:
    """Upserts the records of one source in the caller's transaction.

    The statements are plain SQL: rows are matched by content, not by primary key, and a sqlite-utils upsert
    for each row would multiply the time of an import.
    """

    def __init__(
        self,
        database: Database,
        scope: str,
        source: str,
        people: Iterable[Person] = (),
        context: WriteContext | None = None,
    ) -> None:
        self._database = database
        self._scope = scope
        self._source = source
        self._context = context or WriteContext()
        self._person_resolver = PersonResolver(database, scope, people, self._context)
        self.work_writer = WorkWriter(database, scope, source, self._person_resolver, self._context)
        # Descriptions that this file import has matched; its later records must not overwrite them. For a
        # synced source, the last record takes precedence.
        self._claimed_keys: set[int] = set()

    def upsert_records(self, people: Iterable[Person], works: Iterable[Work]) -> Iterator[WriteOutcome]:
        """Yield the outcome for each record. People are written first, so that works can link to them."""
        changed_people: dict[Person, bytes] = {}
        yield from self._claim_unchanged_records(people, changed_people)
        yield from map(self.upsert_person, changed_people)
        changed_works: dict[Work, bytes] = {}
        yield from self._claim_unchanged_records(works, changed_works)
        self.work_writer.register_incoming_works(changed_works)
        for work, digest in changed_works.items():
            yield self._write_work(work, digest, {})

    def _claim_unchanged_records[R: (Person, Work)](
        self, records: Iterable[R], changed_records: dict[R, bytes]
    ) -> Iterator[WriteOutcome]:
        """Yield an outcome for each stored or repeated record. Add the others to `changed_records`."""
        for record in records:
            if record in changed_records or self._claim_identical_row(
                record, digest := self.compute_record_digest(record)
            ):
                yield "unchanged"
            else:
                changed_records[record] = digest

    def _claim_identical_row(self, record: PoolRecord, digest: bytes) -> bool:
        """Claim the row of this scope that was last written from `record`. Returns False if there is none."""
        table, is_current_sql = ("work", "1") if isinstance(record, Work) else ("description", "NOT gone")
        row = self._database.execute(
            f"SELECT key FROM {table} WHERE digest = ? AND {is_current_sql}", (digest,)
        ).fetchone()
        if row:
            (self.work_writer.claim_row if isinstance(record, Work) else self._claim_description)(row[0])
            self._context.written_records.append(WrittenRecord(record, row[0]))
        return row is not None

    def compute_record_digest(self, record: PoolRecord) -> bytes:
        """Return the digest of the scope and `record`, as stored in the `digest` column."""
        return record_codec.compute_record_digest(self._scope, record)

    def upsert_work(self, work: Work, resolved_mentions: ResolvedMentions) -> WriteOutcome:
        """Upsert `work`. Mentions that are not in `resolved_mentions` are resolved by name and ORCID."""
        digest = self.compute_record_digest(work)
        if self._claim_identical_row(work, digest):
            return "unchanged"
        return self._write_work(work, digest, resolved_mentions)

    def _write_work(self, work: Work, digest: bytes, resolved_mentions: ResolvedMentions) -> WriteOutcome:
        outcome, key = self.work_writer.upsert_work(work, digest, resolved_mentions)
        self._context.written_records.append(WrittenRecord(work, key))
        return outcome

    def _claim_description(self, key: int) -> None:
        if not self._scope:
            self._claimed_keys.add(key)

    def _query_unclaimed_descriptions(self, condition: str, value: object) -> list[tuple[int, int, Person]]:
        """Return the key, entry and record of the descriptions of this scope that match `condition`."""
        rows = self._database.execute(
            f"SELECT key, entry, record FROM description WHERE {condition} LIMIT {MAX_CANDIDATES}",
            (self._scope, value),
        )
        return [
            (key, entry, record_codec.decode_record(Person, record))
            for key, entry, record in rows
            if key not in self._claimed_keys
        ]

    def upsert_person(self, person: Person, resolved_entry: int | None = None) -> WriteOutcome:
        """Upsert the description `person`. `resolved_entry` is its entry, if the caller has resolved it."""
        digest = self.compute_record_digest(person)
        previous_entry = self._context.previous_keys.entry_by_person.get(person)
        if digest in self._context.split_tokens and not resolved_entry:
            key, entry, stored_person = (
                None,
                self._person_resolver.split_entry(person.name, previous_entry),
                None,
            )
        else:
            key, entry, stored_person = self._find_description(person, resolved_entry, previous_entry)
            if previous_entry and previous_entry != entry:
                self._context.moved_entries.append((previous_entry, entry))
        merged_person = record_codec.merge_records(stored_person, person) if stored_person else person
        outcome: WriteOutcome = "added"
        if key:
            ((has_left,),) = self._database.execute("SELECT gone FROM description WHERE key = ?", (key,))
            outcome = "updated" if has_left or merged_person != stored_person else "unchanged"
        if outcome != "unchanged" and not resolved_entry:
            self.report_person_merge(person, entry, digest, stored_person)
        ((key,),) = self._database.execute(
            "INSERT INTO description VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, 0, ?8) ON CONFLICT (key) DO UPDATE"
            " SET (source, id, email, digest, gone, record) = (?4, ?5, ?6, ?7, 0, ?8) RETURNING key",
            (
                key,
                entry,
                self._scope,
                self._source,
                merged_person.id,
                merged_person.email.lower(),
                digest,
                record_codec.encode_record(merged_person),
            ),
        )
        assert key
        self._claim_description(key)
        self._context.written_records.append(WrittenRecord(person, key))
        self._person_resolver.register_person(entry, merged_person)
        return outcome

    def _find_description(
        self, person: Person, resolved_entry: int | None, previous_entry: int | None
    ) -> tuple[int | None, int, Person | None]:
        """Return the key, entry and record of the description that `person` updates, or only an entry."""
        for key, entry, stored_person in (
            self._query_unclaimed_descriptions("scope = ? AND id = ?", person.id) if person.id else ()
        ):
            is_other_entry = not self._scope and resolved_entry not in (None, entry)
            if not is_other_entry and person_evidence.is_update_by_id(self._scope, stored_person, person):
                return key, entry, stored_person
        entry = resolved_entry or self._person_resolver.resolve_person(person, previous_entry=previous_entry)
        for key, _, stored_person in self._query_unclaimed_descriptions("+scope = ? AND entry = ?", entry):
            if not person_evidence.are_distinct_ids(self._scope, stored_person.id, person.id):
                return key, entry, stored_person
        return None, entry, None

    def report_person_merge(
        self, person: Person, entry: int, token: bytes, stored_person: Person | None = None
    ) -> None:
        """Report that `person` becomes part of `entry`, unless that has only the same name on works."""
        if stored_person is None:
            ((name, record),) = self._database.execute(
                "SELECT name, (SELECT record FROM description WHERE entry = ?1 ORDER BY key DESC)"
                " FROM entry WHERE key = ?1",
                (entry,),
            )
            if (
                not record
                and person_names.parse_name(name).tokens == person_names.parse_name(person.name).tokens
            ):
                return
            stored_person = record_codec.decode_record(Person, record) if record else Person(name=name)
        if reason := person_evidence.get_merge_reason(self._scope, stored_person, person):
            descriptions = map(person_evidence.describe_person, (person, stored_person))
            self._context.merges.append(RecordMerge("person", token.hex(), reason, *descriptions))
