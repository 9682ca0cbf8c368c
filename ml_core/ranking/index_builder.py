"""Update a search index incrementally: only new and changed documents are analysed and encoded."""

import math
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from ml_core.common.errors import UserError
from ml_core.common.messages import Message
from ml_core.common.progress import ProgressCallback, ignore_progress
from ml_core.domain.records import Document, Person, PoolWork, Reviewer, Role, Work
from ml_core.ranking.array_utils import BoolArray, FloatArray
from ml_core.ranking.encoding.embedding_cache import EmbeddingCache
from ml_core.ranking.encoding.encoder import SentenceEncoder
from ml_core.ranking.index import inverted_index, reference_matching, reviewer_summaries
from ml_core.ranking.index.quantized_vectors import QuantizedVectors
from ml_core.ranking.index.search_index import (
    DOCUMENT_FIELDS,
    DocumentKind,
    LinkRole,
    SearchIndex,
    sort_links,
)
from ml_core.ranking.index.segments import INVERTED_INDEX_FIELDS, Segment, create_index_mapping
from ml_core.ranking.text import analyzer
from ml_core.ranking.text.analyzer import AnalyzedText

type PublishCallback = Callable[[SearchIndex], None]

# Partial indexes are published only if more than this many documents remain to be encoded.
_MAX_UNPUBLISHED_DOCUMENT_COUNT = 256
_PUBLISH_INTERVAL_SECONDS = 30
_WORKS_PER_PROGRESS_REPORT = 200
_LINK_ROLES = {
    Role.SUPERVISOR: LinkRole.SUPERVISOR,
    Role.COMMITTEE: LinkRole.COMMITTEE,
    Role.AUTHOR: LinkRole.AUTHOR,
}


class _DocumentRow(NamedTuple):
    """One document's value for each of `DOCUMENT_FIELDS`."""

    document_hashes: int
    embedding_keys: int
    content_versions: int
    work_keys: int
    document_kinds: DocumentKind
    years: int
    document_departments: int
    document_lengths: float
    is_encoded: bool


def get_text_fields(document: Document) -> tuple[str, ...]:
    """Return the fields of `document` that are analysed and encoded."""
    return document.title, document.abstract, document.abstract_de, *document.keywords


def compute_embedding_key(document: Document, encoder_name: str) -> int:
    """Return the embedding cache's key for the text of `document` under `encoder_name`."""
    version = str(analyzer.ANALYZER_VERSION)
    if analyzer.contains_german(document):
        version += f".{analyzer.TRANSLATION_VERSION}"
    return analyzer.hash_string("\0".join((encoder_name, version, *get_text_fields(document))))


class _IndexBuilder:
    """A collector of documents. Those of the previous index keep their order, and new ones are appended."""

    def __init__(
        self,
        previous_index: SearchIndex,
        encoder_name: str,
        is_unchanged: BoolArray,
        content_versions: Mapping[int, int],
    ) -> None:
        self._previous_index, self._encoder_name = previous_index, encoder_name
        self._is_unchanged, self._content_versions = is_unchanged, content_versions
        reusable_documents = np.flatnonzero(~is_unchanged)
        reusable_hashes = previous_index.document_hashes[reusable_documents]
        self._document_by_hash = dict(zip(reusable_hashes.tolist(), reusable_documents.tolist(), strict=True))
        self._department_indices = {name: index for index, name in enumerate(previous_index.department_names)}
        self._rows: dict[int, _DocumentRow] = {}
        self._links: list[tuple[int, int, int]] = []
        self._document_count = previous_index.document_count
        self._added_postings = {name: bytearray() for name in INVERTED_INDEX_FIELDS}
        # The texts without an embedding, by embedding key.
        self.pending_texts: dict[int, AnalyzedText] = {}

    def add_work(self, pool_work: PoolWork, people: list[tuple[int, Role]]) -> None:
        """Add `pool_work`, linked to the non-empty list `people` of (reviewer key, role)."""
        links = [(key, _LINK_ROLES[role]) for key, role in people]
        if pool_work.work.kind == "publication" and links[-1][1] == LinkRole.AUTHOR:
            links[-1] = (links[-1][0], LinkRole.LAST_AUTHOR)
        kind = DocumentKind.CONFIDENTIAL_SUBMISSION if pool_work.confidential else DocumentKind.POOL_WORK
        self._add_document(pool_work, kind, str(pool_work.key), links)

    def add_profile(self, reviewer_key: int, person: Person) -> None:
        # The language is detected per paragraph, and a profile may switch it on any line.
        work = Work(abstract=person.profile.replace("\n", "\n\n"), keywords=person.keywords)
        self._add_document(
            PoolWork(key=0, work=work, people=()),
            DocumentKind.PROFILE,
            f"person {reviewer_key}",
            [(reviewer_key, LinkRole.PROFILE)],
        )

    def _add_document(
        self, pool_work: PoolWork, kind: DocumentKind, document_id: str, links: list[tuple[int, LinkRole]]
    ) -> None:
        work = pool_work.work
        document_hash = analyzer.hash_string(
            repr((document_id, get_text_fields(work), work.id, work.doi, work.references))
        )
        document_index = self._document_by_hash.get(document_hash)
        embedding_key = (
            compute_embedding_key(work, self._encoder_name)
            if document_index is None
            else int(self._previous_index.embedding_keys[document_index])
        )
        is_encoded = document_index is not None and self._previous_index.is_encoded[document_index]
        if not is_encoded:
            self.pending_texts[embedding_key] = AnalyzedText.from_document(work)
        if document_index is None:
            document_index, length = self._append_postings(pool_work, self.pending_texts[embedding_key])
        else:
            length = self._previous_index.document_lengths[document_index]
        self._rows[document_index] = _DocumentRow(
            document_hashes=document_hash,
            embedding_keys=embedding_key,
            content_versions=self._content_versions.get(pool_work.key, 0),
            work_keys=pool_work.key,
            document_kinds=kind,
            years=work.year or 0,
            document_departments=self._intern_department(work.department),
            document_lengths=length,
            is_encoded=is_encoded,
        )
        self._links += [(reviewer_key, document_index, role) for reviewer_key, role in links]

    def _intern_department(self, name: str) -> int:
        return self._department_indices.setdefault(name, len(self._department_indices)) if name else -1

    def _append_postings(self, pool_work: PoolWork, text: AnalyzedText) -> tuple[int, int]:
        """Append the postings of a new document. Return its index and its length in words."""
        document_index = self._document_count
        base_layout, delta_layout = self._previous_index.layouts
        if document_index + base_layout.deleted_count >= inverted_index.MAX_DOCUMENT_COUNT:
            raise UserError("The pool is too large: the limit is four million works.")
        self._document_count += 1
        field_hashes = text.hash_terms() | {"names": reference_matching.hash_citation_keys(pool_work)}
        if pool_work.work.references:
            field_hashes["references"] = reference_matching.hash_references(pool_work.work.references)
        for name, term_hashes in field_hashes.items():
            postings = inverted_index.pack_postings(document_index - delta_layout.start, term_hashes)
            self._added_postings[name] += postings.tobytes()
        return document_index, len(field_hashes["words"])

    def build_index(
        self, revision: str, reviewers: Mapping[int, Reviewer], embedding_dimension: int
    ) -> tuple[SearchIndex, QuantizedVectors]:
        """Return the index without the delta's embeddings, and those, which are still writable."""
        previous_index = self._previous_index
        is_unchanged_link = self._is_unchanged[previous_index.link_documents]
        previous_links = (
            previous_index.reviewer_keys[previous_index.link_reviewers],
            previous_index.link_documents,
            previous_index.link_roles,
        )
        added_links = np.array(self._links, np.int64).reshape(-1, 3).T
        link_keys, link_documents, link_roles = sort_links(
            *(
                np.concatenate([previous[is_unchanged_link], added])
                for previous, added in zip(previous_links, added_links, strict=True)
            )
        )
        keep_mask = np.bincount(link_documents, minlength=self._document_count) > 0
        columns: dict[str, Any] = {}
        for name in DOCUMENT_FIELDS:
            column = getattr(previous_index, name)
            column = np.pad(column, (0, self._document_count - len(column)))
            column[list(self._rows)] = np.array(
                [getattr(row, name) for row in self._rows.values()], column.dtype
            )
            columns[name] = column[keep_mask]

        is_first_link = np.diff(link_keys, prepend=link_keys[:1] - 1) > 0
        reviewer_keys = link_keys[is_first_link]
        units = np.array(
            [
                self._intern_department(name)
                for person in (reviewers[key].person for key in reviewer_keys.tolist())
                for name in (person.unit, person.institute, person.faculty)
            ],
            np.int64,
        )
        # Renumbering drops unused department names. The index -1, "unknown", selects the last element.
        is_used = np.zeros(len(self._department_indices) + 1, np.bool_)
        is_used[units] = is_used[columns["document_departments"]] = True
        is_used[-1] = False
        department_mapping = create_index_mapping(is_used)
        columns["document_departments"] = department_mapping[columns["document_departments"]]
        index = SearchIndex(
            **columns,
            **self._update_segments(keep_mask),
            revision=revision,
            encoder_name=self._encoder_name,
            department_names=tuple(compress(self._department_indices, is_used)),
            reviewer_keys=reviewer_keys,
            reviewer_units=department_mapping[units].reshape(-1, 3),
            link_reviewers=is_first_link.cumsum() - 1,
            link_documents=create_index_mapping(keep_mask)[link_documents],
            link_roles=link_roles,
        )
        retained_rows = np.flatnonzero(previous_index.layouts[1].expand_live(keep_mask))
        return index, previous_index.delta.embeddings.select_rows(
            retained_rows, index.layouts[1].row_count - len(retained_rows), embedding_dimension
        )

    def _update_segments(self, keep_mask: BoolArray) -> dict[str, Any]:
        """Return the index's segment fields for the documents in `keep_mask`, with the added postings."""
        index = self._previous_index
        base_layout, delta_layout = index.layouts
        is_live = base_layout.expand_live(keep_mask).copy()
        deleted = index.deleted
        if (is_newly_deleted := base_layout.is_live & ~is_live).any():
            deleted_postings = {
                name: getattr(deleted, name).merge_postings(
                    getattr(index.base, name).select_postings(is_newly_deleted)
                )
                for name in INVERTED_INDEX_FIELDS
            }
            deleted = Segment(**deleted_postings)
        delta_mapping = create_index_mapping(keep_mask[delta_layout.start :])
        delta_postings = {
            name: getattr(index.delta, name).merge_postings(
                np.frombuffer(self._added_postings.pop(name), np.uint64), delta_mapping
            )
            for name in INVERTED_INDEX_FIELDS
        }
        delta = Segment(**delta_postings)
        return {"base": index.base, "is_live_in_base": is_live, "deleted": deleted, "delta": delta}

    @property
    def added_count(self) -> int:
        """The number of documents that the previous index lacks."""
        return self._document_count - self._previous_index.document_count


def update_index(
    previous_index: SearchIndex,
    revision: str,
    reviewers: Mapping[int, Reviewer],
    works: Iterable[PoolWork],
    encoder: SentenceEncoder,
    cache: EmbeddingCache,
    progress: ProgressCallback = ignore_progress,
    publish: PublishCallback | None = None,
    *,
    is_unchanged: BoolArray | None = None,
    content_versions: Mapping[int, int] | None = None,
) -> SearchIndex:
    """Return an index of `reviewers`, `works`, and the documents of `previous_index` in `is_unchanged`.

    Those must be encoded by `encoder`. `content_versions` has the store's version of `works`, by key. During
    a long encoding phase, `publish` periodically receives a partly encoded index.
    """
    if previous_index.encoder_name != encoder.name:
        previous_index, is_unchanged = SearchIndex(), None
    if is_unchanged is None:
        is_unchanged = np.zeros(previous_index.document_count, np.bool_)
    builder = _IndexBuilder(previous_index, encoder.name, is_unchanged, content_versions or {})
    for completed_count, pool_work in enumerate(works):
        if completed_count % _WORKS_PER_PROGRESS_REPORT == 0:
            progress(Message("Reading the pool"), completed_count, 0)
        if people := [(key, role) for key, role in pool_work.people if key in reviewers]:
            builder.add_work(pool_work, people)
    for key, reviewer in reviewers.items():
        if reviewer.person.profile.strip() or reviewer.person.keywords:
            builder.add_profile(key, reviewer.person)
    index, embeddings = builder.build_index(revision, reviewers, encoder.embedding_dimension)
    pending_texts = builder.pending_texts
    deleted_count = previous_index.document_count + builder.added_count - index.document_count
    changed_count = builder.added_count + deleted_count
    # Release the intermediate data before the next allocations.
    del builder
    progress(Message("Indexing the pool"), 0, 0)
    index = reviewer_summaries.update_profile_moments(index, previous_index, changed_count)
    index = _fill_embeddings(index, embeddings, pending_texts, encoder, cache, progress, publish)
    return reviewer_summaries.update_centroids(index, previous_index)


def remove_documents(index: SearchIndex, documents: Sequence[int]) -> SearchIndex:
    """Return `index` without `documents`. This is fast for confirmed submissions, which are in the delta."""
    reduced_index = index.filter_links(~np.isin(index.link_documents, documents))
    reduced_index = reviewer_summaries.update_profile_moments(reduced_index, index, changed_count=0)
    return reviewer_summaries.update_centroids(reduced_index, index)


def _fill_embeddings(
    index: SearchIndex,
    embeddings: QuantizedVectors,
    pending_texts: dict[int, AnalyzedText],
    encoder: SentenceEncoder,
    cache: EmbeddingCache,
    progress: ProgressCallback,
    publish: PublishCallback | None,
) -> SearchIndex:
    """Fill the delta's missing `embeddings` in place, and return `index` with them. `publish` gets copies."""
    is_encoded, delta_start = index.is_encoded.copy(), index.layouts[1].start
    missing = np.flatnonzero(~is_encoded)
    for offset, embedding in cache.read_embeddings(
        index.embedding_keys[missing], encoder.embedding_dimension
    ):
        embeddings[missing[offset] - delta_start], is_encoded[missing[offset]] = embedding, True
    missing = np.flatnonzero(~is_encoded)
    # Profiles and then the newest works are encoded first, since they matter most to a partial index.
    missing = missing[
        np.lexsort((-index.years[missing], index.document_kinds[missing] != DocumentKind.PROFILE))
    ]
    publish_time = time.monotonic() if len(missing) > _MAX_UNPUBLISHED_DOCUMENT_COUNT else math.inf
    start = 0
    while start < len(missing):
        if publish and time.monotonic() >= publish_time:
            delta = replace(index.delta, embeddings=embeddings.copy())
            publish(replace(index, delta=delta, is_encoded=is_encoded.copy()))
            publish_time = time.monotonic() + _PUBLISH_INTERVAL_SECONDS
        progress(Message("Indexing the pool"), start, len(missing))
        batch = missing[start : start + encoder.batch_size]
        start += len(batch)
        keys = index.embedding_keys[batch]
        batch_embeddings = _round_to_float16(
            encoder.encode_documents([pending_texts[key] for key in keys.tolist()])
        )
        # A submission's embedding is stored only in the index, which is rewritten when it is deleted.
        is_cacheable = index.document_kinds[batch] != DocumentKind.CONFIDENTIAL_SUBMISSION
        cache.write_embeddings(keys[is_cacheable], batch_embeddings[is_cacheable])
        embeddings[batch - delta_start], is_encoded[batch] = batch_embeddings, True
    return replace(index, delta=replace(index.delta, embeddings=embeddings), is_encoded=is_encoded)


def _round_to_float16(embeddings: FloatArray) -> FloatArray:
    """Round `embeddings` to the cache's precision, so that an index rebuilt from it ranks identically."""
    return embeddings.astype(np.float16).astype(np.float32)
