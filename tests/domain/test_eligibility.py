import csv

import pytest
from hypothesis import given

from ml_core.domain.eligibility import EligibilityInput, EligibilityRule, evaluate_eligibility
from ml_core.domain.person_names import split_titles
from tests.domain.test_person_names import NAMES


def is_eligible(titles, rule=EligibilityRule()):  # noqa: B008
    person = EligibilityInput(
        titles=titles,
        manual_override=None,
        imported_eligibility=None,
        has_left=False,
        is_from_file=True,
        is_missing_from_directory=False,
        last_supervision_year=None,
    )
    return evaluate_eligibility(person, rule)[0]


@pytest.mark.parametrize(
    "titles",
    [
        *(
            "Univ.Prof.",
            "Univ.Prof.in",
            "Univ.-Prof.ⁱⁿ Dr.ⁱⁿ",
            "O.Univ.Prof. Projektass.",
            "Ao.univ.Prof.",
            "a.o. Univ.-Prof.",
        ),
        *(
            "Associate Prof.in",
            "Assoc. Prof.",
            "Assoz. Prof.",
            "Privatdoz.in",
            "Priv.-Doz.",
            "PD Dr.",
            "Univ. Doz.",
        ),
        *(
            "Univ.Dozent",
            "Dr.habil.",
            "Prof.",
            "Universitätsprofessorin",
            "Professor",
            "UnivProf",
            "Prof. Ir.",
        ),
        *("Assistant Prof. Privatdoz.", "Hon.Prof. Univ.Prof.", "Senior Lecturer Dr. habil."),
        *("Em.Univ.Prof. Dr.habil.", "Univ.Prof.i.R. Privatdoz."),
    ],
)
def test_evaluate_eligibility_accepts_teaching_licence(titles):
    assert is_eligible(titles)


@pytest.mark.parametrize(
    "titles",
    [
        *(
            "Em.O.Univ.Prof.",
            "Em.Univ.Prof.in",
            "Univ.Prof.i.R.",
            "Ao.Univ.Prof.in i.R. Dr.",
            "Professor Emeritus",
        ),
        *(
            "Prof. Dr. em.",
            "Privatdoz. i.R.",
            "PD Dr. i.R.",
            "Prof. Dr. habil. em.",
            "Univ.Prof. Dr. a.D.",
            "Assistant Research Professor",
            "Univ.Prof. Dr. Em.",
            "Hon.Prof.",
            "Honorarprofessorin",
            "Assistant Prof.",
            "Ass.Prof.in Dr.in",
        ),
        *(
            "Assistant Professor",
            "Jun.-Prof.",
            "Univ.Ass.",
            "Projektass.(FWF)",
            "Senior Lecturer",
            "Dr.techn.",
            "Prof. h.c.",
        ),
    ],
)
def test_evaluate_eligibility_rejects_other_titles(titles):
    assert not is_eligible(titles)


def test_evaluate_eligibility_follows_custom_rule():
    assert is_eligible("Assistant Prof.", EligibilityRule(qualifying_ranks=("assistant_professor",)))
    assert is_eligible("Reader", EligibilityRule(qualifying_titles=("reader",)))
    assert not is_eligible("Privatdoz.", EligibilityRule(qualifying_ranks=("professor",)))


def test_evaluate_eligibility_classifies_all_reference_titles(shared):
    eligible_prefixes = ("o.univ", "ao.univ", "univ.prof", "privatdoz", "assoc", "prof.")
    with (shared / "reference" / "titles.tsv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            before, after = row["before_name"], row["after_name"]
            name, titles = split_titles(f"{before} Ada Roth {after}")
            assert name == "Ada Roth", row
            assert is_eligible(titles) == before.lower().replace(" ", "").startswith(eligible_prefixes), row


@given(NAMES)
def test_evaluate_eligibility_returns_boolean_for_any_text(titles):
    assert is_eligible(titles) in (True, False)
