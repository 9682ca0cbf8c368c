import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml_core.domain.reference_parsing import parse_reference

INITIALS, FULL_NAMES = ("A. Roth", "B. C. Falk"), ("Ada Roth", "Ben Falk")


@pytest.mark.parametrize(
    ("reference", "expected_authors"),
    [
        ("[12] A. Roth and B. C. Falk, “Graphs in 3D,” in Proc. VIS, 2021, pp. 1999–2004.", INITIALS),
        ("A. Roth, B. C. Falk, et al. Graphs in 3D. Journal, 4(2):1-9, 2021.", INITIALS),
        ("Roth, A., & Falk, B. C. (2021). Graphs in 3D. Journal. Retrieved 2024.", INITIALS),
        ("3. Roth, A., Falk, B. C.: Graphs in 3D. In: Proc. VIS (2021)", INITIALS),
        ("Roth A, Falk BC. Graphs in 3D. J Vis. 2021;4:1-9.", INITIALS),
        ("[RF21] Ada Roth and Ben Falk. 2021. Graphs in 3D. arXiv:2004.01234", FULL_NAMES),
        ("Roth, Ada, and Ben Falk. 2021. “Graphs in 3D.” Journal 4.", FULL_NAMES),
        ("ROTH, Ada; FALK, Ben (2021): Graphs in 3D. Wien.", FULL_NAMES),
    ],
)
def test_parse_reference_returns_authors_title_and_year(reference, expected_authors):
    work = parse_reference(reference)
    assert (work.authors, work.title, work.year) == (expected_authors, "Graphs in 3D", 2021)


@pytest.mark.parametrize(
    "reference",
    ["10.5555/x.1", "W123", "World Health Organization. Report. 2020.", "https://example.org", ""],
)
def test_parse_reference_returns_none_without_personal_author(reference):
    assert parse_reference(reference) is None


@given(
    st.lists(st.sampled_from(["Roth", "A.", ",", ".", " ", "and ", "2021", "“", "(", "von "])).map("".join)
)
def test_parse_reference_returns_none_or_titled_work_for_any_text(reference):
    work = parse_reference(reference)
    assert work is None or (work.title and work.authors)
