"""Rebuild resources/generic-stems.json, the stems that do not distinguish fields of research.

python -m build_scripts.generic_terms THESES.jsonl LAST_YEAR

A stem's lift is how many times more often than by chance two theses with that stem share a department.
"""

import json
from collections import Counter, defaultdict
from pathlib import Path

import click

from ml_core.ranking.highlights import GENERIC_STEMS_PATH
from ml_core.ranking.text.analyzer import extract_stems

# The lift of a rarer stem, or within a smaller department, is mostly sampling noise.
_MIN_DOCUMENT_FREQUENCY = 12
_MIN_DEPARTMENT_SIZE = 10
_MAX_GENERIC_LIFT = 1.9
_MIN_COMMON_DOCUMENT_FRACTION = 0.025
# These describe the document or its argument, although some departments prefer them.
_ACADEMIC_WORDS = """
analysis applied application approach argue case chapter comparison dissertation efficient essay evaluation
examination fast investigation master new novel paper parameter project property real research solution solve
study thesis treatise
"""


@click.command(help=__doc__)
@click.argument("corpus_path", type=click.Path(exists=True, path_type=Path))
@click.argument("last_year", type=int)
def main(corpus_path: Path, last_year: int) -> None:
    """Write the generic stems of the theses in `corpus_path` up to `last_year`."""
    with corpus_path.open(encoding="utf-8") as lines:
        theses = [row for row in map(json.loads, lines) if row["year"] <= last_year and row.get("department")]
    department_sizes = Counter(thesis["department"] for thesis in theses)
    department_counts_by_stem: dict[str, Counter[str]] = defaultdict(Counter)
    for thesis in theses:
        for stem in set(extract_stems(f"{thesis['title']} {thesis.get('abstract', '')}")):
            department_counts_by_stem[stem][thesis["department"]] += 1
    common_stems = set(extract_stems(_ACADEMIC_WORDS))
    uncommon_stems: set[str] = set()
    for stem, department_counts in department_counts_by_stem.items():
        frequency = department_counts.total()
        if frequency < _MIN_DOCUMENT_FREQUENCY or not stem.isalpha():
            continue
        lift = sum(
            count * (count - 1) * len(theses) / department_sizes[department]
            for department, count in department_counts.items()
            if department_sizes[department] >= _MIN_DEPARTMENT_SIZE
        ) / (frequency * (frequency - 1))
        if lift < _MAX_GENERIC_LIFT:
            is_common = frequency >= _MIN_COMMON_DOCUMENT_FRACTION * len(theses)
            (common_stems if is_common else uncommon_stems).add(stem)
    stems = {"common": sorted(common_stems), "uncommon": sorted(uncommon_stems - common_stems)}
    GENERIC_STEMS_PATH.write_text(json.dumps(stems, indent=0) + "\n", encoding="utf-8", newline="\n")
    print(f"{len(stems['common'])} common and {len(stems['uncommon'])} uncommon stems")


if __name__ == "__main__":
    main()
