"""Translate German text word by word, selecting senses by the subject of the text."""

import re
import unicodedata

from ml_core.german.detection import is_english
from ml_core.german.lexicon import load_lexicon
from ml_core.german.sense_selection import compute_subject_votes, translate_components
from ml_core.german.sentence import WORD_PATTERN, Sentence, analyze_word

_SENTENCE_BOUNDARY_PATTERN = re.compile(r"(?<=\n)|(?<=\w\w[.!?])(?= )")
# Gender-inclusive suffixes: Lehrer:innen, Lehrer*in, LehrerInnen, Lehrer(innen).
_GENDER_SUFFIX_PATTERN = re.compile(r"(?<=[a-zß])(?:(?:[:*_]|/-?)in(?:nen)?\b|Innen\b|\(in(?:nen)?\))")
_REDUNDANT_SPACE_PATTERN = re.compile(r" (?=[ ,.;:])")
_MIN_UPPERCASE_SENTENCE_LENGTH = 10


def _normalize_text(text: str) -> str:
    return _GENDER_SUFFIX_PATTERN.sub("", unicodedata.normalize("NFC", text))


def _normalize_case(sentence: str) -> str:
    """Convert an upper-case `sentence` to title case, so that its words are not treated as acronyms."""
    if not sentence.isupper() or len(sentence) < _MIN_UPPERCASE_SENTENCE_LENGTH:
        return sentence
    return WORD_PATTERN.sub(
        lambda match: match[0] if match[0] in load_lexicon().abbreviations else match[0].title(), sentence
    )


def translate_to_english(text: str) -> str:
    """Translate `text` word by word. Names, English terms and English sentences are preserved."""
    segments = _SENTENCE_BOUNDARY_PATTERN.split(_normalize_text(text))
    sentences = {
        segment: Sentence(_normalize_case(segment)) for segment in segments if not is_english(segment)
    }
    subject_votes = compute_subject_votes(
        component for sentence in sentences.values() for component in sentence.iter_components()
    )
    translated_segments = (
        sentences[segment].to_english(subject_votes) if segment in sentences else segment
        for segment in segments
    )
    return _REDUNDANT_SPACE_PATTERN.sub("", "".join(translated_segments)).strip()


def get_word_translations(word: str) -> tuple[str, ...]:
    """Return the lower-case English words of all senses and components of the German `word`."""
    translations = []
    for segment in WORD_PATTERN.findall(_normalize_text(word)):
        components = analyze_word(segment)
        for subject in dict.fromkeys(subject for component in components for subject in component.senses):
            translations.append(translate_components(components, {subject: 1}))
    return tuple(dict.fromkeys(WORD_PATTERN.findall(" ".join(translations).lower())))
