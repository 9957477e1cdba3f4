"""The placed objects of some rows, at the point of a pass over the graph where they need positions.

An object's *candidates* are positions drawn from its coordinates' mechanisms, numbered from 0. Each is a function of
the coordinates' words and parents. A *layout* is a rule that picks among them.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import rng
from ..columns import EVERY_ROW, fill_where, may_hold, take
from ..portable import Floats
from ..spec.mechanisms import Formula, Mechanism
from ..spec.placement import Ball, Placement
from ..spec.scene import Scene
from ..spec.syntax import previous
from ..tracing import Arrays, Places, Program, Programs
from .mechanisms import Rows, is_traceable, value_of
from .settings import Link, Mask

CANDIDATES = 2**14  # Of one object in one row. Stored data sets depend on it.
_KEYS = rng.mix(np.arange(CANDIDATES, dtype=np.uint64))
_MOST_TRACED = 48  # Coordinates. A program's length goes by the square of their number.
_BLOCK_PAIRS = 2**19  # Of objects, in all the rows that are worked on at once.


class Sizes(NamedTuple):
    """The objects' radii and presence, both in the shape (objects, n)."""

    radii: Floats
    present: Mask


class Searches:
    """The programs that work on a model's objects, whose coordinates have these mechanisms."""

    def __init__(self, scene: Scene, mechanisms: Mapping[str, Mechanism], links: Mapping[str, Sequence[Link]]) -> None:
        own = [*mechanisms.values(), *(scene.variables[name].mechanism for name in mechanisms)]
        own += [link.change.mechanism for name in mechanisms for link in links.get(name, ())]
        self.can_draw = all(map(is_traceable, own)) and len(mechanisms) <= _MOST_TRACED
        self.programs: Programs[tuple[Program, list[int]]] = Programs()  # Each with the ranks of its results.
        read = {parent for mechanism in own for parent in mechanism.parents}
        if any(used is not scene.variables[name].mechanism for name, used in mechanisms.items()):
            read.update(map(previous, mechanisms))  # An object that takes steps may have to stop.
        self.previous = sorted(read - scene.variables.keys())
        self.may_have_parents = {name for name in mechanisms if name in links or mechanisms[name].parents}
        self.columns = np.array([scene.column[name] for name in mechanisms], np.int64)


@dataclass(frozen=True, eq=False)
class Objects:
    """The objects of some rows. Their positions have the `shape` (objects, coordinates, n)."""

    scene: Scene
    mechanisms: Mapping[str, Mechanism]  # Of the coordinates.
    links: Mapping[str, Sequence[Link]]
    searches: Searches
    rows: Rows
    values: Floats  # A column for each variable. Those that come after the positions may not be filled in yet.
    words: rng.Words
    previous: Mapping[str, Floats]  # The columns prev(x).

    @cached_property
    def placement(self) -> Placement:
        assert self.scene.placement is not None
        return self.scene.placement

    @property
    def balls(self) -> tuple[Ball, ...]:
        return self.placement.balls

    @cached_property
    def shape(self) -> tuple[int, int, int]:
        return len(self.balls), len(self.balls[0].coordinates), len(self.rows)

    @cached_property
    def columns(self) -> dict[str, Floats]:
        return dict(zip(self.scene.variables, self.values.T, strict=True)) | dict(self.previous)

    @cached_property
    def sizes(self) -> Sizes:
        return Sizes(*self.run(_sizes, EVERY_ROW, draws=False))

    @cached_property
    def has_choice(self) -> list[bool]:
        """Whether each object has several candidates. Formulas, such as a step at some velocity, give only one."""
        return [any(not isinstance(self.mechanisms[name], Formula) for name in ball.coordinates) for ball in self.balls]

    def coordinates_of(self, array: NDArray[Any]) -> NDArray[Any]:
        """The coordinates' columns of values, words or flags, in the shape of the positions."""
        return array.T[self.searches.columns].reshape(self.shape)

    def is_step(self, name: str) -> bool:
        """Whether a coordinate follows its `next` here."""
        return self.mechanisms[name] is not self.scene.variables[name].mechanism

    def in_first_frame(self) -> "Objects":
        return replace(self, mechanisms={name: self.scene.variables[name].mechanism for name in self.mechanisms})

    def parents_of(self, name: str) -> set[str]:
        """What a coordinate's mechanism reads, and the world's own interventions on it."""
        changes = [link.change for link in self.links.get(name, ())]
        own = [self.mechanisms[name]] if not changes or changes[0].builds_on_old else []
        return {parent for mechanism in [*own, *(c.mechanism for c in changes)] for parent in mechanism.parents} - {
            name
        }

    def parts(self, where: Mask) -> Iterator[Places]:
        """The rows `where`, in parts that take little memory."""
        places, step = np.flatnonzero(where), _BLOCK_PAIRS // len(self.balls) ** 2 + 1
        for at in range(0, len(places), step):
            yield slice(at, at + step) if len(places) == len(where) else places[at : at + step]

    def run(self, function: Callable[..., Arrays], places: Places, *arrays: NDArray[Any], draws: bool = True) -> Arrays:
        """Call a function on the objects of some rows and on those rows of the arrays, as a program if it can be one.

        The arrays and the results have their rows last, after any axes of objects and coordinates.
        """
        names = tuple(name for name in self.searches.previous if name in self.previous)
        rows, shape = self.rows[places], self.shape[:2]
        earlier = (
            np.stack([self.previous[name][places] for name in names], axis=1) if names else np.empty((len(rows), 0))
        )
        ranks = [len(array.shape) for array in arrays]

        def on_rows(rows: Rows, values: Floats, words: rng.Words, earlier: Floats, *flat: NDArray[Any]) -> Arrays:
            own = replace(
                self, rows=rows, values=values, words=words, previous=dict(zip(names, earlier.T, strict=True))
            )
            given = (array.T.reshape(*shape[: rank - 1], len(rows)) for array, rank in zip(flat, ranks, strict=True))
            results = function(own, *given)
            result_ranks[:] = [len(result.shape) for result in results]
            return [_rows_first(result) for result in results]

        program, result_ranks = self.searches.programs.get((function, names, *ranks), lambda: (Program(), []))
        call = partial(program, on_rows) if self.searches.can_draw or not draws else on_rows
        flat = (_rows_first(array[..., places]) for array in arrays)
        results = call(rows, self.values[places], self.words[places], earlier, *flat)
        return [own.T.reshape(*shape[: rank - 1], len(rows)) for own, rank in zip(results, result_ranks, strict=True)]

    def fill(self, column: Floats, name: str, where: Mask, numbers: Rows) -> None:
        """Set a column, in the rows `where`, to the candidates of a coordinate that have these numbers."""
        fill_where(column, where, lambda some: self.draws(name, some, numbers[some, None])[:, 0])

    def candidates(self, ball: int, places: Places, numbers: Rows, *, linked: bool = True) -> Floats:
        """Some candidates of an object, in the shape (coordinates, places, numbers)."""
        return np.stack([self.draws(name, places, numbers, linked=linked) for name in self.balls[ball].coordinates])

    def draws(self, name: str, places: Places | Mask, numbers: Rows, *, linked: bool = True) -> Floats:
        """Some candidates of a coordinate, as (places, numbers), after the world's interventions if `linked`.

        `numbers` is flat, or has a line for each place. Candidate 0 has the coordinate's own word, so an object that is
        in nobody's way lies where it would alone.
        """
        own = self.words[places, self.scene.column[name], None]
        words = rng.mix(own ^ take(_KEYS, numbers))
        if may_hold(is_first := numbers.astype(float) == 0.0):
            np.copyto(words, own, where=is_first)
        count, rows = words.shape[1], self.rows[places].repeat(words.shape[1])

        def parents(mechanism: Mechanism) -> dict[str, Floats]:
            return {parent: self.columns[parent][places].repeat(count) for parent in mechanism.parents}

        mechanism = self.mechanisms[name]
        values = value_of(self.scene, name, mechanism, parents(mechanism), words.reshape(-1), rows)
        for link in self.links.get(name, ()) if linked else ():
            mechanism, drawn_with = link.change.mechanism, link.words_from(own[:, 0]).repeat(count)
            values = value_of(self.scene, name, mechanism, parents(mechanism) | {name: values}, drawn_with, rows)
        return values.reshape(*words.shape)


def _rows_first(array: NDArray[Any]) -> NDArray[Any]:
    return array.reshape(math.prod(array.shape[:-1]), array.shape[-1]).T


def _sizes(objects: Objects) -> Sizes:
    rows, columns = objects.rows, objects.columns
    radii = np.empty((len(objects.balls), len(rows)), like=objects.values)
    present = ~np.zeros(radii.shape, bool, like=objects.values)
    for place, ball in enumerate(objects.balls):
        radii[place] = own = ball.radius.evaluate(columns, rows)
        ball.radius.require(own >= 0.0, "the radius is negative", columns, rows)
        if ball.when:
            present[place] = ball.when.evaluate(columns, rows) != 0.0
    return Sizes(radii, present)


class Imposed(NamedTuple):
    """What a pass over the graph sets among the coordinates."""

    where: Mask  # In the shape of the positions.
    shifts: bool  # Whether some intervention starts from the value that a coordinate would have had.
    # From positions, to those positions after the pass's settings. With True, the world's interventions come first.
    applied: Callable[[Floats, bool], Floats]


Layout: TypeAlias = Callable[[Objects, Imposed], Floats]
