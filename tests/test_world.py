import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import worldgen as wg
from tests.helpers import assert_same, room

ROW = {"floor_hue": 0.1, "wall_hue": 0.5, "object_hue": 0.8, "scale": 1.25, "shape": "sphere", "orientation": 0}


def test_batch_keys(shapes3d, confounded):
    assert {key: (values.dtype.name, values.shape) for key, values in confounded.samples(9)[:5].items()} == {
        "image": ("uint8", (5, 16, 16, 3)),
        "factors": ("float64", (5, 6)),
        "levels": ("int64", (5, 6)),
        "confounders": ("float64", (5, 2)),
        "noise": ("float64", (5, 1)),
        "exogenous": ("int64", (5, 10)),
        "intervened": ("bool", (5, 9)),
        "index": ("int64", (5,)),
    }
    assert list(shapes3d.samples(1)[0]) == ["image", "factors", "levels", "exogenous", "intervened", "index"]
    assert (confounded.confounders, confounded.noise) == (("palette", "habitat"), ("light_azimuth",))
    assert wg.load("chain").samples(3)[:]["levels"][:, 2].tolist() == [-1, -1, -1]


def test_the_grid_is_in_the_order_of_3d_shapes(shapes3d):
    grid = shapes3d.grid()
    rows = np.append(np.random.default_rng(0).integers(480_000, size=300), [0, 479_999])
    batch = grid[rows]
    assert len(grid) == 480_000
    np.testing.assert_array_equal(batch["levels"] @ (48000, 4800, 480, 60, 15, 1), rows)
    np.testing.assert_allclose(
        batch["factors"], batch["levels"] * (0.1, 0.1, 0.1, 1 / 14, 1, 30 / 7) + (0, 0, 0, 0.75, 0, -30), atol=1e-12
    )


def test_a_grid_sets_the_factors_and_draws_the_rest(confounded):
    batch, other = confounded.grid()[:50], confounded.grid(seed=1)[:50]
    assert batch["intervened"].tolist() == [[True] * 6 + [False] * 3] * 50
    assert not confounded.samples(50)[:]["intervened"].any()
    np.testing.assert_array_equal(batch["factors"], other["factors"])
    assert len(np.unique([batch["noise"], other["noise"], confounded.samples(50)[:]["noise"]])) == 150


def test_a_row_depends_on_the_seed_but_not_on_n(confounded):
    assert_same(confounded.samples(10**18)[:20], confounded.samples(20, seed=0)[:])
    assert not np.isin(confounded.samples(99, seed=1)[:]["exogenous"], confounded.samples(99)[:]["exogenous"]).any()


def test_threads_change_nothing():
    expected = wg.load("shapes3d-confounded", threads=1).samples(700)[:]
    data = wg.load("shapes3d-confounded", threads=5).samples(700)
    with ThreadPoolExecutor(3) as pool:
        for batch in pool.map(lambda _: data[:], range(3)):
            assert_same(batch, expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda world: world.samples(0), "n must be"),
        (lambda world: world.samples(1e3), "n must be"),
        (lambda world: world.samples(5, seed=-1), "seed must be"),
        (lambda world: world.samples(5, seed=None), "seed must be"),
        (lambda world: world.samples(10**12)[:], "read them in parts"),
        (lambda world: world.samples(10**12)[range(10**11)], "read them in parts"),
        (lambda _: wg.load("chain").grid(), "these have a range: scale"),
        (lambda _: wg.load("chain", size=(64, 2000)), "from 8 to 1024"),
        (lambda _: wg.load("chain", threads=0), "threads must be"),
    ],
)
def test_arguments_are_checked_at_the_call(shapes3d, call, message):
    with pytest.raises(wg.WorldgenError, match=message):
        call(shapes3d)


def test_worlds_are_immutable_and_can_be_pickled(confounded):
    with pytest.raises(AttributeError):
        confounded.factors = ()
    data = confounded.samples(9)
    assert_same(pickle.loads(pickle.dumps(data))[:], data[:])


@pytest.mark.parametrize("scene", ["shapes3d", "chain"])
def test_render_gives_the_images_of_a_batch_s_factors(scene):
    world = wg.load(scene)
    batch = world.samples(40)[:]
    np.testing.assert_array_equal(
        world.render(dict(zip(world.factors, batch["factors"].T, strict=True))), batch["image"]
    )


def test_render_takes_labels_by_text_or_position_and_levels_in_float32(shapes3d):
    expected = shapes3d.render(ROW | {"shape": ["sphere", "cube"], "scale": 23 / 28})
    for shape in [2, 0], ["sphere", 0], np.array(["sphere", "cube"]):
        np.testing.assert_array_equal(shapes3d.render(ROW | {"shape": shape, "scale": np.float32(23 / 28)}), expected)


def test_render_does_not_snap_to_levels(shapes3d):
    free = room(
        {name: {"range": [0.1, 1.25]} for name in ["scale"]}, inputs={k: v for k, v in ROW.items() if k != "scale"}
    )
    np.testing.assert_array_equal(shapes3d.render(ROW | {"scale": 1.0}), free.render({"scale": 1.0}))


def test_render_centres_noise_that_is_left_out_and_seeds_pixel_noise(confounded):
    np.testing.assert_array_equal(confounded.render(ROW), confounded.render(ROW | {"light_azimuth": 0}))
    assert (confounded.render(ROW) != confounded.render(ROW, seed=1)).mean() > 0.3


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (ROW | {"scael": 1}, "did you mean 'scale'"),
        (ROW | {"shape": "cone"}, "unknown label 'cone'"),
        (ROW | {"shape": 4}, "outside the domain"),
        (ROW | {"shape": 0.5}, "outside the domain"),
        (ROW | {"scale": [1, 7]}, "scale: 7 is outside the domain"),
        (ROW | {"floor_hue": 120}, "outside the domain"),
        (ROW | {"scale": float("nan")}, "outside the domain"),
        (ROW | {"scale": "big"}, "expected a value"),
        (ROW | {"scale": [[1]]}, "flat list"),
        (ROW | {"scale": [1, 1], "shape": [0]}, "lengths differ"),
        ({"scale": 1}, "no values were given for floor_hue"),
    ],
)
def test_render_refuses(shapes3d, values, message):
    with pytest.raises(wg.WorldgenError, match=message):
        shapes3d.render(values)


def test_render_takes_the_median_of_a_mechanism_and_keeps_to_an_arc():
    noise = {"light_azimuth": {"range": [0, 360], "period": 360, "is": "normal(orientation, 5)"}}
    world = room({"orientation": {"range": [-30, 30], "period": 360}}, noise=noise)
    expected = world.render({"orientation": [-10, 20], "light_azimuth": [350, 20]})
    np.testing.assert_array_equal(world.render({"orientation": [350, 20]}), expected)
    with pytest.raises(wg.WorldgenError, match="170 is outside the domain"):
        world.render({"orientation": 170})


def test_render_gives_layers():
    world = wg.load({"worldgen": 1, "factors": {"scale": {"range": [1, 1.2]}}, "render": {"layers": ["mask", "depth"]}})
    batch = world.samples(3)[:]
    drawn = world.render({"scale": batch["factors"][:, 0]}, layers=["depth", "mask"])
    assert_same(drawn, {key: batch[key] for key in ("image", "mask", "depth")})
    assert list(world.render({"scale": 1}, layers="normal")) == ["image", "normal"]
    for layers, message in (["msk"], "did you mean 'mask'"), (True, "names of a renderer's outputs"):
        with pytest.raises(wg.WorldgenError, match=message):
            world.render({"scale": 1}, layers=layers)
