"""Detect, merge and separate entries that may be one person."""

from collections.abc import Iterator
from itertools import islice

from ml_core.common.errors import UserError
from ml_core.common.messages import Message
from ml_core.domain import person_names
from ml_core.domain.records import Person, Reviewer
from ml_core.domain.reviewer_data import MAX_DUPLICATE_CANDIDATES, DuplicateCandidate
from ml_core.store.database import to_json_array
from ml_core.store.person_evidence import is_stable_id
from ml_core.store.person_resolution import find_root_entry
from ml_core.store.reviewer_snapshot import ReviewerSnapshot
from ml_core.store.store import Store


def find_duplicate_candidates(store: Store) -> list[DuplicateCandidate]:
    """Return up to `MAX_DUPLICATE_CANDIDATES` unresolved pairs with at least one eligible reviewer."""
    with store.read_transaction():
        snapshot = store.get_reviewer_snapshot()
        excluded_pairs = {
            frozenset(snapshot.reviewer_key_by_entry.get(key, key) for key in pair)
            for pair in store.database.query_rows("SELECT * FROM apart")
        }

        def iter_unresolved_pairs() -> Iterator[DuplicateCandidate]:
            for left, right in _iter_similar_pairs(store, snapshot):
                pair = frozenset((left.key, right.key))
                if len(pair) == 2 and pair not in excluded_pairs:
                    excluded_pairs.add(pair)
                    if reason := _get_duplicate_reason(store, snapshot, left, right):
                        primary, duplicate = sorted((left, right), key=_get_completeness_key, reverse=True)
                        yield DuplicateCandidate(primary, duplicate, reason)

        candidates = list(islice(iter_unresolved_pairs(), MAX_DUPLICATE_CANDIDATES))
    return sorted(
        candidates,
        key=lambda candidate: (
            person_names.parse_name(candidate.primary.person.name).family_key,
            candidate.primary.key,
        ),
    )


def _iter_similar_pairs(store: Store, snapshot: ReviewerSnapshot) -> Iterator[tuple[Reviewer, Reviewer]]:
    eligible_reviewers = {key: reviewer for key, reviewer in snapshot.reviewers.items() if reviewer.eligible}
    reviewer_by_orcid = {
        reviewer.person.orcid: reviewer for reviewer in snapshot.reviewers.values() if reviewer.person.orcid
    }
    family_keys = set()
    for reviewer in eligible_reviewers.values():
        name = person_names.parse_name(reviewer.person.name)
        family_keys.add(name.family_key)
        yield reviewer, reviewer_by_orcid.get(reviewer.person.orcid, reviewer)
        yield from (
            (reviewer, snapshot.reviewers[key])
            for key in sorted(snapshot.name_index.find_compatible_keys(name, allow_reversed=True))
        )
    for left_key, right_key in _iter_pairs_with_same_id(store, snapshot):
        if left_key in eligible_reviewers or right_key in eligible_reviewers:
            yield snapshot.reviewers[left_key], snapshot.reviewers[right_key]
    # External authors such as "A. Roth", unless ORCIDs on both sides decide the match.
    for entry, spelling, orcid in store.database.query_rows(
        "SELECT entry, spelling.name, orcid FROM spelling JOIN entry ON entry.key = entry"
        " WHERE family IN (SELECT value FROM json_each(?)) AND NOT listed",
        (to_json_array(family_keys),),
    ):
        for key in sorted(
            key
            for key in snapshot.name_index.find_compatible_keys(person_names.parse_name(spelling))
            if key in eligible_reviewers
        ):
            if not (orcid and eligible_reviewers[key].person.orcid):
                yield eligible_reviewers[key], snapshot.get_external_authors([entry])[entry]


def _iter_pairs_with_same_id(store: Store, snapshot: ReviewerSnapshot) -> Iterator[tuple[int, int]]:
    """Yield the reviewers to whom files gave one id and one given name, as after a marriage."""
    key_by_id_and_given_name: dict[tuple[str, str], int] = {}
    for person_id, entry in store.database.query_rows("SELECT id, entry FROM description WHERE scope = ''"):
        if is_stable_id("", person_id) and (key := snapshot.reviewer_key_by_entry.get(entry)):
            given_name = person_names.parse_name(snapshot.reviewers[key].person.name).tokens[0]
            if (first_key := key_by_id_and_given_name.setdefault((person_id, given_name), key)) != key:
                yield first_key, key


def _get_duplicate_reason(
    store: Store, snapshot: ReviewerSnapshot, left: Reviewer, right: Reviewer
) -> Message | None:
    left_person, right_person = left.person, right.person
    if left_person.orcid and right_person.orcid:
        return Message("The same ORCID") if left_person.orcid == right_person.orcid else None
    if person_names.is_same_name(
        person_names.parse_name(left_person.name), person_names.parse_name(right_person.name)
    ):
        return Message("The same name")
    entry_arrays = [
        to_json_array(snapshot.entry_keys_by_reviewer.get(key, [key])) for key in (left.key, right.key)
    ]
    id_query = "SELECT id FROM description WHERE scope = '' AND entry IN (SELECT value FROM json_each(?))"
    shared_ids = store.database.query_rows(f"{id_query} INTERSECT {id_query}", entry_arrays)
    if any(is_stable_id("", person_id) for (person_id,) in list(shared_ids)):
        return Message("The same id")
    # Entries linked to one work, or listed by one source under different names, are distinct.
    for table, column in (("link", "work"), ("description", "source")):
        query = f"SELECT {column} FROM {table} WHERE entry IN (SELECT value FROM json_each(?))"
        if list(store.database.query_rows(f"{query} INTERSECT {query} LIMIT 1", entry_arrays)):
            return None
    return Message("Similar names")


def _get_completeness_key(reviewer: Reviewer) -> tuple[bool, bool, int, int]:
    person: Person = reviewer.person
    return bool(person.unit or person.email), reviewer.eligible, len(person.name), -reviewer.key


def merge_people(store: Store, primary_key: int, duplicate_key: int) -> None:
    """Merge `duplicate_key` into `primary_key`. Both keep their rows, so `unmerge_person` can undo it."""
    with store.transaction():
        primary_key, duplicate_key = (
            find_root_entry(store.database, primary_key),
            find_root_entry(store.database, duplicate_key),
        )
        if primary_key == duplicate_key:
            raise UserError("These entries are already one person.")
        store.database.execute(
            "UPDATE entry SET listed = 1, merged_into = nullif(?1, key) WHERE key IN (?1, ?2)",
            (primary_key, duplicate_key),
        )
        store.database.renew_revision()


def unmerge_person(store: Store, key: int) -> None:
    """Undo the merge of the entry `key` into another entry."""
    with store.transaction():
        store.database.execute("UPDATE entry SET merged_into = NULL WHERE key = ?", (key,))
        store.database.renew_revision()


def mark_as_distinct(store: Store, left_key: int, right_key: int, is_distinct: bool = True) -> None:
    """Record that two entries are different people, or delete that record if `is_distinct` is False."""
    low, high = sorted((left_key, right_key))
    with store.transaction():
        if is_distinct:
            store.database.upsert_row("apart", {"low": low, "high": high})
        else:
            store.database.execute("DELETE FROM apart WHERE low = ? AND high = ?", (low, high))
