"""Write the student's int8 weights, and two ONNX graphs that get those weights when they are loaded."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import onnx
import torch
from onnx import TensorProto, helper
from safetensors.torch import save
from torch import Tensor

from ml_core.ranking.encoding import student_model
from ml_core.ranking.encoding.student_network import (
    HEAD_COUNT,
    HIDDEN_SIZE,
    NORM_EPSILON,
    SCALE_SUFFIX,
    StudentNetwork,
)

# With the full int8 range, products overflow on CPUs without VNNI.
_MAX_WEIGHT = 63
_OPSET_VERSION, _IR_VERSION = 17, 8
_FUSED_DOMAIN = "com.microsoft"
_FUSED_OPERATORS = ("Attention", "QAttention", "DynamicQuantizeMatMul", "Gelu")


def quantize_matrix(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Return `weight`, shape (outputs, inputs), as int8 of shape (inputs, outputs), and its scales."""
    matrix = weight.T.contiguous()
    scales = matrix.abs().amax(0) / _MAX_WEIGHT
    return (matrix / scales).round().to(torch.int8), scales


def quantize_parameters(network: StudentNetwork) -> dict[str, Tensor]:
    """Return the tensors of the weights file: each matrix in int8 with a scale for each output."""
    tensors = {}
    for name, parameter in network.state_dict().items():
        tensors[name] = parameter.cpu()
        if name.endswith(".weight") and parameter.ndim == 2:
            tensors[name], tensors[name + SCALE_SUFFIX] = quantize_matrix(tensors[name])
    return tensors


class _GraphBuilder:
    """Builds the network of `student_network` with the mean over the tokens as its output.

    The int8 graph takes one passage, so its attention has no mask. The float graph takes a padded batch.
    """

    def __init__(self, tensors: Mapping[str, Tensor], *, is_int8: bool) -> None:
        self._tensors, self._is_int8 = tensors, is_int8
        self._nodes: list[Any] = []

    def _add_node(self, operator: str, *inputs: str, output_count: int = 1, **attributes: Any) -> str:
        """Append a node and return the name of its first output. The others end in "/1", "/2" and so on."""
        name = f"{operator}_{len(self._nodes)}"
        outputs = [name, *(f"{name}/{index}" for index in range(1, output_count))]
        domain = _FUSED_DOMAIN if operator in _FUSED_OPERATORS else ""
        self._nodes.append(helper.make_node(operator, inputs, outputs, domain=domain, **attributes))
        return name

    def _add_float_matrix(self, module: str) -> str:
        matrix = self._add_node("Cast", f"{module}.weight", to=TensorProto.FLOAT)
        return self._add_node("Mul", matrix, f"{module}.weight{SCALE_SUFFIX}")

    def _add_float_linear(self, module: str, states: str) -> str:
        product = self._add_node("MatMul", states, self._add_float_matrix(module))
        return self._add_node("Add", product, f"{module}.bias")

    def _add_linear(self, module: str, states: str) -> str:
        if not self._is_int8:
            return self._add_float_linear(module, states)
        weight = f"{module}.weight"
        return self._add_node(
            "DynamicQuantizeMatMul", states, weight, weight + SCALE_SUFFIX, "", f"{module}.bias"
        )

    def _add_attention(self, module: str, states: str) -> str:
        weight, bias = f"{module}.weight", f"{module}.bias"
        if not self._is_int8:
            inputs = states, self._add_float_matrix(module), bias, student_model.MASK_INPUT
            return self._add_node("Attention", *inputs, num_heads=HEAD_COUNT)
        codes = self._add_node("DynamicQuantizeLinear", states, output_count=3)
        scale, zero_point = f"{codes}/1", f"{codes}/2"
        return self._add_node(
            "QAttention",
            codes,
            weight,
            bias,
            scale,
            weight + SCALE_SUFFIX,
            "",
            zero_point,
            num_heads=HEAD_COUNT,
        )

    def _add_norm(self, module: str, *summands: str) -> str:
        inputs = self._add_node("Add", *summands), f"{module}.weight", f"{module}.bias"
        return self._add_node("LayerNormalization", *inputs, epsilon=NORM_EPSILON)

    def _add_token_mean(self, states: str) -> str:
        """Return the mean as a product of shape (batch, 1, dimensions), which is faster than ReduceMean."""
        mask = self._add_node("Cast", student_model.MASK_INPUT, to=TensorProto.FLOAT)
        weights = self._add_node("Unsqueeze", mask, self._add_node("Constant", value_ints=[1]))
        return self._add_node("MatMul", self._add_node("LpNormalization", weights, p=1), states)

    def build_model(self, layer_count: int) -> Any:
        embeddings = student_model.EMBEDDINGS_INPUT
        length = self._add_node("Shape", embeddings, start=1, end=2)
        positions = self._add_node("Slice", "positions", self._add_node("Constant", value_ints=[0]), length)
        states = self._add_norm("embedding_norm", embeddings, positions)
        for index in range(layer_count):
            layer = f"layers.{index}"
            context = self._add_attention(f"{layer}.query_key_value", states)
            attention_output = self._add_linear(f"{layer}.attention_output", context)
            states = self._add_norm(f"{layer}.attention_norm", attention_output, states)
            activations = self._add_node("Gelu", self._add_linear(f"{layer}.intermediate", states))
            if index < layer_count - 1:
                output = self._add_linear(f"{layer}.output", activations)
                states = self._add_norm(f"{layer}.output_norm", output, states)
        mean_states = self._add_node(
            "Add",
            self._add_float_linear(f"{layer}.skip", self._add_token_mean(states)),
            self._add_linear(f"{layer}.output", self._add_token_mean(activations)),
        )
        output_name = self._add_node("Flatten", mean_states)
        inputs = [
            helper.make_tensor_value_info(embeddings, TensorProto.FLOAT, ["batch", "tokens", HIDDEN_SIZE]),
            helper.make_tensor_value_info(student_model.MASK_INPUT, TensorProto.INT32, ["batch", "tokens"]),
        ]
        outputs = [helper.make_tensor_value_info(output_name, TensorProto.FLOAT, ["batch", HIDDEN_SIZE])]
        initializers = [_declare_external_tensor(name, tensor) for name, tensor in self._tensors.items()]
        return helper.make_model(
            helper.make_graph(self._nodes, "student", inputs, outputs, initializers),
            ir_version=_IR_VERSION,
            opset_imports=[helper.make_opsetid("", _OPSET_VERSION), helper.make_opsetid(_FUSED_DOMAIN, 1)],
        )


def _declare_external_tensor(name: str, tensor: Tensor) -> Any:
    return TensorProto(
        name=name,
        dims=tensor.shape,
        data_type=helper.np_dtype_to_tensor_dtype(tensor.numpy().dtype),
        data_location=TensorProto.EXTERNAL,
        external_data=[onnx.StringStringEntryProto(key="location", value=student_model.WEIGHTS_FILE)],
    )


def export_student(network: StudentNetwork, output_directory: Path) -> None:
    """Write the weights file and both graphs of `network` to `output_directory`."""
    tensors = quantize_parameters(network)
    output_directory.mkdir(parents=True, exist_ok=True)
    (output_directory / student_model.WEIGHTS_FILE).write_bytes(save(tensors))
    for file_name, is_int8 in (student_model.INT8_GRAPH_FILE, True), (student_model.FLOAT_GRAPH_FILE, False):
        model = _GraphBuilder(tensors, is_int8=is_int8).build_model(len(network.layers))
        (output_directory / file_name).write_bytes(model.SerializeToString())
