import numpy as np
import pytest

import worldgen as wg
from tests.helpers import assert_frequencies, assert_same, correlation, facts, metered
from worldgen.world import engine_of

N = 40_000
COPY = {"levels": [0, 1], "given": ["c"], "table": {0: [9, 1], 1: [1, 9]}}  # It correlates 0.8 with c.


@pytest.fixture(scope="module")
def twins():
    return metered(
        confounders={"c": {"levels": [0, 1]}}, factors={"a": COPY, "b": COPY}, noise={"n": {"range": [0, 1]}}
    )


@pytest.mark.parametrize(
    ("redraw", "expected"), [("keep", (0.64, 0.64)), ("intervene", (0, 0)), ("condition", (0.64, 0.41))]
)
def test_the_three_meanings_of_a_redraw(twins, redraw, expected):
    rows = facts(twins.match_pairs(N, share=["a"], redraw=redraw))
    (a, same_a), (b, new_b) = rows["a"].T, rows["b"].T
    np.testing.assert_array_equal(a, same_a)
    assert (correlation(a, b), correlation(a, new_b), correlation(b, new_b)) == pytest.approx(
        (0.64, *expected), abs=0.015
    )
    assert abs(correlation(*rows["n"].T)) < 0.02
    assert (rows["exogenous"][:, 0, -1] != rows["exogenous"][:, 1, -1]).all()
    assert (rows["intervened"][:, 1, :2] == [False, redraw == "intervene"]).all()


def test_named_factors_may_repeat_and_the_masks_say_so(shapes3d):
    rows = facts(shapes3d.match_pairs(N, change=["shape", "scale"]))
    assert (rows["shared"] == [1, 1, 1, 0, 0, 1]).all()
    np.testing.assert_array_equal(rows["changed"], rows["levels"][:, 0] != rows["levels"][:, 1])
    assert rows["changed"].mean(axis=0) == pytest.approx([0, 0, 0, 7 / 8, 3 / 4, 0], abs=0.01)
    assert facts(shapes3d.match_pairs(500, change="shape", distinct=True))["changed"][:, 4].all()


@pytest.mark.parametrize("count", [0, 1, 3, 6])
def test_a_count_of_factors_really_differs(shapes3d, count):
    rows = facts(shapes3d.match_pairs(N // 4, change=count))
    np.testing.assert_array_equal(rows["changed"], ~rows["shared"])
    assert (rows["changed"].sum(axis=1) == count).all()
    assert rows["changed"].mean(axis=0) == pytest.approx([count / 6] * 6, abs=0.02)
    assert_frequencies(rows["shape"][:, 1], range(4), [1] * 4)


def test_a_random_count_and_groups(shapes3d):
    assert_frequencies(facts(shapes3d.match_pairs(N, change="random"))["changed"].sum(axis=1), range(1, 6), [1] * 5)
    shared = facts(shapes3d.match_pairs(N, share=[["shape"], ["floor_hue", "wall_hue"]]))["shared"]
    assert_frequencies(shared @ 2 ** np.arange(6), [16, 3], [1, 1])


@pytest.mark.parametrize(
    ("change", "shares"),
    [(1, [0.1236, 0.8764, 0, 0, 0, 0]), ("random", [0.0758, 0.5522, 0.1137, 0.1111, 0.0959, 0.0512])],
)
def test_the_sampler_of_disentanglement_lib(shapes3d, change, shares):
    rows = facts(shapes3d.match_pairs(10 * N, change=change, sampler="dlib"))
    assert_frequencies(rows["changed"].sum(axis=1), range(6), shares)


def test_equal_recipes_give_equal_rows(twins):
    assert_same(twins.match_pairs(9, share="a")[:], twins.match_pairs(9, change=[("b",)], distinct=False)[:])
    assert_same(twins.match_pairs(9, share=0)[:], twins.match_pairs(9, change=np.int64(2), distinct=True)[:])


def test_holding_an_effect_of_a_redrawn_factor_is_an_intervention():
    with pytest.warns(UserWarning, match="sharing paint .* is an intervention"):
        rows = facts(wg.load("chain").match_pairs(500, change=["shape"]))
    assert not rows["changed"][:, 1:].any()
    assert (rows["intervened"] == [[0, 0, 0], [0, 1, 0]]).all()


def test_a_split_keeps_the_first_view_and_retries_the_partner():
    """Rejecting both views would put 4/5 of the first ones at a = 0."""
    world = metered(factors={"a": {"levels": [0, 1]}, "b": {"levels": [0, 1]}}, holdout="a == 1 and b == 1")
    rows = facts(world.split("train").match_pairs(N, share=["a"]))
    for view in 0, 1:
        assert_frequencies(rows["levels"][:, view] @ [2, 1], range(4), [1, 1, 1, 0])
    # Where b must differ, a = 1 has no partner.
    assert not facts(world.split("train").match_pairs(300, change="b", distinct=True))["a"].any()


def test_a_factor_that_cannot_differ_is_not_picked(shapes3d):
    for world in shapes3d.do(shape="cube"), shapes3d.given("shape == 'cube'"):
        changed = facts(world.match_pairs(600, change=1))["changed"]
        assert (changed.sum(axis=1) == 1).all()
        assert changed.any(axis=0).tolist() == [1, 1, 1, 1, 0, 1]
        with pytest.raises(wg.WorldgenError, match="differ"):
            world.match_pairs(1, change=6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either share or change"),
        ({"share": 1, "change": 1}, "either share or change"),
        ({"share": ["shap"]}, "did you mean 'shape'"),
        ({"share": ["shape", "shape"]}, "twice"),
        ({"share": {"shape": 1}}, "takes names"),
        ({"change": 7}, "from 0 to 3"),
        ({"change": 1.5}, "whole number"),
        ({"change": True}, "whole number"),
        ({"change": 1, "distinct": np.ones(2)}, "True or False"),
        ({"change": 1, "redraw": "do"}, "'keep', 'intervene', 'condition'"),
        ({"change": ["shape"], "sampler": "dlib"}, "takes a count"),
        ({"share": ["scale"], "redraw": "condition"}, "continuous"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(wg.WorldgenError, match=message):
        wg.load("chain").match_pairs(1, **options)


@pytest.mark.filterwarnings("ignore:sharing")
@pytest.mark.parametrize("redraw", ["keep", "condition"])
def test_both_views_keep_a_condition_on_what_is_then_overwritten(redraw):
    factors = {"c": {"levels": [0, 1]}, "a": COPY}
    caused = metered(factors=factors).given("a == 1").do(a=0).match_pairs(N // 4, change="c", redraw=redraw)
    tie = [{"between": ["a", "c"], "weight": "9 if a == c else 1"}]
    coupled = metered(factors=factors | {"a": {"levels": [0, 1]}}, couplings=tie).given("a == 1").do(a=0)
    for data in caused, coupled.match_pairs(N // 4, share="a", redraw=redraw):
        for view in facts(data)["c"].T:
            assert_frequencies(view, [0, 1], [1, 9])


def test_a_count_picks_other_factors_before_it_gives_up_a_first_view():
    world = metered(factors={"a": {"levels": [0, 1]}, "b": {"levels": [0, 1]}}, holdout="a == 1 and b == 1")
    rows = facts(world.split("train").match_pairs(1500, change=1))
    assert_frequencies(rows["levels"][:, 0] @ [2, 1], range(4), [1, 1, 1, 0])
    np.testing.assert_array_equal(rows["changed"], ~rows["shared"])


def test_factors_that_a_region_pins_are_known_without_trying():
    region = wg.load("shapes3d-to-range").split("test").given("0.2 < wall_hue < 0.4")
    assert [name for name in region.factors if engine_of(region).regime.pins(name)] == ["wall_hue", "shape"]
    for redraw in "keep", "condition":
        changed = facts(region.match_pairs(100, change="random", redraw=redraw))["changed"]
        assert changed.any(axis=0).tolist() == [1, 0, 1, 1, 0, 1]
