import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from ml_core.common import paths
from ml_core.common.atomic_write import remove_orphaned_files, write_atomically
from ml_core.domain.records import Person, Submission
from ml_core.store import Store, backups, secure_delete, submissions

KILLED_WRITER = """
import os, sys
from pathlib import Path
from ml_core.export.output_files import write_export_directory
from ml_core.store import Store, backups
store, target = Store(Path(sys.argv[1])), Path(sys.argv[2])
if target.suffix:
    backups.write_backup(store, target, lambda *_: os._exit(9))
with write_export_directory(target) as directory:
    (directory / "1.eml").touch()
    os._exit(9)
"""


def run_killed_writer(store, target):
    target.parent.mkdir()
    arguments = [sys.executable, "-c", KILLED_WRITER, store.data_directory, target]
    assert subprocess.run(arguments, cwd=Path(paths.__file__).parents[1]).returncode == 9
    assert list(target.parent.glob(".*"))


def test_hand_named_files_are_unchanged_by_rotation_and_deletion(store):
    store.add_records([Person(name="Ada Roth")], "staff")
    submission = submissions.save_submission(store, Submission(title="Timber bridges"))
    directory = store.data_directory / "backups"
    directory.mkdir()
    backups.write_backup(store, directory / "pool-vor-import.sqlite")
    for name in [
        *("pool-2019.sqlite", "pool-2019-13-45-120000-000000.sqlite", "pool-2019-1-1-120000-0.sqlite"),
        *("pool-2019-01-01-120000-000000 - Kopie.sqlite", "damaged-notes.txt", ".my.part.txt"),
    ]:
        (directory / name).write_bytes(b"not a database")
    expected = {path: path.read_bytes() for path in directory.iterdir()}
    for day in range(1, 8):
        store.database.copy_to(directory / f"pool-2020-01-0{day}-120000-000000.sqlite")

    backups.create_daily_backup(store)
    secure_delete.securely_delete_submissions(store, [submission.id])

    assert (
        len([backups.get_backup_time(path) for path in backups.list_automatic_backups(store.data_directory)])
        == backups.MAX_AUTOMATIC_BACKUPS
    )
    assert {path: path.read_bytes() for path in expected} == expected
    backups.restore_backup(store, directory / "pool-vor-import.sqlite")
    assert submissions.get_submission(store, submission.id)


@pytest.mark.parametrize("name", ["all.sqlite", "invitations"])
def test_opening_store_removes_output_of_killed_writer(store, tmp_path, name):
    run_killed_writer(store, tmp_path / "usb" / name)
    Store(store.data_directory).close()
    assert list((tmp_path / "usb").iterdir()) == []
    assert list(store.data_directory.rglob("*.part*")) == []


def test_opening_store_removes_killed_backup_once_drive_is_back(store, tmp_path):
    run_killed_writer(store, tmp_path / "usb" / "all.sqlite")
    (tmp_path / "usb").rename(tmp_path / "unplugged")
    Store(store.data_directory).close()
    (tmp_path / "unplugged").rename(tmp_path / "usb")
    Store(store.data_directory).close()
    assert list((tmp_path / "usb").iterdir()) == []


def test_backup_removes_killed_backup_of_other_pool(store, tmp_path):
    run_killed_writer(store, tmp_path / "usb" / "first.sqlite")
    with closing(Store(tmp_path / "other")) as other_store:
        backups.write_backup(other_store, tmp_path / "usb" / "second.sqlite")
    assert [path.name for path in (tmp_path / "usb").iterdir()] == ["second.sqlite"]


def test_remove_orphaned_files_keeps_running_writes_and_foreign_files(tmp_path):
    old_names = [".0123abcd.part.sqlite", ".00000000-1-0123abcd.part.csv", ".video.part.mp4"]
    for name in old_names:
        (tmp_path / name).touch()
        os.utime(tmp_path / name, (1e9, 1e9))
    (tmp_path / ".00000000-2-0123abcd.part.csv").touch()
    with write_atomically(tmp_path / "boards.csv") as temporary_path:
        temporary_path.touch()
        remove_orphaned_files(tmp_path)
    expected = {"boards.csv", ".video.part.mp4", ".00000000-2-0123abcd.part.csv"}
    assert {path.name for path in tmp_path.iterdir()} == expected
