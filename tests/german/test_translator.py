import unicodedata

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from ml_core.german import get_word_translations, is_german, translate_to_english
from ml_core.german.lexicon import LEXICON_DIRECTORY, load_lexicon, transliterate_umlauts


@pytest.mark.parametrize(
    ("german", "english"),
    [
        ("Brücken", "bridges"),
        ("Wälder", "forests"),
        ("Fälle", "cases"),
        ("Algorithmen", "algorithms"),
        ("Phänomene", "phenomena"),
        ("flexible", "flexible"),
        ("kälteren", "colder"),
        ("gemessene", "measured"),
        ("gefunden", "found"),
        ("vorherzusagen", "predict"),
        ("Messbarkeit", "measurable"),
        ("Lehrer:innen", "teacher"),
        ("LehrerInnen", "teacher"),
    ],
)
def test_translate_to_english_resolves_inflected_and_derived_words(german, english):
    assert translate_to_english(german) == english


@pytest.mark.parametrize(
    ("german", "english"),
    [
        ("Stahlbetonbrücke", "reinforced concrete bridge"),
        ("Sicherheitsanforderung", "safety requirement"),
        ("Schulgebäude", "school building"),
        ("Grundwasserqualitätsmessung", "groundwater quality measurement"),
        ("palladiumkatalysiert", "palladium catalyzed"),
        ("Neurowissenschaft", "neuroscience"),
        ("Cloudspeicher", "cloud memory"),
        ("Pasterzengletscher", "pasterzen glacier"),
        ("Wasser- und Energieverbrauch", "water- and energy consumption"),
    ],
)
def test_translate_to_english_splits_compounds(german, english):
    assert translate_to_english(german) == english


@pytest.mark.parametrize(
    ("german", "english"),
    [
        ("Klassifikation", "classification"),
        ("spektroskopische", "spectroscopic"),
        ("Kalzifizierung", "calcification"),
        ("Cellulasen", "cellulases"),
    ],
)
def test_translate_to_english_finds_cognates_without_lexicon_entry(german, english):
    assert transliterate_umlauts(german.lower()) not in load_lexicon().nouns | load_lexicon().adjectives
    assert translate_to_english(german) == english


@pytest.mark.parametrize(
    "term", ["Fuzzing", "Smart Contracts", "Brand Equity", "Rust", "GNSS", "LiDAR", "Ottakring", "CO2"]
)
def test_translate_to_english_preserves_english_terms_and_names(term):
    assert translate_to_english(f"Vergleich mit {term}") == f"comparison with {term}"


def test_translate_to_english_selects_sense_by_subject():
    assert "voltage" in translate_to_english("Die Spannung am Kondensator des Wechselrichters")
    assert "stress" in translate_to_english("Die Spannung in der Bewehrung aus Stahl")


def test_translate_to_english_matches_inflected_phrases():
    assert translate_to_english("Methoden des maschinellen Lernens") == "methods of the machine learning"


def test_translate_to_english_merges_separable_verbs():
    assert translate_to_english("Wir schlagen ein Modell vor.") == "we propose a model."


def test_translate_to_english_preserves_english_sentence_in_german_text():
    english = "The art of the war is also a gift."
    assert translate_to_english(f"Das ist die Art. {english}") == f"the is the type. {english}"


@pytest.mark.parametrize(
    "transform",
    [str.upper, str.lower, transliterate_umlauts, lambda text: unicodedata.normalize("NFD", text)],
)
def test_translate_to_english_ignores_case_and_umlaut_encoding(transform):
    title = "Größe und Prüfung von Gebäuden"
    assert (
        translate_to_english(transform(title))
        == translate_to_english(title)
        == "size and testing of buildings"
    )


def test_get_word_translations_returns_all_senses_and_components():
    assert {"voltage", "stress", "measurement"} <= set(get_word_translations("Spannungsmessung"))
    assert get_word_translations("Kubernetes") == ("kubernetes",)


@given(st.text() | st.text("aeinrstgäüß-:. \nAB"))
@example("Z0B")
def test_translate_to_english_preserves_digits_for_arbitrary_text(text):
    assert isinstance(is_german(text), bool)
    assert [character for character in translate_to_english(text) if character in "0123456789"] == [
        character for character in text if character in "0123456789"
    ]
    assert all(word == word.lower() for word in get_word_translations(text))


def test_translate_to_english_preserves_word_above_max_length():
    assert translate_to_english("Wasser" * 1000) == "Wasser" * 1000


@pytest.mark.parametrize("path", sorted(LEXICON_DIRECTORY.rglob("*.tsv")), ids=lambda path: path.stem)
def test_lexicon_files_have_valid_unique_entries(path):
    entries = [line.split("\t") for line in path.read_text(encoding="utf-8").splitlines()]
    assert all(len(entry) == 2 and entry[0] for entry in entries)
    assert len(dict(entries)) == len(entries)
    if path.parent.name == "fields":
        assert all(english and len(german.split()) <= 4 for german, english in entries)


@pytest.mark.parametrize(
    ("german", "english"),
    [
        ("Demyelinisierung", "demyelinization"),
        ("bakteriologische", "bacteriological"),
        ("Hypoxämie", "hypoxemia"),
        ("Bradykardie", "bradycardia"),
        ("exspiratorische", "exspiratory"),
        ("intraartikuläre", "intraarticular"),
        ("Calciumionen", "calcium ions"),
        ("Schrumpfniere", "shrinkage kidney"),
    ],
)
def test_translate_to_english_does_not_split_inside_loanword_suffix(german, english):
    assert translate_to_english(german) == english
