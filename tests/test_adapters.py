import pickle
import sys
import types

import numpy as np
import pytest

import worldgen as wg
from tests.helpers import room
from worldgen import adapters
from worldgen.adapters import GroundTruthData, disent_data

LINKED = {
    "shape": {"labels": ["cube", "sphere"], "weights": [3, 1]},
    "scale": {"levels": [0.8, 1.2], "is": "0.8 if shape == cube else 1.2"},
}


def state(seed=0):
    return np.random.RandomState(seed)


def test_the_public_surface():
    assert adapters.__all__ == ["GroundTruthData", "disent_data"]


def test_it_describes_3d_shapes_as_disentanglement_lib_does(shapes3d):
    data = GroundTruthData(shapes3d)
    assert (data.num_factors, data.factors_num_values) == (6, [10, 10, 10, 8, 4, 15])
    assert data.observation_shape == [64, 64, 3]


def test_observations_are_the_grid_rows_of_their_factors(shapes3d):
    data = GroundTruthData(shapes3d)
    factors, observations = data.sample(20, state())
    expected = shapes3d.grid()[factors @ [48000, 4800, 480, 60, 15, 1]]["image"].astype(np.float32) / 255
    np.testing.assert_array_equal(observations, expected, strict=True)
    np.testing.assert_array_equal(data.sample_factors(20, state()), factors, strict=True)
    np.testing.assert_array_equal(data.sample_observations(20, state()), expected)
    np.testing.assert_array_equal(data.sample_observations_from_factors(factors, state(1)), expected, strict=True)


def test_the_random_state_moves_on(shapes3d):
    data = GroundTruthData(shapes3d)
    for random in state(), np.random.default_rng(0):
        assert (data.sample_factors(9, random) != data.sample_factors(9, random)).any()


def test_factors_follow_the_world_but_can_be_set_to_anything():
    world = room(LINKED, size=8, holdout="shape == sphere")
    factors = GroundTruthData(world).sample_factors(4000, state())
    assert (factors[:, 0] == factors[:, 1]).all()
    assert factors.mean() == pytest.approx(0.25, abs=0.03)
    train = GroundTruthData(world.split("train"))
    assert not train.sample_factors(100, state()).any()
    seen = train.sample_observations_from_factors([[1, 0]], state())
    np.testing.assert_array_equal(seen, world.render({"shape": "sphere", "scale": 0.8}) / np.float32(255))


def test_noise_is_drawn_for_each_observation():
    data = GroundTruthData(room(LINKED, size=8, inputs={"pixel_noise": 0.1}))
    first, second = data.sample_observations_from_factors(np.zeros((2, 2)), state())
    assert (first != second).any()


@pytest.mark.parametrize(
    ("factors", "message"),
    [([0, 0], r"shape \(n, 2\)"), ([[0, 2]], "positions 0 to 1"), ([[0, -1]], "not -1"), ([[0, 0.8]], "not 0.8")],
)
def test_factors_that_are_not_positions(factors, message):
    with pytest.raises(wg.WorldgenError, match=message):
        GroundTruthData(room(LINKED, size=8)).sample_observations_from_factors(factors, state())


def test_worlds_that_do_not_suit(shapes3d, monkeypatch):
    for adapt in GroundTruthData, disent_data:
        with pytest.raises(wg.WorldgenError, match="these have a range: scale"):
            adapt(wg.load("chain"))
    with pytest.raises(wg.WorldgenError, match="every combination"):
        disent_data(shapes3d.do(shape="cube"))
    monkeypatch.setitem(sys.modules, "disent.dataset.data", None)
    with pytest.raises(wg.WorldgenError, match="pip install disent"):
        disent_data(shapes3d)


def test_what_disent_is_given(shapes3d, monkeypatch):
    stand_in = types.SimpleNamespace(ArrayGroundTruthData=lambda *arguments, transform: arguments)
    monkeypatch.setitem(sys.modules, "disent.dataset.data", stand_in)
    images, names, sizes = disent_data(shapes3d)
    assert (images.shape, names, sizes) == ((480_000, 64, 64, 3), shapes3d.factors, (10, 10, 10, 8, 4, 15))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(images))[np.int64(777)], shapes3d.grid()[777]["image"])


def test_disent_itself(shapes3d):
    dataset = pytest.importorskip("disent.dataset")
    factors = np.array([[1, 2, 3, 4, 2, 6]])
    batch = dataset.DisentDataset(disent_data(shapes3d)).dataset_batch_from_factors(factors, mode="raw")
    np.testing.assert_array_equal(batch, shapes3d.grid()[factors @ [48000, 4800, 480, 60, 15, 1]]["image"])


def test_outcomes_and_open_noise_are_no_factors_and_absent_factors_are_refused():
    factors = {"source1": {"levels": [0, 1, 2]}, "source2": {"levels": [0, 1]}}
    spec = {
        "worldgen": 1,
        "factors": factors,
        "noise": {"source3": {"range": ["-inf", "inf"], "is": "normal(0, 1)"}},
        "outcomes": {"total": {"levels": [0, 1, 2, 3], "is": "source1 + source2"}},
        "render": {"renderer": "mixing"},
    }
    data, random = GroundTruthData(wg.load(spec).given("total > 1")), np.random.default_rng(0)
    assert data.factors_num_values == [3, 2]
    assert data.sample_factors(99, random).sum(axis=1).min() == 2
    assert np.isfinite(data.sample_observations_from_factors([[0, 0], [2, 1]], random)).all()
    factors["source2"]["when"] = "source1 > 0"
    with pytest.raises(wg.WorldgenError, match="have 'when': source2"):
        GroundTruthData(wg.load(spec))
