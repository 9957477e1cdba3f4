import itertools

import numpy as np
import pytest
from scipy import special, stats

from worldgen.spec.distributions import DISTRIBUTIONS

U = np.concatenate([np.random.default_rng(0).random(300), [0.5, 1e-6, 1 - 1e-6]])
EXTREME = np.array([2.0**-53, 1e-12, 1 - 1e-12, 1 - 2.0**-53])


@np.errstate(all="ignore")
def quantile(name, u, *parameters):
    return DISTRIBUTIONS[name].quantile(u, *(np.broadcast_to(np.float64(value), len(u)) for value in parameters))


def test_normal_uniform_and_laplace():
    u = np.concatenate([U, EXTREME])
    np.testing.assert_allclose(quantile("normal", u, 1, 2), stats.norm(1, 2).ppf(u), rtol=1e-12)
    np.testing.assert_allclose(quantile("uniform", u, 1, 3), stats.uniform(1, 2).ppf(u), rtol=1e-12)
    np.testing.assert_allclose(quantile("laplace", u, 1, 2), stats.laplace(1, 2).ppf(u), rtol=1e-12)


@pytest.mark.parametrize(
    ("low", "high"), [(-1, 2), (-3, -1), (0, 0.01), (2.9, 3.1), (8, 9), (-60, -50), (900, 2000), (-500, 400)]
)
def test_truncated_normal(low, high):
    got = quantile("truncnormal", U, 3, 0.5, 3 + 0.5 * low, 3 + 0.5 * high)
    np.testing.assert_allclose(got, stats.truncnorm(low, high, 3, 0.5).ppf(U), rtol=1e-9, atol=1e-9)
    ends = (quantile("truncnormal", EXTREME, 0, 1, low, high) - low) / (high - low)
    assert ((ends >= 0) & (ends <= 1)).all()


@pytest.mark.parametrize(("a", "b"), list(itertools.product([0.001, 0.05, 0.5, 1, 2, 30, 1e5], repeat=2)))
def test_beta(a, b):
    np.testing.assert_allclose(quantile("beta", U, a, b), special.betaincinv(a, b, U), rtol=1e-6, atol=1e-8)
    assert (np.diff(quantile("beta", EXTREME, a, b, -2, 5)) >= 0).all()


@pytest.mark.parametrize("shape", [0.001, 0.02, 0.11, 0.5, 1, 2, 30, 1e4])
def test_gamma(shape):
    u = np.concatenate([U, EXTREME, 1 - np.logspace(-9, -2, 20)])
    expected = np.where(u > 0.5, special.gammainccinv(shape, 1 - u), special.gammaincinv(shape, u))
    np.testing.assert_allclose(quantile("gamma", u, shape, 3), 3 * expected, rtol=1e-8, atol=1e-300)


def test_exponential_and_bernoulli():
    np.testing.assert_allclose(quantile("exponential", U, 2), stats.expon(scale=2).ppf(U), rtol=1e-9)
    np.testing.assert_array_equal(quantile("bernoulli", U, 0.3), stats.bernoulli(0.3).ppf(U))
    assert [set(quantile("bernoulli", EXTREME, p)) for p in (0, 1)] == [{0}, {1}]


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_a_row_does_not_depend_on_its_batch(name):
    random = np.random.default_rng(1)
    u = np.concatenate([U[:40], EXTREME])
    parameters = [random.uniform(0.1, 1, 44), 10 ** random.uniform(0, 2, 44), random.random(44), 20 + random.random(44)]
    parameters = parameters[: DISTRIBUTIONS[name].counts[-1]]
    alone = [quantile(name, u[i : i + 1], *(p[i] for p in parameters))[0] for i in range(44)]
    assert quantile(name, u, *parameters).tolist() == alone
