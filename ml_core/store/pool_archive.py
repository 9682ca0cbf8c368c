"""Export and import the pool as a zip archive of people, works and embeddings.

The archive is written field by field from the pool's tables, so that it cannot contain submissions, notes,
leave or settings.
"""

import json
import shutil
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from itertools import batched
from pathlib import Path
from typing import Any

import msgspec

from ml_core.common.atomic_write import write_atomically
from ml_core.common.errors import UserError
from ml_core.common.messages import Message
from ml_core.common.progress import ProgressCallback, ignore_progress
from ml_core.domain.records import Person, Work
from ml_core.domain.storage import POOL_ARCHIVE_SUFFIX
from ml_core.store import record_codec
from ml_core.store.archive_importer import ArchiveContent, ArchiveWork
from ml_core.store.import_session import ImportSession
from ml_core.store.output_paths import check_export_path
from ml_core.store.reviewer_snapshot import ReviewerSnapshot
from ml_core.store.store import Store
from ml_core.store.write_context import load_split_tokens

FORMAT_VERSION = 1
_MANIFEST_MEMBER, _PEOPLE_MEMBER, _WORKS_MEMBER, _EMBEDDINGS_MEMBER = (
    "pool.json",
    "people.jsonl",
    "works.jsonl",
    "vectors",
)
_MAX_LINE_BYTES = 20_000_000
_MAX_COMPRESSION_RATIO = 100
_BATCH_SIZE = 500


def is_pool_archive(path: Path) -> bool:
    """Return True if `path` has the archive suffix or contains a manifest."""
    if path.suffix.lower() == POOL_ARCHIVE_SUFFIX:
        return True
    try:
        with zipfile.ZipFile(path) as archive:
            return _MANIFEST_MEMBER in archive.namelist()
    except OSError, zipfile.BadZipFile, NotImplementedError, ValueError:
        return False


def write_pool_archive(
    store: Store,
    path: Path,
    embeddings_path: Path | None = None,
    progress: ProgressCallback = ignore_progress,
) -> None:
    """Export the pool to `path` atomically. The file `embeddings_path` is included unchanged."""
    check_export_path(path)
    step = Message("Exporting the pool")
    with (
        store.database.hold_long_snapshot(),
        write_atomically(path) as temporary_path,
        zipfile.ZipFile(temporary_path, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive,
    ):
        snapshot = store.get_reviewer_snapshot()
        ((work_count,),) = store.database.query_rows(
            "SELECT count(*) FROM work WHERE pool_key NOT IN deleted_work"
        )
        record_count = len(snapshot.reviewers) + work_count
        pairs = (
            [snapshot.reviewer_key_by_entry.get(key) for key in pair]
            for pair in store.database.query_rows("SELECT * FROM apart")
        )
        manifest = {
            "format": FORMAT_VERSION,
            "records": record_count,
            "apart": [pair for pair in pairs if all(pair)],
            "split": sorted(token.hex() for token in load_split_tokens(store.database)),
        }
        archive.writestr(_MANIFEST_MEMBER, json.dumps(manifest))
        completed_count = 0
        for name, items in (
            (_PEOPLE_MEMBER, _serialize_people(store, snapshot)),
            (_WORKS_MEMBER, _serialize_works(store, snapshot)),
        ):
            with archive.open(name, "w", force_zip64=True) as member:
                for batch in batched(items, _BATCH_SIZE, strict=False):
                    member.write(msgspec.json.Encoder().encode_lines(batch))
                    completed_count += len(batch)
                    progress(step, completed_count, record_count)
        if embeddings_path:
            archive.write(embeddings_path, _EMBEDDINGS_MEMBER, zipfile.ZIP_STORED)


def _serialize_people(store: Store, snapshot: ReviewerSnapshot) -> list[dict[str, Any]]:
    people: dict[int | None, dict[str, Any]] = defaultdict(
        lambda: {"named": {}, "edits": {}, "filed": False, "spellings": [], "descriptions": []}
    )
    for entry, name, titles, orcid, is_from_file, edits in store.database.query_rows(
        "SELECT key, name, titles, orcid, filed, edits FROM entry WHERE listed"
        " ORDER BY merged_into IS NULL, key"
    ):
        person = people[snapshot.reviewer_key_by_entry.get(entry)]
        person["named"] |= record_codec.get_nonempty_fields(Person(name=name, titles=titles, orcid=orcid))
        person["edits"] |= json.loads(edits)
        person["filed"] |= bool(is_from_file)
    for entry, name in store.database.query_rows(
        "SELECT entry, spelling.name FROM spelling JOIN entry ON key = entry WHERE listed"
    ):
        people[snapshot.reviewer_key_by_entry.get(entry)]["spellings"].append(name)
    for entry, scope, source, has_left, record in store.database.query_rows(
        "SELECT entry, scope, source, gone, record FROM description JOIN entry ON entry.key = entry"
        " ORDER BY merged_into IS NULL, description.key"
    ):
        description = {"scope": scope, "source": source, "gone": has_left, "record": json.loads(record)}
        people[snapshot.reviewer_key_by_entry.get(entry)]["descriptions"].append(description)
    return [{"key": key, **people[key]} for key in snapshot.reviewers]


def _serialize_works(store: Store, snapshot: ReviewerSnapshot) -> Iterator[dict[str, Any]]:
    pool_entries = {entry for members in snapshot.entry_keys_by_reviewer.values() for entry in members}
    for key, pool_key, scope, source, record in store.database.query_rows(
        "SELECT key, pool_key, scope, source, record FROM work"
        " WHERE pool_key NOT IN deleted_work ORDER BY key"
    ):
        links = dict(store.database.query_rows("SELECT position, entry FROM link WHERE work = ?", (key,)))
        resolved_mentions = [
            (
                position,
                snapshot.reviewer_key_by_entry.get(snapshot.work_reassignments.get((pool_key, entry), entry))
                if entry
                else None,
            )
            for position in range(
                len(record_codec.get_person_mentions(record_codec.decode_record(Work, record)))
            )
            if (entry := links.get(position)) is None or entry in pool_entries
        ]
        yield {"scope": scope, "source": source, "record": msgspec.Raw(record), "placed": resolved_mentions}


def import_pool_archive(session: ImportSession, path: Path, embeddings_path: Path | None = None) -> None:
    """Import the archive `path`, and extract its embeddings, if any, to `embeddings_path`.

    Raises `UserError` if the archive is invalid or has a newer format.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            if (
                sum(member.file_size for member in archive.infolist())
                > _MAX_COMPRESSION_RATIO * path.stat().st_size
            ):
                raise ValueError(f"path={path.name!r} has a compression ratio above {_MAX_COMPRESSION_RATIO}")
            (manifest,) = _iter_json_lines(archive, _MANIFEST_MEMBER)
            if manifest["format"] > FORMAT_VERSION:
                raise UserError(
                    "{file} was exported by a newer version. Update to import it.", file=path.name
                )
            session.database.execute_many(
                "INSERT OR IGNORE INTO split_merge VALUES (?)",
                [(bytes.fromhex(token),) for token in manifest.get("split", ())],
            )
            session.import_file(
                ArchiveContent(
                    path.name,
                    int(manifest["records"]),
                    list(_iter_json_lines(archive, _PEOPLE_MEMBER)),
                    _iter_archive_works(archive),
                    msgspec.convert(manifest["apart"], list[list[int]]),
                )
            )
            if embeddings_path and _EMBEDDINGS_MEMBER in archive.namelist():
                with archive.open(_EMBEDDINGS_MEMBER) as member, embeddings_path.open("wb") as target:
                    shutil.copyfileobj(member, target)
    except (
        *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),
        *(LookupError, TypeError, ValueError, AttributeError, OverflowError),
    ) as error:
        raise UserError(
            "{file} is damaged or is not an exported pool. Export it again.", file=path.name
        ) from error


def _iter_json_lines(archive: zipfile.ZipFile, name: str) -> Iterator[Any]:
    with archive.open(name) as member:
        yield from map(json.loads, iter(lambda: member.readline(_MAX_LINE_BYTES), b""))


def _iter_archive_works(archive: zipfile.ZipFile) -> Iterator[ArchiveWork]:
    for item in _iter_json_lines(archive, _WORKS_MEMBER):
        resolved_mentions = msgspec.convert(item["placed"], list[tuple[int, int | None]])
        work = record_codec.validate_record(Work, item["record"])
        yield ArchiveWork(str(item["scope"]), str(item["source"]), resolved_mentions, work)
