"""Provide non-modal notifications: banners, toasts and empty states."""

from collections.abc import Callable

from PySide6.QtCore import QSize, Qt, QTimer
from PySide6.QtWidgets import QFrame, QLayout, QToolButton, QWidget

from reviewer_gui import theme
from reviewer_gui.localization import tr
from reviewer_gui.widgets.controls import create_button, create_label
from reviewer_gui.widgets.layout import clear_layout, create_column_layout, create_row_layout

# Icon name and color per severity. The colors are legible in both themes.
_SEVERITY_ICONS = {
    "neutral": ("info", theme.DEFAULT_ICON_COLOR),
    "info": ("info", theme.ACCENT_ICON_COLOR),
    "success": ("check", "#2a9d68"),
    "warning": ("warning", "#c08a1a"),
    "danger": ("warning", "#de564e"),
}
_TOAST_TIMEOUT_MS = 8000
_MAX_TOAST_WIDTH = 720
# Pixels for the icon, the close button and the margins.
_TOAST_EXTRA_WIDTH = 110
_TOAST_BOTTOM_MARGIN = 48
_MAX_EMPTY_STATE_WIDTH = 440


class IconWidget(QToolButton):
    """A non-interactive icon. Unlike a pixmap in a label, it is sharp at every device pixel ratio."""

    def __init__(self, pixel_size: int, icon_name: str = "info") -> None:
        super().__init__()
        self.setProperty("role", "symbol")
        self.setIcon(theme.load_icon(icon_name))
        self.setIconSize(QSize(pixel_size, pixel_size))
        self.setFixedSize(pixel_size + 2, pixel_size + 2)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)


class Banner(QFrame):
    """A message on a background colored by severity. It is hidden while its text is empty."""

    def __init__(self, text: str = "", severity: theme.Severity = "info") -> None:
        super().__init__()
        self.setProperty("role", "banner")
        self._icon_widget = IconWidget(16)
        self._label = create_label(word_wrap=True)
        self._action_layout = create_row_layout()
        self.body_layout = create_row_layout(self._icon_widget, (self._label, 1), self._action_layout)
        self.body_layout.setContentsMargins(10, 7, 10, 7)
        self.setLayout(self.body_layout)
        self._update_content(text, severity)
        if not text:
            self.hide()

    def text(self) -> str:
        return self._label.text()

    def set_message(
        self,
        text: str,
        severity: theme.Severity = "info",
        action: tuple[str, Callable[[], object]] | None = None,
    ) -> None:
        """Display `text`, with an optional link button for `action`, a (label, callback) pair."""
        self._update_content(text, severity)
        clear_layout(self._action_layout)
        self.action_button = create_button(*action, variant="link") if action else None
        if self.action_button:
            self._action_layout.addWidget(self.action_button)
        self.setVisible(bool(text))

    def _update_content(self, text: str, severity: theme.Severity) -> None:
        self._label.setText(text)
        self.setAccessibleName(text)
        self._icon_widget.setIcon(theme.load_icon(*_SEVERITY_ICONS[severity]))
        theme.set_style_properties(self, tone=severity)


class Toast(Banner):
    """A banner that overlays the bottom of its parent. Pages show it through `AppContext`."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__()
        self.setParent(parent)
        self.setProperty("role", "toast")
        self.body_layout.addWidget(create_button(tr("Close"), self.hide, icon="close", icon_only=True))
        self.body_layout.setContentsMargins(14, 6, 6, 6)
        self.body_layout.setSizeConstraint(QLayout.SizeConstraint.SetNoConstraint)
        self._hide_timer = QTimer(self, singleShot=True, interval=_TOAST_TIMEOUT_MS)
        self._hide_timer.timeout.connect(self.hide)

    def show_message(
        self, text: str, severity: theme.Severity, action: tuple[str, Callable[[], object]] | None
    ) -> None:
        self.set_message(text, severity, action)
        if self.action_button:
            self.action_button.clicked.connect(self._create_dismiss_callback(self.action_button))
            self.action_button.show()
        if severity in ("warning", "danger"):
            self._hide_timer.stop()
        else:
            self._hide_timer.start()
        self.update_position()

    def _create_dismiss_callback(self, action_button: QWidget) -> Callable[[], None]:
        # Stay visible if the action itself displayed another toast.
        return lambda: self.setVisible(self.action_button is not action_button)

    def update_position(self) -> None:
        parent_rect = (self.parentWidget() or self).rect()
        preferred_width = (
            self.fontMetrics().horizontalAdvance(self.text())
            + self._action_layout.sizeHint().width()
            + _TOAST_EXTRA_WIDTH
        )
        width = min(preferred_width, _MAX_TOAST_WIDTH, parent_rect.width() - 2 * theme.PAGE_MARGIN)
        height = self.body_layout.totalHeightForWidth(width)
        self.setGeometry(
            parent_rect.center().x() - width // 2,
            parent_rect.bottom() - height - _TOAST_BOTTOM_MARGIN,
            width,
            height,
        )
        self.raise_()


class EmptyState(QWidget):
    """A placeholder for a view without content: a description, and buttons that add content."""

    def __init__(self, icon: str, title: str, text: str, *actions: QWidget) -> None:
        super().__init__()
        self.title_label = create_label(title, "heading", word_wrap=True)
        self.description_label = create_label(text, "muted", word_wrap=True)
        for text_label in (self.title_label, self.description_label):
            text_label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        content_widget = QWidget()
        content_widget.setMaximumWidth(_MAX_EMPTY_STATE_WIDTH)
        icon_layout = create_row_layout(None, IconWidget(40, icon), None)
        self.body_layout = create_column_layout(
            icon_layout, self.title_label, self.description_label, 6, create_row_layout(None, *actions, None)
        )
        content_widget.setLayout(create_column_layout(None, self.body_layout, None, 24))
        self.setLayout(create_row_layout(None, (content_widget, 100), None, spacing=0))

    def set_content(self, title: str, text: str) -> None:
        self.title_label.setText(title)
        self.description_label.setText(text)
