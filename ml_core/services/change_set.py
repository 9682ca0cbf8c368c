"""Describe what a write changed, so that the caller can refresh its views."""

from dataclasses import KW_ONLY, dataclass


@dataclass(frozen=True, slots=True)
class ChangeSet[T]:
    """The result of a use case that writes, with the kinds of data that it changed."""

    result: T
    _: KW_ONLY
    # People, works or eligibility. This implies `index_outdated`.
    pool_changed: bool = False
    # Submissions, shortlists, boards or conflicts.
    submissions_changed: bool = False
    settings_changed: bool = False
    # The ranking's input changed although the pool did not, for example because a board was confirmed.
    index_outdated: bool = False
