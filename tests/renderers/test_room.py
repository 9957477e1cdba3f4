import hashlib
import os

import numpy as np
import pytest

import worldgen as wg
from tests.helpers import python, reference_file, room
from tests.renderers import oracle
from worldgen.renderers.geometry import sine_and_cosine

SHAPES = ["cube", "cylinder", "sphere", "capsule"]
EVERYTHING = {
    **{hue: {"range": [0, 1]} for hue in ("floor_hue", "wall_hue", "object_hue")},
    "scale": {"range": [0.1, 2]},
    "shape": {"labels": SHAPES},
    "orientation": {"range": [-360, 360]},
    "light_azimuth": {"range": [-360, 360]},
}


def psnr(a, b):
    return 10 * np.log10(255**2 / np.square(a.astype(float) - b).mean())


def slow(size, row, **options):
    return oracle.render(size, dict(zip(EVERYTHING, row, strict=True)) | {"shape": SHAPES[int(row[4])]}, **options)[
        "image"
    ]


@pytest.mark.parametrize(
    ("size", "count", "samples", "least"),
    [
        ((64, 64), 24, 8, 40),
        ((17, 45), 16, 8, 37),
        ((50, 23), 16, 8, 37),
        ((8, 8), 60, 16, 27),  # Nearly every pixel is on an edge.
        ((8, 1024), 4, 6, 46),
        ((1024, 8), 4, 6, 46),
        ((250, 300), 4, 3, 41),
    ],
)
def test_agrees_with_the_slow_renderer(size, count, samples, least):
    batch = room(EVERYTHING, size).samples(count)[:]
    for image, row in zip(batch["image"], batch["factors"], strict=True):
        expected = slow(size, row, samples=samples)
        assert psnr(image, expected) > least, row
        assert np.abs(image - expected).max() < 80, row  # No pixel takes a wrong surface.


def test_largest_size_is_exact_away_from_edges():
    batch = room(EVERYTHING, 1024).samples(2, seed=3)[:]
    for image, row in zip(batch["image"], batch["factors"], strict=True):
        assert (np.abs(image - slow((1024, 1024), row, samples=1)) > 1).mean() < 0.01


@pytest.mark.parametrize("shape", range(4))
def test_extreme_inputs_and_rays_along_the_axes(shape):
    """An odd width puts a ray exactly along an axis; scale 2 and azimuth 240 bring the shadow nearest the camera."""
    rows = [(0, 0.5, 1, s, shape, o, o + a) for s in (0.1, 2) for o in (0, 45, -90, 180) for a in (0, 240, 270)]
    for size in (32, 32), (33, 33):
        images = room(EVERYTHING, size).render(dict(zip(EVERYTHING, np.clip(rows, -360, 360).T, strict=True)))
        for image, row in zip(images, np.clip(rows, -360, 360), strict=True):
            assert psnr(image, slow(size, row)) > 34, row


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


def test_a_generic_cpu_gives_the_same_pixels_and_the_first_run_says_that_it_compiles(tmp_path):
    program = (
        "import hashlib, worldgen\n"
        "print(hashlib.sha256(worldgen.load('shapes3d-confounded').samples(500)[:]['image']).hexdigest()[:16])"
    )
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_CACHE_DIR": str(tmp_path)}
    first, second = (python("-c", program, env=environment) for _ in range(2))
    assert first.stdout.strip() == second.stdout.strip() == PINNED["shapes3d-confounded"]
    assert "compiling the room renderer" in first.stderr
    assert second.stderr == ""
