"""Define the title page labels for supervisors and other examination roles."""

import re
from enum import Enum, auto
from functools import lru_cache

from ml_core.pdf.boilerplate import build_ocr_tolerant_pattern


class PersonRole(Enum):
    """The role that a label assigns to a person."""

    ASSISTANT = auto()
    OTHER = auto()
    MEMBER = auto()
    SECOND_EXAMINER = auto()
    SUPERVISOR = auto()
    EXAMINER = auto()
    CHAIR = auto()


# The cells of the front matter of one thesis.
_LABEL_CACHE_SIZE = 512
_GENDER_SUFFIX_REGEX = r"(?:[ /*:_(]{0,2}-?in(?:nen)?\)?)?"
_ADJECTIVE_SUFFIX_REGEX = r"(?:r|/r|\(r\)|:r|\*r)?"
_EXAMINER_REGEX = (
    rf"(?:(?:be)?gutachter|prüfer|referent|berichter(?:statter)?|beurteiler|korrektor|leser)"
    rf"{_GENDER_SUFFIX_REGEX}"
    rf"|prüfende{_ADJECTIVE_SUFFIX_REGEX}|gutachten|begutachtung|referat|review(?= ?:)"
    r"|(?:examiner|reviewer|referee|assessor|reader|evaluator)s?"
)
_ASSISTANT_REGEX = (
    rf"(?:wiss(?:\.|enschaftliche[mr/]{{0,2}}) ?)?\w{{0,12}}assistent(?:en)?{_GENDER_SUFFIX_REGEX}"
)
_REGEXES_BY_ROLE = {
    PersonRole.ASSISTANT: (
        rf"(?:als )?(?:verantwortlich )?(?:mit)?(?:wirkende|betreuende)[mnr/]{{0,2}} {_ASSISTANT_REGEX}",
        r"(?:unter |in )?(?:der )?mitwirk\w+(?: von| durch)?|unter mitarbeit von|mitarbeit(?= ?:)",
        r"(?:(?:with|and) (?:the )?)?(?:assistance|support|co-?operation|collaboration)(?= ?:)",
        r"(?:with (?:the )?)?assistance(?: of| by| from)?|assisted by|assistenz(?= ?:|$)",
        r"(?:mit|unter) (?:der )?(?:unterstützung|assistenz) (?:von|durch)",
        rf"(?:als |as )?(?:supervising |advising )?(?:{_ASSISTANT_REGEX}|assistant(?:s|\(s\))?)(?= ?[:)/]|$)",
        r"^(?:assistent(?:in)?|assistants?)"
        r"(?! (?:\w+ )?(?:prof|dean|direct|chair|superv|advis|scientist|lecturer|research))",
        rf"ansprech(?:partner{_GENDER_SUFFIX_REGEX}|person(?:en)?)",
    ),
    PersonRole.OTHER: (
        r"dekan\w*|dean(?= ?:| of|$)",
        r"(?:department|program(?:me)?|graduate) (?:chair\w*|director|advis[eo]r)",
    ),
    PersonRole.MEMBER: (
        r"vorsitz\w*|beisitz\w*|university representative|(?:outside |committee ){0,2}members?",
        r"(?:committee(?: in charge)?|jury|\w*kommission|(?:prüfungs|promotions)ausschuss)(?= ?:)",
        r"^(?:\w+ ){0,2}committee$",
    ),
    PersonRole.SECOND_EXAMINER: (
        rf"(?:zweit|dritt|ko-?r?|co-? ?|mit|(?:zweite|weitere|externe){_ADJECTIVE_SUFFIX_REGEX} |[2-5]\. ?)"
        rf"(?:{_EXAMINER_REGEX})",
        rf"(?:second|third|2nd|external|internal) (?:{_EXAMINER_REGEX})",
        r"has been reviewed by|haben begutachtet",
    ),
    PersonRole.SUPERVISOR: (
        rf"\w{{0,12}}betreuer{_GENDER_SUFFIX_REGEX}(?: der (?:\w*arbeit|dissertation))?"
        rf"|\w{{0,8}}betreuung(?: durch| von)?",
        rf"betreuungsperson(?:en)?|betreuende{_ADJECTIVE_SUFFIX_REGEX}"
        rf"(?: \w{{5,20}}{_GENDER_SUFFIX_REGEX}(?= ?:|$))?",
        r"(?:mit)?betreut (?:von|durch)|(?:unter (?:der )?(?:\w+ )?|^)(?:an)?leitung(?: von|(?= ?:|$))",
        rf"doktor(?:vater|mutter)|(?:themen|aufgaben)steller{_GENDER_SUFFIX_REGEX}"
        rf"|leiter{_GENDER_SUFFIX_REGEX} der \w*arbeit",
        rf"verantwortliche{_ADJECTIVE_SUFFIX_REGEX} (?:hochschullehrer|professor){_GENDER_SUFFIX_REGEX}",
        r"(?:co-?)?direct(?:eur|rice)s? de thèse|sous la direction de",
        r"(?:eingereicht|angefertigt|vorgelegt) bei|^bei",
        rf"(?:co-?)?(?:{build_ocr_tolerant_pattern('supervisor')}|supervis|advis[eo]r|supervision|promot[oe]r|mentor|tutor)(?:s|\(s\))?",
        r"(?:co-?)?(?:supervised|advised|directed|guided|mentored) by",
        r"(?:under (?:the )?(?:\w+ (?:and )?)?|^)(?:co-?)?(?:supervision|direction|guidance|mentorship)"
        r"(?: of| by|$)",
        r"(?:guides?|guidance|betreut|betreuungsteam|supervis(?:ory|ion) team)(?= ?:)",
        r"(?:wissenschaftliche|fachliche) (?:begleitung|leitung)",
        r"professor in charge|(?:cor)?relat(?:ore|rice)",
        r"(?:supervising|advising|major|responsible) (?:co-?)?professors?",
        r"professor (?:co-?)?directing(?: \w+)?",
        r"(?:thesis|dissertation|research) (?:co-?)?director"
        r"|director of (?:thesis|dissertation|research|studies)",
    ),
    PersonRole.EXAMINER: (
        rf"(?:erst|haupt)?(?:{_EXAMINER_REGEX})(?: der dissertation)?|begutachtet von|auf antrag von",
        r"on the recommendation of|submitted to(?= ?:|$)|certified by|reviewed by|abstract approved",
    ),
    PersonRole.CHAIR: (
        r"(?:co-?)?chair(?:s|person|man|woman)? of (?:the )?(?:\w+ ){0,2}committee",
        r"(?:co-?)?chair(?:s|person|man|woman)?(?!,? (?:of|for|dep|school))",
    ),
}
# The name of the matching group is a `PersonRole` member name.
ROLE_LABEL_PATTERN = re.compile(
    r"(?<!\w)(?:{})(?!\w)".format(
        "|".join(f"(?P<{role.name}>{'|'.join(regexes)})" for role, regexes in _REGEXES_BY_ROLE.items())
    ),
    re.IGNORECASE,
)


@lru_cache(maxsize=_LABEL_CACHE_SIZE)
def find_role_labels(text: str) -> tuple[re.Match[str], ...]:
    """Return the matches of `ROLE_LABEL_PATTERN` in `text`. Several extractors scan the same cells."""
    return tuple(ROLE_LABEL_PATTERN.finditer(text))
