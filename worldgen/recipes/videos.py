"""Counterfactual videos: a pair's two views, each played on with the same noise."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import rng
from ..causal.mechanisms import Rows
from ..causal.model import Mask, State
from ..causal.onward import Onward
from ..causal.regime import Regime
from ..causal.time import replayed
from ..errors import whole_number
from .base import MOST_VIEWS, Drawn
from .counterfactual import CounterfactualPairs


class CounterfactualVideos(CounterfactualPairs):
    """Its views are the first video's frames, and then the second's. The first video is what `World.step` gives."""

    view_axes = ("view", "frame")

    def __init__(self, regime: Regime, seed: int, do: Any, frames: Any) -> None:
        self._frames, self._stepper = whole_number("frames", frames, 2, MOST_VIEWS), Onward(regime, (), (), ())
        self.view_shape = 2, self._frames
        super().__init__(regime, seed, do)
        self.canonical = self.canonical | {"frames": self._frames}  # It salts nothing, so more frames change none.

    def draw(self, rows: Rows) -> Drawn:
        picks = self._picked(rows)

        def take_turn(places: Rows, turn: int) -> tuple[Sequence[State], Mask]:
            """A row whose videos cannot go on begins again, with the pair of a row far away."""
            own, key = rows[places], np.uint64(rng.key("turn", turn)[0])
            sources = rng.below(rng.mix(own.astype(np.uint64) ^ key), 2**52) if turn else own
            return self._played(*(view._replace(rows=own) for view in self._pair(sources, picks[places])))

        views, _ = self._in_turns(rows, take_turn)
        changed = np.logical_or.reduce(list(map(self._changed, views[: self._frames], views[self._frames :])))
        return Drawn(views, {"targets": self._targets[picks], "changed": changed})

    def _played(self, fact: State, other: State) -> tuple[Sequence[State], Mask]:
        """Both videos, and the rows in which all their frames are allowed."""
        model, facts, others = self.regime.later_model, [fact], [other]
        if model.mover:
            for first in fact, other:
                model.mover.check_start(first.rows, first.values)
        passed, no_values = np.ones(len(fact.rows), bool), np.empty((len(fact.rows), 0))
        for _ in range(1, self._frames):
            alive = np.flatnonzero(passed)  # The others keep their last frames, which are thrown away.
            before, other_before = facts[-1].take(alive), others[-1].take(alive)
            fact, found = self._stepper.next_frames(before, 0, no_values[alive])
            other = replayed(model, before, fact, other_before)
            passed[alive] = found & self.regime.meets(self.regime.later_bounds, other)
            for frames, frame in (facts, fact), (others, other):
                frames.append(frame if len(alive) == len(passed) else _with_rows(frames[-1], alive, frame))
        return facts + others, passed

    def _caveats_of(self, views: Sequence[State]) -> tuple[str, ...]:
        caveats, rows = super()._caveats_of(views), views[0].rows
        if caveats or not self.regime.later_bounds + self.regime.lasting:
            return caveats
        if lost := np.mean(self._pair(rows, self._picked(rows))[0].words[:, -1] != views[0].words[:, -1]):
            return (
                f"about {lost:.0%} of pairs have a video that cannot go on where {self.regime.describe_conditions()},"
                " and start again. So first frames are those that can go on, and they depend on `frames`",
            )
        return ()


def _with_rows(state: State, places: Rows, part: State) -> State:
    result = State._make(array.copy() for array in state)
    result.put(places, part)
    return result
