from datetime import date

import pytest
from PySide6.QtCore import QCoreApplication, QLocale

from ml_core.common.messages import Message
from reviewer_gui import localization
from reviewer_gui.localization import tr


@pytest.fixture(autouse=True)
def restore_english(qapp):
    yield
    localization.install_language("en")


def test_install_language_switches_texts_qt_dialogs_numbers_and_dates():
    localization.install_language("de")
    assert tr("{done} of {total}", done=1, total=Message("Theses")) == "1 von Arbeiten"
    assert QCoreApplication.translate("QPlatformTheme", "Cancel") == "Abbrechen"
    assert (localization.format_number(0.5, 2), localization.format_date(date(2027, 3, 1))) == (
        "0,50",
        "01.03.2027",
    )
    localization.install_language("en")
    assert (tr("Search"), localization.format_number(0.5, 2), localization.get_current_language()) == (
        "Search",
        "0.50",
        "en",
    )


@pytest.mark.parametrize(("system_locale", "expected"), [("de_AT", "de"), ("en_GB", "en"), ("fr_FR", "en")])
def test_install_language_follows_system_by_default(monkeypatch, system_locale, expected):
    monkeypatch.setattr(QLocale, "system", lambda: QLocale(system_locale))
    localization.install_language()
    assert localization.get_current_language() == expected


def test_tr_keeps_placeholders_in_values():
    assert tr("Note on {name}", name="{x} %1") == "Note on {x} %1"
