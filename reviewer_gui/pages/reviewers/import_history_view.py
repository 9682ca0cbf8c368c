"""List past imports with their merges and skipped rows, and undo one."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QPlainTextEdit, QStackedWidget, QWidget

from ml_core.domain.import_summary import ImportHistoryEntry, ImportSummary
from ml_core.services import pool_import
from reviewer_gui.app_context import AppContext
from reviewer_gui.dialogs.import_summary import format_skip_reasons
from reviewer_gui.dialogs.merge_list import MergeList
from reviewer_gui.localization import format_date, format_number, tr
from reviewer_gui.widgets import (
    ElidedLabel,
    EmptyState,
    ObjectTableView,
    TableColumn,
    ask_confirmation,
    create_button,
    create_column_layout,
    create_field_layout,
    create_row_layout,
)

_TIME_COLUMN_WIDTH, _COUNT_COLUMN_WIDTH = 160, 125


def _format_file_names(entry: ImportHistoryEntry) -> str:
    return ", ".join(entry.file_names)


def _create_count_column(
    title: str, get_count: Callable[[ImportSummary], int]
) -> TableColumn[ImportHistoryEntry]:
    return TableColumn(
        title,
        lambda entry: format_number(get_count(entry.summary)),
        _COUNT_COLUMN_WIDTH,
        sort_key=lambda entry: get_count(entry.summary),
        is_numeric=True,
    )


class ImportHistoryView(QStackedWidget):
    """The table of past imports, above the details of the selected one."""

    def __init__(self, context: AppContext) -> None:
        super().__init__()
        self._context = context
        columns: list[TableColumn[ImportHistoryEntry]] = [
            TableColumn(tr("File"), _format_file_names),
            TableColumn(
                tr("Imported on"),
                lambda entry: f"{format_date(entry.imported_at)}, {entry.imported_at:%H:%M}",
                _TIME_COLUMN_WIDTH,
                sort_key=lambda entry: entry.key,
            ),
            _create_count_column(tr("Added"), lambda summary: summary.added_count),
            _create_count_column(tr("Updated"), lambda summary: summary.updated_count),
            _create_count_column(tr("Unchanged"), lambda summary: summary.unchanged_count),
            _create_count_column(tr("Merges"), lambda summary: len(summary.merges)),
            _create_count_column(tr("Skipped"), lambda summary: len(summary.skip_reasons)),
        ]
        self.table = ObjectTableView(tr("Imports"), columns, key=lambda entry: entry.key)
        self.table.selection_changed.connect(self._show_selected_import)
        self.file_names_label = ElidedLabel("")
        self.undo_button = create_button(tr("Undo this import…"), self.undo_selected_import, icon="undo")
        self.merge_list = MergeList(context)
        self.skip_reasons_view = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.skip_reasons_panel = QWidget()
        self.skip_reasons_panel.setLayout(
            create_field_layout(tr("Why rows were skipped"), self.skip_reasons_view)
        )
        content = QWidget()
        content.setLayout(
            create_column_layout(
                (self.table, 1),
                create_row_layout((self.file_names_label, 1), self.undo_button),
                create_row_layout((self.merge_list, 2), (self.skip_reasons_panel, 1), spacing=12),
            )
        )
        empty_text = tr("Each file that you import is listed here, and can be undone.")
        self.addWidget(EmptyState("import", tr("No imports yet"), empty_text))
        self.addWidget(content)

    def show_imports(self, entries: list[ImportHistoryEntry]) -> None:
        self.table.set_rows(entries)
        if entries and not self.table.get_current_row():
            self.table.select_rows(entries[0].key)
        self._show_selected_import()
        self.setCurrentIndex(bool(entries))

    def _show_selected_import(self) -> None:
        entry: ImportHistoryEntry | None = self.table.get_current_row()
        summary = entry.summary if entry else ImportSummary()
        self.undo_button.setEnabled(entry is not None)
        self.file_names_label.setText(_format_file_names(entry) if entry else "")
        self.merge_list.show_summary(summary)
        self.skip_reasons_view.setPlainText(format_skip_reasons(summary.skip_reasons))
        self.skip_reasons_panel.setVisible(bool(summary.skip_reasons))

    def undo_selected_import(self) -> None:
        entry: ImportHistoryEntry = self.table.get_current_row()
        context, file_names = self._context, _format_file_names(entry)
        explanation = tr(
            "What only this import brought is erased, also from the automatic backups. Later imports, boards "
            "and what you entered yourself are kept. To get the data back, import the file again."
        )
        if ask_confirmation(
            self, tr("Undo the import of {file}?", file=file_names), explanation, tr("Undo the import")
        ):
            self.table.select_rows()
            context.jobs.start_job(
                tr("Undoing the import"),
                partial(pool_import.undo_import, context.workspace, entry.key),
                lambda _: context.show_notification(tr("The import of {file} is undone.", file=file_names)),
            )
