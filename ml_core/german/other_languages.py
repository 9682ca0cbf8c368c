"""Identify abstracts that are neither English nor German, which the ranking cannot read."""

import re
from dataclasses import replace
from functools import lru_cache

from ml_core.common.messages import Message
from ml_core.domain.records import Submission
from ml_core.german.detection import count_function_words

# By CLD3's language code. It assigns technical terms and formulas to Latin and to rare languages, so a code
# that is not listed counts as unidentified.
_LANGUAGE_NAMES = {
    "ar": Message("Arabic"),
    "bg": Message("Bulgarian"),
    "bs": Message("Bosnian"),
    "ca": Message("Catalan"),
    "cs": Message("Czech"),
    "da": Message("Danish"),
    "el": Message("Greek"),
    "es": Message("Spanish"),
    "et": Message("Estonian"),
    "fa": Message("Persian"),
    "fi": Message("Finnish"),
    "fr": Message("French"),
    "gl": Message("Galician"),
    "hi": Message("Hindi"),
    "hr": Message("Croatian"),
    "hu": Message("Hungarian"),
    "id": Message("Indonesian"),
    "it": Message("Italian"),
    "iw": Message("Hebrew"),
    "ja": Message("Japanese"),
    "ko": Message("Korean"),
    "lt": Message("Lithuanian"),
    "lv": Message("Latvian"),
    "mk": Message("Macedonian"),
    "nl": Message("Dutch"),
    "no": Message("Norwegian"),
    "pl": Message("Polish"),
    "pt": Message("Portuguese"),
    "ro": Message("Romanian"),
    "ru": Message("Russian"),
    "sk": Message("Slovak"),
    "sl": Message("Slovene"),
    "sq": Message("Albanian"),
    "sr": Message("Serbian"),
    "sv": Message("Swedish"),
    "th": Message("Thai"),
    "tr": Message("Turkish"),
    "uk": Message("Ukrainian"),
    "vi": Message("Vietnamese"),
    "zh": Message("Chinese"),
}
# Single letters are mostly variables.
_WORD_PATTERN = re.compile(r"[^\W\d_]{2,}")
_MAX_SAMPLE_LENGTH = 6000
# In bytes of UTF-8, so that scripts with one character per syllable need fewer characters.
_MIN_WORD_BYTE_COUNT = 120
# Other languages share a few function words with English or German, such as French "des" and Dutch "is".
_MIN_DISTINCT_FUNCTION_WORD_COUNT = 4
_MIN_FUNCTION_WORD_FRACTION = 0.08
_MIN_PROBABILITY = 0.9
_CACHE_SIZE = 4096


def identify_other_language(text: str) -> Message | None:
    """Return the name of the language of `text`. Return None for English, German, short or ambiguous text."""
    return _identify_sample_language(text[:_MAX_SAMPLE_LENGTH])


@lru_cache(maxsize=_CACHE_SIZE)
def _identify_sample_language(sample: str) -> Message | None:
    words = _WORD_PATTERN.findall(sample.lower())
    if len("".join(words).encode()) < _MIN_WORD_BYTE_COUNT:
        return None
    # CLD3 returns one language, but a text that also has an English or German part can be ranked.
    if (
        max(count_function_words(words)) >= _MIN_FUNCTION_WORD_FRACTION * len(words)
        and max(count_function_words(list(set(words)))) >= _MIN_DISTINCT_FUNCTION_WORD_COUNT
    ):
        return None
    import gcld3

    result = gcld3.NNetLanguageIdentifier(0, _MAX_SAMPLE_LENGTH).FindLanguage(" ".join(words))
    return _LANGUAGE_NAMES.get(result.language) if result.probability >= _MIN_PROBABILITY else None


def remove_unreadable_abstracts(submission: Submission) -> tuple[Submission, Message | None]:
    """Return `submission` without abstracts in other languages, and a notice if none is left."""
    language, language_de = map(identify_other_language, (submission.abstract, submission.abstract_de))
    if not (language or language_de):
        return submission, None
    readable = replace(
        submission,
        abstract="" if language else submission.abstract,
        abstract_de="" if language_de else submission.abstract_de,
    )
    if (readable.abstract + readable.abstract_de).strip():
        return readable, None
    return readable, Message(
        "This text seems to be in {language}. Please enter an English or German abstract.",
        language=language or language_de,
    )
