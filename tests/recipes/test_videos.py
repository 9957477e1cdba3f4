import shutil

import numpy as np
import pytest

import worldgen as wg
from tests.fixtures import write_videos
from tests.helpers import FIXTURES, assert_same, facts, metered, take
from tests.recipes.test_time import MOVING
from worldgen.commands.main import main

OWN_KEYS = ("targets", "changed", "index")


@pytest.fixture(scope="module")
def world():
    return metered(factors=MOVING, noise={"n": {"range": [0, 1]}})


def part(videos, *at):
    return {key: values[:, *at] for key, values in videos.items() if key not in OWN_KEYS}


def test_the_second_video_differs_only_by_the_intervention_s_effects(world):
    rows = facts(world.counterfactual_pairs(200, do=[{"x": "x + 1"}, {"still": 0.5}], frames=5))
    assert rows["factors"].shape == (200, 2, 5, 4)
    shifted = rows["targets"][:, 0]
    assert 70 < shifted.sum() < 130
    decay = shifted[:, None] * 0.8 ** np.arange(5)
    np.testing.assert_allclose(rows["x"][:, 1] - rows["x"][:, 0], decay, atol=1e-12)
    np.testing.assert_allclose((rows["y"][:, 1] - rows["y"][:, 0])[:, 1:], decay[:, 1:].cumsum(axis=1), atol=1e-12)
    np.testing.assert_array_equal(rows["still"][:, 1] == 0.5, np.tile(~shifted[:, None], 5))
    np.testing.assert_array_equal(rows["exogenous"][:, 0], rows["exogenous"][:, 1])
    np.testing.assert_array_equal(rows["changed"], np.where(shifted[:, None], [1, 1, 0, 0], [0, 0, 1, 0]))


def test_videos_are_the_plain_pairs_played_on_by_step(world):
    do = {"x": "random()", "still": "still / 2"}
    videos = world.counterfactual_pairs(9, do=do, frames=3)[:]
    frame = world.counterfactual_pairs(9, do=do)[:]
    for number in range(3):
        assert_same(part(videos, slice(None), number), part(frame))
        frame = world.step(frame)
    assert_same(part(world.step(videos)), part(frame))
    assert_same(world.step(take(videos, 4)), take(world.step(videos), 4))
    with pytest.raises(wg.WorldgenError, match="not defined for sequences"):
        world.log_prob(videos)


def test_placed_objects_keep_their_paths_as_in_a_counterfactual():
    factors = {"size": {"levels": [0.05, 0.2]}, "x1": {"range": [-1, 1]}}
    factors |= {f"x{i}": {"range": [-1, 1], "next": f"normal(prev(x{i}), 0.2)"} for i in (2, 3)}
    balls = {f"ball{i}": {"at": [f"x{i}"], "radius": "size" if i == 2 else 0.05} for i in (1, 2, 3)}
    world = metered(factors=factors, placement=balls)
    videos = world.counterfactual_pairs(60, do={"size": 0.05}, frames=4)[:]
    np.testing.assert_array_equal(videos["factors"][:, 0, :, 1:], videos["factors"][:, 1, :, 1:])
    assert_same(part(world.counterfactual(videos, {"size": 0.05}), 0), part(videos, 1))


def test_both_videos_stay_in_the_split():
    world = metered(factors=MOVING, holdout="y > 2").split("train")
    with pytest.warns(UserWarning, match="cannot go on where the train split"):
        data = world.counterfactual_pairs(300, do={"x": "x + 1"}, frames=4)
    rows = facts(data)
    assert rows["y"].max() <= 2
    assert len(np.unique(rows["x"][:, 0, 0])) == 300
    np.testing.assert_allclose(rows["x"][:, 1] - rows["x"][:, 0], np.tile(0.8 ** np.arange(4), (300, 1)))
    assert_same(data[[250, 3]], take(data[:], [250, 3]))


@pytest.mark.parametrize("name", ["videos.zarr", "videos.h5"])
def test_videos_are_stored_from_the_command_line(tmp_path, name):
    flags = ["--counterfactual", "ball_x=0", "--or", "none", "--frames", "3", "-n", "5", "--size", "16"]
    assert main(["render", "pong", str(tmp_path / name), *flags]) == 0
    stored = wg.open_dataset(tmp_path / name)
    assert_same(stored[:], wg.load("pong", size=16).counterfactual_pairs(5, do=[{"ball_x": 0}, {}], frames=3)[:])
    assert stored.select("ball_x")[:][0].shape == (5, 2, 3)
    assert main(["verify", str(tmp_path / name), *["--rerender"] * name.endswith("zarr")]) == 0
    assert main(["info", str(tmp_path / name)]) == 0
    assert main(["preview", str(tmp_path / name), str(tmp_path / "videos.gif")]) == 0


@pytest.mark.parametrize("name", ["videos.zarr", "videos.h5"])
def test_the_first_stored_videos_still_open(tmp_path, name):
    shutil.unpack_archive(FIXTURES / "videos_1.zip", tmp_path)
    stored, rows = wg.open_dataset(tmp_path / name), dict(np.load(tmp_path / "rows.npz"))
    assert_same(stored[:], rows)
    assert_same(write_videos.videos(stored.world)[:], rows)
    assert stored.world.spec["task"] == write_videos.SPEC["task"]
