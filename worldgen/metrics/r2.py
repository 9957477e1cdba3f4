"""R^2 on held-out rows: how much of each factor a regression can read from all the latents together.

A factor's *form* is the columns that stand for it in a regression: its value, the one-hot code of a label, or for a
cyclic factor either (cos, sin) or its angle with the circle cut open.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..errors import WorldgenError, choice, listing, quoted
from ..portable import Floats
from .arrays import Ints, codes_and_factors, column_mask, library, standardised, train_and_test, varying, whitened
from .doubts import doubted, few_rows, outlying_latents
from .orders import Kind, as_arguments, correlations_by_cut, cut_open, kinds_of, most_labels, ranks
from .result import NotApplicable, Result
from .ridge import Features, ridge

_WIDE, _NARROW = 0.4, 2.0  # Gamma in the RBF kernel exp(-gamma mean(d^2)), on standardised latents.
# The rows whose kernels span the functions that are fitted (Nystroem's method) are an eighth of all, within these.
_FEWEST_LANDMARKS, _MOST_LANDMARKS = 250, 1000
_LEAST_PIVOT = 1e-12
_KNOTS = 12
_PERFECT = 0.9999  # Beyond this, a kernel has nothing to add to the linear fit.
_ROWS_OF_A_LATENT = 15  # A linear fit then loses about a tenth of what it leaves unexplained.


def r2(
    codes: ArrayLike,
    factors: ArrayLike,
    *,
    model: str = "nonlinear",
    blocks: Mapping[str, Collection[int]] | None = None,
    periods: Mapping[int, float] | None = None,
    unordered: Collection[int] = (),
) -> Result:
    """The mean over factors of the share of variance that is explained, learnt on two thirds of the rows.

    `model` is "linear" or "nonlinear", which is kernel ridge regression. `blocks` names groups of columns, as in
    {"content": [0, 1], "style": [2]}, and the result's `blocks` has each one's mean. `periods` and `unordered` are as
    for `mcc`.

    Leave-one-out error picks the penalty and the kernel: an RBF or a spline for each latent, on the latents or on
    their ranks. A factor keeps its linear score if that is higher. The RBF kernel is approximated from 250 to 1,000
    rows, an eighth of the training rows, so give more rows for a strongly curved code. Noise gets about 0, or less.
    """
    choice("model", model, ("linear", "nonlinear"))
    latents, values = codes_and_factors(codes, factors)
    kinds, groups = kinds_of(values.shape[1], periods, unordered), _checked_blocks(blocks, values.shape[1])
    train, test = train_and_test(len(latents))
    used = varying(values[train]) & varying(values[test])
    if not used.any():
        raise NotApplicable("too few rows: no factor varies both in the training rows and in the test rows")
    latents = standardised(latents)
    forms = {k: _forms(values[:, k], kinds[k], latents, train) for k in np.flatnonzero(used).tolist()}

    linear = np.full(len(used), np.nan)
    linear[used] = _by_ridge([Features(latents.__getitem__)], forms.values(), train, test)
    for column in np.flatnonzero(used & [kind.unordered for kind in kinds]).tolist():
        linear[column] = _by_logistic(latents, forms[column][0], train, test)
    scores = linear.copy()
    if model == "nonlinear" and linear[used].min() < _PERFECT:
        scores[used] = np.maximum(linear[used], _by_ridge(_features(latents, train), forms.values(), train, test))

    means = {name: float(scores[own][used[own]].mean()) if used[own].any() else np.nan for name, own in groups.items()}
    result = Result(
        float(scores[used].mean()),
        settings={"version": 1, "model": model, "blocks": groups, **as_arguments(kinds), "rows": len(latents)},
        details={"scores": scores, "blocks": means, "linear": float(linear[used].mean()), "linear_scores": linear},
    )
    needed = max(_ROWS_OF_A_LATENT * int(varying(latents).sum()), 20 * most_labels(values, kinds))
    too_few = few_rows(len(latents), needed, "the regression misses some of what the codes hold")
    outliers = outlying_latents(latents, "the linear regression") if model == "linear" else ()
    return doubted("r2", result, too_few, outliers, _too_rare(np.flatnonzero(varying(values) & ~used)))


def checked_block_names(blocks: Any) -> Mapping[str, Any]:
    blocks = {} if blocks is None else blocks
    if not isinstance(blocks, Mapping) or not all(isinstance(name, str) for name in blocks):
        raise WorldgenError(f"blocks must map names to lists of factors, not {quoted(blocks)}")
    return blocks


def _checked_blocks(blocks: Any, count: int) -> dict[str, list[int]]:
    masks = {name: column_mask(f"the block {name}", own, count) for name, own in checked_block_names(blocks).items()}
    groups = {name: np.flatnonzero(mask).tolist() for name, mask in masks.items()}
    if empty := [name for name, own in groups.items() if not own]:
        raise WorldgenError(f"the block {listing(empty)} has no factors")
    return groups


def _forms(factor: Floats, kind: Kind, latents: Floats, train: Ints) -> list[Floats]:
    if kind.unordered:
        return [(factor[:, None] == np.unique(factor)).astype(np.float64)]
    if kind.period is None:
        return [standardised(factor[:, None])]
    angles = factor % kind.period
    # With uncorrelated latents, the squares of the correlations add up to the linear R^2.
    cuts, found = correlations_by_cut(whitened(latents[train]), angles[train], kind.period)
    best = (found**2).sum(axis=1).argmax()
    cut = (cuts[best] + np.append(cuts, kind.period)[best + 1]) / 2  # Test rows may lie between the training rows.
    turns = 2 * np.pi * angles / kind.period
    return [standardised(cut_open(angles, kind.period, cut)[:, None]), np.stack([np.cos(turns), np.sin(turns)], axis=1)]


def _features(latents: Floats, train: Ints) -> Iterator[Features]:
    """The features of each kernel that is tried.

    An RBF kernel blurs a factor that one latent holds among many that hold none, so a sum of splines is tried too.
    Each is also tried on the latents' normal scores, which undo heavy tails and any monotone distortion.
    """
    if not (live := latents[:, varying(latents[train])]).size:
        yield Features(latents.__getitem__)
        return
    normal = library("scipy.special", "R^2").ndtri(ranks(live) / (len(live) + 1))
    for columns in live, normal:
        yield _splines(columns, train)
    count = min(_MOST_LANDMARKS, max(_FEWEST_LANDMARKS, len(train) // 8))
    landmarks = train[np.random.RandomState(0).permutation(len(train))[:count]]
    for columns, gamma in (live, _WIDE), (live, _NARROW), (normal, _WIDE):
        yield _rbf(columns, landmarks, gamma / live.shape[1])


def _splines(columns: Floats, train: Ints) -> Features:
    splines = library("sklearn.preprocessing", "R^2").SplineTransformer(_KNOTS, degree=1).fit(columns[train])
    return Features(lambda rows: splines.transform(columns[rows]))


def _rbf(columns: Floats, landmarks: Ints, gamma: float) -> Features:
    """The columns themselves, and the kernel at each landmark, whitened by the landmarks' own kernel."""
    lengths, width = np.square(columns).sum(axis=1), columns.shape[1]

    def kernel(rows: Ints, others: Ints) -> Floats:
        exponents = columns[rows] @ (2 * gamma * columns[others].T)
        exponents -= gamma * lengths[rows, None]
        exponents -= gamma * lengths[others]
        return np.exp(exponents, out=exponents)

    pivots, factor = _cholesky(kernel(landmarks, landmarks))
    kept, mixing = landmarks[pivots], np.eye(width + len(pivots))
    mixing[width:, width:] = np.linalg.inv(factor)
    return Features(lambda rows: np.hstack([columns[rows], kernel(rows, kept)]), mixing)


def _cholesky(kernel: Floats) -> tuple[list[int], Floats]:
    """The landmarks that add anything to those before them, and their kernel's upper factor. Few latents need few.

    SciPy has this, but its threads and NumPy's slow each other down.
    """
    factor, rest, pivots = np.zeros_like(kernel), kernel.diagonal().copy(), list[int]()
    while rest[pivot := int(rest.argmax())] > _LEAST_PIVOT:
        done = factor[: len(pivots)]
        factor[len(pivots)] = line = (kernel[pivot] - done[:, pivot] @ done) / np.sqrt(rest[pivot])
        rest -= line * line
        rest[pivot] = 0.0
        pivots.append(pivot)
    return pivots, np.triu(factor[: len(pivots), pivots])


def _by_ridge(tried: Iterable[Features], factors: Collection[Sequence[Floats]], train: Ints, test: Ints) -> Floats:
    """Each factor's R^2, with the features, penalty and form that do best when one training row is left out."""
    forms = [(place, form) for place, own in enumerate(factors) for form in own]
    targets = np.hstack([form for _, form in forms])
    ends = np.cumsum([form.shape[1] for _, form in forms])[:-1]
    least, scores = np.full(len(factors), np.inf), np.zeros(len(factors))
    for features in tried:
        errors, guesses = (np.split(found, ends, axis=-1) for found in ridge(features, targets, train, test))
        for (place, form), guess, error in zip(forms, guesses, errors, strict=True):
            if (unexplained := error.sum() / form[train].var(axis=0).sum()) < least[place]:
                least[place], scores[place] = unexplained, _explained(form[test], guess)
    return scores


def _by_logistic(latents: Floats, one_hot: Floats, train: Ints, test: Ints) -> float:
    """Labels that lie along one latent are linearly separable, though no line fits their one-hot code."""
    regression = library("sklearn.linear_model", "R^2").LogisticRegression
    fitted = regression(C=100, max_iter=1000).fit(latents[train], one_hot[train].argmax(axis=1))
    guess = np.zeros_like(one_hot[test])
    guess[:, fitted.classes_] = fitted.predict_proba(latents[test])
    return _explained(one_hot[test], guess)


def _explained(form: Floats, guess: Floats) -> float:
    return float(1 - ((form - guess) ** 2).mean(axis=0).sum() / form.var(axis=0).sum())


def _too_rare(columns: Ints) -> Iterator[str]:
    if len(columns):
        yield f"factor {listing(columns)} varies too rarely to be learnt and tested, and is left out; use more rows"
