import pytest

from ml_core.ranking.encoding.model_download import FLOAT32_MODEL_FILE, INT8_MODEL_FILE


def test_export_encoder_matches_quantize_dynamic_without_file_based_shape_inference(
    tiny_model_paths, tmp_path, monkeypatch
):
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    from ml_core.experiments import encoder_export, pretrained_models

    tokenizer, model = pretrained_models.load_pretrained_model(
        tiny_model_paths["bert"], attn_implementation="eager"
    )
    output_directory = tmp_path / "Müller"
    tokenizer.save_pretrained(output_directory)
    with monkeypatch.context() as patch:
        patch.setattr(
            onnx.shape_inference, "infer_shapes_path", lambda *_: pytest.fail("This fails on Windows.")
        )
        encoder_export.export_encoder(model, output_directory, "bert")

    float_model = onnx.load(output_directory / FLOAT32_MODEL_FILE)
    quantize_dynamic(float_model, tmp_path / "expected.onnx", per_channel=True, reduce_range=True)
    actual, expected = onnx.load(output_directory / INT8_MODEL_FILE), onnx.load(tmp_path / "expected.onnx")
    assert actual.graph.node == expected.graph.node
    assert get_weights(actual) == get_weights(expected)


def get_weights(model):
    from onnx import numpy_helper

    return {tensor.name: numpy_helper.to_array(tensor).tolist() for tensor in model.graph.initializer}
