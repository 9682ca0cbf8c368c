"""Measure the overlap of the top ten reviewers for the German and the English version of a text.

python -m tests.benchmarks.language_overlap PAIRS.jsonl ... --data DATA
python -m tests.benchmarks.language_overlap PAIRS.jsonl ... --pool BILINGUAL_THESES.jsonl

Each line of PAIRS has `abstract_en` and `abstract_de`; lines that lack one are skipped. With --data, the
German abstracts query an English pool, which must not contain these theses. With --pool, one pool is built
from the English texts (`title`, `abstract_en`) and one from the German texts (`title_other`, `abstract_de`),
and each other combination of languages is compared with English queries on the English pool.
"""

from contextlib import closing
from pathlib import Path
from statistics import mean, median, stdev
from tempfile import TemporaryDirectory
from typing import NamedTuple

import click

from ml_core.domain.records import Submission, Work
from ml_core.services.search import suggest_reviewers
from ml_core.services.workspace import Workspace
from tests.benchmarks.measurement import measure_duration, read_json_lines

TITLE_KEY_BY_LANGUAGE = {"en": "title", "de": "title_other"}
Z_SCORE_95_PERCENT = 1.96


class SearchRun(NamedTuple):
    """The suggested names for each query, and the median latency."""

    name_lists: list[list[str]]
    latency_ms: float


def read_bilingual_records(path):
    return [
        record for record in read_json_lines(path) if record.get("abstract_en") and record.get("abstract_de")
    ]


def run_searches(workspace, records, language):
    name_lists, latencies = [], []
    for record in records:
        with measure_duration() as duration:
            search_result = suggest_reviewers(workspace, Submission(abstract=record[f"abstract_{language}"]))
        latencies.append(1000 * duration.wall_seconds)
        name_lists.append([suggestion.reviewer.person.name for suggestion in search_result.suggestions])
    return SearchRun(name_lists, median(latencies))


def print_overlap(label, english_run, other_run):
    list_pairs = list(zip(english_run.name_lists, other_run.name_lists, strict=True))
    overlaps = [len(set(expected) & set(actual)) / len(expected) for expected, actual in list_pairs]
    margin = Z_SCORE_95_PERCENT * stdev(overlaps) / len(overlaps) ** 0.5 if len(overlaps) > 1 else 1
    top_recall = mean(expected[0] in actual for expected, actual in list_pairs)
    print(
        f"{label:<52} n={len(overlaps):<3} overlap {mean(overlaps):.2f} ± {margin:.2f}  "
        f"first kept {top_recall:.2f}  "
        f"{other_run.latency_ms:.0f} ms (English {english_run.latency_ms:.0f} ms)"
    )


def create_workspace(data_directory, records, language):
    workspace = Workspace(data_directory)
    works = [
        Work(
            id=record["id"],
            title=record[TITLE_KEY_BY_LANGUAGE[language]],
            abstract=record[f"abstract_{language}"],
            year=record["year"],
            department=record.get("department", ""),
            supervisors=tuple(record.get("supervisors", ())),
            committee=tuple(record.get("committee", ())),
        )
        for record in records
    ]
    workspace.store.add_records(works, "benchmark")
    workspace.refresh_index(adapt_weights=False)
    return workspace


def compare_languages(query_paths, english_workspace, german_workspace=None):
    combinations = {"German on English": (english_workspace, "de")}
    if german_workspace:
        combinations |= {
            "English on German": (german_workspace, "en"),
            "German on German": (german_workspace, "de"),
        }
    for path in query_paths:
        records = read_bilingual_records(path)
        english_run = run_searches(english_workspace, records, "en")
        for label, (workspace, language) in combinations.items():
            print_overlap(f"{path.name}: {label}", english_run, run_searches(workspace, records, language))


@click.command(help=__doc__)
@click.argument("query_paths", nargs=-1, required=True, type=Path)
@click.option("--data", "data_directory", type=Path)
@click.option("--pool", "pool_path", type=Path)
def main(query_paths, data_directory, pool_path):
    if data_directory:
        with closing(Workspace(data_directory)) as workspace:
            workspace.refresh_index(adapt_weights=False)
            compare_languages(query_paths, workspace)
    if pool_path:
        records = read_bilingual_records(pool_path)
        with (
            TemporaryDirectory() as temporary_directory,
            closing(create_workspace(Path(temporary_directory, "en"), records, "en")) as english_workspace,
            closing(create_workspace(Path(temporary_directory, "de"), records, "de")) as german_workspace,
        ):
            compare_languages(query_paths, english_workspace, german_workspace)


if __name__ == "__main__":
    main()
