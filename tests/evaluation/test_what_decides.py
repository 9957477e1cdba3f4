"""Neither units nor bounds that are never reached decide a score, and settings that do are named."""

import tracemalloc

import numpy as np
import pytest

import worldgen as wg
from tests.evaluation.worlds import BINARY, UNIT, formula, score, steps, world_of
from worldgen.evaluation import METRICS

pytestmark = pytest.mark.filterwarnings("error")


def mixed(a, b, c, _):
    return [a + 0.3 * b, b, c - 0.2 * a]


def everything(code, world, **options):
    return wg.evaluate(formula(code), world, batch_size=8192, **options)


def test_a_bound_that_is_never_reached_changes_no_result():
    def results(bound, levels):
        normal = {"range": [-bound, bound], "is": "normal(0, 1)"}
        count = {"levels": {"from": -levels, "to": levels, "count": 2 * levels + 1}, "is": "normal(0, 1.5)"}
        found = everything(mixed, world_of({"a": normal, "b": normal, "c": count}), baselines=True)
        return {name: result.to_dict() for name, result in found.items()}

    wide = results(1e6, 500)
    assert all(wide[name]["ceiling"]["score"] > 0.95 for name in METRICS if name != "leakage")
    assert results(100, 20) == wide == results(np.inf, 20)


def test_no_score_depends_on_the_unit_of_the_code():
    world = world_of({"a": steps(5), "b": UNIT, "c": steps(4)})
    expected = everything(mixed, world)
    for unit in 2.0**-600, 2.0**600:
        found = everything(lambda *columns, unit=unit: [unit * z for z in mixed(*columns)], world)
        assert [r.score for r in found.values()] == [r.score for r in expected.values()]
        assert found["irs"].weights == pytest.approx(unit * expected["irs"].weights, abs=0)


def test_irs_does_not_take_a_code_with_a_far_origin_for_constant():
    world = world_of({"a": steps(5), "b": steps(3), "c": steps(4)})
    moved = score("irs", lambda *columns: [z + 1e10 for z in mixed(*columns)], world)
    assert moved.score == pytest.approx(score("irs", mixed, world).score, abs=1e-3)


def test_the_encoder_s_doubts_are_given_once_and_the_baselines_not_at_all():
    world = world_of({"a": steps(40), "b": BINARY}, holdout="a < 30 and b == 1")
    with pytest.warns(UserWarning, match="more levels than a latent's 20 bins") as caught:
        result = everything(lambda a, b, _: [a, b], world, metrics=["mig"], baselines=True)["mig"]
    assert [str(w.message).split(":")[0] for w in caught] == ["mig", "mig, train", "mig, test"]
    assert {w.filename for w in caught} == {__file__}
    assert "at most 0.81" in result.to_dict()["warnings"][0]


def test_irs_of_a_lone_factor_says_that_any_code_would_score_1():
    world = world_of({"a": steps(5), "b": BINARY})
    with pytest.warns(UserWarning, match="no other factor varies while one is held"):
        result = everything(lambda a, b, _: [a + 3 * b], world, metrics=["irs"], factors=["a"])["irs"]
    assert result.score == pytest.approx(1)


def test_a_heavy_tailed_factor_is_named():
    normal = {"range": [-99, 99], "is": "normal(0, 1.7)"}
    world = world_of({"a": {"range": [0, 1000], "is": "exp(c)"}, "b": BINARY}, confounders={"c": normal})
    with pytest.warns(UserWarning, match="one of the 20 bins of factor 0"):
        score("dci", lambda a, b, _: [a, b], world)


def test_irs_says_when_its_search_decides():
    def scrambled(a, b, c, _):
        return [
            np.sin(1e3 * (a + 1) ** 1.1 * (b + 1) ** 1.2 * (c + 1) ** 1.3 + k) ** 99 * (a + b + c) for k in range(4)
        ]

    world = world_of(dict.fromkeys("abc", steps(16)))
    with pytest.warns(UserWarning, match="raise the options? (draws and )?cells"):
        few = score("irs", scrambled, world, cells=256)
    assert few.score > score("irs", scrambled, world, cells=16**3).score + 0.1
    with pytest.warns(UserWarning, match="the quantile 0.5 shrinks"):
        assert score("irs", lambda a, b, c, _: [a + b + c], world, quantile=0.5).score > 0.7


def test_irs_memory_is_not_quadratic_in_the_latents():
    def peak(latents):
        weights = np.random.default_rng(0).normal(size=(5, latents))
        tracemalloc.start()
        try:
            wg.evaluate(lambda rows: np.sin(rows[:, :5] @ weights), world, {"irs": {"cells": 256, "draws": 100}})
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    world = world_of(dict.fromkeys("abcde", steps(6)))
    assert peak(400) < 4 * peak(100)


def test_factors_that_are_not_named_are_nuisance():
    factors = {"a": steps(5), "b": steps(5), "c": steps(3)}
    code = formula(lambda a, b, c, _: [c, a + 0.5 * c + b / 4])
    named = wg.evaluate(code, world_of(factors), factors=["c", "a"], baselines=True, batch_size=8192)
    assert named["irs"].matrix == pytest.approx(np.array([[1, 0], [0.2, 0.8]]), abs=0.02)  # b is averaged out.
    assert named["equivariance"].scores == pytest.approx([0.8, 1])
    for name, result in named.items():
        assert result.factors == ["c", "a"]
        assert name == "leakage" or result.ceiling.score > 0.95


def test_a_nuisance_factor_follows_its_cause_and_may_be_held_out():
    world = world_of({"a": BINARY, "b": BINARY, "c": BINARY | {"is": "b"}})
    found = everything(lambda a, b, c, _: [a + 0.5 * c], world, metrics=["irs"], factors=["a", "b"])
    assert found["irs"].score == pytest.approx(2 / 3, abs=0.01)
    world = world_of({"c": BINARY, "a": BINARY, "b": BINARY}, holdout="c == 1")
    regions = everything(lambda c, a, b, _: [a + 0.5 * b * c], world, metrics=["irs"], factors=["a", "b"])[
        "irs"
    ].regions
    assert (regions["train"].score, regions["test"].score) == pytest.approx((1, 2 / 3), abs=0.01)
