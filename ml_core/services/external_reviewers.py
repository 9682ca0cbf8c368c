"""Find external reviewers for one submission, and add one to the pool."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from ml_core.boards.conflicts import ConflictDetector
from ml_core.common.errors import UserError
from ml_core.common.messages import Message
from ml_core.common.progress import ProgressCallback, ignore_progress
from ml_core.domain.person_names import get_name_tokens, normalize_name_loosely, parse_name
from ml_core.domain.query_limits import truncate_query
from ml_core.domain.records import RankingMode, Submission, Suggestion, Work
from ml_core.domain.reference_parsing import parse_reference
from ml_core.services.change_set import ChangeSet
from ml_core.services.external_candidates import CandidateCollector
from ml_core.services.search import DEFAULT_MAX_RESULTS, iter_rankings
from ml_core.services.workspace import Workspace
from ml_core.sources.settings import OPENALEX
from ml_core.store import outside_authors

if TYPE_CHECKING:
    from ml_core.ranking.ranker import Ranking

_SIMILAR_PUBLICATION_COUNT = 200
# The authors of a cited work are preselected like those of a work with this z-score.
_CITED_WORK_Z_SCORE = 4.0
# A shorter title may itself be a general term.
_MIN_IDENTIFYING_TITLE_WORD_COUNT = 4


@dataclass(frozen=True, slots=True)
class ExternalSearchResult:
    """The best candidates, in order. One who has no entry in the store has a negative reviewer key."""

    suggestions: tuple[Suggestion, ...] = ()
    # Candidates who would be among `suggestions`, but have a warning or an exclusion.
    conflicted_suggestions: tuple[Suggestion, ...] = ()
    notices: tuple[Message, ...] = ()
    # General terms for `search_openalex`. Nothing is sent until that is called.
    proposed_terms: tuple[str, ...] = ()
    # By reviewer key: the works from OpenAlex, each with the candidate's index in its authors.
    fetched_publications: dict[int, list[tuple[Work, int]]] = field(default_factory=dict)


def find_external_reviewers(
    workspace: Workspace,
    submission: Submission,
    progress: ProgressCallback = ignore_progress,
    *,
    max_results: int = DEFAULT_MAX_RESULTS,
    fetched_works: Sequence[Work] = (),
) -> ExternalSearchResult:
    """Rank the pool's external reviewers, its outside authors, and the authors whom `submission` cites.

    The authors of `fetched_works` are ranked with them. This uses no network and stores nothing.
    """
    import numpy as np

    from ml_core.ranking.candidate_ranker import build_candidate_ranker
    from ml_core.ranking.explanations import build_suggestions

    submission = truncate_query(submission)
    (pool_ranking,) = iter_rankings(workspace, [submission], progress=progress)
    if rejection_reason := pool_ranking.query.rejection_reason:
        return ExternalSearchResult(notices=(rejection_reason,))
    terms = _propose_terms(submission, pool_ranking)
    collector = _collect_candidates(workspace, pool_ranking, fetched_works)
    if not (candidates := collector.candidates):
        return ExternalSearchResult(proposed_terms=terms)
    store = outside_authors.CandidateStore(workspace.store, candidates)
    ranker = build_candidate_ranker(
        pool_ranking.ranker,
        store.get_reviewers(),
        list(candidates),
        outside_authors.list_author_links(store, candidates),
        collector.unsaved_works,
        store.iter_works,
        progress,
    )
    ranking = ranker.rank_reviewers(pool_ranking.query, np.array(list(candidates)), RankingMode.EXPERTISE)
    conflicts = ConflictDetector(store, fetched_works).find_conflicts(submission)
    independent_keys: list[int] = []
    conflicted_keys: list[int] = []
    for key in ranking.reviewer_keys.tolist():
        is_independent = all(conflict.is_information for conflict in conflicts.by_reviewer.get(key, ()))
        if len(independent_keys) < max_results:
            (independent_keys if is_independent else conflicted_keys).append(key)
    reviewers = {key: candidates[key] for key in (*independent_keys, *conflicted_keys[:max_results])}
    suggestions = [
        _add_identifying_snippet(suggestion, ranking)
        for suggestion in build_suggestions(ranking, reviewers, conflicts.by_reviewer)
    ]
    notices = list(conflicts.notices)
    if not submission.supervisors:
        notices.append(Message("No supervisor is given, so people close to the supervisor are not detected."))
    if not pool_ranking.ranker.index.is_encoded.all():
        notices.append(Message("The pool is still being indexed, so the order may improve."))
    return ExternalSearchResult(
        suggestions=tuple(suggestions[: len(independent_keys)]),
        conflicted_suggestions=tuple(suggestions[len(independent_keys) :]),
        notices=tuple(notices),
        proposed_terms=terms,
        fetched_publications={key: collector.list_publications(key, fetched_works) for key in reviewers},
    )


def find_external_reviewers_in_batch(
    workspace: Workspace, submissions: Sequence[Submission], max_results: int
) -> Iterator[ExternalSearchResult]:
    """Yield the result for each of `submissions`, with the blocks and dismissals of its saved copy."""
    from ml_core.boards.submission_matching import SubmissionMatcher

    for submission in map(SubmissionMatcher(workspace.store).resolve_submission, submissions):
        yield find_external_reviewers(workspace, submission, max_results=max_results)


def _collect_candidates(
    workspace: Workspace, pool_ranking: Ranking, fetched_works: Sequence[Work]
) -> CandidateCollector:
    from ml_core.ranking.candidate_ranker import find_cited_works, find_similar_publications

    ranker, query = pool_ranking.ranker, pool_ranking.query
    z_scores = find_similar_publications(ranker, query, _SIMILAR_PUBLICATION_COUNT)

    def select_unindexed_works(works: Iterable[Work]) -> list[Work]:
        """Return the `works` that the index lacks, and add the others to `z_scores`."""
        unindexed_works = []
        for work in works:
            indexed_keys = find_cited_works(ranker, (work.id, work.doi))
            for key in indexed_keys:
                z_scores[key] = max(z_scores.get(key, 0), _CITED_WORK_Z_SCORE)
            unindexed_works += [] if indexed_keys else [work]
        return unindexed_works

    new_works = select_unindexed_works(fetched_works)
    cited_works = select_unindexed_works(
        parse_reference(reference) or Work(id=reference) for reference in dict.fromkeys(query.references)
    )
    collector = CandidateCollector(workspace.store)
    collector.add_pool_authors(z_scores)
    collector.add_fetched_authors(new_works)
    collector.add_cited_authors(cited_works)
    return collector


def _add_identifying_snippet(suggestion: Suggestion, ranking: Ranking) -> Suggestion:
    """Name one work on a card that shows none, because the office does not know the person."""
    from ml_core.ranking.candidate_ranker import find_closest_work

    if (
        suggestion.evidence
        or suggestion.snippet
        or not (work := find_closest_work(ranking, suggestion.reviewer.key))
    ):
        return suggestion
    return replace(suggestion, snippet=f"{work.title} ({work.year})" if work.year else work.title)


def _propose_terms(submission: Submission, pool_ranking: Ranking) -> tuple[str, ...]:
    from ml_core.ranking.general_terms import select_general_terms

    names = (*submission.authors, *submission.supervisors, *submission.assistants, submission.chair)
    name_words = frozenset().union(*map(get_name_tokens, (*names, *submission.committee)))
    return tuple(select_general_terms(pool_ranking.query, pool_ranking.ranker.index, name_words))


def search_openalex(
    workspace: Workspace,
    submission: Submission,
    terms_text: str,
    progress: ProgressCallback = ignore_progress,
) -> ExternalSearchResult:
    """Send the terms in `terms_text` to OpenAlex, and rank the authors found with the local candidates.

    Raises `UserError`, before any request, in the demo or if the terms contain the title or a student's name.
    """
    from ml_core.sources.openalex_search import parse_search_terms, search_publications

    if workspace.is_demo:
        raise UserError("The demo pool contacts no service. The wider search works with your own pool.")
    terms = parse_search_terms(terms_text)
    if _identifies_submission(terms, submission):
        raise UserError("Nothing was sent: the terms contain the title or the student's name.")
    works = search_publications(workspace.store, terms, progress)
    result = find_external_reviewers(workspace, submission, progress, fetched_works=works)
    notices = () if works else (Message("OpenAlex found nothing. Try fewer or broader terms."),)
    return replace(result, notices=(*notices, *result.notices))


def _identifies_submission(terms: Sequence[str], submission: Submission) -> bool:
    from ml_core.german.lexicon import load_english_vocabulary

    words = set(normalize_name_loosely(" ".join(terms)).split())
    title_words = set(normalize_name_loosely(submission.title).split())
    # A family name such as Wood is also a subject, and is refused only together with the given name.
    family_keys = {parse_name(name).family_key for name in submission.authors} - load_english_vocabulary()
    return (
        (len(title_words) >= _MIN_IDENTIFYING_TITLE_WORD_COUNT and title_words <= words)
        or not words.isdisjoint({*family_keys, normalize_name_loosely(submission.student_id)})
        or any(tokens and tokens <= words for tokens in map(get_name_tokens, submission.authors))
    )


def add_external_reviewer(
    workspace: Workspace, search_result: ExternalSearchResult, suggestion: Suggestion
) -> ChangeSet[Suggestion]:
    """Add the candidate of `suggestion` to the pool, and return `suggestion` with the stored reviewer.

    Works from OpenAlex are stored with the candidate. The confidential references are not.
    """
    store, candidate = workspace.store, suggestion.reviewer
    publications = search_result.fetched_publications.get(candidate.key, [])
    if candidate.key in store.get_reviewer_snapshot().external_reviewers and not publications:
        return ChangeSet(suggestion)
    key = outside_authors.add_external_reviewer(store, candidate, publications, OPENALEX)
    return ChangeSet(replace(suggestion, reviewer=store.get_reviewers([key])[key]), pool_changed=True)
