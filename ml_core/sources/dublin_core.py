"""Convert a repository's named fields, such as dc.contributor.advisor, to a `Work`."""

import html
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ml_core.domain.identifiers import normalize_doi, normalize_orcid
from ml_core.domain.records import Work
from ml_core.german import is_german
from ml_core.sources.errors import create_format_error
from ml_core.sources.json_values import coerce_text
from ml_core.sources.settings import FieldNames

MAX_TEXT_LENGTH = 20_000
MAX_AUTHOR_COUNT = 100
MAX_KEYWORD_COUNT = 30
# A shorter unlabelled description is a note, such as the degree or the licence.
_MIN_DESCRIPTION_WORD_COUNT = 40
_MIN_ABSTRACT_WORD_COUNT = 8
_MAX_NAME_WORD_COUNT = 5
_LANGUAGE_SAMPLE_LENGTH = 1000
_MAX_WORDS_PER_STOP_WORD = 16

_THESIS_TYPE_PATTERN = re.compile(
    r"(?<!syn)thes[ie]s|thèse|dissertation|mémoire|(?:diplom|master|bachelor|magister|doktor|abschluss)-?arbeit"
    r"|hochschulschrift|doctoral|\btesis?\b",
    re.IGNORECASE,
)
_NON_TEXT_TYPE_PATTERN = re.compile(
    r"\b(?:data ?set|forschungsdaten|image|photograph|video|audio|sound|recording|software|map|newsletter"
    r"|audiovisual|movingimage|nontextual|learning object|web page)\b",
    re.IGNORECASE,
)
_ORGANIZATION_PATTERN = re.compile(
    r"univers|school|college|depart|institut|facult|fakult|cent(?:er|re)\b|program|laborator|academy|&|\d|\band\b",
    re.IGNORECASE,
)
_MARKUP_PATTERN = re.compile(
    r"</?(?:(p|br|div|li|[ou]l|jats:(?:p|title|sec))|[biu]|em|strong|su[bp]|span|a|font|jats:\w+)"
    r"(?:\s+[\w:-]+=[^<>]{0,300})?\s*/?>",
    re.IGNORECASE,
)
_ENGLISH_STOP_WORDS = frozenset(
    ["the", "of", "and", "to", "is", "that", "for", "with", "this", "are", "by", "we"]
)


class MetadataField(NamedTuple):
    """One value of a metadata record, with its field name."""

    name: str
    value: str
    orcid: str = ""


def strip_markup(html_text: str) -> str:
    """Truncate to `MAX_TEXT_LENGTH`, remove HTML tags and decode entities. A formula's "a<b" is kept."""
    return html.unescape(_MARKUP_PATTERN.sub(lambda tag: "\n" if tag[1] else "", html_text[:MAX_TEXT_LENGTH]))


def parse_work(
    work_id: str, fields: Iterable[MetadataField], field_names: FieldNames, *, is_thesis: bool = False
) -> Work | None:
    """Return the work that `fields` describe, or None for a data set, an image or a record without text."""
    record = _MetadataRecord(fields)
    type_text = " ".join(record.get_values(field_names.type))
    supervisors, committee = (
        record.get_person_names(field_names.supervisors),
        record.get_person_names(field_names.committee),
    )
    is_thesis = is_thesis or bool(_THESIS_TYPE_PATTERN.search(type_text) or (supervisors and not type_text))
    if not is_thesis and _NON_TEXT_TYPE_PATTERN.search(type_text):
        return None
    if is_thesis and not supervisors and not committee:
        # Plain Dublin Core drops the roles and mixes people with departments. Advisors come first.
        contributors = [name for name in record.get_person_names(["dc.contributor"]) if _is_person_name(name)]
        supervisors, committee = tuple(contributors[:1]), tuple(contributors[1:])
    abstract, abstract_de = _extract_abstracts(record, field_names)
    title = coerce_text(strip_markup(record.get_first_value(field_names.title)))
    if not (title or abstract or abstract_de):
        return None
    person_fields = record.get_fields(
        [*field_names.authors, *field_names.supervisors, *field_names.committee]
    )
    keywords = (
        keyword.strip() for value in record.get_values(field_names.keywords) for keyword in value.split(";")
    )
    return Work(
        kind="thesis" if is_thesis else "publication",
        id=work_id,
        title=title,
        abstract=abstract,
        abstract_de=abstract_de,
        year=_extract_year(record, field_names.date),
        authors=record.get_person_names(field_names.authors)[:MAX_AUTHOR_COUNT],
        supervisors=supervisors if is_thesis else (),
        committee=tuple(name for name in committee if name not in supervisors) if is_thesis else (),
        department=record.get_first_value(field_names.department),
        keywords=tuple(dict.fromkeys(filter(None, keywords)))[:MAX_KEYWORD_COUNT],
        doi=_extract_doi(record.get_values(field_names.doi)),
        url=next((url for url in record.get_values(field_names.link) if re.match("https?://", url)), ""),
        orcids=tuple(
            {field.value: orcid for field in person_fields if (orcid := normalize_orcid(field.orcid))}.items()
        ),
    )


def require_titles(records: Sequence[Sequence[MetadataField]], field_names: FieldNames) -> None:
    """Raise `InvalidResponseError` if none of `records` has a title, which indicates renamed fields."""
    if records and not any(_MetadataRecord(fields).get_first_value(field_names.title) for fields in records):
        raise create_format_error()


class _MetadataRecord:
    def __init__(self, fields: Iterable[MetadataField]) -> None:
        self._fields_by_name: dict[str, list[MetadataField]] = {}
        for field in fields:
            # DSpace-CRIS pads its lists with a placeholder.
            if (value := coerce_text(field.value)) and not value.startswith("#PLACEHOLDER"):
                self._fields_by_name.setdefault(field.name.lower(), []).append(field._replace(value=value))

    def get_fields(self, names: Iterable[str]) -> list[MetadataField]:
        return [field for name in names for field in self._fields_by_name.get(name.lower(), ())]

    def get_values(self, names: Iterable[str]) -> list[str]:
        return [field.value for field in self.get_fields(names)]

    def get_first_value(self, names: Iterable[str]) -> str:
        return next(iter(self.get_values(names)), "")

    def get_person_names(self, names: Iterable[str]) -> tuple[str, ...]:
        person_names = (
            name.strip() for value in self.get_values(names) for name in html.unescape(value).split(";")
        )
        return tuple(dict.fromkeys(filter(None, person_names)))


def _is_person_name(name: str) -> bool:
    return (
        name.count(",") == 1
        and len(name.split()) <= _MAX_NAME_WORD_COUNT
        and not _ORGANIZATION_PATTERN.search(name)
    )


def _extract_abstracts(record: _MetadataRecord, field_names: FieldNames) -> tuple[str, str]:
    """Return the English and German abstracts by detected language; labels are often a server default."""
    labelled_texts = _clean_texts(record.get_values(field_names.abstract), _MIN_ABSTRACT_WORD_COUNT)
    texts = (
        labelled_texts
        or sorted(_clean_texts(record.get_values(["dc.description"]), _MIN_DESCRIPTION_WORD_COUNT), key=len)[
            ::-1
        ]
    )
    german_texts = [text for text in texts if is_german(text)]
    non_german_texts = [text for text in texts if text not in german_texts]
    english_texts = [text for text in non_german_texts if _is_english(text)] or non_german_texts[:1]
    # Labelled abstracts in one language are its paragraphs; of descriptions only the longest is one.
    max_text_count = None if labelled_texts else 1
    return "\n".join(english_texts[:max_text_count]), "\n".join(german_texts[:max_text_count])


def _clean_texts(values: list[str], min_word_count: int) -> list[str]:
    unique_texts = dict.fromkeys(coerce_text(strip_markup(value)) for value in values)
    return [text for text in unique_texts if text.count(" ") + 1 >= min_word_count]


def _is_english(abstract: str) -> bool:
    words = abstract[:_LANGUAGE_SAMPLE_LENGTH].lower().split()
    return sum(word in _ENGLISH_STOP_WORDS for word in words) * _MAX_WORDS_PER_STOP_WORD >= len(words)


def _extract_year(record: _MetadataRecord, names: Sequence[str]) -> int | None:
    for name in names:
        # Dates with a time of day are upload timestamps, so they sort last.
        dates = sorted(record.get_values([name]), key=lambda value: ":" in value)
        if years := re.findall(r"\b(1[89]\d\d|20\d\d)(?!\d)", " ".join(dates)):
            return int(years[0])
    return None


def _extract_doi(values: list[str]) -> str:
    return next((normalize_doi(value) for value in values if " " not in value and normalize_doi(value)), "")
