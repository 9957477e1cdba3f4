"""Separated Attribute Predictability (Kumar et al. 2018), from squared correlations.

That is what disentanglement_lib computes for continuous factors. Its large study used a linear SVM's accuracy instead.
"""

from numpy.typing import ArrayLike

from .arrays import codes_and_factors, for_all_factors, gaps, standardised, varying
from .doubts import chance_correlations, doubted
from .result import Result


def sap(codes: ArrayLike, levels: ArrayLike) -> Result:
    """How much more of each factor's variance a line through its best latent explains than one through the next."""
    latents, factors = codes_and_factors(codes, levels)
    used = varying(factors)
    matrix = (standardised(latents).T @ standardised(factors[:, used]) / len(latents)) ** 2
    scores = gaps(matrix)
    result = Result(
        float(scores.mean()),
        settings={"version": 2, "rows": len(latents)},
        details={"scores": for_all_factors(scores, used), "matrix": for_all_factors(matrix, used)},
    )
    return doubted("sap", result, chance_correlations(latents))
