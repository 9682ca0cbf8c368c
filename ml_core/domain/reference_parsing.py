"""Parse the authors, title and year of an entry in a reference list."""

import re
from functools import lru_cache

from ml_core.domain.person_names import PARTICLES
from ml_core.domain.records import Work

_MAX_REFERENCE_LENGTH = 1000
_CACHE_SIZE = 1024
_CAPITAL = "[A-ZÀ-ÖØ-ÞĆČĐŁŘŚŞŠŻŽ]"
_WORD = rf"{_CAPITAL}(?:[^\W\d_]|['’-](?=[^\W\d_]))+"
_FAMILY_NAME = rf"(?:(?:{'|'.join(sorted(PARTICLES))}) ){{0,2}}{_WORD}"
_INITIALS = rf"{_CAPITAL}\.(?:[ -]?{_CAPITAL}\.){{0,3}}"
_NAME_END = r"(?=[,.;:/]| (?:and|und|et al)\b| [&(/]| \d{4})"
# "A. Roth", "Roth, A.", "Roth AB", "Ada Roth" and "Roth, Ada".
_INITIALS_FIRST, _INITIALS_LAST, _BARE_INITIALS, _GIVEN_NAME_FIRST, _GIVEN_NAME_LAST = map(
    re.compile,
    (
        rf"(?P<given>{_INITIALS}) ?(?P<family>{_FAMILY_NAME}(?: {_WORD})?){_NAME_END}",
        rf"(?P<family>{_FAMILY_NAME}(?: {_WORD})?), (?P<given>{_INITIALS})",
        rf"(?P<family>{_FAMILY_NAME}) (?P<given>[A-Z]{{1,3}}){_NAME_END}",
        rf"(?P<given>{_WORD}(?: {_INITIALS}| {_WORD})?) (?P<family>{_FAMILY_NAME}){_NAME_END}",
        rf"(?P<family>{_FAMILY_NAME}), (?P<given>{_WORD}(?: {_INITIALS}|{_NAME_END}))",
    ),
)
# The pattern of the first author, and that of the others.
_CITATION_STYLES = (
    (_INITIALS_FIRST, _INITIALS_FIRST),
    (_GIVEN_NAME_FIRST, _GIVEN_NAME_FIRST),
    (_INITIALS_LAST, _INITIALS_LAST),
    (_INITIALS_LAST, _INITIALS_FIRST),
    (_BARE_INITIALS, _BARE_INITIALS),
    (_GIVEN_NAME_LAST, _GIVEN_NAME_LAST),
    (_GIVEN_NAME_LAST, _GIVEN_NAME_FIRST),
)
_LABEL_PATTERN = re.compile(r"(?:\[[^]]{1,20}\]|\d{1,4}[.)]?) ")
_SEPARATOR_PATTERN = re.compile(r"[,;]? (?:and|und|&) |[,;] | ?/ ?")
_TITLE_PATTERN = re.compile(
    r"(?:[\s,.:;]|et al\b|u\. ?a\.|\((?:Hrsg|Hg|[Ee]ds?)\.?\)|\(?(?:19|20)\d\d[a-z]?\b\)?)*+"
    r"(?:[“\"„‘](?P<quoted>.+?)[,.]?[”\"“’](?!\w)|(?P<plain>.+?)(?:[.?!](?: |$)|$))"
)
_YEAR_PATTERN = re.compile(r"(?<![\w/.–-])(?:19|20)\d\d(?![\d/–-]|\.\d)")
_ORGANIZATION_PATTERN = re.compile(
    r"(?i)\b(?:the|inc|ltd|gmbh|group|team|project|union|bank|office|agency|council|society|consortium"
    r"|corporation|foundation|association|committee|nations|parliament|[ck]ommission|stadt|verband"
    r"|organi[sz]ation|institut\w*|universit\w+|\w*ministe?r\w+|bundes\w+|statisti\w+|standards?)\b"
)


@lru_cache(maxsize=_CACHE_SIZE)
def parse_reference(reference: str) -> Work | None:
    """Return the cited publication, whose `id` is `reference`, or None if it starts with no person's name."""
    text = " ".join(reference[:_MAX_REFERENCE_LENGTH].split())
    start = label.end() if (label := _LABEL_PATTERN.match(text)) else 0
    matches = max((_match_authors(text, start, *style) for style in _CITATION_STYLES), key=len)
    authors = tuple(_format_name(match) for match in matches if not _ORGANIZATION_PATTERN.search(match[0]))
    if not authors or not (title_match := _TITLE_PATTERN.match(text, matches[-1].end())):
        return None
    years = _YEAR_PATTERN.findall(text[: title_match.start(title_match.lastindex or 0)])
    years += _YEAR_PATTERN.findall(text, title_match.end())[-1:]
    return Work(
        kind="publication",
        id=reference,
        title=title_match["quoted"] or title_match["plain"],
        year=int(years[0]) if years else None,
        authors=authors,
    )


def _match_authors(
    text: str, start: int, first_pattern: re.Pattern[str], later_pattern: re.Pattern[str]
) -> list[re.Match[str]]:
    matches = []
    match = first_pattern.match(text, start)
    while match:
        matches.append(match)
        separator = _SEPARATOR_PATTERN.match(text, match.end())
        match = later_pattern.match(text, separator.end()) if separator else None
    return matches


def _format_name(match: re.Match[str]) -> str:
    given_names, family_name = match["given"], match["family"]
    if match.re is _BARE_INITIALS:
        given_names = " ".join(f"{initial}." for initial in given_names)
    return f"{given_names} {family_name.title() if family_name.isupper() else family_name}"
