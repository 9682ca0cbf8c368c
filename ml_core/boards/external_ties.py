"""Find the ties of external reviewers by name.

The pool links few of an external reviewer's works, and often under several spellings. So their names are also
compared with the supervisors' co-authors and former students, and with the authors in the reference list.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property

from ml_core.domain.person_names import NameIndex, may_be_same_person, normalize_name_loosely, parse_name
from ml_core.domain.records import Submission, Work
from ml_core.domain.reference_parsing import parse_reference
from ml_core.store import Store, conflict_evidence, outside_authors


class ExternalTieFinder:
    """Matches names to the external reviewers of `store`. `unsaved_works` are searched besides the pool."""

    def __init__(self, store: Store, unsaved_works: Sequence[Work] = ()) -> None:
        self._store, self._unsaved_works = store, unsaved_works
        self._snapshot = store.get_reviewer_snapshot()
        self._names = {key: other.person.name for key, other in self._snapshot.external_reviewers.items()}
        self._list_pool_works = cache(self._query_pool_works)

    @cached_property
    def _name_index(self) -> NameIndex:
        return NameIndex(self._names.items())

    @cached_property
    def _family_keys(self) -> set[str]:
        return {parse_name(name).family_key for name in self._names.values()}

    def find_keys(self, name: str) -> set[int]:
        """Return the external reviewers who may be the person `name`."""
        # The word test is a prefilter, because parsing a name is slow.
        if self._family_keys.isdisjoint(normalize_name_loosely(name).split()):
            return set()
        keys = self._name_index.find_compatible_keys(parse_name(name))
        return {key for key in keys if may_be_same_person(name, self._names[key])}

    def find_coauthors(self, name: str, submission: Submission, min_year: int) -> dict[int, list[Work]]:
        """Return the publications from `min_year` on that `name` shares with each external reviewer."""
        if not self._names:
            return {}
        works = [
            *(work for work in self._list_pool_works(name, min_year) if work.kind == "publication"),
            *self._iter_unsaved_publications(name, submission.references),
        ]
        return self._group_by_author((work for work in works if (work.year or min_year) >= min_year), name)

    def find_former_students(self, name: str, min_year: int) -> dict[int, list[Work]]:
        """Return the theses of any year that `name` supervised, by the external reviewer who wrote them."""
        works = self._list_pool_works(name, min_year) if self._names else []
        return self._group_by_author((work for work in works if work.kind == "thesis"), name)

    def _query_pool_works(self, name: str, min_year: int) -> list[Work]:
        entry_keys = conflict_evidence.find_entries_by_name(self._store, name)
        for key in {self._snapshot.reviewer_key_by_entry.get(entry_key, 0) for entry_key in entry_keys}:
            entry_keys.update(self._snapshot.entry_keys_by_reviewer.get(key, ()))
        return outside_authors.list_related_works(self._store, entry_keys, self._family_keys, min_year)

    def _iter_unsaved_publications(self, name: str, references: Sequence[str]) -> Iterator[Work]:
        family_key = parse_name(name).family_key
        cited_works = (
            parse_reference(reference)
            for reference in references
            if family_key in normalize_name_loosely(reference)
        )
        for work in (*self._unsaved_works, *filter(None, cited_works)):
            if any(may_be_same_person(name, author) for author in work.authors):
                yield work

    def _group_by_author(self, works: Iterable[Work], excluded_name: str) -> dict[int, list[Work]]:
        """Return the distinct `works` of each external reviewer but `excluded_name`, newest first."""
        works_by_key: dict[int, dict[str, Work]] = {}
        excluded_keys = self.find_keys(excluded_name)
        for work in sorted(works, key=lambda work: -(work.year or 0)):
            for key in set().union(*map(self.find_keys, work.authors)) - excluded_keys:
                works_by_key.setdefault(key, {}).setdefault(normalize_name_loosely(work.title), work)
        return {key: list(works_by_title.values()) for key, works_by_title in works_by_key.items()}
