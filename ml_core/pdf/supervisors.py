"""Select the supervisors and assistants among the people whom the front matter names."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ml_core.domain.person_names import is_compatible_name, parse_name
from ml_core.pdf.boilerplate import compile_alternatives
from ml_core.pdf.labels import ROLE_LABEL_PATTERN, PersonRole, find_role_labels
from ml_core.pdf.layout import TextLine
from ml_core.pdf.names import TitledName, parse_leading_names, parse_person_names
from ml_core.pdf.role_mentions import find_role_mentions, join_wrapped_names

MAX_SUPERVISOR_COUNT = 8

_ROLE_BEFORE_NAME_PATTERN = compile_alternatives(
    r"\b(?:my|meine[mnr]?) (?:[\w.-]{1,20} ){0,3}?(?:co-?)?(?:supervisors?|advis[eo]rs?|major professor"
    r"|betreuer(?:in|n)?|doktor(?:vater|mutter))(?: and \w+)?[ ,:;(–—-]+"
)
_ROLE_AFTER_NAME_PATTERN = re.compile(
    r"((?:Prof|Dr)[^,;]{4,60}?)(?:, (?:my|meine[mnr]?) (?:\w+ )?(?:supervisor|advis[eo]r|Betreuer|Doktor)"
    r"|,? (?:for|who|für|der|die) [^.]{0,50}(?:supervis|[Bb]etreu))"
)

_SUPERVISION_ROLES = (PersonRole.SUPERVISOR, PersonRole.ASSISTANT)
_BOARD_ROLES = (PersonRole.EXAMINER, PersonRole.SECOND_EXAMINER, PersonRole.MEMBER, PersonRole.CHAIR)

_MAX_UNLABELLED_CELLS = 80
_MAX_EXCLUDED_MENTIONS = 20
_MAX_CHAIR_COUNT = 2
_MAX_ACKNOWLEDGEMENTS_LENGTH = 10_000
_MAX_ACKNOWLEDGED_COUNT = 3
_MAX_CANDIDATE_COUNT = 50


@dataclass(frozen=True, slots=True)
class Supervision:
    """The names of those who supervise a thesis and of those who assist them."""

    supervisors: tuple[str, ...] = ()
    assistants: tuple[str, ...] = ()


def find_supervision(pages: Sequence[list[TextLine]], authors: Sequence[str]) -> Supervision:
    """Return the supervisors and assistants in `pages` (one cell list per page), excluding `authors`."""
    mentions = [mention for cells in pages for mention in find_role_mentions(cells)]
    people_by_role = {
        role: _deduplicate_people(
            [person for mention_role, person in mentions if mention_role == role], authors
        )
        for role in PersonRole
    }
    assistants = people_by_role[PersonRole.ASSISTANT]
    # An assistant may stand in the supervisors' list, with a label after the name.
    people = people_by_role[PersonRole.SUPERVISOR]
    people = people[:1] + _deduplicate_people(people[1:], [person.name for person in assistants])
    # If no professor has a supervisor label, the first examiner is the supervisor.
    if not any(person.is_professor for person in people):
        examiners = people_by_role[PersonRole.EXAMINER][:1]
        people = [person for person in examiners if person.is_professor or not people] + people
    people = people or people_by_role[PersonRole.CHAIR][:_MAX_CHAIR_COUNT]
    if not people and pages:
        professors = [
            person
            for cell in pages[0][:_MAX_UNLABELLED_CELLS]
            for person in parse_person_names(cell.text)
            if person.is_professor
        ]
        people = _deduplicate_people(
            professors, [*authors, *(person.name for _, person in mentions[:_MAX_EXCLUDED_MENTIONS])]
        )[:1]
    supervisors = tuple(person.name for person in _deduplicate_people(people, ()))[:MAX_SUPERVISOR_COUNT]
    assistant_names = tuple(person.name for person in _deduplicate_people(assistants, supervisors))
    return Supervision(supervisors, assistant_names[:MAX_SUPERVISOR_COUNT])


def find_unassigned_text(
    title_pages: Sequence[list[TextLine]], other_pages: Sequence[list[TextLine]]
) -> tuple[str, ...]:
    """Return the texts that may name someone who must not sit on the board.

    These are the cells of `title_pages`, without the names of examiners and committee members, and the cells
    of `other_pages` that have a supervisor's or an assistant's label.
    """
    board_names = {
        person.name
        for cells in title_pages
        for role, person in find_role_mentions(cells)
        if role in _BOARD_ROLES
    }
    texts = []
    for cell in (cell for cells in title_pages for cell in join_wrapped_names(cells)):
        text = cell.text
        if not _has_supervision_label(text):
            for name in sorted(board_names, key=len, reverse=True):
                given_names, _, family_name = name.rpartition(" ")
                for spelling in (name, f"{family_name}, {given_names}"):
                    text = re.sub(rf"(?<![\w-]){re.escape(spelling)}(?![^\W\d]|-)", ";", text)
        if text == cell.text or _has_unknown_person(text):
            texts.append(text)
    texts += [cell.text for cells in other_pages for cell in cells if _has_supervision_label(cell.text)]
    return tuple(dict.fromkeys(texts))


def _has_supervision_label(text: str) -> bool:
    return any(PersonRole[label.lastgroup or ""] in _SUPERVISION_ROLES for label in find_role_labels(text))


def _has_unknown_person(text: str) -> bool:
    """Return whether two adjacent capitalized words remain in `text` besides its labels."""
    return bool(
        re.search(r"\b[A-ZÀ-Þ][\w-]+ (?:[a-z]{2,3} )*[A-ZÀ-Þ]\w+\b(?!\.)", ROLE_LABEL_PATTERN.sub(";", text))
    )


def find_acknowledged_supervisors(acknowledgements: str, authors: Sequence[str]) -> tuple[str, ...]:
    """Return the supervisors named in `acknowledgements`. British theses name them nowhere else."""
    acknowledgements = acknowledgements[:_MAX_ACKNOWLEDGEMENTS_LENGTH]
    people = [
        person
        for role_match in _ROLE_BEFORE_NAME_PATTERN.finditer(acknowledgements)
        for person in parse_leading_names(acknowledgements[role_match.end() :])
    ]
    people = people or [
        person
        for role_match in _ROLE_AFTER_NAME_PATTERN.finditer(acknowledgements)
        for person in parse_leading_names(role_match[1])
    ]
    return tuple(person.name for person in _deduplicate_people(people, authors))[:_MAX_ACKNOWLEDGED_COUNT]


def _deduplicate_people(people: Sequence[TitledName], excluded_names: Sequence[str]) -> list[TitledName]:
    seen_names = [parse_name(name) for name in excluded_names]
    unique_people = []
    for person in people[:_MAX_CANDIDATE_COUNT]:
        name = parse_name(person.name)
        if not any(is_compatible_name(name, seen_name) for seen_name in seen_names):
            seen_names.append(name)
            unique_people.append(person)
    return unique_people
