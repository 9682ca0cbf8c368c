"""Define the base encoder and the layers and metrics shared by the neural models of Penz (2021)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn

from ml_core.ranking.array_utils import FloatArray


@dataclass(frozen=True)
class DocumentBatch:
    """A zero-padded batch of sentence embeddings of shape (documents, sentences, dimensions)."""

    sentence_embeddings: Tensor
    sentence_counts: Tensor

    @classmethod
    def from_embeddings(cls, documents: Sequence[FloatArray], device: torch.device) -> DocumentBatch:
        padded = nn.utils.rnn.pad_sequence(
            [torch.from_numpy(document) for document in documents], batch_first=True
        )
        return cls(padded.to(device), torch.tensor([len(document) for document in documents], device=device))

    @property
    def sentence_mask(self) -> Tensor:
        return (
            torch.arange(self.sentence_embeddings.shape[1], device=self.sentence_counts.device)
            < self.sentence_counts[:, None]
        )

    @property
    def mean_embeddings(self) -> Tensor:
        return self.sentence_embeddings.sum(dim=1) / self.sentence_counts[:, None]

    def select_last_states(self, states: Tensor) -> Tensor:
        """Return each document's state at its last sentence, which trailing padding does not affect."""
        return states[torch.arange(len(states)), self.sentence_counts - 1]


class StackedLstm(nn.Module):
    """Stacked LSTM layers that output the top layer's hidden state at every time step."""

    def __init__(self, *layer_sizes: int) -> None:
        super().__init__()
        size_pairs = pairwise(layer_sizes)
        self.layers = nn.ModuleList(
            nn.LSTM(input_size, output_size, batch_first=True) for input_size, output_size in size_pairs
        )

    def forward(self, states: Tensor) -> Tensor:
        for layer in self.layers:
            states, _ = layer(states)
        return states


def compute_angular_similarity(left: Tensor, right: Tensor) -> Tensor:
    """Return 1 − arccos(cosine similarity) / π along the last axis.

    Uses the half-angle formula, whose gradient is finite at a cosine of ±1.
    """
    left, right = (nn.functional.normalize(vectors, dim=-1) for vectors in (left, right))
    difference_norm, sum_norm = (
        torch.linalg.vector_norm(vectors, dim=-1) for vectors in (left - right, left + right)
    )
    return 1 - 2 * torch.atan2(difference_norm, sum_norm) / torch.pi


def compute_masked_mse(predictions: Tensor, targets: Tensor, mask: Tensor) -> Tensor:
    """Return the mean squared error over the time steps where `mask` is True."""
    return ((predictions - targets).square().mean(dim=-1) * mask).sum() / mask.sum().clamp(min=1)


class DocumentEncoder(nn.Module):
    """The base encoder, which embeds documents and compares abstracts with profiles.

    Without subclassing, it is the untrained "base embeddings" model: the mean sentence embedding.
    """

    def __init__(self, embedding_size: int) -> None:
        super().__init__()

    def embed_documents(self, documents: DocumentBatch) -> Tensor:
        return documents.mean_embeddings

    def embed_profiles(self, documents: DocumentBatch) -> Tensor:
        return self.embed_documents(documents)

    def compute_similarity(self, abstracts: Tensor, profiles: Tensor) -> Tensor:
        return compute_angular_similarity(abstracts, profiles)

    def compute_loss(self, abstracts: DocumentBatch, profiles: DocumentBatch) -> Tensor:
        """Return the batch loss. `profiles` holds a positive per abstract, then a negative for each."""
        raise NotImplementedError(f"{type(self).__name__} has no trainable parameters and defines no loss.")
