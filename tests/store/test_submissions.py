from contextlib import closing
from dataclasses import replace
from datetime import date

import pytest

from ml_core.common.errors import UserError
from ml_core.common.messages import Message
from ml_core.domain.board import Board, SavedSubmission, Seat
from ml_core.domain.exam_periods import get_exam_period
from ml_core.domain.records import Person, Role, Submission, Work
from ml_core.store import Store, boards, duplicate_people, reviewer_overrides, secure_delete, submissions

ADA, BEN, BEN_DUPLICATE, CLEO = 1, 2, 3, 4


@pytest.fixture
def submission(store):
    store.add_records([Person(name=name) for name in ("Ada Roth", "Ben Falk", "B. Falk", "Cleo Wu")], "staff")
    fields = {"title": "“A”\n'B'", "supervisors": ("Ada Roth",), "exam_date": date(2027, 2, 28)}
    return submissions.save_submission(store, Submission(**fields))


def test_list_submissions_returns_saved_data_after_reopening(store, submission):
    reason = Message("{first} {second}", first=Message("Weak fit"), second="{x}")
    board = Board(
        members=(Seat(BEN, 0.5, True),), blocked_keys=frozenset({CLEO}), unfilled_seat_reason=reason
    )
    boards.save_boards(store, {submission.id: board})
    submissions.set_shortlist(store, submission.id, {CLEO: "ask first", BEN: ""})
    submissions.update_submission(store, submission.id, notes="Embargo")
    with closing(Store(store.data_directory)) as reopened_store:
        expected = SavedSubmission(submission=submission, period="2026W", notes="Embargo", board=board)
        assert submissions.list_submissions(reopened_store) == [expected]
        assert list(submissions.get_shortlist(reopened_store, submission.id).items()) == [
            (CLEO, "ask first"),
            (BEN, ""),
        ]


@pytest.mark.parametrize(("month", "expected"), [(2, "2026W"), (3, "2027S"), (9, "2027S"), (10, "2027W")])
def test_get_exam_period_returns_semester_of_month(month, expected):
    assert get_exam_period(date(2027, month, 1)) == expected


def test_deleted_submission_rejects_updates_and_id_is_not_reused(store, submission):
    secure_delete.securely_delete_submissions(store, [submission.id])
    with pytest.raises(UserError, match="deleted"):
        submissions.update_submission(store, submission.id, notes="late")
    assert submissions.save_submission(store, Submission()).id != submission.id


def test_iter_confirmed_works_yields_only_confirmed_boards(store, submission):
    revision = store.get_revision()
    boards.save_boards(store, {submission.id: Board(members=(Seat(BEN),))})
    submissions.update_submission(store, submission.id, title="New")
    assert (store.get_revision(), list(submissions.iter_confirmed_works(store))) == (revision, [])
    boards.save_boards(store, {submission.id: Board(members=(Seat(BEN),), confirmed_on=date(2027, 1, 2))})
    (work,) = submissions.iter_confirmed_works(store)
    assert (work.confidential, work.people) == (True, ((ADA, Role.SUPERVISOR), (BEN, Role.COMMITTEE)))
    assert list(submissions.iter_confirmed_works(store, [work.key])) == [work]
    assert store.get_revision() != revision
    assert not list(store.iter_works())


def test_lookup_works_returns_both_kinds_and_skips_unknown_keys(store, submission):
    store.add_records([Work(title="Public", supervisors=("Ada Roth",))], "works.csv")
    boards.save_boards(store, {submission.id: Board(members=(Seat(BEN),), confirmed_on=date(2027, 1, 2))})
    (public_work,), (confirmed_work,) = store.iter_works(), submissions.iter_confirmed_works(store)
    keys = [confirmed_work.key, 999, public_work.key]
    assert list(submissions.lookup_works(store, keys)) == [public_work, confirmed_work]
    assert list(submissions.lookup_works(store, [public_work.key])) == [public_work]
    assert (public_work.confidential, confirmed_work.confidential) == (False, True)


def test_get_board_and_shortlist_follow_merge_and_unmerge(store, submission):
    boards.save_boards(
        store, {submission.id: Board(members=(Seat(BEN_DUPLICATE),), declined_keys=frozenset({CLEO}))}
    )
    submissions.set_shortlist(store, submission.id, {BEN_DUPLICATE: "note"})
    duplicate_people.merge_people(store, BEN, BEN_DUPLICATE)
    board = boards.get_board(store, submission.id)
    assert (board.member_keys, boards.count_seats_per_reviewer(store, "2026W")) == ((BEN,), {BEN: 1})
    boards.save_boards(store, {submission.id: replace(board, substitutes=(Seat(ADA),))})
    submissions.set_shortlist(
        store, submission.id, submissions.get_shortlist(store, submission.id) | {ADA: ""}
    )
    duplicate_people.unmerge_person(store, BEN_DUPLICATE)
    assert boards.get_board(store, submission.id).member_keys == (BEN_DUPLICATE,)
    assert submissions.get_shortlist(store, submission.id) == {BEN_DUPLICATE: "note", ADA: ""}


def test_get_board_omits_removed_reviewer_and_keeps_block_after_restore(store, submission):
    boards.save_boards(store, {submission.id: Board(members=(Seat(BEN),), blocked_keys=frozenset({CLEO}))})
    reviewer_overrides.set_reviewers_removed(store, [BEN, CLEO], True)
    assert boards.get_board(store, submission.id) == Board()
    boards.save_boards(store, {submission.id: Board(members=(Seat(BEN_DUPLICATE),))})
    reviewer_overrides.set_reviewers_removed(store, [BEN, CLEO], False)
    assert boards.get_board(store, submission.id) == Board(
        members=(Seat(BEN_DUPLICATE),), blocked_keys=frozenset({CLEO})
    )
