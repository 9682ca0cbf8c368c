"""Write export files and directories atomically, with user-facing errors."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from ml_core.common.atomic_write import reserve_temporary_path, write_atomically
from ml_core.common.errors import UserError
from ml_core.store.output_paths import check_export_path


@contextmanager
def write_export_file(target_path: Path) -> Iterator[Path]:
    """Yield a temporary path that replaces `target_path` on success. `OSError` becomes `UserError`."""
    try:
        check_export_path(target_path)
        with write_atomically(target_path) as temporary_path:
            yield temporary_path
    except OSError as error:
        raise _create_write_error(error, target_path) from error


@contextmanager
def write_export_directory(target_path: Path) -> Iterator[Path]:
    """Yield a temporary directory that is renamed to `target_path`, which must not exist, on success."""
    try:
        check_export_path(target_path)
        with reserve_temporary_path(target_path.parent) as temporary_path:
            temporary_path.mkdir()
            yield temporary_path
            temporary_path.rename(target_path)
    except OSError as error:
        raise _create_write_error(error, target_path) from error


def find_unused_path(path: Path) -> Path:
    """Return `path`, or if it exists, `path` with the lowest unused number appended."""
    candidate_paths = (
        path.with_name(f"{path.name} ({number})") if number > 1 else path for number in count(1)
    )
    return next(candidate for candidate in candidate_paths if not candidate.exists())


def _create_write_error(error: OSError, target_path: Path) -> UserError:
    if error.errno == errno.ENOSPC:
        return UserError("The disk is full, so {name} was not saved. Free some space.", name=target_path.name)
    # Only the final rename sets `filename2`: the directory is writable, but the target cannot be replaced.
    if isinstance(error, PermissionError) and error.filename2:
        return UserError(
            "{name} is open in another program, probably Excel, or is write-protected. "
            "Close it and try again, or choose another name.",
            name=target_path.name,
        )
    return UserError(
        "{name} cannot be saved in {folder} ({cause}). Choose another folder.",
        name=target_path.name,
        folder=target_path.parent,
        cause=error.strerror,
    )
