"""Run commands in a minimal Debian chroot, which hosts Wine and the release check."""

import os
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from build_scripts.installers.build_cache import (
    CommandArgument,
    require_programs,
    run_cached_step,
    run_command,
)

# The mount and PID namespaces remove all mounts and remaining processes when the command exits.
_ENTER_CHROOT_SCRIPT = """
root=$1 shared=$2 user=$3; shift 3
mkdir -p "$root$shared" "$root/tmp/.X11-unix"
mount -t proc proc "$root/proc"
for directory in /dev /sys /tmp/.X11-unix "$shared"; do
    if [ -d "$directory" ]; then mount --rbind "$directory" "$root$directory"; fi
done
exec chroot --userspec "$user:$user" "$root" env -i -C "$shared" "$@"
"""


@dataclass(frozen=True)
class Chroot:
    """A chroot with access to the host's `shared_directory` and X displays."""

    root_directory: Path
    shared_directory: Path
    is_offline: bool = False

    def build_command_line(
        self, command: Sequence[CommandArgument], env: Mapping[str, str], user_id: int = 0
    ) -> list[CommandArgument]:
        """Return the command line that runs `command` in the chroot, with `env` as its environment."""
        variables = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "LANG": "C.UTF-8", **env}
        unshare_command = [
            "unshare",
            "--mount",
            "--pid",
            "--kill-child",
            *(["--net"] if self.is_offline else []),
        ]
        assignments = [f"{name}={value}" for name, value in variables.items()]
        return [
            *unshare_command,
            "sh",
            "-ec",
            _ENTER_CHROOT_SCRIPT,
            "sh",
            self.root_directory,
            self.shared_directory,
            str(user_id),
            *assignments,
            *command,
        ]


def bootstrap_debian(root_directory: Path, packages: list[str]) -> Path:
    """Install Debian 13 with `packages` into `root_directory`. DEBIAN_MIRROR selects another mirror."""
    if os.geteuid() != 0:
        sys.exit("This step runs in a chroot, which needs root. Run the command again with sudo.")

    def build_output() -> None:
        require_programs(debootstrap="debootstrap")
        options = ["--variant=minbase", f"--include={','.join(packages)}"]
        run_command(
            "debootstrap", *options, "trixie", root_directory, *os.environ.get("DEBIAN_MIRROR", "").split()
        )

    return run_cached_step(root_directory, [*packages], build_output)


@contextmanager
def start_virtual_display() -> Iterator[str]:
    """Start Xvfb with a small laptop resolution, and yield its display name."""
    require_programs(Xvfb="xvfb")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1366x768x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout is not None
        try:
            yield f":{server.stdout.readline().strip()}"
        finally:
            server.terminate()
