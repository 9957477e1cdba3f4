"""Where rays enter convex solids, from anywhere and in any direction.

A solid is centred on the origin, its axis is y, and its `size` is half its extent along each axis. Each `enter_*`
returns the distance in lengths of the direction, the *face* (1 to 3; the normal is continuous within a face) and the
unit normal. Where a ray misses, or starts inside, the distance is not above zero and the rest means nothing.
"""

from typing import TypeAlias

import numpy as np

from .geometry import Vector, along, cross, dot, scaled
from .jit import inline
from .lanes import Lanes, copysign, maximum, minimum, repeat, sqrt, where

BOX, CYLINDER, SPHERE, CAPSULE, CONE, ELLIPSOID = range(6)

Entry: TypeAlias = tuple[Lanes, Lanes, Vector]

_NUDGE = 1e-12  # Turns a ray that is parallel to a tube, which would otherwise meet it at 0 / 0.


def _ring(corners: int, y: float) -> list[Vector]:
    """A polygon round the unit circle."""
    angles = np.arange(corners) * 2 * np.pi / corners
    return [(np.cos(angle) / np.cos(np.pi / corners), y, np.sin(angle) / np.cos(np.pi / corners)) for angle in angles]


_CUBE = 2 * [(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)]
_PRISM = _ring(8, -1.0) + _ring(8, 1.0)
_BALL = [*_ring(7, -0.578), *_ring(7, 0.578), (0, -1.155, 0), (0, 1.155, 0)]  # In profile, a hexagon round the circle.
_PYRAMID = [*_ring(15, -1.0), (0, 1, 0)]
# Sixteen points whose convex hull holds a solid of size 1: a row for each kind and axis.
HULLS = np.round(np.hstack([_CUBE, _PRISM, _BALL, _PRISM, _PYRAMID, _BALL]).T * 1.001, 4).astype(np.float32, order="C")


@inline
def _between_planes(half_width: float, origin: float, direction: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """Where rays enter and leave a slab, and the sign of the normal where they enter."""
    sign, inverse = copysign(1.0, direction), 1.0 / direction
    return (0.0 - origin - sign * half_width) * inverse, (sign * half_width - origin) * inverse, 0.0 - sign


@inline
def _within_tube(radius: float, origin: Vector, direction: Vector) -> tuple[Lanes, Lanes]:
    """Where rays enter and leave an endless cylinder. The two are equal where a ray misses."""
    x, z = direction[0] + _NUDGE, direction[2]
    a, b, moment = x * x + z * z, 0.0 - (origin[0] * x + origin[2] * z), origin[0] * z - origin[2] * x
    # The usual b^2 - a c loses all its digits on a small, far solid. Here and below it is written with moments.
    root, inverse = sqrt(maximum(radius * radius * a - moment * moment, 0.0)), 1.0 / a
    return (b - root) * inverse, (b + root) * inverse


@inline
def enter_box(size: Vector, origin: Vector, direction: Vector) -> Entry:
    enter_x, leave_x, sign_x = _between_planes(size[0], origin[0], direction[0])
    enter_y, leave_y, sign_y = _between_planes(size[1], origin[1], direction[1])
    enter_z, leave_z, sign_z = _between_planes(size[2], origin[2], direction[2])
    enter = maximum(maximum(enter_x, enter_y), enter_z)
    face = where(enter == enter_x, 1.0, where(enter == enter_y, 2.0, 3.0))
    normal = where(face == 1.0, sign_x, 0.0), where(face == 2.0, sign_y, 0.0), where(face == 3.0, sign_z, 0.0)
    return where(enter < minimum(minimum(leave_x, leave_y), leave_z), enter, 0.0), face, normal


@inline
def enter_cylinder(size: Vector, origin: Vector, direction: Vector) -> Entry:
    enter_side, leave_side = _within_tube(size[0], origin, direction)
    enter_cap, leave_cap, sign = _between_planes(size[1], origin[1], direction[1])
    enter, on_cap = maximum(enter_side, enter_cap), enter_side < enter_cap
    side = scaled(along(origin, enter_side, direction), 1.0 / size[0])
    normal = where(on_cap, 0.0, side[0]), where(on_cap, sign, 0.0), where(on_cap, 0.0, side[2])
    return where(enter < minimum(leave_side, leave_cap), enter, 0.0), where(on_cap, 2.0, 1.0), normal


@inline
def enter_sphere(radius: float, origin: Vector, direction: Vector) -> Entry:
    a, moment = dot(direction, direction), cross(origin, direction)
    discriminant = radius * radius * a - dot(moment, moment)
    enter = (dot(origin, direction) + sqrt(maximum(discriminant, 0.0))) * (-1.0 / a)
    return where(discriminant > 0.0, enter, 0.0), repeat(1.0), scaled(along(origin, enter, direction), 1.0 / radius)


@inline
def enter_capsule(size: Vector, origin: Vector, direction: Vector) -> Entry:
    """A ray meets a capsule where it meets the inner sphere nearest to the height at which it enters the tube."""
    enter, _ = _within_tube(size[0], origin, direction)
    centre = minimum(maximum(origin[1] + enter * direction[1], size[0] - size[1]), size[1] - size[0])
    return enter_sphere(size[0], (origin[0], origin[1] - centre, origin[2]), direction)


@inline
def enter_cone(size: Vector, origin: Vector, direction: Vector) -> Entry:
    """The side is part of the double cone x^2 + z^2 = (slope y)^2 about the apex, which is at the top."""
    radius, height = size[0], 2.0 * size[1]
    slope = radius / height
    start = origin[0], origin[1] - size[1], origin[2]
    flipped = direction[0], direction[1] * (-slope * slope), direction[2]
    a, b = dot(flipped, direction), dot(flipped, start)
    c = start[0] * start[0] + start[2] * start[2] - slope * slope * start[1] * start[1]
    moment = cross(start, direction)
    discriminant = (moment[0] * moment[0] + moment[2] * moment[2]) * (slope * slope) - moment[1] * moment[1]
    root = sqrt(maximum(discriminant, 0.0))
    enter_side = where(b < 0.0, c, 0.0 - b - root) / where(b < 0.0, root - b, a)  # One root, without cancellation.
    x, y, z = along(start, enter_side, direction)
    on_side = (discriminant > 0.0) & (y < 0.0) & (y > -height)
    secant = np.sqrt(1.0 + slope * slope)
    outward = 1.0 / (sqrt(maximum(x * x + z * z, 1e-20)) * secant)

    enter_base = (-height - start[1]) / direction[1]
    base = along(start, enter_base, direction)
    on_base = (direction[1] > 0.0) & (base[0] * base[0] + base[2] * base[2] < radius * radius)
    normal = where(on_base, 0.0, x * outward), where(on_base, -1.0, slope / secant), where(on_base, 0.0, z * outward)
    return where(on_base, enter_base, where(on_side, enter_side, 0.0)), where(on_base, 2.0, 1.0), normal


@inline
def _squeezed(vector: Vector, size: Vector) -> Vector:
    return vector[0] * (1.0 / size[0]), vector[1] * (1.0 / size[1]), vector[2] * (1.0 / size[2])


@inline
def enter_ellipsoid(size: Vector, origin: Vector, direction: Vector) -> Entry:
    enter, face, on_sphere = enter_sphere(1.0, _squeezed(origin, size), _squeezed(direction, size))
    normal = _squeezed(on_sphere, size)
    return enter, face, scaled(normal, 1.0 / sqrt(dot(normal, normal)))


@inline
def enter(kind: int, size: Vector, origin: Vector, direction: Vector) -> Entry:
    if kind == BOX:
        return enter_box(size, origin, direction)
    if kind == CYLINDER:
        return enter_cylinder(size, origin, direction)
    if kind == SPHERE:
        return enter_sphere(size[0], origin, direction)
    if kind == CAPSULE:
        return enter_capsule(size, origin, direction)
    if kind == CONE:
        return enter_cone(size, origin, direction)
    return enter_ellipsoid(size, origin, direction)
