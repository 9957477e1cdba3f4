"""A shard counts as written once its *record* is there, and as sound while its files match the record."""

import binascii
import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import zstandard
from numpy.typing import NDArray

from ..manifest import Manifest
from ..paths import cause_of
from .folders import Folder
from .layout import RECORDS, chunks_per_shard, record_file, shard_file
from .shards import DamageError, check_size, frames_in


class Fault(NamedTuple):
    shard: int
    text: str  # A sentence about one of its files.
    differs: bool = False  # The file is as it was written, but those are not the rows that are rendered now.


def record_bytes(manifest: Manifest, shard: int, entries: Mapping[str, Any]) -> bytes:
    return json.dumps({"fingerprint": manifest.fingerprint, "shard": shard, "arrays": entries}).encode()


def read_entries(folder: Folder, manifest: Manifest, shard: int) -> dict[str, dict[str, Any]]:
    """Each array's entry in the record, with its checksums as bytes."""
    content = folder.read(record_file(shard))
    try:
        record = json.loads(content)
        if (record["fingerprint"], record["shard"]) != (manifest.fingerprint, shard):
            raise DamageError("belongs to other rows or another store")
        entries = {key: record["arrays"][key] for key in manifest.arrays}
        return {
            key: {"bytes": int(e["bytes"]), "sha256": e["sha256"], "crc32c": _decoded(e["crc32c"])}
            for key, e in entries.items()
        }
    except (ValueError, LookupError, TypeError, OverflowError):
        raise DamageError("is damaged") from None


def _decoded(text: str) -> bytes:
    """Checksums of four bytes each. Damage could hide in base64's padding, and in the spare bits before it."""
    content = binascii.a2b_base64(text)
    if len(content) % 4 or binascii.b2a_base64(content, newline=False).decode() != text:
        raise DamageError("is damaged")
    return content


def recorded_shards(folder: Folder, manifest: Manifest) -> list[int]:
    names = folder.files(f"{RECORDS}/") if folder.has_folder(RECORDS) else ()
    numbers = (int(found[1]) for name in names if (found := re.fullmatch(rf"{RECORDS}/(0|[1-9][0-9]*)\.json", name)))
    return sorted(shard for shard in numbers if shard < manifest.shards)


def damage_in(folder: Folder) -> tuple[type[Exception], ...]:
    """The errors that show a file to be damaged. A failed request to a bucket does not, but a failing disk does."""
    return DamageError, FileNotFoundError if folder.remote else OSError


def problem_of(name: str, error: Exception) -> str:
    if isinstance(error, FileNotFoundError):
        return f"{name} is missing"
    if isinstance(error, OSError):
        return f"{name} cannot be read ({cause_of(error)})"
    return f"{name} {error}" if isinstance(error, DamageError) else f"{name} is damaged"


def faults_in(
    folder: Folder,
    manifest: Manifest,
    shard: int,
    *,
    sizes_only: bool = False,
    expected: Mapping[str, NDArray[Any]] | None = None,
) -> list[Fault]:
    """Check a shard of every array, and compare the sound ones with the `expected` rows."""
    damage = damage_in(folder)
    try:
        entries = read_entries(folder, manifest, shard)
    except damage as error:
        return [Fault(shard, problem_of(record_file(shard), error))]
    faults = []
    for key, entry in entries.items():
        name = shard_file(manifest, key, shard)
        try:
            if sizes_only:
                check_size(folder.size(name), entry)
                continue
            frames = frames_in(folder.read(name), entry, chunks_per_shard(manifest, key))
        except damage as error:
            faults.append(Fault(shard, problem_of(name, error)))
            continue
        if expected is not None and len(rows := _different_rows(frames, expected[key], manifest.arrays[key].large)):
            first = manifest.rows_of(shard)[rows[0]]
            faults.append(Fault(shard, f"{name} differs from a new render in {len(rows):,} rows, from {first}", True))
    return faults


def _different_rows(frames: list[bytes], values: NDArray[Any], compressed: bool) -> NDArray[np.intp]:
    expected = np.ascontiguousarray(values).reshape(len(values), -1).view(np.uint8)  # As bytes, NaN equals NaN.
    found = b"".join(map(zstandard.ZstdDecompressor().decompress, frames) if compressed else frames)
    return np.flatnonzero((np.frombuffer(found, np.uint8, expected.size).reshape(expected.shape) != expected).any(1))
