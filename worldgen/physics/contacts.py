"""Find one step's contacts, in a fixed order: the pairs of bodies, and then each body with the floor and the walls.

A contact is made before its two points meet, if they could within the step. So nothing is too fast to be stopped.
"""

from typing import Any

from ..compiling import device, inline
from .manifolds import FOUND, MOST_FOUND, between, on_plane
from .vectors import Vector, dot, get, get_row, length, minus, put, scaled, smaller

# As shares of a part's thickness:
_SLOP = 0.002
_NEAR = 0.02  # Things this near are in contact even at rest, in case something else pushes them.

_PLANES = 5
_MOST_PARTS = 1 << 20  # Only for making keys.


@device
def find_contacts(
    bodies: Any, parts: Any, hulls: Any, space: Any, scratch: Any, seconds: float, is_flat: bool, contacts: Any
) -> int:
    """Give their count, which may be more than there is room for. The last of the bodies is the ground."""
    points, axes, columns = scratch
    count, ground = 0, len(bodies) - 1
    for one in range(ground):
        a = bodies[one]
        for other in range(one + 1, ground):
            b = bodies[other]
            offset, drift = minus(get(a.centre), get(b.centre)), minus(get(a.velocity), get(b.velocity))
            reach = a.radius + b.radius + _NEAR * a.thickness + a.sweep + b.sweep
            # The first test spares most pairs a root.
            if dot(offset, offset) > 1.25 * reach * reach + 5.0 * seconds * seconds * dot(drift, drift):
                continue
            if a.inverse_mass + b.inverse_mass > 0.0:
                count = _of_pair(bodies, one, other, parts, hulls, points, axes, seconds, is_flat, contacts, count)

    for plane in range(_PLANES):
        is_there, normal, level = _plane(space, plane, is_flat)
        if not is_there:
            continue
        friction = space.walls_friction if plane else space.floor_friction
        restitution = space.walls_restitution if plane else space.floor_restitution
        for one in range(ground):
            a = bodies[one]
            travel = seconds * length(get(a.velocity)) + a.sweep
            if a.inverse_mass == 0.0 or dot(get(a.centre), normal) - level > a.radius + travel + _NEAR * a.thickness:
                continue
            for own in range(a.first_part, a.first_part + a.parts):
                part = parts[own]
                found = on_plane(part, hulls, normal, level, travel + _NEAR * part.thickness, points)
                key = ((_MOST_PARTS + plane) * _MOST_PARTS + own) * MOST_FOUND
                surface = friction, restitution, _SLOP * part.thickness
                column = columns + 1 if plane else columns
                count = _add(bodies, one, ground, column, key, normal, surface, points, found, contacts, count)
    return count


@inline
def keep_overlapping(contacts: Any) -> int:
    """Move those without a gap to the front, and give their count."""
    count = 0
    for number in range(len(contacts)):
        if contacts[number].gap <= 0.0:
            contacts[count] = contacts[number]
            count += 1
    return count


@inline
def _plane(space: Any, plane: int, is_flat: bool) -> tuple[bool, Vector, float]:
    """Whether it is there, its normal, and how far along that it lies."""
    if plane == 0:
        return space.floor_present >= 0.5 and not is_flat, (0.0, 0.0, 1.0), space.floor_z
    sign = 1.0 if plane & 1 else -1.0
    if plane <= 2:
        normal, place = (sign, 0.0, 0.0), space.walls_x_min if plane == 1 else space.walls_x_max
    else:
        normal, place = (0.0, sign, 0.0), space.walls_y_min if plane == 3 else space.walls_y_max
    return abs(place) < 1e300, normal, sign * place


@device
def _of_pair(
    bodies: Any,
    one: int,
    other: int,
    parts: Any,
    hulls: Any,
    points: Any,
    axes: Any,
    seconds: float,
    is_flat: bool,
    contacts: Any,
    count: int,
) -> int:
    a, b = bodies[one], bodies[other]
    shift = scaled(minus(get(a.velocity), get(b.velocity)), seconds)
    travel = length(shift) + a.sweep + b.sweep
    key = (a.first_part * _MOST_PARTS + a.parts * b.first_part) * MOST_FOUND
    for first in range(a.first_part, a.first_part + a.parts):
        for second in range(b.first_part, b.first_part + b.parts):
            p, q = parts[first], parts[second]
            thickness = smaller(p.thickness, q.thickness)
            margin, slop = travel + _NEAR * thickness, _SLOP * thickness
            offset, reach = minus(get(p.centre), get(q.centre)), p.radius + q.radius + margin
            if dot(offset, offset) < reach * reach:
                found, normal = between(p, q, hulls, axes[first, second], shift, margin, slop, is_flat, points)
                surface = b.friction, b.restitution, slop
                count = _add(bodies, one, other, b.number, key, normal, surface, points, found, contacts, count)
            key += MOST_FOUND
    return count


@inline
def _add(
    bodies: Any,
    one: int,
    other: int,
    column: int,
    key: int,
    normal: Vector,
    surface: Vector,
    points: Any,
    found: int,
    contacts: Any,
    count: int,
) -> int:
    a, b = bodies[one], bodies[other]
    for own in range(found if count + found <= len(contacts) else 0):
        contact, point = contacts[count + own], get_row(points, FOUND + own)
        contact.a, contact.b, contact.column, contact.key = one, other, column, key + own
        contact.friction, contact.restitution = a.friction * surface[0], a.restitution * surface[1]
        contact.gap, contact.slop = points[FOUND + own, 3], surface[2]
        put(contact.normal, normal)
        put(contact.arm_a, minus(point, get(a.centre)))
        put(contact.arm_b, minus(point, get(b.centre)))
    return count + found
