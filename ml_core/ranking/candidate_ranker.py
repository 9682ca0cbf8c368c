"""Build a temporary ranker for people who are not in the search index.

Indexing every outside author would multiply the time and memory of each search. The temporary index holds the
candidates' works and a sample of the pool, which keeps the term statistics and the fit on the pool's scale.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ml_core.common.progress import ProgressCallback
from ml_core.domain.records import PoolWork, Reviewer, Work
from ml_core.ranking.array_utils import FloatArray, HashArray
from ml_core.ranking.encoding.embedding_cache import EmbeddingCache
from ml_core.ranking.index.reference_matching import WorkLookup, resolve_references
from ml_core.ranking.index.search_index import DocumentKind, LinkRole, SearchIndex, sort_links
from ml_core.ranking.index_builder import update_index
from ml_core.ranking.ranker import Ranker, Ranking
from ml_core.ranking.similarity import Query

_MAX_BACKGROUND_DOCUMENT_COUNT = 3000


class _NullEmbeddingCache(EmbeddingCache):
    """Stores nothing: the works that were found for a thesis reveal its topic and its references."""

    def read_embeddings(self, keys: HashArray, embedding_dimension: int) -> Iterator[tuple[int, FloatArray]]:
        return iter(())

    def write_embeddings(self, keys: HashArray, embeddings: Iterable[FloatArray]) -> None:
        pass


def find_similar_publications(ranker: Ranker, query: Query, max_count: int) -> dict[int, float]:
    """Return the fused z-scores of the `max_count` publications most similar to `query`, by work key."""
    if (features := ranker.extract_features(query)) is None:
        return {}
    index, scores = ranker.index, features.similarities.fused_score
    is_author_link = np.isin(index.link_roles, (LinkRole.AUTHOR, LinkRole.LAST_AUTHOR))
    documents = np.unique(index.link_documents[is_author_link])
    documents = documents[np.argsort(-scores[documents])[:max_count]]
    return dict(zip(index.work_keys[documents].tolist(), scores[documents].tolist(), strict=True))


def find_cited_works(ranker: Ranker, references: Iterable[str]) -> list[int]:
    """Return the keys of the indexed works that `references` cite."""
    documents, _ = resolve_references(ranker.index, references, ranker.lookup_works)
    work_keys: list[int] = ranker.index.work_keys[documents].tolist()
    return work_keys


def find_closest_work(ranking: Ranking, reviewer_key: int) -> Work | None:
    """Return the reviewer's work that is most similar to the query, however distant it is."""
    index = ranking.ranker.index
    documents = index.link_documents[index.reviewer_keys[index.link_reviewers] == reviewer_key]
    documents = documents[index.document_kinds[documents] == DocumentKind.POOL_WORK]
    if not len(documents):
        return None
    document = documents[ranking.features.similarities.absolute_similarity[documents].argmax()]
    return next(
        (pool_work.work for pool_work in ranking.ranker.lookup_works([int(index.work_keys[document])])), None
    )


def build_candidate_ranker(
    ranker: Ranker,
    reviewers: Mapping[int, Reviewer],
    candidate_keys: Sequence[int],
    author_links: Sequence[tuple[int, int, bool]],
    unsaved_works: Sequence[PoolWork],
    lookup_works: WorkLookup,
    progress: ProgressCallback,
) -> Ranker:
    """Return a ranker with the encoder and weights of `ranker`, whose index includes `candidate_keys`.

    `reviewers` holds the pool and the candidates. `author_links` has (reviewer key, work key, is last author)
    for the candidates. `unsaved_works` have negative keys, and are the only documents that are encoded.
    """
    sampled_index = _select_documents(ranker.index, list(reviewers), candidate_keys, author_links)
    index = update_index(
        sampled_index,
        "",
        reviewers,
        unsaved_works,
        ranker.encoder,
        _NullEmbeddingCache(Path()),
        progress,
        is_unchanged=(sampled_index.document_kinds == DocumentKind.POOL_WORK) & sampled_index.is_encoded,
    )
    unsaved_by_key = {pool_work.key: pool_work for pool_work in unsaved_works}

    def lookup_all_works(keys: Iterable[int]) -> Iterator[PoolWork]:
        requested_keys = list(keys)
        yield from lookup_works(requested_keys)
        yield from filter(None, map(unsaved_by_key.get, requested_keys))

    return Ranker(ranker.encoder, index, ranker.weights, lookup_all_works)


def _select_documents(
    index: SearchIndex,
    reviewer_keys: Sequence[int],
    candidate_keys: Sequence[int],
    author_links: Sequence[tuple[int, int, bool]],
) -> SearchIndex:
    """Return the profiles, the candidates' works and a regular sample of the other works of `index`."""
    documents = np.flatnonzero(index.document_kinds == DocumentKind.POOL_WORK)
    document_by_work = dict(zip(index.work_keys[documents].tolist(), documents.tolist(), strict=True))
    indexed_keys = set(index.reviewer_keys.tolist())
    added_links = [
        (key, document_by_work[work_key], LinkRole.LAST_AUTHOR if is_last else LinkRole.AUTHOR)
        for key, work_key, is_last in author_links
        if work_key in document_by_work and key not in indexed_keys
    ]
    indexed_links = [index.reviewer_keys[index.link_reviewers], index.link_documents, index.link_roles]
    links = np.vstack([np.stack(indexed_links, axis=1), np.array(added_links, np.int64).reshape(-1, 3)])
    link_keys, link_documents, link_roles = sort_links(*links.T)
    is_selected = index.document_kinds == DocumentKind.PROFILE
    is_selected[documents[:: len(documents) // _MAX_BACKGROUND_DOCUMENT_COUNT + 1]] = True
    is_selected[link_documents[np.isin(link_keys, candidate_keys)]] = True
    is_selected[index.document_kinds == DocumentKind.CONFIDENTIAL_SUBMISSION] = False
    linked_keys, link_reviewers = np.unique(link_keys, return_inverse=True)
    relinked_index = replace(
        index,
        reviewer_keys=linked_keys,
        # `update_index` fills in the units.
        reviewer_units=np.full((len(linked_keys), 3), -1),
        link_reviewers=link_reviewers,
        link_documents=link_documents,
        link_roles=link_roles,
    )
    return relinked_index.filter_links(is_selected[link_documents] & np.isin(link_keys, reviewer_keys))
