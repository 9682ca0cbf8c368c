"""Resolve people and name mentions to entries: by identifier, then by name, never by an ambiguous match."""

from collections import Counter
from collections.abc import Container, Iterable
from dataclasses import dataclass

from ml_core.common.messages import Message
from ml_core.domain import person_names
from ml_core.domain.academic_titles import parse_academic_ranks
from ml_core.domain.import_summary import RecordMerge
from ml_core.domain.person_names import PersonName
from ml_core.domain.records import Person, Role, Work
from ml_core.store import record_codec
from ml_core.store.database import Database
from ml_core.store.person_evidence import (
    are_conflicting,
    are_distinct_ids,
    compare_units,
    have_same_given_name,
)
from ml_core.store.write_context import WriteContext

# Limits the comparisons for a very common name.
_MAX_CANDIDATES = 200


@dataclass(frozen=True, slots=True)
class _Candidate:
    key: int
    # The entry that this one was merged into, or `key`.
    root: int
    name: PersonName
    orcid: str
    # (scope, record) for each source that describes the entry.
    descriptions: tuple[tuple[str, Person], ...]


class PersonResolver:
    """Finds or creates the entries for the records of one import."""

    def __init__(
        self,
        database: Database,
        scope: str,
        people: Iterable[Person] = (),
        context: WriteContext | None = None,
    ) -> None:
        self._context = context or WriteContext()
        self._database = database
        self._scope = scope
        self._incoming_name_counts = Counter(
            person_names.parse_name(name).tokens
            for name, *_ in {_get_identity_key(record) for record in people}
        )
        self._registered_entries: set[int] = set()
        # Caches the (name, ORCID) pairs whose entry does not depend on the work's department.
        self._entry_by_mention: dict[tuple[str, str], int] = {}
        self._reported_tokens: set[bytes] = set()
        self._applied_flags: set[tuple[int, bool, str]] = set()

    def resolve_person(
        self, person: Person, excluded_keys: Container[int] = (), previous_entry: int | None = None
    ) -> int:
        """Return the entry for a `person` that is new to its source. `excluded_keys` are never matched.

        If no entry matches, `previous_entry` is reused if it is unused, or else one is created.
        """
        name = person_names.parse_name(person.name)
        candidates = [
            candidate
            for candidate in self._find_by_identifier(person, name)
            if candidate.root not in excluded_keys
        ]
        if not candidates:
            candidates = self._find_by_name(name, person.orcid)
            candidates = [
                candidate
                for candidate in candidates
                if candidate.root not in excluded_keys
                and not self._has_conflicting_attributes(candidate, person)
                and (candidate.name.tokens == name.tokens or self._is_reordered_name(candidate, person))
            ]
            # If the import contains namesakes, a name match also requires the same unit.
            if self._incoming_name_counts[name.tokens] > 1:
                candidates = [
                    candidate
                    for candidate in _filter_by_unit(candidates, person.unit)
                    if candidate.key not in self._registered_entries
                ]
        return (
            candidates[0].key if _have_single_root(candidates) else self._create_entry(name, previous_entry)
        )

    def split_entry(self, name: str, previous_entry: int | None) -> int:
        """Return a separate entry for `name`, whose merge into `previous_entry` the user has split."""
        entry = self._create_entry(person_names.parse_name(name), previous_entry)
        if previous_entry and previous_entry != entry:
            self._context.split_entries.append((previous_entry, entry))
        return entry

    def _is_reordered_name(self, candidate: _Candidate, person: Person) -> bool:
        """Return True if `candidate` is `person` reordered. Martin Peter need not be Peter Martin."""
        return candidate.name.tokens not in self._incoming_name_counts and (
            not candidate.descriptions
            or any(compare_units(stored_person, person) for _, stored_person in candidate.descriptions)
        )

    def register_person(self, entry: int, person: Person) -> None:
        """Index `entry` under the name and ORCID of `person`, and make it a pool member."""
        self._registered_entries.add(entry)
        add_name_variant(self._database, entry, person.name)
        self._database.execute(
            "UPDATE entry SET listed = 1, filed = filed OR ?,"
            " orcid = coalesce(json_extract(edits, '$.orcid'), nullif(?, ''), orcid) WHERE key = ?",
            (not self._scope, person.orcid, entry),
        )

    def resolve_mention(
        self, text: str, role: Role, work: Work, orcid: str, previous_entry: int | None = None
    ) -> int | None:
        """Return the entry for the name `text` on `work`, or None if `text` contains no name."""
        name = person_names.parse_name(text)
        if not name.tokens:
            return None
        entry = self._entry_by_mention.get((text, orcid)) or self._select_entry(
            text, orcid, work.department, previous_entry
        )
        is_pool_member = not self._scope or role != Role.AUTHOR
        if (is_pool_member or orcid) and (entry, is_pool_member, orcid) not in self._applied_flags:
            self._applied_flags.add((entry, is_pool_member, orcid))
            self._database.execute(
                "UPDATE entry SET listed = listed OR ?, filed = filed OR ?,"
                " orcid = coalesce(nullif(orcid, ''), ?) WHERE key = ?",
                (is_pool_member, not self._scope, orcid, entry),
            )
        if name.display_name != text:
            self._update_titles(entry, person_names.split_titles(text)[1], work.year or 0)
        return entry

    def _update_titles(self, entry: int, titles: str, year: int) -> None:
        # Degrees alone are ignored, because title pages often give a professor only "Dr.".
        if parse_academic_ranks(titles):
            self._database.execute(
                "UPDATE entry SET titles = ?1, titles_year = ?2 WHERE key = ?3 AND titles_year <= ?2",
                (titles, year, entry),
            )

    def _select_entry(self, text: str, orcid: str, department: str, previous_entry: int | None) -> int:
        name = person_names.parse_name(text)
        orcid_candidates = self._find_by_orcid(orcid)
        if not _have_single_root(orcid_candidates):
            # Several profiles can have one ORCID, such as a professor's and a secretary's.
            orcid_candidates = _filter_by_compatible_name(orcid_candidates, name)
        candidates, split_token = orcid_candidates, None
        if not _have_single_root(orcid_candidates):
            candidates = self._find_by_name(name, orcid)
            if candidates and candidates[0].name.tokens != name.tokens:
                split_token = record_codec.compute_digest(" ".join(("mention", *name.tokens)))
        if split_token in self._context.split_tokens:
            entry = self._entry_by_mention[text, orcid] = self.split_entry(text, previous_entry)
            return entry
        described_candidates = [candidate for candidate in candidates if candidate.descriptions]
        if not candidates or _have_single_root(candidates) or _have_single_root(described_candidates):
            entry = self._entry_by_mention[text, orcid] = (
                self._accept_candidate((described_candidates or candidates)[0], name, split_token)
                if candidates
                else self._create_entry(name, previous_entry)
            )
            return entry
        if _have_single_root(unit_candidates := _filter_by_unit(described_candidates, department)):
            return self._accept_candidate(unit_candidates[0], name, split_token)
        # A replay keeps a link that was unambiguous until a sync added a namesake.
        if previous_entry in {candidate.key for candidate in described_candidates} and any(
            scope for candidate in described_candidates for scope, _ in candidate.descriptions
        ):
            return previous_entry
        # The name is ambiguous: link the work to a placeholder entry until the user merges it.
        placeholders = [
            candidate for candidate in candidates if not candidate.descriptions and candidate.orcid == orcid
        ]
        return placeholders[0].key if placeholders else self._create_entry(name, previous_entry)

    def _accept_candidate(self, candidate: _Candidate, name: PersonName, split_token: bytes | None) -> int:
        """Return the key of `candidate`. A `split_token` marks a reordered name, which is reported."""
        if split_token and split_token not in self._reported_tokens:
            self._reported_tokens.add(split_token)
            reason = Message("The same name in another order")
            self._context.merges.append(
                RecordMerge(
                    "person", split_token.hex(), reason, name.display_name, candidate.name.display_name
                )
            )
        return candidate.key

    def _find_by_identifier(self, person: Person, name: PersonName) -> list[_Candidate]:
        """Match by ORCID or e-mail address, and also by name, because a secretary may share either."""
        orcid_candidates = self._find_by_orcid(person.orcid)
        email_condition = "entry.key IN (SELECT entry FROM description WHERE email = ?)"
        email_candidates = (
            self._query_candidates(email_condition, person.email.lower()) if person.email else []
        )
        email_candidates = [
            candidate for candidate in email_candidates if not are_conflicting(candidate.orcid, person.orcid)
        ]
        renamed_candidates = [
            candidate
            for candidate in orcid_candidates
            if set(candidate.name.tokens) & set(name.tokens) and not self._has_other_id(candidate, person)
        ]
        return (
            _filter_by_compatible_name(orcid_candidates, name)
            or renamed_candidates
            or _filter_by_compatible_name(email_candidates, name)
            or [
                # The family name has changed, unless the file still lists the previous one.
                candidate
                for candidate in email_candidates
                if have_same_given_name(candidate.name, name)
                and candidate.name.tokens not in self._incoming_name_counts
                and not self._has_other_id(candidate, person)
            ]
        )

    def _find_by_orcid(self, orcid: str) -> list[_Candidate]:
        return self._query_candidates("orcid = ? AND orcid != ''", orcid) if orcid else []

    def _find_by_name(self, name: PersonName, orcid: str) -> list[_Candidate]:
        candidates = [
            candidate
            for candidate in self._query_candidates("words = ?", name.match_key)
            if not are_conflicting(candidate.orcid, orcid)
        ]
        return [candidate for candidate in candidates if candidate.name.tokens == name.tokens] or [
            candidate for candidate in candidates if person_names.is_same_name(candidate.name, name)
        ]

    def _has_other_id(self, candidate: _Candidate, person: Person) -> bool:
        return any(
            scope == self._scope and are_distinct_ids(scope, stored_person.id, person.id)
            for scope, stored_person in candidate.descriptions
        )

    def _has_conflicting_attributes(self, candidate: _Candidate, person: Person) -> bool:
        """Return True if the ids, units or e-mail addresses suggest that `candidate` is not `person`."""
        unit_matches = {compare_units(stored_person, person) for _, stored_person in candidate.descriptions}
        if False in unit_matches and True not in unit_matches:
            return True
        return self._has_other_id(candidate, person) or any(
            are_conflicting(stored_person.email.lower(), person.email.lower()) and True not in unit_matches
            for _, stored_person in candidate.descriptions
        )

    def _query_candidates(self, condition: str, value: str) -> list[_Candidate]:
        rows = self._database.execute(
            "SELECT entry.key, merged_into, spelling.name, orcid, listed"
            f" FROM entry JOIN spelling ON spelling.entry = entry.key WHERE {condition}"
            f" ORDER BY listed DESC, entry.key LIMIT {_MAX_CANDIDATES}",
            (value,),
        ).fetchall()
        return [
            _Candidate(
                key,
                find_root_entry(self._database, key) if parent_key else key,
                person_names.parse_name(name),
                orcid,
                self._load_descriptions(key) if is_pool_member else (),
            )
            for key, parent_key, name, orcid, is_pool_member in rows
        ]

    def _load_descriptions(self, entry: int) -> tuple[tuple[str, Person], ...]:
        rows = self._database.execute("SELECT scope, record FROM description WHERE entry = ?", (entry,))
        return tuple((scope, record_codec.decode_record(Person, record)) for scope, record in rows)

    def _create_entry(self, name: PersonName, previous_entry: int | None) -> int:
        unused_entries = self._context.previous_keys.unused_entries
        if previous_entry in unused_entries:
            unused_entries.remove(entry := previous_entry)
            self._database.execute("UPDATE entry SET name = ? WHERE key = ?", (name.display_name, entry))
        else:
            cursor = self._database.execute("INSERT INTO entry (name) VALUES (?)", (name.display_name,))
            assert cursor.lastrowid
            entry = cursor.lastrowid
        self._context.created_entries.append(entry)
        add_name_variant(self._database, entry, name.display_name)
        return entry


def add_name_variant(database: Database, entry: int, spelling: str) -> None:
    """Index `entry` under the name `spelling`."""
    name = person_names.parse_name(spelling)
    database.execute(
        "INSERT OR IGNORE INTO spelling VALUES (?, ?, ?, ?)",
        (name.match_key, entry, name.display_name, name.family_key),
    )


def find_root_entry(database: Database, entry: int) -> int:
    """Follow the merges from `entry` and return the root, which is `entry` itself if it is not merged."""
    while parent := database.execute("SELECT merged_into FROM entry WHERE key = ?", (entry,)).fetchone()[0]:
        entry = parent
    return entry


def _get_identity_key(person: Person) -> tuple[str, ...]:
    return person.name, person.id, person.orcid, person.email.lower(), person.unit


def _have_single_root(candidates: list[_Candidate]) -> bool:
    return len({candidate.root for candidate in candidates}) == 1


def _filter_by_compatible_name(candidates: list[_Candidate], name: PersonName) -> list[_Candidate]:
    return [
        candidate
        for candidate in candidates
        if person_names.is_compatible_name(candidate.name, name, allow_reversed=True)
    ]


def _filter_by_unit(candidates: list[_Candidate], unit: str) -> list[_Candidate]:
    normalized_unit = person_names.normalize_name(unit)
    return [
        candidate
        for candidate in candidates
        if normalized_unit
        and any(
            normalized_unit
            in map(person_names.normalize_name, (record.unit, record.institute, record.faculty))
            for _, record in candidate.descriptions
        )
    ]
