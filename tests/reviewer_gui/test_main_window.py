import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QAccessible
from PySide6.QtWidgets import QLabel, QTabBar, QTabWidget

from ml_core.domain.records import Person
from ml_core.services.search import load_sample_submissions
from reviewer_gui.dialogs.import_preview import ImportPreviewDialog
from reviewer_gui.dialogs.import_summary import ImportSummaryDialog
from reviewer_gui.navigator import PageId
from reviewer_gui.pages.welcome import WelcomePage
from reviewer_gui.sidebar import get_page_descriptors
from reviewer_gui.widgets.layout import iter_widgets_in_layout_order

THESES_CSV = "Titel;Jahr;Betreuer\nBrücken aus Holz;2024;Roth, Ada\n;2023;Falk, Ben\n"


@pytest.mark.parametrize(("language", "theme_name"), [("en", "light"), ("de", "dark")])
def test_pages_fit_small_screen_and_have_accessible_names(
    open_window, demo, wait_until_idle, language, theme_name
):
    window = open_window(demo, language, theme_name)
    search_page = window.navigate_to_page(PageId.SEARCH)
    search_page.show_sample(load_sample_submissions()[0])
    wait_until_idle(window)
    search_page.results_view.cards[0].shortlist_button.click()
    for page_id in get_page_descriptors():
        page = window.navigate_to_page(page_id)
        wait_until_idle(window)
        assert window.minimumSizeHint().width() <= 1366 and window.minimumSizeHint().height() <= 700, page_id
        widgets = list(iter_widgets_in_layout_order(page))
        tab_stops = [widget for widget in widgets if widget.focusPolicy() & Qt.FocusPolicy.TabFocus]
        unnamed_widgets = [
            widget
            for widget in tab_stops
            if not isinstance(widget, QTabBar | QTabWidget)
            and not QAccessible.queryAccessibleInterface(widget).text(QAccessible.Text.Name)
        ]
        assert tab_stops and unnamed_widgets == [], page_id
        auto_format_texts = [
            widget.text()
            for widget in widgets
            if isinstance(widget, QLabel) and widget.textFormat() == Qt.TextFormat.AutoText
        ]
        assert auto_format_texts == [], page_id


def test_sidebar_shortcut_navigates_to_page(qtbot, window):
    qtbot.keyClick(window, Qt.Key.Key_3, Qt.KeyboardModifier.ControlModifier)
    qtbot.waitUntil(lambda: window.current_page is window.pages.get(PageId.REVIEWERS))


def test_status_bar_shows_encoder_device(window, wait_until_idle, demo):
    window.context.changes.update_index()
    wait_until_idle(window)
    assert demo.encoder_device in window.status_bar.device_label.text()


def test_import_files_shows_summary_and_leaves_welcome_page(
    open_window, workspace, wait_until_idle, tmp_path
):
    window = open_window(workspace)
    assert isinstance(window.current_page, WelcomePage)
    (tmp_path / "arbeiten.csv").write_text(THESES_CSV, encoding="cp1252")
    window.dispatch_dropped_files([tmp_path / "arbeiten.csv"])
    wait_until_idle(window)
    window.findChild(ImportPreviewDialog).accept_button.click()
    wait_until_idle(window)
    summary_dialog = window.findChild(ImportSummaryDialog)
    assert "3" in summary_dialog.skip_reasons_view.toPlainText()
    summary_dialog.accept()
    assert window.current_page is window.pages[PageId.SEARCH]
    window.current_page.submission_form.abstract_edit.setPlainText("Brücken aus Holz")
    wait_until_idle(window)
    assert [card.name_label.text() for card in window.current_page.results_view.cards] == ["Ada Roth"]


def test_navigate_to_page_leaves_welcome_page_after_external_import(open_window, workspace, wait_until_idle):
    window = open_window(workspace)
    workspace.store.add_records([Person(name="Ada Roth")], "test")
    window.navigate_to_page(PageId.SEARCH)
    wait_until_idle(window)
    assert window.current_page is window.pages[PageId.SEARCH]


def test_dispatch_dropped_files_keeps_table_out_of_pool_by_default(window, wait_until_idle, tmp_path):
    (tmp_path / "anmeldungen.csv").write_text(
        "Titel;Betreuer\nBrücken aus Holz;Roth, Ada\n", encoding="utf-8"
    )
    revision = window.context.workspace.store.get_revision()
    window.dispatch_dropped_files([tmp_path / "anmeldungen.csv"])
    wait_until_idle(window)
    window.findChild(ImportPreviewDialog).accept_button.click()
    wait_until_idle(window)
    assert window.current_page is window.pages[PageId.THESES]
    assert window.context.workspace.store.get_revision() == revision
