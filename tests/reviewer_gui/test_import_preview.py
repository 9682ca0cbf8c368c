import pytest
from PySide6.QtWidgets import QApplication

from ml_core.store import submissions
from reviewer_gui.navigator import PageId


@pytest.fixture
def window(open_window, workspace):
    return open_window(workspace)


@pytest.fixture
def open_preview(window, wait_until_idle, tmp_path):
    def import_table(content):
        (tmp_path / "table.csv").write_text(content, encoding="utf-8")
        window.import_files([tmp_path / "table.csv"])
        wait_until_idle(window)
        return QApplication.activeModalWidget()

    return import_table


@pytest.fixture
def select_option(window, wait_until_idle):
    def activate_option(combo_box, value):
        combo_box.setCurrentIndex(combo_box.findData(value))
        combo_box.activated.emit(combo_box.currentIndex())
        wait_until_idle(window)

    return activate_option


def test_preview_applies_and_remembers_selected_field(
    window, workspace, open_preview, select_option, wait_until_idle
):
    content = "Titel;Jahr;Betreuer;Gast\nBridges;2020;Ada Roth;Ben Falk\n;2021;Ida Berg;\n"
    dialog = open_preview(content)
    assert dialog.kind_box.currentData() == "thesis" and "Gast" in dialog.ignored_banner.text()
    assert dialog.changes_label.text() == "To add: 1. To update: 0. Unchanged: 0. To skip: 1."
    assert "row 3" in dialog.messages_view.toPlainText() and workspace.store.is_empty()
    select_option(dialog.column_list.field_boxes["Gast"], "committee")
    assert dialog.ignored_banner.isHidden()
    dialog.accept_button.click()
    wait_until_idle(window)
    QApplication.activeModalWidget().accept()
    assert [pool_work.work.committee for pool_work in workspace.store.iter_works()] == [("Ben Falk",)]
    dialog = open_preview(content)
    assert dialog.column_list.field_boxes["Gast"].currentData() == "committee"
    select_option(dialog.column_list.field_boxes["Gast"], "")
    assert "Gast" in dialog.ignored_banner.text()
    dialog.reject()


def test_preview_sends_refused_registration_list_to_period(
    window, workspace, open_preview, select_option, wait_until_idle
):
    dialog = open_preview("Matrikelnummer;Titel;Betreuer;Termin\n1;Secret;Ada Roth;offen\n")
    assert dialog.kind_box.currentData() == "submissions"
    for kind, is_enabled in (("thesis", False), ("archive", True), ("submissions", True)):
        select_option(dialog.kind_box, kind)
        assert dialog.accept_button.isEnabled() == is_enabled
    dialog.accept_button.click()
    wait_until_idle(window)
    assert window.current_page is window.pages[PageId.THESES]
    assert len(submissions.list_submissions(workspace.store)) == 1 and workspace.store.is_empty()
