"""The system libraries that Qt requires on Linux."""

from __future__ import annotations

import ctypes
import os
import platform
import shutil

from build_scripts.bootstrap.errors import SetupError
from build_scripts.bootstrap.process import print_message, run_command

# The soname of each library, and the Debian package that contains it.
QT_LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libX11-xcb.so.1": "libx11-xcb1",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
}


def find_missing_libraries() -> list[str]:
    """Return the sonames in `QT_LIBRARIES` that cannot be loaded."""
    missing_libraries = []
    for library in QT_LIBRARIES:
        try:
            ctypes.CDLL(library)
        except OSError:
            missing_libraries.append(library)
    return missing_libraries


def build_install_command(libraries: list[str]) -> str | None:
    """Return the shell command that installs `libraries`, or None if the package manager is unknown."""
    if shutil.which("apt-get"):
        packages = " ".join(QT_LIBRARIES[library] for library in libraries)
        return f"apt-get update && apt-get install -y {packages}"
    for manager in ("dnf", "zypper"):
        if shutil.which(manager):
            return f"{manager} install -y " + " ".join(f'"{library}()(64bit)"' for library in libraries)
    return None


def ensure_qt_libraries() -> None:
    """Install missing libraries if that needs no password; otherwise raise `SetupError` with the command."""
    missing_libraries = find_missing_libraries() if platform.system() == "Linux" else []
    if not missing_libraries:
        return
    command = build_install_command(missing_libraries)
    if command is None:
        raise SetupError(f"Qt requires system libraries. Install {', '.join(missing_libraries)}.")
    print_message("Installing the system libraries that Qt requires.")
    sudo = [] if os.geteuid() == 0 else ["sudo", "--non-interactive"]
    if not run_command([*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "sh", "-c", command]).succeeded:
        raise SetupError(f"Qt requires system libraries. Run this, then try again:\n  sudo sh -c '{command}'")
