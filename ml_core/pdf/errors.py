"""Define the error and warning codes of PDF extraction and their user-facing messages."""

from enum import StrEnum, auto

from ml_core.common.errors import UserError
from ml_core.common.messages import Message


class PdfErrorCode(StrEnum):
    """The reason why extraction failed."""

    FILE_NOT_FOUND = auto()
    ACCESS_DENIED = auto()
    NOT_A_PDF = auto()
    CORRUPT_FILE = auto()
    PASSWORD_REQUIRED = auto()
    DRM_PROTECTED = auto()
    NO_TEXT_LAYER = auto()
    GARBLED_TEXT = auto()
    NOT_A_THESIS = auto()
    RESOURCE_LIMIT_EXCEEDED = auto()


class PdfWarningCode(StrEnum):
    """A part of the extraction result that the user should verify."""

    INTRODUCTION_FALLBACK = auto()
    TITLE_ONLY = auto()
    UNRECOGNIZED_STRUCTURE = auto()
    SCANNED_TITLE_PAGE = auto()
    NO_TITLE_PAGE = auto()
    NO_TITLE = auto()
    NO_SUPERVISOR = auto()
    SUPERVISOR_FROM_ACKNOWLEDGEMENTS = auto()


class PdfExtractionError(Exception):
    """An extraction failure in the worker process, identified by `error_code`."""

    def __init__(self, error_code: PdfErrorCode) -> None:
        self.error_code = error_code


def create_pdf_error(error_code: PdfErrorCode, file_name: str) -> UserError:
    """Create the user-facing error for `error_code` in the file `file_name`."""
    return {
        PdfErrorCode.FILE_NOT_FOUND: UserError(
            "{file} was not found. Check whether it was moved or renamed.", file=file_name
        ),
        PdfErrorCode.ACCESS_DENIED: UserError(
            "{file} cannot be opened. Close it in other programs, or copy it to your own folder.",
            file=file_name,
        ),
        PdfErrorCode.NOT_A_PDF: UserError(
            "{file} is not a PDF. Save the thesis as a PDF, or paste the abstract instead.", file=file_name
        ),
        PdfErrorCode.CORRUPT_FILE: UserError(
            "{file} is damaged or incomplete. Ask for a new copy, or paste the abstract instead.",
            file=file_name,
        ),
        PdfErrorCode.PASSWORD_REQUIRED: UserError(
            "{file} needs a password. Ask for a copy without one, or paste the abstract instead.",
            file=file_name,
        ),
        PdfErrorCode.DRM_PROTECTED: UserError(
            "{file} is locked by rights management. Ask for an unlocked copy, or paste the abstract instead.",
            file=file_name,
        ),
        PdfErrorCode.NO_TEXT_LAYER: UserError(
            "{file} is a scan without readable text. Ask for the original PDF, or type the abstract instead.",
            file=file_name,
        ),
        PdfErrorCode.GARBLED_TEXT: UserError(
            "The fonts of {file} give no readable text. Ask for a new export, or type the abstract instead.",
            file=file_name,
        ),
        PdfErrorCode.NOT_A_THESIS: UserError(
            "{file} does not seem to be a thesis. Check the file, or paste the abstract instead.",
            file=file_name,
        ),
        PdfErrorCode.RESOURCE_LIMIT_EXCEEDED: UserError(
            "{file} needs too much time or memory. Ask for a new copy, or paste the abstract instead.",
            file=file_name,
        ),
    }[error_code]


WARNING_MESSAGES = {
    PdfWarningCode.INTRODUCTION_FALLBACK: Message(
        "No abstract was found, so the title and the introduction are used."
    ),
    PdfWarningCode.TITLE_ONLY: Message(
        "No abstract or introduction was found, so only the title is used. Paste the abstract if you have it."
    ),
    PdfWarningCode.UNRECOGNIZED_STRUCTURE: Message(
        "This PDF does not look like a thesis, so its first paragraphs are used. Please check the file."
    ),
    PdfWarningCode.SCANNED_TITLE_PAGE: Message(
        "No title was found. The title page may be a scan. Please enter the title."
    ),
    PdfWarningCode.NO_TITLE_PAGE: Message("No title page was found in the PDF. Please enter the title."),
    PdfWarningCode.NO_TITLE: Message("The title was not recognised on the title page. Please enter it."),
    PdfWarningCode.NO_SUPERVISOR: Message(
        "No supervisor was found in the PDF. Enter the name, so that this person is not proposed."
    ),
    PdfWarningCode.SUPERVISOR_FROM_ACKNOWLEDGEMENTS: Message(
        "The supervisor was taken from the acknowledgements. Please check the name."
    ),
}
