"""Time the extraction of PDFs, and PDFium's plain text of all their pages as a baseline.

python -m tests.benchmarks.pdf_extraction PDF_DIRECTORY
"""

from contextlib import closing
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import click
import pypdfium2

from ml_core.pdf import PdfWorkerPool
from tests.benchmarks.measurement import time_call

REPETITION_COUNT = 3
BATCH_SIZE = 100


def read_page_texts(path):
    with pypdfium2.PdfDocument(path) as document:
        return [page.get_textpage().get_text_range() for page in document]


@click.command(help=__doc__)
@click.argument("pdf_directory", type=Path)
def main(pdf_directory):
    paths = sorted(pdf_directory.glob("*.pdf"))
    with closing(PdfWorkerPool()) as worker_pool:
        extract_thesis = worker_pool.extract_thesis
        print(
            f"First PDF, with the start of the worker process: {time_call(extract_thesis, paths[0]):.2f} s\n"
        )
        print(f"| File | Pages | Read (s, median of {REPETITION_COUNT}) | PDFium's text of all pages (s) |")
        print("|---|---|---|---|")
        for path in paths:
            page_count = len(read_page_texts(path))
            extraction_seconds, baseline_seconds = (
                median(time_call(function, path) for _ in range(REPETITION_COUNT))
                for function in (extract_thesis, read_page_texts)
            )
            print(f"| {path.name} | {page_count} | {extraction_seconds:.3f} | {baseline_seconds:.3f} |")
        batch_seconds = sum(time_call(extract_thesis, path) for path in islice(cycle(paths), BATCH_SIZE))
        print(f"\n{BATCH_SIZE} PDFs: {batch_seconds:.1f} s")


if __name__ == "__main__":
    main()
