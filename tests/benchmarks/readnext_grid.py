"""Time readnext's test grid at the study's size: 16 weights × 8 models × 1,000 queries of 10,000 papers.

python -m tests.benchmarks.readnext_grid [--papers 10000] [--queries 1000]

The papers and embeddings are random, with the study's dimensions. A sample of the runs is compared with an
unoptimised reference implementation.
"""

import click
import numpy as np
from scipy import sparse

from ml_core.domain.records import PoolWork, Role, Work
from ml_core.experiments.readnext.citation_recommender import (
    CitationRecommender,
    compute_rank_points,
    compute_weighted_scores,
)
from ml_core.experiments.readnext.grid_evaluation import (
    iter_grid_queries,
    rerank_candidates,
    select_top_candidates,
)
from ml_core.experiments.readnext.language_recommender import compute_cosine_similarities
from ml_core.experiments.readnext.weight_search import BASELINE_WEIGHTS
from tests.benchmarks.measurement import measure_duration

REFERENCE_COUNT = 40
AUTHOR_COUNT = 4
# The column count and the density of a sparse matrix.
BAG_OF_WORDS_PARAMETERS = (4000, 0.018)
LABEL_PARAMETERS = (40, 0.06)
DENSE_DIMENSIONS = (300, 300, 300, 768, 768, 768)
RANDOM_WEIGHTS_SHAPE = (10, 5)
VERIFIED_RUN_COUNT = 200


def generate_paper(index, paper_count, generator):
    cited_indices = (paper_count * generator.random(REFERENCE_COUNT) ** 2).astype(int)
    work = Work(
        kind="publication",
        doi=f"10.1000/{index}",
        year=int(generator.integers(1990, 2023)),
        citation_count=int(generator.pareto(1) * 100),
        references=tuple(f"10.1000/{cited_index}" for cited_index in cited_indices),
    )
    people = tuple((int(key), Role.AUTHOR) for key in generator.integers(paper_count, size=AUTHOR_COUNT))
    return PoolWork(key=index + 1, work=work, people=people)


def compute_reference_rankings(query_index, recommender, embeddings, weights):
    """Return the rankings of the four strategies for one run, scoring all candidates."""
    features = recommender.compute_candidate_features(query_index)
    citation_scores = compute_weighted_scores(
        weights, np.array([compute_rank_points(row) for row in features])
    )
    similarities = compute_cosine_similarities(embeddings[[query_index]], embeddings)[0]
    citation_scores[query_index] = similarities[query_index] = -np.inf
    citation_ranking, language_ranking = map(select_top_candidates, (citation_scores, similarities))
    return [
        citation_ranking,
        rerank_candidates(citation_ranking, similarities),
        language_ranking,
        rerank_candidates(language_ranking, citation_scores),
    ]


@click.command(help=__doc__)
@click.option("--papers", "paper_count", default=10_000)
@click.option("--queries", "query_count", default=1000)
def main(paper_count, query_count):
    generator = np.random.default_rng(0)
    papers = [generate_paper(index, paper_count, generator) for index in range(paper_count)]

    def generate_sparse_matrix(column_count, density):
        shape = (paper_count, column_count)
        return sparse.random_array(shape, density=density, format="csr", dtype="f4", rng=generator)

    models = [generate_sparse_matrix(*BAG_OF_WORDS_PARAMETERS) for _ in range(2)]
    models += [
        generator.standard_normal((paper_count, dimension), np.float32) for dimension in DENSE_DIMENSIONS
    ]
    labels = generate_sparse_matrix(*LABEL_PARAMETERS)
    weights = np.vstack([generator.integers(1, 100, RANDOM_WEIGHTS_SHAPE), BASELINE_WEIGHTS])

    with measure_duration() as duration:
        recommender = CitationRecommender(papers, papers)
        queries = list(iter_grid_queries(range(query_count), recommender, models, labels))
        run_count = np.array([query.compute_average_precisions(weights) for query in queries])[:, 0].size
    print(f"{run_count} runs: {duration.wall_seconds:.1f} s, {duration.cpu_seconds:.1f} s of CPU")

    match_count = 0
    sampled_runs = generator.integers((query_count, len(weights), len(models)), size=(VERIFIED_RUN_COUNT, 3))
    for query_index, weight_index, model_index in sampled_runs:
        query = queries[query_index]
        rankings = query.candidate_indices[query.rank_candidates(weights)[:, weight_index, model_index]]
        expected = compute_reference_rankings(
            query_index, recommender, models[model_index], weights[weight_index]
        )
        match_count += np.array_equal(rankings, expected)
    print(f"Reference implementation: {match_count} of {VERIFIED_RUN_COUNT} runs give the same four lists")


if __name__ == "__main__":
    main()
