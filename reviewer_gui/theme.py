"""Define the light and dark themes, apply the style sheet (resources/theme.qss) and load icons."""

from dataclasses import asdict, dataclass
from functools import cache
from string import Template
from typing import Literal

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QGuiApplication, QIcon, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication, QWidget

from ml_core.common.paths import RESOURCE_DIRECTORY

Severity = Literal["neutral", "info", "success", "warning", "danger"]

# Spacing in device-independent pixels: within a group, between groups, around a page.
ITEM_SPACING = 8
SECTION_SPACING = 16
PAGE_MARGIN = 20

APP_ICON_PATH = RESOURCE_DIRECTORY / "icon.svg"
ICON_DIRECTORY = RESOURCE_DIRECTORY / "icons"
# The color in the SVG files. It is legible in both themes, so icons need no reload on a theme change.
DEFAULT_ICON_COLOR = "#778296"
ACCENT_ICON_COLOR = "#3f7de3"

_ICON_SIZES = (16, 22, 32, 44, 80)
_DISABLED_ICON_SIZE = 32
_DISABLED_ICON_OPACITY = 0.4
_MIN_LIGHT_THEME_LIGHTNESS = 128
_MIN_FONT_POINT_SIZE = 9.75
_FONT_SCALES = {"small": 0.92, "large": 1.15, "huge": 1.5}


@dataclass(frozen=True)
class ThemeColors:
    """The colors of a theme. Each severity has a text color and a matching `_soft` background color."""

    window: str
    surface: str
    neutral_soft: str
    border: str
    outline: str
    text: str
    muted: str
    faint: str
    accent: str
    accent_hover: str
    info: str
    info_soft: str
    success: str
    success_soft: str
    warning: str
    warning_soft: str
    danger: str
    danger_soft: str
    highlight: str


LIGHT_COLORS = ThemeColors(
    window="#f4f6f9",
    surface="#ffffff",
    neutral_soft="#ebeef3",
    border="#e0e4eb",
    outline="#c5ccd8",
    text="#1b2330",
    muted="#5a6577",
    faint="#8a93a3",
    accent="#2563c9",
    accent_hover="#1d53ad",
    info="#1d56b5",
    info_soft="#e6eefc",
    success="#14693f",
    success_soft="#def4e7",
    warning="#7d5200",
    warning_soft="#fdf2d6",
    danger="#b02a24",
    danger_soft="#fde9e7",
    highlight="#fff2c2",
)
DARK_COLORS = ThemeColors(
    window="#15181e",
    surface="#1e222a",
    neutral_soft="#2a303b",
    border="#2e343f",
    outline="#454d5c",
    text="#e7eaf0",
    muted="#a3acbb",
    faint="#737d8e",
    accent="#306fd6",
    accent_hover="#417de0",
    info="#8db6fa",
    info_soft="#1f2f4b",
    success="#74d6a2",
    success_soft="#19362a",
    warning="#f0c56c",
    warning_soft="#3a3019",
    danger="#f79891",
    danger_soft="#422322",
    highlight="#453d1f",
)


def get_theme_colors() -> ThemeColors:
    """Return the active theme's colors. Call it at paint time, because the theme can change."""
    lightness = QGuiApplication.palette().window().color().lightness()
    return DARK_COLORS if lightness < _MIN_LIGHT_THEME_LIGHTNESS else LIGHT_COLORS


def apply_theme(app: QApplication, theme: str = "") -> None:
    """Apply `theme` ("light" or "dark") to `app`. An empty `theme` follows the system setting."""
    schemes = {"light": Qt.ColorScheme.Light, "dark": Qt.ColorScheme.Dark}
    # This also sets the colour of the title bar on Windows.
    app.styleHints().setColorScheme(schemes.get(theme, Qt.ColorScheme.Unknown))
    is_dark = schemes.get(theme, app.styleHints().colorScheme()) == Qt.ColorScheme.Dark
    theme_colors = DARK_COLORS if is_dark else LIGHT_COLORS
    if not app.styleSheet():
        app.setStyle("Fusion")
        font = app.font()
        font.setFamilies(["Segoe UI", "Noto Sans", font.family()])
        font.setPointSizeF(max(font.pointSizeF(), _MIN_FONT_POINT_SIZE))
        app.setFont(font)
    base_font_size = app.font().pointSizeF()
    font_sizes = {name: base_font_size * scale for name, scale in _FONT_SCALES.items()}
    style_sheet = Template((RESOURCE_DIRECTORY / "theme.qss").read_text(encoding="utf-8")).substitute(
        asdict(theme_colors) | {name: f"{points:.1f}pt" for name, points in font_sizes.items()},
        icons=ICON_DIRECTORY.as_posix(),
    )
    if style_sheet != app.styleSheet():
        app.setPalette(_create_palette(theme_colors))
        app.setStyleSheet(style_sheet)


def _create_palette(theme_colors: ThemeColors) -> QPalette:
    palette = QPalette(QColor(theme_colors.surface), QColor(theme_colors.window))
    role = QPalette.ColorRole
    text_roles = (role.WindowText, role.Text, role.ButtonText)
    for roles, color in (
        ((*text_roles, role.ToolTipText, role.HighlightedText), theme_colors.text),
        ((role.Base, role.ToolTipBase), theme_colors.surface),
        ((role.AlternateBase,), theme_colors.window),
        ((role.PlaceholderText,), theme_colors.faint),
        ((role.Highlight,), theme_colors.info_soft),
        ((role.Accent,), theme_colors.accent),
        ((role.Link, role.LinkVisited), theme_colors.info),
    ):
        for color_role in roles:
            palette.setColor(color_role, QColor(color))
    for color_role in text_roles:
        palette.setColor(QPalette.ColorGroup.Disabled, color_role, QColor(theme_colors.faint))
    return palette


def set_style_properties(widget: QWidget, **properties: object) -> None:
    """Set `properties` that style sheet selectors use, such as `tone="warning"`, and repolish `widget`."""
    if any(widget.property(name) != value for name, value in properties.items()):
        for name, value in properties.items():
            widget.setProperty(name, value)
        widget.style().unpolish(widget)
        widget.style().polish(widget)


@cache
def load_icon(name: str, color: str = DEFAULT_ICON_COLOR) -> QIcon:
    """Load resources/icons/`name`.svg as an icon in `color`."""
    svg = (ICON_DIRECTORY / f"{name}.svg").read_text(encoding="utf-8")
    svg_icon = QIcon()
    for pixel_size in _ICON_SIZES:
        svg_icon.addPixmap(_render_svg(svg.replace(DEFAULT_ICON_COLOR, color), pixel_size, 1))
    svg_icon.addPixmap(_render_svg(svg, _DISABLED_ICON_SIZE, _DISABLED_ICON_OPACITY), QIcon.Mode.Disabled)
    return svg_icon


def _render_svg(svg: str, pixel_size: int, opacity: float) -> QPixmap:
    pixmap = QPixmap(pixel_size, pixel_size)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        painter.setOpacity(opacity)
        QSvgRenderer(svg.encode()).render(painter)
    return pixmap
