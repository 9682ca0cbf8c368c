"""Define the errors of sources. Their messages may name a host, but never a person or an API key."""

from datetime import datetime
from enum import StrEnum

from ml_core.common.errors import UserError
from ml_core.common.messages import Message

API_KEY_REQUIRED_MESSAGE = Message("OpenAlex asks for a key. Get a free one at openalex.org and enter it.")
API_KEY_REJECTED_MESSAGE = Message("OpenAlex does not accept the key. Correct it, or remove it.")
API_QUOTA_EXCEEDED_MESSAGE = Message("OpenAlex's allowance for today is used up; a free key raises it.")
# reposiTUm rejects crawlers with 416 and 503.
_REFUSAL_STATUS_CODES = (403, 416, 429, 503)


class SyncErrorCode(StrEnum):
    """The causes of a failed or paused sync that callers distinguish. The values are stored."""

    API_KEY_REQUIRED = "api_key_required"
    API_KEY_REJECTED = "api_key_rejected"
    API_QUOTA_EXCEEDED = "api_quota_exceeded"


class SourceError(UserError):
    """A service returned no usable response. `status_code` is the HTTP status that caused it, or 0."""

    status_code = 0
    error_code: SyncErrorCode | None = None

    @property
    def is_refusal(self) -> bool:
        """Whether the server rejects this client, so that no other path or format may be tried."""
        return self.status_code in _REFUSAL_STATUS_CODES


class InvalidResponseError(SourceError):
    """The host responded, so another of its endpoints may still work."""


class ApiKeyRequiredError(InvalidResponseError):
    """OpenAlex rejected a request that had no API key."""

    error_code = SyncErrorCode.API_KEY_REQUIRED

    def __init__(self) -> None:
        super().__init__(API_KEY_REQUIRED_MESSAGE.template)


class ApiKeyRejectedError(InvalidResponseError):
    """OpenAlex rejected the API key."""

    error_code = SyncErrorCode.API_KEY_REJECTED

    def __init__(self) -> None:
        super().__init__(API_KEY_REJECTED_MESSAGE.template)


class HostUnreachableError(SourceError):
    """The host sent no response."""


class RateLimitError(SourceError):
    """The service accepts no request before `retry_at`."""

    retry_at: datetime


def create_format_error() -> InvalidResponseError:
    """Create the error for a well-formed response that does not match the expected schema."""
    return InvalidResponseError(
        "The answer is not in the expected format. Check the addresses and field names."
    )


def create_empty_source_error() -> InvalidResponseError:
    """Create the error for a source that lists no records."""
    return InvalidResponseError(
        "The service lists no records at all. Check the settings, or try again later."
    )
