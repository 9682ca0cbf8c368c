"""Extract the text of a TISS research profile independently of its tag names, as in Penz 2021."""

import re
from typing import Any

from lxml import etree

from ml_core.domain.person_names import normalize_name
from ml_core.german import is_german
from ml_core.sources.dublin_core import strip_markup
from ml_core.sources.errors import create_format_error

MAX_LINE_COUNT = 200

_NOISE_PATTERN = re.compile(
    r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?)?(?:Z|[+-]\d\d:\d\d)?"
    r"|\b\d\d?\.\d\d?\.\d{4}\b|https?://\S+|(?<!\S)\S+@\S+|\+\d[\d ()/-]{7,}"
)
# Labels and options of the profile form, which occur in many profiles and carry no information.
_FORM_LABELS = """
    Beyond TUV-research foci; Beyond TUW-research foci; Beyond TUW-research focus; Ausserhalb der
    TUW-Forschungsschwerpunkte; SCI (Science Citation Index); SCI; SSCI; Science Citation Index; SSCI
    (Social Sciences Citation Index); Scopus; Web of Science; editor; co-editor; editorial board;
    Herausgeber; Herausgeberin; Mitherausgeber; reviewer; Gutachter; Gutachterin; referee; member;
    Mitglied; chair; Vorsitz; organizer; author; Autor; other; others; Sonstige; Sonstiges; Andere;
    Patent; Patents; Patente; Patent number; Patentnummer; award; awards; Preis; Preise; national;
    international; journal; Zeitschrift; conference; Konferenz; keywords; Schlagworte; Schlagwörter;
    research focus; research foci; research areas; research interests; Forschungsschwerpunkt;
    Forschungsschwerpunkte; Forschungsgebiete; true; false; yes; ja; nein; none; null; n/a; keine; TU
    Wien; Technische Universität Wien; Vienna University of Technology; Austria; Österreich; English;
    German; Deutsch; Englisch
"""
_BOILERPLATE_LINES = frozenset(map(normalize_name, _FORM_LABELS.split(";")))


def parse_profile(root: Any, person_name: str) -> str:
    """Return the distinct lines about a person's research. German is kept only where English is missing."""
    if "/error/" in (etree.QName(root).namespace or "") or root.find("{*}error") is not None:
        raise create_format_error()
    ignored_lines = _BOILERPLATE_LINES | {
        normalize_name(part) for part in (person_name, *person_name.split())
    }
    lines: dict[str, str] = {}
    for element in root.iter(etree.Element):
        if _has_english_translation(element):
            continue
        for text in (element.text, element.tail):
            for raw_line in re.split(r"[\r\n•]+|\s[-–*]\s", strip_markup(text or "")):
                line = " ".join(_NOISE_PATTERN.sub(" ", raw_line).split()).strip("-–*·;,: ")
                if _is_content(line) and normalize_name(line) not in ignored_lines:
                    lines.setdefault(normalize_name(line), line)
    return "\n".join(list(lines.values())[:MAX_LINE_COUNT])


def _is_content(line: str) -> bool:
    is_code = " " not in line and bool(re.search(r"\d{3}|_", line))
    return bool(re.search(r"[^\W\d_]{3}", line)) and not is_code


def _has_english_translation(element: Any) -> bool:
    """Return True if `element` is German and its next sibling is its English translation."""
    sibling = element.getnext()
    if sibling is None or not (element.text or "").strip() or not _is_content(sibling.text or ""):
        return False
    # List items share a tag and attributes; a text and its translation do not.
    is_list_item = (element.tag, dict(element.attrib)) == (sibling.tag, dict(sibling.attrib))
    return not is_list_item and is_german(element.text) and not is_german(sibling.text)
