import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from ml_core.domain.import_summary import ImportFile
from ml_core.domain.records import Person, Reviewer, Work
from ml_core.services import pool_import, pool_transfer, reviewer_listing, reviewers
from ml_core.store import Store, conflict_evidence, import_erasure, pool_archive, works
from tests.store.helpers import create_publication, create_thesis, import_archive


def test_undo_import_leaves_no_text_or_embedding_in_any_file(workspace):
    public_thesis = create_thesis("Timber bridges", "Ada Roth", id="t1")
    pool_import.run_import(workspace, [ImportFile("public.csv", [public_thesis])])
    secret_records = [
        Person(name="Zora Zebulon", profile="Zebulon"),
        replace(public_thesis, abstract="Zebulon " * 900),
        *(Work(title=f"Zebulon {number}", supervisors=("Ada Roth",)) for number in range(5)),
    ]
    import_key = pool_import.run_import(
        workspace, [ImportFile("Zebulon.csv", secret_records)]
    ).result.import_key
    pool_import.run_import(workspace, [ImportFile("later.csv", [replace(public_thesis, year=2020)])])
    workspace.refresh_index()
    pool_import.undo_import(workspace, import_key)
    workspace.refresh_index()
    paths = [path for path in workspace.data_directory.rglob("*") if path.is_file()]
    assert [
        path for path in paths if not path.name.endswith("-shm") and b"zebulon" in path.read_bytes().lower()
    ] == []
    with closing(sqlite3.connect(workspace.ranker_manager.embedding_cache.path)) as connection:
        assert connection.execute("SELECT count(*) FROM vector").fetchone() == (1,)
    assert not import_erasure.is_erasure_pending(workspace.store)
    pool_transfer.restore_data_directory(workspace.data_directory)
    assert [entry.file_names for entry in pool_import.list_imports(workspace)] == [
        ("later.csv",),
        ("public.csv",),
    ]


def test_set_works_deleted_hides_work_from_syncs_conflicts_and_exports(workspace, tmp_path):
    store, paper = workspace.store, create_publication("On graphs", "Ada Roth", "Ben Falk", id="W1")
    store.add_records([paper], "a.csv")
    reviewers.set_works_deleted(workspace, [1], is_deleted=True)
    for year in (2020, 2021):
        store.add_records([replace(paper, year=year)], "sync", is_synced=True)
    snapshot = store.get_reviewer_snapshot()
    assert (list(store.iter_works()), conflict_evidence.find_coauthors(store, [1], 0)) == ([], {})
    assert (
        works.get_content_versions(store.database, snapshot)
        == works.count_works_per_reviewer(store.database, snapshot)
        == {}
    )
    assert [item.key for item in reviewer_listing.get_reviewer_details(workspace, 2).unassigned_works] == [1]
    pool_archive.write_pool_archive(store, tmp_path / "pool.reviewers")
    with closing(Store(tmp_path / "colleague")) as colleague_store:
        import_archive(colleague_store, tmp_path / "pool.reviewers")
        assert list(colleague_store.iter_works()) == []
    reviewers.set_works_deleted(workspace, [1], is_deleted=False)
    assert [item.work.year for item in store.iter_works()] == [2021]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Roth, Ada", "Ada Roth"),
        ("von Rabenau, Otto", "Otto von Rabenau"),
        ("Roth A.", "A. Roth"),
        ("Ada Roth", "Ada Roth"),
        ("Roth, Ada (Physics)", "Roth, Ada (Physics)"),
        ("Wei Chen 0001", "Wei Chen 0001"),
    ],
)
def test_display_name_puts_given_names_first(name, expected):
    assert (
        Reviewer(key=1, person=Person(name=name), eligible=True, eligibility_reason=None).display_name
        == expected
    )
