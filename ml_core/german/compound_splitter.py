"""Split a German word into its components."""

import re
from functools import lru_cache
from operator import itemgetter

from ml_core.german.cognates import anglicize_spelling, find_cognate
from ml_core.german.inflection import (
    VERB_PARTICLES,
    WordComponent,
    lookup_adjective,
    lookup_derived_word,
    lookup_inflected_word,
    lookup_noun,
    lookup_verb,
)
from ml_core.german.lexicon import (
    GENERAL_SUBJECT,
    load_english_vocabulary,
    load_lexicon,
    transliterate_umlauts,
)

_MAX_WORD_LENGTH = 64
_MIN_COMPONENT_LENGTH = 3
_MAX_ACRONYM_LENGTH = 5
_LINKING_ELEMENTS = ("", "s", "n", "en", "es", "e", "er", "ens", "o")
_VERB_PREFIXES = sorted(VERB_PARTICLES | {"be", "ent", "er", "ver", "zer"})
# A component cannot start inside these suffixes, although they resemble nouns such as Ion, Niere and Tisch.
_LOANWORD_SUFFIX_PATTERN = re.compile(
    r"(?:(?:is|iz|ik|in|ul)ation|[ekr]tion|.ierung|.ierend|.ator|ologisch|ographisch|etisch|tisch(?=e)|itaet|plasie)"
    r"(?:e?[mnrs]|e)?$"
)
# The split with the lowest cost is selected, which favors few, long components from the lexicon.
_LEXICON_COST = 1.0
_DERIVED_COST = 1.3
_OTHER_WORD_CLASS_COST = 1.45
_LOANWORD_COST = 1.6
_UNKNOWN_COST = 3.6
_LINKING_LETTER_COST = 0.05

_MAX_TWO_ENTRY_COST = 3.0
_MAX_PLAUSIBLE_COST = 3.5

# The total cost and the components.
type _Split = tuple[float, tuple[WordComponent, ...]]
_get_cost = itemgetter(0)


def create_literal_component(english_text: str) -> WordComponent:
    """Create a component with the fixed translation `english_text` and no lexicon entry."""
    return WordComponent({GENERAL_SUBJECT: english_text}, is_in_lexicon=False)


def _create_split(cost: float, text: str, component: WordComponent) -> _Split:
    return cost + 2 / len(text), (component,)


def _match_loanword(text: str) -> _Split | None:
    english_text = (
        text if len(text) > 3 and text in load_english_vocabulary() else find_cognate(text, min_length=6)
    )
    return (
        _create_split(_LOANWORD_COST + (len(text) < 5), text, create_literal_component(english_text))
        if english_text
        else None
    )


def _match_lexicon_modifier(text: str) -> _Split | None:
    entries = load_lexicon()
    for linking_element in _LINKING_ELEMENTS:
        if (
            text.endswith(linking_element)
            and len(stem := text.removesuffix(linking_element)) >= _MIN_COMPONENT_LENGTH
        ):
            for table in (entries.modifiers, entries.nouns, entries.adjectives, entries.verbs):
                if stem in table:
                    return _create_split(
                        _LEXICON_COST + _LINKING_LETTER_COST * len(linking_element),
                        stem,
                        WordComponent(table[stem]),
                    )
    return None


@lru_cache(maxsize=50_000)
def _match_modifier(text: str) -> _Split | None:
    """Match `text` as a non-final compound component, including its linking element."""
    if lexicon_split := _match_lexicon_modifier(text):
        return lexicon_split
    if component := lookup_noun(text) or (len(text) > 3 and lookup_noun(f"{text}e")):
        return _create_split(_DERIVED_COST, text, WordComponent(component.senses))
    if component := lookup_derived_word(text):
        return _create_split(_DERIVED_COST, text, component)
    return _match_loanword(text[:-1] if text.endswith("ions") else text)


def _match_head(text: str, is_capitalized: bool) -> _Split | None:
    """Match `text` as the final component of a compound."""
    if component := lookup_noun(text) if is_capitalized else lookup_adjective(text) or lookup_verb(text):
        return _create_split(_LEXICON_COST, text, component)
    if component := lookup_derived_word(text):
        return _create_split(_DERIVED_COST, text, component)
    # Capitalization is unreliable: it may mark the start of a title, or be missing altogether.
    if (len(text) > 4 or not is_capitalized) and (component := lookup_inflected_word(text, is_capitalized)):
        return _create_split(_OTHER_WORD_CLASS_COST, text, component)
    return _match_loanword(text)


def _get_split_indices(text: str, min_modifier_length: int, min_head_length: int) -> range:
    """Return the indices of `text` at which a component may start."""
    end = len(text) - min_head_length + 1
    if suffix := _LOANWORD_SUFFIX_PATTERN.search(text):
        end = min(end, suffix.start())
    return range(min_modifier_length, end)


@lru_cache(maxsize=50_000)
def _find_best_split(text: str, is_capitalized: bool) -> _Split | None:
    """Return the lowest-cost split of `text` into modifiers and a head, or None."""
    candidates = [head] if (head := _match_head(text, is_capitalized)) else []
    # Most compounds consist of two lexicon entries; the slower heuristics cannot reach a lower cost.
    for cost_threshold, match_modifier in (
        (2 * _LEXICON_COST, _match_lexicon_modifier),
        (_MAX_TWO_ENTRY_COST, _match_modifier),
    ):
        if any(cost <= cost_threshold for cost, _ in candidates):
            break
        for split_index in _get_split_indices(text, _MIN_COMPONENT_LENGTH, _MIN_COMPONENT_LENGTH):
            if (modifier_split := match_modifier(text[:split_index])) and (
                suffix_split := _find_best_split(text[split_index:], is_capitalized)
            ):
                candidates.append((modifier_split[0] + suffix_split[0], modifier_split[1] + suffix_split[1]))
    return min(candidates, key=_get_cost, default=None)


def _split_unknown_modifier(text: str, is_capitalized: bool) -> _Split | None:
    """Split `text` into a name or rare term and a head from the lexicon, as in Ötztalgletscher."""
    for split_index in _get_split_indices(text, 4, 5):
        if (suffix_split := _find_best_split(text[split_index:], is_capitalized)) and suffix_split[
            0
        ] < _LOANWORD_COST:
            return _UNKNOWN_COST + suffix_split[0], (
                create_literal_component(anglicize_spelling(text[:split_index]) or text[:split_index]),
                *suffix_split[1],
            )
    return None


def _match_prefixed_word(text: str, is_capitalized: bool) -> tuple[WordComponent, ...]:
    """Match `text` as a negated word, or as a prefixed verb that is approximated by its root."""
    if text.startswith("un") and len(text) > 6 and (suffix_split := _match_head(text[2:], is_capitalized)):
        return create_literal_component("non"), *suffix_split[1]
    for prefix in _VERB_PREFIXES:
        root = text.removeprefix(prefix)
        if (
            root != text
            and len(root) > 4
            and (component := lookup_derived_word(root) if is_capitalized else lookup_verb(root))
        ):
            return (component,)
    return ()


def _split_unknown_word(text: str, is_capitalized: bool) -> tuple[WordComponent, ...]:
    """Return the components of a word that is in neither the lexicon nor the English vocabulary."""
    if english_text := find_cognate(text):
        return (create_literal_component(english_text),)
    # A word before a hyphen can be a modifier without a head: Schalt- und Regeltechnik.
    split = _find_best_split(text, is_capitalized) or _match_modifier(text)
    if split and split[0] < _MAX_PLAUSIBLE_COST:
        return split[1]
    if components := _match_prefixed_word(text, is_capitalized):
        return components
    candidates = [
        candidate for candidate in (split, _split_unknown_modifier(text, is_capitalized)) if candidate
    ]
    if candidates:
        return min(candidates, key=_get_cost)[1]
    return (create_literal_component(english_text),) if (english_text := anglicize_spelling(text)) else ()


@lru_cache(maxsize=100_000)
def split_compound(word: str) -> tuple[WordComponent, ...]:
    """Return the components of `word`; none for names, English terms and other untranslated words."""
    normalized_word = transliterate_umlauts(word)
    if senses := load_lexicon().abbreviations.get(normalized_word):
        return (WordComponent(senses),)
    is_acronym = len(word) <= _MAX_ACRONYM_LENGTH and not word[1:].islower()
    if is_acronym or len(word) > _MAX_WORD_LENGTH:
        return ()
    text, is_capitalized = normalized_word.lower(), word[0].isupper()
    if text in load_english_vocabulary() and word.isascii():
        # Capitalized English words skip the verb lookup: Listen is a German plural, but Rust is not a verb
        # form.
        component = (
            lookup_inflected_word(text, is_capitalized)
            if not is_capitalized or text in load_lexicon().adjectives
            else lookup_noun(text)
        )
        return (component,) if component else ()
    if component := lookup_inflected_word(text, is_capitalized):
        return (component,)
    # Words such as Fuzzing and Sharding are English, although they are missing from the vocabulary.
    return (
        ()
        if text.endswith("ing") and not text.endswith(("ring", "ling"))
        else _split_unknown_word(text, is_capitalized)
    )
