"""Split a pool by time: earlier works form the index, and later ones are queries with known reviewers."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from ml_core.ranking.array_utils import BoolArray, IntArray
from ml_core.ranking.index.reference_matching import WorkLookup
from ml_core.ranking.index.search_index import LinkRole, SearchIndex
from ml_core.ranking.scoring import ScoringContext
from ml_core.ranking.similarity import Query
from ml_core.ranking.text.analyzer import AnalyzedText

# Fewer queries cannot distinguish two rankings.
MIN_QUERY_COUNT = 50
MAX_QUERY_COUNT = 500
_QUERY_FRACTION = 0.2
MIN_WORK_COUNT = round(MIN_QUERY_COUNT / _QUERY_FRACTION)
# If this fraction of a window is later than its first year, that year is dropped instead of being divided.
_MIN_LATER_YEAR_FRACTION = 0.7
# 2^64 divided by the golden ratio, as in Fibonacci hashing.
_SHUFFLE_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_SUPERVISOR_ROLES = (LinkRole.SUPERVISOR, LinkRole.LAST_AUTHOR)


@dataclass(frozen=True, eq=False)
class EvaluationQuery:
    """A held-out work, with its true reviewers as indices into the earlier index."""

    work_key: int
    query: Query
    supervisor_indices: IntArray
    committee_indices: IntArray


@dataclass(frozen=True, eq=False)
class TemporalSplit:
    """An index of earlier works, and the later works as queries."""

    scoring_context: ScoringContext
    evaluation_queries: list[EvaluationQuery]


def get_chronological_documents(index: SearchIndex) -> IntArray:
    """Return the documents that can be queries, oldest first.

    These are the supervised theses if there are `MIN_WORK_COUNT`, else the papers if there are, else both.
    """
    for roles in ((LinkRole.SUPERVISOR,), (LinkRole.LAST_AUTHOR,), _SUPERVISOR_ROLES):
        documents = np.unique(index.link_documents[np.isin(index.link_roles, roles)])
        if len(documents) >= MIN_WORK_COUNT:
            break
    # The order within a year is pseudo-random, because source files are often sorted by department.
    shuffle_keys = index.work_keys[documents].astype(np.uint64) * _SHUFFLE_MULTIPLIER
    return documents[np.lexsort((shuffle_keys, index.years[documents]))]


def iter_split_boundaries(index: SearchIndex) -> Iterator[tuple[BoolArray, IntArray]]:
    """Yield (mask of earlier links, query documents) for disjoint windows of works, newest first."""
    documents = get_chronological_documents(index)
    window_size = min(MAX_QUERY_COUNT, max(1, round(_QUERY_FRACTION * len(documents))))
    for end in range(len(documents), 2 * window_size - 1, -window_size):
        query_documents = documents[end - window_size : end]
        is_after_first_year = index.years[query_documents] > index.years[query_documents[0]]
        if is_after_first_year.mean() >= _MIN_LATER_YEAR_FRACTION:
            query_documents = query_documents[is_after_first_year]
        is_held_out = index.years > index.years[query_documents[0]]
        is_held_out[documents[end - len(query_documents) :]] = True
        yield ~is_held_out[index.link_documents], query_documents


def create_temporal_split(
    index: SearchIndex, earlier_index: SearchIndex, query_documents: IntArray, lookup_works: WorkLookup
) -> TemporalSplit:
    """Make a query of each of `query_documents`, in `index`, that has a reviewer in `earlier_index`."""
    query_keys = index.work_keys[query_documents].tolist()
    works = {pool_work.key: pool_work.work for pool_work in lookup_works(query_keys)}
    query_links = np.flatnonzero(np.isin(index.link_documents, query_documents))
    evaluation_queries = []
    for document, work_key in zip(query_documents.tolist(), query_keys, strict=True):
        links = query_links[index.link_documents[query_links] == document]
        reviewer_keys, roles = index.reviewer_keys[index.link_reviewers[links]], index.link_roles[links]
        supervisor_keys = reviewer_keys[np.isin(roles, _SUPERVISOR_ROLES)]
        supervisor_indices = earlier_index.find_reviewer_indices(supervisor_keys)
        committee_indices = earlier_index.find_reviewer_indices(reviewer_keys[roles == LinkRole.COMMITTEE])
        if (work := works.get(work_key)) and len(supervisor_indices) + len(committee_indices):
            query = Query(
                AnalyzedText.from_document(work),
                index.embeddings[document],
                references=work.references,
                supervisor_keys=tuple(supervisor_keys.tolist()),
                department=work.department,
            )
            evaluation_queries.append(EvaluationQuery(work_key, query, supervisor_indices, committee_indices))
    return TemporalSplit(ScoringContext(earlier_index, lookup_works), evaluation_queries)


def iter_temporal_splits(
    index: SearchIndex, lookup_works: WorkLookup, start: int, split_count: int
) -> Iterator[TemporalSplit]:
    """Yield up to `split_count` splits, newest first, after skipping the newest `start`."""
    for link_mask, query_documents in islice(iter_split_boundaries(index), start, start + split_count):
        yield create_temporal_split(index, index.filter_links(link_mask), query_documents, lookup_works)


def create_latest_split(index: SearchIndex, lookup_works: WorkLookup) -> TemporalSplit | None:
    """Return the split with the newest works, which is never used for training."""
    return next(iter_temporal_splits(index, lookup_works, 0, 1), None)
