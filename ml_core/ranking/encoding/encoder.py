"""Encode texts as unit vectors with a sentence encoder."""

import logging
import math
import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from ml_core.common.errors import UserError
from ml_core.common.progress import ProgressCallback, ignore_progress
from ml_core.ranking.array_utils import FloatArray, IntArray, normalize_l2
from ml_core.ranking.encoding import model_download
from ml_core.ranking.encoding.device_selector import CPU_DEVICE, DeviceSelector, StartCallback
from ml_core.ranking.encoding.student_model import StudentModel
from ml_core.ranking.encoding.transformer_model import TransformerModel
from ml_core.ranking.text.analyzer import STOP_WORDS, AnalyzedText, stem_word

# The sequence length that the default encoder was trained on.
MAX_PASSAGE_TOKENS = 128
# A longer query is subsampled evenly to bound the latency. BM25 still uses all of its words.
MAX_QUERY_TOKENS = 160
# Relative to the body's weight of 1.
HEADING_WEIGHT = 0.5

_CPU_BATCH_SIZE, _GPU_BATCH_SIZE = 32, 512
# For the body and heading of one search, the tokenizer's threads would cost more than they save.
_MAX_SERIAL_TEXT_COUNT = 2
_SPECIAL_TOKEN_COUNT = 2
_WORD_PATTERN = re.compile(r"\w[\w-]*")
_logger = logging.getLogger(__name__)


def extract_content_words(text: str) -> list[str]:
    """Return the first word with each stem, without stop words: 40% of the tokens, with equal accuracy."""
    word_by_stem: dict[str, str] = {}
    for word in _WORD_PATTERN.findall(text):
        if (lowercase_word := word.lower()) not in STOP_WORDS:
            word_by_stem.setdefault(stem_word(lowercase_word), word)
    return list(word_by_stem.values())


class SentenceEncoder:
    """The default encoder, or the one whose `model_download.CPU_MODEL_FILES` are in `model_directory`."""

    def __init__(
        self,
        model_directory: Path | None = None,
        progress: ProgressCallback = ignore_progress,
        *,
        use_gpu: bool = True,
    ) -> None:
        self.model_directory = model_directory or model_download.download_model_files(progress)
        try:
            model = (
                TransformerModel(model_directory) if model_directory else StudentModel(self.model_directory)
            )
            self.name, self.device_selector = model.name, DeviceSelector(model, use_gpu=use_gpu)
            self._load_tokenizer()
        # onnxruntime and tokenizers have no common exception type below Exception.
        except Exception as error:
            _logger.exception("The encoder could not be loaded.")
            raise UserError(
                "The encoder in {folder} cannot be read.", folder=str(self.model_directory)
            ) from error
        self.embedding_dimension = self.encode_texts(["thesis"]).shape[1]

    @property
    def device(self) -> str:
        """The device that encodes batches. A single search always runs on the CPU."""
        return self.device_selector.device

    @property
    def batch_size(self) -> int:
        """The number of documents to encode at once. It grows when a GPU becomes ready."""
        return _CPU_BATCH_SIZE if self.device == CPU_DEVICE else _GPU_BATCH_SIZE

    def _load_tokenizer(self) -> None:
        from tokenizers import Tokenizer

        self.tokenizer = Tokenizer.from_file(str(self.model_directory / model_download.TOKENIZER_FILE))
        self.tokenizer.no_truncation()
        self.tokenizer.no_padding()
        probe = self.tokenizer.encode("a")
        self._prefix_tokens = probe.ids[: probe.special_tokens_mask.index(0)]
        self._suffix_tokens = probe.ids[len(probe.ids) - probe.special_tokens_mask[::-1].index(0) :]

    def _tokenize_words(self, word_lists: list[list[str]]) -> list[list[int]]:
        texts = list(map(" ".join, word_lists))
        if len(texts) <= _MAX_SERIAL_TEXT_COUNT:
            return [self.tokenizer.encode(text, add_special_tokens=False).ids for text in texts]
        # One call tokenises on all cores. Text by text, it would take longer than encoding on a GPU.
        encodings = self.tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        return [encoding.ids for encoding in encodings]

    def tokenize_passages(self, text: str, max_tokens: int | None = None) -> list[IntArray]:
        """Split the content words of `text`, subsampled to `max_tokens`, into passages of equal length."""
        return self._tokenize_texts([text], max_tokens)[0]

    def _tokenize_texts(self, texts: Sequence[str], max_tokens: int | None) -> list[list[IntArray]]:
        word_lists = list(map(extract_content_words, texts))
        return [
            self._split_passages(words, tokens, max_tokens)
            for words, tokens in zip(word_lists, self._tokenize_words(word_lists), strict=True)
        ]

    def _split_passages(self, words: list[str], tokens: list[int], max_tokens: int | None) -> list[IntArray]:
        if max_tokens and len(tokens) > max_tokens:
            word_count = max(1, len(words) * max_tokens // len(tokens))
            word_indices = np.linspace(0, len(words) - 1, word_count, dtype=int)
            tokens = self._tokenize_words([[words[index] for index in word_indices]])[0][:max_tokens]
        if not tokens:
            return []
        passage_count = 1
        if len(tokens) > MAX_PASSAGE_TOKENS // 2:
            # An even number of passages balances the load on two cores.
            passage_count = 2 * math.ceil(len(tokens) / (2 * (MAX_PASSAGE_TOKENS - _SPECIAL_TOKEN_COUNT)))
        boundaries = [len(tokens) * index // passage_count for index in range(passage_count + 1)]
        return [
            np.array([*self._prefix_tokens, *tokens[start:end], *self._suffix_tokens], np.int64)
            for start, end in pairwise(boundaries)
        ]

    def encode_texts(
        self, texts: Sequence[str], max_tokens: int | None = None, on_started: StartCallback = None
    ) -> FloatArray:
        """Return the normalised mean of each text's passage embeddings, with shape (texts, dimensions).

        A text without content words yields a zero vector.
        """
        text_passages = self._tokenize_texts(texts, max_tokens)
        text_indices = [index for index, passages in enumerate(text_passages) for _ in passages]
        if not text_indices:
            return np.zeros((len(texts), self.embedding_dimension), np.float32)
        all_passages = [passage for passages in text_passages for passage in passages]
        passage_embeddings = normalize_l2(self.device_selector.encode_passages(all_passages, on_started))
        embedding_sums = np.zeros((len(texts), passage_embeddings.shape[1]), np.float32)
        encoded_indices, offsets = np.unique(text_indices, return_index=True)
        embedding_sums[encoded_indices] = np.add.reduceat(passage_embeddings, offsets)
        return normalize_l2(embedding_sums)

    def encode_documents(
        self, texts: Sequence[AnalyzedText], max_tokens: int | None = None, on_started: StartCallback = None
    ) -> FloatArray:
        """Return the normalised weighted sum of each body's and heading's embedding."""
        embeddings = self.encode_texts(
            [text.body for text in texts] + [text.heading for text in texts], max_tokens, on_started
        )
        return normalize_l2(embeddings[: len(texts)] + HEADING_WEIGHT * embeddings[len(texts) :])
