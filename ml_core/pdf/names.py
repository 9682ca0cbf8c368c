"""Parse person names and distinguish them from adjacent institutes, roles and locations."""

import re
from dataclasses import dataclass

from ml_core.domain.person_names import split_titles
from ml_core.pdf.boilerplate import compile_alternatives

_PARTICLE_PATTERN = re.compile("v[oa]n|vom|de[rnl]?|della|d[iaou]|dos|l[ae]|zu|te[nr]|[ae]l|bin")
_NAME_WORD_PATTERN = re.compile(
    r"(?:[a-z]{1,2}['’-])?[^\W\d_]+(?:\.?['’-][^\W\d_]+)*\.?|(?:[A-ZÀ-Þ]\.-?){2,4}"
)
_NON_NAME_PATTERN = compile_alternatives(
    r"universit|institut|department|fakult|facult|hochschul|fachbereich|fachgebiet|lehrstuhl|abteilung",
    r"laborator|committee|supervis|advis[eo]r|betreu|gutacht|prüfer|examin|reviewer|referent|beurteil",
    r"thesis|dissertation|arbeit$|science|engineering|informati|wissenschaft|techni[ksc]|technolog|research",
    r"forschung|studi[eu]|semester|matrikel|unterschrift|signature|copyright|professor|mathemati|physi[kc]",
    r"chemi[se]|ologie|ology|economic|management|wirtschaft|ingenieur|stra(?:ß|ss)e$|gasse$",
    r"^(?:school|college|group|gmbh|ag|inc|ltd|eth|program\w*|cent(?:er|re)|division|graduate|mba)\.?$",
    r"^(?:chair\w*|member|director|external|outside|representative|candidate|author|student|first|second)$",
    r"^(?:date|datum|name|title|titel|degree|master|bachelor|doctor|doktor|abstract|rights)$",
    r"^(?:the|of|and|und|for|für|at|by|with|from|using|towards?|über|zur|zum|mit|eine[rs]?)$",
    r"^(?:approved|submitted|accepted|systems?|analysis|design|austria|germany|switzerland|usa|uk)$",
)
# These are names only after a title.
_AMBIGUOUS_NAME_PATTERN = compile_alternatives(
    r"^(?:tu|kit|head|ort|in|im|an|am|on|to|co|major|fall|spring|summer)$",
    r"^(?:labs?|uni|fh|tech|state|computer|computing|learning|vision|software|data|unit|office|team)$",
    r"^(?:fraunhofer|company|corporation|hospital|lecturer|scientist|engineer|manager|dean|president)$",
)
_SEPARATOR_PATTERN = re.compile(r"(\s+(?:and|und|sowie|u\.|&)\s+|\s*[;/|·•]\s*|,\s*|\s+[–—-]\s+|\s*[()]\s*)")
_NOISE_PATTERN = re.compile(
    r"\S{1,60}@\S+|[_…]{2,}|(?:\. ?){3,}|[*∗†‡§¶]|(?<=[a-zß])\d(?:, ?\d)*\b|\((?:FH|FWF|em\.?)\)"
    r"|(?<=[a-zß]) [a-h\d](?:, ?[a-h\d])*$|[¹²³⁴ᵃᵇᶜᵈ]"
)
_ITEM_PREFIX_PATTERN = re.compile(
    r"^\W*(?:\d[.)]? ?|Name: |(?:und|and) |(?:von|durch|of|by) (?=\S+\.|Prof|Herr|Frau))?"
)
_TITLE_WORD_PATTERN = re.compile(
    r"(?:[^\W\d_]{2,12}\.-?)+(?:in|a)?|ssa|[a-z]\.(?:[a-z]\.)?|ETH|Sir|Dame|in|et"
    r"|(?:Univ\.-?)?(?:Lektor|Architekt|(?:Hof|Ober|Bau|Ministerial)r[aä]t)(?:in)?|Research|Fellow"
    r"|(?:Univ\.-?|Universitäts|Projekt)?[Aa]ssistent(?:in)?|Assistant|University|Project|Scientist"
)
_AFFILIATION_PATTERN = re.compile(
    r" (?:TU |ETH |FH |E\d{3}|Universit|Institut|Department|Lehrstuhl|Fakultät).*"
)
_TRAILING_DEGREE_PATTERN = re.compile(r"(?: (?:[A-Z][a-z]{0,3}\.?){1,2}(?:Sc|Eng|Ed|techn)\.?| Bakk\.\S*)+$")
_LEADING_DEGREE_PATTERN = re.compile(r"(?:[BM]\.? ?(?:o\.)?(?:Sc|Eng|Ed)|Ph\.? ?D|MMag|cand\.? \w+)\.? ")
_MAX_TEXT_LENGTH = 200

_MAX_NAME_WORDS = 6
_MAX_PROPER_WORDS = 5


@dataclass(frozen=True, slots=True)
class TitledName:
    """A person's name as printed, with the academic titles separated."""

    name: str
    titles: str = ""

    @property
    def is_professor(self) -> bool:
        return bool(re.search(r"prof|doz|habil|\bpd\b", self.titles, re.IGNORECASE))


def has_only_academic_titles(text: str) -> bool:
    """Return whether `text` consists only of academic titles."""
    name, titles = split_titles(f"{text} Nn")
    return name == "Nn" and bool(titles)


def parse_person_names(text: str) -> list[TitledName]:
    """Parse the names at the start of `text`. After a comma, a name needs titles, unlike an affiliation."""
    segments = _SEPARATOR_PATTERN.split(
        _ITEM_PREFIX_PATTERN.sub("", _NOISE_PATTERN.sub(" ", text[:_MAX_TEXT_LENGTH])).strip()
    )
    is_name_list = any(separator.strip() in ("and", "und", "&") for separator in segments[1::2])
    people: list[TitledName] = []
    titles = ""
    for separator, segment in zip(["", *segments[1::2]], segments[::2], strict=True):
        if not segment.strip():
            continue
        person = _parse_titled_name(f"{titles} {segment}".strip())
        if person and (
            not people
            or (person.titles and " " in person.name)
            or (is_name_list and separator.strip() != "(")
        ):
            people.append(person)
        elif not people:
            if not has_only_academic_titles(segment):
                break
            titles = f"{titles} {segment}"
            continue
        elif (name_and_titles := split_titles(f"Nn Nn, {segment}"))[0] == "Nn Nn":
            people[-1] = TitledName(people[-1].name, f"{people[-1].titles} {name_and_titles[1]}".strip())
        else:
            is_name_list = False
        titles = ""
    return people


def parse_single_name(text: str) -> TitledName | None:
    """Parse one name from `text`, also in the form "Family, Given". Return None if there is none."""
    family_name, comma, given_names = split_titles(text[:_MAX_TEXT_LENGTH])[0].partition(", ")
    if (
        comma
        and " " not in family_name
        and (reordered_name := _parse_titled_name(f"{given_names} {family_name}"))
    ):
        return reordered_name
    return next(iter(parse_person_names(text)), None)


def parse_leading_names(sentence_text: str) -> list[TitledName]:
    """Parse the names at the start of `sentence_text`, the remainder of a sentence."""
    words = sentence_text[:_MAX_TEXT_LENGTH].split()
    for end, word in enumerate(words):
        if word[0].islower() and not (
            word in ("and", "und") or _PARTICLE_PATTERN.fullmatch(word) or _TITLE_WORD_PATTERN.fullmatch(word)
        ):
            return parse_person_names(" ".join(words[:end]))
        is_title = word.count(".") > 1 or not end or has_only_academic_titles(f"Dr. {word}")
        if word.endswith(".") and not is_title and word[-3:-1].islower():
            return parse_person_names(" ".join(words[: end + 1])[:-1])
    return parse_person_names(" ".join(words))


def _starts_with_title(words: list[str]) -> bool:
    """Accept a word such as "in" or "Research" as the first title only if another title follows."""
    return len(words) > 2 and (
        words[0] in ("Sir", "Dame", "Assistant") or any("." in word for word in words[:3])
    )


def _parse_titled_name(text: str) -> TitledName | None:
    degree_match = _LEADING_DEGREE_PATTERN.match(text)
    name, titles = split_titles(text[degree_match.end() :] if degree_match else text)
    name = name.removeprefix("-")
    titles = f"{degree_match[0]}{titles}".strip() if degree_match else titles
    words = _TRAILING_DEGREE_PATTERN.sub("", _AFFILIATION_PATTERN.sub("", name) if titles else name).split()
    # No list of titles is complete, so treat any abbreviation before the name as a title.
    while (
        len(words) > 1 and _TITLE_WORD_PATTERN.fullmatch(words[0]) and (titles or _starts_with_title(words))
    ):
        name, extra_titles = split_titles(" ".join(words[1:]))
        titles, words = f"{titles} {words[0]} {extra_titles}".strip(), name.split()
    if not (1 if titles else 2) <= len(words) <= _MAX_NAME_WORDS or not all(
        map(_NAME_WORD_PATTERN.fullmatch, words)
    ):
        return None
    proper_words = [word for word in words if not _PARTICLE_PATTERN.fullmatch(word)]
    if (
        not proper_words
        or len(proper_words) > _MAX_PROPER_WORDS
        or words[0] in ("der", "den", "zu")
        or words[-1].islower()
    ):
        return None
    if words[0] == "A" and not titles:
        return None
    if any(
        word.islower()
        or _NON_NAME_PATTERN.search(word)
        or (not titles and _AMBIGUOUS_NAME_PATTERN.match(word))
        for word in proper_words
    ):
        return None
    if has_only_academic_titles(words[-1]) or len(words[-1].rstrip(".")) < 2:
        return None
    return TitledName(" ".join(words).rstrip("."), titles)
