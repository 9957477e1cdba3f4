import itertools

import numpy as np
import pytest
from scipy.stats import pearsonr, spearmanr

import worldgen as wg
from worldgen import metrics

pytestmark = pytest.mark.filterwarnings("ignore::worldgen.metrics.doubts.ScoreWarning")  # The examples are small.

RANDOM = np.random.default_rng(0)
NORMAL = RANDOM.normal(size=(4, 6000))
LEVELS = RANDOM.permutation(np.array(list(itertools.product(range(10), range(5))) * 30))
HUE, STEP = LEVELS.T


def columns(*latents):
    return np.stack(latents, axis=1)


def test_factor_vae():
    assert metrics.factor_vae(columns(STEP, 1e-3 * NORMAL[0, :1500], HUE), LEVELS).score == 1
    assert metrics.factor_vae(1e-6 * LEVELS, LEVELS).score == 1
    assert metrics.factor_vae(columns(HUE + STEP, HUE + STEP), LEVELS).score == 0.5


def test_mcc_matches_one_to_one():
    a, b, *_ = NORMAL
    result = metrics.mcc(columns(-b, 0 * a, a + b), columns(a, b))
    assert (result.score, list(result.parents)) == (pytest.approx((1 + 0.5**0.5) / 2, abs=0.01), [1, -1, 0])
    assert metrics.mcc(a, columns(a, b)).score == pytest.approx(0.5)
    assert metrics.mcc(np.exp(3 * a), a).score < 0.5
    assert metrics.mcc(np.exp(3 * a), a, method="spearman").score == pytest.approx(1)


def test_mcc_of_cyclic_and_unordered_factors():
    assert metrics.mcc((HUE + 3) % 10, HUE).score == pytest.approx(0.27, abs=0.005)
    assert metrics.mcc((HUE + 3) % 10, HUE / 10, periods={0: 1}).score == pytest.approx(1)
    assert metrics.mcc(2 * STEP % 5, STEP, unordered=[0]).score == pytest.approx(1)


@pytest.mark.parametrize(("method", "correlation"), [("pearson", pearsonr), ("spearman", spearmanr)])
def test_the_best_cut_against_trying_each(method, correlation):
    angles = (NORMAL[0, :60] * 90).round(-1)
    code = np.sin(np.radians(angles + 40)) + NORMAL[1, :60] / 3
    best = max(abs(correlation(code, (angles - cut) % 360).statistic) for cut in angles)
    assert metrics.mcc(code, angles, method=method, periods={0: 360}).score == pytest.approx(best)


def test_alignment_asks_for_monotone_latents():
    assert metrics.alignment(columns(-np.exp(STEP), HUE**3), LEVELS).score > 0.99
    assert metrics.alignment(columns(STEP, np.abs(HUE - 4.5)), LEVELS).score == pytest.approx(0.5, abs=0.03)
    assert metrics.alignment(columns(np.abs(STEP - 2), np.abs(HUE - 4.5)), LEVELS).score < 0.02
    assert metrics.alignment(columns(HUE + 2 * STEP, HUE - 2 * STEP), LEVELS).score < 0.05


def test_consistency_and_restrictiveness():
    a, b, other_a, other_b = NORMAL
    first = columns(a, a + b)
    assert metrics.consistency(first, columns(a, a + other_b), [0]).score == 1
    assert metrics.restrictiveness(first, columns(other_a, other_a + b), [0]).score == pytest.approx(0.5, abs=0.02)
    assert metrics.consistency(0 * first, 0 * first, [0]).score == 0


def test_leakage():
    honest, leaky = metrics.leakage(HUE, STEP), metrics.leakage(columns(HUE, HUE + STEP), STEP)
    assert (honest.chance, honest.score, leaky.score) == (0.2, pytest.approx(0.2, abs=0.04), 1)
    assert metrics.leakage(HUE, STEP == 0).score == pytest.approx(
        0.5, abs=0.06
    )  # Guessing the commoner level earns nothing.


@pytest.mark.parametrize("direction", [1, -1])
def test_the_sorted_rows_of_a_grid(direction):
    grid = np.array(list(itertools.product(range(3), range(10), range(12))))[::direction]
    assert metrics.dci(grid, grid, model="forest").informativeness > 0.95
    assert metrics.factor_vae(grid, grid).score == 1
    assert metrics.alignment(grid, grid).score > 0.99
    assert metrics.leakage(grid, grid[:, 0]).score == 1


def test_equivariance():
    def circle(hue):
        return columns(np.cos(hue * np.pi / 5), np.sin(hue * np.pi / 5), STEP)

    assert metrics.equivariance(circle(HUE), circle(HUE + 1), [0, 1], cyclic=True).score == pytest.approx(1)
    assert metrics.equivariance(circle(HUE), circle(HUE + 1), [0], cyclic=True).score < 0.2
    assert metrics.equivariance(columns(STEP, STEP), columns(STEP + 1, STEP + 2), [0]).score == pytest.approx(1 / 5)
    assert metrics.equivariance(NORMAL[0], NORMAL[1], [0], cyclic=True).score < 0.01


@pytest.mark.parametrize("name", ["irs", "mig", "sap", "dci", "factor_vae", "mcc", "alignment", "leakage"])
@pytest.mark.parametrize(
    ("codes", "levels", "message"),
    [
        (LEVELS[:3], LEVELS[:3], "too few rows"),
        (np.where(LEVELS == 4, np.nan, 1), LEVELS, r"codes must be finite, but row \d+, column \d is NaN"),
        (LEVELS, LEVELS + np.inf, "factors must be finite"),
        (LEVELS[1:], LEVELS, "codes have 1,499 rows, and the factors 1,500"),
        (LEVELS[:, :0], LEVELS, "shape"),
        ([[1], [1, 2]], LEVELS, "array of numbers"),
        (LEVELS, LEVELS.astype(str), "array of numbers"),
        (LEVELS, columns(HUE, 0 * HUE - 1), "column 1 of the levels is all -1"),
        (LEVELS, 0 * LEVELS, "no factor varies"),
    ],
)
def test_bad_arrays(name, codes, levels, message):
    with pytest.raises(wg.WorldgenError, match=message):
        getattr(metrics, name)(codes, levels)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.irs(LEVELS, LEVELS, "interventional"), "worldgen.evaluate"),
        (lambda: metrics.irs(LEVELS, LEVELS, "dlip"), "did you mean 'dlib'"),
        (lambda: metrics.irs(LEVELS, LEVELS, quantile=np.nan), "quantile"),
        (lambda: metrics.irs(HUE[:9], np.arange(9)), "never held"),
        (lambda: metrics.dci(LEVELS, HUE), "two factors"),
        (lambda: metrics.dci(LEVELS, columns(HUE, np.arange(1500) == 1200)), "only in the third"),
        (lambda: metrics.mcc(LEVELS, LEVELS, periods={2: 1}), "from 0 to 1"),
        (lambda: metrics.mcc(LEVELS, LEVELS, periods={0: 0}), "above 0"),
        (lambda: metrics.mcc(LEVELS, LEVELS, periods={0: 1}, unordered=[0]), "both"),
        (lambda: metrics.consistency(LEVELS, HUE, [0]), "2 latents, and their partners 1"),
        (lambda: metrics.equivariance(LEVELS, LEVELS, 0), "list of column numbers"),
        (lambda: metrics.leakage(LEVELS, LEVELS), "one factor"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(wg.WorldgenError, match=message):
        call()
