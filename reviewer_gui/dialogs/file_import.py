"""Start an import into the pool, and route dropped files."""

from pathlib import Path

from PySide6.QtWidgets import QWidget

from ml_core.domain.storage import POOL_ARCHIVE_SUFFIX
from ml_core.services.submission_files import warm_up_pdf_extraction
from reviewer_gui.app_context import AppContext
from reviewer_gui.localization import tr
from reviewer_gui.navigator import PageId
from reviewer_gui.widgets import (
    ask_open_paths,
)


def import_tables(parent: QWidget, context: AppContext, paths: list[Path]) -> None:
    """Preview and import `paths`. If `paths` is empty, show a file dialog first."""
    from ml_core.sources.files import TABLE_SUFFIXES

    patterns = " ".join(f"*{suffix}" for suffix in (*TABLE_SUFFIXES, POOL_ARCHIVE_SUFFIX))
    name_filter = f"{tr('Tables')} ({patterns})"
    paths = paths or ask_open_paths(parent, tr("Import people, theses and publications"), name_filter)
    if paths:
        _preview_tables(parent, context, paths, prefers_submissions=False)


def _preview_tables(
    parent: QWidget, context: AppContext, paths: list[Path], *, prefers_submissions: bool | None
) -> None:
    from reviewer_gui.dialogs.import_flow import ImportFlow

    ImportFlow(parent, context, paths).start_preview(prefers_submissions)


def warm_up_pdf_reader(context: AppContext) -> None:
    """Start the PDF worker process while the user is still selecting or dragging the file."""
    context.jobs.start_job("", lambda _: warm_up_pdf_extraction(context.workspace))


def route_files(parent: QWidget, context: AppContext, paths: list[Path]) -> bool:
    """Forward archives, tables, a directory or multiple files. Return False for a single submission."""
    from ml_core.sources.files import TABLE_SUFFIXES

    if any(path.suffix.lower() == POOL_ARCHIVE_SUFFIX for path in paths):
        context.navigator.import_requested.emit(paths)
    elif all(path.suffix.lower() in TABLE_SUFFIXES for path in paths):
        _preview_tables(parent, context, paths, prefers_submissions=None)
    elif len(paths) > 1 or paths[0].is_dir():
        context.navigator.files_forwarded.emit(PageId.THESES, paths)
    else:
        return False
    return True
