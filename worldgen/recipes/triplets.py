"""Transfer triplets (Montero et al. 2021): a source, a donor, and the source with some of the donor's factors."""

from collections.abc import Sequence
from typing import Any, ClassVar

from ..causal.counterfactuals import with_factors
from ..causal.mechanisms import Rows
from ..causal.model import Mask, State
from ..causal.presence import present
from ..causal.regime import Regime
from .base import Drawn, Views
from .subsets import Subsets, read_subset


class TransferTriplets(Views):
    kind = "transfer_triplets"
    dimensions: ClassVar = {"targets": ["factor"], "changed": ["factor"]}
    _wanted = "donor"

    def __init__(self, regime: Regime, seed: int, transfer: Any = 1) -> None:
        subset = read_subset("transfer", transfer, regime.scene.names("factors"))
        super().__init__(regime, seed, transfer=subset)
        self._subsets = Subsets(subset, self.factors, self.factors)
        self._picks = self._choices(self._subsets.stream_names)
        self._need_present(self._subsets.candidates, self._subsets.least)
        self.check()

    def draw(self, rows: Rows) -> Drawn:
        def moved_from(source: State) -> Mask:
            return self._subsets.masks(self._picks, source.rows, present=self._present(source))

        def partners(source: State, places: Rows, turn: int, attempts: Rows) -> tuple[Sequence[State], Mask]:
            donor, passed = self._sampler.candidates(source.rows, self._view(turn, 1), attempts)
            moved = moved_from(source)
            if self.scene.conditional:  # A donor has to show what the source is to take from it.
                passed &= ~(moved & present(self.scene, source) & ~present(self.scene, donor)).any(axis=1)
            result = with_factors(self.model, source, moved, donor.values, source.words)
            return [donor, result], passed & self.regime.allows(result)

        views, _ = self._in_turns(rows, self._with_partners(rows, partners))
        return Drawn(views, {"targets": moved_from(views[0]), "changed": self._changed(views[0], views[2])})
