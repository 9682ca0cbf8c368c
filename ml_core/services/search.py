"""Rank reviewers for submissions and build the suggestions."""

import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import batched
from typing import TYPE_CHECKING, Protocol

from ml_core.boards.conflicts import ConflictDetector, SubmissionConflicts
from ml_core.common.errors import UserError
from ml_core.common.messages import Message
from ml_core.common.paths import SAMPLE_SUBMISSIONS_PATH
from ml_core.common.progress import ProgressCallback, ignore_progress
from ml_core.domain.records import (
    Conflict,
    FitLevel,
    RankingMode,
    Reviewer,
    SearchResult,
    Submission,
    Suggestion,
)
from ml_core.services.saved_copies import get_text_matcher
from ml_core.services.seat_loads import SeatLoadLookup
from ml_core.services.workspace import Workspace

if TYPE_CHECKING:
    from ml_core.ranking.ranker import Ranking

DEFAULT_METHOD = "default"
DEFAULT_MAX_RESULTS = 10
EXTERNAL_REVIEWER_ADVICE = Message("Nobody here fits this thesis well. Consider an external reviewer.")
_QUERY_BATCH_SIZE = 16


class ReviewerScorer(Protocol):
    """An alternative to the default ranker, such as a method of developer mode."""

    def score_reviewers(self, submission: Submission, /) -> Mapping[int, float]: ...


@dataclass(frozen=True, slots=True, kw_only=True)
class SearchOptions:
    """The size, order and filters of a search. An empty `faculty` or `unit` matches every reviewer."""

    max_results: int = DEFAULT_MAX_RESULTS
    ranking_mode: RankingMode = RankingMode.EXPERTISE
    faculty: str = ""
    unit: str = ""


@dataclass(frozen=True, slots=True)
class SearchResponse:
    """A search result with the data needed to display a shortlist. Dictionaries are by reviewer key."""

    # None if no ranking was requested.
    search_result: SearchResult | None = None
    shortlisted_reviewers: dict[int, Reviewer] = field(default_factory=dict)
    conflicts_by_reviewer: dict[int, tuple[Conflict, ...]] = field(default_factory=dict)
    dismissed_conflicts: dict[int, tuple[Conflict, ...]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class SearchFilterOptions:
    """The values offered by the search form and filters."""

    person_names: set[str]
    department_names: set[str]
    # Only units with an eligible reviewer. The key "" maps to all of them.
    units_by_faculty: dict[str, list[str]]


def load_filter_options(workspace: Workspace) -> SearchFilterOptions:
    """Return the names and units in the pool. Names include ineligible people, who may supervise."""
    reviewers = workspace.store.get_reviewers().values()
    units_by_faculty: dict[str, set[str]] = defaultdict(set)
    department_names: set[str] = set()
    for reviewer in reviewers:
        person = reviewer.person
        department_names.update((person.unit, person.institute, person.faculty))
        if reviewer.is_proposable:
            units_by_faculty[person.faculty].add(reviewer.unit)
            units_by_faculty[""].add(reviewer.unit)
    return SearchFilterOptions(
        person_names={reviewer.person.name for reviewer in reviewers},
        department_names=department_names | units_by_faculty[""],
        units_by_faculty={
            faculty: sorted(units_by_faculty[faculty] - {""}) for faculty in sorted(units_by_faculty)
        },
    )


def load_sample_submissions() -> list[Submission]:
    """Return the sample submissions of the demo pool."""
    from ml_core.sources.files import read_submissions

    return list(read_submissions(SAMPLE_SUBMISSIONS_PATH).rows)


def require_eligible_reviewers(workspace: Workspace) -> None:
    """Raise `UserError` if the pool has no eligible reviewer."""
    if not any(reviewer.eligible for reviewer in workspace.store.get_reviewers().values()):
        raise UserError(
            "The pool has no eligible reviewers yet. Run `import` or `sync` first, or try `--demo`."
        )


def require_search_text(submissions: Iterable[Submission]) -> None:
    """Raise `UserError` if none of `submissions` has a title or an abstract."""
    if not any(
        (submission.title + submission.abstract + submission.abstract_de).strip()
        for submission in submissions
    ):
        raise UserError("There is no title or abstract to search with.")


def suggest_reviewers(
    workspace: Workspace,
    submission: Submission,
    *,
    max_results: int = DEFAULT_MAX_RESULTS,
    ranking_mode: RankingMode = RankingMode.EXPERTISE,
    scorer: ReviewerScorer | None = None,
    faculty: str = "",
    unit: str = "",
) -> SearchResult:
    """Return the best reviewers for `submission` who have no excluding conflict."""
    options = SearchOptions(max_results=max_results, ranking_mode=ranking_mode, faculty=faculty, unit=unit)
    search_result, _ = next(_iter_search_results(workspace, [submission], options, scorer))
    return search_result


def suggest_reviewers_in_batch(
    workspace: Workspace,
    submissions: Sequence[Submission],
    options: SearchOptions,
    scorer: ReviewerScorer | None = None,
) -> Iterator[SearchResult]:
    """Yield the result for each of `submissions`, which were read from files.

    Each is matched to a saved submission by content, so that its blocks, dismissals and corrections apply.
    """
    from ml_core.boards.submission_matching import SubmissionMatcher

    matcher = SubmissionMatcher(workspace.store)
    resolved_submissions = [matcher.resolve_submission(submission) for submission in submissions]
    results = _iter_search_results(workspace, resolved_submissions, options, scorer)
    for submission, (search_result, _) in zip(resolved_submissions, results, strict=True):
        notices = (
            () if submission.supervisors else (Message("No supervisor is given, so none could be excluded."),)
        )
        yield replace(search_result, notices=(*search_result.notices, *notices))


def search_with_shortlist(
    workspace: Workspace,
    submission: Submission,
    shortlisted_keys: Iterable[int],
    options: SearchOptions | None,
    scorer: ReviewerScorer | None = None,
) -> SearchResponse:
    """Return the suggestions, conflicts and shortlisted reviewers. Skip ranking if `options` is None."""
    search_result = None
    if options is None:
        conflicts = ConflictDetector(workspace.store).find_conflicts(submission)
    else:
        search_result, conflicts = next(_iter_search_results(workspace, [submission], options, scorer))
    return SearchResponse(
        search_result,
        workspace.store.get_reviewers(shortlisted_keys),
        conflicts.by_reviewer,
        conflicts.dismissed_by_reviewer,
    )


def _iter_search_results(
    workspace: Workspace,
    submissions: Sequence[Submission],
    options: SearchOptions,
    scorer: ReviewerScorer | None,
) -> Iterator[tuple[SearchResult, SubmissionConflicts]]:
    detector = ConflictDetector(workspace.store)
    load_lookup = SeatLoadLookup(workspace.store)
    rankings = iter_rankings(workspace, submissions, options.ranking_mode, scorer=scorer)
    for submission, ranking in zip(submissions, rankings, strict=True):
        conflicts = detector.find_conflicts(submission)
        search_result = build_search_result(
            workspace,
            ranking,
            conflicts,
            max_results=options.max_results,
            faculty=options.faculty,
            unit=options.unit,
        )
        yield load_lookup.attach_loads(search_result, submission), conflicts


def rank_reviewers(
    workspace: Workspace,
    submission: Submission,
    ranking_mode: RankingMode = RankingMode.EXPERTISE,
    scorer: ReviewerScorer | None = None,
) -> Ranking:
    """Rank all eligible reviewers for `submission`, best first, ignoring conflicts."""
    return next(iter_rankings(workspace, [submission], ranking_mode, scorer=scorer))


def iter_rankings(
    workspace: Workspace,
    submissions: Sequence[Submission],
    ranking_mode: RankingMode = RankingMode.EXPERTISE,
    progress: ProgressCallback = ignore_progress,
    scorer: ReviewerScorer | None = None,
    *,
    excludes_own_seats: bool = True,
    scores_all: bool = False,
) -> Iterator[Ranking]:
    """Yield the ranking for each of `submissions`, encoding in batches and ranking in parallel.

    The text of a submission's own confirmed copy is always ignored. With `excludes_own_seats` its seats do
    not count as activity either, which costs one pass over the index for each confirmed submission.
    A caller that needs every reviewer's score passes `scores_all`, which computes them in parallel too.
    """
    import numpy as np

    from ml_core.ranking.thread_pool import map_queries

    ranker, store = workspace.ranker_manager.get_ranker(progress), workspace.store
    eligible_keys = np.array(store.get_reviewer_snapshot().eligible_keys, np.int64)
    text_matcher = get_text_matcher(workspace)
    # The expertise ranking must not depend on the supervisors.
    uses_supervisors = ranking_mode == RankingMode.PRACTICE

    def iter_ranking_tasks() -> Iterator[Callable[[], Ranking]]:
        for batch in batched(submissions, _QUERY_BATCH_SIZE, strict=False):
            supervisor_names = [submission.supervisors if uses_supervisors else () for submission in batch]
            supervisor_keys = [
                tuple(key for name in names for key in store.find_reviewer_keys(name))
                for names in supervisor_names
            ]
            for submission, text_query in zip(
                batch, ranker.build_queries(batch, supervisor_keys), strict=True
            ):
                query = replace(text_query, copy_ids=tuple(text_matcher.find_matching_ids(submission)))
                query_ranker = ranker.exclude_own_documents(query) if excludes_own_seats else ranker
                query_ranker.resolve_references(query)
                external_scores = scorer.score_reviewers(submission) if scorer else None
                yield partial(
                    query_ranker.rank_reviewers,
                    query,
                    eligible_keys,
                    ranking_mode,
                    external_scores,
                    scores_all=scores_all,
                )

    for completed_count, ranking in enumerate(map_queries(operator.call, iter_ranking_tasks())):
        progress(Message("Ranking reviewers"), completed_count, len(submissions))
        yield ranking
        ranking.release_features()


def build_suggestions(
    workspace: Workspace,
    ranking: Ranking,
    reviewer_keys: Iterable[int],
    conflicts: SubmissionConflicts | None = None,
) -> list[Suggestion]:
    """Return a suggestion for each of `reviewer_keys`, in order. Removed reviewers are skipped."""
    from ml_core.ranking import explanations

    requested_keys = [int(key) for key in reviewer_keys]
    reviewers_by_requested_key = workspace.store.get_reviewers(requested_keys)
    # The key of a merged entry differs from the key of its reviewer.
    reviewers = {
        reviewer.key: reviewer for key in requested_keys if (reviewer := reviewers_by_requested_key.get(key))
    }
    return explanations.build_suggestions(ranking, reviewers, conflicts.by_reviewer if conflicts else {})


def build_search_result(
    workspace: Workspace,
    ranking: Ranking,
    conflicts: SubmissionConflicts,
    *,
    max_results: int = DEFAULT_MAX_RESULTS,
    faculty: str = "",
    unit: str = "",
) -> SearchResult:
    """Return the top `max_results` suggestions of `ranking`, and the excluded reviewers ranked among them."""
    if rejection_reason := ranking.query.rejection_reason:
        return SearchResult(suggestions=(), notices=(rejection_reason,), is_rejected=True)
    exclusions, reviewers = conflicts.exclusions, workspace.store.get_reviewer_snapshot().reviewers
    filtered_keys = (
        key
        for key in ranking.iter_reviewer_keys()
        if key in reviewers
        and not reviewers[key].is_external
        and faculty in ("", reviewers[key].person.faculty)
        and unit in ("", reviewers[key].unit, reviewers[key].person.institute)
    )
    suggested_keys: list[int] = []
    excluded_keys: list[int] = []
    # Reading one key too many could score all reviewers.
    while len(suggested_keys) < max_results and (key := next(filtered_keys, None)) is not None:
        (excluded_keys if key in exclusions else suggested_keys).append(key)
    all_suggestions = build_suggestions(workspace, ranking, [*suggested_keys, *excluded_keys], conflicts)
    suggestions = tuple(all_suggestions[: len(suggested_keys)])
    return SearchResult(
        suggestions=suggestions,
        excluded_suggestions=tuple(all_suggestions[len(suggested_keys) :]),
        notices=(*conflicts.notices, *_collect_search_warnings(ranking, suggestions)),
    )


def _collect_search_warnings(ranking: Ranking, suggestions: Sequence[Suggestion]) -> Iterator[Message]:
    from ml_core.ranking.fit_score import MIN_DISTINCT_WORD_COUNT

    if not ranking.ranker.index.is_encoded.all():
        yield Message("The pool is still being indexed, so the order may improve.")
    if len(ranking.query.stems) < MIN_DISTINCT_WORD_COUNT:
        yield Message("The text is too short to judge the fit. Add the abstract.")
    elif suggestions and all(suggestion.fit_level == FitLevel.WEAK for suggestion in suggestions):
        yield EXTERNAL_REVIEWER_ADVICE
