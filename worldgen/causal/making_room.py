"""Part the objects that overlap after an edit or a step in time, by moving as few of them as can be."""

from collections.abc import Mapping
from enum import IntEnum
from functools import partial

import numpy as np

from ..columns import EVERY_ROW, may_hold, take
from ..portable import Floats
from ..spec.operations import are_too_near
from ..spec.syntax import previous
from ..tracing import Places
from .floor import Floor
from .mechanisms import Rows
from .objects import CANDIDATES, Objects
from .settings import Mask

_ASIDE_CANDIDATES = 32  # A move aside is to the nearest of so many places, far enough off to change what is seen.
# The search for a near place ends after so many candidates if its best is this much further than it must be, as a share
# of the distance that the objects have to keep.
_NEAR_STAGES = {256: 0.05, 1024: 0.15, 4096: 0.5, CANDIDATES: 0.0}
# It also ends once so many nearer candidates were not clear, or many more if the best is far.
_ENOUGH_NEARER = 24
# By the number of free coordinates: with none clear among so many, it fails.
_HOPELESS = np.array([0, 256, 4096, CANDIDATES], float)
_SEEK_CANDIDATES = _STEP_CANDIDATES = 256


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


def settled(objects: Objects, wanted: Floats, pinned: Mask, claims: Rows, seeks: Mask, pushes: bool) -> Floats:
    """The positions nearest to those `wanted`, in which objects still overlap only if there was no room.

    `pinned` coordinates never change. `claims` and `seeks` are (objects, n). An object that `seeks` takes its first
    candidate that is clear. If it has none for its step in time, it stops.
    """
    wanted, claims, seeks, positions = wanted.copy(), claims.copy(), seeks.copy(), np.empty_like(wanted)
    waiting = np.ones(len(objects.rows), bool)
    for _ in range(2 * len(claims) + 1):
        stuck = np.zeros_like(seeks)
        for some in objects.parts(waiting):
            positions[..., some], stuck[:, some] = objects.run(
                _pass, some, *objects.sizes, wanted, pinned, claims, seeks
            )
        if not stuck.any():
            break
        stops = stuck & seeks & np.array([_steps(objects, ball) for ball in range(len(claims))])[:, None]
        for ball in np.flatnonzero(stops.any(axis=1)).tolist():
            np.copyto(wanted[ball], _last_position(objects, ball), where=stops[ball] & ~pinned[ball])
        cornered = stuck & ~seeks & (claims > Claim.CORNERED) & (pushes | ~np.array(objects.has_choice)[:, None])
        claims[cornered], seeks[stops] = Claim.CORNERED, False
        if not (waiting := np.asarray((stops | cornered).any(axis=0))).any():
            break
    return positions


def moved_aside(objects: Objects, positions: Floats, pinned: Mask, balls: Rows, blocks: Rows, anywhere: Mask) -> Floats:
    """The positions with one object of each row at the nearest of a block of its candidates that is clear, if any is.

    In the rows `anywhere`, that is the nearest to the first of them.
    """
    return objects.run(_aside, EVERY_ROW, *objects.sizes, positions, pinned, balls, blocks, anywhere)[0]


def _aside(
    objects: Objects, radii: Floats, present: Mask, now: Floats, pinned: Mask, balls: Rows, blocks: Rows, anywhere: Mask
) -> tuple[Floats]:
    movers = np.arange(len(radii), dtype=float)[:, None] == balls
    room, starts = _Room(objects, radii, present & ~movers, now.copy(), pinned), blocks * _ASIDE_CANDIDATES
    for ball, where in enumerate(movers):
        if may_hold(where):
            for name, column in zip(objects.balls[ball].coordinates, room.wanted[ball], strict=True):
                objects.fill(column, name, where & anywhere, starts)
            room.take_nearest(objects, ball, where, starts, _ASIDE_CANDIDATES, _far(where))
    return (room.floor.positions,)


def _pass(
    objects: Objects, radii: Floats, present: Mask, wanted: Floats, pinned: Mask, claims: Rows, seeks: Mask
) -> tuple[Floats, Mask]:
    """Place the objects anew, and say which of those that are present found no room."""
    leaves = _leaving(overlaps(wanted, radii, present & ~seeks, objects.placement.gap), claims)
    room, stuck = _Room(objects, radii, present & ~leaves & ~seeks, wanted, pinned), leaves | seeks
    for movers, move in (leaves, room.move_near), (seeks & present, room.seek), (seeks & ~present, room.seek):
        for ball, where in enumerate(movers):
            if may_hold(where):
                room.floor.stand(ball, found := move(ball, where))
                stuck[ball] &= ~found
    return room.floor.positions, stuck & present


def _leaving(overlap: Mask, claims: Rows) -> Mask:
    """The objects that overlap one which has a stronger claim and stays."""
    involved, ranks = overlap.any(axis=1), claims.astype(float)
    stays = involved & (ranks == float(Claim.FIXED))
    for claim in list(Claim)[1:]:
        for ball, where in enumerate(involved & (ranks == float(claim))):
            if may_hold(where):
                stays[ball] |= where & ~(overlap[ball] & stays).any(axis=0)
    leaves: Mask = involved & ~stays
    return leaves


class _Room:
    """Objects at the positions that they would like. Each move is for the rows `where`, and says in which it worked."""

    def __init__(self, objects: Objects, radii: Floats, stands: Mask, wanted: Floats, pinned: Mask) -> None:
        self._objects, self.wanted, self._pinned = objects, wanted, pinned
        self.floor = Floor(wanted, radii, objects.placement.gap)
        for ball, where in enumerate(stands):
            self.floor.stand(ball, where)

    def seek(self, ball: int, where: Mask) -> Mask:
        """Give an object its first candidate that is clear."""
        counts = np.where(where, _SEEK_CANDIDATES if self._objects.has_choice[ball] else 1, 0)
        found, position = self.floor.first_clear(ball, partial(self._proposed, self._objects, ball, 0), counts)
        self.floor.move(ball, found, position)
        return found

    def move_near(self, ball: int, where: Mask) -> Mask:
        """Move an object to a near place that is clear.

        One that moves in time tries another step, then no step, and last the places that a first frame could give it.
        """
        objects, left = self._objects, where
        if _steps(objects, ball):
            left = self._search(objects, ball, left, {_STEP_CANDIDATES if objects.has_choice[ball] else 1: 0.0})
            last = np.where(self._pinned[ball], self.wanted[ball], _last_position(objects, ball))
            stops = left & self.floor.clearance(ball)(EVERY_ROW, last[..., None])[:, 0]
            self.floor.move(ball, stops, last)
            objects, left = objects.in_first_frame(), left & ~stops
        return where & ~(self._search(objects, ball, left, _NEAR_STAGES) if objects.has_choice[ball] else left)

    def take_nearest(
        self, objects: Objects, ball: int, where: Mask, start: Rows | int, count: int, best: Floats
    ) -> tuple[Floats, Rows]:
        propose = partial(self._proposed, objects, ball, start)
        return self.floor.take_nearest(ball, propose, where, count, self.wanted[ball], best)

    def _search(self, objects: Objects, ball: int, where: Mask, stages: Mapping[int, float]) -> Mask:
        """Move an object to its nearest clear candidate, stage by stage, and return the rows in which it has none."""
        offsets, least = self.floor.positions - self.wanted[ball], self.floor.least(ball)
        depth, reach = (least - np.sqrt((offsets * offsets).sum(axis=1))).max(axis=0), least.max(axis=0)
        hopeless = take(_HOPELESS, (~self._pinned[ball]).astype(np.int64).sum(axis=0))
        best, left, start = _far(where), where, 0
        for stop, slack in stages.items():
            if not may_hold(left):
                break
            best, nearer = self.take_nearest(objects, ball, left, start, stop - start, best)
            with np.errstate(all="ignore"):  # In the other rows, nothing may stand.
                farness = np.maximum(1.0, 4.0 * best / (reach * reach))
            is_near = (nearer >= _ENOUGH_NEARER * (farness * farness)) | (np.sqrt(best) <= depth + slack * reach)
            left, start = left & ~(is_near | ((best == np.inf) & (stop >= hopeless))), stop
        is_lost: Mask = where & (best == np.inf)
        return is_lost

    def _proposed(self, objects: Objects, ball: int, start: Rows | int, places: Places, numbers: Rows) -> Floats:
        tried = objects.candidates(ball, places, numbers + (start if isinstance(start, int) else start[places, None]))
        pinned = self._pinned[ball][:, places, None]
        return np.where(pinned, self.wanted[ball][:, places, None], tried) if may_hold(pinned) else tried


def _far(where: Mask) -> Floats:
    return np.zeros(len(where), like=where) + np.inf


def _steps(objects: Objects, ball: int) -> bool:
    return objects.is_step(objects.balls[ball].coordinates[0])


def _last_position(objects: Objects, ball: int) -> Floats:
    return np.stack([objects.columns[previous(name)] for name in objects.balls[ball].coordinates])
