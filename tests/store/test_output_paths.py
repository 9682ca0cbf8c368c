import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from ml_core.common import paths
from ml_core.common.errors import UserError
from ml_core.domain.records import Person
from ml_core.experiments import plots
from ml_core.experiments.report import ExperimentReport
from ml_core.export.output_files import write_export_directory, write_export_file
from ml_core.services import diagnostics
from ml_core.store import Store, backups, pool_archive


def write_export(store, target):
    with write_export_file(target) as temporary_path:
        temporary_path.write_text("export", encoding="utf-8")


def write_directory(store, target):
    with write_export_directory(target):
        pass


def write_report(store, target):
    diagnostics.save_diagnostics_report(
        SimpleNamespace(store=store, data_directory=store.data_directory), target, []
    )


FILE_WRITERS = [write_export, write_report, pool_archive.write_pool_archive, backups.write_backup]


def assert_refused(store, target):
    for write in [*FILE_WRITERS, write_directory]:
        with pytest.raises(UserError, match="own files"):
            write(store, Path(target))


@pytest.mark.parametrize("prefix", ["", "demo/"])
def test_writers_refuse_reserved_names(store, prefix):
    names = [
        "pool.sqlite",
        "POOL.SQLite",
        "pool.sqlite.",
        "pool.sqlite-wal",
        "pool.sqlite-journal",
        "backups",
    ]
    names += ["cache/index.npz", "Runs/ranker-1/run.json", "openalex.key", "window.ini", "crash.1.log"]
    for name in [*names, "sync.lock", "backups/pool-2027-01-02-030405-000006.sqlite"]:
        assert_refused(store, store.data_directory / f"{prefix}{name}")
    assert store.check_integrity()


def test_writers_refuse_store_through_links_and_relative_paths(store, tmp_path, monkeypatch):
    (store.data_directory / "cache").mkdir()
    (tmp_path / "hard.csv").hardlink_to(store.path)
    try:
        (tmp_path / "soft.csv").symlink_to(store.path)
    except OSError:
        pytest.skip("needs the privilege to create symlinks")
    (tmp_path / "alias").symlink_to(store.data_directory / "cache")
    monkeypatch.chdir(store.data_directory)
    for target in ["pool.sqlite", "cache/../window.ini", "../hard.csv", "../soft.csv", "../alias/index.npz"]:
        assert_refused(store, target)


def test_writers_refuse_files_of_closed_data_directory(store, tmp_path):
    Store(tmp_path / "original").close()
    other_directory = (tmp_path / "original").rename(tmp_path / "other")
    (other_directory / "upgrade.lock").unlink(missing_ok=True)
    for name in ["pool.sqlite", "openalex.key", "demo/pool.sqlite"]:
        assert_refused(store, other_directory / name)


def test_writers_refuse_real_pool_while_demo_is_open(tmp_path):
    with closing(Store(tmp_path / "demo")) as demo_store:
        assert_refused(demo_store, tmp_path / "pool.sqlite")


def test_writers_refuse_model_and_resources(store, tmp_path, monkeypatch):
    monkeypatch.setenv("THESIS_REVIEWERS_MODELS", str(tmp_path))
    monkeypatch.setattr(paths, "RESOURCE_DIRECTORY", tmp_path / "resources")
    assert_refused(store, tmp_path / "encoder" / "model.onnx")
    assert_refused(store, tmp_path / "resources" / "demo" / "sample-thesis.pdf")
    write_export(store, tmp_path / "boards.csv")


@pytest.mark.parametrize("write", FILE_WRITERS)
def test_writers_create_and_replace_own_output_in_data_directory(store, monkeypatch, write):
    monkeypatch.chdir(store.data_directory)
    Path("backups").mkdir()
    for name in ["pool.csv", "report.log", "backups/pool-vor-import.sqlite", "../pool.sqlite"] * 2:
        write(store, Path(name))
        assert Path(name).stat().st_size


def test_save_plot_refuses_resources(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "RESOURCE_DIRECTORY", tmp_path)
    with pytest.raises(UserError, match="own files"):
        plots.save_plot(tmp_path / "icon.png", ExperimentReport(curves={"loss": {}}), "loss")


def test_backup_refuses_existing_file_that_is_no_backup(store, tmp_path):
    (tmp_path / "letter.docx").write_bytes(b"letter")
    with closing(sqlite3.connect(tmp_path / "other.sqlite")) as connection:
        connection.execute("CREATE TABLE other (a)")
    for target in (tmp_path / "letter.docx", tmp_path / "other.sqlite"):
        expected = target.read_bytes()
        with pytest.raises(UserError, match="not a backup"):
            backups.write_backup(store, target)
        assert target.read_bytes() == expected


def test_export_refuses_existing_backup(store, tmp_path):
    backups.write_backup(store, tmp_path / "all.sqlite")
    with pytest.raises(UserError, match="own files"):
        pool_archive.write_pool_archive(store, tmp_path / "all.sqlite")


@pytest.mark.skipif(os.name == "nt", reason="concerns POSIX locks")
def test_check_keeps_sqlite_locks_of_open_store(store):
    assert_refused(store, store.path)
    # Without this process's lock, the other process would delete the WAL when it closes the file.
    script = (
        "import sqlite3, sys; c = sqlite3.connect(sys.argv[1]); c.execute('SELECT * FROM entry'); c.close()"
    )
    subprocess.run([sys.executable, "-c", script, store.path], check=True)
    assert (store.data_directory / "pool.sqlite-wal").exists()


def test_export_pool_command_keeps_store(cli, tmp_path):
    with closing(Store(tmp_path / "data")) as store:
        store.add_records([Person(name="Ada Roth")], "staff")
    result = cli("export-pool", store.path)
    assert (result.exit_code, "own files" in result.stderr) == (1, True)
    with closing(Store(store.data_directory)) as reopened:
        assert len(reopened.get_reviewers()) == 1
