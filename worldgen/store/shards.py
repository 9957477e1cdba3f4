"""The bytes of a Zarr v3 shard, packed and unpacked directly: zarr-python is over ten times slower on small chunks.

A shard is its chunks, each raw or a zstd frame, with a CRC-32C; then an index of (offset, length) as uint64, and
the index's CRC-32C. An array's *entry* in a shard's record holds the file's size and SHA-256, and each chunk's CRC.
"""

import base64
import hashlib
import os
import struct
from collections.abc import Mapping
from typing import Any, NamedTuple

import google_crc32c
import numpy as np
import zstandard
from numpy.typing import NDArray

ZSTD_LEVEL = -1  # A quarter faster than level 1, both ways, for images 6% larger.

_PLACE = struct.Struct("<QQ")
_ABSENT = 2**64 - 1
_READ = os.O_RDONLY | getattr(os, "O_BINARY", 0)


class DamageError(Exception):
    """What is wrong with a file, as the end of a sentence about it."""


class Index(NamedTuple):
    places: bytes  # The shard's own index.
    checksums: bytes  # Four for each chunk.


def _checksum(data: bytes) -> bytes:
    return int(google_crc32c.value(data)).to_bytes(4, "little")


def pack(values: NDArray[Any], chunk_rows: int, shard_rows: int, compressed: bool) -> tuple[bytes, dict[str, Any]]:
    """A shard's bytes and its entry. The last shard of an array may have fewer than `shard_rows` rows."""
    if spare := -len(values) % chunk_rows:
        values = np.concatenate([values, np.zeros((spare, *values.shape[1:]), values.dtype)])
    chunks = np.ascontiguousarray(values).reshape(len(values) // chunk_rows, -1).view(np.uint8)
    compress = zstandard.ZstdCompressor(level=ZSTD_LEVEL).compress
    frames = [compress(chunk.data) if compressed else chunk.tobytes() for chunk in chunks]
    checksums = [_checksum(frame) for frame in frames]
    lengths = np.array([len(frame) + 4 for frame in frames])
    index = np.full((shard_rows // chunk_rows, 2), _ABSENT, "<u8")
    index[: len(frames)] = np.stack([np.cumsum(lengths) - lengths, lengths], axis=1)
    parts = [part for pair in zip(frames, checksums, strict=True) for part in pair]
    data = b"".join([*parts, index.tobytes(), _checksum(index.tobytes())])
    crc32c = base64.b64encode(b"".join(checksums)).decode()
    return data, {"bytes": len(data), "sha256": hashlib.sha256(data).hexdigest(), "crc32c": crc32c}


class ShardFile:
    """An open shard. It uses the system's calls directly: a shuffled batch opens a file for nearly every row."""

    def __init__(self, path: str) -> None:
        self._descriptor = os.open(path, _READ)

    def __enter__(self) -> "ShardFile":
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._descriptor)

    def _read(self, start: int, length: int) -> bytes:
        os.lseek(self._descriptor, start, os.SEEK_SET)
        return os.read(self._descriptor, length)

    def index(self, entry: Mapping[str, Any], chunks_per_shard: int) -> Index:
        size = os.fstat(self._descriptor).st_size
        if size != entry["bytes"]:
            raise DamageError(f"has {size:,} bytes instead of {entry['bytes']:,}")
        length = _PLACE.size * chunks_per_shard + 4
        data = self._read(size - length, length)
        if _checksum(data[:-4]) != data[-4:]:
            raise DamageError("has a damaged index")
        return Index(data, base64.b64decode(entry["crc32c"]))

    def chunk(self, index: Index, position: int) -> bytes:
        """Still compressed, and checked against the record, which a sound shard from elsewhere would not match."""
        data = self._read(*_PLACE.unpack_from(index.places, position * _PLACE.size))
        frame = data[:-4]
        if not _checksum(frame) == data[-4:] == index.checksums[4 * position : 4 * position + 4]:
            raise DamageError("does not match its checksum: it is damaged, or was replaced")
        return frame
