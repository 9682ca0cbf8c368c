from ml_core.domain.rules import BoardRules, DegreeRules, Duty
from ml_core.services.boards import propose_boards
from ml_core.services.search import load_sample_submissions
from ml_core.store import settings, submissions
from reviewer_gui.navigator import PageId


def test_propose_chairs_shows_marked_chair_and_can_be_undone(demo, open_window, wait_until_idle):
    for sample in load_sample_submissions()[:3]:
        submission_id = submissions.save_submission(demo.store, sample, "June").id
        submissions.update_submission(demo.store, submission_id, degree="Master")
    degree_rules = DegreeRules(requires_chair=True, member_duty=Duty.EXAMINATION, external_count=1)
    settings.save_settings(demo.store, BoardRules(master_rules=degree_rules))
    propose_boards(demo, "June")
    window = open_window(demo)
    people_view = window.navigate_to_page(PageId.REVIEWERS).people_view
    wait_until_idle(window)
    people_view.table.selectAll()
    wait_until_idle(window)
    people_view.multi_selection_panel.active_reviewer_buttons[3].click()
    wait_until_idle(window)
    page = window.navigate_to_page(PageId.THESES)
    wait_until_idle(window)
    board_view = page.board_view
    assert board_view.external_search_button.isVisible()
    page.board_actions.propose_chairs("June")
    wait_until_idle(window)
    chair_name = submissions.require_submission(demo.store, board_view.submission_id).chair_name
    assert chair_name and chair_name in board_view.roles_label.text()
    assert sum(workload.chair_count for workload in page.workload_view.table.rows) == 3
    page.board_actions.undo_change()
    wait_until_idle(window)
    assert not any(workload.chair_count for workload in page.workload_view.table.rows)
