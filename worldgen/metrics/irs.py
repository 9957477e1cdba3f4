"""The Interventional Robustness Score (Suter et al. 2019), from observed rows.

A latent's *deviation* for a factor is how far the other factors can move it while that one is held. Its *weight* is how
far all factors can move it. It scores 1 - deviation / weight for its best factor, its *parent*.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import WorldgenError, choice
from ..portable import Floats
from .arrays import Ints, checked_quantile, classes, codes_and_factors, unit_of, varying
from .dependence import require_independent
from .doubts import crowded_bins, doubted, few_rows
from .result import NotApplicable, Result

NOTHING_ELSE = "no other factor varies while one is held, so every latent that it moves scores 1; score two or more"
_CAPTURED = 0.5  # Well above the 0.35 that noise gets from dlib.
_ROWS_OF_A_LEVEL = 50
_TOLERATED = 0.1  # The noise that may be left in a cell's mean, as a share of the weight.


def irs(codes: ArrayLike, levels: ArrayLike, estimator: str | None = None, quantile: float = 0.99) -> Result:
    """How little each latent moves while its factor is held. `quantile` stands in for the greatest move.

    "dlib" is disentanglement_lib's estimator, which assumes independent factors. "adjusted" is right under confounding
    too, and averages over nuisance noise, but needs rows for every combination of levels. The default is "dlib" where
    the factors are independent. Elsewhere the estimator must be named. "adjusted" is wrong if a confounder also drives
    the noise. The library's `compute_irs` first puts factors into bins; to match it, pass the bins as `levels`.
    """
    if isinstance(estimator, str) and estimator == "interventional":
        raise WorldgenError("the interventional estimator renders images: call worldgen.evaluate(encode, world)")
    name = "dlib" if estimator is None else choice("estimator", estimator, _ESTIMATORS)
    estimate, find_doubts = _ESTIMATORS[name]
    quantile = checked_quantile(quantile)
    latents, factors = codes_and_factors(codes, levels, fewest=4)
    positions = np.stack([classes(column) for column in factors.T], axis=1)
    if (positions.max(axis=0) + 1 == len(positions)).any():
        raise NotApplicable("too few rows: a factor has a different level in every row, so it is never held")
    if estimator is None:
        require_independent(factors, "estimator='adjusted'. estimator='dlib' gives disentanglement_lib's figure anyway")
    unit = unit_of(latents)
    latents = latents / unit
    deviations, weights = estimate(latents, positions, quantile)
    weights = np.where(varying(latents), weights, 0)
    matrix = 1 - deviations / np.where(weights > 0, weights, np.nan)[:, None]
    settings = {"version": 1, "estimator": name, "quantile": quantile, "rows": len(latents)}
    result = summary(matrix, weights * unit, range(factors.shape[1]), settings)
    doubts = list(find_doubts(latents, positions, quantile, weights)) if weights.any() else []
    return doubted("irs", result, doubts or few_rows(len(latents)), crowded_bins("factor", factors))


def summary(
    matrix: Floats, weights: Floats, columns: Sequence[Any], settings: Mapping[str, Any], **more: Any
) -> Result:
    """The result of a matrix of scores. A dead latent has the weight 0 and a row of NaN."""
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
    """Estimate E[z | do(g_i)] as E[z | g_i, g_rest] averaged over p(g_rest), and not over p(g_rest | g_i)."""
    cells, counts, means = _by_cell(codes, levels)
    if (everything := math.prod((levels.max(axis=0) + 1).tolist())) > len(cells):
        raise NotApplicable(
            f"the adjusted IRS is not identifiable: {everything - len(cells):,} of the {everything:,} cells"
            " (combinations of levels) are empty; worldgen.evaluate renders the interventions instead"
        )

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


def _by_cell(codes: Floats, levels: Ints) -> tuple[Ints, Ints, Floats]:
    """The combinations of levels that occur, and each one's rows and mean code."""
    cells, cell_of_row, counts = np.unique(levels, axis=0, return_inverse=True, return_counts=True)
    sums = np.zeros((len(cells), codes.shape[1]))
    np.add.at(sums, cell_of_row.ravel(), codes)
    return cells, counts, sums / counts[:, None]


def _high_by_chance(codes: Floats, levels: Ints, quantile: float, weights: Floats) -> Iterator[str]:
    """The doubts from scoring the codes shuffled, which makes them noise with the same values."""
    deviations, _ = _dlib(np.random.default_rng(0).permutation(codes), levels, quantile)
    chance = 1 - deviations.min(axis=1)[weights > 0].sum() / weights.sum()
    if chance <= _CAPTURED:
        return
    effect = f"these codes score {chance:.2f} even when shuffled"
    if too_few := list(few_rows(len(codes), _ROWS_OF_A_LEVEL * (levels.max() + 1), effect)):
        yield from too_few
    elif quantile < 0.99:
        yield f"at the quantile {quantile:g} {effect}; use 0.99 or 1"
    else:
        yield f"{effect}, since outliers set the weights or rare levels have few rows; clip the codes, or merge levels"


def _doubts_of_cells(codes: Floats, levels: Ints, quantile: float, weights: Floats) -> Iterator[str]:
    if np.count_nonzero(levels.max(axis=0)) < 2:
        yield NOTHING_ELSE
    cells, counts, means = _by_cell(codes - codes.mean(axis=0), levels)
    if len(cells) == len(codes):  # Then nothing is averaged, and this estimator is as good as the other.
        yield from _high_by_chance(codes, levels, quantile, weights)
        return
    within = np.maximum(len(codes) * codes.var(axis=0) - counts @ means**2, 0) / (len(codes) - len(cells))
    if (left := np.sqrt(within / counts.min()).sum() / weights.sum()) > _TOLERATED:
        yield from few_rows(len(codes), len(codes) * (left / _TOLERATED) ** 2, "the cells' means are still noisy")
    if quantile < 0.9:
        yield f"the quantile {quantile:g} shrinks the deviations and not the weights, so any code gains; use 0.99 or 1"


_ESTIMATORS = {"dlib": (_dlib, _high_by_chance), "adjusted": (_adjusted, _doubts_of_cells)}
