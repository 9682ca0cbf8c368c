"""Provide the dialog for conflicts that cannot be detected from data, such as family relationships."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget
from shiboken6 import isValid

from ml_core.common.errors import UserError
from ml_core.domain.reviewer_data import ManualConflict
from ml_core.services import conflicts
from ml_core.services.conflicts import ManualConflictListing
from ml_core.services.workspace import Workspace
from reviewer_gui.app_context import AppContext
from reviewer_gui.localization import tr
from reviewer_gui.widgets import (
    Banner,
    Dialog,
    ObjectTableView,
    TableColumn,
    add_shortcut,
    create_button,
    create_field_layout,
    create_label,
    create_line_edit,
    create_row_layout,
)
from reviewer_gui.widgets.completion import AutocompleteLineEdit, build_completion_candidates


class ManualConflictsDialog(Dialog):
    """The editor for manual conflicts. `reviewer_key` and `other_person_name` prefill a new one."""

    def __init__(
        self,
        context: AppContext,
        parent: QWidget,
        reviewer_key: int | None = None,
        other_person_name: str = "",
    ) -> None:
        text = tr("A reviewer is never proposed for a thesis that the other person wrote or supervised.")
        super().__init__(parent, tr("Standing conflicts"), create_label(text, "muted", word_wrap=True))
        self._context, self._preselected_key = context, reviewer_key
        self._reviewer_names: dict[int, str] = {}
        self._request_id = 0
        self.reviewer_edit = AutocompleteLineEdit()
        self.other_person_edit = AutocompleteLineEdit()
        self.note_edit = create_line_edit(tr("Reason"))
        self.other_person_edit.setText(other_person_name)
        self.add_button = create_button(tr("Add"), self._add_conflict, icon="add")
        self.remove_button = create_button(tr("Remove"), self._remove_selected_conflict, icon="delete")
        self.error_banner = Banner()
        columns: list[TableColumn[ManualConflict]] = [
            TableColumn(tr("Reviewer"), lambda conflict: self._reviewer_names.get(conflict.reviewer_key, "")),
            TableColumn(tr("Student or supervisor"), lambda conflict: conflict.other_name),
            TableColumn(tr("Reason"), lambda conflict: conflict.note),
        ]
        self.table = ObjectTableView(tr("Standing conflicts"), columns, key=lambda conflict: conflict.key)
        inputs = zip(columns, (self.reviewer_edit, self.other_person_edit, self.note_edit), strict=True)
        self.body_layout.addLayout(
            create_row_layout(*((create_field_layout(column.title, widget), 1) for column, widget in inputs))
        )
        self.body_layout.addLayout(create_row_layout(self.add_button, None, self.remove_button))
        self.body_layout.addWidget(self.error_banner)
        self.body_layout.addWidget(self.table, 1)
        self.resize(720, 480)
        self.add_button.setDefault(True)
        self.table.selection_changed.connect(
            lambda: self.remove_button.setEnabled(bool(self.table.get_current_row()))
        )
        add_shortcut(self.table, "Del", self._remove_selected_conflict)
        self.remove_button.setEnabled(False)
        if reviewer_key is None:
            self.reviewer_edit.setFocus()
        else:
            (self.note_edit if other_person_name else self.other_person_edit).setFocus()
        self._reload_listing()

    def _reload_listing(self) -> None:
        """Load the listing in a job. A request worker's thread would outlive this short-lived dialog."""
        self._request_id += 1
        workspace = self._context.workspace
        self._context.jobs.start_job(
            "", lambda _: _load_listing(workspace), partial(self._show_listing, self._request_id)
        )

    def _show_listing(self, request_id: int, result: tuple[ManualConflictListing, dict[str, str]]) -> None:
        if not isValid(self) or request_id != self._request_id:
            return
        listing, completions = result
        if self._preselected_key is not None and not self._reviewer_names and not self.reviewer_edit.text():
            self.reviewer_edit.setText(listing.reviewer_names.get(self._preselected_key, ""))
        self._reviewer_names = listing.reviewer_names
        self.reviewer_edit.completion_candidates = self.other_person_edit.completion_candidates = completions
        self.table.set_rows(listing.conflicts)
        self.remove_button.setEnabled(bool(self.table.get_current_row()))

    def _add_conflict(self) -> None:
        self._submit_write(
            partial(
                conflicts.add_manual_conflict,
                self._context.workspace,
                self.reviewer_edit.text(),
                self.other_person_edit.text(),
                self.note_edit.text(),
                self._preselected_key,
            )
        )

    def _remove_selected_conflict(self) -> None:
        if conflict := self.table.get_current_row():
            self._submit_write(
                partial(conflicts.remove_manual_conflict, self._context.workspace, conflict.key)
            )

    def _submit_write(self, task: Callable[[], object]) -> None:
        context = self._context

        # The dialog may be deleted before the write finishes.
        def handle_success(_: object) -> None:
            if isValid(self):
                self.error_banner.set_message("")
                self.other_person_edit.clear()
                self.note_edit.clear()
                self._reload_listing()

        def handle_error(error: Exception) -> None:
            if isinstance(error, UserError) and isValid(self):
                self.error_banner.set_message(tr(error.message), "danger")
            else:
                context.report_error(error)

        context.jobs.submit_write(task, handle_success, handle_error)


def _load_listing(workspace: Workspace) -> tuple[ManualConflictListing, dict[str, str]]:
    """Return the manual conflicts and the completion candidates for reviewer names."""
    listing = conflicts.list_manual_conflicts(workspace)
    return listing, build_completion_candidates(set(listing.reviewer_names.values()))
