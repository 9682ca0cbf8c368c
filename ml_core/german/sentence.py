"""Analyze the words of a German sentence in context."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from ml_core.german.compound_splitter import create_literal_component, split_compound
from ml_core.german.inflection import VERB_PARTICLES, WordComponent, lookup_verb
from ml_core.german.lexicon import (
    load_english_vocabulary,
    load_function_words,
    load_lexicon,
    stem_phrase_word,
    transliterate_umlauts,
)
from ml_core.german.sense_selection import translate_components

WORD_PATTERN = re.compile(r"([^\W\d_]+)")

_CLAUSE_END_PATTERN = re.compile(r"[,.;:!?]")
_DIGIT_PATTERN = re.compile(r"\d")
_MAX_PHRASE_WORD_COUNT = 4
_MAX_CLAUSE_WORD_COUNT = 30


@lru_cache(maxsize=100_000)
def analyze_word(word: str) -> tuple[WordComponent, ...]:
    """Return the components of `word` without context; none for a function word that has no translation."""
    key = transliterate_umlauts(word.lower())
    translation = load_function_words().get(key)
    is_noun = word[0].isupper() and key in load_lexicon().nouns
    if translation is None or is_noun or word.isupper():
        return split_compound(word) or (create_literal_component(word),)
    return (create_literal_component(translation),) if translation else ()


@dataclass(slots=True)
class _Token:
    german: str
    components: tuple[WordComponent, ...]
    separator: str
    """The whitespace and punctuation between this word and the next."""

    def is_english_noun(self) -> bool:
        lowercase_word = self.german.lower()
        return (
            self.german.istitle()
            and lowercase_word in load_english_vocabulary()
            and lowercase_word not in load_function_words()
        )


class Sentence:
    """A tokenized sentence with English terms, separable verbs and phrases resolved."""

    def __init__(self, text: str) -> None:
        self._leading_text, *segments = WORD_PATTERN.split(text)
        self._tokens = [
            _Token(transliterate_umlauts(word), analyze_word(word), separator)
            for word, separator in zip(segments[::2], segments[1::2], strict=True)
        ]
        # Sentence-initial capitalization does not indicate a noun, as in Laut or Würde.
        if self._tokens and segments[0].istitle() and self._tokens[0].german.lower() in load_function_words():
            self._tokens[0].components = analyze_word(segments[0].lower())
        self._preserve_english_terms()
        self._merge_verb_particles()
        self._merge_phrases()

    def iter_components(self) -> Iterator[WordComponent]:
        return (component for token in self._tokens for component in token.components)

    def to_english(self, subject_votes: dict[str, float]) -> str:
        return self._leading_text + "".join(
            translate_components(token.components, subject_votes) + token.separator for token in self._tokens
        )

    def _preserve_english_terms(self) -> None:
        """Preserve English terms such as Brand Equity: German would join adjacent nouns into one word."""
        for pair in pairwise(self._tokens):
            is_english_pair = pair[0].separator == " " and all(token.is_english_noun() for token in pair)
            if is_english_pair and not all(split_compound(token.german) for token in pair):
                for token in pair:
                    token.components = (create_literal_component(token.german),)

    def _merge_verb_particles(self) -> None:
        """Reattach separable verb particles, so that "stellt ein Modell vor" resolves to vorstellen."""
        for index, token in enumerate(self._tokens):
            if token.german in VERB_PARTICLES and self._is_clause_end(index):
                for preceding_token in reversed(self._tokens[max(0, index - _MAX_CLAUSE_WORD_COUNT) : index]):
                    if preceding_token.german.islower() and (
                        component := lookup_verb(token.german + preceding_token.german)
                    ):
                        preceding_token.components = (
                            WordComponent(component.senses, "s" * preceding_token.german.endswith("t")),
                        )
                        token.components = ()
                        break

    def _merge_phrases(self) -> None:
        """Replace each longest match of a lexicon phrase with a single token."""
        stems = [stem_phrase_word(token.german) for token in self._tokens]
        phrases = load_lexicon().phrases
        index = 0
        while index < len(stems):
            for end in range(min(index + _MAX_PHRASE_WORD_COUNT, len(stems)), index + 1, -1):
                # Merging drops the inner separators, so they must not contain a number.
                if (senses := phrases.get(tuple(stems[index:end]))) and not any(
                    _DIGIT_PATTERN.search(token.separator) for token in self._tokens[index : end - 1]
                ):
                    self._tokens[index:end] = [
                        _Token(
                            self._tokens[end - 1].german,
                            (WordComponent(senses),),
                            self._tokens[end - 1].separator,
                        )
                    ]
                    stems[index:end] = [""]
                    break
            index += 1

    def _is_clause_end(self, index: int) -> bool:
        if index + 1 == len(self._tokens) or _CLAUSE_END_PATTERN.match(self._tokens[index].separator):
            return True
        return self._tokens[index].separator == " " and self._tokens[index + 1].german in ("und", "oder")
