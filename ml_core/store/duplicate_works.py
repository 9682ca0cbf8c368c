"""Decide whether two records describe the same work."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher

from ml_core.domain import person_names
from ml_core.domain.identifiers import normalize_doi
from ml_core.domain.records import Work
from ml_core.store import record_codec

# A shorter abstract may be a placeholder, such as "not available".
_MIN_ABSTRACT_LENGTH = 100
# A shorter title, such as "Editorial", can recur with the same authors.
_MIN_DISTINCTIVE_TITLE_WORDS = 4
_MIN_REWORDED_TITLE_SIMILARITY = 0.75
_MIN_MISSPELLED_WORD_SIMILARITY = 0.8
_MAX_COMPARED_TITLE_LENGTH = 400
_MAX_DESCRIBED_TITLE_LENGTH = 150
_NUMBER_PATTERN = re.compile(r"\d+|\b(?:[ivx]{1,4}|[b-d])\b")

# Works with equal keys are the candidates for `is_corrected_title`.
type CorrectionKey = tuple[str, int | None, frozenset[str]]


def normalize_title(work: Work) -> str:
    """Return the title, or else the abstract, without case, spacing and punctuation."""
    return person_names.normalize_name(work.title or work.abstract or work.abstract_de)


def compute_title_digest(work: Work) -> bytes:
    """Return the digest of `normalize_title`, as stored in the `title_digest` column."""
    return record_codec.compute_digest(normalize_title(work))


def describe_work(work: Work) -> str:
    """Return the title and year of `work`, for the report of a merge."""
    title = " ".join((work.title or work.abstract or work.abstract_de)[:_MAX_DESCRIBED_TITLE_LENGTH].split())
    return f"{title} ({work.year})" if work.year else title


def _get_family_keys(names: Iterable[str]) -> set[str]:
    return {person_names.parse_name(name).family_key for name in names}


def _share_family_name(left: Iterable[str], right: Iterable[str]) -> bool | None:
    """Return whether two lists of names share a family name, or None if either is empty."""
    left_keys, right_keys = _get_family_keys(left), _get_family_keys(right)
    return bool(left_keys & right_keys) if left_keys and right_keys else None


def _have_same_abstract(left: Work, right: Work) -> bool:
    return len(left.abstract) >= _MIN_ABSTRACT_LENGTH and left.abstract == right.abstract


def _have_conflicting_abstracts(left: Work, right: Work) -> bool:
    abstracts = {person_names.normalize_name(work.abstract) for work in (left, right)}
    return len(abstracts - {""}) > 1


def _have_conflicting_dois(left: Work, right: Work) -> bool:
    return len({normalize_doi(work.doi) for work in (left, right)} - {""}) > 1


def have_same_doi(left: Work, right: Work) -> bool:
    """Return True if both works have a DOI and the DOIs are equal."""
    return bool(normalize_doi(left.doi)) and normalize_doi(left.doi) == normalize_doi(right.doi)


def _get_year_difference(left: Work, right: Work) -> int:
    return abs(left.year - right.year) if left.year and right.year else 0


def is_same_work(left: Work, right: Work, *, max_year_difference: int) -> bool:
    """Return True if two works with the same title are the same work."""
    if _get_year_difference(left, right) > max_year_difference or _have_conflicting_dois(left, right):
        return False
    if (shares_author := _share_family_name(left.authors, right.authors)) is not None:
        return shares_author
    if _have_same_abstract(left, right):
        return True
    return left.kind == right.kind and _share_family_name(left.supervisors, right.supervisors) is not False


def are_duplicate_works(left: Work, right: Work, *, is_same_source: bool, is_file: bool) -> bool:
    """Return True if two stored works that share a title or a DOI should count once."""
    if have_same_doi(left, right):
        # Some sources give each chapter the DOI of its book.
        return normalize_title(left) == normalize_title(right) or (
            not is_same_source and _share_family_name(left.authors, right.authors) is not False
        )
    # Years may differ by 1 between sources, and between a paper's online and printed editions.
    return is_same_work(left, right, max_year_difference=1) and (
        not is_same_source
        or bool(left.id and left.id == right.id)
        or (is_file and _is_listed_twice(left, right))
    )


def _is_listed_twice(left: Work, right: Work) -> bool:
    """Return True if two rows of one file that have the same title but no common id are one work."""
    return (
        left.kind == right.kind
        and bool(left.authors)
        and _get_family_keys(left.authors) == _get_family_keys(right.authors)
        and not _have_conflicting_abstracts(left, right)
        and (
            _have_same_abstract(left, right)
            or len(normalize_title(left).split()) >= _MIN_DISTINCTIVE_TITLE_WORDS
        )
    )


def is_update_by_id(stored: Work, incoming: Work, *, is_stable_id: bool) -> bool:
    """Return True if two works from files that have one id are versions of one work.

    An id is never sufficient, because lists reuse ids. One that is not stable may be a row number.
    """
    shares_author = _share_family_name(stored.authors, incoming.authors)
    is_same_title = normalize_title(stored) == normalize_title(incoming)
    is_same_abstract = _have_same_abstract(stored, incoming)
    if is_same_title:
        return shares_author is not False or (is_stable_id and is_same_abstract)
    if is_stable_id and have_same_doi(stored, incoming):
        return True
    if shares_author is False or stored.kind != incoming.kind or _have_conflicting_dois(stored, incoming):
        return False
    is_same_year = not _get_year_difference(stored, incoming)
    shares_supervisor = _share_family_name(stored.supervisors, incoming.supervisors)
    if is_same_abstract:
        return is_same_year or bool(shares_author)
    if not is_stable_id:
        return is_corrected_title(stored, incoming)
    if not incoming.title or not stored.title:
        return (
            is_same_year
            and shares_supervisor is not False
            and not _have_conflicting_abstracts(stored, incoming)
        )
    if shares_author and stored.kind == "thesis":
        return is_same_year or _is_reworded_title(stored, incoming)
    return is_same_year and (
        _is_extended_title(stored, incoming)
        or _is_misspelled_title(stored, incoming)
        or (bool(shares_author) and _is_reworded_title(stored, incoming))
    )


def get_correction_key(kind: str, year: int | None, names: Iterable[str]) -> CorrectionKey:
    """Return the key of a work whose authors, or else supervisors, are `names`."""
    return kind, year, frozenset(person_names.normalize_name(" ".join(names)).split())


def is_corrected_title(stored: Work, incoming: Work) -> bool:
    """Return True if `incoming` is `stored` with a corrected title, although no id says so."""
    keys = {
        get_correction_key(work.kind, work.year, work.authors or work.supervisors)
        for work in (stored, incoming)
    }
    if (
        len(keys) > 1
        or not (stored.authors or stored.supervisors)
        or not (stored.title and incoming.title)
        or _have_conflicting_dois(stored, incoming)
    ):
        return False
    if stored.authors and stored.kind == "thesis":
        # A student may finish two theses in one year, so the title or abstract must agree too.
        return _share_family_name(stored.supervisors, incoming.supervisors) is not False and (
            _is_reworded_title(stored, incoming) or _have_same_abstract(stored, incoming)
        )
    return _is_misspelled_title(stored, incoming) and not _have_conflicting_abstracts(stored, incoming)


def _get_comparable_titles(left: Work, right: Work) -> tuple[str, str] | None:
    """Return the normalised titles, or None if their numbers differ, as in "Part I" and "Part II"."""
    left_title, right_title = (normalize_title(work)[:_MAX_COMPARED_TITLE_LENGTH] for work in (left, right))
    is_same_number = _NUMBER_PATTERN.findall(left_title) == _NUMBER_PATTERN.findall(right_title)
    return (left_title, right_title) if is_same_number else None


def _is_extended_title(left: Work, right: Work) -> bool:
    """Return True if one title contains all words of the other, as after adding a subtitle."""
    if titles := _get_comparable_titles(left, right):
        left_words, right_words = (set(title.split()) for title in titles)
        return left_words <= right_words or right_words <= left_words
    return False


def _is_reworded_title(left: Work, right: Work) -> bool:
    titles = _get_comparable_titles(left, right)
    return titles is not None and (
        _is_extended_title(left, right)
        or SequenceMatcher(None, *titles, autojunk=False).ratio() >= _MIN_REWORDED_TITLE_SIMILARITY
    )


def _is_misspelled_title(left: Work, right: Work) -> bool:
    """Return True if the titles differ only in spacing and in the spelling of single words."""
    titles = _get_comparable_titles(left, right)
    if titles is None:
        return False
    left_words, right_words = (title.split() for title in titles)
    return "".join(left_words) == "".join(right_words) or (
        len(left_words) == len(right_words)
        and all(map(_is_misspelled_word, left_words, right_words, strict=True))
    )


def _is_misspelled_word(left: str, right: str) -> bool:
    # Another beginning usually changes the meaning, as in "supervised" and "unsupervised".
    return sorted(left) == sorted(right) or (
        left[0] == right[0]
        and abs(len(left) - len(right)) <= 1
        and SequenceMatcher(None, left, right).ratio() >= _MIN_MISSPELLED_WORD_SIMILARITY
    )
