"""Define the base class of stored settings."""

from typing import ClassVar

import msgspec


class SettingsGroup(msgspec.Struct, frozen=True):
    """Base class of settings groups. `NAME` is the group's key; each field has a key and a default."""

    NAME: ClassVar[str]
