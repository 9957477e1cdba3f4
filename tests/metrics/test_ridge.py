import tracemalloc

import numpy as np
import pytest
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import RidgeCV

from worldgen.metrics.r2 import _rbf
from worldgen.metrics.ridge import PENALTIES, Features, ridge


def problem(rows, columns):
    random = np.random.default_rng(0)
    inputs = random.normal(3, 1, (rows + 600, columns))
    inputs[:, -1] = inputs[:, 0]
    targets = np.c_[
        inputs[:, 0] + 0.1 * random.normal(size=len(inputs)), np.sin(inputs[:, 1]), random.random(len(inputs))
    ]
    return inputs, targets, np.arange(rows), np.arange(rows, len(inputs))


def assert_as_scikit_learn(found, inputs, targets, train, test):
    fitted = RidgeCV(PENALTIES, gcv_mode="svd", alpha_per_target=True).fit(inputs[train], targets[train])
    np.testing.assert_allclose(found[0], -fitted.best_score_, rtol=1e-4, atol=1e-8)
    np.testing.assert_allclose(found[1], fitted.predict(inputs[test]), atol=1e-4)


@pytest.mark.parametrize(("rows", "columns"), [(1300, 5), (40, 38), (40, 39), (40, 90)])
def test_it_gives_scikit_learn_s_values(rows, columns):
    inputs, *rest = problem(rows, columns)
    assert_as_scikit_learn(ridge(Features(inputs.__getitem__), *rest), inputs, *rest)


@pytest.mark.parametrize(("rows", "landmarks"), [(50, 50), (700, 50), (700, 200)])
def test_so_it_does_with_an_rbf_kernel(rows, landmarks):
    inputs, targets, train, test = problem(rows, 5)
    kernel = Nystroem(gamma=0.1, n_components=landmarks, random_state=0).fit(inputs[train])
    features = _rbf(inputs, kernel.component_indices_.repeat(2), 0.1)  # A repeated landmark adds nothing.
    assert features.of(test).shape == (len(test), 5 + landmarks)
    found = ridge(features, targets, train, test)
    assert_as_scikit_learn(found, np.hstack([inputs, kernel.transform(inputs)]), targets, train, test)


def test_the_features_of_all_rows_are_never_in_memory():
    inputs, targets, train, test = problem(20_000, 5)
    tracemalloc.start()
    ridge(_rbf(inputs, train[:100], 0.1), targets, train, test)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(train) * 100 * 8 / 3
