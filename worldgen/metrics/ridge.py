"""Ridge regression that picks each target's penalty by leaving one row out.

It gives the values of scikit-learn's RidgeCV. But it makes the features for a block of rows at a time and decomposes
only their covariance, so its memory does not grow with the rows.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ..portable import Floats
from .arrays import Ints, library

PENALTIES = 10.0 ** np.arange(-7, 5)
_BLOCK_ROWS, _PANEL = 1024, 128  # The rows, and the mixed features, that are made at once.


class Features(NamedTuple):
    """Some rows' features are `raw(rows) @ mixing`, so that the mixing can be merged with later products."""

    raw: Callable[[Ints], Floats]
    mixing: Floats | None = None  # Upper triangular, which nearly halves the work.

    def of(self, rows: Ints) -> Floats:
        raw = self.raw(rows)
        if self.mixing is None:
            return raw
        ends = range(_PANEL, raw.shape[1] + _PANEL, _PANEL)
        return np.hstack([raw[:, :end] @ self.mixing[:end, end - _PANEL : end] for end in ends])


def ridge(features: Features, targets: Floats, train: Ints, test: Ints) -> tuple[Floats, Floats]:
    """Each target's mean squared error on the training rows, each left out in turn; and its guesses for the test."""
    if features.of(train[:1]).size >= len(train) - 1:  # Then the rows' products make the smaller matrix.
        fit = library("sklearn.linear_model", "R^2").RidgeCV(PENALTIES, gcv_mode="eigen", alpha_per_target=True).fit
        fitted = fit(features.of(train), targets[train])
        return -np.atleast_1d(fitted.best_score_), fitted.predict(features.of(test)).reshape(len(test), -1)

    level = targets[train].mean(axis=0)
    mean, scatter, products = _moments(features, targets := targets - level, train)
    spreads, axes = np.linalg.eigh(scatter)  # Along these axes, each penalty only scales the weights.
    shrinkage, products = 1 / (np.maximum(spreads, 0) + PENALTIES[:, None]), axes.T @ products
    centre, axes = mean @ axes, axes if features.mixing is None else features.mixing @ axes

    weights = shrinkage.T[:, :, None] * products[:, None]  # (axis, penalty, target)
    errors = np.zeros(weights.shape[1:])
    for rows in _blocks(train):
        along = features.raw(rows) @ axes
        along -= centre
        residuals = targets[rows, None] - np.tensordot(along, weights, 1)
        leverages = np.square(along, out=along) @ shrinkage.T + 1 / len(train)
        errors += np.square(residuals / (1 - leverages[:, :, None])).sum(axis=0)
    best = weights[:, errors.argmin(axis=0), np.arange(targets.shape[1])]
    of_raw, offset = axes @ best, level - centre @ best
    return errors.min(axis=0) / len(train), np.vstack([features.raw(rows) @ of_raw + offset for rows in _blocks(test)])


def _moments(features: Features, targets: Floats, train: Ints) -> tuple[Floats, Floats, Floats]:
    """The features' mean, their scatter about it, and their products with the targets, which are centred."""
    count = features.of(train[:1]).size
    total, scatter, products = np.zeros(count), np.zeros((count, count)), np.zeros((count, targets.shape[1]))
    for rows in _blocks(train):
        block = features.of(rows)
        total += block.sum(axis=0)
        scatter += block.T @ block
        products += block.T @ targets[rows]
    return total / len(train), scatter - np.outer(total, total / len(train)), products


def _blocks(rows: Ints) -> Iterator[Ints]:
    return (rows[start : start + _BLOCK_ROWS] for start in range(0, len(rows), _BLOCK_ROWS))
