"""Consistency and restrictiveness (Shu et al. 2020), of the latents that stand for some factors."""

from collections.abc import Collection

import numpy as np
from numpy.typing import ArrayLike

from ..portable import Floats
from .arrays import column_mask, paired_codes, unit_of, varying
from .doubts import doubted, few_rows
from .result import Result


def consistency(first: ArrayLike, second: ArrayLike, latents: Collection[int]) -> Result:
    """How little these latents differ between the codes of pairs that share their factors. Constant ones score 0."""
    one, other = paired_codes(first, second)
    own = column_mask("latents", latents, one.shape[1])
    result = _agreement(one[:, own], other[:, own], latents, if_constant=0.0)
    return doubted("consistency", result, few_rows(len(one)))


def restrictiveness(first: ArrayLike, second: ArrayLike, latents: Collection[int]) -> Result:
    """How little all other latents differ between the codes of pairs in which only these latents' factors change."""
    one, other = paired_codes(first, second)
    own = column_mask("latents", latents, one.shape[1])
    result = _agreement(one[:, ~own], other[:, ~own], latents, if_constant=float(varying(one).any()))
    return doubted("restrictiveness", result, few_rows(len(one)))


def _agreement(one: Floats, other: Floats, latents: Collection[int], if_constant: float) -> Result:
    """1 minus the mean squared distance within pairs, over that between all first and all second members."""
    score = if_constant
    if varying(one).any() or varying(other).any():
        unit = unit_of(np.array([one, other]))
        one, other = one / unit, other / unit
        unrelated = one.var(axis=0) + other.var(axis=0) + (one.mean(axis=0) - other.mean(axis=0)) ** 2
        score = float(1 - ((one - other) ** 2).mean(axis=0).sum() / unrelated.sum())
    return Result(score, settings={"version": 1, "latents": sorted(latents), "rows": len(one)})
