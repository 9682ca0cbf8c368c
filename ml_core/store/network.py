"""Detect network file systems, on which SQLite's WAL mode can corrupt a database."""

import sys
from pathlib import Path, PureWindowsPath

# Types as listed in the mount table, without the prefix "fuse.".
_NETWORK_FILE_SYSTEMS = frozenset(
    {"nfs", "nfs3", "nfs4", "cifs", "smb3", "smbfs", "afpfs", "afs", "ncpfs", "webdav", "davfs"}
    | {"sshfs", "rclone", "gvfsd-fuse", "kio-fuse", "curlftpfs", "s3fs", "smbnetfs"}
    | {"ceph", "ceph-fuse", "glusterfs", "lustre", "gpfs", "beegfs", "9p", "vboxsf", "vmhgfs-fuse"}
)
_DRIVE_REMOTE = 4


def is_network_path(path: Path) -> bool:
    """Return True if `path`, which need not exist, is on a network file system. Symlinks are followed."""
    resolved = path.resolve()
    if sys.platform == "win32":
        import ctypes

        # psutil would query every drive, and a disconnected one blocks until its timeout.
        return is_unc_path(resolved) or ctypes.windll.kernel32.GetDriveTypeW(resolved.anchor) == _DRIVE_REMOTE
    import psutil

    mounts = [
        mount for mount in psutil.disk_partitions(all=True) if resolved.is_relative_to(mount.mountpoint)
    ]
    # Of several mounts on one mount point, such as autofs and nfs4, the last is in effect.
    mount = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    if mount is None:
        return False
    # Generic FUSE types name the server only in the device: "user@host:/path", "https://host/path".
    is_remote_fuse = "fuse" in mount.fstype and ":" in mount.device and not mount.device.startswith("/")
    return is_remote_fuse or mount.fstype.removeprefix("fuse.") in _NETWORK_FILE_SYSTEMS


def is_unc_path(path: Path | PureWindowsPath) -> bool:
    r"""Return True for \\server\share and \\?\UNC\server\share, False for \\?\C: and other device paths."""
    drive = path.drive.upper()
    return drive.startswith("\\\\") and (drive[2:4] not in ("?\\", ".\\") or drive[4:8] == "UNC\\")
