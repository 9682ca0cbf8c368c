"""Encode and decode the records' stored JSON.

The field names of `Person`, `Work` and `Submission` are the stored keys, and row digests are computed from
the exact output of `encode_record`. Neither may change.
"""

import hashlib
import json
from dataclasses import fields, replace
from typing import Any

import msgspec

from ml_core.domain.records import Person, Role, Submission, Work

_DIGEST_BYTES = 12
_FIELD_NAMES = {
    record_type: tuple(field.name for field in fields(record_type)) for record_type in (Person, Work)
}


def get_nonempty_fields(record: Person | Work) -> dict[str, Any]:
    """Return the fields of `record` that are neither None nor empty. 0 and False are included."""
    return {
        name: value for name in _FIELD_NAMES[type(record)] if (value := getattr(record, name)) or value == 0
    }


def encode_record(record: Person | Work) -> str:
    """Return the non-empty fields of `record` as compact JSON."""
    return msgspec.json.encode(get_nonempty_fields(record)).decode()


def decode_fields(text: str) -> dict[str, Any]:
    """Return only those fields of `Person` that the JSON `text` contains, with tuples for lists."""
    values = json.loads(text)
    return {name: tuple(value) if isinstance(value, list) else value for name, value in values.items()}


def decode_record[R: (Person, Work, Submission)](record_type: type[R], text: str) -> R:
    """Parse a stored record of `record_type`."""
    return msgspec.json.decode(text, type=record_type)


def validate_record[R: (Person, Work)](record_type: type[R], values: dict[str, Any]) -> R:
    """Build a record from untrusted `values`. Raises `ValueError` if one is missing or has the wrong type."""
    return msgspec.convert(values, record_type)


def merge_records[R: (Person, Work)](old: R, new: R) -> R:
    """Return `new` with its empty fields taken from `old`, so that a partial record loses no data."""
    return replace(old, **get_nonempty_fields(new))


def compute_digest(text: str) -> bytes:
    """Return the truncated SHA-256 digest of `text`."""
    return hashlib.sha256(text.encode()).digest()[:_DIGEST_BYTES]


def compute_record_digest(scope: str, record: Person | Work) -> bytes:
    """Return the digest of `scope` and `record`, as stored in the `digest` columns."""
    encoded_record = msgspec.json.encode(get_nonempty_fields(record))
    return hashlib.sha256(scope.encode() + encoded_record).digest()[:_DIGEST_BYTES]


def get_person_mentions(work: Work) -> list[tuple[str, Role]]:
    """Return the (name, role) pairs to resolve to entries. Thesis authors are students and are omitted."""
    authors = work.authors if work.kind == "publication" else ()
    return [
        *((name, Role.SUPERVISOR) for name in work.supervisors),
        *((name, Role.COMMITTEE) for name in work.committee),
        *((name, Role.AUTHOR) for name in authors),
    ]
