"""Collect the people who could review one thesis as external reviewers."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from ml_core.common.messages import Message
from ml_core.domain.eligibility import NOT_IN_DIRECTORY_REASON
from ml_core.domain.person_names import NameIndex, is_compatible_name, parse_name
from ml_core.domain.records import Person, PoolWork, Reviewer, Role, Work
from ml_core.store import Store, outside_authors

MAX_OUTSIDE_AUTHOR_COUNT = 300
MAX_CITED_AUTHOR_COUNT = 30
# A name in a single reference is too often misread, or a minor author.
MIN_CITATION_COUNT = 2
_MAX_VOTE_LOGIT = 20


class CandidateCollector:
    """Starts with the pool's external reviewers. Candidates without an entry have negative keys.

    Anyone who may be a member of staff, or a removed reviewer, is skipped.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._snapshot = store.get_reviewer_snapshot()
        self._removed_names = NameIndex(
            (key, reviewer.person.name) for key, reviewer in self._snapshot.removed_reviewers.items()
        )
        self.candidates = {
            key: reviewer for key, reviewer in self._snapshot.external_reviewers.items() if reviewer.eligible
        }
        # Works outside the pool, with the candidate key by index in `Work.authors`.
        self._keys_by_work: dict[Work, dict[int, int]] = defaultdict(dict)

    @property
    def unsaved_works(self) -> list[PoolWork]:
        """The candidates' works that are not in the pool, with negative keys."""
        return [
            PoolWork(
                key=-number,
                work=work,
                people=tuple({key: Role.AUTHOR for _, key in sorted(keys.items())}.items()),
            )
            for number, (work, keys) in enumerate(self._keys_by_work.items(), 1)
        ]

    def list_publications(self, key: int, works: Iterable[Work]) -> list[tuple[Work, int]]:
        """Return those of `works` that the candidate `key` wrote, each with their index in its authors."""
        return [
            (work, author_index)
            for work in works
            for author_index, author_key in self._keys_by_work.get(work, {}).items()
            if author_key == key
        ]

    def add_pool_authors(self, z_scores: Mapping[int, float]) -> None:
        """Add the outside authors with the highest sums of exp(z-score). `z_scores` is by work key."""
        votes: dict[int, float] = defaultdict(float)
        affiliations: dict[int, str] = {}
        internal_keys = set()
        for work_key, entry_key, name, work in outside_authors.iter_authorships(self._store, z_scores):
            key = self._snapshot.reviewer_key_by_entry.get(entry_key, entry_key)
            votes[key] += math.exp(min(z_scores[work_key], _MAX_VOTE_LOGIT))
            # The latest publication that states an institution decides.
            if name in work.internal_authors:
                internal_keys.add(key)
            elif affiliation := dict(work.affiliations).get(name):
                affiliations[key] = affiliation
                internal_keys.discard(key)
        authors = self._load_outside_authors(votes.keys() - internal_keys)
        for key in sorted(authors, key=lambda key: (-votes[key], key))[:MAX_OUTSIDE_AUTHOR_COUNT]:
            self._add_candidate(key, replace(authors[key].person, affiliation=affiliations.get(key, "")))

    def add_fetched_authors(self, works: Iterable[Work]) -> None:
        """Add the authors of `works`, identified by ORCID or else by their full name."""
        new_keys_by_name: dict[str, list[int]] = defaultdict(list)
        for work in sorted(works, key=lambda work: -(work.year or 0)):
            orcids, affiliations = dict(work.orcids), dict(work.affiliations)
            for author_index, name in enumerate(work.authors):
                person = Person(name=name, orcid=orcids.get(name, ""), affiliation=affiliations.get(name, ""))
                if name not in work.internal_authors and (
                    key := self._resolve_author(person, new_keys_by_name)
                ):
                    self._keys_by_work[work][author_index] = key

    def _resolve_author(self, person: Person, new_keys_by_name: dict[str, list[int]]) -> int | None:
        """Return the candidate key of `person`, who is added if necessary, or None if they are skipped."""
        entry_keys = outside_authors.find_author_entries(self._store, person.name, person.orcid)
        keys = {self._snapshot.reviewer_key_by_entry.get(key, key) for key in entry_keys}
        if len(keys) == 1:
            (key,) = keys
            if key not in self.candidates:
                if not (author := self._load_outside_authors(keys).get(key)):
                    return None
                self._add_candidate(key, replace(author.person, affiliation=person.affiliation))
            return key
        if self._may_be_pool_member(person.name):
            return None
        new_keys = new_keys_by_name[parse_name(person.name).match_key]
        for key in new_keys:
            if len({self.candidates[key].person.orcid, person.orcid} - {""}) <= 1:
                return key
        new_keys.append(self._add_candidate(None, person))
        return new_keys[-1]

    def add_cited_authors(self, cited_works: Sequence[Work]) -> None:
        """Add the most frequent authors of `cited_works`, which are parsed references outside the pool."""
        name_index = NameIndex((key, reviewer.person.name) for key, reviewer in self.candidates.items())
        groups = _group_author_mentions(cited_works)
        citation_counts = Counter({name: len(mentions) for name, mentions in groups.items()})
        added_count = 0
        for name, citation_count in citation_counts.most_common():
            keys = name_index.find_compatible_keys(parse_name(name))
            is_frequent = citation_count >= MIN_CITATION_COUNT and added_count < MAX_CITED_AUTHOR_COUNT
            if not keys and is_frequent and not self._may_be_pool_member(name):
                keys, added_count = {self._add_candidate(None, Person(name=name))}, added_count + 1
            if len(keys) == 1:
                for work, author_index in groups[name]:
                    self._keys_by_work[work][author_index] = min(keys)

    def _load_outside_authors(self, keys: set[int]) -> dict[int, Reviewer]:
        """Return those of `keys` who have only published with the staff, and are not yet candidates."""
        keys = keys - self.candidates.keys() - outside_authors.find_supervising_entries(self._store, keys)
        return {
            key: author
            for key, author in self._store.get_reviewers(keys).items()
            if (key not in self._snapshot.reviewers or author.eligibility_reason == NOT_IN_DIRECTORY_REASON)
            and not self._may_be_pool_member(author.person.name, key)
        }

    def _may_be_pool_member(self, name: str, own_key: int = 0) -> bool:
        parsed_name = parse_name(name)
        return (
            not parsed_name.given_names
            or bool(self._removed_names.find_compatible_keys(parsed_name))
            or any(
                self._snapshot.reviewers[key].eligibility_reason != NOT_IN_DIRECTORY_REASON
                for key in self._snapshot.name_index.find_compatible_keys(parsed_name) - {own_key}
            )
        )

    def _add_candidate(self, key: int | None, person: Person) -> int:
        key = key or -len(self.candidates) - 1
        self.candidates[key] = Reviewer(
            key=key,
            person=replace(person, is_external=True),
            eligible=True,
            eligibility_reason=Message("External reviewer"),
        )
        return key


def _group_author_mentions(works: Sequence[Work]) -> dict[str, list[tuple[Work, int]]]:
    """Return (work, author index) pairs by the longest compatible spelling of each author's name."""
    mentions = [(name, work, index) for work in works for index, name in enumerate(work.authors)]
    names_by_family: dict[str, list[str]] = defaultdict(list)
    groups: dict[str, list[tuple[Work, int]]] = defaultdict(list)
    for name, work, author_index in sorted(mentions, key=lambda mention: -len(mention[0])):
        parsed_name = parse_name(name)
        family_names = names_by_family[parsed_name.family_key]
        matches = [other for other in family_names if is_compatible_name(parse_name(other), parsed_name)]
        if not matches:
            family_names.append(name)
        # An initial that fits two people counts for neither.
        if len(matches) <= 1:
            groups[matches[0] if matches else name].append((work, author_index))
    return groups
