"""Separated Attribute Predictability (Kumar et al. 2018), as disentanglement_lib computes it for continuous factors."""

from numpy.typing import ArrayLike

from .arrays import codes_and_factors, for_all_factors, gaps, standardised, varying
from .result import Result

_LEAST_VARIANCE = 1e-12  # disentanglement_lib's bound for a live latent.


def sap(codes: ArrayLike, levels: ArrayLike) -> Result:
    """How much more of each factor's variance a line through its best latent explains than one through the next."""
    latents, factors = codes_and_factors(codes, levels)
    used = varying(factors)
    matrix = (standardised(latents).T @ standardised(factors[:, used]) / len(latents)) ** 2
    matrix[latents.var(axis=0, ddof=1) <= _LEAST_VARIANCE] = 0
    scores = gaps(matrix)
    return Result(
        float(scores.mean()),
        settings={"version": 1, "rows": len(latents)},
        details={"scores": for_all_factors(scores, used), "matrix": for_all_factors(matrix, used)},
    )
