"""A store's Zarr metadata files. zarr-python writes them, in memory, so that it never touches the user's path."""

import warnings
from contextlib import suppress
from typing import Any

import zarr
from zarr.buffer import default_buffer_prototype
from zarr.codecs import Crc32cCodec, ZstdCodec
from zarr.storage import MemoryStore

from .folders import Folder
from .manifest import ROOT_FILE, Manifest
from .shards import ZSTD_LEVEL


def metadata_files(manifest: Manifest, complete: bool) -> dict[str, bytes]:
    """The root group comes last. An unfinished store has no more, or other readers would take its gaps for zeros."""
    files: dict[str, Any] = {}
    store = MemoryStore(files)
    group = zarr.create_group(store, zarr_format=3, attributes=manifest.attributes(complete))
    if complete:
        for key, array in manifest.arrays.items():
            group.create_array(
                key,
                shape=(manifest.rows, *array.shape),
                dtype=array.dtype,
                chunks=(manifest.chunk_rows(key), *array.shape),
                shards=(manifest.shard_rows, *array.shape),
                filters=(),
                serializer={"name": "bytes", "configuration": {"endian": "little"}},
                compressors=(ZstdCodec(level=ZSTD_LEVEL), Crc32cCodec()) if array.large else (Crc32cCodec(),),
                dimension_names=("row", *array.dimensions),
            )
        with warnings.catch_warnings(action="ignore"):  # zarr-python warns that this is an extension.
            zarr.consolidate_metadata(store)  # xarray warns without it.
    return {name: files[name].to_bytes() for name in sorted(files, key=lambda name: name == ROOT_FILE)}


def damaged_metadata(folder: Folder, manifest: Manifest) -> list[str]:
    """The files of a complete store that would mislead other readers. Zarr's releases may spell the same otherwise."""
    damaged = []
    for name, expected in metadata_files(manifest, complete=True).items():
        try:
            found = folder.read(name)
        except FileNotFoundError:
            found = b""
        if found != expected and _meaning(found) != _meaning(expected):
            damaged.append(name)
    return damaged


def _meaning(content: bytes) -> Any:
    """What zarr-python understands of an array or of a group's arrays, without attributes, which users may add."""
    store = MemoryStore({ROOT_FILE: default_buffer_prototype().buffer.from_bytes(content)}, read_only=True)
    with suppress(Exception), warnings.catch_warnings(action="ignore"):  # Damage can raise nearly anything there.
        node = zarr.open(store, mode="r", zarr_format=3)
        arrays = dict(node.arrays()) if isinstance(node, zarr.Group) else {"": node}
        return {key: array.metadata.to_dict() | {"attributes": {}} for key, array in arrays.items()}
    return None
