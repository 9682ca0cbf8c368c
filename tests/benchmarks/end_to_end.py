"""Time the product through the command line and the window, against the baselines, at several pool sizes.

xvfb-run -a python -m tests.benchmarks.end_to_end THESES.jsonl PAPERS.jsonl PDF_DIRECTORY [--scale 1 ...]

Scale 0 is the demo pool and 1 is TU Wien's size. Each pool is generated once from the two corpora, into
build/benchmarks. The theses of the last year are held out as queries. Requires the `bench` extra. Above scale
1, the hybrid pipeline is the only baseline.
"""

import os
import shutil
import subprocess
import sys
import time
from contextlib import closing, suppress
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory, TemporaryFile
from typing import NamedTuple

import click
import numpy as np
import psutil
from threadpoolctl import threadpool_limits

from ml_core.domain.records import Submission
from ml_core.ranking.encoding.encoder import SentenceEncoder
from ml_core.ranking.text.analyzer import AnalyzedText
from ml_core.services.search import suggest_reviewers
from ml_core.services.workspace import Workspace
from tests.benchmarks import baselines
from tests.benchmarks.measurement import read_json_lines, time_call, write_json_lines
from tests.benchmarks.pool_generator import build_pool

PRODUCT_COMMAND = [sys.executable, "-c", "from reviewer_gui.entry_point import main; main()"]
# The PDFs are copies of a few files. A distinct title keeps a copy from reusing the ranking of another.
DISTINCT_PDF_SCRIPT = """
from copy import replace
from ml_core.pdf import PdfWorkerPool
from reviewer_gui.entry_point import main
extract_thesis = PdfWorkerPool.extract_thesis
def extract_distinct_thesis(workers, path):
    result = extract_thesis(workers, path)
    title = f"{result.submission.title} {path.stem}"
    return replace(result, submission=replace(result.submission, title=title))
PdfWorkerPool.extract_thesis = extract_distinct_thesis
main()
"""
POOL_CACHE_DIRECTORY = Path(__file__).parents[2] / "build" / "benchmarks"
MAX_QUERY_COUNT = 100
QUERIES_PER_ROUND = 10
COLD_START_COUNT = 3
PDF_COUNT = 200
WARM_UP_PASSAGE_COUNT = 8
ENCODING_ROUND_COUNT = 3
POLL_INTERVAL_SECONDS = 0.01
# The time in which the previous pipeline's threads stop spinning.
COOLDOWN_SECONDS = 0.3


class ProcessUsage(NamedTuple):
    wall_seconds: float
    peak_memory_mb: float


def measure_process(command, input_text=""):
    """Run `command` and return its `ProcessUsage`. Raises `CalledProcessError` if it fails."""
    start_time, peak_bytes = time.perf_counter(), 0
    with TemporaryFile() as input_file:
        input_file.write(input_text.encode())
        input_file.seek(0)
        process = psutil.Popen(
            list(map(str, command)), stdin=input_file, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak_bytes = max(peak_bytes, process.memory_info().rss)
            time.sleep(POLL_INTERVAL_SECONDS)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return ProcessUsage(time.perf_counter() - start_time, peak_bytes / 1e6)


def print_row(task_name, product_time, baseline_name=None, baseline_time=None, unit="s", suffix=""):
    baseline_cells = (
        f"{baseline_name}: {baseline_time:.3g} {unit} | {baseline_time / product_time:.1f}"
        if baseline_name
        else " | "
    )
    print(f"| {task_name} | {product_time:.3g} {unit}{suffix} | {baseline_cells} |", flush=True)


def report_search_latency(workspace, abstracts, penz_profiles):
    """Time all pipelines on the same `abstracts`, in interleaved rounds so that they share the system load.

    numpy starts one thread per core, and their spinning slows an encoder. The product limits it to one
    thread, and the hybrid pipeline runs both ways. Penz's pipeline runs only if `penz_profiles` is not None.
    """
    hybrid_pipeline, query_count = baselines.HybridPipeline(workspace), min(len(abstracts), MAX_QUERY_COUNT)
    # Each value is (search function, query count, BLAS thread count).
    pipelines = {
        "product": (lambda text: suggest_reviewers(workspace, Submission(abstract=text)), query_count, 1),
        "sentence-transformers and bm25s": (hybrid_pipeline.rank_reviewers, query_count, os.cpu_count()),
        "the same with one numpy thread": (hybrid_pipeline.rank_reviewers, query_count, 1),
    }
    if penz_profiles is not None:
        pipelines["Penz's pipeline"] = (
            baselines.PenzPipeline(penz_profiles).rank_reviewers,
            QUERIES_PER_ROUND,
            1,
        )
    latencies_by_name = {name: [] for name in pipelines}
    for start in range(0, query_count, QUERIES_PER_ROUND):
        texts = abstracts[start : start + QUERIES_PER_ROUND]
        for name, (search_function, max_query_count, thread_count) in pipelines.items():
            if start < max_query_count:
                with threadpool_limits(thread_count, "blas"):
                    time.sleep(COOLDOWN_SECONDS)
                    search_function(abstracts[-1 - start])
                    latencies_by_name[name] += [1000 * time_call(search_function, text) for text in texts]
    all_product_latencies = latencies_by_name.pop("product")
    for name, latencies in latencies_by_name.items():
        product_latencies = all_product_latencies[: len(latencies)]
        suffix = f", p95 {np.quantile(product_latencies, 0.95):.0f} ms"
        print_row("Text to cards, warm", median(product_latencies), name, median(latencies), "ms", suffix)


def report_commands(global_options, working_directory, queries, pdf_directory):
    command = [*PRODUCT_COMMAND, *global_options]
    abstracts = [query["abstract"] for query in queries[:COLD_START_COUNT]]
    usages = [measure_process([*command, "suggest", "-"], abstract) for abstract in abstracts]
    baseline = ()
    if (working_directory / "profiles.json").exists():
        script_command = [sys.executable, "-c", baselines.COLD_START_SCRIPT, working_directory]
        script_seconds = median(
            measure_process(script_command, abstract).wall_seconds for abstract in abstracts
        )
        baseline = "transformers and rank-bm25", script_seconds
    start_seconds = median(usage.wall_seconds for usage in usages)
    print_row(
        "Start to first answer", start_seconds, *baseline, suffix=f", {usages[0].peak_memory_mb:.0f} MB"
    )

    table_path, period_directory = working_directory / "new.jsonl", working_directory / "period"
    table_rows = queries[-MAX_QUERY_COUNT:]
    write_json_lines(table_path, table_rows)
    period_table_path, period_rows = working_directory / "period.jsonl", queries[:PDF_COUNT]
    write_json_lines(period_table_path, period_rows)
    period_directory.mkdir()
    for index, path in enumerate(islice(cycle(sorted(pdf_directory.glob("*.pdf"))), PDF_COUNT)):
        shutil.copy(path, period_directory / f"{index}.pdf")
    arguments_by_task = {
        f"{len(table_rows)} theses to a CSV of suggestions": ["suggest", table_path, "--format", "csv"],
        f"{len(period_rows)} theses to boards": ["assign", period_table_path],
        f"{PDF_COUNT} PDFs to boards": ["assign", period_directory, "--max-load", 10],
        f"Adding {len(table_rows)} theses": ["import", table_path],
        "Backup": ["backup", working_directory / "backup.sqlite"],
        "Export of the pool": ["export-pool", working_directory / "pool.reviewers"],
    }
    for task_name, arguments in arguments_by_task.items():
        reads_pdfs = period_directory in arguments
        program = [sys.executable, "-c", DISTINCT_PDF_SCRIPT] if reads_pdfs else PRODUCT_COMMAND
        usage = measure_process([*program, *global_options, *arguments])
        print_row(task_name, usage.wall_seconds, suffix=f", {usage.peak_memory_mb:.0f} MB")


def time_after_cooldown(function, *arguments):
    time.sleep(COOLDOWN_SECONDS)
    return time_call(function, *arguments)


def report_encoding(queries, backends):
    encoder = SentenceEncoder(use_gpu=False)
    documents = [
        AnalyzedText.from_document(Submission(title=query["title"], abstract=query["abstract"]))
        for query in queries[:MAX_QUERY_COUNT]
    ]
    texts = [text for document in documents for text in (document.heading, document.body)]
    cases = [(backend, baselines.split_product_passages, "the same passages") for backend in backends]
    for backend, split_passages, description in (
        *cases,
        ("torch", baselines.split_full_passages, "the whole texts"),
    ):
        passages = [passage for text in texts for passage in split_passages(encoder, text)]
        model = baselines.load_sentence_transformer(backend)
        model.encode(passages[:WARM_UP_PASSAGE_COUNT])
        # Alternating rounds share the system load.
        rounds = [
            (
                time_after_cooldown(model.encode, passages),
                time_after_cooldown(encoder.encode_documents, documents),
            )
            for _ in range(ENCODING_ROUND_COUNT)
        ]
        baseline_seconds, product_seconds = np.median(rounds, axis=0)
        print_row(
            f"Encoding {len(documents)} theses",
            product_seconds,
            f"sentence-transformers ({backend}) on {description}",
            baseline_seconds,
        )


def report_window(data_directory, theses_path, demo_options):
    command = [sys.executable, "-m", "tests.benchmarks.window", data_directory, theses_path, *demo_options]
    for line in subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines():
        print("| Window: {} | {} | | |".format(*line.split(": ", 1)), flush=True)


def report_library_calls(working_directory, scale, queries, includes_penz):
    """Time the searches in this process, and write the inputs of the cold start baseline."""
    with closing(Workspace(working_directory / "data", demo=not scale)) as workspace:
        workspace.refresh_index()
        profiles = baselines.tokenize_profiles(workspace) if scale <= 1 else None
        abstracts = [query["abstract"] for query in queries]
        report_search_latency(workspace, abstracts, profiles if includes_penz else None)
        if profiles is not None:
            baselines.write_script_inputs(profiles, working_directory)


@click.command(help=__doc__)
@click.argument("theses_path", type=Path)
@click.argument("papers_path", type=Path)
@click.argument("pdf_directory", type=Path)
@click.option("--scale", "scales", type=float, multiple=True, default=(0, 1, 10), show_default=True)
@click.option(
    "--backend", "backends", multiple=True, default=("torch", "onnx"), help="Of sentence-transformers."
)
@click.option(
    "--penz/--no-penz", "includes_penz", default=True, help="Run Penz's pipeline, which needs BERT."
)
def main(theses_path, papers_path, pdf_directory, scales, backends, includes_penz):
    # An installed product has compiled modules, so the subprocesses may write them too.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    theses = read_json_lines(theses_path)
    last_year = max(thesis["year"] for thesis in theses)
    queries = [thesis for thesis in theses if thesis["year"] == last_year]
    corpus = [thesis for thesis in theses if thesis["year"] < last_year] + read_json_lines(papers_path)
    print("| Task | Product | Baseline | Ratio |\n|---|---|---|---|")
    report_encoding(queries, backends)
    for scale in scales:
        print(f"| **Scale {scale:g}** | | | |", flush=True)
        with TemporaryDirectory() as temporary_directory:
            working_directory = Path(temporary_directory)
            data_directory, demo_options = working_directory / "data", [] if scale else ["--demo"]
            if scale:
                cached_directory = POOL_CACHE_DIRECTORY / f"{scale:g}"
                build_pool(cached_directory, corpus, scale)
                shutil.copytree(cached_directory, data_directory)
            report_library_calls(working_directory, scale, queries, includes_penz)
            report_window(data_directory, theses_path, demo_options)
            report_commands(
                ["--data", data_directory, *demo_options], working_directory, queries, pdf_directory
            )


if __name__ == "__main__":
    main()
