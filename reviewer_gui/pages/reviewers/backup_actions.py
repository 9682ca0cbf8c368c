"""Run the dialogs that back up, restore and export the pool."""

from datetime import date
from functools import partial

from PySide6.QtWidgets import QWidget

from ml_core.domain.storage import POOL_ARCHIVE_SUFFIX
from ml_core.services import pool_transfer
from ml_core.services.pool_transfer import AutomaticBackup
from reviewer_gui.app_context import AppContext
from reviewer_gui.localization import format_date, tr
from reviewer_gui.widgets import ask_confirmation, ask_open_paths, ask_save_path


def _get_backup_name_filter() -> str:
    return f"{tr('Backups')} (*.sqlite)"


def format_backup_title(backup: AutomaticBackup) -> str:
    """Return the creation date and time of `backup`."""
    return f"{format_date(backup.created_at)}, {backup.created_at:%H:%M}"


def create_backup(parent: QWidget, context: AppContext) -> None:
    """Ask for a path, and back up the whole database to it."""
    file_name = f"thesis-reviewers-{date.today()}.sqlite"
    if path := ask_save_path(parent, tr("Back up everything"), file_name, _get_backup_name_filter()):
        success_text = tr("Saved as {file}. It holds theses under review, so keep it safe.", file=path.name)
        context.jobs.start_job(
            tr("Backing up"),
            partial(pool_transfer.create_backup, context.workspace, path),
            lambda _: context.show_notification(success_text),
        )


def restore_backup(
    parent: QWidget, context: AppContext, automatic_backup: AutomaticBackup | None = None
) -> None:
    """Restore `automatic_backup`, or a file that the user selects, after confirmation."""
    # A running sync would continue writing into the restored database from an outdated checkpoint.
    if any(job.title and job is not context.changes.indexing_job for job in context.jobs.active_jobs):
        context.show_notification(
            tr("Wait for the running work to finish, or cancel it, before restoring."), "warning"
        )
        return
    dialog_title = tr("Restore a backup")
    if automatic_backup:
        path, backup_title = automatic_backup.path, format_backup_title(automatic_backup)
    elif paths := ask_open_paths(parent, dialog_title, _get_backup_name_filter(), multi_select=False):
        path, backup_title = paths[0], paths[0].name
    else:
        return
    warning = tr(
        "Reviewers, theses, boards and settings are replaced by those of {backup}. "
        "The present state is kept as an automatic backup.",
        backup=backup_title,
    )
    if ask_confirmation(parent, dialog_title, warning, tr("Restore")):
        context.jobs.start_job(
            tr("Restoring"),
            partial(pool_transfer.restore_backup, context.workspace, path),
            lambda _: context.navigator.reopen_requested.emit(context.workspace.is_demo),
        )


def export_pool(parent: QWidget, context: AppContext) -> None:
    """Ask for a path, and write the pool archive to it."""
    file_name = f"pool-{date.today()}{POOL_ARCHIVE_SUFFIX}"
    name_filter = f"{tr('Exported pools')} (*{POOL_ARCHIVE_SUFFIX})"
    if path := ask_save_path(parent, tr("Export the pool"), file_name, name_filter):
        success_text = tr(
            "Saved as {file}. A colleague can import it; no thesis under review is in it.", file=path.name
        )
        context.jobs.start_job(
            tr("Exporting the pool"),
            partial(pool_transfer.export_pool, context.workspace, path),
            lambda _: context.show_notification(success_text),
        )
