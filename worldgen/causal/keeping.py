"""Layouts that start from positions which the objects already have: in a batch, an earlier view or the frame before.

Whatever moves goes to one of its own candidates. So the positions in a batch can be checked against its words, however
many edits led to them, and a batch needs no record of those edits.
"""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ..columns import EVERY_ROW, may_hold
from ..portable import Floats
from ..spec.mechanisms import Draw, Formula
from ..spec.scene import Scene
from ..spec.syntax import previous
from .making_room import Claim, settled
from .mechanisms import Rows
from .model import Mask, State
from .objects import CANDIDATES, Imposed, Objects

_STAGES = (0, 4, 32, 256, 1024, 4096, CANDIDATES)  # The candidates that are searched at once.
_BLOCK_VALUES = 2**16


@dataclass(frozen=True)
class Kept:
    """The layout of an edit, in which each object keeps the place that it has in the rows `before`.

    A coordinate whose parents have changed follows them with the same draw. One whose word has changed is drawn again,
    clear of the other objects. Where objects then overlap, the one with the weakest `Claim` moves to a near place.
    """

    before: State
    previous: Mapping[str, Floats] = field(default_factory=dict)  # The columns prev(x) that `before` was made with.
    holds: bool = False  # Whether only coordinates that are drawn again may change, as in a match pair.
    pushes: bool = True  # Whether an object that finds no room may make others move.
    settles: bool = True  # False leaves overlaps as they are, which is quicker.

    @property
    def is_traceable(self) -> bool:
        return not self.settles

    def __call__(self, objects: Objects, imposed: Imposed) -> Floats:
        then = replace(objects, values=self.before.values, previous=self.previous)
        redrawn = objects.coordinates_of(objects.words != self.before.words)
        old = objects.coordinates_of(then.values)
        start = objects.run(_drawn_again, EVERY_ROW, old, redrawn)[0] if may_hold(redrawn) else old.copy()
        for at, name in zip(np.ndindex(objects.shape[:2]), objects.placement.coordinates, strict=True):
            reads = name in objects.searches.may_have_parents
            if reads and len(some := np.flatnonzero(_have_changed(objects, name, then) & ~redrawn[at])):
                start[at][some] = _followed(then, objects, name, some, old[at][some])
            if self.previous and not objects.is_step(name):
                self._carry_over(objects, name, old[at], start[at])
        if may_hold(imposed.where):
            start = imposed.applied(start, False)
        if not self.settles:
            return start

        pinned = imposed.where | (~redrawn if self.holds else False)
        was, now = then.sizes, objects.sizes
        claims = np.select(
            [
                pinned.all(axis=1),
                (imposed.where & (start != old)).any(axis=1),
                ~was.present,
                (now.radii > was.radii) | ((start != old) & ~redrawn).any(axis=1),
            ],
            [Claim.FIXED, Claim.SET, Claim.APPEARED, Claim.CHANGED],
            Claim.UNCHANGED,
        )
        seeks = (redrawn & ~pinned).any(axis=1) & (claims > Claim.SET)
        return settled(objects, start, pinned, claims, seeks, self.pushes)

    def _carry_over(self, objects: Objects, name: str, old: Floats, start: Floats) -> None:
        """Leave an object that stood still wherever the edit of a sequence has put it."""
        stays = old == self.previous[previous(name)]
        for parent in objects.parents_of(name):
            stays &= objects.columns[parent] == objects.columns[previous(parent)]
        np.copyto(start, objects.columns[previous(name)], where=stays)


@dataclass(frozen=True)
class Recognised:
    """The layout that gives each coordinate its candidate nearest to the value that a batch has for it."""

    said: State

    def __call__(self, objects: Objects, imposed: Imposed) -> Floats:
        said = objects.coordinates_of(self.said.values)
        found = said.copy()
        for at, name in zip(np.ndindex(objects.shape[:2]), objects.placement.coordinates, strict=True):
            # The world's own interventions are checked too, unless the batch marks their results as set.
            places = np.flatnonzero(~imposed.where[at] | (name in objects.links))
            found[at][places] = _recognised(objects, name, places, said[at][places])
        return imposed.applied(found, False)


def is_bounded_by_size(scene: Scene, name: str) -> bool:
    """Whether a coordinate is uniform between bounds that go by its object's radius: `uniform(size, 1 - size)`."""
    assert scene.placement is not None
    mechanism, radius = scene.variables[name].mechanism, scene.placement.coordinates[name].radius
    is_uniform = isinstance(mechanism, Draw) and mechanism.distribution == "uniform"
    return is_uniform and bool(mechanism.parents) and mechanism.parents.keys() <= set(radius.term.variables())


def _drawn_again(objects: Objects, old: Floats, redrawn: Mask) -> tuple[Floats]:
    start, first = old.copy(), np.zeros(len(objects.rows), np.int64)
    for at, name in zip(np.ndindex(objects.shape[:2]), objects.placement.coordinates, strict=True):
        objects.fill(start[at], name, redrawn[at], first)
    return (start,)


def _is_within_bounds(objects: Objects, name: str, places: Rows, values: Floats, room: float = 0.0) -> Mask:
    """Where a coordinate that is bounded by its object's size may have these values. Any other coordinate may not."""
    mechanism = objects.mechanisms[name]
    if objects.is_step(name) or name in objects.links or not is_bounded_by_size(objects.scene, name):
        return np.zeros(len(places), bool)
    assert isinstance(mechanism, Draw)
    columns = {parent: objects.columns[parent][places] for parent in mechanism.parents}
    low, high = (bound.evaluate(columns, objects.rows[places]) for bound in mechanism.parameters)
    return (values >= low - room * (high - low)) & (values <= high + room * (high - low))


def _have_changed(objects: Objects, name: str, then: Objects) -> Mask:
    """The rows in which a coordinate's parents differ from what they were. A first frame has no prev(x) to compare."""
    changed = np.zeros(len(objects.rows), bool)
    for parent in objects.parents_of(name) & then.columns.keys():
        changed |= objects.columns[parent] != then.columns[parent]
    return changed


def _followed(then: Objects, now: Objects, name: str, places: Rows, values: Floats) -> Floats:
    """A coordinate's values under its new parents. Bounds that go by its object's size only have to hold."""
    result, moves = values.copy(), ~_is_within_bounds(now, name, places, values)
    numbers, _ = _nearest_candidates(then, name, places[moves], values[moves])
    result[moves] = now.draws(name, places[moves], numbers[:, None])[:, 0]
    return result


def _recognised(objects: Objects, name: str, places: Rows, values: Floats) -> Floats:
    """The nearest values that a coordinate can have been left with."""
    found = values.copy()
    is_free = _is_within_bounds(objects, name, places, values, 1e-5)
    if len(rounded := np.flatnonzero(is_free & (values.astype(np.float32) == values))):
        # Any such value would do, but a sequence may magnify its rounding, so its own candidate is better.
        _, nearest = _nearest_candidates(objects, name, places[rounded], values[rounded], _STAGES[:4])
        found[rounded] = np.where(_are_same(nearest, values[rounded]), nearest, values[rounded])
    left = np.flatnonzero(~is_free)
    is_step = objects.is_step(name)
    if is_step:  # The object may have been stopped, or have made room.
        found[left] = objects.columns[previous(name)][places[left]]
        left = left[~_are_same(found[left], values[left])]
    for source in [objects, objects.in_first_frame()] if is_step else [objects]:
        _, nearest = _nearest_candidates(source, name, places[left], values[left])
        is_nearer = np.abs(nearest - values[left]) < np.abs(found[left] - values[left]) if is_step else True
        found[left] = np.where(is_nearer, nearest, found[left])
        left = left[~_are_same(found[left], values[left])]
    return found


def _are_same(exact: Floats, given: Floats) -> Mask:
    """Whether values are equal but for rounding, since a batch's may have been float32."""
    same: Mask = (exact == given) | (exact.astype(np.float32) == given)
    return same


def _nearest_candidates(
    objects: Objects, name: str, places: Rows, values: Floats, stages: tuple[int, ...] = _STAGES
) -> tuple[Rows, Floats]:
    """The number and the value of a coordinate's first candidate that has each value, or else of its nearest."""
    numbers, found = np.zeros(len(places), np.int64), np.full(len(places), np.inf)
    left = np.arange(len(places))
    for start, stop in itertools.pairwise((0, 1) if isinstance(objects.mechanisms[name], Formula) else stages):
        step = _BLOCK_VALUES // stop
        for some in (left[at : at + step] for at in range(0, len(left), step)):
            drawn = objects.draws(name, places[some], np.arange(start, stop))
            best = np.abs(drawn - values[some, None]).argmin(axis=1)
            nearest = drawn[np.arange(len(some)), best]
            is_nearer = np.abs(nearest - values[some]) < np.abs(found[some] - values[some])
            numbers[some[is_nearer]], found[some[is_nearer]] = start + best[is_nearer], nearest[is_nearer]
        if not len(left := left[~_are_same(found[left], values[left])]):
            break
    return numbers, found
