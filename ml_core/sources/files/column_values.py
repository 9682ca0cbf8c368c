"""Classify a column by its values, whatever its heading."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime
from enum import Enum, auto

from ml_core.common.errors import UserError
from ml_core.domain.name_markup import remove_name_markup
from ml_core.domain.person_names import split_titles
from ml_core.sources.files import dates
from ml_core.sources.files.cells import (
    MAX_NAME_LENGTH,
    is_academic_title,
    is_boolean_text,
    normalize_cell_text,
)

type NamePredicate = Callable[[str], bool]

_MIN_MATCHING_SHARE = 0.8
# Lower than for other types, because external people are not in the pool.
_MIN_STAFF_SHARE = 0.5
_MIN_ABSTRACT_WORD_COUNT = 40
_MIN_TITLE_WORD_COUNT = 3
_MAX_MEAN_TERM_WORDS = 3
_MAX_SAMPLE_LENGTH = 1000
_NAME_SEPARATOR_PATTERN = re.compile(r"[;\n|/&+]| (?:and|und) ")
_NAME_PATTERN = re.compile(r"[^\W\d_a-z][^\s\d@]*(?: [^\s\d@]+){0,3} [^\W\d_a-z][^\s\d@]*")


class ValueType(Enum):
    """What most values of a column are."""

    EMPTY = auto()
    BOOLEAN = auto()
    YEAR = auto()
    DATE = auto()
    TIME = auto()
    NUMBER = auto()
    EMAIL = auto()
    ORCID = auto()
    DOI = auto()
    URL = auto()
    DEGREE = auto()
    ACADEMIC_TITLE = auto()
    UNIT = auto()
    # Pool members, or names with academic titles.
    STAFF_NAME = auto()
    # Capitalised words, which can be names but also the name of a subject.
    NAME = auto()
    TERM_LIST = auto()
    LONG_TEXT = auto()
    PHRASE = auto()
    OTHER = auto()


_PATTERNS = {
    value_type: re.compile(pattern, re.IGNORECASE)
    for value_type, pattern in {
        ValueType.YEAR: r"(?:(?:[ws]s|[ws]\w+semester|wise|sose) ?)?(?:19|20)\d\d(?:/\d\d|/\d{4}| ?[ws])?",
        ValueType.TIME: r"\d\d?:\d\d(?::\d\d)?(?: ?uhr)?(?: ?[-–] ?\d\d?:\d\d(?: ?uhr)?)?",
        ValueType.EMAIL: r"[^\s@]+@[^\s@]+",
        ValueType.ORCID: r"(?:\S*orcid\.org/)?(?:\d{4}-){3}\d{3}[\dx]",
        ValueType.DOI: r"(?:\S*doi\.org/|doi:)?10\.\d{4,}/\S+",
        ValueType.URL: r"https?://\S+",
        ValueType.DEGREE: r"(?:bachelor|master|magister|diplom|doktor|doctoral|dissertation|phd|bakk)"
        r"(?:'?s)?[- ]?(?:arbeit|thesis|studium|at|dissertation)?",
        ValueType.UNIT: r"(?:\S+ ){0,2}(?:institute?|department|fakultät|faculty|school|college|lehrstuhl"
        r"|forschungsbereich|abteilung) (?:für|of|for) .{1,100}",
    }.items()
}


def iter_cell_texts(cell: object) -> Iterator[str]:
    """Yield the non-empty texts in `cell`, which can be nested JSON. Raises `UserError` if oversized."""
    pending = [cell]
    while pending:
        item = pending.pop()
        if isinstance(item, dict | list):
            pending += reversed(list(item.values()) if isinstance(item, dict) else item)
        elif text := normalize_cell_text(item):
            yield text


def format_sample(cell: object) -> str:
    """Return the start of `cell` on one line, or "" if it is empty or oversized."""
    if isinstance(cell, datetime) and (cell.hour or cell.minute):
        return cell.isoformat(" ", "minutes")
    try:
        text = "; ".join(iter_cell_texts(cell[:_MAX_SAMPLE_LENGTH] if isinstance(cell, str) else cell))
    except UserError:
        return ""
    return " ".join(text[:_MAX_SAMPLE_LENGTH].split())


def try_parse_date(text: str) -> date | None:
    """Return the date that `text` spells out, day first if ambiguous. A bare number is not a date."""
    if not re.fullmatch(r"\d+(?:[.,]\d+)?", text) and len(text) <= dates.MAX_QUOTED_LENGTH:
        with suppress(UserError):
            return dates.parse_date(text, day_first=True)
    return None


def classify_values(texts: Sequence[str], is_pool_member: NamePredicate) -> ValueType:
    """Return the type of the non-empty `texts`."""

    def holds_for_most(predicate: Callable[[str], object], min_share: float = _MIN_MATCHING_SHARE) -> bool:
        return sum(bool(predicate(text)) for text in texts) >= min_share * len(texts)

    def is_staff_name(text: str) -> bool:
        name, titles = _split_first_name(text)
        return bool(_NAME_PATTERN.fullmatch(name) and (titles or is_pool_member(name)))

    if not texts:
        return ValueType.EMPTY
    predicates: dict[ValueType, Callable[[str], object]] = {
        ValueType.BOOLEAN: is_boolean_text,
        **{value_type: pattern.fullmatch for value_type, pattern in _PATTERNS.items()},
        ValueType.DATE: try_parse_date,
        ValueType.NUMBER: re.compile(r"[\d.,]+").fullmatch,
        ValueType.ACADEMIC_TITLE: is_academic_title,
        ValueType.LONG_TEXT: lambda text: text.count(" ") >= _MIN_ABSTRACT_WORD_COUNT,
    }
    for value_type, predicate in predicates.items():
        if holds_for_most(predicate):
            return value_type
    if holds_for_most(is_staff_name, _MIN_STAFF_SHARE):
        return ValueType.STAFF_NAME
    if holds_for_most(lambda text: _NAME_PATTERN.fullmatch(_split_first_name(text)[0])):
        return ValueType.NAME
    if holds_for_most(_is_term_list):
        return ValueType.TERM_LIST
    is_phrase = holds_for_most(lambda text: len(text.split()) >= _MIN_TITLE_WORD_COUNT)
    return ValueType.PHRASE if is_phrase and len(set(texts)) * 2 >= len(texts) else ValueType.OTHER


def _is_term_list(text: str) -> bool:
    terms = re.split(r";|\|+", text)
    return len(terms) > 1 and len(text.split()) <= _MAX_MEAN_TERM_WORDS * len(terms)


def _split_first_name(text: str) -> tuple[str, str]:
    """Return the name and titles of the first person that `text` can list."""
    return split_titles(remove_name_markup(_NAME_SEPARATOR_PATTERN.split(text[:MAX_NAME_LENGTH])[0]))
