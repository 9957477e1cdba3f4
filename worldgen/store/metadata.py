"""A store's Zarr metadata files. zarr-python writes them, in memory, so that it never touches the user's path."""

import warnings
from typing import Any

import zarr
from zarr.codecs import Crc32cCodec, ZstdCodec
from zarr.storage import MemoryStore

from .manifest import Manifest
from .shards import ZSTD_LEVEL


def metadata_files(manifest: Manifest, complete: bool) -> dict[str, bytes]:
    """An unfinished store has a root group alone: any other reader would take its missing shards for zeros."""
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
    return {name: content.to_bytes() for name, content in files.items()}
