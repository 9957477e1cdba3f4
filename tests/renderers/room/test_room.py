import hashlib

import numpy as np
import pytest

import worldgen as wg
from tests.helpers import reference_file, room
from tests.renderers.room import oracle
from tests.renderers.room.helpers import psnr
from worldgen.renderers.kit.vectors import sine_and_cosine

SHAPES = ["cube", "cylinder", "sphere", "capsule"]
EVERYTHING = {
    **{hue: {"range": [0, 1]} for hue in ("floor_hue", "wall_hue", "object_hue")},
    "scale": {"range": [0.1, 2]},
    "shape": {"labels": SHAPES},
    "orientation": {"range": [-360, 360]},
    "light_azimuth": {"range": [-360, 360]},
}


def slow(size, row, samples):
    inputs = dict(zip(EVERYTHING, row, strict=True)) | {"shape": SHAPES[int(row[4])]}
    return oracle.render(size, inputs, samples)["image"]


@pytest.mark.parametrize(
    ("size", "count", "samples", "least"),
    [
        ((64, 64), 8, 13, 40),
        ((17, 45), 8, 21, 37),
        ((50, 23), 8, 21, 37),
        ((8, 8), 32, 55, 27),  # Nearly every pixel is on an edge.
        ((8, 1024), 1, 13, 46),
        ((1024, 8), 1, 13, 46),
    ],
)
def test_agrees_with_the_slow_renderer(size, count, samples, least):
    batch = room(EVERYTHING, size).samples(count)[:]
    for image, row in zip(batch["image"], batch["factors"], strict=True):
        expected = slow(size, row, samples=samples)
        assert psnr(image, expected) > least, row
        assert np.abs(image - expected).max() < 80, row  # No pixel takes a wrong surface.


@pytest.mark.parametrize(("size", "share"), [((250, 300), 0.04), ((1024, 1024), 0.01)])
def test_large_images_are_exact_away_from_edges(size, share):
    row = room(EVERYTHING, size).samples(1, seed=size[0])[0]
    assert (np.abs(row["image"] - slow(size, row["factors"], 1)) > 1).mean() < share


@pytest.mark.parametrize("shape", range(4))
def test_extreme_inputs_and_rays_along_the_axes(shape):
    """An odd width puts a ray exactly along an axis; scale 2 and azimuth 240 bring the shadow nearest the camera."""
    turns = (0, 0), (0, 240), (45, 285), (45, 315), (-90, 150), (180, 90)
    rows = [(0, 0.5, 1, scale, shape, *turn) for scale in (0.1, 2) for turn in turns]
    for size, some in ((32, 32), rows[1::2]), ((33, 33), rows[::2] + rows[7:8]):
        images = room(EVERYTHING, size).render(dict(zip(EVERYTHING, np.transpose(some), strict=True)))
        for image, row in zip(images, some, strict=True):
            assert psnr(image, slow(size, row, 13)) > 34, row


def test_reproduces_real_frames(shapes3d):
    frames = np.load(reference_file("reference/shapes3d_frames.npz"))
    grid, counts, scores = shapes3d.grid(), (10, 10, 10, 8, 4, 15), []
    for frame, own in zip(frames["images"], frames["levels"].tolist(), strict=True):
        others = [[*own[:i], n, *own[i + 1 :]] for i, count in enumerate(counts) for n in range(count) if n != own[i]]
        own_image, *other_images = grid[np.dot([own, *others], (48000, 4800, 480, 60, 15, 1))]["image"]
        scores.append(psnr(frame, own_image))
        assert scores[-1] > max(psnr(frame, image) for image in other_images)
    assert np.mean(scores) > 36


@pytest.mark.parametrize("name", [name for name in EVERYTHING if name != "shape"])
def test_small_steps_of_each_input_show(name):
    start = {"floor_hue": 0.1, "wall_hue": 0.4, "object_hue": 0.7, "scale": 1, "orientation": 5, "light_azimuth": 0}
    steps = start[name] + np.arange(8) * (0.25 if name in ("orientation", "light_azimuth") else 0.004)
    images = room(EVERYTHING).render(start | {"shape": "cube", name: steps})
    assert len({image.tobytes() for image in images}) == 8
    assert min(map(psnr, images, images[1:])) > 33


def test_an_image_does_not_depend_on_the_one_before():
    data = room(EVERYTHING, (20, 37)).samples(600)
    np.testing.assert_array_equal(data[:]["image"], data[::-1]["image"][::-1])


def test_sine_and_cosine():
    import numba

    compiled = numba.njit(lambda degrees: sine_and_cosine(degrees))
    for degrees in np.linspace(-720, 720, 1441):
        assert compiled(degrees) == pytest.approx((np.sin(np.radians(degrees)), np.cos(np.radians(degrees))), abs=1e-14)


# A change to these pixels needs a new renderer version.
PINNED = {"chain": "d7b88f83eb4e1c54", "shapes3d": "1b7a6b92f5fc5ace", "shapes3d-confounded": "68af0eccf553d49f"}


@pytest.mark.parametrize("scene", PINNED)
def test_pinned_pixels(scene):
    assert hashlib.sha256(wg.load(scene).samples(500)[:]["image"]).hexdigest()[:16] == PINNED[scene]
