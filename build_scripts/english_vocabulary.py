"""Rebuild resources/german/english.txt, the words that German cognates are checked against.

python build_scripts/english_vocabulary.py THESES.jsonl:2021 PAPERS.jsonl:2019
"""

import json
import re
from collections import Counter
from itertools import filterfalse
from pathlib import Path

import click
from huggingface_hub import hf_hub_download

from ml_core.german import is_german
from ml_core.german.lexicon import LEXICON_DIRECTORY

_WORD_PATTERN = re.compile(r"\b[a-z]{2,}\b")
# A word that occurs in only one document may be a typo or a quotation from another language.
_MIN_DOCUMENT_FREQUENCY = 2


def _count_document_frequencies(corpus_path: Path, last_year: int) -> Counter[str]:
    document_frequencies: Counter[str] = Counter()
    with corpus_path.open(encoding="utf-8") as lines:
        for record in map(json.loads, lines):
            if record["year"] <= last_year:
                text = " ".join(filterfalse(is_german, (record["title"], record.get("abstract", "")))).lower()
                document_frequencies.update(set(_WORD_PATTERN.findall(text)))
    return document_frequencies


@click.command(help=__doc__)
@click.argument("corpora", nargs=-1, required=True)
def main(corpora: tuple[str, ...]) -> None:
    """Merge each corpus's English words, up to its last training year, with the encoder's whole words."""
    document_frequencies: Counter[str] = Counter()
    for corpus in corpora:
        path, _, last_year = corpus.rpartition(":")
        document_frequencies += _count_document_frequencies(Path(path), int(last_year))
    frequent_words = [
        word for word in sorted(document_frequencies) if document_frequencies[word] >= _MIN_DOCUMENT_FREQUENCY
    ]
    frequent_words.sort(key=document_frequencies.__getitem__, reverse=True)
    vocabulary_path = Path(hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "vocab.txt"))
    encoder_words = filter(_WORD_PATTERN.fullmatch, vocabulary_path.read_text(encoding="utf-8").split())
    words = dict.fromkeys([*frequent_words, *encoder_words])
    (LEXICON_DIRECTORY / "english.txt").write_text("\n".join(words) + "\n", encoding="utf-8", newline="\n")
    print(f"{len(words)} words")


if __name__ == "__main__":
    main()
