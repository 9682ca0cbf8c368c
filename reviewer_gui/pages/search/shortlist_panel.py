"""Display and edit the shortlist of the current submission."""

from collections.abc import Mapping

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QStackedWidget, QWidget

from ml_core.domain.records import Conflict, Reviewer
from reviewer_gui import theme
from reviewer_gui.localization import tr
from reviewer_gui.widgets import (
    Badge,
    ElidedLabel,
    EmptyState,
    Panel,
    add_shortcut,
    create_button,
    create_column_layout,
    create_label,
    create_line_edit,
    create_row_layout,
    create_scroll_area,
    format_tooltip,
)


class ShortlistEntry(QWidget):
    """One shortlisted reviewer, with a note field and buttons to reorder or remove the entry."""

    move_requested = Signal(int, int)
    remove_requested = Signal(int)
    note_edited = Signal(int, str)

    def __init__(self, reviewer: Reviewer) -> None:
        super().__init__()
        key, self.reviewer = reviewer.key, reviewer
        name = reviewer.display_name
        self.rank_badge = Badge("0", "info")
        self.move_up_button = create_button(
            tr("Move {name} up", name=name),
            lambda: self.move_requested.emit(key, -1),
            icon="up",
            icon_only=True,
        )
        self.move_down_button = create_button(
            tr("Move {name} down", name=name),
            lambda: self.move_requested.emit(key, 1),
            icon="down",
            icon_only=True,
        )
        self.remove_button = create_button(
            tr("Remove {name} from the shortlist", name=name),
            lambda: self.remove_requested.emit(key),
            icon="close",
            icon_only=True,
        )
        for button in (self.move_up_button, self.move_down_button, self.remove_button):
            button.setProperty("compact", True)
        self.note_edit = create_line_edit(tr("Note on {name}", name=name), tr("Note"))
        self.note_edit.setAcceptDrops(False)
        self.note_edit.textEdited.connect(lambda text: self.note_edited.emit(key, text))
        self.conflict_label = ElidedLabel(role="small")
        self.setLayout(
            create_column_layout(
                create_row_layout(
                    self.rank_badge, 6, (ElidedLabel(name, "strong"), 1), self.remove_button, spacing=0
                ),
                self.conflict_label,
                create_row_layout(
                    (self.note_edit, 1), 4, self.move_up_button, self.move_down_button, spacing=0
                ),
                spacing=4,
            )
        )
        add_shortcut(self, "Alt+Up", self.move_up_button.click)
        add_shortcut(self, "Alt+Down", self.move_down_button.click)

    def show_conflicts(self, conflicts: tuple[Conflict, ...]) -> None:
        """Show `conflicts` and ineligibility, which may have arisen after the reviewer was shortlisted."""
        reasons = [tr(conflict.reason) for conflict in conflicts]
        is_excluded = not self.reviewer.eligible or any(conflict.is_exclusion for conflict in conflicts)
        if not self.reviewer.eligible:
            reasons.insert(0, tr(self.reviewer.eligibility_reason))
        if self.reviewer.is_external:
            reasons.append(" · ".join(filter(None, (tr("External"), self.reviewer.person.affiliation))))
        self.conflict_label.setText(reasons[0] if reasons else "")
        self.conflict_label.setToolTip(format_tooltip("\n".join(reasons)))
        self.conflict_label.setVisible(bool(reasons))
        has_warning = any(not conflict.is_information for conflict in conflicts)
        theme.set_style_properties(
            self.conflict_label, ink="danger" if is_excluded else "warning" if has_warning else ""
        )


class ShortlistPanel(Panel):
    """The list of entries. `shortlist_changed` carries the notes by reviewer key, in the new order."""

    shortlist_changed = Signal(object)
    remove_requested = Signal(int)
    export_requested = Signal()

    def __init__(self) -> None:
        self.entries: dict[int, ShortlistEntry] = {}
        self._notes: dict[int, str] = {}
        self._entry_layout = create_column_layout(spacing=14)
        self._content_stack = QStackedWidget()
        self._content_stack.addWidget(
            EmptyState(
                "list", tr("Nobody yet"), tr("Add the people you would ask. The list is saved as you go.")
            )
        )
        self._content_stack.addWidget(create_scroll_area(create_column_layout(self._entry_layout, None)))
        self.export_button = create_button(
            tr("Export…"),
            lambda: self.export_requested.emit(),
            icon="export",
            variant="primary",
            tooltip=tr("Save the shortlist for Excel (Ctrl+E)"),
        )
        super().__init__(
            create_label(tr("Shortlist"), "heading"), (self._content_stack, 1), self.export_button
        )
        self.set_entries({}, {}, {})

    def set_entries(
        self,
        notes: Mapping[int, str],
        reviewers: Mapping[int, Reviewer],
        conflicts: Mapping[int, tuple[Conflict, ...]],
    ) -> None:
        """Show the reviewers in `notes`, in order. Existing widgets are reused to preserve the focus."""
        self._notes = dict(notes)
        keys = [key for key in notes if key in reviewers]
        for key, entry in list(self.entries.items()):
            if key not in keys or entry.reviewer != reviewers[key]:
                self._entry_layout.removeWidget(entry)
                self.entries.pop(key).hide()
                entry.deleteLater()
        for index, key in enumerate(keys):
            entry = self.entries.get(key) or self._create_entry(reviewers[key])
            if self._entry_layout.indexOf(entry) != index:
                self._entry_layout.removeWidget(entry)
                self._entry_layout.insertWidget(index, entry)
            entry.rank_badge.setText(str(index + 1))
            entry.move_up_button.setEnabled(index > 0)
            entry.move_down_button.setEnabled(index < len(keys) - 1)
            if entry.note_edit.text() != notes[key]:
                entry.note_edit.setText(notes[key])
                entry.note_edit.setCursorPosition(0)
            entry.show_conflicts(conflicts.get(key, ()))
        self._content_stack.setCurrentIndex(bool(keys))
        self.export_button.setEnabled(bool(keys))

    def _create_entry(self, reviewer: Reviewer) -> ShortlistEntry:
        entry = self.entries[reviewer.key] = ShortlistEntry(reviewer)
        entry.move_requested.connect(self._move_entry)
        entry.remove_requested.connect(self.remove_requested)
        entry.note_edited.connect(lambda key, text: self.shortlist_changed.emit(self._notes | {key: text}))
        return entry

    def _move_entry(self, key: int, offset: int) -> None:
        keys = list(self._notes)
        index = keys.index(key)
        keys.insert(index + offset, keys.pop(index))
        self.shortlist_changed.emit({reviewer_key: self._notes[reviewer_key] for reviewer_key in keys})
