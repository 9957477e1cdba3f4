"""Rank pairs (Shu et al. 2020): two independent rows, and their order on some factors."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from ..causal.mechanisms import Rows
from ..causal.model import Mask, State
from ..causal.regime import Regime
from ..errors import WorldgenError, one_of
from .base import Drawn, Views
from .subsets import factor_names


class RankPairs(Views):
    kind = "rank_pairs"
    dimensions: ClassVar = {"rank": ["ranked_factor"], "changed": ["factor"]}
    _wanted = "pair without a tie (ties='keep' allows them)"

    def __init__(self, regime: Regime, seed: int, by: Any, ties: Any = "redraw") -> None:
        names = factor_names("by", by, regime.scene.names("factors"))
        for name in names:
            domain = regime.scene.variables[name].domain
            if domain.labels:
                raise WorldgenError(
                    f"cannot rank by {name}: labels are unordered. To order it, declare it with numeric 'levels', and"
                    " turn those into labels under render.inputs"
                )
            if domain.period:
                raise WorldgenError(f"cannot rank by {name}: it is cyclic. To order it, leave out its 'period'")
        super().__init__(regime, seed, by=names, ties=one_of("ties", ties, ("redraw", "keep")))
        self._places = [self.scene.column[name] for name in names]
        self._keeps_ties = ties == "keep"
        self.check()

    def draw(self, rows: Rows) -> Drawn:
        # A tie redraws both views. Keeping the first would put a common value first more often than second.
        def take_turns(places: Rows, turns: Rows) -> tuple[Sequence[State], Mask]:
            views = [self._sampler.draw(rows[places], self._view(turns, view)) for view in (0, 1)]
            return views, self._changed(*views)[:, self._places].all(axis=1) | self._keeps_ties

        first, second = self._in_quick_turns(rows, take_turns)
        rank = np.sign(first.values[:, self._places] - second.values[:, self._places]).astype(np.int8, order="C")
        return Drawn([first, second], {"rank": rank, "changed": self._changed(first, second)})
