"""List the German words that the lexicon lacks or mistranslates, from theses with both abstracts.

    python -m build_scripts.lexicon_gaps THESES.jsonl [--until YEAR]

Each output line has the German word, its thesis count, its current translation and a proposed English word.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import click

from ml_core.german import get_word_translations, is_german, translate_to_english
from ml_core.ranking.text.analyzer import extract_stems, map_words_to_stems

# Shorter words are mostly abbreviations and formulas.
_WORD_PATTERN = re.compile(r"\b[^\W\d_]{4,}\b")
_MIN_THESIS_COUNT = 3
# A translation that occurs in this fraction of the English abstracts is taken as correct.
_MIN_CONFIRMED_FRACTION = 0.4
_MIN_DICE_COEFFICIENT = 0.5


class LexiconGap(NamedTuple):
    """A German word whose translation is missing from the English abstracts of its theses."""

    german_word: str
    thesis_count: int
    current_translation: str
    proposed_translation: str


def find_lexicon_gaps(abstract_pairs: Iterable[tuple[str, str]]) -> Iterator[LexiconGap]:
    """Yield the gaps in `abstract_pairs` of (English, German), most frequent first.

    The proposal is the English stem with the highest Dice coefficient over the theses.
    """
    stem_sets_by_word: dict[str, list[set[str]]] = defaultdict(list)
    stem_frequencies: Counter[str] = Counter()
    word_by_stem: dict[str, str] = {}
    for english_text, german_text in abstract_pairs:
        stems_by_word = map_words_to_stems(english_text.lower(), is_english=True)
        word_by_stem |= {stem: word for word, stems in stems_by_word.items() for stem in stems}
        english_stems = set(extract_stems(english_text))
        stem_frequencies.update(english_stems)
        for word in dict.fromkeys(_WORD_PATTERN.findall(german_text)):
            stem_sets_by_word[word].append(english_stems)
    for word, stem_sets in sorted(stem_sets_by_word.items(), key=lambda item: -len(item[1])):
        if (thesis_count := len(stem_sets)) < _MIN_THESIS_COUNT:
            break
        translated_stems = set(extract_stems(" ".join(get_word_translations(word))))
        confirmed_count = sum(not translated_stems.isdisjoint(stems) for stems in stem_sets)
        if not translated_stems or confirmed_count >= _MIN_CONFIRMED_FRACTION * thesis_count:
            continue
        joint_counts = Counter(stem for stems in stem_sets for stem in stems)
        dice_coefficient, stem = max(
            (
                (2 * count / (thesis_count + stem_frequencies[stem]), stem)
                for stem, count in joint_counts.items()
            ),
            default=(0, ""),
        )
        if dice_coefficient >= _MIN_DICE_COEFFICIENT and joint_counts[stem] >= _MIN_THESIS_COUNT:
            yield LexiconGap(word, thesis_count, translate_to_english(word), word_by_stem[stem])


@click.command(help=__doc__)
@click.argument("corpus_path", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--until", "last_year", type=int, help="Skip the theses after this year.")
def main(corpus_path: Path, last_year: int | None) -> None:
    """Print the gaps as tab-separated lines."""
    with corpus_path.open(encoding="utf-8") as lines:
        abstract_pairs = [
            (record["abstract"], record["abstract_de"])
            for record in map(json.loads, filter(str.strip, lines))
            if record.get("abstract")
            and record.get("abstract_de")
            and not is_german(record["abstract"])
            and (last_year is None or (record.get("year") or 0) <= last_year)
        ]
    for gap in find_lexicon_gaps(abstract_pairs):
        print(*gap, sep="\t")


if __name__ == "__main__":
    main()
