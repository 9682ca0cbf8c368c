"""Provide the input form for a submission."""

from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QMimeData, Qt, Signal
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QTabWidget

from ml_core.domain.records import Submission
from ml_core.services.submission_draft import MAX_ABSTRACT_LENGTH
from reviewer_gui.localization import format_number, tr
from reviewer_gui.widgets import (
    Banner,
    Panel,
    create_field_layout,
    create_label,
    create_row_layout,
    format_tooltip,
)
from reviewer_gui.widgets.completion import AutocompleteLineEdit

# Each field is edited by the attribute `<field>_edit`. List values are separated by semicolons.
_LIST_FIELDS = ("supervisors", "authors", "keywords")
_FIELDS = ("title", "abstract", "abstract_de", "department", *_LIST_FIELDS)
_MAX_EXTRA_LINE_COUNT = 2
_VERTICAL_PADDING = 18


class FileDropTextEdit(QPlainTextEdit):
    """A plain text editor that emits `files_dropped` for pasted or dropped files.

    With `min_line_count`, it holds a single paragraph and grows with its content.
    """

    files_dropped = Signal(list)
    text_rejected = Signal()

    def __init__(self, name: str, placeholder: str = "", *, min_line_count: int = 0) -> None:
        super().__init__(placeholderText=placeholder, tabChangesFocus=True)
        self.setAccessibleName(name)
        self._is_single_paragraph = bool(min_line_count)
        if min_line_count:
            self._min_line_count = min_line_count
            self._adjust_height()
            self.document().documentLayout().documentSizeChanged.connect(self._adjust_height)
            self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def _adjust_height(self) -> None:
        line_count = min(
            max(self.document().lineCount(), self._min_line_count),
            self._min_line_count + _MAX_EXTRA_LINE_COUNT,
        )
        self.setFixedHeight(self.fontMetrics().lineSpacing() * line_count + _VERTICAL_PADDING)

    def text(self) -> str:
        text = self.toPlainText().strip()
        return " ".join(text.split()) if self._is_single_paragraph else text

    def setText(self, text: str) -> None:
        self.setPlainText(text)

    def insertFromMimeData(self, source: QMimeData) -> None:
        if paths := [Path(url.toLocalFile()) for url in source.urls() if url.isLocalFile()]:
            self.files_dropped.emit(paths)
        elif len(source.text()) > MAX_ABSTRACT_LENGTH:
            self.text_rejected.emit()
        else:
            self.insertPlainText(source.text())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if self._is_single_paragraph and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.focusNextChild()
        else:
            super().keyPressEvent(event)


class SubmissionForm(Panel):
    """The form. Emits `field_edited` with a field's name and value for user edits only."""

    field_edited = Signal(str, object)
    files_dropped = Signal(list)

    def __init__(self) -> None:
        self.title_edit = FileDropTextEdit(tr("Title"), min_line_count=2)
        self.abstract_edit = FileDropTextEdit(tr("Abstract"), tr("Paste the abstract here, or drop the PDF."))
        self.abstract_de_edit = FileDropTextEdit(
            tr("German abstract"), tr("One abstract is enough. If both are given, both count.")
        )
        self.supervisors_edit = AutocompleteLineEdit(tr("Separate several with ;"))
        self.authors_edit = QLineEdit()
        self.department_edit = AutocompleteLineEdit()
        self.department_edit.setToolTip(
            format_tooltip(tr("The student's department. It counts only in the order by practice."))
        )
        self.keywords_edit = QLineEdit()
        self.tab_widget = QTabWidget()
        self.tab_widget.tabBar().setAccessibleName(tr("Language of the abstract"))
        self.tab_widget.addTab(self.abstract_edit, "")
        self.tab_widget.addTab(self.abstract_de_edit, "")
        self.reference_count_label = create_label(role="small")
        self.notice_banner = Banner()
        super().__init__(
            create_field_layout(tr("Title"), self.title_edit),
            (self.tab_widget, 1),
            self.notice_banner,
            create_field_layout(tr("Supervisor"), self.supervisors_edit),
            create_row_layout(
                (create_field_layout(tr("Student"), self.authors_edit), 1),
                (create_field_layout(tr("Department"), self.department_edit), 1),
            ),
            create_field_layout(tr("Keywords"), self.keywords_edit),
            self.reference_count_label,
        )
        self._is_populating = False
        for name in _FIELDS:
            getattr(self, f"{name}_edit").textChanged.connect(partial(self._handle_text_change, name))
        # Let file drops propagate to the window. A line edit would insert the path as text.
        for line_edit in self.findChildren(QLineEdit):
            line_edit.setAcceptDrops(False)
        for text_edit in (self.title_edit, self.abstract_edit, self.abstract_de_edit):
            text_edit.files_dropped.connect(self.files_dropped, Qt.ConnectionType.QueuedConnection)
            text_edit.text_rejected.connect(self._show_length_warning)
        self.set_submission(Submission())

    def _get_field_value(self, name: str) -> Any:
        text = getattr(self, f"{name}_edit").text().strip()
        return tuple(filter(None, map(str.strip, text.split(";")))) if name in _LIST_FIELDS else text

    def _handle_text_change(self, name: str, _text: str = "") -> None:
        self._update_tab_titles()
        if not self._is_populating:
            self.field_edited.emit(name, self._get_field_value(name))

    def _show_length_warning(self) -> None:
        self.notice_banner.set_message(
            tr("That is too long for an abstract. For a whole thesis, open its PDF."), "warning"
        )

    def _update_tab_titles(self) -> None:
        for tab_index, text_edit in enumerate((self.abstract_edit, self.abstract_de_edit)):
            self.tab_widget.setTabText(
                tab_index, text_edit.accessibleName() + ("" if text_edit.document().isEmpty() else " •")
            )

    def set_submission(self, submission: Submission, *, is_same_submission: bool = False) -> None:
        """Show `submission`. If `is_same_submission`, unchanged fields keep their cursor and undo stack."""
        self._is_populating = True
        for name in _FIELDS:
            value, widget = getattr(submission, name), getattr(self, f"{name}_edit")
            if not is_same_submission or self._get_field_value(name) != value:
                widget.setText("; ".join(value) if name in _LIST_FIELDS else value)
                if isinstance(widget, QLineEdit):
                    widget.setCursorPosition(0)
        self._is_populating = False
        if not is_same_submission:
            self.tab_widget.setCurrentIndex(1 if submission.abstract_de and not submission.abstract else 0)
        self.reference_count_label.setText(
            tr("References read: {count}", count=format_number(len(submission.references)))
        )
        self.reference_count_label.setVisible(bool(submission.references))
