"""Evaluate how many members of a board must be external or from another faculty."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from ml_core.common.messages import Message, PluralMessage
from ml_core.domain.person_names import normalize_name
from ml_core.domain.records import Person, Reviewer
from ml_core.domain.rules import BoardRules


@dataclass(frozen=True, slots=True)
class BoardQuota:
    """The quotas of one board. An external member counts towards both."""

    external_count: int = 0
    other_faculty_count: int = 0
    # Normalised. None if unknown, in which case only external members count as from another faculty.
    supervisor_faculties: frozenset[str] | None = None

    def is_other_faculty(self, person: Person) -> bool:
        """Return True if `person` is known to be outside the supervisors' faculties."""
        if person.is_external:
            return True
        faculty = normalize_name(person.faculty)
        return (
            bool(faculty)
            and self.supervisor_faculties is not None
            and faculty not in self.supervisor_faculties
        )

    def count_missing_externals(self, members: Iterable[Person]) -> int:
        """Return the number of external members that `members` lack."""
        return max(self.external_count - sum(bool(member.is_external) for member in members), 0)

    def count_missing_other_faculty(self, members: Collection[Person]) -> int:
        """Return the number of members from another faculty that `members` lack beyond the external ones."""
        missing_count = self.other_faculty_count - sum(map(self.is_other_faculty, members))
        return max(missing_count - self.count_missing_externals(members), 0)

    def list_violations(self, members: Collection[Person]) -> list[Message]:
        """Return one message for each quota that `members` do not meet."""
        messages: list[Message] = []
        if self.count_missing_externals(members):
            messages.append(
                PluralMessage(
                    "One member must be external.", "{count} members must be external.", self.external_count
                )
            )
        if self.count_missing_other_faculty(members):
            messages.append(
                PluralMessage(
                    "One member must come from another faculty or institution.",
                    "{count} members must come from another faculty or institution.",
                    self.other_faculty_count,
                )
            )
        return messages


def get_board_quota(
    rules: BoardRules, degree: str, supervisor_keys: Iterable[int], reviewers: Mapping[int, Reviewer]
) -> BoardQuota:
    """Return the quotas of the free-text `degree`, capped at its seat count."""
    degree_rules, seat_count = rules.get_degree_rules(degree), rules.get_seat_count(degree)
    supervisors = [reviewers[key].person for key in supervisor_keys if key in reviewers]
    faculties = frozenset(
        normalize_name(person.faculty) for person in supervisors if not person.is_external
    ) - {""}
    return BoardQuota(
        min(degree_rules.external_count, seat_count),
        min(degree_rules.other_faculty_count, seat_count),
        faculties or None,
    )
