"""Combine the field extractors into one submission."""

from ml_core.domain.person_names import normalize_name
from ml_core.domain.records import Submission
from ml_core.german import is_german
from ml_core.pdf import title_page
from ml_core.pdf.abstracts import (
    Abstract,
    find_abstract_without_heading,
    find_abstracts,
    find_abstracts_under_title,
)
from ml_core.pdf.authors import find_authors, find_paper_authors
from ml_core.pdf.boilerplate import DECLARATION_PATTERN, THESIS_TYPE_PATTERN
from ml_core.pdf.chapters import MAX_FRONT_MATTER_PAGES, extract_introduction, find_first_chapter
from ml_core.pdf.declaration import find_declared_title_and_authors
from ml_core.pdf.errors import PdfErrorCode, PdfExtractionError, PdfWarningCode
from ml_core.pdf.headings import SectionKind, get_lines_above_body, has_section_heading, is_contents_page
from ml_core.pdf.keywords import find_keywords
from ml_core.pdf.layout import PageSource, TextLine, get_body_lines
from ml_core.pdf.references import find_references
from ml_core.pdf.supervisors import find_acknowledged_supervisors, find_supervision, find_unassigned_text
from ml_core.pdf.text_repair import LineJoiner, is_garbled_text
from ml_core.pdf.title import find_title, remove_title_cells

# Leading pages used to detect a text layer and to collect the vocabulary for dehyphenation.
_SAMPLE_PAGE_COUNT = 20
# A shorter document without thesis structure is a form or a letter.
_MIN_DOCUMENT_WORDS = 100
_DIGIT_REMOVAL_TABLE = str.maketrans("", "", "0123456789")

_SCAN_PAGES_PER_TEXT_PAGE = 5
_MAX_BLANK_PAGE_LENGTH = 20
_MAX_STAMP_LINE_COUNT = 2
_GARBLED_SAMPLE_LENGTH = 500
_TRAILING_SEARCH_PAGES = 6
_MAX_ACKNOWLEDGEMENT_PAGES = 3


def extract_submission(
    pages: PageSource, metadata_title: str = "", metadata_author: str = ""
) -> tuple[Submission, list[PdfWarningCode]]:
    """Return the submission and its warning codes.

    `metadata_title` and `metadata_author` are used only where the pages confirm them. Raises
    `PdfExtractionError` if the text is missing, garbled or not a thesis.
    """
    # These two precede the sample, which would otherwise close the pages whose cells they need.
    title_page_indices = title_page.find_title_pages(pages)
    chapter = find_first_chapter(pages)
    sample_texts = [pages.get_text(page_index) for page_index in range(min(len(pages), _SAMPLE_PAGE_COUNT))]
    nonempty_texts = _require_readable_texts(sample_texts)
    joiner = LineJoiner(nonempty_texts)
    first_chapter_page = chapter.page_index if chapter else min(len(pages) // 3, MAX_FRONT_MATTER_PAGES)
    title_page_indices = _move_cover_last(pages, title_page_indices, metadata_title, joiner)
    title_pages = [title_page.get_title_page_cells(pages, page_index) for page_index in title_page_indices]
    title_cells = title_pages[0] if title_pages else []
    degree = next(filter(None, map(title_page.find_degree, title_pages)), "")
    title = _select_title(pages, title_page_indices, chapter, metadata_title, joiner)
    references = find_references(pages, first_chapter_page, joiner)
    back_matter_page = references.first_page if references else len(pages)

    abstracts = find_abstracts(pages, chapter, range(first_chapter_page, back_matter_page), title, joiner)
    is_thesis = bool(degree) or any(
        THESIS_TYPE_PATTERN.fullmatch(line.text) for line in get_lines_above_body(title_cells)
    )
    is_paper = not is_thesis and (
        first_chapter_page < 2 or any(abstract.first_page in title_page_indices[:1] for abstract in abstracts)
    )
    if not abstracts and is_paper and (chapter or references):
        abstracts = find_abstract_without_heading(pages, joiner)
    elif not abstracts:
        abstracts = find_abstracts_under_title(pages, range(first_chapter_page), title, joiner)
    abstract_pages = sorted(
        {
            page_index
            for abstract in abstracts
            for page_index in range(abstract.first_page, min(abstract.last_page + 2, len(pages)))
        }
    )
    warning_codes = []
    if not abstracts:
        if len(nonempty_texts) * _SCAN_PAGES_PER_TEXT_PAGE <= len(sample_texts):
            raise PdfExtractionError(PdfErrorCode.NO_TEXT_LAYER)
        abstracts, warning_code = _extract_fallback_abstract(
            pages, chapter, bool(degree or chapter or references), joiner
        )
        warning_codes.append(warning_code)
    text_by_language = {abstract.is_german: abstract.text for abstract in abstracts}
    if any(map(is_garbled_text, text_by_language.values())):
        raise PdfExtractionError(PdfErrorCode.GARBLED_TEXT)

    if is_paper:
        authors = find_paper_authors(title_cells, title)
    elif title_page_indices:
        declaration_texts = [
            text
            for text in sample_texts[title_page_indices[0] + 1 : first_chapter_page]
            if DECLARATION_PATTERN.search(text)
        ]
        confirming_text = " ".join([metadata_author, *declaration_texts])
        authors = next(
            filter(None, (find_authors(cells, title, confirming_text) for cells in title_pages)), ()
        )
    else:
        title, authors = find_declared_title_and_authors(
            pages, range(first_chapter_page), metadata_title, metadata_author, joiner
        )
    if not title:
        warning_codes.append(_diagnose_missing_title(sample_texts, title_page_indices))
    supervisor_pages = [
        *title_page_indices,
        *range(min(first_chapter_page, title_page.MAX_SEARCH_PAGES)),
        *(page_index for page_index in abstract_pages if page_index < first_chapter_page),
    ]
    candidate_pages = [] if is_paper else _load_supervisor_pages(pages, supervisor_pages, title)
    supervision = find_supervision(candidate_pages, authors)
    supervisors = supervision.supervisors
    name_pages = [get_lines_above_body(title_cells)] if is_paper else title_pages
    if not supervisors and not is_paper:
        supervisors = find_acknowledged_supervisors(
            _extract_acknowledgements(pages, first_chapter_page, joiner), authors
        )
        warning_codes.append(
            PdfWarningCode.SUPERVISOR_FROM_ACKNOWLEDGEMENTS if supervisors else PdfWarningCode.NO_SUPERVISOR
        )

    submission = Submission(
        title=title,
        abstract=text_by_language.get(False, ""),
        abstract_de=text_by_language.get(True, ""),
        year=next(filter(None, map(title_page.find_year, title_pages)), None)
        or next(filter(None, map(title_page.find_submission_year, candidate_pages)), None),
        authors=authors,
        supervisors=supervisors,
        keywords=find_keywords(pages, sorted({*title_page_indices, *abstract_pages}), joiner),
        references=references.citations if references else (),
        degree=degree,
        student_id=next(filter(None, map(title_page.find_student_number, title_pages)), ""),
        assistants=supervision.assistants,
        unassigned_text=find_unassigned_text(
            [remove_title_cells(cells, title) for cells in name_pages], candidate_pages
        ),
    )
    return submission, warning_codes


def _require_readable_texts(sample_texts: list[str]) -> list[str]:
    """Return the nonempty page texts. Raise `PdfExtractionError` if there are none or they are garbled."""
    nonempty_texts = [text for text in sample_texts if len(text.strip()) > _MAX_BLANK_PAGE_LENGTH]
    # A scanner's or a library's stamp is the same on every page.
    if not nonempty_texts or (
        len(nonempty_texts) > 2
        and len({text.translate(_DIGIT_REMOVAL_TABLE) for text in nonempty_texts}) == 1
    ):
        raise PdfExtractionError(PdfErrorCode.NO_TEXT_LAYER)
    if is_garbled_text("\n".join(text[:_GARBLED_SAMPLE_LENGTH] for text in nonempty_texts)):
        raise PdfExtractionError(PdfErrorCode.GARBLED_TEXT)
    return nonempty_texts


def _move_cover_last(
    pages: PageSource, page_indices: list[int], metadata_title: str, joiner: LineJoiner
) -> list[int]:
    """Demote the first of `page_indices` if it is a cover that has another title than the title page.

    Such a cover names a joint programme, a series or a project that several theses share.
    """
    page_cells = [title_page.get_title_page_cells(pages, page_index) for page_index in page_indices]
    for position, cells in enumerate(page_cells[1:], 1):
        if title_page.is_cover_of(page_cells[0], cells) and (
            title := find_title(cells, metadata_title, joiner)
        ):
            cover_title = normalize_name(find_title(page_cells[0], metadata_title, joiner))
            title_sizes = [cell.font_size for cell in cells if cell not in remove_title_cells([cell], title)]
            # The title page may repeat the title of the cover beside its translation.
            prominent_text = " ".join(
                cell.text for cell in cells if cell.font_size >= max(title_sizes, default=0)
            )
            if cover_title not in normalize_name(f"{prominent_text} {title}"):
                return page_indices[position:] + page_indices[:position]
            break
    return page_indices


def _diagnose_missing_title(sample_texts: list[str], title_page_indices: list[int]) -> PdfWarningCode:
    """Return the warning that names the probable cause of a missing title."""
    if title_page_indices:
        return PdfWarningCode.NO_TITLE
    # A library's stamp may be the only text on a scanned page.
    first_page_lines = [line for line in sample_texts[0].splitlines() if line.strip()]
    is_scan = len(first_page_lines) <= _MAX_STAMP_LINE_COUNT
    return PdfWarningCode.SCANNED_TITLE_PAGE if is_scan else PdfWarningCode.NO_TITLE_PAGE


def _select_title(
    pages: PageSource,
    title_page_indices: list[int],
    chapter: TextLine | None,
    metadata_title: str,
    joiner: LineJoiner,
) -> str:
    """Return the title. Of a German and an English title page, prefer the language of the first chapter."""
    if len(title_page_indices) > 1 and chapter:
        german_flags = [
            is_german(pages.get_text(page_index))
            for page_index in (*title_page_indices[:2], chapter.page_index)
        ]
        has_same_font_size = (
            len(
                {
                    max(cell.font_size for cell in pages.get_cells(page_index))
                    for page_index in title_page_indices[:2]
                }
            )
            == 1
        )
        if has_same_font_size and german_flags[0] != german_flags[1] == german_flags[2]:
            title_page_indices = title_page_indices[1:]
    return next(
        filter(
            None,
            (
                find_title(title_page.get_title_page_cells(pages, page_index), metadata_title, joiner)
                for page_index in title_page_indices
            ),
        ),
        "",
    )


def _extract_fallback_abstract(
    pages: PageSource, chapter: TextLine | None, is_thesis: bool, joiner: LineJoiner
) -> tuple[list[Abstract], PdfWarningCode]:
    """Return the introduction as a substitute for a missing abstract, with the matching warning code."""
    text = extract_introduction(pages, chapter, joiner)
    if not is_thesis and text.count(" ") < _MIN_DOCUMENT_WORDS:
        raise PdfExtractionError(PdfErrorCode.NOT_A_THESIS)
    if not text:
        return [], PdfWarningCode.TITLE_ONLY
    return [
        Abstract(text, is_german(text), 0, 0)
    ], PdfWarningCode.INTRODUCTION_FALLBACK if is_thesis else PdfWarningCode.UNRECOGNIZED_STRUCTURE


def _load_supervisor_pages(pages: PageSource, page_indices: list[int], title: str) -> list[list[TextLine]]:
    """Return the cells, without `title`, of those of `page_indices` that may label a supervisor."""

    def is_candidate_page(text: str) -> bool:
        return not has_section_heading(text, SectionKind.ACKNOWLEDGEMENTS) and not is_contents_page(text)

    candidate_pages = [
        page_index
        for page_index in dict.fromkeys(page_indices)
        if is_candidate_page(pages.get_text(page_index))
    ]
    return [remove_title_cells(pages.get_cells(page_index), title) for page_index in candidate_pages]


def _extract_acknowledgements(pages: PageSource, first_chapter_page: int, joiner: LineJoiner) -> str:
    page_indices = [
        *range(first_chapter_page),
        *range(max(first_chapter_page, len(pages) - _TRAILING_SEARCH_PAGES), len(pages)),
    ]
    acknowledgement_pages = [
        page_index
        for page_index in page_indices
        if has_section_heading(pages.get_text(page_index), SectionKind.ACKNOWLEDGEMENTS)
    ]
    return joiner.join_lines(
        [
            line.text
            for page_index in acknowledgement_pages[:_MAX_ACKNOWLEDGEMENT_PAGES]
            for line in get_body_lines(pages, page_index)
        ]
    )
