"""Read any university's repository through OAI-PMH, or else through DSpace's REST API."""

import logging
import re
from collections.abc import Iterator
from datetime import date
from typing import Any

from ml_core.common.messages import Message
from ml_core.sources import endpoint_discovery, metadata_formats, oai_pmh
from ml_core.sources.dublin_core import MetadataField, parse_work, require_titles
from ml_core.sources.errors import InvalidResponseError, create_empty_source_error, create_format_error
from ml_core.sources.json_values import coerce_count, coerce_text, require_object_list
from ml_core.sources.settings import REPOSITORY
from ml_core.sources.sync_context import (
    FULL_SYNC_INTERVAL_DAYS,
    Checkpoint,
    PaginationLoopDetector,
    ProbeResult,
    RecordBatch,
    SyncContext,
    count_days_since,
    require_complete_listing,
)
from ml_core.store.source_theses import get_source_thesis_ids

_PAGE_SIZE = 100
_PROGRESS_MESSAGE = Message("Repository: reading records")
_PUBLICATIONS_PROGRESS_MESSAGE = Message("Repository: reading publications")
_THESES_PROGRESS_MESSAGE = Message("Repository: reading student theses")
# Pure has one set for each kind of content. Doctoral theses are among its publications.
_PURE_PUBLICATION_SET = "publications:all"
_PURE_THESIS_SET_PATTERN = re.compile(r"student\w+:all")

_log = logging.getLogger(__name__)


def fetch_pages(context: SyncContext) -> Iterator[RecordBatch]:
    """Yield the repository's new records. The interface is discovered once and kept in the checkpoint."""
    checkpoint = context.checkpoint
    if "rest" in checkpoint:
        yield from _fetch_rest_pages(context)
    elif "url" in checkpoint:
        yield from _fetch_oai_listings(context, checkpoint["url"], [checkpoint["prefix"]])
    else:
        context.report_progress(Message("Repository: looking for its interface"))
        discovery = _discover_interface(context)
        yield from (
            _fetch_rest_pages(context)
            if isinstance(discovery, ProbeResult)
            else _fetch_oai_listings(context, *discovery)
        )


def probe_repository(context: SyncContext) -> ProbeResult:
    """Discover the repository's interface."""
    discovery = _discover_interface(context)
    return discovery if isinstance(discovery, ProbeResult) else oai_pmh.create_probe_result(discovery[1])


def parse_search_page(response_json: dict[str, Any]) -> tuple[dict[str, list[MetadataField]], int]:
    """Return the fields of a DSpace 7 search page by work id, and the total record count."""
    try:
        search_result = response_json["_embedded"]["searchResult"]
        items = [hit["_embedded"]["indexableObject"] for hit in search_result["_embedded"]["objects"]]
        fields_by_work_id = {
            coerce_text(item.get("handle") or item["uuid"]): [
                MetadataField(name, coerce_text(entry.get("value")))
                for name, entries in item["metadata"].items()
                for entry in require_object_list(entries)
            ]
            for item in require_object_list(items)
        }
        return fields_by_work_id, coerce_count(search_result["page"]["totalElements"])
    except KeyError, TypeError, AttributeError:
        _log.exception("The search result does not have the expected structure.")
        raise create_format_error() from None


def _discover_interface(context: SyncContext) -> tuple[str, list[str]] | ProbeResult:
    """Return the OAI-PMH URL with its metadata prefixes, or else the probe result of the REST API."""
    try:
        return endpoint_discovery.discover_endpoint(context, context.source_settings.repository_url)
    except endpoint_discovery.EndpointNotFoundError as error:
        # Sets exist only in OAI-PMH.
        if context.source_settings.repository_set:
            raise
        try:
            fields_by_work_id, total_count = _fetch_search_page(context, 0, 1)
        except InvalidResponseError:
            raise error from None
    message = Message("DSpace's REST API answers. Records: {total}.", total=total_count)
    return ProbeResult(message, {field.name for fields in fields_by_work_id.values() for field in fields})


def _fetch_oai_listings(context: SyncContext, url: str, prefixes: list[str]) -> Iterator[RecordBatch]:
    """Yield the main listing, then the records that its set or its format omits."""
    checkpoint, set_spec = context.checkpoint, context.source_settings.repository_set
    if endpoint_discovery.is_pure_endpoint(url) and not set_spec and "sets" not in checkpoint:
        checkpoint["sets"] = _select_pure_sets(oai_pmh.fetch_set_specs(context, url))
    main_set_spec, *thesis_set_specs = checkpoint.get("sets") or [set_spec]
    yield from _fetch_main_listing(context, url, prefixes, main_set_spec)
    prefix = checkpoint["prefix"]
    for thesis_set_spec in thesis_set_specs:
        endpoint = oai_pmh.OaiEndpoint(url, prefix, thesis_set_spec, is_thesis_set=True)
        yield from _fetch_further_listing(context, endpoint, _THESES_PROGRESS_MESSAGE)
    if metadata_formats.is_thesis_format(prefix):
        # Every endpoint offers oai_dc. It lacks the advisor's role, so it must not overwrite a thesis.
        thesis_ids = get_source_thesis_ids(context.store, REPOSITORY)
        endpoint = oai_pmh.OaiEndpoint(url, "oai_dc", main_set_spec, excluded_work_ids=thesis_ids)
        yield from _fetch_further_listing(context, endpoint, _PUBLICATIONS_PROGRESS_MESSAGE)


def _select_pure_sets(set_specs: list[str]) -> list[str]:
    """Return the main set, or "" for the default listing, followed by the sets of student theses."""
    main_set_spec = _PURE_PUBLICATION_SET if _PURE_PUBLICATION_SET in set_specs else ""
    return [main_set_spec, *filter(_PURE_THESIS_SET_PATTERN.fullmatch, set_specs)]


def _fetch_main_listing(
    context: SyncContext, url: str, prefixes: list[str], set_spec: str
) -> Iterator[RecordBatch]:
    """Harvest with the first of `prefixes` that returns records; some advertised formats are broken."""
    checkpoint = context.checkpoint
    for prefix in prefixes:
        endpoint = oai_pmh.OaiEndpoint(url, prefix, set_spec)
        try:
            for batch in oai_pmh.fetch_pages(context, endpoint, checkpoint, _PROGRESS_MESSAGE):
                # A resumption token is valid only for its format, so the two are stored together.
                if batch.records or "list" in checkpoint:
                    checkpoint.update(url=url, prefix=prefix)
                yield batch
        except InvalidResponseError as error:
            if "url" in checkpoint or prefix == prefixes[-1] or error.is_refusal:
                raise
            checkpoint.pop("list", None)
        else:
            checkpoint.update(url=url, prefix=prefix)
            # Commit the end of this listing, so that a failure of the next one does not repeat it.
            yield RecordBatch()
            return


def _fetch_further_listing(
    context: SyncContext, endpoint: oai_pmh.OaiEndpoint, progress_message: Message
) -> Iterator[RecordBatch]:
    listings: Checkpoint = context.checkpoint.setdefault("listings", {})
    checkpoint = listings.setdefault(f"{endpoint.metadata_prefix} {endpoint.set_spec}", {})
    yield from oai_pmh.fetch_pages(context, endpoint, checkpoint, progress_message, may_be_empty=True)
    yield RecordBatch()


def _fetch_rest_pages(context: SyncContext) -> Iterator[RecordBatch]:
    """Yield the items by accession date, so that a later sync only reads the last pages."""
    position = context.checkpoint.setdefault("rest", {})
    if count_days_since(position.get("began")) > FULL_SYNC_INTERVAL_DAYS:
        position.update(began=date.today().isoformat(), page=0)
    loop_detector = PaginationLoopDetector(position)
    while True:
        fields_by_work_id, total_count = _fetch_search_page(context, position["page"], _PAGE_SIZE)
        if not total_count:
            raise create_empty_source_error()
        loop_detector.check_page(fields_by_work_id)
        require_titles(list(fields_by_work_id.values()), context.field_names)
        works = [
            work
            for work_id, fields in fields_by_work_id.items()
            if (work := parse_work(work_id, fields, context.field_names))
        ]
        received_count = position["page"] * _PAGE_SIZE + len(fields_by_work_id)
        is_last_page = len(fields_by_work_id) < _PAGE_SIZE or received_count >= total_count
        if is_last_page:
            require_complete_listing(received_count, total_count)
            # Resume one page earlier, because withdrawn items shift later ones to lower offsets.
            position.update(page=max(min(position["page"], total_count // _PAGE_SIZE) - 1, 0), last_page=None)
        else:
            loop_detector.mark_page_processed()
            position["page"] += 1
        yield RecordBatch(works)
        if is_last_page:
            return
        context.report_progress(_PROGRESS_MESSAGE, received_count, total_count)


def _fetch_search_page(
    context: SyncContext, page_index: int, page_size: int
) -> tuple[dict[str, list[MetadataField]], int]:
    base_url = endpoint_discovery.get_base_url(context.source_settings.repository_url)
    url = f"{base_url}/server/api/discover/search/objects"
    query = {
        "dsoType": "ITEM",
        "sort": "dc.date.accessioned,ASC",
        "page": str(page_index),
        "size": str(page_size),
    }
    return parse_search_page(context.http_client.fetch_json(url, query))
