import random
import sqlite3

import pytest

from ml_core.domain.board import Board, Seat
from ml_core.domain.records import Person, Submission
from ml_core.store import boards, secure_delete, submissions


def create_fragmented_submissions(store, random_generator):
    """Resize rows so that SQLite moves them between pages. Returns each submission's unique word."""
    store.add_records([Person(name="Ada Roth")], "staff")
    words = [f"zyx{number:03}q" for number in random_generator.sample(range(1000), 150)]
    with store.transaction():
        for word in words:
            submissions.save_submission(store, Submission(id=word, title=word))
            boards.save_boards(store, {word: Board(members=(Seat(1),))})
        for word in random_generator.choices(words, k=600):
            submissions.update_submission(store, word, abstract=f"{word} " * random_generator.randrange(150))
            submissions.set_shortlist(store, word, {1: f"{word} " * random_generator.randrange(20)})
    return words


@pytest.mark.parametrize("seed", range(3))
def test_securely_delete_submissions_leaves_no_bytes_and_keeps_other_rows(store, seed):
    random_generator = random.Random(seed)
    words = create_fragmented_submissions(store, random_generator)
    store.database.execute("INSERT INTO dismissal VALUES (1, 'holds for all', NULL)")
    original_dump = set(store.database.connection.iterdump())
    deleted_ids = [words[-1], *random_generator.sample(words, 40)]

    secure_delete.securely_delete_submissions(store, deleted_ids)

    content = b"".join(path.read_bytes() for path in store.data_directory.glob("pool.sqlite*"))
    assert [word for word in deleted_ids if word.encode() in content] == []
    assert set(store.database.connection.iterdump()) == {
        line for line in original_dump if not any(word in line for word in deleted_ids)
    }
    assert store.check_integrity()


def test_securely_delete_submissions_rolls_back_if_rebuild_fails(store):
    words = create_fragmented_submissions(store, random.Random(0))
    original_dump = list(store.database.connection.iterdump())

    def deny_seat_inserts(action, table, *_):
        return (
            sqlite3.SQLITE_DENY if (action, table) == (sqlite3.SQLITE_INSERT, "seat") else sqlite3.SQLITE_OK
        )

    store.database.connection.set_authorizer(deny_seat_inserts)
    with pytest.raises(sqlite3.DatabaseError, match="not authorized"):
        secure_delete.securely_delete_submissions(store, words[:1])
    assert list(store.database.connection.iterdump()) == original_dump
