import shutil
import threading
from datetime import date

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QDesktopServices
from PySide6.QtWidgets import QApplication

from ml_core.common.paths import SAMPLE_PDF_PATH
from ml_core.domain.board import BoardState
from ml_core.services import boards as board_services
from ml_core.store import boards, conflict_evidence, submissions
from reviewer_gui.dialogs.manual_conflicts import ManualConflictsDialog
from reviewer_gui.navigator import PageId

FIRST_ID = "sample-01"


@pytest.fixture
def page(window, wait_until_idle, monkeypatch):
    """The sample theses in one period, with proposed boards and the first one selected."""
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: True)
    page = window.navigate_to_page(PageId.THESES)
    page.samples_button.click()
    wait_until_idle(window)
    for saved in submissions.list_submissions(window.context.workspace.store):
        submissions.update_submission(window.context.workspace.store, saved.id, period="June")
    page.select_item(FIRST_ID)
    wait_until_idle(window)
    page.propose_button.click()
    wait_until_idle(window)
    return page


def trigger_menu_item(menu, text):
    menu.aboutToShow.emit()
    next(action for action in menu.actions() if action.text().startswith(text)).trigger()


def get_card_names(group):
    return [card.name_label.text() for card in group.cards]


def test_board_view_shows_same_members_after_reindexing_while_hidden(page, window, wait_until_idle):
    members = get_card_names(page.board_view.member_card_group)
    window.navigate_to_page(PageId.SEARCH)
    window.context.changes.update_index()
    wait_until_idle(window)
    window.navigate_to_page(PageId.THESES)
    wait_until_idle(window)
    assert page.board_view.content_widget.isVisible()
    assert get_card_names(page.board_view.member_card_group) == members != []


def test_import_files_merges_list_and_pdf_and_lists_unreadable_files(window, wait_until_idle, tmp_path):
    pdf_directory = tmp_path / "pdfs"
    pdf_directory.mkdir()
    shutil.copy(SAMPLE_PDF_PATH, pdf_directory)
    (pdf_directory / "broken.pdf").write_bytes(b"no PDF")
    (tmp_path / "photo.jpg").write_bytes(b"\xff\xd8")
    csv_text = (
        "Name;Titel;Betreuer;Prüfungstermin\nTiefenbacher, Rosa;Borkenkäfer;Zangerl, Hannes;25.03.2027\n"
    )
    (tmp_path / "list.csv").write_text(csv_text, encoding="cp1252")
    page = window.navigate_to_page(PageId.THESES)
    for _ in range(2):
        window.dispatch_dropped_files([pdf_directory, tmp_path / "photo.jpg", tmp_path / "list.csv"])
        wait_until_idle(window)
        QApplication.activeModalWidget().accept_button.click()
        wait_until_idle(window)
    (row,) = page.table.rows
    assert (row.saved_submission.period, row.saved_submission.submission.title) == ("2027S", "Borkenkäfer")
    assert "bark beetles" in row.saved_submission.submission.abstract
    assert len(page.board_view.suggestion_card_group.cards) == 5
    page.notice_banner.action_button.click()
    problems_dialog = QApplication.activeModalWidget()
    assert all(name in problems_dialog.problems_view.toPlainText() for name in ("broken.pdf", "photo.jpg"))
    problems_dialog.accept()


def test_swap_dialog_previews_pins_and_supports_undo(page, window, wait_until_idle):
    original_names = get_card_names(page.board_view.member_card_group)
    page.board_view.member_card_group.cards[0].assign_button.click()
    dialog = QApplication.activeModalWidget()
    dialog.search_edit.setText("roth ada")
    assert (dialog.effect_banner.text(), dialog.accept_button.isEnabled()) == (
        "Excluded: Supervises this thesis",
        False,
    )
    dialog.search_edit.setText("prohaska")
    assert not dialog.accept_button.isEnabled()
    dialog.search_edit.setText("wallner")
    assert "Fit of the board" in dialog.effect_banner.text()
    assert "Eva Wallner: " in dialog.effect_banner.text()
    wait_until_idle(window)
    assert dialog.preview_card_list.cards[0].name_label.text() == "Eva Wallner"
    dialog.accept_button.click()
    page.propose_button.click()
    wait_until_idle(window)
    assert get_card_names(page.board_view.member_card_group) == [original_names[1], "Eva Wallner"]
    assert page.board_view.member_card_group.cards[1].pin_button.isChecked()
    while len(page.board_actions.undo_stack) > 1:
        page.undo_button.click()
        wait_until_idle(window)
    assert get_card_names(page.board_view.member_card_group) == original_names
    page.board_actions.redo_change()
    wait_until_idle(window)
    assert get_card_names(page.board_view.member_card_group)[1] == "Eva Wallner"


def test_replace_member_promotes_substitute_and_allows_unblocking(page, window, wait_until_idle):
    (declined_name, remaining_name), substitute = (
        get_card_names(page.board_view.member_card_group),
        get_card_names(page.board_view.substitute_card_group)[0],
    )
    trigger_menu_item(
        page.board_view.create_card_menu(page.board_view.member_card_group.cards[0]), "Has declined"
    )
    wait_until_idle(window)
    assert get_card_names(page.board_view.member_card_group) == [remaining_name, substitute]
    trigger_menu_item(page.board_view.blocked_reviewers_button.menu(), f"Forget that {declined_name}")
    wait_until_idle(window)
    assert not boards.get_board(window.context.workspace.store, FIRST_ID).declined_keys


@pytest.fixture
def refill_gate(monkeypatch):
    """An event that blocks `fill_open_seats` until it is set."""
    gate, fill_open_seats = threading.Event(), board_services.fill_open_seats

    def fill_after_gate(*arguments):
        assert gate.wait(30)
        return fill_open_seats(*arguments)

    monkeypatch.setattr(board_services, "fill_open_seats", fill_after_gate)
    yield gate
    gate.set()


def test_replace_member_keeps_write_thread_free_and_edits_in_order(
    page, window, wait_until_idle, qtbot, refill_gate
):
    member_cards = page.board_view.member_card_group.cards
    expected = [
        get_card_names(page.board_view.member_card_group)[1],
        get_card_names(page.board_view.substitute_card_group)[0],
    ]
    trigger_menu_item(page.board_view.create_card_menu(member_cards[0]), "Has declined")
    page.board_view.confirm_button.click()
    write_results = []
    window.context.jobs.submit_write(lambda: "saved", write_results.append)
    qtbot.waitUntil(lambda: write_results == ["saved"])
    refill_gate.set()
    wait_until_idle(window)
    row = page.period_listing.rows[0]
    assert (list(row.member_names), row.saved_submission.board.state) == (expected, BoardState.CONFIRMED)
    assert len(page.board_actions.undo_stack) == 3


def test_flush_pending_edits_saves_actions_queued_behind_refill(page, window, qtbot, refill_gate):
    trigger_menu_item(
        page.board_view.create_card_menu(page.board_view.member_card_group.cards[0]), "Has declined"
    )
    page.board_actions.confirm_boards(["sample-02"])
    page.flush_pending_edits()
    store = window.context.workspace.store
    qtbot.waitUntil(lambda: boards.get_board(store, "sample-02").state == BoardState.CONFIRMED)
    assert boards.get_board(store, FIRST_ID).declined_keys


def test_confirm_button_selects_next_row_and_updates_workloads(page, window, wait_until_idle):
    page.board_view.confirm_button.click()
    wait_until_idle(window)
    assert page.board_view.submission_id == "sample-02"
    assert sum(workload.confirmed_seat_count for workload in page.workload_view.table.rows) == 2
    page.list_view.filter_combo_box.setCurrentIndex(page.list_view.filter_combo_box.findData("proposed"))
    assert len(page.table.rows) == 11
    page.list_view.search_edit.setText("HOELLER")
    page.confirm_all_button.click()
    wait_until_idle(window)
    confirmed_ids = [
        row.saved_submission.id
        for row in page.period_listing.rows
        if row.saved_submission.board.state == BoardState.CONFIRMED
    ]
    assert confirmed_ids == [FIRST_ID, "sample-03"]


def test_details_view_saves_dirty_fields_before_selection_changes(page, window, wait_until_idle, qtbot):
    page.tab_widget.setCurrentWidget(page.details_view)
    qtbot.keyClicks(page.details_view.text_edits["notes"], "<b>Embargo")
    page.details_view.line_edits["exam_date"].setText("31.02.2027")
    page.flush_pending_edits()
    assert "not saved" in page.details_view.error_banner.text()
    page.details_view.line_edits["exam_date"].setText("1.7.2027")
    page.table.select_rows("sample-02")
    wait_until_idle(window)
    first_saved, second_saved = submissions.list_submissions(window.context.workspace.store)[:2]
    assert (first_saved.notes, first_saved.submission.exam_date, second_saved.notes) == (
        "<b>Embargo",
        date(2027, 7, 1),
        "",
    )
    assert not page.details_view.text_edits["notes"].toPlainText()


def test_export_menu_writes_files_and_pins_members(page, window, wait_until_idle, stub_file_dialog, tmp_path):
    (output_directory := tmp_path / "out").mkdir()
    for text, path in (
        ("Proposal", "a.pdf"),
        ("Boards", "b.xlsx"),
        ("Shortlists", "c.csv"),
    ):
        stub_file_dialog(output_directory / path)
        trigger_menu_item(page.export_button.menu(), text)
        wait_until_idle(window)
    assert sorted(path.name for path in output_directory.iterdir()) == [
        "a.pdf",
        "b.xlsx",
        "c.csv",
    ]
    assert all(seat.pinned for row in page.table.rows for seat in row.saved_submission.board.members)


def test_delete_key_deletes_after_confirmation_and_selects_next_row(
    page, window, wait_until_idle, qtbot, handle_next_dialog
):
    page.table.setFocus()
    handle_next_dialog()
    qtbot.keyClick(page.table, Qt.Key.Key_Delete)
    wait_until_idle(window)
    assert submissions.get_submission(window.context.workspace.store, FIRST_ID) is None
    assert (len(page.table.rows), page.board_view.submission_id) == (11, "sample-02")


def test_confirm_button_rejects_board_with_manual_conflict(page, window, wait_until_idle):
    dialog = ManualConflictsDialog(window.context, page, other_person_name="Antonia Lindner")
    wait_until_idle(window)
    dialog.add_button.click()
    wait_until_idle(window)
    assert dialog.error_banner.text()
    dialog.reviewer_edit.setText(get_card_names(page.board_view.member_card_group)[0])
    dialog.add_button.click()
    wait_until_idle(window)
    assert (
        len(conflict_evidence.list_manual_conflicts(window.context.workspace.store))
        == len(dialog.table.rows)
        == 1
    )
    page.board_view.confirm_button.click()
    wait_until_idle(window)
    assert "Standing conflict with Antonia Lindner" in window.toast.text()
    assert page.table.rows[0].has_blocking_issue


def test_confirm_all_records_evidence_of_every_board(page, window, wait_until_idle):
    page.confirm_all_button.click()
    wait_until_idle(window)
    saved_submissions = submissions.list_submissions(window.context.workspace.store)
    confirmed_boards = [saved.board for saved in saved_submissions if saved.board.confirmed_on]
    assert len(confirmed_boards) > 1
    assert all(seat.explanation for board in confirmed_boards for seat in board.members)
