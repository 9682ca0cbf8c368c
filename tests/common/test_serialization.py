"""Test that serialisation keys are independent of attribute names."""

import math
from typing import ClassVar

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from msgspec import ValidationError, field

from ml_core.common.serialization import decode_json, encode_json, get_values_by_key, replace_by_key
from ml_core.domain.rules import BoardRules
from ml_core.domain.settings_group import SettingsGroup
from ml_core.store import Store, settings


class RenamedRules(SettingsGroup, frozen=True, kw_only=True):
    NAME: ClassVar[str] = "boards"

    seat_limit: int = field(name="max_load", default=5)
    label: str = field(name="text", default="")


def test_load_settings_keeps_value_after_attribute_is_renamed(store: Store):
    settings.save_settings(store, BoardRules(max_load=2, master_seats=3))
    assert settings.load_settings(store, RenamedRules) == RenamedRules(seat_limit=2)


def test_save_settings_stores_only_changed_values_by_key(store: Store):
    settings.save_settings(store, RenamedRules(seat_limit=3))
    assert store.get_value("settings.boards") == {"max_load": 3}


def test_save_settings_writes_nothing_for_wrong_type(store: Store):
    with pytest.raises(ValidationError, match="max_load"):
        settings.save_settings(store, RenamedRules(seat_limit=None))
    assert store.get_value("settings.boards") is None


def test_replace_by_key_accepts_keys_and_rejects_attribute_names():
    assert get_values_by_key(replace_by_key(RenamedRules(), {"max_load": 1})) == {"max_load": 1, "text": ""}
    with pytest.raises(KeyError):
        replace_by_key(RenamedRules(), {"seat_limit": 1})


@given(st.integers(), st.text())
@example(0, "unpaired \ud800")
def test_decode_json_inverts_encode_json(seat_limit: int, label: str):
    rules = RenamedRules(seat_limit=seat_limit, label=label)
    assert decode_json(encode_json(rules), RenamedRules) == rules


def test_encode_json_keeps_nan_and_numpy_floats():
    first, second = decode_json(encode_json([np.float64(0.5), math.nan]), list[float])
    assert first == 0.5
    assert math.isnan(second)
