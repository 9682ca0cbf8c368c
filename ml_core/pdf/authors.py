"""Find the author on a title page, or the authors below the title of a paper."""

import re

from ml_core.domain.person_names import normalize_name
from ml_core.pdf.boilerplate import AUTHOR_LABEL_PATTERN, INSTITUTION_PATTERN, compile_alternatives
from ml_core.pdf.headings import get_lines_above_body
from ml_core.pdf.labels import find_role_labels
from ml_core.pdf.layout import TextLine, get_dominant_font_size
from ml_core.pdf.names import TitledName, parse_person_names, parse_single_name
from ml_core.pdf.role_mentions import find_role_mentions
from ml_core.pdf.title import is_boilerplate, remove_title_cells

_PERSONAL_DETAILS_PATTERN = re.compile(r",? (?:aus|geb\.|geboren|from|born|Matr)")
_STUDENT_DATA_PATTERN = compile_alternatives(r"matr|student|registration|\d{6}|@|^geb|^born")
# These suffixes are rare in names, but common in subjects, groups and degree programmes.
_COMMON_SUFFIX_PATTERN = re.compile(
    r"\w{4}(?:ing|ung|ungen|tion|ment|ics|ity|ität|heit|keit|ed|ive|ige[rs]?|ische[rs]?|ical)\b"
)

_MAX_CELL_COUNT = 80
_MIN_TITLE_CELL_LENGTH = 6
_LABEL_LOOKAHEAD_CELLS = 6
_MAX_NEIGHBOR_COUNT = 3
_CONFIRMED_NAME_BONUS = 3
_STUDENT_DATA_BONUS = 1.5
_EXAMINER_PENALTY = 2
_COMMON_SUFFIX_PENALTY = 2
_BELOW_TITLE_BONUS = 0.5
_LARGE_FONT_RATIO = 1.1
_MAX_AUTHOR_COUNT = 30
_MAX_LABEL_GAP_POINTS = 40


def find_authors(cells: list[TextLine], title: str, confirming_text: str) -> tuple[str, ...]:
    """Return the names after an author label, or else the highest-scoring name.

    A name scores higher if it also occurs in `confirming_text`.
    """
    normalized_title = normalize_name(title)
    title_y = min(
        (
            cell.y
            for cell in cells
            if len(cell.text) >= _MIN_TITLE_CELL_LENGTH and normalize_name(cell.text) in normalized_title
        ),
        default=0,
    )
    cells = remove_title_cells(cells[:_MAX_CELL_COUNT], title)
    for index, cell in enumerate(cells):
        if label := AUTHOR_LABEL_PATTERN.search(cell.text):
            neighbor_texts = [
                neighbor.text
                for neighbor in cells[index + 1 : index + _LABEL_LOOKAHEAD_CELLS]
                if _is_adjacent_to_label(neighbor, cell)
            ]
            for text in [cell.text[label.end() :], *neighbor_texts[:_MAX_NEIGHBOR_COUNT]]:
                text = _PERSONAL_DETAILS_PATTERN.split(text.strip(), maxsplit=1)[0]
                if (
                    (person := parse_single_name(text))
                    and not person.is_professor
                    and not find_role_labels(text)
                ):
                    return tuple(author.name for author in parse_person_names(text) or [person])
    body_font_size = get_dominant_font_size(cells)
    examiners = {person.name for _, person in find_role_mentions(cells)}
    normalized_confirmation = normalize_name(confirming_text)
    first_label_y = min((cell.y - 1 for cell in cells if find_role_labels(cell.text)), default=0)

    def score_candidate(person: TitledName, index: int) -> tuple[float, float, float]:
        cell = cells[index]
        has_student_data = any(
            _STUDENT_DATA_PATTERN.search(neighbor.text) for neighbor in cells[index : index + 2]
        )
        bonus = (
            _CONFIRMED_NAME_BONUS * (normalize_name(person.name) in normalized_confirmation)
            + _STUDENT_DATA_BONUS * has_student_data
            + bool(person.titles)
            + (cell.y < first_label_y)
        )
        penalty = _EXAMINER_PENALTY * (person.name in examiners) + _COMMON_SUFFIX_PENALTY * bool(
            _COMMON_SUFFIX_PATTERN.search(person.name.lower())
        )
        return (
            bonus - penalty + _BELOW_TITLE_BONUS * (cell.y > title_y),
            cell.font_size > _LARGE_FONT_RATIO * body_font_size,
            -cell.y,
        )

    scored_names = [
        (score_candidate(person, index), person.name)
        for index, cell in enumerate(cells)
        if (person := parse_single_name(cell.text)) and not person.is_professor
        if not find_role_labels(cell.text) and not is_boilerplate(cell.text)
    ]
    return (max(scored_names)[-1],) if scored_names else ()


def find_paper_authors(cells: list[TextLine], title: str) -> tuple[str, ...]:
    """Return the names above the abstract that have the font size of the first name."""
    header_cells = remove_title_cells(get_lines_above_body(cells), title)
    name_cells = [
        cell
        for cell in header_cells
        if parse_person_names(cell.text) and not INSTITUTION_PATTERN.match(cell.text)
    ]
    segments = [
        segment
        for cell in name_cells
        if cell.font_size == name_cells[0].font_size
        for segment in cell.text.split(",")
    ]
    author_names = (
        person.name for segment in segments for person in parse_person_names(segment.removeprefix(" and"))
    )
    return tuple(dict.fromkeys(author_names))[:_MAX_AUTHOR_COUNT]


def _is_adjacent_to_label(cell: TextLine, label: TextLine) -> bool:
    return cell.is_in_same_row(label) or (
        cell.left < label.right + _MAX_LABEL_GAP_POINTS and label.left < cell.right + _MAX_LABEL_GAP_POINTS
    )
