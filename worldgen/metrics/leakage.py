"""Concept leakage (Marconato et al. 2022): what the latents of the other concepts tell about a factor."""

import numpy as np
from numpy.typing import ArrayLike

from ..errors import WorldgenError
from .arrays import classes, codes_and_factors, library, standardised, train_and_test
from .doubts import crowded_bins, doubted, few_rows
from .result import NotApplicable, Result


def leakage(codes: ArrayLike, levels: ArrayLike) -> Result:
    """The balanced accuracy of a logistic regression from the other concepts' `codes` to one factor's `levels`.

    The best score is the result's `chance`. In these rows the factor should vary independently of the others.
    """
    regression = library("sklearn.linear_model", "leakage").LogisticRegression
    latents, factor = codes_and_factors(codes, levels)
    if factor.shape[1] != 1:
        raise WorldgenError(f"leakage takes the levels of one factor, not of {factor.shape[1]}")
    latents, target = standardised(latents), classes(factor[:, 0])
    train, test = train_and_test(len(latents))
    known = np.intersect1d(target[train], target[test])
    if len(known) < 2:
        raise NotApplicable("too few rows: two levels must come both in the training rows and in the test rows")
    learnt = np.isin(target[train], known)
    model = regression(class_weight="balanced", max_iter=1000).fit(latents[train][learnt], target[train][learnt])
    guesses = model.predict(latents[test])
    accuracy = np.mean([np.mean(guesses[target[test] == level] == level) for level in known])
    result = Result(float(accuracy), settings={"version": 1, "rows": len(latents)}, details={"chance": 1 / len(known)})
    needed = max(20 * (target.max() + 1), 1.5 * latents.shape[1])  # As many training rows as latents.
    too_few = few_rows(len(latents), needed, "the regression may miss what leaks, or be right by luck")
    return doubted("leakage", result, too_few, crowded_bins("factor", factor))
