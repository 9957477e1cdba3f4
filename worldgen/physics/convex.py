"""What collisions ask of one convex part: its farthest point, and its face, in some direction.

A part's *core* is the part shrunk by a share of its thickness, so that two parts that touch have cores that do not.
"""

import math
from typing import Any

from ..compiling import device, inline
from .records import CUBE, CYLINDER, FACE_ROWS, HULL, SPHERE
from .vectors import (
    Vector,
    along,
    dot,
    get,
    get_matrix,
    get_row,
    larger,
    minus,
    mixed,
    plus,
    product,
    put_row,
    scaled,
    smaller,
    times,
    unit,
)

_ROOT_HALF = math.sqrt(0.5)
_LEVEL = 1e-3  # The tilt below which a cylinder's cap has no lowest point to speak of.


@inline
def _signed(size: float, sign: float) -> float:
    return size if sign >= 0.0 else -size


@inline
def to_world(part: Any, point: Vector) -> Vector:
    return plus(get(part.centre), mixed(get_matrix(part.axes), point))


@device
def farthest(part: Any, hulls: Any, direction: Vector, shrink: float) -> Vector:
    """The core's farthest point. A sphere's core is its centre; with no `shrink`, give a unit direction."""
    half = get(part.half)
    if part.solid == SPHERE:
        return along(get(part.centre), 0.0 if shrink else half[0], direction)
    own, skin = times(get_matrix(part.axes), direction), shrink * part.thickness
    if part.solid == CUBE:
        point = _signed(half[0] - skin, own[0]), _signed(half[1] - skin, own[1]), _signed(half[2] - skin, own[2])
    elif part.solid == CYLINDER:
        across = math.sqrt(own[0] * own[0] + own[1] * own[1])
        factor = (half[0] - skin) / across if across > 1e-100 else 0.0
        point = own[0] * factor, own[1] * factor, _signed(half[2] - skin, own[2])
    else:
        own, best, most = product(own, half), part.first_vertex, -math.inf
        for vertex in range(part.first_vertex, part.first_vertex + part.vertices):
            height = dot(get_row(hulls, vertex), own)
            if height > most:
                best, most = vertex, height
        point = scaled(product(get_row(hulls, best), half), 1.0 - shrink)
    return to_world(part, point)


@inline
def on_surface(part: Any, point: Vector, outward: Vector, shrink: float) -> Vector:
    """The point of the part that lies over a point of its core."""
    if part.solid == HULL:
        return along(get(part.centre), 1.0 / (1.0 - shrink), minus(point, get(part.centre)))
    return along(point, part.half[0] if part.solid == SPHERE else shrink * part.thickness, outward)


@device
def face(part: Any, hulls: Any, direction: Vector, points: Any, at: int) -> tuple[int, Vector]:
    """Write the corners of the face that looks most in a unit direction. Give their count, and its normal.

    A cylinder's side is a line. Its cap is an octagon, with the farthest point as the first corner.
    """
    axes, half, centre = get_matrix(part.axes), get(part.half), get(part.centre)
    own = times(axes, direction)
    if part.solid == CUBE:
        x, y, z = abs(own[0]), abs(own[1]), abs(own[2])
        main = 2 if z >= x and z >= y else 1 if y >= x else 0
        first, second = (main + 1) % 3, (main + 2) % 3
        normal = get_row(part.axes, main)
        normal = scaled(normal, _signed(1.0, dot(normal, direction)))
        middle = along(centre, part.half[main], normal)
        u, v = (
            scaled(get_row(part.axes, first), part.half[first]),
            scaled(get_row(part.axes, second), part.half[second]),
        )
        _put_cross(points, at, 1, middle, plus(u, v), minus(u, v))
        return 4, normal
    if part.solid == CYLINDER:
        across = math.sqrt(own[0] * own[0] + own[1] * own[1])
        x, y = (own[0] / across, own[1] / across) if across > _LEVEL else (1.0, 0.0)
        out = along(scaled(axes[0], x), y, axes[1])
        if across > _ROOT_HALF:
            put_row(points, at, along(along(centre, half[0], out), half[2], axes[2]))
            put_row(points, at + 1, along(along(centre, half[0], out), -half[2], axes[2]))
            return 2, out
        normal = scaled(axes[2], _signed(1.0, own[2]))
        middle = along(centre, half[2], normal)
        u, v = scaled(out, half[0]), scaled(along(scaled(axes[0], -y), x, axes[1]), half[0])
        _put_cross(points, at, 2, middle, u, v)
        _put_cross(points, at + 1, 2, middle, scaled(plus(u, v), _ROOT_HALF), scaled(minus(v, u), _ROOT_HALF))
        return 8, normal
    inverse = 1.0 / half[0], 1.0 / half[1], 1.0 / half[2]
    best, most = part.first_vertex + part.vertices, -math.inf
    for row in range(best, best + part.faces * FACE_ROWS, FACE_ROWS):
        normal = product(get_row(hulls, row), inverse)
        height = dot(normal, own)
        if height > 0.0 and height * height > most * dot(normal, normal):
            best, most = row, height * height / dot(normal, normal)
    count = int(hulls[best + 1, 0])
    for corner in range(count):
        put_row(points, at + corner, to_world(part, product(get_row(hulls, best + 2 + corner), half)))
    return count, mixed(axes, unit(product(get_row(hulls, best), inverse)))


@inline
def _put_cross(points: Any, at: int, stride: int, middle: Vector, u: Vector, v: Vector) -> None:
    put_row(points, at, plus(middle, u))
    put_row(points, at + stride, plus(middle, v))
    put_row(points, at + 2 * stride, minus(middle, u))
    put_row(points, at + 3 * stride, minus(middle, v))


@device
def distance_to(part: Any, point: Vector) -> tuple[float, Vector]:
    """How far a point lies outside a sphere, cube or cylinder, and the way out."""
    offset, half = minus(point, get(part.centre)), get(part.half)
    if part.solid == SPHERE:
        return math.sqrt(dot(offset, offset)) - half[0], unit(offset)
    axes = get_matrix(part.axes)
    own = times(axes, offset)
    up = scaled(axes[2], _signed(1.0, own[2]))
    if part.solid == CUBE:
        ways = scaled(axes[0], _signed(1.0, own[0])), scaled(axes[1], _signed(1.0, own[1])), up
        beyond = abs(own[0]) - half[0], abs(own[1]) - half[1], abs(own[2]) - half[2]
    else:
        out = mixed(axes, unit((own[0], own[1], 0.0)))
        across = math.sqrt(own[0] * own[0] + own[1] * own[1]) - half[0]
        ways, beyond = (out, out, up), (across, smaller(across, 0.0), abs(own[2]) - half[2])
    most = larger(beyond[0], larger(beyond[1], beyond[2]))
    if most <= 1e-100:
        return most, ways[0] if most == beyond[0] else ways[1] if most == beyond[1] else ways[2]
    outside = larger(beyond[0], 0.0), larger(beyond[1], 0.0), larger(beyond[2], 0.0)
    return math.sqrt(dot(outside, outside)), unit(mixed(ways, outside))
