"""Define the assignment problem as arrays."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

type BoolArray = NDArray[np.bool_]
type IntArray = NDArray[np.int64]
type FloatArray = NDArray[np.float32]

# Ties are broken randomly, so that similar submissions do not all select the same few reviewers.
RANDOM_SEED = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class AssignmentProblem:
    """The open seats and their constraints, net of pinned members. Matrices are (submissions, reviewers)."""

    scores: FloatArray
    fits: FloatArray
    allowed_mask: BoolArray
    # These reviewers may fill only `same_institute_limits` of a row's open seats. Under the faculty quota,
    # the mask covers the supervisors' whole faculty. All False without either rule.
    same_institute_mask: BoolArray
    # Shape (submissions,).
    open_seat_counts: IntArray
    pinned_seat_counts: IntArray
    # Shape (reviewers,): the number of additional seats that each reviewer can take.
    remaining_capacity: IntArray
    # Scalar or shape (submissions,): the open seats that are reserved for those outside the mask.
    outside_seat_counts: IntArray | int = 1

    @property
    def same_institute_limits(self) -> IntArray:
        """Shape (submissions,): the most open seats that the reviewers in `same_institute_mask` may fill."""
        return np.maximum(self.open_seat_counts - self.outside_seat_counts, 0)
