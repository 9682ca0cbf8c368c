from ml_core.domain.records import Submission, Work
from ml_core.services.search import load_filter_options, suggest_reviewers
from reviewer_gui.widgets.reviewer_card import ReviewerCard

THESES = [
    Work(title="Laser cooling of atoms", supervisors=("Ada Roth",), department="Physics"),
    Work(title="Laser traps for ions", supervisors=("Ben Falk",), department="Physics"),
    Work(title="Laser welding of steel", supervisors=("Ida Berg",), department="Engineering"),
]


def test_unit_filter_uses_thesis_departments_without_creating_conflicts(workspace, qtbot):
    workspace.store.add_records(THESES, "theses.csv")
    workspace.refresh_index()
    assert load_filter_options(workspace).units_by_faculty == {"": ["Engineering", "Physics"]}
    submission = Submission(title="Laser cooling of ions", supervisors=("Ada Roth",))
    (suggestion,) = suggest_reviewers(workspace, submission, unit="Physics").suggestions
    assert (suggestion.reviewer.person.name, suggestion.conflicts) == ("Ben Falk", ())
    qtbot.addWidget(card := ReviewerCard())
    card.set_suggestion(suggestion)
    assert card.details_label.text() == "Physics"
