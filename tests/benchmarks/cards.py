"""Measure the fit, the evidence and the language check, on a pool's newest works or on whole corpora.

python -m tests.benchmarks.cards fit DATA CUTOFF_YEAR [VARIANT ...]
python -m tests.benchmarks.cards evidence DATA CUTOFF_YEAR QUERY_COUNT [SEED]
python -m tests.benchmarks.cards language CORPUS.jsonl ...

DATA is a data directory without the test years. Its works after CUTOFF_YEAR are the queries.
"""

import json
import random
import sys
from collections import defaultdict
from contextlib import closing
from datetime import MAXYEAR
from pathlib import Path

import numpy as np

from build_scripts.pool_subsampling import FULL_POOL_VARIANT, POOL_VARIANTS, PoolSubsampler
from ml_core.german.other_languages import identify_other_language
from ml_core.ranking import fit_score
from ml_core.ranking.evidence import ReviewerEvidence
from ml_core.ranking.model import RankingWeights
from ml_core.ranking.scoring import QueryFeatures
from ml_core.services.workspace import Workspace

CARD_COUNT = 10
SAMPLED_WORK_COUNT = 3
THRESHOLDS = np.arange(0.3, 0.61, 0.02)


def iter_queries(workspace, cutoff_year, variant):
    """Yield (evaluation query, features, scores, whether all its supervisors are newcomers)."""
    subsampler, weights = PoolSubsampler(workspace, cutoff_year, MAXYEAR), RankingWeights.from_file()
    for split in POOL_VARIANTS[variant](subsampler):
        for query in split.evaluation_queries:
            features = QueryFeatures(split.scoring_context, query.query)
            keys = features.statistics.index.reviewer_keys[query.supervisor_indices].tolist()
            is_newcomer = bool(keys) and subsampler.cold_start_keys.issuperset(keys)
            yield query, features, features.compute_scores(weights), is_newcomer


def report_fit(workspace, cutoff_year, *variants):
    for variant in variants or [FULL_POOL_VARIANT]:
        rates, fits_by_group = defaultdict(list), defaultdict(list)
        for query, features, scores, is_newcomer in iter_queries(workspace, cutoff_year, variant):
            fits = fit_score.project_fit_scores(features.fit_scores, scores)
            top_indices = np.lexsort((-fits, -scores))[:CARD_COUNT]
            rates["raw fit rises"].append((np.diff(features.fit_scores[top_indices].round(2)) > 0).any())
            rates["fit rises"].append((np.diff(fits[top_indices]) > 0).any())
            rates["distinct fits"].append(len(set(fits[top_indices].round(2))))
            evidence = ReviewerEvidence(features.statistics, features.similarities, np.sort(top_indices))
            has_evidence = [
                bool(evidence.find_nearest_works(index, only_close=True)) for index in top_indices
            ]
            rates["first card has a work"].append(has_evidence[0])
            rates["card has a work"] += has_evidence
            if is_newcomer:
                rates["newcomer first"].append(top_indices[0] in query.supervisor_indices)
            fits_by_group["supervisors"] += fits[query.supervisor_indices].tolist()
            fits_by_group["committee"] += fits[query.committee_indices].tolist()
            fits_by_group["everyone"] += fits.tolist()
            fits_by_group["first card"].append(fits.max())
            fits_by_group["cards without a work"] += fits[top_indices][~np.array(has_evidence)].tolist()
            fits_by_group["cards"] += fits[top_indices].tolist()
        print(f"{variant}:", ", ".join(f"{name} {np.mean(v):.3f} (n={len(v)})" for name, v in rates.items()))
        print(f"{'share with a fit from':22}", *(f"{threshold:5.2f}" for threshold in THRESHOLDS))
        for group, fits in fits_by_group.items():
            if fits:
                shares = (np.round(fits, 2)[:, None] >= THRESHOLDS.round(2)).mean(axis=0)
                print(f"{group:22}", *(f"{share:5.3f}" for share in shares))


def report_evidence(workspace, cutoff_year, query_count, seed=0):
    """Print JSON lines to rate: per query, a sample of each card's three closest works, close or not."""
    (split,) = PoolSubsampler(workspace, cutoff_year, MAXYEAR).iter_full_pool_splits()
    generator, weights = random.Random(int(seed)), RankingWeights.from_file()

    def get_title(work_key):
        return next(iter(workspace.store.iter_works([work_key]))).work.title

    for query in generator.sample(split.evaluation_queries, int(query_count)):
        features = QueryFeatures(split.scoring_context, query.query)
        top_indices, works = np.argsort(-features.compute_scores(weights))[:CARD_COUNT], []
        evidence = ReviewerEvidence(features.statistics, features.similarities, np.sort(top_indices))
        for reviewer_index in top_indices:
            shown_keys = evidence.find_nearest_works(reviewer_index, only_close=True)
            closest_keys = evidence.find_nearest_works(reviewer_index, only_close=False)
            works += [(key, key in shown_keys) for key in closest_keys]
        for key, is_shown in generator.sample(works, min(SAMPLED_WORK_COUNT, len(works))):
            print(json.dumps({"query": get_title(query.work_key), "work": get_title(key), "shown": is_shown}))


def report_language(*corpus_paths):
    for path in corpus_paths:
        records = map(json.loads, Path(path).read_text(encoding="utf-8").rstrip().split("\n"))
        fields = ("title", "abstract", "abstract_de")
        texts = [record[field] for record in records for field in fields if record.get(field)]
        refusals = [(language, text) for text in texts if (language := identify_other_language(text))]
        print(f"{Path(path).name}: {len(refusals)} of {len(texts)} titles and abstracts refused")
        for language, text in refusals:
            print(f"  {language}: {text[:160]}")


if __name__ == "__main__":
    command, *arguments = sys.argv[1:]
    if command == "language":
        report_language(*arguments)
    else:
        with closing(Workspace(Path(arguments[0]))) as workspace:
            workspace.refresh_index(adapt_weights=False)
            report = {"fit": report_fit, "evidence": report_evidence}[command]
            report(workspace, int(arguments[1]), *arguments[2:])
