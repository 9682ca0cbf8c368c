"""Compute and cache text embeddings with the studies' transformers."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from ml_core.common.errors import UserError
from ml_core.common.messages import Message
from ml_core.common.progress import ProgressCallback, ignore_progress
from ml_core.experiments import optional_dependencies
from ml_core.ranking.array_utils import FloatArray, normalize_l2
from ml_core.ranking.encoding.embedding_cache import EmbeddingCache
from ml_core.ranking.text.analyzer import hash_string
from ml_core.services.workspace import Workspace

_CHUNK_CHARACTERS = 16_000
_MAX_LOADED_TRANSFORMERS = 2


@dataclass(frozen=True, slots=True)
class ModelCheckpoint:
    """A model's hub name or directory, with its truncation length and output size."""

    name_or_path: str
    max_tokens: int = 512
    embedding_dimension: int = 768

    def load_local_config(self, model_directory: str) -> ModelCheckpoint:
        """Return this checkpoint with the path and embedding dimension of the model in `model_directory`."""
        try:
            config = json.loads((Path(model_directory) / "config.json").read_bytes())
            embedding_dimension = next(
                config[key] for key in ("hidden_size", "n_embd", "d_model") if key in config
            )
        except (OSError, ValueError, TypeError, StopIteration) as error:
            raise UserError("There is no model in the folder {folder}.", folder=model_directory) from error
        return ModelCheckpoint(model_directory, self.max_tokens, embedding_dimension)


MODEL_CHECKPOINTS = {
    "bert": ModelCheckpoint("google-bert/bert-base-uncased"),
    "gpt2": ModelCheckpoint("openai-community/gpt2"),
    "xlnet": ModelCheckpoint("xlnet/xlnet-base-cased"),
    "scibert": ModelCheckpoint("allenai/scibert_scivocab_uncased"),
    "longformer": ModelCheckpoint("allenai/longformer-base-4096", 4096),
}


def _load_transformer(checkpoint: ModelCheckpoint) -> Callable[[Sequence[str]], FloatArray]:
    optional_dependencies.require_training_dependencies()
    from ml_core.experiments.pretrained_models import TransformerEmbedder

    return TransformerEmbedder(checkpoint.name_or_path, checkpoint.max_tokens)


class _TransformerCache:
    """The most recently used transformers of one workspace."""

    def __init__(self) -> None:
        self.get_transformer = lru_cache(maxsize=_MAX_LOADED_TRANSFORMERS)(_load_transformer)


class CachedEmbedder:
    """Embeds texts with one checkpoint. The model is loaded on the first cache miss."""

    def __init__(self, checkpoint: ModelCheckpoint, workspace: Workspace) -> None:
        self.checkpoint = checkpoint
        self._cache = EmbeddingCache(workspace.data_directory / "cache" / "lab-vectors.sqlite")
        self._transformers = workspace.get_cache(_TransformerCache)

    def __call__(
        self, texts: Sequence[str], progress: ProgressCallback = ignore_progress, *, is_public: bool
    ) -> FloatArray:
        """Return embeddings of shape (len(texts), embedding_dimension).

        They are cached only if `is_public` is set, after each chunk, so that cancelling loses no finished
        chunk.
        """
        unique_texts = sorted(set(texts), key=len)
        cache_keys = np.array(
            [hash_string(f"{self.checkpoint.name_or_path}\0{text}") for text in unique_texts], np.uint64
        )
        # The cache stores unit vectors. Appending a coordinate of 1 before normalising preserves the norm.
        augmented = np.zeros((len(unique_texts), self.checkpoint.embedding_dimension + 1), np.float32)
        for index, embedding in self._cache.read_embeddings(cache_keys, augmented.shape[1]):
            augmented[index] = embedding
        missing_indices = np.flatnonzero(augmented[:, -1] == 0)
        character_offsets = np.cumsum([len(unique_texts[index]) for index in missing_indices], dtype=np.int64)
        for chunk_id in np.unique(character_offsets // _CHUNK_CHARACTERS):
            is_in_chunk = character_offsets // _CHUNK_CHARACTERS == chunk_id
            step = Message("Computing vectors with {model}", model=self.checkpoint.name_or_path)
            progress(step, int(character_offsets[is_in_chunk][0]), int(character_offsets[-1]))
            batch_indices = missing_indices[is_in_chunk]
            transformer = self._transformers.get_transformer(self.checkpoint)
            embeddings = transformer([unique_texts[index] for index in batch_indices])
            augmented[batch_indices] = normalize_l2(
                np.pad(embeddings, ((0, 0), (0, 1)), constant_values=1)
            ).astype(np.float16)
            if is_public:
                self._cache.write_embeddings(cache_keys[batch_indices], augmented[batch_indices])
        index_by_text = {text: index for index, text in enumerate(unique_texts)}
        return (augmented[:, :-1] / augmented[:, -1:])[[index_by_text[text] for text in texts]]
