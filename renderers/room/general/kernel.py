"""The room's general kernel: from each row of inputs set up the shot, then draw the image and its layers."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldgen.compiling import Kernel

from ...kit.lanes import WIDTH, Plane
from ...kit.padding import Outputs, draw_padded, padded_width
from ..inputs import CAMERA, FIRST_OBJECT, FLOOR, LIGHT, MOST_OBJECTS, WALL
from .backdrop import compose
from .foreground import MARK, PLANES, Foreground, paint_edges, paint_from_corners
from .layers import Layers, survey
from .objects import FACT_COLUMNS, VECTOR_COLUMNS, Solids, arrange
from .rays import BUNDLE_COLUMNS, PACKETS
from .shot import shot_of


def _draw_rows(
    table: NDArray[np.float64],
    width: int,
    painted: NDArray[np.bool_],
    images: NDArray[np.uint8],
    masks: NDArray[np.uint8],
    depths: Plane,
    normals: Plane,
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
        shot = shot_of(inputs[CAMERA], inputs[LIGHT], height, width)
        count = arrange(shot, inputs[FIRST_OBJECT:], Solids(vectors, facts), height, width)
        solids = Solids(vectors[:count], facts[:count])
        if painted[row]:
            edge_count = paint_from_corners(shot, solids, width, bundle, foreground)
            paint_edges(shot, solids, edge_count, bundle, foreground)
            compose(shot, inputs[FLOOR], inputs[WALL], foreground, sums, images[row])
        if masks.size or depths.size or normals.size:
            survey(shot, solids, height, width, bundle, Layers(masks[row], depths[row], normals[row]))


KERNEL = Kernel(
    "the room renderer's general kernel",
    _draw_rows,
    "void(f8[:, :, ::1], i8, b1[::1], u1[:, :, ::1], u1[:, :, ::1], f4[:, :, ::1], f4[:, :, ::1],"
    " f4[:, ::1], i8[:, ::1], f4[:, ::1], f4[:, ::1], f4[:, ::1], i8[:, ::1], f4[:, ::1], f4[:, ::1])",
)


def _plane(rows: int, columns: int) -> Plane:
    """Zeros that start on a cache line, so that a packet fills one and does not straddle two."""
    memory = np.zeros(rows * columns + WIDTH, np.float32)
    start = -memory.ctypes.data // 4 % WIDTH
    return memory[start : start + rows * columns].reshape(rows, columns)


def _scratch(height: int, width: int) -> tuple[NDArray[Any], ...]:
    planes = _plane((height + 1) * PLANES, width + WIDTH)  # A run of lanes may start at the last pixel.
    planes[MARK::PLANES] = math.inf
    return (
        _plane(MOST_OBJECTS, VECTOR_COLUMNS),
        np.zeros((MOST_OBJECTS, FACT_COLUMNS), np.int64),
        _plane(PACKETS + 1, BUNDLE_COLUMNS),
        _plane(height, 3 * WIDTH),
        planes,
        np.zeros((width // WIDTH, 2), np.int64),
        _plane(2, height * width + WIDTH),
        _plane(MARK + 6, WIDTH),
    )


def draw(table: NDArray[np.float64], painted: NDArray[np.bool_], out: Outputs) -> None:
    """Fill the arrays in `out` from a table of inputs. Rows that are not `painted` get their layers, but no image."""
    _, height, width, _ = out["image"].shape
    kernel, scratch = KERNEL.load(), _scratch(height, padded_width(width))

    def draw_part(rows: slice, into: Outputs) -> None:
        length = len(into["image"])
        arrays = (
            into[key].reshape(length, height, -1) if key in into else np.empty((length, 0, 0), dtype)
            for key, dtype in (("image", "u1"), ("mask", "u1"), ("depth", "f4"), ("normal", "f4"))
        )
        kernel(table[rows], width, painted[rows], *arrays, *scratch)

    draw_padded(out, draw_part)
