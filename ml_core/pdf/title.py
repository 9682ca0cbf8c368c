"""Select the title among the text blocks of the title page."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from statistics import median_low

from ml_core.domain.person_names import normalize_name
from ml_core.german import is_german
from ml_core.pdf import boilerplate
from ml_core.pdf.headings import get_lines_above_body
from ml_core.pdf.labels import ROLE_LABEL_PATTERN
from ml_core.pdf.layout import TextLine, get_dominant_font_size, merge_cells_into_lines
from ml_core.pdf.names import parse_person_names, parse_single_name
from ml_core.pdf.text_repair import LineJoiner

_MAX_SUBTITLE_WORDS = 15
_INCOMPLETE_END_PATTERN = boilerplate.compile_alternatives(
    r"\b(?:of|for|and|in|on|at|to|the|an?|with|from|by|using|under|between|through|among|during|into)$",
    r"\b(?:und|für|von|de[rsnm]|die|das|eine[rsnm]?|zu[rm]?|im|am|mit|bei|auf|durch)$",
    r"[:,–—-]$",
)
_CONTINUATION_PATTERN = boilerplate.compile_alternatives(r"(?:in|at|of|for|and|on|to|im|an|am|zur|de[rs]) ")
# Ends a title even in the same font, unlike "von Sozialen Netzen" or "2030".
_TITLE_TERMINATOR_PATTERN = boilerplate.compile_alternatives(
    r"^by\b|^von$|^durch$|(?:legt|reicht|fasst) von|\w:|\warbeit\b|thesis|dissertation"
)
_SUBMISSION_PHRASE_PATTERN = boilerplate.compile_alternatives(
    r"fulfil|erlangung|the degree|degree of|eingereicht|vorgelegt|submitted"
)
_SIGNATURE_LINE_PATTERN = re.compile(r"(?:[._] ?){6}")
_QUOTED_PATTERN = re.compile(r"^[„“\"»«]([^„“”\"»«]+)[“”\"«»]$")
# Baseline distance within a single-spaced and a double-spaced title.
_MAX_SINGLE_SPACING_EM = 1.75
_MAX_DOUBLE_SPACING_EM = 2.9

# `_EM` values are multiples of the font size.
_MAX_CELL_COUNT = 150
_MAX_BODY_TO_MEDIAN_RATIO = 1.25
_FONT_SIZE_WEIGHT = 3
_MAX_SCORED_FONT_RATIO = 1.5
_LARGEST_FONT_BONUS = 1.5
_LARGEST_FONT_RATIO = 0.95
_FIRST_BLOCK_BONUS = 0.5
_METADATA_MATCH_BONUS = 3
_CONTEXT_LENGTH = 40
_SIMILAR_FONT_RATIO = 0.9
_FONT_SIZE_TOLERANCE = 0.1
_AUTHOR_LABEL_LENGTH = 60
_TITLE_TO_SUBTITLE_FONT_RATIO = 1.2
_MAX_CONTEXT_PENALTY = 5
_MAX_LINE_LENGTH = 200
_MIN_TITLE_CELL_LENGTH = 6
_TITLE_TO_SIDEBAR_FONT_RATIO = 1.4
_LARGE_FONT_RATIO = 1.15
_MIN_WRAPPED_LINE_LENGTH = 40
_LINE_SUFFIX_LENGTH = 12
_MAX_WRAPPED_SPACING_EM = 2.5
_MIN_TITLE_LETTERS = 3
_MAX_THESIS_TYPE_LETTERS = 50
_MAX_LABEL_FONT_RATIO = 2
_MIN_LABEL_COVERAGE = 0.5
_MAX_SPACING_INCREASE_RATIO = 1.25
_MAX_NAME_WORDS = 4
_WORD_COUNT_WEIGHT = 0.35
_MAX_SCORED_WORDS = 7
_BOLD_BONUS = 0.5
_UPPERCASE_BONUS = 0.3
_VERTICAL_POSITION_WEIGHT = 1.5
_LONG_BLOCK_PENALTY = 3
_MAX_TITLE_WORDS = 45
_BOILERPLATE_PENALTY = 4.5
_PERSON_NAME_PENALTY = 0.7
_LOWERCASE_START_PENALTY = 1.5
_TITLE_LABEL_BONUS = 4
_AUTHOR_NAME_PENALTY = 6
_BOILERPLATE_PREFIX_PENALTY = 2.5
_MAX_BYLINE_TITLE_RELATIVE_Y = 0.4
_BYLINE_BONUS = 1.5
_FOLLOWING_LABEL_BONUS = 0.7
_METADATA_MATCH_LENGTH_THRESHOLD = 12
_ALIGNMENT_TOLERANCE_EM = 3
_MAX_SUBTITLE_GAP_EM = 3.2
_MAX_SUBTITLE_FONT_RATIO = 1.1


@dataclass(slots=True)
class _TextBlock:
    """Consecutive lines that form one phrase, with the text of the adjacent lines."""

    lines: list[TextLine]
    text_above: str
    is_labelled: bool = False
    # The first line matches a boilerplate pattern, as "Universität und Stadt" does.
    has_boilerplate: bool = False
    text_below: str = ""

    @property
    def text(self) -> str:
        return " ".join(line.text for line in self.lines)


def find_title(cells: list[TextLine], metadata_title: str, joiner: LineJoiner) -> str:
    """Return the title with its subtitle, or "". `metadata_title` is unreliable and only confirms a match."""
    cells = _remove_sidebar(cells[:_MAX_CELL_COUNT])
    lines = get_lines_above_body(merge_cells_into_lines(cells))
    # On a sparse page the title may have the most characters, so cap by the median font size.
    body_font_size = min(
        get_dominant_font_size(lines),
        _MAX_BODY_TO_MEDIAN_RATIO * median_low([line.font_size for line in lines] or [1]),
    )
    blocks = list(_iter_blocks(lines, body_font_size, normalize_name(metadata_title)))
    if not blocks:
        return ""
    content_blocks = [block for block in blocks if not block.has_boilerplate] or blocks
    max_font_size = max(
        block.lines[0].font_size
        for block in content_blocks
        if not _is_person_name(block) or block is content_blocks[0]
    )

    def score_block(block: _TextBlock) -> float:
        font_size = block.lines[0].font_size
        prominence = (
            _FONT_SIZE_WEIGHT * min(font_size / body_font_size, _MAX_SCORED_FONT_RATIO)
            + _LARGEST_FONT_BONUS * (font_size >= _LARGEST_FONT_RATIO * max_font_size)
            + _FIRST_BLOCK_BONUS * (block is content_blocks[0])
        )
        return (
            prominence
            + _score_appearance(block)
            + _score_context(block)
            + _METADATA_MATCH_BONUS * _matches_metadata_title(block, normalize_name(metadata_title))
        )

    def format_block(block: _TextBlock) -> str:
        return _QUOTED_PATTERN.sub(r"\1", joiner.join_lines([line.text for line in block.lines])).strip(
            "*∗†‡ "
        )

    best_block = max(blocks, key=score_block)
    # Under "Master Thesis" and "Diplomarbeit", one page may give the title in two languages.
    parallel_titles = [
        block
        for block in content_blocks
        if boilerplate.THESIS_TYPE_PATTERN.search(block.text_above[:_CONTEXT_LENGTH])
        and block.lines[0].font_size > _SIMILAR_FONT_RATIO * max_font_size
    ]
    best_block = parallel_titles[0] if best_block in parallel_titles else best_block
    for block in blocks[: blocks.index(best_block)][-1:]:
        # A short title scores lower than its longer subtitle.
        upper_line, lower_line = block.lines[0], best_block.lines[0]
        is_bolder = (
            upper_line.is_bold
            and not lower_line.is_bold
            and abs(upper_line.font_size - lower_line.font_size) < _FONT_SIZE_TOLERANCE * upper_line.font_size
        )
        has_author_label = any(
            boilerplate.AUTHOR_LABEL_PATTERN.match(line.text[:_AUTHOR_LABEL_LENGTH]) for line in lines
        )
        is_larger = (
            upper_line.font_size > _TITLE_TO_SUBTITLE_FONT_RATIO * lower_line.font_size
            and (has_author_label or not _is_person_name(block))
            and not best_block.is_labelled
        )
        if (
            (is_bolder or is_larger)
            and not block.has_boilerplate
            and _score_context(block) >= 0
            and _is_directly_below(best_block, block)
        ):
            best_block = block
    if _score_context(best_block) < -_MAX_CONTEXT_PENALTY:
        return ""
    title = format_block(best_block)
    for block in blocks[blocks.index(best_block) + 1 :][:1]:
        if _is_subtitle(block, best_block, cells):
            subtitle = format_block(block).strip("–—- ")
            title += (" " if title[-1:] in ":.?!–—-" or subtitle[:1].islower() else ": ") + subtitle
    return (
        metadata_title
        if title.isupper() and normalize_name(metadata_title) == normalize_name(title)
        else title
    )


def remove_title_cells(cells: list[TextLine], title: str) -> list[TextLine]:
    """Return the cells that may contain names. Words of `title` could be mistaken for a label or a name."""
    normalized_title = normalize_name(title)
    return [
        cell
        for cell in cells
        if len(cell.text) < _MAX_LINE_LENGTH
        and (len(cell.text) < _MIN_TITLE_CELL_LENGTH or normalize_name(cell.text) not in normalized_title)
    ]


def _remove_sidebar(cells: list[TextLine]) -> list[TextLine]:
    """Remove small text beside large text: it is another column and would interrupt the title."""

    def is_sidebar_of(cell: TextLine, large_cell: TextLine) -> bool:
        is_disjoint = cell.left > large_cell.right or cell.right < large_cell.left
        return (
            is_disjoint
            and large_cell.font_size > _TITLE_TO_SIDEBAR_FONT_RATIO * cell.font_size
            and abs(cell.y - large_cell.y) < large_cell.font_size
        )

    return [cell for cell in cells if not any(is_sidebar_of(cell, large_cell) for large_cell in cells)]


def _iter_blocks(lines: list[TextLine], body_font_size: float, metadata_title: str) -> Iterator[_TextBlock]:
    block: _TextBlock | None = None
    text_above, is_labelled = "", False
    for index, line in enumerate(lines):
        precedes_byline = any(next_line.text.lower() == "by" for next_line in lines[index + 1 : index + 4])
        label = boilerplate.TITLE_LABEL_PATTERN.match(line.text[:_MAX_LINE_LENGTH])
        if (
            block
            and not label
            and (
                _continues_block(block, line, body_font_size, precedes_byline)
                or _extends_metadata_match(block, line, metadata_title)
            )
        ):
            block.lines.append(line)
        else:
            if block:
                yield replace(block, text_below=line.text)
            is_wrapped_boilerplate = (
                index > 0 and not block and _continues_boilerplate(lines[index - 1], line)
            )
            block = None
            has_boilerplate = not is_labelled and (is_wrapped_boilerplate or is_boilerplate(line.text))
            if label and (inline_text := line.text[label.end() :]):
                block = _TextBlock([replace(line, text=inline_text)], text_above, is_labelled=True)
            elif (
                not label
                and not _is_excluded_from_title(line, body_font_size)
                and (not has_boilerplate or line.font_size > _LARGE_FONT_RATIO * body_font_size)
            ):
                block = _TextBlock([line], text_above, is_labelled, has_boilerplate)
        text_above, is_labelled = line.text, bool(label) and not block
    if block:
        yield block


def is_boilerplate(text: str) -> bool:
    """Return whether `text` is title page boilerplate, such as an institution, a degree or a date."""
    return bool(
        boilerplate.BOILERPLATE_PATTERN.search(text[:_MAX_LINE_LENGTH])
        or boilerplate.INSTITUTION_PATTERN.match(text[:_MAX_LINE_LENGTH])
    )


def _continues_boilerplate(previous_line: TextLine, line: TextLine) -> bool:
    """Return whether `line` is the wrapped remainder of a long boilerplate phrase."""
    has_same_font = (
        abs(previous_line.font_size - line.font_size) < _FONT_SIZE_TOLERANCE * line.font_size
        and previous_line.is_bold == line.is_bold
    )
    is_incomplete = (
        len(previous_line.text) > _MIN_WRAPPED_LINE_LENGTH
        and bool(_INCOMPLETE_END_PATTERN.search(previous_line.text[-_LINE_SUFFIX_LENGTH:]))
        and previous_line.text[-1] != ":"
    )
    return (
        has_same_font
        and is_incomplete
        and line.y - previous_line.y < _MAX_WRAPPED_SPACING_EM * line.font_size
        and is_boilerplate(previous_line.text)
    )


def _is_excluded_from_title(line: TextLine, body_font_size: float) -> bool:
    """Return whether `line` is a thesis type, a person's name or a label for a person."""
    text = line.text[:_MAX_LINE_LENGTH]
    letters = re.sub(r"[\W\d_]", "", text)
    if len(letters) < _MIN_TITLE_LETTERS or (
        len(letters) < _MAX_THESIS_TYPE_LETTERS
        and boilerplate.STANDALONE_THESIS_TYPE_PATTERN.fullmatch(letters)
    ):
        return True
    if _SIGNATURE_LINE_PATTERN.search(text):
        return True
    # Labels are never this large, but a title such as "Weak Supervision" may be.
    if (
        line.font_size > _MAX_LABEL_FONT_RATIO * body_font_size
        and not re.search(r"\b(?:Prof|Dr)\.", text)
        and " " in text
    ):
        return False
    label = ROLE_LABEL_PATTERN.search(text)
    if label and len(label[0]) > _MIN_LABEL_COVERAGE * len(text):
        return True
    # In "Teachers as Mentors:", the word is no label.
    if label and text[: label.start()].count(" ") < 2 and re.match(r" ?(?::|/.{1,25}:)", text[label.end() :]):
        return True
    author_label = boilerplate.AUTHOR_LABEL_PATTERN.search(text)
    if author_label and (
        len(author_label[0]) > 6
        or author_label.end() == len(text)
        or parse_single_name(text[author_label.end() :])
    ):
        return True
    return _has_academic_titles(text)


def _has_academic_titles(text: str) -> bool:
    return any(person.titles for person in parse_person_names(text))


def _continues_block(block: _TextBlock, line: TextLine, body_font_size: float, precedes_byline: bool) -> bool:
    last_line = block.lines[-1]
    spacing_em = (line.y - last_line.y) / last_line.font_size
    if abs(
        line.font_size - last_line.font_size
    ) > _FONT_SIZE_TOLERANCE * last_line.font_size or not 0 < spacing_em < (
        _MAX_SINGLE_SPACING_EM if block.has_boilerplate else _MAX_DOUBLE_SPACING_EM
    ):
        return False
    if len(block.lines) > 1 and line.y - last_line.y > _MAX_SPACING_INCREASE_RATIO * (
        last_line.y - block.lines[-2].y
    ):
        return False
    is_incomplete = bool(_INCOMPLETE_END_PATTERN.search(last_line.text[-_LINE_SUFFIX_LENGTH:]))
    # The last line of a title in capitals may be a span of years, or the name of a university.
    is_uppercase = last_line.text.isupper() and line.text == line.text.upper()
    ends_title = (
        block.has_boilerplate
        or _TITLE_TERMINATOR_PATTERN.search(line.text)
        or _SUBMISSION_PHRASE_PATTERN.search(line.text)
    )
    if precedes_byline and is_uppercase and not ends_title:
        return True
    has_title_style = (
        last_line.font_size > _LARGE_FONT_RATIO * body_font_size or (last_line.is_bold and line.is_bold)
    ) and spacing_em < _MAX_SINGLE_SPACING_EM
    if _is_excluded_from_title(line, body_font_size):
        return has_title_style and (
            is_incomplete
            or (not _TITLE_TERMINATOR_PATTERN.search(line.text) and not _has_academic_titles(line.text))
        )
    if is_boilerplate(line.text):
        has_same_style = line.text.isupper() == last_line.text.isupper() and line.is_bold == last_line.is_bold
        is_continuation = (
            has_same_style
            and _CONTINUATION_PATTERN.match(line.text)
            and (line.text.isupper() or spacing_em < _MAX_SINGLE_SPACING_EM)
        )
        has_boilerplate = boilerplate.THESIS_TYPE_PATTERN.match(
            line.text
        ) or _SUBMISSION_PHRASE_PATTERN.search(line.text)
        return bool(is_incomplete or has_title_style or is_continuation) and not has_boilerplate
    if last_line.is_bold and not line.is_bold and line.text[0].isupper():
        return is_incomplete
    if (
        not has_title_style
        and last_line.text.isupper() != line.text.isupper()
        and min(len(last_line.text), len(line.text)) > 10
    ):
        return is_incomplete
    return (
        is_incomplete
        or spacing_em < _MAX_SINGLE_SPACING_EM
        or (
            line.is_bold == last_line.is_bold
            and (len(block.lines) > 1 or spacing_em < _MAX_WRAPPED_SPACING_EM)
        )
    )


def _is_person_name(block: _TextBlock) -> bool:
    return (
        len(block.lines) == 1
        and block.text.count(" ") < _MAX_NAME_WORDS
        and parse_single_name(block.text) is not None
    )


def _score_appearance(block: _TextBlock) -> float:
    """Score `block` as a title by its own text, font and position."""
    text, first_line = block.text, block.lines[0]
    word_count = text.count(" ") + 1
    score = (
        _WORD_COUNT_WEIGHT * min(word_count, _MAX_SCORED_WORDS)
        + _BOLD_BONUS * first_line.is_bold
        + _UPPERCASE_BONUS * text.isupper()
        - _VERTICAL_POSITION_WEIGHT * first_line.relative_y
    )
    return (
        score
        - _LONG_BLOCK_PENALTY * (word_count > _MAX_TITLE_WORDS)
        - _BOILERPLATE_PENALTY * block.has_boilerplate
        - _PERSON_NAME_PENALTY * _is_person_name(block)
        - _LOWERCASE_START_PENALTY * text[0].islower()
    )


def _score_context(block: _TextBlock) -> float:
    """Score `block` as a title by the lines above and below it."""
    if block.is_labelled:
        return _TITLE_LABEL_BONUS
    if boilerplate.AUTHOR_LABEL_PATTERN.search(
        block.text_above[-_AUTHOR_LABEL_LENGTH:]
    ) and parse_single_name(block.lines[0].text):
        return -_AUTHOR_NAME_PENALTY
    if boilerplate.BOILERPLATE_PREFIX_PATTERN.search(block.text_above[-_CONTEXT_LENGTH:]):
        return -_BOILERPLATE_PREFIX_PENALTY
    if block.text_below.lower() == "by" and block.lines[0].relative_y < _MAX_BYLINE_TITLE_RELATIVE_Y:
        return _BYLINE_BONUS
    return _FOLLOWING_LABEL_BONUS * bool(
        boilerplate.AUTHOR_LABEL_PATTERN.match(block.text_below[:_AUTHOR_LABEL_LENGTH])
        or boilerplate.THESIS_TYPE_PATTERN.search(block.text_below[:_CONTEXT_LENGTH])
    )


def _matches_metadata_title(block: _TextBlock, metadata_title: str) -> bool:
    shorter_text, longer_text = sorted((normalize_name(block.text), metadata_title), key=len)
    return (
        len(shorter_text) > _METADATA_MATCH_LENGTH_THRESHOLD
        and longer_text.startswith(shorter_text)
        and not _is_person_name(block)
    )


def _extends_metadata_match(block: _TextBlock, line: TextLine, metadata_title: str) -> bool:
    extended_text = normalize_name(f"{block.text} {line.text}")
    return (
        len(block.text) > _METADATA_MATCH_LENGTH_THRESHOLD
        and line.font_size == block.lines[0].font_size
        and f"{metadata_title} ".startswith(f"{extended_text} ")
    )


def _is_directly_below(block: _TextBlock, title_block: _TextBlock) -> bool:
    first_line, last_line = block.lines[0], title_block.lines[-1]
    left_offset, right_offset = first_line.left - last_line.left, first_line.right - last_line.right
    is_aligned = (
        min(abs(left_offset), abs(right_offset), abs(left_offset + right_offset) / 2)
        < _ALIGNMENT_TOLERANCE_EM * last_line.font_size
    )
    return (
        is_aligned
        and block.text_above == last_line.text
        and first_line.y - last_line.y < _MAX_SUBTITLE_GAP_EM * last_line.font_size
    )


def _is_subtitle(block: _TextBlock, title_block: _TextBlock, cells: list[TextLine]) -> bool:
    first_line, last_line = block.lines[0], title_block.lines[-1]
    is_adjacent = _is_directly_below(block, title_block)
    word_count = block.text.count(" ") + 1
    if is_adjacent and title_block.text[-1] in ":–—" and word_count <= 2 * _MAX_SUBTITLE_WORDS:
        return True
    if not is_adjacent or block.has_boilerplate or word_count > _MAX_SUBTITLE_WORDS:
        return False
    if (
        boilerplate.AUTHOR_LABEL_PATTERN.fullmatch(block.text_below[:_AUTHOR_LABEL_LENGTH])
        and first_line.font_size <= last_line.font_size
    ):
        return True
    row_texts = [cell.text for cell in cells if cell.is_in_same_row(first_line)]
    is_author_line = (
        len(row_texts) > 1
        or parse_person_names(first_line.text)
        or re.search(r"\d,|[a-z]\d|[@∗†‡]", first_line.text)
    )
    is_translation = (
        is_german(block.text) != is_german(title_block.text)
        and first_line.font_size > _SIMILAR_FONT_RATIO * last_line.font_size
    )
    is_translation = is_translation and " " in title_block.text
    return not (
        is_translation
        or is_author_line
        or first_line.font_size > _MAX_SUBTITLE_FONT_RATIO * last_line.font_size
        or " " not in block.text
    )
