"""`flow` leads to the row's next view, however the rows are made, shared out, edited or stored."""

import numpy as np
import pytest

import worldgen as wg
from tests.helpers import assert_same
from worldgen.threads import Sharing

SPEC = {
    "worldgen": 1,
    "factors": {
        "x": {"levels": {"from": 0.25, "to": 0.75, "count": 9}, "next": "1 - prev(x)"},
        "y": {"range": [0.25, 0.75], "next": "uniform(0.25, 0.75)"},
    },
    "render": {
        "renderer": "canvas",
        "size": 16,
        "layers": ["mask", "flow"],
        "inputs": {"object1": {"x": "x", "y": "y"}},
    },
}
RECIPES = {
    "samples": {},
    "match_pairs": {"share": ["x"]},
    "counterfactual_pairs": {"do": {"y": 0.5}},
    "views": {"do": [{"x": 0.25}, {"x": 0.5}, {"y": 0.3}]},
    "transfer_triplets": {},
    "action_walks": {"length": 3, "by": "x"},
    "sequences": {"frames": 5},
    "videos": {"do": {"x": 0.5}, "frames": 3},
}


def data_of(world, name):
    return getattr(world, "counterfactual_pairs" if name == "videos" else name)(12, **RECIPES[name])


def assert_flow_is_the_step(batch, has_views=True):
    places = batch["factors"]
    steps = 16 * np.diff(places, axis=-2, append=places[..., -1:, :]) if has_views else 0 * places
    assert steps.any() == has_views
    np.testing.assert_allclose(batch["flow"], steps[..., None, None, :] * batch["mask"][..., None], atol=1e-5)


@pytest.mark.parametrize("name", RECIPES)
def test_every_recipe_and_its_counterfactuals(name):
    world = wg.load(SPEC)
    data = data_of(world, name)
    for batch in data[:], data[3]:
        assert_flow_is_the_step(batch, name != "samples")
        if name not in ("videos", "views"):
            assert_flow_is_the_step(world.counterfactual(batch, {"x": "1 - x"}), name != "samples")
    np.testing.assert_array_equal(data.select("flow")[2:5][0], data[:]["flow"][2:5])


def test_threads_never_part_a_row_s_views(monkeypatch):
    monkeypatch.setattr(Sharing, "run", lambda _, work, rows, threads: [work(slice(n, n + 1)) for n in range(rows)])
    assert_flow_is_the_step(data_of(wg.load(SPEC), "sequences")[:])


@pytest.mark.parametrize("ending", [".zarr", ".h5"])
@pytest.mark.parametrize("name", ["sequences", "videos"])
def test_stores_keep_every_layer_of_the_studio(tmp_path, name, ending):
    layers = ["flow", "visible", "poses", "extrinsics", "intrinsics"]
    data = data_of(wg.load(SPEC | {"render": SPEC["render"] | {"renderer": "studio"}}, layers=layers), name)
    data.save(tmp_path / f"a{ending}")
    stored = wg.open_dataset(tmp_path / f"a{ending}")
    assert stored[:]["flow"].any()
    assert_same(stored[:], data[:])
    np.testing.assert_array_equal(stored.select("poses")[:][0], data[:]["poses"])


def test_a_stream_has_the_flow_of_its_rows():
    from worldgen.torch import stream

    data = data_of(wg.load(SPEC), "sequences")
    np.testing.assert_array_equal(next(iter(stream(data, 4)))["flow"].numpy(), data[:4]["flow"])


def test_an_edit_needs_to_tell_rows_from_views():
    world = wg.load(SPEC)
    row = data_of(world, "match_pairs")[0]
    only_flow = {key: row[key] for key in row if key not in ("image", "mask")}
    assert_flow_is_the_step(world.counterfactual(only_flow, {"x": 0.5}))
    with pytest.raises(wg.WorldgenError, match="needs its key 'index'"):
        world.counterfactual({key: row[key] for key in row if key != "index"}, {"x": 0.5})


def test_single_views_that_may_be_taken_for_a_film_give_a_warning():
    world = wg.load(SPEC)
    with pytest.warns(UserWarning, match="'flow' is all zeros, because step gives single views"):
        assert not world.step(data_of(world, "match_pairs")[:])["flow"].any()
    with pytest.warns(UserWarning, match="'flow' is all zeros, because render gives single views"):
        assert not world.render({"x": [0.3, 0.6], "y": 0.5}, layers=["flow"])["flow"].any()


@pytest.mark.parametrize(("rows", "parts"), [(64, 64), (2, 4)])
def test_without_flow_threads_part_a_row_s_views_only_if_the_rows_are_few(monkeypatch, rows, parts):
    data, shared = wg.load("shapes3d", size=8).match_pairs(rows, change=1), []
    expected = data[:]

    def one_by_one(_, work, count, threads):
        shared.append(count)
        for start in reversed(range(count)):
            work(slice(start, start + 1))

    monkeypatch.setattr(Sharing, "run", one_by_one)
    assert_same(data[:], expected)
    assert shared == [parts]
