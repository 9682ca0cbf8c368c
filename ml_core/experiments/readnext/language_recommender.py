"""Score candidates by the cosine similarity of abstract embeddings."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from ml_core.experiments.context import ExperimentContext
from ml_core.ranking.array_utils import FloatArray, normalize_l2

# A dense or sparse matrix with L2-normalized rows.
DocumentVectors = Any


class DocumentVectorizer(Protocol):
    """A callable that embeds abstracts, constructed from a model name, a context and training abstracts."""

    def __call__(self, abstracts: Sequence[str], *, is_public: bool) -> DocumentVectors: ...


def compute_cosine_similarities(queries: DocumentVectors, candidates: DocumentVectors) -> FloatArray:
    """Return the cosine similarities, of shape (queries, candidates)."""
    dot_products = queries @ candidates.T
    return np.asarray(
        dot_products if isinstance(dot_products, np.ndarray) else dot_products.toarray(), np.float32
    )


class TransformerVectorizer:
    """A vectorizer that mean-pools the last hidden layer of a transformer."""

    def __init__(self, name: str, context: ExperimentContext, training_abstracts: Sequence[str]) -> None:
        self._embedder, self._progress = context.create_embedder(name), context.progress

    def __call__(self, abstracts: Sequence[str], *, is_public: bool) -> FloatArray:
        return normalize_l2(self._embedder(abstracts, self._progress, is_public=is_public))
