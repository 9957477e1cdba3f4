"""A world whose factors all have levels or labels, as other libraries expect their data."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .datasets.indexing import source_of
from .engine import Batch
from .errors import MissingExtraError, WorldgenError, listing, quoted, whole_number
from .world import Dataset, World, engine_of

__all__ = ["GroundTruthData", "disent_data"]


class GroundTruthData:
    """The ground-truth interface of disentanglement_lib. Factors are level positions, and images float32 from 0 to 1.

    All randomness comes from the `random_state`, a `numpy.random.RandomState` or `Generator`.
    """

    def __init__(self, world: World) -> None:
        self.factors_num_values = _level_counts(world)
        self.num_factors = len(world.factors)
        self.factor_names = list(world.factors)
        self._world, self._main = world, engine_of(world).binding.main
        self.observation_shape = list(world.samples(1)[0][self._main].shape)

    def sample_factors(self, num: int, random_state: Any) -> NDArray[np.int64]:
        """Draw level positions from the world's own distribution, with its correlations, interventions and split."""
        return self._unrendered_rows(num, random_state)["levels"]

    def sample_observations_from_factors(self, factors: ArrayLike, random_state: Any) -> NDArray[np.float32]:
        """The factors are set, as by `do`, to any combination of levels. Confounders and noise are drawn afresh."""
        levels, world = np.asarray(factors), self._world
        if levels.ndim != 2 or levels.shape[1] != self.num_factors or levels.dtype.kind not in "iuf":
            raise WorldgenError(f"expected level positions of shape (n, {self.num_factors}), not {quoted(factors)}")
        values = {}
        for name, count, column in zip(world.factors, self.factors_num_values, levels.T, strict=True):
            if not (known := np.isin(column, np.arange(count))).all():
                raise WorldgenError(f"{name} has the positions 0 to {count - 1}, and not {column[known.argmin()]}")
            values[name] = np.array(world.levels[name])[column.astype(np.int64)]
        facts = self._unrendered_rows(len(levels), random_state)
        return self._observations(world.split(None).counterfactual(facts, do=values))

    def sample(self, num: int, random_state: Any) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
        """Factors and observations of the same rows."""
        batch = self._samples(random_state)[: whole_number("num", num, 0)]
        return batch["levels"], self._observations(batch)

    def sample_observations(self, num: int, random_state: Any) -> NDArray[np.float32]:
        """The observations of `sample` alone."""
        return self.sample(num, random_state)[1]

    def _samples(self, random_state: Any) -> Dataset:
        if not isinstance(random_state, np.random.RandomState | np.random.Generator):
            raise WorldgenError(f"random_state must be NumPy's RandomState or Generator, not {quoted(random_state)}")
        return self._world.samples(2**62, seed=int.from_bytes(random_state.bytes(7), "little"))

    def _unrendered_rows(self, num: int, random_state: Any) -> Batch:
        return source_of(self._samples(random_state)).describe(np.arange(whole_number("num", num, 0)))

    def _observations(self, batch: Batch) -> NDArray[np.float32]:
        seen = batch[self._main]
        return seen.astype(np.float32) / np.float32(255 if seen.dtype == np.uint8 else 1)


def disent_data(world: World, *, seed: int = 0, transform: Callable[[Any], Any] | None = None) -> Any:
    """The world's grid as a `GroundTruthData` of the disent package, rendered as it is read.

    Items are uint8 images, (H, W, 3), passed through `transform`. `seed` draws each item's confounders and noise.
    """
    counts = _level_counts(world)
    grid = world.grid(seed)
    if len(grid) != math.prod(counts):
        raise WorldgenError(f"disent needs every combination of levels, and {world!r} leaves some out")
    if engine_of(world).binding.main != "image":
        raise WorldgenError(f"disent needs images, and {world.name} has none")
    try:
        from disent.dataset.data import ArrayGroundTruthData
    except ModuleNotFoundError as error:
        raise MissingExtraError(f"disent_data needs {error.name}: run pip install disent", name=error.name) from None
    return ArrayGroundTruthData(_Images(grid), world.factors, tuple(counts), transform=transform)


class _Images:
    """The images of a data set, with as much of an array's interface as disent uses."""

    def __init__(self, data: Dataset) -> None:
        self._data = data
        self.shape = (len(data), *data[0]["image"].shape)

    def __getitem__(self, index: Any) -> Any:
        return self._data[index]["image"]


def _level_counts(world: World) -> list[int]:
    if not isinstance(world, World):
        raise WorldgenError(f"expected a World, not {quoted(world)}")
    if continuous := [name for name in world.factors if name not in world.levels]:
        raise WorldgenError(f"every factor needs 'levels' or 'labels', but these have a range: {listing(continuous)}")
    if conditional := engine_of(world).scene.conditional:
        raise WorldgenError(
            f"this interface cannot say that a factor is absent, but these have 'when': {listing(conditional)}. To"
            " score such a world, use worldgen.evaluate with factors="
        )
    return [len(world.levels[name]) for name in world.factors]
