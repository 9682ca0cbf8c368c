"""Recognize German and English thesis headings regardless of numbering, spacing and case."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from itertools import pairwise

from ml_core.pdf.boilerplate import build_ocr_tolerant_pattern
from ml_core.pdf.layout import TextLine
from ml_core.pdf.text_repair import repair_text

_MAX_HEADING_LENGTH = 80
_MIN_INLINE_SPACE_COUNT = 3
_MIN_SENTENCE_LOWERCASE_WORDS = 4
_MAX_TITLE_PAGE_LINES = 60
_MAX_BODY_FONT_POINTS = 14
_MIN_CONTENTS_ENTRY_COUNT = 3
_MIN_CONTENTS_ENTRY_RATIO = 0.4


class SectionKind(Enum):
    """The kind of section that a heading starts."""

    ABSTRACT = auto()
    # An abstract in the front matter, but elsewhere often the concluding chapter.
    SUMMARY = auto()
    INTRODUCTION = auto()
    REFERENCES = auto()
    CONTENTS = auto()
    ACKNOWLEDGEMENTS = auto()
    OTHER = auto()


# Matched against lowercase text without accents and non-letters.
_LANGUAGE_REGEX = (
    r"(?:(?:in|auf)?(?:deutsch|englisch|german|english)(?:e[rs]?)?(?:sprache|language|version|fassung)?"
    r"|de|en|dt|engl?|ger)?"
)
_DEGREE_LEVEL_REGEX = r"(?:masters?|bachelors?|diplom|doktor|doctoral|phd)?"
_THESIS_SUFFIX_REGEX = rf"(?:(?:of|der|zur)(?:the|a|an)?{_DEGREE_LEVEL_REGEX}(?:thesis|dissertation|arbeit))?"
_ABSTRACT_REGEX = (
    rf"{build_ocr_tolerant_pattern('abstract')}s?|{build_ocr_tolerant_pattern('kurzfassung')}"
    r"|kurz(?:zusammenfassung|beschreibung|referat|darstellung|inhalt)|autorreferat"
)
_SUMMARY_REGEX = (
    rf"{build_ocr_tolerant_pattern('zusammenfassung')}|(?:executive|management)?summary"
    r"|synopsis|uberblick|abriss|inhaltsangabe|referat"
)
_REGEX_BY_KIND = {
    SectionKind.ABSTRACT: (
        rf"(?:an|thesis|dissertation|extended|academic|scholarly"
        rf"|technical)?{_LANGUAGE_REGEX}(?:(?:{_ABSTRACT_REGEX}|{_SUMMARY_REGEX})(?:und|and)?)?"
        rf"(?:{_ABSTRACT_REGEX})(?:(?:und|and)?(?:{_SUMMARY_REGEX}|keywords))?"
        rf"{_THESIS_SUFFIX_REGEX}{_LANGUAGE_REGEX}(?:of"
        r"|presented(?:to\w*)?)?"
    ),
    SectionKind.SUMMARY: (
        rf"(?:thesis|short|kurze)?{_LANGUAGE_REGEX}(?:{_SUMMARY_REGEX}){{1,2}}"
        rf"{_THESIS_SUFFIX_REGEX}{_LANGUAGE_REGEX}"
    ),
    SectionKind.INTRODUCTION: (
        r"(?:general|allgemeine|motivation(?:und|and))?(?:introduction|einleitung|einfuhrung)"
        r"(?:(?:and|und)\w{3,20})?|motivation|problemstellung"
    ),
    SectionKind.REFERENCES: (
        r"(?:listof|selected|cited|verwendete|zitierte)?(?:references?(?:list|cited)?"
        r"|bibliogra(?:ph|f)(?:y|ie)"
        r"|literature?(?:cited|verzeichnis|liste|angaben|quellen)?|workscited|referenzen|schrifttum"
        r"|quellen(?:verzeichnis|angaben)?|(?:literatur|quellen)und(?:literatur|quellen)(?:verzeichnis)?)"
    ),
    SectionKind.CONTENTS: r"(?:tableof)?contents?|inhalt(?:sverzeichnis|subersicht)?|gliederung",
    SectionKind.ACKNOWLEDGEMENTS: (
        r"acknowledge?ments?|danksagung(?:en)?|dank(?:e|eswort|esworte)?|vorwort|preface|foreword"
    ),
    SectionKind.OTHER: (
        r"listof\w{4,30}|[a-z]{4,30}verzeichnis|(?:statutory|authors)?declaration(?:of\w{4,20})?|affidavit"
        r"|statementof\w{4,20}"
        r"|(?:eidesstattliche|ehrenwortliche|selb\w{1,3}andigkeits|eigenstandigkeits)?"
        r"(?:erklarung|versicherung)(?:zurverfassung\w{0,20})?|dedication|widmung|sperrvermerk"
        r"|resumee?|resumen|resumo|sommario|riassunto|samenvatting|sammanfattning|impactstatement"
        r"|lay(?:summary|abstract)|(?:general|public)(?:audience)?abstract|aufgabenstellung"
        r"|appendix[a-z]?|appendices|anhang[a-z]?|glossary?|acronyms|abbreviations|abkurzungen|nomenclature"
        r"|index|lebenslauf|curriculumvitae|vita|biographicalsketch|ccsconcepts|acmreferenceformat"
    ),
}
_PATTERN_BY_KIND = {kind: re.compile(pattern) for kind, pattern in _REGEX_BY_KIND.items()}
_ANY_HEADING_PATTERN = re.compile("|".join(_REGEX_BY_KIND.values()))
_ACCENT_REMOVAL_TABLE = str.maketrans("äöüé", "aoue")
_SECTION_NUMBER_PATTERN = re.compile(
    r"(?:(?i:chapter|kapitel|appendix|anhang) )?(\d{1,2}(?:\.\d{1,2})*|[IVX]{1,4}|[ivx]{1,3}(?=\.)"
    r"|[A-H](?:\.\d)?|(?i:one))"
    r"(?:[.:)] ?| [-–—|:] | )"
)
CHAPTER_PATTERN = re.compile(r"(?:chapter|kapitel) ?(\d{1,2}|[ivx]{1,4}|one)\b", re.IGNORECASE)
_RUN_IN_HEADING_PATTERN = re.compile(
    r"(?i:abstra[ck]t|kurzfassung|zusammenfassung|summary)(?: ?\(\w{2,8}\))?(?P<mark> ?[.:—–]| -"
    r"| )\s*(?=[^\s.])"
)
# Every heading that `has_section_heading` is called for contains one of these substrings.
_PREFILTER_PATTERN = re.compile(
    "abst|ract|kurz|fassung|refer|zusammen|summary|synopsis|berblick|abriss|introd|einleit|hrung|motiv|problemst"
    "|biblio|literat|cited|schrift|quellen|inhalt|content|acknow|dank|vorwort|preface|foreword"
)
_PARENTHETICAL_PATTERN = re.compile(r" \([^()]{1,25}\)$")
_DOT_LEADER_PATTERN = re.compile(r"\.(?: ?\.){4}|……")
_TRAILING_PAGE_NUMBER_PATTERN = re.compile(r" (?:\d{1,3}|[ivx]{1,5})$")


@dataclass(frozen=True, slots=True)
class Heading:
    """A recognized heading. `inline_text` is the text that follows it on the same line."""

    kind: SectionKind
    number: str = ""
    inline_text: str = ""


def parse_heading(text: str) -> Heading | None:
    """Parse `text` as a heading. Return None for other lines, including table of contents entries."""
    if len(text) < _MAX_HEADING_LENGTH and not _DOT_LEADER_PATTERN.search(text):
        if (number_match := _SECTION_NUMBER_PATTERN.match(text)) and (
            kind := _classify_heading(text[number_match.end() :])
        ):
            return Heading(kind, number_match[1])
        if kind := _classify_heading(text) or _classify_heading(_PARENTHETICAL_PATTERN.sub("", text)):
            return Heading(kind)
    if (
        (run_in_match := _RUN_IN_HEADING_PATTERN.match(text))
        and text[0].isupper()
        and not _DOT_LEADER_PATTERN.search(text)
    ):
        inline_text = text[run_in_match.end() :]
        if (
            inline_text.count(" ") >= _MIN_INLINE_SPACE_COUNT
            and not inline_text[0].islower()
            and (kind := _classify_heading(run_in_match[0]))
        ):
            # Without punctuation, "Abstract Data Types" would be misclassified as a run-in heading.
            is_sentence = (
                sum(word.islower() for word in inline_text.split()) >= _MIN_SENTENCE_LOWERCASE_WORDS
                and text[: len("abstract")].lower() == "abstract"
            )
            return (
                Heading(kind, inline_text=inline_text) if run_in_match["mark"] != " " or is_sentence else None
            )
    return None


def _classify_heading(text: str) -> SectionKind | None:
    letters = re.sub(r"[\W_]", "", text.lower().translate(_ACCENT_REMOVAL_TABLE))
    # The last word of a paragraph may stand alone on its line.
    if text[:1].islower() and not text.isalpha():
        return None
    if not _ANY_HEADING_PATTERN.fullmatch(letters):
        return None
    return next(kind for kind, pattern in _PATTERN_BY_KIND.items() if pattern.fullmatch(letters))


def has_section_heading(page_text: str, *kinds: SectionKind) -> bool:
    """Check, without layout analysis, whether `page_text` may contain a heading of one of `kinds`."""
    for line in page_text.split("\n"):
        if (
            len(line) < _MAX_HEADING_LENGTH or _RUN_IN_HEADING_PATTERN.match(line)
        ) and _PREFILTER_PATTERN.search(line.lower()):
            parsed_heading = parse_heading(repair_text(line))
            if parsed_heading and parsed_heading.kind in kinds:
                return True
    return False


def get_lines_above_body(lines: list[TextLine]) -> list[TextLine]:
    """Return the lines of a title page, or the lines above the abstract on the first page of a paper."""
    for index, (previous_line, line) in enumerate(pairwise(lines[:_MAX_TITLE_PAGE_LINES]), 1):
        # The last word of a title may be "Introduction" or "Literature".
        is_in_title = line.font_size == previous_line.font_size > _MAX_BODY_FONT_POINTS
        if (
            (parsed_heading := parse_heading(line.text))
            and parsed_heading.kind not in (SectionKind.OTHER, SectionKind.REFERENCES)
            and not is_in_title
        ):
            return lines[:index]
    return lines[:_MAX_TITLE_PAGE_LINES]


def is_table_of_contents(texts: list[str]) -> bool:
    """Return whether the lines `texts` belong to a table of contents or a list of figures."""
    entry_count = sum(
        bool(_TRAILING_PAGE_NUMBER_PATTERN.search(text[-7:]) or _DOT_LEADER_PATTERN.search(text))
        for text in texts
    )
    return entry_count >= _MIN_CONTENTS_ENTRY_COUNT and entry_count > _MIN_CONTENTS_ENTRY_RATIO * len(texts)


def is_contents_page(page_text: str) -> bool:
    """Apply `is_table_of_contents` without layout analysis, which is slowest on dot leaders."""
    return is_table_of_contents([line.strip() for line in page_text.split("\n")])
