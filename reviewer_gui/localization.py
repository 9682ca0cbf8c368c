"""Translate texts and format values. Call `tr` when a widget is created, because the language can change."""

import re
from datetime import date
from functools import cache

from PySide6.QtCore import QCoreApplication, QDate, QLibraryInfo, QLocale, QTranslator

from ml_core.common.messages import Message
from ml_core.common.translation import LANGUAGES, load_translations
from ml_core.domain.exam_periods import describe_period

_ISO_DATE_PATTERN = re.compile(r"\b(?P<year>\d{4})-(?P<month>[01]\d)-(?P<day>[0-3]\d)\b")

_installed_translators: list[QTranslator] = []


def tr(text: str | Message, /, **values: object) -> str:
    """Translate a `Message` or a literal template, as in `tr("Added: {count}", count=3)`."""
    message = text if isinstance(text, Message) else Message(text, **values)
    return message.format_text(load_translations(get_current_language()))


def install_language(language: str = "") -> None:
    """Switch to `language` ("en" or "de"), including Qt's dialogs. An empty `language` follows the system."""
    system_locale = QLocale.system()
    preferred_languages = (name[:2] for name in system_locale.uiLanguages())
    language = language or next((name for name in preferred_languages if name in LANGUAGES), "en")
    QLocale.setDefault(system_locale if system_locale.name().startswith(language) else QLocale(language))
    get_current_language.cache_clear()
    while _installed_translators:
        QCoreApplication.removeTranslator(_installed_translators.pop())
    translation_directory = QLibraryInfo.path(QLibraryInfo.LibraryPath.TranslationsPath)
    translator = QTranslator()
    if translator.load(f"qtbase_{language}", translation_directory) and QCoreApplication.installTranslator(
        translator
    ):
        _installed_translators.append(translator)


@cache
def get_current_language() -> str:
    """Return "en" or "de". Exports are written in this language."""
    return "de" if QLocale().language() == QLocale.Language.German else "en"


def format_number(value: float, decimals: int = 0) -> str:
    """Format `value` for the current locale. Only integers (`decimals=0`) get group separators."""
    return (
        f"{value:.{decimals}f}".replace(".", QLocale().decimalPoint())
        if decimals
        else QLocale().toString(round(value))
    )


def format_period_name(period: str) -> str:
    """Return the localised name of a term such as "2027S". A custom period is returned unchanged."""
    name = describe_period(period)
    return tr(name) if isinstance(name, Message) else name


def parse_period_name(text: str) -> str:
    """Return the term whose localised name is `text`, such as "2027S", or else the stripped `text`."""
    name = text.strip()
    terms = (year + season for year in re.findall(r"[0-9]{4}", name) for season in "SW")
    return next((term for term in terms if format_period_name(term).casefold() == name.casefold()), name)


def localize_iso_dates(text: str) -> str:
    """Return `text` with its ISO dates in the catalogue's numeric format."""
    return _ISO_DATE_PATTERN.sub(lambda match: tr("{year}-{month}-{day}", **match.groupdict()), text)


def format_date(value: date) -> str:
    """Format `value` for the current language, in a pattern whose month is unambiguous."""
    pattern = "dd.MM.yyyy" if get_current_language() == "de" else "d MMM yyyy"
    return QLocale().toString(QDate(value.year, value.month, value.day), pattern)
