"""Create and fill the combo box that selects an examination period."""

from collections.abc import Callable, Iterable

from PySide6.QtWidgets import QComboBox

from reviewer_gui.localization import format_period_name, tr
from reviewer_gui.widgets.controls import create_combo_box

_MIN_CHARACTER_COUNT = 19


def create_period_combo_box(on_select: Callable[[str], object]) -> QComboBox:
    """Create an empty combo box that calls `on_select` with the period that the user selects."""
    combo_box = create_combo_box(tr("Period"))
    combo_box.setMinimumContentsLength(_MIN_CHARACTER_COUNT)
    combo_box.activated.connect(lambda: on_select(combo_box.currentData()))
    return combo_box


def set_periods(combo_box: QComboBox, periods: Iterable[str], selected_period: str) -> None:
    """Fill `combo_box` with `periods`, the latest term first, and select `selected_period`."""
    combo_box.clear()
    for period in sorted(periods, reverse=True):
        combo_box.addItem(format_period_name(period), period)
    combo_box.setCurrentIndex(combo_box.findData(selected_period))
