import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QDesktopServices, QTextDocument
from PySide6.QtWidgets import QLabel

from ml_core.common.messages import Message
from ml_core.domain.records import (
    Conflict,
    ConflictLevel,
    Evidence,
    FitLevel,
    Person,
    Reviewer,
    Role,
    Suggestion,
)
from reviewer_gui import theme
from reviewer_gui.widgets import ObjectTableView, ReviewerCard, TableColumn, format_tooltip, open_url
from reviewer_gui.widgets.reviewer_card import highlight_terms

MARKUP = '<b>Bold</b> &amp; <img src="x"> <a href="file:///c">"q"</a>'


def render_plain_text(markup):
    document = QTextDocument()
    document.setHtml(markup)
    return document.toPlainText()


@pytest.fixture
def opened_urls(monkeypatch):
    urls = []
    monkeypatch.setattr(QDesktopServices, "openUrl", lambda url: urls.append(url) or True)
    return urls


def create_card(qtbot, text):
    person = Person(name=text, titles=text, unit=text, email=text[:40])
    message = Message("{problem}", problem=text)
    card = ReviewerCard()
    qtbot.addWidget(card)
    card.set_suggestion(
        Suggestion(
            reviewer=Reviewer(key=1, person=person, eligible=True, eligibility_reason=message),
            score=0.0,
            fit=0.5,
            fit_level=FitLevel.GOOD,
            evidence=(Evidence(title=text, year=2020, role=Role.AUTHOR, matched_terms=("b", "amp")),),
            snippet=text,
            highlight_terms=("img", "<b>"),
            signals=(message,),
            conflicts=(Conflict(kind="x", level=ConflictLevel.WARNING, reason=message),),
        )
    )
    return card


def test_reviewer_card_escapes_markup_in_labels_and_tooltips(qtbot):
    card = create_card(qtbot, MARKUP)
    assert render_plain_text(card.evidence_view.text()).count(MARKUP) == 2
    assert card.signals_label.text().split() == MARKUP.split()
    assert MARKUP in render_plain_text(card.conflicts_label.text())
    assert render_plain_text(card.email_label.text()) == MARKUP[:40].strip()
    assert (card.name_label.text(), render_plain_text(card.name_label.toolTip())) == (MARKUP, MARKUP)
    assert all(
        child_label.textFormat() != Qt.TextFormat.AutoText for child_label in card.findChildren(QLabel)
    )


def test_reviewer_card_limits_minimum_width_for_long_word(qtbot):
    assert create_card(qtbot, "W" * 3000).minimumSizeHint().width() < 400


def test_reviewer_card_escapes_query_in_mailto_link(qtbot, opened_urls):
    card = create_card(qtbot, "a@b.example?attach=c:/x")
    card.email_label.linkActivated.emit(card.email_label.text().split('href="')[1].split('"')[0])
    assert [(url.scheme(), url.query()) for url in opened_urls] == [("mailto", "")]


@given(st.text("ab<>&;/\"' ä=#", max_size=30), st.lists(st.text("ab<&;ä", max_size=3), max_size=3))
def test_highlight_terms_and_format_tooltip_preserve_text(qapp, text, terms):
    assert render_plain_text(highlight_terms(text, terms)) == " ".join(text.split())
    assert render_plain_text(format_tooltip(text)).split() == text.split()


def test_highlight_terms_matches_whole_words_only(qapp):
    assert highlight_terms("Net network net", ["net"]).count("<span") == 2


@pytest.mark.parametrize(
    "address", ["file:///tmp/a", "javascript:x", "ms-word:x", r"\\host\a", "C:/a.exe", ""]
)
def test_open_url_rejects_unsupported_schemes(qapp, opened_urls, address):
    assert not open_url(address)
    assert open_url("HTTPS://doi.example/1")
    assert len(opened_urls) == 1


def test_set_rows_preserves_sort_order_and_selection(qtbot):
    table = ObjectTableView("Numbers", [TableColumn("N", str, sort_key=int)], key=int)
    qtbot.addWidget(table)
    table.set_rows([10, 9, 100])
    table.select_rows(9)
    table.horizontalHeader().setSortIndicator(0, Qt.SortOrder.DescendingOrder)
    with qtbot.assertNotEmitted(table.selection_changed):
        table.set_rows([9, 10, 11])
    assert (table.rows, table.get_current_row()) == ([11, 10, 9], 9)
    with qtbot.waitSignal(table.selection_changed):
        table.set_rows([10])
    assert table.get_current_row() is None


def compute_luminance(color):
    """Return the relative luminance of `color` as defined by WCAG 2."""
    linear_rgb = [
        channel / 12.92 if channel <= 0.04045 else ((channel + 0.055) / 1.055) ** 2.4
        for channel in QColor(color).getRgbF()[:3]
    ]
    return 0.2126 * linear_rgb[0] + 0.7152 * linear_rgb[1] + 0.0722 * linear_rgb[2]


@pytest.mark.parametrize("theme_colors", [theme.LIGHT_COLORS, theme.DARK_COLORS])
def test_theme_colors_meet_wcag_aa_contrast(theme_colors):
    pairs = [
        (foreground, background)
        for foreground in (theme_colors.text, theme_colors.muted, theme_colors.info)
        for background in (theme_colors.window, theme_colors.surface, theme_colors.neutral_soft)
    ]
    pairs += [
        (getattr(theme_colors, severity), getattr(theme_colors, f"{severity}_soft"))
        for severity in ("info", "success", "warning", "danger")
    ]
    pairs += [("#ffffff", theme_colors.accent), (theme_colors.text, theme_colors.highlight)]
    for pair in pairs:
        darker, lighter = sorted(map(compute_luminance, pair))
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, pair
