"""Shapes to model with. A shape gives each point's rough distance from its surface, which is negative inside.

They use only arithmetic and square roots, which IEEE 754 rounds exactly, so a mesh has the same bits on every CPU.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Shape: TypeAlias = Callable[[Floats], Floats]  # From points, (3, n), to distances.
Point: TypeAlias = tuple[float, float, float]
Joint: TypeAlias = tuple[float, float, float, float]  # A point and a radius.


def dot(a: Floats, b: Floats) -> Floats:
    total: Floats = a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
    return total


def length(vectors: Floats) -> Floats:
    return np.sqrt(dot(vectors, vectors))


def _column(point: Sequence[float]) -> Floats:
    return np.array(point, np.float64)[:, None]


def _unit(vector: Floats) -> Floats:
    return vector / length(vector)


def egg(centre: Point, radii: Point) -> Shape:
    """An ellipsoid."""

    def distance(points: Floats) -> Floats:
        scaled = (points - _column(centre)) / _column(radii) + 1e-9  # Not 0 / 0 at the centre.
        level = length(scaled)
        return level * (level - 1.0) / length(scaled / _column(radii))

    return distance


def limb(*joints: Joint) -> Shape:
    """Balls at the joints, with a cone from each to the next."""

    def bone(points: Floats, start: Joint, end: Joint) -> Floats:
        offsets, axis = points - _column(start[:3]), _column(end[:3]) - _column(start[:3])
        along = np.clip(dot(offsets, axis) / dot(axis, axis), 0.0, 1.0)
        return length(offsets - along * axis) - (start[3] + along * (end[3] - start[3]))

    return lambda points: reduce(np.minimum, (bone(points, *ends) for ends in pairwise(joints)))


def curve(*joints: Joint) -> Shape:
    """A limb whose corners are cut off twice, as by Chaikin (1974)."""
    path = np.array(joints, np.float64)
    for _ in range(2):
        cuts = np.stack([0.75 * path[:-1] + 0.25 * path[1:], 0.25 * path[:-1] + 0.75 * path[1:]], axis=1)
        path = np.vstack([path[0], cuts.reshape(-1, 4)[1:-1], path[-1]])
    return limb(*path)


def plate(a: Point, b: Point, c: Point, radius: float) -> Shape:
    """All that is within `radius` of a triangle."""
    corners, rim = [_column(corner) for corner in (a, b, c, a)], limb(*((*each, radius) for each in (a, b, c, a)))
    normal = _unit(np.cross(corners[1] - corners[0], corners[2] - corners[0], axis=0))

    def distance(points: Floats) -> Floats:
        sides = [dot(points - start, np.cross(normal, end - start, axis=0)) > 0 for start, end in pairwise(corners)]
        return np.where(np.all(sides, axis=0), np.abs(dot(points - corners[0], normal)) - radius, rim(points))

    return distance


def below(height: float) -> Shape:
    return lambda points: points[2] - height


def blend(fillet: float, *shapes: Shape) -> Shape:
    """Their union, with the creases between them filled to a width of about `fillet`."""
    return lambda points: reduce(lambda a, b: _soft_minimum(a, b, fillet), (shape(points) for shape in shapes))


def carve(fillet: float, shape: Shape, hollow: Shape) -> Shape:
    return lambda points: -_soft_minimum(-shape(points), hollow(points), fillet)


def _soft_minimum(a: Floats, b: Floats, width: float) -> Floats:
    nearness = np.maximum(width - np.abs(a - b), 0.0)
    softened: Floats = np.minimum(a, b) - nearness * nearness / (4.0 * width)
    return softened


def pair(shape: Shape) -> Shape:
    """A shape on the side of positive y, and its mirror image."""
    return lambda points: shape(np.stack([points[0], np.abs(points[1]), points[2]]))


def turned(shape: Shape, forward: Point, up: Point) -> Shape:
    """With its x axis along `forward` and its z axis along `up`."""
    x, z = _unit(_column(forward)), _unit(_column(up))
    return lambda points: shape(np.stack([dot(points, axis) for axis in (x, np.cross(z, x, axis=0), z)]))
