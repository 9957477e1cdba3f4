"""`log_prob` and `uniforms`, against SciPy, against frequencies, and by integrating to 1."""

import numpy as np
import pytest
import torch
from scipy import special, stats

import worldgen as wg
from tests.helpers import assert_frequencies, metered, take
from worldgen.causal.draws import LAWS
from worldgen.scm import random_scm
from worldgen.spec.distributions import DISTRIBUTIONS
from worldgen.torch import stream

OPEN = {"range": ["-inf", "inf"]}
DRAWS = {
    "normal(0.3, 0.4)": stats.norm(0.3, 0.4),
    "normal(-2, 7)": stats.norm(-2, 7),
    "uniform(-0.4, 2.1)": stats.uniform(-0.4, 2.5),
    "truncnormal(1, 0.5, -0.3, 1.4)": stats.truncnorm(-2.6, 0.8, 1, 0.5),
    "truncnormal(-9, 1, -0.1, 3)": stats.truncnorm(8.9, 12, -9, 1),
    "laplace(0.8, 0.3)": stats.laplace(0.8, 0.3),
    "beta(2, 5)": stats.beta(2, 5),
    "beta(3, 1.5, -1, 2)": stats.beta(3, 1.5, -1, 3),
    "gamma(2.5, 0.3)": stats.gamma(2.5, scale=0.3),
    "gamma(900, 0.0007)": stats.gamma(900, scale=0.0007),
    "exponential(0.6)": stats.expon(scale=0.6),
}
DOMAINS = {
    "range": {"range": [0.1, 0.7]},
    "cycle": {"range": [0, 1], "period": 1},
    "arc": {"range": [0.1, 0.7], "period": 1},
    "levels": {"levels": [0, 0.1, 0.5, 0.6]},
    "levels on a cycle": {"levels": [0, 0.25, 0.5, 0.75], "period": 1},
    "levels on an arc": {"levels": [0.1, 0.2, 0.5], "period": 1},
}


def single(domain, draw):
    return metered(factors={"x": domain | {"is": draw}})


def at(world, values):
    return world.log_prob({"factors": np.array(values, float)[:, None]})[:, 0]


def between(law, low, high):
    return np.where(law.cdf(low) < 0.5, law.cdf(high) - law.cdf(low), law.sf(low) - law.sf(high))


def test_every_draw_has_a_law():
    assert {*LAWS, "bernoulli"} == set(DISTRIBUTIONS) == {"bernoulli", *(draw.partition("(")[0] for draw in DRAWS)}


@pytest.mark.parametrize(("draw", "law"), DRAWS.items())
def test_densities_are_scipy_s(draw, law):
    world = single(OPEN, draw)
    batch = world.samples(300)[:]
    np.testing.assert_allclose(world.log_prob(batch), law.logpdf(batch["factors"]), rtol=1e-9, atol=1e-10, strict=True)
    np.testing.assert_allclose(at(world, [-200, -0.45, 0, 1, 2.2, 200]), law.logpdf([-200, -0.45, 0, 1, 2.2, 200]))
    np.testing.assert_allclose(law.ppf(world.uniforms(batch)), batch["factors"], rtol=1e-8, atol=1e-10, strict=True)


@pytest.mark.parametrize(("draw", "law"), DRAWS.items())
def test_fitted_draws_are_scipy_s(draw, law):
    def check(domain, values, expected):
        np.testing.assert_allclose(np.exp(at(single(DOMAINS[domain], draw), values)), expected, rtol=1e-7, atol=1e-300)

    def round_the_cycle(edges):
        return between(law, np.array(edges[:-1]) + turns, np.array(edges[1:]) + turns).sum(axis=0)

    turns, inside = np.arange(-100, 100)[:, None], np.array([0.15, 0.33, 0.69])
    check("range", [0.1, *inside, 0.7], [law.cdf(0.1), *law.pdf(inside), law.sf(0.7)])
    check("cycle", inside, law.pdf(inside + turns).sum(axis=0))
    check("arc", inside, law.pdf(inside + turns).sum(axis=0))
    check("arc", [0.1, 0.7], round_the_cycle([-0.1, 0.1, 0.7, 0.9])[::2])
    check("levels", [0, 0.1, 0.5, 0.6], between(law, [-np.inf, 0.05, 0.3, 0.55], [0.05, 0.3, 0.55, np.inf]))
    check("levels on a cycle", [0, 0.25, 0.5, 0.75], round_the_cycle([-0.125, 0.125, 0.375, 0.625, 0.875]))
    check("levels on an arc", [0.1, 0.2, 0.5], round_the_cycle([-0.2, 0.15, 0.35, 0.8]))


@pytest.mark.parametrize("domain", DOMAINS.values(), ids=DOMAINS)
@pytest.mark.parametrize("draw", DRAWS)
def test_probabilities_sum_to_1_and_are_the_frequencies(draw, domain):
    world = single(domain, draw)
    drawn = world.samples(4000)[:]["factors"][:, 0]
    if "levels" in domain:
        shares, outcomes = np.exp(at(world, domain["levels"])), np.searchsorted(domain["levels"], drawn)
    else:
        (low, high), is_cycle = domain["range"], domain == DOMAINS["cycle"]
        densities = np.exp(at(world, np.linspace(low, high, 6001)[1::2]))
        ends = [0, 0] if is_cycle else np.exp(at(world, [low, high]))
        shares = np.r_[densities.reshape(5, -1).sum(axis=1) * (high - low) / 3000, ends]
        outcomes = np.select([drawn == low, drawn == high], [5, 6], (drawn - low) / (high - low) // 0.2)
    assert shares.sum() == pytest.approx(1, abs=1e-5)
    assert_frequencies(outcomes, range(len(shares)), shares)


@pytest.mark.parametrize(
    ("domain", "draw", "value", "expected"),
    [
        ({"range": [-1000, 50]}, "normal(0, 1)", -1000, special.log_ndtr(-1000)),
        ({"range": [-1000, 50]}, "normal(0, 1)", 50, special.log_ndtr(-50)),
        ({"range": [0, 1]}, "normal(-80, 1)", 0, 0),
        ({"range": [0, 5000]}, "gamma(2, 1)", 5000, np.log(5001) - 5000),
        ({"range": [1e-200, 1]}, "beta(3, 1)", 1e-200, 3 * np.log(1e-200)),
        ({"range": [-9, 9]}, "laplace(0, 0.001)", 9, np.log(0.5) - 9000),
        ({"levels": [0, 100, 200]}, "normal(0, 1)", 100, special.log_ndtr(-50)),
        ({"levels": [-200, -100, 0]}, "normal(0, 1)", -100, special.log_ndtr(-50)),
        ({"range": [0, 1]}, "truncnormal(-500, 1)", 0.001, stats.truncnorm(500, 501, -500).logpdf(0.001)),
        ({"range": [0, 1]}, "truncnormal(0.5, 1e12)", 0.3, 0),
        ({"range": [0, "inf"]}, "truncnormal(0, 1)", 0, stats.halfnorm.logpdf(0)),
        ({"range": [0, 2]}, "uniform(0, 2)", 2, np.log(0.5)),
        (DOMAINS["cycle"], "uniform(0, 1)", 0, 0),
        (DOMAINS["arc"], "uniform(0.1, 0.7)", 0.7, -np.log(0.6)),
        (DOMAINS["cycle"], "normal(0, 1e9)", 0.3, 0),
        (DOMAINS["cycle"], "normal(7, 0.001)", 0.5, np.log(2) + stats.norm(0, 0.001).logpdf(0.5)),
        (DOMAINS["cycle"], "normal(0.01, 0.001)", 0.9, stats.norm(0, 0.001).logpdf(0.11)),
    ],
)
def test_far_tails_and_ends(domain, draw, value, expected):
    assert at(single(domain, draw), [value])[0] == pytest.approx(expected, rel=1e-9, abs=1e-9)


@pytest.mark.parametrize(
    "draw",
    ["normal(a, a)", "laplace(a, a)", "uniform(0, 2 * a)", "gamma(2, a)", "exponential(a)", "beta(2, 2, 0, a)"],
)
def test_a_draw_without_spread_is_deterministic(draw):
    world = metered(factors={"a": {"levels": [0, 1]}, "x": {"range": [-9, 9], "is": draw}})
    batch = world.samples(50)[:]
    assert ((world.log_prob(batch)[:, 1] == 0) == (batch["factors"][:, 0] == 0)).all()
    assert world.log_prob({"factors": np.array([[0, 0], [0, 0.5]])})[:, 1].tolist() == [0, -np.inf]


@pytest.mark.parametrize(
    ("domain", "values", "masses"),
    [
        ({"levels": [0, 1]}, [0, 1], [0.7, 0.3]),
        ({"levels": [-1, 0.4, 2]}, [-1, 0.4, 2], [0, 1, 0]),
        ({"range": [0.2, 5]}, [0.2, 0.5, 1], [0.7, 0, 0.3]),
    ],
)
def test_bernoulli_has_masses_in_any_domain(domain, values, masses):
    np.testing.assert_allclose(np.exp(at(single(domain, "bernoulli(0.3)"), values)), masses)


@pytest.fixture(scope="module")
def world():
    table = {0: {"a": [1, 3, 0], "b": [2, 1, 1]}, 5: {"a": [0, 0, 1], "b": [1, 1, 8]}}
    return metered(
        confounders={"c": {"levels": [0, 5], "weights": [1, 4]}},
        factors={
            "kind": {"labels": ["a", "b"]},
            "count": {"levels": [1, 2, 3], "given": ["c", "kind"], "table": table},
            "x": {"range": [0.1, 3.3], "is": "normal(count, 1)"},
            "y": OPEN | {"is": "2 * x - 3"},
        },
        noise={"e": {"range": [1, 5]}},
        outcomes={"flag": {"levels": [0, 1], "is": "bernoulli(sigmoid(y))"}},
    )


def by_hand(batch):
    """The columns of `world`: kind, count, x, y, c, e and flag."""
    kind, count, x, y = np.moveaxis(batch["factors"], -1, 0)
    c, flag = batch["confounders"][..., 0] > 0, batch["outcomes"][..., 0]
    table = np.array([[[0.25, 0.75, 0], [0.5, 0.25, 0.25]], [[0, 0, 1], [0.1, 0.1, 0.8]]])
    law = stats.norm(count, 1)
    columns = [
        0.5,
        table[c.astype(int), kind.astype(int), count.astype(int) - 1],
        np.select([x == 0.1, x == 3.3], [law.cdf(0.1), law.sf(3.3)], law.pdf(x)),
        1,
        np.where(c, 0.8, 0.2),
        0.25,
        stats.bernoulli(special.expit(y)).pmf(flag),
    ]
    with np.errstate(divide="ignore"):
        return np.log(np.stack(np.broadcast_arrays(*columns), axis=-1))


def assert_close(got, expected, tolerance=1e-9):
    np.testing.assert_allclose(got, expected, rtol=tolerance, atol=tolerance, strict=True)


def test_each_column_is_given_its_parents(world):
    batch = world.samples(500)[:]
    assert_close(world.log_prob(batch), by_hand(batch))
    for part in 7, slice(0), slice(1):
        assert_close(world.log_prob(take(batch, part)), by_hand(batch)[part])
    narrow = {key: values.astype(np.float32) if values.dtype == float else values for key, values in batch.items()}
    assert_close(world.log_prob(narrow), by_hand(batch), 1e-5)


def test_tensors_give_tensors(world):
    batch, arrays = next(stream(world, 9)), world.samples(9)[:]
    torch.testing.assert_close(world.log_prob(batch), torch.from_numpy(by_hand(arrays)))
    assert torch.equal(world.uniforms(batch), torch.from_numpy(world.uniforms(arrays)))


@pytest.mark.parametrize(
    "make",
    [
        lambda world: world.do(count=2, x=1).samples(99)[:],
        lambda world: world.counterfactual(world.samples(99)[:], {"count": "random()", "e": 2}),
        lambda world: world.counterfactual_pairs(99, do=[{"x": "x + 1"}, {"kind": "a"}, {}])[:],
        lambda world: world.match_pairs(99, change=["kind", "x"])[:],
        lambda world: world.environments(99, do=[{"x": 2}, {"c": 0}])[:],
        lambda world: world.views(99, do=[{}, {"e": 1}, {"kind": "b"}])[:],
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_set_values_give_0_and_each_view_stands_alone(world, make):
    batch = make(world)
    assert batch["intervened"].any()
    assert_close(world.log_prob(batch), np.where(batch["intervened"], 0, by_hand(batch)))


@pytest.mark.parametrize(
    ("name", "do", "expected"),
    [
        ("x", 1.5, lambda x, count: 0 * x),
        ("x", "random()", lambda x, count: 0 * x - np.log(3.2)),
        ("x", "beta(2, 3, 1, 2)", lambda x, count: stats.beta(2, 3, 1).logpdf(x)),
        ("x", "uniform(0.5, count)", lambda x, count: -np.log(count - 0.5)),
        ("x", "count / 2", lambda x, count: 0 * x),
        ("count", "random()", lambda x, count: 0 * x - np.log(3)),
        ("count", {1: 3, 3: 1}, lambda x, count: np.log(np.where(count == 1, 0.75, 0.25))),
    ],
)
def test_an_intervention_has_its_own_density_until_a_counterfactual_sets_the_value(world, name, do, expected):
    intervened, place = world.do(**{name: do}), world.factors.index(name)
    batch = intervened.samples(200)[:]
    wanted = by_hand(batch)
    wanted[:, place] = expected(batch["factors"][:, 2], batch["factors"][:, 1])
    assert_close(intervened.log_prob(batch), wanted)
    elsewhere = intervened.counterfactual(batch, {"e": 2})
    assert_close(intervened.log_prob(elsewhere)[:, :5], wanted[:, :5])
    assert not intervened.log_prob(intervened.counterfactual(batch, {name: 3}))[:, place].any()


@pytest.mark.parametrize("do", [{"count": 2}, {"count": "random()"}, {"x": "truncnormal(count / 2, 0.7)"}])
def test_likelihood_ratios_turn_one_world_s_rows_into_another_s(do):
    x = {"range": [-9, 9], "is": "normal(count, 1)"}
    world = metered(factors={"count": {"levels": [1, 2, 3], "weights": [1, 2, 4]}, "x": x})
    batch = world.samples(40_000)[:]
    weights = np.exp((world.do(**do).log_prob(batch) - world.log_prob(batch)).sum(axis=1))
    expected = world.do(**do).samples(40_000)[:]["factors"].mean(axis=0)
    np.testing.assert_allclose(weights @ batch["factors"] / len(weights), expected, rtol=0.05)


def test_a_linear_scm_s_joint_is_one_gaussian():
    world = wg.load(random_scm(6, edges=0.7))
    batch = world.samples(20_000)[:]
    values, noise = batch["factors"], stats.norm.ppf(world.uniforms(batch))
    shares = np.linalg.lstsq(noise, values)[0]
    assert_close(world.log_prob(batch).sum(axis=1), stats.multivariate_normal(cov=shares.T @ shares).logpdf(values))


def test_uniforms_are_what_mechanisms_get():
    echo = wg.Mechanism(lambda u: u, [], name="echo")
    world = metered(factors={"a": {"range": [0, 1], "is": echo}, "b": {"range": [0, 1]}, "c": {"range": [0, 1]}})
    for asked in world, world.do(b=echo, c="random()"), world.do(a="uniform(0, 1)").do(a="a * 1").given("b < 0.5"):
        for batch in asked.samples(50)[:], asked.rank_pairs(9, by="a")[:], asked.samples(1)[0]:
            np.testing.assert_array_equal(asked.uniforms(batch), batch["factors"], strict=True)


def test_worlds_whose_columns_would_not_sum_to_the_joint_are_refused(world):
    python = wg.Mechanism(lambda u: u + 1, [], name="mine")
    for asked, cause in [
        (world.given("x > 1"), "under given or a split.*x > 1"),
        (wg.load("shapes3d-extrapolation", size=8).split("train"), "the train split"),
        (wg.load("shapes3d-correlated", size=8), "with couplings: .*scale"),
        (world.do(x="x + 1"), "after a shift: do.x='x . 1'"),
        (world.do(x=python), "Python mechanism: the density of x, by 'mine'"),
        (single(DOMAINS["cycle"], "uniform(0, 1e6)"), "at most 4,096 turns"),
    ]:
        with pytest.raises(wg.WorldgenError, match=cause):
            asked.log_prob(asked.samples(4)[:])
    replaced = world.do(x=python).do(x="x + 1").do(x=2)
    assert np.isfinite(replaced.log_prob(replaced.samples(4)[:])).all()


def test_batches_whose_columns_would_not_sum_to_the_joint_are_refused(world):
    moving = metered(factors={"x": OPEN | {"is": "normal(0, 1)", "next": "normal(prev(x), 0.1)"}})
    frames = moving.sequences(4, frames=3)[:]
    for batch in frames, take(frames, 0), {key: frames[key] for key in frames if key != "targets"}:
        with pytest.raises(wg.WorldgenError, match="for sequences"):
            moving.log_prob(batch)
    with pytest.raises(wg.WorldgenError, match="x follows a shift or a new mechanism"):
        world.log_prob(world.environments(4, do=[{"x": "x + 1"}])[:])
    drawing = world.do(count="random()")
    with pytest.raises(wg.WorldgenError, match="count is drawn by do in some"):
        drawing.log_prob(drawing.counterfactual_pairs(20, do={"count": 2})[:])


def test_bad_batches(world):
    batch = world.samples(3)[:]
    for call, given, message in [
        (world.log_prob, None, "expected a batch"),
        (world.log_prob, {}, "lacks 'factors'"),
        (world.log_prob, {"factors": batch["factors"]}, "lacks 'confounders'"),
        (world.log_prob, batch | {"noise": batch["noise"] + 9}, "e: .* is outside the domain"),
        (world.log_prob, batch | {"factors": batch["factors"] * np.nan}, "nan is outside"),
        (world.uniforms, {"factors": batch["factors"]}, "lacks 'exogenous'"),
        (world.uniforms, batch | {"exogenous": batch["exogenous"] * 1.0}, "needs int64"),
    ]:
        with pytest.raises(wg.WorldgenError, match=message):
            call(given)
    fragile = metered(factors={"a": OPEN | {"is": "gamma(2, 1)"}, "b": OPEN | {"is": "normal(0, a)"}})
    with pytest.raises(wg.SpecError, match=r"factors\.b.*deviation of at least 0"):
        fragile.log_prob({"factors": [[-1, 0]]})


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("formula", ["x / 1e6", "sin(x / 1e5)", "exp(-x / 5e3)", "(x - 5e5) / 1e6", "0.5 * (x >= 1e6)"])
def test_a_formula_has_room_for_rounding_and_no_more_however_large_its_parent(formula):
    x = {"range": [0, 1e6], "is": "normal(6e5, 3e5)"}
    world = metered(factors={"x": x, "y": {"range": [-2, 1e5], "is": formula}})
    values = world.samples(2000)[:]["factors"]
    assert (world.log_prob({"factors": values.astype(np.float32)})[:, 1] == 0).all()
    assert (world.log_prob({"factors": values - [0, 0.01]})[:, 1] == -np.inf).all()


@pytest.mark.filterwarnings("error")
def test_half_precision_cannot_hold_a_wide_range_s_bounds():
    world = single({"range": [-1e6, 1e6]}, "normal(0, 1)")
    assert world.log_prob({"factors": np.float16([[1]])}) == pytest.approx(stats.norm.logpdf(1))
