"""Define encoders trained with binary cross-entropy on one positive and one negative pair per abstract."""

import torch
from torch import Tensor

from ml_core.experiments.penz.document_encoder import DocumentBatch, DocumentEncoder, StackedLstm

_HIDDEN_SIZE = 448
_MIN_PROBABILITY = 1e-7


class SiameseAngular(DocumentEncoder):
    """A Siamese network with angular similarity: abstracts and profiles share one two-layer LSTM tower."""

    def __init__(self, embedding_size: int) -> None:
        super().__init__(embedding_size)
        self.tower = StackedLstm(embedding_size, _HIDDEN_SIZE, _HIDDEN_SIZE)

    def embed_documents(self, documents: DocumentBatch) -> Tensor:
        return documents.select_last_states(self.tower(documents.sentence_embeddings))

    def compute_log_probability(self, abstracts: Tensor, profiles: Tensor) -> Tensor:
        return self.compute_similarity(abstracts, profiles).clamp(min=_MIN_PROBABILITY).log()

    def compute_loss(self, abstracts: DocumentBatch, profiles: DocumentBatch) -> Tensor:
        paired_profiles = torch.unflatten(self.embed_profiles(profiles), 0, (2, -1))
        positive_log_probability, negative_log_probability = self.compute_log_probability(
            self.embed_documents(abstracts), paired_profiles
        )
        negative_log_complement = (-torch.expm1(negative_log_probability)).clamp(min=_MIN_PROBABILITY).log()
        loss: Tensor = -(positive_log_probability + negative_log_complement).mean() / 2
        return loss


class SiameseManhattan(SiameseAngular):
    """A Siamese network with similarity exp(−L1), ranked and trained in log space to avoid underflow."""

    def compute_similarity(self, abstracts: Tensor, profiles: Tensor) -> Tensor:
        return -(abstracts - profiles).abs().sum(dim=-1)

    def compute_log_probability(self, abstracts: Tensor, profiles: Tensor) -> Tensor:
        return self.compute_similarity(abstracts, profiles)


class DualEncoder(SiameseAngular):
    """A dual encoder with a separate tower for the profiles."""

    def __init__(self, embedding_size: int) -> None:
        super().__init__(embedding_size)
        self.profile_tower = StackedLstm(embedding_size, _HIDDEN_SIZE, _HIDDEN_SIZE)

    def embed_profiles(self, documents: DocumentBatch) -> Tensor:
        return documents.select_last_states(self.profile_tower(documents.sentence_embeddings))
