import pytest

from ml_core.domain.person_names import split_titles


@pytest.mark.parametrize(
    ("text", "name", "titles"),
    [
        ("Ao.Univ.Prof. Dipl.-Ing. Dr.techn. Ada Roth", "Ada Roth", "Ao.Univ.Prof. Dipl.-Ing. Dr.techn."),
        ("Univ.-Prof.in Dr.in Ada Roth, MSc BSc", "Ada Roth", "Univ.-Prof.in Dr.in MSc BSc"),
        ("Em.O.Univ.Prof. Dr.h.c. Ben Falk", "Ben Falk", "Em.O.Univ.Prof. Dr.h.c."),
        ("Univ.Prof.i.R. Ben Falk", "Ben Falk", "Univ.Prof.i.R."),
        ("Prof. Dr.A. Roth", "A. Roth", "Prof. Dr."),
        ("Roth, Prof. Dr. Ada", "Roth, Ada", "Prof. Dr."),
        ("Roth, Ada, Univ.Prof. Dr.", "Roth, Ada", "Univ.Prof. Dr."),
        ("Ada Roth (Ph.D.)", "Ada Roth", "Ph.D."),
        ("Frau DI Dr. Ada Roth", "Ada Roth", "DI Dr."),
        ("PROF. DR. ADA ROTH", "ADA ROTH", "PROF. DR."),
        ("Dr. Di Wu", "Di Wu", "Dr."),
    ],
)
def test_split_titles_separates_titles_from_name(text, name, titles):
    assert split_titles(text) == (name, titles)


@pytest.mark.parametrize(
    "name",
    [
        "Kwan-Liu MA",
        "Roth, M.A.",
        "Linhao Meng",
        "Laurin Herr",
        "DI WU",
        "O. Profanter",
        "Ing Wei",
        "Em Roth",
        "Drin Mag",
        "H. C. Berg",
        "Phil Roth",
        "Ngozi Mba",
    ],
)
def test_split_titles_keeps_name_that_resembles_title(name):
    assert split_titles(name) == (name, "")
