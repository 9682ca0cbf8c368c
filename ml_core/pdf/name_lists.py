"""Parse the list of people that a role label introduces, where names need no titles and may be inverted."""

import re

from ml_core.domain.person_names import split_titles
from ml_core.pdf.names import TitledName, has_only_academic_titles, parse_leading_names, parse_person_names

TRAILING_CONJUNCTION_PATTERN = re.compile(r"(?:^| )(?:and|und|sowie|&)$")
_ENTRY_SEPARATOR_PATTERN = re.compile(r" ?; ?| (?:and|und|sowie|&|/) ")
_INVERTED_NAME_PATTERN = re.compile(r"(?P<family>[^,()]+), (?P<given>[^,()]+?)(?P<rest> ?[,(].*)?")
_TITLE_WORD_PATTERN = re.compile(
    r"[^\W\d_]{2}\.(?!$)|^[^\W\d_]{2,5}\.$|ass\.$|^[a-z]\.|^\(\w{2,3}\)$"
    r"|^(?:in|et|Senior|Scientist|Lecturer|Associate|Assistant)$"
)
_MAX_TEXT_LENGTH = 300


def parse_name_list(text: str, *, is_plural: bool = False, is_sentence: bool = False) -> list[TitledName]:
    """Parse the names at the start of `text`, which is the remainder of a sentence if `is_sentence`.

    After a titled name and a comma, words without a title are an affiliation, unless `is_plural` says that
    the label announces several people.
    """
    text = _restore_name_order(TRAILING_CONJUNCTION_PATTERN.sub("", text[:_MAX_TEXT_LENGTH].strip()))
    people = parse_leading_names(text) if is_sentence else parse_person_names(text)
    if not people:
        return []
    segments = re.split(r"([,;]) ?| / ", re.sub(r" ?\([^()]*\)", "", text))
    has_leading_titles = bool(people[0].titles) and not text.startswith(people[0].name)
    for index in range(2, len(segments), 2):
        following_segment = "".join(segments[index + 2 : index + 3])
        for person in parse_leading_names(segments[index]):
            is_person = (
                person.titles
                or is_plural
                or not has_leading_titles
                or segments[index - 1] == ";"
                or _is_title_list(following_segment)
            )
            is_full_name = " " in person.name or person.is_professor
            if is_person and is_full_name and all(person.name != other.name for other in people):
                people.append(person)
    return sorted(people, key=lambda person: text.find(person.name))


def _restore_name_order(text: str) -> str:
    """Rewrite each "Family, Given; titles" in `text` as "titles Given Family"."""
    entries = _ENTRY_SEPARATOR_PATTERN.split(text)
    rewritten_entries = []
    while entries:
        entry = entries.pop(0)
        titles = entries.pop(0) if entries and _is_title_list(entries[0]) else ""
        rewritten_entries.append((_reorder_name(entry, titles), entry, titles))
    if not any(reordered for reordered, _, _ in rewritten_entries):
        return text
    return " and ".join(
        reordered or f"{_abbreviate_titles(titles)}{entry}" for reordered, entry, titles in rewritten_entries
    )


def _reorder_name(entry: str, titles: str) -> str:
    """Return the inverted name `entry` in natural order after `titles`, or "" if it is not inverted."""
    name_match = _INVERTED_NAME_PATTERN.fullmatch(entry)
    if not name_match or _is_title_list(name_match["given"]):
        return ""
    family_name, leading_titles = split_titles(name_match["family"])
    name, inner_titles = split_titles(f"Nn Nn, {name_match['given']}")
    given_names = name.partition(", ")[2]
    # "Ada Roth, Wien" and "Prof. Roth, Prof. Falk" are in natural order.
    is_compound = sum(not word.islower() for word in family_name.split()) > 1
    if (
        not given_names
        or (leading_titles and inner_titles)
        or (is_compound and (leading_titles or not titles))
    ):
        return ""
    rest = name_match["rest"] or ""
    if _is_title_list(rest):
        titles, rest = f"{rest} {titles}", ""
    all_titles = f"{leading_titles} {inner_titles} {titles}".strip()
    people = parse_person_names(f"{given_names} {family_name}")
    return f"{_abbreviate_titles(all_titles)}{people[0].name}{rest}" if people else ""


def _is_title_list(text: str) -> bool:
    """Return whether `text` consists of titles and degrees in any order, known or abbreviated."""
    words = text.replace(",", " ").split()
    return has_only_academic_titles(text) or (
        any(word[0].isupper() for word in words)
        and all(
            _TITLE_WORD_PATTERN.search(word)
            or has_only_academic_titles(word)
            or split_titles(f"Nn Nn, {word}")[0] == "Nn Nn"
            for word in words
        )
    )


def _abbreviate_titles(titles: str) -> str:
    """Return a name prefix that the name parser accepts and that keeps whether `titles` is a professor's."""
    return titles and ("Prof. " if TitledName("", titles).is_professor else "Dr. ")
