"""List the examinations without a slot, with the solver's explanation and its swap offers."""

from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from ml_core.domain.timetable import Examination, UnscheduledExamination
from reviewer_gui.localization import tr
from reviewer_gui.pages.timetable.formatting import format_slot
from reviewer_gui.widgets import (
    ObjectTableView,
    Panel,
    TableColumn,
    clear_layout,
    create_button,
    create_column_layout,
    create_label,
    create_scroll_area,
)

type UnscheduledRow = tuple[Examination, UnscheduledExamination | None]

_PANEL_WIDTH = 290
_MAX_OFFER_COUNT = 2


class UnscheduledPanel(QWidget):
    """A list above the details of its selected examination. It is hidden while it is empty."""

    # An examination id.
    placement_requested = Signal(str)
    # An examination id and a `SubstitutionOffer`.
    substitution_requested = Signal(str, object)

    def __init__(self) -> None:
        super().__init__()
        self.setFixedWidth(_PANEL_WIDTH)
        self._is_read_only = False
        self.table = ObjectTableView(
            tr("Without a time"),
            [TableColumn[UnscheduledRow](tr("Without a time"), _format_row)],
            key=lambda row: row[0].id,
        )
        self.table.selection_changed.connect(self._show_details)
        self.table.row_activated.connect(lambda row: self.placement_requested.emit(row[0].id))
        self._details_layout = create_column_layout()
        self._button_layout = create_column_layout(spacing=4)
        details_area = create_scroll_area(create_column_layout(self._details_layout, None))
        details_panel = Panel((details_area, 1), self._button_layout)
        self.setLayout(create_column_layout((self.table, 1), (details_panel, 3)))

    def set_rows(self, rows: list[UnscheduledRow], *, is_read_only: bool) -> None:
        """Show `rows`. While `is_read_only`, the details have no active buttons."""
        self._is_read_only = is_read_only
        self.table.set_rows(rows)
        if rows and not self.table.get_current_row():
            self.table.select_rows(self.table.rows[0][0].id)
        self._show_details()
        self.setVisible(bool(rows))

    def _show_details(self) -> None:
        clear_layout(self._details_layout)
        clear_layout(self._button_layout)
        self.swap_buttons = []
        if (row := self.table.get_current_row()) is None:
            return
        examination, explanation = row
        names = ", ".join(attendee.name for attendee in examination.attendees)
        text = tr(explanation.message) if explanation else tr("It has no time yet.")
        self.table.setAccessibleDescription(text)
        self.explanation_label = create_label(text, word_wrap=True, selectable=True)
        for label in (
            create_label(examination.display_label, "strong", word_wrap=True),
            create_label(names, "small", word_wrap=True),
            self.explanation_label,
        ):
            self._details_layout.addWidget(label)
        for offer in explanation.offers[:_MAX_OFFER_COUNT] if explanation else ():
            offer_text = tr(
                "It fits with {substitute} instead of {member}: {slot}.",
                substitute=offer.substitution.substitute.name,
                member=offer.substitution.member.name,
                slot=format_slot(offer.slot),
            )
            swap_button = create_button(
                tr("Swap in {name}", name=offer.substitution.substitute.name),
                partial(self.substitution_requested.emit, examination.id, offer),
                tooltip=tr("Accept the timetable first.") if self._is_read_only else offer_text,
            )
            swap_button.setAccessibleDescription(offer_text)
            swap_button.setEnabled(not self._is_read_only)
            self.swap_buttons.append(swap_button)
            self._button_layout.addWidget(swap_button)
        if not self._is_read_only:
            placement_button = create_button(
                tr("Choose a time by hand"),
                lambda: self.placement_requested.emit(examination.id),
                variant="link",
            )
            self._button_layout.addWidget(placement_button)


def _format_row(row: UnscheduledRow) -> str:
    examination, explanation = row
    if explanation and explanation.offers:
        return tr("{name} (swap possible)", name=examination.display_label)
    return examination.display_label
