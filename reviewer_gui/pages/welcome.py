"""Offer the demo pool and the setup wizard on the first start."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QPushButton, QWidget

from reviewer_gui import theme
from reviewer_gui.app_context import AppContext
from reviewer_gui.dialogs.file_import import route_files
from reviewer_gui.localization import tr
from reviewer_gui.pages.base_page import BasePage
from reviewer_gui.widgets import Panel, create_button, create_column_layout, create_label, create_row_layout
from reviewer_gui.widgets.notifications import IconWidget


class WelcomePage(BasePage):
    """Replaces the Search page while the office's pool is empty."""

    def __init__(self, context: AppContext) -> None:
        super().__init__(context)
        self.demo_button = create_button(
            tr("Try the demo pool"), lambda: context.navigator.reopen_requested.emit(True), variant="primary"
        )
        self.setup_button = create_button(tr("Set up my university"), context.navigator.setup_requested.emit)
        logo = IconWidget(72)
        logo.setIcon(QIcon(str(theme.APP_ICON_PATH)))
        title_label = create_label(tr("Find the right reviewers for every thesis"), "title")
        tagline_label = create_label(
            tr("Paste an abstract or drop a PDF, and see who fits and why. No thesis leaves this computer."),
            "muted",
            word_wrap=True,
        )
        for label in (title_label, tagline_label):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        demo_panel = _create_option_panel(
            "play",
            tr("Look around first"),
            tr(
                "A fictional university with professors and sample theses is ready. "
                "It never mixes with your data."
            ),
            self.demo_button,
        )
        setup_panel = _create_option_panel(
            "university",
            tr("Start with your own data"),
            tr("Fetch your university's staff, theses and publications, or import them from Excel."),
            self.setup_button,
        )
        content = QWidget()
        content.setMaximumWidth(700)
        options_layout = create_row_layout((demo_panel, 1), (setup_panel, 1), spacing=theme.SECTION_SPACING)
        content.setLayout(
            create_column_layout(
                None,
                create_row_layout(None, logo, None),
                4,
                title_label,
                tagline_label,
                20,
                options_layout,
                None,
                40,
            )
        )
        self.body_layout.addLayout(create_row_layout(None, (content, 100), None))
        self.setFocusProxy(self.demo_button)

    def handle_dropped_files(self, paths: list[Path]) -> bool:
        if not route_files(self, self.context, paths):
            text = tr("There is nobody to suggest yet. Set up your university first, or try the demo pool.")
            self.context.show_notification(text, "info")
        return True


def _create_option_panel(icon_name: str, title: str, text: str, button: QPushButton) -> Panel:
    panel = Panel(
        IconWidget(28, icon_name),
        create_label(title, "heading"),
        create_label(text, "muted", word_wrap=True),
        None,
        6,
        button,
    )
    panel.body_layout.setContentsMargins(*[theme.PAGE_MARGIN] * 4)
    return panel
