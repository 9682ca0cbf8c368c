"""Find earlier registrations of a thesis in the automatic backups.

A thesis that a restore removed and that was then added again has a new token, and possibly another id and
origin. Its id is no evidence, because a restore also resets the counter that generates ids.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

from ml_core.boards.merge_evidence import MIN_ABSTRACT_WORDS
from ml_core.boards.submission_matching import MatchConfidence, compute_match_confidence
from ml_core.domain import person_names
from ml_core.domain.board import SavedSubmission
from ml_core.domain.records import Submission
from ml_core.store import Store, backups, submission_merges, submissions

_SHINGLE_WORDS = 4
_MIN_SHINGLE_OVERLAP = 0.6


@dataclass(slots=True)
class _Registration:
    """Everything that the store and its backups hold under one token."""

    versions: set[Submission] = field(default_factory=set)
    # Indices of the files that hold it. The store has index 0.
    file_indices: set[int] = field(default_factory=set)
    periods: set[str] = field(default_factory=set)
    is_confirmed: bool = False
    # Registrations without a common term are not compared.
    index_terms: set[str] = field(default_factory=set)


def find_copy_tokens(store: Store, submission_ids: Collection[str]) -> set[str]:
    """Return the tokens, absent from `store`, under which backups hold one of `submission_ids`.

    A registration that matches a remaining thesis at least as well is attributed to that thesis.
    """
    stored_rows = _read_rows(store)
    registrations: dict[str, _Registration] = {}
    for file_index, rows in enumerate([stored_rows, *backups.read_automatic(store, _read_rows)]):
        for token, (saved, versions) in rows.items():
            registration = registrations.setdefault(token, _Registration())
            for version in set(map(_normalize_submission, versions)) - registration.versions:
                registration.versions.add(version)
                registration.index_terms |= _get_index_terms(version)
            registration.file_indices.add(file_index)
            registration.periods.add(saved.period)
            registration.is_confirmed |= bool(saved.board.confirmed_on)
    deleted: list[_Registration] = []
    remaining: list[_Registration] = []
    for token, (saved, _) in stored_rows.items():
        (deleted if saved.id in submission_ids else remaining).append(registrations.pop(token))

    copy_tokens: set[str] = set()
    # A copy may link to a further one: the list's row matches the PDF, and the PDF a pasted abstract.
    while deleted:
        matched_tokens = [
            token
            for token, candidate in registrations.items()
            if (confidence := _get_best_confidence(candidate, deleted))
            and confidence > _get_best_confidence(candidate, remaining)
        ]
        copy_tokens.update(matched_tokens)
        deleted = [registrations.pop(token) for token in matched_tokens]
    return copy_tokens


def _read_rows(store: Store) -> dict[str, tuple[SavedSubmission, list[Submission]]]:
    """Return each thesis by token, with its current fields and those that its source files stated."""
    with store.read_transaction():
        tokens = submissions.get_submission_tokens(store)
        saved_submissions = (*submissions.list_submissions(store), *submissions.list_recent_searches(store))
        rows = {tokens[saved.id]: (saved, [saved.submission]) for saved in saved_submissions}
        for (submission_id, _), origin_version in submission_merges.get_imported_records(store).items():
            rows[tokens[submission_id]][1].append(origin_version)
    return rows


def _normalize_submission(submission: Submission) -> Submission:
    """Drop what different theses may share: an id without a student number, and placeholder abstracts."""
    submission = replace(submission, id=submission.id if re.search(r"\d{7}", submission.id) else "")
    if submission.title and len(submission.abstract.split()) < MIN_ABSTRACT_WORDS:
        submission = replace(submission, abstract="")
    if submission.title and len(submission.abstract_de.split()) < MIN_ABSTRACT_WORDS:
        submission = replace(submission, abstract_de="")
    return submission


def _get_shingles(*texts: str) -> set[str]:
    word_lists = [re.findall(r"\w+", text.casefold()) for text in texts]
    return {
        " ".join(words[start : start + _SHINGLE_WORDS])
        for words in word_lists
        if words
        for start in range(max(1, len(words) - _SHINGLE_WORDS + 1))
    }


def _get_index_terms(submission: Submission) -> set[str]:
    texts = (submission.title, submission.abstract, submission.abstract_de, " ".join(submission.keywords))
    student_numbers = re.findall(r"[1-9]\d*", f"{submission.student_id} {submission.id}")
    author_words = person_names.normalize_name_loosely(" ".join(submission.authors)).split()
    return {*_get_shingles(*texts), *student_numbers, *author_words}


def _get_best_confidence(
    candidate: _Registration, other_registrations: Iterable[_Registration]
) -> MatchConfidence:
    return max(
        (_compare_registrations(candidate, other) for other in other_registrations),
        default=MatchConfidence.NONE,
    )


def _compare_registrations(first: _Registration, second: _Registration) -> MatchConfidence:
    if first.index_terms.isdisjoint(second.index_terms):
        return MatchConfidence.NONE
    best_confidence = max(
        _compare_versions(first_version, second_version)
        for first_version in first.versions
        for second_version in second.versions
    )
    if best_confidence != MatchConfidence.SAME_STUDENT:
        return best_confidence
    # One student, two titles. As in an import, these are two theses if they were ever listed side by side, or
    # if one was confirmed in another period.
    is_earlier_thesis = (first.is_confirmed or second.is_confirmed) and first.periods.isdisjoint(
        second.periods
    )
    return (
        MatchConfidence.NONE
        if is_earlier_thesis or first.file_indices & second.file_indices
        else best_confidence
    )


def _compare_versions(first: Submission, second: Submission) -> MatchConfidence:
    confidence = compute_match_confidence(first, second)
    if confidence >= MatchConfidence.CERTAIN:
        return confidence
    first_shingles, second_shingles = (
        _get_shingles(version.abstract, version.abstract_de) for version in (first, second)
    )
    # The abstract was edited, or extracted from a PDF with other line breaks.
    min_count = _MIN_SHINGLE_OVERLAP * max(min(len(first_shingles), len(second_shingles)), MIN_ABSTRACT_WORDS)
    if len(first_shingles & second_shingles) >= min_count:
        return compute_match_confidence(
            first, replace(second, abstract=first.abstract, abstract_de=first.abstract_de)
        )
    has_other_abstract = (first.abstract and second.abstract) or (first.abstract_de and second.abstract_de)
    if confidence == MatchConfidence.SAME_STUDENT:
        return MatchConfidence.NONE if has_other_abstract else confidence
    # The import ignores titles of one or two words. Here they count if no other field differs.
    is_same_title = bool(first.title) and person_names.normalize_name_loosely(
        first.title
    ) == person_names.normalize_name_loosely(second.title)
    is_anonymous = not (first.authors or second.authors or first.student_id or second.student_id)
    return (
        MatchConfidence.SAME_STUDENT
        if is_same_title and is_anonymous and not has_other_abstract
        else confidence
    )
