import numpy as np
import pytest

from ml_core.common.errors import UserError
from ml_core.experiments.embeddings import MODEL_CHECKPOINTS, CachedEmbedder

TEXTS = ["Steel bridge.", "Laser pulse in a cavity, photon optics and beam design.", "Steel bridge.", ""]


@pytest.mark.parametrize("name", MODEL_CHECKPOINTS)
def test_cached_embedder_returns_mean_hidden_state_without_padding(torch, tiny_model_paths, workspace, name):
    from ml_core.experiments import pretrained_models

    tokenizer, model = pretrained_models.load_pretrained_model(tiny_model_paths[name])
    with torch.no_grad():
        expected = [
            model(torch.tensor([tokenizer(text)["input_ids"]])).last_hidden_state[0].mean(0) for text in TEXTS
        ]
    embedder = CachedEmbedder(MODEL_CHECKPOINTS[name].load_local_config(tiny_model_paths[name]), workspace)
    assert embedder(TEXTS, is_public=True) == pytest.approx(np.array(expected), abs=5e-3)
    assert np.isfinite(embedder(["steel " * 5000], is_public=False)).all()


def test_cached_embedder_caches_only_public_texts(tiny_model_paths, workspace):
    embedder = CachedEmbedder(
        MODEL_CHECKPOINTS["bert"].load_local_config(tiny_model_paths["bert"]), workspace
    )
    progress_reports = []
    results = [
        embedder(TEXTS, lambda *step: progress_reports.append(step), is_public=is_public)
        for is_public in (False, True, True)
    ]
    assert len(progress_reports) == 2
    assert (results[0] == results[2]).all()


def test_load_local_config_raises_for_directory_without_model(tmp_path):
    with pytest.raises(UserError, match="no model in the folder"):
        MODEL_CHECKPOINTS["xlnet"].load_local_config(str(tmp_path))
