"""Detect German text and translate it word by word for the English-language ranker."""

from ml_core.german.detection import is_german
from ml_core.german.translator import get_word_translations, translate_to_english

__all__ = ["get_word_translations", "is_german", "translate_to_english"]
