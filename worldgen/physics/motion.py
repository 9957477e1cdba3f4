"""What a body does by itself in a step: it speeds up, travels and turns."""

import math
from typing import Any

from ..compiling import device, inline
from .vectors import (
    Vector,
    about_z,
    along,
    compiled_axes_of,
    composed,
    cross,
    dot,
    get,
    get_matrix,
    get_quaternion,
    is_zero,
    length,
    minus,
    mixed,
    plus,
    put,
    put_matrix,
    put_quaternion,
    scaled,
    times,
    transposed,
    turned,
)

_MIDPOINT_ROUNDS = 3


@inline
def drive(body: Any, given: Any, seconds: float, is_flat: bool) -> None:
    if body.inverse_mass == 0.0:
        target = given.target_x, given.target_y, 0.0 if is_flat else given.target_z
        pull = along(scaled(minus(target, get(body.origin)), given.stiffness), -given.drag, get(body.velocity))
        put(body.velocity, along(get(body.velocity), seconds, pull))
        put(body.moving, get(body.velocity))


@inline
def accelerate(body: Any, seconds: float) -> None:
    if body.inverse_mass > 0.0:
        put(body.velocity, along(get(body.kick), body.kept, get(body.velocity)))
        put(body.spin, scaled(get(body.spin), body.kept_spin))
    put(body.free_velocity, get(body.velocity))
    put(body.free_spin, get(body.spin))
    body.sweep = seconds * body.lever * length(get(body.spin))
    body.is_pressed = body.is_struck = False


@inline
def travel(body: Any, parts: Any, seconds: float, is_flat: bool) -> None:
    # In free flight, the mean of the step's first and last velocity gives the exact parabola.
    velocity = get(body.moving) if body.is_pressed else along(get(body.moving), -0.5, get(body.kick))
    shift = scaled(velocity, seconds)
    if not is_zero(get(body.turning)):
        if is_flat:
            body.angle += seconds * body.turning[2]
            put_quaternion(body.quaternion, about_z(body.angle))
        elif body.is_even:
            put_quaternion(
                body.quaternion, turned(get_quaternion(body.quaternion), _tangent(get(body.turning), seconds))
            )
        else:
            _tumble(body, seconds)
        before = mixed(get_matrix(body.axes), get(body.own_centre))
        orient(body)
        shift = plus(shift, minus(before, mixed(get_matrix(body.axes), get(body.own_centre))))
    put(body.origin, plus(get(body.origin), shift))
    place(body, parts)


@inline
def orient(body: Any) -> None:
    axes = compiled_axes_of(get_quaternion(body.quaternion))
    put_matrix(body.axes, axes)
    if not body.is_even:
        put_matrix(body.response, composed(transposed(axes), composed(get_matrix(body.own_response), axes)))


@inline
def place(body: Any, parts: Any) -> None:
    axes, origin = get_matrix(body.axes), get(body.origin)
    put(body.centre, plus(origin, mixed(axes, get(body.own_centre))))
    for own in range(body.first_part, body.first_part + body.parts):
        part = parts[own]
        put(part.centre, plus(origin, mixed(axes, get(part.own_centre))))
        put_matrix(part.axes, composed(get_matrix(part.own_axes), axes) if part.is_turned else axes)


@inline
def _tangent(spin: Vector, seconds: float) -> Vector:
    half = scaled(spin, 0.5 * seconds)
    square = dot(half, half)
    return scaled(half, 1.0 + square * (1.0 / 3.0 + square * (2.0 / 15.0)))


@device
def _tumble(body: Any, seconds: float) -> None:
    """Turn by the implicit midpoint rule, which keeps both the angular momentum and the energy."""
    axes, response = get_matrix(body.axes), get_matrix(body.own_response)
    spin, turning = times(axes, get(body.spin)), times(axes, get(body.turning))
    momentum, new_spin, tangent, new_momentum = times(get_matrix(body.inertia), spin), spin, spin, spin
    for _ in range(_MIDPOINT_ROUNDS):
        tangent = _tangent(along(turning, 0.5, minus(new_spin, spin)), seconds)
        aside = cross(momentum, tangent)
        new_momentum = along(momentum, 2.0 / (1.0 + dot(tangent, tangent)), plus(aside, cross(aside, tangent)))
        new_spin = times(response, new_momentum)
    energy, new_energy = dot(spin, momentum), dot(new_spin, new_momentum)
    if new_energy > energy:
        new_spin = scaled(new_spin, math.sqrt(energy / new_energy))
    quaternion = turned(get_quaternion(body.quaternion), mixed(axes, tangent))
    put_quaternion(body.quaternion, quaternion)
    put(body.spin, mixed(compiled_axes_of(quaternion), new_spin))
