"""Query an OAI-PMH endpoint, and harvest its records incrementally."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

from lxml import etree

from ml_core.common.messages import Message
from ml_core.domain.records import Work
from ml_core.sources import metadata_formats
from ml_core.sources.dublin_core import MetadataField, parse_work, require_titles
from ml_core.sources.errors import InvalidResponseError, create_empty_source_error, create_format_error
from ml_core.sources.http_client import HttpStatusError, QueryParameters
from ml_core.sources.json_values import coerce_count
from ml_core.sources.sync_context import (
    Checkpoint,
    PaginationLoopDetector,
    ProbeResult,
    RecordBatch,
    SyncContext,
    create_incomplete_listing_error,
    require_complete_listing,
)

# Repositories index at night, so a record can appear with a datestamp that is already past.
_HARVEST_OVERLAP = timedelta(days=2)
# A token that expires within this time refers to a cursor on the server, such as Invenio's 60-second
# scroll context. Each request advances that cursor, so repeating a request skips a page.
_MAX_CURSOR_LIFETIME = timedelta(minutes=10)
_MAX_SET_PAGE_COUNT = 20

# Adds missing fields to a page's works. Yields the cumulative count and a batch of works.
type WorkEnricher = Callable[[list[Work]], Iterator[tuple[int, list[Work]]]]


class OaiProtocolError(InvalidResponseError):
    """An OAI-PMH error response. `code` is its error code, such as badResumptionToken."""

    code = ""


@dataclass(frozen=True)
class OaiEndpoint:
    """The URL, metadata format and set to harvest."""

    url: str
    metadata_prefix: str
    set_spec: str = ""
    # True if every record is a thesis, whatever its type field says.
    is_thesis_set: bool = False
    # Records to skip, because another listing describes them in a richer format.
    excluded_work_ids: Collection[str] = ()


def fetch_metadata_prefixes(context: SyncContext, url: str, *, max_attempts: int | None = None) -> list[str]:
    """Return the supported metadata prefixes of the endpoint `url`, in order of preference."""
    root = _fetch_response_root(context, url, {"verb": "ListMetadataFormats"}, max_attempts)
    offered_prefixes = {
        prefix.lower(): prefix for prefix in map(_get_element_text, root.iter("{*}metadataPrefix"))
    }
    supported_prefixes = [
        offered_prefixes[prefix] for prefix in metadata_formats.METADATA_PARSERS if prefix in offered_prefixes
    ]
    if not supported_prefixes:
        raise create_format_error()
    return supported_prefixes


def fetch_set_specs(context: SyncContext, url: str) -> list[str]:
    """Return the sets on the first `_MAX_SET_PAGE_COUNT` pages; none if the endpoint has no sets."""
    set_specs: list[str] = []
    arguments: dict[str, str] = {}
    with suppress(OaiProtocolError):
        for _ in range(_MAX_SET_PAGE_COUNT):
            root = _fetch_response_root(context, url, {"verb": "ListSets", **arguments})
            set_specs += map(_get_element_text, root.iter("{*}setSpec"))
            if not (token := _get_element_text(root.find("{*}ListSets/{*}resumptionToken"))):
                break
            arguments = {"resumptionToken": token}
    return list(dict.fromkeys(set_specs))


def fetch_pages(
    context: SyncContext,
    endpoint: OaiEndpoint,
    checkpoint: Checkpoint,
    progress_message: Message,
    enrich_works: WorkEnricher | None = None,
    *,
    may_be_empty: bool = False,
) -> Iterator[RecordBatch]:
    """Yield the changes since `checkpoint["since"]`, resuming an interrupted `checkpoint["list"]`.

    Raises `InvalidResponseError` if the first listing has no records, unless `may_be_empty`.
    """
    context.report_progress(progress_message)
    position = checkpoint.setdefault("list", {})
    if "cursor_page_size" in position:
        position.clear()
    loop_detector, is_resuming, may_restart = PaginationLoopDetector(position), True, True
    while True:
        root = _fetch_page(context, endpoint, checkpoint, is_resuming=is_resuming, may_restart=may_restart)
        is_resuming = False
        if root is None:
            # Restarting the listing loses no data.
            position.clear()
            loop_detector, may_restart = PaginationLoopDetector(position), False
            continue
        position.setdefault("began", _parse_response_date(root).isoformat())
        records = root.findall("{*}ListRecords/{*}record")
        token_element = root.find("{*}ListRecords/{*}resumptionToken")
        received_count = position.get("done", 0)
        if token_element is not None:
            announced_count = coerce_count(token_element.get("completeListSize"))
            position["total"] = announced_count or position.get("total", 0)
            if _is_cursor_token(root, token_element):
                position.setdefault("cursor_page_size", len(records))
        loop_detector.check_page(_get_record_identifier(record) for record in records)
        works, deleted_work_ids = _parse_records(context, endpoint, records)
        if enrich_works:
            # Enriching a page can take minutes, so it is committed in small batches.
            for enriched_count, enriched_works in enrich_works(works):
                yield RecordBatch(enriched_works)
                context.report_progress(
                    progress_message, received_count + enriched_count, position.get("total", 0)
                )
            works = []
        loop_detector.mark_page_processed()
        position.update(done=received_count + len(records), token=_get_element_text(token_element))
        if not position["token"]:
            break
        yield RecordBatch(works, deleted_work_ids)
        context.report_progress(progress_message, position["done"], position.get("total", 0))
    del checkpoint["list"]
    # The last page is always stored, but only a complete listing advances "since".
    yield RecordBatch(works, deleted_work_ids)
    if not position["done"] and "since" not in checkpoint and not may_be_empty:
        raise create_empty_source_error()
    _require_all_pages(position, has_final_token=token_element is not None)
    checkpoint["since"] = (date.fromisoformat(position["began"]) - _HARVEST_OVERLAP).isoformat()


def create_probe_result(metadata_prefixes: list[str]) -> ProbeResult:
    """Describe the supported `metadata_prefixes` of an endpoint."""
    return ProbeResult(
        Message("OAI-PMH answers. The best format is {format}.", format=metadata_prefixes[0]),
        metadata_prefixes,
    )


def extract_work_id(identifier: str) -> str:
    """Return the handle in `identifier` if it has one, so that all interfaces give a record the same id."""
    handle_match = re.search(r"(?:^|[:/])(\d[\d.]*/[\w.-]+)$", identifier)
    return handle_match[1] if handle_match else identifier


def _fetch_page(
    context: SyncContext,
    endpoint: OaiEndpoint,
    checkpoint: Checkpoint,
    *,
    is_resuming: bool,
    may_restart: bool,
) -> Any:
    """Return the root of the next page, or None if the token is invalid and the listing must restart."""
    token = checkpoint["list"].get("token")
    try:
        return _fetch_record_list(context, endpoint, token, checkpoint.get("since"))
    except InvalidResponseError as error:
        is_expired = isinstance(error, OaiProtocolError) and error.code == "badResumptionToken"
        # Not every server reports the token of an earlier sync as expired; some fail with another error.
        if token and may_restart and (is_expired or (is_resuming and not error.is_refusal)):
            return None
        raise


def _require_all_pages(position: Checkpoint, *, has_final_token: bool) -> None:
    received_count, total_count = position["done"], position.get("total", 0)
    if 0 < position.get("cursor_page_size", 0) <= total_count - received_count:
        raise create_incomplete_listing_error(received_count, total_count)
    # Otherwise an empty token marks the regular end, regardless of completeListSize.
    if not has_final_token:
        require_complete_listing(received_count, total_count)


def _fetch_record_list(
    context: SyncContext, endpoint: OaiEndpoint, token: str | None, since: str | None
) -> Any:
    filters = {"metadataPrefix": endpoint.metadata_prefix, "set": endpoint.set_spec, "from": since}
    arguments = (
        {"resumptionToken": token} if token else {name: value for name, value in filters.items() if value}
    )
    return _fetch_response_root(context, endpoint.url, {"verb": "ListRecords", **arguments})


def _fetch_response_root(
    context: SyncContext, url: str, parameters: QueryParameters, max_attempts: int | None = None
) -> Any:
    try:
        root = context.http_client.fetch_xml(url, parameters, max_attempts=max_attempts)
    except HttpStatusError as error:
        if (root := _parse_error_response(error)) is None:
            raise
    if etree.QName(root).localname != "OAI-PMH":
        raise create_format_error()
    error_element = root.find("{*}error")
    if error_element is None:
        if root.find(f"{{*}}{parameters['verb']}") is None:
            raise create_format_error()
    elif (code := error_element.get("code", "")[:40]) != "noRecordsMatch":
        protocol_error = OaiProtocolError(
            "The repository refuses the request ({code}). Check the settings.", code=code
        )
        protocol_error.code = code
        raise protocol_error
    return root


def _parse_error_response(error: HttpStatusError) -> Any:
    """Return the root of an OAI-PMH error with a 4xx status, such as Invenio's 422, or else None."""
    if 400 <= error.status_code < 500 and not error.is_refusal:
        with suppress(InvalidResponseError):
            root = error.response.parse_xml()
            if etree.QName(root).localname == "OAI-PMH" and root.find("{*}error") is not None:
                return root
    return None


def _is_cursor_token(root: Any, token_element: Any) -> bool:
    try:
        response_time = datetime.fromisoformat(_get_element_text(root.find("{*}responseDate")))
        expiration_time = datetime.fromisoformat(token_element.get("expirationDate", ""))
        return expiration_time - response_time <= _MAX_CURSOR_LIFETIME
    except ValueError, TypeError:
        return False


def _parse_records(
    context: SyncContext, endpoint: OaiEndpoint, records: list[Any]
) -> tuple[list[Work], list[str]]:
    parse_metadata = metadata_formats.METADATA_PARSERS[endpoint.metadata_prefix.lower()]
    deleted_work_ids = []
    fields_by_work_id: dict[str, list[MetadataField]] = {}
    for record in records:
        if not (identifier := _get_record_identifier(record)):
            raise create_format_error()
        if record.find("{*}header").get("status") == "deleted":
            deleted_work_ids.append(extract_work_id(identifier))
        elif (metadata := record.find("{*}metadata")) is not None:
            fields, work_id = list(parse_metadata(metadata)), extract_work_id(identifier)
            # EPrints sends an empty element for each record that is not a thesis.
            is_placeholder = not fields and metadata_formats.is_thesis_format(endpoint.metadata_prefix)
            if not is_placeholder and work_id not in endpoint.excluded_work_ids:
                fields_by_work_id[work_id] = fields
    require_titles(list(fields_by_work_id.values()), context.field_names)
    works = [
        work
        for work_id, fields in fields_by_work_id.items()
        if (work := parse_work(work_id, fields, context.field_names, is_thesis=endpoint.is_thesis_set))
    ]
    supervisor_field_names = {name.lower() for name in context.field_names.supervisors}
    supervised_records = (fields_by_work_id[work.id] for work in works if work.supervisors)
    if any(
        supervisor_field_names.isdisjoint(field.name.lower() for field in fields)
        for fields in supervised_records
    ):
        context.add_notice(
            Message(
                "This repository does not say who supervised a thesis. "
                "The first person among the contributors is taken as the supervisor."
            )
        )
    return works, deleted_work_ids


def _parse_response_date(root: Any) -> date:
    """Return the server's date, because the local clock may be wrong."""
    try:
        return date.fromisoformat(_get_element_text(root.find("{*}responseDate"))[:10])
    except ValueError:
        raise create_format_error() from None


def _get_record_identifier(record: Any) -> str:
    return _get_element_text(record.find("{*}header/{*}identifier"))


def _get_element_text(element: Any) -> str:
    return "" if element is None else (element.text or "").strip()
