"""Generate pools in multiples of TU Wien's size from the sentences of real corpora."""

import random
import re
from contextlib import closing
from itertools import batched

import numpy as np

from ml_core.domain.records import Person, Work
from ml_core.ranking.array_utils import normalize_l2
from ml_core.ranking.index_builder import compute_embedding_key
from ml_core.services.workspace import Workspace

# The sizes at scale 1.
PERSON_COUNT, THESIS_COUNT, PUBLICATION_COUNT = 1300, 11_000, 50_000
EXTERNAL_AUTHOR_COUNT = 100_000
YEAR_RANGE = (2005, 2026)
SYLLABLES = [
    onset + vowel + coda for onset in "bdfghklmnprstwz" for vowel in "aeiouü" for coda in ("", "r", "n", "l")
]

_UNIT_SIZE = 8
_PROFILE_TITLE_COUNT = 4
_THESIS_SENTENCE_COUNT = 9
_PUBLICATION_SENTENCE_COUNT = 5
_REFERENCE_COUNT = 20
_BATCH_SIZE = 5000
_COMPLETION_KEY = "benchmark.filled"


def generate_word(generator, syllable_count):
    return "".join(generator.choices(SYLLABLES, k=syllable_count)).title()


def generate_records(corpus, scale):
    """Yield the staff, then their works. Each work has sentences of two records of `corpus`."""
    generator = random.Random(0)
    sentence_lists = [re.split(r"(?<=\.) ", record["abstract"]) for record in corpus]
    thesis_count, publication_count = round(THESIS_COUNT * scale), round(PUBLICATION_COUNT * scale)
    # A pool above scale 1 has several disjoint groups of people for each topic.
    group_count = max(round(scale), 1)

    def generate_name():
        return f"{generate_word(generator, 2)} {generate_word(generator, 3)}"

    staff_names = [generate_name() for _ in range(round(PERSON_COUNT * scale))]
    external_names = [generate_name() for _ in range(round(EXTERNAL_AUTHOR_COUNT * scale))]
    for index, name in enumerate(staff_names):
        profile = ". ".join(record["title"] for record in generator.sample(corpus, _PROFILE_TITLE_COUNT))
        yield Person(
            id=str(index), name=name, titles="Univ.Prof.", unit=f"Unit {index // _UNIT_SIZE}", profile=profile
        )
    for index in range(thesis_count + publication_count):
        source_index, other_index = generator.sample(range(len(corpus)), 2)
        is_thesis, source_sentences = index < thesis_count, sentence_lists[source_index]
        sentence_count = _THESIS_SENTENCE_COUNT if is_thesis else _PUBLICATION_SENTENCE_COUNT
        sentences = generator.sample(source_sentences, min(len(source_sentences), sentence_count))
        topic_index = source_index + len(corpus) * generator.randrange(group_count)
        supervisor_index = topic_index * len(staff_names) // (len(corpus) * group_count)
        supervisor_name = staff_names[supervisor_index]
        colleague_names = tuple(
            staff_names[(supervisor_index + offset) % len(staff_names)]
            for offset in generator.sample(range(1, _UNIT_SIZE + 1), 2)
        )
        common_fields = {
            "id": f"w{index}",
            "title": f"{corpus[source_index]['title']} {generate_name()}",
            "abstract": " ".join([*sentences, generator.choice(sentence_lists[other_index])]),
            "year": generator.randint(*YEAR_RANGE),
        }
        if is_thesis:
            yield Work(
                **common_fields,
                authors=(generate_name(),),
                supervisors=(supervisor_name,),
                committee=colleague_names,
            )
        else:
            yield Work(
                **common_fields,
                kind="publication",
                doi=f"10.5555/{index}",
                authors=(*generator.choices(external_names, k=3), colleague_names[0], supervisor_name),
                references=tuple(
                    f"10.5555/{generator.randrange(_REFERENCE_COUNT * publication_count)}"
                    for _ in range(_REFERENCE_COUNT)
                ),
            )


def build_pool(data_directory, corpus, scale):
    """Fill `data_directory` once, and index it. The works get random embeddings, to save the encoding."""
    with closing(Workspace(data_directory)) as workspace:
        if not workspace.store.get_value(_COMPLETION_KEY, False):
            encoder, generator = workspace.encoder, np.random.default_rng(0)
            for batch in batched(generate_records(corpus, scale), _BATCH_SIZE, strict=False):
                workspace.store.add_records(batch, "generated", is_synced=True)
                keys = [
                    compute_embedding_key(record, encoder.name)
                    for record in batch
                    if isinstance(record, Work)
                ]
                embeddings = generator.standard_normal((len(keys), encoder.embedding_dimension), np.float32)
                workspace.ranker_manager.embedding_cache.write_embeddings(
                    np.array(keys, np.uint64), normalize_l2(embeddings)
                )
            workspace.store.set_value(_COMPLETION_KEY, True)
        workspace.refresh_index()
