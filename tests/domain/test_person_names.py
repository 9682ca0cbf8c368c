import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml_core.domain.person_names import NameIndex, is_compatible_name, is_same_name, parse_name


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("Ada Roth", "ROTH, Ada"),
        ("Ada Roth", "ROTH Ada"),
        ("Ada Roth", "Roth Ada"),
        ("Jürgen Müller", "Prof. Juergen MUELLER"),
        ("Ju\u0308rgen Weiß", "Juergen Weiss"),
        ("Eva Roth-Falk", "Roth Falk, Eva"),
        ("José O’Neil", "Jose ONeil"),
        ("Ben Falk, Jr.", "Falk, Ben, Jr."),
        ("Wei Chen", "CHEN Wei"),
        ("Jan van Dijk", "Dijk, Jan van"),
    ],
)
def test_is_same_name_accepts_spelling_variants(left, right):
    assert is_same_name(parse_name(left), parse_name(right))


@pytest.mark.parametrize(
    ("left", "right", "is_compatible"),
    [
        ("Ada Roth", "A. Roth", True),
        ("Ada Roth", "Roth A.", True),
        ("Ada Roth", "Ada M. Roth", True),
        ("Ada Roth", "Ada Roth-Falk", True),
        ("Jürgen Müller", "Jurgen Muller", True),
        ("M. Eduard Falk", "Eduard Falk", True),
        ("Alex Roth", "Alexander Roth", True),
        ("Wu-Min Deng", "Wumin Deng", True),
        ("Wei Chen", "Wei Chen 0001", True),
        ("Wei Chen 0001", "Wei Chen 0002", False),
        ("Liu Ren", "Ren Liu", False),
        ("Werner, Thomas", "Thomas, Werner", False),
        ("Daniel Roth", "Daniela Roth", False),
        ("Anna Roth", "Ben A. Roth", False),
        ("John R. Roth", "John T. Roth", False),
        ("Anna Maria Roth", "Anna Maria Berg", False),
        ("María García López", "García, M.", True),
    ],
)
def test_is_same_name_rejects_compatible_and_different_names(left, right, is_compatible):
    assert not is_same_name(parse_name(left), parse_name(right))
    assert is_compatible_name(parse_name(left), parse_name(right)) == is_compatible


@pytest.mark.parametrize(
    ("input_text", "expected_keys"),
    [
        ("Univ.Prof. Dr. ROTH, Ada", [1]),
        ("A. Roth", [1, 2]),
        ("Roth", [1, 2]),
        ("Prof. Mueller", [3]),
        ("Muller Jurgen", [3]),
        ("Müller J.", [3]),
        ("Wei Chen", [4, 5]),
        ("Wei Chen 0002", [5]),
        ("B. Falk", [6]),
        ("Ben Roth", []),
        ("Ada", []),
        ("Dr.", []),
        ("", []),
    ],
)
def test_find_best_matches_returns_closest_tier(input_text, expected_keys):
    pool = ["Ada Roth", "Anton Roth", "Müller, Jürgen", "Wei Chen 0001", "Wei Chen 0002", "Falk Ben"]
    assert NameIndex(enumerate(pool, 1)).find_best_matches(input_text) == expected_keys


PIECES = st.sampled_from(
    ["Prof.", "Dr", "in", ",", " ", "-", "(", "Ada", "ROTH", "M.A.", "ü", "0001", "Jr.", "von", "李"]
)
NAMES = st.one_of(st.text(max_size=30), st.lists(PIECES, max_size=12).map("".join))


@given(NAMES, NAMES)
def test_is_same_name_is_symmetric_and_index_finds_any_name(left, right):
    first, second = parse_name(left), parse_name(right)
    assert is_same_name(first, second) == is_same_name(second, first)
    if first.tokens:
        assert 1 in NameIndex([(1, left), (2, right)]).find_best_matches(left)


@pytest.mark.parametrize("text", ["Ada Roth (TU Wien)", "Roth, Ada [extern]", "Ada Roth <ada@example.org>"])
def test_find_best_matches_ignores_remark_but_is_same_name_does_not(text):
    assert NameIndex([(1, "Ada Roth"), (2, "Ben Wien")]).find_best_matches(text) == [1]
    assert NameIndex([(1, text)]).find_best_matches("Ada Roth") == [1]
    assert not is_same_name(parse_name(text), parse_name("Ada Roth"))
