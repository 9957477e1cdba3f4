"""One frame of a scene's physics, for a batch of rows."""

import math
from collections.abc import Collection, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ...portable import Floats
from ...spec.physics import keys
from ...spec.scene import Scene, variable_in
from ...spec.syntax import previous
from ...tracing import Program
from ..mechanisms import Rows
from . import refusals
from .tables import Tables


class Mover:
    """The solver's *state* has the shape (rows, bodies, numbers), with angles in radians."""

    def __init__(self, scene: Scene) -> None:
        assert scene.physics is not None
        self._scene, self._physics = scene, scene.physics
        self.may_overlap = scene.physics.may_overlap
        self._tables, self._program = Tables(scene.physics), Program()
        fields, bodies = keys.FLAT_STATE if scene.physics.is_flat else keys.STATE, scene.physics.bodies
        self._at_rest = np.array([[float(field == "quaternion_w") for field in fields]] * len(bodies))
        # The places of the variables in a row of the solver's state, and in one of its contacts.
        self._cells = {
            name: number * len(fields) + fields.index(field)
            for number, body in enumerate(bodies)
            for field, name in body.state.items()
        }
        self._pairs = {name: one * (len(bodies) + 2) + other for name, (one, other) in scene.physics.contacts.items()}
        self._earlier = [name for name in scene.physics.reads if name not in scene.variables]
        self._needed = [*map(previous, self._cells), *self._earlier]
        domains = [scene.variables[name].domain for name in self._cells]
        self._units = np.array([2 * math.pi / own.period if own.period else 1.0 for own in domains])
        self._ends = np.array([(own.low, own.high) for own in domains]).T
        self._angles = np.flatnonzero([bool(own.period) for own in domains])
        self._state_cells, self._pair_cells = (np.array([*own.values()], np.intp) for own in (self._cells, self._pairs))
        self.columns = np.array([scene.column[name] for name in (*self._cells, *self._pairs)])

    def among(self, names: Collection[str]) -> Rows:
        """The places in `columns` of these variables."""
        return np.flatnonzero([name in names for name in (*self._cells, *self._pairs)])

    def move(self, rows: Rows, values: Floats, before: Mapping[str, Floats], moved: Rows) -> None:
        """Fill in the `moved` places of `columns`, from the columns prev(x) and the properties that `values` has."""
        from ...physics import advance

        if not len(rows):
            return
        known = np.concatenate([before[name] for name in self._needed]).reshape(-1, len(rows)).T
        numbers = known[:, : len(self._cells)]
        state, bodies, space = self._inputs(rows, values, numbers, known[:, len(self._cells) :])
        refusals.check_motion(self._physics, rows, state, bodies, refusals.LATER)
        after, touched = advance(self._tables.shapes, state, bodies, space, self._physics.seconds, self._physics.steps)
        found = self._as_variables(
            numbers, *(own.reshape(len(rows), -1)[:, self._state_cells] for own in (state, after))
        )
        results = np.concatenate([found, touched.reshape(len(rows), -1)[:, self._pair_cells]], axis=1)
        is_inside = (found >= self._ends[0]) & (found <= self._ends[1]) & np.isfinite(found)
        if not is_inside.all():
            kept = moved[moved < len(self._cells)]
            refusals.check_ranges(self._scene, [[*self._cells][at] for at in kept], rows, found[:, kept])
        values[:, self.columns[moved]] = results[:, moved]

    def check_start(self, rows: Rows, values: Floats) -> None:
        """Refuse a first frame in which things overlap or race. It stands in for the frame before it too."""
        from ...physics import overlaps

        if not len(rows):
            return
        earlier = values[:, [self._scene.column[variable_in(name)] for name in self._earlier]]
        state, bodies, space = self._inputs(rows, values, values[:, self.columns[: len(self._cells)]], earlier)
        refusals.check_motion(self._physics, rows, state, bodies, refusals.AT_THE_START)
        if not self.may_overlap:
            refusals.check_apart(self._physics, rows, overlaps(self._tables.shapes, state, bodies, space), bodies)

    def have_touched(self, values: Floats) -> NDArray[np.bool_]:
        """Mark the rows with any contact, which so are no first frames."""
        return np.asarray(values[:, self.columns[len(self._cells) :]].any(axis=1))

    def _inputs(self, rows: Rows, values: Floats, numbers: Floats, earlier: Floats) -> tuple[Floats, Floats, Floats]:
        """The solver's state, bodies and space."""
        state = np.tile(self._at_rest.ravel(), (len(rows), 1))
        state[:, self._state_cells] = numbers * self._units
        bodies, space = map(np.ascontiguousarray, self._program(self._properties, rows, values, earlier))
        shape = len(rows), len(self._at_rest), -1
        return state.reshape(shape), bodies.reshape(shape), space

    def _properties(self, rows: Rows, values: Floats, earlier: Floats) -> Sequence[Floats]:
        columns = dict(zip(self._scene.variables, values.T, strict=True))
        return self._tables.properties(columns | dict(zip(self._earlier, earlier.T, strict=True)), rows, values)

    def _as_variables(self, numbers: Floats, before: Floats, after: Floats) -> Floats:
        """Bring the solver's angles into their variables' units and ranges. An unchanged one keeps its bits."""
        if len(at := self._angles):
            low, high = self._ends[:, at]
            turned = low + (after[:, at] / self._units[at] - low) % (high - low)
            after[:, at] = np.where(
                after[:, at] == before[:, at], numbers[:, at], np.where(turned >= high, low, turned)
            )
        return after
