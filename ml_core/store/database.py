"""Manage the SQLite file: connections, transactions, named values and the revision."""

import json
import sqlite3
import threading
import uuid
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ml_core.common.atomic_write import remove_orphaned_writes, write_atomically
from ml_core.common.messages import Message
from ml_core.common.progress import ProgressCallback, ignore_progress
from ml_core.domain.storage import CorruptDatabaseError
from ml_core.store import migrations
from ml_core.store.errors import create_unwritable_error, translate_sqlite_errors
from ml_core.store.file_names import BACKUP_DIRECTORY_NAME, DATABASE_FILE_NAME, create_backup_path
from ml_core.store.host_lock import HostLock

if TYPE_CHECKING:
    import sqlite_utils

# An SQL condition whose parameter is the result of `to_json_array`.
IN_ARRAY = "IN (SELECT value FROM json_each(?))"
BUSY_TIMEOUT_SECONDS = 30
# On a network drive a writer also waits for backups and exports, which are slow there.
_SHARED_TIMEOUT_FACTOR = 10
# Each connection has its own page cache, and only writes benefit from a large one.
_READ_CACHE_KB, _WRITE_CACHE_KB = 500, 16_000
_BACKUP_BATCH_PAGES = 4096

# Weak references only, for `get_store_paths`.
_databases: weakref.WeakSet[Database] = weakref.WeakSet()
_databases_lock = threading.Lock()


class _Connection(sqlite3.Connection):
    """A connection that supports weak references, so that it is closed when its thread ends."""

    def __del__(self) -> None:
        self.close()


class Database:
    """One SQLite file with a connection per thread.

    On a local disk it is in WAL mode, and readers never wait for a writer. On a network drive it has a
    rollback journal and a host lock, and readers wait for a commit. Any `file_name` other than
    `DATABASE_FILE_NAME` denotes a backup, which has a rollback journal.
    """

    def __init__(self, data_directory: Path, file_name: str = DATABASE_FILE_NAME) -> None:
        """Open, create or upgrade the file. Raises `CorruptDatabaseError` or another `UserError`."""
        self.data_directory = data_directory
        self.path = data_directory / file_name
        self._local = threading.local()
        self._connections: weakref.WeakSet[_Connection] = weakref.WeakSet()
        self._host_lock = HostLock(data_directory) if file_name == DATABASE_FILE_NAME else None
        self.is_shared = self._host_lock is not None and self._host_lock.is_shared
        self._journal_mode = "wal" if file_name == DATABASE_FILE_NAME and not self.is_shared else "delete"
        with _databases_lock:
            _databases.add(self)
        try:
            data_directory.mkdir(parents=True, exist_ok=True)
            self._acquire_host_lock()
            # SQLite would treat a file truncated to 0 bytes as a new database.
            if (
                self.path.exists()
                and not self.path.stat().st_size
                and (data_directory / BACKUP_DIRECTORY_NAME).exists()
            ):
                raise CorruptDatabaseError(data_directory)
            with translate_sqlite_errors(data_directory):
                is_outdated = migrations.has_pending_migrations(self.connection)
                if file_name == DATABASE_FILE_NAME:
                    remove_orphaned_writes(data_directory)
                if is_outdated or self.execute("PRAGMA journal_mode").fetchone() != (self._journal_mode,):
                    self._upgrade_file()
                self.get_revision()
        except BaseException as error:
            self.close()
            if isinstance(error, OSError):
                raise create_unwritable_error(data_directory) from error
            raise

    def _upgrade_file(self) -> None:
        """Set the journal mode, then back up the file and apply the pending migrations."""
        from filelock import FileLock

        # SQLite does not wait for another process while it switches to WAL.
        with FileLock(self.data_directory / "upgrade.lock"):
            version = migrations.get_schema_version(self.connection)
            self.execute(f"PRAGMA journal_mode = {self._journal_mode}")
            if not migrations.has_pending_migrations(self.connection):
                return
            if self.path.name == DATABASE_FILE_NAME and version:
                self.copy_to(create_backup_path(self.data_directory))
            # This pragma has no effect inside a transaction. After a failure, the connection is closed.
            self.execute("PRAGMA foreign_keys = OFF")
            with self.transaction():
                migrations.apply_migrations(self._wrap_connection())
                self.renew_revision()
            self.execute("PRAGMA foreign_keys = ON")

    def _wrap_connection(self) -> sqlite_utils.Database:
        # sqlite_utils imports numpy, so only migrations and writes load it.
        import sqlite_utils

        return sqlite_utils.Database(self.connection, recursive_triggers=False, execute_plugins=False)

    def _acquire_host_lock(self) -> None:
        if self._host_lock:
            self._host_lock.acquire()

    def copy_to(self, target: Path, progress: ProgressCallback = ignore_progress) -> None:
        """Write an integrity-checked copy to `target` atomically, even during concurrent writes."""
        step = Message("Backing up")
        with (
            translate_sqlite_errors(target.parent),
            write_atomically(target) as temporary_path,
            closing(sqlite3.connect(temporary_path)) as target_connection,
        ):
            # The copy inherits WAL mode. Exclusive locking avoids shared memory on the target's drive.
            target_connection.executescript("PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = OFF")
            # Without a snapshot, each write by a running sync would restart the copying.
            with self.hold_long_snapshot():
                self.get_revision()
                self.connection.backup(
                    target_connection,
                    pages=_BACKUP_BATCH_PAGES,
                    progress=lambda _, remaining_count, page_count: progress(
                        step, page_count - remaining_count, page_count
                    ),
                )
            target_connection.executescript("PRAGMA journal_mode = DELETE")
            if not _passes_quick_check(target_connection):
                raise CorruptDatabaseError(self.data_directory)

    @property
    def connection(self) -> _Connection:
        """The calling thread's connection, opened on first use."""
        # Another host may have taken the lock while this one was suspended or disconnected.
        self._acquire_host_lock()
        connection: _Connection | None = getattr(self._local, "connection", None)
        if connection is None:
            connection = sqlite3.connect(
                self.path,
                timeout=BUSY_TIMEOUT_SECONDS * (_SHARED_TIMEOUT_FACTOR if self.is_shared else 1),
                isolation_level=None,
                check_same_thread=False,
                factory=_Connection,
            )
            self._connections.add(connection)
            # Deleted submissions must not remain in free pages or temporary files.
            connection.executescript(
                "PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;"
                "PRAGMA journal_size_limit = 8000000; PRAGMA temp_store = MEMORY"
            )
            connection.execute(f"PRAGMA cache_size = -{_READ_CACHE_KB}")
            if self.is_shared:
                # Spilling changed pages to the file would lock out readers until the commit.
                connection.execute("PRAGMA cache_spill = OFF")
            self._local.connection = connection
        return connection

    def close(self) -> None:
        self._local = threading.local()
        for connection in list(self._connections):
            connection.close()
        if self._host_lock:
            self._host_lock.release()

    def execute(self, sql: str, parameters: Sequence[object] = ()) -> sqlite3.Cursor:
        """Execute one statement. SQLite errors are translated only inside a transaction."""
        return self.connection.execute(sql, parameters)

    def execute_many(self, sql: str, parameter_rows: Iterable[Sequence[object]]) -> None:
        """Execute `sql` once for each of `parameter_rows`. Call it inside `transaction`."""
        self.connection.executemany(sql, parameter_rows)

    def upsert_row(self, table: str, row: Mapping[str, object]) -> None:
        """Insert `row` (values by column) into `table`, or update the row with the same primary key.

        sqlite-utils inspects the schema on each call, which takes nearly 1 ms. Use `execute` for bulk writes.
        """
        with self.transaction():
            target_table = self._wrap_connection().table(table)
            target_table.upsert(dict(row), pk=tuple(target_table.pks))

    def query_rows(self, sql: str, parameters: Sequence[object] = ()) -> Iterator[Any]:
        """Yield the rows of the query `sql`."""
        with translate_sqlite_errors(self.data_directory):
            cursor = self.connection.execute(sql, parameters)
            # With a rollback journal, an open cursor would block commits while the caller processes rows.
            # `chain` hides `cursor.close`, which fails if the generator is collected after `close`.
            yield from cursor.fetchall() if self.is_shared else chain(cursor)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commit on exit, or roll back on an exception. A nested transaction is a savepoint."""
        with translate_sqlite_errors(self.data_directory):
            connection = self.connection
            is_nested = connection.in_transaction
            connection.execute("SAVEPOINT inner" if is_nested else "BEGIN IMMEDIATE")
            try:
                connection.execute(f"PRAGMA cache_size = -{_WRITE_CACHE_KB}")
                yield
                self._acquire_host_lock()
                connection.execute("RELEASE inner" if is_nested else "COMMIT")
            except BaseException:
                # After a full disk, SQLite has rolled back by itself.
                if connection.in_transaction:
                    for statement in ("ROLLBACK TO inner", "RELEASE inner") if is_nested else ("ROLLBACK",):
                        connection.execute(statement)
                raise
            finally:
                if not is_nested:
                    connection.execute(f"PRAGMA cache_size = -{_READ_CACHE_KB}")

    @contextmanager
    def read_transaction(self) -> Iterator[None]:
        """Give all queries in the block one snapshot, regardless of concurrent writes."""
        with translate_sqlite_errors(self.data_directory):
            connection = self.connection
            connection.execute("SAVEPOINT reading")
            try:
                yield
            finally:
                if connection.in_transaction:
                    connection.execute("RELEASE reading")

    @contextmanager
    def hold_long_snapshot(self) -> Iterator[None]:
        """Open a `read_transaction` for reading the whole database without stalling other readers.

        With a rollback journal, a commit that waits for the snapshot blocks all new readers. The write lock
        is therefore taken if it is free, so that writers wait before they begin.
        """
        with ExitStack() as stack:
            if self.is_shared:
                with suppress(sqlite3.OperationalError):
                    stack.enter_context(closing(sqlite3.connect(self.path, timeout=0))).execute(
                        "BEGIN IMMEDIATE"
                    )
            with self.read_transaction():
                yield

    def check_integrity(self) -> bool:
        """Return True if the file passes `PRAGMA quick_check`, which reads all of it."""
        return _passes_quick_check(self.connection)

    def get_value(self, name: str, default: Any = None) -> Any:
        """Return the JSON value stored under `name`, or `default`."""
        rows = list(self.query_rows("SELECT json FROM value WHERE name = ?", (name,)))
        return json.loads(rows[0][0]) if rows else default

    def set_value(self, name: str, value: object) -> None:
        """Store `value` as JSON under `name`."""
        self.upsert_row("value", {"name": name, "json": json.dumps(value)})

    def get_revision(self) -> str:
        """Return a token that changes with every write that affects the ranking."""
        return str(self.get_value("revision"))

    def renew_revision(self) -> None:
        """Replace the revision, which invalidates the reviewer snapshot and the search index."""
        self.set_value("revision", uuid.uuid4().hex)


def get_store_paths() -> list[Path]:
    """Return the paths of the live stores that this process may have open."""
    with _databases_lock:
        return [database.path for database in _databases if database.path.name == DATABASE_FILE_NAME]


def _passes_quick_check(connection: sqlite3.Connection) -> bool:
    try:
        return connection.execute("PRAGMA quick_check(1)").fetchall() == [("ok",)]
    except sqlite3.DatabaseError:
        return False


def to_json_array(values: Iterable[object]) -> str:
    """Encode `values` as one SQL parameter, for `IN_ARRAY`."""
    return json.dumps(list(values))
