"""Resume the syncs that version 1.1.0 left unfinished.

The stored URLs are part of the settings digest, so the mock server acts as their HTTP proxy.
"""

import shutil
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pytest

from ml_core.sources import sync_runner
from ml_core.sources.sync_state import load_sync_state
from ml_core.store import Store
from tests.support.mock_services import MockOaiRepository, MockUniversity

RELEASED_DATA_DIRECTORY = Path(__file__).parents[1] / "compatibility" / "v1_1_0" / "data"


@pytest.fixture
def released_store(tmp_path, server, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", server.url)
    with closing(Store(shutil.copytree(RELEASED_DATA_DIRECTORY, tmp_path / "released"))) as store:
        yield store


def test_sync_resumes_repository_at_stored_token(released_store, server):
    handles = [f"20.500.12708/{index}" for index in range(900, 904)]
    fields = [("dc.type", "Thesis"), ("dc.contributor.advisor", "Roth, Ada")]
    repository = MockOaiRepository({}, ["oai_dc"])
    repository.limit = 2
    for handle in handles:
        repository.items[handle] = [("dc.title", f"Thesis {handle}"), *fields]
        repository.datestamps[handle] = datetime(2027, 1, 8, tzinfo=UTC)
    server.routes["/server/oai/request"] = repository
    stored_token = load_sync_state(released_store, "Repository").checkpoint["list"]["token"]
    assert "20.500.12708/20" in {pool_work.work.id for pool_work in released_store.iter_works()}

    (status,) = sync_runner.sync_sources(released_store, source_names=["Repository"])

    assert (status.outcome, status.added_count, status.removed_count) == ("done", 2, 1)
    assert [request.query.get("resumptionToken") for request in server.find_requests("verb")] == [
        stored_token
    ]
    work_ids = {pool_work.work.id for pool_work in released_store.iter_works()}
    assert work_ids & {*handles, "20.500.12708/20"} == set(handles[2:])


def test_sync_resumes_openalex_at_stored_cursor_after_rate_limit(released_store, server, monkeypatch):
    MockUniversity(server, thesis_count=900, publication_count=4)
    monkeypatch.setattr(sync_runner, "get_utc_now", lambda: datetime(2027, 1, 8, 16, tzinfo=UTC))
    (status,) = sync_runner.sync_sources(released_store, source_names=["OpenAlex"])
    assert (status.outcome, status.is_api_key_error, server.requests) == ("waiting", True, [])

    monkeypatch.setattr(sync_runner, "get_utc_now", lambda: datetime(2027, 1, 8, 17, tzinfo=UTC))
    (status,) = sync_runner.sync_sources(released_store, source_names=["OpenAlex"])
    assert status.outcome == "done"
    assert server.find_requests("/works")[0].query["cursor"] == "2"
    assert "lists" not in load_sync_state(released_store, "OpenAlex").checkpoint
