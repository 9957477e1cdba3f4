"""Rows that the solver cannot step truly. Each error names the row, and points at the body or variable in the spec."""

import math
import operator
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np

from ...errors import SpecError
from ...portable import Floats
from ...spec.expressions import constant
from ...spec.operations import Expression
from ...spec.physics import keys
from ...spec.physics.section import Physics
from ...spec.scene import Scene
from ..mechanisms import Rows

# How far a body may go in one step, in its own least sides or in radians. Collisions need room beyond the first limit.
AT_THE_START, LATER = 2.0, 200.0
_MASS_RATIO = 1e6
_LEAST_INERTIA = 1e-3  # As a share of mass times size squared. A ball has 0.1.
_DEEPEST = 0.02  # The overlap that a first frame may have, as a share of the smaller body's least side.


def check_motion(physics: Physics, rows: Rows, state: Floats, bodies: Floats, most_a_step: float) -> None:
    """Refuse speeds that the steps cannot follow, and places and rotations that mean nothing."""
    step, present, axes = physics.seconds / physics.steps, _column(bodies, "present") != 0.0, 3 - physics.is_flat
    squares = state * state
    velocity, spin = (
        (squares[..., 3:5], squares[..., 5:]) if physics.is_flat else (squares[..., 7:10], squares[..., 10:])
    )
    fastest = most_a_step * _least_sides(physics, bodies) / step
    tests: list[tuple[Floats, float, Floats | float, str]] = [
        (velocity, 0.0, fastest, "a speed of {:g}, and {} 'steps' can follow at most {:g} at its size"),
        (spin, 0.0, most_a_step / step, "a spin of {:g} radians a second, and {} 'steps' can follow {:g}"),
        (squares[..., :axes], 0.0, keys.FARTHEST, "a distance of {0:g} from the origin, and the limit is {2:g}"),
    ]
    if not physics.is_flat:
        tests.append((squares[..., 3:7], 1e-6, np.inf, "a quaternion of length {0:g}, which is no rotation"))
    for parts, least, most, problem in tests:
        total = parts @ np.ones(parts.shape[2])
        if (wrong := ((total < least * least) | (total > most * most)) & present).any():
            row, number = np.argwhere(wrong)[0]
            size, limit = np.sqrt(total[row, number]), np.broadcast_to(most, wrong.shape)[row, number]
            body = physics.bodies[number]
            raise SpecError(
                f"in row {rows[row]}, {body.name} has {problem.format(size, physics.steps, limit)}", body.location
            )


def check_masses(
    physics: Physics, bodies: Sequence[Mapping[str, Any]], columns: Mapping[str, Floats], rows: Rows
) -> None:
    """Refuse masses, moments and centres that would let a body sink through things. This can be traced.

    `bodies` has each one's properties. A mass is judged by the body's box, which is near enough.
    """
    axes, found = 3 - physics.is_flat, []
    for body, own in zip(physics.bodies, bodies, strict=True):
        if body.kind != "dynamic":
            continue
        scales, is_absent = [own[f"scale_{axis}"] for axis in "xyz"[:axes]], np.equal(own["present"], 0.0)
        volume = sum(math.prod(part.size[:axes]) for part in body.parts) or 1.0
        mass = own["mass"] if "mass" in own else own.get("density", 1.0) * volume * reduce(operator.mul, scales)
        reach = max((math.hypot(*part.position) + max(part.size) for part in body.parts), default=1.0)
        size = reach * reduce(np.maximum, scales)
        if inertia := body.properties.get("inertia"):
            is_enough = own["inertia"] >= _LEAST_INERTIA * mass * size * size
            inertia.require(is_enough | is_absent, "this is far too small for the body's mass and size", columns, rows)
        for key in filter(own.__contains__, ("centre_x", "centre_y", "centre_z")):
            is_near = np.abs(own[key]) <= size
            body.properties[key].require(is_near | is_absent, "this lies far outside the body", columns, rows)
        found.append((body, np.where(is_absent, 0.0, mass), is_absent))
    heaviest = reduce(np.maximum, [mass for _, mass, _ in found], np.zeros(1))
    for body, mass, is_absent in found:
        place = body.properties.get("mass") or body.properties.get("density") or Expression(constant(0), body.location)
        problem = f"another body is over {_MASS_RATIO:,.0f} times as heavy as {body.name}"
        place.require((mass * _MASS_RATIO >= heaviest) | is_absent, problem, columns, rows)


def check_apart(physics: Physics, rows: Rows, depths: Floats, bodies: Floats) -> None:
    sides = _least_sides(physics, bodies)
    others = np.pad(sides, [(0, 0), (0, 2)], constant_values=np.inf)
    if (wrong := depths > _DEEPEST * np.minimum(sides[:, :, None], others[:, None])).any():
        row, one, other = np.argwhere(wrong)[0]
        names = [*(body.name for body in physics.bodies), "the floor", "the walls"]
        raise SpecError(
            f"in row {rows[row]}, {names[one]} overlaps {names[other]} by {depths[row, one, other]:.3g} at the start."
            " Start them apart, as 'placement' does for bodies, or let physics part them with 'overlap: allow'",
            physics.bodies[one].location,
        )


def check_ranges(scene: Scene, names: Sequence[str], rows: Rows, found: Floats) -> None:
    """Refuse a value that is not finite, or beyond its variable's range. Clipping it would build a hidden wall."""
    for name, values in zip(names, found.T, strict=True):
        variable = scene.variables[name]
        if not (is_finite := np.isfinite(values)).all():
            raise variable.name_node.error(
                f"physics gives {name} no finite value in row {rows[is_finite.argmin()]}; bring the masses and speeds"
                " nearer to each other, or give more 'steps'"
            )
        if (is_beyond := (values < variable.domain.low) | (values > variable.domain.high)).any():
            row = is_beyond.argmax()
            raise variable.domain_node.error(
                f"physics takes {name} to {values[row]:g} in row {rows[row]}, which is beyond its range. Widen that, as"
                " to [-inf, inf], and give the starting value with 'is'"
            )


def _least_sides(physics: Physics, bodies: Floats) -> Floats:
    """Each body's least side in each row. Of a group, that of its thinnest part."""
    axes = 3 - physics.is_flat
    own = [min((min(part.size[:axes]) for part in body.parts), default=1.0) for body in physics.bodies]
    sides: Floats = np.minimum.reduce([_column(bodies, f"scale_{axis}") for axis in "xyz"[:axes]]) * own
    return sides


def _column(bodies: Floats, name: str) -> Floats:
    from ...physics import BODY

    return bodies[..., list(BODY).index(name)]
