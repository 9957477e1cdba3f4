"""Read rows of a store, checking every byte against the shard's record. No file stays open, so a fork is safe.

A shard's record and indexes are read once, and so are the small arrays that `keeping` picks. After that a row takes one
read for each other array.
"""

import bisect
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
import zstandard
from numpy.typing import DTypeLike, NDArray

from ...errors import WorldgenError
from ...threads import run_all
from ..manifest import DamagedStoreError, Manifest
from ..paths import AnyPath
from .assets import read_asset
from .description import read_manifest, rewriting_of
from .folders import Folder, Part
from .keeping import keeping_for
from .layout import FORMAT_VERSION, chunk_rows, chunks_per_shard, folder_at, record_file, shard_file
from .records import problem_of, read_entries
from .shards import DamageError, check_size, checked, checked_index, chunks_in, index_length, place_in

_REQUESTS = 32  # Shards of a bucket that are opened at once.
# A sound shard of another store can have other chunks than the record says, or chunks of another size.
_FAILURES = (DamageError, OSError, OverflowError, ValueError, zstandard.ZstdError)


@dataclass(eq=False, slots=True)
class _Shard:
    number: int
    entries: dict[str, dict[str, Any]]  # From its record.
    loaded: dict[str, bytes]  # For each array that has been asked for, its values if they are kept, or else its index.


_Places: TypeAlias = list[tuple[_Shard, int]]  # For each row of a batch, its shard and its place there.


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
        self._keeping = keeping_for(manifest, folder.remote)
        self._shard = lru_cache(self._keeping.shards)(self._open_shard)
        self._file_of = {key: shard_file(manifest, key, "{}").format for key in manifest.arrays}
        self._chunk_counts = {key: chunks_per_shard(manifest, key) for key in manifest.arrays}
        self._loaded_bytes = {key: index_length(chunks) for key, chunks in self._chunk_counts.items()}
        for key in self._keeping.arrays:
            self._loaded_bytes[key] += (
                manifest.shard_rows * manifest.arrays[key].row_bytes + 4 * self._chunk_counts[key]
            )

    def is_at(self, path: AnyPath) -> bool:
        return str(folder_at(path)) == str(self._folder)

    def packed_asset(self, digest: str) -> bytes:
        return read_asset(self._folder, digest)

    def read(self, rows: NDArray[np.int64], keys: frozenset[str] | None = None) -> dict[str, NDArray[Any]]:
        wanted = [key for key in self.manifest.arrays if keys is None or key in keys]
        listed, shard_rows = rows.tolist(), self.manifest.shard_rows
        numbers = dict.fromkeys([row // shard_rows for row in listed])
        if len(numbers) > self._keeping.shards:  # More than may be in memory at once.
            halves = [self.read(half, keys) for half in np.array_split(rows, 2)]
            return {key: np.concatenate([half[key] for half in halves]) for key in wanted}
        shards = self._loaded(numbers, wanted)
        places = [(shards[row // shard_rows], row % shard_rows) for row in listed]
        return {key: self._values(key, places) for key in wanted}

    def _values(self, key: str, places: _Places) -> NDArray[Any]:
        if key in self._keeping.arrays:
            return self._recalled(key, places)
        return self._unpacked(key, places) if self.manifest.arrays[key].large else self._fetched(key, places)

    def _recalled(self, key: str, places: _Places) -> NDArray[Any]:
        kept_type, size = self._keeping.arrays[key]
        return self._array_of(key, [shard.loaded[key][at * size : at * size + size] for shard, at in places], kept_type)

    def _fetched(self, key: str, places: _Places) -> NDArray[Any]:
        array, step = self.manifest.arrays[key], chunk_rows(self.manifest, key)
        chunks, size = self._chunks(key, [(shard, at // step) for shard, at in places]), array.row_bytes
        rows = [chunks[shard, at // step][at % step * size : at % step * size + size] for shard, at in places]
        return self._array_of(key, rows, array.dtype)

    def _array_of(self, key: str, rows: list[bytes], dtype: DTypeLike) -> NDArray[Any]:
        array = self.manifest.arrays[key]
        return np.ndarray((len(rows), *array.shape), dtype, b"".join(rows)).astype(array.dtype)

    def _unpacked(self, key: str, places: _Places) -> NDArray[Any]:
        """All frames are read first: system calls between them would slow zstd down."""
        array, frames = self.manifest.arrays[key], self._chunks(key, places)
        values = np.empty((len(places), *array.shape), array.dtype)
        buffer, size = values.reshape(-1).view(np.uint8).data, array.row_bytes
        decompress = zstandard.ZstdDecompressor().decompress
        try:
            for row, place in enumerate(places):
                buffer[row * size : row * size + size] = decompress(frames[place])
        except _FAILURES as error:
            raise self._failure(place[0].number, self._file_of[key](place[0].number), error) from None
        return values

    def _chunks(self, key: str, places: _Places) -> dict[tuple[_Shard, int], bytes]:
        """Read and check the chunks at these places. Each is read once, and each file opened once."""
        chunks, file_of = {}, self._file_of[key]
        distinct = sorted(dict.fromkeys(places), key=lambda place: place[0].number)
        contents = self._folder.read_parts(
            [(file_of(shard.number), *place_in(shard.loaded[key], at)) for shard, at in distinct]
        )
        try:
            for shard, at in distinct:
                chunks[shard, at] = checked(next(contents), shard.entries[key]["crc32c"][4 * at : 4 * at + 4])
        except _FAILURES as error:
            raise self._failure(shard.number, file_of(shard.number), error) from None
        return chunks

    def _loaded(self, numbers: Collection[int], keys: list[str]) -> dict[int, _Shard]:
        shards, needed = {}, set(keys)

        def load(number: int) -> None:
            shards[number] = shard = self._shard(number)
            if not shard.loaded.keys() >= needed:
                self._load(shard, [key for key in keys if key not in shard.loaded])

        if self._folder.remote:
            run_all(load, numbers, min(_REQUESTS, len(numbers)))
        else:
            for number in numbers:
                load(number)
        return shards

    def _open_shard(self, number: int) -> _Shard:
        try:
            return _Shard(number, read_entries(self._folder, self.manifest, number), {})
        except _FAILURES as error:
            raise self._failure(number, record_file(number), error) from None

    def _load(self, shard: _Shard, keys: list[str]) -> None:
        parts = [self._part_to_load(shard, key) for key in keys]
        contents = self._folder.read_parts(parts)
        for key, (name, _, _) in zip(keys, parts, strict=True):
            try:
                try:
                    shard.loaded[key] = self._to_keep(shard, key, next(contents))
                except _FAILURES:
                    check_size(self._folder.size(name), shard.entries[key])  # The likeliest cause, and the clearest.
                    raise
            except _FAILURES as error:
                raise self._failure(shard.number, name, error) from None

    def _part_to_load(self, shard: _Shard, key: str) -> Part:
        """The part of a file to load, and a byte more, which shows a file that is too long without another request."""
        length = self._loaded_bytes[key]
        return self._file_of[key](shard.number), max(0, shard.entries[key]["bytes"] - length), length + 1

    def _to_keep(self, shard: _Shard, key: str, content: bytes) -> bytes:
        array, chunks = self.manifest.arrays[key], self._chunk_counts[key]
        if key not in self._keeping.arrays:
            return checked_index(content, index_length(chunks))
        values, kept_type = b"".join(chunks_in(content, shard.entries[key], chunks)), self._keeping.arrays[key].dtype
        return values if kept_type == array.dtype else np.frombuffer(values, array.dtype).astype(kept_type).tobytes()

    def _failure(self, shard: int, name: str, error: Exception) -> WorldgenError:
        rows = self.manifest.rows_text(shard, shard)
        problem = problem_of(name, error)
        if isinstance(error, FileNotFoundError) or not isinstance(error, OSError):
            rewriting = rewriting_of(self._folder, self.manifest, name.partition("/")[0])
            problem = rewriting or f"{problem}; worldgen verify --repair renders such rows again"
        return DamagedStoreError(f"{self._folder}: cannot read {rows}: {problem}")


def _first_gap(folder: Folder, manifest: Manifest) -> str:
    """Name an early gap. Shards are written roughly in order, so halving finds one with few requests."""

    def has(shard: int) -> bool:
        with suppress(OSError):
            return bool(folder.size(record_file(shard)))
        return False

    end = bisect.bisect(range(manifest.shards), False, key=lambda shard: not has(shard))
    gap = next((shard for shard in range(max(0, end - 64), min(end + 1, manifest.shards)) if not has(shard)), None)
    return "" if gap is None else f", and it lacks {manifest.rows_text(gap, gap)} at least"
