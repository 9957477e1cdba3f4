"""A *recipe* says how the rows of a data set are drawn from a scene. Row i never depends on how many there are."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import rng
from ..causal.sampling import State, propagate, streams
from ..errors import WorldgenError, listing
from ..portable import Floats
from ..spec.scene import Scene

MOST_ROWS = 2**63 - 1


class Recipe:
    kind: str
    capacity = MOST_ROWS  # The rows that the recipe defines.

    def __init__(self, scene: Scene, seed: int) -> None:
        self.scene = scene
        self.seed = rng.checked_seed(seed)
        self._streams = streams(scene, self.seed, self.canonical())

    def canonical(self) -> dict[str, Any]:
        """Plain JSON. It salts the random streams, so a key that is added later must be absent at its default."""
        return {"kind": self.kind}

    def draw(self, rows: NDArray[np.int64]) -> State:
        return propagate(self.scene, rows, self._streams.words(rows), self._set_values(rows))

    def _set_values(self, rows: NDArray[np.int64]) -> dict[str, Floats]:
        return {}


class Samples(Recipe):
    """Independent draws from the scene."""

    kind = "samples"


class Grid(Recipe):
    """Every combination of the factors' levels, the last factor fastest. Confounders and noise are drawn."""

    kind = "grid"

    def __init__(self, scene: Scene, seed: int) -> None:
        super().__init__(scene, seed)
        self._levels = {name: scene.variables[name].domain.values for name in scene.names("factors")}
        if continuous := [name for name, levels in self._levels.items() if not len(levels)]:
            raise WorldgenError(
                f"a grid needs 'levels' or 'labels' on every factor, but these have a range: {listing(continuous)}"
            )
        self.capacity = math.prod(map(len, self._levels.values()))
        if self.capacity > MOST_ROWS:
            raise WorldgenError(f"the grid would have more than {MOST_ROWS:,} rows")

    def _set_values(self, rows: NDArray[np.int64]) -> dict[str, Floats]:
        values = {}
        for name, levels in reversed(self._levels.items()):
            rows, positions = np.divmod(rows, len(levels))
            values[name] = levels[positions]
        return values
