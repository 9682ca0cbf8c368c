from datetime import date, time
from itertools import combinations, product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ml_core.boards.assignment import overlaps
from ml_core.boards.assignment.problem import AssignmentProblem
from ml_core.domain.timetable import Slot

DAY = date(2027, 6, 10)


def create_problem(scores, seat_counts, capacity, allowed_mask=True):
    scores = np.array(scores, np.float32)
    return AssignmentProblem(
        scores=scores,
        fits=np.full(scores.shape, 0.5, np.float32),
        allowed_mask=np.ones(scores.shape, bool) & allowed_mask,
        same_institute_mask=np.zeros(scores.shape, bool),
        open_seat_counts=np.array(seat_counts),
        pinned_seat_counts=np.zeros(len(scores), np.int64),
        remaining_capacity=np.full(scores.shape[1], capacity),
    )


def is_feasible(problem, slots, boards):
    return all(
        sum(column in board for board in boards) <= limit
        for column, limit in enumerate(problem.remaining_capacity)
    ) and not any(
        first.start < second.end and second.start < first.end and set(first_board) & set(second_board)
        for (first, first_board), (second, second_board) in combinations(zip(slots, boards, strict=True), 2)
    )


def compute_objective(problem, boards):
    score = sum(problem.scores[row, column] for row, board in enumerate(boards) for column in board)
    return sum(map(len, boards)), sum(map(bool, boards)), score


@given(seed=st.integers(0, 2**32))
def test_solve_without_overlaps_equals_brute_force(seed):
    generator = np.random.default_rng(seed)
    problem = create_problem(
        generator.integers(-9, 0, (3, 4)),
        generator.integers(1, 3, 3),
        generator.integers(1, 4),
        generator.random((3, 4)) < 0.8,
    )
    slots = [
        Slot.from_duration(DAY, time(generator.integers(9, 12)), int(generator.choice([60, 90])), "")
        for _ in range(3)
    ]
    assignment = overlaps.solve_without_overlaps(problem, overlaps.find_overlap_groups(slots))
    boards = [np.flatnonzero(row).tolist() for row in assignment]
    possible_boards = [
        [board for size in range(count + 1) for board in combinations(np.flatnonzero(mask), size)]
        for mask, count in zip(problem.allowed_mask, problem.open_seat_counts, strict=True)
    ]
    assert is_feasible(problem, slots, boards)
    assert not (assignment & ~problem.allowed_mask).any()
    assert compute_objective(problem, boards) == max(
        compute_objective(problem, other)
        for other in product(*possible_boards)
        if is_feasible(problem, slots, other)
    )


def test_solve_without_overlaps_extends_candidates_until_all_seats_are_filled():
    row_count = overlaps.INITIAL_CANDIDATE_COUNT + 2
    problem = create_problem(np.tile(-np.arange(row_count + 5), (row_count, 1)), [1] * row_count, row_count)
    assignment = overlaps.solve_without_overlaps(problem, [np.arange(row_count)])
    assert assignment.sum(axis=0).tolist() == [1] * row_count + [0] * 5


def test_solve_without_overlaps_prefers_minimum_fit_to_total_score():
    problem = create_problem([[0, -5], [-1, -2]], [1, 1], 2)
    problem.fits[:] = [[0.9, 0.6], [0.8, 0.1]]
    assert overlaps.solve_without_overlaps(problem, [np.arange(2)]).argmax(axis=1).tolist() == [1, 0]
