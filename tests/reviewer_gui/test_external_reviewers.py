import shutil
from dataclasses import replace

from PySide6.QtCore import Qt

from ml_core.services.boards import propose_boards
from ml_core.services.search import load_sample_submissions
from ml_core.services.workspace import Workspace
from ml_core.sources.settings import EndpointSettings
from ml_core.store import boards, settings, submissions
from reviewer_gui.dialogs.external_reviewers import ExternalReviewersDialog
from reviewer_gui.navigator import PageId
from reviewer_gui.pages.theses.board_view import BoardView
from reviewer_gui.pages.theses.swap_dialog import SwapDialog
from reviewer_gui.widgets import Banner
from tests.support.mock_http_server import MockHttpServer

HEART_SAMPLE = load_sample_submissions()[0]
UNRELATED_ABSTRACT = (
    "Medieval monks copied liturgical chant into parchment manuscripts. The thesis compares the neumes, "
    "rubrics and marginal glosses of three Cistercian graduals, and dates their scribes by palaeography."
)


def test_advice_button_opens_dialog_that_shortlists_candidate(window, wait_until_idle):
    page = window.navigate_to_page(PageId.SEARCH)
    page.show_sample(replace(HEART_SAMPLE, title="Chant", abstract=UNRELATED_ABSTRACT, abstract_de=""))
    wait_until_idle(window)
    (banner,) = [banner for banner in page.results_view.findChildren(Banner) if "external" in banner.text()]
    banner.action_button.click()
    wait_until_idle(window)
    dialog = page.findChild(ExternalReviewersDialog)
    assert not dialog.search_button.isEnabled()
    card = dialog.card_list.cards[0]
    name = card.name_label.text()
    assert card.external_badge.text() == "External"
    card.choose_button.click()
    wait_until_idle(window)
    (entry,) = page.shortlist_panel.entries.values()
    assert (entry.reviewer.display_name, entry.reviewer.is_external) == (name, True)


def test_swap_dialog_puts_external_reviewer_on_board(demo, open_window, wait_until_idle):
    submissions.save_submission(demo.store, HEART_SAMPLE, "June")
    propose_boards(demo, "June")
    window = open_window(demo)
    page = window.navigate_to_page(PageId.THESES, HEART_SAMPLE.id)
    wait_until_idle(window)
    board_view = page.findChild(BoardView)
    replaced_member, other_member = board_view.seat_candidates.board_report.members
    board_view.open_swap_dialog(replaced_member)
    board_view.findChild(SwapDialog).external_search_button.click()
    wait_until_idle(window)
    card = board_view.findChild(ExternalReviewersDialog).card_list.cards[0]
    key = card.suggestion.reviewer.key
    card.choose_button.click()
    wait_until_idle(window)
    propose_boards(demo, "June")
    assert set(boards.get_board(demo.store, HEART_SAMPLE.id).member_keys) == {key, other_member.reviewer.key}


def test_dialog_sends_terms_only_on_click(
    indexed_demo, tmp_path, open_window, wait_until_idle, qtbot, request
):
    server = MockHttpServer()
    request.addfinalizer(server.close)
    server.routes["/works"] = {"results": []}
    workspace = Workspace(shutil.copytree(indexed_demo / "demo", tmp_path / "office"))
    request.addfinalizer(workspace.close)
    settings.save_settings(workspace.store, EndpointSettings(openalex=server.url, request_interval_seconds=0))
    window = open_window(workspace)
    page = window.navigate_to_page(PageId.SEARCH)
    page.show_sample(HEART_SAMPLE)
    wait_until_idle(window)
    page.results_view.external_search_button.click()
    wait_until_idle(window)
    dialog = page.findChild(ExternalReviewersDialog)
    assert "segmentation" in dialog.terms_edit.text()
    dialog.terms_edit.setText("radiology")
    qtbot.keyClick(dialog.terms_edit, Qt.Key.Key_Return)
    wait_until_idle(window)
    assert server.requests == []
    dialog.search_button.click()
    wait_until_idle(window)
    assert [request.query["search"] for request in server.find_requests("/works")] == ["radiology"]
    assert "found nothing" in dialog.notice_banner.text()
