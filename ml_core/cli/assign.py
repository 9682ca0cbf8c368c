"""Define `assign`, which proposes boards for many submissions without saving them."""

from collections.abc import Sequence
from copy import replace
from pathlib import Path

import click

from ml_core.boards.validation import BoardReport
from ml_core.cli.columns import column_option, read_submissions
from ml_core.cli.output import (
    format_unit,
    pass_workspace,
    print_json,
    print_to_stderr,
    show_progress_bar,
    suggestion_to_json,
)
from ml_core.common.errors import UserError
from ml_core.domain.records import RankingMode, Submission
from ml_core.domain.rules import BoardRules
from ml_core.export.sanitization import to_single_line
from ml_core.services import boards
from ml_core.services.exports import format_boards_csv
from ml_core.services.ranking_preparation import RankingPrefetcher
from ml_core.services.settings import get_settings
from ml_core.services.workspace import Workspace


@click.command()
@click.argument("input_path", metavar="FILE", type=click.Path(path_type=Path))
@click.option(
    "--seats", "seat_count", type=click.IntRange(1, 20), metavar="N", help="Seats besides the supervisors."
)
@click.option(
    "--max-load", type=click.IntRange(0, 1_000_000), metavar="N", help="The most seats for one person."
)
@click.option(
    "--other-institute/--any-institute",
    "require_other_institute",
    default=None,
    help="One member from another institute.",
)
@click.option("--period", default="", metavar="NAME", help="The period whose saved boards count as load.")
@click.option(
    "--order",
    "ranking_mode",
    type=click.Choice([mode.value for mode in RankingMode]),
    help="The order whose score is maximised.",
)
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["table", "json", "csv"]),
    default="table",
    show_default=True,
)
@column_option
@pass_workspace
def assign(
    workspace: Workspace,
    input_path: Path,
    seat_count: int | None,
    max_load: int | None,
    require_other_institute: bool | None,
    period: str,
    ranking_mode: str | None,
    output_format: str,
    fields_by_heading: dict[str, str],
) -> None:
    """Propose boards for FILE: a table of theses or a folder of PDFs.

    Nothing is saved. Limits that are not given here are those of the settings.
    """
    rules = get_settings(workspace, BoardRules)
    if seat_count is not None:
        rules = replace(rules, bachelor_seats=seat_count, master_seats=seat_count, doctoral_seats=seat_count)
    rules = replace(rules, ranking_mode=ranking_mode or rules.ranking_mode)
    if require_other_institute is not None:
        rules = replace(rules, require_other_institute=require_other_institute)
    with show_progress_bar() as progress:
        prefetcher = RankingPrefetcher(workspace, progress)
        submissions, _ = read_submissions(workspace, input_path, fields_by_heading, progress, prefetcher)
        if not submissions:
            raise UserError("No thesis could be read from {file}.", file=input_path.name)
        reports = boards.preview_boards(
            workspace,
            submissions,
            rules=rules,
            max_load=max_load,
            period=period,
            progress=progress,
        )
    for report in reports:
        for notice in filter(None, [*report.conflicts.notices, report.unfilled_seats_message]):
            print_to_stderr(to_single_line(f"{report.saved_submission.id}: {notice}"))
    {"table": _print_table, "json": _print_json, "csv": _print_csv}[output_format](reports)


def _format_label(submission: Submission) -> str:
    return f"{submission.id} “{submission.title}”" if submission.title else submission.id


def _print_json(reports: Sequence[BoardReport]) -> None:
    for report in reports:
        submission = report.saved_submission.submission
        print_json(
            {
                "id": submission.id,
                "reviewers": [suggestion_to_json(suggestion) for suggestion in report.members],
                "substitutes": [suggestion_to_json(suggestion) for suggestion in report.substitutes],
                "notices": [str(issue.message) for issue in report.issues],
            }
            | ({"chair": report.saved_submission.chair_name} if report.degree_rules.requires_chair else {})
            | (
                {"problem": f"{_format_label(submission)}: {report.unfilled_seats_message}"}
                if report.unfilled_seats_message
                else {}
            )
        )


def _print_csv(reports: Sequence[BoardReport]) -> None:
    click.echo(format_boards_csv(reports).encode(), nl=False)


def _print_table(reports: Sequence[BoardReport]) -> None:
    for report in reports:
        click.echo(to_single_line(_format_label(report.saved_submission.submission)))
        if report.degree_rules.requires_chair and report.saved_submission.chair_name:
            click.echo(f"  {'Chair':11}{to_single_line(report.saved_submission.chair_name)}")
        for role_label, suggestions in (("Member", report.members), ("Substitute", report.substitutes)):
            for suggestion in suggestions:
                name, unit = (
                    to_single_line(suggestion.reviewer.person.name),
                    to_single_line(
                        format_unit(suggestion.reviewer)
                        if suggestion.reviewer.is_external
                        else suggestion.reviewer.person.unit
                    ),
                )
                fit_text = f"{suggestion.fit:.2f} {suggestion.fit_level:6}"
                click.echo(f"  {role_label:11}{name:32} {fit_text}  {unit}".rstrip())
                if suggestion.order_reason:
                    click.echo(f"  {'':11}{to_single_line(str(suggestion.order_reason))}")
        for issue in report.issues:
            click.echo(f"  ! {to_single_line(str(issue.message))}")
        click.echo()
