import pytest

from ml_core.sources.errors import SyncErrorCode
from ml_core.sources.settings import SourceSettings, save_api_key
from ml_core.sources.status import load_sync_status
from ml_core.sources.sync_runner import sync_sources
from ml_core.store import settings
from tests.support.mock_http_server import MockResponse

STATUS_KEY = "sources.status.OpenAlex"
RETRY_LATER_HEADERS = {"Retry-After": 30_000}
RATE_LIMIT_TEMPLATE = "{reason} A sync after {time} goes on from here."


@pytest.mark.parametrize(
    ("response", "api_key", "expected_code"),
    [
        (MockResponse(status_code=401), "", SyncErrorCode.API_KEY_REQUIRED),
        (MockResponse(status_code=403), "wrong", SyncErrorCode.API_KEY_REJECTED),
        (MockResponse(b"{}", 429, RETRY_LATER_HEADERS), "", SyncErrorCode.API_QUOTA_EXCEEDED),
        (MockResponse(b"{}", 503, RETRY_LATER_HEADERS), "", None),
        (MockResponse(status_code=404), "", None),
    ],
)
def test_sync_stores_error_code_until_next_success(store, university, response, api_key, expected_code):
    university.configure_endpoints(store)
    settings.save_settings(store, SourceSettings(institution_id="I1"))
    save_api_key(store, api_key)
    university.server.inject_fault("/works", response, repeat_count=1)
    (status,) = sync_sources(store)
    assert (status.error_code, status.is_api_key_error) == (expected_code, expected_code is not None)
    assert store.get_value(STATUS_KEY)["error_code"] == expected_code
    assert load_sync_status(store, "OpenAlex") == status

    save_api_key(store, "valid")
    assert sync_sources(store)[0].outcome == "done"
    assert load_sync_status(store, "OpenAlex").error_code is None


@pytest.mark.parametrize(
    ("stored_message", "expected_code"),
    [
        (["OpenAlex asks for a key. Get a free one at openalex.org and enter it.", {}], "api_key_required"),
        (["OpenAlex does not accept the key. Correct it, or remove it.", {}], "api_key_rejected"),
        (
            [
                RATE_LIMIT_TEMPLATE,
                {"reason": ["OpenAlex's allowance for today is used up; a free key raises it.", {}]},
            ],
            "api_quota_exceeded",
        ),
        ([RATE_LIMIT_TEMPLATE, {"reason": ["{host} asks for a break.", {"host": "key"}]}], None),
        (None, None),
    ],
)
def test_load_sync_status_infers_error_code_for_version_1_1_0(store, stored_message, expected_code):
    counts = {"added": 0, "updated": 0, "removed": 0}
    store.set_value(
        STATUS_KEY,
        {"outcome": "failed", "finished": None, "cause": stored_message, "notices": [], "counts": counts},
    )
    assert load_sync_status(store, "OpenAlex").error_code == expected_code
