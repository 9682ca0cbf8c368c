"""Define array type aliases, normalisations and grouped sums."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type FloatArray = NDArray[np.floating[Any]]
type IntArray = NDArray[np.int64]
type HashArray = NDArray[np.uint64]
type BoolArray = NDArray[np.bool_]

_MIN_NORM = 1e-9
_STANDARD_DEVIATION_EPSILON = np.float32(1e-6)


def normalize_l2(vectors: FloatArray) -> FloatArray:
    """Scale `vectors` to unit length along the last axis. A zero vector stays zero."""
    normalized: FloatArray = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), _MIN_NORM)
    return normalized


def compute_z_scores(values: FloatArray, *, overwrite: bool = False) -> FloatArray:
    """Standardise `values` to zero mean and unit variance, which makes different pools comparable.

    With `overwrite`, the result is `values` itself.
    """
    deviations: FloatArray = np.subtract(values, values.mean(), out=values if overwrite else None)
    # `ndarray.std` takes three times as long.
    deviations *= 1 / (np.sqrt(np.vdot(deviations, deviations) / values.size) + _STANDARD_DEVIATION_EPSILON)
    return deviations


def compute_log_softmax(scores: FloatArray) -> FloatArray:
    """Convert `scores` to log-probabilities along the last axis."""
    shifted = scores - scores.max(axis=-1, keepdims=True)
    log_probabilities: FloatArray = shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
    return log_probabilities


def compute_log_sum_exp(scores: FloatArray) -> float:
    """Return log(sum(exp(`scores`))) without overflow. `scores` must not be empty."""
    max_score = scores.max()
    return float(max_score + np.log(np.exp(scores - max_score).sum()))


def concatenate_ranges(starts: IntArray, lengths: IntArray) -> IntArray:
    """Return the concatenation of range(start, start + length) for all `starts` and `lengths`."""
    indices: IntArray = (starts + lengths - lengths.cumsum()).repeat(lengths)
    indices += np.arange(len(indices))
    return indices


def sort_with_indices(values: IntArray) -> tuple[IntArray, IntArray]:
    """Return the non-negative `values` sorted, and their indices, several times as fast as `argsort`."""
    shift = len(values).bit_length()
    if int(values.max(initial=0)).bit_length() + shift >= np.iinfo(np.int64).bits:
        order = values.argsort()
        return values[order], order
    packed = values << shift | np.arange(len(values))
    packed.sort()
    return packed >> shift, packed & (1 << shift) - 1


def find_distinct_values(values: IntArray) -> IntArray:
    """Return the distinct non-negative `values`, ascending. `np.unique` hashes first, and is much slower."""
    sorted_values = np.sort(values)
    distinct_values: IntArray = sorted_values[np.diff(sorted_values, prepend=-1) > 0]
    return distinct_values


def sum_by_group(group_indices: IntArray, values: FloatArray | BoolArray, group_count: int) -> FloatArray:
    """Sum `values` by `group_indices`, both of shape (n,). Return float32 of shape (group_count,)."""
    return np.bincount(group_indices, values, group_count).astype(np.float32)
