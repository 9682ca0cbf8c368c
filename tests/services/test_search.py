from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml_core.common.errors import UserError
from ml_core.domain.records import FitLevel, Person, RankingMode, Submission, Work
from ml_core.services import search
from ml_core.services.search import rank_reviewers, suggest_reviewers
from ml_core.services.workspace import Workspace

SAMPLES = search.load_sample_submissions()
HEART_SUBMISSION = replace(SAMPLES[0], supervisors=())
BEE_ABSTRACT = (
    "Honey bees in cities forage on park trees and balcony flowers. We weigh hives, count varroa mites and "
    "analyse pollen to learn how colonies survive the winter and how beekeepers keep their queens healthy."
)


def get_suggested_names(result):
    return [suggestion.reviewer.person.name for suggestion in result.suggestions]


def test_suggest_reviewers_returns_evidence_and_highlights(demo):
    suggestion = suggest_reviewers(demo, HEART_SUBMISSION).suggestions[0]
    assert suggestion.fit_level != FitLevel.WEAK and len(suggestion.evidence) == 3
    assert any(work.matched_terms for work in suggestion.evidence) and suggestion.highlight_terms
    assert all(term in work.title for work in suggestion.evidence for term in work.matched_terms)
    assert all(term in suggestion.snippet for term in suggestion.highlight_terms)


def test_suggest_reviewers_excludes_supervisor_in_any_spelling(demo):
    assert "Ada Roth" in get_suggested_names(suggest_reviewers(demo, HEART_SUBMISSION))
    for supervisor_name in ("ROTH, Ada", "Univ.Prof.in Dr.in Ada Roth", "A. Roth"):
        result = suggest_reviewers(demo, replace(HEART_SUBMISSION, supervisors=(supervisor_name,)))
        assert "Ada Roth" not in get_suggested_names(result) and len(result.suggestions) == 10
        assert [suggestion.reviewer.person.name for suggestion in result.excluded_suggestions] == ["Ada Roth"]


def test_rank_reviewers_uses_supervisor_and_department_only_in_practice_mode(demo):
    submission_with_context = replace(
        HEART_SUBMISSION, supervisors=("Hannes Zangerl",), department="Computer Vision"
    )
    assert np.array_equal(
        rank_reviewers(demo, submission_with_context).scores, rank_reviewers(demo, HEART_SUBMISSION).scores
    )
    assert (
        rank_reviewers(demo, HEART_SUBMISSION, RankingMode.PRACTICE).reviewer_keys.tolist()
        == rank_reviewers(demo, HEART_SUBMISSION).reviewer_keys.tolist()
    )
    signals = [
        str(signal)
        for suggestion in suggest_reviewers(
            demo, submission_with_context, ranking_mode=RankingMode.PRACTICE
        ).suggestions
        for signal in suggestion.signals
    ]
    assert "works in the student's department" in signals
    assert any("with the supervisor" in signal for signal in signals)


def test_suggest_reviewers_keeps_fit_when_mode_filter_and_references_change(demo):
    suggestion = suggest_reviewers(demo, HEART_SUBMISSION).suggestions[1]
    variant = replace(HEART_SUBMISSION, references=("10.5555/unknown",), department="Physics")
    result = suggest_reviewers(
        demo, variant, ranking_mode=RankingMode.PRACTICE, unit=suggestion.reviewer.person.unit
    )
    assert {candidate.reviewer.person.unit for candidate in result.suggestions} == {
        suggestion.reviewer.person.unit
    }
    assert suggestion.fit in [candidate.fit for candidate in result.suggestions]


def test_suggest_reviewers_returns_similar_results_for_german_abstract(demo):
    def get_top_names(**text_fields):
        return set(get_suggested_names(suggest_reviewers(demo, Submission(**text_fields), max_results=5)))

    overlap_counts = [
        len(get_top_names(abstract=sample.abstract) & get_top_names(abstract_de=sample.abstract_de))
        for sample in SAMPLES
        if sample.abstract and sample.abstract_de
    ]
    assert np.mean(overlap_counts) >= 3


def test_suggest_reviewers_uses_both_abstracts(demo):
    german_abstract = (
        "Ein Decoder zur Fehlerkorrektur auf supraleitenden Quantencomputern mit dem Oberflächencode."
    )
    suggested_names = get_suggested_names(
        suggest_reviewers(demo, Submission(abstract=HEART_SUBMISSION.abstract, abstract_de=german_abstract))
    )
    assert {"Ada Roth", "Noemi Castellan"} <= set(suggested_names)


@pytest.mark.parametrize(
    "records",
    [
        [
            Person(
                name="Nora Neu",
                titles="Univ.Prof.",
                profile="Health of honey bee colonies, varroa mites and pollination.",
            )
        ],
        [Person(name="Nora Neu", titles="Univ.Prof.")]
        + [
            Work(kind="publication", title=title, year=2026, authors=("Nora Neu",))
            for title in (
                "Varroa mites in honey bee hives",
                "Pollen diets of urban bees",
                "Winter losses of bee colonies",
            )
        ],
    ],
)
def test_suggest_reviewers_ranks_new_professor_first_when_topic_matches(demo, records):
    assert "Nobody here fits" in str(suggest_reviewers(demo, Submission(abstract=BEE_ABSTRACT)).notices[0])
    demo.store.add_records(records, "new.csv")
    demo.refresh_index()
    result = suggest_reviewers(demo, Submission(abstract=BEE_ABSTRACT))
    assert get_suggested_names(result)[0] == "Nora Neu" and not result.notices


def test_suggest_reviewers_reports_short_empty_and_oversized_text(demo):
    assert "too short" in str(suggest_reviewers(demo, Submission(title="Heart segmentation")).notices[0])
    assert suggest_reviewers(demo, Submission(abstract=" the … ")).suggestions == ()
    with pytest.raises(UserError, match="far more than an abstract"):
        suggest_reviewers(demo, Submission(abstract="word " * 50_000))


def test_suggest_reviewers_ranks_people_without_text_last(workspace):
    people = [Person(name="Ben Falk"), Person(name="Ada Roth", profile="Graph theory")]
    workspace.store.add_records(people, "staff.csv")
    workspace.refresh_index()
    result = suggest_reviewers(workspace, Submission(abstract=BEE_ABSTRACT))
    assert get_suggested_names(result) == ["Ada Roth", "Ben Falk"] and result.suggestions[1].fit == 0


def test_suggest_reviewers_returns_nothing_for_empty_pool(workspace):
    assert suggest_reviewers(workspace, HEART_SUBMISSION).suggestions == ()


@pytest.fixture(scope="module")
def read_only_workspace(indexed_demo):
    workspace = Workspace(indexed_demo, demo=True)
    yield workspace
    workspace.close()


@given(st.text(), st.text(), st.lists(st.text(), max_size=3), st.sampled_from(RankingMode))
def test_rank_reviewers_returns_probabilities_and_bounded_fit_for_any_text(
    read_only_workspace, title, abstract, references, ranking_mode
):
    submission = Submission(title=title, abstract=abstract, references=tuple(references), department=title)
    ranking = rank_reviewers(read_only_workspace, submission, ranking_mode)
    assert np.exp(ranking.scores).sum() == pytest.approx(1, abs=1e-3)
    assert (np.diff(ranking.scores) <= 0).all() and (
        (ranking.fit_scores >= 0) & (ranking.fit_scores <= 1)
    ).all()


def test_search_with_shortlist_returns_same_result_as_batch(read_only_workspace):
    options = search.SearchOptions(max_results=4, ranking_mode=RankingMode.PRACTICE)
    (expected,) = search.suggest_reviewers_in_batch(read_only_workspace, SAMPLES[:1], options)
    response = search.search_with_shortlist(read_only_workspace, SAMPLES[0], [], options)
    assert len(expected.suggestions) == 4
    assert response.search_result == expected


def test_search_with_shortlist_returns_conflicts_without_ranking(workspace):
    workspace.store.add_records([Person(name="Ada Roth")], "staff.csv")
    response = search.search_with_shortlist(workspace, Submission(supervisors=("Ada Roth",)), [1], None)
    assert response.search_result is None
    assert response.shortlisted_reviewers[1].person.name == "Ada Roth"
    assert response.conflicts_by_reviewer[1][0].is_exclusion


def test_load_filter_options_omits_units_without_eligible_reviewer(workspace):
    people = [
        Person(name="Ada Roth", unit="Logic", faculty="Informatics"),
        Person(name="Ben Falk", unit="Optics", faculty="Physics", eligible=False),
    ]
    workspace.store.add_records(people, "staff.csv")
    options = search.load_filter_options(workspace)
    assert options.units_by_faculty == {"": ["Logic"], "Informatics": ["Logic"]}
    assert options.person_names == {"Ada Roth", "Ben Falk"}
    assert {"Optics", "Physics"} <= options.department_names
