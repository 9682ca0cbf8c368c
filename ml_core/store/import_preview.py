"""Compute the summary of an import without changing the pool.

Works that are stored unchanged, or that share no id, title or DOI with any other, are only counted. People
and all other works go through the real writer, in a transaction that is rolled back.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import replace

from ml_core.common.messages import Message
from ml_core.common.progress import ProgressCallback, ignore_progress
from ml_core.domain.identifiers import normalize_doi
from ml_core.domain.import_summary import ImportFile, ImportSummary
from ml_core.domain.records import Work
from ml_core.store import duplicate_works, record_codec, record_import
from ml_core.store.database import Database
from ml_core.store.record_writer import RecordWriter
from ml_core.store.store import Store
from ml_core.store.write_context import WriteContext, load_split_tokens

# Below this size, reading the keys of all stored works costs more than it saves.
_MIN_SHORTCUT_WORK_COUNT = 500


class _RollbackError(Exception):
    """Ends the transaction of a preview."""


def preview_import(
    store: Store, files: Sequence[ImportFile], progress: ProgressCallback = ignore_progress
) -> ImportSummary:
    """Return the summary that importing `files` would give.

    It omits the merges of names on works with an entry that has them in another order.
    """
    database, summary = store.database, ImportSummary()
    partitions = [record_import.partition_records(file.records) for file in files]
    with suppress(_RollbackError), database.transaction():
        split_tokens = load_split_tokens(database)
        for index, (file, (people, works, skip_reasons)) in enumerate(zip(files, partitions, strict=True)):
            step = Message("Checking {file}", file=file.name)
            progress(step, 0, 0)
            # The people of a later file are matched with the names on this file's works.
            has_later_people = any(later_people for later_people, _, _ in partitions[index + 1 :])
            context = WriteContext(split_tokens, should_link_works=has_later_people)
            writer = RecordWriter(database, "", file.name, people, context)
            if len(works) >= _MIN_SHORTCUT_WORK_COUNT and not has_later_people:
                later_works = [work for _, file_works, _ in partitions[index + 1 :] for work in file_works]
                works, independent_summary = _count_independent_works(database, writer, works, later_works)
                summary += independent_summary
            summary += ImportSummary.from_outcomes(
                writer.upsert_records(people, works), step, len(people) + len(works), progress
            )
            summary += ImportSummary(
                skip_reasons=(*file.skip_reasons, *skip_reasons), merges=tuple(context.merges)
            )
        raise _RollbackError
    return replace(summary, import_key=None)


def _count_independent_works(
    database: Database, writer: RecordWriter, works: list[Work], later_works: list[Work]
) -> tuple[list[Work], ImportSummary]:
    """Return the `works` that must be written to know their outcome, and the counts of the others."""
    key_by_digest = dict(database.execute("SELECT digest, key FROM work"))
    changed_works = []
    for work in works:
        if key_by_digest and (key := key_by_digest.get(record_codec.compute_record_digest("", work))):
            writer.work_writer.claim_row(key)
        else:
            changed_works.append(work)
    all_works = [*changed_works, *later_works]
    key_columns: list[tuple[Sequence[Hashable], str]] = [
        ([work.id for work in all_works], "SELECT id FROM work WHERE scope = ''"),
        (
            [work.doi and normalize_doi(work.doi) for work in all_works],
            "SELECT doi FROM work WHERE doi != ''",
        ),
        ([duplicate_works.compute_title_digest(work) for work in all_works], "SELECT title_digest FROM work"),
    ]
    dependent_indexes: set[int] = set()
    for values, query in key_columns if changed_works else ():
        shared_values = {value for value, count in Counter(values).items() if count > 1}
        shared_values.update(value for (value,) in database.execute(query))
        dependent_indexes.update(
            index for index, value in enumerate(values) if value and value in shared_values
        )
    later_correction_keys = set(map(_get_correction_key, later_works))
    dependent_works = [
        work
        for index, work in enumerate(changed_works)
        if index in dependent_indexes
        or (key_by_digest and writer.work_writer.list_correction_candidates(work))
        or (later_works and _get_correction_key(work) in later_correction_keys)
    ]
    return dependent_works, ImportSummary(
        added_count=len(changed_works) - len(dependent_works), unchanged_count=len(works) - len(changed_works)
    )


def _get_correction_key(work: Work) -> duplicate_works.CorrectionKey:
    return duplicate_works.get_correction_key(work.kind, work.year, work.authors or work.supervisors)
