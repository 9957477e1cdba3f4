"""The expression function `shared_area`, without branches, so that it can be traced."""

import itertools
from functools import reduce

import numpy as np

from .. import portable
from ..portable import Floats


def shared_area(*sides: Floats) -> Floats:
    """The area that two rectangles share. Each is its centre's x and y, its width and height, and its angle in radians.

    The first one's outline is taken into the second one's axes, and clamped to that. What it then encloses is shared.
    """
    x, y, width, height, angle, other_x, other_y, other_width, other_height, other_angle = sides
    centre = _turned(x - other_x, y - other_y, -other_angle)
    offsets = [_turned(i * width / 2, j * height / 2, angle - other_angle) for i, j in [(1, 1), (-1, 1)]]
    corners = [(centre[0] + sign * dx, centre[1] + sign * dy) for sign in (1, -1) for dx, dy in offsets]
    edges = itertools.pairwise([*corners, corners[0]])
    half = np.abs(other_width) / 2, np.abs(other_height) / 2
    area: Floats = np.abs(reduce(np.add, [_area_under(start, end, *half) for start, end in edges]))
    return np.where(area < 1e-12 * half[0] * half[1], 0.0, area)  # Apart, the edges cancel only to within rounding.


def _turned(x: Floats, y: Floats, angle: Floats) -> tuple[Floats, Floats]:
    cos, sin = portable.cos(angle), portable.sin(angle)
    return cos * x - sin * y, sin * x + cos * y


def _area_under(start: tuple[Floats, Floats], end: tuple[Floats, Floats], half_x: Floats, half_y: Floats) -> Floats:
    """The integral of y dx along an edge, with both clamped to a box."""
    run, rise = end[0] - start[0], end[1] - start[1]

    def crossings(origin: Floats, step: Floats, half: Floats) -> tuple[Floats, Floats]:
        """The shares of the edge at which it enters and leaves the box along one axis."""
        step = np.where(np.abs(step) < 1e-200, 1e-200, step)
        one, other = (-half - origin) / step, (half - origin) / step
        return portable.minimum(one, other), portable.maximum(one, other)

    first, last = (portable.clip(share, 0.0, 1.0) for share in crossings(start[0], run, half_x))
    bends = [portable.clip(share, first, last) for share in crossings(start[1], rise, half_y)]
    points = [(share, portable.clip(start[1] + share * rise, -half_y, half_y)) for share in (first, *bends, last)]
    trapezia = [(b - a) * (low + high) / 2 for (a, low), (b, high) in itertools.pairwise(points)]
    area: Floats = run * reduce(np.add, trapezia)
    return area
