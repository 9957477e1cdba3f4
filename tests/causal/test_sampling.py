import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import worldgen as wg
from tests.helpers import FIXTURES, assert_frequencies, assert_same, draw, scene_of, take
from worldgen import rng
from worldgen.causal.mechanisms import clipped_shares
from worldgen.causal.regime import Regime
from worldgen.causal.rejection import Sampler
from worldgen.world import engine_of

N = 60_000


@pytest.mark.parametrize(
    ("variable", "outcomes", "weights"),
    [
        ({"levels": [1, 2, 7]}, [1, 2, 7], [1, 1, 1]),
        ({"labels": list("pqrs")}, range(4), [1, 1, 1, 1]),
        ({"levels": [1, 2, 3, 4, 5], "weights": [0, 1, 0, 5, 0]}, [1, 2, 3, 4, 5], [0, 1, 0, 5, 0]),
        ({"levels": [0.1, 0.3], "weights": {0.3: 3e-300, 0.1: 1e-300}}, [0.1, 0.3], [1, 3]),
        ({"labels": list("pqrs"), "weights": {"s": 6, "q": 1, "r": 0.5}}, range(4), [0, 1, 0.5, 6]),
        ({"levels": [0, 1, 3], "is": "normal(1, 1)"}, [0, 1, 3], np.diff(stats.norm(1).cdf([-99, 0.5, 2, 99]))),
        ({"levels": [0, 90, 180], "period": 360, "is": "uniform(-720, 720)"}, [0, 90, 180], [135, 90, 135]),
    ],
)
def test_discrete_frequencies(variable, outcomes, weights):
    assert_frequencies(draw(N, factors={"a": variable})["a"], outcomes, weights)


@pytest.mark.parametrize(
    ("variable", "expected"),
    [
        ({"range": [2, 5]}, stats.uniform(2, 3)),
        ({"range": [-9, 9], "is": "normal(1, 0.5)"}, stats.norm(1, 0.5)),
        ({"range": [0, 2], "is": "truncnormal(0.5, 1)"}, stats.truncnorm(-0.5, 1.5, 0.5)),
        ({"range": [0, 2], "is": "truncnormal(0, 1, 1, 2)"}, stats.truncnorm(1, 2)),
        ({"range": [0, 9], "is": "beta(2, 5, 1, 3)"}, stats.beta(2, 5, 1, 2)),
        ({"range": [0, 1], "period": 1, "is": "uniform(-2.25, 0.75)"}, stats.uniform()),
    ],
)
def test_continuous_distributions(variable, expected):
    assert stats.kstest(draw(N, factors={"a": variable})["a"], expected.cdf).pvalue > 0.001


@pytest.mark.parametrize("child", [{"labels": ["x", "y"]}, {"levels": [0, 1]}])
def test_each_row_of_a_table_with_two_parents(child):
    table = {"p": {1: [1, 1], 2: [1, 2], 3: [1, 3]}, "q": {3: [1, 6], 2: [1, 5], 1: [1, 4]}}
    parents = {"a": {"labels": ["p", "q"]}, "b": {"levels": [1, 2, 3]}}
    drawn = draw(N, factors={"c": child | {"given": ["a", "b"], "table": table}} | parents)
    for a in 0, 1:
        for b in 1, 2, 3:
            assert_frequencies(drawn["c"][(drawn["a"] == a) & (drawn["b"] == b)], [0, 1], [1, 3 * a + b])


def test_a_confounder_gives_the_correlation_of_the_closed_form():
    child = {"range": [-99, 99], "is": "normal(0.8 * c, 0.6)"}
    drawn = draw(N, confounders={"c": child | {"is": "normal(0, 1)"}}, factors={"a": child, "b": child})
    assert np.corrcoef(drawn["a"], drawn["b"])[0, 1] == pytest.approx(0.64, abs=0.01)
    assert np.corrcoef(drawn["a"] - 0.8 * drawn["c"], drawn["b"] - 0.8 * drawn["c"])[0, 1] == pytest.approx(
        0, abs=0.015
    )


@pytest.mark.parametrize(
    ("domain", "value", "expected"),
    [
        ({"range": [0, 1]}, 1.3, 1),
        ({"range": [0, 1], "period": 1}, 1.25, 0.25),
        ({"range": [0, 1], "period": 1}, -1e-20, 0),
        ({"range": [-30, 30], "period": 360}, 350, -10),
        ({"range": [-30, 30], "period": 360}, 200, -30),
        ({"levels": [0, 0.3, 0.9], "period": 1}, 0.96, 0),
        ({"levels": [0, 0.3, 0.9], "period": 1}, -0.06, 0.9),
        ({"levels": [0, 0.3, 0.9]}, 0.96, 0.9),
        ({"levels": [5]}, 0, 5),
    ],
)
def test_results_wrap_or_clip_and_then_snap(domain, value, expected):
    assert draw(1, factors={"a": domain | {"is": value}})["a"].tolist() == [expected]


def test_clipped_shares():
    wide = {"is": "normal(0, 1)"}
    scene = scene_of(
        factors={
            "line": {"range": [-1, 2]} | wide,
            "circle": {"levels": [0, 0.25, 0.5, 0.75], "period": 1} | wide,
            "arc": {"range": [0, 0.25], "period": 1} | wide,
        }
    )
    state = Sampler(Regime(scene), 0, {}).draw(np.arange(N))
    shares = clipped_shares(scene, scene.variables, state.columns(scene), state.words, state.rows)
    assert shares == pytest.approx({"line": 0.1587 + 0.0228, "circle": 0, "arc": 0.75}, abs=0.006)


@given(st.permutations(["p", "q", "r", "s"]))
def test_the_order_of_labels_changes_no_outcome(labels):
    def texts(order):
        weighted = {"labels": order, "weights": {"p": 1, "q": 2, "r": 3, "s": 4}}
        drawn = draw(300, factors={"a": weighted, "b": {"labels": order}})
        return [np.array(order)[drawn[name].astype(int)].tolist() for name in "ab"]

    assert texts(labels) == texts(["p", "q", "r", "s"])


def test_equal_weights_are_no_weights():
    plain = {"a": {"labels": list("pqr")}, "b": {"levels": [1, 2, 3, 4]}}
    weighted = {"a": plain["a"] | {"weights": [2] * 3}, "b": plain["b"] | {"weights": [5] * 4}}
    assert_same(draw(5000, factors=weighted), draw(5000, factors=plain))


def test_an_unrelated_variable_or_another_order_changes_nothing_else():
    spec = engine_of(wg.load(FIXTURES / "spec_1.yaml")).scene.canonical()
    other = spec | {
        "name": "renamed",
        "confounders": {"extra": {"range": [0, 1]}} | spec["confounders"],
        "factors": dict(reversed(spec["factors"].items())),
    }
    before, after = wg.load(spec).samples(200)[:], wg.load(other).samples(200)[:]
    np.testing.assert_array_equal(after["factors"][:, ::-1], before["factors"])
    np.testing.assert_array_equal(after["confounders"][:, 1:], before["confounders"])
    np.testing.assert_array_equal(after["image"], before["image"])


def test_a_word_is_the_quantile_of_its_variable():
    batch = wg.load("shapes3d-confounded").samples(100)[:]
    uniform = rng.uniform(batch["exogenous"].view(np.uint64))  # Six factors, two confounders, noise, the renderer.
    np.testing.assert_array_equal(batch["levels"][:, 5], (uniform[:, 5] * 15).astype(int))
    np.testing.assert_array_equal(batch["confounders"][:, 0], uniform[:, 6])
    np.testing.assert_allclose(batch["noise"][:, 0], -20 + 40 * uniform[:, 8])


@given(st.lists(st.integers(0, 299), max_size=12))
def test_a_row_is_the_same_in_any_batch(rows):
    data = wg.load(FIXTURES / "spec_1.yaml").samples(300, seed=2)
    assert_same(data[rows], take(data[:], np.array(rows, int)))
