"""Redraws an image at a size that suits a screen. Only the pixels carry over: no place, date, camera or comment."""

import io
import math
from contextlib import suppress
from typing import Any

from PIL import Image, ImageCms, ImageOps, ImageSequence

_LONG_SIDE = 2048
# A tall image, such as a whole page, is scrolled. Only its width is limited, so that its text stays legible.
_TALL_WIDTH = 1920
_WIDE_HEIGHT = 1024
# Frames that are redrawn are all in memory at once.
_PIXELS_OF_ALL_FRAMES = 50_000_000
_LONGEST_SIDE = {"jpeg": 65_500, "webp": 16_383}
# A PNG or GIF this light is text or a drawing, which lossy formats smear, or is too small to matter.
_LIGHT_BYTES, _LIGHT_BYTES_PER_PIXEL = 500_000, 0.3
_ORIENTATION = 0x0112
_OPTIONS: dict[str, dict[str, Any]] = {"png": {}, "jpeg": {"quality": 85, "subsampling": 0}, "webp": {"quality": 85}}


def fit(content: bytes) -> tuple[str, bytes]:
    """Return the copy's format and content. It is upright, and as transparent and animated as the original."""
    with Image.open(io.BytesIO(content), formats=["PNG", "JPEG", "GIF", "WEBP"]) as image:
        # A phone's JPEG (MPO) holds further pictures, which are no animation.
        if image.format != "MPO" and getattr(image, "is_animated", False):
            # One that breaks off midway is shown by its first frame.
            with suppress(OSError, EOFError, SyntaxError, ValueError, IndexError, RuntimeError):
                return "webp", _animation(image)
    with Image.open(io.BytesIO(content), formats=["PNG", "JPEG", "GIF", "WEBP"]) as image:
        is_light = len(content) <= max(_LIGHT_BYTES, _LIGHT_BYTES_PER_PIXEL * image.width * image.height)
        picture = _redrawn(image)
        kind = "webp" if picture.has_transparency_data or image.format == "WEBP" else "jpeg"
        if (is_light and image.format in ("PNG", "GIF")) or max(picture.size) > _LONGEST_SIDE[kind]:
            kind = "png"
        return kind, _saved(picture, kind)


def _scale(width: int, height: int) -> float:
    if height > 2 * width:
        return min(1, _TALL_WIDTH / width)
    if width > 2 * height:
        return min(1, _WIDE_HEIGHT / height)
    return min(1, _LONG_SIDE / max(width, height))


def _redrawn(image: Image.Image, most_pixels: float = math.inf) -> Image.Image:
    picture = image
    # Browsers, too, ignore a description that they cannot read.
    with suppress(Exception):
        picture = ImageOps.exif_transpose(image) or image
    if picture.mode.startswith("I"):
        # Sixteen bits of grey, which a plain conversion would clip to white.
        picture = picture.point(lambda level: level / 257).convert("L")
    if picture.has_transparency_data:
        picture = picture.convert("RGBA")
    elif picture.mode not in ("L", "RGB", "CMYK"):
        picture = picture.convert("RGB")
    scale = min(_scale(*picture.size), math.sqrt(most_pixels / (picture.width * picture.height)))
    size = max(1, round(picture.width * scale)), max(1, round(picture.height * scale))
    picture = _in_screen_colours(picture.resize(size, Image.Resampling.LANCZOS), image.info.get("icc_profile"))
    picture.info = {}
    return picture


def _in_screen_colours(picture: Image.Image, profile: bytes | None) -> Image.Image:
    """In sRGB, which browsers assume of an image with no profile."""
    if profile:
        with suppress(ImageCms.PyCMSError):
            mode, srgb = "RGBA" if picture.mode == "RGBA" else "RGB", ImageCms.createProfile("sRGB")
            return ImageCms.profileToProfile(picture, io.BytesIO(profile), srgb, outputMode=mode) or picture
    return picture.convert("RGB") if picture.mode == "CMYK" else picture


def _animation(image: Image.Image) -> bytes:
    # 0 is for ever. A GIF counts its repeats and may leave them out, where the others count their plays.
    plays = image.info.get("loop", 1)
    if image.format == "GIF" and image.info.get("loop"):
        plays += 1
    # An animated PNG may start with a picture for viewers that cannot animate.
    first = int(image.info.get("default_image", False))
    is_turned = image.getexif().get(_ORIENTATION, 1) != 1
    is_redrawn = first or is_turned or _scale(*image.size) < 1 or image.mode.startswith("I")
    share = _PIXELS_OF_ALL_FRAMES / getattr(image, "n_frames", 1)
    frames, durations = [], []
    for frame in ImageSequence.Iterator(image):
        frame.load()
        durations.append(round(frame.info.get("duration", 0)))
        if is_redrawn:
            frames.append(_redrawn(frame, share))
    # Given the original, Pillow holds one frame at a time.
    image.seek(0)
    opening, *rest = frames[first:] or [image]
    # Browsers show a frame of 10 ms or less for 100.
    timing = {"duration": [time if time > 10 else 100 for time in durations[first:]], "loop": min(plays, 65_535)}
    return _saved(opening, "webp", save_all=True, append_images=rest, background=(0, 0, 0, 0), **timing)


def _saved(picture: Image.Image, kind: str, **options: Any) -> bytes:
    file = io.BytesIO()
    picture.save(file, kind, **_OPTIONS[kind], **options)
    return file.getvalue()
