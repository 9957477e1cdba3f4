"""Read rows of a store, checking every byte against the shard's record. No file stays open, so a fork is safe.

A *block* is one chunk of each small array, or in a bucket a whole shard of them. Blocks and the shards' indexes are
kept, so that a row costs one read for each large array.
"""

import bisect
import os
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple, cast

import numpy as np
import zstandard
from numpy.typing import NDArray

from ..errors import WorldgenError
from ..threads import run_all
from .folders import Folder, Part
from .manifest import Manifest, folder_at, read_manifest
from .records import problem_of, read_entries
from .shards import PLACE, DamageError, check_size, checked, checked_index, index_length

_CACHE_BYTES = 256 * 2**20  # For shards' indexes, and as much again for blocks.
_REQUESTS = 32  # Shards of a bucket that are opened at once.
# A sound shard of another store can have other chunks than the record says, or chunks of another size.
_FAILURES = (DamageError, OSError, OverflowError, ValueError, zstandard.ZstdError)


class _Index(NamedTuple):
    name: str  # Of an array's file in a shard.
    places: bytes
    checksums: bytes  # From the record.

    def locate(self, chunk: int) -> tuple[Part, bytes]:
        start, length = PLACE.unpack_from(self.places, chunk * PLACE.size)
        return (self.name, start, length), self.checksums[4 * chunk : 4 * chunk + 4]


class Reader:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        folder = folder_at(path)
        manifest, complete = read_manifest(folder)
        if not complete:
            raise WorldgenError(
                f"{folder} is unfinished: its writer was stopped or is still running{_first_gap(folder, manifest)};"
                " to finish it, write it again with --resume (resume=True)"
            )
        self.__setstate__((folder, manifest))

    def __getstate__(self) -> tuple[Folder, Manifest]:
        return self._folder, self.manifest

    def __setstate__(self, state: tuple[Folder, Manifest]) -> None:
        self._folder, self.manifest = folder, manifest = state
        self._small = {key: array.row_bytes for key, array in manifest.arrays.items() if not array.large}
        self._block_rows = manifest.shard_rows if folder.remote else manifest.block_rows
        index_bytes = sum((PLACE.size + 4) * manifest.chunks_per_shard(key) + 300 for key in manifest.arrays)
        block_bytes = sum(self._block_rows * size + 100 for size in self._small.values())
        self._indexes = lru_cache(max(1, _CACHE_BYTES // index_bytes))(self._load_indexes)
        self._block = lru_cache(max(1, _CACHE_BYTES // max(1, block_bytes)))(self._load_block)

    def is_at(self, path: str | os.PathLike[str]) -> bool:
        return str(folder_at(path)) == str(self._folder)

    def read(self, rows: NDArray[np.int64]) -> dict[str, NDArray[Any]]:
        listed, arrays, block_rows = rows.tolist(), self.manifest.arrays, self._block_rows
        if self._folder.remote:
            numbers = {row // block_rows for row in listed}
            run_all(cast("Callable[[int], None]", self._block), numbers, min(_REQUESTS, len(numbers)))
        batch = {key: np.empty((len(rows), *array.shape), array.dtype) for key, array in arrays.items()}
        blocks = [(self._block(row // block_rows), row % block_rows) for row in listed]
        for key, values in batch.items() if listed else ():
            buffer, size = values.data.cast("B"), arrays[key].row_bytes
            if arrays[key].large:
                self._read_large(key, listed, buffer)
            else:
                buffer[:] = b"".join([block[key][at * size : (at + 1) * size] for block, at in blocks])
        return batch

    def _read_large(self, key: str, rows: list[int], buffer: memoryview) -> None:
        shard_rows, size = self.manifest.shard_rows, self.manifest.arrays[key].row_bytes
        order = sorted(range(len(rows)), key=rows.__getitem__)  # So that each file is opened once.
        located = [self._indexes(rows[at] // shard_rows)[key].locate(rows[at] % shard_rows) for at in order]
        chunks = self._folder.read_parts([part for part, _ in located])
        decompress = zstandard.ZstdDecompressor().decompress
        frames = {}
        try:  # In two passes: system calls between the frames would slow zstd down.
            for at, (_, checksum) in zip(order, located, strict=True):
                frames[at] = checked(next(chunks), checksum)
            for at, frame in frames.items():
                buffer[at * size : (at + 1) * size] = decompress(frame)
        except _FAILURES as error:
            shard = rows[at] // shard_rows
            raise self._failure(shard, self.manifest.shard_file(key, shard), error) from None

    def _load_block(self, number: int) -> dict[str, bytes]:
        manifest = self.manifest
        shard, first = divmod(number * self._block_rows, manifest.shard_rows)
        end = min(first + self._block_rows, len(manifest.rows_of(shard)))
        positions = range(first // manifest.block_rows, -(-end // manifest.block_rows))
        indexes = self._indexes(shard)
        located = {key: [indexes[key].locate(position) for position in positions] for key in self._small}
        chunks = self._folder.read_parts([part for some in located.values() for part, _ in some])
        block = {}
        for key, some in located.items():
            try:
                block[key] = b"".join([checked(next(chunks), checksum) for _, checksum in some])
            except _FAILURES as error:
                raise self._failure(shard, indexes[key].name, error) from None
        return block

    def _load_indexes(self, shard: int) -> dict[str, _Index]:
        folder, manifest = self._folder, self.manifest
        name, indexes, parts = manifest.record_file(shard), {}, []
        try:
            entries = read_entries(folder, manifest, shard)
            for key, entry in entries.items():
                # Asking for a byte too many shows a file that is too long, without a request for its size.
                length = index_length(manifest.chunks_per_shard(key))
                parts.append((manifest.shard_file(key, shard), max(0, entry["bytes"] - length), length + 1))
            tails = folder.read_parts(parts)
            for (key, entry), (name, _, too_many) in zip(entries.items(), parts, strict=True):
                try:
                    indexes[key] = _Index(name, checked_index(next(tails), too_many - 1), entry["crc32c"])
                except _FAILURES:
                    check_size(folder.size(name), entry)  # The likeliest cause, and the clearest.
                    raise
        except _FAILURES as error:
            raise self._failure(shard, name, error) from None
        return indexes

    def _failure(self, shard: int, name: str, error: Exception) -> WorldgenError:
        rows = self.manifest.rows_text(shard, shard)
        return WorldgenError(f"{self._folder}: cannot read {rows}: {problem_of(name, error)}")


def _first_gap(folder: Folder, manifest: Manifest) -> str:
    """Shards are written roughly in order, so halving comes near the first gap with few requests."""

    def has(shard: int) -> bool:
        with suppress(OSError):
            return bool(folder.size(manifest.record_file(shard)))
        return False

    end = bisect.bisect(range(manifest.shards), False, key=lambda shard: not has(shard))
    gap = next((shard for shard in range(max(0, end - 64), min(end + 1, manifest.shards)) if not has(shard)), None)
    return "" if gap is None else f", and it lacks {manifest.rows_text(gap, gap)} at least"
