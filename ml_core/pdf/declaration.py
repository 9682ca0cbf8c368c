"""Extract title and author from the declaration of authorship when the title page is a scan."""

import re
from collections.abc import Sequence

from ml_core.domain.person_names import normalize_name
from ml_core.pdf.boilerplate import DECLARATION_PATTERN
from ml_core.pdf.layout import PageSource, get_body_lines
from ml_core.pdf.names import parse_single_name
from ml_core.pdf.text_repair import LineJoiner

_TITLE_PATTERN = re.compile(
    r"(?i:thesis|arbeit|dissertation|titled?|titel|thema)[,:]? ?[„“\"»]([^„“”\"»«]{10,300})[“”\"«]"
)
_AUTHOR_PATTERN = re.compile(r"\b(?:I|[Ii]ch), ([^,]{5,60}),")


def find_declared_title_and_authors(
    pages: PageSource,
    page_indices: Sequence[int],
    metadata_title: str,
    metadata_author: str,
    joiner: LineJoiner,
) -> tuple[str, tuple[str, ...]]:
    """Return title and authors from the PDF metadata if the pages confirm it, else from the declaration."""
    normalized_text = f" {normalize_name(' '.join(map(pages.get_text, page_indices)))} "
    title, author = (
        text if " " in text and f" {normalize_name(text)} " in normalized_text else ""
        for text in (metadata_title, metadata_author)
    )
    for page_index in page_indices:
        if DECLARATION_PATTERN.search(pages.get_text(page_index)):
            text = joiner.join_lines([line.text for line in get_body_lines(pages, page_index)])
            title = title or next(iter(_TITLE_PATTERN.findall(text)), "").strip(" ,")
            author = author or next(iter(_AUTHOR_PATTERN.findall(text)), "")
    return title, (person.name,) if (person := parse_single_name(author)) else ()
