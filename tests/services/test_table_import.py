from datetime import time

import pytest

from ml_core.common.errors import UserError
from ml_core.domain.records import Person, Submission
from ml_core.services.boards import propose_boards
from ml_core.services.table_import import ImportRequest, TableImport
from ml_core.sources.files.fields import ListKind
from ml_core.store import submissions

REGISTRATIONS = "Matrikelnummer;Titel;Betreuer;Termin;Raum;Gast\n1;Graphs;Ada Roth;{date};HS 1;Ben Falk\n"


@pytest.fixture
def open_table(workspace, tmp_path):
    def create_import(content):
        (tmp_path / "table.csv").write_text(content, encoding="utf-8")
        return TableImport(workspace, [tmp_path / "table.csv"])

    return create_import


@pytest.mark.parametrize(
    ("content", "prefers_submissions", "expected"),
    [
        ("Titel;Betreuer\nGraphs;Ada Roth\n", None, True),
        ("Titel;Betreuer\nGraphs;Ada Roth\n", False, False),
        ("Titel;Jahr;Betreuer\nGraphs;2015;Ada Roth\n", None, False),
        ("Titel;Jahr;Betreuer\nGraphs;2015;Ada Roth\n", True, True),
        (REGISTRATIONS.format(date="offen"), False, True),
        ("Name;Profil\nAda Roth;Graphs\n", True, False),
        ("Name;Titel\nEva Kern;Graphs in the plane\n", True, True),
    ],
)
def test_detect_request_returns_likely_target(open_table, content, prefers_submissions, expected):
    assert open_table(content).detect_request(prefers_submissions).for_submissions == expected


def test_import_into_pool_remembers_columns_for_same_headings_only(open_table):
    table_import = open_table("Titel;Betreuer;Gast\nGraphs;Ada Roth;Ben Falk\n")
    table_import.import_into_pool(table_import.create_request({"gast": "committee"}, for_submissions=False))

    def get_first_field(content, request):
        return open_table(content).map_columns(request)[0].columns[0].field

    assert get_first_field("Gast;Titel;Betreuer\nIda Berg;Trees;Ada Roth\n", ImportRequest()) == "committee"
    assert get_first_field("Gast;Titel;Betreuer\nIda Berg;Trees;Ada Roth\n", ImportRequest(True)) is None
    assert get_first_field("Gast;Thema;Betreuer\nIda Berg;Trees;Ada Roth\n", ImportRequest()) is None


def test_import_into_pool_accepts_stated_archive_without_remembering_it(open_table):
    table_import = open_table(REGISTRATIONS.format(date="") + "2;Secret;Ada Roth;2099-01-01;;\n")
    request = table_import.create_request({}, ListKind.ARCHIVE, for_submissions=False)
    summary = table_import.import_into_pool(request).result
    assert (summary.added_count, len(summary.skip_reasons)) == (1, 1)
    with pytest.raises(UserError, match="Theses page"):
        table_import.import_into_pool(ImportRequest())


@pytest.mark.parametrize("kind", [ListKind.THESES, ListKind.PUBLICATIONS, ListKind.MIXED])
def test_import_into_pool_refuses_registrations_as_any_other_kind(open_table, kind):
    table_import = open_table(REGISTRATIONS.format(date="offen"))
    with pytest.raises(UserError, match="Theses page"):
        table_import.import_into_pool(table_import.create_request({}, kind, for_submissions=False))


def test_import_into_period_saves_time_and_room_and_omits_ignored_column(workspace, open_table):
    workspace.store.add_records([Person(name="Ben Falk")], "test")
    table_import = open_table(REGISTRATIONS.format(date="4.3.2027 09:30"))
    (table,) = table_import.read_submissions(ImportRequest(True))
    assert "Ben Falk" in table.rows[0].unassigned_text
    request = table_import.create_request({"Gast": "ignore"}, for_submissions=True)
    assert table_import.preview_changes(request).summary.added_count == 1
    assert submissions.list_submissions(workspace.store) == []
    table_import.import_into_period(request)
    (saved,) = submissions.list_submissions(workspace.store)
    assert (saved.submission.exam_time, saved.submission.room) == (time(9, 30), "HS 1")
    assert "Ben Falk" not in saved.submission.unassigned_text


def test_propose_boards_fills_period_with_an_oversized_saved_submission(demo):
    for abstract in ("Steel bridges. " * 20_000, "Laser cooling of atoms."):
        submissions.save_submission(demo.store, Submission(abstract=abstract), "June")
    propose_boards(demo, "June")
    assert [bool(saved.board.members) for saved in submissions.list_submissions(demo.store, "June")] == [
        True,
        True,
    ]
