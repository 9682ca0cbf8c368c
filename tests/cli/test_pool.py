from contextlib import closing

import pytest

from ml_core.domain.records import Submission
from ml_core.ranking.encoding.encoder import SentenceEncoder
from ml_core.services.pool_transfer import import_files
from ml_core.services.search import suggest_reviewers
from ml_core.services.workspace import Workspace


@pytest.fixture
def table_path(tmp_path):
    path = tmp_path / "Arbeiten.csv"
    rows = "Titel;Betreuer\nLaser cooling of atoms;Müller, Jürgen\nSteel bridges;Ada Roth\n;Ben Falk\n"
    path.write_bytes(rows.encode("cp1252"))
    return path


def test_import_prints_summary_and_is_idempotent(cli, table_path):
    first_result = cli("import", table_path)
    assert (first_result.exit_code, first_result.stdout) == (0, "")
    assert "Added: 2. Updated: 0. Unchanged: 0. Skipped: 1." in first_result.stderr
    assert "Arbeiten.csv, row 4: It has neither a title nor an abstract." in first_result.stderr
    assert "Added: 0. Updated: 0. Unchanged: 2." in cli("import", table_path).stderr


def test_import_rolls_back_when_one_file_is_missing(cli, table_path, tmp_path):
    failed_result = cli("import", table_path, tmp_path / "missing.csv")
    assert (failed_result.exit_code, "missing.csv does not exist" in failed_result.stderr) == (1, True)
    assert "Added: 2." in cli("import", table_path).stderr


def test_restore_recovers_corrupt_database_from_automatic_or_named_backup(cli, table_path, tmp_path):
    assert "no automatic backup" in cli("restore").stderr
    cli("import", table_path)
    assert cli("backup", tmp_path / "all.sqlite").exit_code == 0
    for backup_arguments in ([], [tmp_path / "all.sqlite"]):
        (tmp_path / "data" / "pool.sqlite").write_bytes(b"damaged" * 999)
        failed_result = cli("import", table_path)
        assert (failed_result.exit_code, "damaged" in failed_result.stderr) == (1, True)
        assert cli("restore", *backup_arguments).exit_code == 0
        assert "Unchanged: 2." in cli("import", table_path).stderr


def test_export_pool_includes_embeddings(cli, table_path, tmp_path, monkeypatch):
    cli("import", table_path)
    assert cli("export-pool", tmp_path / "pool.reviewers").exit_code == 0
    encoded_texts, tokenize_passages = [], SentenceEncoder.tokenize_passages
    monkeypatch.setattr(
        SentenceEncoder,
        "tokenize_passages",
        lambda self, text, max_count: encoded_texts.append(text) or tokenize_passages(self, text, max_count),
    )
    with closing(Workspace(tmp_path / "colleague")) as workspace:
        import_files(workspace, [tmp_path / "pool.reviewers"])
        workspace.refresh_index()
        assert not [text for text in encoded_texts if "bridges" in text]
        (suggestion,) = suggest_reviewers(
            workspace, Submission(title="Cold atoms"), max_results=1
        ).suggestions
    assert suggestion.reviewer.person.name == "Müller, Jürgen"
