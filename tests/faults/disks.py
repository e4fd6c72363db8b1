"""A folder in which writes can be made to fail for lack of space."""

import errno
import os
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest


@contextmanager
def small_disk():
    with tempfile.TemporaryDirectory(prefix="casebench-disk-") as name:
        mount = ["mount", "-t", "tmpfs", "-o", "size=160m,mode=700", "tmpfs", name]
        is_mounted = subprocess.run(mount, capture_output=True).returncode == 0
        try:
            yield Path(name)
        finally:
            if is_mounted:
                subprocess.run(["umount", "--lazy", name], check=True)


def no_space(folder, writers):
    """A full tmpfs (ENOSPC). Where mounting is not permitted, a file size limit on the processes (EFBIG)."""
    print("Lack of space by", "a full tmpfs" if folder.is_mount() else "a file size limit")
    return _filled(folder) if folder.is_mount() else _limited(writers)


@contextmanager
def _filled(folder):
    with tempfile.TemporaryFile(dir=folder, buffering=0) as ballast:

        def fill():
            for _ in range(200):
                ballast.write(bytes(2**20))

        with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
            fill()
        yield


@contextmanager
def _limited(writers):
    def limit(size):
        for pid in writers():
            # Only a process of the same user may do this without a special right.
            with suppress(FileNotFoundError):
                owner = Path(f"/proc/{pid}").stat()
                user = {"user": owner.st_uid, "group": owner.st_gid} if owner.st_uid != os.geteuid() else {}
                subprocess.run(["prlimit", f"--pid={pid}", f"--fsize={size}:"], capture_output=True, **user)

    limit(4096)
    try:
        yield
    finally:
        limit("unlimited")
