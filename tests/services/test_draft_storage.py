from dataclasses import replace

import pytest

from ml_core.common.errors import UserError
from ml_core.domain.records import Submission
from ml_core.services import draft_storage
from ml_core.services.submission_draft import MAX_ABSTRACT_LENGTH, SubmissionDraft
from ml_core.services.submissions import delete_submissions
from ml_core.store import submissions

SUBMISSION = Submission(id="t1", title="Segmenting hearts", abstract="Neural networks segment chambers.")


def save_draft(workspace, draft):
    return draft_storage.save_draft(workspace, draft, draft.create_snapshot())


def test_save_draft_keeps_fields_changed_elsewhere(workspace):
    submissions.save_submission(workspace.store, SUBMISSION)
    draft = draft_storage.load_draft(workspace, "t1")
    submissions.save_submission(workspace.store, replace(SUBMISSION, degree="PhD"))
    assert save_draft(workspace, draft.apply_edit(title="Segmenting hearts quickly")).submissions_changed
    expected = replace(SUBMISSION, title="Segmenting hearts quickly", degree="PhD")
    assert submissions.get_submission(workspace.store, "t1").submission == expected
    assert not draft.is_dirty


def test_save_draft_leaves_draft_dirty_when_edited_after_snapshot(workspace):
    draft = SubmissionDraft(replace(SUBMISSION, id=""))
    snapshot = draft.create_snapshot()
    draft.apply_edit(title="Segmenting hearts quickly")
    draft_storage.save_draft(workspace, draft, snapshot)
    assert (bool(draft.id), draft.is_persisted, draft.is_dirty) == (True, True, True)


def test_save_draft_raises_when_submission_was_deleted(workspace):
    draft = SubmissionDraft(SUBMISSION)
    save_draft(workspace, draft)
    delete_submissions(workspace, ["t1"])
    with pytest.raises(draft_storage.DeletedDraftError):
        save_draft(workspace, draft)
    assert submissions.get_submission(workspace.store, "t1") is None


def test_load_last_opened_draft_returns_recorded_submission(workspace):
    save_draft(workspace, SubmissionDraft(SUBMISSION))
    assert draft_storage.load_last_opened_draft(workspace) is None
    draft_storage.set_last_opened_id(workspace, "t1")
    assert draft_storage.load_last_opened_draft(workspace).submission == SUBMISSION


def test_load_draft_from_file_discards_id_from_file_name(workspace, tmp_path):
    submissions.save_submission(workspace.store, SUBMISSION)
    path = tmp_path / "t1.txt"
    path.write_text("Batteries stabilise rural grids.", encoding="utf-8")
    draft, _ = draft_storage.load_draft_from_file(workspace, path)
    assert draft.submission == Submission(abstract="Batteries stabilise rural grids.")


def test_load_draft_from_file_rejects_oversized_text(workspace, tmp_path):
    path = tmp_path / "thesis.txt"
    path.write_text("a" * (MAX_ABSTRACT_LENGTH + 1), encoding="utf-8")
    with pytest.raises(UserError, match="too long"):
        draft_storage.load_draft_from_file(workspace, path)
