"""User-facing messages, kept as a template and values so that they are translated when displayed."""

from collections.abc import Iterable, Mapping
from datetime import date
from functools import reduce
from gettext import NullTranslations
from typing import Any

_UNTRANSLATED = NullTranslations()


class Message:
    """An English template with named `{fields}`. A value may itself be a message."""

    def __init__(self, template: str, /, **values: object) -> None:
        self.template = template
        self.values = values

    def format_text(self, translations: NullTranslations = _UNTRANSLATED) -> str:
        """Translate the template and nested messages, and substitute the values."""
        values = {
            name: value.format_text(translations) if isinstance(value, Message) else value
            for name, value in self.values.items()
        }
        return self._translate_template(translations).format(**values)

    def _translate_template(self, translations: NullTranslations) -> str:
        # gettext returns the catalogue's header for the empty string.
        return self.template and translations.gettext(self.template)

    def to_json(self) -> dict[str, Any]:
        """Return the untranslated form that is stored and sent between processes."""
        values = {
            name: value.to_json() if isinstance(value, Message) else value
            for name, value in self.values.items()
        }
        return {"template": self.template, "values": values}

    @staticmethod
    def from_json(encoded: Mapping[str, Any]) -> Message:
        """Decode the result of `to_json`."""
        values = {
            name: Message.from_json(value) if isinstance(value, dict) else value
            for name, value in encoded["values"].items()
        }
        if "singular" in encoded:
            return PluralMessage(encoded["singular"], encoded["template"], encoded["count"], **values)
        return Message(encoded["template"], **values)

    def __str__(self) -> str:
        return self.format_text()

    def __repr__(self) -> str:
        return f"Message({self.format_text()!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Message) and (self.template, self.values) == (other.template, other.values)

    def __hash__(self) -> int:
        return hash(self.template)


class PluralMessage(Message):
    """A message whose grammatical number depends on `count`, which is also the default of `{count}`."""

    def __init__(self, singular: str, plural: str, count: int, /, **values: object) -> None:
        super().__init__(plural, **{"count": count} | values)
        self.singular = singular
        self.count = count

    def _translate_template(self, translations: NullTranslations) -> str:
        return translations.ngettext(self.singular, self.template, self.count)

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"singular": self.singular, "count": self.count}


def create_date_message(day: date) -> Message:
    """Return `day` as a message, so that the catalogue determines its format."""
    return Message("{year}-{month}-{day}", year=day.year, month=f"{day:%m}", day=f"{day:%d}")


def join_sentences(messages: Iterable[Message]) -> Message:
    """Join one or more `messages` with spaces. Each is still translated separately."""
    return reduce(lambda first, second: Message("{first} {second}", first=first, second=second), messages)


def join_with_commas(items: Iterable[str | Message]) -> str | Message:
    """Join one or more `items` with commas. Each is still translated separately."""
    return reduce(lambda first, second: Message("{first}, {second}", first=first, second=second), items)
