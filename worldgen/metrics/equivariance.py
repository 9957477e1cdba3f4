"""Equivariance (Higgins et al. 2018): an action moves only its own latents, and in the same way from everywhere."""

from collections.abc import Collection

import numpy as np
from numpy.typing import ArrayLike

from .arrays import column_mask, paired_codes, train_and_test, unit_of
from .doubts import doubted, few_rows
from .result import Result


def equivariance(before: ArrayLike, after: ArrayLike, latents: Collection[int], *, cyclic: bool = False) -> Result:
    """The share of the codes' movement under one action that one map of these latents explains.

    The map is a shift, or for a `cyclic` factor any affine map, such as the rotation of a (cos, sin) code. It is fitted
    to two thirds of the rows and tested on the rest.
    """
    start, end = paired_codes(before, after)
    unit = unit_of(np.array([start, end]))
    start, end = start / unit, end / unit
    own = column_mask("latents", latents, start.shape[1])
    train, test = train_and_test(len(start))
    moves = end - start
    inputs = np.ones((len(start), 1))
    if cyclic:
        centred = start[:, own] - start[:, own].mean(axis=0)
        inputs = np.hstack([inputs, centred / (np.abs(centred).max(initial=0) or 1)])
    errors = moves[test][:, own] - inputs[test] @ np.linalg.lstsq(inputs[train], moves[train][:, own])[0]

    squares = (moves[test] ** 2).mean(axis=0)
    inside, outside = squares[own].sum(), squares[~own].sum()
    if cyclic:  # A map that sends everything to the mean explains half of the movement of noise, which earns nothing.
        inside = min(inside, end[test][:, own].var(axis=0).sum())
    explained = max(0.0, inside - (errors**2).mean(axis=0).sum())
    result = Result(
        float(explained / (inside + outside)) if explained else 0.0,
        settings={"version": 1, "latents": sorted(latents), "cyclic": bool(cyclic), "rows": len(start)},
    )
    return doubted("equivariance", result, few_rows(len(start), 3 * inputs.shape[1], "the map is fitted to noise"))
