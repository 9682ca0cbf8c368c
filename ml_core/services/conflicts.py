"""Dismiss and restore detected conflicts, and manage manual conflicts."""

from dataclasses import dataclass

from ml_core.boards import conflicts
from ml_core.common.errors import UserError
from ml_core.domain.records import Submission
from ml_core.domain.reviewer_data import ManualConflict
from ml_core.services.change_set import ChangeSet
from ml_core.services.workspace import Workspace
from ml_core.store import conflict_evidence


@dataclass(frozen=True, slots=True)
class ManualConflictListing:
    """The manual conflicts, newest first, and the name of every reviewer by key."""

    conflicts: list[ManualConflict]
    reviewer_names: dict[int, str]


def dismiss_conflict(
    workspace: Workspace, submission: Submission, reviewer_key: int, conflict_kind: str
) -> ChangeSet[None]:
    """Mark a detected conflict of the saved `submission` as a false positive."""
    conflicts.dismiss_conflict(workspace.store, submission, reviewer_key, conflict_kind)
    return ChangeSet(None, submissions_changed=True)


def restore_conflict(
    workspace: Workspace, submission: Submission, reviewer_key: int, conflict_kind: str
) -> ChangeSet[None]:
    """Undo `dismiss_conflict`."""
    conflicts.restore_conflict(workspace.store, submission, reviewer_key, conflict_kind)
    return ChangeSet(None, submissions_changed=True)


def list_manual_conflicts(workspace: Workspace) -> ManualConflictListing:
    """Return the manual conflicts and the reviewer names from one consistent read."""
    store = workspace.store
    with store.read_transaction():
        return ManualConflictListing(
            conflict_evidence.list_manual_conflicts(store)[::-1],
            {key: reviewer.person.name for key, reviewer in store.get_reviewers().items()},
        )


def add_manual_conflict(
    workspace: Workspace,
    reviewer_name: str,
    other_name: str,
    note: str = "",
    preselected_key: int | None = None,
) -> ChangeSet[None]:
    """Add a conflict between `reviewer_name` and the student or supervisor `other_name`.

    It applies to `preselected_key` if that reviewer has `reviewer_name`, and otherwise to all namesakes,
    because a missed conflict is worse than a spurious one. Raises `UserError` if `reviewer_name` matches
    no reviewer, or reviewers with different names.
    """
    store = workspace.store
    with store.transaction():
        names = {key: reviewer.person.name for key, reviewer in store.get_reviewers().items()}
        if preselected_key is not None and names.get(preselected_key) == reviewer_name:
            reviewer_keys = [preselected_key]
        else:
            reviewer_keys = store.find_reviewer_keys(reviewer_name)
        if len({names[key] for key in reviewer_keys}) != 1:
            raise UserError("Choose the reviewer from the names that appear as you type.")
        for reviewer_key in reviewer_keys:
            conflict_evidence.add_manual_conflict(store, reviewer_key, other_name, note)
    return ChangeSet(None, submissions_changed=True)


def remove_manual_conflict(workspace: Workspace, conflict_key: int) -> ChangeSet[None]:
    """Delete the manual conflict `conflict_key`."""
    conflict_evidence.remove_manual_conflict(workspace.store, conflict_key)
    return ChangeSet(None, submissions_changed=True)
