"""The bytes of a Zarr v3 shard, packed and unpacked directly: zarr-python is over ten times slower on small chunks.

A shard is its chunks, each raw or a zstd frame, with a CRC-32C; then an index of (offset, length) as uint64, and
the index's CRC-32C. An array's *entry* in a shard's record holds the file's size and SHA-256, and each chunk's CRC.
"""

import base64
import hashlib
from typing import Any

import google_crc32c
import numpy as np
import zstandard
from numpy.typing import NDArray

ZSTD_LEVEL = -1  # A quarter faster than level 1, both ways, for images 6% larger.

# Where a chunk lies in its file, with its CRC; and the CRC that the record gives it.
PLACE = np.dtype([("start", "<u4"), ("length", "<u4"), ("crc", "<u4")])

_ABSENT = 2**64 - 1
_RESIDUE = 0x48674BC7  # The CRC-32C of any bytes that end in their own.


class DamageError(Exception):
    """What is wrong with a file, as the end of a sentence about it."""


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


def index_length(chunks_per_shard: int) -> int:
    return 16 * chunks_per_shard + 4


def check_size(size: int, entry: dict[str, Any]) -> None:
    if size != entry["bytes"]:
        raise DamageError(f"has {size:,} bytes instead of {entry['bytes']:,}")


def places_in(index: bytes, entry: dict[str, Any]) -> NDArray[Any]:
    """A PLACE for each chunk that the shard has."""
    if google_crc32c.value(index) != _RESIDUE:
        raise DamageError("has a damaged index")
    ranges = np.frombuffer(index[:-4], "<u8").reshape(-1, 2)
    ranges = ranges[ranges[:, 0] != _ABSENT]
    if not 0 < 4 * len(ranges) == len(entry["crc32c"]) or ranges.max() > entry["bytes"]:
        raise DamageError("does not match its record")
    places = np.empty(len(ranges), PLACE)
    places["start"], places["length"] = ranges.T
    places["crc"] = np.frombuffer(entry["crc32c"], "<u4")
    return places


def checked(chunk: bytes, crc: int) -> bytes:
    """Still compressed, and checked against the record, which a sound shard from elsewhere would not match."""
    frame = chunk[:-4]
    if not google_crc32c.value(frame) == int.from_bytes(chunk[-4:], "little") == crc:
        raise DamageError("does not match its checksum: it is damaged, or was replaced")
    return frame


def frames_in(data: bytes, entry: dict[str, Any], chunks_per_shard: int) -> list[bytes]:
    """The chunks of a whole file, once it has passed every check."""
    check_size(len(data), entry)
    if hashlib.sha256(data).hexdigest() != entry["sha256"]:
        raise DamageError("does not match its SHA-256")
    places = places_in(data[-index_length(chunks_per_shard) :], entry).tolist()
    return [checked(data[start : start + length], crc) for start, length, crc in places]
