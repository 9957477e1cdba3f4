"""A score is decided by the code: not by its units, and not by the rows or the settings without a warning."""

import itertools
import re

import numpy as np
import pytest

from worldgen import metrics

pytestmark = pytest.mark.filterwarnings("error")

RANDOM = np.random.default_rng(0)
LEVELS = RANDOM.integers([10, 5, 4], size=(1500, 3))
CODES = LEVELS @ [[1, 0.1, 0], [0.3, 1, 0], [0, 0.2, 1]] + RANDOM.normal(0, 0.1, LEVELS.shape)
NOISE = RANDOM.normal(size=(1500, 10))

SCORES = {
    "irs": metrics.irs,
    "dci": lambda codes, levels: metrics.dci(codes, levels, model="forest"),
    "mig": metrics.mig,
    "sap": metrics.sap,
    "mcc": metrics.mcc,
    "alignment": metrics.alignment,
    "factor_vae": metrics.factor_vae,
    "r2": metrics.r2,
    "infomec": metrics.infomec,
    "beta_vae": metrics.beta_vae,
    "leakage": lambda codes, levels: metrics.leakage(codes[:, 1:], levels[:, 0]),
    "consistency": lambda codes, _: metrics.consistency(codes, codes + np.roll(codes, 1, axis=0) / 3, [0, 1]),
    "restrictiveness": lambda codes, _: metrics.restrictiveness(codes, codes + np.roll(codes, 1, axis=0) / 3, [0]),
    "equivariance": lambda codes, _: metrics.equivariance(codes, 1.5 * codes, [0, 1], cyclic=True),
}


@pytest.mark.parametrize("name", SCORES)
def test_no_score_depends_on_the_unit_of_the_whole_code(name):
    expected = SCORES[name](CODES, LEVELS).score
    assert expected > 0.1
    for unit in 1e-200, 1e-8, 1e39, 1e200:
        assert SCORES[name](CODES * unit, LEVELS).score == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("name", ["dci", "mig", "sap", "mcc", "alignment", "leakage", "r2", "infomec", "beta_vae"])
def test_nor_on_one_latent_s_unit_or_offset(name):
    changed = CODES * [1e-170, 1e170, 1] + [0, 0, 1e8]
    assert SCORES[name](changed, LEVELS).score == pytest.approx(SCORES[name](CODES, LEVELS).score, abs=1e-4)


def test_trees_read_a_latent_that_spans_many_orders_of_magnitude():
    assert SCORES["dci"](100.0**LEVELS, LEVELS).informativeness == 1


def test_irs_weights_keep_the_code_s_unit():
    assert metrics.irs(CODES * 1e39, LEVELS).weights == pytest.approx(1e39 * np.abs(CODES - CODES.mean(0)).max(0))


@pytest.mark.parametrize("name", SCORES)
def test_few_rows_give_a_warning_whose_advice_is_enough(name):
    with pytest.warns(UserWarning, match=rf"{name}: on 20 rows .* at least") as caught:
        result = SCORES[name](NOISE[:20], LEVELS[:20])
    assert caught[0].filename == __file__
    rows = int(re.search(r"at least ([\d,]+)", result.warnings[0])[1].replace(",", ""))
    assert SCORES[name](NOISE[: rows * 5 // 4], LEVELS[: rows * 5 // 4]).warnings == ()


def test_many_latents_need_more_rows():
    with pytest.warns(UserWarning, match="even noise correlates"):
        assert metrics.mcc(np.random.default_rng(1).normal(size=(200, 1000)), LEVELS[:200]).score > 0.2


def test_irs_says_what_makes_noise_score_well():
    with pytest.warns(UserWarning, match=r"at the quantile 0.5 these codes score 0.8\d even when shuffled"):
        assert metrics.irs(NOISE, LEVELS, quantile=0.5).score > 0.75
    with pytest.warns(UserWarning, match="outliers set the weights"):
        assert metrics.irs(NOISE**5, LEVELS).score > 0.7
    with pytest.warns(UserWarning, match="on 1,500 rows these codes score"):
        assert metrics.irs(NOISE, np.arange(1500) // 2).score > 0.75


def test_the_adjusted_irs_says_when_its_cells_are_noisy():
    levels = np.array(list(itertools.product(range(4), range(5))) * 10)
    assert metrics.irs(levels, levels, "adjusted").score == pytest.approx(1)
    with pytest.warns(UserWarning, match="the cells' means are still noisy"):
        assert metrics.irs(levels + 2 * NOISE[:200, :2], levels, "adjusted").score < 0.8


def test_the_adjusted_irs_of_a_lone_factor_says_that_any_code_would_score_1():
    with pytest.warns(UserWarning, match="no other factor varies while one is held"):
        assert metrics.irs(CODES[:, 0], LEVELS[:, 0], "adjusted").score == pytest.approx(1)


def test_mig_says_when_its_bins_decide():
    levels = np.arange(4000) % 40
    with pytest.warns(UserWarning, match="at most 0.81"):
        assert metrics.mig(levels, levels).score == pytest.approx(np.log(20) / np.log(40))
    with pytest.warns(UserWarning, match="one of the 20 bins of latent 1"):
        assert metrics.mig(np.where(np.arange(1500)[:, None] == 7, [0, 1e4, 0], LEVELS), LEVELS).scores[1] < 0.01
    with pytest.warns(UserWarning, match="one of the 20 bins of factor 0"):
        metrics.mig(NOISE.ravel(), np.exp(1.2 * NOISE.ravel()))


def test_factor_vae_says_when_a_latent_that_counts_as_collapsed_decides():
    with pytest.warns(UserWarning, match="latent 2 varies too little .* would be 1.00"):
        assert metrics.factor_vae(LEVELS * [1, 1, 1e-8], LEVELS).score < 0.8
    assert metrics.factor_vae(np.hstack([LEVELS, 1e-3 * NOISE]), LEVELS).score == 1


def test_alignment_says_when_its_ranks_decide():
    binary = LEVELS % 2
    codes = binary + 1e-7 * np.roll(binary, 1, axis=1)
    with pytest.warns(UserWarning, match="ranks magnify .* would be 1.00; round the codes"):
        assert metrics.alignment(codes, binary).score < 0.7
    assert metrics.alignment(codes.round(3), binary).score > 0.99
