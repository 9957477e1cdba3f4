"""Several *environments* in one data set: the regime as it is, then each of a list of interventions on it."""

import itertools
from typing import Any, ClassVar

import numpy as np

from ..causal.crowding import overlap_caveats
from ..causal.mechanisms import Rows
from ..causal.model import State
from ..causal.regime import Regime
from ..causal.rejection import Sampler
from .base import Drawn, Recipe
from .counterfactual import canonical_option, read_options
from .subsets import mask_of


class Environments(Recipe):
    """Rows take the environments in turn, so any stretch of them is balanced."""

    kind = "environments"
    dimensions: ClassVar = {"environment": [], "targets": ["factor"]}

    def __init__(self, regime: Regime, seed: int, do: Any) -> None:
        options = [[], *read_options(regime.scene, do)]
        written = list(map(canonical_option, options))
        super().__init__(regime, seed, itertools.chain(*options), do=written[1:])
        self._targets = mask_of(self.factors, written)
        self._set_variables = mask_of(list(self.scene.variables), written)
        self._samplers = [
            Sampler(regime.do(changes), self.seed, self.canonical | {"environment": number})
            for number, changes in enumerate(options)
        ]
        self.caveats = tuple(caveat for sampler in self._samplers for caveat in overlap_caveats(sampler.regime.model))
        self._following = np.array([sampler.regime.reactive for sampler in self._samplers])

    def draw(self, rows: Rows) -> Drawn:
        environments = rows % len(self._samplers)
        shape = len(rows), len(self.scene.variables)
        state = State(rows, np.empty(shape), np.empty((shape[0], shape[1] + 1), np.uint64), np.empty(shape, bool))
        for number in np.unique(environments).tolist():
            own = environments == number
            state.put(own, self._samplers[number].draw(rows[own]))
        state.is_set[...] |= self._set_variables[environments]
        following = {"following": self._following[environments]} if self._following.any() else {}
        return Drawn([state], following | {"environment": environments, "targets": self._targets[environments]})
