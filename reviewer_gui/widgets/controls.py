"""Create labels, buttons and input controls."""

import html
from collections.abc import Callable, Mapping
from typing import Any, Literal

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QKeySequence, QPainter, QPaintEvent, QShortcut
from PySide6.QtWidgets import (
    QApplication,
    QButtonGroup,
    QComboBox,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLineEdit,
    QMenu,
    QPushButton,
    QSizePolicy,
    QStyledItemDelegate,
    QWidget,
)

from reviewer_gui import theme

LabelRole = Literal["", "title", "heading", "strong", "muted", "small", "caption"]
ButtonVariant = Literal["", "primary", "danger", "quiet", "link", "segment"]

_MAX_MENU_TEXT_WIDTH = 560
_DEFAULT_COMBO_BOX_CHARACTERS = 12
_MAX_COMBO_BOX_CHARACTERS = 24


def format_tooltip(text: str) -> str:
    """Return `text` as word-wrapped tooltip HTML, escaped so that Qt does not interpret it as markup."""
    return f'<p style="white-space: pre-wrap">{html.escape(text)}</p>' if text else ""


def create_label(
    text: str = "", role: LabelRole = "", *, word_wrap: bool = False, selectable: bool = False
) -> QLabel:
    """Create a plain-text label."""
    text_label = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=word_wrap)
    text_label.setProperty("role", role)
    if selectable:
        text_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return text_label


class ElidedLabel(QLabel):
    """A single-line label that elides overflowing text and shows the full text as its tooltip."""

    def __init__(self, text: str = "", role: LabelRole = "") -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self.setProperty("role", role)
        self.setText(text)

    def setText(self, text: str) -> None:
        super().setText(" ".join(text.split()))
        self.setToolTip(format_tooltip(text))

    def minimumSizeHint(self) -> QSize:
        return QSize(0, self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        content_rect = self.contentsRect()
        text = self.fontMetrics().elidedText(
            self.text(), Qt.TextElideMode.ElideRight, content_rect.width() + 1
        )
        with QPainter(self) as painter:
            painter.drawText(content_rect, self.alignment(), text)


class Badge(QLabel):
    """A colored, rounded label for a status or fit level. It is hidden while its text is empty."""

    def __init__(self, text: str = "", severity: theme.Severity = "neutral") -> None:
        super().__init__(text, textFormat=Qt.TextFormat.PlainText)
        self.setProperty("role", "badge")
        self.setProperty("tone", severity)
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        if not text:
            self.hide()

    def set_content(self, text: str, severity: theme.Severity = "neutral") -> None:
        self.setText(text)
        theme.set_style_properties(self, tone=severity)
        self.setVisible(bool(text))


def create_button(
    text: str,
    action: Callable[[], object] | None = None,
    *,
    icon: str = "",
    variant: ButtonVariant = "",
    icon_only: bool = False,
    tooltip: str = "",
) -> QPushButton:
    """Create a push button. Use the "primary" `variant` at most once per page.

    `icon` is the stem of a file in resources/icons. With `icon_only`, `text` is used as the accessible name
    and the tooltip. To attach a menu, call `setMenu` on the result.
    """
    push_button = QPushButton("" if icon_only else (" " if icon else "") + text.replace("&", "&&"))
    push_button.setProperty("kind", variant or ("quiet" if icon_only else ""))
    push_button.setProperty("bare", icon_only)
    push_button.setAccessibleName(text)
    push_button.setToolTip(format_tooltip(tooltip or (text if icon_only else "")))
    push_button.setAutoDefault(False)
    push_button.setCursor(Qt.CursorShape.PointingHandCursor)
    # Mouse clicks do not take focus, so the focus ring appears only during keyboard navigation.
    push_button.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    if icon:
        push_button.setIcon(
            theme.load_icon(icon, "#ffffff") if variant == "primary" else theme.load_icon(icon)
        )
    if action:
        push_button.pressed.connect(_commit_pending_edit)
        push_button.clicked.connect(lambda: action())
    return push_button


def _commit_pending_edit() -> None:
    """Make the focused input commit its edit, which needs a focus loss that button clicks do not cause."""
    if (focused_widget := QApplication.focusWidget()) and not isinstance(focused_widget, QPushButton):
        focused_widget.clearFocus()
        focused_widget.setFocus()


def add_menu_item(menu: QMenu, text: str, action: Callable[[], object]) -> None:
    """Add an item that calls `action` to `menu`, eliding long `text`."""
    elided_text = menu.fontMetrics().elidedText(
        " ".join(text.split()), Qt.TextElideMode.ElideRight, _MAX_MENU_TEXT_WIDTH
    )
    menu.addAction(elided_text.replace("&", "&&")).triggered.connect(lambda: action())


def add_shortcut(owner: QWidget, key_sequence: str, action: Callable[[], object]) -> None:
    """Bind `key_sequence`, such as "Ctrl+E", to `action` while `owner` or a descendant has focus."""
    key_binding = QShortcut(QKeySequence(key_sequence), owner)
    key_binding.setContext(Qt.ShortcutContext.WidgetWithChildrenShortcut)
    key_binding.activated.connect(lambda: action())


def create_line_edit(
    accessible_name: str, placeholder: str = "", *, is_search_field: bool = False
) -> QLineEdit:
    """Create a single-line input. `is_search_field` adds a search icon and a clear button."""
    editor = QLineEdit(placeholderText=placeholder, clearButtonEnabled=is_search_field)
    editor.setAccessibleName(accessible_name)
    if is_search_field:
        editor.addAction(theme.load_icon("search"), QLineEdit.ActionPosition.LeadingPosition)
    return editor


def create_combo_box(
    accessible_name: str, options: Mapping[Any, str] | None = None, selected_value: object = None
) -> QComboBox:
    """Create a combo box from `{value: text}` options; `currentData()` returns the selected value.

    Long texts do not increase its minimum width beyond `_MAX_COMBO_BOX_CHARACTERS`.
    """
    combo_box = QComboBox()
    combo_box.setAccessibleName(accessible_name)
    combo_box.setItemDelegate(QStyledItemDelegate(combo_box))
    combo_box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    options = options or {}
    max_text_length = max(map(len, options.values()), default=_DEFAULT_COMBO_BOX_CHARACTERS)
    combo_box.setMinimumContentsLength(min(max_text_length, _MAX_COMBO_BOX_CHARACTERS))
    for value, text in options.items():
        combo_box.addItem(text, value)
        if value == selected_value:
            combo_box.setCurrentIndex(combo_box.count() - 1)
    return combo_box


class SegmentedControl(QFrame):
    """A row of mutually exclusive buttons, one for each `{value: text}` entry of `options`."""

    value_changed = Signal(object)

    def __init__(self, accessible_name: str, options: Mapping[Any, str]) -> None:
        super().__init__()
        self.setProperty("role", "switch")
        self.setAccessibleName(accessible_name)
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(2, 2, 2, 2)
        layout.setSpacing(0)
        group = QButtonGroup(self)
        self.option_buttons = {
            value: create_button(text, variant="segment") for value, text in options.items()
        }
        for option_button in self.option_buttons.values():
            option_button.setCheckable(True)
            group.addButton(option_button)
            layout.addWidget(option_button)
        group.buttons()[0].setChecked(True)
        group.buttonClicked.connect(lambda: self.value_changed.emit(self.value))

    @property
    def value(self) -> Any:
        return next(
            value for value, option_button in self.option_buttons.items() if option_button.isChecked()
        )

    def set_value(self, value: object) -> None:
        """Select `value` without emitting `value_changed`."""
        self.option_buttons[value].setChecked(True)
