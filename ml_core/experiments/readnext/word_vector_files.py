"""Read word vectors in text format (GloVe, word2vec, fastText .vec), word2vec binary or fastText binary."""

import codecs
import gzip
import struct
import zlib
from collections.abc import Callable, Collection, Iterator
from functools import partial
from io import BufferedIOBase
from itertools import chain
from pathlib import Path

import numpy as np

from ml_core.common.errors import UserError
from ml_core.common.messages import Message
from ml_core.common.progress import ProgressCallback
from ml_core.ranking.array_utils import FloatArray

# The files are sorted by descending frequency. This many leading words are loaded for new submissions, in
# addition to the pool's vocabulary.
_FREQUENT_WORD_COUNT = 50_000
_MAX_DIMENSIONS = 4096
_MAX_WORD_BYTES = 4096
_MAX_LINE_BYTES = 1 << 17
_PROGRESS_INTERVAL = 10_000
_FNV_OFFSET_BASIS = 2166136261
_FNV_PRIME = 16777619
_FASTTEXT_MAGIC = struct.pack("<i", 793712314)

# Pairs of a word and a function that parses its vector lazily, because most vectors are not needed.
WordVectorEntries = Iterator[tuple[bytes, Callable[[], FloatArray]]]


def read_word_vectors(
    path: Path, required_words: Collection[str], progress: ProgressCallback
) -> dict[str, FloatArray]:
    """Return the vectors of `required_words` and of the most frequent words, keyed in lower case.

    `path` may be gzip-compressed. Raises `UserError` if its format is not supported.
    """
    vectors_by_word: dict[str, FloatArray] = {}
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            for entry_index, (encoded_word, load_vector) in enumerate(_read_entries(file, path)):
                if entry_index % _PROGRESS_INTERVAL == 0:
                    progress(Message("Reading word vectors"), entry_index, 0)
                word = encoded_word.decode(errors="replace")
                lowercase_word = word.lower()
                is_needed = lowercase_word in required_words or (
                    entry_index < _FREQUENT_WORD_COUNT and word.isalpha()
                )
                # A capitalized entry is used only if the file has no lower-case entry for the word.
                if is_needed and (word == lowercase_word or lowercase_word not in vectors_by_word):
                    vectors_by_word[lowercase_word] = load_vector()
        if not (vectors_by_word and np.isfinite(np.array(list(vectors_by_word.values()))).all()):
            raise ValueError("The file contains no vectors, or non-finite values.")
    except (ValueError, EOFError, struct.error, gzip.BadGzipFile, zlib.error) as error:
        raise UserError(
            "{file} holds no word vectors in the format of word2vec, GloVe or fastText.", file=path.name
        ) from error
    return vectors_by_word


def _read_entries(file: BufferedIOBase, path: Path) -> WordVectorEntries:
    if file.read(len(_FASTTEXT_MAGIC)) == _FASTTEXT_MAGIC:
        return _read_fasttext_entries(file, path)
    file.seek(0)
    lines = iter(partial(file.readline, _MAX_LINE_BYTES), b"")
    first_line = next(lines, b"").removeprefix(codecs.BOM_UTF8)
    header_fields = first_line.split()
    has_header = len(header_fields) == 2 and all(map(bytes.isdigit, header_fields))
    dimensions = int(header_fields[1]) if has_header else len(header_fields) - 1
    if not 0 < dimensions <= _MAX_DIMENSIONS:
        raise ValueError(f"{dimensions=} is outside the range 1 to {_MAX_DIMENSIONS}.")
    if has_header and ".bin" in map(str.lower, path.suffixes):
        return _read_binary_entries(file, int(header_fields[0]), dimensions)
    return _read_text_entries(lines if has_header else chain([first_line], lines), dimensions)


def _read_text_entries(lines: Iterator[bytes], dimensions: int) -> WordVectorEntries:
    def parse_vector(line: bytes) -> FloatArray:
        return np.array(line.split()[1:], np.float32)

    for line in filter(bytes.strip, lines):
        word, *value_fields = line.split(maxsplit=2)
        # Skip the few tokens that contain spaces, which occur in GloVe's largest file.
        if value_fields and value_fields[0][-1:].isdigit():
            yield word, partial(parse_vector, line)


def _read_until(file: BufferedIOBase, delimiter: bytes) -> bytes:
    word = b""
    while (byte := file.read(1)) != delimiter:
        if not byte or len(word) > _MAX_WORD_BYTES:
            raise EOFError(f"No {delimiter=} within {_MAX_WORD_BYTES} bytes or before the end of the file.")
        word += byte
    return word


def _read_binary_entries(file: BufferedIOBase, word_count: int, dimensions: int) -> WordVectorEntries:
    for _ in range(word_count):
        word = _read_until(file, b" ").lstrip(b"\n")
        yield word, partial(np.ndarray.copy, np.frombuffer(file.read(4 * dimensions), "<f4", dimensions))


def extract_character_ngrams(word: str, min_length: int = 3, max_length: int = 6) -> list[str]:
    """Return the fastText character n-grams of `word`, including the boundary markers < and >."""
    padded_word = f"<{word}>"
    sizes = range(max(min_length, 1), min(max_length, len(padded_word)) + 1)
    subwords = (
        padded_word[offset : offset + size] for size in sizes for offset in range(len(padded_word) - size + 1)
    )
    return [ngram for ngram in subwords if ngram not in "<>"]


def _hash_ngram(ngram: str) -> int:
    """Return fastText's 32-bit FNV-1a hash of `ngram`, which sign-extends each byte."""
    hash_value = _FNV_OFFSET_BASIS
    for byte in memoryview(ngram.encode()).cast("b"):
        hash_value = (hash_value ^ byte) * _FNV_PRIME & 0xFFFFFFFF
    return hash_value


def _read_fasttext_entries(file: BufferedIOBase, path: Path) -> WordVectorEntries:
    def read_struct(struct_format: str) -> tuple[int, ...]:
        return struct.unpack(struct_format, file.read(struct.calcsize(struct_format)))

    _, dimensions, *_, bucket_count, min_length, max_length, _ = read_struct("<13i8x")
    entry_count, word_count, _, _, pruned_index_size = read_struct("<3i2q")
    encoded_words = [(_read_until(file, b"\0"), file.read(9))[0] for _ in range(entry_count)][:word_count]
    is_quantized, row_count, _ = read_struct("<?2q")
    if is_quantized or pruned_index_size > 0 or row_count != word_count + bucket_count:
        raise ValueError(f"Unsupported fastText model: {is_quantized=}, {pruned_index_size=}, {row_count=}.")
    if path.suffix.lower() == ".gz":
        raise UserError("Unpack {file} first: a fastText model cannot be read packed.", file=path.name)
    matrix = np.memmap(path, "<f4", "r", file.tell(), (row_count, dimensions))

    def load_vector(word_index: int) -> FloatArray:
        subwords = (
            extract_character_ngrams(
                encoded_words[word_index].decode(errors="replace"), min_length, max_length
            )
            if bucket_count
            else []
        )
        return np.array(
            matrix[
                [word_index, *(word_count + _hash_ngram(ngram) % bucket_count for ngram in subwords)]
            ].mean(axis=0)
        )

    return ((word, partial(load_vector, word_index)) for word_index, word in enumerate(encoded_words))
