"""Transfer triplets (Montero et al. 2021): a source, a donor, and the source with some of the donor's factors."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from .. import rng
from ..causal.counterfactuals import free_coordinates, with_factors
from ..causal.keeping import Kept
from ..causal.layouts import relaid
from ..causal.mechanisms import Rows
from ..causal.model import Mask, State
from ..causal.regime import Regime
from .base import Drawn, Views
from .subsets import Subsets, read_subset


class TransferTriplets(Views):
    kind = "transfer_triplets"
    dimensions: ClassVar = {"targets": ["factor"], "changed": ["factor"]}
    _wanted = "donor"
    _holds_places = True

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

        def partners(
            source: State, _: Rows, turn: Rows | int, attempts: Rows | int, layouts: Rows | int
        ) -> tuple[Sequence[State], Mask]:
            moved = moved_from(source)
            if self.scene.placement:
                donor, passed = self._placed_donor(source, moved, self._words(source.rows, turn, 1, attempts), layouts)
            else:
                donor, passed = self._sampler.candidates(source.rows, self._view(turn, 1), attempts)
            if self.scene.conditional:  # A donor has to show what the source is to take from it.
                passed &= ~(moved & self._presence(source) & ~self._presence(donor)).any(axis=1)
            result = with_factors(self.model, Kept(source, holds=True), moved, donor.values, source.words)
            standing = self.regime.but_for_overlaps(self.regime.standing)
            return [donor, result], passed & self.regime.meets(standing, result)

        views = self._with_partners(rows, partners)
        return Drawn(views, {"targets": moved_from(views[0]), "changed": self._changed(views[0], views[2])})

    def _placed_donor(self, source: State, moved: Mask, words: rng.Words, layouts: Rows | int) -> tuple[State, Mask]:
        """A donor whose transferred coordinates are drawn to fit into the source, and whose others then make room."""
        words, rows = relaid(self.scene, words, layouts), source.rows
        unplaced = self.model.propagate(rows, words, layout=Kept(source, settles=False))
        result = with_factors(self.model, Kept(source, holds=True), moved, unplaced.values, source.words, words)
        given = free_coordinates(self.model, moved)
        # `Kept` holds the coordinates whose words are the same, and draws the others.
        held = State(rows, result.values, np.where(given, words, ~words), result.is_set)
        layout = Kept(held, holds=True)
        return self.regime.judged(lambda model: model.propagate(rows, words, layout=layout), may_overlap=True)
