"""Test that each unreadable file raises a user-facing error and that the next file is still extracted."""

import random
import shutil
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import pytest
from reportlab.lib.pdfencrypt import StandardEncryption

from ml_core.common.errors import UserError
from ml_core.pdf import PdfWorkerPool
from ml_core.pdf.errors import (
    WARNING_MESSAGES,
    PdfErrorCode,
    PdfExtractionError,
    PdfWarningCode,
    create_pdf_error,
)
from ml_core.pdf.worker import extract_from_file

FIXTURE_DIRECTORY = Path(__file__).parent / "theses" / "first"
VALID_PDF_PATH = FIXTURE_DIRECTORY / "graz-author-first.pdf"
ABSTRACT_TEXT = (
    "Timber bridges suffer from moisture that enters through fine cracks in the deck, and inspectors often "
    "find the damage only after the beams have begun to rot. We test whether cheap sensors find it earlier."
)
TITLE_PAGE = [
    ("Wet Timber and Dry Numbers", 22),
    "Master's Thesis",
    "submitted by",
    "Ada Roth",
    "Advisor: Dr. Ben Falk",
]


def assert_extraction_error(worker_pool, path, error_code):
    with pytest.raises(UserError) as error_info:
        worker_pool.extract_thesis(path)
    assert error_info.value.message == create_pdf_error(error_code, path.name).message
    assert worker_pool.extract_thesis(VALID_PDF_PATH).submission.abstract


def test_create_pdf_error_and_warning_messages_cover_all_codes():
    assert all("a.pdf" in str(create_pdf_error(error_code, "a.pdf")) for error_code in PdfErrorCode)
    assert set(WARNING_MESSAGES) == set(PdfWarningCode)


def test_extract_thesis_raises_for_missing_file_or_directory(worker_pool, tmp_path):
    assert_extraction_error(worker_pool, tmp_path / "gone.pdf", PdfErrorCode.FILE_NOT_FOUND)
    assert_extraction_error(worker_pool, tmp_path, PdfErrorCode.NOT_A_PDF)


@pytest.mark.parametrize(
    ("content", "error_code"),
    [
        (b"PK\x03\x04 a Word file with the wrong suffix", PdfErrorCode.NOT_A_PDF),
        (b"<html>Please log in to download</html>", PdfErrorCode.NOT_A_PDF),
        (b"", PdfErrorCode.CORRUPT_FILE),
        (b"%PDF-1.7\n", PdfErrorCode.CORRUPT_FILE),
        (VALID_PDF_PATH.read_bytes()[:5000], PdfErrorCode.CORRUPT_FILE),
    ],
    ids=["word", "web page", "empty", "header only", "cut off"],
)
def test_extract_thesis_raises_for_non_pdf_or_corrupt_file(worker_pool, tmp_path, content, error_code):
    (tmp_path / "a.pdf").write_bytes(content)
    assert_extraction_error(worker_pool, tmp_path / "a.pdf", error_code)


def test_extract_thesis_raises_when_password_is_required(worker_pool, write_pdf):
    assert_extraction_error(
        worker_pool,
        write_pdf(TITLE_PAGE, encrypt=StandardEncryption("secret")),
        PdfErrorCode.PASSWORD_REQUIRED,
    )


def test_extract_thesis_returns_abstract_when_copying_is_restricted(worker_pool, write_pdf):
    path = write_pdf(
        TITLE_PAGE, [("Abstract", 18), ABSTRACT_TEXT], encrypt=StandardEncryption("", "owner", canCopy=0)
    )
    assert worker_pool.extract_thesis(path).submission.abstract == ABSTRACT_TEXT


def test_aes_fixture_uses_aesv3_encryption():
    assert b"/AESV3" in (FIXTURE_DIRECTORY / "aes-permissions.pdf").read_bytes()


def test_extract_thesis_raises_without_text_layer(worker_pool, write_pdf):
    assert_extraction_error(worker_pool, write_pdf([], [], []), PdfErrorCode.NO_TEXT_LAYER)
    stamped_pages = [[f"Scanned with the office copier, page {page_index}"] for page_index in range(6)]
    assert_extraction_error(worker_pool, write_pdf(*stamped_pages), PdfErrorCode.NO_TEXT_LAYER)
    assert_extraction_error(worker_pool, write_pdf(TITLE_PAGE, *[[]] * 12), PdfErrorCode.NO_TEXT_LAYER)


@pytest.mark.parametrize("shift", [-29, 3], ids=["glyph numbers", "other letters"])
def test_extract_thesis_raises_for_fonts_without_unicode_map(worker_pool, write_pdf, shift):
    garbled_text = "".join(
        chr(ord(character) + shift) if character.isalpha() else character for character in ABSTRACT_TEXT
    )
    assert_extraction_error(
        worker_pool, write_pdf([garbled_text], [garbled_text[::-1]]), PdfErrorCode.GARBLED_TEXT
    )
    assert_extraction_error(
        worker_pool,
        write_pdf(
            [*TITLE_PAGE, ABSTRACT_TEXT], [ABSTRACT_TEXT] * 3, [("Abstract", 18), garbled_text.capitalize()]
        ),
        PdfErrorCode.GARBLED_TEXT,
    )


def test_extract_thesis_raises_or_warns_for_non_thesis_document(worker_pool, write_pdf):
    assert_extraction_error(
        worker_pool,
        write_pdf([("Invoice 2024-117", 18), "Binding of three copies: 54 euros"]),
        PdfErrorCode.NOT_A_THESIS,
    )
    letter_result = worker_pool.extract_thesis(write_pdf(["Dear Sir or Madam,", *[ABSTRACT_TEXT] * 4]))
    assert letter_result.warnings[0] == WARNING_MESSAGES[PdfWarningCode.UNRECOGNIZED_STRUCTURE]


def test_extract_thesis_returns_title_and_warning_for_title_page_only(worker_pool, write_pdf):
    result = worker_pool.extract_thesis(write_pdf(TITLE_PAGE))
    assert (result.submission.title, result.submission.abstract) == ("Wet Timber and Dry Numbers", "")
    assert result.warnings == (WARNING_MESSAGES[PdfWarningCode.TITLE_ONLY],)


def test_extract_thesis_returns_empty_title_for_scanned_title_page(worker_pool, write_pdf):
    result = worker_pool.extract_thesis(
        write_pdf(
            [],
            [("Abstract", 18), ABSTRACT_TEXT],
            [("1 Introduction", 18), "Why?", ABSTRACT_TEXT, ABSTRACT_TEXT],
        )
    )
    assert (result.submission.title, result.submission.abstract) == ("", ABSTRACT_TEXT)
    assert result.warnings == (
        WARNING_MESSAGES[PdfWarningCode.SCANNED_TITLE_PAGE],
        WARNING_MESSAGES[PdfWarningCode.NO_SUPERVISOR],
    )


def test_extract_thesis_reads_and_closes_file_with_special_characters_in_name(
    worker_pool, tmp_path, monkeypatch
):
    path = Path(shutil.copy(VALID_PDF_PATH, tmp_path / "Größ, Jürgen {neu} (1).PDF"))
    monkeypatch.chdir(tmp_path)
    assert worker_pool.extract_thesis(Path(path.name)) == worker_pool.extract_thesis(VALID_PDF_PATH)
    path.unlink()
    assert_extraction_error(worker_pool, path, PdfErrorCode.FILE_NOT_FOUND)


def test_extract_thesis_returns_same_results_when_called_concurrently(worker_pool):
    paths = sorted(FIXTURE_DIRECTORY.glob("*.pdf"))[:6]
    with ThreadPoolExecutor(4) as executor:
        assert list(executor.map(worker_pool.extract_thesis, paths)) == [
            worker_pool.extract_thesis(path) for path in paths
        ]


def test_extract_from_file_succeeds_or_raises_extraction_error_for_corrupt_bytes(tmp_path):
    rng, valid_content = random.Random(1), VALID_PDF_PATH.read_bytes()
    success_count = 0
    for _ in range(40):
        content = bytearray(valid_content)
        for offset in rng.sample(range(len(valid_content)), 3):
            content[offset] = rng.randrange(256)
        (tmp_path / "a.pdf").write_bytes(content)
        with suppress(PdfExtractionError):
            success_count += bool(extract_from_file(tmp_path / "a.pdf")[0].title)
    assert success_count


def write_single_page_pdf(path, *streams):
    """Write a PDF whose page content is `streams[0]`. Stream n is object 4 + n and the form /Xn."""
    forms = b"".join(b"/X%d %d 0 R" % (index, 4 + index) for index in range(1, len(streams)))
    resources = b"/Resources<</XObject<<%s>>/Font<</F<</Subtype/Type1/BaseFont/Courier>>>>>>" % forms
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Contents 4 0 R%s>>" % resources,
        *(
            b"<</Subtype/Form/Filter/FlateDecode/Length %d>>stream\n%s\nendstream" % (len(data), data)
            for data in streams
        ),
    ]
    serialized_objects = b"".join(b"%d 0 obj\n%s\nendobj\n" % item for item in enumerate(objects, 1))
    path.write_bytes(b"%PDF-1.7\n" + serialized_objects + b"trailer<</Root 1 0 R>>\n%%EOF")
    return path


def build_compression_bomb():
    """Build a 2 MB stream that decompresses to 2 GB of spaces."""
    compressor = zlib.compressobj()
    first_block, block = (
        compressor.compress(b" " * 2**20) + compressor.flush(zlib.Z_FULL_FLUSH) for _ in range(2)
    )
    return [first_block + block * 2000]


def build_nested_forms():
    """Build forms that each draw the next form ten times, a billion words in total."""
    levels = [b"/X%d Do " % (level + 1) * 10 for level in range(9)]
    return [zlib.compress(content) for content in (*levels, b"BT /F 9 Tf (word) Tj ET")]


@pytest.mark.parametrize("build_streams", [build_compression_bomb, build_nested_forms])
def test_extract_thesis_raises_when_resource_limit_is_exceeded(tmp_path, build_streams):
    path = write_single_page_pdf(tmp_path / "a.pdf", *build_streams())
    with closing(PdfWorkerPool(memory_limit_mb=150)) as worker_pool:
        assert_extraction_error(worker_pool, path, PdfErrorCode.RESOURCE_LIMIT_EXCEEDED)


def test_extract_thesis_does_not_import_pdfium_in_parent_process():
    script = (
        "import sys, ml_core.pdf as pdf;"
        f"pdf.extract_thesis({str(VALID_PDF_PATH)!r});"
        "sys.exit('pypdfium2' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[2]).returncode == 0
