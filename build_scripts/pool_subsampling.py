"""Derive realistic pool variants from a corpus: small, undated, without abstracts, or with new reviewers."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
from scipy.cluster.vq import kmeans2

from ml_core.domain.records import PoolWork, Role
from ml_core.ranking import index_builder
from ml_core.ranking.array_utils import BoolArray
from ml_core.ranking.index.search_index import LinkRole, SearchIndex
from ml_core.ranking.learning.temporal_splits import TemporalSplit, create_temporal_split
from ml_core.services.workspace import Workspace

FULL_POOL_VARIANT = "whole"
COLD_START_VARIANT = "newcomers and papers"
_MAX_DEPARTMENT_COUNT = 16
_MAX_GROUP_COUNT = 8
# A department with fewer earlier works is not a pool of its own.
_MIN_DEPARTMENT_WORK_COUNT = 10
_FIELD_COUNT = 6
_GROUP_SIZE = 40
_ACTIVE_SUPERVISOR_YEARS = 10
_COLD_START_FRACTION = 0.15
_COLD_START_PAPER_COUNT = 3
_PROFILE_WORK_COUNT = 5
_PROFILE_KEYWORDS_PER_WORK = 2
_THESIS_TO_PAPER_PROBABILITY = 0.6
_PAPER_TO_THESIS_PROBABILITY = 0.2


def _reduce_to_title(pool_work: PoolWork) -> PoolWork:
    return replace(pool_work, work=replace(pool_work.work, abstract="", abstract_de="", keywords=()))


class PoolSubsampler:
    """Variants of the pool up to `cutoff_year`, with the later works up to `last_query_year` as queries."""

    def __init__(self, workspace: Workspace, cutoff_year: int, last_query_year: int) -> None:
        self._workspace, self._cutoff_year = workspace, cutoff_year
        self._index = index = workspace.ranker_manager.get_ranker().index
        self._generator = np.random.default_rng(cutoff_year)
        self._earlier_link_mask = index.years[index.link_documents] <= cutoff_year
        self._query_documents = np.flatnonzero((index.years > cutoff_year) & (index.years <= last_query_year))
        self._earlier_works = [
            pool_work
            for pool_work in workspace.store.iter_works()
            if (pool_work.work.year or 0) <= cutoff_year
        ]
        # The reviewers who have only a profile, or only a few papers, in the cold-start variant.
        self.cold_start_keys: set[int] = set()

    def _lookup_works(self, keys: Iterable[int]) -> Iterator[PoolWork]:
        """Yield the works with `keys`, half without keywords and second abstract, like pasted abstracts."""
        for pool_work in self._workspace.store.iter_works(keys):
            yield (
                replace(pool_work, work=replace(pool_work.work, keywords=(), abstract_de=""))
                if pool_work.key % 2
                else pool_work
            )

    def _sort_works_newest_first(self) -> list[PoolWork]:
        return sorted(self._earlier_works, key=lambda pool_work: -(pool_work.work.year or 0))

    def _create_filtered_split(
        self, link_mask: BoolArray, document_mask: BoolArray | None = None
    ) -> TemporalSplit:
        documents = self._query_documents
        if document_mask is not None:
            documents = documents[document_mask[documents]]
        return create_temporal_split(
            self._index, self._index.filter_links(link_mask), documents, self._lookup_works
        )

    def _create_reindexed_split(
        self, works: Iterable[PoolWork], profile_keys: Iterable[int] = ()
    ) -> TemporalSplit:
        """Index `works`, and give the reviewers in `profile_keys` a profile made of their latest titles."""
        works_by_reviewer: dict[int, list[PoolWork]] = defaultdict(list)
        for pool_work in self._sort_works_newest_first():
            for key, _ in pool_work.people:
                works_by_reviewer[key].append(pool_work)
        workspace = self._workspace
        reviewers = dict(workspace.store.get_reviewers())
        for key in profile_keys:
            works_by_reviewer[key].sort(key=lambda pool_work: dict(pool_work.people)[key] == Role.COMMITTEE)
            latest_works = [pool_work.work for pool_work in works_by_reviewer[key][:_PROFILE_WORK_COUNT]]
            profile = ". ".join(work.title for work in latest_works)
            keywords = tuple(
                keyword for work in latest_works for keyword in work.keywords[:_PROFILE_KEYWORDS_PER_WORK]
            )
            reviewers[key] = replace(
                reviewers[key], person=replace(reviewers[key].person, profile=profile, keywords=keywords)
            )
        earlier_index = index_builder.update_index(
            SearchIndex(), "", reviewers, works, workspace.encoder, workspace.ranker_manager.embedding_cache
        )
        return create_temporal_split(self._index, earlier_index, self._query_documents, self._lookup_works)

    def _find_active_supervisor_keys(self) -> list[int]:
        """Return the recent supervisors and last authors, which separates professors from their students."""
        index = self._index
        is_supervision = np.isin(index.link_roles, (LinkRole.SUPERVISOR, LinkRole.LAST_AUTHOR))
        is_recent = index.years[index.link_documents] > self._cutoff_year - _ACTIVE_SUPERVISOR_YEARS
        reviewer_indices = np.unique(
            index.link_reviewers[is_supervision & is_recent & self._earlier_link_mask]
        )
        keys: list[int] = index.reviewer_keys[reviewer_indices].tolist()
        return keys

    def iter_full_pool_splits(self) -> Iterator[TemporalSplit]:
        yield self._create_filtered_split(self._earlier_link_mask)

    def iter_single_department_splits(self) -> Iterator[TemporalSplit]:
        """Yield the largest departments or, if the corpus has none, random groups of supervisors."""
        index = self._index
        departments = index.document_departments
        if (departments >= 0).any():
            # The offset of 1 drops the documents whose department is unknown (-1).
            query_counts, earlier_counts = (
                np.bincount(departments[documents] + 1, minlength=len(index.department_names) + 1)[1:]
                for documents in (self._query_documents, index.years <= self._cutoff_year)
            )
            sizes = np.minimum(query_counts, earlier_counts) * (earlier_counts >= _MIN_DEPARTMENT_WORK_COUNT)
            for department in np.argsort(-sizes)[: min(_MAX_DEPARTMENT_COUNT, np.count_nonzero(sizes))]:
                document_mask = departments == department
                link_mask = self._earlier_link_mask & document_mask[index.link_documents]
                yield self._create_filtered_split(link_mask, document_mask)
        else:
            supervisor_keys = self._generator.permutation(self._find_active_supervisor_keys())
            for group in np.array_split(supervisor_keys, len(supervisor_keys) // _GROUP_SIZE)[
                :_MAX_GROUP_COUNT
            ]:
                is_in_group = np.isin(index.reviewer_keys[index.link_reviewers], group)
                yield self._create_filtered_split(self._earlier_link_mask & is_in_group)

    def iter_single_field_splits(self) -> Iterator[TemporalSplit]:
        """Yield topical clusters of the works: narrow institutes, in which everybody is close to a query."""
        index = self._index
        embeddings = index.embeddings[np.arange(index.document_count)]
        _, clusters = kmeans2(embeddings, _FIELD_COUNT, minit="++", rng=np.random.default_rng(0))
        for cluster in range(_FIELD_COUNT):
            document_mask = clusters == cluster
            link_mask = self._earlier_link_mask & document_mask[index.link_documents]
            if link_mask.any():
                yield self._create_filtered_split(link_mask, document_mask)

    def iter_undated_splits(self) -> Iterator[TemporalSplit]:
        earlier_index = self._index.filter_links(self._earlier_link_mask)
        undated_index = replace(earlier_index, years=np.zeros_like(earlier_index.years))
        yield create_temporal_split(self._index, undated_index, self._query_documents, self._lookup_works)

    def iter_title_only_splits(self) -> Iterator[TemporalSplit]:
        yield self._create_reindexed_split(map(_reduce_to_title, self._earlier_works))

    def iter_partial_abstract_splits(self) -> Iterator[TemporalSplit]:
        """Keep only the titles of half of the reviewers' works, as when some sources have no abstracts."""
        yield self._create_reindexed_split(
            _reduce_to_title(pool_work) if pool_work.people and pool_work.people[0][0] % 2 else pool_work
            for pool_work in self._earlier_works
        )

    def iter_profile_only_splits(self) -> Iterator[TemporalSplit]:
        yield self._create_reindexed_split([], self._find_active_supervisor_keys())

    def iter_cold_start_splits(self) -> Iterator[TemporalSplit]:
        """Simulate a synced university: only staff, some profiles, papers and theses, and new reviewers."""
        supervisor_keys = self._generator.permutation(self._find_active_supervisor_keys()).tolist()
        group_size = round(_COLD_START_FRACTION * len(supervisor_keys) / 2)
        remaining_paper_counts = dict.fromkeys(supervisor_keys[:group_size], _COLD_START_PAPER_COUNT)
        remaining_paper_counts |= dict.fromkeys(supervisor_keys[group_size : 2 * group_size], 0)
        self.cold_start_keys = set(remaining_paper_counts)
        has_theses = any(pool_work.work.kind == "thesis" for pool_work in self._earlier_works)
        staff_keys = set(self._index.reviewer_keys.tolist() if has_theses else supervisor_keys)
        works = []
        for pool_work in self._sort_works_newest_first():
            work = pool_work.work
            people = tuple(
                (key, role)
                for key, role in pool_work.people
                if key in staff_keys and remaining_paper_counts.get(key, 1)
            )
            new_reviewer_keys = [key for key, _ in people if key in remaining_paper_counts]
            for key in new_reviewer_keys:
                remaining_paper_counts[key] -= 1
            if work.kind == "thesis" and (
                new_reviewer_keys or self._generator.random() < _THESIS_TO_PAPER_PROBABILITY
            ):
                work = replace(work, kind="publication", department="")
                people = tuple((key, Role.AUTHOR) for key, _ in reversed(people))
            elif (
                work.kind == "publication"
                and people
                and not new_reviewer_keys
                and self._generator.random() < _PAPER_TO_THESIS_PROBABILITY
            ):
                work, people = replace(work, kind="thesis"), ((people[-1][0], Role.SUPERVISOR),)
            works.append(replace(pool_work, work=work, people=people))
        profile_keys = supervisor_keys[group_size : group_size + len(supervisor_keys) // 2]
        yield self._create_reindexed_split(works, profile_keys)


POOL_VARIANTS = {
    FULL_POOL_VARIANT: PoolSubsampler.iter_full_pool_splits,
    "one department": PoolSubsampler.iter_single_department_splits,
    "one field": PoolSubsampler.iter_single_field_splits,
    "no years": PoolSubsampler.iter_undated_splits,
    "titles only": PoolSubsampler.iter_title_only_splits,
    "some abstracts": PoolSubsampler.iter_partial_abstract_splits,
    "profiles only": PoolSubsampler.iter_profile_only_splits,
    COLD_START_VARIANT: PoolSubsampler.iter_cold_start_splits,
}
