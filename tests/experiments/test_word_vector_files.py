import gzip
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml_core.common.errors import UserError
from ml_core.common.progress import ignore_progress
from ml_core.experiments.options import ExperimentKind
from ml_core.experiments.readnext import word_vector_files
from tests.support import synthetic_pool

VECTORS_BY_WORD = {"Beam": [9, 9], "beam": [1, -2], "Brücke": [0.5, 4]}
TEXT_CONTENT = "".join(f"{word} {x} {y} \n" for word, (x, y) in VECTORS_BY_WORD.items())
BINARY_CONTENT = b"3 2\n" + b"".join(
    word.encode() + b" " + struct.pack("<2f", *vector) + b"\n" for word, vector in VECTORS_BY_WORD.items()
)


def write_and_read_vectors(directory, name, content):
    (directory / name).write_bytes(content)
    return {
        word: vector.tolist()
        for word, vector in word_vector_files.read_word_vectors(
            directory / name, {"beam"}, ignore_progress
        ).items()
    }


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("glove.txt", f"{TEXT_CONTENT}at name@host 1 2\n\n".encode()),
        ("windows.txt", TEXT_CONTENT.replace("\n", "\r\n").encode("utf-8-sig")),
        ("cc.vec", f"3 2\n{TEXT_CONTENT}".encode()),
        ("cc.vec.gz", gzip.compress(f"3 2\n{TEXT_CONTENT}".encode())),
        ("news.bin", BINARY_CONTENT),
        ("NEWS.BIN.GZ", gzip.compress(BINARY_CONTENT)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_read_word_vectors_returns_same_vectors_for_every_format(tmp_path, name, content):
    assert write_and_read_vectors(tmp_path, name, content) == {"beam": [1, -2], "brücke": [0.5, 4]}


def test_read_word_vectors_averages_fasttext_word_and_subwords(tmp_path):
    header = struct.pack("<14id", 793712314, 12, 2, 5, 5, 1, 5, 1, 2, 2, 1, 3, 3, 100, 1e-4)
    words = struct.pack("<3i2q", 1, 1, 0, 9, -1) + b"beam\0" + struct.pack("<qb", 9, 0)
    matrix = struct.pack("<?2q4f", False, 2, 2, 5, 0, 0, 5)
    assert write_and_read_vectors(tmp_path, "cc.bin", header + words + matrix) == {"beam": [1, 4]}


@pytest.mark.parametrize(
    "content", [b"", b"just some prose\n", BINARY_CONTENT[:-5], b"a 1 2\nb 1\n", b"a 1 nan\n"]
)
def test_read_word_vectors_names_invalid_file(tmp_path, content):
    with pytest.raises(UserError, match=r"odd\.bin holds no word vectors"):
        write_and_read_vectors(tmp_path, "odd.bin", content)


@given(st.binary(max_size=60), st.sampled_from([b"", b"2 2\n", struct.pack("<i", 793712314)]))
def test_read_word_vectors_raises_only_user_error_for_arbitrary_bytes(tmp_path, content, prefix):
    try:
        assert np.isfinite(list(write_and_read_vectors(tmp_path, "any.bin", prefix + content).values())).all()
    except UserError as error:
        assert "any.bin" in str(error)


def test_load_method_works_after_vector_file_is_deleted(training_workspace, run_in_process, tmp_path):
    vector_path = tmp_path / "glove.txt"
    topics = zip(np.eye(8, dtype=int), synthetic_pool.TOPIC_WORDS_BY_SUPERVISOR.values(), strict=True)
    lines = (
        f"{word} {' '.join(map(str, axis))}\n" for axis, topic_words in topics for word in topic_words.split()
    )
    vector_path.write_text("".join(lines), encoding="utf-8")
    run_in_process(
        training_workspace,
        task=ExperimentKind.READNEXT,
        methods=("glove",),
        model_paths={"glove": str(vector_path)},
        max_work_count=60,
    )
    vector_path.unlink()
    assert synthetic_pool.get_top_reviewer_name(training_workspace, "glove") in ("Ben Falk", "Ada Roth")
