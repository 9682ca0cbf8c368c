"""Load and save settings, as one JSON object per group."""

from typing import TYPE_CHECKING

import msgspec

from ml_core.common.serialization import get_changed_values
from ml_core.domain.settings_group import SettingsGroup

if TYPE_CHECKING:
    from ml_core.store import Store


def load_settings[G: SettingsGroup](store: Store, group: type[G]) -> G:
    """Return the stored `group`, with defaults for fields that were never set. Unknown keys are ignored."""
    return msgspec.convert(store.get_value(f"settings.{group.NAME}", {}), group)


def save_settings(store: Store, settings: SettingsGroup) -> None:
    """Store what differs from the defaults, so that a later version's better default takes effect.

    Raises `msgspec.ValidationError`, before writing, if a value does not have its field's type.
    """
    changed_values = msgspec.to_builtins(get_changed_values(settings))
    msgspec.convert(changed_values, type(settings))
    store.set_value(f"settings.{settings.NAME}", changed_values)
