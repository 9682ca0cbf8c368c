"""Create, rotate and restore backups of the whole store."""

import re
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path

from ml_core.common.atomic_write import (
    TEMPORARY_NAME,
    remove_orphaned_files,
    remove_path,
    reserve_temporary_path,
)
from ml_core.common.errors import UserError
from ml_core.common.messages import Message
from ml_core.common.progress import ProgressCallback, ignore_progress
from ml_core.domain.storage import CorruptDatabaseError
from ml_core.store import migrations
from ml_core.store.errors import translate_sqlite_errors
from ml_core.store.file_names import (
    BACKUP_DIRECTORY_NAME,
    DAMAGED_PREFIX,
    DATABASE_FILE_NAME,
    create_backup_path,
    is_managed_backup,
    parse_backup_time,
)
from ml_core.store.host_lock import HostLock
from ml_core.store.output_paths import check_backup_path
from ml_core.store.store import Store

MAX_AUTOMATIC_BACKUPS = 5
_MIN_BACKUP_INTERVAL_SECONDS = 20 * 3600
_DATABASE_FILE_SUFFIXES = ("-shm", "-wal", "-journal", "")


def list_automatic_backups(data_directory: Path) -> list[Path]:
    """Return the automatic backups, newest first. Files with other names are the user's and are ignored."""
    paths = (data_directory / BACKUP_DIRECTORY_NAME).glob("pool-*.sqlite")
    return sorted((path for path in paths if parse_backup_time(path.name) and path.is_file()), reverse=True)


def get_backup_time(backup_path: Path) -> datetime:
    """Return the local creation time in the name of `backup_path`. Its mtime changes with deletions."""
    created_at = parse_backup_time(backup_path.name)
    if created_at is None:
        raise ValueError(f"backup_path={backup_path.name!r} is not the name of an automatic backup")
    return created_at.astimezone()


def write_backup(store: Store, target: Path, progress: ProgressCallback = ignore_progress) -> None:
    """Copy the whole store, including submissions, to the file `target`."""
    check_backup_path(target)
    store.database.copy_to(target, progress)


def create_daily_backup(store: Store, progress: ProgressCallback = ignore_progress) -> None:
    """Create an automatic backup and delete the oldest, unless a recent one exists or the pool is empty."""
    backup_paths = list_automatic_backups(store.data_directory)
    if (
        backup_paths
        and 0 <= time.time() - get_backup_time(backup_paths[0]).timestamp() < _MIN_BACKUP_INTERVAL_SECONDS
    ):
        return
    if not store.is_empty():
        with _acquire_backup_lock(store.data_directory):
            store.database.copy_to(create_backup_path(store.data_directory), progress)
            for expired_path in list_automatic_backups(store.data_directory)[MAX_AUTOMATIC_BACKUPS:]:
                _remove_backup(expired_path)


def _remove_backup(backup_path: Path) -> None:
    for suffix in _DATABASE_FILE_SUFFIXES:
        backup_path.with_name(backup_path.name + suffix).unlink(missing_ok=True)


@contextmanager
def _acquire_backup_lock(data_directory: Path) -> Iterator[None]:
    """Hold the inter-process lock on the backups, after removing the temporary files of killed processes."""
    from filelock import FileLock

    with FileLock(data_directory / "backups.lock"):
        remove_orphaned_files(data_directory)
        remove_orphaned_files(data_directory / BACKUP_DIRECTORY_NAME)
        # Version 1.1.0 wrote these only under this lock, and without a process id in their names.
        for path in data_directory.glob(f"{BACKUP_DIRECTORY_NAME}/.????????.part*"):
            if TEMPORARY_NAME.fullmatch(path.name):
                remove_path(path)
        for path in data_directory.glob(".restore*/backup.sqlite"):
            if re.fullmatch(r"\.restore\w{8}", path.parent.name):
                remove_path(path.parent)
        yield


@contextmanager
def _open_backup_copy(backup_path: Path, data_directory: Path) -> Iterator[Store]:
    """Yield a validated and migrated temporary copy of `backup_path`, which is not modified."""
    invalid_backup_error = UserError(
        "{file} is damaged or is not a backup of this application.", file=backup_path.name
    )
    if not backup_path.is_file():
        raise UserError("The file {file} does not exist.", file=str(backup_path))
    with _acquire_backup_lock(data_directory), reserve_temporary_path(data_directory) as temporary_directory:
        temporary_directory.mkdir()
        copy_path = shutil.copyfile(backup_path, temporary_directory / "backup.sqlite")
        try:
            with closing(sqlite3.connect(copy_path)) as connection:
                # A file copy of a store is in WAL mode; exclusive locking opens it without shared memory.
                connection.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = DELETE")
                if not migrations.get_schema_version(connection):
                    raise invalid_backup_error
                connection.execute("SELECT key, merged_into FROM entry LIMIT 1")
        except sqlite3.DatabaseError as error:
            raise invalid_backup_error from error
        with closing(Store(copy_path.parent, copy_path.name)) as backup_store:
            if not backup_store.check_integrity():
                raise invalid_backup_error
            backup_store.database.renew_revision()
            yield backup_store


def restore_backup(store: Store, backup_path: Path, progress: ProgressCallback = ignore_progress) -> None:
    """Replace the content of `store` with `backup_path`, after saving it as an automatic backup."""
    progress(Message("Checking {file}", file=backup_path.name), 0, 0)
    with _open_backup_copy(backup_path, store.data_directory) as backup_store:
        store.database.copy_to(create_backup_path(store.data_directory), progress)
        # This write waits for other writers, and raises `UserError` after the busy timeout.
        store.database.renew_revision()
        with translate_sqlite_errors(store.data_directory):
            backup_store.database.connection.backup(store.database.connection)


def recover_database(data_directory: Path, backup_path: Path | None = None) -> Path:
    """Replace a closed, corrupt database with `backup_path`, by default the newest valid automatic backup.

    The corrupt file is moved to the backup directory. Returns the path of the backup that was used.
    """
    host_lock = HostLock(data_directory)
    host_lock.acquire()
    try:
        return _replace_damaged_store(data_directory, backup_path)
    finally:
        host_lock.release()


def _replace_damaged_store(data_directory: Path, backup_path: Path | None) -> Path:
    for candidate in [backup_path] if backup_path else list_automatic_backups(data_directory):
        try:
            with _open_backup_copy(candidate, data_directory) as backup_store:
                quarantine_path = create_backup_path(data_directory)
                for suffix in _DATABASE_FILE_SUFFIXES:
                    if (damaged_path := data_directory / f"{DATABASE_FILE_NAME}{suffix}").exists():
                        damaged_path.replace(
                            quarantine_path.with_name(f"{DAMAGED_PREFIX}{quarantine_path.name}{suffix}")
                        )
                backup_store.close()
                backup_store.path.replace(data_directory / DATABASE_FILE_NAME)
                return candidate
        except UserError:
            if backup_path:
                raise
    raise UserError(
        "There is no automatic backup in {folder} that can be used.",
        folder=str(data_directory / BACKUP_DIRECTORY_NAME),
    )


def read_automatic[T](store: Store, read: Callable[[Store], T]) -> list[T]:
    """Return the result of `read` for each automatic backup that is not damaged."""
    results = []
    with _acquire_backup_lock(store.data_directory):
        for backup_path in list_automatic_backups(store.data_directory):
            with (
                suppress(CorruptDatabaseError),
                closing(Store(backup_path.parent, backup_path.name)) as backup_store,
            ):
                results.append(read(backup_store))
    return results


def delete_from_backups(store: Store, delete: Callable[[Store], object]) -> None:
    """Call `delete` on each automatic backup, then truncate the write-ahead log of `store`.

    Corrupt backups and quarantined databases cannot be edited, so they are deleted.
    """
    with _acquire_backup_lock(store.data_directory):
        for backup_path in list_automatic_backups(store.data_directory):
            try:
                with closing(Store(backup_path.parent, backup_path.name)) as backup_store:
                    delete(backup_store)
            except CorruptDatabaseError:
                _remove_backup(backup_path)
        for damaged_path in store.data_directory.glob(f"{BACKUP_DIRECTORY_NAME}/{DAMAGED_PREFIX}*"):
            if is_managed_backup(damaged_path.name):
                damaged_path.unlink()
    list(store.database.query_rows("PRAGMA wal_checkpoint(TRUNCATE)"))
