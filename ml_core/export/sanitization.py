"""Sanitise user text for exported files and their names."""

import re

# Characters that are invalid in XML, and therefore in XLSX, or that have no glyph.
_UNPRINTABLE_PATTERN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f\ud800-\udfff\ufffe\uffff]")
_MAX_FILE_NAME_PART_LENGTH = 40


def replace_control_characters(text: str) -> str:
    """Replace the control characters in `text` with spaces, except tabs and line breaks."""
    return _UNPRINTABLE_PATTERN.sub(" ", text)


def to_single_line(text: str) -> str:
    """Collapse all whitespace and control characters in `text` to single spaces, as for a mail header."""
    return " ".join(replace_control_characters(text).split())


def sanitize_file_name(text: str) -> str:
    """Return `text` as part of a file name: truncated, and without characters that Windows forbids."""
    return to_single_line(re.sub(r'[<>:"/\\|?*]', " ", text))[:_MAX_FILE_NAME_PART_LENGTH].strip(". ")
