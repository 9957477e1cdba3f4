"""Where rays enter the room's shapes, from anywhere and in any direction.

A shape has scale 1, is centred on the origin, and its axis is y. Each `enter_*` returns the distance in lengths of the
direction, the *face* (from 1; the normal is continuous within a face) and the unit normal. Where a ray misses, or
starts inside, the distance is not above zero and the rest means nothing.
"""

import itertools
import math
from typing import Any, TypeAlias

import numpy as np

from worldgen.compiling import inline

from ...kit.lanes import Lanes, absolute, copysign, maximum, minimum, positive, repeat, sqrt, where
from ...kit.vectors import Vector, along, cross, difference, dot, product, scaled
from .. import measurements as fit
from ..inputs import SHAPES

Entry: TypeAlias = tuple[Lanes, Lanes, Vector]

CUBE, CYLINDER, SPHERE, CAPSULE, CONE, ELLIPSOID, CRANK = range(len(SHAPES))
MOST_FACES = 3 * len(fit.CRANK)  # Opposite faces of a box are never seen together, and share a number.

_CUBE = (0.0, 0.0, 0.0), (fit.CUBE_HALF_SIDE, fit.CUBE_HALF_SIDE, fit.CUBE_HALF_SIDE)
_CONE_SLOPE = fit.CONE_RADIUS / (2.0 * fit.CONE_HALF_HEIGHT)
_CONE_SECANT = math.sqrt(1.0 + _CONE_SLOPE * _CONE_SLOPE)
_SQUEEZE = 1.0 / fit.ELLIPSOID_RADII[0], 1.0 / fit.ELLIPSOID_RADII[1], 1.0 / fit.ELLIPSOID_RADII[2]
_NUDGE = 1e-12  # Turns a ray that is parallel to a tube or a slab, which would otherwise meet it at NaN.


def _ring(corners: int, y: float) -> list[Vector]:
    """A polygon round the unit circle."""
    angles = np.arange(corners) * 2 * np.pi / corners
    return [(np.cos(angle) / np.cos(np.pi / corners), y, np.sin(angle) / np.cos(np.pi / corners)) for angle in angles]


def _corners(centre: Vector, half_sides: Vector) -> list[Vector]:
    return list(itertools.product(*zip(np.subtract(centre, half_sides), np.add(centre, half_sides), strict=True)))


_PRISM = _ring(8, -1.0) + _ring(8, 1.0)
_BALL = [*_ring(7, -0.578), *_ring(7, 0.578), (0, -1.155, 0), (0, 1.155, 0)]  # In profile, a hexagon round the circle.
_POST, _UPPER_ARM, _LOWER_ARM = (_corners(*box) for box in fit.CRANK)
_CAPSULE_HALF_HEIGHT = fit.CAPSULE_HALF_SEGMENT + fit.CAPSULE_RADIUS
# Each shape's half height, and sixteen points whose convex hull holds it.
_BOUNDS = (
    (fit.CUBE_HALF_SIDE, 2 * _corners(*_CUBE)),
    (
        fit.CYLINDER_HALF_HEIGHT,
        np.multiply(_PRISM, (fit.CYLINDER_RADIUS, fit.CYLINDER_HALF_HEIGHT, fit.CYLINDER_RADIUS)),
    ),
    (fit.SPHERE_RADIUS, np.multiply(_BALL, fit.SPHERE_RADIUS)),
    (_CAPSULE_HALF_HEIGHT, np.multiply(_PRISM, (fit.CAPSULE_RADIUS, _CAPSULE_HALF_HEIGHT, fit.CAPSULE_RADIUS))),
    (
        fit.CONE_HALF_HEIGHT,
        np.multiply([*_ring(15, -1.0), (0, 1, 0)], (fit.CONE_RADIUS, fit.CONE_HALF_HEIGHT, fit.CONE_RADIUS)),
    ),
    (fit.ELLIPSOID_RADII[1], np.multiply(_BALL, fit.ELLIPSOID_RADII)),
    (fit.CRANK[0][1][1], _POST + _UPPER_ARM[4:] + _LOWER_ARM[::2]),  # The arms' other ends are within the post.
)
HALF_HEIGHTS = np.array([half_height for half_height, _ in _BOUNDS])
# A row for each shape and axis. Rounding takes out the last bits of the C library's sines.
HULLS = np.round(np.hstack([hull for _, hull in _BOUNDS]).T * 1.001, 4).astype(np.float32, order="C")


@inline
def nearer(distance: Lanes, limit: Lanes) -> Any:
    """Where a ray enters before `limit`. One comparison, because `&` of two masks is slow without AVX-512."""
    return minimum(distance, limit - distance) > 0.0


@inline
def _within_slab(half_width: float, origin: float, inverse_direction: Lanes) -> tuple[Lanes, Lanes]:
    """Where rays enter and leave the space between two parallel planes."""
    middle, reach = -origin * inverse_direction, half_width * absolute(inverse_direction)
    return middle - reach, middle + reach


@inline
def _inverse(direction: Vector) -> Vector:
    return 1.0 / (direction[0] + _NUDGE), 1.0 / (direction[1] + _NUDGE), 1.0 / (direction[2] + _NUDGE)


@inline
def _within_tube(radius: float, origin: Vector, direction: Vector) -> tuple[Lanes, Lanes]:
    """Where rays enter and leave an endless cylinder. The two are equal where a ray misses."""
    x, z = direction[0] + _NUDGE, direction[2]
    a, b, moment = x * x + z * z, 0.0 - (origin[0] * x + origin[2] * z), origin[0] * z - origin[2] * x
    # The usual b^2 - a c loses all its digits on a small, far solid. Here and below it is written with moments.
    root, inverse = sqrt(positive(radius * radius * a - moment * moment)), 1.0 / a
    return (b - root) * inverse, (b + root) * inverse


@inline
def _enter_box(box: tuple[Vector, Vector], origin: Vector, inverse_direction: Vector) -> tuple[Lanes, Lanes]:
    """The distance, and the axis that is crossed there, from 1 to 3."""
    start, half_sides = difference(origin, box[0]), box[1]
    enter_x, leave_x = _within_slab(half_sides[0], start[0], inverse_direction[0])
    enter_y, leave_y = _within_slab(half_sides[1], start[1], inverse_direction[1])
    enter_z, leave_z = _within_slab(half_sides[2], start[2], inverse_direction[2])
    enter = maximum(maximum(enter_x, enter_y), enter_z)
    axis = where(enter == enter_x, 1.0, where(enter == enter_y, 2.0, 3.0))
    return where(enter < minimum(minimum(leave_x, leave_y), leave_z), enter, 0.0), axis


@inline
def _against(direction: Vector, axis: Lanes) -> Vector:
    """The unit vector along an axis that is turned towards the rays."""
    return (
        where(axis == 1.0, 0.0 - copysign(1.0, direction[0]), 0.0),
        where(axis == 2.0, 0.0 - copysign(1.0, direction[1]), 0.0),
        where(axis == 3.0, 0.0 - copysign(1.0, direction[2]), 0.0),
    )


@inline
def enter_cube(origin: Vector, direction: Vector) -> Entry:
    enter, axis = _enter_box(_CUBE, origin, _inverse(direction))
    return enter, axis, _against(direction, axis)


@inline
def enter_crank(origin: Vector, direction: Vector) -> Entry:
    inverse_direction = _inverse(direction)
    first, axis, faces_before = repeat(math.inf), repeat(0.0), repeat(0.0)
    for box in range(len(fit.CRANK)):
        enter, its_axis = _enter_box(fit.CRANK[box], origin, inverse_direction)
        leads = nearer(enter, first)
        first, axis, faces_before = (
            where(leads, enter, first),
            where(leads, its_axis, axis),
            where(leads, 3 * box, faces_before),
        )
    return where(first < math.inf, first, 0.0), faces_before + axis, _against(direction, axis)


@inline
def enter_cylinder(origin: Vector, direction: Vector) -> Entry:
    enter_side, leave_side = _within_tube(fit.CYLINDER_RADIUS, origin, direction)
    enter_cap, leave_cap = _within_slab(fit.CYLINDER_HALF_HEIGHT, origin[1], _inverse(direction)[1])
    enter, on_cap = maximum(enter_side, enter_cap), enter_side < enter_cap
    side = scaled(along(origin, enter_side, direction), 1.0 / fit.CYLINDER_RADIUS)
    normal = where(on_cap, 0.0, side[0]), where(on_cap, copysign(1.0, origin[1]), 0.0), where(on_cap, 0.0, side[2])
    return where(enter < minimum(leave_side, leave_cap), enter, 0.0), where(on_cap, 2.0, 1.0), normal


@inline
def enter_sphere(radius: float, origin: Vector, direction: Vector) -> Entry:
    a, moment = dot(direction, direction), cross(origin, direction)
    discriminant = radius * radius * a - dot(moment, moment)
    enter = (dot(origin, direction) + sqrt(positive(discriminant))) * (-1.0 / a)
    return where(discriminant > 0.0, enter, 0.0), repeat(1.0), scaled(along(origin, enter, direction), 1.0 / radius)


@inline
def enter_capsule(origin: Vector, direction: Vector) -> Entry:
    """A ray meets a capsule where it meets the inner sphere nearest to the height at which it enters the tube."""
    enter, _ = _within_tube(fit.CAPSULE_RADIUS, origin, direction)
    centre = minimum(maximum(origin[1] + enter * direction[1], -fit.CAPSULE_HALF_SEGMENT), fit.CAPSULE_HALF_SEGMENT)
    return enter_sphere(fit.CAPSULE_RADIUS, (origin[0], origin[1] - centre, origin[2]), direction)


@inline
def enter_cone(origin: Vector, direction: Vector) -> Entry:
    """The side is part of the double cone x^2 + z^2 = (slope y)^2 about the apex, which is at the top."""
    height, slope_squared = 2.0 * fit.CONE_HALF_HEIGHT, _CONE_SLOPE * _CONE_SLOPE
    start = origin[0], origin[1] - fit.CONE_HALF_HEIGHT, origin[2]
    flipped = direction[0], direction[1] * -slope_squared, direction[2]
    a, b = dot(flipped, direction), dot(flipped, start)
    c = start[0] * start[0] + start[2] * start[2] - slope_squared * start[1] * start[1]
    moment = cross(start, direction)
    discriminant = (moment[0] * moment[0] + moment[2] * moment[2]) * slope_squared - moment[1] * moment[1]
    root = sqrt(positive(discriminant))
    enter_side = where(b < 0.0, c, 0.0 - b - root) / where(b < 0.0, root - b, a)  # One root, without cancellation.
    x, y, z = along(start, enter_side, direction)
    on_side = minimum(discriminant, minimum(0.0 - y, y + height)) > 0.0
    outward = (1.0 / _CONE_SECANT) / sqrt(maximum(x * x + z * z, 1e-20))

    enter_base = (-height - start[1]) / direction[1]
    base = along(start, enter_base, direction)
    on_base = minimum(direction[1], fit.CONE_RADIUS * fit.CONE_RADIUS - (base[0] * base[0] + base[2] * base[2])) > 0.0
    upward = _CONE_SLOPE / _CONE_SECANT
    normal = where(on_base, 0.0, x * outward), where(on_base, -1.0, upward), where(on_base, 0.0, z * outward)
    return where(on_base, enter_base, where(on_side, enter_side, 0.0)), where(on_base, 2.0, 1.0), normal


@inline
def enter_ellipsoid(origin: Vector, direction: Vector) -> Entry:
    enter, face, on_sphere = enter_sphere(1.0, product(origin, _SQUEEZE), product(direction, _SQUEEZE))
    normal = product(on_sphere, _SQUEEZE)
    return enter, face, scaled(normal, 1.0 / sqrt(dot(normal, normal)))


@inline
def enter(shape: int, origin: Vector, direction: Vector) -> Entry:
    if shape == CUBE:
        return enter_cube(origin, direction)
    if shape == CYLINDER:
        return enter_cylinder(origin, direction)
    if shape == SPHERE:
        return enter_sphere(fit.SPHERE_RADIUS, origin, direction)
    if shape == CAPSULE:
        return enter_capsule(origin, direction)
    if shape == CONE:
        return enter_cone(origin, direction)
    if shape == ELLIPSOID:
        return enter_ellipsoid(origin, direction)
    return enter_crank(origin, direction)
