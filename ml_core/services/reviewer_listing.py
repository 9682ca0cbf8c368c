"""List the reviewers of the pool, their details and their possible duplicates."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

from ml_core.common.messages import Message
from ml_core.domain import person_names
from ml_core.domain.records import Reviewer
from ml_core.domain.reviewer_data import MAX_DUPLICATE_CANDIDATES, DuplicateCandidate, ReviewerDetails
from ml_core.services.workspace import Workspace
from ml_core.store import duplicate_people, import_history, reviewer_overrides

MAX_EXTERNAL_AUTHOR_COUNT = 500


@dataclass(frozen=True, slots=True)
class ReviewerRow:
    """A reviewer with the precomputed values for display, search and sorting."""

    reviewer: Reviewer
    work_count: int
    sort_key: str
    search_text: str
    # Set if the reviewer is eligible but has no text to be ranked by.
    unindexed_reason: Message | None = None
    # Set if the reviewer is on leave today.
    leave_end_date: date | None = None


@dataclass(frozen=True, slots=True)
class ReviewerListing:
    """All reviewers, sorted by family name."""

    active_rows: list[ReviewerRow]
    removed_rows: list[ReviewerRow]
    is_pool_empty: bool


@dataclass(frozen=True, slots=True)
class DuplicateListing:
    """The unresolved duplicate candidates. If `is_truncated`, there may be more."""

    candidates: list[DuplicateCandidate]
    is_truncated: bool


def load_reviewer_listing(workspace: Workspace) -> ReviewerListing:
    """Return a row for every active and every removed reviewer."""
    store, today = workspace.store, date.today()
    with store.read_transaction():
        snapshot = store.get_reviewer_snapshot()
        work_counts = store.count_works_per_reviewer()
        leave_periods, is_pool_empty = (
            store.get_leave_periods(),
            store.is_empty() and not import_history.has_imports(store),
        )
    leave_end_dates = {
        key: end_date
        for key, periods in leave_periods.items()
        for start_date, end_date in periods
        if start_date <= today <= end_date
    }
    active_rows = (
        _create_row(
            reviewer,
            work_counts.get(key, 0),
            _get_unindexed_reason(reviewer, has_works=key in work_counts),
            leave_end_dates.get(key),
        )
        for key, reviewer in snapshot.reviewers.items()
    )
    removed_rows = (_create_row(reviewer, 0) for reviewer in snapshot.removed_reviewers.values())
    return ReviewerListing(_sort_by_name(active_rows), _sort_by_name(removed_rows), is_pool_empty)


def search_external_authors(workspace: Workspace, query: str) -> list[ReviewerRow]:
    """Return at most `MAX_EXTERNAL_AUTHOR_COUNT` external co-authors whose names match `query`."""
    snapshot = workspace.store.get_reviewer_snapshot()
    authors = snapshot.search_external_authors(query, MAX_EXTERNAL_AUTHOR_COUNT)
    work_counts = workspace.store.count_works_per_reviewer(authors)
    return _sort_by_name(_create_row(author, work_counts.get(key, 0)) for key, author in authors.items())


def get_reviewer_details(workspace: Workspace, reviewer_key: int) -> ReviewerDetails | None:
    """Return the profile, works and overrides of a reviewer, or None if the reviewer was removed."""
    return reviewer_overrides.get_reviewer_details(workspace.store, reviewer_key)


def list_duplicate_candidates(workspace: Workspace) -> DuplicateListing:
    """Return the pairs of entries that may be the same person."""
    candidates = duplicate_people.find_duplicate_candidates(workspace.store)
    return DuplicateListing(candidates, len(candidates) == MAX_DUPLICATE_CANDIDATES)


def _get_unindexed_reason(reviewer: Reviewer, *, has_works: bool) -> Message | None:
    if not reviewer.eligible or has_works or reviewer.person.profile.strip() or reviewer.person.keywords:
        return None
    return Message("No profile, keywords or works are known.")


def _create_row(
    reviewer: Reviewer,
    work_count: int,
    unindexed_reason: Message | None = None,
    leave_end_date: date | None = None,
) -> ReviewerRow:
    person = reviewer.person
    name = person_names.parse_name(person.name)
    texts = (
        person.name,
        reviewer.workplace,
        person.institute,
        person.faculty,
        person.email,
        *person.keywords,
    )
    return ReviewerRow(
        reviewer=reviewer,
        work_count=work_count,
        sort_key=f"{name.family_key} {' '.join(name.tokens)}",
        search_text=person_names.normalize_name_loosely(" ".join(texts)),
        unindexed_reason=unindexed_reason,
        leave_end_date=leave_end_date,
    )


def _sort_by_name(rows: Iterable[ReviewerRow]) -> list[ReviewerRow]:
    return sorted(rows, key=lambda row: row.sort_key)
