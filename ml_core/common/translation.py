"""Load the gettext catalogue that the window and the exports share."""

import gettext
from functools import cache

from ml_core.common.paths import RESOURCE_DIRECTORY

CATALOG_DIRECTORY = RESOURCE_DIRECTORY / "translations"
SOURCE_LANGUAGE = "en"
LANGUAGES = {SOURCE_LANGUAGE: "English", "de": "Deutsch"}


@cache
def load_translations(language: str) -> gettext.NullTranslations:
    """Return the catalogue of `language`, a key of `LANGUAGES`, for use with `Message.format_text`."""
    if language == SOURCE_LANGUAGE:
        return gettext.NullTranslations()
    with (CATALOG_DIRECTORY / f"{language}.mo").open("rb") as catalog_file:
        return gettext.GNUTranslations(catalog_file)
