"""Read rows of a store, checking every byte against the shard's record. No file stays open, so a fork is safe.

A *block* is one chunk of each small array. Blocks and indexes are kept, so that a row costs one read, of its image.
"""

import glob
import json
import os
import struct
from functools import lru_cache
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import zstandard
from numpy.typing import NDArray

from ..errors import WorldgenError
from .manifest import REPLACED, Manifest, local_path, read_manifest
from .shards import DamageError, Index, ShardFile

_CACHE_BYTES = 256 * 2**20  # For shards' indexes, and as much again for blocks.
# A damaged record can fail in any of these ways.
_FAILURES = (DamageError, OSError, ValueError, LookupError, TypeError, struct.error, zstandard.ZstdError)


class Reader:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        root = local_path(path)
        manifest, complete = read_manifest(root)
        if not complete:
            missing = next((i for i in range(manifest.shards) if not (root / manifest.record_file(i)).exists()), None)
            gap = "" if missing is None else f", and {_rows(manifest, missing)} are the first that it lacks"
            old = next(root.parent.glob(f"{glob.escape(root.name)}{REPLACED}*"), None)
            kept = "" if old is None else f"; the store that it was to replace is in {old}"
            raise WorldgenError(f"{root} is unfinished: its writer was stopped or is still running{gap}{kept}")
        self.__setstate__((root, manifest))

    def __getstate__(self) -> tuple[Path, Manifest]:
        return self._root, self.manifest

    def __setstate__(self, state: tuple[Path, Manifest]) -> None:
        self._root, self.manifest = state
        manifest = self.manifest
        index_bytes = sum(20 * manifest.shard_rows // manifest.chunk_rows(key) + 500 for key in manifest.arrays)
        block_bytes = sum(manifest.block_rows * a.row_bytes + 100 for a in manifest.arrays.values() if not a.large)
        self._indexes = lru_cache(max(1, _CACHE_BYTES // index_bytes))(self._load_indexes)
        self._block = lru_cache(max(1, _CACHE_BYTES // block_bytes))(self._load_block)

    def is_at(self, path: str | os.PathLike[str]) -> bool:
        return local_path(path) == self._root

    def read(self, rows: NDArray[np.int64]) -> dict[str, NDArray[Any]]:
        arrays = self.manifest.arrays
        places: dict[int, list[tuple[int, int]]] = {}  # For each shard: (place in the batch, position in the shard).
        for place, row in enumerate(rows.tolist()):
            number, position = divmod(row, self.manifest.shard_rows)
            places.setdefault(number, []).append((place, position))

        batch = {key: np.empty((len(rows), *array.shape), array.dtype) for key, array in arrays.items()}
        buffers = {key: values.reshape(-1).view(np.uint8).data for key, values in batch.items()}
        small = [(key, array.row_bytes, [b""] * len(rows)) for key, array in arrays.items() if not array.large]
        decompress = zstandard.ZstdDecompressor().decompress
        large = [(key, array.row_bytes, buffers[key]) for key, array in arrays.items() if array.large]
        block_rows = self.manifest.block_rows
        for number, wanted in places.items():
            for place, position in wanted:
                block, offset = self._block(number, position // block_rows), position % block_rows
                for key, size, parts in small:
                    parts[place] = block[key][offset * size : (offset + 1) * size]
            for key, size, buffer in large:
                path, index = self._indexes(number)[key]
                try:
                    with ShardFile(path) as file:
                        for place, position in wanted:
                            buffer[place * size : (place + 1) * size] = decompress(file.chunk(index, position))
                except _FAILURES as error:
                    self._fail(number, self.manifest.shard_file(key, number), error)
        for key, _, parts in small:
            buffers[key][:] = b"".join(parts)
        return batch

    def _load_block(self, number: int, position: int) -> dict[str, bytes]:
        block = {}
        for key, (path, index) in self._indexes(number).items():
            if not self.manifest.arrays[key].large:
                try:
                    with ShardFile(path) as file:
                        block[key] = file.chunk(index, position)
                except _FAILURES as error:
                    self._fail(number, self.manifest.shard_file(key, number), error)
        return block

    def _load_indexes(self, number: int) -> dict[str, tuple[str, Index]]:
        """The path and index of each array's file."""
        manifest = self.manifest
        indexes = {}
        name = manifest.record_file(number)
        try:
            record = json.loads((self._root / name).read_bytes())
            if (record["fingerprint"], record["shard"]) != (manifest.fingerprint, number):
                raise DamageError("belongs to other rows or another store")
            entries = {key: record["arrays"][key] for key in manifest.arrays}  # While an error still names the record.
            for key, entry in entries.items():
                name = manifest.shard_file(key, number)
                path = f"{self._root}/{name}"
                with ShardFile(path) as file:
                    indexes[key] = path, file.index(entry, manifest.shard_rows // manifest.chunk_rows(key))
        except _FAILURES as error:
            self._fail(number, name, error)
        return indexes

    def _fail(self, number: int, name: str, error: Exception) -> NoReturn:
        if isinstance(error, OSError):
            problem = "is missing" if isinstance(error, FileNotFoundError) else f"cannot be read ({error.strerror})"
        else:
            problem = str(error) if isinstance(error, DamageError) else "is damaged, or its record is"
        raise WorldgenError(f"{self._root}: cannot read {_rows(self.manifest, number)}: {name} {problem}") from None


def _rows(manifest: Manifest, shard: int) -> str:
    rows = manifest.rows_of(shard)
    return f"rows {rows.start} to {rows.stop - 1}"
