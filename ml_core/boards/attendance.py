"""Resolve who must attend the examination of a saved submission, and when those people are absent."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from enum import StrEnum
from functools import cache, partial

from ml_core.boards.name_resolution import resolve_person_names
from ml_core.domain.availability import AvailabilityKind, AvailabilityRule
from ml_core.domain.board import SavedSubmission
from ml_core.domain.person_names import PersonName, get_name_tokens, is_compatible_name, parse_name
from ml_core.domain.rules import BoardRules
from ml_core.domain.timetable import Absence, Attendee
from ml_core.store import Store, settings

_REVIEWER_PREFIX = "reviewer:"


class AttendeeRole(StrEnum):
    """Why a person attends an examination."""

    CHAIR = "chair"
    SUPERVISOR = "supervisor"
    MEMBER = "member"


@dataclass(frozen=True, slots=True)
class Participant:
    """An attendee of one examination. `reviewer_key` is None for a person outside the pool."""

    attendee: Attendee
    role: AttendeeRole

    @property
    def reviewer_key(self) -> int | None:
        return get_reviewer_key(self.attendee)


def get_reviewer_key(attendee: Attendee) -> int | None:
    """Return the reviewer key of `attendee`, or None for a person outside the pool."""
    is_reviewer = attendee.key.startswith(_REVIEWER_PREFIX)
    return int(attendee.key.removeprefix(_REVIEWER_PREFIX)) if is_reviewer else None


class AttendeeResolver:
    """Maps names and reviewer keys to attendees. An ambiguous name gives everyone whom it matches."""

    def __init__(self, store: Store) -> None:
        self._reviewers = store.get_reviewer_snapshot().reviewers
        self.rules = settings.load_settings(store, BoardRules)
        self._resolve_person_names = cache(partial(resolve_person_names, store))
        # These three are for people outside the pool.
        self._resolve_outside_name = cache(self._resolve_unlisted_name)
        self._spellings: dict[Attendee, list[PersonName]] = defaultdict(list)
        self._attendees_by_token: dict[str, list[Attendee]] = defaultdict(list)

    def get_attendee(self, reviewer_key: int) -> Attendee:
        reviewer = self._reviewers.get(reviewer_key)
        return Attendee(f"{_REVIEWER_PREFIX}{reviewer_key}", reviewer.display_name if reviewer else "")

    def resolve_names(self, names: tuple[str, ...]) -> list[Attendee]:
        """Return the attendees for `names`. Outside the pool, compatible spellings are one person."""
        attendees: list[Attendee] = []
        for name, resolution in self._resolve_person_names(names).items():
            attendees += map(self.get_attendee, resolution.matched_keys)
            if not resolution.matched_keys:
                attendees.append(self._resolve_outside_name(name))
        return attendees

    def _resolve_unlisted_name(self, name: str) -> Attendee:
        """Return the first attendee with whose spellings so far `name` is compatible, or else a new one."""
        parsed_name, tokens = parse_name(name), get_name_tokens(name)
        attendee = next(
            (
                other
                for token in sorted(tokens)
                for other in self._attendees_by_token[token]
                if all(
                    is_compatible_name(parsed_name, spelling, allow_reversed=True)
                    for spelling in self._spellings[other]
                )
            ),
            Attendee(f"name:{' '.join(sorted(tokens)) or name}", parsed_name.display_name or name),
        )
        self._spellings[attendee].append(parsed_name)
        for token in tokens:
            self._attendees_by_token[token].append(attendee)
        return attendee

    def list_participants(
        self, saved: SavedSubmission, *, include_committee: bool = True
    ) -> tuple[Participant, ...]:
        """Return the chair, supervisors and members, except for those who only write a report.

        With `include_committee`, the `committee` that the list names attends until a board is proposed.
        """
        submission, chair_key = saved.submission, saved.proposed_chair_key
        members = [self.get_attendee(key) for key in saved.board.member_keys]
        attendees_by_role = {
            AttendeeRole.CHAIR: (
                [self.get_attendee(chair_key)] if chair_key else self.resolve_names((submission.chair,))
            ),
            AttendeeRole.SUPERVISOR: self.resolve_names(submission.supervisors),
            AttendeeRole.MEMBER: members
            or self.resolve_names(submission.committee if include_committee else ()),
        }
        degree_rules = self.rules.get_degree_rules(submission.degree)
        if not degree_rules.supervisor_duty.requires_attendance:
            del attendees_by_role[AttendeeRole.SUPERVISOR]
        if not degree_rules.member_duty.requires_attendance:
            del attendees_by_role[AttendeeRole.MEMBER]
        participants: dict[Attendee, Participant] = {}
        for role, attendees in attendees_by_role.items():
            for attendee in attendees:
                participants.setdefault(attendee, Participant(attendee, role))
        return tuple(participants.values())

    def iter_absences(self, rules: Iterable[AvailabilityRule], days: Collection[date]) -> Iterator[Absence]:
        """Yield the absences that `rules` give on `days`."""
        rules_by_day: dict[date | None, list[AvailabilityRule]] = defaultdict(list)
        for rule in rules:
            if rule.kind == AvailabilityKind.ABSENCE:
                rules_by_day[rule.first_day if rule.first_day == rule.last_day else None].append(rule)
        for day in days:
            for rule in (*rules_by_day[None], *rules_by_day[day]):
                if rule.includes_day(day):
                    attendees = (
                        [self.get_attendee(rule.reviewer_key)]
                        if rule.reviewer_key
                        else self.resolve_names((rule.name,))
                    )
                    yield from (Absence(attendee, day, rule.start, rule.end) for attendee in attendees)

    def iter_leave_days(
        self, leave_periods: Mapping[int, list[tuple[date, date]]], days: Collection[date]
    ) -> Iterator[Absence]:
        """Yield a whole-day absence for each of `days` within `leave_periods`, which is by reviewer key."""
        for reviewer_key, periods in leave_periods.items():
            attendee = self.get_attendee(reviewer_key)
            for first_day, last_day in periods:
                yield from (Absence(attendee, day) for day in days if first_day <= day <= last_day)
