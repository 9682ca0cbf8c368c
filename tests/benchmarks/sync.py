"""Time a sync against servers on loopback: once uninterrupted, and once killed halfway and resumed.

python -m tests.benchmarks.sync [SCALE]

Scale 1, the default, is TU Wien's size.
"""

import os
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from tests.benchmarks.pool_generator import PERSON_COUNT, PUBLICATION_COUNT, THESIS_COUNT
from tests.support.interrupted_sync import measure_interrupted_sync


@click.command(help=__doc__)
@click.argument("scale", default=1.0)
def main(scale):
    os.environ["THESIS_REVIEWERS_HOSTS"] = os.environ["no_proxy"] = "127.0.0.1"
    counts = (round(scale * count) for count in (PERSON_COUNT, THESIS_COUNT, PUBLICATION_COUNT))
    with TemporaryDirectory() as temporary_directory:
        measurements = measure_interrupted_sync(Path(temporary_directory), *counts)
    for name, value in asdict(measurements).items():
        print(f"{name:28}{round(value, 1) if isinstance(value, float) else value}")


if __name__ == "__main__":
    main()
