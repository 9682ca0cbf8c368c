"""Remove the markup that BibTeX and DSpace exports leave in names."""

import re
import unicodedata

_COMBINING_MARKS = {
    '"': "\u0308",
    "'": "\u0301",
    "`": "\u0300",
    "^": "\u0302",
    "~": "\u0303",
    "=": "\u0304",
    ".": "\u0307",
    "c": "\u0327",
    "v": "\u030c",
    "u": "\u0306",
    "H": "\u030b",
    "r": "\u030a",
    "k": "\u0328",
}
_LETTERS = dict(zip(("ss", "ae", "AE", "oe", "OE", "aa", "AA", *"oOlLij"), "ßæÆœŒåÅøØłŁij", strict=True))
_AUTHORITY_PATTERN = re.compile(r"::(?:will be \w+|[^\s:,;|/+]*)")
_LETTER_PATTERN = re.compile(rf"\\({'|'.join(_LETTERS)})(?![A-Za-z])(?: (?=[a-z]))?")
_ACCENT_PATTERN = re.compile(r"""\\(["'`^~=.]|[cvuHrk](?=[ {])) ?\{?([A-Za-z])""")


def remove_name_markup(name: str) -> str:
    """Decode the TeX escapes in `name`, and drop DSpace authority keys ("Roth, Ada::rp17::600")."""
    if "::" in name:
        name = _AUTHORITY_PATTERN.sub("", name)
    if "\\" not in name and "{" not in name:
        return name
    name = _LETTER_PATTERN.sub(lambda match: _LETTERS[match[1]], name)
    name = _ACCENT_PATTERN.sub(lambda match: match[2] + _COMBINING_MARKS[match[1]], name)
    return unicodedata.normalize("NFC", name.replace("{", "").replace("}", "").replace("~", " "))
