"""Each variable's values in bins, and whether they are distributed differently in two sets of rows."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..causal.model import Mask
from ..portable import Floats
from ..spec.domains import Domain
from ..spec.scene import SECTIONS, Scene

_BINS, _MOST_BINS = 20, 40
_SURPRISE = math.log(1e5)  # Two samples of one distribution pass for different at most once in so many times.


class Columns(NamedTuple):
    """Each variable's values, and where it is present. Every view counts as a row."""

    values: dict[str, Floats]
    present: dict[str, Mask]


def columns_of(scene: Scene, batch: Mapping[str, NDArray[Any]]) -> Columns:
    values = {
        name: batch[section][..., place].ravel()
        for section in SECTIONS
        for place, name in enumerate(scene.names(section))
    }
    present = {name: np.ones(len(column), bool) for name, column in values.items()}
    present |= {name: batch["present"][..., scene.column[name]].ravel() for name in scene.conditional}
    return Columns(values, present)


def axis_of(domain: Domain, span: Domain) -> Domain:
    """A histogram's axis. Where each level has a bin of its own, one that never occurs shows as an empty bin."""
    return domain if 0 < len(domain.levels) <= _MOST_BINS else span


def binned(domain: Domain, values: Floats) -> tuple[NDArray[np.int64], Floats]:
    """Each row's bin, and the bins' widths: levels may not divide evenly among them."""
    if count := len(domain.levels):
        bin_of_level = np.arange(count) * min(count, _MOST_BINS) // count
        return bin_of_level[domain.positions(values)], np.bincount(bin_of_level).astype(np.float64)
    if domain.low == domain.high:
        return np.zeros(len(values), np.int64), np.ones(1)
    shares = (values - domain.low) / (domain.high - domain.low)
    return np.clip(shares * _BINS, 0, _BINS - 1).astype(np.int64), np.ones(_BINS)


def counts_of(axis: Domain, columns: Columns, name: str) -> NDArray[np.int64]:
    """The histogram of the rows in which the variable is present."""
    bins, widths = binned(axis, columns.values[name][columns.present[name]])
    return np.bincount(bins, minlength=len(widths))


def differ(one: NDArray[np.int64], other: NDArray[np.int64]) -> bool:
    """Whether two histograms of independent rows differ by more than chance would make them.

    This is the G-test, with Laurent and Massart's (2000) bound on the tail of the chi-squared distribution.
    """
    if not (one.any() and other.any()):
        return False
    table = np.stack([one, other])[:, one + other > 0]
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    statistic = 2 * (table * np.log(np.maximum(table, 1) / expected)).sum()
    freedom = table.shape[1] - 1
    return bool(statistic > freedom + 2 * math.sqrt(freedom * _SURPRISE) + 2 * _SURPRISE)


def heights_of(axis: Domain, counts: NDArray[np.int64]) -> Floats:
    """A histogram's bars, which sum to 1. A bin that holds more levels than its neighbours is no higher for that."""
    density = counts / binned(axis, np.empty(0))[1]
    heights: Floats = density / (density.sum() or 1.0)
    return heights


def changes(before: Columns, after: Columns, rows: int) -> tuple[dict[str, Mask], dict[str, Mask]]:
    """For each variable, the rows in which two versions differ in its value where both have it; and in presence."""

    def in_some_view(differs: Mask) -> Mask:
        return np.asarray(differs.reshape(rows, -1).any(axis=1))

    values = {
        name: in_some_view((own != after.values[name]) & before.present[name] & after.present[name])
        for name, own in before.values.items()
    }
    return values, {name: in_some_view(own != after.present[name]) for name, own in before.present.items()}
