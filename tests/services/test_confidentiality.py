import zipfile
from dataclasses import replace
from datetime import date

import pypdfium2
import pytest

from ml_core.domain.board import Board, Seat
from ml_core.domain.board_edits import reopen_board
from ml_core.domain.records import RankingMode, Submission
from ml_core.export.boards import build_boards_table
from ml_core.services.board_edits import edit_boards
from ml_core.services.boards import build_board_reports, propose_boards
from ml_core.services.exports import export_proposal
from ml_core.services.pool_transfer import export_pool
from ml_core.services.search import rank_reviewers, suggest_reviewers
from ml_core.services.submission_import import SubmissionOrigin, import_submissions
from ml_core.services.submissions import delete_submissions
from ml_core.store import backups, boards, submissions

TOPIC = "Foraging of honeybees and the pollen that they collect in orchards, meadows and beehives."
SECRET = Submission(
    id="secret",
    title="Zyxquor apiaries",
    abstract=f"{TOPIC} Zyxquor. " * 80,
    authors=("Zyxquor Lind",),
    keywords=("zyxquor",),
    references=("Zyxquor 2020",),
)


@pytest.fixture
def member_key(demo):
    """The key of the lowest-ranked reviewer, assigned to the confirmed board of `SECRET`."""
    import_submissions(demo, [(SubmissionOrigin.REGISTRATION_LIST, [SECRET])], "June")
    key = int(rank_reviewers(demo, Submission(abstract=TOPIC)).reviewer_keys[-1])
    boards.save_boards(demo.store, {"secret": Board(members=(Seat(key),), confirmed_on=date.today())})
    demo.refresh_index(adapt_weights=False)
    return key


def find_files_with_secret(*paths):
    def read_content(path):
        if not zipfile.is_zipfile(path):
            return path.read_bytes()
        with zipfile.ZipFile(path) as archive:
            return b"".join(map(archive.read, archive.namelist()))

    # Removing zero bytes also exposes UTF-16 and numpy's UTF-32.
    return [
        path.name
        for path in paths
        if path.is_file() and b"zyxquor" in read_content(path).replace(b"\0", b"").lower()
    ]


def test_confirmed_board_affects_ranking_without_exposing_text(demo, member_key, tmp_path):
    # A paraphrase, because a copy of `SECRET` would be ranked without its board.
    abstract = "Which pollen do foraging honeybees from beehives in meadows and orchards collect?"
    other_submission = submissions.save_submission(
        demo.store, Submission(title="Bees", abstract=abstract), "June"
    )
    search_result = suggest_reviewers(demo, other_submission)
    assert member_key in [suggestion.reviewer.key for suggestion in search_result.suggestions[:3]]
    propose_boards(demo, "June")
    reports = build_board_reports(demo, [submissions.require_submission(demo.store, other_submission.id)])
    export_proposal(demo, [other_submission.id], tmp_path / "proposal.pdf", "en")
    with pypdfium2.PdfDocument(tmp_path / "proposal.pdf") as document:
        pdf_text = document[0].get_textpage().get_text_range()
    assert "zyxquor" not in f"{search_result!r} {build_boards_table(reports)!r} {pdf_text}".lower()
    export_pool(demo, tmp_path / "export.pool")
    assert not find_files_with_secret(tmp_path / "export.pool")


@pytest.mark.parametrize("mode", RankingMode)
def test_rank_reviewers_ignores_own_confirmed_board(demo, member_key, mode):
    supervisor_name = next(iter(demo.store.get_reviewers().values())).person.name
    queries = [replace(SECRET, id=id_, supervisors=(supervisor_name,)) for id_ in (SECRET.id, "")]
    rankings = [rank_reviewers(demo, query, mode) for query in queries]
    edit_boards(demo, ["secret"], reopen_board)
    demo.refresh_index(adapt_weights=False)
    expected = rank_reviewers(demo, queries[0], mode)
    for ranking in rankings:
        assert ranking.reviewer_keys.tolist() == expected.reviewer_keys.tolist()
        assert ranking.fit_scores == pytest.approx(expected.fit_scores, abs=1e-5)
        assert ranking.scores == pytest.approx(expected.scores, abs=1e-4)


def test_delete_submissions_leaves_no_text_in_data_directory(demo, member_key, period):
    store = demo.store
    submissions.set_shortlist(store, "secret", {member_key: "knows Zyxquor"})
    # Growing rows make SQLite relocate the confidential row between pages.
    for index in range(60):
        submissions.save_submission(store, Submission(abstract="filler " * (index * 7)), "June")
        submissions.update_submission(
            store, "secret", notes="Zyxquor " * index, abstract=SECRET.abstract[: 200 + index * 40]
        )
    backups.create_daily_backup(store)
    submissions.change_submission_id(store, "secret", "renamed")
    demo.refresh_index(adapt_weights=False)
    assert {backups.list_automatic_backups(demo.data_directory)[0].name, "pool.sqlite-wal"} <= set(
        find_files_with_secret(*demo.data_directory.rglob("*"))
    )

    delete_submissions(demo, ["renamed"])

    assert find_files_with_secret(*demo.data_directory.rglob("*")) == []
    demo.refresh_index(adapt_weights=False)
    assert find_files_with_secret(*demo.data_directory.rglob("*")) == []
    assert member_key not in rank_reviewers(demo, Submission(abstract=TOPIC)).reviewer_keys[:10]
    backups.restore_backup(store, backups.list_automatic_backups(demo.data_directory)[0])
    assert len(submissions.list_submissions(store)) == 72
