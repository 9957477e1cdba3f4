"""Restricted labels (Shu et al. 2020): only some factors of some rows are labelled, and perhaps wrongly."""

from typing import Any, ClassVar

import numpy as np

from .. import rng
from ..causal.mechanisms import Rows, value_of
from ..causal.regime import Regime
from ..errors import WorldgenError, probability
from ..spec.mechanisms import Uniform, no_uniform_draw
from .base import Drawn, Samples
from .subsets import factor_names


class RestrictedLabels(Samples):
    kind = "restricted_labels"
    dimensions: ClassVar = {"label": ["factor"], "labelled": ["factor"]}

    def __init__(self, regime: Regime, seed: int, of: Any = None, fraction: Any = 1.0, noise: Any = 0.0) -> None:
        factors = regime.scene.names("factors")
        self._names = sorted(factors if of is None else factor_names("of", of, factors))
        self._fraction, self._noise = probability("fraction", fraction), probability("noise", noise)
        for name in self._names if self._noise else ():
            if regime.scene.variables[name].domain.is_open:
                raise WorldgenError(f"{no_uniform_draw(name, 'label noise')}; leave it out of `of`")
        # The rows are the same whatever is revealed of them, so that a sweep over these options varies nothing else.
        super().__init__(regime, seed)
        self._picks = self._choices(["row", *(f"{use} {name}" for name in self._names for use in ("wrong", "label"))])
        self.canonical = self.canonical | {"of": self._names, "fraction": self._fraction, "noise": self._noise}

    def draw(self, rows: Rows) -> Drawn:
        state, words = self._sampler.draw(rows), self._picks.words(rows)
        chosen = rng.uniform(words[:, 0]) < self._fraction
        label = np.full((len(rows), len(self.factors)), np.nan)
        for name, wrong, own in zip(self._names, words.T[1::2], words.T[2::2], strict=True):
            place = self.scene.column[name]
            values = state.values[:, place]
            if self._noise:
                guesses = value_of(self.scene, name, Uniform(), {}, own, rows)
                values = np.where(rng.uniform(wrong) < self._noise, guesses, values)
            label[chosen, place] = values[chosen]
        if (present := self._present(state)) is not None:
            label[~present] = np.nan
        return Drawn([state], {"label": label, "labelled": ~np.isnan(label)})
