"""Measure the search for external reviewers beside BM25, with half of a corpus's authors as outsiders.

python -m tests.benchmarks.externals PAPERS.jsonl DATA_DIRECTORY LAST_POOL_YEAR QUERY_COUNT

The pool holds the papers up to LAST_POOL_YEAR with an author on the staff. A later paper is a query, and its
outside authors who occur in that pool are the correct answers.
"""

import random
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path
from statistics import fmean, median, stdev
from zlib import crc32

import click
import numpy as np
from rank_bm25 import BM25Okapi

from ml_core.domain.records import Person, Submission
from ml_core.ranking.text.analyzer import extract_stems
from ml_core.services.external_reviewers import find_external_reviewers
from ml_core.services.workspace import Workspace
from ml_core.sources.files import read_records

CUTOFF_RANK = 10
REPORT_INTERVAL = 10


def is_staff(name):
    return crc32(name.encode()) % 2 == 0


def compute_reciprocal_rank(names, expected_names):
    return next((1 / rank for rank, name in enumerate(names[:CUTOFF_RANK], 1) if name in expected_names), 0)


def print_metrics(reciprocal_ranks, cpu_seconds):
    print(f"After {len(reciprocal_ranks['BM25'])} queries:")
    for method, values in reciprocal_ranks.items():
        differences = np.subtract(values, reciprocal_ranks["BM25"]).tolist()
        print(
            f"{method}: MRR@10 {fmean(values):.3f}, hit@10 {fmean(map(bool, values)):.3f}, "
            f"standard error of the MRR difference to BM25 {stdev(differences) / len(values) ** 0.5:.3f}"
        )
    print(f"median CPU time per search: {median(cpu_seconds):.2f} s", flush=True)


@click.command(help=__doc__)
@click.argument("corpus_path", type=click.Path(exists=True, path_type=Path))
@click.argument("data_directory", type=click.Path(path_type=Path))
@click.argument("last_pool_year", type=int)
@click.argument("query_count", type=int)
def main(corpus_path, data_directory, last_pool_year, query_count):
    papers = read_records(corpus_path).rows
    pool = [paper for paper in papers if paper.year <= last_pool_year and any(map(is_staff, paper.authors))]
    staff_names = sorted({name for paper in pool for name in paper.authors if is_staff(name)})
    stems_by_outsider = defaultdict(list)
    for paper in pool:
        stems = extract_stems(f"{paper.title} {paper.abstract}")
        for name in paper.authors:
            if not is_staff(name):
                stems_by_outsider[name] += stems
    outsider_names, bm25 = list(stems_by_outsider), BM25Okapi(list(stems_by_outsider.values()))
    later_papers = [
        paper for paper in papers if paper.year > last_pool_year and stems_by_outsider.keys() & paper.authors
    ]
    print(
        f"{len(pool)} papers, {len(staff_names)} staff, {len(outsider_names)} outsiders"
        f", {len(later_papers)} queries"
    )
    reciprocal_ranks, cpu_seconds = defaultdict(list), []
    with closing(Workspace(data_directory)) as workspace:
        people = [Person(name=name, id=name, eligible=True) for name in staff_names]
        workspace.store.add_records([*people, *pool], "corpus", is_synced=True)
        workspace.refresh_index(adapt_weights=False)
        for paper in random.Random(0).sample(later_papers, len(later_papers))[:query_count]:
            scores = bm25.get_scores(extract_stems(f"{paper.title} {paper.abstract}"))
            rankings = {"BM25": [outsider_names[index] for index in np.argsort(-scores)[:CUTOFF_RANK]]}
            for method, references in (("text", ()), ("text and references", paper.references)):
                submission = Submission(title=paper.title, abstract=paper.abstract, references=references)
                start_time = time.process_time()
                suggestions = find_external_reviewers(workspace, submission).suggestions
                cpu_seconds.append(time.process_time() - start_time)
                rankings[method] = [suggestion.reviewer.person.name for suggestion in suggestions]
            for method, names in rankings.items():
                reciprocal_ranks[method].append(compute_reciprocal_rank(names, paper.authors))
            if len(reciprocal_ranks["BM25"]) % REPORT_INTERVAL == 0:
                print_metrics(reciprocal_ranks, cpu_seconds)
    print_metrics(reciprocal_ranks, cpu_seconds)


if __name__ == "__main__":
    main()
