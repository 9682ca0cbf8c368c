"""Train word2vec, GloVe and fastText vectors on the pool's word co-occurrence matrix."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn.functional import softplus

from ml_core.common.errors import UserError
from ml_core.experiments import training_loop
from ml_core.experiments.context import ExperimentContext
from ml_core.experiments.readnext.word_vector_files import extract_character_ngrams
from ml_core.ranking.array_utils import FloatArray

_EMBEDDING_SIZE = 100
_WINDOW_SIZE = 5
_NEGATIVE_SAMPLE_COUNT = 5
_NOISE_EXPONENT = 0.75
_MIN_WORD_FREQUENCY = 3
_MIN_VOCABULARY_SIZE = 20
_MAX_VOCABULARY_SIZE = 12_000
_GLOVE_X_MAX = 10
_GLOVE_ALPHA = 0.75
_INITIAL_WEIGHT_STD = 0.1
_LEARNING_RATE = 0.02
_EPOCH_COUNT = 15
_BATCH_SIZE = 256


def build_cooccurrence_matrix(documents: Sequence[Sequence[int]], vocabulary_size: int) -> sparse.csr_array:
    """Return the symmetric word co-occurrence matrix, each occurrence weighted by 1 / distance."""
    padding = [-1] * _WINDOW_SIZE
    token_ids = np.array([word for document in documents for word in (*document, *padding)])
    counts = sparse.csr_array((vocabulary_size, vocabulary_size), dtype=np.float32)
    for distance in range(1, _WINDOW_SIZE + 1):
        left, right = token_ids[:-distance], token_ids[distance:]
        is_word_pair = (left >= 0) & (right >= 0)
        weights = np.full(is_word_pair.sum(), 1 / distance, np.float32)
        counts = counts + sparse.csr_array(
            (weights, (left[is_word_pair], right[is_word_pair])), (vocabulary_size, vocabulary_size)
        )
    return sparse.csr_array(counts + counts.T)


class SkipGram(nn.Module):
    """The word2vec skip-gram model. Its loss is the expected negative-sampling loss, without sampling."""

    def __init__(self, vocabulary: Sequence[str], frequencies: Tensor) -> None:
        super().__init__()
        indices_by_subword: dict[str, int] = {}
        self._subword_indices = [
            [
                indices_by_subword.setdefault(subword, len(indices_by_subword))
                for subword in self.get_subwords(word)
            ]
            for word in vocabulary
        ]
        self.input_embeddings = nn.EmbeddingBag(len(indices_by_subword), _EMBEDDING_SIZE)
        self.context_embeddings = nn.Linear(_EMBEDDING_SIZE, len(vocabulary))
        nn.init.normal_(self.input_embeddings.weight, std=_INITIAL_WEIGHT_STD)
        self.noise_distribution = nn.Buffer(
            _NEGATIVE_SAMPLE_COUNT * frequencies**_NOISE_EXPONENT / (frequencies**_NOISE_EXPONENT).sum()
        )

    @staticmethod
    def get_subwords(word: str) -> list[str]:
        return [f"<{word}>"]

    def forward(self, word_indices: Sequence[int]) -> Tensor:
        bags = [self._subword_indices[word] for word in word_indices]
        flat_indices, offsets = [index for bag in bags for index in bag], np.cumsum([0, *map(len, bags[:-1])])
        vectors: Tensor = self.input_embeddings(
            *(
                torch.tensor(values, device=self.noise_distribution.device)
                for values in (flat_indices, offsets)
            )
        )
        return vectors

    def compute_loss(self, word_indices: Sequence[int], counts: Tensor) -> Tensor:
        scores = self(word_indices) @ self.context_embeddings.weight.T
        row_sums = counts.sum(dim=1, keepdim=True)
        losses = counts * softplus(-scores) + row_sums * self.noise_distribution * softplus(scores)
        # The square root downweights frequent words, like subsampling in word2vec.
        damping = row_sums.clamp(min=1).sqrt()
        return (losses / damping).sum() / damping.sum()


class FastText(SkipGram):
    """A skip-gram model that embeds a word as the mean of its subword embeddings."""

    @staticmethod
    def get_subwords(word: str) -> list[str]:
        return list(dict.fromkeys([f"<{word}>", *extract_character_ngrams(word)]))


class GloVe(SkipGram):
    """The GloVe model: weighted least squares on the logarithm of the co-occurrence counts."""

    def __init__(self, vocabulary: Sequence[str], frequencies: Tensor) -> None:
        super().__init__(vocabulary, frequencies)
        self.bias = nn.Parameter(torch.zeros(len(vocabulary), 1))

    def compute_loss(self, word_indices: Sequence[int], counts: Tensor) -> Tensor:
        rows, columns = counts.nonzero(as_tuple=True)
        observed_counts = counts[rows, columns]
        predictions = (self.context_embeddings(self(word_indices)) + self.bias[word_indices])[rows, columns]
        weights = (observed_counts / _GLOVE_X_MAX).clamp(max=1) ** _GLOVE_ALPHA
        loss: Tensor = (weights * (predictions - observed_counts.log()).square()).sum() / len(word_indices)
        return loss


_MODEL_CLASSES = {"word2vec": SkipGram, "glove": GloVe, "fasttext": FastText}


def train_word_vectors(
    name: str, documents: Sequence[Sequence[str]], context: ExperimentContext
) -> dict[str, FloatArray]:
    """Train the model `name` and return a vector for each word with at least `_MIN_WORD_FREQUENCY` uses.

    Raises `UserError` if fewer than `_MIN_VOCABULARY_SIZE` words qualify.
    """
    word_counts = Counter(word for document in documents for word in document).most_common(
        _MAX_VOCABULARY_SIZE
    )
    word_frequencies = {word: count for word, count in word_counts if count >= _MIN_WORD_FREQUENCY}
    if len(word_frequencies) < _MIN_VOCABULARY_SIZE:
        raise UserError("The pool has too little text to learn word vectors from. Give a file of them.")
    indices_by_word = {word: index for index, word in enumerate(word_frequencies)}
    counts = build_cooccurrence_matrix(
        [[indices_by_word[word] for word in document if word in indices_by_word] for document in documents],
        len(indices_by_word),
    )
    torch.manual_seed(context.options.seed)
    model = _MODEL_CLASSES[name](
        list(indices_by_word), torch.tensor(list(word_frequencies.values()), dtype=torch.float32)
    )

    def compute_batch_loss(batch: list[int], _: np.random.Generator) -> Tensor:
        return model.compute_loss(
            batch, torch.from_numpy(counts[batch].toarray()).to(model.noise_distribution.device)
        )

    create_optimizer = partial(torch.optim.Adam, lr=_LEARNING_RATE)
    task = training_loop.TrainingTask(
        name=name,
        loss_function=compute_batch_loss,
        training_examples=range(len(indices_by_word)),
        optimizer_factory=create_optimizer,
        epoch_count=_EPOCH_COUNT,
        batch_size=_BATCH_SIZE,
    )
    training_loop.train_model(model, task, context)
    vectors = model(range(len(indices_by_word))).detach().cpu().numpy()
    # Subtract the frequency-weighted mean, which would otherwise make all abstracts similar.
    return dict(
        zip(
            indices_by_word,
            vectors - np.average(vectors, axis=0, weights=list(word_frequencies.values())),
            strict=True,
        )
    )
