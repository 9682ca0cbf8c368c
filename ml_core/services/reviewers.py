"""Add, edit, merge and remove reviewers, and change the eligibility rule."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from pathlib import Path

from ml_core.common.messages import Message
from ml_core.common.progress import ProgressCallback, ignore_progress
from ml_core.domain.eligibility import EligibilityRule
from ml_core.domain.records import Person, Work
from ml_core.services.change_set import ChangeSet
from ml_core.services.submission_files import extract_pdf
from ml_core.services.workspace import Workspace
from ml_core.store import duplicate_people, reviewer_overrides, settings

_POOL_CHANGED = ChangeSet(None, pool_changed=True)


def list_reviewer_names(workspace: Workspace) -> set[str]:
    """Return the names of all reviewers, including ineligible ones."""
    return {reviewer.person.name for reviewer in workspace.store.get_reviewers().values()}


def add_reviewer(workspace: Workspace, person: Person, note: str = "") -> ChangeSet[int]:
    """Add `person` as an eligible reviewer, and return the reviewer's key."""
    with workspace.store.transaction():
        reviewer_key = reviewer_overrides.add_reviewer(workspace.store, person)
        if note:
            reviewer_overrides.set_reviewer_note(workspace.store, reviewer_key, note)
    return ChangeSet(reviewer_key, pool_changed=True)


def add_reviewer_by_orcid(
    workspace: Workspace, orcid: str, progress: ProgressCallback = ignore_progress
) -> ChangeSet[int]:
    """Import a reviewer and their publications from OpenAlex, and return the reviewer's key."""
    from ml_core.sources.openalex import import_reviewer_by_orcid

    return ChangeSet(import_reviewer_by_orcid(workspace.store, orcid, progress), pool_changed=True)


def add_publications(
    workspace: Workspace,
    reviewer_key: int,
    pdf_paths: Sequence[Path],
    progress: ProgressCallback = ignore_progress,
) -> ChangeSet[None]:
    """Add the PDFs at `pdf_paths` as the reviewer's publications. If one is unreadable, add none."""
    publications = []
    for completed_count, path in enumerate(pdf_paths):
        progress(Message("Reading {file}", file=path.name), completed_count, len(pdf_paths))
        extracted = extract_pdf(workspace, path).submission
        work = Work(
            title=extracted.title or path.stem,
            abstract=extracted.abstract,
            abstract_de=extracted.abstract_de,
            year=extracted.year,
            keywords=extracted.keywords,
            references=extracted.references,
        )
        publications.append((path.name, work))
    reviewer_overrides.add_publications(workspace.store, reviewer_key, publications)
    return _POOL_CHANGED


def update_reviewer(
    workspace: Workspace, reviewer_key: int, overrides: Mapping[str, object], note: str
) -> ChangeSet[None]:
    """Set the note and override fields of `Person`. A value of None removes the override."""
    with workspace.store.transaction():
        if overrides:
            reviewer_overrides.set_overrides(workspace.store, [reviewer_key], **overrides)
        reviewer_overrides.set_reviewer_note(workspace.store, reviewer_key, note)
    return _POOL_CHANGED


def set_eligibility_override(
    workspace: Workspace, reviewer_keys: Iterable[int], is_eligible: bool | None
) -> ChangeSet[None]:
    """Override the eligibility rule for `reviewer_keys`. None removes the override."""
    reviewer_overrides.set_overrides(workspace.store, reviewer_keys, eligible=is_eligible)
    return _POOL_CHANGED


def load_eligibility_rule(workspace: Workspace) -> EligibilityRule:
    """Return the saved eligibility rule, or the default."""
    return settings.load_settings(workspace.store, EligibilityRule)


def save_eligibility_rule(workspace: Workspace, rule: EligibilityRule) -> ChangeSet[None]:
    """Save `rule`, which applies to every reviewer without an override."""
    settings.save_settings(workspace.store, rule)
    return _POOL_CHANGED


def remove_reviewers(workspace: Workspace, reviewer_keys: Iterable[int]) -> ChangeSet[None]:
    """Remove reviewers from the pool. A sync does not add them again."""
    reviewer_overrides.set_reviewers_removed(workspace.store, reviewer_keys, True)
    return _POOL_CHANGED


def restore_reviewers(workspace: Workspace, reviewer_keys: Iterable[int]) -> ChangeSet[None]:
    """Undo `remove_reviewers`."""
    reviewer_overrides.set_reviewers_removed(workspace.store, reviewer_keys, False)
    return _POOL_CHANGED


def add_leave(workspace: Workspace, reviewer_key: int, start_date: date, end_date: date) -> ChangeSet[None]:
    """Add a leave period. Both dates are inclusive."""
    reviewer_overrides.add_leave(workspace.store, reviewer_key, start_date, end_date)
    return _POOL_CHANGED


def remove_leave(
    workspace: Workspace, reviewer_key: int, start_date: date, end_date: date
) -> ChangeSet[None]:
    """Undo `add_leave`."""
    reviewer_overrides.remove_leave(workspace.store, reviewer_key, start_date, end_date)
    return _POOL_CHANGED


def unassign_works(
    workspace: Workspace, reviewer_key: int, work_keys: Iterable[int], new_owner_key: int | None = None
) -> ChangeSet[None]:
    """Detach misattributed works from a reviewer, and attach them to `new_owner_key` unless it is None."""
    reviewer_overrides.unassign_works(workspace.store, reviewer_key, work_keys, new_owner_key)
    return _POOL_CHANGED


def restore_works(workspace: Workspace, reviewer_key: int, work_keys: Iterable[int]) -> ChangeSet[None]:
    """Undo `unassign_works`, and restore those of `work_keys` that were deleted."""
    reviewer_overrides.restore_works(workspace.store, reviewer_key, work_keys)
    return _POOL_CHANGED


def set_works_deleted(workspace: Workspace, work_keys: Iterable[int], *, is_deleted: bool) -> ChangeSet[None]:
    """Delete works from the pool for all their people, or restore them. A sync does not add them again."""
    reviewer_overrides.set_works_deleted(workspace.store, work_keys, is_deleted)
    return _POOL_CHANGED


def merge_reviewers(workspace: Workspace, primary_key: int, duplicate_key: int) -> ChangeSet[None]:
    """Merge the entry `duplicate_key` into `primary_key`."""
    duplicate_people.merge_people(workspace.store, primary_key, duplicate_key)
    return _POOL_CHANGED


def unmerge_reviewer(workspace: Workspace, duplicate_key: int) -> ChangeSet[None]:
    """Undo `merge_reviewers` for `duplicate_key`."""
    duplicate_people.unmerge_person(workspace.store, duplicate_key)
    return _POOL_CHANGED


def mark_as_distinct(
    workspace: Workspace, first_key: int, second_key: int, *, is_distinct: bool = True
) -> ChangeSet[None]:
    """Record that two entries are different people, or delete that record if `is_distinct` is False."""
    duplicate_people.mark_as_distinct(workspace.store, first_key, second_key, is_distinct=is_distinct)
    return _POOL_CHANGED
