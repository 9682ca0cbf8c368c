from dataclasses import replace
from datetime import date, time

import pytest

from ml_core.common.paths import SAMPLE_SUBMISSIONS_PATH
from ml_core.services.boards import confirm_boards, propose_boards
from ml_core.sources.files import read_submissions
from ml_core.store import submissions
from reviewer_gui.navigator import PageId
from reviewer_gui.pages.reviewers import leave_actions

DAY = date(date.today().year + 1, 6, 10)


@pytest.fixture
def confirmed(demo):
    """One saved thesis with a date and a confirmed board."""
    sample = replace(read_submissions(SAMPLE_SUBMISSIONS_PATH).rows[0], exam_date=DAY, exam_time=time(8))
    submissions.save_submission(demo.store, sample)
    propose_boards(demo, f"{DAY.year}S")
    assert confirm_boards(demo, [sample.id]).result.changes
    return submissions.require_submission(demo.store, sample.id)


def test_details_view_saves_time_reopens_board_and_offers_period(confirmed, window, demo, wait_until_idle):
    page = window.navigate_to_page(PageId.THESES)
    page.select_item(confirmed.id)
    wait_until_idle(window)
    view = page.details_view
    page.tab_widget.setCurrentWidget(view)
    view.line_edits["exam_time"].setText("25:00")
    view.flush_pending_edits()
    assert "is not a time" in view.error_banner.text()
    texts = {"exam_date": f"{DAY.year}-11-03", "exam_time": "9.30", "duration_minutes": "45", "room": "HS 1"}
    for field_name, text in texts.items():
        view.line_edits[field_name].setText(text)
    view.flush_pending_edits()
    wait_until_idle(window)
    assert "confirmed again" in view.rescheduling_banner.text()
    assert not view.error_banner.text()
    view.rescheduling_banner.action_button.click()
    wait_until_idle(window)
    saved = submissions.require_submission(demo.store, confirmed.id)
    thesis = saved.submission
    assert (thesis.exam_time, thesis.duration_minutes, thesis.room) == (time(9, 30), 45, "HS 1")
    assert (saved.period, saved.board.confirmed_on) == (f"{DAY.year}W", None)


def test_add_leave_lists_board_and_replaces_member(confirmed, window, demo, wait_until_idle):
    key = confirmed.board.member_keys[0]
    leave_actions.add_leave(window.context, window, demo.store.get_reviewers()[key], DAY, DAY)
    wait_until_idle(window)
    dialog = window.findChild(leave_actions.AffectedExaminationsDialog)
    assert dialog.replaceable_ids == [confirmed.id]
    dialog.accept_button.click()
    wait_until_idle(window)
    member_keys = submissions.require_submission(demo.store, confirmed.id).board.member_keys
    assert set(member_keys) == {confirmed.board.member_keys[1], confirmed.board.substitutes[0].reviewer_key}
