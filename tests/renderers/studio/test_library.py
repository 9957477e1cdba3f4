"""Collections, and scenes with many assets."""

import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import worldgen as wg
from tests.assets.helpers import obj, png
from tests.helpers import assert_same
from worldgen.assets.decoded import Mesh, Picture
from worldgen.renderers.studio import choices, library
from worldgen.renderers.studio.preparing import shapes

from .test_files import ABOVE, SQUARE

CAMERA = {name: value for name, value in ABOVE.items() if name != "object1_shape"}


def write_strips(root, count):
    """As ShapeNet lays them out. Number i has the red 10 * i, and is i + 1 sixteenths as wide as it is long."""
    for number in range(count):
        folder = root / ("even", "odd")[number % 2] / str(number)
        for name in "models", "images":
            (folder / name).mkdir(parents=True)
        text = f"mtllib m.mtl\n{obj(SQUARE * [(number + 1) / 16, 1, 1], [])}vt 0 0\nf 1/1 2/1 3/1 4/1\n"
        (folder / "models/m.obj").write_text(text)
        (folder / "models/m.mtl").write_text("newmtl a\nmap_Kd ../images/a.png\n")
        (folder / "images/a.png").write_bytes(png(np.uint8([[(10 * number, 0, 0)]])))


def spec_of(assets, factors, inputs, **sections):
    render = {"renderer": "studio", "size": 64, "layers": ["mask"], "inputs": inputs}
    return {"worldgen": 1, "name": "things", "assets": assets, "factors": factors, "render": render, **sections}


@pytest.fixture
def spec(tmp_path):
    write_strips(tmp_path / "strips", 12)
    return spec_of(
        {"strips": str(tmp_path / "strips")}, {"thing": {"picks": "strips"}}, CAMERA | {"object1_shape": "thing"}
    )


def assert_shows_its_files(world, batch):
    numbers = np.array([int(name.split("/")[1]) for name in world.files(batch)["thing"]])
    np.testing.assert_array_equal(batch["mask"].sum(axis=(1, 2)), 64 * (numbers + 1))
    np.testing.assert_allclose(
        batch["image"][:, 32, 31:33, 0].min(axis=1)[numbers > 0], 10 * numbers[numbers > 0], atol=4
    )


def test_each_member_is_prepared_once_and_only_when_a_row_shows_it(spec, monkeypatch):
    prepared, shape_of = [], shapes.shape_of
    monkeypatch.setattr(shapes, "shape_of", lambda name, *rest: prepared.append(name) or shape_of(name, *rest))
    world = wg.load(spec, threads=1)
    data = world.samples(100)
    assert len(prepared) <= 1
    assert_shows_its_files(world, data[:])
    world.do(thing=0.5).samples(3)[:]
    assert len(prepared) == len(set(prepared)) == 12


def test_rows_do_not_depend_on_what_was_prepared_before_or_beside_them(spec, monkeypatch, tmp_path):
    expected = wg.load(spec).samples(24)[:]
    monkeypatch.setitem(library._MOST_BYTES, Mesh, 300_000)  # Two or three of them.
    monkeypatch.setattr(choices, "_NEW_AT_ONCE", 2)
    data = wg.load(spec).samples(24)
    with ThreadPoolExecutor(4) as pool:
        images = list(pool.map(lambda row: data[row]["image"], range(23, -1, -1)))
    np.testing.assert_array_equal(images[::-1], expected["image"])
    assert_same(pickle.loads(pickle.dumps(data))[:], expected)
    data.save(tmp_path / "a.zarr")
    (tmp_path / "strips").rename(tmp_path / "gone")
    assert_same(wg.open_dataset(tmp_path / "a.zarr").world.samples(24)[:], expected)


def test_a_child_draws_though_it_was_forked_while_the_shelf_was_locked(spec):
    expected, world = wg.load(spec).samples(4)[:]["image"], wg.load(spec)
    (data := world.samples(4))[0]
    with wg.world.engine_of(world).binding.renderer._library._locks[os.getpid()]:
        if not (child := os.fork()):
            os._exit(int(not np.array_equal(data[:]["image"], expected)))
    assert os.waitpid(child, 0)[1] == 0


def test_placement_sees_each_row_s_own_member(spec):
    spec["render"]["inputs"] |= {"object1_shape": "strips", "object1_index": "number"}
    renderer = wg.world.engine_of(wg.load(spec | {"factors": {"number": {"levels": [0, 3]}}})).binding.renderer
    inputs = {name: np.full(2, float(value)) for name, value in CAMERA.items()}
    inputs |= {"object1_shape": np.full(2, 10), "object1_index": np.array([0, 3])}  # The strips 0 and 6.
    np.testing.assert_allclose(renderer.visible_pixels(inputs, (64, 64), 9999)["object1"], [64, 64 * 7], rtol=0.03)


@pytest.mark.parametrize("name", ["backdrop", "ground_texture", "object1_texture"])
def test_a_pick_of_a_picture(name, monkeypatch):
    monkeypatch.setitem(library._MOST_BYTES, Picture, 1000)
    greys = np.arange(0, 250, 2, dtype=np.uint8)[:, None, None].repeat(8, 1).repeat(8, 2)
    inputs = CAMERA | {name: "photo"} | {f"{thing}_present": int(thing in name) for thing in ("ground", "object1")}
    world = wg.load(spec_of({"greys": greys}, {"photo": {"picks": "greys"}}, inputs))
    batch, at = world.samples(150)[:], 32 if name == "object1_texture" else 0
    numbers = [int(name.removeprefix("images[")[:-1]) for name in world.files(batch)["photo"]]
    np.testing.assert_allclose(batch["image"][:, at, at, 0], 2 * np.array(numbers), atol=2)


def test_as_many_assets_as_the_manual_allows(tmp_path):
    for number in range(2):
        (tmp_path / f"{number}.png").write_bytes(png(np.uint8([[100 + number * 50]])))
    assets = {f"a{number}": str(tmp_path / f"{number % 2}.png") for number in range(4096)}
    spec = spec_of(assets, {"backdrop": {"labels": ["a0", "a4095"]}}, CAMERA)
    batch = wg.load(spec).samples(8)[:]
    np.testing.assert_array_equal(batch["image"][:, 0, 0, 0], 100 + 50 * batch["levels"][:, 0])
    with pytest.raises(wg.WorldgenError, match="at most 4,096 assets"):
        wg.load(spec | {"assets": assets | {"more": assets["a0"]}})
