"""Translate the components of a German word: select their senses, inflect them and join them."""

from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from ml_core.german.inflection import WordComponent
from ml_core.german.lexicon import GENERAL_SUBJECT, load_english_vocabulary, load_irregular_english_forms

# A subject's sense overrides the general sense above this fraction of the top subject's votes.
_GENERAL_VOTE_FRACTION = 0.5
_NEGATION_PREFIXES = ("un", "in", "im", "ir", "non", "dis")
# Shorter concatenations are mostly false positives, such as "car" + "pet".
_MIN_COMPOUND_LENGTH = 8


def compute_subject_votes(components: Iterable[WordComponent]) -> dict[str, float]:
    """Return the votes per subject. Each distinct word without a general sense contributes one vote."""
    votes: dict[str, float] = defaultdict(float)
    for senses in {id(component.senses): component.senses for component in components}.values():
        if GENERAL_SUBJECT not in senses:
            for subject in senses:
                votes[subject] += 1 / len(senses)
    votes[GENERAL_SUBJECT] = max(1, _GENERAL_VOTE_FRACTION * max(votes.values(), default=0))
    return votes


@lru_cache(maxsize=50_000)
def apply_suffix(english_text: str, suffixes: str) -> str:
    """Append the first of the space-separated `suffixes` that yields an English word, if any does."""
    leading_words, separator, word = english_text.rpartition(" ")
    for suffix in suffixes.split():
        if irregular_form := load_irregular_english_forms().get(f"{word}+{suffix}"):
            return leading_words + separator + irregular_form
        if suffix == "s":
            roots = (word, f"{word}e", word.removesuffix("y") + "ie")
        else:
            roots = (word.removesuffix("e"), word, word.removesuffix("y") + "i")
        for root in (*roots, word + word[-1]):
            if root + suffix in load_english_vocabulary():
                return leading_words + separator + root + suffix
    return english_text


def join_compound_words(words: Iterable[str]) -> list[str]:
    """Concatenate adjacent `words` that form one English word, such as neuroscience or unstable."""
    joined_words: list[str] = []
    for word in words:
        prefixes = _NEGATION_PREFIXES if joined_words[-1:] == ["non"] else joined_words[-1:]
        compound = next(
            (prefix + word for prefix in prefixes if prefix + word in load_english_vocabulary()), ""
        )
        if len(compound) >= _MIN_COMPOUND_LENGTH:
            joined_words[-1] = compound
        else:
            joined_words.append(word)
    return joined_words


def translate_components(components: Iterable[WordComponent], subject_votes: dict[str, float]) -> str:
    """Translate one word's `components`, each in the sense whose subject has the most `subject_votes`."""
    translations = (
        apply_suffix(
            component.senses[max(component.senses, key=lambda subject: subject_votes.get(subject, 0))],
            component.suffixes,
        )
        for component in components
    )
    return " ".join(join_compound_words(translations))
