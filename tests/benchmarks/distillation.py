"""Compare the accuracy of the default encoder with that of its teacher, on the newest works of each pool.

python -m tests.benchmarks.distillation DATA...
"""

import shutil
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np

from ml_core.ranking.encoding.encoder import SentenceEncoder
from ml_core.ranking.learning.metrics import evaluate_weights
from ml_core.ranking.learning.temporal_splits import iter_temporal_splits
from ml_core.ranking.model import RankingWeights
from ml_core.services.workspace import Workspace

SPLIT_COUNT = 4
CONFIDENCE_FACTOR = 1.96


def compute_metrics(ranker_manager, encoder):
    """Return the per-query values of each metric."""
    index, values_by_name = ranker_manager.build_index(encoder), defaultdict(list)
    for split in iter_temporal_splits(index, ranker_manager.lookup_works, 0, SPLIT_COUNT):
        for name, values in evaluate_weights(split, [RankingWeights.from_file()])[0].items():
            values_by_name[name] += values
    return {name: np.array(values) for name, values in values_by_name.items()}


def print_comparison(label, student_values, teacher_values):
    differences = student_values - teacher_values
    margin = CONFIDENCE_FACTOR * differences.std() / np.sqrt(len(differences))
    print(
        f"{label}, {len(differences)} works: teacher {teacher_values.mean():.4f},"
        f" student {student_values.mean():.4f}, difference {differences.mean():+.4f} ± {margin:.4f}",
        flush=True,
    )


@click.command(help=__doc__)
@click.argument("data_directories", nargs=-1, required=True, type=Path)
def main(data_directories):
    student = SentenceEncoder(use_gpu=False)
    teacher = SentenceEncoder(student.model_directory, use_gpu=False)
    for data_directory in data_directories:
        with (
            TemporaryDirectory() as temporary_directory,
            closing(
                Workspace(shutil.copytree(data_directory, Path(temporary_directory, "data")))
            ) as workspace,
        ):
            student_metrics, teacher_metrics = (
                compute_metrics(workspace.ranker_manager, encoder) for encoder in (student, teacher)
            )
        for name, values in student_metrics.items():
            print_comparison(f"{data_directory.name}, {name}", values, teacher_metrics[name])


if __name__ == "__main__":
    main()
