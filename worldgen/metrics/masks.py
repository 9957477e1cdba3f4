"""Scores of a segmentation. A mask gives each pixel the number of its object, and 0 to the background."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..errors import WorldgenError
from ..portable import Floats
from .arrays import as_numbers, library
from .doubts import doubted
from .result import NotApplicable, Result

Labels = NDArray[Any]

_TOLERATED = 0.05  # The standard error of the mean over images.


def fg_ari(masks: ArrayLike, predicted: ArrayLike) -> Result:
    """The adjusted Rand index of the pixels that belong to objects, averaged over the images.

    `masks` is (..., H, W). `predicted` has the same shape and numbers its segments in any way, or is (..., slots, H, W)
    with a weight for each slot, of which the largest wins.
    """
    rand = library("sklearn.metrics", "FG-ARI").adjusted_rand_score
    true, found = _images(masks, predicted)
    result = _mean(lambda one, other: rand(one[one > 0], other[one > 0]), true, found)
    return doubted("fg_ari", result, _few_images(result), _lone_objects(true))


def mbo(masks: ArrayLike, predicted: ArrayLike) -> Result:
    """Mean best overlap: each object's greatest IoU with any segment, averaged in each image and then over the images.

    The arguments are as for `fg_ari`.
    """
    contingency = library("sklearn.metrics.cluster", "mBO").contingency_matrix

    def best_overlap(one: Labels, other: Labels) -> float:
        shared = contingency(one, other)
        overlaps = shared / (shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared)
        return float(overlaps[np.unique(one) > 0].max(axis=1).mean())

    result = _mean(best_overlap, *_images(masks, predicted))
    return doubted("mbo", result, _few_images(result))


def _images(masks: Any, predicted: Any) -> tuple[Labels, Labels]:
    """Both as (images, pixels)."""
    true, found = _array("masks", masks), _array("predicted", predicted)
    if found.ndim == true.ndim + 1 and found.shape[:-3] + found.shape[-2:] == true.shape:
        if found.shape[-3] == 1:  # As from argmax with keepdim. The one slot would win everywhere.
            raise WorldgenError(
                f"predicted has only one slot, in the shape {found.shape}; if it numbers the segments, drop that axis"
            )
        found = found.argmax(axis=-3)
    if found.shape != true.shape:
        raise WorldgenError(
            f"the masks have the shape {true.shape}, so predicted must have it too, or else an axis of slots before the"
            f" last two; its shape is {found.shape}"
        )
    if true.ndim > 3 and true.shape[-1] == 1:
        raise WorldgenError(f"masks must end with the axes (H, W), but the shape is {true.shape}; drop the last axis")
    for name, array in ("masks", true), ("predicted", found):
        if array.dtype.kind == "f" and (wrong := np.isinf(array) | (array != array.round())).any():
            raise WorldgenError(f"{name} must give each pixel a whole number, but has {array[wrong][0]:g}")
    if true.min() < 0:
        raise WorldgenError(f"masks must have 0 for the background and more for objects, but has {true.min():g}")
    pixels = true.shape[-2] * true.shape[-1]
    return true.reshape(-1, pixels), found.reshape(-1, pixels)


def _array(name: str, given: Any) -> Labels:
    expected = f"{name} must be an array of numbers with the shape (..., H, W)"
    array = as_numbers(given, expected)
    if array.ndim < 2 or not array.size:
        raise WorldgenError(f"{expected}, but the shape is {array.shape}")
    if np.isnan(array).any():
        raise WorldgenError(f"{expected}, but it has NaN")
    return array


def _mean(score: Callable[[Labels, Labels], float], true: Labels, found: Labels) -> Result:
    """An image without objects is left out."""
    if not (used := true.any(axis=1)).any():
        raise NotApplicable("no mask shows an object: all of them are 0, which is the background")
    scores: Floats = np.full(len(true), np.nan)
    scores[used] = [score(true[image], found[image]) for image in np.flatnonzero(used)]
    count = int(used.sum())
    details: dict[str, Any] = {"scores": scores}
    if count > 1:
        details["spread"] = float(scores[used].std(ddof=1) / np.sqrt(count))
    return Result(float(scores[used].mean()), settings={"version": 1, "rows": count}, details=details)


def _few_images(result: Result) -> Iterator[str]:
    if (spread := result.details.get("spread", 0)) > _TOLERATED:
        rows = result.settings["rows"]
        needed = int(np.ceil(rows * (spread / _TOLERATED) ** 2))
        yield f"on {rows:,} images the standard error is {spread:.2f}; score at least {needed:,}"


def _lone_objects(true: Labels) -> Iterator[str]:
    objects = [int(np.count_nonzero(np.unique(image))) for image in true]
    if (lone := objects.count(1)) > np.count_nonzero(objects) / 2:
        yield f"{lone:,} of the images show one object, where one segment for the whole image scores 1; use mbo"
