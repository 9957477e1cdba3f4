"""From a caller's numbers to a body's records, and back."""

import math
from typing import Any

from ..compiling import device, inline
from .motion import orient, place
from .records import CUBE, CYLINDER, HULL, SPHERE
from .vectors import (
    ZERO,
    Vector,
    about_z,
    diagonal,
    dot,
    get,
    get_matrix,
    get_quaternion,
    get_row,
    inverse_of_symmetric,
    larger,
    length,
    minus,
    normalised,
    product,
    put,
    put_matrix,
    put_quaternion,
    scaled,
    smaller,
    square_of,
)


@device
def set_body(
    body: Any, given: Any, state: Any, tables: Any, parts: Any, gravity: Vector, seconds: float, is_flat: bool
) -> None:
    """Its `first_part` is set already."""
    shapes, known_parts, hulls = tables
    shape, scale = shapes[int(given.shape)], (given.scale_x, given.scale_y, given.scale_z)
    _read_state(body, state, is_flat)
    _set_mass(body, given, shape, scale, is_flat)
    body.friction, body.restitution = given.friction, given.restitution
    body.kept, body.kept_spin = 1.0 / (1.0 + given.damping * seconds), 1.0 / (1.0 + given.spin_damping * seconds)
    put(body.kick, scaled(gravity, seconds * body.kept) if body.inverse_mass > 0.0 else ZERO)

    body.parts, body.radius, body.lever, body.thickness = shape.parts, 0.0, 0.0, 0.0
    for own in range(shape.parts):
        parts[body.first_part + own] = known_parts[shape.first_part + own]
        part = parts[body.first_part + own]
        _scale_part(part, hulls, scale, is_flat)
        distance = length(minus(get(part.own_centre), get(body.own_centre)))
        body.radius = larger(body.radius, distance + part.radius)
        body.lever = larger(body.lever, distance if part.solid == SPHERE else distance + part.radius)
        body.thickness = larger(body.thickness, part.thickness)
    orient(body)
    place(body, parts)


@inline
def set_ground(body: Any) -> None:
    body.inverse_mass, body.is_pressed, body.is_struck = 0.0, False, False
    put(body.centre, ZERO)
    put(body.velocity, ZERO)
    put(body.spin, ZERO)
    put(body.kick, ZERO)


@inline
def _read_state(body: Any, state: Any, is_flat: bool) -> None:
    if is_flat:
        body.angle = state[2]
        origin, quaternion = (state[0], state[1], 0.0), about_z(state[2])
        velocity, spin = (state[3], state[4], 0.0), (0.0, 0.0, state[5])
    else:
        origin, quaternion = get(state), (state[3], state[4], state[5], state[6])
        velocity, spin = (state[7], state[8], state[9]), (state[10], state[11], state[12])
    put(body.origin, origin)
    put_quaternion(body.quaternion, normalised(quaternion) if abs(square_of(quaternion) - 1.0) > 1e-14 else quaternion)
    put(body.velocity, velocity)
    put(body.spin, spin)


@inline
def write_state(body: Any, state: Any, is_flat: bool) -> None:
    if is_flat:
        state[0], state[1], state[2] = body.origin[0], body.origin[1], body.angle
        state[3], state[4], state[5] = body.velocity[0], body.velocity[1], body.spin[2]
    else:
        put(state, get(body.origin))
        state[3], state[4], state[5], state[6] = get_quaternion(body.quaternion)
        state[7], state[8], state[9] = get(body.velocity)
        state[10], state[11], state[12] = get(body.spin)


@inline
def _given_or(given: float, otherwise: float) -> float:
    return otherwise if math.isnan(given) else given


@inline
def _set_mass(body: Any, given: Any, shape: Any, scale: Vector, is_flat: bool) -> None:
    if given.driven >= 0.5:  # It turns about its origin.
        body.inverse_mass, body.is_even = 0.0, True
        put(body.own_centre, ZERO)
        return
    x, y, z = product(get(shape.centre), scale)
    z = 0.0 if is_flat else _given_or(given.centre_z, z)
    put(body.own_centre, (_given_or(given.centre_x, x), _given_or(given.centre_y, y), z))
    mass = given.mass if given.mass > 0.0 else given.density * shape.volume * scale[0] * scale[1] * scale[2]
    body.inverse_mass = 1.0 / mass

    spread = get_matrix(shape.spread)
    xx, xy, xz = scaled(product(spread[0], scale), mass * scale[0])
    _, yy, yz = scaled(product(spread[1], scale), mass * scale[1])
    zz = spread[2][2] * scale[2] * (mass * scale[2])
    inertia = (yy + zz, -xy, -xz), (-xy, xx + zz, -yz), (-xz, -yz, xx + yy)
    body.is_even = is_flat or given.inertia > 0.0 or (xx == yy and yy == zz and xy == 0.0 and xz == 0.0 and yz == 0.0)
    if body.is_even:
        response = 1.0 / (given.inertia if given.inertia > 0.0 else xx + yy)
        put_matrix(body.response, diagonal((0.0, 0.0, response) if is_flat else (response, response, response)))
    else:
        put_matrix(body.inertia, inertia)
        put_matrix(body.own_response, inverse_of_symmetric(inertia))


@inline
def _scale_part(part: Any, hulls: Any, scale: Vector, is_flat: bool) -> None:
    """In a flat world a part is as tall as it is wide, so that the shortest way out of it lies in the plane."""
    x, y, z = product(get(part.half), scale)
    put(part.own_centre, product(get(part.own_centre), scale))
    if is_flat:
        z, part.own_centre[2] = larger(x, y), 0.0
    put(part.half, (x, y, z))
    seen = x, y, 0.0 if is_flat else z
    if part.solid == HULL:
        part.thickness *= smaller(x, smaller(y, z))
        square = 0.0
        for row in range(part.first_vertex, part.first_vertex + part.vertices):
            vertex = product(get_row(hulls, row), seen)
            square = larger(square, dot(vertex, vertex))
        part.radius = math.sqrt(square)
    elif part.solid == CUBE:
        part.thickness, part.radius = smaller(x, smaller(y, z)), length(seen)
    elif part.solid == CYLINDER:
        part.thickness, part.radius = smaller(x, z), length((x, 0.0, z))
    else:
        part.thickness, part.radius = x, x
