"""Provide a table whose rows have a full-width title above their cells, and which wraps all text."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from math import ceil
from typing import Any

from PySide6.QtCore import QPointF, Qt, QTimer
from PySide6.QtGui import QColor, QFont, QPainter, QPaintEvent, QTextLayout, QTextOption
from PySide6.QtWidgets import QHeaderView, QMenu, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from reviewer_gui import theme
from reviewer_gui.localization import tr
from reviewer_gui.widgets.controls import add_menu_item
from reviewer_gui.widgets.table import AnyModelIndex, ObjectTableView, TableColumn

# In pixels. The left padding is that of the header's sections in the style sheet.
_LEFT_PADDING, _RIGHT_PADDING, _VERTICAL_PADDING = 9, 3, 5
_ROUNDING_MARGIN = 3
# Limits the height of a row whose title is an entire abstract. The tooltip has the full text.
_MAX_LINE_COUNT = 4
# The cells of a full screen. Each is measured several times before it is painted.
_LAYOUT_CACHE_SIZE = 256


def _lay_out_text(text: str, font: QFont, width: int, *, is_numeric: bool = False) -> QTextLayout:
    """Wrap `text` at `width` pixels, to at most `_MAX_LINE_COUNT` lines."""
    layout = QTextLayout(" ".join(text.split()), font)
    option = QTextOption(Qt.AlignmentFlag.AlignRight if is_numeric else Qt.AlignmentFlag.AlignLeft)
    option.setWrapMode(QTextOption.WrapMode.WrapAtWordBoundaryOrAnywhere)
    layout.setTextOption(option)
    layout.beginLayout()
    top = 0.0
    while layout.lineCount() < _MAX_LINE_COUNT and (line := layout.createLine()).isValid():
        line.setLineWidth(width)
        line.setPosition(QPointF(0, top))
        top += line.height()
    layout.endLayout()
    return layout


def _get_height(layout: QTextLayout) -> int:
    return ceil(layout.boundingRect().height())


class TitledTableView(ObjectTableView):
    """An `ObjectTableView` whose first column is drawn above the others, across the entire row.

    `fit_columns` sizes each column with a `width` to its content, up to that width. Row heights are measured
    only for the visible rows, so their cost does not grow with the row count.
    """

    def __init__(
        self, accessible_name: str, columns: Sequence[TableColumn[Any]], key: Callable[[Any], object]
    ) -> None:
        super().__init__(accessible_name, columns, key, multi_select=True)
        self.columns = columns
        self._get_layout = lru_cache(_LAYOUT_CACHE_SIZE)(_lay_out_text)
        self.setItemDelegate(_CellDelegate(self))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setColumnHidden(0, True)
        self.verticalHeader().setDefaultSectionSize(2 * (self.fontMetrics().height() + _VERTICAL_PADDING))
        header = self.horizontalHeader()
        header.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        header_menu = QMenu(self)
        add_menu_item(
            header_menu, tr("Sort by title"), lambda: header.setSortIndicator(0, Qt.SortOrder.AscendingOrder)
        )
        header.customContextMenuRequested.connect(lambda point: header_menu.popup(header.mapToGlobal(point)))
        self._fit_timer = QTimer(self, singleShot=True, interval=0)
        self._fit_timer.timeout.connect(self._fit_visible_rows)
        for signal in (header.sectionResized, self.verticalScrollBar().valueChanged):
            signal.connect(lambda: self._fit_timer.start())
        self.verticalScrollBar().rangeChanged.connect(lambda: self._fit_timer.start())

    def set_rows(self, rows: Iterable[Any]) -> None:
        # A model reset restores the default heights, which would shift the scroll position.
        heights = [self.rowHeight(row_index) for row_index in range(len(self.rows))]
        scroll_position = self.verticalScrollBar().value()
        super().set_rows(rows)
        for row_index, height in enumerate(heights[: len(self.rows)]):
            if height != self.rowHeight(row_index):
                self.setRowHeight(row_index, height)
        self.updateGeometries()
        self.verticalScrollBar().setValue(scroll_position)
        self._fit_visible_rows()

    def fit_columns(self, rows: Sequence[Any]) -> None:
        """Hide the columns that are empty in all `rows`, and size the others to their longest text."""
        header, metrics = self.horizontalHeader(), self.fontMetrics()
        for column_index, column in enumerate(self.columns[1:], 1):
            has_text = any(map(column.text_getter, rows))
            self.setColumnHidden(column_index, not has_text)
            if has_text and column.width:
                text_width = max(map(metrics.horizontalAdvance, set(map(column.text_getter, rows))))
                title_width = header.fontMetrics().horizontalAdvance(column.title) + 2 * _LEFT_PADDING
                width = min(text_width + _LEFT_PADDING + self._get_right_padding(column_index), column.width)
                header.setSectionResizeMode(column_index, QHeaderView.ResizeMode.Fixed)
                header.resizeSection(column_index, max(width, title_width) + _ROUNDING_MARGIN)

    def _get_right_padding(self, column_index: int) -> int:
        return _LEFT_PADDING if self.columns[column_index].is_numeric else _RIGHT_PADDING

    def lay_out_cell(self, row_index: int, column_index: int) -> QTextLayout:
        """Return the wrapped text of a cell. Column 0 is the row's title."""
        column = self.columns[column_index]
        width = self.columnWidth(column_index) if column_index else self.viewport().width()
        return self._get_layout(
            column.text_getter(self.rows[row_index]),
            self.font(),
            width - _LEFT_PADDING - self._get_right_padding(column_index),
            is_numeric=column.is_numeric,
        )

    def _iter_visible_row_indices(self) -> Iterable[int]:
        for row_index in range(max(self.rowAt(0), 0), len(self.rows)):
            if self.rowViewportPosition(row_index) > self.viewport().height():
                return
            yield row_index

    def _fit_visible_rows(self) -> None:
        cell_indices = [index for index in range(len(self.columns)) if not self.isColumnHidden(index)]
        for row_index in self._iter_visible_row_indices():
            cell_height = max(
                (_get_height(self.lay_out_cell(row_index, index)) for index in cell_indices), default=0
            )
            title_height = _get_height(self.lay_out_cell(row_index, 0))
            self.setRowHeight(row_index, title_height + cell_height + 2 * _VERTICAL_PADDING + 1)

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self.viewport()) as painter:
            painter.setPen(QColor(theme.get_theme_colors().text))
            for row_index in self._iter_visible_row_indices():
                top = self.rowViewportPosition(row_index) + _VERTICAL_PADDING
                self.lay_out_cell(row_index, 0).draw(painter, QPointF(_LEFT_PADDING, top))
        self._get_layout.cache_clear()


class _CellDelegate(QStyledItemDelegate):
    """Draws the background of a cell, and its text below the row's title."""

    def __init__(self, view: TitledTableView) -> None:
        super().__init__(view)
        self._view = view

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: AnyModelIndex) -> None:
        view = self._view
        option.state &= ~QStyle.StateFlag.State_HasFocus
        view.style().drawControl(QStyle.ControlElement.CE_ItemViewItem, option, painter, view)
        cell_area = view.visualRect(index)
        top = cell_area.top() + _VERTICAL_PADDING + _get_height(view.lay_out_cell(index.row(), 0))
        painter.save()
        painter.setClipRect(cell_area)
        painter.setPen(index.data(Qt.ItemDataRole.ForegroundRole) or QColor(theme.get_theme_colors().muted))
        view.lay_out_cell(index.row(), index.column()).draw(
            painter, QPointF(cell_area.left() + _LEFT_PADDING, top)
        )
        painter.restore()
