import itertools

import numpy as np
import pytest

import worldgen as wg
from tests.evaluation.worlds import BINARY, UNIT, score, steps, world_of
from tests.helpers import room


def irs(function, world, **options):
    return score("irs", function, world, **options)


@pytest.mark.parametrize("pixel_noise", [0, 0.2])
@pytest.mark.parametrize("loyalty", [0.5, (1 + 0.8**0.5) / 2, 1], ids=["25-25", "45-5", "50-0"])
def test_the_table_of_two_binary_factors_through_images(loyalty, pixel_noise):
    hue = {"levels": [0, 0.5], "given": "c", "table": {0: [loyalty, 1 - loyalty], 1: [1 - loyalty, loyalty]}}
    world = room({"floor_hue": hue, "wall_hue": hue}, 16, {"pixel_noise": pixel_noise}, confounders={"c": BINARY})

    def encode(images):
        floor, wall = (part[..., 2].mean(axis=1) > part[..., 0].mean(axis=1) for part in (images[:, -1], images[:, 5]))
        return floor + 0.5 * wall

    result = wg.evaluate(encode, world, metrics=["irs"])["irs"]
    assert result.matrix == pytest.approx(np.array([[2 / 3, 1 / 3]]), abs=0.01)
    assert result.score == pytest.approx(2 / 3, abs=0.01)
    assert (list(result.parents), result.captured) == ([0], ["floor_hue"])


def test_against_the_definition_summed_cell_by_cell():
    tables = {"a": [[6, 3, 1], [1, 1, 8]], "b": [[1, 2, 7], [5, 4, 1]], "c": [[1, 1, 1], [9, 1, 0]]}
    factors = {name: steps(3, given="u", table=dict(enumerate(table))) for name, table in tables.items()}

    def code(a, b, c, *_):
        return [3 * a + b * c, np.exp(b) - a * c / 3, (c == 1) * (4 + a)]

    rows = np.array(list(tables.values())) / np.sum(list(tables.values()), axis=2, keepdims=True)
    p = np.einsum("ui,uj,uk->ijk", *rows) / 2
    z = np.array([code(*cell) for cell in itertools.product(range(3), repeat=3)]).T.reshape(3, 3, 3, 3)
    weights, matrix = [np.abs(latent - (p * latent).sum()).max() for latent in z], np.zeros((3, 3))
    for latent, factor in itertools.product(range(3), repeat=2):
        values, shares = np.moveaxis(z[latent], factor, 0), np.moveaxis(p, factor, 0)
        worst = [np.abs(cells - (shares.sum(axis=0) * cells).sum()).max() for cells in values]
        matrix[latent, factor] = 1 - shares.sum(axis=(1, 2)) @ worst / weights[latent]

    result = irs(code, world_of(factors, confounders={"u": BINARY}))
    assert result.matrix == pytest.approx(matrix, abs=0.02)
    assert result.weights == pytest.approx(weights, rel=0.01)
    assert result.score == pytest.approx(np.average(matrix.max(axis=1), weights=weights), abs=0.005)


def test_a_sum_of_many_factors_is_exact_though_few_cells_are_seen():
    world = world_of({name: steps(10) for name in "abcdef"})
    result = irs(lambda a, b, c, d, e, f, _: [5 * a + b + c + d + e + f], world)
    assert not result.settings["search"]["exhaustive"]
    assert result.score == pytest.approx(0.5, abs=0.01)


def test_continuous_factors_and_many_levels():
    for domain in UNIT, steps(500):
        assert irs(lambda a, b, _: [a + 0.5 * b], world_of({"a": domain, "b": domain})).score == pytest.approx(
            2 / 3, abs=0.01
        )


def test_a_quantile_forgives_a_rare_cell():
    world = world_of({"a": BINARY, "b": steps(50)})

    def code(a, b, _):
        return [a + (b == 7)]

    assert irs(code, world, factors=["a"]).score == pytest.approx(1 - 0.98 / 1.48, abs=0.01)
    assert irs(code, world, quantile=0.9).score == pytest.approx(1 - 0.02 / 1.48, abs=0.01)


@pytest.mark.parametrize("levels", [2, 50])
@pytest.mark.parametrize(
    "nuisance",
    [lambda a, b, n, e: 3 * n, lambda a, b, n, e: e / 2, lambda a, b, n, e: b * n / 2, lambda a, b, n, e: a * n / 4],
    ids=["added", "of the renderer", "times the other", "times its own"],
)
def test_nuisance_noise_is_averaged_away(nuisance, levels):
    unit = {"levels": {"from": 0, "to": 1, "count": levels}}
    world = world_of({"a": unit, "b": unit}, noise={"n": {"range": [-1, 1]}})
    clean = irs(lambda a, b, n, e: [a + nuisance(a, b, n, e)], world)
    mixed = irs(lambda a, b, n, e: [a + 0.5 * b + nuisance(a, b, n, e)], world)
    assert (clean.score, mixed.score) == pytest.approx((1, 2 / 3), abs=0.04)


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(
    "nuisance", [lambda b, c, n, e: 3 * n * c, lambda b, c, n, e: n * b, lambda b, c, n, e: e * b], ids=["c", "b", "e"]
)
def test_strong_noise_that_interacts_with_a_factor_on_a_large_grid(nuisance, seed):
    world = world_of(dict.fromkeys("abcd", UNIT), noise={"n": {"range": [-1, 1]}})
    result = irs(lambda a, b, c, d, n, e: [a + 0.5 * b + nuisance(b, c, n, e)], world, seed=seed)
    assert (result.score, list(result.parents)) == (pytest.approx(2 / 3, abs=0.06), [0])


def test_the_renderer_s_own_noise_is_noticed():
    world = world_of({"a": BINARY, "b": BINARY})
    assert irs(lambda a, b, e: [a + (e > 0) * b], world).score == pytest.approx(2 / 3, abs=0.03)


def test_noise_that_a_factor_causes_follows_it():
    noise = {"n": {"range": [-9, 9], "is": "normal(b + c, 1)"}}
    world = world_of({"a": BINARY, "b": BINARY}, noise=noise, confounders={"c": BINARY})
    assert irs(lambda a, b, n, _: [a + 0.5 * n], world).score == pytest.approx(2 / 3, abs=0.01)


def test_a_caused_factor_is_held_like_any_other():
    world = world_of({"a": BINARY, "b": BINARY | {"is": "a"}})
    assert irs(lambda a, b, _: [a, b, a + 0.5 * b], world).matrix == pytest.approx(
        np.array([[1, 0], [0, 1], [2 / 3, 1 / 3]]), abs=0.01
    )


def test_dead_latents_have_no_factor_and_no_weight():
    world = world_of({"a": BINARY, "b": BINARY}, noise={"n": UNIT})
    result = irs(lambda a, b, n, e: [0.1, a + 0.5 * b, 9 * n, e], world)
    assert result.score == pytest.approx(2 / 3, abs=0.01)
    assert list(result.parents) == [-1, 0, -1, -1]
    assert np.isnan(result.matrix[[0, 2, 3]]).all()
    assert irs(lambda *_: [0.1, 0], world).score == 0


def test_copies_of_one_factor_score_well_but_capture_only_that():
    result = irs(lambda a, b, _: [a * k for k in range(1, 200)], world_of({"a": steps(5), "b": steps(5)}))
    assert (result.score, result.captured) == (1, ["a"])


def test_groups():
    world = world_of({"a": BINARY, "b": BINARY, "c": BINARY})
    result = irs(lambda a, b, c, _: [a + b, a - b, c], world, factors=[["a", "b"], "c"], latents=[[0, 1], 2, [1, 2]])
    assert result.factors == ["a+b", "c"]
    assert result.matrix == pytest.approx(
        np.array([[1, 0], [0, 1], [1 - 0.5 / 1.25**0.5, 1 - 1 / 1.25**0.5]]), abs=0.02
    )


@pytest.mark.parametrize(
    ("factors", "code"),
    [
        ({"a": BINARY, "b": BINARY}, lambda a, b, e: [a + 0.5 * b + e]),
        (dict.fromkeys("abcd", UNIT), lambda a, b, c, d, _: [a + np.sin(5 * b * c) * np.cos(4 * d + a) * c / 3]),
        ({"a": steps(32), "b": BINARY}, lambda a, b, _: [a / 8 + a % 2 * b]),
    ],
    ids=["noise", "sampled cells", "sampled values"],
)
def test_the_spread_is_the_scatter_between_seeds(factors, code):
    results = [irs(code, world_of(factors), seed=seed) for seed in range(12)]
    assert 0.5 < np.mean([r.spread for r in results]) / np.std([r.score for r in results], ddof=1) < 2


def test_each_region_is_scored_on_its_own_cells():
    world = world_of({"a": steps(4), "b": steps(4)}, holdout="a >= 2 and b >= 2")
    result = irs(lambda a, b, _: [a + (a >= 2) * (b == 3) * 0.5], world)
    assert result.regions["train"].score == 1
    assert result.regions["test"].score == pytest.approx(2 / 3, abs=0.01)
    assert 0.8 < result.score < 0.95


def test_a_hold_out_that_reads_noise():
    world = world_of({"a": BINARY, "b": BINARY}, noise={"n": UNIT}, holdout="n > 0.7")
    regions = irs(lambda a, b, n, _: [a + (n > 0.7) * 0.5 * b], world).regions
    assert (regions["train"].score, regions["test"].score) == pytest.approx((1, 2 / 3), abs=0.01)


def test_worlds_after_do_and_given():
    world = world_of({"a": BINARY, "b": BINARY, "c": BINARY})
    for changed in world.do(c=1), world.given("c == 1"), world.given("c == 0 and a == b"):
        assert irs(lambda a, b, c, _: [a + 0.5 * b + 9 * c], changed).score == pytest.approx(2 / 3, abs=0.01)


def test_a_region_in_which_one_factor_fixes_the_other_has_no_score():
    world = world_of({"a": steps(3), "b": steps(3)}, holdout="a == b")
    assert "too thin" in irs(lambda a, b, _: [a + b], world.split("test")).reason


def test_a_rare_region():
    world = world_of({"a": steps(60), "b": steps(60)}, holdout="a < 2 and b < 2")
    result = irs(lambda a, b, _: [a + 0.5 * b], world.split("test"))
    assert result.settings["pool"] < 10_000
    assert result.score == pytest.approx(2 / 3, abs=0.015)


def test_more_cells_find_a_lone_bad_one():
    def code(a, b, c, _):
        return [a + (b == 17) * (c == 42)]

    world = world_of({"a": BINARY, "b": steps(64), "c": steps(64)})
    assert irs(code, world, factors=["a"], cells=2 * 64 * 64).score == pytest.approx(1 / 3, abs=0.01)
