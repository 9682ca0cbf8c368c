"""Solve the assignment exactly, with three objectives in lexicographic order.

1. Maximise the number of filled seats, and distribute empty seats evenly.
2. Maximise the minimum fit, ignoring seats that fit as well as the row's unconstrained choices.
3. Maximise the sum of the scores.

The constraints form a flow network, so the linear program has integral solutions and needs no branching.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csc_array

from ml_core.boards.assignment.max_flow import FlowNetwork
from ml_core.boards.assignment.problem import RANDOM_SEED, AssignmentProblem, BoolArray, FloatArray, IntArray
from ml_core.common.messages import Message
from ml_core.common.progress import ProgressCallback, ignore_progress

# The resolution of the binary search for the minimum fit.
FIT_QUANTIZATION_LEVELS = 1000
_TOLERANCE = 1e-5
_PAIRS_PER_ROUND = 6
_PROGRESS_MESSAGE = Message("Finding the best boards")


def solve_assignment(problem: AssignmentProblem, progress: ProgressCallback = ignore_progress) -> BoolArray:
    """Return the optimal assignment as a mask of shape (submissions, reviewers)."""
    allowed_mask = (
        problem.allowed_mask & (problem.remaining_capacity > 0) & (problem.open_seat_counts > 0)[:, None]
    )
    problem = replace(
        problem,
        allowed_mask=allowed_mask,
        remaining_capacity=np.minimum(problem.remaining_capacity, len(allowed_mask)),
    )
    unconstrained_assignment = compute_unconstrained_assignment(problem)
    if (unconstrained_assignment.sum(axis=0) <= problem.remaining_capacity).all():
        return unconstrained_assignment
    network = FlowNetwork(problem)
    filled_counts, assignment = _compute_filled_counts(problem, network, allowed_mask)
    quantized_fits = np.floor(problem.fits * FIT_QUANTIZATION_LEVELS).astype(np.int16)
    # A pair that fits at least as well as the row's worst unconstrained choice passes every threshold.
    quantized_fits[
        quantized_fits
        >= np.min(
            quantized_fits,
            axis=1,
            where=unconstrained_assignment,
            initial=FIT_QUANTIZATION_LEVELS,
            keepdims=True,
        )
    ] = FIT_QUANTIZATION_LEVELS
    low, high = 0, FIT_QUANTIZATION_LEVELS
    while low < high:
        progress(_PROGRESS_MESSAGE, 0, 0)
        threshold = (low + high + 1) // 2
        candidate_counts, candidate_assignment = _compute_filled_counts(
            problem, network, allowed_mask & (quantized_fits >= threshold), filled_counts
        )
        low, high, assignment = (
            (threshold, high, candidate_assignment)
            if candidate_counts == filled_counts
            else (low, threshold - 1, assignment)
        )
    return _maximize_score(
        replace(problem, allowed_mask=allowed_mask & (quantized_fits >= low)),
        filled_counts,
        assignment,
        progress,
    )


def compute_unconstrained_assignment(problem: AssignmentProblem) -> BoolArray:
    """Return the best assignment of each row, ignoring the capacities that the rows share."""
    unconstrained_assignment = np.zeros_like(problem.allowed_mask)
    same_institute_limits = problem.same_institute_limits
    for row, seat_count in enumerate(problem.open_seat_counts):
        columns = np.flatnonzero(problem.allowed_mask[row])
        columns = columns[np.argsort(-problem.scores[row, columns], kind="stable")]
        is_same_institute = problem.same_institute_mask[row, columns]
        is_within_limit = ~is_same_institute | (np.cumsum(is_same_institute) <= same_institute_limits[row])
        unconstrained_assignment[row, columns[is_within_limit][:seat_count]] = True
    return unconstrained_assignment


def _compute_filled_counts(
    problem: AssignmentProblem,
    network: FlowNetwork,
    allowed_mask: BoolArray,
    required_counts: list[int] | None = None,
) -> tuple[list[int], BoolArray]:
    """Return the maximum filled seats for board sizes of at most 1, 2, …, and pairs that attain all maxima.

    The fillable sets of seats form a matroid, so the maxima are attainable simultaneously. The counts are
    empty if the total is below that of `required_counts`.
    """
    board_sizes = range(1, int((problem.pinned_seat_counts + problem.open_seat_counts).max()) + 1)
    seat_limits = [
        np.clip(size - problem.pinned_seat_counts, 0, problem.open_seat_counts) for size in board_sizes
    ]
    assignment = network.find_max_assignment(allowed_mask, problem.open_seat_counts)
    total_count = int(assignment.sum())
    if total_count == problem.open_seat_counts.sum():
        return [int(seat_limit.sum()) for seat_limit in seat_limits], assignment
    if required_counts and total_count < required_counts[-1]:
        return [], assignment
    partial_assignments = [
        network.find_max_assignment(allowed_mask, seat_limit) for seat_limit in seat_limits[:-1]
    ]
    return [*(int(pair_mask.sum()) for pair_mask in partial_assignments), total_count], np.logical_or.reduce(
        [assignment, *partial_assignments]
    )


def _maximize_score(
    problem: AssignmentProblem, filled_counts: list[int], feasible_mask: BoolArray, progress: ProgressCallback
) -> BoolArray:
    """Maximise the score by column generation: add pairs with a positive reduced gain until none is left."""
    scores = np.where(problem.allowed_mask, problem.scores, -np.inf)
    active_pair_mask = feasible_mask | _select_top_pairs(scores)
    while True:
        progress(_PROGRESS_MESSAGE, 0, 0)
        assignment, row_duals, institute_duals, reviewer_duals = _solve_restricted_lp(
            problem, filled_counts, active_pair_mask
        )
        reduced_gains = (
            scores
            - row_duals[:, None]
            - reviewer_duals
            - problem.same_institute_mask * institute_duals[:, None]
        )
        reduced_gains[active_pair_mask] = -np.inf
        if reduced_gains.max() <= _TOLERANCE:
            return assignment
        # The duals are not unique. Also adding nearly improving pairs constrains them and saves most rounds.
        active_pair_mask |= _select_top_pairs(reduced_gains)


def _select_top_pairs(reduced_gains: FloatArray) -> BoolArray:
    """Return the mask of the top `_PAIRS_PER_ROUND` finite `reduced_gains` in each row and each column."""
    reduced_gains = reduced_gains + np.random.default_rng(RANDOM_SEED).random(
        reduced_gains.shape, np.float32
    ) * np.float32(_TOLERANCE)
    return (
        _select_top_per_row(reduced_gains) | _select_top_per_row(np.ascontiguousarray(reduced_gains.T)).T
    ) & np.isfinite(reduced_gains)


def _select_top_per_row(values: FloatArray) -> BoolArray:
    top_count = min(_PAIRS_PER_ROUND, values.shape[1])
    top_mask = np.zeros(values.shape, bool)
    np.put_along_axis(top_mask, np.argpartition(values, -top_count, axis=1)[:, -top_count:], True, axis=1)
    return top_mask


def _solve_restricted_lp(
    problem: AssignmentProblem, filled_counts: list[int], pair_mask: BoolArray
) -> tuple[BoolArray, FloatArray, FloatArray, FloatArray]:
    """Solve the LP on `pair_mask`. Return the assignment and the row, institute and reviewer duals."""
    from scipy.optimize import linprog

    row_count, column_count = pair_mask.shape
    rows, columns = np.divmod(np.flatnonzero(pair_mask), column_count)
    # Variables: the pairs, then one for each open seat, which is 1 if the seat is filled.
    seat_rows = np.repeat(np.arange(row_count), problem.open_seat_counts)
    seat_ranks = (
        problem.pinned_seat_counts[seat_rows]
        + np.arange(len(seat_rows))
        - np.searchsorted(seat_rows, seat_rows)
    )
    pair_variables, seat_variables = np.arange(len(rows)), len(rows) + np.arange(len(seat_rows))
    variable_count = len(pair_variables) + len(seat_variables)
    is_same_institute = problem.same_institute_mask[rows, columns]
    result = linprog(
        np.concatenate([-problem.scores[rows, columns], np.zeros(len(seat_variables))]),
        A_eq=_create_incidence_matrix(rows, pair_variables, (row_count + len(filled_counts), variable_count))
        - _create_incidence_matrix(
            seat_rows, seat_variables, (row_count + len(filled_counts), variable_count)
        )
        + _create_incidence_matrix(
            row_count + seat_ranks, seat_variables, (row_count + len(filled_counts), variable_count)
        ),
        b_eq=np.concatenate([np.zeros(row_count), np.diff(filled_counts, prepend=0)]),
        A_ub=_create_incidence_matrix(
            rows[is_same_institute],
            pair_variables[is_same_institute],
            (row_count + column_count, variable_count),
        )
        + _create_incidence_matrix(
            row_count + columns, pair_variables, (row_count + column_count, variable_count)
        ),
        b_ub=np.concatenate([problem.same_institute_limits, problem.remaining_capacity]),
        bounds=(0, 1),
        method="highs-ds",
    )
    if not result.success or result.x is None:
        raise RuntimeError(f"HiGHS failed on a feasible assignment: {result.message}")
    is_selected = result.x[pair_variables] > 0.5
    assignment = np.zeros_like(pair_mask)
    assignment[rows[is_selected], columns[is_selected]] = True
    equality_duals, inequality_duals = (
        -constraints.marginals.astype(np.float32) for constraints in (result.eqlin, result.ineqlin)
    )
    return assignment, equality_duals[:row_count], inequality_duals[:row_count], inequality_duals[row_count:]


def _create_incidence_matrix(rows: IntArray, columns: IntArray, shape: tuple[int, int]) -> csc_array:
    return csc_array((np.ones(len(rows)), (rows, columns)), shape=shape)
