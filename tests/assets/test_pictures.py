import numpy as np
import pytest
from PIL import Image

from tests.assets.helpers import PIXELS
from worldgen.assets.reading import read_asset

GREY = np.uint8([[0, 100, 255]])


def saved(path, image, **options):
    image.save(path, **options)
    return read_asset(path).pixels


@pytest.mark.parametrize("name", ["a.png", "A.PNG", "a.tiff", "a.tga", "a.webp"])
def test_colour_and_opacity_are_kept(name, tmp_path):
    pixels = saved(tmp_path / name, Image.fromarray(PIXELS), lossless=True)
    np.testing.assert_array_equal(pixels, PIXELS, strict=True)


@pytest.mark.parametrize(
    ("name", "image"),
    [
        ("a.png", Image.fromarray(GREY)),
        ("a.png", Image.fromarray(GREY).convert("LA")),
        ("a.gif", Image.fromarray(GREY).convert("P")),
        ("a.png", Image.fromarray(GREY * np.uint16(257))),
        ("a.pgm", Image.fromarray(GREY * np.uint16(257))),
        ("a.tif", Image.fromarray(GREY / np.float32(255))),
        ("a.tif", Image.fromarray(GREY).convert("CMYK")),
    ],
)
def test_every_kind_of_grey_is_the_same(name, image, tmp_path):
    assert saved(tmp_path / name, image).tolist() == [[[0, 0, 0, 255], [100, 100, 100, 255], [255] * 4]]


def test_a_palette_s_transparent_entry(tmp_path):
    assert saved(tmp_path / "a.png", Image.fromarray(GREY).convert("P"), transparency=100)[0, 1, 3] == 0


def test_a_cmyk_jpeg_is_not_inverted(tmp_path):
    pixels = saved(tmp_path / "a.jpg", Image.new("RGB", (8, 8), (200, 50, 0)).convert("CMYK"), quality=100)
    np.testing.assert_allclose(pixels[0, 0], [200, 50, 0, 255], atol=2)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.jpg"])
def test_a_photograph_is_turned_upright(name, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # To be shown a quarter turn clockwise.
    stored = saved(tmp_path / name, image := Image.fromarray(PIXELS[..., :3]))
    np.testing.assert_array_equal(saved(tmp_path / name, image, exif=exif), np.rot90(stored, -1))
