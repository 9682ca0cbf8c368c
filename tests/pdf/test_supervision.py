"""Test which people of a model-written title page are supervisors, assistants or of unknown role."""

import pytest

from ml_core.pdf.supervisors import find_supervision, find_unassigned_text
from tests.pdf.test_parsers import build_page


@pytest.mark.parametrize(
    "text",
    [
        "Supervisor: Ada Roth, Ben Falk",
        "Betreuung: Ada Roth; Ben Falk",
        "Betreuung: Ada Roth / Ben Falk",
        "Supervisors: Prof. Ada Roth, Ben Falk",
        "Betreuer: Prof. Dr. Ada Roth, Ben Falk, M.Sc.",
        "Betreuer: Prof. Dr. Ada Roth, Muster Werke, Dr. Ben Falk",
        "Betreuer: Prof. Dr. Ada Roth (TU Wien), Ben Falk MSc (AIT)",
        "Betreuung: Roth, Ada; Univ.Prof. Dipl.-Ing. Dr.techn.\nFalk, Ben; Dipl.-Ing. BSc",
        "Betreuung:\tRoth, Ada; Univ.Prof.in Dipl.-Ing.in Dr.in techn.\n\tFalk, Ben; Senior Scientist Dr.",
        "Supervisors\nRoth, Ada; Assoc. Prof. Dr., MSc\nInstitute of Timber\nFalk, Ben; Projektass.(FWF) MSc",
        "Advisors: Roth, Ada; Prof. Dr.; Falk, Ben; PhD",
        "Advisors: Roth, Ada; Falk, Ben",
        "Betreuer: Roth, Ada, Prof. Dr.-Ing.\nFalk, Ben, M.Sc.",
        "Betreuer: Prof. Dr. Roth, Ada\nDr. Falk, Ben",
        "under guidance of\nProf. Ada Roth\nDr. Ben Falk\nby\nCem Aydin, BSc",
        "carried out under guidance of Ada Roth and Ben Falk",
        "Under the Guidance of\nDr. Ada Roth\tMr. Ben Falk\nProfessor\tAssistant Professor",
        "under the guidance of\nAda Roth\nInstitute of Timber\nand\nBen Falk\nInstitute of Steel",
        "under supervision of\nProf. Ada Roth\nInstitute of Timber\n\n\nDr. Ben Falk\nInstitute of Steel",
        "under the joint supervision of Prof. Dr. Ada Roth and Prof. Dr.\nBen Falk",
        "written under the supervision of Professor Ada Roth and Professor Ben\nFalk",
        "Supervisors:\tProf. Dr. Ada Roth\n\tBen Falk",
        "Betreuer:\tProf. Dr.\tAda Roth\n\tDipl.-Ing.\tBen Falk",
        "Betreuer:\tProf. Dr. Ada Roth\tDr. Ben Falk",
        "Advisor: Prof. Dr. Ada Roth\nUniv.-Assistent Dr. Ben Falk",
        "Supervisor: Prof. Ada Roth\nAssistant Supervisor: Dr. Ben Falk",
        "Ada Roth and Ben Falk, Advisors",
        "Supervisor: Prof. Ada Roth\nSupervisor at the Timber Research Centre Ltd: Ben Falk",
        "Advisors: Prof. Ada Roth a\nProf. Ben Falk b,c",
    ],
)
def test_find_supervision_returns_both_supervisors(text):
    supervision = find_supervision([build_page(*text.split("\n"))], ["Lena Berg"])
    assert (supervision.supervisors, supervision.assistants) == (("Ada Roth", "Ben Falk"), ())


@pytest.mark.parametrize(
    "text",
    [
        "Mitwirkung: Associate Prof. Dr. Ben Falk",
        "Mitwirkung:\tBen Falk",
        "Mitwirkung: Falk, Ben; Univ.Ass. Dipl.-Ing.",
        "Assistance: Assistant Prof. Ben Falk, PhD",
        "Assistant: Ben Falk",
        "Betreuender Assistent: Dipl.-Ing. Ben Falk",
        "Betreuende/r Assistent/in:\nBen Falk, MSc",
        "Mitwirkender Assistent:\tUniv.Ass. Ben Falk",
        "unter Mitwirkung von\nProjektass. Dipl.-Ing. Ben Falk",
        "with the assistance of Ben Falk",
        "und Dr. Ben Falk als verantwortlich mitwirkendem Universitätsassistenten",
        "Dr. Ben Falk\nals verantwortlich mitwirkendem Assistenten",
        "Dr. Ben Falk (Mitwirkung)",
    ],
)
def test_find_supervision_returns_assistant(text):
    supervision = find_supervision([build_page("Betreuung: Prof. Dr. Ada Roth", *text.split("\n"))], [])
    assert (supervision.supervisors, supervision.assistants) == (("Ada Roth",), ("Ben Falk",))


@pytest.mark.parametrize(
    "text",
    [
        "Betreuer: Prof. Dr. Ada Roth, Muster Werke",
        "Advisor: Ada Roth, Associate Professor",
        "Supervisor: Ada Roth, TU Wien",
        "Supervisor: Ada Roth, Wien",
        "Supervisors: Prof. Ada Roth\nComputer Vision Lab\nVienna, May 2024",
        "Supervisor: Prof. Ada Roth\n\n\nDr. Ben Falk\nDean of the Graduate School",
        "Supervisor:\tSecond examiner:\nProf. Ada Roth\tProf. Ben Falk",
    ],
)
def test_find_supervision_omits_affiliations_and_other_roles(text):
    assert find_supervision([build_page(*text.split("\n"))], []).supervisors == ("Ada Roth",)


@pytest.mark.parametrize(
    ("text", "is_unassigned"),
    [
        ("In Zusammenarbeit mit Ben Falk", True),
        ("Industriepartner: Dr. Ben Falk", True),
        ("Zweitgutachter: Prof. Cem Aydin, beraten von Ben Falk", True),
        ("Betreuer und Zweitgutachter: Prof. Ben Falk", True),
        ("Zweitgutachter: Prof. Dr. Ben Falk", False),
        ("Prüfer:\tFalk, Ben; Prof. Dr.", False),
        ("Committee:\nCem Aydin, Chair\nDora Lind\nBen Falk", False),
        ("Committee members: Cem Aydin, Ben Falk", False),
        ("Ben Falk\nCommittee Member", False),
        ("Diese Dissertation haben begutachtet:\nCem Aydin\tBen Falk", False),
    ],
)
def test_find_unassigned_text_omits_only_examiners_and_members(text, is_unassigned):
    texts = find_unassigned_text([build_page("Betreuung: Prof. Ada Roth", "", "", *text.split("\n"))], [])
    assert any("Falk" in text for text in texts) == is_unassigned
