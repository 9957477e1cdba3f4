"""Counterfactual pairs (Brehmer et al. 2022): a row, and the same row with the same noise after an intervention."""

import itertools
import json
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from .. import rng
from ..causal.counterfactuals import with_changes
from ..causal.layouts import relaid
from ..causal.mechanisms import Rows
from ..causal.model import Mask, State
from ..causal.regime import Regime
from ..errors import WorldgenError, quoted
from ..spec.interventions import Change, read_changes
from ..spec.mechanisms import Formula
from ..spec.scene import Scene
from .base import Drawn, Views
from .subsets import mask_of

_MOST_OPTIONS = 1024


def read_options(scene: Scene, do: Any) -> list[list[Change]]:
    """Read one intervention, or a list of them."""
    options = [do] if isinstance(do, Mapping) else do
    if not isinstance(options, list | tuple) or not 1 <= len(options) <= _MOST_OPTIONS:
        raise WorldgenError(
            f"do takes a mapping from variables to values, or a list of 1 to {_MOST_OPTIONS:,} such, not {quoted(do)}"
        )
    return [read_changes(scene, option) for option in options]


def canonical_option(changes: Sequence[Change]) -> dict[str, Any]:
    return {change.name: change.canonical for change in changes}


class CounterfactualPairs(Views):
    kind = "counterfactual_pairs"
    dimensions: ClassVar = {"targets": ["factor"], "changed": ["factor"]}
    _wanted = "counterfactual that is allowed"

    def __init__(self, regime: Regime, seed: int, do: Any) -> None:
        options = read_options(regime.scene, do)
        self._options = sorted(options, key=lambda option: json.dumps(canonical_option(option), sort_keys=True))
        written = list(map(canonical_option, self._options))
        super().__init__(regime, seed, itertools.chain(*options), do=written)
        self._targets = mask_of(self.factors, written)
        self._picks = self._choices(["pick"])
        self._draws = any(not isinstance(change.mechanism, Formula) for option in options for change in option)
        self.check()

    def draw(self, rows: Rows) -> Drawn:
        views = self._pair(rows, picks := self._picked(rows))
        return Drawn(views, {"targets": self._targets[picks], "changed": self._changed(*views)})

    def _picked(self, rows: Rows) -> Rows:
        return rng.below(self._picks.words(rows)[:, 0], len(self._options))

    def _pair(self, rows: Rows, picks: Rows) -> Sequence[State]:
        # The intervention comes after every `given`, so only the bounds bind the second view.
        def partners(
            first: State, places: Rows, turns: Rows | int, attempts: Rows | int, layouts: Rows | int
        ) -> tuple[Sequence[State], Mask]:
            words = relaid(self.scene, self._words(first.rows, turns, 1, attempts), layouts)
            second = with_changes(self.model, first, self._options, picks[places], words)
            return [second], self.regime.meets(self.regime.but_for_overlaps(self.regime.bounds), second)

        return (self._with_partners if self._draws else self._with_fixed_partners)(rows, partners)
