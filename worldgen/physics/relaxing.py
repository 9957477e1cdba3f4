"""Find the impulses that meet the contacts' targets, by projected Gauss-Seidel.

That is slow where a light body bears a heavy one. So an *island*, of bodies that have pushed each other, goes on by
conjugate gradients (Silcowitz-Hansen, Niebe and Erleben 2010) if it does not settle soon.
"""

import math
from typing import Any

import numpy as np

from ..compiling import device, inline
from .vectors import ZERO, Vector, along, cross, dot, get, get_matrix, is_zero, larger, minus, plus, put, scaled, times

_PLAIN_PASSES = 16
_CRUSHING_PASSES = 24  # A driven body may crush another against a wall, and then there is no solution to find.
_PASSES = 1024
_NEVER = 1 << 62
_ROUNDING = 1e-9  # A change by this share of an impulse never counts.


@inline
def relative_velocity(contact: Any, a: Any, b: Any) -> Vector:
    of_a = plus(get(a.velocity), cross(get(a.spin), get(contact.arm_a)))
    return minus(of_a, plus(get(b.velocity), cross(get(b.spin), get(contact.arm_b))))


@inline
def _push(body: Any, arm: Vector, impulse: Vector) -> None:
    if body.inverse_mass > 0.0:
        put(body.velocity, along(get(body.velocity), body.inverse_mass, impulse))
        put(body.spin, plus(get(body.spin), times(get_matrix(body.response), cross(arm, impulse))))


@inline
def apply(contact: Any, a: Any, b: Any, impulse: Vector) -> None:
    contact.has_acted = True
    _push(a, get(contact.arm_a), impulse)
    _push(b, get(contact.arm_b), scaled(impulse, -1.0))


@device
def relax(bodies: Any, contacts: Any, may_hasten: bool) -> None:
    """Each pass skips the contacts whose bodies have not changed. Those that were `seen` at 0 are due at the start."""
    for body in bodies:
        body.changed, body.residual = 0, 0.0
    clock = 1
    for number in range(1, _PASSES + 1):
        start, is_settled = clock, True
        for contact in contacts:
            a, b = bodies[np.uintp(contact.a)], bodies[np.uintp(contact.b)]
            if contact.seen <= a.changed or contact.seen <= b.changed:
                contact.seen = clock = clock + 1
                if _relax_one(contact, a, b):
                    is_settled = False
                    a.changed = clock if a.inverse_mass > 0.0 else 0
                    b.changed = clock if b.inverse_mass > 0.0 else 0
        if is_settled or (number == 2 * _PLAIN_PASSES and not may_hasten):
            break
        if number >= _CRUSHING_PASSES if may_hasten else number == _PLAIN_PASSES:
            _let_drives_yield(bodies, contacts, may_hasten)
        if may_hasten and _PLAIN_PASSES <= number < _PASSES - _PLAIN_PASSES:
            _hasten(bodies, contacts, start, clock)


@inline
def _relax_one(contact: Any, a: Any, b: Any) -> bool:
    """Say whether its impulse changed enough to count."""
    normal, velocity = get(contact.normal), relative_velocity(contact, a, b)
    pressure = larger(contact.pressure + contact.normal_mass * (contact.target - dot(velocity, normal)), 0.0)
    if pressure == 0.0 and contact.pressure == 0.0 and dot(get(contact.grip), get(contact.grip)) == 0.0:
        put(contact.change, ZERO)
        return False
    impulse = scaled(normal, pressure - contact.pressure)
    if contact.friction > 0.0:
        velocity = along(velocity, pressure - contact.pressure, get(contact.yielding))
        sliding = along(velocity, -dot(velocity, normal), normal)
        grip, most = along(get(contact.grip), -contact.tangent_mass, sliding), contact.friction * pressure
        if dot(grip, grip) > most * most:
            grip = scaled(grip, most / math.sqrt(dot(grip, grip)))
        impulse = plus(impulse, minus(grip, get(contact.grip)))
        put(contact.grip, grip)
    contact.pressure = pressure
    put(contact.change, impulse)
    apply(contact, a, b, impulse)
    enough = contact.enough + _ROUNDING * pressure
    return bool(dot(impulse, impulse) > enough * enough)


@device
def join_islands(bodies: Any, contacts: Any) -> None:
    """Give each body the number of the first in its island. One that nothing pushes is alone."""
    for number in range(len(bodies)):
        bodies[number].island = number
    for contact in contacts:
        a, b = bodies[contact.a], bodies[contact.b]
        if contact.has_acted and a.island != b.island and a.inverse_mass > 0.0 and b.inverse_mass > 0.0:
            first, second = min(a.island, b.island), max(a.island, b.island)
            for body in bodies:
                body.island = first if body.island == second else body.island


@inline
def _head_of(contact: Any, bodies: Any) -> Any:
    """The first body of its island, whose record holds the island's sums."""
    return bodies[bodies[contact.a if bodies[contact.a].inverse_mass > 0.0 else contact.b].island]


@inline
def _may_be_crushed(head: Any) -> bool:
    return bool(head.is_driven_on and head.is_between)


@inline
def _holder_of(contact: Any, bodies: Any) -> int:
    """Which of its bodies nothing pushes, or -1."""
    holder = contact.a if bodies[contact.a].inverse_mass == 0.0 else contact.b
    return int(holder if bodies[holder].inverse_mass == 0.0 else -1)


@device
def _let_drives_yield(bodies: Any, contacts: Any, only_crushing: bool) -> None:
    """Leave driven bodies' impulses as they are, so that floor and walls hold, and the driven body sinks in instead."""
    for contact in contacts:
        holder = _holder_of(contact, bodies)
        if 0 <= holder < len(bodies) - 1 and (not only_crushing or _may_be_crushed(_head_of(contact, bodies))):
            contact.seen = _NEVER
            put(contact.change, ZERO)
            put(contact.heading, ZERO)


@device
def _hasten(bodies: Any, contacts: Any, start: int, clock: int) -> None:
    """Carry each unsettled island's impulses on in the direction that they were going. The pass began at `start`."""
    join_islands(bodies, contacts)
    for body in bodies:
        body.last_residual, body.residual, body.holder = body.residual, 0.0, -1
        body.is_unsettled = body.is_between = body.is_driven_on = False
    for body in bodies:
        bodies[body.island].is_unsettled |= body.changed > start
    for contact in contacts:
        if contact.seen <= start:
            put(contact.change, ZERO)
        if contact.has_acted:
            head = _head_of(contact, bodies)
            head.residual += dot(get(contact.change), get(contact.change)) / contact.normal_mass
            holder = _holder_of(contact, bodies)
            if holder >= 0 and contact.seen != _NEVER:
                head.is_between |= head.holder >= 0 and head.holder != holder
                head.is_driven_on |= not (is_zero(get(bodies[holder].velocity)) and is_zero(get(bodies[holder].spin)))
                head.holder = holder

    for contact in contacts:
        head, heading = _head_of(contact, bodies), ZERO
        is_gaining = head.is_unsettled and not _may_be_crushed(head) and head.residual < head.last_residual
        if is_gaining and contact.pressure > 0.0:
            normal, heading = get(contact.normal), scaled(get(contact.heading), head.residual / head.last_residual)
            contact.pressure += dot(heading, normal)
            if contact.friction > 0.0:
                put(contact.grip, plus(get(contact.grip), along(heading, -dot(heading, normal), normal)))
            apply(contact, bodies[contact.a], bodies[contact.b], heading)
        put(contact.heading, plus(heading, get(contact.change)))
    for body in bodies:
        if bodies[body.island].is_unsettled:
            body.changed = clock
