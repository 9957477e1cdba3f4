import numpy as np
import pytest
from scipy import special

from worldgen import portable

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

RANDOM = np.random.default_rng(0)
SPECIAL = [0.0, 1.0, -1.0, 2.0, 0.5, 1e-310, 700.0, -800.0, 800.0, np.inf, -np.inf, np.nan]
X = np.concatenate([RANDOM.normal(size=20_000) * 10.0 ** RANDOM.uniform(-8, 5, 20_000), SPECIAL])


@pytest.mark.parametrize(
    ("name", "expected", "floor"),
    [
        ("exp", np.exp, 1e-300),
        ("log", np.log, 0),
        ("sin", np.sin, 1e-15),
        ("cos", np.cos, 1e-15),
        ("tanh", np.tanh, 1e-15),
        ("sigmoid", special.expit, 1e-300),
    ],
)
def test_agrees_with_numpy(name, expected, floor):
    np.testing.assert_allclose(getattr(portable, name)(X), expected(X), rtol=1e-14, atol=floor)


def test_atan2():
    y, x = (np.concatenate([RANDOM.permutation(X[:-3]), axes]) for axes in ([0, 0, 0, 1, -1], [0, 1, -1, 0, 0]))
    np.testing.assert_allclose(portable.atan2(y, x), np.arctan2(y, x), rtol=1e-14, atol=1e-300)


def test_power():
    base, exponent = RANDOM.uniform(-4, 4, 5000), RANDOM.integers(-12, 12, 5000) / 2
    np.testing.assert_allclose(portable.power(base, exponent), base**exponent, rtol=1e-13)
    assert portable.power(np.array([2.0]), np.array([0.0, 3, -2, 40])).tolist() == [1, 8, 0.25, 2**40]
    assert portable.power(np.array([0.0]), np.array([0.0, 2, 0.5, -1])).tolist() == [1, 0, 0, np.inf]
