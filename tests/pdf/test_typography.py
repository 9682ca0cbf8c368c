"""Test extraction of model-written PDFs with form fields, superscripts, drop capitals and line numbers."""

import textwrap

import pytest
from reportlab.pdfgen.canvas import Canvas

from ml_core.pdf.errors import WARNING_MESSAGES, PdfWarningCode
from ml_core.pdf.ligatures import infer_ligature_table

TITLE = "Drying of Glued Spruce Decks"
ABSTRACT = (
    "Analysis of 12 decks shows that timber takes up brine in winter, and that the salt changes how it dries "
    "in spring. We measure moisture profiles over two years and fit a transport model to the readings. A new "
    "ventilated gap under the asphalt halves the time that the wood spends above the threshold for decay, "
    "and the model predicts the wettest layer to within 3 percent. We derive a simple rule for inspection "
    "intervals, which we check against the records of the road authority."
)
DEGREE_LINES = ["Master's Thesis", "submitted for the degree of", "Diplom-Ingenieurin", "by"]


def draw_lines(canvas, lines, y, font_size=11, x=90):
    canvas.setFont("Helvetica", font_size)
    for index, line in enumerate(lines):
        canvas.drawString(x, y - 1.3 * font_size * index, line)


def draw_title_page(canvas):
    draw_lines(canvas, [TITLE], 700, 20)
    draw_lines(canvas, [*DEGREE_LINES, "Lena Berg"], 600)


def draw_abstract(canvas):
    draw_lines(canvas, textwrap.wrap(ABSTRACT, 70), 700)


@pytest.fixture
def extract_drawing(worker_pool, tmp_path):
    """Return a function that extracts a thesis whose title page and abstract are drawn by two callbacks."""

    def extract_thesis(draw_first_page=draw_title_page, draw_second_page=draw_abstract):
        canvas = Canvas(str(tmp_path / "thesis.pdf"))
        if draw_first_page:
            draw_first_page(canvas)
            canvas.showPage()
        draw_lines(canvas, ["Abstract"], 740, 18)
        draw_second_page(canvas)
        canvas.showPage()
        draw_lines(canvas, ["1 Introduction"], 740, 18)
        draw_lines(canvas, ["Roads in the mountains cross many a new bridge of timber."] * 9, 700)
        canvas.save()
        return worker_pool.extract_thesis(tmp_path / "thesis.pdf")

    return extract_thesis


def test_extract_thesis_reads_form_fields(extract_drawing):
    def draw_form(canvas):
        draw_lines(canvas, DEGREE_LINES, 600)
        draw_lines(canvas, ["Advisor:"], 400)
        for value, x, y, font_size in (
            (TITLE, 90, 700, 20),
            ("Lena Berg", 90, 530, 11),
            ("Prof. Ada Roth", 140, 396, 11),
        ):
            canvas.acroForm.textfield(
                value=value, x=x, y=y, width=400, height=font_size + 6, fontSize=font_size
            )

    submission = extract_drawing(draw_form).submission
    assert (submission.title, submission.authors) == (TITLE, ("Lena Berg",))
    assert submission.supervisors == ("Ada Roth",)


@pytest.mark.parametrize("mark", ["a", "b,c", "1,2", "*", ""])
def test_extract_thesis_removes_affiliation_marks_from_names(extract_drawing, mark):
    def draw_page(canvas):
        draw_title_page(canvas)
        text = canvas.beginText(90, 400)
        for part in ("Advisors: Prof. Ada Roth", ", Dr. Ben Kafka"):
            for content, font_size, rise in ((part, 11, 0), (mark, 7, 4)):
                text.setFont("Helvetica", font_size)
                text.setRise(rise)
                text.textOut(content)
        canvas.drawText(text)

    assert extract_drawing(draw_page).submission.supervisors == ("Ada Roth", "Ben Kafka")


@pytest.mark.parametrize("line_count", [2, 3])
@pytest.mark.parametrize("opening", ["Analysis", "A new analysis", "Tests"])
def test_extract_thesis_attaches_drop_capital(extract_drawing, opening, line_count):
    abstract = ABSTRACT.replace("Analysis", opening)

    def draw_page(canvas):
        lines = textwrap.wrap(abstract[1:].strip(), 70)
        draw_lines(canvas, [abstract[0]], 700 - 14.3 * (line_count - 1), 16 * line_count)
        draw_lines(canvas, lines[:line_count], 700, x=92 + 11 * line_count)
        draw_lines(canvas, lines[line_count:], 700 - 14.3 * line_count)

    assert extract_drawing(draw_second_page=draw_page).submission.abstract == abstract


@pytest.mark.parametrize("interval", [1, 5])
@pytest.mark.parametrize("x", [40, 70, 500])
def test_extract_thesis_removes_line_numbers(extract_drawing, x, interval):
    def draw_page(canvas):
        draw_abstract(canvas)
        for index in range(len(textwrap.wrap(ABSTRACT, 70))):
            if (index + 9) % interval == 0:
                draw_lines(canvas, [str(index + 9)], 700 - 14.3 * index, 7, x)

    assert extract_drawing(draw_second_page=draw_page).submission.abstract == ABSTRACT


@pytest.mark.parametrize(
    ("draw_first_page", "expected_code"),
    [
        (lambda canvas: canvas.rect(0, 0, 500, 800, fill=1), PdfWarningCode.SCANNED_TITLE_PAGE),
        (lambda canvas: draw_lines(canvas, [*DEGREE_LINES, "Lena Berg"], 600), PdfWarningCode.NO_TITLE),
        (None, PdfWarningCode.NO_TITLE_PAGE),
    ],
)
def test_extract_thesis_names_cause_of_missing_title(extract_drawing, draw_first_page, expected_code):
    result = extract_drawing(draw_first_page)
    assert (result.submission.title, result.warnings[0]) == ("", WARNING_MESSAGES[expected_code])


def test_extract_thesis_reads_references_after_page_that_starts_with_end_of_doi(worker_pool, write_pdf):
    entries = [
        f"[{number}] A. Roth. Wet timber, part {number}. 2019. doi:10.5555/0010-" for number in range(1, 7)
    ]
    path = write_pdf(
        [(TITLE, 20), *DEGREE_LINES, "Lena Berg"],
        [("Abstract", 18), ABSTRACT],
        [("1 Introduction", 18), ABSTRACT],
        [("References", 18), *entries[:3]],
        ["0285(80)90005-X", *entries[3:]],
    )
    references = worker_pool.extract_thesis(path).submission.references
    assert len(references) == 6 and references[2].endswith("10.5555/0010-0285(80)90005-X")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("the \x1brst speci\x1bc di\x1derent coe\x1ccient", "the first specific different coefficient"),
        ("the \x1crst di\x1berent work\x1dow", "the first different workflow"),
        ("\ue049e so\ue039ware. \ue049is a\ue039er", "The software. This after"),
        ("\x10easy\x11 \x10else\x11 pages 3\x154", "\x10easy\x11 \x10else\x11 pages 3\x154"),
    ],
)
def test_infer_ligature_table_maps_codes_by_their_words(text, expected):
    assert text.translate(infer_ligature_table([text])) == expected


@pytest.mark.parametrize(
    "header", [[], ["Segmentation of the liver in computed tomography images of adults"]]
)
def test_extract_thesis_keeps_abstract_lines_that_first_chapter_repeats(worker_pool, tmp_path, header):
    lines = [
        "We segment the liver and its tumours in computed tomography images with deep",
        "networks, and we evaluate the accuracy on the clinical data of three hospitals,",
        "where the method is as exact as a radiologist and takes a tenth of the time that",
        "the manual work needs. The errors are largest for the smallest of the tumours.",
    ]
    canvas = Canvas(str(tmp_path / "thesis.pdf"))
    for heading in ("Liver Segmentation", "Abstract", "1 Introduction", "2 Method"):
        canvas.setFont("Helvetica-Bold", 16)
        canvas.drawString(70, 790, heading)
        canvas.setFont("Helvetica", 11)
        if heading != "Liver Segmentation":
            for text in header:
                canvas.drawString(70, 820, text)
            for index, text in enumerate(lines):
                canvas.drawString(70, 770 - 14 * index, text)
        canvas.showPage()
    canvas.save()
    assert worker_pool.extract_thesis(tmp_path / "thesis.pdf").submission.abstract == " ".join(lines)
