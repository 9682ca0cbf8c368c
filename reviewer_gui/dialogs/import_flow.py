"""Lead from selected files through the preview to the import into the pool or a period."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from ml_core.common.progress import ProgressCallback
from ml_core.domain.import_summary import ImportSummary
from ml_core.services.change_set import ChangeSet
from ml_core.services.table_import import ImportRequest, TableImport
from ml_core.sources.files.column_mapping import SheetMapping
from reviewer_gui.app_context import AppContext
from reviewer_gui.dialogs.import_preview import ImportPreviewDialog
from reviewer_gui.dialogs.import_summary import ImportSummaryDialog
from reviewer_gui.localization import tr
from reviewer_gui.navigator import PageId


class ImportFlow:
    """One import of `paths`. Its running job or open dialog keeps it alive."""

    def __init__(self, parent: QWidget, context: AppContext, paths: list[Path]) -> None:
        self._parent, self._context = parent, context
        self._table_import = TableImport(context.workspace, paths)

    def start_preview(self, prefers_submissions: bool | None, period: str = "") -> None:
        """Open the preview, or import at once if there is no table. See `TableImport.detect_request`."""
        task = partial(_detect_mapping, self._table_import, prefers_submissions, period)
        self._context.jobs.start_job(
            tr("Reading the table"), task, lambda result: self._open_preview(*result)
        )

    def _open_preview(self, request: ImportRequest, mappings: list[SheetMapping]) -> None:
        if not mappings:
            self.start_import(request)
            return
        dialog = ImportPreviewDialog(self._parent, self._context, self._table_import, request, mappings)
        dialog.accepted.connect(lambda: self.start_import(dialog.request))
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    def start_import(self, request: ImportRequest) -> None:
        """Import in a background job, and show the result."""
        jobs, navigator = self._context.jobs, self._context.navigator
        if request.for_submissions:
            jobs.start_job(
                tr("Adding theses"),
                partial(self._table_import.import_into_period, request),
                lambda change_set: navigator.navigate_to_page(PageId.THESES, change_set.result),
            )
        elif self._context.workspace.is_demo:
            # The window offers to leave the demo, and previews the files against the office's own pool.
            navigator.import_requested.emit(self._table_import.paths)
        else:
            jobs.start_job(
                tr("Importing"), partial(self._table_import.import_into_pool, request), self._show_summary
            )

    def _show_summary(self, change_set: ChangeSet[ImportSummary]) -> None:
        ImportSummaryDialog(self._parent, self._context, change_set.result).open()


def _detect_mapping(
    table_import: TableImport, prefers_submissions: bool | None, period: str, progress: ProgressCallback
) -> tuple[ImportRequest, list[SheetMapping]]:
    request = table_import.detect_request(prefers_submissions, period)
    return request, table_import.map_columns(request)
