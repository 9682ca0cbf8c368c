"""Define the `sync` and `doctor` commands."""

from copy import replace
from pathlib import Path
from typing import Any

import click

from ml_core.cli.output import pass_workspace, print_to_stderr, show_progress_bar
from ml_core.common.errors import UserError
from ml_core.services import sync as sync_service
from ml_core.services.change_set import ChangeSet
from ml_core.services.eligibility_warning import get_eligibility_warning
from ml_core.services.workspace import Workspace
from ml_core.sources.settings import OPENALEX, REPOSITORY, REPOSITUM, TISS
from ml_core.sources.status import SyncOutcome, SyncStatus, describe_sync_age

_SOURCE_NAME = click.Choice([TISS, REPOSITUM, REPOSITORY, OPENALEX], case_sensitive=False)


@click.command()
@click.option("--tu-wien/--no-tu-wien", default=None, help="Use TISS, reposiTUm and OpenAlex for TU Wien.")
@click.option("--faculty", multiple=True, metavar="CODE", help="Only this faculty, such as E180, or 'all'.")
@click.option("--repository", metavar="ADDRESS", help="Use the repository of this page; '' for none.")
@click.option("--institution", metavar="NAME|ID", help="Use this institution in OpenAlex; '' for none.")
@click.option(
    "--orcid/--no-orcid", default=None, help="Ask OpenAlex for the works of reviewers with an ORCID."
)
@click.option("--key", is_flag=True, help="Ask for an OpenAlex key, and keep it.")
@click.option(
    "--set", "assignments", multiple=True, metavar="NAME=VALUE", help="Change a setting; see --status."
)
@click.option("--status", is_flag=True, help="Show the sources and settings instead of syncing.")
@click.option("--only", multiple=True, type=_SOURCE_NAME, help="Sync this source alone.")
@click.option("--full", is_flag=True, help="Read everything again, not only what changed.")
@click.option("--confirm", type=_SOURCE_NAME, help="Apply the losses that this source's last sync held back.")
@pass_workspace
def sync(
    workspace: Workspace, status: bool, only: tuple[str, ...], full: bool, confirm: str | None, **options: Any
) -> None:
    """Fill the pool from its sources. Options that choose sources are remembered."""
    sync_service.check_sources_supported(workspace)
    _save_source_options(workspace, **options)
    if status:
        _print_source_status(workspace)
        return
    with show_progress_bar() as progress:

        def report_source(change_set: ChangeSet[SyncStatus]) -> None:
            result = change_set.result
            click.echo(f"{result.source}: {result.outcome}. {result.format_summary()}")
            for notice in result.notices:
                print_to_stderr(f"{result.source}: {notice}")
            if change_set.pool_changed:
                workspace.refresh_index(progress)

        if confirm:
            report_source(sync_service.confirm_removals(workspace, confirm))
            return
        results = sync_service.sync_pool(
            workspace, progress, source_names=only, force_full_sync=full, on_source_finished=report_source
        )
    if warning_sentences := get_eligibility_warning(workspace):
        print_to_stderr(" ".join(map(str, warning_sentences)))
    if stale_names := [result.source for result in results if result.outcome is not SyncOutcome.SUCCEEDED]:
        raise UserError(
            "Not up to date: {sources}. The pool has lost nothing.", sources=", ".join(stale_names)
        )


@click.command()
@click.option(
    "--report",
    "report_path",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also save a report without personal data, for a bug report.",
)
@pass_workspace
def doctor(workspace: Workspace, report_path: Path | None) -> None:
    """Check the installation, and each source with one small request."""
    from ml_core.services.diagnostics import CheckStatus, run_diagnostics, save_diagnostics_report

    with show_progress_bar() as progress:
        results = run_diagnostics(workspace, progress)
    for result in results:
        click.echo(f"{result.status:8}{result.subject}: {result.detail}")
    if not sync_service.get_source_overview(workspace).sources:
        print_to_stderr("No source is set up, so none was contacted.")
    if report_path:
        save_diagnostics_report(workspace, report_path, results)
    if failed_subjects := [str(result.subject) for result in results if result.status is CheckStatus.FAILED]:
        raise UserError("These checks failed: {subjects}.", subjects="; ".join(failed_subjects))


def _save_source_options(
    workspace: Workspace,
    tu_wien: bool | None,
    faculty: tuple[str, ...],
    repository: str | None,
    institution: str | None,
    orcid: bool | None,
    key: bool,
    assignments: tuple[str, ...],
) -> None:
    """Save the options of `sync`. Everything but `institution` is validated before the first write."""
    selection = sync_service.SourceSelection(
        use_tu_wien=tu_wien,
        faculty_codes=sync_service.parse_faculty_codes(faculty) if faculty else None,
        repository_url=repository and sync_service.normalize_repository_url(repository),
        fetch_by_orcid=orcid,
    )
    input_texts = dict(assignment.partition("=")[::2] for assignment in assignments)
    api_key = click.prompt("OpenAlex key", "", hide_input=True, show_default=False, err=True) if key else None
    # The institution lookup must use the new endpoint and key.
    sync_service.update_source_options(workspace, input_texts, api_key)
    if institution is not None:
        try:
            selection = replace(
                selection, institution=sync_service.resolve_institution(workspace, institution)
            )
        except sync_service.AmbiguousInstitutionError as error:
            for candidate in error.candidates:
                print_to_stderr(f"{candidate.id:14}{candidate.name} ({candidate.location})")
            raise
    sync_service.select_sources(workspace, selection)


def _print_source_status(workspace: Workspace) -> None:
    for source in sync_service.get_source_overview(workspace).sources:
        status = source.status
        age_text = f" {describe_sync_age(status.finished_at)}." if status.finished_at else ""
        click.echo(f"{status.source}: {status.outcome}. {status.format_summary()}{age_text}")
    for name, text in sync_service.get_source_settings_as_text(workspace).items():
        click.echo(f"{name}={text}")
