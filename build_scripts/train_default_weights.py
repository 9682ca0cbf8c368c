"""Train the default ranking weights on corpora and on subsampled variants of them.

    python -m build_scripts.train_default_weights DATA=CUTS[:WEIGHT] ... [--validate]

DATA is a data directory with one corpus imported, without its test years. CUTS are cutoff years, such as
2014,2015+,2016: the works up to each form the index, and those up to the next, or all later ones, are the
queries. A cutoff marked + is also subsampled. WEIGHT repeats the examples of a small corpus. With --validate
nothing is saved: the last cutoff of each corpus is held out of training and evaluated, beside BM25.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import MAXYEAR
from itertools import pairwise
from pathlib import Path

import numpy as np

from build_scripts.pool_subsampling import (
    COLD_START_VARIANT,
    FULL_POOL_VARIANT,
    POOL_VARIANTS,
    PoolSubsampler,
)
from ml_core.domain.records import RankingMode
from ml_core.experiments.baselines import score_profile_bm25
from ml_core.ranking.learning import sampling, trainer
from ml_core.ranking.learning.metrics import RANK_CUTOFF, compute_committee_recall, compute_supervisor_rank
from ml_core.ranking.learning.temporal_splits import EvaluationQuery, TemporalSplit
from ml_core.ranking.model import DEFAULT_WEIGHTS_PATH, RankingWeights
from ml_core.ranking.scoring import QueryFeatures
from ml_core.services.workspace import Workspace

TRAINING_CONFIG = trainer.TrainingConfig(step_count=3000, l2_penalty=0.002, ensemble_size=3)
# How often a variant's examples are repeated, if more than once. These two resemble real pools most.
VARIANT_REPEAT_COUNTS = {FULL_POOL_VARIANT: 5, COLD_START_VARIANT: 3}


def iter_query_metrics(
    weights: RankingWeights,
    split: TemporalSplit,
    evaluation_query: EvaluationQuery,
    cold_start_keys: set[int],
) -> Iterator[tuple[str, float]]:
    """Yield (metric name, value) for the ranks of one query's true reviewers."""
    features = QueryFeatures(split.scoring_context, evaluation_query.query)
    statistics, text_scores = features.statistics, features.compute_text_log_probabilities(weights)
    supervisor_indices = evaluation_query.supervisor_indices
    has_committee = len(evaluation_query.committee_indices) > 0
    for prefix, scores in (("", text_scores), ("BM25 ", score_profile_bm25(statistics, evaluation_query))):
        if len(supervisor_indices):
            rank = compute_supervisor_rank(scores, evaluation_query)
            yield f"{prefix}MRR", 1 / rank
            yield f"{prefix}hit@10", rank <= RANK_CUTOFF
            if cold_start_keys.issuperset(statistics.index.reviewer_keys[supervisor_indices].tolist()):
                yield f"{prefix}newcomer first", rank == 1
                yield f"{prefix}newcomer hit@10", rank <= RANK_CUTOFF
        if has_committee:
            yield f"{prefix}board recall@10", compute_committee_recall(scores, evaluation_query)
    if has_committee:
        practice_scores = features.compute_scores(weights, RankingMode.PRACTICE)
        yield "practice recall@10", compute_committee_recall(practice_scores, evaluation_query)


def format_mean_metrics(
    weights: RankingWeights, splits: Iterable[TemporalSplit], subsampler: PoolSubsampler
) -> str:
    """Return each metric's mean over the queries of `splits`, as one line."""
    metrics = defaultdict(list)
    for split in splits:
        for evaluation_query in split.evaluation_queries:
            for name, value in iter_query_metrics(
                weights, split, evaluation_query, subsampler.cold_start_keys
            ):
                metrics[name].append(value)
    return ", ".join(f"{name} {np.mean(values):.3f}" for name, values in sorted(metrics.items()))


def main() -> None:
    """Train the weights, and then validate or save them."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpora", nargs="+", metavar="DATA=CUTS[:WEIGHT]")
    parser.add_argument("--validate", action="store_true")
    arguments = parser.parse_args()
    example_sets, validation_sets = [], []
    for corpus in arguments.corpora:
        data_directory, _, specification = corpus.rpartition("=")
        cutoffs, _, corpus_weight = specification.partition(":")
        workspace = Workspace(Path(data_directory))
        workspace.refresh_index(adapt_weights=False)
        for cutoff, next_cutoff in pairwise([*cutoffs.split(","), str(MAXYEAR)]):
            last_query_year = int(next_cutoff.rstrip("+"))
            subsampler = PoolSubsampler(workspace, int(cutoff.rstrip("+")), last_query_year)
            for variant in POOL_VARIANTS if cutoff.endswith("+") else [FULL_POOL_VARIANT]:
                splits = POOL_VARIANTS[variant](subsampler)
                if arguments.validate and last_query_year == MAXYEAR:
                    validation_sets.append((f"{Path(data_directory).name}, {variant}", splits, subsampler))
                else:
                    repeat_count = VARIANT_REPEAT_COUNTS.get(variant, 1) * int(corpus_weight or 1)
                    example_sets += [sampling.sample_training_examples(splits)] * repeat_count
    weights = trainer.train_weights(sampling.concatenate_examples(example_sets), config=TRAINING_CONFIG)
    if not arguments.validate:
        weights.save_to_file(DEFAULT_WEIGHTS_PATH)
    for label, splits, subsampler in validation_sets:
        print(f"{label}: {format_mean_metrics(weights, splits, subsampler)}")


if __name__ == "__main__":
    main()
