"""Run the dialogs that add an external reviewer: manually, from PDFs, or by ORCID."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from ml_core.domain.records import Person
from ml_core.services import reviewers
from ml_core.services.change_set import ChangeSet
from reviewer_gui.app_context import AppContext
from reviewer_gui.localization import tr
from reviewer_gui.navigator import PageId
from reviewer_gui.pages.reviewers.edit_dialogs import OrcidDialog, PersonDialog


def add_reviewer_manually(
    parent: QWidget, context: AppContext, *, select_publications_first: bool = False
) -> None:
    """Show the person dialog, preceded by a file dialog if `select_publications_first`."""
    dialog = PersonDialog(parent)
    if select_publications_first:
        dialog.select_publication_files()
    if (select_publications_first and not dialog.publication_paths) or not dialog.exec():
        return
    person, note = Person(**dialog.get_changed_fields()), dialog.get_note()
    pdf_paths = dialog.publication_paths

    def handle_reviewer_added(change_set: ChangeSet[int]) -> None:
        context.navigator.navigate_to_page(PageId.REVIEWERS, change_set.result)
        # A separate job, so that an unreadable PDF does not roll back the entered data.
        add_publications(context, change_set.result, pdf_paths)

    context.jobs.start_job(
        tr("Adding to the pool"),
        lambda _: reviewers.add_reviewer(context.workspace, person, note),
        handle_reviewer_added,
    )


def add_reviewer_by_orcid(parent: QWidget, context: AppContext) -> None:
    """Ask for an ORCID, and import that person with their publications."""
    dialog = OrcidDialog(parent)
    if dialog.exec():
        context.jobs.start_job(
            tr("Adding to the pool"),
            partial(reviewers.add_reviewer_by_orcid, context.workspace, dialog.orcid_edit.text()),
            lambda change_set: context.navigator.navigate_to_page(PageId.REVIEWERS, change_set.result),
        )


def add_publications(context: AppContext, reviewer_key: int, pdf_paths: list[Path]) -> None:
    """Start a job that adds `pdf_paths`, if any, as the reviewer's publications."""
    if pdf_paths:
        task = partial(reviewers.add_publications, context.workspace, reviewer_key, pdf_paths)
        context.jobs.start_job(tr("Adding to the pool"), task)
