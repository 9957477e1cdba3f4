"""A *step* leads from a frame to the next. Sequences, `World.step` and environments all take it here.

They differ only in where the new frame's words come from, and in which variables are set in it, its *targets*.
"""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import rng
from ..portable import Floats
from ..spec.interventions import Change
from ..spec.mechanisms import Formula
from ..tracing import Program
from .attempts import first_passing
from .keeping import Kept
from .making_room import overlaps
from .mechanisms import Rows
from .model import Mask, State
from .regime import Regime
from .settings import Setting
from .sight import HIDDEN, areas_in, asks_to_show, brought_into_sight
from .time import previous_columns, static_variables

_ATTEMPTS_TO_SHOW, _ROUNDS_TO_PART = 32, 32


class Stepper:
    """Takes steps under a regime. Each comes with an array of `orders`, a line for each row, which a subclass reads."""

    def __init__(
        self,
        regime: Regime,
        patience: int,
        changes: Sequence[Change],
        given: Sequence[str],
        may_be_set: Collection[str],
    ) -> None:
        """A target is set by one of the `changes`, or else is `given`, and takes the value in its column of the orders.

        `may_be_set` has the variables that can have been set in the frame before. A static one then stays so.
        """
        self.regime, self._patience, self._changes, self._given = regime, patience, changes, given
        scene = self._scene = regime.scene.later
        self._static = np.append(static_variables(scene), False)
        self._carried = [name for name in scene.variables if name in may_be_set and self._static[scene.column[name]]]
        coordinates = scene.placement.coordinates if scene.placement else {}
        drawn = [c.name for c in changes if c.name in coordinates and not isinstance(c.mechanism, Formula)]
        self._drawn_coordinates = np.isin(scene.names("factors"), drawn)
        attributes = [name for name in scene.variables if name not in (*coordinates, *scene.names("noise"))]
        self._is_attribute = np.append(np.isin(list(scene.variables), attributes), False)
        self._order, self._program, self._parting = self._order_of_step(), Program(), Program()

    def words(self, before: State, counters: Rows) -> rng.Words:
        """Fresh words for every stream."""
        raise NotImplementedError

    def targets(self, before: State, orders: NDArray[Any]) -> Mask:
        """Which variables are set. It has a column for each factor at least."""
        raise NotImplementedError

    def next_frames(self, before: State, view: int, orders: NDArray[Any]) -> tuple[State, Mask]:
        """Each row's first attempt at a step that passes, and the rows that have one.

        A step that hides an object is drawn again a few times, and then stands.
        """
        if not asks_to_show(self._scene):
            return self._first_allowed(before, view, orders)
        areas = areas_in(self._scene, before)
        least = np.select([areas >= 1.0, areas >= HIDDEN], [1.0, HIDDEN], 0.0)

        def attempt(some: Rows, attempts: Rows) -> tuple[Sequence[State], Mask]:
            state, passed = self._attempt(before.take(some), rng.counter(view, attempts), orders[some])
            asked = np.minimum(least[:, some], np.where(attempts < _ATTEMPTS_TO_SHOW // 2, 1.0, HIDDEN))
            passed[passed] = (areas_in(self._scene, state.take(passed)) >= asked[:, passed]).all(axis=0)
            return [state], passed

        (state,), found = first_passing(len(before.rows), attempt, _ATTEMPTS_TO_SHOW, are_dear=True)
        if len(left := np.flatnonzero(~found)):
            again, found[left] = self._first_allowed(before.take(left), view, orders[left])
            state.put(left, again)
        return state, found

    def _first_allowed(self, before: State, view: int, orders: NDArray[Any]) -> tuple[State, Mask]:
        if not self.regime.lasting:
            return self._attempt(before, np.full(len(before.rows), rng.counter(view, 0)), orders)

        def attempt(some: Rows, attempts: Rows) -> tuple[Sequence[State], Mask]:
            state, passed = self._attempt(before.take(some), rng.counter(view, attempts), orders[some])
            return [state], passed

        (state,), found = first_passing(len(before.rows), attempt, self._patience)
        return state, found

    def _attempt(self, before: State, counters: Rows, orders: NDArray[Any]) -> tuple[State, Mask]:
        values, words, is_set, passed = self._program(self._next, *before, counters, orders)
        return State(before.rows, values, words, is_set), passed

    def _order_of_step(self) -> tuple[str, ...]:
        """Order the variables of a step. A target keeps its own parents in the steps that leave it alone."""
        model = self.regime.later_model
        read = {c.name: {p: at for p, at in c.mechanism.parents.items() if p != c.name} for c in self._changes}
        return model.order_of({name: parents | read.get(name, {}) for name, parents in model.parents.items()})

    def _next(self, *arrays: Any) -> tuple[Floats, rng.Words, Mask, Mask]:
        before, (counters, orders) = State(*arrays[:4]), arrays[4:]
        fresh, targets = self.words(before, counters), self.targets(before, orders)
        if asks_to_show(self._scene):  # The first attempts share their counts and attributes, so those are not skewed.
            attempts = counters % rng.counter(1, 0)
            first = self.words(before, counters - attempts)
            np.copyto(fresh, first, where=self._is_attribute & (attempts < _ATTEMPTS_TO_SHOW // 2)[:, None])
        if self._drawn_coordinates.any():
            self._part_set_positions(before, targets, orders, fresh)
        state = self._frame(Kept(before), targets, orders, fresh)
        if asks_to_show(self._scene):
            state = brought_into_sight(self.regime.later_model, before, state, previous_columns(self._scene, before))
        return state.values, state.words, state.is_set, self.regime.meets(self.regime.lasting, state)

    def _frame(self, kept: Kept, targets: Mask, orders: NDArray[Any], fresh: rng.Words) -> State:
        before, column = kept.before, self._scene.column
        settings = {
            name: [Setting(before.is_set[:, column[name]], before.values[:, column[name]])] for name in self._carried
        }
        for change in self._changes:
            source = change, rng.mix(fresh[:, column[change.name]])
            settings.setdefault(change.name, []).append(Setting(targets[:, column[change.name]], source))
        for place, name in enumerate(self._given):
            settings.setdefault(name, []).append(Setting(targets[:, column[name]], orders[:, place]))
        words, previous = np.where(self._static, before.words, fresh), previous_columns(self._scene, before)
        model = self.regime.later_model
        return model.propagate(before.rows, words, settings, order=self._order, previous=previous, layout=kept)

    def _part_set_positions(self, before: State, targets: Mask, orders: NDArray[Any], fresh: rng.Words) -> None:
        """Draw again, in `fresh`, the coordinates that a step sets on top of another object whose position is set.

        Drawing the whole step again would favour its other targets' small counts and sizes, and might never succeed.
        """
        assert self._scene.placement is not None
        places = [self._scene.column[name] for name in self._scene.placement.coordinates]
        waiting = np.flatnonzero(self._drawn(targets).any(axis=1))
        for _ in range(_ROUNDS_TO_PART):
            if not len(waiting):
                break
            own = *before.take(waiting), targets[waiting], orders[waiting], fresh[waiting]
            (again,) = self._parting(self._on_top, *own)
            fresh[waiting[:, None], places] = np.where(again, rng.mix(~own[-1][:, places]), own[-1][:, places])
            waiting = waiting[again.any(axis=1)]

    def _on_top(self, *arrays: Any) -> tuple[Mask]:
        """The coordinates, (n, coordinates), that have to be drawn again."""
        before, (targets, orders, fresh) = State(*arrays[:4]), arrays[4:]
        state = self._frame(Kept(before, settles=False), targets, orders, fresh)
        objects = self.regime.later_model.objects(state)
        (radii, present), is_drawn = objects.sizes, objects.coordinates_of(self._drawn(targets))
        is_fixed = objects.coordinates_of(state.is_set | self.regime.targets).all(axis=1)
        overlap = overlaps(objects.coordinates_of(state.values), radii, present & is_fixed, objects.placement.gap)
        # Of two that were both drawn, the one that is listed first stays.
        may_stay = ~is_drawn.any(axis=1) | np.tri(len(radii), dtype=bool)[..., None]
        again = is_drawn & (overlap & may_stay).any(axis=1)[:, None]
        return (again.reshape(-1, len(fresh)).T,)

    def _drawn(self, targets: Mask) -> Mask:
        return targets[:, : len(self._drawn_coordinates)] & self._drawn_coordinates
