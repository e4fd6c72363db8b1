"""A file to read, wherever its bytes are: on the disk, in an upload, or in a zip."""

import errno
import os
import posixpath
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import NamedTuple, Self

from analysis.common import limits
from analysis.common.errors import InputError
from analysis.common.vocabulary import listing

_DEEPEST_FOLDER = 20


class Content(NamedTuple):
    """The bytes of a file that is not on the disk. A zip's are unpacked only when they are read."""

    size: int
    read: Callable[[], bytes]

    @classmethod
    def of(cls, raw: bytes) -> Self:
        return cls(len(raw), lambda: raw)


@dataclass(frozen=True)
class InputFile:
    """A file's name and the way to its bytes. It may also name a folder, or something that is not there.

    `InputFile(path)` is on the disk. A file that is found from an upload or a zip is looked for only among their
    `contents`, so a name written inside one can never reach the disk.
    """

    path: PurePath
    # Every file of the upload or zip, by its path. None on the disk.
    contents: Mapping[str, Content] | None = field(default=None, compare=False, repr=False)
    # Whether it came through a browser or the API, where the limits are lower.
    uploaded: bool = False
    # The bytes that each packed file of this upload has expanded to, since they share one limit.
    unpacked: dict[str, int] = field(default_factory=dict, compare=False, repr=False)

    def __str__(self) -> str:
        return str(self.path)

    def read(self) -> bytes:
        try:
            if self.size() > limits.FILE_BYTES:
                raise InputError(f"{self} is over the limit of 2 GB per file. Split it.")
            return Path(self.path).read_bytes() if self.contents is None else self._content().read()
        except OSError as error:
            raise InputError(f"{self} cannot be read: {error.strerror}. Check the path.") from None

    def size(self) -> int:
        return Path(self.path).stat().st_size if self.contents is None else self._content().size

    def is_file(self) -> bool:
        return Path(self.path).is_file() if self.contents is None else self._key in self.contents

    def is_folder(self) -> bool:
        return Path(self.path).is_dir() if self.contents is None else bool(self.files())

    def is_outside_upload(self) -> bool:
        return self.uploaded and (self.path.is_absolute() or self._key.split("/")[0] == "..")

    def folder(self) -> Self:
        return replace(self, path=self.path.parent)

    def child(self, name: str | PurePath) -> Self:
        """Returns what this folder has by that name, such as `judgments.csv` or `images/cat.png`."""
        return replace(self, path=self.path / name)

    def beside(self, name: str) -> Self:
        """Returns the file that this one means by that name: it is looked for from this file's folder."""
        return self.folder().child(name)

    def files(self) -> list[Self]:
        """Returns every file in this folder of an upload or zip, at any depth."""
        return [replace(self, path=path) for path in map(PurePath, self.contents or ()) if self._holds(path)]

    def matching(self, pattern: str) -> list[Self]:
        """Returns what this folder has that fits a pattern such as `*/*.json`."""
        if self.contents is None:
            return [replace(self, path=path) for path in Path(self.path).glob(pattern)]
        depth = len(PurePath(self._key, pattern).parts)
        return [file for file in self.files() if len(file.path.parts) == depth and file.path.match(pattern)]

    @property
    def _key(self) -> str:
        return posixpath.normpath(self.path)

    def _holds(self, path: PurePath) -> bool:
        return PurePath(self._key) in path.parents

    def _content(self) -> Content:
        if not self.contents or self._key not in self.contents:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
        return self.contents[self._key]


def upload(name: str, raw: bytes) -> InputFile:
    """Returns one uploaded file, with nothing beside it. `name` has no folder in it."""
    return InputFile(PurePath(name), {name: Content.of(raw)}, uploaded=True)


def upload_folder(files: Iterable[tuple[str, Content]]) -> InputFile:
    """Returns the folder that holds these uploaded files. Refuses a name that leads out of it, or comes twice."""
    contents: dict[str, Content] = {}
    for name, content in files:
        path = PurePath(name.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts or len(path.parts) > _DEEPEST_FOLDER:
            raise InputError(
                f"The upload holds '{listing([name])}', which leads outside it. Pack the study's own folder."
            )
        if not path.parts or "\0" in name or str(path) in contents:
            raise InputError(f"The name '{listing([name])}' comes twice in the upload, or cannot be a file's.")
        contents[str(path)] = content
    return InputFile(PurePath(), contents, uploaded=True)
