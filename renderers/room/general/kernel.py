"""The room's general kernel: from each row of inputs set up the shot, then draw the image and its layers."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldgen.compiling import Kernel

from ...kit.lanes import WIDTH, Plane
from ...kit.padding import Outputs, draw_padded, padded_width
from ..inputs import MOST_OBJECTS, THING
from ..outputs import LAYERS
from .backdrop import compose
from .foreground import PLANE, RESULT, Foreground, paint_edges, paint_from_corners
from .layers import BatchLayers, survey
from .objects import FACTS, VECTORS, Solids, arrange
from .rays import BUNDLE, PACKETS
from .shot import shot_of


def _draw_rows(
    table: NDArray[np.float64],
    width: int,
    painted: NDArray[np.bool_],
    images: NDArray[np.uint8],
    layers: BatchLayers,
    with_layers: bool,
    vectors: Plane,
    facts: NDArray[np.int64],
    bundle: Plane,
    sums: Plane,
    planes: Plane,
    spans: NDArray[np.int64],
    edges: Plane,
    results: Plane,
) -> None:
    height, foreground = images.shape[1], Foreground(planes, spans, edges, results)
    for row in range(len(table)):
        inputs = table[row]
        shot = shot_of(inputs[THING.camera], inputs[THING.light], height, width)
        count = arrange(shot, inputs[THING.object1 :], Solids(vectors, facts), height, width)
        solids = Solids(vectors[:count], facts[:count])
        if painted[row]:
            edge_count = paint_from_corners(shot, solids, width, bundle, foreground)
            paint_edges(shot, solids, edge_count, bundle, foreground)
            compose(shot, inputs[THING.floor], inputs[THING.wall], foreground, sums, images[row])
        if with_layers:
            survey(shot, solids, height, width, bundle, layers, row)


_LAYER_TYPES = "".join(f"{layer.dtype}[:, :, ::1], " for layer in LAYERS.values())
KERNEL = Kernel(
    "the room renderer's general kernel",
    _draw_rows,
    f"void(f8[:, :, ::1], i8, b1[::1], u1[:, :, ::1], Tuple(({_LAYER_TYPES})), b1,"
    " f4[:, ::1], i8[:, ::1], f4[:, ::1], f4[:, ::1], f4[:, ::1], i8[:, ::1], f4[:, ::1], f4[:, ::1])",
)


def _plane(rows: int, columns: int) -> Plane:
    """Zeros that start on a cache line, so that a packet fills one and does not straddle two."""
    memory = np.zeros(rows * columns + WIDTH, np.float32)
    start = -memory.ctypes.data // 4 % WIDTH
    return memory[start : start + rows * columns].reshape(rows, columns)


def _scratch(height: int, width: int) -> tuple[NDArray[Any], ...]:
    planes = _plane((height + 1) * PLANE.size, width + WIDTH)  # A run of lanes may start at the last pixel.
    planes[PLANE.mark :: PLANE.size] = math.inf
    return (
        _plane(MOST_OBJECTS, VECTORS.size),
        np.zeros((MOST_OBJECTS, FACTS.size), np.int64),
        _plane(PACKETS + 1, BUNDLE.size),
        _plane(height, 3 * WIDTH),
        planes,
        np.zeros((width // WIDTH, 2), np.int64),
        _plane(2, height * width + WIDTH),
        _plane(RESULT.size, WIDTH),
    )


def draw(table: NDArray[np.float64], painted: NDArray[np.bool_], out: Outputs) -> None:
    """Fill the arrays in `out` from a table of inputs. Rows that are not `painted` get their layers, but no image."""
    _, height, width, _ = out["image"].shape
    kernel, scratch = KERNEL.load(), _scratch(height, padded_width(width))

    def draw_part(rows: slice, into: Outputs) -> None:
        length = len(into["image"])
        flat = {key: array.reshape(length, height, -1) for key, array in into.items()}
        layers = tuple(flat.get(key, np.empty((length, 0, 0), layer.dtype)) for key, layer in LAYERS.items())
        kernel(table[rows], width, painted[rows], flat["image"], layers, len(into) > 1, *scratch)

    draw_padded(out, draw_part)
