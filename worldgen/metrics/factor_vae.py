"""The FactorVAE score (Kim and Mnih 2018). A batch with one factor held *votes* for the latent that varies least."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..portable import Floats
from ..rng import checked_seed
from .arrays import Ints, classes, codes_and_factors, for_all_factors, train_and_test, varying
from .result import NotApplicable, Result

BATCH = 64
_VOTES = 200  # For each factor, in each of training and test.
_COLLAPSED = 0.05


def factor_vae(codes: ArrayLike, levels: ArrayLike, *, seed: int = 0) -> Result:
    """The accuracy with which the quietest latent of a batch tells which factor was held.

    Batches are drawn from rows of equal level, which holds a factor only if the factors are independent.
    """
    random = np.random.default_rng(checked_seed(seed))
    latents, factors = codes_and_factors(codes, levels)
    used = varying(factors)
    targets = [classes(column) for column in factors.T[used]]
    train, test = (
        [_variances_in_batches(latents[part], target[part], random) for target in targets]
        for part in train_and_test(len(latents))
    )
    scores, settings = majority_vote(train, test, latents)
    return Result(
        float(scores.mean()),
        settings={**settings, "seed": seed, "rows": len(latents)},
        details={"scores": for_all_factors(scores, used)},
    )


def _variances_in_batches(codes: Floats, levels: Ints, random: np.random.Generator) -> Floats:
    repeated = levels[np.bincount(levels)[levels] > 1]
    if not len(repeated):
        raise NotApplicable("too few rows: no level of some factor comes twice")
    groups = (np.flatnonzero(levels == level) for level in random.choice(repeated, _VOTES))
    return np.array([codes[random.choice(rows, min(BATCH, len(rows)), False)].var(axis=0, ddof=1) for rows in groups])


def majority_vote(train: Sequence[Floats], test: Sequence[Floats], codes: Floats) -> tuple[Floats, Mapping[str, Any]]:
    """Each factor's accuracy, from its batches' variances, (batches, latents), against those of all `codes`."""
    if len(train) < 2:
        raise NotApplicable("the FactorVAE score needs at least two factors that vary")
    settings = {"version": 1, "batch": BATCH, "votes": sum(map(len, test)), "collapsed_below": _COLLAPSED}
    variances = codes.var(axis=0, ddof=1)
    # The bound is meant for a VAE's latents, whose scale is 1, so it shrinks with a smaller code.
    live = varying(codes) & (np.sqrt(variances) > _COLLAPSED * min(1.0, np.sqrt(variances.max())))
    if not live.any():
        return np.zeros(len(train)), settings

    def votes(batches: Floats) -> Ints:
        return np.asarray((batches[:, live] / variances[live]).argmin(axis=1))

    factor_of_latent = np.argmax([np.bincount(votes(batches), minlength=live.sum()) for batches in train], axis=0)
    return np.array([np.mean(factor_of_latent[votes(b)] == factor) for factor, b in enumerate(test)]), settings
