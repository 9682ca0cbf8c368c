import pytest

from ml_core.common.messages import Message
from ml_core.domain.import_summary import ImportFile
from ml_core.domain.records import Person, Work
from ml_core.services import pool_import
from reviewer_gui.navigator import PageId

STAFF = ImportFile(
    "staff.csv",
    [Person(name="Roth, Ada", titles="Prof.", unit="Logic"), Work(title="Proofs", supervisors=("Ada Roth",))],
)
UPDATE = ImportFile(
    "update.csv",
    [Person(name="Roth, Ada", titles="Univ.Prof."), Person(name="FALK Ben")],
    [Message("It has no name.")],
)


@pytest.fixture
def window(workspace, open_window):
    for file in (STAFF, UPDATE):
        pool_import.run_import(workspace, [file])
    return open_window(workspace)


@pytest.fixture
def page(window, wait_until_idle):
    page = window.navigate_to_page(PageId.REVIEWERS, 1)
    wait_until_idle(window)
    return page


def list_displayed_names(page):
    model = page.people_view.table.model()
    return [model.index(row_index, 0).data() for row_index in range(model.rowCount())]


def test_history_view_splits_merge_and_undoes_older_import(window, page, wait_until_idle, handle_next_dialog):
    assert list_displayed_names(page) == ["Ben FALK", "Ada Roth"]
    page.tab_widget.setCurrentIndex(2)
    wait_until_idle(window)
    view = page.history_view
    assert [entry.file_names for entry in view.table.rows] == [("update.csv",), ("staff.csv",)]
    assert view.skip_reasons_view.toPlainText() == "It has no name."
    view.merge_list.table.selectRow(0)
    view.merge_list.split_button.click()
    wait_until_idle(window)
    assert (list_displayed_names(page), view.merge_list.isVisible()) == (
        ["Ben FALK", "Ada Roth", "Ada Roth"],
        False,
    )
    view.table.selectRow(1)
    handle_next_dialog()
    view.undo_button.click()
    wait_until_idle(window)
    assert [entry.file_names for entry in view.table.rows] == [("update.csv",)]
    assert list_displayed_names(page) == ["Ben FALK", "Ada Roth"]


def test_duplicates_view_lists_namesake_after_import(window, page, wait_until_idle):
    assert page.duplicates_view.table.rows == []
    file = ImportFile("other.csv", [Person(name="Ada Roth", unit="Optics")])
    window.context.jobs.submit_write(lambda: pool_import.run_import(window.context.workspace, [file]))
    wait_until_idle(window)
    assert page.tab_widget.tabText(1) == "Unsure matches (1)"


def test_reviewer_panel_deletes_and_restores_work(window, page, wait_until_idle):
    panel = page.people_view.reviewer_panel
    for button, is_counted in ((panel.delete_button, False), (panel.restore_button, True)):
        panel.work_list.selectRow(0)
        button.click()
        wait_until_idle(window)
        assert [(row.title, bool(row.role)) for row in panel.work_list.rows] == [("Proofs", is_counted)]
