import hashlib
import io

import numpy as np
import pytest
from django.test import Client
from PIL import ExifTags, Image, ImageCms, ImageDraw, ImageSequence, PngImagePlugin

from analysis.common import limits
from analysis.common.errors import InputError
from annotation import models
from annotation.collection import image_copies
from annotation.files.inputs.input_file import InputFile
from annotation.studies import jobs, study_file

pytestmark = pytest.mark.django_db
RED, BLUE = (255, 0, 0), (0, 0, 255)
PRIVATE = "home of the photographer"


def saved(picture, kind, **options):
    file = io.BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


def store(content):
    """As the release stored them: the original alone."""
    kind = Image.open(io.BytesIO(content)).format.lower()
    return models.Image.objects.create(digest=hashlib.sha256(content).hexdigest(), format=kind, content=content)


def fetched(content):
    response = Client().get(f"/images/{store(content).pk}")
    assert response["Content-Type"] == Image.open(io.BytesIO(response.content)).get_format_mimetype()
    return response.content


def shown(content):
    return Image.open(io.BytesIO(fetched(content)))


def halves(size, left=RED, right=BLUE, mode="RGB"):
    picture = Image.new(mode, size, right)
    picture.paste(left, (0, 0, size[0] // 2, size[1]))
    return picture


def noise(width, height, channels):
    return Image.fromarray(np.random.default_rng(0).integers(100, 140, (height, width, channels), dtype=np.uint8))


def colour(picture, x, y):
    return pytest.approx(picture.convert("RGBA").getpixel((x, y)), abs=8)


def test_a_large_photograph_is_served_small_and_its_original_is_kept():
    original = saved(noise(4000, 3000, 3), "jpeg", quality=95)
    copy = fetched(original)
    assert (len(original) > 5e6, len(copy) < 1e6, Image.open(io.BytesIO(copy)).size) == (True, True, (2048, 1536))
    assert bytes(models.Image.objects.get().content) == original


@pytest.mark.parametrize("kind", ["jpeg", "png", "webp", "mpo"])
def test_a_phones_picture_is_upright_and_says_nothing_of_its_maker(kind):
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    # In the Exif standard, 6 puts the stored picture's left edge at the top.
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Artist] = 6, PRIVATE
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSMapDatum: PRIVATE}
    text.add_text("Comment", PRIVATE)
    second = {"save_all": True, "append_images": [halves((60, 40))]} if kind == "mpo" else {}
    notes = {"exif": exif, "xmp": PRIVATE.encode(), "comment": PRIVATE, "pnginfo": text}
    copy = fetched(saved(halves((60, 40)), kind, **notes, **second))
    picture = Image.open(io.BytesIO(copy))
    assert (picture.size, colour(picture, 20, 5), colour(picture, 20, 55)) == ((40, 60), (*RED, 255), (*BLUE, 255))
    assert (PRIVATE.encode() in copy, dict(picture.getexif()), getattr(picture, "n_frames", 1)) == (False, {}, 1)


@pytest.mark.parametrize(
    ("kind", "size"), [("png", (2100, 1100)), ("png", (40, 30)), ("gif", (40, 30)), ("webp", (40, 30))]
)
def test_transparency_stays(kind, size):
    picture = shown(saved(halves(size, (0, 0, 0, 0), (*BLUE, 255), "RGBA"), kind)).convert("RGBA")
    assert (picture.getpixel((2, 2))[3], colour(picture, picture.width - 2, 2)) == (0, (*BLUE, 255))


def test_a_heavy_transparent_picture_gets_lighter():
    original = saved(noise(600, 500, 4), "png")
    copy = fetched(original)
    assert len(copy) < len(original) / 2
    assert Image.open(io.BytesIO(copy)).getchannel("A").tobytes() == noise(600, 500, 4).getchannel("A").tobytes()


def test_a_tall_screenshot_keeps_every_pixel():
    page = Image.new("L", (800, 17_000), "white")
    for top in range(0, page.height, 500):
        ImageDraw.Draw(page).text((10, top), "Small print that must stay legible.")
    assert shown(saved(page, "png")).tobytes() == page.tobytes()


@pytest.mark.parametrize(
    ("kind", "size", "loop", "plays"),
    [
        ("gif", (40, 30), {}, 1),
        ("gif", (2100, 1100), {"loop": 0}, 0),
        ("webp", (40, 30), {"loop": 3}, 3),
        ("png", (40, 30), {"loop": 0}, 0),
    ],
)
def test_an_animation_keeps_its_frames_and_their_pace(kind, size, loop, plays):
    first, second = halves(size), halves(size, BLUE, RED)
    notes = {"comment": PRIVATE, "xmp": PRIVATE.encode()}
    copy = fetched(saved(first, kind, save_all=True, append_images=[second], duration=[50, 700], **loop, **notes))
    picture = Image.open(io.BytesIO(copy))
    frames = [(colour(frame, 2, 2), frame.info["duration"]) for frame in ImageSequence.Iterator(picture)]
    assert frames == [((*RED, 255), 50), ((*BLUE, 255), 700)]
    assert (picture.width, picture.info["loop"], PRIVATE.encode() in copy) == (min(size[0], 2048), plays, False)


def test_an_animation_too_long_to_copy_is_refused_when_it_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ANIMATION_PIXELS", 199)
    halves((10, 10)).save(tmp_path / "long.gif", save_all=True, append_images=[halves((10, 10), BLUE, RED)])
    (tmp_path / "tasks.csv").write_text("query_id,query,condition,show.image\nq,What moves?,only,long.gif\n")
    (tmp_path / "study.yaml").write_text("slug: s\ntitle: S\ntasks: tasks.csv\njudgments_per_task: 1\n")
    with pytest.raises(InputError, match="pixels in all its frames"):
        study_file.read(InputFile(tmp_path / "study.yaml"))


def test_an_animation_that_breaks_off_still_shows():
    whole = saved(halves((90, 90)), "gif", save_all=True, append_images=[noise(90, 90, 3)])
    assert colour(shown(whole[:-500]), 2, 2) == (*RED, 255)


@pytest.mark.parametrize(
    ("picture", "kind", "options", "expected"),
    [
        (Image.new("I;16", (8, 8), 0x8080), "png", {}, (128, 128, 128)),
        (
            Image.new("I;16", (8, 8), 0x8080),
            "png",
            {"save_all": True, "append_images": [Image.new("I;16", (8, 8), 0x2020)]},
            (128, 128, 128),
        ),
        (Image.new("CMYK", (8, 8), (0, 255, 255, 0)), "jpeg", {}, RED),
        (Image.new("1", (8, 8), 1), "png", {}, (255, 255, 255)),
        (Image.new("RGB", (8, 8), RED), "jpeg", {"icc_profile": b"broken", "exif": b"Exif\0\0broken"}, RED),
        (
            Image.new("RGB", (8, 8), RED),
            "png",
            {"icc_profile": ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()},
            RED,
        ),
    ],
)
def test_unusual_images_keep_their_colour(picture, kind, options, expected):
    assert colour(shown(saved(picture, kind, **options)), 4, 4) == (*expected, 255)


def test_a_worker_makes_the_copy_so_that_no_request_has_to(monkeypatch):
    early, late = (store(saved(halves((side, side)), "png")) for side in (8, 10))
    first = Client().get(f"/images/{early.pk}").content
    jobs.make_screen_images()
    monkeypatch.setattr(image_copies, "fit", lambda _: pytest.fail("made again"))
    assert Client().get(f"/images/{early.pk}").content == first
    assert Image.open(io.BytesIO(Client().get(f"/images/{late.pk}").content)).size == (10, 10)
    assert Client().get(f"/images/{'0' * 64}").status_code == 404


def test_an_image_that_ends_a_workers_job_is_not_tried_again_and_is_still_served(monkeypatch):
    image = store(saved(halves((8, 8)), "png"))
    with monkeypatch.context() as broken:
        broken.setattr(image_copies, "fit", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            jobs.make_screen_images()
        jobs.make_screen_images()
    assert Client().get(f"/images/{image.pk}").content == bytes(image.content)
