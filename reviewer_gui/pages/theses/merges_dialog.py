"""List the merges and possible duplicates of a period, and split a merge."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QListWidget, QWidget
from shiboken6 import isValid

from ml_core.services.submission_merges import (
    MergeListing,
    PossibleDuplicate,
    SubmissionMerge,
    load_merge_listing,
    split_merge,
)
from reviewer_gui.app_context import AppContext
from reviewer_gui.localization import tr
from reviewer_gui.navigator import PageId
from reviewer_gui.widgets import Dialog, create_button, create_label, create_row_layout


class SubmissionMergesDialog(Dialog):
    """Shows the possible duplicates of `periods` first, because they need a decision."""

    def __init__(self, context: AppContext, parent: QWidget, *periods: str) -> None:
        title = tr("Merges and possible duplicates")
        self.hint_label = create_label("", "muted", word_wrap=True)
        self.entry_list = QListWidget()
        self.entry_list.setWordWrap(True)
        self.entry_list.setSpacing(4)
        self.entry_list.setAccessibleName(title)
        self.entry_list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        super().__init__(parent, title, self.hint_label, (self.entry_list, 1))
        self._context, self._periods = context, periods
        self._entries: list[SubmissionMerge | PossibleDuplicate] = []
        self.split_button = create_button(tr("Split into two theses"), self._split_selected_merge)
        self.show_button = create_button(tr("Show thesis"), self._show_selected_submission)
        self.body_layout.addLayout(create_row_layout(self.split_button, self.show_button, None))
        self.resize(760, 480)
        self.entry_list.currentRowChanged.connect(self._update_buttons)
        self.finished.connect(self.deleteLater)
        self._update_buttons()
        self._reload_listing()

    def _reload_listing(self, _: object = None) -> None:
        load_listing = partial(load_merge_listing, self._context.workspace, *self._periods)
        self._context.jobs.start_job("", lambda _: load_listing(), self._show_listing)

    def _show_listing(self, listing: MergeListing) -> None:
        if not isValid(self):
            return
        self.entry_list.clear()
        self._entries = [*listing.possible_duplicates, *listing.merges]
        self.entry_list.addItems([tr(entry.message) for entry in self._entries])
        self.entry_list.setCurrentRow(0)
        self.hint_label.setText(
            tr(
                "Split a merge that joined two different theses. "
                "If a thesis is listed twice, delete one entry."
            )
            if self._entries
            else tr("This period has no merges and no possible duplicates.")
        )
        self._update_buttons()

    def _get_selected_entry(self) -> SubmissionMerge | PossibleDuplicate | None:
        index = self.entry_list.currentRow()
        return self._entries[index] if index >= 0 else None

    def _update_buttons(self) -> None:
        entry = self._get_selected_entry()
        self.split_button.setEnabled(isinstance(entry, SubmissionMerge))
        self.show_button.setEnabled(entry is not None)

    def _split_selected_merge(self) -> None:
        if isinstance(entry := self._get_selected_entry(), SubmissionMerge):
            self.split_button.setEnabled(False)
            self._context.jobs.submit_write(
                partial(split_merge, self._context.workspace, entry.submission_id, entry.origin),
                self._reload_listing,
            )

    def _show_selected_submission(self) -> None:
        if entry := self._get_selected_entry():
            self._context.navigator.navigate_to_page(PageId.THESES, entry.submission_id)
            self.accept()
