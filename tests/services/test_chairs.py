from collections import Counter
from datetime import date, time

import pytest

from ml_core.common.errors import UserError
from ml_core.domain.board import BoardState
from ml_core.domain.rules import BoardRules, DegreeRules
from ml_core.services.board_edits import undo_board_changes
from ml_core.services.boards import confirm_boards, propose_boards, validate_boards
from ml_core.services.chairs import propose_chairs, set_may_chair
from ml_core.services.leave import replace_reviewer
from ml_core.services.period_listing import load_period_listing
from ml_core.services.seat_candidates import list_seat_candidates
from ml_core.store import reviewer_overrides, settings, submissions

DAY = date(2027, 6, 21)


def save_rules(workspace, seat_count=2, **values):
    degree_rules = DegreeRules(**values)
    settings.save_settings(workspace.store, BoardRules(master_seats=seat_count, master_rules=degree_rules))


@pytest.fixture
def ids(demo, period):
    """The ids of the period's theses, all master's theses, in two rooms from 09:00 on."""
    ids = [saved.id for saved in submissions.list_submissions(demo.store, period)]
    for index, id_ in enumerate(ids):
        submissions.update_submission(
            demo.store,
            id_,
            degree="Master",
            exam_date=DAY,
            exam_time=time(9 + index // 2),
            room="AB"[index % 2],
        )
    return ids


def test_propose_boards_assigns_free_marked_chairs_and_keeps_given_one(demo, period, ids):
    store = demo.store
    save_rules(demo, requires_chair=True)
    with pytest.raises(UserError, match="Nobody may chair"):
        propose_chairs(demo, period)
    # People from different groups, so that each thesis has a chair without a conflict.
    eligible_keys = [key for key, reviewer in store.get_reviewers().items() if reviewer.eligible]
    absent_key, *chair_keys = eligible_keys[:: len(eligible_keys) // 5][:5]
    set_may_chair(demo, [absent_key, *chair_keys], True)
    reviewer_overrides.add_leave(store, absent_key, DAY, DAY)
    submissions.update_submission(store, ids[0], chair="Zeno Gast")
    changes = propose_boards(demo, period).result
    given, *others = submissions.list_submissions(store, period)
    assert (given.chair_name, given.board.chair_key) == ("Zeno Gast", None)
    loads = Counter(saved.board.chair_key for saved in others)
    assert set(loads) == set(chair_keys) and sorted(loads.values()) == [2, 3, 3, 3]
    workloads = load_period_listing(demo, period).workloads
    assert {load.reviewer.key: load.chair_count for load in workloads if load.chair_count} == loads
    for saved in others:
        chair_key, exam_time = saved.board.chair_key, saved.submission.exam_time
        simultaneous = [other for other in (given, *others) if other.submission.exam_time == exam_time]
        assert all(chair_key not in other.board.member_keys for other in simultaneous)
        assert [other.board.chair_key for other in simultaneous].count(chair_key) == 1
    conflicts = list_seat_candidates(demo, ids[1]).board_report.conflicts
    assert conflicts.exclusions[others[0].board.chair_key].kind == "chair"
    undo_board_changes(demo, changes)
    assert not any(saved.board.chair_key for saved in submissions.list_submissions(store, period))


def test_propose_chairs_replaces_chair_of_confirmed_board_only_if_unavailable(demo, period, ids):
    store = demo.store
    save_rules(demo, 0, requires_chair=True)
    confirm_boards(demo, ids[:1])
    set_may_chair(
        demo, [key for key, reviewer in store.get_reviewers().items() if reviewer.eligible][:5], True
    )
    assert propose_chairs(demo, period).result.missing_count == 0
    board = submissions.require_submission(store, ids[0]).board
    assert board.confirmed_on and board.chair_key
    assert ids[0] not in propose_chairs(demo, period).result.changes
    reviewer_overrides.add_leave(store, board.chair_key, DAY, DAY)
    _, new_board = propose_chairs(demo, period).result.changes[ids[0]]
    assert new_board.confirmed_on and new_board.chair_key not in (None, board.chair_key)


def test_replace_reviewer_proposes_new_chair_for_one_on_leave(demo, period, ids):
    store = demo.store
    save_rules(demo, 0, requires_chair=True)
    set_may_chair(demo, list(store.get_reviewers()), True)
    _, board = propose_chairs(demo, period).result.changes[ids[0]]
    reviewer_overrides.add_leave(store, board.chair_key, DAY, DAY)
    (issue,) = validate_boards(store, [submissions.require_submission(store, ids[0])])[ids[0]]
    assert issue.is_blocking and "On leave" in str(issue.message)
    changes = replace_reviewer(demo, board.chair_key, ids[:1]).result.changes
    assert submissions.require_submission(store, ids[0]).board.chair_key not in (None, board.chair_key)
    undo_board_changes(demo, changes)
    assert submissions.require_submission(store, ids[0]).board == board


def test_confirm_boards_accepts_thesis_without_seats(demo, period, ids):
    save_rules(demo, 0)
    submissions.update_submission(demo.store, ids[0], abstract="", abstract_de="")
    propose_boards(demo, period)
    saved = submissions.require_submission(demo.store, ids[0])
    assert not saved.board.seats
    assert validate_boards(demo.store, [saved]) == {ids[0]: ()}
    assert not list_seat_candidates(demo, ids[0]).suggestions
    confirm_boards(demo, ids[:1])
    assert submissions.require_submission(demo.store, ids[0]).board.state == BoardState.CONFIRMED


def test_propose_boards_reserves_external_seat_and_meets_faculty_quota(demo, period, ids):
    store = demo.store
    keys = sorted(store.get_reviewers())
    for remainder in range(4):
        reviewer_overrides.set_overrides(store, keys[remainder::4], faculty=f"Faculty {remainder}")
    save_rules(demo, 4, external_count=1, other_faculty_count=3)
    propose_boards(demo, period)
    for id_ in ids[:4]:
        candidates = list_seat_candidates(demo, id_)
        report, reviewers = candidates.board_report, store.get_reviewers()
        faculties = {reviewers[key].person.faculty for key in report.conflicts.supervisor_keys}
        assert len(report.members) == 3 and candidates.lacks_external_member
        assert sum(member.reviewer.person.faculty not in faculties for member in report.members) >= 2
        assert "kept for an external reviewer" in str(report.unfilled_seats_message)
    assert set(confirm_boards(demo, ids[:1]).result.blocking_messages) == {ids[0]}


def test_propose_boards_explains_empty_seat_if_faculties_are_equal(demo, period, ids):
    reviewer_overrides.set_overrides(demo.store, list(demo.store.get_reviewers()), faculty="Informatics")
    propose_boards(demo, period)
    save_rules(demo, other_faculty_count=1)
    issues = validate_boards(demo.store, [submissions.require_submission(demo.store, ids[0])])[ids[0]]
    assert "One member must come from another faculty or institution." in [
        str(issue.message) for issue in issues
    ]
    propose_boards(demo, period)
    board = submissions.require_submission(demo.store, ids[0]).board
    assert len(board.members) == 1 and "another faculty, and nobody" in str(board.unfilled_seat_reason)
