import pytest

from ml_core.domain.records import Work
from ml_core.ranking.index_builder import compute_embedding_key
from ml_core.ranking.text import analyzer

GERMAN_TEXT = "Die Ermüdung von Brücken aus Stahl"


@pytest.mark.parametrize(
    ("work", "is_key_changed"),
    [
        (Work(title="Fatigue of steel bridges", abstract="We test the welds of a bridge."), False),
        (Work(title=GERMAN_TEXT), True),
        (Work(keywords=("Ermüdung", "Stahlbrücken")), True),
        (Work(abstract=f"We test the welds of a bridge.\n\n{GERMAN_TEXT}"), True),
    ],
)
def test_compute_embedding_key_depends_on_translation_version_only_for_german(
    monkeypatch, work, is_key_changed
):
    previous_key = compute_embedding_key(work, "encoder")
    monkeypatch.setattr(analyzer, "TRANSLATION_VERSION", analyzer.TRANSLATION_VERSION + 1)
    assert (compute_embedding_key(work, "encoder") != previous_key) == is_key_changed
