from datetime import time

import pytest

from ml_core.boards.timetable.explanations import explain_unscheduled
from ml_core.domain.timetable import Substitution, SubstitutionOffer, TimetableProblem
from tests.support.timetables import MONDAY, create_absence, create_attendee, create_examination, create_slot

ROOMS = (create_slot(9, 12),)


def explain_first(examinations, absences=(), slots=(), rooms=ROOMS):
    return explain_unscheduled(TimetableProblem(tuple(examinations), rooms, tuple(absences)), dict(slots))[
        "a"
    ]


def test_explain_unscheduled_names_only_blocking_people_and_shortest_repair():
    absences = [
        create_absence("Ada", 9, 10.5),
        create_absence("Ben", 11.25, 12),
        create_absence("Ida", 9, 9.5),
    ]
    assert str(explain_first([create_examination("a", "Ida", "Ada", "Ben")], absences).message) == (
        "Ada and Ben are never free at the same time as a room. "
        "It could take place on 2027-03-01 from 10:15 to 11:15 in HS 1 if Ada were available."
    )


def test_explain_unscheduled_avoids_hours_without_rooms_for_absent_person():
    assert str(
        explain_first([create_examination("a", "Ada", "Ben")], [create_absence("Ada", 9, 12)]).message
    ) == (
        "Ada is never available when a room is free. "
        "It could take place on 2027-03-01 from 09:00 to 10:00 in HS 1 if Ada were available."
    )


@pytest.mark.parametrize(
    ("other_name", "expected_cause"),
    [
        ("Ada", "Ada has other examinations at every possible time."),
        ("Ben", "Other examinations occupy HS 1 at every possible time."),
    ],
)
def test_explain_unscheduled_extends_room_when_other_examination_blocks(other_name, expected_cause):
    examinations = [create_examination("a", "Ada"), create_examination("b", other_name, duration_minutes=150)]
    assert str(explain_first(examinations, slots={"b": create_slot(9, 11.5)}).message) == (
        f"{expected_cause} It could take place on 2027-03-01 from 11:30 to 12:30 in HS 1 if HS 1 were free."
    )


def test_explain_unscheduled_names_occupant_of_fixed_time():
    examinations = [
        create_examination("a", "Ada", fixed_day=MONDAY, fixed_start=time(9)),
        create_examination("b", "Ben", label="Eva Kern"),
    ]
    assert "if Eva Kern were moved." in str(
        explain_first(examinations, slots={"b": create_slot(9, 10)}).message
    )


def test_explain_unscheduled_names_unlisted_fixed_room():
    message = str(explain_first([create_examination("a", "Ada", fixed_room="Aula")]).message)
    assert message.startswith("Aula is not free for 60 minutes") and message.endswith("if Aula were free.")


def test_explain_unscheduled_asks_for_rooms_without_any():
    assert "Enter when the rooms" in str(explain_first([create_examination("a", "Ada")], rooms=()).message)


def test_explain_unscheduled_offers_only_substitutes_who_make_it_possible():
    substitutions = tuple(
        Substitution(create_attendee(member), create_attendee(substitute))
        for member, substitute in [("Ben", "Eva"), ("Ada", "Ida"), ("Ada", "Ben"), ("Ada", "Eva")]
    )
    absences = [create_absence("Ada"), create_absence("Ida"), create_absence("Eva", 9, 10.25)]
    result = explain_first([create_examination("a", "Ada", "Ben", substitutions=substitutions)], absences)
    assert result.offers == (SubstitutionOffer(substitutions[3], create_slot(10.25, 11.25)),)
    assert "With Eva instead of Ada, it could take place on 2027-03-01 from 10:15" in str(result.message)
