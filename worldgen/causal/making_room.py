"""Part the objects that overlap after an edit or a step in time, by moving as few of them as can be."""

import itertools
import operator
from collections.abc import Mapping
from enum import IntEnum
from functools import reduce

import numpy as np

from ..portable import Floats
from ..spec.operations import are_too_near
from ..spec.syntax import previous
from .mechanisms import Rows
from .objects import CANDIDATES, Objects
from .settings import Mask

_FIRST_STAGES = (0, 4, 32, 256)  # The candidates that are tried at once. This changes the time, and no position.
# The search for a near place ends after so many candidates if its best is this much further than it must be, as a share
# of the distance that the objects have to keep.
_NEAR_STAGES = {256: 0.05, 1024: 0.15, 4096: 0.5, CANDIDATES: 0.0}
# It also ends once so many nearer candidates were not clear, or many more if the best is far.
_ENOUGH_NEARER = 24
_HOPELESS = (0, 256, 4096, CANDIDATES)  # By the number of free coordinates: with none clear among so many, it fails.
_STEP_CANDIDATES = 256
_BLOCK_VALUES = 2**18


class Claim(IntEnum):
    """An object's right to its place, the strongest first. Between equals, the object that is listed first stays."""

    FIXED = 0  # All of its coordinates are set, so it never moves.
    CORNERED = 1  # It has found no other place.
    SET = 2  # One of its coordinates has just been set.
    UNCHANGED = 3
    CHANGED = 4  # It has grown, or has followed its coordinates' parents.
    APPEARED = 5


def overlaps(positions: Floats, radii: Floats, counts: Mask, gap: float) -> Mask:
    """Which objects overlap which others, (objects, objects, n), among those that `counts` marks."""
    offsets = positions[:, None] - positions
    near = are_too_near((offsets * offsets).sum(axis=2), radii[:, None] + radii + gap)
    return near & counts[:, None] & counts & ~np.eye(len(counts), dtype=bool)[..., None]


class Floor:
    """Objects at the positions that they would like. Their `pinned` coordinates never change."""

    def __init__(self, objects: Objects, wanted: Floats, pinned: Mask, pushes: bool = True) -> None:
        self._objects, self._wanted, self._pinned, self._pushes = objects, wanted.copy(), pinned, pushes
        self._radii, self._present = objects.sizes
        self._gap, self._positions = objects.placement.gap, wanted.copy()
        self._stands = self._present.copy()  # The objects that have their place, and that others must keep clear of.
        self._steps = [objects.is_step(ball.coordinates[0]) for ball in objects.balls]

    def settled(self, claims: Rows, seeks: Mask) -> Floats:
        """The positions, in which objects still overlap only if there was no room. Both arguments are (objects, n).

        An object that `seeks` takes its first candidate that is clear. If it has none for its step in time, it stops.
        """
        count, _, rows = self._objects.shape
        claims, seeks, waiting = claims.copy(), seeks.copy(), np.arange(rows)
        for _ in range(2 * count + 1):
            stuck = self._pass(waiting, claims, seeks)
            stops = stuck & seeks & np.array(self._steps)[:, None]
            for ball in np.flatnonzero(stops.any(axis=1)).tolist():
                np.copyto(self._wanted[ball], self._last_position(ball), where=stops[ball] & ~self._pinned[ball])
            may_push = self._pushes | ~np.array(self._objects.has_choice)[:, None]
            cornered = stuck & ~seeks & (claims > Claim.CORNERED) & may_push
            claims[cornered], seeks[stops] = Claim.CORNERED, False
            if not len(waiting := np.flatnonzero((stops | cornered).any(axis=0))):
                break
        return self._positions

    def moved_aside(self, balls: Rows, numbers: Rows, anywhere: Mask) -> Floats:
        """The positions with one object of each row at the nearest of these candidates that is clear, if any is.

        In the rows `anywhere`, that is the nearest to the first of them.
        """
        for ball in np.unique(balls).tolist():
            places = np.flatnonzero(balls == ball)
            self._stands[ball, places] = False
            tried = self._objects.candidates(ball, places, numbers[places])
            self._wanted[ball][:, places[anywhere[places]]] = tried[:, anywhere[places], 0]
            self._take_nearest(ball, places, tried, np.full(len(places), np.inf))
        return self._positions

    def _pass(self, places: Rows, claims: Rows, seeks: Mask) -> Mask:
        """Place the objects of these rows anew, and give those that are present and found no room."""
        leaves, seeking = np.zeros_like(seeks), np.zeros_like(seeks)
        self._positions[..., places], seeking[:, places] = self._wanted[..., places], seeks[:, places]
        step = _BLOCK_VALUES // len(claims) ** 2
        for some in (places[at : at + step] for at in range(0, len(places), step)):
            leaves[:, some] = self._leaving(some, claims[:, some], self._present[:, some] & ~seeks[:, some])
        self._stands[:, places] = (self._present & ~leaves & ~seeking)[:, places]
        turns = (leaves, self._move_near), (seeking & self._present, self._seek), (seeking & ~self._present, self._seek)
        stuck = np.zeros_like(seeks)
        for movers, move in turns:
            for ball in np.flatnonzero(movers.any(axis=1)).tolist():
                some = np.flatnonzero(movers[ball])
                stuck[ball, move(ball, some)] = True
                self._stands[ball, some] = ~stuck[ball, some]
        return stuck & self._present

    def _leaving(self, places: Rows, claims: Rows, counts: Mask) -> Mask:
        """The objects that overlap one which has a stronger claim and stays."""
        overlap = overlaps(self._positions[..., places], self._radii[:, places], counts, self._gap)
        leaves = np.zeros_like(counts)
        if len(rows := np.flatnonzero(overlap.any(axis=(0, 1)))):
            stays = np.zeros_like(counts)
            for ball in np.argsort(claims[:, rows], axis=0, kind="stable"):
                is_in_way = (overlap[ball, :, rows] & stays[:, rows].T).any(axis=1)
                leaves[ball, rows] = is_in_way & (claims[ball, rows] != Claim.FIXED)
                stays[ball, rows] = ~leaves[ball, rows]
        return leaves

    def _seek(self, ball: int, places: Rows) -> Rows:
        """Give an object its first candidate that is clear, and return the places in which it has none."""
        for start, stop in itertools.pairwise(_FIRST_STAGES if self._objects.has_choice[ball] else (0, 1)):
            step, left = _BLOCK_VALUES // stop // len(self._radii), []
            for some in (places[at : at + step] for at in range(0, len(places), step)):
                tried = self._with_pins(ball, some, self._objects.candidates(ball, some, np.arange(start, stop)))
                is_clear = self._is_clear(ball, some[:, None], tried)
                found = np.flatnonzero(is_clear.any(axis=1))
                self._positions[ball][:, some[found]] = tried[:, found, is_clear[found].argmax(axis=1)]
                left.append(np.delete(some, found))
            if not len(places := np.concatenate(left)):
                break
        return places

    def _move_near(self, ball: int, places: Rows) -> Rows:
        """Move an object to a near place that is clear, and return the places in which it finds none.

        One that moves in time tries another step, then no step, and last the places that a first frame could give it.
        """
        objects = self._objects
        if self._steps[ball]:
            places = self._search(objects, ball, places, {_STEP_CANDIDATES if objects.has_choice[ball] else 1: 0.0})
            last = self._last_position(ball)[:, places, None]
            places = places[np.isinf(self._take_nearest(ball, places, last, np.full(len(places), np.inf))[0])]
            objects = objects.in_first_frame()
        return self._search(objects, ball, places, _NEAR_STAGES) if objects.has_choice[ball] else places

    def _search(self, objects: Objects, ball: int, places: Rows, stages: Mapping[int, float]) -> Rows:
        """Move an object to its nearest clear candidate, stage by stage, and return the places in which it has none."""
        offsets, least = self._positions[..., places] - self._wanted[ball][:, places], self._least(ball, places)
        depth, reach = (least - np.sqrt((offsets * offsets).sum(axis=1))).max(axis=0), least.max(axis=0)
        best, nearer = np.full(len(places), np.inf), np.zeros(len(places), np.int64)
        hopeless = np.take(_HOPELESS, np.count_nonzero(~self._pinned[ball][:, places], axis=0))
        left, start = np.arange(len(places)), 0
        for stop, slack in stages.items():
            step = max(1, _BLOCK_VALUES // stop // len(self._radii))
            groups = left[np.isinf(best[left])], left[np.isfinite(best[left])]  # The second need fewer tests.
            for some in (group[at : at + step] for group in groups for at in range(0, len(group), step)):
                tried = objects.candidates(ball, places[some], np.arange(start, stop))
                best[some], nearer[some] = self._take_nearest(ball, places[some], tried, best[some])
            is_dense = nearer >= _ENOUGH_NEARER * np.square(np.maximum(1.0, 4.0 * best / (reach * reach)))
            is_near = is_dense | (np.sqrt(best) <= depth + slack * reach)
            ends = is_near | (np.isinf(best) & (stop >= hopeless))
            left, start = left[~ends[left]], stop
        return np.compress(np.isinf(best), places)

    def _take_nearest(self, ball: int, places: Rows, tried: Floats, best: Floats) -> tuple[Floats, Rows]:
        """Move an object to the nearest clear position in `tried`, if its squared distance is below `best`.

        The results are the new `best`, and how many of the positions lie nearer than that.
        """
        tried = self._with_pins(ball, places, tried)
        offsets = tried - self._wanted[ball][:, places, None]
        offsets *= offsets
        distances = offsets.sum(axis=0)
        is_clear = distances < best[:, None]
        if np.count_nonzero(is_clear) > is_clear.size // 8:  # Picking so many out takes longer than testing all.
            is_clear &= self._is_clear(ball, places[:, None], tried)
        else:
            rows, numbers = np.nonzero(is_clear)
            is_clear[rows, numbers] = self._is_clear(ball, places[rows], tried[:, rows, numbers])
        nearest = np.where(is_clear, distances, np.inf).argmin(axis=1)
        rows, best = np.flatnonzero(is_clear.any(axis=1)), best.copy()
        best[rows] = distances[rows, nearest[rows]]
        self._positions[ball][:, places[rows]] = tried[:, rows, nearest[rows]]
        return best, np.count_nonzero(distances < best[:, None], axis=1)

    def _with_pins(self, ball: int, places: Rows, tried: Floats) -> Floats:
        pinned = self._pinned[ball][:, places, None]
        return np.where(pinned, self._wanted[ball][:, places, None], tried) if pinned.any() else tried

    def _least(self, ball: int, places: Rows) -> Floats:
        """The distance that an object has to keep from each other one, which is 0 for those without a place."""
        radii = self._radii.take(places, axis=1)  # Unlike indexing, this keeps each object's numbers together.
        return np.where(self._stands.take(places, axis=1), radii + radii[ball] + self._gap, 0.0)

    def _is_clear(self, ball: int, places: Rows, tried: Floats) -> Mask:
        """Whether the `tried` positions are clear of other objects. `places` broadcasts with each coordinate."""
        least, squares = self._least(ball, places), []
        for own, others in zip(tried, self._positions.transpose(1, 0, 2), strict=True):
            squares.append(offsets := own - others.take(places, axis=1))
            offsets *= offsets
        is_clear: Mask = (reduce(operator.iadd, squares) >= least * least).all(axis=0)
        return is_clear

    def _last_position(self, ball: int) -> Floats:
        return np.array([self._objects.columns[previous(name)] for name in self._objects.balls[ball].coordinates])
