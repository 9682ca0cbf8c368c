"""Test that the runs, retrained weights and relevance judgments of version 1.1.0 load without loss."""

import json
from datetime import datetime
from pathlib import Path

import pytest

from ml_core.experiments import relevance_judgments, runs
from ml_core.experiments.options import ExperimentKind, ExperimentOptions
from ml_core.experiments.runs import ExperimentRun
from ml_core.ranking.model import RankingWeights, ScoringNetwork
from ml_core.services.workspace import Workspace
from tests.compatibility import expected


def test_run_list_has_stored_options_and_metrics(released_workspace: Workspace) -> None:
    stored_runs: list[ExperimentRun] = runs.list_runs(released_workspace)
    assert [(run.name, run.version, run.options) for run in stored_runs] == [
        ("ranker-2", "1.1.0", ExperimentOptions(seed=3)),
        ("evaluation-1", "1.1.0", ExperimentOptions(task=ExperimentKind.EVALUATION, compare_baselines=True)),
        ("readnext-3", "1.1.0", expected.STUDY_OPTIONS),
    ]
    assert stored_runs[0].report.metrics == {"mrr": 1.0, "mrr in use": 1.0, "cases": 52}
    assert stored_runs[0].report.curves["ranker"]["expertise"][0][1] == 0.05116769068408757
    assert stored_runs[1].report.tables["ranking"]["default"]["lead.mrr"] == [1.0, 1.0, 1.0]


@pytest.mark.parametrize("name", ["evaluation-1", "ranker-2", "readnext-3"])
def test_run_save_writes_same_json_as_loaded(released_workspace: Workspace, name: str) -> None:
    run: ExperimentRun = runs.get_run(released_workspace, name)
    path: Path = run.directory / "run.json"
    original = json.loads(path.read_bytes())
    path.unlink()
    run.save_metadata()
    assert json.loads(path.read_bytes()) == original


def test_study_run_has_every_stored_field(released_workspace: Workspace) -> None:
    run: ExperimentRun = runs.get_run(released_workspace, "readnext-3")
    assert (run.started_at, run.duration_seconds) == (datetime(2026, 5, 4, 9, 30, 15, 250000), 12.5)
    assert json.dumps(run.report.curves) == '{"autoencoder": {"validation": [[1, 0.75], [2, 0.5]]}}'
    run.report.curves = expected.STUDY_REPORT.curves
    assert run.report == expected.STUDY_REPORT


def test_ranker_uses_stored_weights(released_workspace: Workspace) -> None:
    assert runs.get_active_run_name(released_workspace) == "ranker-2"
    weights: RankingWeights = released_workspace.ranker_manager.get_ranker().weights
    network: ScoringNetwork = weights.citations
    arrays = (
        network.feature_means,
        network.feature_scales,
        network.linear_weights,
        network.hidden_weights,
        network.hidden_bias,
        network.output_weights,
    )
    assert [array.flat[0] for array in arrays] == pytest.approx(
        [-7.49995, 0.38127, -0.1987, -0.04509, 0.14476, 0.58813]
    )
    assert [
        weights.expertise.output_bias[0],
        network.output_bias[0],
        weights.practice.output_bias[0],
    ] == pytest.approx([0, 0.39724, 0.68175])
    runs.restore_previous_ranker(released_workspace)
    assert runs.get_active_run_name(released_workspace) == ""


def test_weights_save_writes_same_json_as_loaded(fixture_directory: Path) -> None:
    path: Path = fixture_directory / "data" / "runs" / "ranker-2" / "weights.json"
    RankingWeights.from_file(path).save_to_file(fixture_directory / "saved.json")
    assert json.loads((fixture_directory / "saved.json").read_bytes()) == json.loads(path.read_bytes())


def test_load_relevance_judgments_finds_stored_judgments(restored_workspace: Workspace) -> None:
    assert relevance_judgments.load_relevance_judgments(restored_workspace, expected.MARKED_ABSTRACT) == {
        expected.ADA,
        expected.BEN,
    }
