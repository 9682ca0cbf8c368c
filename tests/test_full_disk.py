"""Test the command line on a full disk: a small tmpfs in a private mount namespace."""

import json
import shutil
import subprocess
import sys
from contextlib import closing

import pytest

from ml_core.domain.records import Submission
from ml_core.services.search import suggest_reviewers
from ml_core.services.workspace import Workspace

UNSHARE_COMMAND = ["unshare", "--map-root-user", "--mount"]
MOUNT_FAILED_EXIT_CODE = 77
# Fills a tmpfs except for $3 bytes, runs the remaining arguments in it, and copies the data back.
FULL_DISK_SCRIPT = f"""
disk=$1 data=$2 free_bytes=$3; shift 3
mount -t tmpfs -o size=20m none "$disk" && cp -r "$data/demo" "$disk" && cd "$disk" ||
    exit {MOUNT_FAILED_EXIT_CODE}
cat /dev/zero > filler 2> /dev/null; truncate --size=-"$free_bytes" filler
"$@"; status=$?
rm -r "$data/demo" && cp -r demo "$data" && exit $status
"""
CLI_COMMAND = [sys.executable, "-c", "from ml_core.cli import main; main()", "--data", ".", "--demo"]


@pytest.mark.parametrize("free_bytes", [0, 50_000, 350_000])
def test_import_reports_error_and_preserves_data_when_disk_is_full(demo, tmp_path, free_bytes):
    if (
        not shutil.which("unshare")
        or subprocess.run([*UNSHARE_COMMAND, "true"], capture_output=True).returncode
    ):
        pytest.skip("needs Linux's mount namespaces")
    initial_work_count, table_path, mount_point = (
        len(list(demo.store.iter_works())),
        tmp_path / "new.jsonl",
        tmp_path / "disk",
    )
    demo.close()
    mount_point.mkdir()
    theses = (
        {"kind": "thesis", "title": f"Girder {index}", "supervisors": ["Ada Roth"]} for index in range(40)
    )
    table_path.write_text("\n".join(map(json.dumps, theses)), encoding="utf-8")
    script_arguments = [
        mount_point,
        demo.data_directory.parent,
        str(free_bytes),
        *CLI_COMMAND,
        "import",
        table_path,
    ]
    process = subprocess.run(
        [*UNSHARE_COMMAND, "sh", "-c", FULL_DISK_SCRIPT, "sh", *script_arguments],
        capture_output=True,
        text=True,
    )
    if process.returncode == MOUNT_FAILED_EXIT_CODE:
        pytest.skip("needs permission to mount a tmpfs")
    last_error_line = process.stderr.splitlines()[-1]
    assert process.returncode == 1 and "Traceback" not in process.stderr
    assert "disk" in last_error_line and ".part" not in last_error_line
    with closing(Workspace(demo.data_directory.parent, demo=True)) as workspace:
        assert workspace.store.check_integrity()
        assert len(list(workspace.store.iter_works())) == initial_work_count + 40 * (
            "Added: 40" in process.stderr
        )
        workspace.refresh_index()
        assert len(suggest_reviewers(workspace, Submission(abstract="Steel girders")).suggestions) == 10
