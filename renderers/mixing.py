"""The `mixing` renderer: no picture, but a seeded, smooth and invertible map from *sources* to a vector.

The map is a rotation followed by `depth` layers, each a bend of every coordinate and another rotation. Rotations keep
lengths and a bend's slope lies between 1/2 and 3/2, so the Jacobian's condition number is below 3 ** depth everywhere.

BLAS, LAPACK and NumPy's sums choose their order of operations by CPU and array size, so none is used. Each step here is
one IEEE operation in a fixed order, and the result has the same bits on every machine and in every batch.
"""

import hashlib
import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldgen import RendererInput, RendererOutput, WorldgenError

_SOURCES = tuple(f"source{number}" for number in range(1, 65))
_SOURCE = RendererInput(0.0, range=(-1e6, 1e6))
_SETTINGS = {"seed": RendererInput(0.0, range=(0.0, 2.0**32 - 1)), "depth": RendererInput(3.0, range=(0.0, 8.0))}
_BLOCK_VALUES = 2**14  # Mixed at a time, so that they stay in the processor's cache.


class Mixing:
    name = "mixing"
    version = 1  # Raise it with any change to any observation.

    def __init__(self, sources: Sequence[str] = _SOURCES) -> None:
        self._sources = tuple(sources)
        self.inputs = _SETTINGS | dict.fromkeys(sources, _SOURCE)
        self.outputs = {"observation": RendererOutput("float32", (len(sources),), per_pixel=False)}

    def specialised(self, used: frozenset[str]) -> "Mixing":
        """One dimension for each source that the scene sets."""
        return Mixing([name for name in _SOURCES if name in used] or _SOURCES[:1])

    def render(
        self, inputs: Mapping[str, NDArray[Any]], words: NDArray[np.uint64], out: Mapping[str, NDArray[Any]]
    ) -> None:
        sources = np.stack([inputs[name] for name in self._sources])
        seeds, depths = _whole("seed", inputs["seed"]), _whole("depth", inputs["depth"])
        maps = depths << 32 | seeds  # They are inputs like any other, so rows may differ in them.
        order = np.argsort(maps, kind="stable")
        block = _BLOCK_VALUES // len(sources)
        for alike in np.split(order, np.flatnonzero(np.diff(maps[order])) + 1):
            seed, depth = int(seeds[alike[0]]), int(depths[alike[0]])
            for start in range(0, len(alike), block):
                rows = alike[start : start + block]
                out["observation"][rows] = _mix(sources.take(rows, axis=1), seed, depth).T


def _whole(name: str, values: NDArray[np.float64]) -> NDArray[np.int64]:
    whole = np.rint(values)
    if (wrong := np.abs(values - whole) > 1e-9).any():
        raise WorldgenError(f"the input {name!r} of mixing must be a whole number, not {values[wrong][0]:.10g}")
    return whole.astype(np.int64)


def _mix(values: NDArray[np.float64], seed: int, depth: int) -> NDArray[np.float64]:
    """`values` has one column for each row of the batch."""
    for layer in range(depth + 1):
        if layer:  # A leaky rectifier with a rounded knee, lowered so that it keeps a standard normal about centred.
            values = values + 0.5 * np.sqrt(values * values + 0.0625) - 0.4375
        matrix = _rotation(seed, layer, len(values))
        turned = np.zeros_like(values)
        for column, coordinate in zip(matrix.T, values, strict=True):
            turned += column[:, None] * coordinate
        values = turned
    return values


@lru_cache(maxsize=1024)
def _rotation(seed: int, layer: int, size: int) -> NDArray[np.float64]:
    """An orthogonal matrix, by Gram and Schmidt's method on nearly normal entries: sums of twelve uniform ones."""
    noise = hashlib.shake_256(f"mixing {seed} {layer} {size}".encode()).digest(size * size * 12 * 4)
    sums = np.frombuffer(noise, "<u4").reshape(size, size, 12).sum(axis=2, dtype=np.int64)
    matrix: NDArray[np.float64] = sums / 2**32 - 6.0
    for count, row in enumerate(matrix):
        for earlier in [*matrix[:count]] * 2:  # The second pass removes what rounding left of the first.
            row -= math.fsum((row * earlier).tolist()) * earlier
        row /= math.sqrt(math.fsum((row * row).tolist()))
    return matrix
