import pytest

from ml_core.common.errors import UserError
from ml_core.common.paths import SAMPLE_PDF_PATH
from ml_core.domain.records import Person
from ml_core.services import reviewers
from ml_core.services.reviewer_listing import get_reviewer_details


def test_update_reviewer_saves_nothing_when_override_is_invalid(workspace):
    reviewer_key = reviewers.add_reviewer(workspace, Person(name="Ada Roth"), "Mornings").result
    with pytest.raises(UserError, match="not an ORCID"):
        reviewers.update_reviewer(workspace, reviewer_key, {"orcid": "123"}, "Evenings")
    assert get_reviewer_details(workspace, reviewer_key).note == "Mornings"


def test_add_publications_adds_nothing_when_one_pdf_is_invalid(workspace, tmp_path):
    reviewer_key = reviewers.add_reviewer(workspace, Person(name="Ada Roth")).result
    invalid_path = tmp_path / "scan.pdf"
    invalid_path.write_bytes(b"not a PDF")
    with pytest.raises(UserError):
        reviewers.add_publications(workspace, reviewer_key, [SAMPLE_PDF_PATH, invalid_path])
    assert get_reviewer_details(workspace, reviewer_key).works == []
    assert reviewers.add_publications(workspace, reviewer_key, [SAMPLE_PDF_PATH]).pool_changed
    assert len(get_reviewer_details(workspace, reviewer_key).works) == 1
