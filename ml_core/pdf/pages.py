"""Load PDF pages as text lines with positions and font attributes."""

import re
from collections import Counter
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import pypdfium2.raw as raw

from ml_core.pdf.cells import TABULAR_PAGE_COUNT, CellExtractor
from ml_core.pdf.decorations import attach_drop_capitals, remove_line_numbers
from ml_core.pdf.glyphs import DELETED_CHARACTER, LINE_END_HYPHEN, extract_page_text
from ml_core.pdf.headings import parse_heading
from ml_core.pdf.layout import TextLine, remove_library_stamp, sort_in_reading_order
from ml_core.pdf.ligatures import UNMAPPED_CODE_PATTERN, infer_ligature_table
from ml_core.pdf.text_repair import repair_text

MAX_BOOKMARK_COUNT = 2000
# A page of text has under 200; more are the labels of a plot or the figures of a table.
MAX_CELLS_PER_PAGE = 600

# Leading pages whose words identify ligature codes and the words after drop capitals.
_SAMPLE_PAGE_COUNT = 30
_TEXT_FIELD_TYPES = (raw.FPDF_FORMFIELD_TEXTFIELD, raw.FPDF_FORMFIELD_COMBOBOX)
_MAX_ANNOTATION_COUNT = 100
# Parsing a page costs more than all that follows, and its cells are often needed just after its neighbours'
# texts. A page with a large plot holds tens of megabytes.
_MAX_OPEN_PAGE_COUNT = 4


class _OpenPage(NamedTuple):
    """The PDFium handles of a page and of its text."""

    handle: Any
    text_handle: Any


class PdfPages:
    """A `PageSource` that loads pages lazily, because most pages of a long thesis are never needed."""

    def __init__(self, document: Any) -> None:
        self._document = document
        document.init_forms()
        self._page_count = len(document)
        self._unflattened_pages = set(range(TABULAR_PAGE_COUNT) if document.formenv else ())
        self._form_pages: set[int] = set()
        self._open_pages: dict[int, _OpenPage] = {}
        self._raw_texts: dict[int, str] = {}
        self._texts: dict[int, str] = {}
        self._cells: dict[int, list[TextLine]] = {}

    def __len__(self) -> int:
        return self._page_count

    def get_text(self, page_index: int) -> str:
        if page_index not in self._texts:
            text = (
                self._get_raw_text(page_index).replace(LINE_END_HYPHEN, "-\n").replace(DELETED_CHARACTER, "")
            )
            ligature_table = self._get_ligature_table(page_index)
            self._texts[page_index] = text.translate(ligature_table) if ligature_table else text
        return self._texts[page_index]

    def get_cells(self, page_index: int) -> list[TextLine]:
        if page_index not in self._cells:
            self._cells[page_index] = self._load_cells(page_index)
        return self._cells[page_index]

    def get_bookmarks(self) -> list[tuple[str, int]]:
        return self._bookmarks

    @cached_property
    def _bookmarks(self) -> list[tuple[str, int]]:
        outline_items = islice(self._document.get_toc(), MAX_BOOKMARK_COUNT)
        targets = [
            (title, target.get_index())
            for item in outline_items
            if parse_heading(title := repair_text(item.get_title())) and (target := item.get_dest())
        ]
        return [
            (title, page_index)
            for title, page_index in targets
            if page_index is not None and page_index < self._page_count
        ]

    @cached_property
    def _sample_texts(self) -> list[str]:
        return list(map(self._get_raw_text, range(min(self._page_count, _SAMPLE_PAGE_COUNT))))

    @cached_property
    def _ligature_table(self) -> dict[int, str]:
        return infer_ligature_table(self._sample_texts)

    @cached_property
    def _word_counts(self) -> Counter[str]:
        return Counter(re.findall(r"\w+", " ".join(self._sample_texts).lower()))

    def _get_raw_text(self, page_index: int) -> str:
        if page_index not in self._raw_texts:
            self._raw_texts[page_index] = extract_page_text(self._open_page(page_index).text_handle)
        return self._raw_texts[page_index]

    def _get_ligature_table(self, page_index: int) -> dict[int, str]:
        return self._ligature_table if UNMAPPED_CODE_PATTERN.search(self._get_raw_text(page_index)) else {}

    def _load_cells(self, page_index: int) -> list[TextLine]:
        # Inferring the table opens other pages, which may close this one.
        ligature_table = self._get_ligature_table(page_index)
        page = self._open_page(page_index)
        extractor = CellExtractor(page.handle, page.text_handle, page_index, ligature_table)
        cells = extractor.extract_cells(self._get_raw_text(page_index), page_index in self._form_pages)
        cells = attach_drop_capitals(
            remove_library_stamp(cells[:MAX_CELLS_PER_PAGE]), lambda word: self._word_counts[word.lower()]
        )
        return remove_line_numbers(sort_in_reading_order(cells))

    def close(self) -> None:
        """Close the open pages. Call it before closing the document."""
        while self._open_pages:
            self._close_oldest_page()

    def _close_oldest_page(self) -> None:
        page = self._open_pages.pop(next(iter(self._open_pages)))
        raw.FPDFText_ClosePage(page.text_handle)
        raw.FPDF_ClosePage(page.handle)

    def _open_page(self, page_index: int) -> _OpenPage:
        """Return the page, which stays open until `_MAX_OPEN_PAGE_COUNT` others have been opened."""
        if page_index in self._open_pages:
            return self._open_pages[page_index]
        if len(self._open_pages) == _MAX_OPEN_PAGE_COUNT:
            self._close_oldest_page()
        if page_index in self._unflattened_pages:
            self._unflattened_pages.remove(page_index)
            self._flatten_form_fields(page_index)
        # PDFium returns null for a corrupt page and accepts null handles, so other pages stay readable.
        handle = raw.FPDF_LoadPage(self._document.raw, page_index)
        text_handle = raw.FPDFText_LoadPage(handle)
        page = self._open_pages[page_index] = _OpenPage(handle, text_handle)
        return page

    def _flatten_form_fields(self, page_index: int) -> None:
        """Convert the form fields of a page to page text, in memory, if one of them is a text field."""
        form = self._document.formenv.raw
        page = raw.FPDF_LoadPage(self._document.raw, page_index)
        # This generates the appearance of a field that was saved without one.
        raw.FORM_OnAfterLoadPage(page, form)
        has_text_field = False
        for index in range(min(raw.FPDFPage_GetAnnotCount(page), _MAX_ANNOTATION_COUNT)):
            annotation = raw.FPDFPage_GetAnnot(page, index)
            has_text_field |= raw.FPDFAnnot_GetFormFieldType(form, annotation) in _TEXT_FIELD_TYPES
            raw.FPDFPage_CloseAnnot(annotation)
        if has_text_field:
            raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
            self._form_pages.add(page_index)
        raw.FORM_OnBeforeClosePage(page, form)
        raw.FPDF_ClosePage(page)
