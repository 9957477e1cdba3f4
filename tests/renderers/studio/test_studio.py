import pickle

import numpy as np
import pytest
from scipy import stats

import worldgen as wg
from tests.helpers import facts, python
from worldgen.renderers.studio import Studio
from worldgen.renderers.studio.drawing import kernel

from .helpers import ASSETS, LAYERS, blotches, draw, psnr, random_scene, torus
from .oracle import linear, shown


def wild_rows(count, seed):
    """Every input is set: usually near its default, and sometimes at an end of its range."""
    studio, random, columns = Studio().with_assets(ASSETS), np.random.default_rng(seed), {}
    for name, declared in studio.inputs.items():
        if declared.labels:
            columns[name] = random.integers(len(declared.labels), size=count)
            columns[name] *= random.random(count) < (0.1 if name.endswith("_parent") else 1)
        else:
            near = np.clip(
                declared.default + random.normal(size=count) * (90 if declared.period == 360 else 1), *declared.range
            )
            kinds = [near, declared.default, 0 if declared.range[0] <= 0 else 1, *declared.range]
            columns[name] = np.choose(random.choice(5, count, p=[0.55, 0.2, 0.15, 0.05, 0.05]), kinds).astype(float)
    return studio, columns


def rendered(studio, columns, rows, size=(19, 37)):
    out = {
        key: np.zeros((len(rows), *(size if each.per_pixel else ()), *each.shape), each.dtype)
        for key, each in studio.outputs.items()
    }
    inputs = {name: column[rows] for name, column in columns.items()} | {"<has_next>": np.zeros(len(rows), bool)}
    studio.render(inputs, rows.astype(np.uint64), out)
    return out


def test_a_row_depends_on_no_row_before_it_whatever_its_inputs():
    """The kernel's scratch lives on between rows and between calls."""
    studio, columns = wild_rows(150, 0)
    order = np.random.default_rng(1).permutation(150)
    first, shuffled = rendered(studio, columns, np.arange(150)), rendered(studio, columns, order)
    kernel._plan.cache_clear()
    alone = rendered(studio, columns, order[-1:])
    for key, rows in first.items():
        assert np.isfinite(rows).all()
        assert rows[order].tobytes() == shuffled[key].tobytes(), key
        assert rows[order[-1:]].tobytes() == alone[key].tobytes(), key
    assert len(np.unique(first["mask"])) == 17


def test_layers_change_no_pixel_and_need_no_other_layer():
    inputs = random_scene(4, ["metal", "rubber"])
    everything = draw(inputs, ASSETS)
    for layers in [], *([layer] for layer in LAYERS):
        for key, array in draw(inputs, ASSETS, layers=layers).items():
            assert np.array_equal(array, everything[key])


@pytest.mark.parametrize("size", [(8, 8), (9, 15), (64, 17), (8, 1024), (250, 250)])
def test_every_size_shows_the_same_scene(size):
    inputs = {"object1_shape": "teapot", "object1_scale": 2, "object1_hue": 0.1, "ground_value": 0.4, "camera_fov": 60}
    factor = 1024 // max(size)
    image = draw(inputs, size=list(size))["image"]
    large = draw(inputs, size=[side * factor for side in size])["image"]
    assert image.shape == (*size, 3)
    assert psnr(image, shown(linear(large).reshape(size[0], factor, size[1], factor, 3).mean((1, 3)))) > (
        25 if size[1] < 16 else 31
    )


def test_things_exist_if_the_scene_sets_them():
    assert draw({})["mask"].max() == 1
    third = draw({"object3_x": 0, "lamp2_power": 0})
    assert set(np.unique(third["mask"])) == {0, 3}
    assert third["boxes"].any(axis=1).tolist() == [False, False, True]
    assert not third["image"].any()


@pytest.mark.parametrize(("shape", "turn"), [("sphere", 37), ("cylinder", 37), ("cube", 90)])
def test_a_turn_that_leaves_a_solid_as_it_was_changes_no_pixel(shape, turn):
    inputs = {"object1_shape": shape, "object1_material": "metal", "object1_rounding": 0.2, "lamp1_size": 10}
    a, b = (draw(inputs | {"object1_rotation_z": angle})["image"] for angle in (10, 10 + turn))
    assert np.array_equal(a, b)


def test_a_hue_is_saturated_unless_the_scene_says_otherwise():
    plain = {"bounce": 0, "ground_present": 0}
    assert np.array_equal(
        draw(plain | {"object1_hue": 2 / 3})["image"], draw(plain | {"object1_red": 0, "object1_green": 0})["image"]
    )
    assert np.array_equal(draw(plain | {"object1_hue": 0.3, "object1_saturation": 0})["image"], draw(plain)["image"])


@pytest.mark.parametrize("name", ["teapot", "sphere"])
def test_a_mesh_replaces_the_shape_of_its_name(name):
    own = draw({"object1_shape": "own"}, {"own": torus()})["image"]
    assert np.array_equal(draw({"object1_shape": name}, {name: torus()})["image"], own)
    assert not np.array_equal(draw({"object1_shape": name})["image"], own)


def test_other_assets_and_other_rows_meshes_change_no_pixel():
    inputs = {"object1_shape": "cow", "object1_texture": "blotches"}
    assert np.array_equal(draw(inputs, ASSETS)["image"], draw(inputs, {"blotches": ASSETS["blotches"]})["image"])
    rows = wg.load("causal3dident", size=32).samples(20)[:]["image"]
    assert np.array_equal(wg.load("causal3dident", size=32).samples(20)[7]["image"], rows[7])


@pytest.mark.parametrize(("name", "message"), [("cow", "cannot be a picture"), ("none", "no picture")])
def test_a_picture_cannot_take_a_name_that_means_something_else(name, message):
    with pytest.raises(wg.WorldgenError, match=message):
        Studio().with_assets({name: blotches(0)})


def test_a_picture_is_no_shape():
    with pytest.raises(wg.SpecError, match="blotches"):
        draw({"object1_shape": "blotches"}, ASSETS)


def test_a_pickle_carries_the_assets_but_nothing_prepared():
    world = wg.load("causal3dident", size=32, renderer=Studio().with_assets({"cow": torus()}))
    before = len(pickle.dumps(world))
    rows = world.samples(30)[:]["image"]
    assert len(pickle.dumps(world)) < before + 10_000
    assert np.array_equal(pickle.loads(pickle.dumps(world)).samples(30)[:]["image"], rows)


def test_loading_a_scene_imports_no_kernel():
    program = "import sys, worldgen as wg; wg.load('chain'); print('studio' in str(sys.modules.keys()))"
    assert python("-c", program).stdout.strip() == "False"
    program = "import sys, worldgen as wg; wg.load('clevr'), wg.load('causal3dident'); print('numba' in sys.modules)"
    assert python("-c", program).stdout.strip() == "False"


@pytest.mark.parametrize(
    ("shape", "angles", "side", "hue"),
    [
        ("teapot", (-1, 1, 1), 0, lambda mean: 0),
        ("hare", (1, -1, 1), -1, lambda mean: mean),
        ("dragon", (1, 1, -1), -1, lambda mean: -mean),
        ("cow", (1, -1, -1), 1, lambda mean: -0.35),
        ("armadillo", (-1, 1, -1), 1, lambda mean: 0.7),
        ("horse", (-1, -1, 1), -1, lambda mean: -0.7),
        ("head", (-1, -1, -1), 1, lambda mean: 0.35),
    ],
)
def test_causal3dident_has_the_paper_s_mechanisms(shape, angles, side, hue):
    rows = facts(wg.load("causal3dident").do(shape=shape).samples(4000))
    turn = rows["spot_angle"] * np.pi / 2
    means = dict(zip(("alpha", "beta", "gamma"), 0.35 * np.array(angles), strict=True))
    means |= {
        "x": side * np.sin(turn),
        "y": side * np.cos(turn),
        "z": 0,
        "object_hue": hue((rows["ground_hue"] + rows["spot_hue"]) / 2),
    }
    for name, mean in means.items():
        ranks = stats.truncnorm.cdf(rows[name], (-1 - mean) / 0.5, (1 - mean) / 0.5, mean, 0.5)
        assert stats.kstest(ranks, "uniform").pvalue > 1e-3, name
