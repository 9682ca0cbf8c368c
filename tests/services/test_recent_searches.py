from dataclasses import replace

import pytest

from ml_core.boards.submission_matching import SubmissionMatcher
from ml_core.common.paths import SAMPLE_PDF_PATH
from ml_core.domain.records import Person, RankingMode, Submission
from ml_core.services import draft_storage, recent_searches
from ml_core.services.boards import confirm_boards, propose_boards
from ml_core.services.period_listing import load_period_listing
from ml_core.services.saved_copies import find_saved_copy
from ml_core.services.search import load_sample_submissions, rank_reviewers
from ml_core.services.submission_draft import SubmissionDraft
from ml_core.services.submissions import delete_submissions
from ml_core.store import backups, submissions
from ml_core.store.recent_searches import MAX_RECENT_SEARCH_COUNT

SAMPLE, *OTHER_SAMPLES = load_sample_submissions()


def save_search(workspace, abstract, shortlist=None):
    draft = SubmissionDraft(Submission(abstract=abstract))
    draft.shortlist = shortlist or {}
    draft_storage.save_draft(workspace, draft, draft.create_snapshot())
    return draft


def replace_words(text, step):
    return " ".join("edited" if index % step == 0 else word for index, word in enumerate(text.split()))


def contains_text(workspace, text):
    return any(text.encode() in path.read_bytes() for path in workspace.data_directory.rglob("*.sqlite*"))


@pytest.fixture
def reviewer_key(workspace):
    workspace.store.add_records([Person(name="Ada Roth")], "staff")
    return workspace.store.find_reviewer_keys("Ada Roth")[0]


def test_save_draft_adds_search_to_no_period_or_match(workspace):
    save_search(workspace, SAMPLE.abstract)
    listing = load_period_listing(workspace, "")
    assert (listing.rows, listing.all_periods) == ([], [])
    assert SubmissionMatcher(workspace.store).find_unique_match(SAMPLE) is None
    assert find_saved_copy(workspace, SAMPLE) is None


def test_save_draft_evicts_oldest_searches_without_shortlist(workspace, reviewer_key):
    shortlisted_id = save_search(workspace, "First", {reviewer_key: "call"}).id
    ids = [save_search(workspace, f"Search {number}").id for number in range(MAX_RECENT_SEARCH_COUNT + 2)]
    listed_ids = [search.id for search in recent_searches.list_recent_searches(workspace)]
    assert listed_ids == [*reversed(ids[2:]), shortlisted_id]


def test_delete_all_searches_reaches_evicted_searches_in_backups(workspace, reviewer_key):
    save_search(workspace, "Evicted secret")
    added_draft = save_search(workspace, "Added later")
    backups.create_daily_backup(workspace.store)
    recent_searches.add_to_period(workspace, added_draft, "June")
    for number in range(MAX_RECENT_SEARCH_COUNT):
        save_search(workspace, f"Listed secret {number}")
    assert contains_text(workspace, "Evicted secret")
    recent_searches.delete_all_searches(workspace)
    assert not contains_text(workspace, "Evicted secret") and not contains_text(workspace, "Listed secret")
    assert [saved.id for saved in submissions.list_submissions(workspace.store)] == ["T2"]


def test_delete_submissions_removes_search_with_thesis_but_not_the_reverse(workspace, reviewer_key):
    submissions.save_submission(workspace.store, SAMPLE, "June")
    first_id, _ = (save_search(workspace, SAMPLE.abstract).id for _ in range(2))
    backups.create_daily_backup(workspace.store)
    delete_submissions(workspace, [first_id])
    backup_listings = backups.read_automatic(workspace.store, submissions.list_submissions)
    assert [[saved.id for saved in listing] for listing in backup_listings] == [[SAMPLE.id]]
    delete_submissions(workspace, [SAMPLE.id])
    assert not contains_text(workspace, SAMPLE.abstract[:40])


def test_find_saved_copy_matches_edited_text_and_follows_changes(workspace):
    submissions.save_submission(workspace.store, SAMPLE, "June")
    for text in (SAMPLE.abstract.upper(), replace_words(SAMPLE.abstract, 8), SAMPLE.abstract[:200]):
        assert find_saved_copy(workspace, Submission(abstract=text)).id == SAMPLE.id
    assert find_saved_copy(workspace, Submission(title=SAMPLE.title)).id == SAMPLE.id
    assert not any(find_saved_copy(workspace, other) for other in OTHER_SAMPLES)
    submissions.update_submission(workspace.store, SAMPLE.id, abstract="Replaced", abstract_de="")
    assert find_saved_copy(workspace, Submission(abstract=SAMPLE.abstract)) is None


def test_load_draft_from_file_leaves_saved_thesis_unchanged(workspace):
    draft, _ = draft_storage.load_draft_from_file(workspace, SAMPLE_PDF_PATH)
    list_row = Submission(id="7", title=draft.submission.title, authors=draft.submission.authors)
    submissions.save_submission(workspace.store, list_row, "June")
    draft, _ = draft_storage.load_draft_from_file(workspace, SAMPLE_PDF_PATH)
    draft_storage.save_draft(workspace, draft, draft.create_snapshot())
    assert find_saved_copy(workspace, draft.submission).submission == list_row


def test_rank_reviewers_ignores_own_confirmed_board_for_edited_text(demo):
    submissions.save_submission(demo.store, SAMPLE, "June")
    propose_boards(demo, "June")
    confirm_boards(demo, [SAMPLE.id])
    demo.refresh_index(adapt_weights=False)
    pasted = Submission(abstract=replace_words(SAMPLE.abstract, 10), supervisors=SAMPLE.supervisors)
    for mode in RankingMode:
        expected = rank_reviewers(demo, replace(pasted, id=SAMPLE.id), mode)
        ranking = rank_reviewers(demo, pasted, mode)
        assert ranking.reviewer_keys.tolist() == expected.reviewer_keys.tolist()
        assert ranking.fit_scores.tolist() == expected.fit_scores.tolist()
