"""Determine the delimiter and decimal separator that the local Excel expects in a CSV file."""

import os
import re
import sys
from dataclasses import dataclass

_LOCALE_SLIST, _LOCALE_SDECIMAL = 0x0C, 0x0E
_DECIMAL_COMMA_LOCALES = re.compile(
    r"(be|bg|bs|ca|cs|da|de|el|es|et|eu|fi|fr|gl|hr|hu|id|is|it|lb|lt|lv|mk|nb|nl|nn|pl|pt|ro|ru|sk|sl|sq|sr"
    r"|sv|tr|uk|vi)(\b|_)"
)
_SWISS_LOCALES = ("de_CH", "it_CH", "de_LI")


@dataclass(frozen=True, slots=True)
class CsvDialect:
    """The cell delimiter and decimal separator of a CSV file."""

    delimiter: str = ","
    decimal_separator: str = "."


def get_system_dialect() -> CsvDialect:
    """Return the dialect of the user's regional settings, which Excel applies when it opens a CSV file."""
    if sys.platform == "win32":
        import ctypes

        def read_locale_setting(setting_id: int) -> str:
            buffer = ctypes.create_unicode_buffer(8)
            ctypes.windll.kernel32.GetLocaleInfoEx(None, setting_id, buffer, len(buffer))
            return buffer.value[:1]

        return create_regional_dialect(
            read_locale_setting(_LOCALE_SLIST), read_locale_setting(_LOCALE_SDECIMAL)
        )
    # The `locale` module supports only installed locales, and `setlocale` changes process-wide state.
    locale_name = os.environ.get("LC_ALL") or os.environ.get("LC_NUMERIC") or os.environ.get("LANG", "")
    if locale_name.startswith(_SWISS_LOCALES):
        return CsvDialect(";", ".")
    return CsvDialect(";", ",") if _DECIMAL_COMMA_LOCALES.match(locale_name) else CsvDialect()


def create_regional_dialect(list_separator: str, decimal_separator: str) -> CsvDialect:
    """Return the dialect for Windows regional settings. If the separators are equal, Excel uses ";"."""
    return CsvDialect(
        ";" if list_separator == decimal_separator or not list_separator else list_separator,
        decimal_separator or ".",
    )
