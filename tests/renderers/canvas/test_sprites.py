import colorsys

import numpy as np
import pytest

import worldgen as wg
from tests.helpers import ROOT
from worldgen.renderers.canvas.sprites import Sprites

SHAPES = ["square", "ellipse", "heart"]
POSES = {
    "shape": {"labels": SHAPES},
    "scale": {"range": [0.1, 2]},
    "rotation": {"range": [-360, 360]},
    "x": {"range": [0, 1]},
    "y": {"range": [0, 1]},
}
COLOURS = {name: {"range": [0, 1]} for name in ("hue", "saturation", "value")}
AREAS = np.array([0.35**2, np.pi * 0.25 * 0.125, 0.18**2 * (2 + np.pi / 2)])


def sprites(factors, size=64, **render):
    return wg.load({"worldgen": 1, "factors": factors, "render": {"renderer": "sprites", "size": size, **render}})


def inside(shape, u, v):
    if shape == "square":
        return np.maximum(abs(u), abs(v)) < 0.175
    if shape == "ellipse":
        return np.hypot(u / 0.25, v / 0.125) < 1
    u, v = abs(u) / 0.18, v / 0.18 + 0.313298  # The centroid, which a test below confirms.
    return (u + abs(v) < 1) | (np.hypot(u - 0.5, v - 0.5) < 0.5**0.5)


def slow(size, shape, scale, rotation, x, y, samples):
    """The share of each pixel's samples that lie in the shape."""
    side = min(size)
    rows, columns = (np.mgrid[: size[0] * samples, : size[1] * samples] + 0.5) / samples
    centre_y, centre_x = 16.5 / 64 * side + np.array([y, x]) * (np.array(size) - 33 / 64 * side)
    point = (columns - centre_x + 1j * (centre_y - rows)) * np.exp(-1j * np.radians(rotation)) / (scale * side)
    return inside(SHAPES[int(shape)], point.real, point.imag).reshape(size[0], samples, -1, samples).mean(axis=(1, 3))


@pytest.mark.parametrize(
    ("size", "count", "samples"), [((64, 64), 18, 12), ((8, 8), 60, 48), ((21, 50), 12, 16), ((300, 9), 9, 16)]
)
def test_agrees_with_the_slow_renderer(size, count, samples):
    batch = sprites(POSES | COLOURS, size, layers=["mask"]).samples(count)[:]
    for image, mask, row in zip(batch["image"], batch["mask"], batch["factors"], strict=True):
        coverage, slack = slow(size, *row[:5], samples), 0.6 / samples + 0.01
        expected = 255 * coverage[..., None] * colorsys.hsv_to_rgb(*row[5:])
        assert np.abs(image - expected).max() < 255 * slack, row
        sure = np.abs(coverage - 0.5) > slack
        np.testing.assert_array_equal(mask[sure], coverage[sure] > 0.5)


@pytest.mark.parametrize("size", [8, 33, 1024])
def test_the_largest_sprites_are_cropped_in_the_corners(size):
    rows = [(shape, 2, rotation, end, end) for shape, rotation in enumerate([45, 90, 0]) for end in (0, 1)]
    samples = max(1, 256 // size)
    images = sprites(POSES, size).render(dict(zip(POSES, np.transpose(rows), strict=True)))
    for image, row in zip(images, rows, strict=True):
        assert np.abs(image[..., 0] / 255 - slow((size, size), *row, samples)).mean() < 0.003, row


@pytest.mark.parametrize("size", [64, 256])
def test_areas_and_centroids_are_the_closed_forms(size):
    batch = wg.load("sprites", size=size).samples(200)[:]
    coverage = batch["image"][..., 0] / 255
    shape, scale, _, x, y = batch["factors"].T
    areas = coverage.sum(axis=(1, 2))
    np.testing.assert_allclose(areas, AREAS[shape.astype(int)] * (scale * size) ** 2, rtol=1e-3)
    for position, axis in (x, 1), (y, 2):
        centroids = coverage.sum(axis=axis) @ (np.arange(size) + 0.5) / areas
        np.testing.assert_allclose(centroids, (16.5 + 31 * position) * size / 64, atol=0.02)


def test_the_grid_is_that_of_dsprites_and_a_level_of_position_is_one_pixel():
    world = wg.load("sprites")
    counts = [len(world.levels[name]) for name in world.factors]
    assert counts == [3, 6, 40, 32, 32]
    levels = world.samples(300)[:]["levels"]
    moved = world.grid()[np.ravel_multi_index(levels.T, counts)]["image"]
    home = world.grid()[np.ravel_multi_index((levels * [1, 1, 1, 0, 0]).T, counts)]["image"]
    for image, start, (*_, x, y) in zip(moved, home, levels, strict=True):
        np.testing.assert_array_equal(image, np.roll(start, (y, x), axis=(0, 1)))


@pytest.mark.parametrize(("shape", "distinct"), [("square", 10), ("ellipse", 20), ("heart", 40)])
def test_only_symmetry_makes_two_rotations_alike(shape, distinct):
    world = wg.load("sprites")
    for scale in world.levels["scale"]:
        images = world.render({"shape": shape, "scale": scale, "rotation": world.levels["rotation"], "x": 0, "y": 1})
        assert len({image.tobytes() for image in images}) == distinct


def test_a_sprite_is_white_unless_the_scene_gives_it_a_hue():
    assert sprites({"x": {"levels": [0.5]}}).grid()[0]["image"][32, 32].tolist() == [255, 255, 255]
    assert sprites({"hue": {"levels": [0.5]}}).grid()[0]["image"][32, 32].tolist() == [0, 255, 255]


def test_pixel_noise_leaves_the_mask_alone():
    clean, noisy = (sprites(POSES, layers=["mask"], inputs={"pixel_noise": s}).samples(5)[:] for s in (0, 0.1))
    assert (clean["image"] != noisy["image"]).mean() > 0.4
    np.testing.assert_array_equal(clean["mask"], noisy["mask"])


def test_an_image_does_not_depend_on_the_one_before():
    data = sprites(POSES, (20, 37)).samples(600)
    np.testing.assert_array_equal(data[:]["image"], data[::-1]["image"][::-1])


def test_the_manual_s_table_of_inputs():
    page = (ROOT / "docs" / "renderers.md").read_text()
    for name, declared in Sprites().inputs.items():
        values = ", ".join(declared.labels) if declared.labels else "{:g} to {:g}".format(*declared.range)
        default = declared.default if declared.labels else f"{declared.default:g}"
        assert f"| `{name}` | {values}{', cyclic' * bool(declared.period)} | {default} |" in page
