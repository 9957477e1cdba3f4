"""The solver's tables of properties and shapes, from a scene's expressions."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from ... import portable
from ...portable import Floats
from ...spec.operations import Expression
from ...spec.physics import keys
from ...spec.physics.section import Body, Physics
from ...spec.physics.shapes import Part
from ..mechanisms import Rows
from .refusals import check_masses

if TYPE_CHECKING:
    from ...physics import Shapes

Columns = Mapping[str, Floats]


class Tables:
    """Each named shape has a place among the solver's `shapes`, and after those each group has."""

    def __init__(self, physics: Physics) -> None:
        self._physics = physics
        self._named = list(dict.fromkeys(name for body in physics.bodies for name in body.shapes))
        self._groups = [body for body in physics.bodies if body.parts]

    @cached_property
    def shapes(self) -> "Shapes":
        from ... import physics as solver

        def solid(name: str) -> Any:
            return self._physics.meshes[name] if name in self._physics.meshes else keys.SOLIDS[name]

        def part(own: Part) -> solver.Part:
            return solver.Part(solid(own.shape), own.size, own.position, _quaternion(own.degrees))

        plain = [[solver.Part(solid(name))] for name in self._named]
        groups = [list(map(part, body.parts)) for body in self._groups]
        return solver.Shapes(plain + groups, flat=self._physics.is_flat)

    def properties(self, columns: Columns, rows: Rows, like: Floats) -> tuple[Floats, Floats]:
        """The columns of all bodies side by side, and those of the space. This can be traced."""
        from ...physics import BODY, SPACE

        space = _evaluated(self._physics.space, keys.SPACE, columns, rows, None)
        space["gravity_z"] = -space.pop("gravity", np.array([keys.SPACE["gravity"].default]))
        space["soft"] = np.array([float(self._physics.is_soft)])
        for axis in "xy":
            if {low := f"walls_{axis}_min", high := f"walls_{axis}_max"} <= space.keys():
                self._physics.space[high].require(space[low] < space[high], f"this is not above {low}", columns, rows)
        bodies = [self._of_body(body, columns, rows) for body in self._physics.bodies]
        check_masses(self._physics, bodies, columns, rows)
        lines = [own.get(key, default) for own in bodies for key, default in BODY.items()]
        return _table(lines, like), _table([space.get(key, default) for key, default in SPACE.items()], like)

    def _of_body(self, body: Body, columns: Columns, rows: Rows) -> dict[str, Any]:
        given, own = body.properties, dict[str, Any]()
        present = given["present"].evaluate(columns, rows) >= 0.5 if "present" in given else None
        own |= _evaluated(given, keys.KINDS[body.kind], columns, rows, present)
        own["present"] = 1.0 if present is None else np.where(present, 1.0, 0.0)
        own["driven"] = float(body.kind == "driven")
        if body.parts:
            own["shape"] = float(len(self._named) + self._groups.index(body))
            return own | dict.fromkeys(("scale_x", "scale_y", "scale_z"), own.get("scale", 1.0))

        positions = given["shape"].evaluate(columns, rows)

        def by_shape(values: list[float]) -> Any:
            return sum(np.where(positions == float(at), value, 0.0) for at, value in enumerate(values))

        own["shape"] = by_shape([float(self._named.index(name)) for name in body.shapes])
        scale = own.get("scale", 1.0)
        if "width" in own:
            has_height = by_shape([float(name in ("ellipse", "rectangle")) for name in body.shapes]) == 1.0
            sides = (
                scale * own["width"],
                scale * np.where(has_height, own.get("height", own["width"]), own["width"]),
                1.0,
            )
        else:
            sides = scale * own.get("scale_x", 1.0), scale * own.get("scale_y", 1.0), scale * own.get("scale_z", 1.0)
        for key in filter(given.__contains__, ("scale_x", "scale_y", "scale_z", "height")):
            solids = [None if name in self._physics.meshes else keys.SOLIDS[name] for name in body.shapes]
            round_axes = by_shape([{"cylinder": 2.0, "sphere": 3.0}.get(str(solid), 0.0) for solid in solids])
            is_round = ((round_axes < 2.0) | (sides[0] == sides[1])) & ((round_axes < 3.0) | (sides[0] == sides[2]))
            problem = "a sphere, cylinder or ellipse has to be round to collide, and this one is not"
            given[key].require(is_round if present is None else is_round | ~present, problem, columns, rows)
        if "stiffness" in own or "drag" in own:
            step = self._physics.seconds / self._physics.steps
            is_stable = own.get("stiffness", 0.0) * step * step + 2 * own.get("drag", 0.0) * step < 4.0
            problem = "this drive needs more 'steps' (stiffness * step ** 2 + 2 * drag * step must be under 4)"
            (given.get("stiffness") or given["drag"]).require(is_stable, problem, columns, rows)
        return own | dict(zip(("scale_x", "scale_y", "scale_z"), sides, strict=True))


def _evaluated(
    given: Mapping[str, Expression], bounds: Mapping[str, keys.Bounded], columns: Columns, rows: Rows, present: Any
) -> dict[str, Floats]:
    """The numbers among these properties. They have to be within their bounds where the body is `present`."""
    found = {}
    for key in filter(bounds.__contains__, given):
        found[key] = values = given[key].evaluate(columns, rows)
        _, low, high = bounds[key]
        is_within = (values >= low) & (values <= high)
        problem = f"{key} must be from {low:g} to {high:g}, and is not"
        given[key].require(is_within if present is None else is_within | ~present, problem, columns, rows)
    return found


def _table(lines: list[Any], like: Floats) -> Floats:
    table = np.empty((len(like), len(lines)), like=like)
    for place, line in enumerate(lines):
        table[:, place] = line
    return table


def _quaternion(degrees: tuple[float, float, float]) -> tuple[float, float, float, float]:
    """Turns about the fixed x, y and z axes, in that order."""
    halves = np.array(degrees) * (math.pi / 360)
    (cx, cy, cz), (sx, sy, sz) = portable.cos(halves).tolist(), portable.sin(halves).tolist()
    return (
        cx * cy * cz + sx * sy * sz,
        sx * cy * cz - cx * sy * sz,
        cx * sy * cz + sx * cy * sz,
        cx * cy * sz - sx * sy * cz,
    )
