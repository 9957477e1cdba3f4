"""One step's impulses. There are up to three problems, on the same contacts:

1. Stop each gap from closing by more than its width. The bodies travel at the velocities that result.
2. Where a gap has closed at speed, reverse that speed, times the restitution.
3. Where things overlap, move them apart, and leave their velocities alone.
"""

import math
from typing import Any

from ..compiling import device, inline
from .relaxing import apply, join_islands, relative_velocity, relax
from .vectors import (
    ZERO,
    Vector,
    along,
    cross,
    dot,
    get,
    get_matrix,
    is_zero,
    larger,
    minus,
    plus,
    put,
    smaller,
    times,
)

_MATTERS = 1e-3  # The share of the speeds at a contact by which its impulse must change them to count.
_SLOWEST_BOUNCE = 4.0  # In units of what gravity adds in a step.
_PARTING = 0.2  # The share of an overlap that a step removes.
_SOFT_PARTING = 6.3216  # The rate at which a soft one decays: by a tenth in 1/60 s, which is Chipmunk's default.


@device
def solve(bodies: Any, contacts: Any, earlier: Any, seconds: float, fall: float, is_soft: bool) -> None:
    """Set each body's velocity, and the one at which it travels. `fall` is the speed that gravity adds in a step."""
    for contact in contacts:
        _prepare(contact, bodies[contact.a], bodies[contact.b], seconds, fall)
    _start_from(earlier, contacts, bodies)
    relax(bodies, contacts, True)
    for body in bodies:
        put(body.moving, get(body.velocity))
        put(body.turning, get(body.spin))

    is_struck, is_overlapping = False, False
    for contact in contacts:
        a, b = bodies[contact.a], bodies[contact.b]
        contact.next_pressure = contact.pressure
        put(contact.next_grip, get(contact.grip))
        if contact.pressure > 0.0:
            a.is_pressed = b.is_pressed = True
        is_struck |= _approach(contact, a, b) > _SLOWEST_BOUNCE * fall and _closes(contact, a, b, seconds)
        is_overlapping |= contact.gap < -contact.slop
    if is_struck:
        _bounce(bodies, contacts, seconds, fall)
    if is_overlapping:
        decay = _SOFT_PARTING * seconds
        _part(bodies, contacts, seconds, smaller(decay / (1.0 + 0.5 * decay), 1.0) if is_soft else _PARTING)


@inline
def _yielding(body: Any, arm: Vector, normal: Vector) -> tuple[Vector, float]:
    """The velocity that a unit impulse gives to a point, and the trace of the matrix that says so for any impulse."""
    if body.inverse_mass == 0.0:
        return ZERO, 0.0
    response = get_matrix(body.response)
    trace = (response[0][0] + response[1][1] + response[2][2]) * dot(arm, arm) - dot(arm, times(response, arm))
    turning = cross(times(response, cross(arm, normal)), arm)
    return along(turning, body.inverse_mass, normal), trace + 3.0 * body.inverse_mass


@inline
def _prepare(contact: Any, a: Any, b: Any, seconds: float, fall: float) -> None:
    normal = get(contact.normal)
    of_a, trace_a = _yielding(a, get(contact.arm_a), normal)
    of_b, trace_b = _yielding(b, get(contact.arm_b), normal)
    yielding = plus(of_a, of_b)
    put(contact.yielding, yielding)
    contact.normal_mass = 1.0 / dot(yielding, normal)
    # One mass for all tangents, or friction would not oppose the sliding.
    contact.tangent_mass = 2.0 / (trace_a + trace_b - dot(yielding, normal))
    contact.target = -larger(contact.gap, 0.0) / seconds
    contact.pressure, contact.has_acted, contact.seen = 0.0, False, 0
    put(contact.grip, ZERO)
    put(contact.arrival, relative_velocity(contact, a, b))
    contact.enough = _MATTERS * contact.normal_mass * (fall + abs(dot(get(contact.arrival), normal)))


@inline
def _start_from(earlier: Any, contacts: Any, bodies: Any) -> None:
    """The last step's impulses are the first guess. A frame's first step has none."""
    at = 0
    for contact in contacts:
        while at < len(earlier) and earlier[at].key < contact.key:
            at += 1
        if at < len(earlier) and earlier[at].key == contact.key and earlier[at].next_pressure > 0.0:
            normal, grip = get(contact.normal), get(earlier[at].next_grip)
            grip = along(grip, -dot(grip, normal), normal)
            contact.pressure = earlier[at].next_pressure
            put(contact.grip, grip)
            apply(contact, bodies[contact.a], bodies[contact.b], along(grip, contact.pressure, normal))


@inline
def _approach(contact: Any, a: Any, b: Any) -> float:
    """The speed at which the gap was closing when the step began."""
    return dot(minus(minus(get(a.kick), get(b.kick)), get(contact.arrival)), get(contact.normal))


@inline
def _gap_after(contact: Any, a: Any, b: Any, seconds: float) -> float:
    of_a = plus(get(a.moving), cross(get(a.turning), get(contact.arm_a)))
    of_b = plus(get(b.moving), cross(get(b.turning), get(contact.arm_b)))
    return float(contact.gap + seconds * dot(minus(of_a, of_b), get(contact.normal)))


@inline
def _closes(contact: Any, a: Any, b: Any, seconds: float) -> bool:
    return bool(contact.pressure > 0.0 or _gap_after(contact, a, b, seconds) <= contact.slop)


@device
def _bounce(bodies: Any, contacts: Any, seconds: float, fall: float) -> None:
    for contact in contacts:
        a, b = bodies[contact.a], bodies[contact.b]
        speed, closes = _approach(contact, a, b), _closes(contact, a, b, seconds)
        contact.target, contact.seen = 0.0 if closes else -math.inf, 1
        if closes and speed > _SLOWEST_BOUNCE * fall:
            pull = dot(minus(get(b.kick), get(a.kick)), get(contact.normal)) / seconds
            square = speed * speed + 2.0 * pull * larger(contact.gap, 0.0)  # After falling through the gap.
            contact.target, contact.seen = contact.restitution * math.sqrt(larger(square, 0.0)), 0
            contact.has_acted = True
            a.is_struck, b.is_struck = a.inverse_mass > 0.0, b.inverse_mass > 0.0
    relax(bodies, contacts, True)

    join_islands(bodies, contacts)
    for body in bodies:
        bodies[body.island].is_struck |= body.is_struck
    for number in range(len(bodies)):
        if bodies[number].island == number and bodies[number].is_struck:
            _keep_from_gaining(bodies, contacts, number)


@inline
def _keep_from_gaining(bodies: Any, contacts: Any, island: int) -> None:
    """With friction, or unequal restitutions, a bounce can make energy. Weaken an island's impulses until it does not.

    The energy that they add is a quadratic in the share of them that is kept.
    """
    constant, linear, quadratic = 0.0, 0.0, 0.0
    for body in bodies:
        if body.island == island and body.is_pressed:
            lag = minus(along(get(body.free_velocity), -0.5, get(body.kick)), get(body.moving))
            constant += dot(get(body.kick), lag) / body.inverse_mass
    for contact in contacts:
        a, b = bodies[contact.a], bodies[contact.b]
        if contact.has_acted and island in (a.island, b.island):
            impulse = along(get(contact.grip), contact.pressure, get(contact.normal))
            linear += dot(impulse, get(contact.arrival))
            quadratic += 0.5 * dot(impulse, minus(relative_velocity(contact, a, b), get(contact.arrival)))
            contact.next_pressure = 0.0  # A blow is no guess for the next step.
    if quadratic > 0.0 and constant + linear + quadratic > 0.0:
        root = math.sqrt(larger(linear * linear - 4.0 * quadratic * constant, 0.0))
        share = smaller(larger((root - linear) / (2.0 * quadratic), 0.0), 1.0)
        for body in bodies:
            if body.island == island:
                velocity, spin = get(body.free_velocity), get(body.free_spin)
                put(body.velocity, along(velocity, share, minus(get(body.velocity), velocity)))
                put(body.spin, along(spin, share, minus(get(body.spin), spin)))


@device
def _part(bodies: Any, contacts: Any, seconds: float, share: float) -> None:
    for contact in contacts:
        gap = _gap_after(contact, bodies[contact.a], bodies[contact.b], seconds)
        contact.target, contact.seen = -larger(gap, 0.0) / seconds, 1
        if contact.gap < -contact.slop and gap < -contact.slop:
            contact.target, contact.seen = share * (-larger(gap, contact.gap) - 0.5 * contact.slop) / seconds, 0
            contact.enough += _MATTERS * contact.normal_mass * contact.target
        contact.pressure, contact.friction = 0.0, 0.0
        put(contact.grip, ZERO)
    for body in bodies:
        put(body.free_velocity, get(body.velocity))  # No longer needed, so they keep the true ones meanwhile.
        put(body.free_spin, get(body.spin))
        put(body.velocity, ZERO)
        put(body.spin, ZERO)
    relax(bodies, contacts, False)  # There may be no room for them to part.
    for body in bodies:
        if not (is_zero(get(body.velocity)) and is_zero(get(body.spin))):
            put(body.moving, plus(get(body.moving), get(body.velocity)))
            put(body.turning, plus(get(body.turning), get(body.spin)))
        put(body.velocity, get(body.free_velocity))
        put(body.spin, get(body.free_spin))
