"""Provide a run's options, input works, output directory and callbacks to the models."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from ml_core.common.errors import UserError
from ml_core.common.progress import ProgressCallback, ignore_progress
from ml_core.domain.records import PoolWork
from ml_core.experiments.embeddings import MODEL_CHECKPOINTS, CachedEmbedder
from ml_core.experiments.options import ExperimentOptions
from ml_core.experiments.report import ExperimentReport, MetricCallback, ignore_metrics
from ml_core.ranking import index_builder
from ml_core.ranking.encoding.encoder import SentenceEncoder
from ml_core.ranking.index.search_index import SearchIndex
from ml_core.ranking.model import RankingWeights
from ml_core.ranking.ranker import Ranker
from ml_core.services.workspace import Workspace

_FINGERPRINT_LENGTH = 16


@dataclass
class ExperimentContext:
    """The state of one run. A model saves its parameters in `run_directory`, and reloads them if present."""

    workspace: Workspace
    options: ExperimentOptions
    run_directory: Path
    progress: ProgressCallback = ignore_progress
    on_metric: MetricCallback = ignore_metrics
    report: ExperimentReport = field(default_factory=ExperimentReport)

    @cached_property
    def works(self) -> list[PoolWork]:
        """The published works of `options.departments`, or of all departments. Never includes submissions."""
        departments = {name.casefold(): name for name in self.options.departments}
        works = [
            pool_work
            for pool_work in self.workspace.store.iter_works()
            if not departments or pool_work.work.department.casefold() in departments
        ]
        for missing_key in departments.keys() - {pool_work.work.department.casefold() for pool_work in works}:
            raise UserError(
                "The pool has no works of the department “{name}”.", name=departments[missing_key]
            )
        return sorted(works, key=lambda pool_work: (pool_work.work.id, pool_work.work.title))

    def create_rng(self) -> np.random.Generator:
        """Return a new generator with the run's seed, so that models sample independently."""
        return np.random.default_rng(self.options.seed)

    def split_works(self, works: Sequence[PoolWork], *boundaries: float) -> list[list[PoolWork]]:
        """Partition `works` at the cumulative fractions `boundaries`.

        The order is random, as in the studies, or chronological if `options.split_by_time` is set.
        """
        ordered_works = [works[index] for index in self.create_rng().permutation(len(works)).tolist()]
        if self.options.split_by_time:
            ordered_works.sort(key=lambda pool_work: pool_work.work.year or 0)
        end_indices = [round(fraction * len(works)) for fraction in (*boundaries, 1)]
        return [ordered_works[start:end] for start, end in zip([0, *end_indices], end_indices, strict=False)]

    def create_embedder(self, model: str) -> CachedEmbedder:
        """Return an embedder for `model`, a key of `MODEL_CHECKPOINTS`, honouring `options.model_paths`."""
        checkpoint, model_path = MODEL_CHECKPOINTS[model], self.options.model_paths.get(model)
        return CachedEmbedder(
            checkpoint.load_local_config(model_path) if model_path else checkpoint, self.workspace
        )

    def build_default_ranker(self, works: Iterable[PoolWork]) -> Ranker:
        """Return a ranker with the default encoder and weights over an index of `works` only."""
        ranker_manager, encoder = self.workspace.ranker_manager, SentenceEncoder(progress=self.progress)
        reviewers = self.workspace.store.get_reviewers()
        index = index_builder.update_index(
            SearchIndex(), "", reviewers, works, encoder, ranker_manager.embedding_cache, self.progress
        )
        return Ranker(encoder, index, RankingWeights.from_file(), ranker_manager.lookup_works)

    def log_metric(self, plot: str, curve: str, x: float, y: float) -> None:
        self.report.add_point(plot, curve, x, y)
        self.on_metric(plot, curve, x, y)

    def skip_method(self, name: str, error: UserError) -> None:
        """Record that method `name` failed with `error`. Raise `error` if methods were requested by name."""
        if self.options.methods:
            raise error
        self.report.skipped_methods[name] = error.message.to_json()

    def record_data_fingerprint(self, works: Iterable[PoolWork]) -> None:
        """Store an order-independent hash of `works` in the report."""
        digests = sorted(hashlib.sha256(repr(pool_work.work).encode()).digest() for pool_work in works)
        self.report.data_fingerprint = hashlib.sha256(b"".join(digests)).hexdigest()[:_FINGERPRINT_LENGTH]
