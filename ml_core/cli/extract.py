"""Define the `extract` command, which needs no data directory."""

from pathlib import Path

import click

from ml_core.cli.output import print_json, print_to_stderr
from ml_core.pdf import extract_thesis


@click.command()
@click.argument("file", type=click.Path(path_type=Path, readable=False))
def extract(file: Path) -> None:
    """Print what a thesis PDF says, as one JSON object."""
    extraction = extract_thesis(file)
    for warning in extraction.warnings:
        print_to_stderr(warning)
    submission = extraction.submission
    print_json(
        {
            "title": submission.title,
            "authors": submission.authors,
            "supervisors": submission.supervisors,
            "assistants": submission.assistants,
            "abstract_en": submission.abstract,
            "abstract_de": submission.abstract_de,
            "keywords": submission.keywords,
            "references": submission.references,
            "degree": submission.degree,
            "student_id": submission.student_id,
            "year": submission.year,
            "notices": [str(warning) for warning in extraction.warnings],
        }
    )
