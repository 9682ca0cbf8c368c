"""Compute the geometry of the timetable grid, and paint it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QFont, QPainter, QPen

from ml_core.domain.timetable import Slot, format_time, to_minutes, to_time
from reviewer_gui import theme
from reviewer_gui.pages.timetable.formatting import format_day
from reviewer_gui.pages.timetable.grid_model import GridBlock, GridColumn

AXIS_WIDTH = 52
HEADER_HEIGHT = 48
VERTICAL_PADDING = 10
_BLOCK_RADIUS = 5
_TEXT_PADDING = 5
_BLOCK_FONT_SCALE = 0.9


@dataclass(frozen=True, slots=True, kw_only=True)
class GridGeometry:
    """Maps columns and minutes to viewport pixels. `origin` is the top left of the scrolled content."""

    origin: QPointF
    column_width: float
    minute_height: float
    first_minute: int
    last_minute: int

    def get_rect(self, column_index: int, start_minute: int, end_minute: int) -> QRectF:
        return QRectF(
            self.origin.x() + column_index * self.column_width,
            self.origin.y() + (start_minute - self.first_minute) * self.minute_height,
            self.column_width,
            (end_minute - start_minute) * self.minute_height,
        )

    def get_slot_rect(self, column_index: int, slot: Slot) -> QRectF:
        return self.get_rect(column_index, to_minutes(slot.start), to_minutes(slot.end))

    def get_block_rect(self, block: GridBlock) -> QRectF:
        rect = self.get_slot_rect(block.column_index, block.slot)
        lane_width = rect.width() / block.lane_count
        return QRectF(rect.x() + block.lane_index * lane_width, rect.y(), lane_width, rect.height())

    def get_column_index(self, position: QPointF) -> int:
        return int((position.x() - self.origin.x()) // self.column_width)

    def get_minute(self, position: QPointF) -> float:
        return self.first_minute + (position.y() - self.origin.y()) / self.minute_height


class GridPainter:
    """Paints the parts of the grid into `viewport_rect` in the colors of the current theme."""

    def __init__(self, painter: QPainter, geometry: GridGeometry, viewport_rect: QRectF) -> None:
        self._painter, self._geometry, self._viewport_rect = painter, geometry, viewport_rect
        self._colors = theme.get_theme_colors()
        self._font = QFont(painter.font())
        self._font.setPointSizeF(self._font.pointSizeF() * _BLOCK_FONT_SCALE)
        self._bold_font = QFont(self._font)
        self._bold_font.setWeight(QFont.Weight.DemiBold)
        painter.setFont(self._font)
        painter.fillRect(viewport_rect, QColor(self._colors.surface))

    def paint_unavailable_interval(self, column_index: int, start_minute: int, end_minute: int) -> None:
        rect = self._geometry.get_rect(column_index, start_minute, end_minute)
        self._painter.fillRect(rect, QColor(self._colors.window))
        self._painter.fillRect(rect, QBrush(QColor(self._colors.outline), Qt.BrushStyle.BDiagPattern))

    def paint_free_interval(self, column_index: int, start_minute: int, end_minute: int) -> None:
        rect = self._geometry.get_rect(column_index, start_minute, end_minute).adjusted(2, 1, -2, -1)
        self._painter.setPen(QColor(self._colors.success))
        self._painter.setBrush(QColor(self._colors.success_soft))
        self._painter.drawRect(rect)

    def paint_lines(self, columns: Sequence[GridColumn]) -> None:
        self._painter.setPen(QColor(self._colors.border))
        for minute in range(self._geometry.first_minute, self._geometry.last_minute + 1, 60):
            top = self._geometry.get_rect(0, minute, minute).top()
            self._painter.drawLine(QPointF(AXIS_WIDTH, top), QPointF(self._viewport_rect.right(), top))
        for column_index, column in enumerate(columns):
            starts_day = column_index == 0 or columns[column_index - 1].day != column.day
            self._painter.setPen(QColor(self._colors.faint if starts_day else self._colors.border))
            left = self._geometry.get_rect(column_index, 0, 0).left()
            self._painter.drawLine(QPointF(left, 0), QPointF(left, self._viewport_rect.bottom()))

    def paint_block(
        self, rect: QRectF, lines: Sequence[str], severity: theme.Severity, *, is_selected: bool
    ) -> None:
        """Paint a rounded block with as many of `lines` as fit. The first line is bold."""
        if not rect.intersects(self._viewport_rect):
            return
        color = QColor(getattr(self._colors, "muted" if severity == "neutral" else severity))
        self._painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        self._painter.setPen(QPen(color, 2.5 if is_selected else 0.6))
        self._painter.setBrush(QColor(getattr(self._colors, f"{severity}_soft")))
        self._painter.drawRoundedRect(rect.adjusted(3, 1.5, -3, -1.5), _BLOCK_RADIUS, _BLOCK_RADIUS)
        self._painter.setRenderHint(QPainter.RenderHint.Antialiasing, on=False)
        line_height = self._painter.fontMetrics().height()
        line_count = max(1, int((rect.height() - 4) // line_height))
        for line_index, line in enumerate(lines[:line_count]):
            top = rect.y() + 3 + line_index * line_height
            line_rect = QRectF(rect.x() + 3, top, rect.width() - 6, line_height)
            self._paint_text(line_rect, line, is_bold=line_index == 0)

    def paint_headers(self, columns: Sequence[GridColumn]) -> None:
        """Paint the time axis and the column titles, which cover the scrolled content."""
        surface_color, geometry = QColor(self._colors.surface), self._geometry
        self._painter.fillRect(QRectF(0, 0, AXIS_WIDTH, self._viewport_rect.height()), surface_color)
        for minute in range(geometry.first_minute, geometry.last_minute + 1, 60):
            top = geometry.get_rect(0, minute, minute).top() - VERTICAL_PADDING
            self._paint_text(QRectF(2, top, AXIS_WIDTH, 2 * VERTICAL_PADDING), format_time(to_time(minute)))
        self._painter.fillRect(QRectF(0, 0, self._viewport_rect.width(), HEADER_HEIGHT), surface_color)
        row_height = HEADER_HEIGHT / 2 - 2
        for day, day_columns in groupby(enumerate(columns), lambda pair: pair[1].day):
            day_rect = QRectF()
            for column_index, column in day_columns:
                left = geometry.get_rect(column_index, 0, 0).left()
                rect = QRectF(left, row_height + 2, geometry.column_width, row_height)
                self._paint_text(rect, column.title)
                day_rect |= rect.translated(0, -row_height)
            # The title stays visible while the first columns of its day are scrolled out.
            day_rect.setLeft(min(max(day_rect.left(), AXIS_WIDTH), day_rect.right()))
            self._paint_text(day_rect, format_day(day), is_bold=True)
        self._painter.fillRect(QRectF(0, 0, AXIS_WIDTH, HEADER_HEIGHT), surface_color)
        self._painter.setPen(QColor(self._colors.outline))
        self._painter.drawLine(QPointF(0, HEADER_HEIGHT), QPointF(self._viewport_rect.right(), HEADER_HEIGHT))

    def paint_placeholder(self, text: str) -> None:
        self._painter.setPen(QColor(self._colors.muted))
        self._painter.drawText(self._viewport_rect, Qt.AlignmentFlag.AlignCenter, text)

    def _paint_text(self, rect: QRectF, text: str, *, is_bold: bool = False) -> None:
        self._painter.setFont(self._bold_font if is_bold else self._font)
        self._painter.setPen(QColor(self._colors.text if is_bold else self._colors.muted))
        text_rect = rect.adjusted(_TEXT_PADDING, 0, -2, 0)
        elided_text = self._painter.fontMetrics().elidedText(
            " ".join(text.split()), Qt.TextElideMode.ElideRight, int(text_rect.width())
        )
        self._painter.drawText(text_rect, Qt.AlignmentFlag.AlignVCenter, elided_text)
