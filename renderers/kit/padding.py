"""Kernels that store whole runs of lanes need images whose width is a multiple of WIDTH."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .lanes import WIDTH, Plane

Outputs: TypeAlias = Mapping[str, NDArray[Any]]  # Each is (rows, height, width, ...).

_CACHED_BYTES = 3 * 2**18  # As much of the padded outputs as stays in the processor's cache.


def padded_width(width: int) -> int:
    return -(-width // WIDTH) * WIDTH


def aligned_plane(rows: int, columns: int) -> Plane:
    """Zeros that start on a cache line, so that a run of lanes fills one and does not straddle two."""
    memory = np.zeros(rows * columns + WIDTH, np.float32)
    start = -memory.ctypes.data // 4 % WIDTH
    return memory[start : start + rows * columns].reshape(rows, columns)


def draw_padded(out: Outputs, draw: Callable[[slice, Outputs], None]) -> None:
    """Fill `out` through `draw`, which is given some of the rows, and outputs of the padded width for them.

    Their layers start as zeros. Their `image` may hold anything.
    """
    count, height, width, _ = out["image"].shape
    wider = padded_width(width)
    if wider == width:
        draw(slice(None), out)
        return
    step = min(count, max(1, _CACHED_BYTES // (height * wider * sum(array[0, 0, 0].nbytes for array in out.values()))))
    buffers = {key: np.empty((step, height, wider, *array.shape[3:]), array.dtype) for key, array in out.items()}
    for start in range(0, count, step):
        rows, padded = slice(start, start + step), {key: array[: count - start] for key, array in buffers.items()}
        for layer in padded.keys() - {"image"}:
            padded[layer].fill(0)
        draw(rows, padded)
        for key, array in out.items():
            array[rows] = padded[key][:, :, :width]
