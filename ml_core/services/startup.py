"""Provide the checks that precede the first paint of the window."""

from pathlib import Path

from ml_core.services.workspace import Workspace
from ml_core.store.host_lock import check_host_lock


def check_data_directory_available(data_directory: Path) -> None:
    """Raise `UserError`, naming the user and the host, if another host is using `data_directory`."""
    check_host_lock(data_directory)


def is_pool_empty(workspace: Workspace) -> bool:
    """Return True if no person was ever added. Raises `CorruptDatabaseError` for an unreadable database."""
    return workspace.store.is_empty()
