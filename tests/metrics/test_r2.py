import numpy as np
import pytest

from worldgen import WorldgenError, metrics


def normals(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


@pytest.mark.parametrize("model", ["linear", "nonlinear"])
def test_it_is_the_share_of_variance_that_the_codes_hold(model):
    factors, noise = np.split(normals(3000, 6), 2, axis=1)
    codes = np.c_[factors[:, 0], factors[:, 1] + noise[:, 1], noise[:, 2]] @ normals(3, 3, seed=1)
    result = metrics.r2(codes, factors, model=model, blocks={"content": [0, 1], "style": [2]})
    assert result.scores == pytest.approx([1, 0.5, 0], abs=0.04)
    assert result.blocks == pytest.approx({"content": 0.75, "style": 0}, abs=0.02)
    assert result.score == pytest.approx(0.5, abs=0.02)


def test_only_the_nonlinear_model_reads_a_product_or_undoes_a_cube():
    a, b, c = normals(3, 1500)
    uniform = np.random.default_rng(1).uniform(-1, 1, 1500)
    result = metrics.r2(np.c_[a, b, c, uniform], np.c_[a * b, uniform**3])
    assert result.scores.min() > 0.98
    assert result.linear_scores == pytest.approx([0, 21 / 25], abs=0.03)  # (1/5)^2 / (1/3 * 1/7)


def test_heavy_tails_and_outliers_do_not_hide_a_factor():
    factors = normals(1500, 3)
    codes = (factors @ normals(3, 3, seed=1)) ** 3
    assert metrics.r2(codes, factors).score > 0.98
    codes = np.where(np.arange(1500)[:, None] == 7, 1e6, factors)
    assert metrics.r2(codes, factors).score > 0.97
    with pytest.warns(UserWarning, match="outliers of latent 0, 1, 2"):
        assert metrics.r2(codes, factors, model="linear").score < 0.1


@pytest.mark.filterwarnings("ignore:r2")
def test_noise_earns_nothing_however_many_latents_it_has():
    assert metrics.r2(normals(300, 250), normals(300, 2, seed=1)).score < 0.03


@pytest.mark.parametrize("model", ["linear", "nonlinear"])
def test_a_circle_may_be_cut_anywhere_or_be_kept_whole(model):
    hues = np.random.default_rng(0).integers(10, size=(600, 3)) / 10
    turns = 2 * np.pi * hues[:, 2]
    codes = np.c_[(hues[:, :2] + [0.35, 0.65]) % 1, np.cos(turns), np.sin(turns)] @ normals(4, 4)
    assert metrics.r2(codes, hues, model=model, periods={0: 1, 1: 1, 2: 1}).score == pytest.approx(1)


@pytest.mark.parametrize("model", ["linear", "nonlinear"])
def test_labels_may_lie_in_any_order_but_must_all_be_told_apart(model):
    labels = np.random.default_rng(0).integers(4, size=2400)
    assert metrics.r2(np.array([2, 0, 3, 1])[labels], labels, model=model, unordered=[0]).score > 0.99
    assert metrics.r2(labels == 0, labels, model=model, unordered=[0]).score == pytest.approx(1 / 3, abs=0.05)


def test_a_factor_that_hardly_varies_is_left_out():
    factors = np.c_[normals(200), np.zeros(200), np.arange(200) == 0]
    with pytest.warns(UserWarning, match="factor 2 varies too rarely"):
        result = metrics.r2(factors, factors, blocks={"all": [0, 1, 2], "still": [1]})
    assert result.scores == pytest.approx([1, np.nan, np.nan], nan_ok=True)
    assert result.to_dict()["details"]["blocks"] == {"all": pytest.approx(1), "still": None}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "liner"}, "linear"),
        ({"blocks": [[0]]}, "blocks must map names"),
        ({"blocks": {"style": []}}, "style has no factors"),
        ({"blocks": {"style": [2]}}, "the block style"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(WorldgenError, match=message):
        metrics.r2(normals(100, 2), normals(100, 2), **options)
