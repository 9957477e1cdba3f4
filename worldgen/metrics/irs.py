"""The Interventional Robustness Score (Suter et al. 2019), from observed rows.

A latent's *deviation* for a factor is how far the other factors can move it while that one is held. Its *weight* is how
far all factors can move it. It scores 1 - deviation / weight for its best factor, its *parent*.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import WorldgenError, choice
from ..portable import Floats
from .arrays import Ints, checked_quantile, classes, codes_and_factors, varying
from .result import NotApplicable, Result

_CAPTURED = 0.5  # Well above the 0.35 that noise gets from dlib.


def irs(codes: ArrayLike, levels: ArrayLike, estimator: str = "dlib", quantile: float = 0.99) -> Result:
    """How little each latent moves while its factor is held. `quantile` stands in for the greatest move.

    "dlib" is disentanglement_lib's estimator, which assumes independent factors. "adjusted" is right under confounding
    too, and averages over nuisance noise, but needs rows for every combination of levels.
    """
    if isinstance(estimator, str) and estimator == "interventional":
        raise WorldgenError("the interventional estimator renders images: call worldgen.evaluate(encode, world)")
    estimate = _ESTIMATORS[choice("estimator", estimator, _ESTIMATORS)]
    quantile = checked_quantile(quantile)
    latents, factors = codes_and_factors(codes, levels, fewest=4)
    positions = np.stack([classes(column) for column in factors.T], axis=1)
    if (positions.max(axis=0) + 1 == len(positions)).any():
        raise NotApplicable("too few rows: a factor has a different level in every row, so it is never held")
    deviations, weights = estimate(latents, positions, quantile)
    weights = np.where(varying(latents), weights, 0)
    matrix = 1 - deviations / np.where(weights > 0, weights, np.nan)[:, None]
    settings = {"version": 1, "estimator": estimator, "quantile": quantile, "rows": len(latents)}
    return summary(matrix, weights, range(factors.shape[1]), settings)


def summary(
    matrix: Floats, weights: Floats, columns: Sequence[Any], settings: Mapping[str, Any], **more: Any
) -> Result:
    """A dead latent has the weight 0 and a row of NaN."""
    live = weights > 0
    scores = matrix.max(axis=1)
    parents = np.where(live, matrix.argmax(axis=1), -1)
    captured = [columns[column] for column in np.unique(parents[scores > _CAPTURED])]
    total = float(np.average(scores[live], weights=weights[live])) if live.any() else 0.0
    details = {"matrix": matrix, "parents": parents, "scores": scores, "weights": weights, "captured": captured}
    return Result(total, settings=settings, details=details | more)


def _dlib(codes: Floats, levels: Ints, quantile: float) -> tuple[Floats, Floats]:
    def deviation(column: Ints) -> Any:
        groups = (codes[column == level] for level in range(column.max() + 1))
        return np.mean([np.quantile(np.abs(z - z.mean(axis=0)), quantile, axis=0) for z in groups], axis=0)

    return np.stack([deviation(column) for column in levels.T], axis=1), np.abs(codes - codes.mean(axis=0)).max(axis=0)


def _adjusted(codes: Floats, levels: Ints, quantile: float) -> tuple[Floats, Floats]:
    """E[z | do(g_i)] is E[z | g_i, g_rest] averaged over p(g_rest), and not over p(g_rest | g_i)."""
    cells, cell_of_row, counts = np.unique(levels, axis=0, return_inverse=True, return_counts=True)
    if (everything := math.prod((levels.max(axis=0) + 1).tolist())) > len(cells):
        raise NotApplicable(
            f"the adjusted IRS is not identifiable: {everything - len(cells):,} of the {everything:,} cells"
            " (combinations of levels) are empty; worldgen.evaluate renders the interventions instead"
        )
    means = np.zeros((len(cells), codes.shape[1]))
    np.add.at(means, cell_of_row.ravel(), codes)
    means /= counts[:, None]

    deviations = []
    for column in cells.T:
        # The cells are sorted, so every level lists the other factors' combinations in the same order.
        by_level = np.argsort(column, kind="stable").reshape(column.max() + 1, -1)
        shares = counts[by_level] / len(codes)
        expected = np.einsum("r,lrd->ld", shares.sum(axis=0), means[by_level])
        moves = np.quantile(np.abs(means[by_level] - expected[:, None]), quantile, axis=1)
        deviations.append(shares.sum(axis=1) @ moves)
    weights = np.abs(means - codes.mean(axis=0)).max(axis=0)
    return np.stack(deviations, axis=1), np.where(weights > 1e-12 * np.abs(codes).max(axis=0), weights, 0)


_ESTIMATORS = {"dlib": _dlib, "adjusted": _adjusted}
