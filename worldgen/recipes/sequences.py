"""Sequences of frames, with random interventions between them (Lippe et al. 2022)."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from .. import rng
from ..causal.mechanisms import Rows
from ..causal.model import Mask, Setting, State
from ..causal.regime import Regime, satisfied
from ..causal.time import carried_over, joined, static_variables
from ..errors import probability, whole_number
from ..spec.interventions import RANDOM, read_changes
from .base import MOST_VIEWS, Drawn
from .chains import Chain
from .subsets import factor_names


class Sequences(Chain):
    kind = "sequences"
    dimensions: ClassVar = {"targets": ["step", "factor"]}
    _wanted = "next frame"

    def __init__(self, regime: Regime, seed: int, frames: Any = 8, intervene: Any = 0.0) -> None:
        factors = regime.scene.names("factors")
        self._steps = whole_number("frames", frames, 2, MOST_VIEWS) - 1
        if not isinstance(intervene, Mapping):
            intervene = dict.fromkeys(set(factors) - set(regime.model.links), probability("intervene", intervene))
        names = sorted(factor_names("intervene", list(intervene), factors, least=0))
        chances = {name: chance for name in names if (chance := probability(f"intervene: {name}", intervene[name]))}
        # Without the number of frames, so that a longer sequence starts with the shorter one.
        super().__init__(regime, seed, intervene=chances)
        self._picks = self._choices(f"target {name}" for name in factors)
        self.canonical = self.canonical | {"frames": self._steps + 1}
        self._chances = np.array([chances.get(name, 0.0) for name in factors])
        self._changes = read_changes(self.scene, dict.fromkeys(chances, RANDOM))
        self._static = np.append(static_variables(self.scene), False)
        self.check()

    def _targets(self, rows: Rows, view: int) -> Mask:
        return rng.uniform(self._picks.words(rows, view)) < self._chances

    def _step(self, before: State, turn: int, view: int, attempts: Rows) -> tuple[State, Mask]:
        fresh, targets = self._words(before.rows, turn, view, attempts), self._targets(before.rows, view)
        settings = {}
        for change in self._changes:
            place = self.scene.column[change.name]
            settings[change.name] = [Setting(targets[:, place], (change, rng.mix(fresh[:, place])))]
        carried, previous = carried_over(self.scene, before)
        words = np.where(self._static, before.words, fresh)
        state = self.regime.later_model.propagate(before.rows, words, joined(carried, settings), previous=previous)
        return state, satisfied(self.scene, self.regime.lasting, state)

    def draw(self, rows: Rows) -> Drawn:
        targets = [self._targets(rows, view) for view in range(1, self._steps + 1)]
        return Drawn(self._chain(rows), {"targets": np.stack(targets, axis=1)})
