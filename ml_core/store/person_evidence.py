"""Decide whether two descriptions are of one person, from their ids, names, addresses and units."""

from ml_core.common.messages import Message
from ml_core.domain import person_names
from ml_core.domain.records import Person

_MAX_ROW_NUMBER_DIGITS = 5
# Two unrelated lists are likely to give such a number to namesakes.
_MAX_COMMON_NUMBER_DIGITS = 3
_GENERIC_UNIT_WORDS = frozenset(
    [
        "institut",
        "institute",
        "inst",
        "department",
        "dept",
        "abteilung",
        "fachbereich",
        "forschungsbereich",
        "lehrstuhl",
        "chair",
        "fuer",
        "f",
        "of",
        "for",
        "the",
        "und",
        "and",
    ]
)


def is_stable_id(scope: str, record_id: str) -> bool:
    """Return True if `record_id` identifies a record. A short number in a file may be a row number."""
    return bool(record_id) and (
        bool(scope) or not record_id.isdigit() or len(record_id) > _MAX_ROW_NUMBER_DIGITS
    )


def are_distinct_ids(scope: str, left: str, right: str) -> bool:
    """Return True if both ids are stable and differ."""
    return left != right and is_stable_id(scope, left) and is_stable_id(scope, right)


def are_conflicting(left: str, right: str) -> bool:
    """Return True if both values are known and differ."""
    return bool(left and right and left != right)


def compare_units(left: Person, right: Person) -> bool | None:
    """Return whether two descriptions name the same unit, or None if that is unknown."""
    left_units, right_units = (_get_unit_words(person.unit, person.institute) for person in (left, right))
    if not (left_units and right_units):
        left_faculty, right_faculty = _get_unit_words(left.faculty), _get_unit_words(right.faculty)
        return False if left_faculty and right_faculty and left_faculty != right_faculty else None
    # One list may give the faculty as the unit. A shared faculty alone does not make two institutes one.
    return not (
        left_units.isdisjoint(right_units | _get_unit_words(right.faculty))
        and right_units.isdisjoint(_get_unit_words(left.faculty))
    )


def _get_unit_words(*units: str) -> set[frozenset[str]]:
    """Return the distinguishing words of each non-empty unit, so that "Institut für Chemie" is "Chemie"."""
    word_sets = (
        frozenset(word for word in person_names.normalize_name(unit).split() if not word[-1].isdigit())
        - _GENERIC_UNIT_WORDS
        for unit in units
    )
    codes = (
        frozenset(word for word in person_names.normalize_name(unit).split() if word[-1].isdigit())
        for unit in units
    )
    return {words for words in (*word_sets, *codes) if words}


def have_same_given_name(left: person_names.PersonName, right: person_names.PersonName) -> bool:
    """Return True if both names have given names and the first ones are equal, as after a marriage."""
    return bool(left.given_names and right.given_names) and left.tokens[0] == right.tokens[0]


def is_update_by_id(scope: str, stored: Person, incoming: Person) -> bool:
    """Return True if two descriptions with one id are of one person. Two files may each have a "P1"."""
    if scope:
        return True
    if are_conflicting(stored.orcid, incoming.orcid):
        # A corrected ORCID needs everything else to agree.
        return stored.name == incoming.name and compare_units(stored, incoming) is not False
    stored_name, incoming_name = person_names.parse_name(stored.name), person_names.parse_name(incoming.name)
    shares_identifier = _get_shared_identifier(stored, incoming) is not None
    is_same_unit = compare_units(stored, incoming)
    if person_names.is_compatible_name(stored_name, incoming_name):
        is_common_number = incoming.id.isdigit() and len(incoming.id) <= _MAX_COMMON_NUMBER_DIGITS
        return shares_identifier or not is_common_number or is_same_unit is not False
    if not is_stable_id(scope, incoming.id):
        return False
    if shares_identifier:
        return not set(stored_name.tokens).isdisjoint(incoming_name.tokens)
    if are_conflicting(stored.email.lower(), incoming.email.lower()):
        return False
    if person_names.is_same_name(stored_name, incoming_name):
        return is_same_unit is not False
    return bool(is_same_unit) and have_same_given_name(stored_name, incoming_name)


def _get_shared_identifier(left: Person, right: Person) -> Message | None:
    if left.orcid and left.orcid == right.orcid:
        return Message("The same ORCID")
    if left.email and left.email.lower() == right.email.lower():
        return Message("The same e-mail address")
    return None


def get_merge_reason(scope: str, stored: Person, incoming: Person) -> Message | None:
    """Return why two matched descriptions count as one person, or None for a new version of one record."""
    is_same_id = stored.id == incoming.id and is_stable_id(scope, incoming.id)
    identifier_reason = _get_shared_identifier(stored, incoming)
    stored_name, incoming_name = person_names.parse_name(stored.name), person_names.parse_name(incoming.name)
    is_same_spelling = stored_name.tokens == incoming_name.tokens
    if (
        (is_same_id or identifier_reason)
        and is_same_spelling
        and compare_units(stored, incoming) is not False
    ):
        return None
    if identifier_reason or (incoming.id and stored.id == incoming.id):
        return identifier_reason or Message("The same id")
    return Message("The same name") if is_same_spelling else Message("The same name in another order")


def describe_person(person: Person) -> str:
    """Return the name and unit of `person`, for the report of a merge."""
    unit = person.unit or person.institute
    return f"{person.name} ({unit})" if unit else person.name
