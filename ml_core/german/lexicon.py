"""Load the bundled German-English lexicon and the English vocabulary."""

import re
from dataclasses import dataclass, field
from functools import cache

from ml_core.common.paths import RESOURCE_DIRECTORY

LEXICON_DIRECTORY = RESOURCE_DIRECTORY / "german"
GENERAL_SUBJECT = "general"

SensesBySubject = dict[str, str]
"""The translations of one German word by subject; Spannung is voltage or stress, for example."""

_CASE_ENDING_PATTERN = re.compile(r"(?<=...)(?:e[mnrs]?|s)$")


def transliterate_umlauts(text: str) -> str:
    """Replace umlauts and ß in `text` with their ASCII transliterations (ae, oe, ue, ss)."""
    for letter, transliteration in zip("äöüßÄÖÜ", ("ae", "oe", "ue", "ss", "Ae", "Oe", "Ue"), strict=True):
        text = text.replace(letter, transliteration)
    return text


def stem_phrase_word(word: str) -> str:
    """Return the key for phrase matching: the transliterated `word` in lower case, without case ending."""
    return _CASE_ENDING_PATTERN.sub("", word.lower())


@dataclass(frozen=True)
class Lexicon:
    """Entries by word class. Keys have transliterated umlauts and, except abbreviations, are lower case."""

    nouns: dict[str, SensesBySubject] = field(default_factory=dict)
    adjectives: dict[str, SensesBySubject] = field(default_factory=dict)
    verbs: dict[str, SensesBySubject] = field(default_factory=dict)
    modifiers: dict[str, SensesBySubject] = field(default_factory=dict)
    abbreviations: dict[str, SensesBySubject] = field(default_factory=dict)
    phrases: dict[tuple[str, ...], SensesBySubject] = field(default_factory=dict)

    def add_entry(self, german: str, english: str, subject: str) -> None:
        """Add an entry to the table that its notation selects; see resources/german/README.md."""
        if " " in german:
            senses = self.phrases.setdefault(tuple(map(stem_phrase_word, german.split())), {})
        elif german[-1] == "-":
            senses = self.modifiers.setdefault(german[:-1].lower(), {})
        elif german[-1].isupper():
            senses = self.abbreviations.setdefault(german, {})
        elif german[0].isupper():
            senses = self.nouns.setdefault(german.lower(), {})
        elif english.startswith("to "):
            senses, english = self.verbs.setdefault(german[:-1].removesuffix("e"), {}), english[3:]
        else:
            senses = self.adjectives.setdefault(german, {})
        senses.setdefault(subject, english)


def _read_tsv_rows(relative_path: str) -> list[list[str]]:
    return [
        line.split("\t")
        for line in transliterate_umlauts(
            (LEXICON_DIRECTORY / relative_path).read_text(encoding="utf-8")
        ).splitlines()
    ]


@cache
def load_lexicon() -> Lexicon:
    """Load the entries of all subjects. The general sense is inserted first, so that it wins ties."""
    entries = Lexicon()
    subjects = sorted(path.stem for path in (LEXICON_DIRECTORY / "fields").glob("*.tsv"))
    for subject in sorted(subjects, key=GENERAL_SUBJECT.__ne__):
        for german, english in _read_tsv_rows(f"fields/{subject}.tsv"):
            entries.add_entry(german, english, subject)
    return entries


@cache
def load_function_words() -> dict[str, str]:
    """Load the translation of each inflected form of articles, prepositions, auxiliaries and the like."""
    return dict(_read_tsv_rows("function-words.tsv"))


@cache
def load_strong_verb_stems() -> dict[str, str]:
    """Map each ablaut stem of a strong verb to its infinitive stem, such as fand and fund to find."""
    return {
        ablaut_stem: stem
        for stem, forms in _read_tsv_rows("strong-verbs.tsv")
        for ablaut_stem in forms.split()
    }


@cache
def load_irregular_english_forms() -> dict[str, str]:
    """Load irregular English forms, keyed by word and suffix, such as "find+ed" or "analysis+s"."""
    return dict(_read_tsv_rows("irregular-english.tsv"))


@cache
def load_english_word_list() -> list[str]:
    """Load the English vocabulary in descending order of frequency."""
    return (LEXICON_DIRECTORY / "english.txt").read_text(encoding="utf-8").split()


@cache
def load_english_vocabulary() -> frozenset[str]:
    """Load the English vocabulary as a set for membership tests."""
    return frozenset(load_english_word_list())
