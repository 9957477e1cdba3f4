"""A *model* is a scene's graph after interventions. One pass over it, parents first, turns words into values.

A value is *set* if it comes from outside the model, as from a grid or a counterfactual. Every other value is a
function of its row's words and set values, which is what makes a counterfactual exact. After an edit, a placed
object's position is one of several that its words allow; see `keeping`.
"""

import itertools
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import rng
from ..columns import Some, fill_where, is_traced
from ..errors import Location
from ..portable import Floats
from ..spec.interventions import Change
from ..spec.mechanisms import Formula, Mechanism, Motion
from ..spec.placement import Placement
from ..spec.scene import Scene, ancestors_in_time, causal_order
from ..tracing import Program, Programs
from .coupled import draw_group
from .mechanisms import Rows, is_traceable, value_of
from .motion.mover import Mover
from .objects import Imposed, Layout, Objects, Searches
from .placement import afresh
from .settings import Link, Outside, Settings, needed_rows

RENDERER_STREAM = "<renderer>"  # No variable can have this name.

Mask: TypeAlias = NDArray[np.bool_]
_NOTHING: Mapping[str, Any] = MappingProxyType({})


class State(NamedTuple):
    """Everything about some rows but their pixels. The arrays have a column for each variable, factors first."""

    rows: Rows
    values: Floats
    words: rng.Words  # With a last column for the renderer.
    is_set: Mask

    @classmethod
    def empty(cls, scene: Scene, rows: Rows) -> "State":
        """Make a state for `put` to fill."""
        shape = len(rows), len(scene.variables)
        return cls(rows, np.empty(shape), np.empty((shape[0], shape[1] + 1), np.uint64), np.empty(shape, bool))

    def take(self, rows: Any) -> "State":
        return State(self.rows[rows], self.values[rows], self.words[rows], self.is_set[rows])

    def put(self, rows: Any, other: "State") -> None:
        self.values[rows], self.words[rows], self.is_set[rows] = other.values, other.words, other.is_set

    def columns(self, scene: Scene) -> dict[str, Floats]:
        return dict(zip(scene.variables, self.values.T, strict=True))


class _Stretch(NamedTuple):
    """Variables that follow each other in a pass."""

    names: tuple[str, ...]
    program: Program | None  # If they can be traced.
    changes: tuple[Change, ...]  # The settings'.
    moved: Rows | None = None  # For the step of physics, which has no names: its places in `Mover.columns`.
    only_places: bool = False  # Whether nothing but the layout may keep it from being traced.


def streams(scene: Scene, seed: int, salt: Mapping[str, Any]) -> rng.Streams:
    return rng.Streams(seed, salt, [*scene.variables, RENDERER_STREAM])


class Model:
    def __init__(self, scene: Scene, links: Mapping[str, Sequence[Link]], later_frame: bool = False) -> None:
        self.scene = scene
        self.links = links
        self._own: dict[str, Mechanism] = {}  # The scene's mechanisms that still count.
        self.parents: dict[str, dict[str, Location]] = {}
        self._placed: dict[str, Mechanism] = {}  # What proposes each coordinate, ball by ball.
        for name in scene.placement.coordinates if scene.placement else ():
            self._placed[name] = (later_frame and scene.variables[name].transition) or scene.variables[name].mechanism
        for name, variable in scene.variables.items():
            chain = [link.change for link in links.get(name, ())]
            if not chain or chain[0].builds_on_old:
                self._own[name] = (later_frame and variable.transition) or variable.mechanism
            self.parents[name] = _parents_after(self._own[name].parents if name in self._own else {}, chain)
        self._moved = {name: None for name, own in self._own.items() if isinstance(own, Motion)}
        self.mover = Mover(scene) if scene.physics and later_frame else None
        self.causes = dict(self.parents)  # What the mechanisms read. Placement adds to a position's `parents`.
        self.order = self.order_of(self.parents)
        self._place = {name: place for place, name in enumerate(self.order)}
        # As `parents`, but any position may push any other aside, and a redraw ties each to every radius.
        self.influences: dict[str, Collection[str]] = dict(self.parents)
        if scene.placement:
            read = (p for name, own in self._placed.items() for p in (*own.parents, *self.parents[name]))
            self.influences |= dict.fromkeys(self._placed, frozenset([*read, *scene.placement.reads, *self._placed]))
            self._add_parents_by(scene.placement)
        if scene.physics:
            self.influences |= {name: self.parents[name] | scene.physics.reads for name in self._moved}
        self._coupled = {name: group for group in scene.groups for name in group.names}
        self._searches = Searches(scene, self._placed, links)
        self._stretches: Programs[list[_Stretch]] = Programs()

    def _add_parents_by(self, placement: Placement) -> None:
        """Make each position depend on its own ball, and on the balls that are placed before it."""
        before: dict[str, Location] = {}
        for ball in sorted(placement.balls, key=lambda ball: self.links.keys().isdisjoint(ball.coordinates)):
            before |= ball.reads
            for name in filter(self.keeps_own_mechanism, ball.coordinates):
                self.parents[name] = self.parents[name] | before
            before |= dict.fromkeys(ball.coordinates, placement.location)

    def order_of(self, parents: Mapping[str, Mapping[str, Location]]) -> tuple[str, ...]:
        """Order the variables for other parents. A coordinate that is set may still have to be proposed first."""
        proposing = {name: {**own.parents, **parents[name]} for name, own in self._placed.items()}
        if self.scene.physics:
            parents = self.scene.physics.ordering(parents, self._moved)
        return causal_order({**parents, **proposing}, self.scene.placement)

    def objects(self, state: State, previous: Mapping[str, Floats] = _NOTHING) -> Objects:
        return Objects(self.scene, self._placed, self.links, self._searches, *state[:3], previous)

    def keeps_own_mechanism(self, name: str) -> bool:
        """Whether the scene's mechanism still has a say in the variable, if only beneath a shift."""
        return name in self._own

    def draws(self, name: str, interventions_only: bool = False) -> bool:
        """Whether the variable's value depends on its word."""
        mechanisms = [link.change.mechanism for link in self.links.get(name, ())]
        mechanisms += [self._own[name]] if name in self._own and not interventions_only else []
        return not all(isinstance(mechanism, Formula) for mechanism in mechanisms)

    def is_constant(self, name: str) -> bool:
        is_single = len(self.scene.variables[name].domain.levels) == 1
        return is_single or not any(map(self.draws, ancestors_in_time([name], self.parents.__getitem__)))

    def with_ancestors(self, names: Iterable[str]) -> tuple[str, ...]:
        """List these variables and all that can influence them, parents first."""
        found = set(names)
        for name in reversed(self.order):
            if name in found:
                found.update(self.influences[name])
        return tuple(name for name in self.order if name in found)

    def order_with(self, changes: Iterable[Change], cut: Iterable[str] = ()) -> tuple[str, ...]:
        """An order that suits these changes, and the loss of the parents of `cut`; the model's own, if that does."""
        changed = {change.name: _parents_after(self.parents[change.name], [change]) for change in changes}
        place = self._place
        if self._placed.keys().isdisjoint(changed) and all(
            place.get(parent, -1) < place[name] for name, parents in changed.items() for parent in parents
        ):
            return self.order
        return self.order_of(self.parents | changed | {name: {} for name in cut})

    def propagate(
        self,
        rows: Rows,
        words: rng.Words,
        settings: Settings = _NOTHING,
        *,
        order: Sequence[str] | None = None,
        instead: Mapping[str, Floats] = _NOTHING,
        previous: Mapping[str, Floats] = _NOTHING,
        layout: Layout = afresh,
    ) -> State:
        """Compute the variables in `order`, by default all.

        `instead` has values that stand in for the scene's own mechanisms, beneath any intervention. `previous` has the
        columns prev(x). `layout` finds the positions of placed objects. `rows` only name the row in an error.
        """
        shape, outside = (len(self.scene.variables), len(rows)), Outside(settings, instead, previous)
        values, is_set = np.zeros(shape, like=words).T, np.zeros(shape, bool, like=words).T
        order, packed = self.order if order is None else tuple(order), outside.packed(len(rows))
        stretches = self._stretches.get((order, outside.form()), lambda: self._split(order, settings))
        for names, program, _, moved, only_places in stretches:
            if is_traced(words) and not (program or (only_places and getattr(layout, "is_traceable", False))):
                raise TypeError(f"{names[0] if names else 'physics'} cannot be traced")
            if self.mover and moved is not None:
                self.mover.move(rows, values, previous, moved)
                continue
            fill, arrays = partial(self._filled, names, outside, layout), (words, rows, values, is_set)
            values, is_set = program(fill, *arrays, *packed) if program else fill(*arrays)
        return State(rows, values, words, is_set)

    def _split(self, order: Sequence[str], settings: Settings) -> list[_Stretch]:
        changes = {name: [setting.change for setting in own if setting.change] for name, own in settings.items()}

        def is_plain(name: str) -> bool:
            others = *(link.change for link in self.links.get(name, ())), *changes.get(name, ())
            mechanisms = self._own.get(name), *(change.mechanism for change in others)
            return all(map(is_traceable, filter(None, mechanisms)))

        kept = tuple(itertools.chain(*changes.values()))

        def stretch(names: tuple[str, ...], can_trace: bool) -> _Stretch:
            only_places = self._searches.can_draw and all(map(is_plain, names))
            return _Stretch(names, Program() if can_trace else None, kept, None, only_places)

        def stretches(part: Sequence[str]) -> list[_Stretch]:
            groups = itertools.groupby(part, lambda name: name not in self._placed and is_plain(name))
            return [stretch(tuple(names), can_trace) for can_trace, names in groups]

        first = next((place for place, name in enumerate(order) if name in self._moved), None)
        if self.mover is None or first is None:
            return stretches(order)
        motion = _Stretch((), None, kept, self.mover.among(self._moved.keys() & order))
        return [*stretches(order[:first]), motion, *stretches(order[first:])]

    def _filled(self, names: Sequence[str], outside: Outside, layout: Layout, *arrays: Any) -> tuple[Floats, Mask]:
        """Add these variables to the arrays `values` and `is_set`, and give both."""
        words, rows, values, is_set = arrays[0], arrays[1], arrays[2].T, arrays[3].T
        scene, count = self.scene, len(rows)
        settings, instead, previous = outside.unpacked(*arrays[4:]) if arrays[4:] else outside
        columns = dict(zip(scene.variables, values, strict=True)) | dict(previous)
        jointly: dict[str, Floats] = {}

        def apply(name: str, mechanism: Mechanism, own_words: rng.Words, where: Mask | None) -> None:
            def values_in(some: Some) -> Floats:
                parents = {parent: columns[parent][some] for parent in mechanism.parents}
                return value_of(scene, name, mechanism, parents, own_words[some], rows[some])

            fill_where(columns[name], where, values_in)  # Elsewhere it might fail, on values that it was not meant for.

        def intervene(name: str, steps: Sequence[Mask | None], links: bool = True) -> None:
            place = scene.column[name]
            for link in self.links.get(name, ()) if links else ():
                apply(name, link.change.mechanism, link.words_from(words[:, place]), steps[0])
            for (where, source), needed in zip(settings.get(name, ()), steps[1:], strict=True):
                if isinstance(source, tuple):
                    apply(name, source[0].mechanism, source[1], where if needed is None else where & needed)
                else:
                    np.copyto(values[place], source, where=where)
                is_set[place] |= where

        def place_objects() -> None:
            objects, places = (
                self.objects(State(rows, values.T, words, is_set.T), previous),
                [scene.column[name] for name in self._placed],
            )
            fixed, shifts = np.zeros((len(places), count), bool, like=words), False
            for line, name in zip(fixed, self._placed, strict=True):
                line |= name in self.links or name in instead
                shifts |= name in self.links and name in self._own
                for setting in settings.get(name, ()):
                    line |= setting.where
                    shifts |= setting.builds_on_old

            def applied(positions: Floats, links: bool) -> Floats:
                values[places] = positions.reshape(len(places), count)
                for name in self._placed:
                    columns[name][:] = instead.get(name, columns[name])
                    intervene(name, needed_rows(settings.get(name, ())), links)
                return objects.coordinates_of(values.T)

            imposed = Imposed(fixed.reshape(objects.shape), shifts, applied)
            values[places] = layout(objects, imposed).reshape(len(places), count)

        for name in names:
            if name in self._placed:
                if name == next(iter(self._placed)):
                    place_objects()
                continue
            place, steps = scene.column[name], needed_rows(settings.get(name, ()))
            if name in instead:
                values[place] = instead[name]
            elif name in self._coupled:
                if name not in jointly:
                    jointly |= draw_group(scene, self._coupled[name], words, {})
                values[place] = jointly[name]
            elif name in self._own and name not in self._moved:  # Physics has filled those in.
                apply(name, self._own[name], words[:, place], steps[0])
            intervene(name, steps)
        return values.T, is_set.T


def _parents_after(parents: Mapping[str, Location], changes: Iterable[Change]) -> dict[str, Location]:
    result = dict(parents)
    for change in changes:
        read = {name: place for name, place in change.mechanism.parents.items() if name != change.name}
        result = result | read if change.builds_on_old else read
    return result
