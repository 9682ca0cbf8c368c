"""Test that `assistants` and `unassigned_text` accumulate over sources and survive saving."""

from dataclasses import replace

import pytest

from ml_core.domain.records import Submission
from ml_core.services.draft_storage import load_draft, save_draft
from ml_core.services.submission_draft import SubmissionDraft
from ml_core.services.submission_import import SubmissionOrigin, import_submissions
from ml_core.store.submissions import list_submissions

THESIS = Submission(title="Moisture in Timber Bridge Decks", authors=("Lena Berg",))
LIST_ROW = replace(THESIS, assistants=("Ben Falk",), unassigned_text=("Contact: Cem Aydin", "Wien"))
PDF = replace(THESIS, assistants=("Dora Lind",), unassigned_text=("With Emil Dorn", "Wien"))
BATCHES = [(SubmissionOrigin.REGISTRATION_LIST, [LIST_ROW]), (SubmissionOrigin.PDF, [PDF])]


@pytest.mark.parametrize("batches", [BATCHES, BATCHES[::-1]])
def test_import_submissions_keeps_values_of_list_and_pdf_in_any_order(workspace, batches):
    for batch in batches:
        import_submissions(workspace, [batch])
    (saved,) = list_submissions(workspace.store)
    assert sorted(saved.submission.assistants) == ["Ben Falk", "Dora Lind"]
    assert sorted(saved.submission.unassigned_text) == ["Contact: Cem Aydin", "Wien", "With Emil Dorn"]
    assert import_submissions(workspace, BATCHES).result.unchanged_ids == [saved.id]


def test_import_submissions_replaces_only_pdf_values_when_pdf_is_revised(workspace):
    import_submissions(workspace, BATCHES)
    import_submissions(
        workspace, [(SubmissionOrigin.PDF, [replace(PDF, unassigned_text=("With Eva Quast",))])]
    )
    (saved,) = list_submissions(workspace.store)
    assert saved.submission.unassigned_text == ("Contact: Cem Aydin", "Wien", "With Eva Quast")


def test_save_draft_stores_values_of_both_sources(workspace):
    draft = SubmissionDraft(LIST_ROW)
    draft.fill_empty_fields(PDF)
    save_draft(workspace, draft, draft.create_snapshot())
    submission = load_draft(workspace, draft.id).submission
    assert submission.assistants == ("Ben Falk", "Dora Lind")
    assert submission.unassigned_text == ("Contact: Cem Aydin", "Wien", "With Emil Dorn")
