from datetime import date

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel

from ml_core.common.paths import RESOURCE_DIRECTORY
from ml_core.domain.records import Person, Work
from ml_core.store import reviewer_overrides
from reviewer_gui.dialogs.profile_view import ProfileView
from reviewer_gui.navigator import PageId
from reviewer_gui.pages.reviewers import add_reviewer_actions, backup_actions
from reviewer_gui.pages.reviewers.page import edit_eligibility_rule
from tests.sources.conftest import server, university  # noqa: F401
from tests.support.mock_services import create_orcid

MARKUP = '<b>Zoe</b> <img src="x"> & Zett'
POOL = [
    Person(name="Ada Roth", titles="Univ.Prof.", unit="Logic"),
    Person(name="Jürgen Müller", titles="Assistant Prof.", unit="Optics"),
    Person(name="Ben Falk", titles="Prof.", unit="Optics"),
    Person(name=MARKUP, titles="Prof.", unit=MARKUP, profile=MARKUP),
    Work(title="Proof search", year=2024, supervisors=("Ada Roth",)),
    Work(title="Laser cooling", year=2020, supervisors=("Ada Roth",)),
    Work(title="Model checking", year=2022, supervisors=("A. Roth",)),
]


@pytest.fixture
def window(workspace, open_window):
    workspace.store.add_records(POOL, "pool.csv")
    workspace.store.add_records(
        [Work(kind="publication", title="Paper", authors=("Tom Out",))], "sync", is_synced=True
    )
    return open_window(workspace)


@pytest.fixture
def page(window, wait_until_idle):
    page = window.navigate_to_page(PageId.REVIEWERS, 1)
    wait_until_idle(window)
    return page


@pytest.fixture
def wait_for_jobs(window, wait_until_idle):
    return lambda: wait_until_idle(window)


def list_row_names(page, filter_name=None):
    if filter_name:
        page.people_view.filter_combo_box.setCurrentIndex(
            page.people_view.filter_combo_box.findData(filter_name)
        )
    return [row.reviewer.person.name for row in page.people_view.table.rows]


def list_work_titles(page):
    return [row.title for row in page.people_view.reviewer_panel.work_list.rows if row.role]


def test_people_view_searches_filters_and_sorts_rows(page, qtbot, wait_for_jobs):
    assert list_row_names(page) == ["Ben Falk", "Jürgen Müller", "A. Roth", "Ada Roth", MARKUP]
    assert (page.people_view.reviewer_panel.name_label.text(), list_work_titles(page)) == (
        "Ada Roth",
        ["Proof search", "Laser cooling"],
    )
    assert list_row_names(page, "unranked") == ["Ben Falk"]
    wait_for_jobs()
    assert "No profile" in page.people_view.reviewer_panel.banner.text()
    list_row_names(page, "outside")
    wait_for_jobs()
    assert list_row_names(page) == ["Tom Out"]
    list_row_names(page, "all")
    page.people_view.table.sortByColumn(2, Qt.SortOrder.DescendingOrder)
    assert list_row_names(page)[:2] == ["Ada Roth", "A. Roth"]
    qtbot.keyClicks(page.people_view.search_edit, "optics mueller")
    assert list_row_names(page) == ["Jürgen Müller"]


def test_reviewer_panel_shows_markup_as_plain_text(page, wait_for_jobs):
    page.select_item(4)
    wait_for_jobs()
    labels = [label for label in page.findChildren(QLabel) if "Zoe" in label.text()]
    assert {label.textFormat() for label in labels} == {Qt.TextFormat.PlainText}
    assert "<img" not in page.people_view.reviewer_panel.name_label.toolTip()
    assert MARKUP in page.people_view.reviewer_panel.profile_text_view.toPlainText()


def test_edit_reviewer_overrides_only_changed_fields(page, workspace, handle_next_dialog, wait_for_jobs):
    def fill_dialog(dialog):
        dialog.keywords_edit.setText("logic; proofs")
        dialog.capacity_spin_box.setValue(2)
        dialog.note_edit.setPlainText("Mornings")
        dialog.accept_button.click()

    handle_next_dialog(fill_dialog)
    page.people_view.reviewer_panel.edit_reviewer()
    handle_next_dialog()
    page.people_view.reviewer_panel.add_leave()
    wait_for_jobs()
    details = reviewer_overrides.get_reviewer_details(workspace.store, 1)
    assert (details.overrides, details.note) == ({"keywords": ("logic", "proofs"), "capacity": 2}, "Mornings")
    assert (details.leave_periods[0][0], list_row_names(page, "leave")) == (date.today(), ["Ada Roth"])


def test_edit_eligibility_rule_respects_individual_override(page, handle_next_dialog, wait_for_jobs):
    def enable_assistant_professors(dialog):
        dialog.rank_checkboxes["assistant_professor"].setChecked(True)
        dialog.accept_button.click()

    page.people_view.reviewer_panel.eligibility_combo_box.activated.emit(2)
    handle_next_dialog(enable_assistant_professors)
    edit_eligibility_rule(page, page.context)
    wait_for_jobs()
    assert list_row_names(page, "ineligible") == ["A. Roth", "Ada Roth"]


def test_reassign_works_moves_work_until_restored(page, workspace, handle_next_dialog, wait_for_jobs):
    def select_new_owner(dialog):
        dialog.search_edit.setText("falk")
        dialog.table.selectRow(0)
        dialog.accept_button.click()

    panel = page.people_view.reviewer_panel
    panel.work_list.selectRow(1)
    handle_next_dialog(select_new_owner)
    panel.reassign_button.click()
    wait_for_jobs()
    assert (list_work_titles(page), len(workspace.store.get_reviewer_works(3))) == (["Proof search"], 1)
    panel.restore_button.click()
    wait_for_jobs()
    assert (len(list_work_titles(page)), workspace.store.get_reviewer_works(3)) == (2, [])


def test_remove_reviewers_hides_people_until_restored(page, wait_for_jobs):
    page.people_view.table.select_rows(2, 3)
    page.people_view.multi_selection_panel.active_reviewer_buttons[-1].click()
    wait_for_jobs()
    assert list_row_names(page, "removed") == ["Ben Falk", "Jürgen Müller"]
    page.people_view.table.selectAll()
    page.people_view.multi_selection_panel.restore_button.click()
    wait_for_jobs()
    assert len(list_row_names(page, "all")) == 5


def test_duplicates_view_resolves_pair_and_undoes_it(page, window, wait_for_jobs):
    undo_actions = []
    page.context.notification_requested.connect(lambda text, severity, action: undo_actions.append(action[1]))
    for button, expected_count in (
        (page.duplicates_view.merge_button, 4),
        (page.duplicates_view.mark_distinct_button, 5),
    ):
        assert [profile.name_label.text() for profile in page.duplicates_view.profile_views] == [
            "Ada Roth",
            "A. Roth",
        ]
        button.click()
        wait_for_jobs()
        assert (page.duplicates_view.table.rows, len(list_row_names(page))) == ([], expected_count)
        undo_actions.pop()()
        wait_for_jobs()
        assert page.tab_widget.tabText(1) == "Unsure matches (1)"


def test_add_reviewer_manually_adds_publication_from_pdf(
    page, handle_next_dialog, stub_file_dialog, wait_for_jobs
):
    def fill_dialog(dialog):
        assert not dialog.accept_button.isEnabled()
        dialog.line_edits["name"].setText("Prof. Eva Extern")
        dialog.accept_button.click()

    stub_file_dialog(next((RESOURCE_DIRECTORY / "demo").rglob("*.pdf")))
    handle_next_dialog(fill_dialog)
    add_reviewer_actions.add_reviewer_manually(page, page.context, select_publications_first=True)
    wait_for_jobs()
    panel = page.people_view.reviewer_panel
    assert (panel.name_label.text(), panel.eligibility_badge.text(), len(list_work_titles(page))) == (
        "Eva Extern",
        "Eligible",
        1,
    )


def test_add_reviewer_by_orcid_imports_known_and_rejects_unknown_orcid(
    page,
    workspace,
    university,  # noqa: F811
    handle_next_dialog,
    wait_for_jobs,
):
    def add_by_orcid(orcid_text):
        def fill_dialog(dialog):
            assert not dialog.accept_button.isEnabled()
            dialog.orcid_edit.setText(orcid_text)
            dialog.accept_button.click()

        handle_next_dialog(fill_dialog)
        add_reviewer_actions.add_reviewer_by_orcid(page, page.context)
        wait_for_jobs()

    university.configure_endpoints(workspace.store)
    notifications = []
    page.context.notification_requested.connect(lambda text, *_: notifications.append(text))
    add_by_orcid(create_orcid(999))
    assert "knows nobody" in notifications[-1]
    assert len(list_row_names(page)) == 5
    add_by_orcid(f" https://orcid.org/{create_orcid(9)} ")
    panel = page.people_view.reviewer_panel
    assert (panel.name_label.text(), panel.eligibility_badge.text(), len(list_work_titles(page))) == (
        university.get_person_name(9),
        "Eligible",
        2,
    )


def test_page_defers_creation_of_profile_views(window, wait_for_jobs):
    page = window.navigate_to_page(PageId.REVIEWERS)
    assert not page.findChildren(ProfileView)
    wait_for_jobs()
    page.tab_widget.setCurrentIndex(1)
    assert page.duplicates_view.profile_views[0].isVisible()


def test_backup_actions_export_back_up_and_restore(
    page, workspace, tmp_path, stub_file_dialog, handle_next_dialog, wait_for_jobs
):
    stub_file_dialog(tmp_path / "pool.reviewers")
    backup_actions.export_pool(page, page.context)
    stub_file_dialog(tmp_path / "all.sqlite")
    backup_actions.create_backup(page, page.context)
    wait_for_jobs()
    assert (tmp_path / "pool.reviewers").exists()
    reviewer_overrides.set_reviewers_removed(workspace.store, [1], True)
    handle_next_dialog()
    backup_actions.restore_backup(page, page.context)
    wait_for_jobs()
    assert workspace.store.find_reviewer_keys("Ada Roth") == [1]


def test_page_shows_empty_state_for_empty_pool(workspace, open_window, wait_until_idle):
    window = open_window(workspace)
    page = window.navigate_to_page(PageId.REVIEWERS)
    wait_until_idle(window)
    assert page.empty_state.isVisible()
