"""Measure the gain of `train` and of its siamese projection on a pool's newest works, with paired intervals.

    python -m tests.benchmarks.retraining DATA [DATA ...]

The shipped weights may have been trained on a pool's newest works. Weights from scratch have not.
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

from ml_core.experiments import projection_training
from ml_core.experiments.metrics import build_comparison_tables
from ml_core.experiments.report import format_cell
from ml_core.ranking.learning import adaptation, metrics, trainer
from ml_core.ranking.model import RankingWeights
from ml_core.ranking.projection import add_projection
from ml_core.services.workspace import Workspace

COMPARISONS = (("in use", "retrained"), ("weights only", "retrained"), ("scratch", "scratch, projected"))


def measure_gains(data_directory):
    workspace = Workspace(data_directory)
    workspace.refresh_index()
    ranker = workspace.ranker_manager.get_ranker()
    split = adaptation.create_test_split(ranker.index, ranker.lookup_works)
    examples = adaptation.build_training_examples(ranker.index, ranker.lookup_works)
    index, start_time = split.scoring_context.statistics.index, time.process_time()
    german_embeddings = projection_training.encode_german_abstracts(
        workspace.store.iter_works(index.work_keys.tolist()), ranker.encoder
    )
    projection = projection_training.train_projection(index, german_embeddings, 0, lambda step, loss: None)
    print(f"Projection: {time.process_time() - start_time:.1f} CPU s, {len(german_embeddings)} bilingual")
    weights = trainer.train_weights(examples, RankingWeights.from_file())
    scratch_weights = trainer.train_weights(examples)
    candidates = {
        "in use": ranker.weights,
        "weights only": weights,
        "retrained": add_projection(weights, projection),
        "scratch": scratch_weights,
        "scratch, projected": add_projection(scratch_weights, projection),
    }
    results = dict(zip(candidates, metrics.evaluate_weights(split, list(candidates.values())), strict=True))
    print(f"{len(results['in use']['lead.mrr'])} queries with a known supervisor")
    for baseline, candidate in COMPARISONS:
        tables = build_comparison_tables({name: results[name] for name in (baseline, candidate)})
        is_accepted = adaptation.is_significant_improvement(results[candidate], results[baseline])
        print(f"{candidate} against {baseline}: {'accepted' if is_accepted else 'rejected'}")
        for name, difference in tables["differences"][candidate].items():
            print(f"  {name} {tables['ranking'][baseline][name][0]:.3f}, gain {format_cell(difference)}")
    workspace.close()


if __name__ == "__main__":
    for source_directory in sys.argv[1:]:
        print(source_directory)
        with tempfile.TemporaryDirectory() as temporary_directory:
            measure_gains(shutil.copytree(source_directory, Path(temporary_directory) / "data"))
