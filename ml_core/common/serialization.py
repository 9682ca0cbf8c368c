"""Helpers for the msgspec structs that are stored or printed.

Each field declares its key with `field(name=...)`, so renaming the attribute changes no data.
"""

import json
from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import Struct, structs


def get_values_by_key(struct: Struct) -> dict[str, Any]:
    """Return the field values of `struct` by serialisation key, in field order and unconverted."""
    return dict(zip(struct.__struct_encode_fields__, structs.astuple(struct), strict=True))


def get_changed_values(struct: Struct) -> dict[str, Any]:
    """Return the values of `struct` that differ from the field defaults, by serialisation key."""
    defaults = get_values_by_key(type(struct)())
    return {key: value for key, value in get_values_by_key(struct).items() if value != defaults[key]}


def replace_by_key[S: Struct](struct: S, values: Mapping[str, object]) -> S:
    """Return a copy of `struct` with `values`, given by serialisation key. Raises `KeyError` for others."""
    attribute_names = dict(zip(struct.__struct_encode_fields__, struct.__struct_fields__, strict=True))
    return structs.replace(struct, **{attribute_names[key]: value for key, value in values.items()})


def encode_json(value: object) -> str:
    """Return `value` as JSON. Unlike `msgspec.json`, this preserves NaN and unpaired surrogates."""
    return json.dumps(msgspec.to_builtins(value, enc_hook=_convert_float_subclass))


def decode_json[T](text: str | bytes, target_type: type[T]) -> T:
    """Parse the output of `encode_json`. Raises `ValueError` if `text` does not match `target_type`."""
    return msgspec.convert(json.loads(text), target_type)


def _convert_float_subclass(value: object) -> float:
    """Convert `numpy.float64`, which msgspec does not treat as a float."""
    if isinstance(value, float):
        return float(value)
    raise TypeError(f"Cannot encode a value of type {type(value).__name__} as JSON.")
