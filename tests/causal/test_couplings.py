import numpy as np
import pytest

import worldgen as wg
from tests.helpers import assert_frequencies, assert_same, correlation, facts, metered
from worldgen.world import engine_of

N = 40_000
THREE = {"levels": [0, 1, 2]}
FACTORS = {"a": THREE | {"weights": [3, 2, 1]}, "b": THREE, "c": {"labels": ["x", "y"]}, "d": THREE}
COUPLINGS = [{"between": ["a", "b"], "sigma": 0.5}, {"between": ["c", "b"], "weight": "1 + b if c == 'x' else b < 2"}]
WEIGHTS = [
    (3 - a) * np.exp(-((a / 2 - b / 2) ** 2) / (2 * 0.25)) * (b < 2 if c else 1 + b) for a, b, c in np.ndindex(3, 3, 2)
]


@pytest.fixture(scope="module")
def world():
    return metered(factors=FACTORS, couplings=COUPLINGS)


def cells(levels):
    return levels[:, :3] @ [6, 2, 1]


@pytest.mark.parametrize(("sigma", "expected"), [(0.1, 0.9498), (0.2, 0.808), (0.4, 0.455), (0.7, 0.188)])
def test_the_correlation_of_scale_and_orientation(sigma, expected):
    spec = engine_of(wg.load("shapes3d-correlated")).scene.canonical()
    spec["couplings"][0]["sigma"] = sigma
    rows = facts(wg.load(spec).samples(100_000))
    assert correlation(rows["scale"], rows["orientation"]) == pytest.approx(expected, abs=0.01 * (1 - expected**2))


def test_overlapping_couplings_multiply(world):
    assert_frequencies(cells(facts(world.samples(N))["levels"]), range(18), WEIGHTS)


def test_the_shared_confounder_ties_every_factor_to_the_floor():
    levels = facts(wg.load("shapes3d-shared-confounder").samples(5000))["levels"]
    assert np.corrcoef(levels.T)[0].min() > 0.7


def test_do_on_one_leaves_the_others_alone(world):
    assert_frequencies(facts(world.do(a=2).samples(N))["b"], range(3), np.reshape(WEIGHTS, (3, 3, 2)).sum(axis=(0, 2)))
    batch = world.samples(100)[:]
    np.testing.assert_array_equal(
        world.counterfactual(batch, {"a": "random()"})["levels"][:, 1:], batch["levels"][:, 1:]
    )


@pytest.mark.parametrize("share", [["a"], ["b"], ["c", "d"], ["d"], [["a", "c"], ["b"], ["a", "b", "c"]]])
def test_a_partner_is_drawn_given_the_shared_factors(world, share):
    data = world.match_pairs(N, share=share)
    rows = facts(data)
    assert not (rows["changed"] & rows["shared"]).any()
    assert_frequencies(cells(rows["levels"][:, 1]), range(18), WEIGHTS)
    np.testing.assert_array_equal(world.counterfactual(data[:200], {})["image"], data[:200]["image"])


def test_the_order_in_the_spec_changes_no_row(world):
    other = metered(factors=dict(reversed(FACTORS.items())), couplings=COUPLINGS[::-1])
    assert_same({"": other.samples(500)[:]["levels"][:, ::-1]}, {"": world.samples(500)[:]["levels"]})


@pytest.mark.parametrize(
    ("coupling", "message"),
    [
        ({"between": ["a", "bb"], "sigma": 1}, "unknown factor 'bb'"),
        ({"between": ["a", "a"], "sigma": 1}, "twice"),
        ({"between": ["a", "b", "d"], "sigma": 1}, "between two"),
        ({"between": ["a", "b"]}, "either"),
        ({"between": ["a", "b"], "sigma": 0}, "at least"),
        ({"between": ["a", "b"], "weight": "a - b"}, "negative .* a = 0.0, b = 1.0"),
        ({"between": ["a", "b"], "weight": "a + d"}, "reads d"),
        ({"between": ["a", "b"], "weight": "a + b > 9"}, "no combination"),
        ({"between": ["a", "smooth"], "sigma": 1}, "two or more levels"),
        ({"between": ["a", "drawn"], "sigma": 1}, "has 'is'"),
        ({"between": ["a", "moving"], "sigma": 1}, "cannot have 'next'"),
        ({"between": ["wide", "broad"], "sigma": 1}, "more than 2,097,152"),
    ],
)
def test_mistakes(coupling, message):
    many = {"levels": {"from": 0, "to": 1, "count": 10_000}}
    more = {"smooth": {"range": [0, 1]}, "drawn": THREE | {"is": "normal(1, 1)"}, "moving": THREE | {"next": "1"}}
    with pytest.raises(wg.SpecError, match=message):
        metered(factors=FACTORS | more | {"wide": many, "broad": many}, couplings=[coupling])
