"""Test that the sync state of version 1.1.0 loads without loss. No test here sends a request."""

from datetime import UTC, datetime

import pytest

from ml_core.common.progress import ignore_progress
from ml_core.common.translation import load_translations
from ml_core.sources import sync_runner, sync_state, tiss
from ml_core.sources.status import SyncOutcome, SyncStatus, load_sync_status, load_sync_statuses
from ml_core.sources.sync_context import SyncContext
from ml_core.sources.sync_state import SyncState
from ml_core.sources.tiss import Faculty
from ml_core.store import Store
from tests.compatibility.expected import SERVER_URL

ORCIDS = ["0000-0001-0000-0017", "0000-0002-0000-0000"]
EXPECTED_STATES: dict[str, SyncState] = {
    "TISS": SyncState(
        settings_digest="c0a280946d846c7d",
        checkpoint={"profiles": {}},
        unit_by_person_id={"1000": "E194-00", "1002": "E194-00", "1001": "E141-01", "1003": "E141-01"},
        pending_unit_by_person_id={"1000": "E194-00", "1002": "E194-00"},
    ),
    "reposiTUm": SyncState(
        settings_digest="3508b35d59b027e2",
        checkpoint={"finished": "2027-01-08", "full": "2027-01-08"},
        has_provided_supervisors=True,
    ),
    "Repository": SyncState(
        settings_digest="eb157183cea6b183",
        checkpoint={
            "url": f"{SERVER_URL}/server/oai/request",
            "prefix": "oai_dc",
            "since": "2027-01-06",
            "list": {
                "began": "2027-01-08",
                "total": 4,
                "last_page": "5844a6ae25f34e50",
                "done": 2,
                "token": "bWV0YWRhdGFQcmVmaXg9b2FpX2RjJmZyb209MjAyNy0wMS0wNiZzZXQ9dGhlc2VzJmM9MCZzPTQ=",
            },
        },
        has_provided_supervisors=True,
        pending_deleted_work_ids=["20.500.12708/20"],
    ),
    "OpenAlex": SyncState(
        settings_digest="b6bda80a746a0154",
        checkpoint={
            "lists": [
                {
                    "filter": "authorships.institutions.lineage:I1,from_publication_date:2015-01-01",
                    "is_needed": True,
                    "done": 2,
                    "last_page": "4cc279ef18e06437",
                    "cursor": "2",
                    "total": 4,
                },
                {
                    "filter": "authorships.author.orcid:0000-0001-0000-0017|0000-0002-0000-0000,"
                    "from_publication_date:2015-01-01,authorships.institutions.lineage:!I1",
                    "orcids": ORCIDS,
                },
            ],
            "next": {"finished": "2027-01-08", "full": "2027-01-08", "orcids": ORCIDS},
        },
        rate_limited_until="2027-01-08T16:15:13.666997+00:00",
        rate_limit_digest="be5c88157736b0c0",
    ),
}


def test_statuses_have_stored_outcomes_times_and_counts(released_store: Store) -> None:
    assert [
        (
            status.source,
            status.outcome,
            status.finished_at,
            status.added_count,
            status.updated_count,
            status.removed_count,
        )
        for status in load_sync_statuses(released_store)
    ] == [
        ("TISS", "held", datetime(2027, 1, 8, 10, 15, 13, 495452, UTC), 0, 0, 0),
        ("reposiTUm", "done", datetime(2027, 1, 8, 10, 15, 13, 758908, UTC), 2, 1, 0),
        ("Repository", "unfinished", datetime(2027, 1, 8, 10, 15, 13, 637027, UTC), 1, 0, 0),
        ("OpenAlex", "waiting", None, 2, 0, 0),
    ]


def test_stored_status_messages_have_german_text(released_store: Store) -> None:
    assert [
        message.format_text(load_translations("de"))
        for status in load_sync_statuses(released_store)
        for message in (status.error_message, *status.notices)
        if message
    ] == [
        "Die Quelle führt 2 von 4 Personen nicht mehr. Sie bleiben im Pool, bis Sie das bestätigen.",
        "Forschungsprofile wurden ausgelassen: 127.0.0.1 lehnt die Anfrage ab (HTTP 403). "
        "Wenden Sie sich an die Betreiber.",
        "Das heutige Kontingent bei OpenAlex ist aufgebraucht; ein kostenloser Schlüssel erhöht es. "
        "Ein Abgleich nach 2027-01-08 16:15 setzt hier fort.",
    ]


@pytest.mark.parametrize("source", EXPECTED_STATES)
def test_stored_checkpoint_stays_valid_for_stored_settings(released_store: Store, source: str) -> None:
    assert sync_state.load_sync_state(released_store, source) == EXPECTED_STATES[source]
    # With another settings digest, the next sync would discard the checkpoint and read the source again.
    with SyncContext(released_store, ignore_progress) as context:
        assert sync_state.compute_settings_digest(context, source) == EXPECTED_STATES[source].settings_digest


def test_confirm_removals_applies_stored_departures(released_store: Store) -> None:
    status: SyncStatus = sync_runner.confirm_removals(released_store, "TISS")
    assert (status.outcome, status.removed_count) == (SyncOutcome.SUCCEEDED, 2)
    assert load_sync_status(released_store, "TISS") == status
    assert str(released_store.get_reviewers()[12].eligibility_reason) == "Has left the university"


def test_known_faculties_have_stored_fields(released_store: Store) -> None:
    assert tiss.load_cached_faculties(released_store) == [
        Faculty(
            code="E180", name="Faculty of Informatics", name_de="Faculty of Informatics (de)", tiss_id="1601"
        ),
        Faculty(code="E130", name="Faculty of Physics", name_de="Faculty of Physics (de)", tiss_id="1603"),
    ]
