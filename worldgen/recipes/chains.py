"""Rows in which each view follows from the one before it."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ..causal.mechanisms import Rows
from ..causal.model import Mask, State
from ..causal.rejection import first_passing
from .base import Views


class Chain(Views):
    """A view that fails is drawn again by itself. A row that comes to a dead end starts again."""

    _steps: int

    def _step(self, before: State, turn: int, view: int, attempts: Rows) -> tuple[State, Mask]:
        """The next view, and whether it passes."""
        raise NotImplementedError

    def _chain(self, rows: Rows) -> Sequence[State]:
        def attempt(before: State, turn: int, view: int, some: Rows, attempts: Rows) -> tuple[Sequence[State], Mask]:
            state, passed = self._step(before.take(some), turn, view, attempts)
            return [state], passed

        def take_turn(places: Rows, turn: int) -> tuple[Sequence[State], Mask]:
            views, alive = [self._first_views.draw(rows[places], self._view(turn, 0))], np.arange(len(places))
            for view in range(1, self._steps + 1):
                step = partial(attempt, views[-1].take(alive), turn, view)
                (state,), found = first_passing(len(alive), step, self._sampler.patience)
                views.append(views[-1].take(np.arange(len(places))))
                views[-1].put(alive, state)
                alive = alive[found]
            return views, np.isin(np.arange(len(places)), alive)

        return self._in_turns(rows, take_turn)[0]
