"""The room's general kernel: from each row of inputs set up the stage, then draw the image and its layers."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .jit import Kernel, device
from .lanes import WIDTH
from .room_inputs import CAMERA, DEFAULTS, FIRST_OBJECT, FLOOR, LIGHT, MOST_OBJECTS, PLACES, SHAPES, WALL
from .stage import Inputs, Plane, stage_of
from .stage_backdrop import compose
from .stage_foreground import MARK, PLANES, Foreground, paint_edges, paint_from_corners
from .stage_layers import Layers, survey
from .stage_objects import FACT_COLUMNS, VECTOR_COLUMNS, Solids, arrange, least_rotation
from .stage_rays import BUNDLE_COLUMNS, PACKETS

# The inputs that a classic row has at their defaults. The others are classic, or cannot be seen while these are.
_FIXED = np.array(
    [
        PLACES[f"{thing}_{name}"]
        for thing, names in {
            "camera": ("elevation", "distance", "fov", "target_y"),
            "light": ("x", "y", "z", "saturation", "strength"),
            "floor": ("saturation", "value", "pattern"),
            "wall": ("saturation", "value", "pattern"),
            "object1": ("saturation", "value", "x", "y", "z"),
        }.items()
        for name in names
    ]
)
_LAST_CLASSIC_SHAPE = SHAPES.index("capsule")


@device
def _is_classic(inputs: Inputs) -> bool:
    for index in range(len(_FIXED)):
        thing, column = _FIXED[index, 0], _FIXED[index, 1]
        if inputs[thing, column] != DEFAULTS[thing, column]:
            return False
    for thing in range(FIRST_OBJECT, len(inputs)):
        if (inputs[thing, 0] >= 0.5) != (thing == FIRST_OBJECT):
            return False
    return bool(inputs[FIRST_OBJECT, 1] <= _LAST_CLASSIC_SHAPE) and least_rotation(inputs[FIRST_OBJECT]) == (
        0.0,
        0.0,
        0.0,
    )


def _draw_rows(
    table: NDArray[np.float64],
    width: int,
    classic: NDArray[np.bool_],
    images: NDArray[np.uint8],
    masks: NDArray[np.uint8],
    depths: Plane,
    normals: Plane,
    vectors: Plane,
    facts: NDArray[np.int64],
    bundle: Plane,
    strip: Plane,
    planes: Plane,
    spans: NDArray[np.int64],
    edges: Plane,
    results: Plane,
) -> None:
    height, foreground = images.shape[1], Foreground(planes, spans, edges, results)
    for row in range(len(table)):
        inputs = table[row]
        stage = stage_of(inputs[CAMERA], inputs[LIGHT], height, width)
        count = arrange(stage, inputs[FIRST_OBJECT:], Solids(vectors, facts), height, width)
        solids = Solids(vectors[:count], facts[:count])
        classic[row] = _is_classic(inputs)
        if not classic[row]:
            edge_count = paint_from_corners(stage, solids, width, bundle, foreground)
            paint_edges(stage, solids, edge_count, bundle, foreground)
            compose(stage, inputs[FLOOR], inputs[WALL], foreground, strip, images[row])
        if masks.size or depths.size or normals.size:
            survey(stage, solids, height, width, bundle, Layers(masks[row], depths[row], normals[row]))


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


def draw(table: NDArray[np.float64], out: Mapping[str, NDArray[Any]]) -> NDArray[np.bool_]:
    """Fill the arrays in `out` from a table of inputs, but for the images of classic rows. Returns which those are."""
    count, height, width, _ = out["image"].shape
    padded_width = -(-width // WIDTH) * WIDTH
    kernel, scratch, classic = KERNEL.load(), _scratch(height, padded_width), np.empty(count, np.bool_)

    def run(rows: slice, into: Mapping[str, NDArray[Any]]) -> None:
        length = len(into["image"])
        arrays = (
            into[key].reshape(length, height, -1) if key in into else np.empty((length, 0, 0), dtype)
            for key, dtype in (("image", "u1"), ("mask", "u1"), ("depth", "f4"), ("normal", "f4"))
        )
        kernel(table[rows], width, classic[rows], *arrays, *scratch)

    if padded_width == width:
        run(slice(None), out)
        return classic
    step = max(1, 2**17 // (height * padded_width))  # As many padded images as stay in the processor's cache.
    for start in range(0, count, step):
        rows = slice(start, min(start + step, count))
        shape = (rows.stop - start, height, padded_width)
        padded = {key: np.zeros(shape + array.shape[3:], array.dtype) for key, array in out.items()}
        run(rows, padded)
        for key, array in out.items():
            array[rows] = padded[key][:, :, :width]
    return classic
