"""The points at which a part meets a plane or another part, or may do so within a `margin`.

Each is written to the scratch as a row of x, y, z and the gap, from `FOUND` on.
"""

import math
from typing import Any

from ..compiling import device, inline
from .convex import distance_to, face, farthest, to_world
from .hulls import MOST_VERTICES
from .nearest import nearest
from .records import CORNERS, CUBE, HULL, SPHERE
from .vectors import (
    ZERO,
    Vector,
    along,
    cross,
    dot,
    get,
    get_matrix,
    get_row,
    is_zero,
    length,
    minus,
    product,
    put,
    put_row,
    scaled,
    smaller,
    times,
    unit,
)

_CLIPPED = 3 * CORNERS  # The room for a polygon that is being clipped.
_FIRST_CLIPPED = 2 * CORNERS
FOUND = _FIRST_CLIPPED + 2 * _CLIPPED
MOST_FOUND = MOST_VERTICES
SCRATCH_ROWS = FOUND + MOST_FOUND

_SQUARELY = 0.9999  # A normal with this cosine to a face's is taken to be the face's.
_FACING = 0.3
_PARALLEL = 0.02  # The sine between two cylinders that lie side by side.


@inline
def _found(points: Any, count: int, point: Vector, gap: float) -> int:
    put_row(points, FOUND + count, point)
    points[FOUND + count, 3] = gap
    return count + 1


@device
def on_plane(part: Any, hulls: Any, normal: Vector, level: float, margin: float, points: Any) -> int:
    count, height = 0, dot(get(part.centre), normal) - level
    if part.solid == SPHERE:
        if height - part.half[0] < margin:
            count = _found(points, count, along(get(part.centre), -part.half[0], normal), height - part.half[0])
    elif part.solid == HULL:
        own = product(times(get_matrix(part.axes), normal), get(part.half))
        for row in range(part.first_vertex, part.first_vertex + part.vertices):
            gap = height + dot(get_row(hulls, row), own)
            if gap < margin:
                count = _found(points, count, to_world(part, product(get_row(hulls, row), get(part.half))), gap)
    else:
        corners, _ = face(part, hulls, scaled(normal, -1.0), points, 0)
        for corner in range(0, corners, 2 if corners == 8 else 1):
            gap = dot(get_row(points, corner), normal) - level
            if gap < margin:
                count = _found(points, count, get_row(points, corner), gap)
    return count


@device
def between(
    a: Any, b: Any, hulls: Any, axis: Any, shift: Vector, margin: float, slop: float, is_flat: bool, points: Any
) -> tuple[int, Vector]:
    """The count of points, and their normal from b to a. `axis` keeps their last normal, which may part them yet.

    `shift` is how far a is about to move, as b sees it.
    """
    if SPHERE in (a.solid, b.solid) and HULL not in (a.solid, b.solid):
        ball, other, sign = (a, b, 1.0) if a.solid == SPHERE else (b, a, -1.0)
        distance, out = distance_to(other, get(ball.centre))
        gap = distance - ball.half[0]
        _found(points, 0, along(get(ball.centre), -ball.half[0] - 0.5 * gap, out), gap)
        normal = scaled(out, sign)
        return int(gap < margin and is_zero(_way_past(a, b, hulls, normal, shift, slop))), normal

    normal = unit(minus(get(a.centre), get(b.centre))) if is_zero(get(axis)) else get(axis)
    if _separation(a, b, hulls, normal) >= margin:
        return 0, normal
    normal, on_a, on_b = nearest(a, b, hulls, normal, points)
    if is_flat:
        normal = unit((normal[0], normal[1], 0.0))
    put(axis, normal)
    gap, count = dot(minus(on_a, on_b), normal), 0
    if gap >= margin + 0.02 * (a.thickness + b.thickness):  # Cores have rounder corners.
        return 0, normal
    past = _way_past(a, b, hulls, normal, shift, slop)
    if not is_zero(past):
        normal, gap = past, margin
    if SPHERE not in (a.solid, b.solid):
        count, normal = _of_faces(a, b, hulls, normal, margin, slop, is_flat, points)
    least = margin
    for row in range(FOUND, FOUND + count):
        least = smaller(least, points[row, 3] - slop)
    if gap < least:
        count = _found(points, count, along(on_b, 0.5, minus(on_a, on_b)), gap)
    return count, normal


@inline
def _separation(a: Any, b: Any, hulls: Any, normal: Vector) -> float:
    return dot(minus(farthest(a, hulls, scaled(normal, -1.0), 0.0), farthest(b, hulls, normal, 0.0)), normal)


@device
def _way_past(a: Any, b: Any, hulls: Any, normal: Vector, shift: Vector, slop: float) -> Vector:
    """The normal of a cube's face along which the two slide past each other, though `normal` has them meet; or zero.

    Without it, a body would catch on the seam between two tiles.
    """
    least = dot(shift, normal) + 0.25 * slop
    if least < -0.25 * slop and _separation(a, b, hulls, normal) + dot(shift, normal) < slop:
        for number in range(6):
            part = a if number < 3 else b
            axis = get_row(part.axes, number % 3)
            axis = axis if dot(axis, minus(get(a.centre), get(b.centre))) > 0.0 else scaled(axis, -1.0)
            is_slower = part.solid == CUBE and dot(shift, axis) > least
            if is_slower and _separation(a, b, hulls, axis) + smaller(dot(shift, axis), 0.0) > -2.0 * slop:
                return axis
    return ZERO


@inline
def _of_faces(
    a: Any, b: Any, hulls: Any, normal: Vector, margin: float, slop: float, is_flat: bool, points: Any
) -> tuple[int, Vector]:
    """Clip one part's face to the other's, the *base*, as seen along the normal."""
    corners_a, normal_a = face(a, hulls, scaled(normal, -1.0), points, 0)
    corners_b, normal_b = face(b, hulls, normal, points, CORNERS)
    facing_a = -dot(normal_a, normal) if corners_a > 2 else 0.0
    facing_b = dot(normal_b, normal) if corners_b > 2 else 0.0
    if facing_b > facing_a + 1e-6:
        base, sides, plane, sign, at, count = CORNERS, corners_b, normal_b, 1.0, 0, corners_a
    else:
        base, sides, plane, sign, at, count = 0, corners_a, normal_a, -1.0, CORNERS, corners_b
    out, start = scaled(normal, sign), get_row(points, base)
    edge = minus(get_row(points, base + 1), start)
    if sides == 2:
        if (
            count > 2
            or length(cross(unit(edge), unit(minus(get_row(points, at + 1), get_row(points, at))))) > _PARALLEL
        ):
            return 0, normal
    elif dot(plane, out) > _SQUARELY:
        out = unit((plane[0], plane[1], 0.0)) if is_flat else plane
    if dot(plane, out) < _FACING:
        return 0, normal

    is_clockwise = sides > 2 and dot(cross(edge, minus(get_row(points, base + 2), start)), out) < 0.0
    for side in range(sides):
        corner = get_row(points, base + side)
        edge = minus(get_row(points, base + (side + 1 if side + 1 < sides else 0)), corner)
        inward = edge if sides == 2 else cross(edge, out) if is_clockwise else cross(out, edge)
        to = _FIRST_CLIPPED + _CLIPPED * (side & 1)
        count, at = _clip(points, at, count, to, inward, dot(inward, corner) - slop * length(inward)), to

    found = 0
    for row in range(at, at + count):
        gap = dot(minus(get_row(points, row), start), plane) / dot(out, plane)
        point = along(get_row(points, row), -0.5 * gap, out)
        point = point[0], point[1], 0.0 if is_flat else point[2]
        is_new = gap < margin
        for other in range(FOUND, FOUND + found):
            offset = minus(point, get_row(points, other))
            is_new &= dot(offset, offset) > slop * slop
        if is_new:
            found = _found(points, found, point, gap)
    return found, scaled(out, sign)


@inline
def _clip(points: Any, at: int, count: int, to: int, inward: Vector, level: float) -> int:
    """Copy what of a polygon lies on the inner side of a plane (Sutherland and Hodgman 1974)."""
    kept = 0
    before = get_row(points, at + count - 1 if count else at)
    depth_before = dot(before, inward) - level
    for row in range(at, at + count):
        point = get_row(points, row)
        depth = dot(point, inward) - level
        if kept + 2 > _CLIPPED or math.isnan(depth):
            break
        if (depth < 0.0) != (depth_before < 0.0):
            put_row(points, to + kept, along(point, depth / (depth - depth_before), minus(before, point)))
            kept += 1
        if depth >= 0.0:
            put_row(points, to + kept, point)
            kept += 1
        before, depth_before = point, depth
    return kept
