import json
import random
from contextlib import closing
from dataclasses import replace
from datetime import date

import pytest

from ml_core.common.errors import UserError
from ml_core.common.progress import CancelledError, ignore_progress
from ml_core.domain.import_summary import ImportFile
from ml_core.domain.records import Person, Work
from ml_core.store import (
    Store,
    duplicate_people,
    import_history,
    import_preview,
    pool_archive,
    record_codec,
    reviewer_overrides,
)
from ml_core.store.import_session import open_import_session
from tests.store.helpers import (
    ADA,
    ORCID,
    create_publication,
    create_thesis,
    describe_pool,
    import_archive,
    list_duplicate_names,
    list_names,
    list_work_titles,
)

NAMES = ["Ada Roth", "ROTH, Ada", "Roth Ada", "A. Roth", "Ada Berg", "Ben Falk", "Prof. Ben Falk"]
TITLES = ["Graphs and their colours", "Graphs and their colors", "Trees", "Lasers in the deep sea"]


def generate_records(random_generator):
    choose = random_generator.choice

    def generate_names():
        return tuple(random_generator.sample(NAMES, choose([0, 1, 1, 2])))

    people = [
        Person(
            name=choose(NAMES),
            id=choose(["", "", "1", "P1"]),
            unit=choose(["", "Logic", "Optics"]),
            email=choose(["", "", "ada@example.org"]),
            orcid=choose(["", "", "", ORCID]),
        )
        for _ in range(random_generator.randrange(4))
    ]
    works = [
        Work(
            kind=choose(["thesis", "publication"]),
            id=choose(["", "", "1", "T1"]),
            title=choose(TITLES),
            abstract=choose(["", "", "Text " * 30]),
            year=choose([2020, 2020, 2021]),
            doi=choose(["", "", "", "10.1000/a"]),
            authors=choose([(), ("Eva Kern",), generate_names()]),
            supervisors=generate_names(),
            department=choose(["", "Logic"]),
        )
        for _ in range(random_generator.randrange(6))
    ]
    return people + works + works[: choose([0, 0, 1])]


def generate_files(random_generator, import_index):
    return [
        ImportFile(f"{import_index}-{file_index}.csv", generate_records(random_generator))
        for file_index in range(random_generator.choice([1, 1, 2]))
    ]


def import_files(store, files):
    with open_import_session(store.database, ignore_progress) as session:
        for file in files:
            session.import_file(file)
    return session.summary


def describe_history(store):
    return [
        (entry.file_names, entry.summary, entry.summary.merges)
        for entry in import_history.list_imports(store)
    ]


@pytest.mark.parametrize("seed", range(60))
def test_undo_import_equals_importing_only_other_files(store, tmp_path, seed):
    random_generator = random.Random(seed)
    imports = [generate_files(random_generator, index) for index in range(4)]
    files_by_key = {import_files(store, files).import_key: files for files in imports}
    for import_key in random_generator.sample(sorted(files_by_key), 2):
        import_history.undo_import(store, import_key)
        del files_by_key[import_key]
        with closing(Store(tmp_path / str(import_key))) as expected_store:
            for files in files_by_key.values():
                import_files(expected_store, files)
            assert describe_pool(store) == describe_pool(expected_store)
            assert describe_history(store) == describe_history(expected_store)
    for import_key in files_by_key:
        import_history.undo_import(store, import_key)
    assert store.is_empty()


@pytest.mark.parametrize("seed", range(40))
def test_preview_import_agrees_with_import_and_changes_nothing(store, monkeypatch, seed):
    monkeypatch.setattr(import_preview, "_MIN_SHORTCUT_WORK_COUNT", 0)
    random_generator = random.Random(seed)
    imports = [generate_files(random_generator, index) for index in range(3)]
    for files in (*imports, imports[1]):
        dump = list(store.database.connection.iterdump())
        preview = import_preview.preview_import(store, files)
        assert list(store.database.connection.iterdump()) == dump
        summary = import_files(store, files)
        assert preview == summary
        omitted_merges = [merge for merge in summary.merges if merge not in preview.merges]
        assert set(preview.merges) <= set(summary.merges)
        assert {str(merge.reason) for merge in omitted_merges} <= {"The same name in another order"}


@pytest.mark.parametrize("seed", range(20))
def test_split_merge_removes_merge_and_loses_no_work(store, seed):
    random_generator = random.Random(seed)
    for index in range(3):
        import_files(store, generate_files(random_generator, index))
    for entry in import_history.list_imports(store):
        for merge in entry.summary.merges[:2]:
            summary = import_history.split_merge(store, entry.key, merge.token)
            assert merge.token not in {remaining_merge.token for remaining_merge in summary.merges}
            assert summary.record_count == entry.summary.record_count


def test_undo_import_keeps_keys_and_user_data(store):
    first_key = store.add_records(
        [
            ADA,
            create_thesis("Secret", "Ben Falk", "Ida Berg", "Tom Kern"),
            create_thesis("Shared", "Ada Roth"),
        ],
        "a",
    ).import_key
    store.add_records([create_thesis("Shared", "Ada Roth"), create_thesis("Later", "Ada Roth")], "b")
    work_keys = {item.work.title: item.key for item in store.iter_works()}
    reviewer_overrides.set_overrides(store, [1], capacity=2)
    reviewer_overrides.add_leave(store, 2, date(2030, 1, 1), date(2030, 2, 1))
    reviewer_overrides.unassign_works(store, 1, [work_keys["Shared"]], 3)
    import_history.undo_import(store, first_key)
    assert {key: reviewer.person for key, reviewer in store.get_reviewers().items()} == {
        1: Person(name="Ada Roth", capacity=2),
        2: Person(name="Ben Falk"),
        3: Person(name="Ida Berg"),
    }
    assert [list_work_titles(store, key) for key in (1, 2, 3)] == [["Later"], [], ["Shared"]]
    assert {item.key for item in store.iter_works()} == {work_keys["Shared"], work_keys["Later"]}
    assert (list(store.get_leave_periods()), store.find_reviewer_keys("Ben Falk")) == ([2], [2])
    with pytest.raises(UserError, match="already been undone"):
        import_history.undo_import(store, first_key)


def test_undo_import_moves_overrides_if_later_record_now_matches(store):
    store.add_records([Person(name="Ada Roth")], "a")
    import_key = store.add_records([Person(name="Ada Roth", unit="Logic")], "b").import_key
    store.add_records([Person(name="Ada Roth", unit="Optics")], "c")
    reviewer_overrides.set_overrides(store, [2], capacity=1)
    import_history.undo_import(store, import_key)
    assert store.get_reviewers([2])[2].person == Person(name="Ada Roth", unit="Optics", capacity=1)
    assert len(store.get_reviewers()) == 1


def test_undo_import_keeps_synced_records_and_manual_merges(store):
    import_key = store.add_records(
        [replace(ADA, capacity=3), create_publication("On graphs", "Ada Roth", "Ben Falk", year=2020)], "a"
    ).import_key
    store.add_records(
        [ADA, create_publication("On Graphs", "Ada Roth", id="W1", year=2020)], "s", is_synced=True
    )
    store.add_records([create_thesis("Trees", "A. Roth")], "b")
    duplicate_people.merge_people(store, 1, 3)
    import_history.undo_import(store, import_key)
    assert [reviewer.person for reviewer in store.get_reviewers().values()] == [ADA]
    assert list_work_titles(store, 1) == ["On Graphs", "Trees"]


def test_undo_import_reverts_and_replays_archive(store, tmp_path):
    with closing(Store(tmp_path / "colleague")) as colleague_store:
        theses = [create_thesis(title, "Ada Roth", id=title) for title in ("Graphs", "Trees")]
        colleague_store.add_records([ADA, Person(id="2", name="Ben Falk"), *theses], "s", is_synced=True)
        reviewer_overrides.set_overrides(colleague_store, [1], capacity=5)
        pool_archive.write_pool_archive(colleague_store, tmp_path / "pool.reviewers")
        expected = describe_pool(colleague_store)
    file_key = store.add_records([create_thesis("Lasers", "Roth, Ada", "Ida Berg")], "a").import_key
    archive_key = import_archive(store, tmp_path / "pool.reviewers").import_key
    import_history.undo_import(store, file_key)
    assert describe_pool(store) == expected
    store.add_records(theses[:1], "s", is_synced=True)
    import_history.undo_import(store, archive_key)
    assert [reviewer.person for reviewer in store.get_reviewers().values()] == [Person(name="Ada Roth")]
    assert list_work_titles(store, 1) == ["Graphs"]


def test_undo_import_changes_nothing_if_cancelled(store):
    import_key = store.add_records([ADA], "a").import_key
    store.add_records([create_thesis("Graphs", "Ada Roth")], "b")
    dump = list(store.database.connection.iterdump())

    def cancel_replay(step, completed_count, total_count):
        if str(step) == "Importing b":
            raise CancelledError

    with pytest.raises(CancelledError):
        import_history.undo_import(store, import_key, cancel_replay)
    assert list(store.database.connection.iterdump()) == dump
    import_history.undo_import(store, import_key)
    assert list_names(store) == ["Ada Roth"]


def test_split_merge_restores_overwritten_person(store):
    store.add_records([Person(name="Ada Roth", titles="Univ.Prof.", unit="Logic")], "a")
    assistant = Person(name="Ada Roth", titles="Projektass.")
    summary = store.add_records([assistant], "b")
    (merge,) = summary.merges
    assert str(merge.message) == "Merged “Ada Roth” with “Ada Roth (Logic)”. The same name."
    assert import_history.split_merge(store, summary.import_key, merge.token).added_count == 1
    assert store.add_records([assistant], "b").unchanged_count == 1
    assert [reviewer.person.titles for reviewer in store.get_reviewers().values()] == [
        "Univ.Prof.",
        "Projektass.",
    ]
    assert list_duplicate_names(store) == []


def test_split_merge_separates_crossed_names_on_works(store):
    summary = store.add_records(
        [create_thesis("One", "Peter Martin"), create_thesis("Two", "Martin Peter")], "a"
    )
    import_history.split_merge(store, summary.import_key, summary.merges[0].token)
    assert [list_work_titles(store, key) for key in store.get_reviewers()] == [["One"], ["Two"]]


@pytest.mark.parametrize("changes", [{"title": TITLES[1]}, {"year": 2021}])
def test_split_merge_keeps_works_apart_after_updates(store, changes):
    work = create_publication(TITLES[0], "Ada Roth", year=2020)
    store.add_records([work], "a")
    summary = store.add_records([replace(work, **changes)], "b")
    assert len(list(store.iter_works())) == 1
    import_history.split_merge(store, summary.import_key, summary.merges[0].token)
    assert store.add_records([replace(work, **changes, url="x")], "c").updated_count == 1
    assert [item.work for item in store.iter_works()] == [work, replace(work, **changes, url="x")]


def test_add_records_stores_no_second_copy_of_records(store):
    random_generator = random.Random(0)
    works = [create_thesis(random_generator.randbytes(50).hex(), "Ada Roth") for _ in range(500)]
    for _ in range(2):
        store.add_records(works, "a")
    assert store.database.execute("SELECT sum(length(journal)) FROM import_history").fetchone()[0] < 1000


def test_encode_record_matches_released_encoding():
    work = Work(title="".join(map(chr, range(0x2100))) + "😀", year=0, orcids=(("a", "b"),))
    fields = record_codec.get_nonempty_fields(work)
    assert record_codec.encode_record(work) == json.dumps(fields, ensure_ascii=False, separators=(",", ":"))
