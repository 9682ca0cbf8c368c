"""Read reposiTUm, TU Wien's repository, from its REST export or else from OAI-PMH and record pages."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import cached_property
from typing import Any
from urllib.parse import quote

from bs4 import BeautifulSoup

from ml_core.common.messages import Message
from ml_core.domain.records import Work
from ml_core.sources import oai_pmh, tiss
from ml_core.sources.dublin_core import MetadataField, parse_work, require_titles
from ml_core.sources.errors import (
    InvalidResponseError,
    SourceError,
    create_empty_source_error,
    create_format_error,
)
from ml_core.sources.json_values import coerce_count, coerce_text, require_object_list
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
from ml_core.store.record_codec import merge_records

# Record pages are slow, since robots.txt asks for five seconds between them.
_RECORD_PAGES_PER_COMMIT = 5
_PROGRESS_MESSAGE_BY_KIND = {
    "theses": Message("reposiTUm: reading theses"),
    "publications": Message("reposiTUm: reading publications"),
}


def fetch_pages(context: SyncContext) -> Iterator[RecordBatch]:
    """Yield theses and publications. Fall back to OAI-PMH only if the export fails before any record."""
    checkpoint, record_pages = context.checkpoint, _RecordPageReader(context)
    unit_ids = _get_export_unit_ids(context)
    has_received_records = False
    try:
        for batch in _RestExportReader(context, record_pages).fetch_batches(unit_ids):
            has_received_records = has_received_records or bool(batch.records)
            yield batch
        return
    except InvalidResponseError as error:
        if has_received_records or error.status_code == 429:
            raise
        export_error_message = error.message
    oai_checkpoint = checkpoint.setdefault("oai", {})
    if "finished" in checkpoint:
        oai_checkpoint.setdefault("since", checkpoint["finished"])
    endpoint = oai_pmh.OaiEndpoint(context.endpoints.repositum_oai, "oai_openaire")
    progress_message = Message("reposiTUm: reading records by OAI-PMH")
    try:
        yield from oai_pmh.fetch_pages(
            context, endpoint, oai_checkpoint, progress_message, record_pages.fill_in_supervisors
        )
    except InvalidResponseError as error:
        raise InvalidResponseError(
            "REST export: {first} OAI-PMH: {second}", first=export_error_message, second=error.message
        ) from None
    context.add_notice(
        Message("OAI-PMH was used, since the REST export failed: {cause}", cause=export_error_message)
    )


def probe_export(context: SyncContext, kind: str) -> ProbeResult:
    """Fetch the first page of one faculty's recent works. `kind` is "theses" or "publications"."""
    if not tiss.load_cached_faculties(context.store):
        # The check of TISS reports this error.
        with suppress(SourceError):
            tiss.fetch_faculties(context)
    fields_by_work_id, total_count = _fetch_export_page(
        context, kind, _get_export_unit_ids(context)[0], date.today().year - 1, 0
    )
    works = _parse_works(context, fields_by_work_id, kind)
    message = Message(
        "Records read: {read} of {total}. With an abstract: {abstracts}. With a supervisor: {supervised}.",
        read=len(works),
        total=total_count,
        abstracts=sum(bool(work.abstract or work.abstract_de) for work in works),
        supervised=sum(bool(work.supervisors) for work in works),
    )
    return ProbeResult(message, {field.name for fields in fields_by_work_id.values() for field in fields})


def probe_oai_endpoint(context: SyncContext) -> ProbeResult:
    """Fetch the metadata formats of the OAI-PMH endpoint."""
    return oai_pmh.create_probe_result(
        oai_pmh.fetch_metadata_prefixes(context, context.endpoints.repositum_oai)
    )


def parse_export_item(item: dict[str, Any]) -> tuple[str, list[MetadataField]]:
    """Return the work id and the fields of an export `item`."""
    fields = [
        MetadataField(coerce_text(entry.get("key")), coerce_text(entry.get("value")))
        for entry in require_object_list(item.get("metadata"))
    ]
    handle_urls = (
        field.value for field in fields if field.name == "dc.identifier.uri" and "handle" in field.value
    )
    identifier = coerce_text(item.get("handle")) or next(handle_urls, "") or coerce_text(item.get("id"))
    if not identifier:
        raise create_format_error()
    return oai_pmh.extract_work_id(identifier), fields


def parse_record_page(page_html: bytes) -> list[MetadataField]:
    """Parse the fields of DSpace's "full item record" page, in its table or grid layout."""
    fields = []
    for label in BeautifulSoup(page_html, "lxml").select(".metadataFieldLabel"):
        if value := label.find_next_sibling(class_="metadataFieldValue"):
            fields.append(MetadataField(label.get_text(strip=True), value.get_text(" ")))
    if not fields:
        raise create_format_error()
    return fields


def _get_export_unit_ids(context: SyncContext) -> list[str]:
    """Return the ids of the selected faculties, or that of the root unit if TISS has never listed them."""
    if selected_faculties := tiss.get_selected_faculties(context):
        return [faculty.tiss_id for faculty in selected_faculties]
    if faculties := tiss.load_cached_faculties(context.store):
        tiss.require_known_faculties(context, faculties)
    if context.source_settings.faculty_codes:
        context.add_notice(Message("All faculties were read, since TISS has not answered yet."))
    return [tiss.ROOT_UNIT_ID]


class _RestExportReader:
    """Read the REST export, which has a thesis listing and a publication listing for each faculty."""

    def __init__(self, context: SyncContext, record_pages: _RecordPageReader) -> None:
        self._context, self._record_pages = context, record_pages
        self._has_provided_supervisors = False

    def fetch_batches(self, unit_ids: list[str]) -> Iterator[RecordBatch]:
        checkpoint = self._context.checkpoint
        if "export" not in checkpoint:
            # The export filters only by publication year, and records can be added late.
            is_full_sync = count_days_since(checkpoint.get("full")) > FULL_SYNC_INTERVAL_DAYS
            first_year = (
                self._context.get_first_year()
                if is_full_sync
                else date.fromisoformat(checkpoint["finished"]).year - 1
            )
            checkpoint["export"] = {
                "from": first_year,
                "is_full": is_full_sync,
                "began": date.today().isoformat(),
            }
        export_checkpoint = checkpoint["export"]
        for kind in _PROGRESS_MESSAGE_BY_KIND:
            positions = [
                export_checkpoint.setdefault(f"{kind} {unit_id}", {"unit": unit_id, "done": 0})
                for unit_id in unit_ids
            ]
            yield from self._fetch_listings(kind, positions)
            if not any(position["done"] for position in positions):
                del checkpoint["export"]
                yield RecordBatch()
                raise create_empty_source_error()
        checkpoint["finished"] = export_checkpoint["began"]
        if export_checkpoint["is_full"]:
            checkpoint["full"] = export_checkpoint["began"]
        del checkpoint["export"]

    def _fetch_listings(self, kind: str, positions: list[Checkpoint]) -> Iterator[RecordBatch]:
        """Fetch the listings round-robin, because their first pages give the total for the progress bar."""
        loop_detectors = [PaginationLoopDetector(position) for position in positions]
        while not all(position.get("ended") for position in positions):
            for position, loop_detector in zip(positions, loop_detectors, strict=True):
                if not position.get("ended"):
                    total_count = (
                        sum(listing["total"] for listing in positions)
                        if all("total" in listing for listing in positions)
                        else 0
                    )
                    self._context.report_progress(
                        _PROGRESS_MESSAGE_BY_KIND[kind],
                        sum(listing["done"] for listing in positions),
                        total_count,
                    )
                    yield from self._fetch_next_page(kind, position, loop_detector)

    def _fetch_next_page(
        self, kind: str, position: Checkpoint, loop_detector: PaginationLoopDetector
    ) -> Iterator[RecordBatch]:
        first_year = self._context.checkpoint["export"]["from"]
        fields_by_work_id, total_count = _fetch_export_page(
            self._context, kind, position["unit"], first_year, position["done"]
        )
        if fields_by_work_id:
            loop_detector.check_page(fields_by_work_id)
        else:
            require_complete_listing(position["done"], total_count or position.get("total", 0))
        works = _parse_works(self._context, fields_by_work_id, kind)
        self._has_provided_supervisors |= any(work.supervisors for work in works)
        if kind == "theses" and not self._has_provided_supervisors:
            yield from (
                RecordBatch(batch_works) for _, batch_works in self._record_pages.fill_in_supervisors(works)
            )
            works = []
        loop_detector.mark_page_processed()
        received_count = position["done"] + len(fields_by_work_id)
        position.update(
            done=received_count,
            total=total_count,
            ended=not fields_by_work_id or 0 < total_count <= received_count,
        )
        yield RecordBatch(works)


def _fetch_export_page(
    context: SyncContext, kind: str, unit_id: str, first_year: int, offset: int
) -> tuple[dict[str, list[MetadataField]], int]:
    endpoints = context.endpoints
    base_url = endpoints.repositum_theses if kind == "theses" else endpoints.repositum_publications
    query = {"count": "true", "recursive": "true", "from": str(first_year), "offset": str(offset)}
    response_json = context.http_client.fetch_json(f"{base_url}/{quote(unit_id, safe='')}", query)
    return dict(map(parse_export_item, require_object_list(response_json.get("items")))), coerce_count(
        response_json.get("numberOfItems")
    )


def _parse_works(
    context: SyncContext, fields_by_work_id: dict[str, list[MetadataField]], kind: str
) -> list[Work]:
    require_titles(list(fields_by_work_id.values()), context.field_names)
    works = (
        parse_work(work_id, fields, context.field_names, is_thesis=kind == "theses")
        for work_id, fields in fields_by_work_id.items()
    )
    return [work for work in works if work]


class _RecordPageReader:
    """Add missing supervisors to theses from their record pages, unless the pool already has them."""

    def __init__(self, context: SyncContext) -> None:
        self._context = context

    @cached_property
    def _supervisors_by_work_id(self) -> dict[str, tuple[str, ...]]:
        works = (pool_work.work for pool_work in self._context.store.iter_works())
        return {work.id: work.supervisors for work in works if work.supervisors}

    def fill_in_supervisors(self, works: list[Work]) -> Iterator[tuple[int, list[Work]]]:
        first_year = self._context.get_first_year()
        complete_works, incomplete_works = [], []
        for work in (work for work in works if (work.year or first_year) >= first_year):
            if work.kind != "thesis" or work.supervisors:
                complete_works.append(work)
            elif work.id in self._supervisors_by_work_id:
                complete_works.append(replace(work, supervisors=self._supervisors_by_work_id[work.id]))
            else:
                incomplete_works.append(work)
        yield len(complete_works), complete_works
        for start in range(0, len(incomplete_works), _RECORD_PAGES_PER_COMMIT):
            batch_works = [
                self._merge_record_page(work)
                for work in incomplete_works[start : start + _RECORD_PAGES_PER_COMMIT]
            ]
            yield len(complete_works) + start + len(batch_works), batch_works

    def _merge_record_page(self, work: Work) -> Work:
        url = f"{self._context.endpoints.repositum_pages}/{quote(work.id)}"
        try:
            page_html = self._context.http_client.fetch_web_page(url, {"mode": "full"})
        except InvalidResponseError as error:
            if error.status_code not in (401, 404, 410):
                raise
            # One withdrawn or embargoed record must not stop the list.
            return work
        detailed_work = parse_work(
            work.id, parse_record_page(page_html), self._context.field_names, is_thesis=True
        )
        return merge_records(work, detailed_work) if detailed_work else work
