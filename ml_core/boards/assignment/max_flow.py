"""Compute the maximum number of seats that can be filled, as a maximum flow."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, maximum_flow

from ml_core.boards.assignment.problem import RANDOM_SEED, AssignmentProblem, BoolArray, IntArray

_PAIRS_PER_ROUND = 6


class FlowNetwork:
    """The network source → submission → (same-institute node →) reviewer → sink.

    The flow is computed on a subset of the pairs. Pairs that cross its minimum cut are added until none is
    left, at which point the cut proves the flow maximal for all pairs.
    """

    def __init__(self, problem: AssignmentProblem) -> None:
        self._problem = problem
        self._active_pair_mask = np.zeros_like(problem.allowed_mask)
        self._rng = np.random.default_rng(RANDOM_SEED)

    def find_max_assignment(self, allowed_mask: BoolArray, seat_counts: IntArray) -> BoolArray:
        """Return a maximum feasible subset of `allowed_mask`, with at most `seat_counts` pairs per row."""
        row_count = len(seat_counts)
        pairs_per_row = _PAIRS_PER_ROUND
        while True:
            assignment, is_reachable = self._compute_flow(allowed_mask & self._active_pair_mask, seat_counts)
            rows = np.flatnonzero(is_reachable[:row_count] | is_reachable[row_count : 2 * row_count])
            is_tail_reachable = np.where(
                self._problem.same_institute_mask[rows],
                is_reachable[row_count + rows, None],
                is_reachable[rows, None],
            )
            crosses_cut = (
                allowed_mask[rows]
                & ~self._active_pair_mask[rows]
                & is_tail_reachable
                & ~is_reachable[2 * row_count : -2]
            )
            if not crosses_cut.any():
                return assignment
            sampling_rate = (pairs_per_row / np.maximum(crosses_cut.sum(axis=1), 1)).astype(np.float32)
            self._active_pair_mask[rows] |= crosses_cut & (
                self._rng.random(crosses_cut.shape, np.float32) < sampling_rate[:, None]
            )
            pairs_per_row *= 2

    def _compute_flow(self, pair_mask: BoolArray, seat_counts: IntArray) -> tuple[BoolArray, BoolArray]:
        """Return the assigned pairs, and the nodes reachable from the source in the residual graph."""
        problem = self._problem
        row_count, column_count = pair_mask.shape
        rows, columns = np.divmod(np.flatnonzero(pair_mask), column_count)
        submission_nodes, reviewer_nodes = np.arange(row_count), 2 * row_count + np.arange(column_count)
        source, sink = 2 * row_count + column_count, 2 * row_count + column_count + 1
        pair_tails = rows + row_count * problem.same_institute_mask[rows, columns]
        tails = np.concatenate([np.full(row_count, source), submission_nodes, pair_tails, reviewer_nodes])
        heads = np.concatenate(
            [
                submission_nodes,
                row_count + submission_nodes,
                reviewer_nodes[columns],
                np.full(column_count, sink),
            ]
        )
        capacities = np.concatenate(
            [
                seat_counts,
                problem.same_institute_limits,
                np.ones_like(rows),
                problem.remaining_capacity,
            ]
        )
        graph = csr_array(
            (capacities.astype(np.int32), (tails.astype(np.int32), heads.astype(np.int32))),
            shape=(sink + 1,) * 2,
        )
        flow = maximum_flow(graph, source, sink).flow
        is_reachable = np.zeros(sink + 1, bool)
        is_reachable[breadth_first_order((graph - flow) > 0, source, return_predecessors=False)] = True
        used_tails, used_columns = (flow[: 2 * row_count, 2 * row_count : source] > 0).nonzero()
        assignment = np.zeros_like(pair_mask)
        assignment[used_tails % row_count, used_columns] = True
        return assignment, is_reachable
