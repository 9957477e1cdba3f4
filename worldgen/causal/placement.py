"""Find positions that keep the objects of a new row apart.

Objects whose position is set come first, then those that are present, and last those that are absent. In that order
each takes the first of its own candidates that clears those before it. If one that is present finds no room, the
row's free positions are all drawn again, in a new *round*. Stored data sets depend on the numbers here.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from ..columns import may_hold
from ..portable import Floats
from ..tracing import Places
from .floor import Floor
from .mechanisms import Rows
from .objects import CANDIDATES, Imposed, Objects, Sizes
from .settings import Mask

MOST_ROUNDS = 64
_CANDIDATES = CANDIDATES // MOST_ROUNDS  # Of one object in one round.
_FEW = 4  # The candidates of an object that has no choice, or in a round that has failed already.


class Placed(NamedTuple):
    positions: Floats  # (objects, coordinates, n).
    rounds: Rows  # How often each row was drawn again; MOST_ROUNDS if its objects still overlap.


def afresh(objects: Objects, imposed: Imposed, sizes: Sizes | None = None) -> Floats:
    """The layout of a new row. `sizes` are those to leave room for, if not the objects' own.

    A shift, or a position of which only a part is set, starts from where the object would have been.
    """
    sizes, fixed = sizes or objects.sizes, imposed.where
    if not fixed.any():
        return placed(objects, sizes).positions
    has_start = imposed.shifts or (fixed.any(axis=1) != fixed.all(axis=1)).any()
    start = placed(objects, sizes).positions if has_start else np.zeros(objects.shape)
    return placed(objects, sizes, (imposed.applied(start, True), fixed)).positions


def placed(objects: Objects, sizes: Sizes, given: tuple[Floats, Mask] | None = None) -> Placed:
    """Search round by round. `given` has positions, and which of their coordinates are set and so stay."""
    positions, rounds = given[0].copy() if given else np.zeros(objects.shape), np.zeros(len(objects.rows), np.int64)
    waiting = np.ones(len(rounds), bool) & ~(given[1].all(axis=(0, 1)) if given else np.False_)
    for _ in range(MOST_ROUNDS):
        for some in objects.parts(waiting):
            positions[..., some], waiting[some] = objects.run(_round, some, rounds, *sizes, *given or ())
        rounds += waiting
        if not waiting.any() or not any(objects.has_choice):
            break
    rounds[waiting] = MOST_ROUNDS
    return Placed(positions, rounds)


def _round(
    objects: Objects,
    rounds: Rows,
    radii: Floats,
    present: Mask,
    given: Floats | None = None,
    is_set: Mask | None = None,
) -> tuple[Floats, Mask]:
    """The positions, and the rows in which an object that is present found no room."""
    floor = Floor(np.zeros(objects.shape, like=radii) if given is None else given, radii, objects.placement.gap)
    starts, is_full = rounds * _CANDIDATES, np.zeros(len(rounds), bool, like=radii)

    def drawn(ball: int, places: Places, numbers: Rows) -> Floats:
        return objects.candidates(ball, places, starts[places, None] + numbers, linked=False)

    def partly_drawn(ball: int, places: Places, numbers: Rows) -> Floats:
        """An object with only some coordinates set first tries the others that it was given."""
        assert given is not None
        assert is_set is not None
        stays = is_set[ball][:, places, None] | (numbers.astype(float) == 0.0)
        return np.where(stays, given[ball][:, places, None], drawn(ball, places, numbers))

    for group in present, ~present:
        turns = [(group, drawn)]
        if is_set is not None:
            is_fixed, is_bound = is_set.all(axis=1), is_set.any(axis=1)
            turns = [(group & is_bound & ~is_fixed, partly_drawn), (group & ~is_bound, drawn)]
            for ball, where in enumerate(group & is_fixed):
                floor.stand(ball, where)
        for movers, propose in turns:
            for ball, where in enumerate(movers):
                if may_hold(where):
                    counts = np.where(is_full, _FEW, _CANDIDATES if objects.has_choice[ball] else _FEW)
                    found, position = floor.first_clear(ball, partial(propose, ball), np.where(where, counts, 0))
                    floor.move(ball, where, position)
                    floor.stand(ball, where)
                    is_full |= where & ~found & present[ball]
    return floor.positions, is_full
