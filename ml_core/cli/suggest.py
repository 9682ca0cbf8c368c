"""Define the `suggest` command, which ranks reviewers for one or more submissions."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import click

from ml_core.cli.columns import column_option, read_submissions
from ml_core.cli.output import (
    format_unit,
    pass_workspace,
    print_json,
    print_to_stderr,
    show_progress_bar,
    suggestion_to_json,
)
from ml_core.common.messages import Message
from ml_core.common.progress import ProgressCallback
from ml_core.domain.records import RankingMode, SearchResult, Submission, Suggestion
from ml_core.services import search
from ml_core.services.ranking_preparation import RankingPrefetcher
from ml_core.services.submission_files import group_pdf_notices
from ml_core.services.workspace import Workspace
from ml_core.sources.files import read_text

type _SubmissionResult = tuple[Submission, SearchResult]

_STDIN_NAME = "-"


@click.command()
@click.argument("file", type=click.Path(allow_dash=True, path_type=Path))
@click.option(
    "--top",
    "max_results",
    type=click.IntRange(min=1),
    default=10,
    show_default=True,
    help="How many reviewers.",
)
@click.option(
    "--supervisor", "supervisors", multiple=True, metavar="NAME", help="A supervisor, who is never proposed."
)
@click.option("--department", metavar="NAME", help="The student's department, for the order of practice.")
@click.option(
    "--order",
    "ranking_mode",
    type=click.Choice([mode.value for mode in RankingMode]),
    default="expertise",
    show_default=True,
)
@click.option("--method", "method_name", metavar="NAME", help="Rank with one of developer mode's methods.")
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["table", "json", "csv"]),
    default="table",
    show_default=True,
)
@click.option(
    "--external", "is_external_search", is_flag=True, help="Rank external reviewers instead of the staff."
)
@column_option
@pass_workspace
def suggest(
    workspace: Workspace,
    file: Path,
    max_results: int,
    supervisors: tuple[str, ...],
    department: str | None,
    ranking_mode: str,
    method_name: str | None,
    output_format: str,
    is_external_search: bool,
    fields_by_heading: dict[str, str],
) -> None:
    """Rank reviewers for FILE: a text, a PDF, a table of theses, or - for text on standard input."""
    if is_external_search and (method_name or ranking_mode != RankingMode.EXPERTISE):
        raise click.UsageError("--external cannot be combined with --method or --order practice.")
    search.require_eligible_reviewers(workspace)
    with show_progress_bar() as progress:
        input_submissions, read_notices = _read_submissions(workspace, file, fields_by_heading, progress)
        submissions = [
            replace(
                submission,
                supervisors=(*submission.supervisors, *supervisors),
                department=department or submission.department,
            )
            for submission in input_submissions
        ]
        search.require_search_text(submissions)
        workspace.refresh_index(progress)
    scorer = None
    if method_name not in (None, search.DEFAULT_METHOD):
        from ml_core.experiments.methods import load_scorer

        scorer = load_scorer(workspace, method_name)
    options = search.SearchOptions(max_results=max_results, ranking_mode=RankingMode(ranking_mode))
    search_results = (
        _iter_external_results(workspace, submissions, max_results)
        if is_external_search
        else search.suggest_reviewers_in_batch(workspace, submissions, options, scorer)
    )
    print_results = {"table": _print_table, "json": _print_json, "csv": _print_csv}[output_format]
    print_results(_report_notices(submissions, search_results, group_pdf_notices(file, read_notices)))


def _iter_external_results(
    workspace: Workspace, submissions: Sequence[Submission], max_results: int
) -> Iterator[SearchResult]:
    from ml_core.services.external_reviewers import find_external_reviewers_in_batch

    for result in find_external_reviewers_in_batch(workspace, submissions, max_results):
        yield SearchResult(
            suggestions=result.suggestions,
            excluded_suggestions=result.conflicted_suggestions,
            notices=result.notices,
        )


def _read_submissions(
    workspace: Workspace, path: Path, fields_by_heading: dict[str, str], progress: ProgressCallback
) -> tuple[list[Submission], Sequence[Message]]:
    if path == Path(_STDIN_NAME):
        return [Submission(id=_STDIN_NAME, abstract=read_text(sys.stdin.buffer.read()))], []
    return read_submissions(
        workspace, path, fields_by_heading, progress, RankingPrefetcher(workspace, progress)
    )


def _report_notices(
    submissions: Sequence[Submission],
    search_results: Iterable[SearchResult],
    pdf_notices: Mapping[str, list[Message]],
) -> Iterator[_SubmissionResult]:
    """Yield each submission with its result, after printing the result's notices to stderr.

    `pdf_notices`, by submission id, have been printed already and are only added to the result.
    """
    for submission, search_result in zip(submissions, search_results, strict=True):
        for notice in search_result.notices:
            print_to_stderr(f"{submission.id}: {notice}" if len(submissions) > 1 else notice)
        notices = (*pdf_notices.get(submission.id, ()), *search_result.notices)
        yield submission, replace(search_result, notices=notices)


def _print_json(results: Iterable[_SubmissionResult]) -> None:
    for submission, search_result in results:
        print_json(
            {
                "id": submission.id,
                "reviewers": list(map(suggestion_to_json, search_result.suggestions)),
                "excluded": list(map(suggestion_to_json, search_result.excluded_suggestions)),
                "notices": [str(notice) for notice in search_result.notices],
            }
        )


def _print_csv(results: Iterable[_SubmissionResult]) -> None:
    from ml_core.export import build_shortlist_table, format_csv, get_system_dialect

    table = build_shortlist_table(
        [(submission, search_result.suggestions, {}) for submission, search_result in results], "en"
    )
    click.echo(format_csv(table, get_system_dialect()).encode(), nl=False)


def _print_table(results: Iterable[_SubmissionResult]) -> None:
    for submission, search_result in results:
        lines = [submission.title] if submission.title else []
        for rank, suggestion in enumerate(search_result.suggestions, 1):
            lines += _format_suggestion(rank, suggestion)
        lines += [
            f"Excluded: {suggestion.reviewer.person.name}. {suggestion.conflicts[0].reason}"
            for suggestion in search_result.excluded_suggestions
        ]
        click.echo("\n".join(map(_sanitize_line, lines)) + "\n")


def _format_suggestion(rank: int, suggestion: Suggestion) -> list[str]:
    from ml_core.export.columns import describe_evidence

    reviewer = suggestion.reviewer
    fit = f"{suggestion.fit:.2f} {suggestion.fit_level:6}"
    details = [str(describe_evidence(work)) for work in suggestion.evidence]
    if suggestion.order_reason:
        details.append(str(suggestion.order_reason))
    if suggestion.signals:
        details.append(", ".join(map(str, suggestion.signals)))
    details += [
        f"{'Note' if conflict.is_information else 'Conflict'}: {conflict.reason}"
        for conflict in suggestion.conflicts
    ]
    heading = f"{rank:3}. {reviewer.person.name:32} {fit}  {format_unit(reviewer)}"
    return [heading, *(f"       {detail}" for detail in details)]


def _sanitize_line(line: str) -> str:
    """Replace control characters with spaces, so that a title cannot inject terminal escape sequences."""
    return "".join(character if character.isprintable() else " " for character in line).rstrip()
