"""Where rays meet convex shapes that stand upright and are centred on the origin.

Each `hit_*` takes a point outside the shape and lanes of directions that do not point away from it. It returns the
*face* that each ray meets first (0 for none; the normal is continuous within a face) and the unit normal there,
which is arbitrary or NaN for a miss.
"""

from typing import NamedTuple

from worldgen.compiling import inline

from ...kit.lanes import Lanes, copysign, maximum, minimum, positive, sqrt, where
from ...kit.vectors import Vector, along, dot, scaled

CUBE, CYLINDER, SPHERE, CAPSULE = range(4)


class Shape(NamedTuple):
    """Every shape is a box swept by an ellipsoid, and either may be flat, or a point."""

    kind: int
    box: Vector  # Half the box's sides.
    radii: Vector  # The ellipsoid's semi-axes.


@inline
def _slab(half_width: float, origin: float, direction: Lanes) -> tuple[Lanes, Lanes]:
    """Distances at which rays enter and leave the space between two parallel planes."""
    far_plane = copysign(half_width, direction)
    inverse = 1.0 / direction
    return (0.0 - origin - far_plane) * inverse, (far_plane - origin) * inverse


@inline
def _tube(radius: float, origin: Vector, direction: Vector) -> tuple[Lanes, Lanes]:
    """Distances at which rays enter and leave an endless upright cylinder. They are equal where a ray misses."""
    a = direction[0] * direction[0] + direction[2] * direction[2]
    b = -origin[0] * direction[0] - origin[2] * direction[2]
    c = origin[0] * origin[0] + origin[2] * origin[2] - radius * radius
    root = sqrt(positive(b * b - a * c))
    inverse = 1.0 / a
    return (b - root) * inverse, (b + root) * inverse


@inline
def hit_box(box: Vector, origin: Vector, direction: Vector) -> tuple[Lanes, Vector]:
    enter_x, leave_x = _slab(box[0], origin[0], direction[0])
    enter_y, leave_y = _slab(box[1], origin[1], direction[1])
    enter_z, leave_z = _slab(box[2], origin[2], direction[2])
    enter = maximum(maximum(enter_x, enter_y), enter_z)
    face = where(enter == enter_x, 1.0, where(enter == enter_y, 2.0, 3.0))
    normal = (  # Only faces turned to the origin of the rays can be met.
        where(face == 1.0, copysign(1.0, origin[0]), 0.0),
        where(face == 2.0, copysign(1.0, origin[1]), 0.0),
        where(face == 3.0, copysign(1.0, origin[2]), 0.0),
    )
    return where(enter < minimum(minimum(leave_x, leave_y), leave_z), face, 0.0), normal


@inline
def hit_cylinder(radius: float, half_height: float, origin: Vector, direction: Vector) -> tuple[Lanes, Vector]:
    enter_side, leave_side = _tube(radius, origin, direction)
    enter_cap, leave_cap = _slab(half_height, origin[1], direction[1])
    on_cap = enter_side < enter_cap
    side = scaled(along(origin, enter_side, direction), 1.0 / radius)
    normal = where(on_cap, 0.0, side[0]), where(on_cap, copysign(1.0, origin[1]), 0.0), where(on_cap, 0.0, side[2])
    met = maximum(enter_side, enter_cap) < minimum(leave_side, leave_cap)
    return where(met, where(on_cap, 2.0, 1.0), 0.0), normal


@inline
def hit_sphere(radius: float, origin: Vector, direction: Vector) -> tuple[Lanes, Vector]:
    a = dot(direction, direction)
    b = 0.0 - dot(origin, direction)
    discriminant = b * b - a * (dot(origin, origin) - radius * radius)
    distance = (b - sqrt(discriminant)) / a
    return where(discriminant > 0.0, 1.0, 0.0), scaled(along(origin, distance, direction), 1.0 / radius)


@inline
def hit_capsule(radius: float, half_segment: float, origin: Vector, direction: Vector) -> tuple[Lanes, Vector]:
    """A ray meets a capsule where it meets the inner sphere nearest to the height at which it enters the tube."""
    enter, _ = _tube(radius, origin, direction)
    centre = minimum(maximum(origin[1] + enter * direction[1], -half_segment), half_segment)
    return hit_sphere(radius, (origin[0], origin[1] - centre, origin[2]), direction)


@inline
def hit(shape: Shape, origin: Vector, direction: Vector) -> tuple[Lanes, Vector]:
    if shape.kind == CUBE:
        return hit_box(shape.box, origin, direction)
    if shape.kind == CYLINDER:
        return hit_cylinder(shape.radii[0], shape.box[1], origin, direction)
    if shape.kind == SPHERE:
        return hit_sphere(shape.radii[0], origin, direction)
    return hit_capsule(shape.radii[0], shape.box[1], origin, direction)
