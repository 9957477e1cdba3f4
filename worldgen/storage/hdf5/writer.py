"""Write an .h5 file. Threads compress the chunks, because h5py would do so on one."""

import os
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from ...errors import WorldgenError
from ..assets import assets_of
from ..exports.columns import Tabulator
from ..exports.parts import write_parts
from ..exports.placing import exporting
from ..manifest import Manifest
from ..options import ReadRows, WriteOptions
from . import layout
from .opening import open_file

_GZIP_LEVEL = 4  # h5py's default.
_LIBRARY_VERSIONS = ("v110", "v110")  # The oldest in which HDF5 has checksums on all its own records.
_EXTRA = "worldgen-extra"  # The attribute of a text or a whole-number variable, which only other tools read.
_MOST_ROWS = 2**32  # Far more than one process could write.


def write_hdf5(path: Path, manifest: Manifest, read: ReadRows, options: WriteOptions) -> None:
    if manifest.rows > _MOST_ROWS:
        raise WorldgenError(f"an .h5 file holds at most {_MOST_ROWS:,} rows; write a .zarr store")
    with exporting(path, options.overwrite, _is_own, is_folder=False) as new, new.open("w+b") as raw:
        # Through Python's own file, a full disk is a plain OSError.
        file = h5py.File(raw, "w", libver=_LIBRARY_VERSIONS)
        try:
            _fill(file, manifest, read, options)
        except BaseException:
            with suppress(*layout.FAILURES):  # Closing fails too on a full disk, and would hide the first error.
                file.close()
            raise
        file.close()
        raw.flush()
        os.fsync(raw.fileno())


def _fill(file: h5py.File, manifest: Manifest, read: ReadRows, options: WriteOptions) -> None:
    description = layout.describe(manifest)
    description_crc = zlib.crc32(description)
    file.attrs[layout.ATTRIBUTE] = np.bytes_(description)
    for digest in assets_of(manifest):
        file[layout.ASSET + digest] = np.frombuffer(options.assets(digest), np.uint8)
    sets = {layout.CHECKSUMS: file.create_dataset(layout.CHECKSUMS, (manifest.rows,), np.uint32)}
    for key, array in manifest.arrays.items():
        storage = {"chunks": (1, *array.shape), "compression": _GZIP_LEVEL} if array.large else {}
        sets[key] = file.create_dataset(key, (manifest.rows, *array.shape), array.dtype, **storage)
    for key, name in layout.ORIGINAL_NAMES.items():
        if key in sets and name not in sets:
            file[name] = sets[key]  # A second name for the same data.
    tabulator, views = Tabulator(manifest), manifest.arrays["factors"].view_shape
    types = dict.fromkeys(tabulator.whole_numbers, np.int64) | dict.fromkeys(tabulator.texts, h5py.string_dtype())
    extra_names = {name: f"{name}." if name in file else name for name in types}
    for name, free in extra_names.items():
        sets[free] = file.create_dataset(free, (manifest.rows, *views), types[name])
        sets[free].attrs[_EXTRA] = True

    def encode(rows: range, batch: Mapping[str, NDArray[Any]]) -> dict[str, Any]:
        part: dict[str, Any] = {key: batch[key] for key in manifest.arrays}
        sums = layout.checksums(description_crc, np.arange(rows.start, rows.stop, dtype=np.int64), part)
        for key, array in manifest.arrays.items():
            if array.large:
                part[key] = [zlib.compress(row.tobytes(), _GZIP_LEVEL) for row in batch[key]]
        declared = tabulator.declared(batch) if extra_names else {}
        return part | {free: declared[name] for name, free in extra_names.items()} | {layout.CHECKSUMS: sums}

    def append(rows: range, part: Mapping[str, Any]) -> None:
        for key, values in part.items():
            if isinstance(values, list):
                corner, write_chunk = (0,) * (sets[key].ndim - 1), sets[key].id.write_direct_chunk
                for row, chunk in zip(rows, values, strict=True):
                    write_chunk((row, *corner), chunk)
            else:
                sets[key][rows.start : rows.stop] = values

    write_parts(manifest, read, options, encode, append)


def _is_own(path: Path) -> bool:
    """Whether worldgen wrote a file, and no one has added a data set or an attribute to it."""
    try:
        with open_file(path) as file:
            manifest = layout.manifest_of(layout.description_in(file), path)
            own = {*manifest.arrays, *layout.ORIGINAL_NAMES.values(), layout.CHECKSUMS}
            own |= {layout.ASSET + digest for digest in assets_of(manifest)}
            own |= {name for name in set(file) - own if list(file[name].attrs) == [_EXTRA]}
            return layout.CHECKSUMS in file and set(file) <= own and len(file.attrs) == 1
    except (*layout.FAILURES, WorldgenError):
        return False
