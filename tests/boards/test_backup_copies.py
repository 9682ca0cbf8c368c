from contextlib import closing
from dataclasses import replace

import pytest

from ml_core.domain.records import Person, Submission
from ml_core.services.submission_import import SubmissionOrigin, import_submissions
from ml_core.services.submission_merges import split_merge
from ml_core.services.submissions import delete_submissions
from ml_core.store import Store, backups, recent_searches, submissions

ABSTRACT = (
    "Winter road salt changes how moisture moves through timber decks, so we measured "
    "xylophagous decay on twelve bridges and fitted a diffusion model to the readings."
)
OTHER_ABSTRACT = "We cool rubidium atoms with lasers and trap them in an optical lattice to study tunnelling."
SUBMISSION = Submission(
    title="Moisture transport in timber decks", abstract=ABSTRACT, authors=("Selma Wieland",)
)
GERMAN_ROW = Submission(id="7", title="Feuchtetransport in Holzbrücken", authors=("Wieland, Selma",))


def register_submission(workspace, submission, origin=SubmissionOrigin.REGISTRATION_LIST):
    (submission_id,) = import_submissions(workspace, [(origin, [submission])]).result.added_ids
    return submission_id


def register_and_restore(workspace, submission, origin=SubmissionOrigin.REGISTRATION_LIST):
    """Leave `submission` only in the backup that precedes a restore."""
    backup_path = workspace.data_directory.parent / "earlier.sqlite"
    backups.write_backup(workspace.store, backup_path)
    register_submission(workspace, submission, origin)
    backups.restore_backup(workspace.store, backup_path)


def get_backed_up_titles(workspace):
    titles = set()
    for path in backups.list_automatic_backups(workspace.data_directory):
        with closing(Store(path.parent, path.name)) as backup:
            titles |= {saved.submission.title for saved in submissions.list_submissions(backup)}
    return titles


@pytest.mark.parametrize(
    ("first_submission", "second_submission"),
    [
        (SUBMISSION, SUBMISSION),
        (replace(SUBMISSION, id="12"), replace(SUBMISSION, id="2027S-3")),
        (SUBMISSION, GERMAN_ROW),
        (GERMAN_ROW, SUBMISSION),
        (Submission(abstract=ABSTRACT), SUBMISSION),
        (Submission(abstract=ABSTRACT), Submission(abstract=ABSTRACT.replace("twelve", "ten"))),
        (Submission(title="Timber", abstract="xylophagous"), Submission(title="Timber")),
    ],
    ids=["same", "other id", "pdf then list", "list then pdf", "pasted", "edited", "short title"],
)
def test_delete_submissions_removes_copy_that_restore_left_in_backup(
    workspace, first_submission, second_submission
):
    register_and_restore(workspace, first_submission, SubmissionOrigin.PDF)
    register_submission(
        workspace, Submission(title="Cold atoms in optical lattices", abstract=OTHER_ABSTRACT)
    )
    assert get_backed_up_titles(workspace) == {first_submission.title}

    delete_submissions(workspace, [register_submission(workspace, second_submission)])

    assert get_backed_up_titles(workspace) == set()
    workspace.close()
    files = [path for path in workspace.data_directory.rglob("*") if path.is_file()]
    assert [path for path in files if b"xylophagous" in path.read_bytes()] == []


def test_delete_submissions_removes_copy_after_thesis_was_edited_and_renamed(workspace):
    register_and_restore(workspace, SUBMISSION)
    submission_id = register_submission(workspace, SUBMISSION)
    submissions.update_submission(workspace.store, submission_id, title="Other", abstract="", authors=())
    submissions.change_submission_id(workspace.store, submission_id, "new")
    delete_submissions(workspace, ["new"])
    assert get_backed_up_titles(workspace) == set()


@pytest.mark.parametrize(
    ("first_submission", "second_submission"),
    [
        (SUBMISSION, replace(SUBMISSION, title="Cold atoms", abstract=OTHER_ABSTRACT, authors=("Ben Falk",))),
        (SUBMISSION, replace(SUBMISSION, title="Cold atoms", abstract=OTHER_ABSTRACT)),
        (SUBMISSION, replace(SUBMISSION, authors=("Ben Falk",))),
        (replace(SUBMISSION, degree="Bachelor"), replace(GERMAN_ROW, degree="Master")),
        (Submission(id="1", title="Timber"), Submission(id="1", title="Timber bridges")),
        (
            Submission(title="Timber", abstract="To be added"),
            Submission(title="Atoms", abstract="To be added"),
        ),
    ],
    ids=["generated id", "same student", "same topic", "other degree", "list id", "placeholder"],
)
def test_delete_submissions_keeps_different_thesis_in_backup(workspace, first_submission, second_submission):
    register_and_restore(workspace, first_submission)
    delete_submissions(workspace, [register_submission(workspace, second_submission)])
    assert get_backed_up_titles(workspace) == {first_submission.title}


def test_delete_submissions_keeps_copy_of_remaining_duplicate(workspace):
    register_and_restore(workspace, SUBMISSION)
    duplicate_ids = [submissions.save_submission(workspace.store, SUBMISSION).id for _ in range(2)]
    delete_submissions(workspace, duplicate_ids[:1])
    assert get_backed_up_titles(workspace) == {SUBMISSION.title}
    delete_submissions(workspace, duplicate_ids[1:])
    assert get_backed_up_titles(workspace) == set()


def create_automatic_backup(workspace):
    workspace.store.add_records([Person(name="Ada Roth")], "staff")
    backups.create_daily_backup(workspace.store)


def find_files_with_text(workspace, text):
    paths = workspace.data_directory.rglob("*")
    return [path for path in paths if path.is_file() and text.encode() in path.read_bytes()]


@pytest.mark.parametrize("deletes_merged_record", [True, False])
@pytest.mark.parametrize("origins", [("list", "pdf"), ("pdf", "list"), ("list", "list")])
def test_delete_submissions_removes_split_thesis_from_backup_of_merge(
    workspace, origins, deletes_merged_record
):
    first = replace(SUBMISSION, id="1", title="Moisture transport in timber decks of footbridges")
    first = replace(first, abstract="", keywords=("firstsecret",), unassigned_text=("firstsecret note",))
    second = replace(SUBMISSION, id="1", keywords=("secondsecret",), unassigned_text=("secondsecret note",))
    register_submission(workspace, first, SubmissionOrigin(origins[0]))
    (merge,) = import_submissions(workspace, [(SubmissionOrigin(origins[1]), [second])]).result.merges
    create_automatic_backup(workspace)
    split_merge(workspace, merge.submission_id, merge.origin)
    first_saved, second_saved = submissions.list_submissions(workspace.store)

    delete_submissions(workspace, [(second_saved if deletes_merged_record else first_saved).id])

    for text in ("secondsecret", "xylophagous") if deletes_merged_record else ("firstsecret", "footbridges"):
        assert find_files_with_text(workspace, text) == []
    remaining = [first_saved if deletes_merged_record else second_saved]
    assert submissions.list_submissions(workspace.store) == remaining
    if deletes_merged_record:
        assert backups.read_automatic(workspace.store, submissions.list_submissions) == [remaining]


@pytest.mark.parametrize("is_overwritten", [False, True], ids=["evicted", "overwritten"])
@pytest.mark.parametrize(
    "search",
    [
        Submission(abstract=ABSTRACT),
        Submission(abstract=ABSTRACT[60:]),
        Submission(abstract=ABSTRACT.replace("moves", "flows").replace("twelve", "ten")),
        Submission(title="Working title", abstract=ABSTRACT, authors=("N. N.",)),
    ],
    ids=["same", "excerpt", "edited", "other header"],
)
def test_delete_submissions_removes_search_that_only_backup_has(workspace, search, is_overwritten):
    store = workspace.store
    search_id = recent_searches.add_search(store, search)
    recent_searches.mark_as_latest(store, search_id)
    create_automatic_backup(workspace)
    if is_overwritten:
        recent_searches.add_search(store, Submission(id=search_id, abstract=OTHER_ABSTRACT))
    for number in range(0 if is_overwritten else recent_searches.MAX_RECENT_SEARCH_COUNT):
        recent_searches.mark_as_latest(
            store, recent_searches.add_search(store, Submission(title=str(number)))
        )
    expected_searches = submissions.list_recent_searches(store)
    assert find_files_with_text(workspace, "xylophagous")

    delete_submissions(workspace, [register_submission(workspace, SUBMISSION)])

    assert find_files_with_text(workspace, "xylophagous") == []
    assert submissions.list_recent_searches(store) == expected_searches
