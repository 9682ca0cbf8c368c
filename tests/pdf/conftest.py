import textwrap
from contextlib import closing

import pytest
from reportlab.pdfgen.canvas import Canvas

from ml_core.pdf import PdfWorkerPool


@pytest.fixture(scope="session")
def worker_pool():
    with closing(PdfWorkerPool()) as worker_pool:
        yield worker_pool


@pytest.fixture
def write_pdf(tmp_path):
    """Return a PDF writer. Each page is a list of paragraphs, each a string or (text, font_size)."""

    def write_pages(*pages, name="thesis.pdf", **options):
        canvas = Canvas(str(tmp_path / name), **options)
        for page in pages:
            y = 760
            for paragraph in page:
                text, font_size = (paragraph, 11) if isinstance(paragraph, str) else paragraph
                canvas.setFont("Helvetica", font_size)
                for line in textwrap.wrap(text, 900 // font_size):
                    canvas.drawString(70, y, line)
                    y -= 1.3 * font_size
                y -= font_size
            canvas.showPage()
        canvas.save()
        return tmp_path / name

    return write_pages
