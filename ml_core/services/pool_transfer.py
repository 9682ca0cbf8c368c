"""Import, export, back up and restore the pool, and recover a corrupt database."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from ml_core.common.errors import UserError
from ml_core.common.progress import ProgressCallback, ignore_progress
from ml_core.domain.import_summary import ImportSummary
from ml_core.domain.storage import CorruptDatabaseError
from ml_core.services.change_set import ChangeSet
from ml_core.services.workspace import Workspace
from ml_core.store import Store, backups
from ml_core.store.output_paths import check_export_path


@dataclass(frozen=True, slots=True)
class AutomaticBackup:
    """An automatic backup file. `created_at` is in local time."""

    path: Path
    created_at: datetime


def import_files(
    workspace: Workspace, paths: Iterable[Path], progress: ProgressCallback = ignore_progress
) -> ChangeSet[ImportSummary]:
    """Import the tables and pool archives at `paths` in one transaction, with the remembered mappings."""
    from ml_core.services.table_import import ImportRequest, TableImport

    return TableImport(workspace, list(paths)).import_into_pool(ImportRequest(), progress)


def export_pool(workspace: Workspace, path: Path, progress: ProgressCallback = ignore_progress) -> None:
    """Write the pool and its embeddings to `path`, so that the recipient need not sync or encode it."""
    from ml_core.ranking.encoding.embedding_cache import EmbeddingCache
    from ml_core.ranking.index.search_index import DocumentKind
    from ml_core.store import pool_archive

    # Validate the path before indexing, which can take minutes.
    check_export_path(path)
    workspace.ranker_manager.refresh_ranker(progress, adapt=False)
    index = workspace.ranker_manager.get_ranker().index
    public_rows = (index.document_kinds != DocumentKind.CONFIDENTIAL_SUBMISSION).nonzero()[0]
    # SQLite inserts rows much faster in the order of their signed keys.
    public_rows = public_rows[index.embedding_keys[public_rows].view("int64").argsort()]
    with TemporaryDirectory() as temporary_directory:
        embedding_cache = EmbeddingCache(Path(temporary_directory) / "vectors.sqlite")
        embedding_cache.write_embeddings(
            index.embedding_keys[public_rows], (index.embeddings[row] for row in public_rows)
        )
        pool_archive.write_pool_archive(workspace.store, path, embedding_cache.path, progress)


def create_backup(workspace: Workspace, path: Path, progress: ProgressCallback = ignore_progress) -> None:
    """Copy the whole database to `path`, including confidential submissions."""
    backups.write_backup(workspace.store, path, progress)


def list_automatic_backups(data_directory: Path) -> list[AutomaticBackup]:
    """Return the automatic backups of `data_directory`, newest first, without opening a database."""
    return [
        AutomaticBackup(path, backups.get_backup_time(path))
        for path in backups.list_automatic_backups(data_directory)
    ]


def find_latest_automatic_backup(data_directory: Path) -> AutomaticBackup | None:
    """Return the newest automatic backup of `data_directory`, or None if there is none."""
    return next(iter(list_automatic_backups(data_directory)), None)


def restore_backup(workspace: Workspace, path: Path, progress: ProgressCallback = ignore_progress) -> None:
    """Replace the database with the backup at `path`, after saving it as an automatic backup.

    No `ChangeSet` is returned, because the caller must reopen `workspace`.
    """
    backups.restore_backup(workspace.store, path, progress)


def recover_database(data_directory: Path, backup_path: Path | None = None) -> Path:
    """Replace a corrupt, closed database with `backup_path` or the newest intact automatic backup.

    Returns the path of the backup that was used.
    """
    return backups.recover_database(data_directory, backup_path)


def restore_data_directory(
    data_directory: Path, backup_path: Path | None = None, progress: ProgressCallback = ignore_progress
) -> Path:
    """Restore `backup_path` or the newest automatic backup, whether or not the database is corrupt.

    Returns the path of the backup that was used.
    """
    try:
        with closing(Store(data_directory)) as store:
            source_path = backup_path or next(iter(backups.list_automatic_backups(data_directory)), None)
            if source_path is None:
                raise UserError("There is no automatic backup yet. Name the file to restore.")
            backups.restore_backup(store, source_path, progress)
    except CorruptDatabaseError:
        return recover_database(data_directory, backup_path)
    return source_path
