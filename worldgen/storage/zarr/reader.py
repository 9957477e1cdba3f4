"""Read rows of a store, checking every byte against the shard's record. No file stays open, so a fork is safe.

A *block* holds, row by row, the values of the small arrays and the places of the large arrays' chunks. It spans one
chunk of the small arrays, or in a bucket a shard. Blocks and shards' indexes are kept, so a row's image is one read.
"""

import bisect
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple, cast

import numpy as np
import zstandard
from numpy.typing import NDArray

from ...errors import WorldgenError
from ...threads import run_all
from ..manifest import DamagedStoreError, Manifest
from ..paths import AnyPath
from .assets import read_asset
from .description import read_manifest, rewriting_of
from .folders import Folder, Part
from .layout import FORMAT_VERSION, block_rows, chunks_per_shard, folder_at, record_file, shard_file
from .records import problem_of, read_entries
from .shards import PLACE, DamageError, check_size, checked, checked_index, index_length

_BLOCK_CACHE_BYTES, _INDEX_CACHE_BYTES = 2**30, 2**28
_CHUNK = np.dtype([("start", "<u8"), ("length", "<u8"), ("checksum", "V4")])  # Of a large array, in a block.
_REQUESTS = 32  # Shards of a bucket that are opened at once.
# A sound shard of another store can have other chunks than the record says, or chunks of another size.
_FAILURES = (DamageError, OSError, OverflowError, ValueError, zstandard.ZstdError)


class _Index(NamedTuple):
    name: str  # Of an array's file in a shard.
    places: bytes
    checksums: bytes  # From the record.

    def part(self, chunk: int) -> Part:
        start, length = PLACE.unpack_from(self.places, chunk * PLACE.size)
        return self.name, start, length


class Reader:
    format_version = FORMAT_VERSION

    def __init__(self, folder: Folder) -> None:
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
        self._small = [key for key, array in arrays.items() if not array.large]
        self._row = np.dtype([(key, _CHUNK if a.large else (a.dtype, tuple(a.shape))) for key, a in arrays.items()])
        self._block_rows = manifest.shard_rows if folder.remote else block_rows(manifest)
        index_bytes = sum(_CHUNK.itemsize * chunks_per_shard(manifest, key) + 300 for key in arrays)
        self._indexes = lru_cache(max(1, _INDEX_CACHE_BYTES // index_bytes))(self._load_indexes)
        block_bytes = self._block_rows * self._row.itemsize + 200
        self._block = lru_cache(max(1, _BLOCK_CACHE_BYTES // block_bytes))(self._load_block)

    def is_at(self, path: AnyPath) -> bool:
        return str(folder_at(path)) == str(self._folder)

    def packed_asset(self, digest: str) -> bytes:
        return read_asset(self._folder, digest)

    def read(self, rows: NDArray[np.int64], keys: frozenset[str] | None = None) -> dict[str, NDArray[Any]]:
        listed, size, block = rows.tolist(), self._row.itemsize, self._block
        places = [divmod(row, self._block_rows) for row in listed]
        if self._folder.remote:
            numbers = {number for number, _ in places}
            run_all(cast("Callable[[int], None]", block), numbers, min(_REQUESTS, len(numbers)))
        content = b"".join([block(number)[at * size : (at + 1) * size] for number, at in places])
        table = np.frombuffer(content, self._row)
        return {
            key: self._read_large(key, listed, table[key].tolist()) if array.large else table[key].copy()
            for key, array in self.manifest.arrays.items()
            if keys is None or key in keys
        }

    def _read_large(self, key: str, rows: list[int], chunks: list[tuple[int, int, bytes]]) -> NDArray[Any]:
        manifest, array = self.manifest, self.manifest.arrays[key]
        values = np.empty((len(rows), *array.shape), array.dtype)
        buffer, size = values.reshape(-1).view(np.uint8).data, array.row_bytes
        order = sorted(range(len(rows)), key=rows.__getitem__)  # So that each file is opened once.
        name = shard_file(manifest, key, "{}").format
        contents = self._folder.read_parts([(name(rows[at] // manifest.shard_rows), *chunks[at][:2]) for at in order])
        decompress = zstandard.ZstdDecompressor().decompress
        frames = {}
        try:  # In two passes: system calls between the frames would slow zstd down.
            for at in order:
                frames[at] = checked(next(contents), chunks[at][2])
            for at, frame in frames.items():
                buffer[at * size : (at + 1) * size] = decompress(frame)
        except _FAILURES as error:
            shard = rows[at] // manifest.shard_rows
            raise self._failure(shard, name(shard), error) from None
        return values

    def _load_block(self, number: int) -> bytes:
        manifest = self.manifest
        shard, first = divmod(number * self._block_rows, manifest.shard_rows)
        count = min(self._block_rows, len(manifest.rows_of(shard)) - first)
        positions = range(first // block_rows(manifest), -(-(first + count) // block_rows(manifest)))
        indexes = self._indexes(shard)
        contents = self._folder.read_parts([indexes[key].part(at) for key in self._small for at in positions])
        columns = []
        for key, (name, places, checksums) in indexes.items():
            array = manifest.arrays[key]
            try:
                if array.large:
                    columns += [_rows(places, first, count, PLACE.size), _rows(checksums, first, count, 4)]
                else:
                    chunks = [checked(next(contents), checksums[4 * at : 4 * at + 4]) for at in positions]
                    columns.append(_rows(b"".join(chunks), 0, count, array.row_bytes))
            except _FAILURES as error:
                raise self._failure(shard, name, error) from None
        return np.concatenate(columns, axis=1).tobytes()

    def _load_indexes(self, shard: int) -> dict[str, _Index]:
        folder, manifest = self._folder, self.manifest
        name, indexes, parts = record_file(shard), {}, []
        try:
            entries = read_entries(folder, manifest, shard)
            for key, entry in entries.items():
                # Asking for a byte too many shows a file that is too long, without a request for its size.
                length = index_length(chunks_per_shard(manifest, key))
                parts.append((shard_file(manifest, key, shard), max(0, entry["bytes"] - length), length + 1))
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
        problem = problem_of(name, error)
        if isinstance(error, FileNotFoundError) or not isinstance(error, OSError):
            rewriting = rewriting_of(self._folder, self.manifest, name.partition("/")[0])
            problem = rewriting or f"{problem}; worldgen verify --repair renders such rows again"
        return DamagedStoreError(f"{self._folder}: cannot read {rows}: {problem}")


def _rows(content: bytes, first: int, count: int, size: int) -> NDArray[np.uint8]:
    return np.frombuffer(content, np.uint8, count * size, first * size).reshape(count, size)


def _first_gap(folder: Folder, manifest: Manifest) -> str:
    """Shards are written roughly in order, so halving comes near the first gap with few requests."""

    def has(shard: int) -> bool:
        with suppress(OSError):
            return bool(folder.size(record_file(shard)))
        return False

    end = bisect.bisect(range(manifest.shards), False, key=lambda shard: not has(shard))
    gap = next((shard for shard in range(max(0, end - 64), min(end + 1, manifest.shards)) if not has(shard)), None)
    return "" if gap is None else f", and it lacks {manifest.rows_text(gap, gap)} at least"
