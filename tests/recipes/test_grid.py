import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import worldgen as wg
from tests.helpers import facts, metered


@pytest.mark.parametrize(("name", "count"), [("to-element", 72), ("to-range", 60_000), ("extrapolation", 240_000)])
def test_the_held_out_rows(name, count):
    world = wg.load(f"shapes3d-{name}")
    assert (len(world.split("test").grid()), len(world.split("train").grid())) == (count, 480_000 - count)


def test_a_region_of_two_hues(shapes3d):
    assert len(shapes3d.given("object_hue >= 0.8 and wall_hue <= 0.2").grid()) == 28_800


def test_the_72_rows_can_be_sampled_and_paired():
    test = wg.load("shapes3d-to-element").split("test")
    cells = set(map(tuple, facts(test.grid())["levels"]))
    assert len(set(map(tuple, facts(test.samples(150))["levels"])) & cells) > 50
    assert set(map(tuple, facts(test.match_pairs(10, change=1))["levels"].reshape(-1, 6))) <= cells


@given(st.lists(st.integers(0, 2), min_size=4, max_size=4), st.integers(1, 4))
def test_a_filtered_grid_is_the_whole_one_with_rows_left_out(weights, modulus):
    sizes = dict(zip("abcd", [2, 3, 4, 3], strict=True))
    world = metered(factors={name: {"levels": list(range(size))} for name, size in sizes.items()})
    total = " + ".join(["0", *(f"{weight} * {name}" for name, weight in zip(sizes, weights, strict=True) if weight)])
    expected = [list(c) for c in itertools.product(*map(range, sizes.values())) if np.dot(c, weights) % modulus == 0]
    assert facts(world.given(f"({total}) % {modulus} == 0").grid())["levels"].tolist() == expected


def test_do_removes_an_axis_and_a_shift_keeps_it():
    world = metered(factors={"a": {"levels": [0, 1, 2], "period": 3}, "b": {"levels": [0, 1]}, "c": {"range": [0, 9]}})
    rows = facts(world.do(c="2 * a", a="a + 1", b=1).given("c < 4").grid())
    assert rows["factors"].tolist() == [[1, 1, 2], [0, 1, 0]]


def test_a_condition_on_drawn_values_is_met_by_drawing_again(confounded):
    world = confounded.given("habitat == 'outdoor' and floor_hue + wall_hue + object_hue == 0")
    rows = facts(world.grid())
    assert len(rows["habitat"]) == 480
    assert rows["habitat"].all()
    for condition in "light_azimuth > 99", "scale > 9":
        with pytest.raises(wg.WorldgenError, match="acceptance rate is 0"):
            confounded.given(condition).grid()
