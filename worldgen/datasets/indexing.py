"""Data sets: numbered rows that are rendered or read on demand. A *batch* is a dict of arrays with a row axis first."""

import dataclasses
import operator
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import rng
from ..causal.batches import DIMENSIONS, as_batch, interleaved
from ..causal.regime import describe_regime
from ..errors import RowIndexError, WorldgenError, quoted
from ..recipes import Recipe
from ..rendering.binding import Binding, check_batch_size
from ..spec.scene import SECTIONS
from ..storage import formats
from ..storage.manifest import Array, Manifest
from ..storage.options import WriteOptions
from ..threads import thread_count
from .collation import as_rows

if TYPE_CHECKING:
    from ..world import World

Batch: TypeAlias = dict[str, NDArray[Any]]


class Dataset(ABC):
    """Rows from a `World` or from `open_dataset`. It is also a map-style PyTorch data set.

    `data[7]` is one row; `data[:256]`, `data[[5, 1, 5]]` and `data[mask]` are batches.
    """

    def __init__(self, manifest: Manifest, threads: int | None) -> None:
        self._manifest = manifest
        self._row_bytes = sum(array.row_bytes for array in manifest.arrays.values())
        self._threads = threads

    @property
    @abstractmethod
    def world(self) -> "World":
        """The world that the rows come from."""

    @abstractmethod
    def _read(self, rows: NDArray[np.int64], threads: int) -> Batch: ...

    def __len__(self) -> int:
        return self._manifest.rows

    def __repr__(self) -> str:
        name, recipe = self._manifest.origin["spec"]["name"], self._manifest.origin["recipe"]
        return f"<worldgen.Dataset: {len(self):,} rows of {name}{describe_regime(recipe)} ({recipe['kind']})>"

    def _repr_png_(self) -> bytes:
        """How a notebook shows it."""
        from ..inspection.pictures import page, sheets

        count = max(2, 8 // (sheets.view_count(self._manifest) or 1))
        return page.as_png(sheets.contact_sheet(self._manifest, self.__getitem__, self._typical_rows(count, 0)))

    def _typical_rows(self, count: int, seed: int) -> Sequence[int]:
        from ..inspection.pictures.sheets import spread_rows

        is_drawn = isinstance(self, LiveDataset) and self._manifest.origin["recipe"]["kind"] != "grid"
        return range(min(count, len(self))) if is_drawn else spread_rows(len(self), count, seed)

    def _describe_rows(self, rows: ArrayLike) -> Batch:
        """A batch without the keys that the renderer fills."""
        keys, step = list(self._manifest.arrays), max(1, 2**24 // self._row_bytes)
        wanted, keys = np.asarray(rows), keys[keys.index("factors") :]
        parts = (self[wanted[start : start + step]] for start in range(0, max(len(wanted), 1), step))
        small = [[part[key] for key in keys] for part in parts]
        return {key: np.concatenate(arrays) for key, *arrays in zip(keys, *small, strict=True)}

    def __getitem__(self, index: SupportsIndex | slice | ArrayLike) -> dict[str, Any]:
        if isinstance(index, slice):
            return self._read(self._rows_in_slice(index), thread_count(self._threads))
        if isinstance(index, tuple):
            raise RowIndexError(
                f"a data set has one axis, so {quoted(index)} is no index; for several rows pass a list"
            )
        rows = self._rows_in_array(index)
        batch = self._read(rows.reshape(-1), thread_count(self._threads))
        return batch if rows.ndim else {key: values[0] for key, values in batch.items()}

    def __getitems__(self, indices: Sequence[int]) -> list[dict[str, Any]]:
        """How a DataLoader asks for a whole batch at once. Its default collation needs a list of rows."""
        return as_rows(self[list(indices)])

    def __iter__(self) -> Iterator[dict[str, Any]]:
        step = max(1, 2**20 // self._row_bytes)
        for start in range(0, len(self), step):
            yield from self.__getitems__(range(start, min(start + step, len(self))))

    def save(
        self,
        path: str | os.PathLike[str],
        *,
        overwrite: bool = False,
        resume: bool = False,
        threads: int | None = None,
        client: Any = None,
    ) -> None:
        """Write all rows in the format that the path's ending picks.

        `overwrite` lets them replace what worldgen wrote there, and nothing else. `resume` finishes a Zarr store that
        was interrupted. `client`, of dask.distributed, spreads the work over its cluster.
        """
        self._save(path, WriteOptions(overwrite, resume, threads, client))

    def _save(self, path: str | os.PathLike[str], options: WriteOptions) -> None:
        options = dataclasses.replace(options, threads=options.threads or self._threads)
        formats.write(path, self._manifest, partial(self._read, threads=1), options)

    def _rows_in_slice(self, index: slice) -> NDArray[np.int64]:
        try:
            rows = range(len(self))[index]
        except (TypeError, ValueError) as error:
            raise RowIndexError(f"cannot take the slice {quoted(index)}: {error}") from None
        check_batch_size(len(rows), self._row_bytes)
        return rows.start + np.arange(len(rows), dtype=np.int64) * (rows.step if len(rows) > 1 else 0)

    def _rows_in_array(self, index: Any) -> NDArray[np.int64]:
        expected = (
            "rows are chosen by an integer, a slice, a flat array of integers, or a mask with a value for each row"
        )
        try:
            check_batch_size(len(index) if isinstance(index, range) else 0, self._row_bytes)
            rows = np.asarray(index)
        except (TypeError, ValueError, OverflowError) as error:
            raise RowIndexError(f"{expected}: {error}") from None
        if rows.dtype == bool and rows.shape == (len(self),):
            rows = np.flatnonzero(rows)
        elif rows.ndim > 1 or (rows.size and rows.dtype.kind not in "iu"):
            hint = f" (for one key of some rows, write data[:8][{index!r}])" if isinstance(index, str) else ""
            raise RowIndexError(f"{expected}, not by {quoted(index)}{hint}")
        check_batch_size(rows.size, self._row_bytes)
        lowest, highest = map(operator.index, (rows.min(), rows.max())) if rows.size else (0, -1)
        if lowest < -len(self) or highest >= len(self):
            raise RowIndexError(
                f"there is no row {lowest if lowest < -len(self) else highest}: the data set has {len(self):,}"
            )
        rows = rows.astype(np.int64)
        return np.asarray(rows % len(self)) if lowest < 0 else rows


class LiveDataset(Dataset):
    def __init__(self, world: "World", binding: Binding, recipe: Recipe, length: int, threads: int | None) -> None:
        self._world = world
        self._binding = binding
        self._recipe = recipe
        super().__init__(self._describe(length), threads)
        check_batch_size(1, self._row_bytes)
        binding.prepare()

    @property
    def world(self) -> "World":
        return self._world

    def _read(self, rows: NDArray[np.int64], threads: int) -> Batch:
        return self._batch(rows, threads)

    def _describe_rows(self, rows: ArrayLike) -> Batch:
        return self._batch(np.array(rows, np.int64), None)

    def _batch(self, rows: NDArray[np.int64], threads: int | None) -> Batch:
        recipe, binding = self._recipe, self._binding
        views, extra = recipe.draw(rows)
        state = interleaved(views)
        binding.sign(state.words[:, -1])
        batch = binding.render(state.columns(recipe.scene), state.words[:, -1], state.rows, threads) if threads else {}
        batch |= as_batch(recipe.regime, state)
        if recipe.has_views:
            batch = {key: values.reshape(len(rows), len(views), *values.shape[1:]) for key, values in batch.items()}
        return batch | extra | {"index": rows}

    def _describe(self, length: int) -> Manifest:
        scene, renderer = self._binding.scene, self._binding.renderer
        columns = {section: list(names) for section in SECTIONS if (names := scene.names(section))}
        origin = {
            "spec": scene.canonical(),
            "recipe": self._recipe.canonical,
            "seed": self._recipe.seed,
            "rng_version": rng.VERSION,
            "renderer": {"name": renderer.name, "version": renderer.version},
            "columns": columns | {"variables": list(scene.variables)},
            "levels": {name: list(d.levels) for name, d in scene.domains.items() if d.levels and not d.labels},
            "labels": {name: list(d.labels) for name, d in scene.domains.items() if d.labels},
        }
        no_rows = self._read(np.empty(0, np.int64), 1)
        view = ["view"] * self._recipe.has_views
        dimensions = {key: view + names for key, names in (DIMENSIONS | self._binding.dimensions).items()}
        dimensions |= self._recipe.dimensions | {"index": []}
        large = [key for key, output in self._binding.outputs.items() if output.per_pixel]
        arrays = {
            key: Array(values.dtype.name, list(values.shape[1:]), dimensions[key], key in large)
            for key, values in no_rows.items()
        }
        return Manifest(length, arrays, origin)


class StoredDataset(Dataset):
    def __init__(self, reader: formats.RowReader, rebuild_world: Callable[[], "World"]) -> None:
        super().__init__(reader.manifest, None)
        self._reader = reader
        self._rebuild_world = rebuild_world
        self._world: World | None = None

    @property
    def world(self) -> "World":
        """Rebuilt when first asked for, so that the rows can be read where their renderer is not installed."""
        self._world = self._world or self._rebuild_world()
        return self._world

    def _read(self, rows: NDArray[np.int64], threads: int) -> Batch:
        return self._reader.read(rows)

    def _save(self, path: str | os.PathLike[str], options: WriteOptions) -> None:
        if self._reader.is_at(path):
            raise WorldgenError(f"cannot save the store {os.fspath(path)} onto itself")
        super()._save(path, options)
