"""The copies of images that pages show. Each is made once: by a worker, or by a request that comes before it."""

from contextlib import suppress
from time import monotonic

from django.db import DatabaseError

from annotation.models import Image, ScreenImage


def copy_of(digest: str) -> ScreenImage:
    """Return an image's copy, and make it if need be. Raises Image.DoesNotExist."""
    if stored := ScreenImage.objects.filter(pk=digest).exclude(format="").first():
        return stored
    # Imported here to keep Pillow out of web processes.
    from annotation.collection.image_copies import fit

    kind, content = fit(bytes(Image.objects.get(pk=digest).content))
    copy = ScreenImage(digest=digest, format=kind, content=content)
    # It can be shown even if the disk is too full to keep it.
    with suppress(DatabaseError):
        ScreenImage.objects.update_or_create(pk=digest, defaults={"format": kind, "content": content})
    return copy


def make_missing(seconds: float) -> None:
    """Make copies for about this long. An image is tried once, so one that kills a worker does not kill the next."""
    deadline = monotonic() + seconds
    if (orphans := ScreenImage.objects.exclude(pk__in=Image.objects.values("pk"))).exists():
        orphans.delete()
    for digest in Image.objects.exclude(pk__in=ScreenImage.objects.values("pk")).values_list("pk", flat=True):
        if monotonic() > deadline:
            return
        _, is_claimed = ScreenImage.objects.get_or_create(pk=digest)
        if is_claimed:
            copy_of(digest)
