"""The mean correlation coefficient, the usual measure of identifiability."""

from collections.abc import Collection, Mapping

import numpy as np
from numpy.typing import ArrayLike

from ..errors import choice
from .arrays import codes_and_factors, for_all_factors, library, standardised, varying
from .doubts import chance_correlations, doubted
from .orders import as_arguments, correlations, kinds_of, most_labels, ranks
from .result import Result


def mcc(
    codes: ArrayLike,
    factors: ArrayLike,
    *,
    method: str = "pearson",
    periods: Mapping[int, float] | None = None,
    unordered: Collection[int] = (),
) -> Result:
    """The mean absolute correlation of factors with latents, matched one to one. A factor left over counts as 0.

    `periods` maps the columns of cyclic factors to their periods, and `unordered` lists the columns of labels.
    """
    match = library("scipy.optimize", "MCC").linear_sum_assignment
    ranked = choice("method", method, ("pearson", "spearman")) == "spearman"
    latents, values = codes_and_factors(codes, factors)
    kinds, used = kinds_of(values.shape[1], periods, unordered), varying(values)
    latents = standardised(ranks(latents) if ranked else latents)
    found = [correlations(latents, values[:, k], kinds[k], ranked=ranked)[0] for k in np.flatnonzero(used)]
    matrix = np.minimum(np.stack(found, axis=1), 1)
    rows, columns = match(matrix, maximize=True)
    scores, parents = np.zeros(used.sum()), np.full(len(matrix), -1)
    scores[columns], parents[rows] = matrix[rows, columns], np.flatnonzero(used)[columns]
    result = Result(
        float(scores.mean()),
        settings={"version": 1, "method": method, **as_arguments(kinds), "rows": len(latents)},
        details={"scores": for_all_factors(scores, used), "matrix": for_all_factors(matrix, used), "parents": parents},
    )
    return doubted("mcc", result, chance_correlations(latents, most_labels(values, kinds)))
