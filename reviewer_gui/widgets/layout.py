"""Create row, column and form layouts and panels with the theme's spacing."""

from collections.abc import Iterable, Iterator

from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QBoxLayout,
    QFormLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QScrollArea,
    QSplitter,
    QTabWidget,
    QVBoxLayout,
    QWidget,
)

from reviewer_gui.theme import ITEM_SPACING, SECTION_SPACING
from reviewer_gui.widgets.controls import LabelRole, create_label

# None adds a stretch, an int adds spacing in pixels, and (item, stretch) sets a stretch factor.
LayoutItem = QWidget | QLayout | tuple[QWidget | QLayout, int] | int | None


def _populate_layout[LayoutT: QBoxLayout](
    layout: LayoutT, items: tuple[LayoutItem, ...], spacing: int
) -> LayoutT:
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(spacing)
    for entry in items:
        item, stretch = entry if isinstance(entry, tuple) else (entry, 0)
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, int):
            layout.addSpacing(item)
        elif isinstance(item, QLayout):
            layout.addLayout(item, stretch)
        else:
            layout.addWidget(item, stretch)
    return layout


def create_row_layout(*items: LayoutItem, spacing: int = ITEM_SPACING) -> QHBoxLayout:
    """Create a horizontal layout of `items`; see `LayoutItem` for their types."""
    return _populate_layout(QHBoxLayout(), items, spacing)


def create_column_layout(*items: LayoutItem, spacing: int = ITEM_SPACING) -> QVBoxLayout:
    """Create a vertical layout of `items`; see `LayoutItem` for their types."""
    return _populate_layout(QVBoxLayout(), items, spacing)


def _create_caption(text: str, widget: QWidget | QLayout, role: LabelRole) -> QLabel:
    caption = create_label(text, role)
    if text and isinstance(widget, QWidget):
        caption.setBuddy(widget)
        widget.setAccessibleName(text)
    return caption


def create_field_layout(caption: str, widget: QWidget) -> QVBoxLayout:
    """Create a layout with `widget` below `caption`, which also becomes its accessible name."""
    return create_column_layout(_create_caption(caption, widget, "caption"), widget, spacing=3)


def create_form_layout(*rows: tuple[str, QWidget | QLayout]) -> QFormLayout:
    """Create a form layout from (caption, input) `rows`. Each caption is its input's accessible name."""
    layout = QFormLayout()
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setHorizontalSpacing(SECTION_SPACING)
    layout.setVerticalSpacing(ITEM_SPACING)
    layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
    for text, widget in rows:
        layout.addRow(_create_caption(text, widget, "muted"), widget)
    return layout


class Panel(QFrame):
    """A framed container with a vertical layout of `items`."""

    def __init__(self, *items: LayoutItem, spacing: int = ITEM_SPACING) -> None:
        super().__init__()
        self.setProperty("role", "panel")
        self.body_layout = _populate_layout(QVBoxLayout(self), items, spacing)
        self.body_layout.setContentsMargins(SECTION_SPACING, 14, SECTION_SPACING, 14)


def create_scroll_area(content: QLayout) -> QScrollArea:
    """Create a frameless area that scrolls `content` vertically."""
    content_widget = QWidget()
    content_widget.setObjectName("content")
    content_widget.setLayout(content)
    scroll_area = QScrollArea(widgetResizable=True)
    scroll_area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    scroll_area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    scroll_area.setWidget(content_widget)
    scroll_area.viewport().setAutoFillBackground(False)
    return scroll_area


def iter_widgets_in_layout_order(root: QWidget | QLayout) -> Iterator[QWidget]:
    """Yield the visible widgets under `root` in layout order, regardless of creation order."""
    children: Iterable[QWidget | QLayout | None]
    if isinstance(root, QLayout):
        items = filter(None, map(root.itemAt, range(root.count())))
        children = [item.widget() or item.layout() for item in items]
    elif not root.isVisible():
        return
    else:
        yield root
        if isinstance(root, QTabWidget):
            children = [root.tabBar(), root.currentWidget()]
        elif isinstance(root, QSplitter):
            children = map(root.widget, range(root.count()))
        else:
            children = [root.widget() if isinstance(root, QScrollArea) else root.layout()]
    for child in children:
        if child is not None:
            yield from iter_widgets_in_layout_order(child)


def clear_layout(layout: QLayout) -> None:
    """Remove all items from `layout` recursively and schedule their widgets for deletion."""
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()
        elif child_layout := item.layout():
            clear_layout(child_layout)
