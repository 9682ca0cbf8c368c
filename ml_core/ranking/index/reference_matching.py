"""Hash references, and resolve the entries of a reference list to indexed works."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, pairwise
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np

from ml_core.domain import person_names
from ml_core.domain.records import PoolWork, Work
from ml_core.ranking.array_utils import HashArray, IntArray
from ml_core.ranking.index.inverted_index import MAX_DOCUMENT_COUNT
from ml_core.ranking.index.search_index import SearchIndex
from ml_core.ranking.index.segments import SegmentedPostings
from ml_core.ranking.text.analyzer import hash_strings

# Yields the works that have the given keys, in any order, and skips unknown keys.
type WorkLookup = Callable[[Iterable[int]], Iterator[PoolWork]]

_DOI_PATTERN = re.compile(r"\b10\.\d{4,9}/[^\s\"]+")
_WORD_PATTERN = re.compile(r"\w+")
_SUBTITLE_SEPARATOR = re.compile(r"[:?] | [-–—] ")
_MIN_MAIN_TITLE_WORD_COUNT = 3
# Title keys consist of letters and digits only, so hyphens and line breaks inside a word are ignored.
_TITLE_KEY_LENGTH = 16
_KEY_POSITIONS = np.arange(_TITLE_KEY_LENGTH)
_KEY_MULTIPLIERS = hash_strings(f"title {position}" for position in range(_TITLE_KEY_LENGTH)) | np.uint64(1)
_MIN_TITLE_LENGTH_WITHOUT_AUTHORS = 40


class ResolvedReferences(NamedTuple):
    """The sorted indices of the cited documents, and the aliases of each distinct cited work.

    The aliases are the hashes under which other reference lists may cite the same work.
    """

    cited_documents: IntArray
    aliases: list[HashArray]


def _hash_distinct_keys(keys: Iterable[str]) -> HashArray:
    return hash_strings(filter(None, dict.fromkeys(keys)))


def _extract_words(text: str) -> list[str]:
    """Return the case-folded words of `text`, without diacritics."""
    if not text.isascii():
        text = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))
    return _WORD_PATTERN.findall(text.casefold().replace("_", " "))


def _normalize_reference(reference: str) -> str:
    """Return the DOI in `reference` or, if there is none, its letters and digits."""
    if doi_match := _DOI_PATTERN.search(unquote(reference)):
        return doi_match[0].rstrip(".,;)]}>").casefold()
    return "".join(_extract_words(reference))


def hash_references(references: Iterable[str]) -> HashArray:
    """Return one hash for each distinct, non-empty entry of `references`."""
    return _hash_distinct_keys(map(_normalize_reference, references))


def hash_submission_id(submission_id: str) -> HashArray:
    """Return the `names` term of a confirmed submission, by which its own query excludes it."""
    return _hash_distinct_keys([f"submission {submission_id}"])


def _normalize_main_title(work: Work) -> str:
    """Return the title's letters and digits, without the subtitle if the remainder is distinctive."""
    words = _extract_words(_SUBTITLE_SEPARATOR.split(work.title)[0])
    is_distinctive = len(words) >= _MIN_MAIN_TITLE_WORD_COUNT and len("".join(words)) >= _TITLE_KEY_LENGTH
    return "".join(words if is_distinctive else _extract_words(work.title))


def hash_citation_keys(pool_work: PoolWork) -> HashArray:
    """Return the `names` terms of `pool_work`: its identifiers and its title prefix."""
    work = pool_work.work
    if pool_work.confidential:
        return hash_submission_id(work.id)
    key = _normalize_main_title(work)[:_TITLE_KEY_LENGTH]
    title_hashes = _hash_title_prefixes(key, np.zeros(1, np.int64))[0, : len(key)][-1:]
    return np.concatenate([_hash_identifiers(work), title_hashes])


def _hash_identifiers(work: Work) -> HashArray:
    # A numeric id is a row number, which is meaningless outside its source table.
    return hash_references([work.doi, "" if work.id.isdigit() else work.id])


def _hash_title_prefixes(text: str, starts: IntArray) -> HashArray:
    """Return, with shape (starts, `_TITLE_KEY_LENGTH`), the hash of each prefix of `text` from each start.

    A reference list has thousands of possible titles, so this is a multilinear hash, which numpy computes.
    """
    code_points = np.frombuffer((text + "\0" * _TITLE_KEY_LENGTH).encode("utf-32-le"), np.uint32)
    hashes: HashArray = (code_points[starts[:, None] + _KEY_POSITIONS] * _KEY_MULTIPLIERS).cumsum(
        axis=1, dtype=np.uint64
    )
    return hashes


def _hash_title_candidates(word_lists: Sequence[list[str]]) -> list[HashArray]:
    """Return, for each of `word_lists`, the hashes of the title keys that could start at any of its words."""
    words = list(chain.from_iterable(word_lists))
    offsets = np.append(0, np.fromiter(map(len, words), np.int64, len(words)).cumsum())
    word_counts = np.array([len(word_list) for word_list in word_lists], np.int64)
    starts, list_ends = offsets[:-1], offsets[word_counts.cumsum()].repeat(word_counts)
    is_word_end = np.zeros(offsets[-1] + _TITLE_KEY_LENGTH, np.bool_)
    is_word_end[offsets] = True
    ends = starts[:, None] + _KEY_POSITIONS + 1
    # A key is a short title, which ends with a word, or the full-length prefix of a longer title.
    is_key = (is_word_end[ends] | (_KEY_POSITIONS == _TITLE_KEY_LENGTH - 1)) & (ends <= list_ends[:, None])
    hashes = _hash_title_prefixes("".join(words), starts)[is_key]
    return np.split(hashes, is_key.sum(axis=1).cumsum()[word_counts.cumsum() - 1])[:-1]


def _is_citation_of(entry: str, normalized_entry: str, work: Work) -> bool:
    """Return True if `entry` contains the main title and the first author's surname of `work`."""
    title = _normalize_main_title(work)
    if title not in normalized_entry:
        return False
    if not work.authors:
        return len(title) >= _MIN_TITLE_LENGTH_WITHOUT_AUTHORS
    entry_words = set(person_names.normalize_name(entry).split())
    first_author = work.authors[0].partition(",")[0]
    surname = [word for word in person_names.normalize_name(first_author).split() if word.isalpha()][-1:]
    # A short title can be a substring of a longer one, so the year must match too.
    is_unambiguous = len(title) >= _TITLE_KEY_LENGTH or str(work.year) in entry
    return is_unambiguous and not entry_words.isdisjoint(surname)


def find_documents_per_group(postings: SegmentedPostings, hash_groups: Sequence[HashArray]) -> list[IntArray]:
    """Return, for each of `hash_groups`, the sorted documents that have one of its hashes, in one lookup."""
    hashes = np.concatenate([np.zeros(0, np.uint64), *hash_groups])
    group_indices = np.arange(len(hash_groups)).repeat([len(group) for group in hash_groups])
    # A binary search is several times as fast for sorted keys.
    order = hashes.argsort()
    hashes, group_indices = hashes[order], group_indices[order]
    is_indexed = postings.get_document_frequencies(hashes) > 0
    matches = postings.find_postings(hashes[is_indexed])
    pairs = np.unique(
        group_indices[is_indexed].repeat(matches.document_frequencies) * MAX_DOCUMENT_COUNT
        + matches.document_indices
    )
    offsets = pairs.searchsorted(np.arange(len(hash_groups) + 1) * MAX_DOCUMENT_COUNT)
    documents = pairs % MAX_DOCUMENT_COUNT
    return [documents[start:end] for start, end in pairwise(offsets.tolist())]


def resolve_references(
    index: SearchIndex, references: Iterable[str], lookup_works: WorkLookup
) -> ResolvedReferences:
    """Find the indexed works that `references` cite."""
    entries = {_normalize_reference(entry): entry for entry in references}
    entries.pop("", None)
    key_hashes = dict(zip(entries, hash_strings(entries)[:, None], strict=True))
    identifier_matches = dict(
        zip(entries, find_documents_per_group(index.names, list(key_hashes.values())), strict=True)
    )
    words_by_key = {
        key: words
        for key, entry in entries.items()
        if not len(identifier_matches[key]) and " " in entry and (words := _extract_words(entry))
    }
    title_hashes = _hash_title_candidates(list(words_by_key.values()))
    title_matches = dict(zip(words_by_key, find_documents_per_group(index.names, title_hashes), strict=True))
    candidate_documents = {
        int(document)
        for documents in (*identifier_matches.values(), *title_matches.values())
        for document in documents
    }
    candidate_keys = index.work_keys[list(candidate_documents)].tolist()
    works = {pool_work.key: pool_work.work for pool_work in lookup_works(candidate_keys)}
    cited_documents: set[int] = set()
    aliases: dict[int | str, HashArray] = {}
    for key, entry in entries.items():
        matches = {
            document: works[index.work_keys[document]]
            for document in title_matches.get(key, identifier_matches[key])
            if index.work_keys[document] in works
        }
        if not matches:
            aliases[key] = key_hashes[key]
            continue
        if key in title_matches:
            normalized_entry = "".join(words_by_key[key])
            verified = [item for item in matches.items() if _is_citation_of(entry, normalized_entry, item[1])]
            # If the entry contains two titles, one is a prefix of the other, so the longer one is cited.
            matches = dict(sorted(verified, key=lambda item: len(item[1].title))[-1:])
        cited_documents.update(map(int, matches))
        aliases[min(matches) if matches else key] = np.unique(
            np.concatenate([key_hashes[key], *map(_hash_identifiers, matches.values())])
        )
    return ResolvedReferences(np.array(sorted(cited_documents), np.int64), list(aliases.values()))
