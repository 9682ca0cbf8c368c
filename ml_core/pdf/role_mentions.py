"""Find the people whom the role labels of a page refer to: beside, above or below each label."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace

from ml_core.pdf.boilerplate import AUTHOR_LABEL_PATTERN, compile_alternatives
from ml_core.pdf.labels import ROLE_LABEL_PATTERN, PersonRole, find_role_labels
from ml_core.pdf.layout import TextLine
from ml_core.pdf.name_lists import TRAILING_CONJUNCTION_PATTERN, parse_name_list
from ml_core.pdf.names import TitledName, has_only_academic_titles, parse_leading_names, parse_person_names

_INTRODUCER_PATTERN = compile_alternatives(r"(?::|\b(?:by|von|durch|of|bei|to))[ ._]*$")
# "Betreuer und Erstgutachter" is two labels on one person.
_LABEL_CONNECTOR_PATTERN = compile_alternatives(
    r" ?(?:[/,&(-]|und|and)? ?(?:(?:1\.|first|erster?|thesis|main) )?"
)
_SIGNATURE_LINE_PATTERN = re.compile(r"[_.\s…-]{6,}")
# Dot leaders before the name, or a colon misread by OCR.
_FORM_FIELD_PATTERN = re.compile(r" ?[.;][. ]*[A-Z]")
_TRAILING_GIVEN_NAME_PATTERN = re.compile(
    r"(?:(?:Dr|Ing|techn|nat|h\.c|Prof)\.(?:in)?|Professor) [A-ZÄÖÜ][a-zäöüß]+$"
)
_PLURAL_LABEL_PATTERN = compile_alternatives(
    r"(?:[eo]rs|ants|\(s\)|innen|enten|personen|team|committee|wirkung|assistance)\b"
)
_LEADING_CONJUNCTION_PATTERN = re.compile(r"(?:and|und|sowie|&) ")
_AFFILIATION_DETAIL_PATTERN = compile_alternatives(r"\(|e\d{3}|e-?mail|tel|phone|institut|\w*bereich")
_POSTFIX_LABEL_PATTERN = compile_alternatives(r"(?:als|as) ")

# `_EM` values are multiples of the font size.
_MAX_CELL_COUNT = 150
_MAX_CELL_LENGTH = 300
_MAX_LABELS_PER_CELL = 6
_MIN_WRAPPED_LINE_LENGTH = 45
_NAME_SUFFIX_LENGTH = 40
_ADJACENT_LINE_SPACING_EM = 1.6
_MAX_COLON_OFFSET = 45
_MAX_INTRODUCER_PREFIX_WORDS = 14
_MAX_PREFIX_WORDS = 5
_MAX_SUFFIX_WORDS = 6
_ROW_TOLERANCE_EM = 0.5
_MAX_ROW_SPACING_EM = 2.6
_MAX_LABEL_SEARCH_ROWS = 4
_MAX_LABEL_GAP_EM = 5
_MAX_SIGNATURE_GAP_EM = 9
_MIN_SENTENCE_SPACE_COUNT = 3
_MAX_DOUBLE_SPACING_EM = 2.45
_MAX_LIST_ROWS = 14
_MAX_LIST_GAP_EM = 4.2
_MAX_ROW_FONT_RATIO = 1.5
_COLUMN_TOLERANCE_POINTS = 5


def find_role_mentions(cells: list[TextLine]) -> list[tuple[PersonRole, TitledName]]:
    """Return a (role, person) pair for each person whom a label in `cells` refers to."""
    return list(_iter_role_mentions(join_wrapped_names(cells)))


def join_wrapped_names(cells: list[TextLine]) -> list[TextLine]:
    """Return the short leading `cells`, each extended by the part of a name that wraps onto the next line."""
    return [
        _join_wrapped_name(cell, cells)
        for cell in cells[:_MAX_CELL_COUNT]
        if len(cell.text) < _MAX_CELL_LENGTH
    ]


def _iter_role_mentions(cells: list[TextLine]) -> Iterator[tuple[PersonRole, TitledName]]:
    for cell in cells:
        label_groups: list[list[re.Match[str]]] = []
        for label in find_role_labels(cell.text)[:_MAX_LABELS_PER_CELL]:
            if label_groups and _LABEL_CONNECTOR_PATTERN.fullmatch(
                cell.text, label_groups[-1][-1].end(), label.start()
            ):
                label_groups[-1].append(label)
            else:
                label_groups.append([label])
        for index, label_group in enumerate(label_groups):
            end = label_groups[index + 1][0].start() if index + 1 < len(label_groups) else len(cell.text)
            for person in _find_people_for_label(
                cell, label_group[0].start(), label_group[-1].end(), end, cells
            ):
                yield from ((PersonRole[label.lastgroup or ""], person) for label in label_group)


def _join_wrapped_name(cell: TextLine, cells: list[TextLine]) -> TextLine:
    """Append the next line to `cell` if a long list of titles has wrapped part of the name onto it."""
    ends_with_given_name = len(cell.text) > _MIN_WRAPPED_LINE_LENGTH and _TRAILING_GIVEN_NAME_PATTERN.search(
        cell.text[-_NAME_SUFFIX_LENGTH:]
    )
    if ends_with_given_name or cell.text.endswith("-"):
        for cell_below in _get_column_cells(cell, cells, 1)[:1]:
            if (
                cell_below.y - cell.y < _ADJACENT_LINE_SPACING_EM * cell.font_size
                and cell_below.text.split(",")[0].count(" ") < 2
            ):
                prefix = (
                    cell.text[:-1] if cell.text[-1] == "-" and cell_below.text[0].islower() else cell.text
                )
                return replace(cell, text=f"{prefix}{' ' if ends_with_given_name else ''}{cell_below.text}")
    return cell


def _find_people_for_label(
    label: TextLine, start: int, end: int, next_label_start: int, cells: list[TextLine]
) -> list[TitledName]:
    """Return the people for the label `label.text[start:end]`, whose value ends at `next_label_start`."""
    prefix, suffix = label.text[:start], label.text[end:next_label_start]
    precedes_name = ":" in suffix[:_MAX_COLON_OFFSET] or bool(
        _INTRODUCER_PATTERN.search(label.text[:end]) or _FORM_FIELD_PATTERN.match(suffix)
    )
    if ":" in suffix[:_MAX_COLON_OFFSET]:
        suffix = suffix.partition(":")[2]
    is_postfix = bool(_POSTFIX_LABEL_PATTERN.match(label.text, start))
    if not precedes_name and (is_postfix or re.search(r"[,(–—-]", prefix)):
        value = prefix.rpartition(":")[2]
        if people := parse_name_list(value):
            return people if _PLURAL_LABEL_PATTERN.search(label.text[start:end]) else people[-1:]
    if is_postfix:
        cells_above = _get_column_cells(label, cells, -1)[:1]
        return [person for cell in cells_above for person in parse_name_list(cell.text)][-1:]
    is_plural = bool(_PLURAL_LABEL_PATTERN.search(label.text[start:end]))
    people = parse_name_list(suffix, is_plural=is_plural, is_sentence=precedes_name)
    if people and (precedes_name or people[0].titles):
        is_last_label = next_label_start == len(label.text)
        return _extend_list(people, label, cells, is_plural) if is_last_label else people
    if (
        len(prefix.split()) > (_MAX_INTRODUCER_PREFIX_WORDS if precedes_name else _MAX_PREFIX_WORDS)
        or len(suffix.split()) > _MAX_SUFFIX_WORDS
    ):
        return []
    return (
        _find_people_after_titles(label, suffix, cells)
        or _find_people_in_row(label, precedes_name, is_plural, cells)
        or _find_people_in_column(label, precedes_name, is_plural, cells)
        or ([] if prefix else parse_person_names(suffix))
    )


def _find_people_in_row(
    label: TextLine, precedes_name: bool, is_plural: bool, cells: list[TextLine]
) -> list[TitledName]:
    row = _get_row_cells(label, cells)
    for right_cell in [cell for cell in row if cell.left > label.left and cell.text != ":"][:1]:
        if not ROLE_LABEL_PATTERN.match(right_cell.text) and (
            people := _parse_people_in_cell(right_cell, cells, is_plural)
        ):
            return _extend_list(people, right_cell, cells, is_plural)
    for left_cell in [cell for cell in row if cell.left < label.left][-1:]:
        if not precedes_name and not find_role_labels(left_cell.text):
            return parse_person_names(left_cell.text)
    return []


def _find_people_in_column(
    label: TextLine, precedes_name: bool, is_plural: bool, cells: list[TextLine]
) -> list[TitledName]:
    cells_above, cells_below = _get_column_cells(label, cells, -1), _get_column_cells(label, cells, 1)
    next_row = [
        cell
        for cell in cells
        if _ROW_TOLERANCE_EM * label.font_size < cell.y - label.y < _MAX_ROW_SPACING_EM * label.font_size
    ]
    if len(_get_row_cells(label, cells)) == 1 and (precedes_name or is_plural):
        # A label may be centered vertically beside its list, or horizontally above several columns.
        beside_cells = [
            cell for cell in cells if cell.left > label.right and 0 < label.y - cell.y < label.font_size
        ]
        # A whole sentence as a label is followed by room for signatures.
        is_sentence = label.text.endswith(":") and label.text.count(" ") >= _MIN_SENTENCE_SPACE_COUNT
        max_gap = (_MAX_SIGNATURE_GAP_EM if is_sentence else _MAX_LABEL_GAP_EM) * label.font_size
        cells_after = [
            cell
            for cell in cells
            if 0 < cell.y - label.y < max_gap and not _SIGNATURE_LINE_PATTERN.fullmatch(cell.text)
        ]
        first_row = _get_row_cells(cells_after[0], cells) if cells_after else []
        if not any(find_role_labels(cell.text) for cell in first_row):
            columns = [
                _extend_list(people, cell, cells, is_plural)
                for cell in beside_cells or first_row
                if (people := parse_name_list(cell.text, is_plural=is_plural))
            ]
            if len(columns) > 1 or (columns and beside_cells):
                return [person for column_people in columns for person in column_people]
        if precedes_name and len(next_row) == 1 and next_row[0].left > label.right:
            cells_below = next_row + cells_below
    # A signature line separates one person's entry from the next.
    distance_above, distance_below = (
        abs(column[0].y - label.y)
        if column and not _SIGNATURE_LINE_PATTERN.fullmatch(column[0].text)
        else math.inf
        for column in (cells_above, cells_below)
    )
    is_above_preferred = distance_above < distance_below - 1 or (
        distance_above <= distance_below + 1 < math.inf
        and not any(person.titles for person in parse_person_names(cells_below[0].text))
    )
    for column in (
        (cells_below,)
        if precedes_name
        else (cells_above, cells_below)
        if is_above_preferred
        else (cells_below, cells_above)
    ):
        previous_cell = label
        for cell in column[:_MAX_LABEL_SEARCH_ROWS]:
            if abs(cell.y - previous_cell.y) > _MAX_LABEL_GAP_EM * cell.font_size or (
                ROLE_LABEL_PATTERN.match(cell.text) and not _SIGNATURE_LINE_PATTERN.search(cell.text)
            ):
                break
            if people := _parse_people_in_cell(cell, cells, is_plural):
                return people if column is cells_above else _extend_list(people, cell, cells, is_plural)
            previous_cell = cell
    return []


def _parse_people_in_cell(cell: TextLine, cells: list[TextLine], is_plural: bool) -> list[TitledName]:
    return parse_name_list(cell.text, is_plural=is_plural) or _find_people_after_titles(
        cell, cell.text, cells
    )


def _find_people_after_titles(cell: TextLine, titles: str, cells: list[TextLine]) -> list[TitledName]:
    """Find the name in the next cell or line if `titles` holds only academic titles."""
    if not has_only_academic_titles(titles):
        return []
    next_cells = [other_cell for other_cell in _get_row_cells(cell, cells) if other_cell.left > cell.left][
        :1
    ] + _get_column_cells(cell, cells, 1)[:1]
    for other_cell in next_cells:
        if people := parse_leading_names(f"{titles.strip()} {other_cell.text}"):
            return _extend_list(people, other_cell, cells, is_plural=False)
    return []


def _extend_list(
    people: list[TitledName], cell: TextLine, cells: list[TextLine], is_plural: bool
) -> list[TitledName]:
    """Return `people` of `cell` and those listed beside and below it, skipping affiliations."""
    people = list(people)
    row = _get_row_cells(cell, cells)
    right_cells = [neighbor for neighbor in row if neighbor.left > cell.left]
    if sum(_has_label(neighbor.text) for neighbor in row) == 1 and not any(
        _has_label(neighbor.text) for neighbor in right_cells
    ):
        people += [
            person
            for neighbor in right_cells
            if not any(_has_label(above.text) for above in _get_column_cells(neighbor, cells, -1)[:1])
            for person in parse_name_list(neighbor.text)
            if person.titles
        ]
    previous_cell, follows_person = cell, True
    column = _get_column_cells(cell, cells, 1)[:_MAX_LIST_ROWS]
    for index, other_cell in enumerate(column):
        row = _get_row_cells(other_cell, cells)
        left_texts = [neighbor.text for neighbor in row if neighbor.left < other_cell.left]
        spacing_em = (other_cell.y - previous_cell.y) / other_cell.font_size
        if spacing_em > _MAX_LIST_GAP_EM or any(map(_has_label, left_texts)):
            break
        if _has_label(other_cell.text):
            # A label after a name, as in "Ada Roth, Chair", applies to that line only.
            label = ROLE_LABEL_PATTERN.search(other_cell.text)
            if (
                ":" in other_cell.text
                or not label
                or not parse_person_names(other_cell.text[: label.start()])
            ):
                break
            previous_cell, follows_person = other_cell, True
            continue
        has_conjunction = bool(
            TRAILING_CONJUNCTION_PATTERN.search(previous_cell.text)
            or _LEADING_CONJUNCTION_PATTERN.match(other_cell.text)
        )
        # After a wide gap, a name with a label beside or directly below it starts another entry.
        neighbors = [
            *row,
            *(below for below in column[index + 1 : index + 2] if _is_adjacent(other_cell, below)),
        ]
        if (
            spacing_em > _MAX_ROW_SPACING_EM
            and not has_conjunction
            and any(find_role_labels(neighbor.text) and ":" not in neighbor.text for neighbor in neighbors)
        ):
            break
        is_list_item = (
            follows_person
            and spacing_em < (_MAX_DOUBLE_SPACING_EM if is_plural else _ADJACENT_LINE_SPACING_EM)
            and not left_texts
            and (is_plural or not people[0].titles)
        )
        # A long list of titles wraps before the name.
        last_entry = re.split(r"(?:^| )(?:and|und|sowie) |, (?=Prof|Dr|Univ)", previous_cell.text)[-1]
        follows_titles = has_only_academic_titles(last_entry)
        titles = " ".join(filter(has_only_academic_titles, left_texts))
        row_people = parse_name_list(
            f"{titles} {other_cell.text}", is_plural=is_plural, is_sentence=has_conjunction
        )
        if not row_people and len(row) > 1 and has_only_academic_titles(other_cell.text):
            row_people = parse_name_list(" ".join(neighbor.text for neighbor in row))
        if not (row_people and (row_people[0].titles or has_conjunction or is_list_item or follows_titles)):
            row_people = []
        people += row_people
        previous_cell, follows_person = other_cell, bool(row_people)
    return people


def _has_label(text: str) -> bool:
    # "von Prof. Roth" continues a sentence, whereas "von" alone introduces the author.
    author_label = AUTHOR_LABEL_PATTERN.search(text)
    is_author_label = author_label and not any(person.is_professor for person in parse_person_names(text))
    has_colon = ":" in text[:_MAX_COLON_OFFSET] and not _AFFILIATION_DETAIL_PATTERN.match(text)
    return bool(has_colon or is_author_label or find_role_labels(text))


def _is_adjacent(upper_cell: TextLine, lower_cell: TextLine) -> bool:
    return lower_cell.y - upper_cell.y < _ADJACENT_LINE_SPACING_EM * lower_cell.font_size


def _get_row_cells(cell: TextLine, cells: list[TextLine]) -> list[TextLine]:
    """Return the cells in the row of `cell`, excluding those of a heading in another column."""
    return [
        other_cell
        for other_cell in cells
        if other_cell.is_in_same_row(cell) and other_cell.font_size < _MAX_ROW_FONT_RATIO * cell.font_size
    ]


def _get_column_cells(cell: TextLine, cells: list[TextLine], direction: int) -> list[TextLine]:
    """Return the cells below (`direction` 1) or above (-1) `cell`, nearest first."""
    return [
        other_cell
        for other_cell in cells[::direction]
        if (other_cell.y - cell.y) * direction > _ROW_TOLERANCE_EM * cell.font_size
        if other_cell.left < cell.right + _COLUMN_TOLERANCE_POINTS
        and cell.left < other_cell.right + _COLUMN_TOLERANCE_POINTS
    ]
