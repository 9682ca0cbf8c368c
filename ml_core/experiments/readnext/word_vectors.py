"""Embed an abstract as the mean of its word2vec, GloVe or fastText word vectors."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ml_core.experiments import optional_dependencies, preprocessing
from ml_core.experiments.context import ExperimentContext
from ml_core.experiments.readnext import word_vector_files
from ml_core.ranking.array_utils import FloatArray, normalize_l2
from ml_core.ranking.text.analyzer import STOP_WORDS


def tokenize_words(abstract: str) -> list[str]:
    """Return the lower-case alphabetic words of `abstract`, without stop words."""
    tokens = re.findall(r"[^\W_]{2,}", abstract.lower())
    return [word for word in tokens if word.isalpha() and word not in STOP_WORDS]


class MeanWordVectorizer:
    """A vectorizer with word vectors from the file in `options.sources`, or else trained on the pool."""

    def __init__(self, name: str, context: ExperimentContext, training_abstracts: Sequence[str]) -> None:
        cache_path = context.run_directory / f"{name}.npz"
        if not cache_path.exists():
            if source_path := context.options.model_paths.get(name):
                required_words = {
                    word
                    for pool_work in context.works
                    for word in tokenize_words(preprocessing.get_english_abstract(pool_work.work))
                }
                vectors_by_word = word_vector_files.read_word_vectors(
                    Path(source_path), required_words, context.progress
                )
            else:
                optional_dependencies.require_training_dependencies()
                from ml_core.experiments.readnext.word_vector_training import train_word_vectors

                vectors_by_word = train_word_vectors(
                    name, [tokenize_words(abstract) for abstract in training_abstracts], context
                )
            encoded_words = np.frombuffer("\n".join(vectors_by_word).encode(), np.uint8)
            np.savez(
                cache_path, words=encoded_words, vectors=np.array(list(vectors_by_word.values()), np.float16)
            )
        with np.load(cache_path) as archive:
            self._indices_by_word = {
                word: index for index, word in enumerate(archive["words"].tobytes().decode().split("\n"))
            }
            self._vectors = archive["vectors"].astype(np.float32)

    def __call__(self, abstracts: Sequence[str], *, is_public: bool) -> FloatArray:
        indices_per_abstract = (
            [self._indices_by_word[word] for word in tokenize_words(text) if word in self._indices_by_word]
            for text in abstracts
        )
        return normalize_l2(
            np.array([self._vectors[word_indices].sum(axis=0) for word_indices in indices_per_abstract])
        )
