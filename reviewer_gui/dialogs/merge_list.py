"""List the merges of an import, and let the user split one."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget
from shiboken6 import isValid

from ml_core.domain.import_summary import ImportSummary, RecordMerge
from ml_core.services import pool_import
from ml_core.services.change_set import ChangeSet
from reviewer_gui.app_context import AppContext
from reviewer_gui.localization import format_number, tr
from reviewer_gui.widgets import (
    ObjectTableView,
    TableColumn,
    create_button,
    create_column_layout,
    create_label,
    create_row_layout,
)

_MIN_TABLE_HEIGHT = 110


class MergeList(QWidget):
    """The table of an import's merges. It is hidden if there are none, and read-only for a preview."""

    # Emitted with the import's new `ImportSummary` after a split.
    summary_changed = Signal(object)

    def __init__(self, context: AppContext) -> None:
        super().__init__()
        self._context = context
        self._import_key: int | None = None
        columns: list[TableColumn[RecordMerge]] = [
            TableColumn(tr("In the file"), lambda merge: merge.incoming_label),
            TableColumn(tr("Merged with"), lambda merge: merge.existing_label),
            TableColumn(tr("Why"), lambda merge: tr(merge.reason)),
        ]
        self.table = ObjectTableView(tr("Merges"), columns)
        self.table.setMinimumHeight(_MIN_TABLE_HEIGHT)
        self.table.selection_changed.connect(self._update_split_button)
        self.heading_label = create_label(role="strong")
        self.split_button = create_button(tr("Split into two"), self.split_selected_merge, variant="quiet")
        self.setLayout(
            create_column_layout(
                create_row_layout((self.heading_label, 1), self.split_button), (self.table, 1)
            )
        )
        self.hide()

    def show_summary(self, summary: ImportSummary) -> None:
        """Show the merges of `summary`. Call it after adding this widget to a layout."""
        self._import_key = summary.import_key
        self.heading_label.setText(tr("Merged: {count}", count=format_number(len(summary.merges))))
        self.table.set_rows(summary.merges)
        self.split_button.setVisible(summary.import_key is not None)
        self._update_split_button()
        self.setVisible(bool(summary.merges))

    def _update_split_button(self) -> None:
        self.split_button.setEnabled(self.table.get_current_row() is not None)

    def split_selected_merge(self) -> None:
        assert self._import_key
        merge: RecordMerge = self.table.get_current_row()
        self.table.select_rows()
        context, import_key = self._context, self._import_key

        def show_result(change_set: ChangeSet[ImportSummary]) -> None:
            context.show_notification(
                tr(
                    "“{first}” and “{second}” are two entries again.",
                    first=merge.existing_label,
                    second=merge.incoming_label,
                )
            )
            # The summary dialog may have been deleted, or another import selected, in the meantime.
            if isValid(self) and self._import_key == import_key:
                self.show_summary(change_set.result)
                self.summary_changed.emit(change_set.result)

        task = partial(pool_import.split_merge, context.workspace, import_key, merge.token)
        context.jobs.start_job(tr("Splitting"), task, show_result)
