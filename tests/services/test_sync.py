import pytest

from ml_core.common.errors import UserError
from ml_core.services import sync
from ml_core.services.settings import get_settings, update_settings
from ml_core.sources.settings import TU_WIEN_OPENALEX_ID, SourceSettings

REPOSITORY_URL = "http://127.0.0.1/repository"


@pytest.mark.parametrize(
    ("selection", "expected_url"),
    [(sync.SourceSelection(use_tu_wien=True), REPOSITORY_URL), (sync.create_tu_wien_selection(None), "")],
)
def test_select_sources_removes_repository_only_for_complete_selection(workspace, selection, expected_url):
    update_settings(workspace, SourceSettings(repository_url=REPOSITORY_URL, lookback_years=3))
    assert sync.select_sources(workspace, selection).settings_changed
    settings = get_settings(workspace, SourceSettings)
    assert (settings.repository_url, settings.lookback_years) == (expected_url, 3)
    assert settings.institution_id == TU_WIEN_OPENALEX_ID


def test_create_university_selection_replaces_tu_wien_and_enables_orcid(workspace):
    sync.select_sources(workspace, sync.create_tu_wien_selection(["E180"]))
    sync.select_sources(workspace, sync.create_university_selection(f" {REPOSITORY_URL}/ ", "I2", "Graz"))
    assert get_settings(workspace, SourceSettings) == SourceSettings(
        repository_url=REPOSITORY_URL, institution_id="I2", institution_name="Graz", fetch_by_orcid=True
    )


def test_select_sources_keeps_orcid_setting_when_only_institution_changes(workspace):
    sync.select_sources(
        workspace, sync.SourceSelection(institution=sync.resolve_institution(workspace, "i2"))
    )
    assert get_settings(workspace, SourceSettings) == SourceSettings(institution_id="I2")


@pytest.mark.parametrize(
    ("input_texts", "expected"), [(["e180, E130", "E180"], ("E130", "E180")), (["E180", "all"], ())]
)
def test_parse_faculty_codes_normalizes_input(input_texts, expected):
    assert sync.parse_faculty_codes(input_texts) == expected


@pytest.mark.parametrize(
    ("input_texts", "api_key"), [({"years": "5", "pause": "fast"}, "secret"), ({"years": "5"}, "two words")]
)
def test_update_source_options_writes_nothing_if_any_value_is_invalid(workspace, input_texts, api_key):
    expected = sync.get_source_options(workspace)
    with pytest.raises(UserError):
        sync.update_source_options(workspace, input_texts, api_key)
    assert sync.get_source_options(workspace) == expected


def test_update_source_options_keeps_selected_sources(workspace):
    sync.select_sources(workspace, sync.SourceSelection(repository_url=REPOSITORY_URL))
    sync.update_source_options(workspace, {"years": "5"})
    expected = SourceSettings(repository_url=REPOSITORY_URL, lookback_years=5)
    assert get_settings(workspace, SourceSettings) == expected


def test_disconnect_sources_leaves_no_source_in_overview(workspace):
    sync.select_sources(workspace, sync.SourceSelection(repository_url=REPOSITORY_URL))
    assert sync.get_data_age(workspace).is_sync_due
    sync.disconnect_sources(workspace)
    assert sync.get_source_overview(workspace).sources == ()
    assert sync.get_data_age(workspace) == sync.DataAge(None, is_sync_due=False)
