"""Detect the conflicts that exclude a reviewer from a submission or warrant a warning."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from ml_core.boards.bookings import ScheduleCheck
from ml_core.boards.conflict_kinds import DISMISSIBLE_KINDS, SUPERVISOR_RELATION_KINDS, ConflictKind
from ml_core.boards.conflict_scan import ConflictScan, Finding, ScanContext
from ml_core.common.errors import UserError
from ml_core.common.messages import Message
from ml_core.domain.board import Board, SavedSubmission
from ml_core.domain.records import Conflict, ConflictLevel, Submission, Work
from ml_core.store import Store, closed_periods, conflict_evidence, submissions


@dataclass(frozen=True, slots=True, kw_only=True)
class SubmissionConflicts:
    """The conflicts of one submission by reviewer key. Each reviewer's most severe conflict is first."""

    by_reviewer: dict[int, tuple[Conflict, ...]]
    supervisor_keys: tuple[int, ...]
    notices: tuple[Message, ...]
    dismissed_by_reviewer: dict[int, tuple[Conflict, ...]]
    # The first year whose joint publications count.
    coauthorship_start_year: int
    # The kinds whose level is `ConflictLevel.OFF`.
    disabled_kinds: frozenset[ConflictKind] = frozenset()
    schedule: ScheduleCheck = field(default_factory=ScheduleCheck)

    @property
    def exclusions(self) -> dict[int, Conflict]:
        """The first excluding conflict of each excluded reviewer."""
        return {key: conflicts[0] for key, conflicts in self.by_reviewer.items() if conflicts[0].is_exclusion}


class ConflictDetector:
    """Detects conflicts for many submissions, loading their shared data once.

    `unsaved_works` are publications outside the pool that count for external reviewers.
    The boards and times of `unsaved_submissions` book people instead of the stored ones.
    """

    def __init__(
        self,
        store: Store,
        unsaved_works: Sequence[Work] = (),
        unsaved_submissions: Sequence[SavedSubmission] = (),
    ) -> None:
        self._context = ScanContext(store, unsaved_works, unsaved_submissions)
        self.reviewer_snapshot, rules = self._context.reviewer_snapshot, self._context.rules
        self._levels = {
            ConflictKind.STUDENT_COAUTHOR: rules.student_coauthor_level,
            ConflictKind.SUPERVISOR_COAUTHOR: rules.supervisor_coauthor_level,
            ConflictKind.FORMER_STUDENT: rules.supervisor_coauthor_level,
            ConflictKind.SAME_UNIT: rules.same_unit_level,
        }
        self._disabled_kinds = frozenset(
            kind for kind, level in self._levels.items() if level == ConflictLevel.OFF
        )

    def _get_level(self, finding: Finding) -> ConflictLevel:
        return self._levels.get(finding.kind, ConflictLevel.EXCLUSION)

    def find_conflicts(self, submission: Submission, board: Board | None = None) -> SubmissionConflicts:
        """Return the conflicts of `submission`. Passing its stored `board` saves reading that again."""
        scan = ConflictScan(self._context, submission, board)
        dismissals = conflict_evidence.get_dismissals(self._context.store, submission.id)
        active_conflicts: dict[int, list[Conflict]] = defaultdict(list)
        dismissed_conflicts: dict[int, list[Conflict]] = defaultdict(list)
        findings = (finding for finding in scan.iter_findings() if finding.kind not in self._disabled_kinds)
        for finding in sorted(findings, key=lambda finding: -self._get_level(finding).severity_index):
            is_dismissed = finding.evidence_ids and all(
                (finding.reviewer_key, evidence_id) in dismissals for evidence_id in finding.evidence_ids
            )
            (dismissed_conflicts if is_dismissed else active_conflicts)[finding.reviewer_key].append(
                Conflict(kind=finding.kind, level=self._get_level(finding), reason=finding.reason)
            )
        return SubmissionConflicts(
            by_reviewer={key: tuple(conflicts) for key, conflicts in active_conflicts.items()},
            supervisor_keys=scan.supervisor_keys,
            notices=tuple(scan.notices),
            coauthorship_start_year=scan.start_year,
            disabled_kinds=self._disabled_kinds,
            schedule=scan.schedule,
            dismissed_by_reviewer={key: tuple(conflicts) for key, conflicts in dismissed_conflicts.items()},
        )


def find_conflicts(store: Store, submission: Submission) -> SubmissionConflicts:
    """Return the conflicts of `submission`. Stored blocks and dismissals are looked up by its id."""
    return ConflictDetector(store).find_conflicts(submission)


def dismiss_conflict(store: Store, submission: Submission, reviewer_key: int, kind: str) -> None:
    """Store the conflict as a false positive. Raises `UserError` unless `kind` is in `DISMISSIBLE_KINDS`."""
    if kind not in DISMISSIBLE_KINDS:
        raise UserError("This conflict follows from what was entered, so it cannot be dismissed.")
    with store.transaction():
        closed_periods.require_writable(store, [submission.id])
        submission_id = (
            None
            if kind in SUPERVISOR_RELATION_KINDS
            else submissions.require_submission(store, submission.id).id
        )
        conflict_evidence.add_dismissals(
            store, reviewer_key, _get_evidence_ids(store, submission, reviewer_key, kind), submission_id
        )


def restore_conflict(store: Store, submission: Submission, reviewer_key: int, kind: str) -> None:
    """Remove the dismissal of the conflict of `kind` between `reviewer_key` and `submission`."""
    closed_periods.require_writable(store, [submission.id])
    conflict_evidence.remove_dismissals(
        store, reviewer_key, _get_evidence_ids(store, submission, reviewer_key, kind), submission.id
    )


def _get_evidence_ids(store: Store, submission: Submission, reviewer_key: int, kind: str) -> list[str]:
    findings = ConflictScan(ScanContext(store), submission).iter_findings()
    return [
        evidence_id
        for finding in findings
        if (finding.reviewer_key, finding.kind) == (reviewer_key, kind)
        for evidence_id in finding.evidence_ids
    ]
