import json
import zipfile
from contextlib import closing
from datetime import date

import pytest

from ml_core.common.errors import UserError
from ml_core.domain.records import Person, Work
from ml_core.store import Store, duplicate_people, pool_archive, reviewer_overrides
from tests.store.helpers import import_archive

DIRECTORY = [
    Person(id="1", name="Ada Roth", titles="Prof.", unit="Logic"),
    Person(id="2", name="Ada Roth", titles="Prof.", unit="Optics"),
    Person(id="3", name="Ben Falk", titles="Prof."),
    Person(id="4", name="Ida Gone", titles="Prof."),
    Person(id="5", name="Removed Person", titles="Prof.", email="removed@example.org"),
]
WORKS = [
    Work(id="a", title="Proofs", supervisors=("Ada Roth",), department="Logic"),
    Work(id="b", title="Whose?", supervisors=("Ada Roth",), committee=("B. Falk",)),
    Work(id="c", title="Wrong", supervisors=("Ben Falk",)),
    Work(id="d", kind="publication", title="Paper", authors=("Tom Out", "Ben Falk")),
]


def describe_pool(store):
    return sorted(
        (
            repr(reviewer.person),
            reviewer.eligible,
            sorted(pool_work.work.title for pool_work in store.get_reviewer_works(key)),
        )
        for key, reviewer in store.get_reviewers().items()
    )


@pytest.fixture
def archive_path(store, tmp_path):
    store.add_records(DIRECTORY + WORKS, "sync", is_synced=True)
    store.mark_departed_people("sync", "1235")
    duplicate_people.merge_people(store, 2, 6)
    duplicate_people.merge_people(store, 3, 7)
    duplicate_people.mark_as_distinct(store, 1, 2)
    reviewer_overrides.unassign_works(store, 3, [3])
    reviewer_overrides.set_overrides(store, [3], keywords=("lasers",))
    reviewer_overrides.set_reviewers_removed(store, [5], True)
    reviewer_overrides.add_reviewer(store, Person(name="Eva Extern"), [("a.pdf", Work(title="Hers"))])
    reviewer_overrides.set_reviewer_note(store, 1, "SECRET note")
    reviewer_overrides.add_leave(store, 1, date(2031, 1, 1), date(2031, 2, 2))
    store.set_value("sources.key", "SECRET key")
    (tmp_path / "vectors").write_bytes(b"opaque")
    pool_archive.write_pool_archive(store, tmp_path / "pool.zip", tmp_path / "vectors")
    return tmp_path / "pool.zip"


@pytest.fixture
def target_store(tmp_path):
    with closing(Store(tmp_path / "colleague")) as opened_store:
        yield opened_store


def test_import_pool_archive_reproduces_pool_with_overrides(store, archive_path, target_store, tmp_path):
    assert pool_archive.is_pool_archive(archive_path)
    assert import_archive(target_store, archive_path, tmp_path / "got").added_count == 10
    assert describe_pool(target_store) == describe_pool(store)
    assert (duplicate_people.find_duplicate_candidates(target_store), (tmp_path / "got").read_bytes()) == (
        [],
        b"opaque",
    )


def test_import_pool_archive_adds_nothing_if_repeated_or_followed_by_sync(store, archive_path, target_store):
    import_archive(target_store, archive_path)
    assert import_archive(target_store, archive_path).unchanged_count == 10
    assert target_store.add_records(DIRECTORY[:3] + WORKS, "sync", is_synced=True).unchanged_count == 7
    expected = describe_pool(store)
    assert import_archive(store, archive_path).added_count == 0
    assert describe_pool(target_store) == describe_pool(store) == expected


def test_import_pool_archive_keeps_local_overrides(archive_path, target_store):
    target_store.add_records(DIRECTORY[2:3], "sync", is_synced=True)
    reviewer_overrides.set_overrides(target_store, [1], keywords=("own",))
    import_archive(target_store, archive_path)
    assert target_store.find_reviewer_keys("Ben Falk") == [1]
    assert target_store.get_reviewers()[1].person.keywords == ("own",)


def test_write_pool_archive_omits_private_data(archive_path):
    with zipfile.ZipFile(archive_path) as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    assert b"Ada Roth" in content
    assert [word for word in (b"SECRET", b"2031", b"removed@") if word in content] == []


@pytest.mark.parametrize(
    ("member", "content", "expected_message"),
    [
        ("pool.json", json.dumps({"format": 99}), "newer version"),
        ("works.jsonl", '{"scope": "", "source": "", "placed": [], "record": {"title": 7}}', "damaged"),
        ("works.jsonl", "[" * 5000, "damaged"),
        ("vectors", "0" * 5_000_000, "damaged"),
    ],
    ids=["newer", "wrong type", "nested", "expands"],
)
def test_import_pool_archive_changes_nothing_if_member_is_invalid(
    archive_path, target_store, tmp_path, member, content, expected_message
):
    with (
        zipfile.ZipFile(archive_path) as valid_archive,
        zipfile.ZipFile(tmp_path / "bad", "w", zipfile.ZIP_DEFLATED) as invalid_archive,
    ):
        for name in valid_archive.namelist():
            invalid_archive.writestr(name, content if name == member else valid_archive.read(name))
    with pytest.raises(UserError, match=expected_message):
        import_archive(target_store, tmp_path / "bad")
    assert target_store.is_empty()


def test_import_pool_archive_refuses_truncated_file(archive_path, target_store):
    archive_path.write_bytes(archive_path.read_bytes()[:-200])
    with pytest.raises(UserError, match="damaged"):
        import_archive(target_store, archive_path)


def test_import_pool_archive_keeps_different_people_with_same_id(store, tmp_path):
    store.add_records([Person(id="P1", name="Ada Roth")], "staff.csv")
    with closing(Store(tmp_path / "colleague")) as target_store:
        target_store.add_records([Person(id="P1", name="Ben Falk")], "staff.csv")
        pool_archive.write_pool_archive(target_store, tmp_path / "pool.reviewers")
    import_archive(store, tmp_path / "pool.reviewers")
    assert [reviewer.person.name for reviewer in store.get_reviewers().values()] == ["Ada Roth", "Ben Falk"]
