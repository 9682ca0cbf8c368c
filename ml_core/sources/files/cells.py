"""Parse the cells of a row into typed values."""

import html
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, time

from ml_core.common.errors import UserError
from ml_core.common.messages import Message
from ml_core.domain.name_markup import remove_name_markup
from ml_core.domain.person_names import normalize_name, parse_name, split_titles
from ml_core.sources.files import dates
from ml_core.sources.files.dates import MAX_QUOTED_LENGTH
from ml_core.sources.files.fields import ROLE_FIELDS

MAX_CELL_LENGTH = 1_000_000
MAX_NAME_LENGTH = 300
MAX_VALUE_COUNT = 10_000
_MAX_NULL_VALUE_LENGTH = 5

_UNPRINTABLE_PATTERN = re.compile(
    "[\x00-\x08\x0e-\x1f\x7f\u00ad\u200b\ufeff\ud800-\udfff\ufffe\uffff]|_x000D_"
)
_NULL_VALUES = frozenset(
    {"-", "--", "–", "—", "?", "n/a", "#n/a", "#nv", "k.a.", "k. a.", "null", "nan", "n.n."}
)
_TRUE_VALUES = frozenset({"true", "yes", "y", "1", "x", "ja", "j", "wahr", "✓"})
_FALSE_VALUES = frozenset({"false", "no", "n", "0", "nein", "falsch"})
_HTML_TAG_PATTERN = re.compile(r"</?(?:[biup]|em|strong|span|div)>")
_HTML_ENTITY_PATTERN = re.compile(r"&#?\w{2,8};")
_PERSON_SEPARATOR_PATTERN = re.compile(r"[;\n|]")
_CONJUNCTION_PATTERN = re.compile(
    r",? (?:and|und(?! zu[mr]?\b)|u\.(?! z)|sowie|&|/) | ?\+ ?(?=[^\W\d][^@]*$)"
    r"|(?<=[a-zß])/(?=[A-ZÄÖÜ]\w+,? )"
)
_ROLE_WORD = r"\w{0,20}(?:betreu|gutacht|prüf|mitwirk|vorsitz|supervis|advis|examin|chair)"
# A second person in brackets, as in "Ada Roth (Mitwirkung: Ben Falk)".
_LABELLED_NAME_PATTERN = re.compile(rf"\((?:\w{{1,9}}-)?{_ROLE_WORD}[^():]{{0,20}}:([^()]+)\)", re.IGNORECASE)
# Role notes, email addresses and placeholders that appear beside or instead of a name.
_NON_NAME_PATTERN = re.compile(
    rf"\((?:[\w.]+[- ])?{_ROLE_WORD}[^()]*\)"
    r"|<[^<>@]*@[^<>]*>|\bet al\b\.?|^(?:n\. ?n\.?|tb[ad]|offen|unbekannt|unknown|none|keine?r?)$",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class SheetRow:
    """One record. A field maps to a list, because several columns can hold it, such as two supervisors."""

    location: Message
    cells_by_field: dict[str, list[object]]
    error_message: Message | None = None


def is_boolean_text(text: str) -> bool:
    """Return True if `text` means yes or no."""
    return (normalize_name(text) or text) in _TRUE_VALUES | _FALSE_VALUES


def is_academic_title(text: str) -> bool:
    """Return True if `text` consists only of academic titles or degrees."""
    return any(split_titles(name)[0] == "Ada Roth" for name in (f"{text} Ada Roth", f"Ada Roth, {text}"))


def normalize_cell_text(value: object) -> str:
    """Convert a cell to NFC text without control characters. Placeholders such as "n/a" become ""."""
    if value is None:
        return ""
    if isinstance(value, dict | list):
        raise UserError("A field holds nested data where text belongs.")
    if isinstance(value, date):
        return value.isoformat()[:10]
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    if len(text) > MAX_CELL_LENGTH:
        raise UserError("A cell has more than {limit} characters.", limit=MAX_CELL_LENGTH)
    if not text.isprintable() or "_x000D_" in text:
        text = _UNPRINTABLE_PATTERN.sub("", text)
        text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\u00a0", " ")
    text = unicodedata.normalize("NFC", text).strip()
    # ="0123" is how exports keep Excel from dropping leading zeros.
    if text.startswith('="') and text.endswith('"') and text[2:-1].isdigit():
        return text[2:-1]
    return "" if len(text) <= _MAX_NULL_VALUE_LENGTH and text.lower() in _NULL_VALUES else text


@dataclass(frozen=True, slots=True)
class SheetConventions:
    """The date order and name order of a sheet, for ambiguous cells. None means unknown."""

    is_day_first: bool | None
    is_family_name_first: bool | None

    @classmethod
    def from_rows(cls, rows: list[SheetRow]) -> SheetConventions:
        def iter_texts(*fields: str) -> Iterator[str]:
            cells = (cell for row in rows for field in fields for cell in row.cells_by_field.get(field, ()))
            return (cell.strip()[:MAX_NAME_LENGTH] for cell in cells if isinstance(cell, str))

        names = {
            name.strip()
            for text in iter_texts("authors", "student", "supervisors", "assistants", "committee")
            for name in _PERSON_SEPARATOR_PATTERN.split(text)
        }
        names_with_comma = (split_titles(name)[0] for name in names if "," in name)
        has_family_name_first = any(
            name.count(",") == 1 and not _split_full_names(name) for name in names_with_comma
        )
        untitled_names = (split_titles(name)[0] for name in names)
        has_given_name_first = any("," not in name and " " in name for name in untitled_names)
        return cls(
            dates.detect_day_first(iter_texts("exam_date")),
            has_family_name_first or (False if has_given_name_first else None),
        )


def _split_full_names(text: str) -> list[str]:
    """Split `text` at commas if every part can be a full name. Otherwise return []."""
    parts = [part.strip() for part in text.split(",") if part.strip()]
    words_by_part = [split_titles(part)[0].split() for part in parts]
    return parts if all(len(words) > 1 and len(words[-1].strip(".")) > 1 for words in words_by_part) else []


def _contains_given_name(name: str, given_name: str) -> bool:
    """Return True if `name` already includes `given_name`, as in "Ada Roth" or "Roth, Ada"."""
    return f" {given_name} " in f" {name.rpartition(' ')[0]} " or name.endswith(f", {given_name}")


def _split_titled_names(parts: list[str]) -> list[str]:
    """Group the parts of "Roth, Ada, Prof., Falk, Ben, Dr." into names. Return [] for any other form."""
    names: list[list[str]] = []
    has_titles = False
    for part in parts:
        if names and len(names[-1]) > 1 and is_academic_title(part):
            names[-1].append(part)
            has_titles = True
        elif names and len(names[-1]) == 1:
            names[-1].append(part)
        else:
            names.append([part])
    are_pairs = all(len(name) > 1 and all(name) and not is_academic_title(name[1]) for name in names)
    return [", ".join(name) for name in names] if has_titles and are_pairs and len(names) > 1 else []


def _split_name_pairs(text: str) -> list[str]:
    """Split "Roth, A., Falk, B." into names. Return [] if the commas do not separate such pairs."""
    parts = [part.strip() for part in text.split(",")]
    if titled_names := _split_titled_names(parts):
        return titled_names
    pairs = [
        f"{family_name}, {given_name}"
        for family_name, given_name in zip(parts[::2], parts[1::2], strict=False)
    ]
    has_only_names = (
        all(parts) and not parse_name(text).suffix and not any(split_titles(pair)[1] for pair in pairs)
    )
    return pairs if len(parts) == 2 * len(pairs) > 2 and has_only_names else []


class RowParser:
    """Parse the fields of one row. An invalid value raises `UserError`, and the caller skips the row."""

    def __init__(
        self, row: SheetRow, conventions: SheetConventions, *, keep_ambiguous_names: bool = False
    ) -> None:
        """With `keep_ambiguous_names`, a cell that may name one person or two is returned whole."""
        self._keep_ambiguous_names = keep_ambiguous_names
        self._cells_by_field = row.cells_by_field
        self._conventions = conventions
        # The checks of a row's kind and completion read the same fields repeatedly.
        self._texts_by_field: dict[str, list[str]] = {}

    def has_column(self, *fields: str) -> bool:
        """Return True if the row has a column for any of `fields`, even an empty one."""
        return not self._cells_by_field.keys().isdisjoint(fields)

    def get_cells(self, field: str) -> list[object]:
        """Return the unparsed cells of `field`."""
        return self._cells_by_field.get(field, [])

    def get_texts(self, field: str) -> list[str]:
        """Return the non-empty texts of all columns of `field`."""
        if field not in self._texts_by_field:
            self._texts_by_field[field] = [
                text
                for cell in self._cells_by_field.get(field, ())
                for item in (cell if isinstance(cell, list) else [cell])
                if (text := normalize_cell_text(item))
            ]
        return self._texts_by_field[field]

    def get_text(self, *fields: str) -> str:
        """Return the text of the first non-empty field of `fields`."""
        for field in fields:
            if field in self._cells_by_field and (texts := self.get_texts(field)):
                return texts[0]
        return ""

    def get_single_line(self, *fields: str) -> str:
        return " ".join(self.get_text(*fields).split())

    def join_fields(self, *fields: str) -> str:
        return " ".join(" ".join(text for field in fields for text in self.get_texts(field)).split())

    def parse_name(self) -> str:
        first_name, last_name = self.get_single_line("first_name"), self.get_single_line("last_name", "name")
        full_name = (
            self.get_single_line("name") if first_name and _contains_given_name(last_name, first_name) else ""
        )
        return remove_name_markup(_validate_name_length(full_name or f"{first_name} {last_name}".strip()))

    def parse_list(self, field: str) -> tuple[str, ...]:
        if field not in self._cells_by_field:
            return ()
        values: list[str] = []
        for cell in self._cells_by_field.get(field, ()):
            if isinstance(cell, list):
                values += (
                    normalize_cell_text(item.get("name") if isinstance(item, dict) else item) for item in cell
                )
            else:
                values += self._split_values(field, normalize_cell_text(cell))
        if len(values) > MAX_VALUE_COUNT:
            raise UserError("A cell has more than {limit} values.", limit=MAX_VALUE_COUNT)
        if field in ROLE_FIELDS:
            values = [
                _NON_NAME_PATTERN.sub("", remove_name_markup(_validate_name_length(name.strip())))
                for name in values
            ]
        return tuple(line for value in values if (line := " ".join(value.split())))

    def _split_values(self, field: str, text: str) -> list[str]:
        if field == "references":
            # Semicolons also separate authors, so a multi-line cell splits at them only before a DOI or URL.
            return re.split(r"\n|;\s*(?=10\.\d|https?:|doi:)" if "\n" in text else ";", text)
        if field == "keywords":
            return re.split(r"[;\n]|\|\|" if ";" in text or "\n" in text or "||" in text else ",", text)
        if "<" in text or "&" in text:
            # The semicolon of an entity such as "&uuml;" does not separate people.
            text = _HTML_ENTITY_PATTERN.sub(
                lambda match: html.unescape(match[0]), _HTML_TAG_PATTERN.sub(" ", text.replace("<br>", "\n"))
            )
        if ":" in text:
            text = _LABELLED_NAME_PATTERN.sub(r" & \1", text)
        segments = _PERSON_SEPARATOR_PATTERN.split(text)
        parts = [name for part in segments for name in _CONJUNCTION_PATTERN.split(part)]
        if len(segments) > 1:
            return parts
        # In "Ada Roth, Ben Falk und Ida Berg", the final name shows the name order.
        is_family_name_first = "," in parts[-1] if len(parts) > 1 else self._conventions.is_family_name_first
        return [name for part in parts for name in self._split_at_commas(part, is_family_name_first)]

    def _split_at_commas(self, text: str, is_family_name_first: bool | None) -> list[str]:
        if "," not in text or "," not in split_titles(text := remove_name_markup(text))[0]:
            return [text]
        names = _split_full_names(text)
        if len(names) < 2:
            return _split_name_pairs(text) or [text]
        if len(names) > 2 or split_titles(names[1])[1] or is_family_name_first is False:
            return names
        if is_family_name_first or self._keep_ambiguous_names:
            return [text]
        raise UserError(
            "“{value}” could be one person or two. Separate people with a semicolon, "
            "or write the given name first.",
            value=text[:80],
        )

    def parse_count(self, field: str) -> int | None:
        text = self.get_single_line(field)
        if not text:
            return None
        if re.fullmatch(r"\d(?:[.,]\d+)?[eE]\+?0?\d", text):
            text = f"{float(text.replace(',', '.')):.2f}"
        # Counts are integers, so a separator before three digits is a thousands separator.
        number_match = re.fullmatch(r"\+?(\d{1,9}|[1-9]\d{0,2}(?:[.,'’ ]\d{3}){1,2})(?:[.,]0{1,2})?", text)
        if not number_match:
            raise UserError("“{value}” is not a whole number.", value=text[:MAX_QUOTED_LENGTH])
        return int(re.sub(r"\D", "", number_match[1]))

    def parse_boolean(self, field: str) -> bool | None:
        text = self.get_single_line(field)
        word = normalize_name(text) or text
        if word and not is_boolean_text(text):
            raise UserError("“{value}” is neither yes nor no.", value=text[:MAX_QUOTED_LENGTH])
        return word in _TRUE_VALUES if word else None

    def parse_year(self, *fields: str) -> int | None:
        return dates.parse_year(self.get_single_line(*fields))

    def parse_date(self, field: str) -> date | None:
        text = self.get_single_line(field)
        # "offen" or "tbd": no date has been set yet.
        return dates.parse_date(text, self._conventions.is_day_first) if re.search(r"\d", text) else None

    def parse_time(self, time_field: str, date_field: str) -> time | None:
        """Return the time in `time_field`, or else the time of day beside the date in `date_field`."""
        for field, parse_text in ((time_field, dates.parse_time), (date_field, dates.find_time)):
            for cell in self._cells_by_field.get(field, ()):
                text = cell.isoformat() if isinstance(cell, datetime) else self._to_text(cell)
                if parsed_time := parse_text(text):
                    return parsed_time
        return None

    @staticmethod
    def _to_text(cell: object) -> str:
        return normalize_cell_text(next(iter(cell), None) if isinstance(cell, list) else cell)


def _validate_name_length(name: str) -> str:
    if len(name) > MAX_NAME_LENGTH:
        raise UserError("A name has more than {limit} characters.", limit=MAX_NAME_LENGTH)
    return name
