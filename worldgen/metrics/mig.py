"""The Mutual Information Gap (Chen et al. 2018), as disentanglement_lib computes it."""

import numpy as np
from numpy.typing import ArrayLike

from .arrays import BINS, binned, classes, codes_and_factors, for_all_factors, gaps, library, varying
from .result import Result


def mig(codes: ArrayLike, levels: ArrayLike) -> Result:
    """How much more of each factor's entropy its best latent holds than the next, with latents in 20 bins."""
    information = library("sklearn.metrics", "MIG").mutual_info_score
    latents, factors = codes_and_factors(codes, levels)
    used = varying(factors)
    targets = [classes(column) for column in factors.T[used]]
    entropies = [information(target, target) for target in targets]
    matrix = (
        np.array([[information(target, bins) for target in targets] for bins in map(binned, latents.T)]) / entropies
    )
    scores = gaps(matrix)
    return Result(
        float(scores.mean()),
        settings={"version": 1, "bins": BINS, "rows": len(latents)},
        details={"scores": for_all_factors(scores, used), "matrix": for_all_factors(matrix, used)},
    )
