"""Choose the days and the rooms or people that the grid shows."""

from datetime import date, timedelta

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from ml_core.domain.timetable import Attendee, TimetableProblem
from reviewer_gui.localization import format_date, tr
from reviewer_gui.pages.timetable.formatting import format_day, format_resource
from reviewer_gui.pages.timetable.grid_model import GridColumn, GridModel
from reviewer_gui.widgets import (
    SegmentedControl,
    create_button,
    create_combo_box,
    create_label,
    create_row_layout,
)


class ViewBar(QWidget):
    """The controls above the grid, followed by `actions` on the right."""

    view_changed = Signal()

    def __init__(self, *actions: QWidget) -> None:
        super().__init__()
        self.day = date.today()
        self._model = GridModel(TimetableProblem(()), {})
        self._resources: list[str | Attendee] = []
        self.span_control = SegmentedControl(tr("Days"), {"week": tr("Week"), "day": tr("Day")})
        self.grouping_control = SegmentedControl(tr("Columns"), {"room": tr("Rooms"), "person": tr("People")})
        self.resource_combo_box = create_combo_box(tr("Show"))
        self.resource_combo_box.setMinimumContentsLength(14)
        self.previous_button = create_button(
            tr("Earlier (Page Up)"), lambda: self.step_days(-1), icon="back", icon_only=True
        )
        self.next_button = create_button(
            tr("Later (Page Down)"), lambda: self.step_days(1), icon="forward", icon_only=True
        )
        self._days_label = create_label("", "strong")
        self.setLayout(
            create_row_layout(
                self.span_control,
                self.grouping_control,
                self.resource_combo_box,
                create_row_layout(self.previous_button, self.next_button, spacing=0),
                self._days_label,
                None,
                *actions,
            )
        )
        self.span_control.value_changed.connect(self.view_changed)
        self.grouping_control.value_changed.connect(self.view_changed)
        self.resource_combo_box.activated.connect(self.view_changed)

    @property
    def visible_days(self) -> list[date]:
        return self._model.list_week_days(self.day) if self.span_control.value == "week" else [self.day]

    def build_columns(self, model: GridModel) -> list[GridColumn]:
        """Update the controls for `model`, and return the columns that they select."""
        self._model = model
        is_by_room = self.grouping_control.value == "room"
        selected_resources = self._get_selected_resources()
        self._resources = [*model.rooms] if is_by_room else [*model.attendees]
        self.resource_combo_box.clear()
        self.resource_combo_box.addItem(tr("All rooms") if is_by_room else tr("All people"))
        for resource in self._resources:
            self.resource_combo_box.addItem(format_resource(resource))
            if resource in selected_resources:
                self.resource_combo_box.setCurrentIndex(self.resource_combo_box.count() - 1)
        days = self.visible_days
        self._days_label.setText(
            f"{format_date(days[0])} – {format_date(days[-1])}" if days[1:] else format_day(self.day)
        )
        self.previous_button.setEnabled(self._find_adjacent_day(-1) is not None)
        self.next_button.setEnabled(self._find_adjacent_day(1) is not None)
        return model.build_columns(days, self._get_selected_resources() or self._resources)

    def show_all_rooms(self) -> None:
        """Select all rooms without emitting `view_changed`."""
        self.grouping_control.set_value("room")
        self.resource_combo_box.setCurrentIndex(0)

    def reveal_days(self, days: list[date]) -> None:
        """Go to the next of the sorted `days` from today, or the last, unless one of them is visible."""
        if days and set(self.visible_days).isdisjoint(days):
            self.day = next((day for day in days if day >= date.today()), days[-1])
        elif days and self.day not in days:
            self.day = next(day for day in self.visible_days if day in days)

    def step_days(self, direction: int) -> None:
        """Go to the previous (-1) or next (1) day or week that has a free room or an examination."""
        if day := self._find_adjacent_day(direction):
            self.day = day
            self.view_changed.emit()

    def _find_adjacent_day(self, direction: int) -> date | None:
        visible_days = self.visible_days
        return next(
            (
                day
                for day in self._model.days[::direction]
                if (day - self.day) * direction > timedelta() and day not in visible_days
            ),
            None,
        )

    def _get_selected_resources(self) -> list[str | Attendee]:
        index = self.resource_combo_box.currentIndex()
        return self._resources[index - 1 : index] if index > 0 else []
