"""The rows that a run trains on, and their order. The batch of a step depends only on the data, seed and step."""

from collections.abc import Mapping, Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import rng
from ..storage.manifest import Manifest
from ..world import Dataset, World, engine_of
from .models import DEFAULT, model_named

ENDLESS = 2**62
SAW_THE_HOLDOUT = (
    "the training rows are not from the train split, so scores in the test region do not show generalisation"
)
_ROUNDS = 8


def data_for(world: World, model: str | None, seed: int) -> Dataset:
    """Fresh rows without end, of the recipe that the model needs, and by default from the train split."""
    if engine_of(world).scene.holdout and engine_of(world).regime.split is None:
        world = world.split("train")
    return model_named(model or DEFAULT).draw(world, ENDLESS, seed)


def has_test_rows(origin: Mapping[str, Any]) -> bool:
    """Whether data of this origin may include its scene's held-out region."""
    return bool(origin["spec"].get("holdout")) and origin["recipe"].get("split") != "train"


def layout(manifest: Manifest) -> tuple[str, int, list[int]]:
    """The key that a model sees, the views in a row, and the shape of one view."""
    key = next(key for key in ("image", "observation", *manifest.arrays) if key in manifest.arrays)
    array = manifest.arrays[key]
    return key, array.views or 1, array.shape[len(array.view_shape) :]


def first_rows(data: Sized, most: int, seed: int) -> NDArray[np.int64]:
    """The rows that a run with this seed trains on first."""
    return rows_of_step(0, min(len(data), most), len(data), seed)


def rows_of_step(step: int, batch_size: int, length: int, seed: int) -> NDArray[np.int64]:
    """A step's rows. Each epoch takes every row once, in an order of its own, and a batch may span epochs."""
    parts = []
    start, stop = step * batch_size, (step + 1) * batch_size
    for epoch in range(start // length, (stop - 1) // length + 1):
        places = np.arange(max(start - epoch * length, 0), min(stop - epoch * length, length), dtype=np.uint64)
        parts.append(_shuffled(places, length, rng.key(seed, "epoch", epoch)[0]))
    return np.concatenate(parts).astype(np.int64)


def _shuffled(places: rng.Words, length: int, key: int) -> rng.Words:
    """A permutation of range(length) that needs no table, since a grid's would not fit in memory.

    It is a Feistel network on an even number of bits, applied again to any result that is past the end.
    """
    half = np.uint64(((length - 1).bit_length() + 1) // 2)
    mask = np.uint64((1 << int(half)) - 1)
    keys = rng.mix(np.arange(_ROUNDS, dtype=np.uint64) + np.uint64(key))
    rows, pending = places.copy(), np.ones(len(places), bool)
    while pending.any():
        left, right = rows[pending] >> half, rows[pending] & mask
        for round_key in keys:
            left, right = right, left ^ (rng.mix(right + round_key) & mask)
        rows[pending] = left << half | right
        pending = rows >= length
    return rows
