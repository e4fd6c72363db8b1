"""Paths to files that are held in memory: an upload, or the contents of a zip.

Every path made from one of these is held too, so a name inside such a file can never reach the disk.
"""

import errno
import os
import posixpath
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PosixPath, PurePosixPath
from typing import Any, ClassVar, NamedTuple, NoReturn, Self

from annotation.files.expansion import upload_limits


class HeldFile(NamedTuple):
    size: int
    read: Callable[[], bytes]


class HeldPath(PosixPath):
    files: ClassVar[dict[str, HeldFile]] = {}
    uploaded: ClassVar[bool] = True

    def _file(self) -> HeldFile:
        if not self.is_file():
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
        return self.files[posixpath.normpath(str(self))]

    def is_file(self, **_: Any) -> bool:
        return posixpath.normpath(str(self)) in self.files

    def is_dir(self, **_: Any) -> bool:
        start = f"{self}/"
        return any(name.startswith(start) for name in self.files)

    def exists(self, **_: Any) -> bool:
        return self.is_file() or self.is_dir()

    def stat(self, **_: Any) -> os.stat_result:
        return os.stat_result((0, 0, 0, 0, 0, 0, self._file().size, 0, 0, 0))

    def read_bytes(self) -> bytes:
        return self._file().read()

    def resolve(self, strict: bool = False) -> Self:
        return self

    def glob(self, pattern: str, **_: Any) -> Any:
        start, depth = f"{self}/", pattern.count("/")
        inside = (name.removeprefix(start) for name in self.files if name.startswith(start))
        return (self / name for name in inside if name.count("/") == depth and PurePosixPath(name).match(pattern))

    def open(self, *_: Any, **__: Any) -> NoReturn:
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))


@contextmanager
def holding(files: Mapping[str, HeldFile], *, uploaded: bool) -> Iterator[type[HeldPath]]:
    # The files belong to a class of their own, because that is all that `parent` and `/` pass on.
    kind: type[HeldPath] = type("HeldPath", (HeldPath,), {"files": dict(files), "uploaded": uploaded})
    try:
        yield kind
    finally:
        kind.files.clear()


@contextmanager
def upload(name: str, content: bytes) -> Iterator[Path]:
    """`name` has no folder in it."""
    with holding({name: HeldFile(len(content), lambda: content)}, uploaded=True) as kind, upload_limits():
        yield kind(name)


def is_uploaded(path: Path) -> bool:
    return isinstance(path, HeldPath) and path.uploaded
