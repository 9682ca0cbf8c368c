"""Export a transformer to ONNX, so that the ranker can use it without torch."""

import logging
import warnings
from pathlib import Path
from typing import Any

import onnx
import torch
from onnxruntime.quantization.onnx_model import ONNXModel
from onnxruntime.quantization.onnx_quantizer import ONNXQuantizer
from onnxruntime.quantization.quant_utils import QuantizationMode, QuantType, add_infer_metadata
from onnxruntime.quantization.registry import IntegerOpsRegistry

from ml_core.common.errors import UserError
from ml_core.experiments import pretrained_models
from ml_core.ranking.encoding import model_download
from ml_core.ranking.encoding.encoder import SentenceEncoder

_OPSET_VERSION = 17
# Tolerates the quantisation error. A faulty export scores far lower.
_MIN_COSINE_SIMILARITY = 0.9
_PROBE_TEXTS = ("Graph colouring", "Fatigue cracks in welded steel bridges grow under heavy traffic. " * 6)

_logger = logging.getLogger(__name__)


class _HiddenStateModel(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: torch.Tensor, attention_mask: torch.Tensor) -> Any:
        return self.model(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state


def _quantize_to_int8(float_model_path: Path, output_path: Path) -> None:
    """Write the model at `float_model_path` to `output_path` with int8 weights and dynamic activations.

    This is `quantize_dynamic` with shape inference in memory. That function infers shapes through files,
    which fails on Windows if their path, and so the user's name, contains a non-ASCII character.
    """
    graph = ONNXModel(onnx.shape_inference.infer_shapes(onnx.load(float_model_path)))
    graph.replace_gemm_with_matmul()
    model = onnx.shape_inference.infer_shapes(graph.model)
    add_infer_metadata(model)
    quantizer = ONNXQuantizer(
        model,
        per_channel=True,
        # With the full range, int8 products overflow on CPUs without VNNI.
        reduce_range=True,
        mode=QuantizationMode.IntegerOps,
        # With `static=False`, the constructor would repeat the steps above through temporary files.
        static=True,
        weight_qType=QuantType.QInt8,
        activation_qType=QuantType.QUInt8,
        tensors_range=None,
        nodes_to_quantize=[],
        nodes_to_exclude=[],
        op_types_to_quantize=list(IntegerOpsRegistry),
        extra_options={"MatMulConstBOnly": True},
    )
    quantizer.static = False
    quantizer.quantize_model()
    quantizer.model.save_model_to_file(output_path)


def export_encoder(model: Any, output_directory: Path, model_name: str) -> None:
    """Write `model` to `output_directory` as safetensors, float32 ONNX (DirectML) and int8 ONNX (CPU).

    Raises `UserError` if the export fails or the int8 embeddings differ from those of torch.
    """
    model.save_pretrained(output_directory)
    input_names, token_ids = ["input_ids", "attention_mask"], torch.full((2, 9), 5)
    # The example mask needs a zero; otherwise tracing omits the masking operations.
    attention_mask = torch.ones_like(token_ids).index_put((torch.tensor(1), torch.tensor(8)), torch.tensor(0))
    unsupported_error = UserError(
        "The model {name} cannot serve as the encoder. Choose one like BERT.", name=model_name
    )
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                _HiddenStateModel(model).eval(),
                (token_ids, attention_mask),
                output_directory / model_download.FLOAT32_MODEL_FILE,
                input_names=input_names,
                output_names=["states"],
                dynamic_axes={
                    tensor_name: {0: "batch", 1: "tokens"} for tensor_name in (*input_names, "states")
                },
                opset_version=_OPSET_VERSION,
                dynamo=False,
            )
        _quantize_to_int8(
            output_directory / model_download.FLOAT32_MODEL_FILE,
            output_directory / model_download.INT8_MODEL_FILE,
        )
        encoder = SentenceEncoder(output_directory, use_gpu=False)
        with torch.no_grad():
            expected = pretrained_models.compute_mean_pooled_embeddings(
                model, [encoder.tokenize_passages(text)[0] for text in _PROBE_TEXTS]
            )
        similarities = torch.cosine_similarity(expected, torch.from_numpy(encoder.encode_texts(_PROBE_TEXTS)))
    # Tracing and onnxruntime raise arbitrary exception types for unsupported architectures.
    except Exception as error:
        _logger.exception("The encoder could not be exported.")
        raise error if isinstance(error, OSError) else unsupported_error from error
    finally:
        logging.disable(logging.NOTSET)
    if not similarities.min() >= _MIN_COSINE_SIMILARITY:
        raise unsupported_error
