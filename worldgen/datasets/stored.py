"""Rows that are read from a store or a file."""

import dataclasses
import os
import warnings
from typing import Any

import numpy as np

from ..causal.mechanisms import Rows
from ..engine import Batch, Engine, engine_of_origin
from ..errors import WorldgenError, warn
from ..recipes import from_canonical
from ..rendering.protocol import Renderer
from ..rendering.registry import checked_renderer
from ..spec.python import checked_mechanisms, restored
from ..storage import formats
from ..storage.assets import sound_asset
from ..storage.options import WriteOptions
from ..storage.origin import is_imported
from ..storage.paths import AnyPath
from .live import drawn

_PART_BYTES = 2**24  # Of the rows that are read at once for some of their keys.
_RUNS, _RUN_ROWS = 4, 64  # Of the rows that are compared with their world's.


class StoredRows:
    def __init__(self, path: AnyPath, renderer: Renderer | None = None, mechanisms: Any = None) -> None:
        self.reader = formats.open_reader(path)
        self.manifest = self.reader.manifest
        arrays, describing = self.manifest.arrays, self.manifest.describing_keys
        self.light_keys = [key for key in arrays if key in describing or not arrays[key].large]
        self._title = os.fspath(path)
        self._renderer = None if renderer is None else checked_renderer(renderer)
        self._mechanisms = checked_mechanisms(mechanisms)

    def engine(self) -> Engine:
        """Build the engine only when asked, so that the rows can be read where their renderer is not installed."""
        origin = self.manifest.origin
        engine = engine_of_origin(self._title, origin, self._renderer, self._mechanisms, self.reader.packed_asset)
        if not is_imported(origin) and (difference := self._difference(engine)):
            warn(f"{self._title} holds other rows than its world gives today: {difference}")
        return engine

    def _difference(self, engine: Engine) -> str | None:
        """How some stored rows differ from new ones. The pixels are left to the renderer's version."""
        origin, length = self.manifest.origin, self.manifest.rows
        run = max(1, min(_RUN_ROWS, length, _PART_BYTES // self.manifest.row_bytes))
        rows = np.unique([(length - run) * place // (_RUNS - 1) + np.arange(run) for place in range(_RUNS)])
        try:
            stored = self.describe(rows)
            with warnings.catch_warnings(action="ignore"):  # The writer has had them.
                recipe = from_canonical(engine.scene, restored("", origin["recipe"], self._mechanisms), origin["seed"])
                new = drawn(engine.under(recipe.regime), recipe, rows, rendered=False)
        except WorldgenError:  # Damage, or a mechanism that only the recipe needs. The world is of use all the same.
            return None
        for key in [key for key in stored if key in new and key != "exogenous"]:  # That holds the renderer's version.
            if stored[key].shape != new[key].shape:
                return f"{key!r} has another shape"
            # A Python mechanism may round a row differently in another batch.
            if not (same := np.isclose(stored[key], new[key], 1e-6, 1e-6, True).reshape(len(rows), -1).all(1)).all():
                return f"{key!r} differs in {np.sum(~same)} of the {len(rows)} that were compared"
        return None

    def read(self, rows: Rows) -> Batch:
        return self.reader.read(rows)

    def read_some(self, rows: Rows, keys: frozenset[str]) -> Batch:
        """Read in parts, since a reader may need a whole row to check any of it."""
        step = max(1, _PART_BYTES // self.manifest.row_bytes)
        if len(rows) <= step:
            return self.reader.read(rows, keys)
        arrays = self.manifest.arrays
        batch = {key: np.empty((len(rows), *array.shape), array.dtype) for key, array in arrays.items() if key in keys}
        for start in range(0, len(rows), step):
            for key, values in self.reader.read(rows[start : start + step], keys).items():
                batch[key][start : start + step] = values
        return batch

    def describe(self, rows: Rows) -> Batch:
        return self.read_some(rows, frozenset(self.manifest.describing_keys))

    def packed_asset(self, digest: str) -> bytes:
        return sound_asset(self._title, self.manifest, self.reader.packed_asset, digest)

    def save(self, path: AnyPath, options: WriteOptions) -> None:
        if self.reader.is_at(path):
            raise WorldgenError(f"cannot save the store {os.fspath(path)} onto itself")
        formats.write(path, self.manifest, self.reader.read, dataclasses.replace(options, assets=self.packed_asset))
