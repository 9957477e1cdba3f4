"""Rows that are read from a store or a file."""

import dataclasses
import os
from typing import Any

import numpy as np

from ..causal.mechanisms import Rows
from ..engine import Batch, Engine, engine_of_origin
from ..errors import WorldgenError
from ..rendering.protocol import Renderer
from ..rendering.registry import checked_renderer
from ..spec.python import checked_mechanisms
from ..storage import formats
from ..storage.assets import sound_asset
from ..storage.options import WriteOptions
from ..storage.paths import AnyPath

_PART_BYTES = 2**24  # Of the rows that are read at once for some of their keys.


class StoredRows:
    def __init__(self, path: AnyPath, renderer: Renderer | None = None, mechanisms: Any = None) -> None:
        self.reader = formats.open_reader(path)
        self.manifest = self.reader.manifest
        self._title = os.fspath(path)
        self._renderer = None if renderer is None else checked_renderer(renderer)
        self._mechanisms = checked_mechanisms(mechanisms)

    def engine(self) -> Engine:
        """Built only when asked for, so that the rows can be read where their renderer is not installed."""
        return engine_of_origin(
            self._title, self.manifest.origin, self._renderer, self._mechanisms, self.reader.packed_asset
        )

    def read(self, rows: Rows) -> Batch:
        return self.reader.read(rows)

    def read_some(self, rows: Rows, keys: frozenset[str]) -> Batch:
        """In parts, since a reader may need a whole row to check any of it."""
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
