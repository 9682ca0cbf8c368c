"""Build research profiles, and abstracts labeled with their supervisors."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ml_core.domain.records import Document, PoolWork, Reviewer, Role
from ml_core.experiments import preprocessing
from ml_core.ranking.array_utils import FloatArray, IntArray

# A profile line is about a quarter of the length of a sentence in an abstract.
_LINES_PER_SENTENCE = 4

Sentences = list[str]


class ProfileRanker(Protocol):
    """A callable that returns scores of shape (abstracts, profiles)."""

    def __call__(self, abstracts: Sequence[Sentences], *, is_public: bool) -> FloatArray: ...


@dataclass(frozen=True, eq=False)
class LabeledAbstract:
    """An abstract with the profile indices of its supervisors."""

    pool_work: PoolWork
    sentences: Sentences
    supervisor_indices: IntArray


def get_supervisor_keys(pool_work: PoolWork) -> list[int]:
    """Return the keys of a thesis's supervisors, or of a publication's last author."""
    if pool_work.work.kind == "thesis":
        return [key for key, role in pool_work.people if role == Role.SUPERVISOR]
    return [key for key, _ in pool_work.people[-1:]]


class ProfileCorpus:
    """The profile sentences of all reviewers, sorted by organizational unit.

    Reviewers without a profile text are represented by the titles and keywords of their works. A
    `max_sentence_count` of 0 disables truncation.
    """

    def __init__(
        self, reviewers: Mapping[int, Reviewer], works: Iterable[PoolWork], max_sentence_count: int
    ) -> None:
        self._max_sentence_count = max_sentence_count
        work_headlines: dict[int, list[tuple[bool, Sentences]]] = defaultdict(list)
        department_counts: dict[int, Counter[str]] = defaultdict(Counter)
        for pool_work in sorted(works, key=lambda pool_work: -(pool_work.work.year or 0)):
            headlines = preprocessing.get_profile_lines(pool_work.work)
            supervisor_keys = get_supervisor_keys(pool_work)
            for key, _ in pool_work.people:
                work_headlines[key].append((key not in supervisor_keys, headlines))
                department_counts[key][pool_work.work.department] += 1
        profile_entries = []
        for key, reviewer in reviewers.items():
            person = reviewer.person
            profile_lines = [*person.profile.splitlines(), ", ".join(person.keywords)]
            lines = [
                sentence
                for line in profile_lines
                for sentence in preprocessing.split_sentences(
                    preprocessing.get_english_abstract(Document(abstract=line))
                )
            ]
            lines = lines or [
                line
                for _, headlines in sorted(work_headlines[key], key=lambda entry: entry[0])
                for line in headlines
            ]
            unit_name = person.unit or next(iter(department_counts[key].most_common(1)), ("",))[0]
            if lines:
                truncated_lines = lines[: _LINES_PER_SENTENCE * max_sentence_count or None]
                profile_entries.append(
                    ((person.faculty, person.institute, unit_name, person.name), key, truncated_lines)
                )
        profile_entries.sort()
        self.reviewer_keys = [key for _, key, _ in profile_entries]
        self.profile_sentences = [lines for _, _, lines in profile_entries]

    def get_abstract_sentences(self, document: Document) -> Sentences:
        """Return the sentences of the abstract of `document`, truncated to the maximum sentence count."""
        return preprocessing.split_sentences(preprocessing.get_english_abstract(document))[
            : self._max_sentence_count or None
        ] or [""]

    def build_examples(self, works: Iterable[PoolWork]) -> list[LabeledAbstract]:
        """Return a labeled abstract for each of `works` that has a supervisor with a profile."""
        indices_by_key = {key: index for index, key in enumerate(self.reviewer_keys)}
        labeled_works = (
            (
                pool_work,
                [indices_by_key[key] for key in get_supervisor_keys(pool_work) if key in indices_by_key],
            )
            for pool_work in works
        )
        return [
            LabeledAbstract(
                pool_work, self.get_abstract_sentences(pool_work.work), np.array(supervisor_indices)
            )
            for pool_work, supervisor_indices in labeled_works
            if supervisor_indices
        ]


def sample_negative_index(positive_index: int, profile_count: int, rng: np.random.Generator) -> int:
    """Sample a profile index at a circular distance of at least `profile_count / 4` from `positive_index`."""
    min_distance = max(-(-profile_count // 4), 1)
    return (
        positive_index + int(rng.integers(min_distance, max(profile_count - min_distance, min_distance) + 1))
    ) % profile_count
