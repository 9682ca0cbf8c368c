"""Describe the pages of the main window, and show a navigation button for each."""

from dataclasses import dataclass

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QFrame, QSizePolicy, QToolButton

from reviewer_gui import theme
from reviewer_gui.localization import tr
from reviewer_gui.navigator import PageId
from reviewer_gui.widgets import create_column_layout, format_tooltip

_ICON_SIZE = QSize(22, 22)
_MIN_BUTTON_WIDTH = 76


@dataclass(frozen=True)
class PageDescriptor:
    """A page's title, icon, class and shortcut. The class is in `reviewer_gui.pages.<page id>.page`."""

    title: str
    icon_name: str
    page_class_name: str
    shortcut: str


def get_page_descriptors() -> dict[PageId, PageDescriptor]:
    """Return the descriptors in sidebar order, with titles in the current language."""
    return {
        PageId.SEARCH: PageDescriptor(tr("Search"), "search", "SearchPage", "Ctrl+1"),
        PageId.THESES: PageDescriptor(tr("Theses"), "thesis", "ThesesPage", "Ctrl+2"),
        PageId.TIMETABLE: PageDescriptor(tr("Timetable"), "calendar", "TimetablePage", "Ctrl+T"),
        PageId.REVIEWERS: PageDescriptor(tr("Reviewers"), "people", "ReviewersPage", "Ctrl+3"),
        PageId.SOURCES: PageDescriptor(tr("Sources"), "sources", "SourcesPage", "Ctrl+4"),
        PageId.DEVELOPER: PageDescriptor(tr("Developer"), "developer", "DeveloperPage", "Ctrl+5"),
        PageId.SETTINGS: PageDescriptor(tr("Settings"), "settings", "SettingsPage", "Ctrl+,"),
    }


class Sidebar(QFrame):
    """One button for each page."""

    # Emitted with a `PageId`.
    page_selected = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.setObjectName("sidebar")
        self.page_buttons: dict[PageId, QToolButton] = {}
        for page_id, descriptor in get_page_descriptors().items():
            self.page_buttons[page_id] = self._create_page_button(page_id, descriptor)
        *top_buttons, bottom_button = self.page_buttons.values()
        layout = create_column_layout(*top_buttons, None, bottom_button, spacing=4)
        layout.setContentsMargins(6, 12, 7, 8)
        self.setLayout(layout)

    def _create_page_button(self, page_id: PageId, descriptor: PageDescriptor) -> QToolButton:
        def update_icon(is_checked: bool) -> None:
            color = theme.ACCENT_ICON_COLOR if is_checked else theme.DEFAULT_ICON_COLOR
            button.setIcon(theme.load_icon(descriptor.icon_name, color))

        button = QToolButton(self)
        button.setText(descriptor.title)
        button.setCheckable(True)
        button.setAutoExclusive(True)
        update_icon(is_checked=False)
        button.setIconSize(_ICON_SIZE)
        button.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextUnderIcon)
        button.setSizePolicy(QSizePolicy.Policy.Minimum, QSizePolicy.Policy.Fixed)
        title_width = button.fontMetrics().horizontalAdvance(descriptor.title)
        button.setMinimumWidth(max(_MIN_BUTTON_WIDTH, title_width + 2))
        button.setCursor(Qt.CursorShape.PointingHandCursor)
        button.setShortcut(descriptor.shortcut)
        button.setAccessibleName(descriptor.title)
        shortcut_text = QKeySequence(descriptor.shortcut).toString(QKeySequence.SequenceFormat.NativeText)
        button.setToolTip(format_tooltip(shortcut_text))
        button.clicked.connect(lambda: self.page_selected.emit(page_id))
        button.toggled.connect(update_icon)
        return button
