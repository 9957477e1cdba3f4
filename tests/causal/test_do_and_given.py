import pickle

import numpy as np
import pytest
from scipy import stats

import worldgen as wg
from tests.helpers import assert_frequencies, assert_same, correlation, facts, metered
from worldgen.world import engine_of

N = 20_000


@pytest.fixture(scope="module")
def chain():
    return wg.load("chain", size=8)


def test_a_hard_intervention_moves_descendants_and_not_ancestors(chain):
    rows = facts(chain.do(paint="red").samples(N))
    assert_frequencies(rows["shape"], range(3), [1, 1, 1])
    assert (rows["paint"] == 0).all()
    assert rows["scale"].mean() == pytest.approx(1.1, abs=0.002)
    assert (rows["intervened"] == [False, True, False]).all()
    assert_frequencies(facts(chain.given("paint == 'red'").samples(N))["shape"], range(3), [8, 1, 1])


def test_random_weights_tables_and_new_parents(chain):
    rows = facts(chain.do(paint="random()", scale="random()", shape={"cube": 3, "sphere": 1}).samples(N))
    assert_frequencies(rows["shape"], range(3), [3, 0, 1])
    assert_frequencies(rows["paint"][rows["shape"] == 0], range(3), [1, 1, 1])
    assert stats.kstest(rows["scale"], stats.uniform(0.75, 0.5).cdf).pvalue > 1e-3

    table = {"given": ["paint"], "table": {"red": [0, 0, 1], "green": [1, 0, 0], "blue": [1, 0, 0]}}
    rows = facts(chain.do(paint="random()", shape=table).samples(500))  # An edge turned round.
    np.testing.assert_array_equal(rows["shape"], 2 * (rows["paint"] == 0))


def test_shifts_add_up_and_a_hard_value_replaces_them(chain):
    shifted = chain.do(paint="blue").do(scale="scale + 0.04").do(scale="scale + 0.06")
    assert facts(shifted.samples(N))["scale"].mean() == pytest.approx(1.0, abs=0.002)
    assert_same(shifted.do(scale=1).samples(9)[:], chain.do(paint="blue", scale=1).samples(9)[:])


def test_given_and_do_apply_in_the_order_of_the_calls(chain):
    was_red = facts(chain.given("paint == 'red'").do(paint="blue").samples(N))
    assert_frequencies(was_red["shape"], range(3), [8, 1, 1])
    assert was_red["scale"].mean() == pytest.approx(0.9, abs=0.002)
    with pytest.raises(wg.WorldgenError, match="acceptance rate is 0 "):
        chain.do(paint="blue").given("paint == 'red'").samples(1)
    twice = chain.do(shape="random()").given("shape == 'cube'").do(shape="random()")
    assert_frequencies(facts(twice.samples(N))["shape"], range(3), [1, 1, 1])


def test_different_worlds_are_not_paired_row_for_row(chain):
    worlds = chain, chain.do(scale=1), chain.do(scale=1.1), chain.given("scale > 0")
    shapes = [facts(world.samples(N))["shape"] for world in worlds]
    assert np.abs(np.corrcoef(shapes) - np.eye(4)).max() < 0.03


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (lambda w: w.do(), lambda w: w),
        (lambda w: w.do(scale=1.25), lambda w: w.do(scale=" 5/4")),
        (lambda w: w.do(scale=np.float32(1.1)), lambda w: w.do(scale="1.10")),
        (lambda w: w.do(shape="cube", scale=1), lambda w: w.do(scale=1.0).do(shape="'cube'")),
        (lambda w: w.do(shape={"cube": 3, "sphere": 1}), lambda w: w.do(shape="{sphere: .25, cube: .75, cylinder: 0}")),
        (lambda w: w.do(scale="scale+(1.0)*.1"), lambda w: w.do(scale="scale + 1 * 0.10")),
        (lambda w: w.given('shape=="cube" and scale>1'), lambda w: w.given("scale > 1.0").given("shape == cube")),
        (lambda w: w.given("shape in (cube, sphere)"), lambda w: w.given("shape in ['sphere', 'cube']")),
    ],
)
def test_equal_worlds_spelled_differently_give_equal_rows(chain, one, other):
    assert_same(one(chain).samples(20)[:], other(chain).samples(20)[:])


@pytest.mark.parametrize(
    ("targets", "message"),
    [
        ({"shap": "cube"}, "did you mean 'shape'.*floor_hue, wall_hue"),
        ({"shape": "cub"}, "cube, cylinder, sphere, capsule"),
        ({"shape": "big cube"}, "cube, cylinder, sphere, capsule"),
        ({"shape": 1}, "cube, cylinder, sphere, capsule"),
        ({"scale": 1.0}, "not a level.*0.75, 0.8214"),
        ({"floor_hue": 1.0}, "not a level"),
        ({"light_azimuth": 21}, r"outside the domain \(-20 to 20\)"),
        ({"scale": float("nan")}, "finite"),
        ({"scale": [0.75, 1.25]}, "only `counterfactual`"),
        ({"scale": "1 + light_azimuth"}, "may depend only on"),
        ({"scale": "wall_hue", "wall_hue": "scale"}, "cycle"),
        ({"scale": "1 + randm()"}, "unknown function"),
        ({"light_azimuth": {0: 1}}, "weights need"),
        ({"shape": {"cube": 0}}, "all zero"),
    ],
)
def test_a_bad_intervention_is_refused_at_the_call(confounded, targets, message):
    with pytest.raises(wg.WorldgenError, match=message):
        confounded.do(**targets)


def test_labels_that_look_like_something_else_survive_a_store(tmp_path):
    world = metered(factors={"a": {"labels": ["1", "1.0", "random()", "{x}", "a b"]}, "b": {"levels": [1, 2]}})
    for number, label in enumerate(world.levels["a"]):
        data = world.given("a != 1 and b == 1").do(a=label).samples(3)
        assert (data[:]["levels"] == [number, 0]).all()
        data.save(tmp_path / f"{number}.zarr")
        stored = wg.open_dataset(tmp_path / f"{number}.zarr", renderer=engine_of(world).binding.renderer)
        assert_same(stored.world.samples(3)[:], data[:])


def test_rare_and_undefined_conditions(chain):
    with pytest.raises(wg.WorldgenError, match=r"scale < 1.0000001.*acceptance rate is"):
        chain.given("1 < scale < 1.0000001").samples(1)
    with pytest.raises(wg.SpecError, match="undefined"):
        chain.given("log(scale - 1) < 0").samples(1)
    assert facts(chain.given("scale > 1 and log(scale - 1) < 0").samples(50))["scale"].min() > 1


def test_splits(confounded, chain):
    for name in "train", "test":
        rows = facts(confounded.split(name).do(object_hue="random()").samples(2000))
        assert (((rows["shape"] == 0) & (rows["object_hue"] < 0.25)) == (name == "test")).all()
    for wrong, message in [
        (lambda: chain.split("train"), "no 'holdout'"),
        (lambda: confounded.split("val"), "'train', 'test'"),
        (lambda: confounded.split("train").split("test"), "already"),
    ]:
        with pytest.raises(wg.WorldgenError, match=message):
            wrong()


def test_a_derived_world_can_be_pickled_and_leaves_its_source_alone(confounded):
    before = confounded.samples(5)[:]
    data = confounded.do(scale="random()").given("habitat == 'indoor'").split("train").match_pairs(5, change=2)
    assert_same(pickle.loads(pickle.dumps(data))[:], data[:])
    assert_same(confounded.samples(5)[:], before)


def test_a_random_root_is_drawn_from_a_stream_of_its_own():
    world = metered(factors={"a": {"range": [0, 1]}})
    batch = world.samples(5000)[:]
    assert (
        abs(correlation(batch["factors"][:, 0], world.counterfactual(batch, {"a": "random()"})["factors"][:, 0])) < 0.05
    )
