"""Repair typesetting artifacts in extracted text: ligatures, detached accents and hyphenation."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from ml_core.german import is_german

# Old TeX fonts have no Unicode map, so raw codes are extracted: OT1 first, then T1.
_TEX_CODE_REPLACEMENTS = {
    **{"\x0b": "ff", "\x0c": "fi", "\r": "fl", "\x0e": "ffi", "\x0f": "ffl", "\x19": "ß"},
    **{"\x1b": "ff", "\x1c": "fi", "\x1d": "fl", "\x1e": "ffi", "\x1f": "ffl"},
    **{"\x10": "“", "\x11": "”", "\x12": "„", "\x15": "–", "\x16": "—"},
}
# Word maps Calibri's ligatures to unrelated letters, and on older Macs also quotation marks.
# Each is replaced only in contexts where no language uses that letter.
_MISMAPPED_REPLACEMENTS = {
    "í": "’",
    "ì": "“",
    "î": "”",
    "Ɵ": "ti",
    "Ō": "ft",
    "Ʃ": "tt",
    "ƫ": "tti",
    "ƞ": "tf",
}
_CHARACTER_TABLE = str.maketrans(
    dict.fromkeys([*map(chr, range(32)), *"\x7f\u200b\u200c\u200d\ufeff\ufffe\uffff"], "")
    | {chr(code): unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
    | {"\t": " ", "\u2010": "-", "\u2011": "-"}
    | _TEX_CODE_REPLACEMENTS
)
_REPLACED_CHARACTER_PATTERN = re.compile(f"[{''.join(map(chr, _CHARACTER_TABLE))}]")
_MISMAPPED_PATTERN = re.compile(
    r"[ƟŌƩƫƞ](?<=[a-zäöü].)|Ɵ(?=[a-z])|í(?<=[a-z]{3}.)(?=[st]\b)|ì(?<!\w.)(?=\w)|î(?<=[a-z.,].)(?!\w)"
)
_T1_SHARP_S_PATTERN = re.compile(r"ÿ(?<=[aeiouäöü].)")
_UNPRINTABLE_PATTERN = re.compile("[\ud800-\uf8ff]")

COMBINING_ACCENTS = dict(
    zip(
        "¨´`ˆ˜ˇ˘˙˚¯˝¸˛\x7f",
        "\u0308\u0301\u0300\u0302\u0303\u030c\u0306\u0307\u030a\u0304\u030b\u0327\u0328\u0308",
        strict=True,
    )
)

_WORD_PATTERN = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
_WORD_TOKEN_PATTERN = re.compile(r"\W?[^\W\d_]+(?:\W[^\W\d_]+)?\W{0,2}")
_HYPHENATED_BREAK_PATTERN = re.compile(r"(?<!\w)\w++[-\xad]\s*\n\s*\w+")
_CONJUNCTION_PATTERN = re.compile("und|oder|bzw|sowie|als|and|or")
# English compounds that keep their hyphen even where the thesis uses them only once.
_COMPOUND_PREFIX_PATTERN = re.compile(
    "self|well|non|cross|high|low|long|short|real|large|small|two|three|open|fine"
)
_COMPOUND_SUFFIX_PATTERN = re.compile(
    "based|driven|oriented|specific|aware|related|dependent|level|scale|free|making|term"
)
# Words that are more often a syllable.
_SYLLABLE_PATTERN = re.compile("for|per|pro|con|out|over|under|with|there|where|some|any|can|how|the|able")
_URL_PATTERN = re.compile(r"https?:|www\.|doi\.org|doi:.|\b10\.\d{4}|^10\.$", re.IGNORECASE)
_PLAIN_WORD_PATTERN = re.compile(r"[(\[]\D.*|[^\W\d_]+[,:]?|\W+|(?:19|20)\d\d[.,]?")

_MAX_SAMPLE_LENGTH = 20_000
_MIN_WORD_RATIO = 0.3
_MIN_VOWEL_RATIO = 0.25
_MIN_LATIN_RATIO = 0.1
_LANGUAGE_SAMPLE_LINES = 12
_MAX_TOKEN_LENGTH = 200


def _replace_characters(text: str) -> str:
    """Apply `_CHARACTER_TABLE`. `str.translate` looks up every character, which takes ten times as long."""
    return _REPLACED_CHARACTER_PATTERN.sub(lambda match: match[0].translate(_CHARACTER_TABLE), text)


def repair_text(text: str) -> str:
    """Repair ligatures, mismapped characters and whitespace in one line, and normalize it to NFC."""
    text = _replace_characters(text)
    if not text.isascii():
        text = _MISMAPPED_PATTERN.sub(
            lambda regex_match: _MISMAPPED_REPLACEMENTS[regex_match[0]], _UNPRINTABLE_PATTERN.sub("", text)
        )
        text = _T1_SHARP_S_PATTERN.sub("ß", text)
        text = text.rstrip()
        text = unicodedata.normalize("NFC", text[:-1].replace("\xad", "") + text[-1:].replace("\xad", "-"))
    return " ".join(text.split())


def compose_accent(letter: str, accent: str) -> str:
    """Compose `letter` and `accent`. Return the bare letter if Unicode has no precomposed character."""
    return unicodedata.normalize(
        "NFC", letter.replace("ı", "i").replace("\x10", "i") + COMBINING_ACCENTS[accent]
    )[0]


def is_garbled_text(text: str) -> bool:
    """Detect fonts that yield glyph codes instead of letters, by a low ratio of words or vowels."""
    text = text[:_MAX_SAMPLE_LENGTH]
    tokens = [
        token
        for token in repair_text(text.replace("\n", " ")).split()
        if len(token) > 3 and token.strip("._-")
    ]
    word_count = sum(bool(_WORD_TOKEN_PATTERN.fullmatch(token)) for token in tokens)
    latin_letters = "".join(re.findall("[a-zà-ÿ]+", text.lower()))
    vowel_count = sum(map(latin_letters.count, "aeiouäöüé"))
    return (
        word_count < _MIN_WORD_RATIO * len(tokens)
        or vowel_count < _MIN_VOWEL_RATIO * len(latin_letters)
        or len(latin_letters) < _MIN_LATIN_RATIO * len(text)
    )


class LineJoiner:
    """A line joiner that uses the document's vocabulary to distinguish hyphens from hyphenation."""

    def __init__(self, texts: Iterable[str]) -> None:
        unbroken_text = _HYPHENATED_BREAK_PATTERN.sub(" ", "\n".join(texts))
        distinct_tokens = " ".join(set(unbroken_text.lower().split()))
        self._vocabulary = set(_WORD_PATTERN.findall(_replace_characters(distinct_tokens)))

    def join_lines(self, lines: Sequence[str]) -> str:
        is_english = any(line.endswith("-") for line in lines) and not is_german(
            " ".join(lines[:_LANGUAGE_SAMPLE_LINES])
        )
        parts: list[str] = []
        last_token = ""
        for line in filter(None, lines):
            if not parts:
                separator = ""
            elif _URL_PATTERN.search(last_token):
                separator = "" if _is_url_continuation(last_token, line.partition(" ")[0]) else " "
            elif len(last_token) > 1 and last_token.endswith("-"):
                parts[-1], separator = parts[-1][:-1], self._resolve_hyphen(last_token[:-1], line, is_english)
            else:
                separator = "" if len(last_token) > 1 and last_token[-1] in "–—/" else " "
            parts += [separator, line]
            last_token = (("" if separator else last_token) + line).rpartition(" ")[2][-_MAX_TOKEN_LENGTH:]
        return "".join(parts)

    def _resolve_hyphen(self, preceding_text: str, next_line: str, is_english: bool) -> str:
        """Return the replacement for a line-end hyphen: "", "-", or "- " before a conjunction."""
        preceding_words, next_word_match = (
            _WORD_PATTERN.findall(preceding_text),
            _WORD_PATTERN.match(next_line),
        )
        if not (preceding_words and next_word_match and preceding_text[-1].isalpha()):
            return "-"
        prefix, suffix = preceding_words[-1].rpartition("-")[2], next_word_match[0].partition("-")[0]
        if f"{preceding_words[-1]}-{next_word_match[0]}".lower() in self._vocabulary:
            return "-"
        if (prefix + suffix).lower() in self._vocabulary:
            return ""
        if _CONJUNCTION_PATTERN.fullmatch(suffix):
            return "- "
        if prefix.isupper() != suffix.isupper() or (suffix[0].isupper() and not suffix.isupper()):
            return "-"
        prefix, suffix = prefix.lower(), suffix.lower()
        if (
            is_english
            and (_COMPOUND_PREFIX_PATTERN.fullmatch(prefix) or _COMPOUND_SUFFIX_PATTERN.fullmatch(suffix))
        ) or f"{prefix}-{suffix}" in self._vocabulary:
            return "-"
        # German writes two words as one, English keeps the hyphen.
        are_both_words = all(
            len(word) > 2 and word in self._vocabulary and not _SYLLABLE_PATTERN.fullmatch(word)
            for word in (prefix, suffix)
        )
        return "-" if are_both_words and is_english else ""


def _is_url_continuation(url: str, next_word: str) -> bool:
    if url[-1] in ",;)]>" and not next_word[0].isdigit():
        return False
    if url[-1] in "-_=(" or url.endswith((":", "//", "www.", "doi.", "doi.org/")):
        return True
    if url[-1] == "/" and "10." in url[-10:]:
        return True
    return not _PLAIN_WORD_PATTERN.fullmatch(next_word) and not (
        next_word[0].isupper() and next_word.rstrip(".").isalpha()
    )
