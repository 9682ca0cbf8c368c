import pytest

from ml_core.common.errors import UserError
from ml_core.domain.records import Person
from ml_core.services import pool_transfer, reviewers
from ml_core.services.workspace import DEMO_POOL_PATH


def test_import_files_rolls_back_when_one_file_is_missing(workspace, tmp_path):
    with pytest.raises(UserError):
        pool_transfer.import_files(workspace, [DEMO_POOL_PATH, tmp_path / "missing.csv"])
    assert workspace.store.is_empty()


def test_restore_backup_keeps_previous_state_as_automatic_backup(workspace, tmp_path):
    pool_transfer.create_backup(workspace, tmp_path / "empty.sqlite")
    reviewers.add_reviewer(workspace, Person(name="Ada Roth"))
    assert pool_transfer.find_latest_automatic_backup(workspace.data_directory) is None
    pool_transfer.restore_backup(workspace, tmp_path / "empty.sqlite")
    assert reviewers.list_reviewer_names(workspace) == set()
    automatic_backup = pool_transfer.find_latest_automatic_backup(workspace.data_directory)
    pool_transfer.restore_backup(workspace, automatic_backup.path)
    assert reviewers.list_reviewer_names(workspace) == {"Ada Roth"}
