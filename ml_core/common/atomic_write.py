"""Replace files atomically, and remove the temporary files of killed processes."""

import os
import re
import shutil
import socket
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_OWNER_ID = r"(?P<host>[0-9a-f]{8})-(?P<pid>\d{1,9})-[0-9a-f]{8}"
# Up to version 1.1.0, the name of a temporary file did not identify its process.
TEMPORARY_NAME = re.compile(rf"\.(?P<owner>{_OWNER_ID}|[0-9a-f]{{8}})\.part([.-].*)?")
# Applies where the writing process is unknown, runs on another host, or had a process id since reused.
_TEMPORARY_TIMEOUT_SECONDS = 3600
_RECORD_PREFIX = "pending-write"
_RECORD_TIMEOUT_SECONDS = 30 * 86_400

_pending_writes_directory: Path | None = None


@contextmanager
def write_atomically(target_path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `target_path` if the block exits without an exception."""
    with reserve_temporary_path(target_path.parent, target_path.suffix) as temporary_path:
        yield temporary_path
        temporary_path.replace(target_path)


@contextmanager
def reserve_temporary_path(directory: Path, suffix: str = "") -> Iterator[Path]:
    """Yield an unused hidden path in `directory`, and remove the file or directory there on exit.

    If the process is killed, the next call for `directory` removes it, as does `remove_orphaned_writes`.
    """
    remove_orphaned_files(directory)
    temporary_path = directory / f".{create_owner_id()}.part{suffix}"
    record_path = _record_pending_write(temporary_path)
    try:
        yield temporary_path
    finally:
        with suppress(OSError):
            remove_path(temporary_path)
            if record_path:
                record_path.unlink()


def remove_path(path: Path) -> None:
    """Remove the file or directory tree at `path`, if there is one."""
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def remove_orphaned_files(directory: Path) -> None:
    """Remove the temporary files in `directory` whose writer was killed."""
    with suppress(OSError):
        for path in directory.glob(".*.part*"):
            with suppress(OSError):
                if _is_orphaned(path):
                    remove_path(path)


def remove_orphaned_writes(data_directory: Path) -> None:
    """Remove, wherever they are, the temporary files of killed processes that used `data_directory`.

    From now on this process records its own temporary files there.
    """
    global _pending_writes_directory
    _pending_writes_directory = data_directory.absolute() / "cache"
    for record_path in _pending_writes_directory.glob(f"{_RECORD_PREFIX}.*.part*"):
        with suppress(OSError, ValueError):
            if _is_orphaned(record_path):
                directory = Path(os.fsdecode(record_path.read_bytes()))
                temporary_path = directory / record_path.name.removeprefix(_RECORD_PREFIX)
                remove_orphaned_files(directory)
                # The record of an unplugged drive is kept for a later attempt.
                is_removed = directory.is_dir() and not temporary_path.exists()
                if is_removed or time.time() - record_path.stat().st_mtime > _RECORD_TIMEOUT_SECONDS:
                    record_path.unlink()


def _record_pending_write(temporary_path: Path) -> Path | None:
    """Record the directory of `temporary_path`, if possible, and return the path of the record."""
    if _pending_writes_directory is None:
        return None
    record_path = _pending_writes_directory / f"{_RECORD_PREFIX}{temporary_path.name}"
    with suppress(OSError):
        # Without `parents`, so that a data directory that was deleted is not created again.
        _pending_writes_directory.mkdir(exist_ok=True)
        record_path.write_bytes(os.fsencode(temporary_path.parent.absolute()))
    return record_path


def _is_orphaned(path: Path) -> bool:
    regex_match = TEMPORARY_NAME.fullmatch(path.name.removeprefix(_RECORD_PREFIX))
    return regex_match is not None and (
        has_owner_exited(regex_match["owner"])
        or time.time() - path.stat().st_mtime > _TEMPORARY_TIMEOUT_SECONDS
    )


def create_owner_id() -> str:
    """Return a unique string for a file name that identifies this host and process."""
    return f"{_hash_host_name()}-{os.getpid()}-{uuid.uuid4().hex[:8]}"


def is_local_owner(owner_id: str) -> bool:
    """Return True if `owner_id` was created on this host."""
    regex_match = re.fullmatch(_OWNER_ID, owner_id)
    return regex_match is not None and regex_match["host"] == _hash_host_name()


def has_owner_exited(owner_id: str) -> bool:
    """Return True if `owner_id` was created on this host by a process that no longer exists."""
    import psutil

    return is_local_owner(owner_id) and not psutil.pid_exists(int(owner_id.split("-")[1]))


def _hash_host_name() -> str:
    return f"{zlib.crc32(socket.gethostname().casefold().encode()):08x}"
