"""Multiply a query with all int8 embeddings, with SIMD integer kernels on all cores."""

from concurrent.futures import Executor
from functools import partial

import numkong
import numpy as np

from ml_core.ranking.array_utils import FloatArray
from ml_core.ranking.index.quantized_vectors import QuantizedVectors

# The rows of one task: 6 MB, or under a millisecond.
_BLOCK_ROW_COUNT = 16_384


def scan_vectors(vectors: QuantizedVectors, query_embedding: FloatArray, executor: Executor) -> FloatArray:
    """Return `vectors @ query_embedding` for a unit or zero query, with shape (rows,).

    The query is quantised too, which triples the speed and adds an error of about 0.0004.
    """
    query = QuantizedVectors(np.empty((1, len(query_embedding)), np.int8), np.empty(1, np.float32))
    query[0] = query_embedding
    products = np.empty(len(vectors.scales), np.float32)
    starts = range(0, len(products), _BLOCK_ROW_COUNT)
    scan_block = partial(_scan_block, vectors, query, products)
    futures = {start: executor.submit(scan_block, start) for start in starts}
    # The scan waits for memory, so it gains from running beside BM25, behind which its blocks are queued.
    for start, future in reversed(futures.items()):
        if future.cancel():
            scan_block(start)
        else:
            future.result()
    return products


def _scan_block(vectors: QuantizedVectors, query: QuantizedVectors, products: FloatArray, start: int) -> None:
    block = slice(start, start + _BLOCK_ROW_COUNT)
    # numkong releases the GIL.
    numkong.dot(vectors.quantized_values[block], query.quantized_values, out=products[block])
    products[block] *= vectors.scales[block] * query.scales
