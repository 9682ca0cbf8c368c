"""Store an inverted index in three sorted arrays, so that an update is a merge and loading needs no parsing.

A full posting is a uint64 with 36 bits of term hash, 22 bits of document index and 6 bits of term frequency.
The index stores each term hash once, and the low 28 bits of each posting as a uint32.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ml_core.ranking.array_utils import BoolArray, FloatArray, HashArray, IntArray

MAX_DOCUMENT_COUNT = 1 << 22
_TERM_FREQUENCY_BITS = 6
_MAX_TERM_FREQUENCY = (1 << _TERM_FREQUENCY_BITS) - 1
_POSTING_MASK = np.uint64((MAX_DOCUMENT_COUNT << _TERM_FREQUENCY_BITS) - 1)
_TERM_MASK = ~_POSTING_MASK
_POSTINGS_PER_CHUNK = 1 << 16
# Up to this many terms, concatenating slices is faster than fancy indexing.
_MAX_SLICED_TERM_COUNT = 2000


@dataclass(frozen=True, slots=True)
class PostingLists:
    """Concatenated posting lists. `document_frequencies` has shape (terms,), the others (postings,)."""

    document_indices: IntArray
    term_frequencies: FloatArray
    document_frequencies: IntArray


def pack_postings(document_index: int, term_hashes: HashArray) -> HashArray:
    """Return the full postings of one document, for `InvertedIndex.merge_postings`."""
    terms, term_frequencies = np.unique(term_hashes & _TERM_MASK, return_counts=True)
    low_bits = np.minimum(term_frequencies, _MAX_TERM_FREQUENCY) | document_index << _TERM_FREQUENCY_BITS
    full_postings: HashArray = terms | low_bits.astype(np.uint64)
    return full_postings


def _unpack_document_indices(packed_postings: NDArray[np.uint32]) -> IntArray:
    return (packed_postings >> _TERM_FREQUENCY_BITS).astype(np.int64)


def unpack_postings(packed_postings: NDArray[np.uint32], document_frequencies: IntArray) -> PostingLists:
    """Return the document index and the term frequency of each of `packed_postings`."""
    term_frequencies = (packed_postings.astype(np.uint8) & _MAX_TERM_FREQUENCY).astype(np.float32)
    return PostingLists(_unpack_document_indices(packed_postings), term_frequencies, document_frequencies)


@dataclass(frozen=True, slots=True)
class InvertedIndex:
    """The postings of `term_hashes[t]` are `packed_postings[term_offsets[t] : term_offsets[t + 1]]`."""

    term_hashes: HashArray = field(default_factory=lambda: np.zeros(0, np.uint64))
    term_offsets: NDArray[np.uint32] = field(default_factory=lambda: np.zeros(1, np.uint32))
    packed_postings: NDArray[np.uint32] = field(default_factory=lambda: np.zeros(0, np.uint32))

    @classmethod
    def from_sorted_runs(cls, full_postings: HashArray) -> InvertedIndex:
        """Return the index of `full_postings`, which are sorted in place: in linear time for a few runs."""
        full_postings.sort(kind="stable")
        terms = full_postings & _TERM_MASK
        term_starts = np.flatnonzero(np.diff(terms, prepend=_POSTING_MASK) != 0)
        term_offsets = np.append(term_starts, len(terms)).astype(np.uint32)
        return cls(terms[term_starts], term_offsets, (full_postings & _POSTING_MASK).astype(np.uint32))

    def __len__(self) -> int:
        return len(self.packed_postings)

    def _find_posting_ranges(self, term_hashes: HashArray) -> tuple[IntArray, IntArray]:
        terms = term_hashes & _TERM_MASK
        indices = self.term_hashes.searchsorted(terms)
        is_found = len(self.term_hashes) > 0 and self.term_hashes.take(indices, mode="clip") == terms
        return self.term_offsets[indices].astype(np.int64), self.term_offsets[indices + is_found].astype(
            np.int64
        )

    def get_document_frequencies(self, term_hashes: HashArray) -> IntArray:
        """Return the number of documents that contain each of `term_hashes`."""
        starts, ends = self._find_posting_ranges(term_hashes)
        return ends - starts

    def find_packed_postings(self, term_hashes: HashArray) -> tuple[NDArray[np.uint32], IntArray]:
        """Return the packed postings of `term_hashes`, in their order, and the number for each term."""
        starts, ends = self._find_posting_ranges(term_hashes)
        document_frequencies = ends - starts
        if len(term_hashes) > _MAX_SLICED_TERM_COUNT:
            offsets = (ends - document_frequencies.cumsum()).repeat(document_frequencies)
            packed_postings = self.packed_postings[offsets + np.arange(len(offsets))]
        else:
            ranges = zip(starts.tolist(), ends.tolist(), strict=True)
            slices = (self.packed_postings[start:end] for start, end in ranges)
            packed_postings = np.concatenate([self.packed_postings[:0], *slices])
        return packed_postings, document_frequencies

    def find_postings(self, term_hashes: HashArray) -> PostingLists:
        """Return the posting lists of `term_hashes`, in their order. An unknown term has an empty list."""
        return unpack_postings(*self.find_packed_postings(term_hashes))

    def get_postings(self, term_mask: BoolArray) -> PostingLists:
        """Return the posting lists of the terms in `term_mask`, which has the shape of `term_hashes`."""
        document_frequencies = np.diff(self.term_offsets).astype(np.int64)
        return unpack_postings(
            self.packed_postings[term_mask.repeat(document_frequencies)], document_frequencies[term_mask]
        )

    def select_postings(self, document_mask: BoolArray) -> HashArray:
        """Return the sorted full postings of the documents in `document_mask`. This scans all postings."""
        position_blocks = [np.zeros(0, np.int64)]
        for start in range(0, len(self), _POSTINGS_PER_CHUNK):
            documents = self.packed_postings[start : start + _POSTINGS_PER_CHUNK] >> _TERM_FREQUENCY_BITS
            position_blocks.append(start + np.flatnonzero(document_mask.take(documents)))
        positions = np.concatenate(position_blocks)
        if len(positions) < len(self.term_hashes):
            terms = self.term_hashes[self.term_offsets.searchsorted(positions.astype(np.uint32), "right") - 1]
        else:
            terms = self.term_hashes.repeat(np.diff(positions.searchsorted(self.term_offsets)))
        full_postings: HashArray = terms | self.packed_postings[positions]
        return full_postings

    def find_chunk_boundaries(self, chunk_size: int) -> HashArray:
        """Return the first term of each chunk of about `chunk_size` postings."""
        offsets = np.arange(0, len(self), chunk_size, dtype=np.uint32)
        return np.unique(self.term_hashes[self.term_offsets.searchsorted(offsets, side="right") - 1])

    def split_at_terms(self, boundaries: HashArray) -> Iterator[InvertedIndex]:
        """Yield, for each of the ascending `boundaries`, the terms from it up to the next."""
        for start, end in pairwise(
            [*self.term_hashes.searchsorted(boundaries).tolist(), len(self.term_hashes)]
        ):
            offsets = self.term_offsets[start : end + 1]
            yield InvertedIndex(
                self.term_hashes[start:end],
                offsets - offsets[0],
                self.packed_postings[offsets[0] : offsets[-1]],
            )

    def count_terms_per_document(self, document_count: int) -> IntArray:
        """Return the number of distinct terms per document, with shape (document_count,)."""
        return np.bincount(_unpack_document_indices(self.packed_postings), minlength=document_count)

    def get_term_document_pairs(self) -> tuple[HashArray, IntArray]:
        """Return the term hash and the document index of every posting."""
        terms = self.term_hashes.repeat(np.diff(self.term_offsets))
        return terms, _unpack_document_indices(self.packed_postings)

    def merge_postings(
        self, added_postings: HashArray | None = None, document_mapping: IntArray | None = None
    ) -> InvertedIndex:
        """Return an index with `added_postings` merged in, and document d renumbered `document_mapping[d]`.

        A negative mapping removes the document. The mapping must preserve the order of the others.
        `added_postings` is sorted in place.
        """
        if document_mapping is not None and (document_mapping == np.arange(len(document_mapping))).all():
            document_mapping = None
        added_postings = np.zeros(0, np.uint64) if added_postings is None else added_postings
        if not len(added_postings) and document_mapping is None:
            return self
        added_postings.sort()
        # Postings dominate the process's memory, so they are merged in chunks.
        boundaries = np.union1d(
            self.find_chunk_boundaries(_POSTINGS_PER_CHUNK),
            added_postings[::_POSTINGS_PER_CHUNK] & _TERM_MASK,
        )
        added_chunks = np.split(added_postings, added_postings.searchsorted(boundaries))[1:]
        packed_postings, posting_count = np.empty(len(self) + len(added_postings), np.uint32), 0
        term_chunks, offset_chunks = [self.term_hashes[:0]], []
        for chunk, added_chunk in zip(self.split_at_terms(boundaries), added_chunks, strict=True):
            full_postings = np.concatenate(
                [chunk.term_hashes.repeat(np.diff(chunk.term_offsets)) | chunk.packed_postings, added_chunk]
            )
            if document_mapping is not None:
                full_postings = renumber_documents(full_postings, document_mapping)
            merged_chunk = InvertedIndex.from_sorted_runs(full_postings)
            term_chunks.append(merged_chunk.term_hashes)
            offset_chunks.append(merged_chunk.term_offsets[:-1] + np.uint32(posting_count))
            packed_postings[posting_count : posting_count + len(merged_chunk)] = merged_chunk.packed_postings
            posting_count += len(merged_chunk)
        offset_chunks.append(np.array([posting_count], np.uint32))
        return InvertedIndex(
            np.concatenate(term_chunks), np.concatenate(offset_chunks), packed_postings[:posting_count]
        )


def join_documents(left: InvertedIndex, right: InvertedIndex) -> tuple[IntArray, IntArray]:
    """Return the document in `left` and the document in `right` for each pair of postings of one term."""
    if len(left) > len(right):
        return join_documents(right, left)[::-1]
    terms, left_documents = left.get_term_document_pairs()
    postings = right.find_postings(terms)
    return left_documents.repeat(postings.document_frequencies), postings.document_indices


def renumber_documents[T: (np.uint32, np.uint64)](
    postings: NDArray[T], document_mapping: IntArray
) -> NDArray[T]:
    """Return the packed or full `postings` with each document d as `document_mapping[d]`, unless negative."""
    old_indices = ((postings & int(_POSTING_MASK)) >> _TERM_FREQUENCY_BITS).astype(np.int64)
    new_indices = document_mapping.take(old_indices)
    # The unsigned subtraction wraps around where an index grows.
    shifts = (old_indices - new_indices).astype(postings.dtype) << _TERM_FREQUENCY_BITS
    renumbered: NDArray[T] = (postings - shifts)[new_indices >= 0]
    return renumbered
