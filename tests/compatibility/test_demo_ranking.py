"""Test that the demo pool's features, scores and JSON output equal the snapshots taken with version 1.1.0.

The int8 encoder's output differs between processors, so the snapshots use hashed token embeddings instead.
Only a deliberate change to the ranking or to the demo pool may replace a snapshot.
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import closing
from copy import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from click.testing import CliRunner, Result

from ml_core.cli import root_command
from ml_core.common.paths import SAMPLE_SUBMISSIONS_PATH
from ml_core.domain.records import RankingMode, Submission
from ml_core.ranking.array_utils import FloatArray, IntArray
from ml_core.ranking.encoding.device_selector import DeviceSelector
from ml_core.ranking.ranker import Ranker, Ranking
from ml_core.ranking.scoring import QueryFeatures
from ml_core.services.search import rank_reviewers
from ml_core.services.workspace import Workspace
from ml_core.sources.files import read_submissions

SNAPSHOT_DIRECTORY = Path(__file__).parent / "snapshots"
EMBEDDING_DIMENSIONS = 384
# Covers float32 summation order, and the output's rounding of a fit to three decimals.
TOLERANCE = 2e-3
SAMPLED_REVIEWERS = ("Ada Roth", "Maria Huber", "Clara Hofbauer", "Noemi Castellan")
COMMANDS = {
    "suggest-expertise": ["suggest", "--top", "3", "--order", "expertise"],
    "suggest-practice": ["suggest", "--top", "3", "--order", "practice"],
    "assign": ["assign", "--max-load", "1"],
}


@cache
def embed_token(token_id: int) -> FloatArray:
    digest: bytes = hashlib.shake_128(str(token_id).encode()).digest(EMBEDDING_DIMENSIONS)
    return np.frombuffer(digest, np.int8).astype(np.float32)


def embed_passages(selector: DeviceSelector, passages: list[IntArray], on_started=None) -> FloatArray:
    return np.stack(
        [np.sum([embed_token(token_id) for token_id in passage.tolist()], axis=0) for passage in passages]
    )


@pytest.fixture(scope="module")
def demo_workspace(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Workspace]:
    with (
        pytest.MonkeyPatch.context() as patch,
        closing(Workspace(tmp_path_factory.mktemp("demo"), demo=True)) as workspace,
    ):
        patch.setattr(DeviceSelector, DeviceSelector.encode_passages.__name__, embed_passages)
        workspace.refresh_index()
        yield workspace


def read_snapshot(name: str) -> list[Any]:
    lines: list[str] = (SNAPSHOT_DIRECTORY / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def approximate(value: Any) -> Any:
    """Return `value` with each nested float replaced by a comparison within `TOLERANCE`."""
    if isinstance(value, dict):
        return {key: approximate(item) for key, item in value.items()}
    if isinstance(value, list):
        return [approximate(item) for item in value]
    return pytest.approx(value, abs=TOLERANCE) if isinstance(value, float) else value


def read_samples(workspace: Workspace) -> list[Submission]:
    """Return a sample with references and its supervisor's department, and one with neither."""
    samples: list[Submission] = list(read_submissions(SAMPLE_SUBMISSIONS_PATH).rows)
    (supervisor_key,) = workspace.store.find_reviewer_keys("Ada Roth")
    department: str = max(
        pool_work.work.department for pool_work in workspace.store.get_reviewer_works(supervisor_key)
    )
    return [replace(samples[0], department=department), samples[2]]


def compute_features(workspace: Workspace) -> list[Any]:
    """Return [sample id, feature name, mean, standard deviation, *values of `SAMPLED_REVIEWERS`]."""
    ranker: Ranker = workspace.ranker_manager.get_ranker()
    indices: IntArray = ranker.index.reviewer_keys.searchsorted(
        [workspace.store.find_reviewer_keys(name)[0] for name in SAMPLED_REVIEWERS]
    )
    rows: list[Any] = []
    for sample in read_samples(workspace):
        query_features: QueryFeatures | None = ranker.extract_features(
            rank_reviewers(workspace, sample, RankingMode.PRACTICE).query
        )
        assert query_features is not None
        features = (
            query_features.expertise_features
            | query_features.citation_extractor.compute_features(query_features.similarities)
            | query_features.practice_extractor.compute_features(query_features.similarities)
        )
        for name, values in sorted(features.items()):
            rows.append([sample.id, name, *map(float, (values.mean(), values.std(), *values[indices]))])
    return rows


def compute_scores(workspace: Workspace) -> list[Any]:
    """Return [sample id, order, {reviewer name: [score, fit]}] for all eligible reviewers."""
    rows: list[Any] = []
    for sample in read_samples(workspace):
        for order in RankingMode:
            ranking: Ranking = rank_reviewers(workspace, sample, order)
            names = [
                workspace.store.get_reviewers()[key].person.name for key in ranking.reviewer_keys.tolist()
            ]
            values = np.column_stack([ranking.scores, ranking.fit_scores]).tolist()
            rows.append([sample.id, order.value, dict(zip(names, values, strict=True))])
    return rows


def run_json_command(workspace: Workspace, arguments: list[str]) -> list[Any]:
    options: list[str] = ["--data", str(workspace.data_directory.parent), "--demo"]
    result: Result = CliRunner().invoke(
        root_command, [*options, *arguments, str(SAMPLE_SUBMISSIONS_PATH), "--format", "json"]
    )
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_features_match_snapshot(demo_workspace: Workspace) -> None:
    assert compute_features(demo_workspace) == approximate(read_snapshot("features"))


def test_scores_match_snapshot(demo_workspace: Workspace) -> None:
    assert compute_scores(demo_workspace) == approximate(read_snapshot("scores"))


@pytest.mark.parametrize("name", COMMANDS)
def test_json_output_matches_snapshot(demo_workspace: Workspace, name: str) -> None:
    assert run_json_command(demo_workspace, COMMANDS[name]) == approximate(read_snapshot(name))
