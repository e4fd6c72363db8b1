"""The secret key goes with the data: annotators' links, stored API keys and the record of who took part need it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings

from analysis.common.errors import InputError
from annotation.database.connection import make_home
from casebench_site.backups import archive

_VARIABLE = "CASEBENCH_SECRET_KEY"


def current() -> str | None:
    """Unlike the setting, this makes no key: a new one would pass for the one that the data needs."""
    try:
        return os.environ.get(_VARIABLE) or _stored()
    except OSError as error:
        raise InputError(f"{_file()} cannot be read: {error.strerror}. Run this as the user who serves.") from None


def check_can_adopt(backup: archive.Reader) -> None:
    if backup.key is not None and os.environ.get(_VARIABLE) not in (None, "", backup.key):
        raise InputError(
            f"{_VARIABLE} is not the key of {backup.path}, so annotators' links and stored API keys would stop "
            f"working. On every machine, set it to what this prints, then restore: unzip -p {backup.path} {archive.KEY}"
        )


@contextmanager
def adopting(key: str | None, keep_as: Path) -> Iterator[None]:
    """The key is written first, so that a full disk stops the restore, and takes effect if the block succeeds."""
    if key is None or key == current():
        yield
        return
    make_home()
    with archive.replacing(_file()) as file:
        file.write(key.encode())
        file.flush()
        if (previous := _stored()) is not None:
            with archive.replacing(keep_as) as kept:
                kept.write(previous.encode())
        try:
            yield
        except BaseException:
            keep_as.unlink(missing_ok=True)
            raise


def notes(key: str | None) -> list[str]:
    """What is left for the user to do after a restore."""
    if key is None:
        return [f"The backup holds no secret key. If its installation had one, set {_VARIABLE} to it before you serve."]
    if os.environ.get("DATABASE_URL") and not os.environ.get(_VARIABLE):
        return [f"The secret key is in {_file()}. Any other machine needs it as {_VARIABLE}."]
    return []


def _stored() -> str | None:
    return _file().read_text().strip() if _file().exists() else None


def _file() -> Path:
    return Path(settings.CASEBENCH_HOME) / "secret_key"
