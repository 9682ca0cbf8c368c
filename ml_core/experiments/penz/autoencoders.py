"""Define two autoencoders whose 128-dimensional latent vector is the document embedding."""

from torch import Tensor, nn

from ml_core.experiments.penz.document_encoder import (
    DocumentBatch,
    DocumentEncoder,
    StackedLstm,
    compute_masked_mse,
)

_HIDDEN_SIZE = 448
_LATENT_SIZE = 128


class DenseAutoencoder(DocumentEncoder):
    """An autoencoder of the mean sentence embedding: 448, 128 and 448 units with tanh activations."""

    def __init__(self, embedding_size: int) -> None:
        super().__init__(embedding_size)
        self.encoder = nn.Sequential(
            nn.Linear(embedding_size, _HIDDEN_SIZE), nn.Tanh(), nn.Linear(_HIDDEN_SIZE, _LATENT_SIZE)
        )
        self.decoder = nn.Sequential(
            nn.Tanh(),
            nn.Linear(_LATENT_SIZE, _HIDDEN_SIZE),
            nn.Tanh(),
            nn.Linear(_HIDDEN_SIZE, embedding_size),
        )

    def embed_documents(self, documents: DocumentBatch) -> Tensor:
        latent_vectors: Tensor = self.encoder(documents.mean_embeddings)
        return latent_vectors

    def compute_loss(self, abstracts: DocumentBatch, profiles: DocumentBatch) -> Tensor:
        return nn.functional.mse_loss(
            self.decoder(self.embed_documents(abstracts)), abstracts.mean_embeddings
        )


class LstmAutoencoder(DocumentEncoder):
    """A sequence autoencoder: LSTM(448), LSTM(128) to encode; LSTM(128), LSTM(448), linear to decode.

    The decoder's input is the encoder's final state, repeated once per sentence.
    """

    def __init__(self, embedding_size: int) -> None:
        super().__init__(embedding_size)
        self.encoder = StackedLstm(embedding_size, _HIDDEN_SIZE, _LATENT_SIZE)
        self.decoder = nn.Sequential(
            StackedLstm(_LATENT_SIZE, _LATENT_SIZE, _HIDDEN_SIZE), nn.Linear(_HIDDEN_SIZE, embedding_size)
        )

    def embed_documents(self, documents: DocumentBatch) -> Tensor:
        return documents.select_last_states(self.encoder(documents.sentence_embeddings))

    def compute_loss(self, abstracts: DocumentBatch, profiles: DocumentBatch) -> Tensor:
        decoder_inputs = self.embed_documents(abstracts)[:, None].expand(
            -1, abstracts.sentence_embeddings.shape[1], -1
        )
        return compute_masked_mse(
            self.decoder(decoder_inputs), abstracts.sentence_embeddings, abstracts.sentence_mask
        )
