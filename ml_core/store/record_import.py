"""Validate records and import them into the pool."""

from collections.abc import Iterable
from dataclasses import replace

from ml_core.common.messages import Message
from ml_core.common.progress import ProgressCallback
from ml_core.domain import person_names
from ml_core.domain.academic_titles import merge_titles
from ml_core.domain.identifiers import normalize_orcid
from ml_core.domain.import_summary import ImportFile, ImportSummary
from ml_core.domain.records import Person, PoolRecord, Work
from ml_core.store.database import Database
from ml_core.store.record_writer import RecordWriter
from ml_core.store.write_context import WriteContext, load_split_tokens


def write_file(
    database: Database, file: ImportFile, context: WriteContext, progress: ProgressCallback, scope: str = ""
) -> ImportSummary:
    """Upsert the records of `file` in the caller's transaction, and count the outcomes."""
    people, works, skip_reasons = partition_records(file.records)
    outcomes = RecordWriter(database, scope, file.name, people, context).upsert_records(people, works)
    step = Message("Importing {source}", source=file.name)
    summary = ImportSummary.from_outcomes(outcomes, step, len(people) + len(works), progress)
    return replace(summary, skip_reasons=(*file.skip_reasons, *skip_reasons), merges=tuple(context.merges))


def write_synced_records(
    database: Database, records: Iterable[PoolRecord], source: str, progress: ProgressCallback
) -> ImportSummary:
    """Upsert `records` of the synced `source` in one transaction, outside the import history."""
    with database.transaction():
        context = WriteContext(load_split_tokens(database))
        summary = write_file(database, ImportFile(source, list(records)), context, progress, source)
        # The source has confirmed these rows, so undoing the import of an archive must keep them.
        database.execute_many(
            "DELETE FROM archive_row WHERE table_name = ? AND row_key = ?",
            (
                ("work" if isinstance(record, Work) else "description", key)
                for record, key in context.written_records
            ),
        )
        if summary.added_count or summary.updated_count:
            database.renew_revision()
    return replace(summary, merges=())


def partition_records(records: Iterable[PoolRecord]) -> tuple[list[Person], list[Work], list[Message]]:
    """Return the normalised people, the works, and the reason for each skipped record."""
    people, works, skip_reasons = [], [], []
    for record in records:
        if isinstance(record, Work):
            if record.title.strip() or record.abstract.strip() or record.abstract_de.strip():
                works.append(record)
            else:
                skip_reasons.append(
                    Message("The work {id} has neither a title nor an abstract.", id=record.id)
                )
        elif person_names.parse_name(record.name).tokens:
            name, titles = (
                person_names.parse_name(record.name).display_name,
                merge_titles(record.name, record.titles),
            )
            orcid = normalize_orcid(record.orcid)
            people.append(replace(record, name=name, titles=titles, orcid=orcid))
        else:
            skip_reasons.append(Message("The person {id} has no name.", id=record.id))
    return people, works, skip_reasons
