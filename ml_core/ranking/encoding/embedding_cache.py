"""Cache embeddings by text and encoder, so that interrupted indexing can resume."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np

from ml_core.common.errors import UserError
from ml_core.ranking.array_utils import FloatArray, HashArray

_BUSY_TIMEOUT_SECONDS = 30
_CREATE_TABLE_SQL = "CREATE TABLE IF NOT EXISTS vector (key INTEGER PRIMARY KEY, value BLOB NOT NULL)"
_STORAGE_DTYPE = np.dtype("<f2")
_SQUARED_NORM_TOLERANCE = 0.01


def create_cache_write_error(cache_directory: Path) -> UserError:
    """Return the error for a `cache_directory` that is full or read-only."""
    return UserError(
        "The index in {folder} cannot be written. Check that the disk has room and is not read-only.",
        folder=str(cache_directory),
    )


class EmbeddingCache:
    """One SQLite file of float16 embeddings. A corrupt file is deleted, since it can be recomputed.

    It uses SQLite's default rollback journal, which is safe on a network drive.
    """

    def __init__(self, path: Path) -> None:
        self.path = path

    @contextmanager
    def _open_connection(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self.path, timeout=_BUSY_TIMEOUT_SECONDS)) as connection, connection:
                connection.execute(_CREATE_TABLE_SQL)
                yield connection
        except sqlite3.OperationalError as error:
            raise create_cache_write_error(self.path.parent) from error
        except sqlite3.DatabaseError:
            self.path.unlink()
            raise

    def read_embeddings(self, keys: HashArray, embedding_dimension: int) -> Iterator[tuple[int, FloatArray]]:
        """Yield (index into `keys`, embedding) for each key with a valid cached embedding."""
        byte_count = _STORAGE_DTYPE.itemsize * embedding_dimension
        with suppress(sqlite3.DatabaseError), self._open_connection() as connection:
            # One transaction: locking per row costs several round trips on a network drive.
            connection.execute("BEGIN")
            for index, key in enumerate(keys.view(np.int64).tolist()):
                row = connection.execute("SELECT value FROM vector WHERE key = ?", (key,)).fetchone()
                if row and isinstance(row[0], bytes) and len(row[0]) == byte_count:
                    embedding = np.frombuffer(row[0], _STORAGE_DTYPE).astype(np.float32)
                    # A vector without unit length was corrupted on disk or in an imported archive.
                    if abs(embedding @ embedding - 1) < _SQUARED_NORM_TOLERANCE:
                        yield index, embedding

    def write_embeddings(self, keys: HashArray, embeddings: Iterable[FloatArray]) -> None:
        blobs = (embedding.astype(_STORAGE_DTYPE).tobytes() for embedding in embeddings)
        with suppress(sqlite3.DatabaseError), self._open_connection() as connection:
            connection.executemany(
                "INSERT OR REPLACE INTO vector VALUES (?, ?)",
                zip(keys.view(np.int64).tolist(), blobs, strict=True),
            )

    def retain_embeddings(self, keys: HashArray) -> None:
        """Delete all embeddings except those of `keys`, without leaving their bytes in the file."""
        with suppress(sqlite3.DatabaseError), self._open_connection() as connection:
            connection.execute("PRAGMA secure_delete = ON")
            connection.execute(
                "DELETE FROM vector WHERE key NOT IN (SELECT value FROM json_each(?))",
                (json.dumps(keys.view(np.int64).tolist()),),
            )
            connection.commit()
            connection.execute("VACUUM")

    def merge_from_file(self, source_path: Path) -> None:
        """Add the embeddings of the cache at `source_path`. An unreadable source is ignored."""
        # The inner `suppress` keeps a corrupt source from being taken for corruption of this cache.
        with (
            suppress(sqlite3.DatabaseError),
            self._open_connection() as connection,
            suppress(sqlite3.DatabaseError),
        ):
            connection.execute("ATTACH ? AS other", (str(source_path),))
            connection.execute("INSERT OR IGNORE INTO vector SELECT key, value FROM other.vector")
