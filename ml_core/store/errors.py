"""Translate SQLite errors into user errors."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ml_core.common.errors import UserError
from ml_core.domain.storage import CorruptDatabaseError


def create_unwritable_error(directory: Path) -> UserError:
    """Return the error for a `directory` without write access."""
    return UserError(
        "The folder {folder} cannot be written to. Check its permissions or choose another folder.",
        folder=str(directory),
    )


@contextmanager
def translate_sqlite_errors(directory: Path) -> Iterator[None]:
    """Raise I/O, corruption and lock errors in `directory` as `UserError`; propagate SQL errors unchanged."""
    try:
        yield
    except sqlite3.DatabaseError as error:
        match getattr(error, "sqlite_errorcode", 0) & 0xFF:
            case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
                raise CorruptDatabaseError(directory) from error
            case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
                raise UserError(
                    "The disk that holds {folder} is full or cannot be reached. "
                    "Nothing was changed; free some space and try again.",
                    folder=str(directory),
                ) from error
            case sqlite3.SQLITE_READONLY | sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM:
                raise create_unwritable_error(directory) from error
            case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
                raise UserError(
                    "Another window or command is changing the pool. Try again when it has finished."
                ) from error
        raise
