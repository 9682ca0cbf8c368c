"""Evaluate the conflict rules for one submission, without their levels and dismissals."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache, partial
from itertools import chain

from ml_core.boards.bookings import BookingIndex
from ml_core.boards.conflict_kinds import ConflictKind
from ml_core.boards.external_ties import ExternalTieFinder
from ml_core.boards.name_resolution import (
    NameResolution,
    find_unexplained_mentions,
    resolve_person_names,
)
from ml_core.common.messages import Message
from ml_core.domain import person_names
from ml_core.domain.board import Board, SavedSubmission
from ml_core.domain.person_names import get_name_tokens, may_be_same_person
from ml_core.domain.records import Reviewer, Submission, Work
from ml_core.domain.rules import ConflictRules
from ml_core.store import Store, boards, conflict_evidence, settings


@dataclass(frozen=True, slots=True)
class Finding:
    """One tie of a reviewer, before its level is applied."""

    reviewer_key: int
    kind: ConflictKind
    reason: Message
    # Stored with a dismissal, which covers only these ids: a new joint publication is reported again.
    evidence_ids: tuple[str, ...] = ()


class ScanContext:
    """The data that the scans of many submissions share. `ConflictDetector` describes the arguments."""

    def __init__(
        self,
        store: Store,
        unsaved_works: Sequence[Work] = (),
        unsaved_submissions: Sequence[SavedSubmission] = (),
    ) -> None:
        self.store = store
        self.external_ties = ExternalTieFinder(store, unsaved_works)
        self.reviewer_snapshot = store.get_reviewer_snapshot()
        self.rules = settings.load_settings(store, ConflictRules)
        self.bookings = BookingIndex(store, unsaved_submissions)
        self.manual_conflicts = conflict_evidence.list_manual_conflicts(store)
        self.resolve_names = cache(partial(resolve_person_names, store))
        self.find_coauthors = partial(conflict_evidence.get_cached_coauthors, store, self.reviewer_snapshot)


class ConflictScan:
    """Evaluates all conflict rules for one submission."""

    def __init__(self, context: ScanContext, submission: Submission, board: Board | None = None) -> None:
        self.context, self.submission = context, submission
        self.board = board or boards.get_board(context.store, submission.id)
        self.store, self.snapshot, self.rules = context.store, context.reviewer_snapshot, context.rules
        submission_year = submission.year or (submission.exam_date or date.today()).year
        self.start_year = submission_year - self.rules.coauthorship_years
        self.notices: list[Message] = []
        self.supervisor_resolutions = context.resolve_names(submission.supervisors)
        self.supervisor_keys = tuple(
            dict.fromkeys(
                key for resolution in self.supervisor_resolutions.values() for key in resolution.matched_keys
            )
        )
        self.schedule = context.bookings.check_schedule(submission)
        self.student_names = [name for name in submission.authors if name.strip()]

    def iter_findings(self) -> Iterator[Finding]:
        findings = list(self._iter_pool_findings())
        yield from findings
        if self.snapshot.external_reviewers:
            reported = {(finding.reviewer_key, finding.kind) for finding in findings}
            for finding in self._iter_external_findings():
                if (
                    finding.reviewer_key,
                    finding.kind,
                ) not in reported and finding.reviewer_key not in self.supervisor_keys:
                    yield finding

    def _iter_external_findings(self) -> Iterator[Finding]:
        """Yield the ties that only a comparison of names shows. Evidence ids contain no cited title."""
        ties = self.context.external_ties
        for name in self.student_names:
            for key in ties.find_keys(name):
                reason = Message("Has the student's name, {name}", name=name)
                yield Finding(key, ConflictKind.STUDENT, reason, ("student",))
            for key, works in ties.find_coauthors(name, self.submission, self.start_year).items():
                papers = _format_publications(works)
                reason = Message("Published with the student {name}: {papers}", name=name, papers=papers)
                yield Finding(key, ConflictKind.STUDENT_COAUTHOR, reason, ("student by name",))
        supervisor_names = [
            self._get_reviewer_name(resolution.unique_key) if resolution.unique_key else name
            for name, resolution in self.supervisor_resolutions.items()
        ]
        for name in dict.fromkeys(supervisor_names):
            name_id = person_names.normalize_name(name)
            for key, works in ties.find_coauthors(name, self.submission, self.start_year).items():
                papers = _format_publications(works)
                reason = Message("Published with the supervisor {name}: {papers}", name=name, papers=papers)
                evidence_ids = tuple(f"coauthor {name_id} {work.year}" for work in works)
                yield Finding(key, ConflictKind.SUPERVISOR_COAUTHOR, reason, evidence_ids)
            for key, works in ties.find_former_students(name, self.start_year).items():
                theses = _format_publications(works)
                reason = Message(
                    "Wrote a thesis under the supervisor {name}: {theses}", name=name, theses=theses
                )
                yield Finding(key, ConflictKind.FORMER_STUDENT, reason, (f"student of {name_id}",))

    def _iter_pool_findings(self) -> Iterator[Finding]:
        role_findings = list(self._iter_role_findings())
        yield from role_findings
        yield from self._iter_mention_findings(role_findings)
        yield from self._iter_manual_findings()
        yield from self._iter_board_findings()
        yield from self._iter_schedule_findings()
        # A supervisor who is not in the pool may exist as an external co-author.
        unmatched_names = [
            name for name, resolution in self.supervisor_resolutions.items() if not resolution.matched_keys
        ]
        external_keys = [
            key
            for name in unmatched_names
            for key in self.store.find_reviewer_keys(name, include_external=True)
        ]
        supervisors = list(self.store.get_reviewers([*self.supervisor_keys, *external_keys]).values())
        for finding in chain(
            *map(self._iter_coauthor_findings, supervisors), self._iter_unit_findings(supervisors)
        ):
            if finding.reviewer_key not in self.supervisor_keys:
                yield finding

    def _iter_role_findings(self) -> Iterator[Finding]:
        for name, resolution in self.supervisor_resolutions.items():
            yield from self._iter_supervisor_findings(name, resolution)
        for name, resolution in self.context.resolve_names(self.submission.assistants).items():
            if resolution.unique_key and resolution.unique_key not in self.supervisor_keys:
                reason = Message("Assists in supervising this thesis")
                yield Finding(resolution.unique_key, ConflictKind.ASSISTANT, reason)
            yield from _iter_possible_supervisor_findings(name, resolution)
        for name in self.student_names:
            yield from self._iter_student_findings(name)
        for name, resolution in self.context.resolve_names((self.submission.chair,)).items():
            yield from self._iter_chair_findings(name, resolution)

    def _iter_mention_findings(self, role_findings: list[Finding]) -> Iterator[Finding]:
        submission = self.submission
        # These fields may name a group's head. A single word in them is a subject, not a family name.
        unit_texts = [text for text in (submission.department, submission.programme) if " " in text]
        explained_keys = {
            finding.reviewer_key for finding in role_findings if finding.kind != ConflictKind.STUDENT_COAUTHOR
        }
        for resolution in self.context.resolve_names(submission.committee).values():
            explained_keys.update(resolution.matched_keys)
        texts = [*submission.unassigned_text, *unit_texts]
        for key, name in find_unexplained_mentions(self.store, texts, explained_keys).items():
            reason = Message(
                "Named as “{name}” in the list or on the title page, so may supervise", name=name
            )
            yield Finding(key, ConflictKind.MENTIONED, reason, evidence_ids=("mentioned",))

    def _iter_supervisor_findings(self, name: str, resolution: NameResolution) -> Iterator[Finding]:
        if resolution.unique_key:
            yield Finding(resolution.unique_key, ConflictKind.SUPERVISOR, Message("Supervises this thesis"))
        yield from _iter_possible_supervisor_findings(name, resolution)
        candidate_names = "; ".join(map(self._get_reviewer_name, resolution.all_keys))
        if not candidate_names:
            notice = Message(
                "The supervisor “{name}” matches nobody in the pool. Check the spelling.", name=name
            )
        elif not resolution.matched_keys:
            notice = Message(
                "The supervisor “{name}” matches nobody in the pool. Left out for a similar name: {people}.",
                name=name,
                people=candidate_names,
            )
        elif resolution.candidate_keys:
            notice = Message(
                "The supervisor “{name}” may be any of these people, so none is proposed: {people}.",
                name=name,
                people=candidate_names,
            )
        else:
            return
        self.notices.append(notice)

    def _iter_student_findings(self, name: str) -> Iterator[Finding]:
        entry_keys = conflict_evidence.find_entries_by_name(self.store, name)
        for key in {
            self.snapshot.reviewer_key_by_entry[entry_key]
            for entry_key in entry_keys
            if entry_key in self.snapshot.reviewer_key_by_entry
        }:
            yield Finding(
                key,
                ConflictKind.STUDENT,
                Message("Has the student's name, {name}", name=name),
                evidence_ids=("student",),
            )
        for key, publications in (
            conflict_evidence.find_coauthors(self.store, entry_keys, self.start_year).items()
            if entry_keys
            else ()
        ):
            reason = Message(
                "Published with the student {name}: {papers}",
                name=name,
                papers=_format_publications(publications),
            )
            yield Finding(
                key,
                ConflictKind.STUDENT_COAUTHOR,
                reason,
                evidence_ids=tuple(f"student {publication.key}" for publication in publications),
            )

    def _iter_chair_findings(self, name: str, resolution: NameResolution) -> Iterator[Finding]:
        if not resolution.matched_keys:
            self.notices.append(
                Message("The chair “{name}” matches nobody in the pool. Check the spelling.", name=name)
            )
        if resolution.unique_key:
            yield Finding(resolution.unique_key, ConflictKind.CHAIR, Message("Chairs this board"))
        for key in resolution.candidate_keys:
            yield Finding(key, ConflictKind.CHAIR, Message("May be the chair “{name}”", name=name))

    def _iter_coauthor_findings(self, supervisor: Reviewer) -> Iterator[Finding]:
        name = supervisor.person.name
        for key, publications in self.context.find_coauthors(supervisor.key, self.start_year).items():
            yield Finding(
                key,
                ConflictKind.SUPERVISOR_COAUTHOR,
                Message(
                    "Published with the supervisor {name}: {papers}",
                    name=name,
                    papers=_format_publications(publications),
                ),
                tuple(f"paper {publication.key}" for publication in publications),
            )

    def _iter_unit_findings(self, supervisors: list[Reviewer]) -> Iterator[Finding]:
        """Yield one finding per colleague, however many of `supervisors` share the unit."""
        supervisors_by_unit: dict[str, list[Reviewer]] = defaultdict(list)
        for supervisor in supervisors:
            supervisors_by_unit[person_names.normalize_name(supervisor.person.unit)].append(supervisor)
        for unit_key, unit_supervisors in supervisors_by_unit.items():
            names = list(dict.fromkeys(supervisor.person.name for supervisor in unit_supervisors))
            unit = unit_supervisors[0].person.unit
            reason = (
                Message("In the same unit as the supervisor {name}: {unit}", name=names[0], unit=unit)
                if len(names) == 1
                else Message(
                    "In the same unit as the supervisors {names}: {unit}", names="; ".join(names), unit=unit
                )
            )
            evidence_ids = tuple(f"unit {supervisor.key} {unit_key}" for supervisor in unit_supervisors)
            for key in self.snapshot.reviewer_keys_by_unit.get(unit_key, ()):
                yield Finding(key, ConflictKind.SAME_UNIT, reason, evidence_ids)

    def _iter_manual_findings(self) -> Iterator[Finding]:
        involved_names = [
            *self.student_names,
            *self.supervisor_resolutions,
            *map(self._get_reviewer_name, self.supervisor_keys),
        ]
        involved_tokens = {token for name in involved_names for token in get_name_tokens(name)}
        for manual_conflict in self.context.manual_conflicts:
            # The token test is a prefilter, because `may_be_same_person` is slow.
            shares_token = not involved_tokens.isdisjoint(get_name_tokens(manual_conflict.other_name))
            if shares_token and any(
                may_be_same_person(manual_conflict.other_name, name) for name in involved_names
            ):
                yield Finding(
                    manual_conflict.reviewer_key,
                    ConflictKind.MANUAL,
                    _create_manual_conflict_reason(manual_conflict.other_name, manual_conflict.note),
                )
            if manual_conflict.reviewer_key in self.supervisor_keys:
                for key in self.store.find_reviewer_keys(manual_conflict.other_name):
                    yield Finding(
                        key,
                        ConflictKind.MANUAL,
                        _create_manual_conflict_reason(
                            self._get_reviewer_name(manual_conflict.reviewer_key), manual_conflict.note
                        ),
                    )

    def _iter_board_findings(self) -> Iterator[Finding]:
        board = self.board
        if board.chair_key and not self.submission.chair:
            yield Finding(board.chair_key, ConflictKind.CHAIR, Message("Chairs this board"))
        yield from (
            Finding(key, ConflictKind.BLOCKED, Message("Barred from this thesis"))
            for key in board.blocked_keys
        )
        yield from (
            Finding(key, ConflictKind.DECLINED, Message("Declined the invitation"))
            for key in board.declined_keys
        )

    def _iter_schedule_findings(self) -> Iterator[Finding]:
        for key, obstacles in self.schedule.by_reviewer.items():
            yield from (Finding(key, ConflictKind(obstacle.kind), obstacle.reason) for obstacle in obstacles)

    def _get_reviewer_name(self, key: int) -> str:
        return self.snapshot.reviewers[key].person.name


def _iter_possible_supervisor_findings(name: str, resolution: NameResolution) -> Iterator[Finding]:
    reason = Message("May be the supervisor “{name}”", name=name)
    evidence_ids = (f"supervisor {person_names.normalize_name(name)}",)
    for key in resolution.candidate_keys:
        yield Finding(key, ConflictKind.POSSIBLE_SUPERVISOR, reason, evidence_ids=evidence_ids)


def _create_manual_conflict_reason(name: str, note: str) -> Message:
    if note:
        return Message("Standing conflict with {name}: {note}", name=name, note=note)
    return Message("Standing conflict with {name}", name=name)


def _format_publications(publications: Sequence[conflict_evidence.SharedPublication | Work]) -> Message | str:
    latest_citation = (
        f"“{publications[0].title}” ({publications[0].year})"
        if publications[0].year
        else f"“{publications[0].title}”"
    )
    if len(publications) == 1:
        return latest_citation
    return Message("{paper} and {count} more", paper=latest_citation, count=len(publications) - 1)
