"""The bytes of a Zarr v3 shard, packed and unpacked directly: zarr-python is over ten times slower on small chunks.

A shard is its chunks, each raw or a zstd frame, with a CRC-32C; then an index of (offset, length) as uint64, and
the index's CRC-32C. An array's *entry* in a shard's record holds the file's size and SHA-256, and each chunk's CRC.
"""

import base64
import hashlib
import struct
from typing import Any

import google_crc32c
import numpy as np
import zstandard
from numpy.typing import NDArray

ZSTD_LEVEL = -1  # A quarter faster than level 1, both ways, for images 6% larger.

PLACE = struct.Struct("<QQ")  # A chunk's offset and length.

_ABSENT = 2**64 - 1
_RESIDUE = 0x48674BC7  # The CRC-32C of any bytes that end in their own.
_MISMATCH = "does not match its checksum: it is damaged, or was replaced"


class DamageError(Exception):
    """What is wrong with a file, as the end of a sentence about it."""


def _checksum(data: bytes) -> bytes:
    return int(google_crc32c.value(data)).to_bytes(4, "little")


def zstd_frames(chunks: NDArray[np.uint8]) -> list[bytes]:
    """In one call where this build of zstandard can: threads that take the GIL back for each row hold each other up."""
    compressor = zstandard.ZstdCompressor(level=ZSTD_LEVEL)
    if "multi_compress_to_buffer" not in zstandard.backend_features:
        return [compressor.compress(chunk.data) for chunk in chunks]
    frames = compressor.multi_compress_to_buffer([chunk.data for chunk in chunks])
    return [frames[at].tobytes() for at in range(len(chunks))]


def pack(values: NDArray[Any], chunk_rows: int, shard_rows: int, compressed: bool) -> tuple[bytes, dict[str, Any]]:
    """A shard's bytes and its entry. The last shard of an array may have fewer than `shard_rows` rows."""
    if spare := -len(values) % chunk_rows:
        values = np.concatenate([values, np.zeros((spare, *values.shape[1:]), values.dtype)])
    chunks = np.ascontiguousarray(values).reshape(len(values) // chunk_rows, -1).view(np.uint8)
    frames = zstd_frames(chunks) if compressed else [chunk.tobytes() for chunk in chunks]
    checksums = [_checksum(frame) for frame in frames]
    lengths = np.array([len(frame) + 4 for frame in frames])
    index = np.full((shard_rows // chunk_rows, 2), _ABSENT, "<u8")
    index[: len(frames)] = np.stack([np.cumsum(lengths) - lengths, lengths], axis=1)
    parts = [part for pair in zip(frames, checksums, strict=True) for part in pair]
    data = b"".join([*parts, index.tobytes(), _checksum(index.tobytes())])
    crc32c = base64.b64encode(b"".join(checksums)).decode()
    return data, {"bytes": len(data), "sha256": hashlib.sha256(data).hexdigest(), "crc32c": crc32c}


def index_length(chunks_per_shard: int) -> int:
    return PLACE.size * chunks_per_shard + 4


def check_size(size: int, entry: dict[str, Any]) -> None:
    if size != entry["bytes"]:
        raise DamageError(f"has {size:,} bytes instead of {entry['bytes']:,}")


def checked_index(index: bytes, length: int) -> bytes:
    if len(index) != length or google_crc32c.value(index) != _RESIDUE:
        raise DamageError("has a damaged index")
    return index[:-4]


def place_in(index: bytes, chunk: int) -> tuple[int, int]:
    return PLACE.unpack_from(index, chunk * PLACE.size)


def checked(chunk: bytes, checksum: bytes) -> bytes:
    """Still compressed, and checked against the record, which a sound shard from elsewhere would not match."""
    if chunk[-4:] != checksum or google_crc32c.value(chunk) != _RESIDUE:
        raise DamageError(_MISMATCH)
    return chunk[:-4]


def frames_in(data: bytes, entry: dict[str, Any], chunks_per_shard: int) -> list[bytes]:
    """The chunks of a whole file, once it has passed every check."""
    check_size(len(data), entry)
    if hashlib.sha256(data).hexdigest() != entry["sha256"]:
        raise DamageError("does not match its SHA-256")
    return chunks_in(data, entry, chunks_per_shard)


def chunks_in(data: bytes, entry: dict[str, Any], chunks_per_shard: int) -> list[bytes]:
    """The same by its size and its CRCs alone, which cover every byte."""
    check_size(len(data), entry)
    tail = index_length(chunks_per_shard)
    places = PLACE.iter_unpack(checked_index(data[-tail:], tail))
    spans = [(start, start + length - 4) for start, length in places if start != _ABSENT]
    chunks, own = [data[start:end] for start, end in spans], b"".join([data[end : end + 4] for _, end in spans])
    if not own == entry["crc32c"] == struct.pack(f"<{len(chunks)}I", *map(google_crc32c.value, chunks)):
        raise DamageError(_MISMATCH)
    return chunks
