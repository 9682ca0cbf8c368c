import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml_core.common.errors import UserError
from ml_core.domain.records import Person, Submission
from ml_core.experiments import methods, preprocessing, registry
from ml_core.experiments.context import ExperimentContext
from ml_core.experiments.options import ExperimentKind, ExperimentOptions
from ml_core.experiments.penz.baselines import Bm25Ranker, TwoStageRanker
from ml_core.experiments.penz.dataset import ProfileCorpus, sample_negative_index
from tests.support import synthetic_pool

NETWORK_NAMES = [
    name for name, (_, path) in registry.MODELS.items() if "penz" in path and "baselines" not in path
]


def build_profiles(workspace, works=None):
    return ProfileCorpus(
        workspace.store.get_reviewers(), workspace.store.iter_works() if works is None else works, 5
    )


@given(st.integers(2, 200), st.integers(0, 199), st.integers(0, 99))
def test_sample_negative_index_keeps_quarter_ring_distance(profile_count, positive_index, seed):
    distance = (
        sample_negative_index(positive_index % profile_count, profile_count, np.random.default_rng(seed))
        - positive_index
    ) % profile_count
    assert min(distance, profile_count - distance) >= profile_count / 4


def test_split_sentences_ignores_abbreviations():
    assert (
        len(
            preprocessing.split_sentences(
                "Roth et al. use graphs, e.g. Petersen's. It takes 3.5 s in the U.S. alone."
            )
        )
        == 2
    )


def test_profile_corpus_uses_given_works_unless_profile_is_written(training_workspace):
    training_workspace.store.add_records(
        [Person(name="Ada Roth", profile="Knot theory\nSheaves", unit="Zoology")], "staff"
    )
    training_works = sorted(training_workspace.store.iter_works(), key=lambda pool_work: pool_work.key)[:2]
    corpus = build_profiles(training_workspace, training_works)
    assert corpus.reviewer_keys == [
        *training_workspace.store.find_reviewer_keys("Ben Falk"),
        *training_workspace.store.find_reviewer_keys("Ada Roth"),
    ]
    assert corpus.profile_sentences == [
        [training_works[1].work.title, "bridge", training_works[0].work.title, "graph"],
        ["Knot theory", "Sheaves"],
    ]


def test_bm25_ranker_matches_rank_bm25(training_workspace):
    bm25 = Bm25Ranker(build_profiles(training_workspace))
    lines = ["Steel bridges, steel girders and unheard words."]
    assert bm25([lines], is_public=False)[0] == pytest.approx(
        bm25.okapi.get_scores(bm25.extract_terms(lines)), rel=1e-5
    )
    assert synthetic_pool.get_top_reviewer_name(training_workspace, "bm25") in ("Ben Falk", "Ada Roth")


def test_two_stage_ranker_reorders_only_top_candidates():
    def create_constant_ranker(*scores):
        return lambda abstracts, is_public: np.array([scores], np.float32)

    scores = TwoStageRanker(
        create_constant_ranker(1, 5, 4, 3, 2), create_constant_ranker(9, 0, 2, 1, 8), rerank_depth=3
    )([[""]], is_public=False)
    assert np.argsort(-scores[0]).tolist() == [2, 3, 1, 4, 0]


@pytest.mark.parametrize(
    ("model", "lstm_sizes", "linear_sizes"),
    [
        ("lstm", [512, 512], [512, 768]),
        ("autoencoder", [], [448, 128, 448, 768]),
        ("lstm-autoencoder", [448, 128, 128, 448], [768]),
        ("dual-encoder", [448] * 4, []),
        ("siamese-angular", [448] * 2, []),
        ("siamese-manhattan", [448] * 2, []),
    ],
)
def test_networks_match_thesis_layer_sizes_and_ignore_padding(torch, model, lstm_sizes, linear_sizes):
    from ml_core.experiments.penz.document_encoder import DocumentBatch

    network = registry.import_model_class(model)(768)
    assert [
        layer.hidden_size for layer in network.modules() if isinstance(layer, torch.nn.LSTM)
    ] == lstm_sizes
    assert [
        layer.out_features for layer in network.modules() if isinstance(layer, torch.nn.Linear)
    ] == linear_sizes
    short_document, long_document = (
        np.random.default_rng(length).normal(size=(length, 768)).astype(np.float32) for length in (1, 4)
    )
    unpadded, padded = (
        network.embed_documents(DocumentBatch.from_embeddings(batch, "cpu"))[0]
        for batch in ([short_document], [short_document, long_document])
    )
    assert torch.allclose(unpadded, padded, atol=1e-5)


@pytest.mark.parametrize("model", ["siamese-angular", "siamese-manhattan"])
@pytest.mark.parametrize("factor", [1, -1, 1000])
def test_compute_loss_is_finite_for_equal_opposite_and_distant_vectors(torch, model, factor):
    network, vectors = registry.import_model_class(model)(4), torch.ones(1, 448, requires_grad=True)
    network.embed_documents, network.embed_profiles = lambda _: vectors, lambda _: factor * torch.ones(2, 448)
    loss = network.compute_loss(None, None)
    loss.backward()
    assert loss.isfinite() and vectors.grad.isfinite().all()


def test_compute_angular_similarity_matches_thesis_formula(torch):
    from ml_core.experiments.penz.document_encoder import compute_angular_similarity

    first, second = torch.randn(2, 50, 8, generator=torch.Generator().manual_seed(0))
    expected = 1 - torch.cosine_similarity(first, second).arccos() / torch.pi
    assert torch.allclose(compute_angular_similarity(first, second), expected, atol=1e-5)


def test_run_task_trains_and_evaluates_every_network(training_workspace, tiny_model_paths, run_in_process):
    names = (
        *(f"{model}-bert" for model in NETWORK_NAMES),
        "base-gpt2",
        "base-xlnet",
        "rerank50-siamese-angular-bert",
    )
    assert not set(names) & set(methods.list_available_methods(training_workspace))
    report = run_in_process(
        training_workspace,
        task=ExperimentKind.PENZ,
        methods=names,
        model_paths=tiny_model_paths,
        epoch_count=1,
        max_sentence_count=1,
        max_work_count=70,
    ).report
    assert set(report.tables["penz"]) == set(report.curves["accuracy"]) == {*names, "bm25", "default"}
    for name in ("lstm-autoencoder-bert", "autoencoder-bert"):
        (_, initial_loss), (_, final_loss) = report.curves[name]["validation"]
        assert final_loss < initial_loss
    assert {*names, "rerank100-siamese-manhattan-bert"} <= set(
        methods.list_available_methods(training_workspace)
    )
    for name in names:
        for submission in (synthetic_pool.BRIDGE_SUBMISSION, Submission()):
            scores = methods.load_method(training_workspace, name).score_reviewers(submission)
            assert len(scores) == 8 and np.isfinite(list(scores.values())).all()


def test_run_task_is_reproducible_with_same_seed(training_workspace, tiny_model_paths, run_in_process):
    option_values = {
        "task": ExperimentKind.PENZ,
        "methods": ("autoencoder-gpt2",),
        "model_paths": tiny_model_paths,
        "epoch_count": 1,
        "max_work_count": 70,
    }
    first, repeated, other_seed = (
        run_in_process(training_workspace, seed=seed, **option_values).report for seed in (1, 1, 2)
    )
    assert (
        first == repeated
        and first.curves != other_seed.curves
        and first.data_fingerprint == other_seed.data_fingerprint
    )


def test_run_task_skips_unloadable_model_unless_requested_by_name(
    training_workspace, torch, run_in_process, tmp_path
):
    invalid_paths = dict.fromkeys(registry.SENTENCE_MODELS, str(tmp_path))
    report = run_in_process(
        training_workspace, task=ExperimentKind.PENZ, model_paths=invalid_paths, split_by_time=True
    ).report
    assert list(report.skipped_methods) == list(invalid_paths)
    mrr = {name: cells["mrr"][0] for name, cells in report.tables["penz"].items()}
    assert list(mrr) == ["bm25", "random", "default"] and mrr["random"] < 0.5 < mrr["default"]
    with pytest.raises(UserError, match="no model in the folder"):
        run_in_process(
            training_workspace, task=ExperimentKind.PENZ, model_paths=invalid_paths, methods=("base-xlnet",)
        )


def test_train_model_restores_best_epoch_with_early_stopping(torch, workspace, tmp_path):
    from ml_core.experiments import training_loop

    model = torch.nn.Linear(1, 1, bias=False)
    context = ExperimentContext(workspace, ExperimentOptions(early_stopping_epochs=2), tmp_path)
    torch.nn.init.zeros_(model.weight)
    # Each epoch moves the weight by 1 towards 100, and the validation loss is lowest at 3.
    task = training_loop.TrainingTask(
        name="line",
        loss_function=lambda batch, _: (model.weight - batch[0]).abs().sum(),
        training_examples=[100],
        validation_examples=[3],
        optimizer_factory=lambda parameters: torch.optim.SGD(parameters, lr=1),
        epoch_count=50,
        batch_size=1,
    )
    training_loop.train_model(model, task, context)
    assert model.weight.item() == 3
    assert [loss for _, loss in context.report.curves["line"]["validation"]] == [3, 2, 1, 0, 1, 2]
