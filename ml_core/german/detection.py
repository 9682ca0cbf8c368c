"""Classify text as German or English, including single-word titles."""

import re
import unicodedata
from functools import lru_cache

from ml_core.german.compound_splitter import split_compound
from ml_core.german.inflection import WordComponent
from ml_core.german.lexicon import load_english_vocabulary, load_function_words, transliterate_umlauts

_WORD_PATTERN = re.compile(r"[^\W\d_]{2,}")
_MAX_SAMPLE_LENGTH = 1500
# Function words exclusive to one language, which excludes in, an, was, also, will, die, war and am.
_ENGLISH_FUNCTION_WORDS = frozenset(
    "the of and for to with on is are by from this that these as at its it we our be been has have which "  # noqa: SIM905
    "using based towards toward between into through their not or how what can were".split()
)
_GERMAN_FUNCTION_WORDS = frozenset(
    "der das und zur zum für fuer mit des ein eine einer eines einem einen im auf bei beim durch ist sind "  # noqa: SIM905
    "wird werden wurde wurden nicht sich zu aus über ueber unter nach dieser diese dieses als auch mittels "
    "anhand zwischen sowie oder dass wie vom von dem ohne gegen kann können wir".split()
)
# These also occur in names and in French: van der Waals, von Neumann, des.
_AMBIGUOUS_FUNCTION_WORDS = frozenset(("der", "von", "des", "zu"))
_MIN_FUNCTION_WORD_MARGIN = 4
_MIN_CONTENT_WORD_LENGTH = 4
# Scores of one word: positive for German, negative for English.
_GERMAN_FUNCTION_WORD_SCORE = 1.5
_AMBIGUOUS_FUNCTION_WORD_SCORE = 0.7
_PARTIAL_MATCH_SCORE = 0.5
_FOREIGN_WORD_SCORE = -0.4
_GERMAN_SUFFIX_PATTERN = re.compile(
    r"(?:ung|ungen|heit|keit|itaet|ismus|logie|[^aeiou]isch(?:e[mnrs]?)?|iert(?:e[mnrs]?)?)$"
)
_ENGLISH_SUFFIX_PATTERN = re.compile(r"(?:ing|ed|ness|ies|ly|ous|ics?|ity|ations)$")


def _has_distinct_translation(component: WordComponent, word: str) -> bool:
    return component.is_in_lexicon and not any(
        translation.lower()[: max(4, len(translation) - 1)] in word
        for translation in component.senses.values()
    )


@lru_cache(maxsize=50_000)
def _score_word(word: str) -> float:
    """Return a positive score for a German-only `word`, a negative one for English, and 0 for a name."""
    lowercase_word, normalized_word = word.lower(), transliterate_umlauts(word.lower())
    if lowercase_word in _ENGLISH_FUNCTION_WORDS:
        return -1
    if lowercase_word in _GERMAN_FUNCTION_WORDS:
        # A short upper-case word, such as MIT, is an acronym.
        if word.isupper() and len(word) < 4:
            return 0
        return (
            _AMBIGUOUS_FUNCTION_WORD_SCORE
            if lowercase_word in _AMBIGUOUS_FUNCTION_WORDS
            else _GERMAN_FUNCTION_WORD_SCORE
        )
    if len(word) < _MIN_CONTENT_WORD_LENGTH or lowercase_word in load_function_words():
        return 0
    if not normalized_word.isascii():
        return _FOREIGN_WORD_SCORE
    components = split_compound(word)
    if (
        lowercase_word in load_english_vocabulary()
        or lowercase_word.removesuffix("s") in load_english_vocabulary()
    ):
        return 0 if components else _FOREIGN_WORD_SCORE
    if len(word) > 6 and _GERMAN_SUFFIX_PATTERN.search(normalized_word):
        return 1
    if _ENGLISH_SUFFIX_PATTERN.search(normalized_word):
        return _FOREIGN_WORD_SCORE
    if any(_has_distinct_translation(component, normalized_word) for component in components):
        # Almost any word splits into short German components and a remainder, which is weak evidence.
        return (
            1
            if all(component.is_in_lexicon for component in components) and len(word) > 3 * len(components)
            else _PARTIAL_MATCH_SCORE
        )
    # Words such as Optik and Konzept differ from their translation only in spelling.
    return (
        1
        if components
        and all(component.is_in_lexicon for component in components)
        and re.search("k|ie$|iell", normalized_word)
        else 0
    )


def count_function_words(words: list[str]) -> tuple[int, int]:
    """Return the number of English and of German function words in `words`."""
    lowercase_words = [word.lower() for word in words]
    return sum(map(_ENGLISH_FUNCTION_WORDS.__contains__, lowercase_words)), sum(
        map(_GERMAN_FUNCTION_WORDS.__contains__, lowercase_words)
    )


def is_english(sentence: str) -> bool:
    """Return True if `sentence`, taken from a German text, is unambiguously English."""
    words = _WORD_PATTERN.findall(sentence)
    english_count, german_count = count_function_words(words)
    return english_count >= 2 and not german_count and max(map(_score_word, words)) < 1


@lru_cache(maxsize=4096)
def _is_german_sample(sample: str) -> bool:
    words = _WORD_PATTERN.findall(unicodedata.normalize("NFC", sample))
    english_count, german_count = count_function_words(words)
    if (
        english_count >= max(1, german_count + _MIN_FUNCTION_WORD_MARGIN * bool(german_count))
        and len(words) > 8
    ):
        return False
    if german_count >= max(english_count + _MIN_FUNCTION_WORD_MARGIN, len(words) / 10):
        return True
    # English terms are common between German function words, so their weight is reduced.
    word_scores = (
        score / 3 if german_count and -1 < score < 0 else score for score in map(_score_word, words)
    )
    return sum(word_scores) >= max(1, len(words) / 8)


def is_german(text: str) -> bool:
    """Return True if `text` is mainly German.

    Ambiguous text returns False, because English text must not be translated.
    """
    return _is_german_sample(text[:_MAX_SAMPLE_LENGTH])
