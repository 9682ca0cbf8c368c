import gc
import weakref

import pytest

from ml_core.domain.rules import BoardRules
from ml_core.services import boards
from ml_core.services.seat_candidates import (
    MAX_SUGGESTION_COUNT,
    CandidateExplainer,
    list_seat_candidates,
    preview_swap,
)
from ml_core.services.settings import update_settings
from ml_core.store import reviewer_overrides

FIRST_ID = "sample-01"


def test_list_seat_candidates_suggests_only_for_incomplete_board(demo, period):
    assert len(list_seat_candidates(demo, FIRST_ID).suggestions) == MAX_SUGGESTION_COUNT
    boards.propose_boards(demo, period)
    assert list_seat_candidates(demo, FIRST_ID).suggestions == []
    assert list_seat_candidates(demo, "deleted") is None


def test_list_seat_candidates_does_not_keep_ranker_alive(demo, period):
    boards.propose_boards(demo, period)
    old_ranker = weakref.ref(demo.ranker_manager.get_ranker())
    seat_candidates = list_seat_candidates(demo, FIRST_ID)
    explainer = CandidateExplainer(demo, seat_candidates)
    candidate = seat_candidates.candidates[0]
    assert explainer.build_suggestions([candidate.reviewer.key])[0].fit == pytest.approx(
        candidate.fit, abs=0.01
    )
    explainer.release_ranking()
    boards.confirm_boards(demo, ["sample-02"])
    demo.refresh_index(adapt_weights=False)
    gc.collect()
    assert old_ranker() is None


def test_preview_swap_reports_fit_load_and_institute_rule(demo, period):
    boards.propose_boards(demo, period)
    reviewer_overrides.set_overrides(demo.store, demo.store.get_reviewers(), institute="One", capacity=0)
    update_settings(demo, BoardRules(require_other_institute=True))
    seat_candidates = list_seat_candidates(demo, FIRST_ID)
    replaced_member, remaining_member = seat_candidates.board_report.members
    candidate = seat_candidates.candidates[-1]
    preview = preview_swap(seat_candidates, candidate, replaced_member)
    assert preview.mean_fit_before == pytest.approx((replaced_member.fit + remaining_member.fit) / 2)
    assert preview.mean_fit_after == pytest.approx((candidate.fit + remaining_member.fit) / 2)
    assert preview.replaced_member_load.seat_count >= 1
    assert preview.new_member_load.is_at_limit
    assert preview.violates_institute_rule
