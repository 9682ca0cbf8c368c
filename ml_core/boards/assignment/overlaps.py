"""Solve the assignment so that no reviewer sits on two simultaneous boards.

These constraints break the flow structure that `solver` relies on. If its solution violates one, an integer
program pursues the same three objectives on the best candidates of each row, which are extended for as long
as that may fill another seat.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import date

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array

from ml_core.boards.assignment.problem import AssignmentProblem, BoolArray, IntArray
from ml_core.boards.assignment.solver import compute_unconstrained_assignment, solve_assignment
from ml_core.common.messages import Message
from ml_core.common.progress import ProgressCallback, ignore_progress
from ml_core.domain.timetable import Slot

INITIAL_CANDIDATE_COUNT = 24
_CANDIDATE_GROWTH_FACTOR = 4
# The resolution of the binary search for the minimum fit, which is that of a displayed fit.
_FIT_LEVEL_COUNT = 100
_PROGRESS_MESSAGE = Message("Finding the best boards")


def find_overlap_groups(slots: Sequence[Slot | None]) -> list[IntArray]:
    """Return the maximal groups of two or more indices whose `slots` have an instant in common."""
    slots_by_day: dict[date, dict[int, Slot]] = defaultdict(dict)
    for index, slot in enumerate(slots):
        if slot:
            slots_by_day[slot.day][index] = slot
    groups = []
    for day_slots in slots_by_day.values():
        day_groups = {
            frozenset(index for index, slot in day_slots.items() if slot.start <= start < slot.end)
            for start in {slot.start for slot in day_slots.values()}
        }
        groups += [
            sorted(group)
            for group in day_groups
            if len(group) > 1 and not any(group < other for other in day_groups)
        ]
    return [np.array(group, np.int64) for group in sorted(groups)]


def solve_without_overlaps(
    problem: AssignmentProblem, groups: Sequence[IntArray], progress: ProgressCallback = ignore_progress
) -> BoolArray:
    """Return an assignment in which each reviewer has at most one seat in the rows of each of `groups`."""
    relaxed_assignment = solve_assignment(problem, progress)
    if all(relaxed_assignment[rows].sum(axis=0).max(initial=0) <= 1 for rows in groups):
        return relaxed_assignment
    program = _IntegerProgram(problem, groups, progress)
    allowed_mask = (
        problem.allowed_mask & (problem.remaining_capacity > 0) & (problem.open_seat_counts > 0)[:, None]
    )
    candidate_ranks = np.argsort(np.argsort(np.where(allowed_mask, -problem.scores, np.inf), kind="stable"))
    max_filled_counts, candidate_count = (
        program.count_filled_seats(relaxed_assignment),
        INITIAL_CANDIDATE_COUNT,
    )
    while True:
        pair_mask = allowed_mask & (relaxed_assignment | (candidate_ranks < candidate_count))
        assignment = program.maximize_filled_seats(pair_mask)
        filled_counts = program.count_filled_seats(assignment)
        if (filled_counts == max_filled_counts).all() or (pair_mask == allowed_mask).all():
            break
        candidate_count *= _CANDIDATE_GROWTH_FACTOR
    fit_levels = np.floor(problem.fits * _FIT_LEVEL_COUNT).astype(np.int16)
    # As in `solver`, a pair that fits as well as the row's worst unconstrained choice passes every threshold.
    is_unconstrained_choice = compute_unconstrained_assignment(problem)
    sufficient_levels = fit_levels.min(axis=1, where=is_unconstrained_choice, initial=_FIT_LEVEL_COUNT)
    fit_levels[fit_levels >= sufficient_levels[:, None]] = _FIT_LEVEL_COUNT
    low, high = int(fit_levels[assignment].min()), int(fit_levels[pair_mask].max())
    best_assignment = None
    while low < high:
        threshold = (low + high + 1) // 2
        candidate = program.maximize_score(pair_mask & (fit_levels >= threshold), filled_counts)
        if candidate is None:
            high = threshold - 1
        else:
            low, best_assignment = int(fit_levels[candidate].min()), candidate
    if best_assignment is None:
        best_assignment = program.maximize_score(pair_mask & (fit_levels >= low), filled_counts)
    return assignment if best_assignment is None else best_assignment


class _IntegerProgram:
    """Has a binary variable for each candidate pair, then one for each open seat (1 if filled)."""

    def __init__(
        self, problem: AssignmentProblem, groups: Sequence[IntArray], progress: ProgressCallback
    ) -> None:
        self._problem, self._groups, self._progress = problem, groups, progress
        self._seat_rows = np.repeat(np.arange(len(problem.open_seat_counts)), problem.open_seat_counts)
        self._seat_offsets = np.arange(len(self._seat_rows)) - np.searchsorted(
            self._seat_rows, self._seat_rows
        )
        # The index of each open seat on its board.
        self._seat_ranks = problem.pinned_seat_counts[self._seat_rows] + self._seat_offsets
        self._rank_count = int(self._seat_ranks.max()) + 1

    def count_filled_seats(self, assignment: BoolArray) -> IntArray:
        """Return how many first, second, … seats of the boards `assignment` fills."""
        is_filled = self._seat_offsets < assignment.sum(axis=1)[self._seat_rows]
        return np.bincount(self._seat_ranks[is_filled], minlength=self._rank_count)

    def maximize_filled_seats(self, pair_mask: BoolArray) -> BoolArray:
        """Fill the most seats from `pair_mask`, and of those the earliest on their boards."""
        seat_gains = self._rank_count * len(self._seat_rows) - self._seat_ranks
        gains = np.concatenate([np.zeros(pair_mask.sum()), seat_gains])
        assignment = self._solve_program(pair_mask, gains, np.zeros(self._rank_count, np.int64), 0)
        if assignment is None:
            raise RuntimeError("HiGHS failed on an assignment for which the empty solution is feasible")
        return assignment

    def maximize_score(self, pair_mask: BoolArray, filled_counts: IntArray) -> BoolArray | None:
        """Return the best assignment from `pair_mask` that attains `filled_counts`, or None."""
        gains = np.concatenate([self._problem.scores[pair_mask], np.zeros(len(self._seat_rows))])
        return self._solve_program(pair_mask, gains, filled_counts, 1e-5)

    def _solve_program(
        self,
        pair_mask: BoolArray,
        gains: NDArray[np.float64],
        min_filled_counts: IntArray,
        relative_gap: float,
    ) -> BoolArray | None:
        from scipy.optimize import Bounds, LinearConstraint, milp

        self._progress(_PROGRESS_MESSAGE, 0, 0)
        problem, (row_count, column_count) = self._problem, pair_mask.shape
        rows, columns = np.nonzero(pair_mask)
        pairs, seats = np.arange(len(rows)), len(rows) + np.arange(len(self._seat_rows))

        def create_sums(sum_indices: IntArray, variables: IntArray, sum_count: int) -> coo_array:
            return coo_array((np.ones(len(variables)), (sum_indices, variables)), (sum_count, len(gains)))

        same_institute_pairs = pairs[problem.same_institute_mask[rows, columns]]
        group_pairs = [pairs[np.isin(rows, group)] for group in self._groups]
        group_keys, group_sum_indices = np.unique(
            np.concatenate(
                [index * column_count + columns[group] for index, group in enumerate(group_pairs)]
            ),
            return_inverse=True,
        )
        constraints: list[tuple[coo_array, IntArray | float, IntArray | float]] = [
            (create_sums(rows, pairs, row_count) - create_sums(self._seat_rows, seats, row_count), 0, 0),
            (create_sums(self._seat_ranks, seats, self._rank_count), min_filled_counts, np.inf),
            (create_sums(columns, pairs, column_count), 0, problem.remaining_capacity),
            (
                create_sums(rows[same_institute_pairs], same_institute_pairs, row_count),
                0,
                problem.same_institute_limits,
            ),
            (create_sums(group_sum_indices, np.concatenate(group_pairs), len(group_keys)), 0, 1),
        ]
        result = milp(
            -gains,
            integrality=np.ones(len(gains), np.int64),
            bounds=Bounds(0, 1),
            constraints=[LinearConstraint(matrix, lower, upper) for matrix, lower, upper in constraints],
            options={"mip_rel_gap": relative_gap},
        )
        if result.x is None:
            return None
        assignment = np.zeros_like(pair_mask)
        assignment[rows, columns] = result.x[pairs] > 0.5
        return assignment
