"""Provide copies of the data that version 1.1.0 wrote."""

import shutil
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pytest

from ml_core.services.workspace import Workspace
from ml_core.store import Store, backups


@pytest.fixture
def fixture_directory(tmp_path: Path) -> Path:
    return Path(shutil.copytree(Path(__file__).parent / "v1_1_0", tmp_path / "v1_1_0"))


@pytest.fixture
def released_workspace(fixture_directory: Path) -> Iterator[Workspace]:
    with closing(Workspace(fixture_directory / "data")) as workspace:
        yield workspace


@pytest.fixture(params=["data directory", "manual backup", "automatic backup"])
def released_store(request: pytest.FixtureRequest, fixture_directory: Path) -> Iterator[Store]:
    """Yield the same state three ways: opened in place, and restored from each backup into an empty store."""
    data_directory: Path = fixture_directory / "data"
    if request.param == "data directory":
        with closing(Store(data_directory)) as store:
            yield store
        return
    (automatic_backup,) = backups.list_automatic_backups(data_directory)
    manual_backup: Path = fixture_directory / "manual-backup.sqlite"
    with closing(Store(fixture_directory / "restored")) as store:
        backups.restore_backup(store, manual_backup if request.param == "manual backup" else automatic_backup)
        yield store


@pytest.fixture
def restored_workspace(released_store: Store) -> Iterator[Workspace]:
    """Yield a workspace on each variant of `released_store`."""
    with closing(Workspace(released_store.data_directory)) as workspace:
        yield workspace
