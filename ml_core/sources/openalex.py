"""Sync publications from OpenAlex, and look up its institutions and authors."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Any

from ml_core.common.errors import UserError
from ml_core.common.messages import Message
from ml_core.common.progress import ProgressCallback, ignore_progress
from ml_core.domain.person_names import NameIndex
from ml_core.domain.records import Person
from ml_core.sources.errors import InvalidResponseError, create_empty_source_error
from ml_core.sources.json_values import coerce_count, coerce_text, get_json_object, require_object_list
from ml_core.sources.openalex_client import OpenAlexClient, iter_work_pages
from ml_core.sources.openalex_records import WORK_FIELDS, extract_openalex_id, parse_author, parse_publication
from ml_core.sources.settings import OPENALEX, TISS, parse_institution_id
from ml_core.sources.status import load_sync_status
from ml_core.sources.sync_context import (
    FULL_SYNC_INTERVAL_DAYS,
    Checkpoint,
    ProbeResult,
    RecordBatch,
    SyncContext,
    count_days_since,
)
from ml_core.store import Store, reviewer_overrides
from ml_core.store.record_codec import get_nonempty_fields

_ORCIDS_PER_REQUEST = 50
_MAX_INSTITUTION_COUNT = 10
# Filtering by update date needs a paid plan, so an incremental sync filters by publication date.
_INCREMENTAL_LOOKBACK = timedelta(days=365)


@dataclass(frozen=True)
class Institution:
    """A result of the institution search."""

    id: str
    name: str
    location: str
    work_count: int


def fetch_pages(context: SyncContext) -> Iterator[RecordBatch]:
    """Yield the institution's publications, and those of reviewers with an ORCID at any institution."""
    checkpoint, staff_names = context.checkpoint, _get_staff_filter(context)
    if _has_faculty_filter(context) and not load_sync_status(context.store, TISS).finished_at:
        checkpoint["has_partial_staff"] = True
        context.add_notice(
            Message("The staff list of TISS is not complete yet. OpenAlex is read again once it is.")
        )
    elif checkpoint.get("has_partial_staff"):
        checkpoint.clear()
    if "lists" not in checkpoint:
        checkpoint.update(_plan_listings(context))
    client = OpenAlexClient(context)
    while checkpoint["lists"]:
        position = checkpoint["lists"][0]
        for works in iter_work_pages(client, position):
            is_unfiltered = staff_names is None or "orcids" in position
            yield RecordBatch(
                [
                    work
                    for work in works
                    if is_unfiltered
                    or (staff_names and any(map(staff_names.find_best_matches, work.authors)))
                ]
            )
        del checkpoint["lists"][0]
        yield RecordBatch()
        if position.get("is_needed") and not position["done"]:
            del checkpoint["lists"]
            yield RecordBatch()
            raise create_empty_source_error()
    checkpoint.update(checkpoint.pop("next"))
    del checkpoint["lists"]


def probe_works(context: SyncContext) -> ProbeResult:
    """Fetch and parse one work."""
    institution_id = context.source_settings.institution_id
    query = {"filter": f"authorships.institutions.lineage:{institution_id}"} if institution_id else {}
    client = OpenAlexClient(context)
    response_json = client.fetch_json("works", {**query, "per_page": 1, "cursor": "*", "select": WORK_FIELDS})
    results = require_object_list(response_json.get("results"))
    if not results:
        raise create_empty_source_error()
    parse_publication(results[0])
    message = Message(
        "Publications: {total}. Requests left today: {left}.",
        total=coerce_count(get_json_object(response_json, "meta").get("count")),
        left=client.remaining_quota or "?",
    )
    return ProbeResult(message, results[0])


def find_institutions(
    store: Store, name: str, progress: ProgressCallback = ignore_progress
) -> list[Institution]:
    """Search institutions by `name` or OpenAlex id, in order of relevance."""
    with SyncContext(store, progress, max_attempts=2) as context:
        client = OpenAlexClient(context)
        selected_fields = "id,display_name,geo,works_count"
        if institution_id := parse_institution_id(name):
            hits = [client.fetch_json(f"institutions/{institution_id}", {"select": selected_fields})]
        else:
            # These characters are operators in OpenAlex's search syntax.
            query = {
                "search": re.sub(r'[|!*?~"(),:]', " ", name),
                "per_page": str(_MAX_INSTITUTION_COUNT),
                "select": selected_fields,
            }
            hits = require_object_list(client.fetch_json("institutions", query).get("results"))
    return [_parse_institution(hit) for hit in hits]


def import_reviewer_by_orcid(store: Store, orcid: str, progress: ProgressCallback = ignore_progress) -> int:
    """Add an external reviewer and their publications in one transaction. Return the reviewer's key."""
    normalized_orcid = reviewer_overrides.validate_orcid(orcid)
    with SyncContext(store, progress) as context:
        client = OpenAlexClient(context)
        try:
            author = client.fetch_json(f"authors/orcid:{normalized_orcid}", {})
        except InvalidResponseError as error:
            if error.status_code != 404:
                raise
            raise UserError("OpenAlex knows nobody with the ORCID {orcid}.", orcid=normalized_orcid) from None
        person = parse_author(author)
        position = {"filter": f"authorships.author.orcid:{normalized_orcid}", "orcids": [normalized_orcid]}
        works = [work for page in iter_work_pages(client, position) for work in page]
    with store.transaction():
        person = replace(person, orcid=normalized_orcid)
        # Values that the pool already has for this person take precedence.
        people = (reviewer.person for reviewer in store.get_reviewers().values())
        if existing_person := next((other for other in people if other.orcid == normalized_orcid), None):
            new_fields = {
                name: value
                for name, value in get_nonempty_fields(person).items()
                if name not in get_nonempty_fields(existing_person)
            }
            person = Person(name=existing_person.name, orcid=normalized_orcid, **new_fields)
        reviewer_key = reviewer_overrides.add_reviewer(store, person)
        store.add_records(works, OPENALEX, is_synced=True)
    return reviewer_key


def _parse_institution(institution_json: dict[str, Any]) -> Institution:
    geo = get_json_object(institution_json, "geo")
    return Institution(
        id=extract_openalex_id(institution_json.get("id")),
        name=coerce_text(institution_json.get("display_name")),
        location=", ".join(filter(None, (coerce_text(geo.get(key)) for key in ("city", "country")))),
        work_count=coerce_count(institution_json.get("works_count")),
    )


def _plan_listings(context: SyncContext) -> Checkpoint:
    """Return the listings to fetch in this sync, and the checkpoint values to save afterwards."""
    checkpoint, institution_id = context.checkpoint, context.source_settings.institution_id
    is_full_sync = count_days_since(checkpoint.get("full")) > FULL_SYNC_INTERVAL_DAYS
    full_start_date = date(context.get_first_year(), 1, 1)
    start_date = (
        full_start_date
        if is_full_sync
        else max(full_start_date, date.fromisoformat(checkpoint["finished"]) - _INCREMENTAL_LOOKBACK)
    )
    listings: list[Checkpoint] = []
    if institution_id:
        filter_expression = (
            f"authorships.institutions.lineage:{institution_id},from_publication_date:{start_date}"
        )
        listings.append({"filter": filter_expression, "is_needed": is_full_sync})
    reviewers = context.store.get_reviewers().values() if context.source_settings.fetch_by_orcid else ()
    orcids = {reviewer.person.orcid for reviewer in reviewers if reviewer.eligible} - {""}
    new_orcids = orcids - set(checkpoint.get("orcids", ()))
    # Exclude works that the institution's listing covers for the same period.
    exclusion_filter = f",authorships.institutions.lineage:!{institution_id}" if institution_id else ""
    for orcid_group, from_date in (
        (sorted(new_orcids), full_start_date),
        (sorted(orcids - new_orcids), start_date),
    ):
        for offset in range(0, len(orcid_group), _ORCIDS_PER_REQUEST):
            orcid_batch = orcid_group[offset : offset + _ORCIDS_PER_REQUEST]
            filter_expression = (
                f"authorships.author.orcid:{'|'.join(orcid_batch)},from_publication_date:{from_date}"
            )
            listings.append(
                {
                    "filter": filter_expression + (exclusion_filter if from_date == start_date else ""),
                    "orcids": orcid_batch,
                }
            )
    today = date.today().isoformat()
    next_checkpoint = {
        "finished": today,
        "full": today if is_full_sync else checkpoint["full"],
        "orcids": sorted(orcids),
    }
    return {"lists": listings, "next": next_checkpoint}


def _has_faculty_filter(context: SyncContext) -> bool:
    return context.source_settings.use_tu_wien and bool(context.source_settings.faculty_codes)


def _get_staff_filter(context: SyncContext) -> NameIndex | None:
    """Return the pool's names to filter authors by if faculties are selected; OpenAlex has no faculties.

    Returns None, which keeps every work, if no other source has provided a person.
    """
    if not _has_faculty_filter(context) or not context.store.get_reviewers():
        return None
    return context.store.get_reviewer_snapshot().name_index
