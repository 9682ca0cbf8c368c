import threading

import pytest
from PySide6.QtCore import Qt

from ml_core.common.serialization import get_values_by_key
from ml_core.domain.records import Submission
from ml_core.services.search import suggest_reviewers
from ml_core.sources.settings import EndpointSettings, FieldNames, SourceSettings, load_api_key
from ml_core.store import settings
from reviewer_gui.dialogs.import_preview import ImportPreviewDialog
from reviewer_gui.navigator import PageId
from reviewer_gui.pages.sources.diagnostics_dialog import DiagnosticsDialog
from reviewer_gui.pages.sources.eta_estimator import EtaEstimator
from reviewer_gui.pages.sources.options_dialog import SourceOptionsDialog
from reviewer_gui.pages.sources.page import START_SYNC_ITEM
from reviewer_gui.pages.sources.setup_wizard import SetupWizard
from tests.sources.conftest import server, university  # noqa: F401
from tests.support.mock_http_server import MAINTENANCE_PAGE_HTML, MockResponse


@pytest.fixture
def mock_university(university, workspace):  # noqa: F811
    university.configure_endpoints(workspace.store)
    return university


@pytest.fixture
def window(open_window, workspace, mock_university):
    return open_window(workspace)


@pytest.fixture
def wizard(window, wait_until_idle):
    window.context.navigator.setup_requested.emit()
    wait_until_idle(window)
    return window.findChild(SetupWizard)


def get_badge_texts(page):
    return [card.status_badge.text() for card in page.source_cards.values()]


def test_setup_wizard_syncs_only_selected_faculty(window, wizard, mock_university, wait_until_idle):
    assert not mock_university.server.requests
    wizard.accept_button.click()
    wait_until_idle(window)
    wizard.tu_wien_page.all_faculties_checkbox.click()
    wizard.accept_button.click()
    assert "at least one" in wizard.tu_wien_page.banner.text()
    wizard.tu_wien_page.faculty_checkboxes["E130"].click()
    wizard.accept_button.click()
    wait_until_idle(window)
    assert get_badge_texts(window.pages[PageId.SOURCES]) == ["Synced"] * 3
    assert {
        reviewer.person.faculty for reviewer in window.context.workspace.store.get_reviewers().values()
    } == {"Faculty of Physics"}
    assert window.status_bar.data_age_label.text() == "Synced today"


def test_sources_page_explains_pool_without_reviewers(window, workspace, mock_university, wait_until_idle):
    settings.save_settings(workspace.store, SourceSettings(institution_id="I1"))
    window.context.navigator.navigate_to_page(PageId.SOURCES)
    page = window.pages[PageId.SOURCES]
    page.start_sync()
    wait_until_idle(window)
    assert page.eligibility_banner.text().startswith("Nobody in the pool may review yet. Publications make")
    mock_university.configure_sources(workspace.store)
    page.start_sync()
    wait_until_idle(window)
    assert page.eligibility_banner.isHidden()


def test_setup_wizard_offers_retry_when_tiss_fails(window, wizard, mock_university, wait_until_idle):
    mock_university.server.inject_fault("/tiss/", MockResponse(MAINTENANCE_PAGE_HTML, 500))
    wizard.accept_button.click()
    wait_until_idle(window)
    assert "HTTP 500" in wizard.tu_wien_page.banner.text()
    mock_university.server.clear_faults()
    wizard.tu_wien_page.banner.action_button.click()
    wait_until_idle(window)
    assert list(wizard.tu_wien_page.faculty_checkboxes) == ["E180", "E130"]
    wizard.reject()
    assert not settings.load_settings(window.context.workspace.store, SourceSettings).get_enabled_sources()


def test_setup_wizard_saves_repository_and_institution(
    window, wizard, mock_university, wait_until_idle, qtbot
):
    wizard_page = wizard.university_page
    wizard.radio_buttons[wizard_page].click()
    wizard.accept_button.click()
    wizard.accept_button.click()
    assert "Enter the address" in wizard_page.banner.text()
    wizard_page.repository_url_edit.setText(f" {mock_university.server.url}/oai/openaire?verb=Identify")
    wizard_page.institution_name_edit.setFocus()
    qtbot.keyClicks(wizard_page.institution_name_edit, "testing")
    wizard.accept_button.click()
    assert "Look up the university first" in wizard_page.banner.text()
    qtbot.keyClick(wizard_page.institution_name_edit, Qt.Key.Key_Return)
    wait_until_idle(window)
    wizard_page.institution_combo_box.setCurrentIndex(2)
    wizard.accept_button.click()
    wait_until_idle(window)
    source_settings = settings.load_settings(window.context.workspace.store, SourceSettings)
    assert (source_settings.institution_id, source_settings.institution_name) == (
        "I2",
        "Medical University of Testing",
    )
    assert get_badge_texts(window.pages[PageId.SOURCES]) == ["Synced"] * 2


def test_setup_wizard_saves_templates_and_imports_files(
    window, wizard, wait_until_idle, stub_file_dialog, tmp_path
):
    wizard.radio_buttons[wizard.file_import_page].click()
    wizard.accept_button.click()
    stub_file_dialog(tmp_path)
    wizard.file_import_page.save_templates_button.click()
    assert len(list(tmp_path.glob("*.xlsx"))) == 3
    (tmp_path / "people.csv").write_text("Name;Titles\nAda Roth;Univ.Prof.\n", encoding="utf-8")
    stub_file_dialog(tmp_path / "people.csv")
    wizard.accept_button.click()
    wait_until_idle(window)
    window.findChild(ImportPreviewDialog).accept_button.click()
    wait_until_idle(window)
    assert window.context.workspace.store.find_reviewer_keys("Ada Roth")


def test_start_sync_allows_search_and_cancellation_during_last_source(
    window, mock_university, wait_until_idle, qtbot
):
    context, release_event = window.context, threading.Event()
    mock_university.configure_sources(context.workspace.store)
    mock_university.server.inject_fault(
        "/openalex/", lambda request: release_event.wait() and None, repeat_count=1
    )
    page = window.navigate_to_page(PageId.SOURCES, START_SYNC_ITEM)
    qtbot.waitUntil(
        lambda: get_badge_texts(page) == ["Synced", "Synced", "Syncing"] and not context.changes.indexing_job,
        timeout=120_000,
    )
    assert page.progress_panel.isVisible()
    assert not page.sync_button.isEnabled()
    assert suggest_reviewers(
        context.workspace, Submission(abstract="A laser in a crystal lattice")
    ).suggestions
    page.stop_button.click()
    wait_until_idle(window)
    release_event.set()
    assert get_badge_texts(page) == ["Synced", "Synced", "Interrupted"]
    assert not page.progress_panel.isVisible()


def test_source_card_offers_retry_and_confirmation_after_failure_and_removals(
    window, mock_university, wait_until_idle, handle_next_dialog
):
    mock_university.configure_sources(window.context.workspace.store)
    mock_university.server.inject_fault("/openalex/", MAINTENANCE_PAGE_HTML)
    page = window.navigate_to_page(PageId.SOURCES, START_SYNC_ITEM)
    wait_until_idle(window)
    assert "web page instead of data" in page.source_cards["OpenAlex"].banner.text()
    mock_university.server.clear_faults()
    page.source_cards["OpenAlex"].banner.action_button.click()
    wait_until_idle(window)
    mock_university.units["E194-00"]["employees"] = []
    page.sync_button.click()
    wait_until_idle(window)
    assert get_badge_texts(page) == ["To be confirmed", "Synced", "Synced"]
    handle_next_dialog()
    page.source_cards["TISS"].banner.action_button.click()
    wait_until_idle(window)
    assert get_badge_texts(page) == ["Synced"] * 3


@pytest.mark.parametrize(("status_code", "expected"), [(401, "Enter a key…"), (404, "Try again")])
def test_source_card_selects_button_by_error_code(
    window, mock_university, wait_until_idle, status_code, expected
):
    mock_university.configure_sources(window.context.workspace.store)
    mock_university.server.inject_fault("/openalex/", MockResponse(status_code=status_code))
    page = window.navigate_to_page(PageId.SOURCES, START_SYNC_ITEM)
    wait_until_idle(window)
    assert page.source_cards["OpenAlex"].banner.action_button.text() == expected


def test_run_diagnostics_shows_results_and_saves_report(
    window, mock_university, wait_until_idle, stub_file_dialog, tmp_path
):
    mock_university.configure_sources(window.context.workspace.store)
    page = window.navigate_to_page(PageId.SOURCES)
    page.diagnostics_button.click()
    wait_until_idle(window)
    dialog = page.findChild(DiagnosticsDialog)
    assert {str(result.subject): result.status for result in dialog.check_results}[
        "reposiTUm: theses"
    ] == "ok"
    stub_file_dialog(tmp_path / "report.txt")
    dialog.save_button.click()
    wait_until_idle(window)
    assert "[ok] OpenAlex" in (tmp_path / "report.txt").read_text(encoding="utf-8")


def test_options_dialog_saves_nothing_while_value_is_invalid(window, wait_until_idle):
    store, page = window.context.workspace.store, window.navigate_to_page(PageId.SOURCES)
    page.edit_options()
    wait_until_idle(window)
    dialog = page.findChild(SourceOptionsDialog)
    assert (
        dialog.line_edits.keys()
        >= get_values_by_key(EndpointSettings()).keys() | get_values_by_key(FieldNames()).keys()
    )
    for name, input_text in {
        "key": "secret",
        "supervisors": "local.mentor",
        "openalex": "not an address",
    }.items():
        dialog.line_edits[name].setText(input_text)
    dialog.accept_button.click()
    wait_until_idle(window)
    assert dialog.line_edits["openalex"].isVisible()
    assert "not a web address" in dialog.banner.text()
    assert not load_api_key(store)
    dialog.line_edits["openalex"].setText("http://127.0.0.1/other")
    dialog.accept_button.click()
    wait_until_idle(window)
    assert (load_api_key(store), settings.load_settings(store, FieldNames).supervisors) == (
        "secret",
        ("local.mentor",),
    )


def test_format_remaining_time_uses_rate_since_first_report(qapp):
    estimator = EtaEstimator()
    assert estimator.format_remaining_time("theses", 5000, 6100, now_seconds=0) == ""
    assert estimator.format_remaining_time("theses", 5100, 6100, now_seconds=60) == "about 10 min left"
    assert estimator.format_remaining_time("publications", 0, 60_000, now_seconds=70) == ""
    assert estimator.format_remaining_time("publications", 100, 60_000, now_seconds=100) == "about 5 h left"
