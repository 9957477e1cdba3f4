"""Vectors and pencils of rays. A vector is a tuple (x, y, z) of numbers or of lanes."""

import math
from typing import Any, NamedTuple, TypeAlias

from numpy.typing import NDArray

from worldgen.compiling import device, inline

from .lanes import WIDTH, Lanes, Plane, inverse_root, load, maximum, minimum, positive, store, truncated, where

Vector: TypeAlias = tuple[Any, Any, Any]


class Pencil(NamedTuple):
    """Rays from one point, one for each image position (x, y), which is in pixels from the top left corner."""

    origin: Vector
    corner: Vector  # The direction at (0, 0), not of unit length.
    across: Vector  # What one pixel to the right adds to it.
    down: Vector  # What one pixel down adds to it.


@inline
def ray_direction(rays: Pencil, x: Lanes, y: Lanes) -> Vector:
    return (
        rays.corner[0] + rays.across[0] * x + rays.down[0] * y,
        rays.corner[1] + rays.across[1] * x + rays.down[1] * y,
        rays.corner[2] + rays.across[2] * x + rays.down[2] * y,
    )


@inline
def dot(a: Vector, b: Vector) -> Any:
    return a[0] * b[0] + a[2] * b[2] + a[1] * b[1]  # y comes last: the rest is often constant down a column.


@inline
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def along(start: Vector, distance: Any, direction: Vector) -> Vector:
    return start[0] + distance * direction[0], start[1] + distance * direction[1], start[2] + distance * direction[2]


@inline
def scaled(vector: Vector, factor: Any) -> Vector:
    return vector[0] * factor, vector[1] * factor, vector[2] * factor


@inline
def unit(vector: Vector) -> Vector:
    return scaled(vector, 1.0 / math.sqrt(dot(vector, vector) + 1e-30))


@inline
def difference(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inline
def product(a: Vector, b: Vector) -> Vector:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@inline
def saturate(value: Lanes) -> Lanes:
    return minimum(positive(value), 1.0)


@inline
def normalised(vector: Vector) -> Vector:
    """`unit`, for lanes."""
    return scaled(vector, inverse_root(dot(vector, vector) + 1e-30))


@inline
def added(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inline
def chosen(mask: Any, a: Vector, b: Vector) -> Vector:
    return where(mask, a[0], b[0]), where(mask, a[1], b[1]), where(mask, a[2], b[2])


@inline
def vector_at(records: NDArray[Any], row: int, column: int) -> Vector:
    return records[row, column], records[row, column + 1], records[row, column + 2]


@inline
def put_vector(records: Plane, row: int, column: int, vector: Vector) -> None:
    records[row, column], records[row, column + 1], records[row, column + 2] = vector


@inline
def load_vector(plane: Plane, row: int, column: int) -> Vector:
    return load(plane, row, column), load(plane, row, column + WIDTH), load(plane, row, column + 2 * WIDTH)


@inline
def store_vector(plane: Plane, row: int, column: int, vector: Vector) -> None:
    store(plane, row, column, vector[0])
    store(plane, row, column + WIDTH, vector[1])
    store(plane, row, column + 2 * WIDTH, vector[2])


@inline
def whole_and_fraction(coordinate: Lanes, end: float) -> tuple[Lanes, Lanes]:
    """Of a coordinate that is kept from 0 to the end. A NaN gives 0, so that a gather stays within its array."""
    coordinate = minimum(maximum(coordinate, 0.0), end)
    return truncated(coordinate), coordinate - truncated(coordinate)


@inline
def slab(start: Lanes, inverse: Lanes, low: Any, high: Any) -> tuple[Lanes, Lanes]:
    """Where a ray enters and leaves the space between two planes. `inverse` is 1 over its direction."""
    first, second = (low - start) * inverse, (high - start) * inverse
    return minimum(first, second), maximum(first, second)


@inline
def turned(vector: Vector, turn: tuple[float, float]) -> Vector:
    """About y, which is up, anticlockwise seen from above, by the angle whose (sine, cosine) is `turn`."""
    sine, cosine = turn
    return vector[0] * cosine - vector[2] * sine, vector[1], vector[0] * sine + vector[2] * cosine


@device
def sine_and_cosine(degrees: float) -> tuple[float, float]:
    """By Taylor series, because the C library's sin and cos differ between systems in the last bit."""
    quarters = math.floor(degrees / 90.0 + 0.5)
    angle = (degrees - 90.0 * quarters) * (math.pi / 180.0)
    sine = cosine = 1.0
    for power in range(14, 0, -2):
        sine = 1.0 - sine * (angle * angle / (power * (power + 1)))
        cosine = 1.0 - cosine * (angle * angle / (power * (power - 1)))
    sine *= angle
    for _ in range(quarters % 4):
        sine, cosine = cosine, -sine
    return sine, cosine
