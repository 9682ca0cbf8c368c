"""Validate and coerce the values of untrusted JSON responses."""

from typing import Any

from ml_core.sources.errors import create_format_error

_MAX_COUNT_DIGITS = 9


def require_object_list(value: object) -> list[dict[str, Any]]:
    """Return `value` if it is a list of JSON objects, or raise `InvalidResponseError`."""
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise create_format_error()
    return value


def coerce_text(value: object) -> str:
    """Convert a JSON string or integer to a single line, and any other value to ""."""
    if not isinstance(value, str | int):
        return ""
    # JSON allows lone surrogates, which SQLite cannot store.
    return " ".join(str(value).encode(errors="ignore").decode().split())


def coerce_count(value: object) -> int:
    """Convert a non-negative integer or digit string to an integer, and any other value to 0."""
    digits = coerce_text(value)
    return int(digits) if digits.isdecimal() and len(digits) <= _MAX_COUNT_DIGITS else 0


def get_json_object(parent: dict[str, Any], key: str) -> dict[str, Any]:
    """Return the object `parent[key]`, or {} if it is missing. Raise `InvalidResponseError` otherwise."""
    return require_object_list([parent.get(key) or {}])[0]
