from itertools import combinations, product

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, milp
from scipy.sparse import eye_array, kron

from ml_core.boards.assignment import max_flow, solver
from ml_core.boards.assignment.problem import AssignmentProblem


def create_random_problem(seed, row_count, column_count, max_seats=3):
    rng = np.random.default_rng(seed)
    shape = (row_count, column_count)
    scores = rng.normal(size=shape) + 2 * rng.normal(size=column_count)
    return AssignmentProblem(
        # Every third seed produces many ties.
        scores=(scores if seed % 3 else scores.round()).astype(np.float32),
        fits=(rng.integers(0, 64, shape) / 64).astype(np.float32),
        allowed_mask=rng.random(shape) > 0.2,
        same_institute_mask=(rng.random(shape) > 0.4) & (rng.random((row_count, 1)) > 0.5),
        open_seat_counts=rng.integers(0, max_seats + 1, row_count),
        pinned_seat_counts=rng.integers(0, 2, row_count),
        remaining_capacity=rng.integers(0, 4, column_count),
        outside_seat_counts=rng.integers(1, 4, row_count) if seed % 5 < 3 else 1,
    )


def list_feasible_boards(problem, row):
    columns = np.flatnonzero(problem.allowed_mask[row] & (problem.remaining_capacity > 0)).tolist()
    seat_count = problem.open_seat_counts[row]
    outside_count = np.broadcast_to(problem.outside_seat_counts, len(problem.scores))[row]
    boards = (board for size in range(seat_count + 1) for board in combinations(columns, size))
    return [
        board
        for board in boards
        if problem.same_institute_mask[row, list(board)].sum() <= max(seat_count - outside_count, 0)
    ]


def compute_objectives(problem, boards, fit_thresholds):
    """Return the solver's objectives in lexicographic order."""
    pairs = [(row, column) for row, board in enumerate(boards) for column in board]
    sizes = sorted(
        pinned_count + len(board)
        for pinned_count, board in zip(problem.pinned_seat_counts, boards, strict=True)
    )
    min_fit = min(
        (problem.fits[pair] for pair in pairs if problem.fits[pair] < fit_thresholds[pair[0]]), default=1
    )
    return len(pairs), sizes, min_fit, round(sum(float(problem.scores[pair]) for pair in pairs), 3)


@pytest.mark.parametrize("pairs_per_round", [1, 6])
def test_solve_assignment_matches_brute_force(pairs_per_round, monkeypatch):
    # With one pair per round, even these small problems exercise column generation.
    monkeypatch.setattr(solver, "_PAIRS_PER_ROUND", pairs_per_round)
    monkeypatch.setattr(max_flow, "_PAIRS_PER_ROUND", pairs_per_round)
    constrained_count = 0
    for seed in range(150):
        problem = create_random_problem(seed, 3 + seed % 2, 5, max_seats=3 - seed % 2)
        boards_per_row = [list_feasible_boards(problem, row) for row in range(len(problem.open_seat_counts))]
        unconstrained_boards = [
            max(
                boards,
                key=lambda board, row=row: (len(board), problem.scores[row, list(board)].sum(dtype=float)),
            )
            for row, boards in enumerate(boards_per_row)
        ]
        fit_thresholds = [
            problem.fits[row, list(board)].min(initial=1) for row, board in enumerate(unconstrained_boards)
        ]
        feasible_solutions = [
            boards
            for boards in product(*boards_per_row)
            if all(
                sum(boards, ()).count(column) <= capacity
                for column, capacity in enumerate(problem.remaining_capacity)
            )
        ]
        solution = tuple(tuple(np.flatnonzero(row).tolist()) for row in solver.solve_assignment(problem))
        assert solution in feasible_solutions, seed
        assert compute_objectives(problem, solution, fit_thresholds) == max(
            compute_objectives(problem, boards, fit_thresholds) for boards in feasible_solutions
        ), seed
        constrained_count += tuple(unconstrained_boards) not in feasible_solutions
    assert constrained_count > 50


@pytest.mark.parametrize("seed", range(4))
def test_solve_assignment_matches_milp_on_all_pairs(seed):
    row_count, column_count = 60, 70
    rng = np.random.default_rng(seed)
    scores = (rng.normal(size=(row_count, column_count)) + 2 * rng.normal(size=column_count)).astype(
        np.float32
    )
    problem = AssignmentProblem(
        scores=scores,
        fits=np.zeros_like(scores),
        allowed_mask=np.ones(scores.shape, bool),
        same_institute_mask=np.zeros(scores.shape, bool),
        open_seat_counts=np.full(row_count, 2),
        pinned_seat_counts=np.zeros(row_count, int),
        remaining_capacity=np.full(column_count, 2),
    )
    constraints = [
        LinearConstraint(kron(eye_array(row_count), np.ones((1, column_count))), 2, 2),
        LinearConstraint(kron(np.ones((1, row_count)), eye_array(column_count)), 0, 2),
    ]
    reference_result = milp(-scores.ravel(), constraints=constraints, integrality=1, bounds=(0, 1))
    assert scores[solver.solve_assignment(problem)].sum() == pytest.approx(-reference_result.fun, abs=1e-3)


def test_solve_assignment_prefers_minimum_fit_to_score_sum():
    problem = AssignmentProblem(
        scores=np.array([[0, -3], [-1, -2]], np.float32),
        fits=np.array([[0.9, 0.7], [0.5, 0.1]], np.float32),
        allowed_mask=np.ones((2, 2), bool),
        same_institute_mask=np.zeros((2, 2), bool),
        open_seat_counts=np.array([1, 1]),
        pinned_seat_counts=np.array([0, 0]),
        remaining_capacity=np.array([1, 1]),
    )
    assert solver.solve_assignment(problem).tolist() == [[False, True], [True, False]]
