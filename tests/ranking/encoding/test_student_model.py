import hashlib
import json

import numpy as np
import pytest

from ml_core.ranking.array_utils import normalize_l2
from ml_core.ranking.encoding import gpu_backends
from ml_core.ranking.encoding.encoder import SentenceEncoder
from ml_core.ranking.encoding.student_model import STUDENT_DIRECTORY, WEIGHTS_FILE, StudentModel
from ml_core.services.workspace import DEMO_POOL_PATH

TEXTS = [
    "Parsing with grammars",
    "Fatigue cracks in welded steel bridges grow under heavy traffic and cyclic loads",
    "Immune responses of dairy cattle to a new vaccine, measured on twelve farms over three winters",
]


@pytest.fixture(scope="module")
def encoder():
    return SentenceEncoder(use_gpu=False)


def compute_lowest_cosine(encoder, backend):
    passages = [encoder.tokenize_passages(text)[0] for text in reversed(TEXTS)]
    embeddings = normalize_l2(backend.encode_passages(passages))
    return (embeddings * encoder.encode_texts(TEXTS[::-1])).sum(axis=1).min()


def test_name_changes_with_weights():
    digest = hashlib.sha256((STUDENT_DIRECTORY / WEIGHTS_FILE).read_bytes()).hexdigest()
    assert (StudentModel.name, digest[:12]) == ("all-MiniLM-L6-v2, student 2", "25e102924b2c")


def test_encode_texts_approximates_teacher(encoder):
    expected = SentenceEncoder(encoder.model_directory, use_gpu=False).encode_texts(TEXTS)
    assert (encoder.encode_texts(TEXTS) * expected).sum(axis=1).min() > 0.75


def test_get_word_embeddings_equals_teachers_table(encoder):
    onnx = pytest.importorskip("onnx", reason="needs the train extra")
    initializers = onnx.load(encoder.model_directory / "model_quantized.onnx").graph.initializer
    arrays = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in initializers}
    codes, zero_point, scale = (
        arrays[f"embeddings.word_embeddings.weight_{part}"] for part in ("quantized", "zero_point", "scale")
    )
    expected = (codes.astype(np.float32) - zero_point) * scale
    assert np.allclose(StudentModel(encoder.model_directory).get_word_embeddings(), expected, atol=1e-6)


def test_load_float_function_matches_int8_on_padded_batch(encoder):
    function = StudentModel(encoder.model_directory).load_float_function("CPUExecutionProvider")
    assert compute_lowest_cosine(encoder, gpu_backends.GpuBackend("CPU", function)) > 0.99


def test_load_torch_function_matches_int8_on_padded_batch(encoder):
    pytest.importorskip("torch", reason="needs the train extra")
    function = StudentModel(encoder.model_directory).load_torch_function("cpu")
    assert compute_lowest_cosine(encoder, gpu_backends.GpuBackend("CPU", function)) > 0.99


def test_gpu_backend_matches_cpu(encoder):
    try:
        backend = gpu_backends.detect_gpu_backend()(StudentModel(encoder.model_directory))
    except Exception:
        pytest.skip("needs a GPU")
    assert compute_lowest_cosine(encoder, backend) > 0.99


def test_encode_texts_has_cosine_scale_of_teacher(encoder):
    works = map(json.loads, DEMO_POOL_PATH.read_text(encoding="utf-8").splitlines())
    abstracts = [work["abstract"] for work in works if work.get("abstract")][::4]

    def compute_neighbour_cosine(text_encoder):
        embeddings = text_encoder.encode_texts(abstracts)
        return np.sort(embeddings @ embeddings.T)[:, -4:-1].mean()

    expected = compute_neighbour_cosine(SentenceEncoder(encoder.model_directory, use_gpu=False))
    assert compute_neighbour_cosine(encoder) == pytest.approx(expected, abs=0.012)
