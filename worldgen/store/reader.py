"""Read rows of a store, checking every byte against the shard's record. No file stays open, so a fork is safe.

A *block* holds, row by row, one chunk of each small array and the places of the large arrays' chunks. Blocks and the
shards' indexes are kept, so that a row costs one read for each large array.
"""

import bisect
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
import zstandard
from numpy.typing import NDArray

from ..errors import WorldgenError
from ..threads import run_all
from .folders import Folder
from .manifest import Manifest, folder_at, read_manifest
from .records import problem_of, read_entries
from .shards import PLACE, DamageError, check_size, checked, index_length, places_in

_CACHE_BYTES = 256 * 2**20  # For shards' indexes, and as much again for blocks.
_REQUESTS = 32  # Shards of a bucket that are opened at once.
_FAILURES = (DamageError, OSError, zstandard.ZstdError)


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
        arrays = manifest.arrays
        self._row = np.dtype([(key, PLACE if a.large else (a.dtype, tuple(a.shape))) for key, a in arrays.items()])
        self._block_rows = manifest.shard_rows if folder.remote else manifest.block_rows
        index_bytes = sum(PLACE.itemsize * manifest.chunks_per_shard(key) + 300 for key in arrays)
        self._indexes = lru_cache(max(1, _CACHE_BYTES // index_bytes))(self._load_indexes)
        self._block = lru_cache(max(1, _CACHE_BYTES // (self._block_rows * self._row.itemsize)))(self._load_block)

    def is_at(self, path: str | os.PathLike[str]) -> bool:
        return str(folder_at(path)) == str(self._folder)

    def read(self, rows: NDArray[np.int64]) -> dict[str, NDArray[Any]]:
        numbers, offsets = (part.tolist() for part in np.divmod(rows, self._block_rows))
        blocks, size = self._blocks(numbers), self._row.itemsize
        parts = [blocks[number][at * size : (at + 1) * size] for number, at in zip(numbers, offsets, strict=True)]
        table = np.frombuffer(b"".join(parts), self._row)
        return {
            key: self._read_large(key, rows, table[key]) if array.large else table[key].copy()
            for key, array in self.manifest.arrays.items()
        }

    def _blocks(self, numbers: list[int]) -> dict[int, bytes]:
        if not self._folder.remote:
            return {number: self._block(number) for number in sorted(set(numbers))}
        blocks = dict.fromkeys(numbers, b"")
        run_all(lambda number: blocks.update({number: self._block(number)}), list(blocks), min(_REQUESTS, len(blocks)))
        return blocks

    def _read_large(self, key: str, rows: NDArray[np.int64], places: NDArray[Any]) -> NDArray[Any]:
        manifest, array = self.manifest, self.manifest.arrays[key]
        values = np.empty((len(rows), *array.shape), array.dtype)
        buffer, size = values.reshape(-1).view(np.uint8).data, array.row_bytes
        order = np.argsort(rows)  # So that each file is opened once.
        shards, places = (rows[order] // manifest.shard_rows).tolist(), places[order]
        names = {shard: manifest.shard_file(key, shard) for shard in set(shards)}
        parts = zip(map(names.__getitem__, shards), places["start"].tolist(), places["length"].tolist(), strict=True)
        chunks = self._folder.read_parts(list(parts))
        decompress = zstandard.ZstdDecompressor().decompress
        for shard, start, crc in zip(shards, (order * size).tolist(), places["crc"].tolist(), strict=True):
            try:
                buffer[start : start + size] = decompress(checked(next(chunks), crc))
            except (*_FAILURES, ValueError) as error:  # The last is for a chunk of another size.
                raise self._failure(shard, names[shard], error) from None
        return values

    def _load_block(self, number: int) -> bytes:
        manifest = self.manifest
        shard, first = divmod(number * self._block_rows, manifest.shard_rows)
        block = np.zeros(self._block_rows, self._row)
        wanted = {}
        for key, (name, places) in self._indexes(shard).items():
            chunk_rows = manifest.chunk_rows(key)
            places = places[first // chunk_rows : (first + self._block_rows) // chunk_rows]
            if manifest.arrays[key].large:
                block[key][: len(places)] = places
            else:
                wanted[key] = name, places.tolist()
        chunks = self._folder.read_parts([(name, at, size) for name, some in wanted.values() for at, size, _ in some])
        for key, (name, listed) in wanted.items():
            array = manifest.arrays[key]
            try:
                content = b"".join([checked(next(chunks), crc) for _, _, crc in listed])
                values = np.frombuffer(content, array.dtype).reshape(len(listed) * manifest.block_rows, *array.shape)
            except (*_FAILURES, ValueError) as error:
                raise self._failure(shard, name, error) from None
            block[key][: len(values)] = values
        return block.tobytes()

    def _load_indexes(self, shard: int) -> dict[str, tuple[str, NDArray[Any]]]:
        """The name of each array's file, and the places of its chunks."""
        folder, manifest = self._folder, self.manifest
        name, indexes = manifest.record_file(shard), {}
        try:
            entries = read_entries(folder, manifest, shard)
            lengths = {key: index_length(manifest.chunks_per_shard(key)) for key in entries}
            # One byte more than there should be shows a file that is too long, without asking for its size.
            parts = [
                (manifest.shard_file(key, shard), max(0, entries[key]["bytes"] - length), length + 1)
                for key, length in lengths.items()
            ]
            tails = folder.read_parts(parts)
            for key, (name, _, _) in zip(entries, parts, strict=True):
                indexes[key] = name, places_in(self._index(tails, name, lengths[key], entries[key]), entries[key])
        except (*_FAILURES, OverflowError) as error:
            raise self._failure(shard, name, error) from None
        return indexes

    def _index(self, tails: Iterator[bytes], name: str, length: int, entry: dict[str, Any]) -> bytes:
        try:
            if len(tail := next(tails)) != length:
                raise DamageError("has a damaged index")
        except (DamageError, OSError):
            check_size(self._folder.size(name), entry)  # The likeliest cause, and the clearest.
            raise
        return tail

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
