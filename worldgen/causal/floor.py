"""Objects that have their place, and the search of one more for a place that is clear of them. It can be traced."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from ..portable import Floats
from ..tracing import Places, first_allowed, least_allowed
from .mechanisms import Rows
from .settings import Mask

# From the places of m rows and the numbers of k tries, to an object's positions, (coordinates, m, k).
Propose: TypeAlias = Callable[[Places, Rows], Floats]


class Floor:
    """The `positions` have the shape (objects, coordinates, n). Only the objects that *stand* are in anybody's way."""

    def __init__(self, positions: Floats, radii: Floats, gap: float) -> None:
        self.positions, self._radii, self._gap = positions.copy(), radii, gap
        self._stands = np.zeros(radii.shape, bool, like=radii)
        self._may_stand: set[int] = set()

    def stand(self, ball: int, where: Mask) -> None:
        self._stands[ball] |= where
        self._may_stand.add(ball)

    def move(self, ball: int, where: Mask, position: Floats) -> None:
        np.copyto(self.positions[ball], position, where=where)

    def least(self, ball: int) -> Floats:
        """The distance that an object has to keep from each other one, which is 0 for those without a place."""
        return np.where(self._stands, self._radii + self._radii[ball] + self._gap, 0.0)

    def clearance(self, ball: int) -> Callable[[Places, Floats], Mask]:
        """A test of which positions of an object, (coordinates, m, k), are clear of the others as they are now."""
        others = sorted(self._may_stand - {ball})
        centres, least = self.positions[others], self.least(ball)[others]
        least *= least

        def is_clear(places: Places, tried: Floats) -> Mask:
            offsets = tried - centres[:, :, places, None]
            offsets *= offsets
            clear: Mask = (offsets.sum(axis=1) >= least[:, places, None]).all(axis=0)
            return clear

        return is_clear

    def first_clear(self, ball: int, propose: Propose, counts: Rows) -> tuple[Mask, Floats]:
        """The rows with a clear position among so many tries, and the first of those, or else that of try 0."""
        is_clear = self.clearance(ball)

        def attempt(places: Places, numbers: Rows) -> tuple[Mask, Floats]:
            tried = propose(places, numbers)
            return is_clear(places, tried), tried

        return first_allowed(attempt, counts, self.positions.shape[1])

    def take_nearest(
        self, ball: int, propose: Propose, where: Mask, count: int, wanted: Floats, best: Floats
    ) -> tuple[Floats, Rows]:
        """Move an object to the clear try that is nearest to `wanted`, if its squared distance is below `best`.

        The results are the new `best`, and how many of the tries lie nearer than that.
        """
        is_clear = self.clearance(ball)

        def attempt(places: Places, numbers: Rows) -> tuple[Mask, Floats]:
            tried = propose(places, numbers)
            offsets = tried - wanted[:, places, None]
            offsets *= offsets
            return is_clear(places, tried), np.concatenate([offsets.sum(axis=0)[None], tried])

        found, nearer, values = least_allowed(attempt, where, count, best, 1 + len(wanted))
        self.move(ball, found, values[1:])
        return np.where(found, values[0], best), nearer
