"""Provide the `--column` option, and report how a table's columns were understood."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from ml_core.cli.output import print_to_stderr
from ml_core.common.errors import UserError
from ml_core.common.messages import Message
from ml_core.common.progress import ProgressCallback
from ml_core.domain.records import Submission
from ml_core.export.sanitization import to_single_line
from ml_core.services.submission_files import SubmissionCallback, read_submissions_from_path
from ml_core.services.table_import import TableImport, is_table_path
from ml_core.services.workspace import Workspace
from ml_core.sources.files.column_mapping import SheetMapping
from ml_core.sources.files.fields import FIELD_LABELS, IGNORE, KIND_LABELS
from ml_core.sources.files.headings import map_heading_to_field

_MAX_SAMPLE_LENGTH = 30


def create_column_option[F: Callable[..., Any]](extra_fields: Iterable[str] = ()) -> Callable[[F], F]:
    """Return the `--column` decorator, which accepts `extra_fields` besides those of people and theses."""
    field_names = [IGNORE, *sorted({*FIELD_LABELS, *extra_fields})]

    def parse_columns(
        context: click.Context, parameter: click.Parameter, values: Iterable[str]
    ) -> dict[str, str]:
        fields_by_heading = {}
        for value in values:
            heading, _, name = (part.strip() for part in value.rpartition("="))
            field = name if name in field_names else map_heading_to_field(name)
            if not heading or not field:
                raise click.BadParameter(
                    f"“{value}” is not HEADING=FIELD. The fields are: {', '.join(field_names)}."
                )
            fields_by_heading[heading] = field
        return fields_by_heading

    return click.option(
        "--column",
        "fields_by_heading",
        multiple=True,
        metavar="HEADING=FIELD",
        callback=parse_columns,
        help="Read a table's column as FIELD, or leave it out with HEADING=ignore. Can be repeated.",
    )


column_option: Callable[[Callable[..., None]], Callable[..., None]] = create_column_option()


def report_uncertain_columns(mappings: Iterable[SheetMapping]) -> None:
    """Print the ignored and the guessed columns to standard error."""
    for mapping in mappings:
        ignored_columns = mapping.ignored_columns
        for column in mapping.columns:
            reason = mapping.explain_column(column)
            if column in ignored_columns:
                line = f"{mapping.label}: ignored column “{column.heading}” ({reason})."
            elif reason and mapping.is_used(column):
                line = f"{mapping.label}: column “{column.heading}” is read as {column.field} ({reason})."
            else:
                continue
            print_to_stderr(to_single_line(line))
        if any(column.field is None for column in ignored_columns):
            print_to_stderr("To read an ignored column, add --column HEADING=FIELD.")


def print_mappings(mappings: Iterable[SheetMapping]) -> None:
    """Print the kind of each sheet, and each column with its field and sample values."""
    for mapping in mappings:
        click.echo(to_single_line(f"{mapping.label}: {KIND_LABELS[mapping.kind]}, rows: {mapping.row_count}"))
        for column in mapping.columns:
            field = column.field if mapping.is_used(column) else "ignored"
            reason = mapping.explain_column(column)
            description = f"{field} ({reason})" if reason else field
            samples = " | ".join(sample[:_MAX_SAMPLE_LENGTH] for sample in column.samples)
            click.echo(
                f"  {to_single_line(column.heading):24} {description:36} {to_single_line(samples)}".rstrip()
            )


def read_submissions(
    workspace: Workspace,
    path: Path,
    fields_by_heading: Mapping[str, str],
    progress: ProgressCallback,
    on_read: SubmissionCallback | None = None,
) -> tuple[list[Submission], Sequence[Message]]:
    """Read the theses at `path`, and print the notices and a table's uncertain columns to standard error."""
    if is_table_path(path):
        table_import = TableImport(workspace, [path])
        request = table_import.create_request(fields_by_heading, for_submissions=True)
        (table,) = table_import.read_submissions(request, progress)
        report_uncertain_columns(table.mappings)
        submissions, notices = table.require_rows(path.name).rows, table.row_errors
    elif fields_by_heading:
        raise UserError("No table has a column named “{heading}”.", heading=next(iter(fields_by_heading)))
    else:
        submissions, notices = read_submissions_from_path(workspace, path, progress, on_read)
    for notice in notices:
        print_to_stderr(notice)
    return submissions, notices
