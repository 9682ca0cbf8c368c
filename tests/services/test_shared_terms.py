from ml_core.domain.records import Submission, Work
from ml_core.services.search import suggest_reviewers


def test_suggest_reviewers_names_shared_terms_only_without_close_work(workspace):
    abstract = "We measure the retreat of an alpine glacier with drones, and model its melt water and ice."
    works = [
        Work(title="Retreat of alpine glaciers", abstract=abstract, supervisors=("Ada Roth",)),
        Work(
            title="Tax law for delivery drones",
            abstract="Customs duties, liability insurance and court rulings on parcel companies.",
            supervisors=("Ben Falk",),
        ),
    ]
    workspace.store.add_records(works, "theses.csv")
    workspace.refresh_index()

    result = suggest_reviewers(workspace, Submission(abstract=abstract))

    signals = {
        suggestion.reviewer.person.name: list(map(str, suggestion.signals))
        for suggestion in result.suggestions
    }
    assert signals == {"Ada Roth": [], "Ben Falk": ["no closely related work", "shared terms: drones"]}
