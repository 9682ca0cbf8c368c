"""Save and load a search index as two files: the base segment, and the head with everything else.

The head is read into memory and replaced on every update. The base is memory-mapped, so it is never modified:
a merge writes a file with a new name, and the old one is deleted once no process on Windows has it open.
"""

import logging
import uuid
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np

from ml_core.common.atomic_write import write_atomically
from ml_core.ranking.array_utils import BoolArray
from ml_core.ranking.index import array_file
from ml_core.ranking.index.search_index import (
    DOCUMENT_FIELDS,
    BaseSegment,
    DocumentKind,
    SearchIndex,
    iter_leaf_fields,
    sort_links,
)
from ml_core.ranking.index.segments import INVERTED_INDEX_FIELDS, Segment
from ml_core.ranking.text import analyzer

# Increment it when a field of SearchIndex, or of a dataclass within it, is added, renamed or redefined.
FORMAT_VERSION = f"7.{analyzer.ANALYZER_VERSION}.{analyzer.TRANSLATION_VERSION}"
HEAD_FILE_NAME = "index.head"
# A smaller index has no base, because rewriting all of it takes no noticeable time.
MIN_BASE_DOCUMENT_COUNT = 10_000
# The segments are merged when the documents added to the delta or deleted from the base exceed this fraction.
MAX_UNMERGED_FRACTION = 0.05

_BASE_PATTERN = "index-*.base"
_VERIFICATION_FILE_NAME = "index.verified"
_LOCK_FILE_NAME = "index.lock"
# The single file of version 1.
_OBSOLETE_FILE_NAME = "index.npz"
_FORMAT_KEY = "format"
_BASE_NAME_KEY = "base.file_name"
_LOAD_ATTEMPT_COUNT = 2

_logger = logging.getLogger(__name__)


class IndexFiles:
    """The index files in `directory`. Other processes may load and save them at the same time.

    Pass `should_map=False` on a network drive, where a lost connection would crash a process with a mapping.
    """

    def __init__(self, directory: Path, *, should_map: bool = True) -> None:
        self._directory, self._should_map = directory, should_map
        self._head_path = directory / HEAD_FILE_NAME

    def load_index(self) -> SearchIndex:
        """Return the saved index, or an empty one if it is missing, corrupt or of another version."""
        try:
            for _ in range(_LOAD_ATTEMPT_COUNT):
                # Another process may merge the segments between the reading of the head and of the base.
                with suppress(FileNotFoundError):
                    return self._read_index()
        except OSError, ValueError, LookupError, TypeError:
            _logger.warning("The saved index could not be loaded and is rebuilt.", exc_info=True)
        return SearchIndex()

    def _read_index(self) -> SearchIndex:
        values = array_file.read_array_file(self._head_path)
        if values[_FORMAT_KEY] != FORMAT_VERSION:
            return SearchIndex()
        base = self._read_base(values[_BASE_NAME_KEY]) if values[_BASE_NAME_KEY] else BaseSegment()
        values["department_names"] = tuple(values["department_names"])
        return _restore_fields(SearchIndex(), values, base=base)

    def _read_base(self, file_name: str) -> BaseSegment:
        path = self._directory / file_name
        if not self._should_map:
            return _restore_fields(BaseSegment(), array_file.read_array_file(path))
        if not self._is_verified(path):
            array_file.verify_array_file(path)
            self._mark_verified(path)
        return _restore_fields(BaseSegment(), array_file.map_array_file(path))

    def _is_verified(self, path: Path) -> bool:
        """Return True if the checksum was verified today, and the file was not written to since."""
        with suppress(OSError):
            return (self._directory / _VERIFICATION_FILE_NAME).read_bytes() == _describe_file_state(path)
        return False

    def _mark_verified(self, path: Path) -> None:
        with suppress(OSError):
            (self._directory / _VERIFICATION_FILE_NAME).write_bytes(_describe_file_state(path))

    def save_index(self, index: SearchIndex, *, should_drop_deleted: bool = False) -> SearchIndex:
        """Save the fully encoded `index`. Return it, or an equivalent index if its segments were merged.

        `should_drop_deleted` forces a merge if the base holds a deleted document. Raises `OSError`.
        """
        from filelock import FileLock

        self._directory.mkdir(parents=True, exist_ok=True)
        # Without the lock, one process could delete the base that another is about to reference.
        with FileLock(self._directory / _LOCK_FILE_NAME):
            if self._needs_merge(index) or (should_drop_deleted and index.layouts[0].deleted_count):
                index = self._merge_segments(index)
            head_values = [(_FORMAT_KEY, FORMAT_VERSION), (_BASE_NAME_KEY, index.base.file_name)]
            head_values += [item for item in iter_leaf_fields(index) if not item[0].startswith("base.")]
            with write_atomically(self._head_path) as temporary_path:
                # A head that a power failure truncates fails its checksum, which every load verifies.
                array_file.write_array_file(temporary_path, head_values, should_sync=False)
            for path in self._list_unused_files(index):
                with suppress(OSError):
                    path.unlink()
        return index

    def has_unused_files(self, index: SearchIndex) -> bool:
        """Return True if a file of an index before `index` remains, because a process has it open."""
        return bool(self._list_unused_files(index))

    def _list_unused_files(self, index: SearchIndex) -> list[Path]:
        paths = [*self._directory.glob(_BASE_PATTERN), *self._directory.glob(_OBSOLETE_FILE_NAME)]
        return [path for path in paths if path.name != index.base.file_name]

    def delete_files(self, *, includes_base: bool) -> None:
        """Delete the files that can hold a confirmed submission and, with `includes_base`, all others."""
        paths = [self._head_path, self._directory / _OBSOLETE_FILE_NAME]
        paths += [*self._directory.glob(".*.part.head"), *self._directory.glob(".*.part.npz")]
        for path in [*paths, *(self._directory.glob(_BASE_PATTERN) if includes_base else ())]:
            with suppress(FileNotFoundError, PermissionError):
                path.unlink()

    def _needs_merge(self, index: SearchIndex) -> bool:
        base_layout, public_count = index.layouts[0], np.count_nonzero(_get_public_mask(index))
        if not index.base.file_name:
            return bool(public_count >= MIN_BASE_DOCUMENT_COUNT)
        unmerged_count = public_count - base_layout.live_count + base_layout.deleted_count
        is_base_missing = not (self._directory / index.base.file_name).exists()
        return is_base_missing or bool(unmerged_count > MAX_UNMERGED_FRACTION * base_layout.row_count)

    def _merge_segments(self, index: SearchIndex) -> SearchIndex:
        """Write the public documents to a new base, if there are enough. The others form the delta."""
        is_in_base, base = _get_public_mask(index), BaseSegment()
        if np.count_nonzero(is_in_base) < MIN_BASE_DOCUMENT_COUNT:
            is_in_base[:] = False
        else:
            path = self._directory / _BASE_PATTERN.replace("*", uuid.uuid4().hex)
            with write_atomically(path) as temporary_path:
                values = _iter_base_values(index, is_in_base, path.name)
                array_file.write_array_file(temporary_path, values, should_sync=True)
            self._mark_verified(path)
            base = self._read_base(path.name)
        order = np.argsort(~is_in_base, kind="stable")
        link_reviewers, link_documents, link_roles = sort_links(
            index.link_reviewers, np.argsort(order)[index.link_documents], index.link_roles
        )
        return replace(
            index,
            **{name: getattr(index, name)[order] for name in DOCUMENT_FIELDS},
            base=base,
            is_live_in_base=is_in_base[is_in_base],
            deleted=Segment(),
            delta=index.copy_documents(~is_in_base),
            link_reviewers=link_reviewers,
            link_documents=link_documents,
            link_roles=link_roles,
        )


def _get_public_mask(index: SearchIndex) -> BoolArray:
    is_public: BoolArray = index.document_kinds != DocumentKind.CONFIDENTIAL_SUBMISSION
    return is_public


def _describe_file_state(path: Path) -> bytes:
    status = path.stat()
    return f"{path.name} {status.st_size} {status.st_mtime_ns} {date.today()}".encode()


def _iter_base_values(index: SearchIndex, keep_mask: BoolArray, file_name: str) -> Iterator[tuple[str, Any]]:
    """Yield the leaf fields of a `BaseSegment`. Each is built when needed, so memory never holds them all."""
    yield "file_name", file_name
    for name in INVERTED_INDEX_FIELDS:
        yield from iter_leaf_fields(index.get_postings(name).select_documents(keep_mask), f"{name}.")
    embeddings = index.embeddings.select_documents(keep_mask)
    yield from iter_leaf_fields(embeddings, "embeddings.")
    yield "embedding_sum", embeddings.sum_vectors()


def _restore_fields[T](template: T, values: Mapping[str, Any], prefix: str = "", **given_fields: Any) -> T:
    """Return a dataclass like `template` from `values`, whose names are those of `iter_leaf_fields`."""
    assert is_dataclass(template) and not isinstance(template, type)
    for item in fields(template):
        if item.name not in given_fields:
            nested, name = getattr(template, item.name), prefix + item.name
            given_fields[item.name] = (
                _restore_fields(nested, values, f"{name}.") if is_dataclass(nested) else values[name]
            )
    return type(template)(**given_fields)
