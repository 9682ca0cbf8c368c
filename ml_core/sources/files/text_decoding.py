"""Read files within a size limit, and decode them to text."""

from pathlib import Path

from ml_core.common.errors import UserError

MAX_FILE_SIZE_MB = 500
MAX_ROW_COUNT = 1_048_576
MAX_CELL_COUNT = 30_000_000


def read_bytes(path: Path) -> bytes:
    """Read `path`. Raise `UserError` if it is missing, unreadable or above `MAX_FILE_SIZE_MB`."""
    try:
        if path.stat().st_size > MAX_FILE_SIZE_MB * 10**6:
            raise create_size_limit_error(path)
        return path.read_bytes()
    except FileNotFoundError as error:
        raise UserError("The file {file} does not exist.", file=str(path)) from error
    except OSError as error:
        raise UserError(
            "{file} cannot be read. If another program has it open, close it there.", file=path.name
        ) from error


def create_size_limit_error(path: Path) -> UserError:
    """Create the error for a file that exceeds a size limit."""
    return UserError(
        "{file} is too large: the limit is {size} MB, unpacked, and a million rows. Split it up.",
        file=path.name,
        size=MAX_FILE_SIZE_MB,
    )


def create_unreadable_error(path: Path) -> UserError:
    """Create the error for a file that is not a readable table."""
    return UserError(
        "{file} is damaged, protected by a password, or not a table. Save it as XLSX or CSV and try again.",
        file=path.name,
    )


def read_text(source: Path | bytes) -> str:
    """Decode a file or bytes, and normalise line endings. Raise `UserError` for binary data."""
    from bs4 import UnicodeDammit

    data = read_bytes(source) if isinstance(source, Path) else source
    if not data:
        return ""
    # A byte order mark takes precedence. Statistical detectors misread valid UTF-8 that has symbols.
    decoder = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"])
    text = decoder.unicode_markup or ""
    if "\0" in text or not str(decoder.original_encoding).startswith(("utf", "cp1252")):
        raise UserError("This is not a text file. Save it as text, CSV or XLSX and try again.")
    return text.replace("\r\n", "\n").replace("\r", "\n")
