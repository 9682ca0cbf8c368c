"""Define an LSTM that is trained to predict the next sentence embedding."""

from torch import Tensor, nn

from ml_core.experiments.penz.document_encoder import (
    DocumentBatch,
    DocumentEncoder,
    StackedLstm,
    compute_masked_mse,
)

_HIDDEN_SIZE = 512


class ManyToManyLstm(DocumentEncoder):
    """Two LSTM layers and a linear-tanh-linear output. The document embedding is the final hidden state."""

    def __init__(self, embedding_size: int) -> None:
        super().__init__(embedding_size)
        self.recurrent = StackedLstm(embedding_size, _HIDDEN_SIZE, _HIDDEN_SIZE)
        # The output has no tanh activation, because sentence embeddings exceed the range [-1, 1].
        self.output = nn.Sequential(
            nn.Linear(_HIDDEN_SIZE, _HIDDEN_SIZE), nn.Tanh(), nn.Linear(_HIDDEN_SIZE, embedding_size)
        )

    def embed_documents(self, documents: DocumentBatch) -> Tensor:
        return documents.select_last_states(self.recurrent(documents.sentence_embeddings))

    def compute_loss(self, abstracts: DocumentBatch, profiles: DocumentBatch) -> Tensor:
        predictions = self.output(self.recurrent(abstracts.sentence_embeddings))
        return compute_masked_mse(
            predictions[:, :-1], abstracts.sentence_embeddings[:, 1:], abstracts.sentence_mask[:, 1:]
        )
