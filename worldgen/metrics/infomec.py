"""InfoMEC (Hsu et al. 2023): modularity, explicitness and compactness, from mutual information."""

import math
import warnings

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from ..portable import Floats
from .arrays import Ints, classes, codes_and_factors, for_all_factors, library, standardised, varying, whitened
from .doubts import crowded_bins, doubted, few_rows, few_rows_for_levels
from .result import NotApplicable, Result

_NEIGHBOURS = 10  # This and the next two are the authors' values.
_ITERATIONS = 100
_NARROW = 1 / 20  # Of the widest latent's range.
_CHANCE = 5.0  # Over sqrt(rows * neighbours), it is about four standard errors of an estimate whose true value is 0.
_TOLERATED = 0.1  # The explicitness that chance may add.


def infomec(codes: ArrayLike, levels: ArrayLike) -> Result:
    """InfoMEC, whose score is modularity: how far each latent holds information on one factor alone.

    Only information above chance counts, and only latents that hold some. The authors instead count all of it, and
    leave out latents with a narrow range, which depends on their units. The result's `by_range` has their scores.

    Information is estimated from 10 nearest neighbours, and divided by the factor's entropy. `compactness` is how far
    a factor's information is in one latent. `explicitness` is the share of its entropy that a logistic regression on
    all latents removes. That weights all rows equally, where the authors weight all levels equally.
    """
    latents, factors = codes_and_factors(codes, levels)
    if (used := varying(factors)).sum() < 2:
        raise NotApplicable("InfoMEC needs at least two factors that vary")
    targets = [classes(column) for column in factors.T[used]]
    entropies = np.array([library("scipy.stats", "InfoMEC").entropy(np.bincount(target)) for target in targets])
    # Neighbours are only defined if no two rows are equal.
    untied = standardised(latents) + 1e-10 * np.random.default_rng(0).standard_normal(latents.shape)
    nats = np.array([[information(latent, target) for target in targets] for latent in untied.T])
    matrix = np.where(nats > _CHANCE / math.sqrt(len(latents) * _NEIGHBOURS), np.minimum(nats / entropies, 1), 0)
    informative, ranges = matrix.any(axis=1), np.ptp(latents, axis=0)
    wide = (nats / entropies)[ranges > _NARROW * ranges.max()]
    details = {
        "modularity": _concentration(matrix[informative]),
        "explicitness": float(np.mean(1 - _cross_entropies(latents, targets) / entropies).clip(0)),
        "compactness": _concentration(matrix[informative].T),
        "by_range": {"modularity": _concentration(wide), "compactness": _concentration(wide.T)},
        "matrix": for_all_factors(matrix, used),
    }
    settings = {"version": 2, "neighbours": _NEIGHBOURS, "iterations": _ITERATIONS, "rows": len(latents)}
    # By chance, a regression gains half a nat in all for each of its weights.
    needed = int(varying(latents).sum()) * np.mean([t.max() for t in targets] / entropies) / (2 * _TOLERATED)
    too_few = [*few_rows_for_levels(factors, 20, "the information is poorly estimated")]
    too_few = too_few or [*few_rows(len(latents), needed, "even noise seems explicit")]
    needed = (2 * _CHANCE / entropies.min()) ** 2 / _NEIGHBOURS
    too_few = too_few or [*few_rows(len(latents), needed, "a factor that seldom varies is lost in sampling error")]
    result = Result(_concentration(matrix[informative]), settings=settings, details=details)
    return doubted("infomec", result, too_few, crowded_bins("factor", factors))


def information(latent: Floats, target: Ints) -> float:
    """The mutual information in nats, by the nearest-neighbour estimator of Ross (2014).

    scikit-learn's `mutual_info_classif` builds trees for this. Along one latent a sort does, many times faster.
    """
    digamma = library("scipy.special", "InfoMEC").digamma
    repeated = np.bincount(target)[target] > 1
    order = np.argsort(latent[repeated])
    latent, target = latent[repeated][order], target[repeated][order]
    if not len(latent):
        return 0.0
    total = 0.0
    for level in np.unique(target):
        own = latent[target == level]
        count = min(_NEIGHBOURS, len(own) - 1)
        near = sliding_window_view(np.pad(own, count, constant_values=(-np.inf, np.inf)), 2 * count + 1)
        # The nearest rows are a run that contains the row itself: the one that reaches least far from it.
        reaches = np.maximum(own[:, None] - near[:, : count + 1], near[:, count:] - own[:, None])
        radii, run, rows = reaches.min(axis=1), reaches.argmin(axis=1), np.arange(len(own))
        first, last = near[rows, run], near[rows, run + count]
        # The run's far end is excluded by its value, since adding the radius back would round.
        low = np.where(own - first == radii, first, own - radii)
        high = np.where(last - own == radii, last, own + radii)
        within = np.maximum(np.searchsorted(latent, high) - np.searchsorted(latent, low, side="right"), 1)
        total += len(own) * (digamma(count) - digamma(len(own))) - digamma(within).sum()
    return max(0.0, float(digamma(len(latent)) + total / len(latent)))


def _concentration(matrix: Floats) -> float:
    """The mean share that a row's largest entry has of its sum, rescaled so that equal entries, or none, give 0."""
    if not matrix.any():
        return 0.0
    held, chance = matrix[matrix.any(axis=1)], 1 / matrix.shape[1]
    shares = held.max(axis=1) / held.sum(axis=1)
    return float(((shares - chance) / (1 - chance) if chance < 1 else shares).sum() / len(matrix))


def _cross_entropies(latents: Floats, targets: list[Ints]) -> Floats:
    """Each target's loss under a logistic regression without a penalty, on the rows that it was fitted to."""
    regression = library("sklearn.linear_model", "InfoMEC").LogisticRegression
    inputs = whitened(latents) if varying(latents).any() else np.zeros((len(latents), 1))

    def cross_entropy(target: Ints) -> float:
        chances = regression(C=1e12, max_iter=_ITERATIONS).fit(inputs, target).predict_proba(inputs)
        return float(-np.log(chances[np.arange(len(target)), target]).mean())

    # Where the levels are separable the weights grow for ever, and the loss is already near 0.
    with warnings.catch_warnings(action="ignore", category=library("sklearn.exceptions", "InfoMEC").ConvergenceWarning):
        return np.array([cross_entropy(target) for target in targets])
