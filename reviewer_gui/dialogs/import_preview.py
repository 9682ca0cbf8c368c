"""Show how tables are understood and what importing them changes, and let the user correct the mapping."""

from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QPlainTextEdit, QWidget

from ml_core.common.errors import UserError
from ml_core.services.table_import import ImportPreview, ImportRequest, TableImport, is_table_path
from ml_core.sources.files.column_mapping import SheetChoices, SheetMapping, get_heading_key
from ml_core.sources.files.fields import KIND_LABELS, ListKind
from reviewer_gui.app_context import AppContext
from reviewer_gui.dialogs.column_list import ColumnList
from reviewer_gui.job_runner import Job
from reviewer_gui.localization import format_number, tr
from reviewer_gui.widgets import (
    Banner,
    Dialog,
    create_combo_box,
    create_field_layout,
    create_label,
    create_row_layout,
)

# A file of the wrong kind can fail in every row.
_MAX_DISPLAYED_MESSAGES = 500
_MAX_LISTED_HEADINGS = 8
_MESSAGES_HEIGHT = 84
_DIALOG_SIZE = (1060, 650)


class ImportPreviewDialog(Dialog):
    """The preview of `table_import`. After it is accepted, `request` holds the user's choices."""

    def __init__(
        self,
        parent: QWidget,
        context: AppContext,
        table_import: TableImport,
        request: ImportRequest,
        mappings: list[SheetMapping],
    ) -> None:
        super().__init__(parent, tr("Check the import"), accept_text=tr("Add to the pool"))
        self.request = request
        self._context, self._table_import, self._mappings = context, table_import, mappings
        self._job: Job | None = None
        # Incremented with each change, so that the result for an earlier request is discarded.
        self._request_id = 0
        self._build_body()
        self.resize(*_DIALOG_SIZE)
        self.finished.connect(self._discard_job)
        self._show_mappings(mappings)
        self._request_changes(self._request_id, mappings)

    def _build_body(self) -> None:
        has_only_tables = all(map(is_table_path, self._table_import.paths))
        kinds = [
            kind
            for kind in ListKind
            if has_only_tables or (kind == ListKind.SUBMISSIONS) == self.request.for_submissions
        ]
        self.sheet_box = create_combo_box(tr("Table"))
        self.kind_box = create_combo_box(
            tr("Kind of list"), {kind.value: tr(KIND_LABELS[kind]) for kind in kinds}
        )
        self.target_label = create_label(role="muted", word_wrap=True)
        self.column_list = ColumnList()
        self.ignored_banner = Banner()
        self.changes_label = create_label(role="strong", word_wrap=True)
        self.messages_view = QPlainTextEdit(readOnly=True, tabChangesFocus=True)
        self.messages_view.setAccessibleName(tr("Why rows were skipped"))
        self.messages_view.setFixedHeight(_MESSAGES_HEIGHT)
        self.body_layout.addLayout(
            create_row_layout(
                (create_field_layout(tr("Table"), self.sheet_box), 1),
                (create_field_layout(tr("Kind of list"), self.kind_box), 1),
            )
        )
        self.body_layout.addWidget(self.target_label)
        self.body_layout.addWidget(self.column_list, 1)
        self.body_layout.addWidget(self.ignored_banner)
        self.body_layout.addWidget(self.messages_view)
        self.button_layout.insertWidget(0, self.changes_label, 100)
        self.sheet_box.activated.connect(lambda: self._show_mappings(self._mappings))
        self.kind_box.activated.connect(lambda: self._select_kind(ListKind(self.kind_box.currentData())))
        self.column_list.field_selected.connect(self._select_field)

    def _select_kind(self, kind: ListKind) -> None:
        for_submissions = kind == ListKind.SUBMISSIONS
        if for_submissions != self.request.for_submissions:
            self.request = ImportRequest(for_submissions, period=self.request.period)
        self._apply_choices(SheetChoices(None if for_submissions else kind))

    def _select_field(self, heading: str, field: str) -> None:
        self._apply_choices(SheetChoices(fields={get_heading_key(heading): field}))

    def _apply_choices(self, new_choices: SheetChoices) -> None:
        sheet_key = self._mappings[self.sheet_box.currentIndex()].key
        choices = self.request.choices.get(sheet_key, SheetChoices()).update(new_choices)
        self.request = replace(self.request, choices={**self.request.choices, sheet_key: choices})
        self._discard_job()
        self.accept_button.setEnabled(False)
        map_columns = partial(self._table_import.map_columns, self.request)
        self._job = self._context.jobs.start_job(
            "",
            lambda _: map_columns(),
            partial(self._request_changes, self._request_id),
            partial(self._show_error, self._request_id),
        )

    def _discard_job(self) -> None:
        self._request_id += 1
        if self._job:
            self._job.cancel()

    def _request_changes(self, request_id: int, mappings: list[SheetMapping]) -> None:
        if request_id != self._request_id:
            return
        self._show_mappings(mappings)
        self.changes_label.setText(tr("Counting the changes…"))
        self.messages_view.hide()
        self.accept_button.setEnabled(True)
        self._job = self._context.jobs.start_job(
            "",
            partial(self._table_import.preview_changes, self.request),
            partial(self._show_changes, request_id),
            partial(self._show_error, request_id),
        )

    def _show_mappings(self, mappings: list[SheetMapping]) -> None:
        self._mappings = mappings or self._mappings
        sheet_index = min(max(self.sheet_box.currentIndex(), 0), len(self._mappings) - 1)
        self.sheet_box.clear()
        self.sheet_box.addItems([mapping.label for mapping in self._mappings])
        self.sheet_box.setCurrentIndex(sheet_index)
        mapping = self._mappings[sheet_index]
        self.kind_box.setCurrentIndex(self.kind_box.findData(mapping.kind.value))
        self.column_list.show_mapping(mapping)
        if self.request.for_submissions:
            self.target_label.setText(tr("These theses go to the Theses page and stay confidential."))
            self.accept_button.setText(tr("Add to the theses"))
        else:
            self.target_label.setText(
                tr("These rows go into the pool. They appear on cards and in an exported pool.")
            )
            self.accept_button.setText(tr("Add to the pool"))
        self.accept_button.setAccessibleName(self.accept_button.text())
        self._show_ignored_columns()

    def _show_ignored_columns(self) -> None:
        """Name the ignored columns of all sheets, including those that are not displayed."""
        columns = [column for mapping in self._mappings for column in mapping.ignored_columns]
        headings = list(dict.fromkeys(column.heading for column in columns))
        listed_headings = ", ".join(headings[:_MAX_LISTED_HEADINGS])
        if omitted_count := len(headings[_MAX_LISTED_HEADINGS:]):
            listed_headings += " " + tr("… and {count} more", count=format_number(omitted_count))
        self.ignored_banner.set_message(
            tr("These columns are not imported: {headings}", headings=listed_headings) if headings else "",
            "warning" if any(column.field is None for column in columns) else "neutral",
        )

    def _show_changes(self, request_id: int, preview: ImportPreview) -> None:
        if request_id != self._request_id:
            return
        self._show_mappings(preview.mappings)
        summary = preview.summary
        self.changes_label.setText(
            tr(
                "To add: {added}. To update: {updated}. Unchanged: {unchanged}. To skip: {skipped}.",
                added=format_number(summary.added_count),
                updated=format_number(summary.updated_count),
                unchanged=format_number(summary.unchanged_count),
                skipped=format_number(len(summary.skip_reasons)),
            )
        )
        messages = (*summary.skip_reasons, *preview.notices)
        lines = [tr(message) for message in messages[:_MAX_DISPLAYED_MESSAGES]]
        if omitted_count := len(messages) - len(lines):
            lines.append(tr("… and {count} more", count=format_number(omitted_count)))
        self.messages_view.setPlainText("\n".join(lines))
        self.messages_view.setVisible(bool(lines))
        has_rows = summary.added_count + summary.updated_count + summary.unchanged_count > 0
        self.accept_button.setEnabled(has_rows or not all(map(is_table_path, self._table_import.paths)))

    def _show_error(self, request_id: int, error: Exception) -> None:
        if request_id != self._request_id:
            return
        self.accept_button.setEnabled(False)
        self.changes_label.setText(tr(error.message) if isinstance(error, UserError) else "")
        if not isinstance(error, UserError):
            self._context.report_error(error)
