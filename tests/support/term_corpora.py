"""Generate small tokenised corpora, and index them."""

import numpy as np
from hypothesis import strategies as st

from ml_core.ranking.index.inverted_index import InvertedIndex, pack_postings
from ml_core.ranking.text import analyzer

WORDS = ["bridge", "steel", "fatigue", "laser", "quantum", "graph", "proof", "river", "soil"]
CORPORA = st.lists(st.lists(st.sampled_from(WORDS), min_size=1, max_size=20), min_size=1, max_size=12)


def build_index(documents):
    return InvertedIndex().merge_postings(
        np.concatenate(
            [
                pack_postings(index, analyzer.hash_stems(words))
                for index, words in enumerate(documents or [[]])
            ]
        )
    )
