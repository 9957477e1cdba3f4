"""The nearest points of two convex parts, by the algorithm of Gilbert, Johnson and Keerthi (1988) on their cores."""

from typing import Any

from ..compiling import device, inline
from .convex import farthest, on_surface
from .vectors import Vector, along, cross, dot, get, get_row, minus, put_row, scaled, smaller, unit

_SHRINKS = (0.02, 0.1, 0.4, 0.98)  # Deeper overlaps need smaller cores.
_ROUNDS = 32
_SETTLED = 1e-5  # The share by which the squared distance may be too large.
_ON_A = 4  # The simplex's corners are the first rows of the scratch, and from here on are their points on a.


@device
def nearest(a: Any, b: Any, hulls: Any, guess: Vector, points: Any) -> tuple[Vector, Vector, Vector]:
    """The unit normal from b to a, and a point on each."""
    for shrink in _SHRINKS:
        is_apart, between, on_a = _between_cores(a, b, hulls, guess, shrink, points)
        if is_apart:
            normal = unit(between)
            on_b = on_surface(b, minus(on_a, between), normal, shrink)
            return normal, on_surface(a, on_a, scaled(normal, -1.0), shrink), on_b
    normal = unit(minus(get(a.centre), get(b.centre)))
    return normal, along(get(a.centre), -a.thickness, normal), along(get(b.centre), b.thickness, normal)


@inline
def _between_cores(
    a: Any, b: Any, hulls: Any, between: Vector, shrink: float, points: Any
) -> tuple[bool, Vector, Vector]:
    touching = 1e-3 * smaller(a.thickness, b.thickness)
    count, square, on_a = 0, 0.0, between
    for _ in range(_ROUNDS):
        new_on_a = farthest(a, hulls, scaled(between, -1.0), shrink)
        new = minus(new_on_a, farthest(b, hulls, between, shrink))
        if count and square - dot(between, new) <= _SETTLED * square:
            break
        if count == 3 and _holds_origin(points, new):
            return False, between, on_a
        closest, first, second, first_share, second_share = _closest_with(points, count, new)
        if count and not dot(closest, closest) < square:
            break
        between, square, on_a, count = closest, dot(closest, closest), new_on_a, 0
        for corner, share in (first, first_share), (second, second_share):
            if corner >= 0:
                old_on_a = get_row(points, _ON_A + corner)
                on_a = along(on_a, share, minus(old_on_a, new_on_a))
                put_row(points, count, get_row(points, corner))
                put_row(points, _ON_A + count, old_on_a)
                count += 1
        put_row(points, count, new)
        put_row(points, _ON_A + count, new_on_a)
        count += 1
        if square < touching * touching:
            return False, between, on_a
    return True, between, on_a


@inline
def _holds_origin(points: Any, d: Vector) -> bool:
    a, b, c = get_row(points, 0), get_row(points, 1), get_row(points, 2)
    ab, cd = cross(a, b), cross(c, d)
    sign = dot(b, cd)
    return dot(a, cd) * sign < 0.0 and dot(d, ab) * sign > 0.0 and dot(c, ab) * sign < 0.0


@inline
def _closest_with(points: Any, count: int, new: Vector) -> tuple[Vector, int, int, float, float]:
    """The point nearest the origin on the lines and triangles from `new` to the old corners, with those it needs."""
    best = new, -1, -1, 0.0, 0.0
    least = dot(new, new)
    for first in range(count):
        u = minus(get_row(points, first), new)
        share = -dot(new, u) / dot(u, u)
        point = along(new, share, u)
        if 0.0 < share <= 1.0 and dot(point, point) < least:
            best, least = (point, first, -1, share, 0.0), dot(point, point)
        for second in range(first + 1, count):
            v = minus(get_row(points, second), new)
            normal = cross(u, v)
            inverse = 1.0 / dot(normal, normal)
            s, t = dot(cross(v, new), normal) * inverse, dot(cross(new, u), normal) * inverse
            point = scaled(normal, dot(new, normal) * inverse)
            if s > 0.0 and t > 0.0 and s + t <= 1.0 and dot(point, point) < least:
                best, least = (point, first, second, s, t), dot(point, point)
    return best
