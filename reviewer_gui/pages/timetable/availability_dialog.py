"""List, edit and import when rooms are free, or when people are absent."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date, time, timedelta
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from ml_core.common.errors import UserError
from ml_core.domain.availability import AvailabilityKind, AvailabilityRule
from ml_core.domain.timetable import format_time
from ml_core.services import availability
from ml_core.services.availability import CALENDAR_SUFFIX, AvailabilityChanges
from ml_core.services.change_set import ChangeSet
from reviewer_gui.app_context import AppContext
from reviewer_gui.localization import format_date, tr
from reviewer_gui.pages.timetable.formatting import format_weekday
from reviewer_gui.pages.timetable.rule_dialog import RuleDialog, RuleOwnerDialog, get_kind_labels
from reviewer_gui.pages.timetable.undo_history import UndoHistory
from reviewer_gui.widgets import (
    Banner,
    Dialog,
    ObjectTableView,
    TableColumn,
    add_shortcut,
    ask_open_paths,
    create_button,
    create_label,
    create_row_layout,
)

_DIALOG_SIZE = (860, 520)
_MAX_LISTED_ERROR_COUNT = 3


class AvailabilityDialog(Dialog):
    """The rules of the rooms, or with `kind=ABSENCE` those of the people. Each edit is saved at once."""

    def __init__(
        self,
        context: AppContext,
        parent: QWidget,
        history: UndoHistory,
        kind: AvailabilityKind,
    ) -> None:
        self._is_absence = kind == AvailabilityKind.ABSENCE
        super().__init__(
            parent, tr("When people are absent") if self._is_absence else tr("When rooms are free")
        )
        self._context, self._history, self._kind = context, history, kind
        self._names: Sequence[str] = ()
        self._worker = context.jobs.create_request_worker()
        self.table = ObjectTableView(
            self.windowTitle(), self._create_columns(), key=lambda rule: rule.key, multi_select=True
        )
        self.add_button = create_button(tr("Add…"), self.add_rule, icon="add")
        self.import_button = create_button(tr("Import…"), self._select_files, icon="import")
        self.edit_button = create_button(tr("Edit…"), self._edit_selected_rule, icon="edit")
        self.remove_button = create_button(tr("Remove"), self._remove_selected_rules, icon="delete")
        undo_button = create_button(tr("Undo"), history.undo_change, icon="undo", icon_only=True)
        self.result_banner = Banner()
        hint = (
            tr("Import a table with the columns name, date, start and end, or a person's calendar (.ics).")
            if self._is_absence
            else tr("Import a table with the columns room, date, start and end, or a room's calendar (.ics).")
        )
        self.body_layout.addWidget(create_label(hint, "muted", word_wrap=True))
        self.body_layout.addLayout(
            create_row_layout(
                self.add_button, self.import_button, None, self.edit_button, self.remove_button, undo_button
            )
        )
        self.body_layout.addWidget(self.result_banner)
        self.body_layout.addWidget(self.table, 1)
        self.resize(*_DIALOG_SIZE)
        self.table.selection_changed.connect(self._update_buttons)
        self.table.row_activated.connect(self._edit_selected_rule)
        add_shortcut(self.table, "Del", self._remove_selected_rules)
        add_shortcut(self, "Ctrl+Z", history.undo_change)
        # Enter in the table edits a rule; it must not also close the dialog.
        self.accept_button.setDefault(False)
        history.changed.connect(self._request_rules)
        self._update_buttons()

    def open_with_names(self, names: Sequence[str]) -> None:
        """Reload the rules and open the dialog. `names` are the rooms or people to offer for a new rule."""
        self._names = names
        self.result_banner.set_message("")
        self._request_rules()
        self.add_button.setFocus()
        self.open()

    def add_rule(self) -> None:
        """Ask for a rule. The days and hours start as those of the newest rule, or else as next week."""
        monday = date.today() + timedelta(days=7 - date.today().weekday())
        default_rule = AvailabilityRule(kind=self._kind, name="", first_day=monday, last_day=monday)
        if not self._is_absence:
            default_rule = replace(
                default_rule,
                last_day=monday + timedelta(days=4),
                weekdays=frozenset(range(5)),
                start=time(9),
                end=time(17),
            )
            default_rule = max(self.table.rows, key=lambda rule: rule.key, default=default_rule)
        self._ask_rule(replace(default_rule, name="", kind=self._kind), [])

    def import_file(self, path: Path) -> None:
        """Import a table, or ask whose calendar `path` is and import that."""
        workspace, history = self._context.workspace, self._history
        if path.suffix.lower() == CALENDAR_SUFFIX:
            kind = self._kind if self._is_absence else AvailabilityKind.ROOM_OCCUPIED
            title = tr("What do the entries in {name} stand for?", name=path.name)
            dialog = RuleOwnerDialog(
                self, title, AvailabilityRule(kind=kind, name=""), self._list_names(), tr("Import")
            )
            if not dialog.exec():
                return
            task = partial(availability.import_calendar, workspace, path, dialog.build_rule())
        else:
            task = partial(availability.import_availability_table, workspace, path, self._kind)

        def handle_success(change_set: ChangeSet[AvailabilityChanges]) -> None:
            history.record_changes(change_set.result)
            self._show_import_result(path, change_set.result)

        self._context.jobs.start_job(tr("Importing"), lambda _: task(), handle_success, self._show_error)

    def _create_columns(self) -> list[TableColumn[AvailabilityRule]]:
        kind_labels = get_kind_labels()
        columns: list[TableColumn[AvailabilityRule]] = [
            TableColumn(tr("Person") if self._is_absence else tr("Room"), self._format_name),
            TableColumn(tr("Days"), _format_days, 210, lambda rule: rule.first_day or date.min),
            TableColumn(
                tr("Every week on"), lambda rule: " ".join(map(format_weekday, sorted(rule.weekdays))), 170
            ),
            TableColumn(tr("Hours"), _format_hours, 120),
        ]
        if not self._is_absence:
            columns.insert(1, TableColumn(tr("Meaning"), lambda rule: kind_labels[rule.kind], 150))
        return columns

    def _format_name(self, rule: AvailabilityRule) -> str:
        if self._is_absence and rule.reviewer_key is None:
            return tr("{name} (not linked to the pool)", name=rule.name)
        return rule.name

    def _list_names(self) -> list[str]:
        return sorted({*self._names, *(rule.name for rule in self.table.rows)} - {""})

    def _request_rules(self) -> None:
        self._worker.submit_request(
            partial(availability.list_availability, self._context.workspace), self._show_rules
        )

    def _show_rules(self, rules: list[AvailabilityRule]) -> None:
        self.table.set_rows(
            rule for rule in rules if (rule.kind == AvailabilityKind.ABSENCE) == self._is_absence
        )

    def _update_buttons(self) -> None:
        selected_count = len(self.table.get_selected_rows())
        self.edit_button.setEnabled(selected_count == 1)
        self.remove_button.setEnabled(selected_count > 0)

    def _edit_selected_rule(self) -> None:
        if rule := self.table.get_current_row():
            self._ask_rule(rule, [rule])

    def _ask_rule(self, rule: AvailabilityRule, replaced_rules: list[AvailabilityRule]) -> None:
        dialog = RuleDialog(self, self.windowTitle(), rule, self._list_names())
        if dialog.exec():
            self._save_rules([dialog.build_rule()], replaced_rules)
        dialog.deleteLater()

    def _remove_selected_rules(self) -> None:
        self._save_rules([], self.table.get_selected_rows())

    def _save_rules(self, added_rules: list[AvailabilityRule], removed_rules: list[AvailabilityRule]) -> None:
        self.result_banner.set_message("")
        task = partial(availability.change_availability, self._context.workspace, added_rules, removed_rules)
        self._history.submit_edit(task, on_error=self._show_error)

    def _select_files(self) -> None:
        name_filter = f"{tr('Tables and calendars')} (*.xlsx *.csv *.ics)"
        for path in ask_open_paths(self, tr("Import"), name_filter):
            self.import_file(path)

    def _show_import_result(self, path: Path, changes: AvailabilityChanges) -> None:
        lines = [tr("Entries added from {name}: {count}.", name=path.name, count=len(changes.added_rules))]
        if errors := changes.read_errors:
            lines.append(tr("Entries that could not be read: {count}.", count=len(errors)))
            lines += map(tr, errors[:_MAX_LISTED_ERROR_COUNT])
        self._show_result("\n".join(lines), is_warning=bool(errors))

    def _show_error(self, error: Exception) -> None:
        if isinstance(error, UserError):
            self._show_result(tr(error.message), is_warning=True)
        else:
            self._context.report_error(error)

    def _show_result(self, text: str, *, is_warning: bool) -> None:
        if self.isVisible():
            self.result_banner.set_message(text, "warning" if is_warning else "success")
        else:
            self._context.show_notification(text, "warning" if is_warning else "success")


def _format_days(rule: AvailabilityRule) -> str:
    if rule.first_day == rule.last_day:
        return format_date(rule.first_day) if rule.first_day else tr("Always")
    return " – ".join(format_date(day) if day else "…" for day in (rule.first_day, rule.last_day))


def _format_hours(rule: AvailabilityRule) -> str:
    if (rule.start, rule.end) == (time.min, time.max):
        return tr("All day")
    return f"{format_time(rule.start)}–{format_time(rule.end)}"
