"""Time the assignment of simultaneous boards on synthetic scores.

Usage: python -m tests.benchmarks.board_overlaps
"""

import time

import numpy as np

from ml_core.boards.assignment.overlaps import solve_without_overlaps
from ml_core.boards.assignment.solver import solve_assignment
from tests.benchmarks.board_assignment import generate_problem

LOAD_LIMIT = 5
# The numbers of theses, reviewers and simultaneous examinations.
CASES = ((52, 1300, 4), (52, 21, 4), (500, 1300, 20), (500, 250, 20))


def main():
    print("| Theses | Reviewers | At once | Double bookings if ignored | Mean fit | Seconds | CPU seconds |")
    print("|---|---|---|---|---|---|---|")
    for thesis_count, reviewer_count, room_count in CASES:
        problem = generate_problem(thesis_count, reviewer_count, LOAD_LIMIT)
        groups = np.split(np.arange(thesis_count), thesis_count // room_count)
        relaxed_assignment = solve_assignment(problem)
        clash_count = sum((relaxed_assignment[rows].sum(axis=0) > 1).sum() for rows in groups)
        wall_start, cpu_start = time.perf_counter(), time.process_time()
        assignment = solve_without_overlaps(problem, groups)
        print(
            f"| {thesis_count} | {reviewer_count:,} | {room_count} | {clash_count} "
            f"| {problem.fits[relaxed_assignment].mean():.3f} → {problem.fits[assignment].mean():.3f} "
            f"| {time.perf_counter() - wall_start:.1f} | {time.process_time() - cpu_start:.1f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
