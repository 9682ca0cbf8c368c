"""Load the default encoder: the bundled student layers, on the downloaded teacher's word embeddings."""

from pathlib import Path

import numpy as np

from ml_core.common.paths import RESOURCE_DIRECTORY
from ml_core.ranking.array_utils import BoolArray, FloatArray, IntArray
from ml_core.ranking.encoding import model_download
from ml_core.ranking.encoding.encoder_model import CPU_PROVIDER, BatchFunction, create_session

STUDENT_DIRECTORY = RESOURCE_DIRECTORY / "encoder"
WEIGHTS_FILE = "weights.safetensors"
INT8_GRAPH_FILE = "int8.onnx"
FLOAT_GRAPH_FILE = "float32.onnx"
EMBEDDINGS_INPUT, MASK_INPUT = "word_embeddings", "mask"

# The quantised word embeddings inside the teacher's int8 file, whose checksum is pinned.
_EMBEDDINGS_OFFSET = 288_599
_EMBEDDINGS_SHAPE = (30_522, 384)
_EMBEDDINGS_SCALE = np.float32(0.00823059)
_EMBEDDINGS_ZERO_POINT = np.float32(128)


class StudentModel:
    """The `EncoderModel` of the student in `student_directory`."""

    # Increment the number whenever the weights change, so that pools are encoded again.
    name = f"{model_download.DEFAULT_MODEL_NAME}, student 2"

    def __init__(self, teacher_directory: Path, student_directory: Path = STUDENT_DIRECTORY) -> None:
        self._directory = student_directory
        self._embedding_codes = np.fromfile(
            teacher_directory / model_download.INT8_MODEL_FILE,
            np.uint8,
            np.prod(_EMBEDDINGS_SHAPE),
            offset=_EMBEDDINGS_OFFSET,
        ).reshape(_EMBEDDINGS_SHAPE)

    def get_word_embeddings(self, tokens: IntArray | slice = np.s_[:]) -> FloatArray:
        """Return the float32 embedding of each of `tokens`; by default, of the whole vocabulary."""
        embeddings: FloatArray = (self._embedding_codes[tokens] - _EMBEDDINGS_ZERO_POINT) * _EMBEDDINGS_SCALE
        return embeddings

    def load_int8_function(self) -> BatchFunction:
        return self._load_graph(INT8_GRAPH_FILE, CPU_PROVIDER)

    def load_float_function(self, provider: str) -> BatchFunction:
        return self._load_graph(FLOAT_GRAPH_FILE, provider)

    def _load_graph(self, file_name: str, provider: str) -> BatchFunction:
        from safetensors.numpy import load

        weights = load((self._directory / WEIGHTS_FILE).read_bytes())
        session = create_session((self._directory / file_name).read_bytes(), provider, weights)

        def encode_batch(tokens: IntArray, mask: BoolArray) -> FloatArray:
            inputs = {EMBEDDINGS_INPUT: self.get_word_embeddings(tokens), MASK_INPUT: mask.astype(np.int32)}
            embeddings: FloatArray = session.run(None, inputs)[0]
            return embeddings

        return encode_batch

    def load_torch_function(self, device: str) -> BatchFunction:
        from ml_core.ranking.encoding import torch_functions

        weights_path = self._directory / WEIGHTS_FILE
        return torch_functions.load_student_function(weights_path, self.get_word_embeddings(), device)
