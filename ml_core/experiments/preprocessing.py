"""Extract the text of a document that the studies use."""

from functools import cache
from typing import Any

from ml_core.domain.records import Document
from ml_core.ranking.text.analyzer import AnalyzedText


def get_english_abstract(document: Document) -> str:
    """Return the abstract in English, or the title if there is no abstract."""
    text = AnalyzedText.from_document(document)
    return text.body or text.heading


def get_profile_lines(document: Document) -> list[str]:
    """Return the title and the keywords of `document` in English, one line each, omitting empty lines."""
    lines = (document.title, ", ".join(document.keywords))
    return [AnalyzedText.from_document(Document(title=line)).heading for line in lines if line.strip()]


@cache
def _get_sentence_tokenizer() -> Any:
    from nltk.tokenize.punkt import PunktParameters, PunktSentenceTokenizer

    # nltk's pretrained parameters require a download. These abbreviations suffice for abstracts.
    parameters = PunktParameters()
    parameters.abbrev_types = {"al", "approx", "ca", "cf", "dr", "e.g", "fig", "i.e", "prof", "u.s", "vs"}
    return PunktSentenceTokenizer(parameters)


def split_sentences(text: str) -> list[str]:
    """Split `text` into sentences with the Punkt tokenizer."""
    return list(_get_sentence_tokenizer().tokenize(text))
