import json
from datetime import date

import pytest

from build_scripts import translations
from ml_core.common.messages import Message, PluralMessage, create_date_message
from ml_core.common.translation import load_translations


@pytest.fixture(scope="module")
def updated_catalog():
    catalog = translations.read_catalog()
    translations.update_catalog(catalog, {})
    return catalog


def test_catalog_translates_every_template_with_same_placeholders(updated_catalog):
    assert translations.find_untranslated(updated_catalog) == {}


def test_catalog_files_match_source(updated_catalog):
    serialized = translations.serialize_catalog(updated_catalog)
    outdated_names = [path.name for path, content in serialized.items() if path.read_bytes() != content]
    assert outdated_names == [], "Run: python -m build_scripts.translations"


def test_update_catalog_removes_unused_entry_unless_stored():
    catalog = translations.read_catalog()
    catalog.add("Unused", "Unbenutzt")
    catalog.add("Stored", "Gespeichert", user_comments=[translations.STORED_COMMENT])
    translations.update_catalog(catalog, {})
    assert "Unused" not in catalog
    assert catalog["Stored"].string == "Gespeichert"


@pytest.mark.parametrize(
    ("language", "count", "expected"),
    [
        ("en", 1, "cited once"),
        ("en", 3, "cited 3 times"),
        ("de", 1, "einmal zitiert"),
        ("de", 3, "3-mal zitiert"),
    ],
)
def test_plural_message_selects_form_after_json_round_trip(language, count, expected):
    message = PluralMessage("cited once", "cited {count} times", count)
    decoded = Message.from_json(json.loads(json.dumps(message.to_json())))
    assert decoded.format_text(load_translations(language)) == expected


def test_message_with_empty_template_stays_empty():
    assert Message("").format_text(load_translations("de")) == ""


@pytest.mark.parametrize(("language", "expected"), [("en", "2027-03-01"), ("de", "01.03.2027")])
def test_create_date_message_uses_format_of_language(language, expected):
    assert create_date_message(date(2027, 3, 1)).format_text(load_translations(language)) == expected
