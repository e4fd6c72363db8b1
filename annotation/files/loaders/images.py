from collections.abc import Iterable

from annotation.files.extras import Extras
from annotation.models import Image


def add_images(extras: Iterable[Extras]) -> None:
    for picture in {row.image for row in extras if row.image}:
        if picture.file and not Image.objects.filter(pk=picture.digest).exists():
            content = {"format": picture.format, "content": picture.file.read()}
            Image.objects.get_or_create(pk=picture.digest, defaults=content)


def request_fields(text: str, extras: Extras) -> dict[str, object]:
    """The columns of models.content.Request."""
    return {
        "text": text,
        "conversation": extras.conversation,
        "image_id": extras.image.digest if extras.image else None,
        "image_description": extras.image_description,
    }
