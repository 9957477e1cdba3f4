"""Several views of one row, such as two cameras: its counterfactuals under each of a fixed list of interventions."""

import itertools
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from ..causal.counterfactuals import with_changes
from ..causal.mechanisms import Rows
from ..causal.model import Mask, State
from ..causal.regime import Regime, satisfied
from .base import Drawn, Views
from .counterfactual import canonical_option, read_options
from .subsets import mask_of


class FixedViews(Views):
    kind = "views"
    dimensions: ClassVar = {"targets": ["view", "factor"], "changed": ["factor"]}
    _wanted = "views that are all allowed"

    def __init__(self, regime: Regime, seed: int, do: Any) -> None:
        self._options = read_options(regime.scene, do)
        written = list(map(canonical_option, self._options))
        super().__init__(regime, seed, itertools.chain(*self._options), do=written)
        self._targets = mask_of(self.factors, written)
        self.check()

    def draw(self, rows: Rows) -> Drawn:
        # The interventions come after every `given`, so only the bounds bind the views.
        def take_turns(places: Rows, turns: Rows) -> tuple[Sequence[State], Mask]:
            facts, picks = self._sampler.draw(rows[places], self._view(turns, 0)), np.zeros(len(places), np.int64)
            views = [
                with_changes(self.model, facts, [option], picks, self._words(facts.rows, turns, 1, number))
                for number, option in enumerate(self._options)
            ]
            inside = [satisfied(self.scene, self.regime.bounds, view) for view in views]
            return views, np.logical_and.reduce(inside)

        views = self._in_quick_turns(rows, take_turns)
        changed = np.logical_or.reduce([self._changed(views[0], view) for view in views])
        targets = self._targets[None].repeat(len(rows), axis=0)
        return Drawn(views, self._following(views, self._options) | {"targets": targets, "changed": changed})
