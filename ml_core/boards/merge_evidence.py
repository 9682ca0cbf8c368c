"""Decide whether two similar submissions are one thesis. Without such evidence, both are kept."""

import re
from difflib import SequenceMatcher

from ml_core.domain import person_names
from ml_core.domain.records import Submission

# A shorter abstract may be a placeholder that several theses share.
MIN_ABSTRACT_WORDS = 12
_MIN_TITLE_OVERLAP = 0.75
# The `SequenceMatcher` ratio of a transposition in a three-letter word.
_MIN_TYPO_SIMILARITY = 0.65
_MAX_TYPO_COUNT = 2
# More than a postponement to the next term.
_MAX_POSTPONEMENT_DAYS = 300
_NUMBERING_PATTERN = re.compile(r".*\d.*|[ivx]+|.")


def has_merge_evidence(
    existing: Submission, incoming: Submission, *, is_same_student: bool, is_confirmed: bool
) -> bool:
    """Return True if the texts and supervisors show that `incoming` describes the thesis `existing`."""
    is_same_id = bool(existing.id) and existing.id == incoming.id
    is_same_date = existing.exam_date is not None and existing.exam_date == incoming.exam_date
    is_same_abstract = not _get_full_abstracts(existing).isdisjoint(_get_full_abstracts(incoming))
    has_same_supervisor = are_supervisors_compatible(existing, incoming)
    existing_words, incoming_words = _split_title(existing.title), _split_title(incoming.title)
    if existing_words and existing_words == incoming_words:
        return is_same_student or is_same_id or has_same_supervisor
    if is_title_correction(existing.title, incoming.title):
        return is_same_student or (has_same_supervisor and (is_same_id or is_same_abstract or is_same_date))
    if not has_same_supervisor:
        return False
    if not (existing_words and incoming_words):
        return is_same_abstract or not (existing_words or incoming_words)
    if not are_titles_similar(existing.title, incoming.title):
        return is_same_student and is_same_abstract and not is_confirmed
    if is_confirmed:
        return is_same_student and (is_same_date or is_same_abstract)
    shorter_words, longer_words = sorted((set(existing_words), set(incoming_words)), key=len)
    return is_same_student or (is_same_id and shorter_words <= longer_words)


def are_years_apart(first: Submission, second: Submission) -> bool:
    """Return True if the dates or years differ too much for a postponed examination."""
    if first.exam_date and second.exam_date:
        return abs((first.exam_date - second.exam_date).days) > _MAX_POSTPONEMENT_DAYS
    first_year, second_year = (
        submission.exam_date.year if submission.exam_date else submission.year
        for submission in (first, second)
    )
    return bool(first_year and second_year and abs(first_year - second_year) > 1)


def are_supervisors_compatible(existing: Submission, incoming: Submission) -> bool:
    """Return True if the submissions may share a supervisor, or one of them names none."""
    return not (existing.supervisors and incoming.supervisors) or any(
        person_names.is_compatible_name(
            person_names.parse_name(first_name), person_names.parse_name(second_name), allow_reversed=True
        )
        for first_name in existing.supervisors
        for second_name in incoming.supervisors
    )


def are_titles_similar(first_title: str, second_title: str) -> bool:
    """Return True if one title contains most words of the other, for example with an added subtitle."""
    first_words, second_words = set(_split_title(first_title)), set(_split_title(second_title))
    min_count = _MIN_TITLE_OVERLAP * min(len(first_words), len(second_words))
    return 0 < min_count <= len(first_words & second_words) or is_title_correction(first_title, second_title)


def is_title_correction(first_title: str, second_title: str) -> bool:
    """Return True if the titles are equal except for typos. "Part I" and "Part II" differ."""
    first_words, second_words = _split_title(first_title), _split_title(second_title)
    if not first_words or len(first_words) != len(second_words):
        return False
    changed_pairs = [pair for pair in zip(first_words, second_words, strict=True) if pair[0] != pair[1]]
    return len(changed_pairs) <= min(_MAX_TYPO_COUNT, len(first_words) // 2) and all(
        not any(map(_NUMBERING_PATTERN.fullmatch, pair))
        and SequenceMatcher(None, *pair).ratio() >= _MIN_TYPO_SIMILARITY
        and _count_differing_letters(*pair) <= _MAX_TYPO_COUNT
        for pair in changed_pairs
    )


def _count_differing_letters(first_word: str, second_word: str) -> int:
    blocks = SequenceMatcher(None, first_word, second_word).get_matching_blocks()
    return len(first_word) + len(second_word) - 2 * sum(block.size for block in blocks)


def _split_title(title: str) -> list[str]:
    return person_names.normalize_name_loosely(title).split()


def _get_full_abstracts(submission: Submission) -> set[str]:
    word_lists = (submission.abstract.split(), submission.abstract_de.split())
    return {" ".join(words) for words in word_lists if len(words) >= MIN_ABSTRACT_WORDS}
