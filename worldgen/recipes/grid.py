"""Every combination of the factors' levels, the last factor fastest. Confounders and noise are drawn.

A factor that `do` has replaced is no axis. A condition on the axes alone leaves *cells* out; any other is met by
drawing again.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ..causal.attempts import first_passing
from ..causal.mechanisms import Rows
from ..causal.model import Mask, Model, State
from ..causal.regime import Regime, satisfied
from ..causal.sight import showing
from ..errors import WorldgenError, listing
from ..portable import Floats
from .base import MOST_ROWS, Drawn, Recipe

_MOST_FILTERED = 2**23  # Combinations of the axes that conditions read.
_MOST_ATTEMPTS, _CHUNK = 2**20, 2**16


class Grid(Recipe):
    kind = "grid"

    def __init__(self, regime: Regime, seed: int) -> None:
        super().__init__(regime, seed)
        self._streams = regime.streams(self.seed, self.canonical)
        axes = [name for name in self.factors if self.model.keeps_own_mechanism(name)]
        self._levels = {name: self.scene.variables[name].domain.values for name in axes}
        if continuous := [name for name, levels in self._levels.items() if not len(levels)]:
            raise WorldgenError(
                f"a grid needs 'levels' or 'labels' on every factor, but these have a range: {listing(continuous)}"
            )
        if math.prod(map(len, self._levels.values())) > MOST_ROWS:
            raise WorldgenError(f"the grid would have more than {MOST_ROWS:,} rows")
        self._cells = _Cells({name: len(levels) for name, levels in self._levels.items()}, *self._kept_cells())
        self.capacity = self._cells.count
        if not self.capacity:
            raise WorldgenError(
                f"no row of the grid lies where {regime.describe_conditions()}: the acceptance rate is 0"
            )
        if regime.is_filtered:
            self.draw(np.arange(1))
            self.draw(np.linspace(0, min(self.capacity - 1, 2**53), 16).astype(np.int64))

    def _decided_by(self, model: Model, names: Sequence[str]) -> set[str] | None:
        """The variables that these are computed from, themselves included; or None if any of that is drawn."""
        found, unseen = set(), set(names)
        while unseen:
            found.add(name := unseen.pop())
            if model.draws(name, interventions_only=name in self._levels):
                return None
            read = [parent for link in model.links.get(name, ()) for parent in link.change.mechanism.parents]
            unseen |= set(read if name in self._levels else model.parents[name]) - found
        return found

    def _kept_cells(self) -> tuple[list[str], Mask]:
        """The axes that conditions read, and which combinations of their levels pass."""
        deciding = [
            (model, condition, needed)
            for model, conditions in self.regime.conditions
            for condition in conditions
            if (needed := self._decided_by(model, condition.expression.term.variables())) is not None
        ]
        axes = [name for name in self._levels if any(name in needed for *_, needed in deciding)]
        shape = [len(self._levels[name]) for name in axes]
        if math.prod(shape) > _MOST_FILTERED:
            raise WorldgenError(f"a grid's conditions may read at most {_MOST_FILTERED:,} combinations of levels")
        kept = np.ones(math.prod(shape), bool)
        for start in range(0, len(kept), _CHUNK):
            cells = np.arange(start, min(start + _CHUNK, len(kept)))
            values = self._values(dict(zip(axes, np.unravel_index(cells, shape or 1), strict=False)))
            no_words = np.zeros((len(cells), len(self.scene.variables) + 1), np.uint64)
            for model, condition, needed in deciding:
                order = [name for name in model.order if name in needed]
                state = model.propagate(cells, no_words, order=order, instead=values)
                kept[cells] &= satisfied(self.scene, [condition], state)
        return axes, kept.reshape(shape)

    def _values(self, positions: Mapping[str, NDArray[np.int64]]) -> dict[str, Floats]:
        return {name: self._levels[name][column] for name, column in positions.items()}

    def draw(self, rows: Rows) -> Drawn:
        values = self._values(self._cells.positions(rows))

        def attempt(places: Rows, attempts: Rows) -> tuple[Sequence[State], Mask]:
            words = self._streams.words(rows[places], attempt=attempts)
            instead = {name: column[places] for name, column in values.items()}
            state, passed = self.regime.judged(lambda model: model.propagate(rows[places], words, instead=instead))
            return [state], showing(self.scene, state, passed)

        (state,), found = first_passing(len(rows), attempt, _MOST_ATTEMPTS)
        if not found.all():
            raise WorldgenError(
                f"row {rows[found.argmin()]} of the grid cannot meet {self.regime.describe_conditions()}: the"
                f" acceptance rate is 0 in {_MOST_ATTEMPTS:,} draws. A grid leaves out rows only by conditions on its"
                " factors alone"
            )
        state.is_set[:, [self.scene.column[name] for name in self._levels]] = True
        return Drawn([state], {})


class _Cells:
    """Numbers the kept cells of a grid, without listing them: only the filtered axes have tables."""

    def __init__(self, sizes: Mapping[str, int], filtered: Sequence[str], kept: Mask) -> None:
        self._sizes = sizes
        # For a filtered axis and each way to fill those before it: the kept combinations that come before each level.
        self._before: dict[str, NDArray[np.int64]] = {}
        counts = kept.astype(np.int64)
        for name in reversed(filtered):
            self._before[name] = np.concatenate([[0], counts.ravel().cumsum()])
            counts = counts.sum(axis=-1)
        self._kept = int(counts)
        self._free = math.prod(size for name, size in sizes.items() if name not in filtered)
        self.count = self._kept * self._free

    def positions(self, rows: Rows) -> dict[str, NDArray[np.int64]]:
        positions = {}
        # The filtered levels so far as one number, the kept combinations under them, and the free axes' cells to come.
        prefix, under, free = np.zeros_like(rows), np.full_like(rows, self._kept), self._free
        for name, size in self._sizes.items():
            if (before := self._before.get(name)) is None:
                free //= size
                positions[name], rows = np.divmod(rows, under * free)
            else:
                start = before[prefix * size]
                chosen = before.searchsorted(start + rows // free, "right") - 1
                positions[name], rows = chosen - prefix * size, rows - (before[chosen] - start) * free
                prefix, under = chosen, before[chosen + 1] - before[chosen]
        return positions
