"""Correlation with factors that have no order of their own.

A latent must cut a cyclic factor's circle somewhere, and may put labels in any order. Neither choice is a fault, so
each latent is compared with the factor in the *order* that suits it best.
"""

import math
import numbers
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..errors import WorldgenError, quoted
from ..portable import Floats
from .arrays import column_mask, library, standardised


class Kind(NamedTuple):
    period: float | None
    unordered: bool


def kinds_of(count: int, periods: Mapping[int, float] | None, unordered: Collection[int]) -> list[Kind]:
    periods = {} if periods is None else periods
    if not isinstance(periods, Mapping) or not all(map(_is_period, periods.values())):
        raise WorldgenError(f"periods must map column numbers to numbers above 0, not {quoted(periods)}")
    cyclic, labelled = column_mask("the keys of periods", periods, count), column_mask("unordered", unordered, count)
    if (cyclic & labelled).any():
        raise WorldgenError(f"factor {(cyclic & labelled).argmax()} cannot be both cyclic and unordered")
    return [Kind(periods.get(column), bool(labelled[column])) for column in range(count)]


def as_arguments(kinds: Sequence[Kind]) -> dict[str, Any]:
    """The inverse of `kinds_of`."""
    return {
        "periods": {column: kind.period for column, kind in enumerate(kinds) if kind.period},
        "unordered": [column for column, kind in enumerate(kinds) if kind.unordered],
    }


def most_labels(factors: Floats, kinds: Sequence[Kind]) -> int:
    return max(len(np.unique(column)) if kind.unordered else 0 for column, kind in zip(factors.T, kinds, strict=True))


def _is_period(value: Any) -> bool:
    return isinstance(value, numbers.Real) and 0 < float(value) < math.inf


def ranks(values: Floats) -> Floats:
    return np.asarray(library("scipy.stats", "rank correlation").rankdata(values, axis=0))


def correlations(codes: Floats, factor: Floats, kind: Kind, *, ranked: bool) -> tuple[Floats, Floats]:
    """Each latent's absolute correlation with the factor, and the factor in the order of the best latent.

    The codes are standardised, and already ranks if `ranked`.
    """
    if kind.unordered:
        _, labels, counts = np.unique(factor, return_inverse=True, return_counts=True)
        means = np.zeros((len(counts), codes.shape[1]))
        np.add.at(means, labels, codes / counts[labels, None])
        found = np.sqrt(counts @ means**2 / len(codes))  # The correlation ratio.
        return found, means[labels, found.argmax()]
    if kind.period is None:
        factor = ranks(factor) if ranked else factor
        return np.abs(codes.T @ standardised(factor)) / len(codes), factor
    angles = factor % kind.period
    return _round_a_circle(codes, *((ranks(angles), len(codes)) if ranked else (angles, kind.period)))


def _round_a_circle(codes: Floats, angles: Floats, period: float) -> tuple[Floats, Floats]:
    cuts, found = correlations_by_cut(codes, angles, period)
    return found.max(axis=0), cut_open(angles, period, cuts[found.max(axis=1).argmax()])


def cut_open(angles: Floats, period: float, cut: float) -> Floats:
    return np.where(angles <= cut, angles + period, angles)


def correlations_by_cut(codes: Floats, angles: Floats, period: float) -> tuple[Floats, Floats]:
    """The angles after which the circle can be cut, and the absolute correlations as (cuts, latents).

    Cutting after the k least angles adds a period to each of them, so running sums give every cut at once.
    """
    order = np.argsort(angles)
    turns, codes = (angles[order] - angles.mean()) / period, codes[order]
    ends = np.flatnonzero(np.append(np.diff(turns) > 0, True))
    moved = (ends + 1) / len(turns)
    covariances = (turns @ codes + np.cumsum(codes, axis=0)[ends]) / len(turns)
    variances = turns.var() + 2 * np.cumsum(turns)[ends] / len(turns) + moved * (1 - moved)
    return angles[order[ends]], np.abs(covariances) / np.sqrt(np.where(variances > 1e-15, variances, np.inf))[:, None]
