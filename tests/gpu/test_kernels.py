"""Every kernel gives the CPU's bytes on a GPU. There are more rows than teams, so scratch is used again."""

import numpy as np
import pytest

import worldgen as wg
from tests.helpers import assert_same
from tests.renderers.room.helpers import EXTREMES, random_rows
from worldgen.renderers.canvas import Canvas
from worldgen.renderers.canvas.sprites import Sprites
from worldgen.renderers.room import Room
from worldgen.renderers.room.inputs import CLASSIC_COLUMNS, SHAPES
from worldgen.spec.sources import bundled_names
from worldgen.world import engine_of

from .helpers import any_rows, assert_draws_as_the_cpu


def classic_rows(count, shapes=SHAPES[:4], ends=0.2, seed=0):
    rows = any_rows(Room(), CLASSIC_COLUMNS, count, ends, seed)
    return [row | {"shape": shapes[number % len(shapes)]} for number, row in enumerate(rows)]


@pytest.mark.parametrize("size", [(32, 32), (21, 35), (8, 8), (70, 9)])
def test_the_classic_room(gpu, size):
    assert_draws_as_the_cpu(gpu, Room(), classic_rows(24), size, [])


def test_the_room_s_memo_is_filled_on_the_device_and_changes_no_pixel(cuda):
    world = wg.load("shapes3d", size=32, device="cuda").do(scale=1.25, orientation=30)
    data, expected = world.samples(64), wg.load("shapes3d", size=32).do(scale=1.25, orientation=30).samples(64)[:]
    for _ in range(2):
        assert_same(data[:], expected)
    (_, _, first), (_, _, second) = cuda.library.launches
    assert second.counts.sum() < 0.8 * first.counts.sum()


def test_a_moving_light_shares_the_object_s_relief(gpu):
    rows = [{"light_azimuth": 7.0 * row, "shape": SHAPES[row % 3]} for row in range(30)]
    assert_draws_as_the_cpu(gpu, Room(), rows, (24, 32), [])


@pytest.mark.parametrize("size", [(16, 16), (13, 21)])
@pytest.mark.parametrize("layers", [[], ["boxes"], None])
def test_a_batch_with_rows_for_both_of_the_room_s_kernels(gpu, size, layers):
    assert_draws_as_the_cpu(gpu, Room(), classic_rows(14, SHAPES), size, layers)


@pytest.mark.parametrize(
    ("rows", "size"),
    [
        (random_rows(12, 8, framed=True), (32, 32)),
        (random_rows(30, 3, ends=0.5), (17, 21)),
        ([row for rows in EXTREMES.values() for row in rows], (12, 16)),
    ],
    ids=["framed", "anywhere", "extreme"],
)
def test_the_general_room(gpu, rows, size):
    assert_draws_as_the_cpu(gpu, Room(), rows, size)


def with_pictures():
    random = np.random.default_rng(0)
    small, other, large = (
        wg.Picture(random.integers(256, size=(*size, 4), dtype=np.uint8)) for size in [(5, 3), (1, 1), (70, 90)]
    )
    return Canvas().with_assets({"folder": wg.Folder((small, other)), "large": large})


@pytest.mark.parametrize(("ends", "size"), [(0.0, (32, 40)), (0.03, (21, 17)), (0.3, (9, 11))])
def test_the_canvas(gpu, ends, size):
    canvas = with_pictures()
    points = {f"{axis}{number}" for axis in "xy" for number in range(6, 33)}
    own = [name for name in canvas.inputs if name.partition("_")[0] in ("object1", "object2", "object3")]
    names = [name for name in canvas.inputs if not name.startswith("object")]
    names += [name for name in own if name.partition("_")[2] not in points]
    rows = any_rows(canvas, names, 40, ends, seed=1)
    for row in rows:  # Any pivot and parent would take most objects out of the picture.
        row |= {"object1_parent": "none", "object2_parent": "none", "object3_parent": "object1"}
        row |= {f"object{number}_pivot_{axis}": 0.0 for number in (1, 3) for axis in "xy"}
    if not ends:
        rows = [row | {"view_width": 1.0, "view_height": 1.0} for row in rows]
    out = assert_draws_as_the_cpu(gpu, canvas, rows, size)
    assert len(np.unique(out["mask"])) == 4


def test_the_finest_outlines_fit_the_scratch_of_a_canvas_without_points(gpu):
    rows = [{"object1_shape": shape, "object1_width": 1e4, "object1_scale": 100} for shape in ("heart", "blob")]
    assert_draws_as_the_cpu(gpu, Canvas(), rows, (16, 16))


def test_sprites(gpu):
    assert_draws_as_the_cpu(gpu, Sprites(), any_rows(Sprites(), Sprites().inputs, 12, 0.2, seed=2), (19, 33))


@pytest.mark.parametrize("size", [(9, 11), (64, 64)])
def test_pixel_noise_of_any_strength(gpu, size):
    """The CPU adds weak noise without its table."""
    rows = [{"pixel_noise": deviation, "value": 0.5} for deviation in (0.0, 0.002, 0.01, 0.3, 1.0, 0.01)]
    assert_draws_as_the_cpu(gpu, Sprites(), rows, size, [])


def test_boxes_of_more_images_than_there_are_threads(gpu):
    out = assert_draws_as_the_cpu(gpu, Sprites(), any_rows(Sprites(), ["x", "y"], 150, 0.0, seed=3), (16, 16))
    assert out["boxes"][:, 0, 2].all()


@pytest.mark.parametrize("scene", bundled_names())
def test_every_bundled_scene(cuda, scene):
    world = wg.load(scene, size=24)
    if engine_of(world).binding.renderer.name == "mixing":
        with pytest.raises(
            wg.WorldgenError, match=r"cannot draw on cuda: the renderer \w+ has a render that runs only"
        ):
            wg.load(scene, device="cuda")
    else:
        assert_same(wg.load(scene, size=24, device="cuda").samples(3)[:], world.samples(3)[:])
        assert cuda.library.launches
