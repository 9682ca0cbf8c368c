"""Parse dates and years from typed text and from spreadsheet serial numbers."""

import re
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from functools import lru_cache

from ml_core.common.errors import UserError
from ml_core.domain.person_names import normalize_name_loosely
from ml_core.domain.timetable import MAX_DURATION_MINUTES, MIN_DURATION_MINUTES

# Error messages quote at most this many characters of a cell.
MAX_QUOTED_LENGTH = 60
_MAX_DATE_LENGTH = 100
_MONTH_BY_PREFIX = {
    prefix: month
    for month, prefixes in enumerate(
        ("jan", "feb", "mar mrz", "apr", "may mai", "jun", "jul", "aug", "sep", "oct okt", "nov", "dec dez"),
        1,
    )
    for prefix in prefixes.split()
}
_TIME_PATTERN = re.compile(
    r"(?:T|(?:, ?| +)(?:um |at |[-–/] )?)(?=\d{1,2}:\d\d|\d{1,2}(?:\.\d\d)? ?(?:Uhr|h|[ap]m)\b"
    r"|(?<=\d{4} )\d{1,2}\.\d\d$)(.*)"
)
_CLOCK_PATTERN = re.compile(r"(\d{1,2})(?:[:.h](\d\d))?(?::\d\d)?(?!\d) ?(?:([ap])\.?m\b)?", re.IGNORECASE)
_DAY_FRACTION_PATTERN = re.compile(r"(?:0|[2-7]\d{4})[.,](\d+)")
_MINUTES_PER_DAY = 24 * 60
_YEAR_FIRST_PATTERN = re.compile(r"(\d{4})[-/. ]*(\d\d|\d(?=\D))[-/. ]*(\d\d?)\.?")
_YEAR_LAST_PATTERN = re.compile(r"(?:[^\W\d]+\.?,? +)?(\d\d?) ?([-/.]) ?(\d\d?) ?\2 ?(\d{4}|\d\d)")
_DURATION_PATTERN = re.compile(
    r"(?:(\d{1,2}(?:[.,]\d\d?)?) ?(?::|h|hrs?|hours?|std|stunden?)\.? ?)?"
    r"(?:(\d{1,3})(?::00)? ?(?:m|mins?|minutes?|minuten|h|std|')?\.?)?",
    re.IGNORECASE,
)
_EXCEL_EPOCH = date(1899, 12, 30)


def detect_day_first(texts: Iterable[str]) -> bool | None:
    """Return whether `texts` put the day first in dates like 03/04/2027, or None if that is ambiguous."""
    matches = (_YEAR_LAST_PATTERN.fullmatch(_TIME_PATTERN.sub("", text)) for text in texts)
    day_first_values = {
        int(match[1]) > 12
        for match in matches
        if match and match[2] != "." and max(int(match[1]), int(match[3])) > 12
    }
    return day_first_values.pop() if len(day_first_values) == 1 else None


def parse_date(text: str, day_first: bool | None) -> date:
    """Parse `text`. Raise `UserError` if it is invalid, or ambiguous while `day_first` is None."""
    try:
        return _parse_short_date(text[:_MAX_DATE_LENGTH], day_first)
    except ValueError as error:
        raise UserError(
            "“{value}” is not a date. Write it like 2027-03-31.", value=text[:MAX_QUOTED_LENGTH]
        ) from error


@lru_cache(maxsize=4096)
def _parse_short_date(text: str, day_first: bool | None) -> date:
    text = _TIME_PATTERN.sub("", text)
    if re.fullmatch(r"[2-7]\d{4}(?:[.,]\d+)?", text):
        return _EXCEL_EPOCH + timedelta(int(text[:5]))
    if match := _YEAR_FIRST_PATTERN.fullmatch(text):
        return date(*map(int, match.groups()))
    if match := _YEAR_LAST_PATTERN.fullmatch(text):
        first_number, second_number = int(match[1]), int(match[3])
        if match[2] == "." or first_number == second_number or max(first_number, second_number) > 12:
            day_first = second_number <= 12
        if day_first is None:
            raise UserError(
                "The date {value} could have the day or the month first. Write it like 2027-03-31.",
                value=text,
            )
        return date(
            _expand_year(match[4]),
            *((second_number, first_number) if day_first else (first_number, second_number)),
        )
    (month,) = {
        _MONTH_BY_PREFIX[word[:3]]
        for word in re.findall("[a-z]+", normalize_name_loosely(text))
        if word[:3] in _MONTH_BY_PREFIX
    }
    day, year = sorted(re.findall(r"\d+", text), key=len)
    return date(_expand_year(year), month, int(day))


def find_time(text: str) -> time | None:
    """Return the time of day in the date `text`. Midnight is how spreadsheets store a date without one."""
    text = text[:_MAX_DATE_LENGTH]
    if fraction_match := _DAY_FRACTION_PATTERN.fullmatch(text):
        minutes = round(float(f"0.{fraction_match[1]}") * _MINUTES_PER_DAY) % _MINUTES_PER_DAY
        return time(*divmod(minutes, 60)) if minutes else None
    time_match = _TIME_PATTERN.search(text)
    return _parse_clock_time(time_match[1]) if time_match else None


def parse_time(text: str) -> time | None:
    """Parse a time of day, or the start of a range. Return None for text without digits, such as "offen"."""
    digit_match = re.search(r"\d", text)
    if not digit_match:
        return None
    if _DAY_FRACTION_PATTERN.fullmatch(text) or re.match(r"\d+[-./]\d+[-./]\d", text):
        return find_time(text)
    return _parse_clock_time(text[digit_match.start() : _MAX_DATE_LENGTH])


def _parse_clock_time(text: str) -> time | None:
    clock_match = _CLOCK_PATTERN.match(text)
    if not clock_match or int(clock_match[1]) > 23 or int(clock_match[2] or 0) > 59:
        raise UserError("“{value}” is not a time. Write it like 09:30.", value=text[:MAX_QUOTED_LENGTH])
    hour, minute = int(clock_match[1]), int(clock_match[2] or 0)
    if clock_match[3]:
        hour = hour % 12 + (12 if clock_match[3].lower() == "p" else 0)
    return time(hour, minute) if hour or minute else None


def try_parse_duration(text: str) -> int | None:
    """Return the minutes in "90", "1:30" or "1,5 h", or None if `text` is no examination's duration."""
    if not (match := _DURATION_PATTERN.fullmatch(text)):
        return None
    minutes = round(60 * float((match[1] or "0").replace(",", "."))) + int(match[2] or 0)
    return minutes if MIN_DURATION_MINUTES <= minutes <= MAX_DURATION_MINUTES else None


def parse_duration(text: str) -> int | None:
    """Parse a duration in minutes. Return None for text without digits, such as "offen"."""
    minutes = try_parse_duration(text)
    if minutes is None and re.search(r"\d", text):
        raise UserError(
            "“{value}” is not a duration. Write it in minutes, from {minimum} to {maximum}.",
            value=text[:MAX_QUOTED_LENGTH],
            minimum=MIN_DURATION_MINUTES,
            maximum=MAX_DURATION_MINUTES,
        )
    return minutes


def _expand_year(digits: str) -> int:
    return int(digits) if len(digits) == 4 else datetime.strptime(digits, "%y").year


def parse_year(text: str) -> int | None:
    """Parse the year of a number, date or term ("WS 2021/22"). Return None for text such as "in press"."""
    if not re.search("[1-9]", text):
        return None
    normalized_text = re.sub(r"^([12])[.,'’ ](\d{3})(?:[.,]0+)?$", r"\1\2", text)
    if match := re.search(r"(?<!\d)(?:1[5-9]|2[01])\d\d(?!\d)", normalized_text):
        return int(match[0])
    try:
        return parse_date(text, day_first=True).year
    except UserError as error:
        raise UserError(
            "“{value}” is not a year. Write it like 2024.", value=text[:MAX_QUOTED_LENGTH]
        ) from error
