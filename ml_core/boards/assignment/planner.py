"""Build the assignment problem from rankings and rules, and convert its solution to boards."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ml_core.boards.assignment.load_balancing import balance_scores
from ml_core.boards.assignment.overlaps import find_overlap_groups, solve_without_overlaps
from ml_core.boards.assignment.problem import AssignmentProblem, BoolArray, IntArray
from ml_core.boards.conflict_kinds import ConflictKind
from ml_core.boards.conflicts import ConflictDetector, SubmissionConflicts
from ml_core.common.messages import Message, PluralMessage, join_sentences
from ml_core.common.progress import ProgressCallback, ignore_progress
from ml_core.domain.board import Board, SavedSubmission, Seat
from ml_core.domain.exam_times import get_slot
from ml_core.domain.quotas import BoardQuota, get_board_quota
from ml_core.domain.records import Conflict
from ml_core.domain.rules import BoardRules, get_normalized_institute, get_supervisor_institutes
from ml_core.store import Store

if TYPE_CHECKING:
    from ml_core.ranking.ranker import Ranking

SUBSTITUTE_COUNT = 2
_MAX_LISTED_EXCLUSIONS = 3


class AssignmentPlanner:
    """Fills the open seats of `saved_submissions`. Pinned members are retained even if they violate a rule.

    `seat_counts` holds each reviewer's seats on the other boards of the period. `max_seat_limit` also caps
    reviewers with a higher capacity.
    """

    def __init__(
        self,
        store: Store,
        saved_submissions: Sequence[SavedSubmission],
        rankings: Iterable[Ranking],
        rules: BoardRules,
        seat_counts: Mapping[int, int],
        max_seat_limit: int | None = None,
    ) -> None:
        # Members who are not pinned are about to be replaced, so they are not booked.
        detector = ConflictDetector(store, unsaved_submissions=list(map(_retain_pinned, saved_submissions)))
        self._overlap_groups = find_overlap_groups(
            [
                get_slot(saved.submission, rules)
                if rules.get_degree_rules(saved.submission.degree).member_duty.requires_attendance
                else None
                for saved in saved_submissions
            ]
        )
        self._saved_submissions, self._reviewers = saved_submissions, detector.reviewer_snapshot.reviewers
        eligible_reviewers = [
            reviewer for _, reviewer in sorted(self._reviewers.items()) if reviewer.is_proposable
        ]
        self._reviewer_keys = np.array([reviewer.key for reviewer in eligible_reviewers], np.int64)
        self._pinned_seats = [
            tuple(seat for seat in saved.board.members if seat.pinned) for saved in saved_submissions
        ]
        self._seat_limits = np.array(
            [rules.get_seat_limit(reviewer.person) for reviewer in eligible_reviewers], np.int64
        ).clip(0, max_seat_limit)
        occupied_counts = Counter(seat_counts) + Counter(
            seat.reviewer_key for pinned_seats in self._pinned_seats for seat in pinned_seats
        )
        pinned_seat_counts = np.array([len(pinned_seats) for pinned_seats in self._pinned_seats], np.int64)
        required_seat_counts = np.array(
            [rules.get_seat_count(saved.submission.degree) for saved in saved_submissions], np.int64
        )
        shape = (len(saved_submissions), len(eligible_reviewers))
        self._outside_seat_counts = np.ones(len(saved_submissions), np.int64)
        self.problem = AssignmentProblem(
            scores=np.zeros(shape, np.float32),
            fits=np.zeros(shape, np.float32),
            allowed_mask=np.zeros(shape, bool),
            same_institute_mask=np.zeros(shape, bool),
            open_seat_counts=np.maximum(required_seat_counts - pinned_seat_counts, 0),
            pinned_seat_counts=pinned_seat_counts,
            outside_seat_counts=self._outside_seat_counts,
            remaining_capacity=np.maximum(
                self._seat_limits
                - np.array([occupied_counts[reviewer.key] for reviewer in eligible_reviewers], np.int64),
                0,
            ),
        )
        self._institutes = np.array(
            [get_normalized_institute(reviewer.person) for reviewer in eligible_reviewers], str
        )
        # By row: the seats left to staff for external members, and the faculty quotas that are still unmet.
        self._external_seat_counts: Counter[int] = Counter()
        self._unmet_quotas: dict[int, BoardQuota] = {}
        self._other_faculty_masks: dict[BoardQuota, BoolArray] = {}
        self._rejection_reasons: dict[int, Message] = {}
        self.conflicts: list[SubmissionConflicts] = []
        for row, (saved, ranking) in enumerate(zip(saved_submissions, rankings, strict=True)):
            self.conflicts.append(detector.find_conflicts(saved.submission))
            self._populate_row(row, ranking, rules)

    def _populate_row(self, row: int, ranking: Ranking, rules: BoardRules) -> None:
        problem, conflicts = self.problem, self.conflicts[row]
        if rejection_reason := ranking.query.rejection_reason:
            self._rejection_reasons[row] = rejection_reason
        problem.allowed_mask[row] = row not in self._rejection_reasons
        pinned_keys = [seat.reviewer_key for seat in self._pinned_seats[row]]
        self._pinned_seats[row] = tuple(
            replace(seat, fit=ranking.get_fit_score(seat.reviewer_key))
            if self._reviewers[seat.reviewer_key].eligible
            else seat
            for seat in self._pinned_seats[row]
        )
        problem.allowed_mask[row] &= ~np.isin(self._reviewer_keys, [*conflicts.exclusions, *pinned_keys])
        self._apply_quota(row, rules)
        # An external member also comes from another institute.
        if rules.require_other_institute and not self._external_seat_counts[row]:
            supervisor_institutes = get_supervisor_institutes(
                self._saved_submissions[row].submission, conflicts.supervisor_keys, self._reviewers
            )
            if all(
                get_normalized_institute(self._reviewers[key].person) in supervisor_institutes
                for key in pinned_keys
            ):
                problem.same_institute_mask[row] |= np.isin(self._institutes, list(supervisor_institutes))
        self._write_scores(row, ranking)

    def _write_scores(self, row: int, ranking: Ranking) -> None:
        problem, ranked = self.problem, ranking.score_all_reviewers()
        is_proposable = np.isin(ranked.reviewer_keys, self._reviewer_keys)
        columns = np.searchsorted(self._reviewer_keys, ranked.reviewer_keys[is_proposable])
        # A reviewer may have become eligible since the ranking.
        problem.allowed_mask[row, np.delete(np.arange(len(self._reviewer_keys)), columns)] = False
        problem.scores[row, columns] = ranked.scores[is_proposable]
        problem.fits[row, columns] = ranked.fit_scores[is_proposable]

    def _apply_quota(self, row: int, rules: BoardRules) -> None:
        """Reserve seats of `row` for the missing members from outside or from another faculty."""
        problem, degree = self.problem, self._saved_submissions[row].submission.degree
        if not rules.get_seat_count(degree):
            problem.allowed_mask[row] = False
        quota = get_board_quota(rules, degree, self.conflicts[row].supervisor_keys, self._reviewers)
        members = [self._reviewers[seat.reviewer_key].person for seat in self._pinned_seats[row]]
        external_count = min(quota.count_missing_externals(members), int(problem.open_seat_counts[row]))
        self._external_seat_counts[row] = external_count
        problem.open_seat_counts[row] -= external_count
        if missing_count := quota.count_missing_other_faculty(members):
            if quota not in self._other_faculty_masks:
                people = (self._reviewers[key].person for key in self._reviewer_keys.tolist())
                self._other_faculty_masks[quota] = np.fromiter(map(quota.is_other_faculty, people), bool)
            self._unmet_quotas[row], self._outside_seat_counts[row] = quota, missing_count
            problem.same_institute_mask[row] = ~self._other_faculty_masks[quota]

    def prioritize_reviewers(self, row: int, reviewer_keys: Sequence[int]) -> None:
        """Raise the scores of `reviewer_keys` above all others in `row`, in the given order."""
        for key in reversed(reviewer_keys):
            self.problem.scores[row, self._reviewer_keys == key] = self.problem.scores[row].max() + 1

    def solve_boards(
        self,
        progress: ProgressCallback = ignore_progress,
        recent_seat_counts: Mapping[int, int] | None = None,
    ) -> list[Board]:
        """Return the optimal board of each submission, with its substitutes.

        `recent_seat_counts` affects only the members, so a reviewer who is passed over becomes a substitute.
        """
        counts = [(recent_seat_counts or {}).get(key, 0) for key in self._reviewer_keys.tolist()]
        balanced_problem = balance_scores(self.problem, np.array(counts, np.int64))
        assignment = solve_without_overlaps(balanced_problem, self._overlap_groups, progress)
        booked_mask = np.zeros_like(assignment)
        for rows in self._overlap_groups:
            booked_mask[rows] |= assignment[rows].any(axis=0)
        booked_mask &= ~assignment & self.problem.allowed_mask
        remaining_capacity = self.problem.remaining_capacity - assignment.sum(axis=0)
        return [
            self._build_board(row, assignment[row], booked_mask[row], remaining_capacity)
            for row in range(len(self._saved_submissions))
        ]

    def _build_board(
        self, row: int, assignment: BoolArray, booked_mask: BoolArray, remaining_capacity: IntArray
    ) -> Board:
        """Return the board of `row`. `booked_mask` holds the candidates who got a simultaneous seat."""
        problem = self.problem
        ranked_columns = np.lexsort((-problem.fits[row], -problem.scores[row]))
        available_columns = ranked_columns[
            (problem.allowed_mask[row] & ~assignment & ~booked_mask & (self._seat_limits > 0))[ranked_columns]
        ]
        # Prefer substitutes with remaining capacity, and include one from another institute if required.
        available_columns = available_columns[
            np.argsort(remaining_capacity[available_columns] == 0, kind="stable")
        ]
        substitute_columns, other_institute_columns = (
            available_columns[:SUBSTITUTE_COUNT],
            available_columns[~problem.same_institute_mask[row, available_columns]],
        )
        if len(other_institute_columns) and problem.same_institute_mask[row, substitute_columns].all():
            substitute_columns = np.append(substitute_columns[:-1], other_institute_columns[0])
        reasons: list[Message] = []
        if external_count := self._external_seat_counts[row]:
            reasons.append(
                PluralMessage(
                    "One seat is kept for an external reviewer, whom you choose.",
                    "{count} seats are kept for external reviewers, whom you choose.",
                    external_count,
                )
            )
        if problem.open_seat_counts[row] > assignment.sum():
            if (booked_mask & (remaining_capacity > 0) & ~problem.same_institute_mask[row]).any():
                reasons.append(Message("Those who could serve sit on another board at the same time."))
            else:
                reasons.append(self._explain_unfilled_seat(row, assignment))
        return replace(
            self._saved_submissions[row].board,
            members=self._pinned_seats[row]
            + self._create_seats(row, ranked_columns[assignment[ranked_columns]]),
            substitutes=self._create_seats(row, substitute_columns),
            unfilled_seat_reason=_join_messages(reasons) if reasons else None,
        )

    def _create_seats(self, row: int, columns: IntArray) -> tuple[Seat, ...]:
        return tuple(
            Seat(int(self._reviewer_keys[column]), float(self.problem.fits[row, column]))
            for column in columns
        )

    def _explain_unfilled_seat(self, row: int, assignment: BoolArray) -> Message:
        """Return the constraint that leaves a seat of `row` empty, followed by the relevant exclusions."""
        if row in self._rejection_reasons:
            return self._rejection_reasons[row]
        problem = self.problem
        available_mask = problem.allowed_mask[row] & ~assignment
        other_institute_mask = available_mask & ~problem.same_institute_mask[row]
        requires_other_institute = (
            assignment & problem.same_institute_mask[row]
        ).sum() >= problem.same_institute_limits[row]
        exclusions = {
            key: conflict
            for key, conflict in self.conflicts[row].exclusions.items()
            if key in self._reviewers and self._reviewers[key].is_proposable
        }
        if not available_mask.any() and not exclusions:
            return Message("The pool has no further eligible reviewer.")
        if not available_mask.any():
            constraint_message = Message("Every other eligible reviewer is excluded by a conflict.")
        elif not requires_other_institute or (other_institute_mask == available_mask).all():
            constraint_message = Message("Everyone who could serve has reached their load limit or capacity.")
        elif row in self._unmet_quotas:
            constraint_message = _explain_faculty_quota(
                self._unmet_quotas[row], has_candidates=bool(other_institute_mask.any())
            )
        elif other_institute_mask.any():
            constraint_message = Message(
                "One member must come from another institute, and all of those are at their load limit."
            )
        else:
            constraint_message = Message(
                "One member must come from another institute, and nobody known to be there can serve."
            )
        # A supervisor's exclusion is expected, so it is listed last, and only if no candidate is left.
        listed_keys = sorted(exclusions, key=self.conflicts[row].supervisor_keys.__contains__)[
            :_MAX_LISTED_EXCLUSIONS
        ]
        reasons = [
            Message(
                "{name}: {reason}.",
                name=self._reviewers[key].person.name,
                reason=_get_storable_reason(exclusions[key]),
            )
            for key in listed_keys
            if not available_mask.any() or key not in self.conflicts[row].supervisor_keys
        ]
        return _join_messages([constraint_message, *reasons])


def _get_storable_reason(conflict: Conflict) -> Message:
    """Return the reason without another thesis's student, who would survive that thesis's deletion."""
    is_booked = conflict.kind == ConflictKind.BOOKED
    return Message("At another examination at that time") if is_booked else conflict.reason


def _retain_pinned(saved: SavedSubmission) -> SavedSubmission:
    members = tuple(seat for seat in saved.board.members if seat.pinned)
    return replace(saved, board=replace(saved.board, members=members))


def _explain_faculty_quota(quota: BoardQuota, *, has_candidates: bool) -> Message:
    if quota.supervisor_faculties is None:
        return Message(
            "A member must come from another faculty, but the supervisors' faculty is not known."
            " Enter it on the Reviewers page."
        )
    if has_candidates:
        return Message("A member must come from another faculty, and all of those are at their load limit.")
    return Message("A member must come from another faculty, and nobody known to be there can serve.")


def _join_messages(messages: Iterable[Message]) -> Message:
    return join_sentences(messages)
