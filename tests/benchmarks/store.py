"""Time the store on a generated pool, and the import of each FILE into an empty store.

python -m tests.benchmarks.store [--scale 10] [FILE ...]

Scale 1 is TU Wien's size, synced in pages of 100. Scale 0 skips the generated pool.
"""

import random
from contextlib import closing, contextmanager
from itertools import batched, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from ml_core.domain.records import Person, Work
from ml_core.sources.files import read_records
from ml_core.store import Store, backups, duplicate_people, pool_archive
from tests.benchmarks.measurement import measure_duration
from tests.benchmarks.pool_generator import (
    EXTERNAL_AUTHOR_COUNT,
    PERSON_COUNT,
    PUBLICATION_COUNT,
    THESIS_COUNT,
    YEAR_RANGE,
    generate_word,
)

PAGE_SIZE = 100
LOOKUP_COUNT = 1000
SAMPLE_SIZE = 100
UNIT_COUNT = 99
GIVEN_NAME_COUNT = 2000
FAMILY_NAME_COUNT = 20_000
COMMON_FAMILY_NAME_COUNT = 20
COMMON_FAMILY_NAME_WEIGHT = 200
VOCABULARY_SIZE = 20_000
DISTINCT_ABSTRACT_COUNT = 500
ABSTRACT_WORD_COUNT = 130
TITLE_WORD_COUNT = 8


@contextmanager
def report_duration(step_name):
    with measure_duration() as duration:
        yield
    print(f"{step_name:<34}{duration.wall_seconds:8.3f} s {duration.cpu_seconds:8.3f} s CPU", flush=True)


def count_works(scale):
    return round((THESIS_COUNT + PUBLICATION_COUNT) * scale)


def generate_records(scale):
    """Yield the staff, then their works, with random words as text."""
    generator = random.Random(0)
    given_names = [generate_word(generator, 2) for _ in range(GIVEN_NAME_COUNT)]
    family_names = [generate_word(generator, 3) for _ in range(round(FAMILY_NAME_COUNT * scale))]
    vocabulary = [generate_word(generator, 3) for _ in range(VOCABULARY_SIZE)]
    family_names += family_names[:COMMON_FAMILY_NAME_COUNT] * round(COMMON_FAMILY_NAME_WEIGHT * scale)

    def generate_name():
        return f"{generator.choice(given_names)} {generator.choice(family_names)}"

    def generate_text(word_count):
        return " ".join(generator.choices(vocabulary, k=word_count))

    staff_names = [generate_name() for _ in range(round(PERSON_COUNT * scale))]
    external_names = [generate_name() for _ in range(round(EXTERNAL_AUTHOR_COUNT * scale))]
    abstracts = [generate_text(ABSTRACT_WORD_COUNT) for _ in range(DISTINCT_ABSTRACT_COUNT)]
    for index, name in enumerate(staff_names):
        yield Person(id=str(index), name=name, titles="Univ.Prof.", unit=f"U{index % UNIT_COUNT}")
    for index in range(count_works(scale)):
        is_thesis = index < THESIS_COUNT * scale
        yield Work(
            kind="thesis" if is_thesis else "publication",
            id=f"w{index}",
            title=generate_text(TITLE_WORD_COUNT),
            abstract=generator.choice(abstracts),
            year=generator.randint(*YEAR_RANGE),
            supervisors=(generator.choice(staff_names),) if is_thesis else (),
            authors=(generate_name(),)
            if is_thesis
            else (*generator.choices(external_names, k=4), generator.choice(staff_names)),
        )


def report_operations(store, scale, output_directory):
    with report_duration("sync, generating included"):
        for page in batched(generate_records(scale), PAGE_SIZE, strict=False):
            store.add_records(page, "sync", is_synced=True)
    print(f"{store.path.stat().st_size / 1e6:.0f} MB")
    with report_duration("open"):
        Store(store.data_directory).close()
    with report_duration("all reviewers"):
        reviewers = store.get_reviewers()
    names = [reviewer.person.name for reviewer in islice(reviewers.values(), LOOKUP_COUNT)]
    abbreviated_names = [f"Prof. {name[0]}. {name.split()[1]}" for name in names]
    with report_duration("first name lookup"):
        store.find_reviewer_keys(abbreviated_names[0])
    with report_duration(f"{len(names):,} name lookups"):
        assert all(map(store.find_reviewer_keys, abbreviated_names))
    with report_duration(f"{min(len(names), SAMPLE_SIZE)} people's works"):
        assert sum(len(store.get_reviewer_works(key)) for key in islice(reviewers, SAMPLE_SIZE))
    with report_duration("all works"):
        assert sum(1 for _ in store.iter_works()) == count_works(scale)
    with report_duration("works per reviewer"):
        store.count_works_per_reviewer()
    with report_duration("duplicate candidates"):
        duplicate_people.find_duplicate_candidates(store)
    new_theses = [
        Work(title=f"New {index}", supervisors=(name,))
        for index, name in enumerate(abbreviated_names[:SAMPLE_SIZE])
    ]
    with report_duration(f"add {len(new_theses)} theses"):
        store.add_records(new_theses, "new.csv")
    with report_duration("backup"):
        backups.create_daily_backup(store)
    with report_duration("export"):
        pool_archive.write_pool_archive(store, output_directory / "pool.reviewers")


@click.command(help=__doc__)
@click.argument("table_paths", metavar="[FILE ...]", nargs=-1, type=Path)
@click.option("--scale", default=1.0)
def main(table_paths, scale):
    with TemporaryDirectory() as temporary_directory:
        working_directory = Path(temporary_directory)
        for path in table_paths:
            with (
                closing(Store(working_directory / path.stem)) as store,
                report_duration(f"import {path.name}"),
            ):
                store.add_records(read_records(path).rows, path.name)
        if scale:
            with closing(Store(working_directory / "generated")) as store:
                report_operations(store, scale, working_directory)


if __name__ == "__main__":
    main()
