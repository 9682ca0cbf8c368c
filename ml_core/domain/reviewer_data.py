"""Define the results of the store's queries about reviewers."""

from dataclasses import dataclass
from datetime import date
from typing import Any

from ml_core.common.messages import Message
from ml_core.domain.records import PoolWork, Reviewer

# The remaining candidates are listed as these are resolved.
MAX_DUPLICATE_CANDIDATES = 2000


@dataclass(frozen=True, slots=True, kw_only=True)
class ReviewerDetails:
    """All stored data of one reviewer."""

    reviewer: Reviewer
    # The fields of `Person` that the user has overridden.
    overrides: dict[str, Any]
    note: str
    sources: tuple[str, ...]
    # The key and name of each entry that was merged into this one.
    merged_entries: tuple[tuple[int, str], ...]
    leave_periods: list[tuple[date, date]]
    works: list[PoolWork]
    unassigned_works: list[PoolWork]


@dataclass(frozen=True, slots=True)
class DuplicateCandidate:
    """Two reviewers who may be one person. `primary` is the more complete one; a merge keeps its name."""

    primary: Reviewer
    duplicate: Reviewer
    reason: Message


@dataclass(frozen=True, slots=True)
class ManualConflict:
    """Excludes a reviewer from the theses that `other_name` wrote or supervised, and vice versa."""

    key: int
    reviewer_key: int
    other_name: str
    note: str
