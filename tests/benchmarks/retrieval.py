"""Compare the two-stage ranking, forced onto a pool of any size, with scoring every reviewer exactly.

python -m tests.benchmarks.retrieval DATA CUTOFF_YEAR [VARIANT ...]

DATA is a data directory without the test years. Its works after CUTOFF_YEAR are the queries, by text
alone and, where they have any, with their references.
"""

import math
import sys
from collections import defaultdict
from contextlib import closing
from dataclasses import replace
from datetime import MAXYEAR
from pathlib import Path
from unittest.mock import patch

import numpy as np

from build_scripts.pool_subsampling import FULL_POOL_VARIANT, POOL_VARIANTS, PoolSubsampler
from ml_core.domain.records import RankingMode
from ml_core.ranking import retrieval, similarity
from ml_core.ranking.learning.metrics import RANK_CUTOFF, compute_committee_recall, compute_supervisor_rank
from ml_core.ranking.model import RankingWeights
from ml_core.ranking.scoring import QueryFeatures, QueryScores
from ml_core.services.workspace import Workspace


def score_query(scoring_context, query, weights, max_exact_size):
    """Return the scores and fits of all reviewers, with both limits of the exact path at `max_exact_size`."""
    with (
        patch.object(retrieval, "MAX_EXHAUSTIVE_LINK_COUNT", max_exact_size),
        patch.object(similarity, "MAX_EXACT_SCAN_DOCUMENT_COUNT", max_exact_size),
    ):
        scores = QueryScores(QueryFeatures(scoring_context, query), weights)
        return scores.compute_scores(RankingMode.EXPERTISE), scores.fit_scores


def iter_metrics(split, evaluation_query, query, weights):
    exact_scores, exact_fits = score_query(split.scoring_context, query, weights, math.inf)
    scores, fits = score_query(split.scoring_context, query, weights, 0)
    exact_top, top = (np.argsort(-values)[:RANK_CUTOFF] for values in (exact_scores, scores))
    yield "top ten kept", np.isin(exact_top, top).mean()
    yield "first kept", exact_top[0] == top[0]
    yield "fit difference in the top ten", np.abs(fits - exact_fits)[top].mean()
    for label, values in (("exact", exact_scores), ("two stages", scores)):
        if len(evaluation_query.supervisor_indices):
            rank = compute_supervisor_rank(values, evaluation_query)
            yield f"lead.mrr, {label}", 1 / rank
            yield f"lead.hit10, {label}", rank <= RANK_CUTOFF
        if len(evaluation_query.committee_indices):
            yield f"board.recall10, {label}", compute_committee_recall(values, evaluation_query)


def main(data_directory, cutoff_year, *variants):
    with closing(Workspace(Path(data_directory))) as workspace:
        workspace.refresh_index(adapt_weights=False)
        subsampler, weights = PoolSubsampler(workspace, int(cutoff_year), MAXYEAR), RankingWeights.from_file()
        for variant in variants or [FULL_POOL_VARIANT]:
            metrics = defaultdict(list)
            for split in POOL_VARIANTS[variant](subsampler):
                for evaluation_query in split.evaluation_queries:
                    query = evaluation_query.query
                    queries = {"text": replace(query, references=())}
                    queries |= {"references": query} if query.references else {}
                    for label, query in queries.items():
                        for name, value in iter_metrics(split, evaluation_query, query, weights):
                            metrics[f"{label}: {name}"].append(value)
            for name, values in sorted(metrics.items()):
                print(f"{variant}: {name}: {np.mean(values):.4f} ({len(values)} queries)")


if __name__ == "__main__":
    main(*sys.argv[1:])
