"""The sprites' kernel: fill a polygon, giving each pixel the exact share of its area that lies inside.

Each piece of the outline adds the signed area below it to a plane of *steps*, in its own pixel and the one under that.
A running sum down each column then gives the coverage. Lengths are shares of the image's shorter side, at scale 1.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from worldgen.compiling import Kernel, device, inline

from ..kit.vectors import sine_and_cosine

# The columns of the kernel's table of inputs.
COLUMNS = ("shape", "scale", "rotation", "x", "y", "hue", "saturation", "value")

_SQUARE_HALF_SIDE = 0.175
_ELLIPSE_RADII = (0.25, 0.125)
_HEART_HALF_DIAGONAL = 0.18  # Of a square that stands on a corner, with a half disc on each upper side.
# Between the centre and the image's edge, at positions 0 and 1. At 64 pixels a side, it leaves 31 to travel.
_MARGIN = 16.5 / 64
_REACH = 0.5  # No shape extends further from its centre, at the largest scale.
_GRAIN = 2.0**-20  # Vertices are multiples of this, so that moving by whole pixels changes no rounding.


def _circle(side: int) -> NDArray[np.float64]:
    """Points anticlockwise from (1, 0), so many that chords stray under 1/200 of a pixel at scale 1.

    They come from halving arcs, since the C library's sin and cos differ between systems.
    """
    points = np.array([(1.0, 0.0), (0.0, 1.0), (-1.0, 0.0), (0.0, -1.0)])
    while len(points) ** 2 < 256 * side:
        x, y = (points + np.roll(points, -1, axis=0)).T
        length = np.sqrt(x * x + y * y)
        points = np.column_stack([points, x / length, y / length]).reshape(-1, 2)
    return points


@lru_cache(maxsize=16)
def _outlines(side: int) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """The vertices of all shapes, and where each shape's start. They run anticlockwise about the centroid; y is up."""
    circle = _circle(side)
    square = np.array([(1.0, 1.0), (-1.0, 1.0), (-1.0, -1.0), (1.0, -1.0)])
    lobe = 0.5 + math.sqrt(0.5) * np.roll(circle, len(circle) // 8, axis=0)[: len(circle) // 2 + 1]
    centroid = 0.0, (3.0 * math.pi + 4.0) / (6.0 * math.pi + 24.0)
    heart = np.concatenate([[(0.0, -1.0)], lobe, lobe[-2::-1] * (-1.0, 1.0)]) - centroid
    shapes = square * _SQUARE_HALF_SIDE, circle * _ELLIPSE_RADII, heart * _HEART_HALF_DIAGONAL
    return np.concatenate(shapes) * side, np.cumsum([0, *map(len, shapes)], dtype=np.int64)


@inline
def _channel(hue: float, saturation: float, value: float, offset: float) -> np.float32:
    """Of hsv(hue, saturation, value), from 0 to 255. `offset` is 5 for red, 3 for green and 1 for blue.

    The kit's `hsv` rounds otherwise, so it could change this renderer's pixels.
    """
    sector = offset + 6.0 * hue
    sector -= 6.0 * math.floor(sector / 6.0)
    return np.float32(255.0 * value * (1.0 - saturation * min(max(min(sector, 4.0 - sector), 0.0), 1.0)))


@inline
def _snapped(length: float) -> float:
    return math.floor(length / _GRAIN + 0.5) * _GRAIN


@inline
def _add_line(steps: NDArray[np.float64], x: float, y: float, end_x: float, end_y: float) -> None:
    """Walk the pixels that the line crosses. Lines that run to the left add to what is below them."""
    column, row, end_column, end_row = int(x), int(y), int(end_x), int(end_y)
    across, down = end_x - x, end_y - y
    while column != end_column or row != end_row:
        side, level = column + (across > 0.0), row + (down > 0.0)
        if row == end_row or (column != end_column and abs((side - x) * down) < abs((level - y) * across)):
            next_x, next_y = float(side), y + (side - x) * down / across
            _add_piece(steps, column, row, x - next_x, y + next_y)
            column += 1 if across > 0.0 else -1
        else:
            next_x, next_y = x + (level - y) * across / down, float(level)
            _add_piece(steps, column, row, x - next_x, y + next_y)
            row += 1 if down > 0.0 else -1
        x, y = next_x, next_y
    _add_piece(steps, column, row, x - end_x, y + end_y)


@inline
def _add_piece(steps: NDArray[np.float64], column: int, row: int, width: float, sum_of_ends: float) -> None:
    above = width * (0.5 * sum_of_ends - row)
    steps[np.uint64(row), np.uint64(column)] += width - above  # Unsigned: Numba need not look for negative indices.
    steps[np.uint64(row + 1), np.uint64(column)] += above


@device
def _add_outline(
    steps: NDArray[np.float64], outline: NDArray[np.float64], scale: float, rotation: float, centre: tuple[float, float]
) -> tuple[int, int, int, int]:
    """Returns the columns and rows that it touched, as left, right, top and bottom; the far ones are exclusive."""
    sine, cosine = sine_and_cosine(rotation)
    left = top = math.inf
    right = bottom = last_x = last_y = 0.0
    for vertex in range(-1, len(outline)):
        own_x, own_y = outline[vertex, 0], outline[vertex, 1]
        x = centre[0] + _snapped(scale * (cosine * own_x - sine * own_y))
        y = centre[1] - _snapped(scale * (sine * own_x + cosine * own_y))
        if vertex >= 0:
            _add_line(steps, last_x, last_y, x, y)
        last_x, last_y = x, y
        left, right, top, bottom = min(left, x), max(right, x), min(top, y), max(bottom, y)
    return int(left), int(right) + 1, int(top), int(bottom) + 1


@inline
def _place(position: float, pixels: int, side: int, middle: int) -> tuple[int, float]:
    """Along one axis: where in the image the plane of steps starts, and where in that plane the centre lies."""
    centre = _snapped(_MARGIN * side + position * (pixels - 2.0 * _MARGIN * side))
    return int(centre) - middle, centre - int(centre) + middle


def _draw_rows(
    table: NDArray[np.float64],
    vertices: NDArray[np.float64],
    starts: NDArray[np.int64],
    steps: NDArray[np.float64],
    images: NDArray[np.uint8],
    masks: NDArray[np.uint8],
) -> None:
    count, height, width, _ = images.shape
    side, middle, half = min(height, width), len(steps) // 2 - 1, np.float32(0.5)
    for image in range(count):
        shape, scale, rotation, x, y, hue, saturation, value = table[image]
        red = _channel(hue, saturation, value, 5.0)
        green = _channel(hue, saturation, value, 3.0)
        blue = _channel(hue, saturation, value, 1.0)
        shift_x, centre_x = _place(x, width, side, middle)
        shift_y, centre_y = _place(y, height, side, middle)
        outline = vertices[starts[int(shape)] : starts[int(shape) + 1]]
        left, right, top, bottom = _add_outline(steps, outline, scale, rotation, (centre_x, centre_y))
        first, last = max(left + shift_x, 0), min(right + shift_x, width)
        for row in range(top, bottom + 1):
            if row < bottom and 0 <= row + shift_y < height:
                for column in range(first, last):
                    coverage = np.float32(steps[np.uint64(row), np.uint64(column - shift_x)])
                    pixel = np.uint64(image), np.uint64(row + shift_y), np.uint64(column)
                    images[(*pixel, 0)] = np.int32(red * coverage + half)
                    images[(*pixel, 1)] = np.int32(green * coverage + half)
                    images[(*pixel, 2)] = np.int32(blue * coverage + half)
                    if len(masks):
                        masks[pixel] = coverage >= half
            for column in range(np.uint64(left), np.uint64(right)):
                if row < bottom:
                    steps[np.uint64(row + 1), column] += steps[np.uint64(row), column]
                steps[np.uint64(row), column] = 0.0


KERNEL = Kernel(
    "the sprites renderer",
    _draw_rows,
    "void(f8[:, ::1], f8[:, ::1], i8[::1], f8[:, ::1], u1[:, :, :, ::1], u1[:, :, ::1])",
)


def draw(table: NDArray[np.float64], images: NDArray[np.uint8], masks: NDArray[np.uint8] | None) -> None:
    """Paint on black `images`, (n, height, width, 3), from a table with the columns in COLUMNS."""
    side = min(images.shape[1:3])
    steps = np.zeros((2 * math.ceil(_REACH * side) + 4,) * 2)  # It holds a whole sprite, so lines need no clipping.
    KERNEL.load()(table, *_outlines(side), steps, images, np.zeros((0, 0, 0), np.uint8) if masks is None else masks)
