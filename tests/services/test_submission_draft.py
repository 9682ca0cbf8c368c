from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from ml_core.domain.records import Submission
from ml_core.services.submission_draft import SubmissionDraft

HEART_ABSTRACT = (
    "Neural networks segment heart chambers in magnetic resonance images from very few labelled scans."
)
GRID_ABSTRACT = (
    "Shared battery storage keeps the voltage of rural grids within bounds despite rooftop photovoltaics."
)
SUBMISSION = Submission(
    id="t1",
    title="Segmenting hearts",
    abstract=HEART_ABSTRACT,
    supervisors=("Ada Roth",),
    references=("10.1/a",),
)


def type_text(draft, name, text):
    for length in range(len(text) + 1):
        draft = draft.apply_edit(**{name: text[:length]})
    return draft


def test_apply_edit_preserves_original_when_abstract_is_replaced():
    original_draft = SubmissionDraft(SUBMISSION, {7: "asked"})
    new_draft = original_draft.apply_edit(abstract=GRID_ABSTRACT)
    assert (original_draft.submission, original_draft.shortlist) == (SUBMISSION, {7: "asked"})
    assert (new_draft.submission, new_draft.shortlist) == (Submission(abstract=GRID_ABSTRACT), {})


def test_apply_edit_moves_uncommitted_fields_to_new_draft():
    original_draft = SubmissionDraft(SUBMISSION)
    type_text(original_draft, "title", "Village batteries").apply_edit(supervisors=("Ben Falk",))
    new_draft = type_text(original_draft, "abstract", GRID_ABSTRACT)
    assert original_draft.submission == SUBMISSION
    assert new_draft.submission == Submission(
        title="Village batteries", abstract=GRID_ABSTRACT, supervisors=("Ben Falk",)
    )


def test_commit_baseline_keeps_correction_in_original_draft():
    original_draft = SubmissionDraft(SUBMISSION)
    original_draft.apply_edit(supervisors=("Ben Falk",)).commit_baseline()
    assert original_draft.apply_edit(abstract=GRID_ABSTRACT).submission.supervisors == ()
    assert original_draft.submission == replace(SUBMISSION, supervisors=("Ben Falk",))


def test_apply_edit_splits_draft_that_was_typed_from_scratch():
    original_draft = type_text(SubmissionDraft(Submission()), "abstract", HEART_ABSTRACT)
    assert original_draft.apply_edit(abstract=GRID_ABSTRACT) is not original_draft
    assert original_draft.submission.abstract == HEART_ABSTRACT


def test_commit_baseline_ignores_cleared_abstract():
    bilingual_submission = replace(SUBMISSION, abstract_de="Neuronale Netze finden die Kammern des Herzens.")
    original_draft = SubmissionDraft(bilingual_submission)
    original_draft.apply_edit(abstract="").commit_baseline()
    assert original_draft.apply_edit(abstract=GRID_ABSTRACT) is not original_draft
    assert original_draft.submission == bilingual_submission


def test_apply_edit_keeps_draft_when_short_query_is_replaced():
    draft = SubmissionDraft(Submission(abstract="quantum error correction"))
    assert draft.apply_edit(abstract="urban heat island maps") is draft


def test_apply_edit_keeps_draft_when_second_abstract_is_added():
    draft = SubmissionDraft(SUBMISSION, {7: ""})
    assert (
        draft.apply_edit(abstract_de="Neuronale Netze finden die Kammern des Herzens in Aufnahmen.") is draft
    )


@given(st.integers(0, len(HEART_ABSTRACT)), st.integers(0, 15), st.text("abc ", max_size=15))
def test_apply_edit_keeps_draft_for_any_small_edit(start, removed_count, inserted_text):
    draft = SubmissionDraft(SUBMISSION, {7: ""})
    assert (
        draft.apply_edit(
            abstract=HEART_ABSTRACT[:start] + inserted_text + HEART_ABSTRACT[start + removed_count :]
        )
        is draft
    )


@given(
    st.lists(
        st.tuples(
            st.sampled_from(["title", "abstract", "abstract_de"]),
            st.sampled_from(["", HEART_ABSTRACT, GRID_ABSTRACT]),
        )
    )
)
def test_apply_edit_never_replaces_abstract_of_draft_with_shortlist(pastes):
    draft = original_draft = SubmissionDraft(SUBMISSION, {7: ""})
    for name, text in pastes:
        draft = draft.apply_edit(**{name: text})
    assert original_draft.submission.abstract != GRID_ABSTRACT
    assert original_draft.shortlist == {7: ""}
