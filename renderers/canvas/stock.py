"""The fixed outlines, each at several levels of detail. They run anticlockwise, and y is up."""

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .inputs import STOCK_SHAPES

Points: TypeAlias = NDArray[np.float64]  # (n, 2).

LEVELS = 8
COARSEST_PIXELS = 2.0  # The largest object that level 0 is for. Each level serves four times the size of the last.
_COARSEST_CIRCLE = 16  # Vertices. Twice as many at each level keep chords within 1/40 of a pixel of the curve.
# Of the curve in `_heart`. The pivot is fitted to frames of dSprites, and lies 1% of the height above the middle.
_HEART_HEIGHT, _HEART_PIVOT = 28.923252, -2.2


class Stock(NamedTuple):
    vertices: Points
    spans: NDArray[np.int64]  # (shapes, LEVELS, 2): where each outline starts and ends among them.


def stock_of(outlines: Sequence[Sequence[Points]]) -> Stock:
    """From each shape's outline at each level."""
    flat = [outline for levels in outlines for outline in levels]
    ends = np.cumsum([0, *map(len, flat)], dtype=np.int64)
    return Stock(np.concatenate(flat), np.column_stack([ends[:-1], ends[1:]]).reshape(-1, LEVELS, 2))


def circle(least: float) -> Points:
    """At least so many points of the unit circle, from (1, 0) on.

    They come from halving arcs, since the C library's sin and cos differ between systems.
    """
    points = np.array([(1.0, 0.0), (0.0, 1.0), (-1.0, 0.0), (0.0, -1.0)])
    while len(points) < least:
        x, y = (points + np.roll(points, -1, axis=0)).T
        length = np.sqrt(x * x + y * y)
        points = np.column_stack([points, x / length, y / length]).reshape(-1, 2)
    return points


def _disc(count: int) -> Points:
    """Its vertices lie just outside the circle, so that the polygon has the circle's area."""
    points = circle(count)
    return points * (0.5 * math.sqrt(2.0 * math.pi / (count * points[1, 1])))


def _heart(count: int) -> Points:
    """The curve (16 sin^3 t, 13 cos t - 5 cos 2t - 2 cos 3t - cos 4t), which is dSprites' heart."""
    cosine, sine = circle(count).T
    y = sum(weight * cosine[k * np.arange(count) % count] for k, weight in enumerate((13, -5, -2, -1), 1))
    return np.column_stack([-0.5 * sine * sine * sine, (y - _HEART_PIVOT) / _HEART_HEIGHT])


@cache
def canvas_stock() -> Stock:
    """Each shape is for an object of width and height 1."""
    counts = [_COARSEST_CIRCLE << level for level in range(LEVELS)]
    discs = [_disc(count) for count in counts]
    boxes = [np.array([(0.5, 0.5), (-0.5, 0.5), (-0.5, -0.5), (0.5, -0.5)])] * LEVELS
    half_base = math.sqrt(3.0) / 4.0
    outlines = {
        **dict.fromkeys(("circle", "ellipse"), discs),
        **dict.fromkeys(("square", "rectangle"), boxes),
        "triangle": [np.array([(0.0, 0.5), (-half_base, -0.25), (half_base, -0.25)])] * LEVELS,
        "heart": [_heart(2 * count) for count in counts],
    }
    return stock_of([outlines[shape] for shape in STOCK_SHAPES])
