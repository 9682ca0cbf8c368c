import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml_core.german import is_german
from ml_core.german.lexicon import load_english_word_list


@pytest.mark.parametrize(
    "text",
    [
        "Baustatik",
        "Maschinelles Lernen",
        "Wohnen am Wasser",
        "Quantenoptik",
        "Die Stadt als Bühne",
        "BEMESSUNG VON STAHLBETONDECKEN",
        "Mobilitaet im laendlichen Raum",
        "Deep Learning zur Bildsegmentierung",
        "Building Information Modeling in der Bauphysik",
        "Konzeption einer State of the Art Plattform",
        "Geodäsie, Fernerkundung, Photogrammetrie",
        "Gru\u0308nfla\u0308chen",
        "In dieser Arbeit wird das Internet of Things mit Methoden aus dem Model Checking untersucht.",
    ],
)
def test_is_german_returns_true_for_german_text(text):
    assert is_german(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "2024 – 3.14",
        "Modern Art",
        "Die Casting",
        "War in Art",
        "MIT App Inventor",
        "Van der Waals Heterostructures",
        "Von Neumann Algebras",
        "Schrödinger Operators",
        "Astrobiology, Exobiology, Extremophiles",
        "Irony in Schubert's Die schöne Müllerin and the Poetry of Its Time",
        "Les romans des écrivains haïtiens et la mémoire des villes dans une littérature des îles",
    ],
)
def test_is_german_returns_false_for_other_text(text):
    assert not is_german(text)


@given(st.lists(st.sampled_from(load_english_word_list()[:3000]), min_size=1, max_size=12))
def test_is_german_returns_false_for_random_english_words(words):
    assert not is_german(" ".join(words).title())


@pytest.mark.parametrize("corpus", ["fsu-theses.jsonl", "vis-papers.jsonl"])
def test_is_german_returns_false_for_english_corpora(shared, corpus):
    with (shared / "data" / corpus).open(encoding="utf-8") as lines:
        texts = [
            work.get(field_name, "")
            for work in map(json.loads, lines)
            for field_name in ("title", "abstract")
        ]
    assert [text for text in texts if is_german(text)] == []


def test_import_does_not_load_numpy():
    code = "import sys, ml_core.german; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
