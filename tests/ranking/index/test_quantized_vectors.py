import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml_core.ranking.array_utils import normalize_l2
from ml_core.ranking.index.quantized_vectors import QuantizedVectors


@given(st.integers(1, 2500), st.integers(0, 1000))
def test_quantized_vectors_approximate_float_results(row_count, seed):
    vectors = normalize_l2(np.random.default_rng(seed).standard_normal((row_count, 384), np.float32))
    vectors[1::7] = 0
    quantized = QuantizedVectors().select_rows([], row_count, 384)
    quantized[:] = vectors
    assert np.abs(quantized @ vectors[0] - vectors @ vectors[0]).max() < 0.003
    assert np.abs(quantized.sum_vectors() - vectors.sum(axis=0)).max() < 0.002 * row_count**0.5
    assert quantized.select_rows([row_count - 1], 1)[:] == pytest.approx(
        np.stack([vectors[-1], 0 * vectors[0]]), abs=0.001
    )
