"""Find the names of known people in free text, whatever joins or surrounds them.

The text is not split into names. Each word is looked up with its neighbours, so the time is linear in the
length of the text, and a single word that is also a family name, as in "Institute of Stone", is no mention.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import Enum, auto

from ml_core.domain.academic_titles import TITLE_PATTERN
from ml_core.domain.name_markup import remove_name_markup
from ml_core.domain.person_names import (
    PARTICLES,
    is_equal_or_abbreviation,
    normalize_name_loosely,
    parse_name,
)

# The most middle names and initials between a given name and the family name.
_MAX_INNER_WORD_COUNT = 3
# A longer spelling is a sentence that a repository has in a name field.
_MAX_NAME_WORD_COUNT = 6
_TOKEN_PATTERN = re.compile(
    rf"(?P<particles>(?i:von und zu[mr]?|v\. ?u\. ?z)\b)|(?P<title>{TITLE_PATTERN}|(?:Herrn?|Frau|Mrs?|Ms)\b)"
    r"|(?P<separator>[;|/+&=•]|(?:und|and|sowie|UND|AND)\b|u\.)"
    r"|(?P<word>[^\W\d_]+(?:['’][^\W\d_]+)?)|(?P<punctuation>[,:()\[\]@\n\t]|\s[-–—]\s|\d+)"
)
_ADDRESS_PATTERN = re.compile(r"(?i)prof|dr|doz|herr|frau|mr|ms")
_INVISIBLE_PATTERN = re.compile("[\u00ad\u200b-\u200f\ufeff]")


class _Boundary(Enum):
    """What precedes a word. A name may span punctuation ("Roth, Ada"), but no separator."""

    SPACE = auto()
    PUNCTUATION = auto()
    SEPARATOR = auto()


@dataclass(frozen=True, slots=True)
class _Word:
    normalized: str
    start: int
    end: int
    boundary: _Boundary
    is_capitalized: bool
    # True after "Prof.", "Dr." or a salutation.
    is_addressed: bool


@dataclass(frozen=True, slots=True)
class NameMention:
    """A name in a text, and the keys of the people who have it. `is_full_name` excludes initials."""

    text: str
    keys: frozenset[int]
    is_full_name: bool
    # True if its words may belong to the adjacent names, as "Roth Ben" does in "Ada Roth Ben Falk".
    is_doubtful: bool = False


@dataclass(frozen=True, slots=True)
class _Match:
    """The indices of a name's first and last word, which are equal for a family name alone."""

    first_index: int
    last_index: int
    keys: frozenset[int]
    is_full_name: bool


class NameFinder:
    """An index of (key, spelling) pairs by their given and family names."""

    def __init__(self, spellings: Iterable[tuple[int, str]]) -> None:
        self._keys_by_family_name: dict[str, set[int]] = defaultdict(set)
        # (family name, initial) to (key, given name, whether the family name may be a middle name).
        self._entries: dict[tuple[str, str], set[tuple[int, str, bool]]] = defaultdict(set)
        for key, spelling in spellings:
            name = parse_name(spelling)
            family_words = [word for word in _split_words(name.family_name) if len(word) > 1]
            given_words = _split_words(" ".join(name.given_names))
            if len(given_words) + len(family_words) > _MAX_NAME_WORD_COUNT:
                continue
            # "Ben A. Roth" is not "Anna Roth", and "Wu-Min" is also written "Wumin".
            given_names = {*given_words[:1], *(word for word in given_words if len(word) > 1)}
            given_names |= {"".join(given_words)} - {""}
            for family_word in family_words:
                self._keys_by_family_name[family_word].add(key)
                for given_name in given_names:
                    self._entries[family_word, given_name[0]].add((key, given_name, False))
            # "María García López" also goes by "María García", and "Roth Ada Maria" by "Ada Roth".
            if not name.has_explicit_family_name and len(given_words) > 1 and len(given_words[1]) > 1:
                self._entries[given_words[1], given_words[0][0]].add((key, given_words[0], True))

    def find_mentions(self, text: str) -> list[NameMention]:
        """Return the names in `text`.

        A family name alone counts after a form of address, or if `text` is only a list of family names.
        """
        text = unicodedata.normalize("NFC", _INVISIBLE_PATTERN.sub("", remove_name_markup(text)))
        words = list(_iter_words(text))
        matches = [match for index in range(len(words)) for match in self._iter_pair_matches(words, index)]
        plain_matches = [
            match
            for match in matches
            if match.is_full_name
            and match.last_index == match.first_index + 1
            and words[match.last_index].boundary == _Boundary.SPACE
        ]
        # In "Ada Roth, Ben Falk", neither "Roth, Ben" nor "Ada ... Falk" is a name.
        plain_indices, plain_set = _get_covered_indices(plain_matches), set(plain_matches)
        matches = [
            match
            for match in matches
            if match in plain_set or not {match.first_index, match.last_index} <= plain_indices
        ]
        full_name_indices = _get_covered_indices(match for match in matches if match.is_full_name)
        matches = [
            match
            for match in matches
            if match.is_full_name or not {match.first_index, match.last_index} <= full_name_indices
        ]
        matches += self._iter_family_name_matches(words, _get_covered_indices(matches))
        doubtful_matches = set(_iter_doubtful_matches(plain_matches))
        return [
            NameMention(
                " ".join(text[words[match.first_index].start : words[match.last_index].end].split()),
                match.keys,
                match.is_full_name,
                match in doubtful_matches,
            )
            for match in matches
        ]

    def _iter_pair_matches(self, words: list[_Word], first_index: int) -> Iterator[_Match]:
        """Yield the names that begin at `first_index`, in either order of given and family name."""
        first = words[first_index]
        for last_index in range(first_index + 1, min(first_index + 2 + _MAX_INNER_WORD_COUNT, len(words))):
            last, is_adjacent = words[last_index], last_index == first_index + 1
            if last.boundary == _Boundary.SEPARATOR or (last.boundary != _Boundary.SPACE and not is_adjacent):
                return
            # A lower-case word, as in "Roth, Ada with Ben", is no middle name.
            if words[last_index - 1].is_capitalized != first.is_capitalized:
                return
            has_comma = words[first_index + 1].boundary == _Boundary.PUNCTUATION
            is_final = _is_final_word(words, last_index)
            keys: set[int] = set()
            if is_adjacent or not has_comma:
                keys |= self._find_keys(first, last, is_final)
            if len(last.normalized) > 1:
                if is_adjacent or has_comma:
                    keys |= self._find_keys(last, first, is_final)
            # In "Thomas E. Smith", Thomas is no family name.
            elif is_adjacent and (has_comma or is_final):
                keys |= self._find_keys(last, first, is_final)
            if keys:
                is_full_name = len(first.normalized) > 1 and len(last.normalized) > 1
                yield _Match(first_index, last_index, frozenset(keys), is_full_name)

    def _find_keys(self, given: _Word, family: _Word, is_final: bool) -> set[int]:
        is_initial = len(given.normalized) == 1
        return {
            key
            for key, given_name, is_uncertain in self._entries.get(
                (family.normalized, given.normalized[0]), ()
            )
            if is_equal_or_abbreviation(given.normalized, given_name)
            and (not is_uncertain or (is_final and not is_initial))
            # An initial would otherwise match the article in "a Stone".
            and (given.normalized == given_name or given.is_capitalized == family.is_capitalized)
        }

    def _iter_family_name_matches(self, words: list[_Word], covered_indices: set[int]) -> Iterator[_Match]:
        is_name_list = all(
            index in covered_indices
            or (word.normalized in self._keys_by_family_name and _is_final_word(words, index))
            for index, word in enumerate(words)
        )
        for index, word in enumerate(words):
            keys = self._keys_by_family_name.get(word.normalized)
            is_addressed = word.is_addressed and _is_final_word(words, index)
            if keys and index not in covered_indices and (is_name_list or is_addressed):
                yield _Match(index, index, frozenset(keys), False)


def _iter_doubtful_matches(matches: list[_Match]) -> Iterator[_Match]:
    """Yield those of the two-word `matches`, which are in text order, that may straddle two names.

    In a chain of overlapping matches of odd length, every other match covers all words, and the rest are
    doubtful. A chain of even length has no such reading, so all of its matches are doubtful.
    """
    chains: list[list[_Match]] = []
    for match in matches:
        previous = chains[-1][-1] if chains else None
        if previous and previous.last_index == match.first_index and previous.keys.isdisjoint(match.keys):
            chains[-1].append(match)
        else:
            chains.append([match])
    for chain in chains:
        yield from chain[1::2] if len(chain) % 2 else chain


def _split_words(text: str) -> list[str]:
    words = normalize_name_loosely(text).split()
    return [word for word in words if word not in PARTICLES] or words


def _iter_words(text: str) -> Iterator[_Word]:
    """Yield the words of `text` without titles and lower-case particles. Van and Di may be names."""
    boundary, is_addressed = _Boundary.SEPARATOR, False
    for token in _TOKEN_PATTERN.finditer(text):
        if token.lastgroup == "separator":
            boundary, is_addressed = _Boundary.SEPARATOR, False
        elif token.lastgroup == "punctuation" and boundary == _Boundary.SPACE:
            boundary = _Boundary.PUNCTUATION
        elif token.lastgroup == "title":
            is_addressed |= bool(_ADDRESS_PATTERN.search(token[0]))
        elif token.lastgroup == "word" and token[0] not in PARTICLES and token[0] != "v":
            if normalized := normalize_name_loosely(token[0]).replace(" ", ""):
                yield _Word(normalized, *token.span(), boundary, not token[0].islower(), is_addressed)
            boundary, is_addressed = _Boundary.SPACE, False


def _is_final_word(words: list[_Word], index: int) -> bool:
    """Return True unless a capitalised word, after any initials, may continue the name at `index`."""
    for word in words[index + 1 : index + 2 + _MAX_INNER_WORD_COUNT]:
        if word.boundary != _Boundary.SPACE or word.is_addressed or not word.is_capitalized:
            return True
        if len(word.normalized) > 1:
            return False
    return True


def _get_covered_indices(matches: Iterable[_Match]) -> set[int]:
    return {index for match in matches for index in range(match.first_index, match.last_index + 1)}
