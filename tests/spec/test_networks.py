import hashlib

import numpy as np
import pytest

from tests.helpers import draw
from worldgen.spec.networks import _network, mlp

NORMAL = {"range": ["-inf", "inf"], "is": "normal(0, 1)"}


@pytest.mark.parametrize("arguments", [1, 3, 20])
def test_a_network_is_nonlinear_and_of_unit_scale(arguments):
    x, unexplained = np.random.default_rng(0).normal(size=(arguments, 5000)), []
    for seed in range(10):
        y, net = mlp(np.array([seed]), *x), _network(seed, arguments)
        np.testing.assert_allclose(
            y, net.readout @ np.tanh(net.weights[..., 0].T @ x + net.biases) + net.offset, atol=1e-12
        )
        assert (y.mean(), y.std()) == pytest.approx((0, 1), abs=0.2)
        assert mlp(np.array([seed]), *x[:, 7:8]) == y[7]
        unexplained.append(np.linalg.lstsq(np.c_[x.T, np.ones(5000)], y)[1][0] / 5000)
    assert np.median(unexplained) > 0.1


def test_the_newer_functions_keep_their_bits():
    texts = ["mlp(7, a, b)", "tan(a)", "gamma(0.1 + 9 * b * b, 2)", "exponential(abs(a))", "bernoulli(sigmoid(b))"]
    factors = {f"y{at}": NORMAL | {"is": text} for at, text in enumerate(texts)}
    columns = draw(500, factors={"a": NORMAL, "b": NORMAL} | factors)
    assert hashlib.sha256(np.array(list(columns.values())).tobytes()).hexdigest()[:16] == "04a3961d3d26de97"
