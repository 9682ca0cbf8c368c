"""Train or load a document encoder on top of a sentence model, and rank profiles with it."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from safetensors.torch import load, save

from ml_core.experiments import registry, training_loop
from ml_core.experiments.context import ExperimentContext
from ml_core.experiments.penz.dataset import LabeledAbstract, ProfileCorpus, Sentences, sample_negative_index
from ml_core.experiments.penz.document_encoder import DocumentBatch, DocumentEncoder
from ml_core.experiments.pretrained_models import get_torch_device
from ml_core.ranking.array_utils import FloatArray

DEFAULT_EPOCH_COUNT = 50
# Penz (2021) does not specify a batch size.
_TRAINING_BATCH_SIZE = 16
_EMBEDDING_BATCH_SIZE = 64


class NeuralRanker:
    """A `ProfileRanker` that loads its weights from the run directory, or trains and saves them.

    `example_splits` holds the training examples and the validation examples.
    """

    def __init__(
        self,
        name: str,
        context: ExperimentContext,
        profiles: ProfileCorpus,
        example_splits: Sequence[Sequence[LabeledAbstract]],
    ) -> None:
        method = registry.get_method_spec(name)
        self._context, self._embedder = context, context.create_embedder(method.sentence_model)
        self._profile_sentence_embeddings = self._embed_sentences(profiles.profile_sentences, is_public=True)
        torch.manual_seed(context.options.seed)
        embedding_size = self._embedder.checkpoint.embedding_dimension
        self.network: DocumentEncoder = registry.import_model_class(method.model)(embedding_size)
        weights_path = context.run_directory / f"{name}.safetensors"
        if weights_path.exists():
            self.network.load_state_dict(load(weights_path.read_bytes()))
        elif self.network.state_dict():
            self._train_network(name, *example_splits)
            weights_path.write_bytes(
                save({key: tensor.cpu().clone() for key, tensor in self.network.state_dict().items()})
            )
        self.network.to(get_torch_device()).eval()
        self._profile_embeddings = self._embed_in_batches(
            self.network.embed_profiles, self._profile_sentence_embeddings
        )

    def _embed_sentences(self, documents: Sequence[Sentences], *, is_public: bool) -> list[FloatArray]:
        sentences = [sentence for document in documents for sentence in document]
        vectors = self._embedder(sentences, self._context.progress, is_public=is_public)
        return np.split(vectors, np.cumsum([len(document) for document in documents])[:-1])

    def _train_network(
        self,
        name: str,
        training_examples: Sequence[LabeledAbstract],
        validation_examples: Sequence[LabeledAbstract],
    ) -> None:
        examples = [*training_examples, *validation_examples]
        abstracts = self._embed_sentences([example.sentences for example in examples], is_public=True)

        def compute_batch_loss(batch: list[int], rng: np.random.Generator) -> torch.Tensor:
            positive_indices = [
                int(rng.choice(examples[example_index].supervisor_indices)) for example_index in batch
            ]
            negative_indices = [
                sample_negative_index(profile_index, len(self._profile_sentence_embeddings), rng)
                for profile_index in positive_indices
            ]
            return self.network.compute_loss(
                DocumentBatch.from_embeddings(
                    [abstracts[example_index] for example_index in batch], get_torch_device()
                ),
                DocumentBatch.from_embeddings(
                    [
                        self._profile_sentence_embeddings[profile_index]
                        for profile_index in positive_indices + negative_indices
                    ],
                    get_torch_device(),
                ),
            )

        task = training_loop.TrainingTask(
            name=name,
            loss_function=compute_batch_loss,
            training_examples=range(len(training_examples)),
            validation_examples=range(len(training_examples), len(examples)),
            optimizer_factory=torch.optim.Adadelta,
            epoch_count=DEFAULT_EPOCH_COUNT,
            batch_size=_TRAINING_BATCH_SIZE,
        )
        training_loop.train_model(self.network, task, self._context)

    @staticmethod
    def _embed_in_batches(
        embed_batch: Callable[[DocumentBatch], torch.Tensor], documents: Sequence[FloatArray]
    ) -> torch.Tensor:
        batch_offsets = range(0, len(documents), _EMBEDDING_BATCH_SIZE)
        with torch.no_grad():
            return torch.cat(
                [
                    embed_batch(
                        DocumentBatch.from_embeddings(
                            documents[offset : offset + _EMBEDDING_BATCH_SIZE], get_torch_device()
                        )
                    )
                    for offset in batch_offsets
                ]
            )

    def __call__(self, abstracts: Sequence[Sentences], *, is_public: bool) -> FloatArray:
        abstract_embeddings = self._embed_in_batches(
            self.network.embed_documents, self._embed_sentences(abstracts, is_public=is_public)
        )
        return (
            torch.stack(
                [
                    self.network.compute_similarity(embedding, self._profile_embeddings)
                    for embedding in abstract_embeddings
                ]
            )
            .cpu()
            .numpy()
        )
