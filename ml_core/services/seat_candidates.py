"""List the candidates for a seat on one board, and preview the effect of a swap."""

from dataclasses import dataclass
from itertools import islice
from statistics import fmean
from typing import TYPE_CHECKING

from ml_core.boards.validation import BoardReport, BoardValidator
from ml_core.common.messages import Message
from ml_core.domain.board import BoardState
from ml_core.domain.fit_levels import FIT_DECIMALS
from ml_core.domain.quotas import BoardQuota, get_board_quota
from ml_core.domain.records import Conflict, Reviewer, Suggestion
from ml_core.domain.rules import BoardRules, get_supervisor_institutes
from ml_core.services.boards import build_board_report, iter_board_rankings
from ml_core.services.search import build_suggestions
from ml_core.services.workspace import Workspace
from ml_core.store import submissions

if TYPE_CHECKING:
    from ml_core.ranking.ranker import Ranking

MAX_SUGGESTION_COUNT = 5
# Fits are displayed with this precision, so a smaller difference does not make a stored fit stale.


@dataclass(frozen=True, slots=True)
class ReviewerLoad:
    """The number of seats that `reviewer` holds in a period, and the limit."""

    reviewer: Reviewer
    seat_count: int
    seat_limit: int

    @property
    def is_at_limit(self) -> bool:
        return self.seat_count >= self.seat_limit


@dataclass(frozen=True, slots=True)
class SeatCandidate(ReviewerLoad):
    """An eligible reviewer who is not on the board."""

    fit: float
    conflicts: tuple[Conflict, ...]
    is_shortlisted: bool

    @property
    def is_excluded(self) -> bool:
        return any(conflict.is_exclusion for conflict in self.conflicts)


@dataclass(frozen=True, slots=True, kw_only=True)
class SeatCandidates:
    """One board and its candidates. It references no `Ranking`, which would keep the whole index alive."""

    board_report: BoardReport
    # Shortlisted reviewers first, then the others by rank.
    candidates: list[SeatCandidate]
    # The best candidates other than the substitutes. Empty unless the board is incomplete.
    suggestions: list[Suggestion]
    blocked_or_declined_reviewers: list[Reviewer]
    rules: BoardRules
    supervisor_institutes: set[str]
    quota: BoardQuota
    # The stored fits differ from those in `board_report`, because the text or the pool has changed.
    has_stale_fits: bool

    @property
    def required_seat_count(self) -> int:
        return self.rules.get_seat_count(self.board_report.saved_submission.submission.degree)

    @property
    def has_empty_seat(self) -> bool:
        return len(self.board_report.members) < self.required_seat_count

    @property
    def lacks_external_member(self) -> bool:
        members = (member.reviewer.person for member in self.board_report.members)
        return self.quota.count_missing_externals(members) > 0

    def get_load(self, reviewer: Reviewer) -> ReviewerLoad:
        seat_count = self.board_report.seat_counts.get(reviewer.key, 0)
        return ReviewerLoad(reviewer, seat_count, self.rules.get_seat_limit(reviewer.person))


@dataclass(frozen=True, slots=True, kw_only=True)
class SwapPreview:
    """The effect of assigning a seat. Loads are those before the swap."""

    # None if the board has no members.
    mean_fit_before: float | None
    mean_fit_after: float
    new_member_load: ReviewerLoad
    replaced_member_load: ReviewerLoad | None
    violates_institute_rule: bool
    quota_violations: tuple[Message, ...] = ()


class CandidateExplainer:
    """Builds the suggestions of single candidates. It caches a `Ranking` until `release_ranking`."""

    def __init__(self, workspace: Workspace, seat_candidates: SeatCandidates) -> None:
        self._workspace = workspace
        self._report, self._rules = seat_candidates.board_report, seat_candidates.rules
        self._ranking: Ranking | None = None

    def build_suggestions(self, reviewer_keys: list[int]) -> list[Suggestion]:
        """Return the suggestions for `reviewer_keys`. The first call ranks the submission."""
        ranking = self._ranking
        if ranking is None:
            (ranking,) = iter_board_rankings(self._workspace, [self._report.saved_submission], self._rules)
            self._ranking = ranking
        return build_suggestions(self._workspace, ranking, reviewer_keys, self._report.conflicts)

    def release_ranking(self) -> None:
        self._ranking = None


def list_seat_candidates(workspace: Workspace, submission_id: str) -> SeatCandidates | None:
    """Rank and validate the submission `submission_id`. Return None if it has been deleted."""
    saved = submissions.get_submission(workspace.store, submission_id)
    if saved is None:
        return None
    validator = BoardValidator.from_period(workspace.store, saved.period)
    board, rules, reviewers = saved.board, validator.rules, validator.reviewers
    conflicts = validator.conflict_detector.find_conflicts(saved.submission)
    (ranking,) = iter_board_rankings(workspace, [saved], rules)
    fits = dict(zip(ranking.reviewer_keys.tolist(), ranking.fit_scores.tolist(), strict=True))
    shortlist, member_keys = submissions.get_shortlist(workspace.store, submission_id), board.member_keys
    candidates = [
        SeatCandidate(
            reviewer,
            validator.seat_counts.get(key, 0),
            rules.get_seat_limit(reviewer.person),
            fits[key],
            conflicts.by_reviewer.get(key, ()),
            key in shortlist,
        )
        for key in shortlist | fits
        if key in fits and key not in member_keys and (reviewer := reviewers.get(key))
    ]
    report = build_board_report(workspace, validator, saved, ranking, conflicts)
    substitute_keys = {substitute.reviewer.key for substitute in report.substitutes}
    available_keys = (
        candidate.reviewer.key
        for candidate in candidates
        if not candidate.is_excluded
        and candidate.reviewer.key not in substitute_keys
        and (candidate.is_shortlisted or not candidate.reviewer.is_external)
    )
    needs_suggestions = (report.unfilled_seats_message or board.state == BoardState.OPEN) and bool(
        ranking.query.stems
    )
    suggested_keys = islice(available_keys, MAX_SUGGESTION_COUNT if needs_suggestions else 0)
    stored_fits = {seat.reviewer_key: seat.fit for seat in board.seats}
    return SeatCandidates(
        board_report=report,
        candidates=candidates,
        suggestions=build_suggestions(workspace, ranking, suggested_keys, conflicts),
        blocked_or_declined_reviewers=[
            reviewers[key] for key in sorted(board.blocked_keys | board.declined_keys) if key in reviewers
        ],
        rules=rules,
        supervisor_institutes=get_supervisor_institutes(
            saved.submission, conflicts.supervisor_keys, reviewers
        ),
        quota=get_board_quota(rules, saved.submission.degree, conflicts.supervisor_keys, reviewers),
        has_stale_fits=any(
            round(stored_fits.get(suggestion.reviewer.key, suggestion.fit), FIT_DECIMALS)
            != round(suggestion.fit, FIT_DECIMALS)
            for suggestion in (*report.members, *report.substitutes)
        ),
    )


def preview_swap(
    seat_candidates: SeatCandidates,
    new_member: SeatCandidate | Suggestion,
    replaced_member: Suggestion | None,
) -> SwapPreview:
    """Return the effect of giving `new_member` the seat of `replaced_member`, or an empty seat."""
    members = seat_candidates.board_report.members
    replaced_key = replaced_member.reviewer.key if replaced_member else None
    new_members: list[SeatCandidate | Suggestion] = [new_member]
    new_members += [member for member in members if member.reviewer.key != replaced_key]
    is_complete = len(new_members) >= seat_candidates.required_seat_count
    satisfies_institute_rule = seat_candidates.rules.satisfies_institute_rule(
        (member.reviewer.person for member in new_members), seat_candidates.supervisor_institutes
    )
    quota_violations = seat_candidates.quota.list_violations(
        [member.reviewer.person for member in new_members]
    )
    return SwapPreview(
        mean_fit_before=fmean(member.fit for member in members) if members else None,
        mean_fit_after=fmean(member.fit for member in new_members),
        new_member_load=seat_candidates.get_load(new_member.reviewer),
        replaced_member_load=seat_candidates.get_load(replaced_member.reviewer) if replaced_member else None,
        violates_institute_rule=is_complete and not satisfies_institute_rule,
        quota_violations=tuple(quota_violations) if is_complete else (),
    )
