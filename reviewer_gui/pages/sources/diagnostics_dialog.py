"""Show the results of the diagnostics, and save them as a report."""

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QWidget

from ml_core.common.errors import UserError
from reviewer_gui.app_context import AppContext
from reviewer_gui.localization import tr
from reviewer_gui.theme import ITEM_SPACING, SECTION_SPACING, Severity
from reviewer_gui.widgets import (
    Badge,
    Banner,
    Dialog,
    ask_save_path,
    create_button,
    create_column_layout,
    create_label,
    create_scroll_area,
)

if TYPE_CHECKING:
    from ml_core.services.diagnostics import DiagnosticResult

_WIDTH = 820
_BASE_HEIGHT = 200
_ROW_HEIGHT = 33
_MAX_HEIGHT = 620


class DiagnosticsDialog(Dialog):
    """A row for each of `results`, and a button that saves the report."""

    def __init__(
        self, parent: QWidget, context: AppContext, results: list[DiagnosticResult], has_sources: bool
    ) -> None:
        self._context = context
        self.check_results = results
        badges_by_status: dict[str, tuple[str, Severity]] = {
            "ok": (tr("Passed"), "success"),
            "warning": (tr("Limited"), "warning"),
            "failed": (tr("Failed"), "danger"),
        }
        grid = QGridLayout()
        grid.setHorizontalSpacing(SECTION_SPACING)
        grid.setVerticalSpacing(ITEM_SPACING + 2)
        grid.setColumnStretch(2, 1)
        for row, result in enumerate(results):
            grid.addWidget(Badge(*badges_by_status[result.status]), row, 0, Qt.AlignmentFlag.AlignVCenter)
            grid.addWidget(create_label(tr(result.subject), "strong"), row, 1)
            grid.addWidget(create_label(tr(result.detail), "muted", word_wrap=True, selectable=True), row, 2)
        self.banner = Banner("" if has_sources else tr("No source is set up, so none was contacted."))
        scroll_area = create_scroll_area(create_column_layout(grid, None))
        super().__init__(parent, tr("Result of the check"), (scroll_area, 1), self.banner)
        self.save_button = create_button(
            tr("Save report…"),
            self._save_report,
            icon="export",
            tooltip=tr("For a bug report. It holds no personal data."),
        )
        self.button_layout.insertWidget(0, self.save_button)
        self.resize(_WIDTH, min(_BASE_HEIGHT + _ROW_HEIGHT * len(results), _MAX_HEIGHT))

    def _save_report(self) -> None:
        from ml_core.services.diagnostics import save_diagnostics_report

        path = ask_save_path(self, tr("Save report"), "thesis-reviewers-report.txt", tr("Text") + " (*.txt)")
        if path:
            workspace, results = self._context.workspace, self.check_results
            self._context.jobs.submit_write(
                lambda: save_diagnostics_report(workspace, path, results),
                lambda _: self._show_saved_path(path),
                self._show_error,
            )

    def _show_saved_path(self, path: Path) -> None:
        self.banner.set_message(tr("Saved as {name}. It holds no personal data.", name=path.name), "success")

    def _show_error(self, error: Exception) -> None:
        if isinstance(error, UserError) and self.isVisible():
            self.banner.set_message(tr(error.message), "danger")
        else:
            self._context.report_error(error)
