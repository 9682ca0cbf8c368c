"""Look up the lexicon entry of an inflected or derived German word."""

import re
from typing import NamedTuple

from ml_core.german.lexicon import SensesBySubject, load_lexicon, load_strong_verb_stems

VERB_PARTICLES = frozenset(
    "ab an auf aus bei bereit dar durch ein entgegen fest fort frei gegenueber gleich her heran heraus "  # noqa: SIM905
    "herbei hervor hin hinzu hoch mit nach nahe nieder sicher statt teil ueber ueberein um unter voran "
    "voraus vor wahr weg weiter wider wieder zu zurueck zusammen aufrecht auseinander fertig hinaus kennen "
    "naeher offen stand vorher vorweg".split()
)

_MIN_STEM_LENGTH = 3
_MIN_DERIVATION_ROOT_LENGTH = 4
_MAX_STRONG_STEM_LENGTH = 8

_NOUN_ENDINGS = (
    "n",
    "s",
    "e",
    "en",
    "es",
    "er",
    "ern",
    "nen",
    "se",
    "sen",
    "ses",
    "ns",
    "ien",
    "in",
    "innen",
)
_LOANWORD_SINGULAR_ENDINGS = ("um", "us", "a", "o", "on", "is")
_ADJECTIVE_ENDINGS = ("", "e", "en", "er", "es", "em")
_VERB_ENDINGS = (
    ("en", ""), ("n", ""), ("t", "ed"), ("et", "ed"), ("e", ""), ("", "ed"), ("end", "ing"), ("nd", "ing"),
)  # fmt: skip
_INFIX_PATTERN = re.compile("(?:ge|zu)(?=...)")
# Pairs of a German suffix and the candidate English suffixes for the translation of its root.
_DERIVATION_SUFFIXES = (
    ("ung", "ation ion ment ing"), ("barkeit", "ability ibility able"), ("bar", "able ible"),
    ("losigkeit", "lessness"), ("igkeit", "ity ness"), ("keit", "ity ness"), ("heit", "ity ness"),
    ("schaft", "ship"), ("nis", "ion ance"), ("erin", "er or"), ("in", ""), ("er", "er or"),
    ("ler", "ist er"), ("lich", "al"), ("isch", "al ic"), ("ig", ""), ("haft", ""), ("los", "less"),
    ("end", "ing"), ("chen", ""),
)  # fmt: skip


class WordComponent(NamedTuple):
    """A word or compound component: its senses, and candidate English suffixes for the selected sense."""

    senses: SensesBySubject
    suffixes: str = ""
    is_in_lexicon: bool = True
    """True if `senses` comes from the lexicon."""


def _strip_endings(word: str, endings: tuple[str, ...]) -> list[str]:
    max_ending_length = len(word) - _MIN_STEM_LENGTH
    return [
        word.removesuffix(ending)
        for ending in endings
        if word.endswith(ending) and len(ending) <= max_ending_length
    ]


def _remove_last_umlaut(stem: str) -> str:
    e_index = max(stem.rfind("ae"), stem.rfind("oe"), stem.rfind("ue")) + 1
    return stem[:e_index] + stem[e_index + 1 :] if e_index else stem


def _restore_elided_e(stem: str) -> str:
    """Restore the e that inflection elides: flexibl(e) to flexibel, Wandl(ung) to wandel."""
    return f"{stem[:-1]}e{stem[-1]}" if stem[-1] in "lrn" else stem


def lookup_noun(word: str) -> WordComponent | None:
    """Look up `word` as a noun in any case and number."""
    nouns = load_lexicon().nouns
    if word in nouns:
        return WordComponent(nouns[word])
    stems = _strip_endings(word, _NOUN_ENDINGS)
    stems += [_remove_last_umlaut(stem) for stem in (*stems, word)]
    if len(word) > 5:
        stems += _strip_endings(word, ("m", "r", "ta"))  # Studierender, Schemata
        stems += [
            stem + ending
            for stem in _strip_endings(word, ("en", "a"))
            for ending in _LOANWORD_SINGULAR_ENDINGS
        ]
    return next(
        (WordComponent(nouns[stem], "" if word[-1] == "s" else "s") for stem in stems if stem in nouns), None
    )


def lookup_adjective(word: str) -> WordComponent | None:
    """Look up `word` as an adjective in any case and degree of comparison."""
    adjectives = load_lexicon().adjectives
    forms = _strip_endings(word, _ADJECTIVE_ENDINGS)
    for uninflected_form in forms:
        if senses := adjectives.get(uninflected_form) or adjectives.get(_restore_elided_e(uninflected_form)):
            return WordComponent(senses)
    for uninflected_form in forms:
        for stem in _strip_endings(uninflected_form, ("er", "st", "est")):
            if senses := adjectives.get(stem) or adjectives.get(_remove_last_umlaut(stem)):
                return WordComponent(senses, "er" if uninflected_form.endswith("er") else "est")
    return None


def _lookup_strong_verb(stem: str) -> SensesBySubject | None:
    verbs, infinitive_stems = load_lexicon().verbs, load_strong_verb_stems()
    for split_index in range(max(0, len(stem) - _MAX_STRONG_STEM_LENGTH), len(stem) - 2):
        if stem[split_index:] in infinitive_stems and (
            senses := verbs.get(stem[:split_index] + infinitive_stems[stem[split_index:]])
        ):
            return senses
    return None


def _lookup_conjugated_verb(word: str) -> WordComponent | None:
    verbs = load_lexicon().verbs
    for uninflected_form in _strip_endings(word, _ADJECTIVE_ENDINGS):
        for ending, suffix in _VERB_ENDINGS:
            if uninflected_form.endswith(ending):
                stem = uninflected_form.removesuffix(ending)
                if stem in verbs:
                    return WordComponent(verbs[stem], suffix)
                if senses := _lookup_strong_verb(stem):
                    return WordComponent(senses, "ed")
    return None


def lookup_verb(word: str) -> WordComponent | None:
    """Look up `word` as a verb: in any tense, as a participle, or with the infix ge or zu."""
    if component := _lookup_conjugated_verb(word):
        return component
    for infix in _INFIX_PATTERN.finditer(word):
        particle, remainder = word[: infix.start()], word[infix.end() :]
        if (not particle or particle in VERB_PARTICLES) and (
            component := _lookup_conjugated_verb(particle + remainder)
        ):
            return WordComponent(component.senses, "ed") if infix[0] == "ge" else component
    return None


def lookup_derived_word(word: str) -> WordComponent | None:
    """Look up `word` by its derivational root, such as messen for Messbarkeit."""
    entries = load_lexicon()
    for form in _strip_endings(word, (*_ADJECTIVE_ENDINGS, "n", "s", "nen")):
        for suffix, english_suffixes in _DERIVATION_SUFFIXES:
            if (
                form.endswith(suffix)
                and len(root := form.removesuffix(suffix)) >= _MIN_DERIVATION_ROOT_LENGTH
            ):
                tables = [entries.verbs, entries.nouns, entries.adjectives]
                if suffix.endswith("eit"):
                    tables.reverse()
                roots = (root, _restore_elided_e(root), f"{root}e", _remove_last_umlaut(root))
                if senses := next((table[key] for key in roots for table in tables if key in table), None):
                    return WordComponent(senses, english_suffixes)
    return None


def lookup_inflected_word(word: str, is_capitalized: bool) -> WordComponent | None:
    """Look up `word` (lower case, umlauts transliterated) in all word classes.

    If `is_capitalized`, nouns take precedence, which distinguishes Macht from macht.
    """
    if is_capitalized:
        return lookup_noun(word) or lookup_adjective(word) or lookup_verb(word)
    return lookup_adjective(word) or lookup_verb(word) or lookup_noun(word)
