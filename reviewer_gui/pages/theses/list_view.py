"""List the submissions of a period, with a text search and filters."""

from collections.abc import Callable

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from ml_core.boards.due_items import DueGroup, DueKind
from ml_core.domain.board import BoardState, SavedSubmission
from ml_core.domain.text_filter import create_text_filter
from ml_core.services.period_listing import PeriodListing
from reviewer_gui.localization import format_number, tr
from reviewer_gui.pages.theses import table_columns
from reviewer_gui.pages.theses.due_panel import get_kind_texts
from reviewer_gui.widgets import (
    add_shortcut,
    create_column_layout,
    create_combo_box,
    create_line_edit,
    create_row_layout,
)
from reviewer_gui.widgets.titled_table import TitledTableView

_DUE_FILTER_NAME = "due"


class SubmissionListView(QWidget):
    """The table and its toolbar. `is_editing` tells whether the selected submission's details are open."""

    rows_changed = Signal()

    def __init__(self, is_editing: Callable[[], bool], *toolbar_buttons: QWidget) -> None:
        super().__init__()
        self._is_editing = is_editing
        self._listing = PeriodListing()
        self._filters = table_columns.get_row_filters()
        self._due_filter_kind: DueKind | None = None
        self.search_edit = create_line_edit(
            tr("Search the theses"), tr("Title or name"), is_search_field=True
        )
        self.filter_combo_box = create_combo_box(
            tr("Show"), {name: text for name, (text, _) in self._filters.items()}
        )
        self.filter_combo_box.setMinimumContentsLength(15)
        self.table = TitledTableView(
            tr("Theses"), table_columns.create_table_columns(), key=lambda row: row.saved_submission.id
        )
        self.table.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        toolbar_layout = create_row_layout((self.search_edit, 1), self.filter_combo_box, *toolbar_buttons)
        self.setLayout(create_column_layout(toolbar_layout, self.table))
        self.search_edit.textChanged.connect(self._populate_table)
        self.filter_combo_box.currentIndexChanged.connect(self._populate_table)
        add_shortcut(self.search_edit, "Down", self.table.setFocus)

    def show_listing(self, listing: PeriodListing) -> None:
        self._listing = listing
        self.table.fit_columns(listing.rows)
        self._update_due_filter()
        self._populate_table()

    def get_selected_submissions(self) -> list[SavedSubmission]:
        return [row.saved_submission for row in self.table.get_selected_rows()]

    def reveal_submission(self, submission_id: str) -> None:
        if not any(row.saved_submission.id == submission_id for row in self.table.rows):
            self.search_edit.clear()
            self.filter_combo_box.setCurrentIndex(0)
        self.table.select_rows(submission_id)

    def filter_by_due_group(self, group: DueGroup) -> None:
        self._due_filter_kind = group.kind
        self.filter_combo_box.setCurrentIndex(0)
        self._update_due_filter()
        self.search_edit.clear()
        self.filter_combo_box.setCurrentIndex(self.filter_combo_box.findData(_DUE_FILTER_NAME))
        self._populate_table()

    def _update_due_filter(self) -> None:
        """Offer the theses of `_due_filter_kind` as a filter for as long as there are any."""
        combo_box, index = self.filter_combo_box, self.filter_combo_box.findData(_DUE_FILTER_NAME)
        group = next((item for item in self._listing.due_groups if item.kind == self._due_filter_kind), None)
        if group:
            text, ids = get_kind_texts(group.kind)[0], {saved.id for saved in group.saved_submissions}
            if self._is_editing() and combo_box.currentIndex() == index:
                # Typing a chair resolves the case, which must not select another thesis mid-word.
                ids |= {saved.id for saved in self.get_selected_submissions()}
            self._filters[_DUE_FILTER_NAME] = (text, lambda row: row.saved_submission.id in ids)
            if index < 0:
                combo_box.addItem(text, _DUE_FILTER_NAME)
            combo_box.setItemText(combo_box.count() - 1, text)
        elif index >= 0:
            if combo_box.currentIndex() == index:
                combo_box.setCurrentIndex(0)
            combo_box.removeItem(index)

    def _populate_table(self) -> None:
        matches_text = create_text_filter(self.search_edit.text())
        _, matches_filter = self._filters[self.filter_combo_box.currentData()]
        rows = self._listing.rows
        current_index = max(self.table.currentIndex().row(), 0)
        self.table.set_rows(row for row in rows if matches_filter(row) and matches_text(row.search_text))
        if self.table.rows and not self.table.get_selected_rows():
            self.table.select_rows(
                self.table.rows[min(current_index, len(self.table.rows) - 1)].saved_submission.id
            )
        self.rows_changed.emit()

    def format_summary(self) -> str:
        """Return the numbers of confirmed, of all and of shown submissions."""
        rows = self._listing.rows
        boards = [
            row.saved_submission.board for row in rows if row.saved_submission.board.status.counts_as_load
        ]
        confirmed_count = sum(board.state == BoardState.CONFIRMED for board in boards)
        subtitle = tr(
            "{confirmed} of {all} confirmed",
            confirmed=format_number(confirmed_count),
            all=format_number(len(boards)),
        )
        if len(self.table.rows) < len(rows):
            subtitle += " · " + tr("{count} shown", count=format_number(len(self.table.rows)))
        return subtitle if rows else ""

    def select_next_unconfirmed(self) -> None:
        following_rows = self.table.rows[self.table.currentIndex().row() + 1 :]
        for row in following_rows:
            board = row.saved_submission.board
            if board.status.is_plannable and not board.confirmed_on:
                self.table.select_rows(row.saved_submission.id)
                return
