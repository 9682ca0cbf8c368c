"""Call the OpenAlex API with authentication, quota handling and cursor pagination."""

from collections.abc import Iterator
from typing import Any

from ml_core.common.messages import Message
from ml_core.domain.records import Work
from ml_core.sources.errors import (
    API_QUOTA_EXCEEDED_MESSAGE,
    ApiKeyRejectedError,
    ApiKeyRequiredError,
    InvalidResponseError,
    RateLimitError,
    SyncErrorCode,
    create_format_error,
)
from ml_core.sources.http_client import HttpResponse, QueryParameters, create_rate_limit_error
from ml_core.sources.json_values import coerce_count, coerce_text, get_json_object, require_object_list
from ml_core.sources.openalex_records import WORK_FIELDS, parse_publication
from ml_core.sources.settings import load_api_key
from ml_core.sources.status import get_utc_now
from ml_core.sources.sync_context import (
    Checkpoint,
    PaginationLoopDetector,
    SyncContext,
    require_complete_listing,
)

PAGE_SIZE = 100
_DEFAULT_QUOTA_RESET_SECONDS = 3600
_MAX_QUOTA_HEADER_LENGTH = 12


class OpenAlexClient:
    """An authenticated client that raises `RateLimitError` once the daily quota is exhausted."""

    def __init__(self, context: SyncContext) -> None:
        self.context = context
        self.remaining_quota = self._quota_reset_seconds = ""
        self._api_key = load_api_key(context.store)

    def fetch_json(self, path: str, parameters: QueryParameters) -> dict[str, Any]:
        if self.remaining_quota == "0":
            raise _create_quota_error(coerce_count(self._quota_reset_seconds) or _DEFAULT_QUOTA_RESET_SECONDS)
        response = self._fetch_response(f"{self.context.endpoints.openalex}/{path}", parameters)
        self.remaining_quota = response.headers.get("x-ratelimit-remaining", "")[:_MAX_QUOTA_HEADER_LENGTH]
        self._quota_reset_seconds = response.headers.get("x-ratelimit-reset", "")
        return response.parse_json()

    def _fetch_response(self, url: str, parameters: QueryParameters) -> HttpResponse:
        try:
            return self.context.http_client.fetch_response(
                url, parameters, accept="application/json", api_key=self._api_key
            )
        except RateLimitError as error:
            if error.status_code != 429:
                raise
            raise _create_quota_error((error.retry_at - get_utc_now()).total_seconds()) from None
        except InvalidResponseError as error:
            if error.status_code not in (401, 403):
                raise
            if self._api_key:
                raise ApiKeyRejectedError from None
            raise ApiKeyRequiredError from None


def _create_quota_error(retry_after_seconds: float) -> RateLimitError:
    error = create_rate_limit_error(retry_after_seconds, API_QUOTA_EXCEEDED_MESSAGE)
    error.error_code = SyncErrorCode.API_QUOTA_EXCEEDED
    return error


def iter_work_pages(client: OpenAlexClient, position: Checkpoint) -> Iterator[list[Work]]:
    """Yield the works of each page of one listing. `position` is advanced before each yield."""
    context = client.context
    progress_message = Message("OpenAlex: reading publications")
    loop_detector, orcids = PaginationLoopDetector(position), frozenset(position.get("orcids", ()))
    position.setdefault("done", 0)
    may_restart = "cursor" in position
    while cursor := position.get("cursor", "*"):
        context.report_progress(progress_message, position["done"], position.get("total", 0))
        query = {"filter": position["filter"], "per_page": PAGE_SIZE, "cursor": cursor, "select": WORK_FIELDS}
        try:
            response_json = client.fetch_json("works", query)
        except InvalidResponseError as error:
            if error.status_code != 400 or not may_restart:
                raise
            # The stored cursor has expired.
            position.update(cursor="*", done=0, last_page=None)
            loop_detector, may_restart = PaginationLoopDetector(position), False
            continue
        results, meta = (
            require_object_list(response_json.get("results")),
            get_json_object(response_json, "meta"),
        )
        if "next_cursor" not in meta:
            raise create_format_error()
        loop_detector.check_page(coerce_text(work_json.get("id")) for work_json in results)
        works = [
            work
            for work_json in results
            if (work := parse_publication(work_json, context.source_settings.institution_id, orcids))
        ]
        # Works added before the cursor after the first page are never returned, so use the smaller count.
        announced_counts = (coerce_count(meta.get("count")), position.get("total", 0))
        received_count = position["done"] + len(results)
        total_count = min(filter(None, announced_counts), default=0)
        next_cursor = coerce_text(meta["next_cursor"]) if results else ""
        if not next_cursor:
            require_complete_listing(received_count, total_count)
        loop_detector.mark_page_processed()
        position.update(cursor=next_cursor, done=received_count, total=total_count)
        yield works
