"""Recognise a saved submission by its text, also after edits or an extraction from a PDF."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ml_core.boards.submission_matching import MatchConfidence, compute_match_confidence
from ml_core.domain.person_names import normalize_name_loosely
from ml_core.domain.records import Submission
from ml_core.ranking.array_utils import IntArray

_SHINGLE_WORDS = 3
# The share of the shorter text's shingles that both must have. Replacing every fifth word leaves this share.
_MIN_SHINGLE_OVERLAP = 0.4
# Fewer shared shingles may be a common phrase.
_MIN_SHARED_SHINGLE_COUNT = 8
_WORD_PATTERN = re.compile(r"\w+")


@dataclass(frozen=True, slots=True, eq=False)
class Fingerprint:
    """The distinct shingle hashes of a submission, and the fields that identify its student and title."""

    header: Submission
    shingle_hashes: IntArray
    # Submissions that share one of these are compared by `header`.
    blocking_keys: frozenset[str]

    @classmethod
    def from_submission(cls, submission: Submission) -> Fingerprint:
        hashes: set[int] = set()
        for text in (submission.title, submission.abstract, submission.abstract_de):
            words = _WORD_PATTERN.findall(text.casefold())
            hashes.update(map(hash, zip(*(words[start:] for start in range(_SHINGLE_WORDS)), strict=False)))
        header = Submission(
            title=submission.title,
            authors=submission.authors,
            student_id=submission.student_id,
            degree=submission.degree,
        )
        title = normalize_name_loosely(submission.title)
        author_words = normalize_name_loosely(" ".join(submission.authors)).split()
        blocking_keys = frozenset(filter(None, (title, *author_words)) if title else ())
        return cls(header, np.fromiter(hashes, np.int64, len(hashes)), blocking_keys)


class TextMatcher:
    """An immutable index of `fingerprints`, which is keyed by submission id."""

    def __init__(self, fingerprints: Mapping[str, Fingerprint]) -> None:
        self._fingerprints, self._ids = fingerprints, list(fingerprints)
        hash_arrays = [fingerprint.shingle_hashes for fingerprint in fingerprints.values()]
        hashes = np.concatenate([np.empty(0, np.int64), *hash_arrays])
        order = hashes.argsort()
        self._hashes = hashes[order]
        self._id_indices = np.arange(len(self._ids), dtype=np.int32).repeat(
            [len(array) for array in hash_arrays]
        )[order]
        self._ids_by_key: dict[str, list[str]] = defaultdict(list)
        for submission_id, fingerprint in fingerprints.items():
            for key in fingerprint.blocking_keys:
                self._ids_by_key[key].append(submission_id)

    def find_matching_ids(self, submission: Submission) -> list[str]:
        """Return the ids of the other submissions that have the text of `submission`, best first."""
        query = Fingerprint.from_submission(submission)
        starts = self._hashes.searchsorted(query.shingle_hashes)
        ends = self._hashes.searchsorted(query.shingle_hashes, "right")
        shared_counts: Counter[int] = Counter()
        for start, end in zip(starts[starts < ends].tolist(), ends[starts < ends].tolist(), strict=True):
            shared_counts.update(self._id_indices[start:end].tolist())
        matching_ids = []
        for id_index, shared_count in shared_counts.most_common():
            if shared_count < _MIN_SHARED_SHINGLE_COUNT:
                break
            saved_count = len(self._fingerprints[self._ids[id_index]].shingle_hashes)
            if shared_count >= _MIN_SHINGLE_OVERLAP * min(len(query.shingle_hashes), saved_count):
                matching_ids.append(self._ids[id_index])
        candidate_ids = {id_ for key in query.blocking_keys for id_ in self._ids_by_key.get(key, ())}
        # The id keeps two equal headers with a generic title from counting as identical.
        header = replace(query.header, id="query")
        matching_ids += [
            id_
            for id_ in sorted(candidate_ids)
            if compute_match_confidence(self._fingerprints[id_].header, header) >= MatchConfidence.CERTAIN
        ]
        return [id_ for id_ in dict.fromkeys(matching_ids) if id_ != submission.id]
