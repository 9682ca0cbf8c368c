"""Define the boilerplate patterns of title pages. Text that matches none of them is a title candidate."""

import re


def compile_alternatives(*patterns: str) -> re.Pattern[str]:
    """Compile `patterns` into one case-insensitive alternation."""
    return re.compile("|".join(patterns), re.IGNORECASE)


def build_ocr_tolerant_pattern(word: str) -> str:
    """Build a regular expression that matches a long `word` with at most one OCR error."""
    variants = (rf"{word[:index]}.{{0,2}}{word[index + 1 :]}" for index in range(1, len(word) - 1))
    return rf"(?:{word}|\w{word[1:]}|{'|'.join(variants)})"


_DEGREE_LEVEL_REGEX = (
    r"(?:master|bachelor|diplom|doktor|magister|studien|abschluss|projekt|seminar|semester|examens|haus)"
)
_MONTH_REGEX = r"(?:jan|jän|feb|m[aä]r|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz])\w{0,6}\.?,?"
_DAY_REGEX = r"\d{1,2}(?:\.|st|nd|rd|th)?"

THESIS_TYPE_PATTERN = compile_alternatives(
    rf"{_DEGREE_LEVEL_REGEX}[ -]?(?:arbeit|thesis)",
    r"(?:inaugural[ -]{0,3})?dissertation|habilitationsschrift|\bthes[ie]s\b|\btreatise\b",
)
# Matched against text with all non-letters removed.
STANDALONE_THESIS_TYPE_PATTERN = compile_alternatives(
    rf"(?:an?|the)?(?:(?:{_DEGREE_LEVEL_REGEX}s?|diploma|doctoral|phd|dphil|[bm]sc|honou?rs|senior"
    r"|inaugural|kumulative|of"
    r"|science|wissenschaftliche|final|year){0,4}(?:arbeit|thesis|dissertation|report|project)){1,2}",
    r"habilitationsschrift|draft|entwurf",
    r"(?:diplomingenieur(?:in|s)?){1,2}(?:dipling)?|(?:master|bachelor)of(?:science|arts)(?:[bm]sc?|[bm]a)?",
)
INSTITUTION_PATTERN = compile_alternatives(
    r"(?:(?:at|to|in|an|am|aus|vom|von|of|the|der|des|dem|im) ){0,3}(?:[^\s:]+ ){0,3}?(?:"
    r"\S*universit(?:ät|at|aet|é|à|eit)\b|\S*hochschule\b|university(?: of\b| college\b|,|$| \S+$)"
    r"|(?:institute?|faculty|school|college|department|dept\.|division|chair) (?:of|for|für)\b"
    r"|(?:college|institute|department|school|laboratory|gmbh|group)$"
    r"|(?:arbeits|forschungs)(?:bereich|gruppe)\b"
    r"|(?:fakultät|lehrstuhl|fachbereich|fachgebiet|abteilung|professur)\b)",
    r"(?:tu|eth|fh|rwth|jku|epfl|department|institut) \S+$",
)
AUTHOR_LABEL_PATTERN = compile_alternatives(
    r"\b(?:(?:eingereicht|vorgelegt|verfasst|verfaßt|angefertigt|erstellt|ausgeführt|bearbeitet)"
    r" (?:von|durch)|(?:submitted|presented|written|prepared) by)(?: ?/ ?[a-z ]{2,16}by)?(?: ?:|\b)",
    rf"(?:{_DEGREE_LEVEL_REGEX}arbeit|dissertation|thesis)(?: (?:im|in) .{{1,60}}?)? (?:von|by)\b",
    r"^(?:von|by|durch)(?: ?:|\b)",
    r"^(?:authors?|(?:autor|verfasser|bearbeiter|student|kandidat)(?:[/*:_]?in)?|candidate|name(?:, vorname)?"
    r"|vor- und (?:nach|zu)name|studierende[r/]{0,2})(?: ?:|$)",
)
TITLE_LABEL_PATTERN = compile_alternatives(
    r"(?:deutscher |englischer |english |german |thesis )?(?:titel|title|thema|topic)"
    r"(?: (?:der|of) [\w'’ ]{4,24}?)?(?: ?/ ?title[\w'’‘ ]{0,30})?(?: ?: ?|$)",
    r"(?:.{0,80} )?(?:zum thema|über das thema|mit dem (?:titel|thema)|entitled|on the topic)(?: ?: ?|$)",
    r"über$",
)
DATE_PATTERN = compile_alternatives(
    rf"^\W*(?:\w+,? ){{0,3}}(?:{_DAY_REGEX} ?)?"
    rf"(?:{_MONTH_REGEX} (?:{_DAY_REGEX},? )?|\d\d?\. ?)(?:19|20)\d\d\b.{{0,25}}$",
    r"^(?:\w+, )?(?:19|20)\d\d$",
)
BOILERPLATE_PATTERN = compile_alternatives(
    r"zur erlangung|akademischen grad|(?:grades|würde) eine|partial (?:fulfil|satisf)",
    r"requirements? (?:for|of) the(?: degree|$)|(?:for|attain|obtain|of) the (?:\w+ )?degree|degree of$",
    r"^(?:an? |this |the )?(?:\w+ )?(?:thesis|dissertation) "
    r"(?:submitted|presented|in|zur|for|im|am|an)\b",
    rf"^{_DEGREE_LEVEL_REGEX}[ -]?(?:arbeit|thesis)\b|^(?:master|bachelor)['’]?s thesis\b",
    r"^(?:and|of the) |^(?-i:in|im|of|for|at|to|an|am|zur|de[rs]) |carried out|purpose of obtaining",
    r"\b(?:is|was) submitted\b|certif(?:y|ies) that|committee (?:for|approves?)\b|^copyright$",
    r"^(?:submitted|presented|approved|accepted|certified by)\b|^(?:[bm]sc|master|bachelor)\S{0,2} program",
    r"\b(?:eingereicht|vorgelegt|ausgeführt|genehmigt|angefertigt|begutachtet)e?\b",
    r"^(?:master|bachelor|doctor)s? (?:of|in|der)\b|^doktor(?:s|in)?\b|^diplom-?ingenieur|^magist(?:er|ra)\b",
    r"^\(?dr\.|^[bm]\. ?(?:a|s|sc|eng|ed)\.|^diss\. |^degree\b",
    r"im rahmen des (?:\w*studi|univ)|studien(?:gang|richtung|kennzahl|fach)|matr(?:ikel|\.)",
    r"(?:registration|student|matriculation) (?:number|no|id)\b|copyright (?:by|\d)|©|all rights",
    r"\S@\S|www\.|https?:|^geb(?:oren|\.)|^born (?:on|in)\b|^aus \S+$|^[A-Z]?-?\d{4,5} \w+$",
    r"(?:winter|sommer|spring|summer|fall) ?(?:semester|term)|^(?:abgabe|datum|date|tag der).{0,40}:",
    r"^(?:überarbeitete|revised|final|draft) (?:version|fassung)$|^(?:in|im|of|at the|to the|an der)$",
    r"^(?:\w+ ){0,4}professor (?:of|für)\b|^committee\b|defended this|^signature\b|^unterschrift\b",
    # OCR fragments of a library stamp.
    r"^\W*(?:librar(?:y|ies)|archives?|of technolog\w*)\W*$|\binst\.",
    DATE_PATTERN.pattern,
)
# These prefixes are followed by a degree, a subject or an institution.
BOILERPLATE_PREFIX_PATTERN = compile_alternatives(
    r"(?:degrees? of|program(?:me)?(?: of)?|(?:department|faculty|school|institute) of):?$",
    r"(?:\bgrade?s?(?: eine[rs])?|studiums|studiengangs?|studienrichtung|\bfach|(?:institut|stuhl) für):?$",
    r"^(?:in|im|am|an der|(?:at|of|in) the):?$",
)
COVER_SHEET_PATTERN = compile_alternatives(
    r"follow this and additional|recommended citation|brought to you|downloaded from|permanent link",
    r"permalink|general rights|take-?down policy|information to (?:all )?users|copyright and (?:moral|reuse)",
    r"terms (?:and conditions )?of use|zitiervorschlag|nutzungsbedingungen|disclaimer (?:of quality|notice)",
)
DECLARATION_PATTERN = compile_alternatives(
    r"declare|certify|permission|hereby|erkläre|versichere|vertraulich"
)
