"""Resolve the spellings of names to attendees, without a pool."""

from collections.abc import Iterable

from ml_core.domain.person_names import NameIndex, is_compatible_name, parse_name
from ml_core.domain.timetable import Attendee


def resolve_attendees(names: Iterable[str]) -> dict[str, tuple[Attendee, ...]]:
    """Map each of `names` to the people it may denote.

    Spellings of one name, including initials and a family name alone, give one attendee. A spelling that
    fits several people, as "A. Roth" beside Ada Roth and Anton Roth, gives all of them, so that none is
    booked twice.
    """
    unique_names = list(dict.fromkeys(names))
    parsed_names = [parse_name(name) for name in unique_names]
    name_index = NameIndex(enumerate(unique_names))
    # The most complete spelling of a person comes first and becomes the attendee.
    order = sorted(range(len(unique_names)), key=lambda index: -len(" ".join(parsed_names[index].tokens)))
    attendees_by_index: dict[int, Attendee] = {}
    attendees_by_name = {}
    for index in order:
        name = parsed_names[index]
        matching_indices = sorted(
            name_index.find_compatible_keys(name, allow_reversed=len(name.tokens) > 1)
            & attendees_by_index.keys()
        )
        # A match in the written order takes precedence over a reversed one.
        matching_indices = [
            other for other in matching_indices if is_compatible_name(name, parsed_names[other])
        ] or matching_indices
        if not matching_indices:
            attendees_by_index[index] = Attendee(
                unique_names[index], name.display_name or unique_names[index]
            )
        attendees_by_name[unique_names[index]] = tuple(
            attendees_by_index[other] for other in matching_indices or [index]
        )
    return attendees_by_name
