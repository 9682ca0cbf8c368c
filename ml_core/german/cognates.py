"""Match German words to English cognates, such as Kalzifizierung to calcification."""

import re
from collections.abc import Iterator
from functools import cache

from ml_core.german.lexicon import load_english_word_list

_MAX_SUFFIX_LENGTH = 12
_ADJECTIVE_ENDING = "(?:e[mnrs]?)?"
_SUFFIX_RULES = [
    (re.compile(f"(?:{german_pattern})$"), english_suffixes.split(","))
    for german_pattern, english_suffixes in (
        ("ifizierung(?:en|s)?", "ification"),
        ("isierung(?:en|s)?", "ization,ation"),
        ("ierung(?:en|s)?", "ation,ion,ing,ment,ition,"),
        (f"ifiziert{_ADJECTIVE_ENDING}", "ified"),
        ("ifizieren", "ify"),
        (f"isiert{_ADJECTIVE_ENDING}", "ized"),
        ("isieren", "ize"),
        (f"isierend{_ADJECTIVE_ENDING}", "izing"),
        (f"iert{_ADJECTIVE_ENDING}", "ated,ed"),
        (f"ierend{_ADJECTIVE_ENDING}", "ating,ing,ent"),
        (f"ierbar{_ADJECTIVE_ENDING}", "able,ible,"),
        ("ierbarkeit", "ability,ibility,"),
        ("ieren", "ate,"),
        ("(?<=gen)itaet(?:en)?", "icity,eity"),
        ("itaet(?:en|s)?", "ity,y"),
        ("ismus|ismen", "ism"),
        (f"logisch{_ADJECTIVE_ENDING}", "logical,logic"),
        (f"(?<=tor|sor)isch{_ADJECTIVE_ENDING}", "y"),
        (f"isch{_ADJECTIVE_ENDING}", "ic,ical,al,ian,,an,ous,ish,ive,y"),
        (f"iell{_ADJECTIVE_ENDING}", "ial"),
        (f"ell{_ADJECTIVE_ENDING}", "al"),
        (f"(?<=ul|ol|yt)aer{_ADJECTIVE_ENDING}", "ar"),
        (f"aer{_ADJECTIVE_ENDING}", "ary,ar,arian"),
        (f"oes{_ADJECTIVE_ENDING}", "ous"),
        (f"iv{_ADJECTIVE_ENDING}", "ive"),
        (f"(?:(?<=[^a]ogen)|(?<=trop|roph|phob|phil|orph|hron|omal)){_ADJECTIVE_ENDING}", "ic,ous"),
        ("iker(?:n|in|innen)?", "ician,ist,ic"),
        ("ik(?:en)?", "ic,ics,y"),
        ("ikum|ika", "ic"),
        ("loge(?:n)?", "logist"),
        ("(?<=[st])ionen", "ions"),
        ("(?:(?<=aem|tax|pen|nur|sur|alg)|(?<=plas|kard|thes|lges|herm|perm|umon))ien?", "ia"),
        ("ien?", "y,ia,ium,ic"),
        ("enz(?:en)?", "ence,ency"),
        ("anz(?:en)?", "ance,ancy"),
        ("osen?", "osis"),
        ("ysen?", "ysis"),
        ("esen?", "esis"),
        ("(?<=as|[ck]l|id|in|at|om|on|ol|er|ot|yt|rt)en", "es,s,a"),
    )
]
_ANY_SUFFIX_PATTERN = re.compile("|".join(german_pattern.pattern for german_pattern, _ in _SUFFIX_RULES))
_CASE_ENDINGS = ("", "e", "en", "er", "es", "em", "s", "n", "in", "innen")
_PHONETIC_REPLACEMENTS = (
    ("k", "c"), ("y", "i"), ("ze", "ce"), ("zi", "ci"), ("z ", "c "),
    ("ph", "f"), ("th", "t"), ("ae", "e"), ("oe", "e"), ("ou", "u"),
    ("cc", "c"), ("ll", "l"), ("mm", "m"), ("nn", "n"), ("pp", "p"), ("ss", "s"), ("tt", "t"),
    ("cia", "tia"), ("e ", " "),
)  # fmt: skip


def _compute_phonetic_keys(words: list[str]) -> list[str]:
    """Return a phonetic key per word, which removes regular German-English spelling differences."""
    joined_words = " ".join([*words, ""])
    for spelling, replacement in _PHONETIC_REPLACEMENTS:
        joined_words = joined_words.replace(spelling, replacement)
    return joined_words.split(" ")[:-1]


@cache
def _build_phonetic_index() -> dict[str, str]:
    """Map each phonetic key to the most frequent English word that has it."""
    words_by_ascending_frequency = load_english_word_list()[::-1]
    return dict(
        zip(_compute_phonetic_keys(words_by_ascending_frequency), words_by_ascending_frequency, strict=True)
    )


def _iter_english_spellings(word: str) -> Iterator[str]:
    start = max(2, len(word) - _MAX_SUFFIX_LENGTH)
    for german_pattern, english_suffixes in _SUFFIX_RULES if _ANY_SUFFIX_PATTERN.search(word, start) else ():
        if match := german_pattern.search(word, start):
            yield from (word[: match.start()] + suffix for suffix in english_suffixes)


def find_cognate(word: str, min_length: int = 5) -> str | None:
    """Return the English cognate of `word` (lower case, umlauts transliterated), or None.

    Candidate spellings with fewer than `min_length` characters are ignored.
    """
    stems = (word.removesuffix(ending) for ending in _CASE_ENDINGS if word.endswith(ending))
    spellings = [
        spelling for spelling in (*_iter_english_spellings(word), *stems) if len(spelling) >= min_length
    ]
    return next(filter(None, map(_build_phonetic_index().get, _compute_phonetic_keys(spellings))), None)


def anglicize_spelling(word: str) -> str | None:
    """Return the likely English spelling of an out-of-vocabulary `word`, or None if no suffix matches."""
    spelling = next(_iter_english_spellings(word), None)
    return spelling and re.sub(r"k(?![eiy])|(?<!i)z(?=[eiy])", "c", spelling).replace("ae", "e")
