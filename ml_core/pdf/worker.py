"""Handle extraction requests in the worker process, the only process that loads PDFium."""

from contextlib import closing
from pathlib import Path
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium_api

from ml_core.common.serialization import encode_json
from ml_core.common.worker_process import ParentChannel
from ml_core.domain.records import Submission
from ml_core.pdf.errors import PdfErrorCode, PdfExtractionError, PdfWarningCode
from ml_core.pdf.extractor import extract_submission
from ml_core.pdf.pages import PdfPages
from ml_core.pdf.reply import Reply
from ml_core.pdf.text_repair import repair_text

_PDFIUM_ERROR_CODES = {
    pdfium_api.FPDF_ERR_PASSWORD: PdfErrorCode.PASSWORD_REQUIRED,
    pdfium_api.FPDF_ERR_SECURITY: PdfErrorCode.DRM_PROTECTED,
}
# The "%PDF" signature may appear anywhere in this many leading bytes.
_HEADER_BYTES = 1024
_MAX_METADATA_LENGTH = 500


def handle_request(path: str, channel: ParentChannel) -> str:
    """Extract the PDF at `path` and return the JSON-encoded `Reply`."""
    try:
        submission, warning_codes = extract_from_file(Path(path))
        reply = Reply(submission=submission, warning_codes=tuple(warning_codes))
    except PdfExtractionError as error:
        reply = Reply(error_code=error.error_code)
    except FileNotFoundError, NotADirectoryError:
        reply = Reply(error_code=PdfErrorCode.FILE_NOT_FOUND)
    except OSError:
        reply = Reply(error_code=PdfErrorCode.ACCESS_DENIED)
    return encode_json(reply)


def extract_from_file(path: Path) -> tuple[Submission, list[PdfWarningCode]]:
    """Extract the PDF at `path` in this process and close it. Raises `PdfExtractionError` or `OSError`."""
    if path.exists() and not path.is_file():
        raise PdfExtractionError(PdfErrorCode.NOT_A_PDF)
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
    if b"%PDF" not in header:
        raise PdfExtractionError(PdfErrorCode.NOT_A_PDF if header else PdfErrorCode.CORRUPT_FILE)
    try:
        with pypdfium2.PdfDocument(path) as document, closing(PdfPages(document)) as pages:
            title, author = (_read_metadata(document, key) for key in ("Title", "Author"))
            return extract_submission(pages, title, author)
    except pypdfium2.PdfiumError as error:
        error_code = _PDFIUM_ERROR_CODES.get(error.err_code, PdfErrorCode.CORRUPT_FILE)
        raise PdfExtractionError(error_code) from error


def _read_metadata(document: Any, key: str) -> str:
    try:
        return repair_text(document.get_metadata_value(key)[:_MAX_METADATA_LENGTH])
    except UnicodeError:
        return ""
