import pytest

from ml_core.services.eligibility_warning import get_eligibility_warning
from ml_core.sources.settings import EndpointSettings, SourceSettings
from ml_core.sources.sync_runner import sync_sources
from ml_core.store import settings
from tests.sources.conftest import server  # noqa: F401
from tests.support.mock_http_server import MockResponse
from tests.support.mock_repositories import MockEprints, MockOpus


@pytest.fixture
def sync_and_get_warning(workspace, server):  # noqa: F811
    settings.save_settings(workspace.store, EndpointSettings(request_interval_seconds=0.0))
    settings.save_settings(workspace.store, SourceSettings(repository_url=server.url))
    assert get_eligibility_warning(workspace) == ()

    def run_sync():
        sync_sources(workspace.store)
        return " ".join(map(str, get_eligibility_warning(workspace)))

    return run_sync


def test_get_eligibility_warning_is_empty_for_enough_reviewers(server, sync_and_get_warning):  # noqa: F811
    MockOpus(server)
    assert sync_and_get_warning() == ""


def test_get_eligibility_warning_counts_reasons(server, sync_and_get_warning):  # noqa: F811
    theses = MockOpus(server).records[12:]
    for thesis in theses[:7]:
        thesis.year -= 6 + thesis.number
    for thesis in theses[7:11]:
        thesis.academic_title = "Prof. em."
    assert sync_and_get_warning().startswith(
        "Only 1 person may review. No recent thesis as supervisor or referee: 7 of 12. Retired: 4 of 12. You"
    )


def test_get_eligibility_warning_reports_theses_without_supervisors(server, sync_and_get_warning):  # noqa: F811
    MockEprints(server).has_advisor_field = False
    assert sync_and_get_warning().startswith(
        "Nobody in the pool may review yet. Theses that name a supervisor or referee: 0 of 12."
    )


def test_get_eligibility_warning_reports_missing_theses(server, sync_and_get_warning):  # noqa: F811
    del MockEprints(server).records[12:]
    assert "Publications make nobody a reviewer" in sync_and_get_warning()


def test_get_eligibility_warning_reports_failed_source(server, sync_and_get_warning):  # noqa: F811
    server.inject_fault("verb", MockResponse(status_code=403))
    assert sync_and_get_warning() == (
        "Nobody in the pool may review yet. Not every source has been read to its end."
    )
