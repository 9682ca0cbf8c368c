import pytest

from ml_core.sources import tiss
from ml_core.sources.settings import (
    FieldNames,
)


@pytest.mark.parametrize(
    ("titles", "function", "expected"),
    [
        ("Dr.techn.", {"display_function": "Associate Prof."}, "Associate Prof. Dr.techn."),
        ("Dr.", {"function": "Univ.Dozent"}, "Univ.Dozent Dr."),
        ("Ao.Univ.Prof. Dr.", {"function": "Univ.Dozent"}, "Ao.Univ.Prof. Dr."),
        ("Univ.Prof. Dr.", {"function": "Emeritus"}, "Emeritus Univ.Prof. Dr."),
        ("Hon.Prof. Dr.", {"function": "Professor"}, "Hon.Prof. Dr."),
        ("BA", {"function": "Sekretariat Prof. Roth"}, "BA"),
        (None, {"function": "Leiterin"}, ""),
    ],
)
def test_parse_person_adds_rank_from_function_to_titles(titles, function, expected):
    entry = {"tiss_id": 1, "first_name": "Ada", "last_name": "Roth", "preceding_titles": titles, **function}
    assert tiss.parse_person(entry, FieldNames()).titles == expected
