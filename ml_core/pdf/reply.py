"""Define the reply that the PDF worker process sends to the client."""

from msgspec import Struct, field

from ml_core.domain.records import Submission
from ml_core.pdf.errors import PdfErrorCode, PdfWarningCode


class Reply(Struct, frozen=True, kw_only=True):
    """The extracted submission with its warnings, or the `error_code` of a failed extraction."""

    submission: Submission = field(name="submission", default_factory=Submission)
    warning_codes: tuple[PdfWarningCode, ...] = field(name="doubts", default=())
    error_code: PdfErrorCode | None = field(name="fault", default=None)
