"""Edit the rules per degree in a table with one column for each degree level."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QGridLayout, QSpinBox, QWidget

from ml_core.common.serialization import get_values_by_key
from ml_core.domain.rules import DEGREE_LEVELS, DUTY_LABELS, BoardRules
from ml_core.domain.timetable import MAX_DURATION_MINUTES, MIN_DURATION_MINUTES
from reviewer_gui.localization import tr
from reviewer_gui.widgets import create_label

MAX_SEAT_COUNT = 20
_DURATION_STEP_MINUTES = 15

type RuleWidget = QSpinBox | QCheckBox | QComboBox


class WheelIgnoringSpinBox(QSpinBox):
    """A spin box that commits on leaving it. Scrolling the page must not change a rule."""

    def __init__(self, minimum: int, maximum: int) -> None:
        super().__init__(minimum=minimum, maximum=maximum)
        self.setKeyboardTracking(False)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


class _DutyComboBox(QComboBox):
    def __init__(self) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        for duty, label in DUTY_LABELS.items():
            self.addItem(tr(label), duty.value)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()


def _create_duration_spin_box() -> QSpinBox:
    spin_box = WheelIgnoringSpinBox(MIN_DURATION_MINUTES, MAX_DURATION_MINUTES)
    spin_box.setSingleStep(_DURATION_STEP_MINUTES)
    return spin_box


class DegreeRulesTable(QWidget):
    """`widgets` is keyed by degree level and by "seats" or a stored key of `DegreeRules`."""

    # The degree level, the key and the new value.
    rule_changed = Signal(str, str, object)

    def __init__(self) -> None:
        super().__init__()
        self.widgets: dict[tuple[str, str], RuleWidget] = {}
        create_count_spin_box = partial(WheelIgnoringSpinBox, 0, MAX_SEAT_COUNT)
        rows: tuple[tuple[str, str, Callable[[], QSpinBox | QCheckBox | QComboBox]], ...] = (
            ("seats", tr("Seats besides supervisors and chair"), create_count_spin_box),
            ("external", tr("Of these, external"), create_count_spin_box),
            ("other_faculty", tr("Of these, from another faculty or external"), create_count_spin_box),
            ("supervisor_duty", tr("Task of the supervisors"), _DutyComboBox),
            ("member_duty", tr("Task of the members"), _DutyComboBox),
            ("chair", tr("Chair"), partial(QCheckBox, tr("Needed"))),
            ("duration", tr("Minutes per examination"), _create_duration_spin_box),
        )
        headings = (tr("Bachelor's thesis"), tr("Master's thesis"), tr("Dissertation"))
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setHorizontalSpacing(12)
        layout.setVerticalSpacing(4)
        for row, (_, text, _) in enumerate(rows, 1):
            layout.addWidget(create_label(text), row, 0)
        for column, (level, heading) in enumerate(zip(DEGREE_LEVELS, headings, strict=True), 1):
            layout.addWidget(create_label(heading, "strong"), 0, column)
            layout.setColumnStretch(column, 1)
            for row, (key, text, create_widget) in enumerate(rows, 1):
                widget = self.widgets[level, key] = create_widget()
                widget.setAccessibleName(f"{heading}: {text}")
                self._connect_widget(widget, level, key)
                layout.addWidget(widget, row, column)

    def _connect_widget(self, widget: RuleWidget, level: str, key: str) -> None:
        def emit_change(value: object) -> None:
            self.rule_changed.emit(level, key, value)

        if isinstance(widget, QSpinBox):
            widget.valueChanged.connect(emit_change)
        elif isinstance(widget, QCheckBox):
            widget.toggled.connect(emit_change)
        else:
            widget.currentIndexChanged.connect(lambda index: emit_change(widget.itemData(index)))

    def show_rules(self, rules: BoardRules) -> None:
        """Display `rules`, and disable the rules about members for a degree without seats."""
        board_values = get_values_by_key(rules)
        for (level, key), widget in self.widgets.items():
            seat_count = board_values[f"{level}_seats"]
            value = seat_count if key == "seats" else get_values_by_key(board_values[level])[key]
            widget.setEnabled(seat_count > 0 or key not in ("external", "other_faculty", "member_duty"))
            with QSignalBlocker(widget):
                if isinstance(widget, QCheckBox):
                    widget.setChecked(value)
                elif isinstance(widget, QComboBox):
                    widget.setCurrentIndex(widget.findData(str(value)))
                # A focused spin box may hold uncommitted input.
                elif not widget.hasFocus():
                    widget.setValue(value)
