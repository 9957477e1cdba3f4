"""A path's ending picks the format in which rows are written or read. Each format is imported only when it is used."""

import os
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ..errors import WorldgenError, require_extra
from .exports import SHARD_DESCRIPTION
from .manifest import Manifest
from .options import ReadRows, WriteOptions
from .paths import AnyPath, ending_of, file_system_path

ZARR_ENDING = ".zarr"
HDF5_ENDINGS = (".h5", ".hdf5")
_FOLDERS = {".pngs": "PNGs", ".parquet": "Parquet files", ".tar": "tar files"}  # Which worldgen does not read.


class RowReader(Protocol):
    manifest: Manifest

    @property
    def format_version(self) -> int | None:
        """The version of the format, or None for a file that worldgen did not write."""

    def read(self, rows: NDArray[np.int64], keys: frozenset[str] | None = None) -> dict[str, NDArray[Any]]:
        """Read those of the `keys` that it has, by default all, in its own order."""

    def packed_asset(self, digest: str) -> bytes:
        """Give an asset as it is stored, unchecked."""

    def is_at(self, path: AnyPath) -> bool: ...


def is_hdf5(path: AnyPath) -> bool:
    return ending_of(path) in HDF5_ENDINGS


def write(path: AnyPath, manifest: Manifest, read: ReadRows, options: WriteOptions) -> None:
    ending = ending_of(path)
    if ending in HDF5_ENDINGS:
        from .hdf5.writer import write_hdf5

        write_hdf5(_export_target(path, options), manifest, read, options)
    elif ending == ".pngs":
        from .exports.pngs import write_pngs

        write_pngs(_export_target(path, options), manifest, read, options)
    elif ending == ".parquet":
        require_extra("pyarrow", "parquet", "writing Parquet")
        from .exports.parquet import write_parquet

        write_parquet(_export_target(path, options), manifest, read, options)
    elif ending == ".tar":
        from .exports.tars import write_tars

        write_tars(_export_target(path, options), manifest, read, options)
    else:
        from .zarr.layout import folder_at
        from .zarr.writer import write_store

        folder = folder_at(path)  # What is wrong with a URL is said first.
        if ending != ZARR_ENDING:
            endings = ".zarr, .h5, .parquet, .tar, or .pngs for a folder of PNGs"
            raise WorldgenError(f"{os.fspath(path)}: the ending picks the format, and must be {endings}")
        write_store(folder, manifest, read, options)


def open_reader(path: AnyPath) -> RowReader:
    """Open stored rows. A Zarr store opens under any name."""
    ending = ending_of(path)
    if ending in HDF5_ENDINGS:
        from .hdf5.reader import Hdf5Reader

        return Hdf5Reader(file_system_path(path))
    if ending == ".pngs" or (ending in _FOLDERS and Path(path, SHARD_DESCRIPTION).is_file()):
        what = f"a folder of {_FOLDERS[ending]}"
        raise WorldgenError(f"{os.fspath(path)}: {what} is for other tools; worldgen reads .zarr and .h5")
    from .zarr.layout import folder_at
    from .zarr.reader import Reader

    return Reader(folder_at(path))


def _export_target(path: AnyPath, options: WriteOptions) -> Path:
    if options.resume:
        raise WorldgenError(f"{os.fspath(path)} is written whole, so it cannot be resumed; only a .zarr store can")
    if options.client is not None:
        raise WorldgenError(f"{os.fspath(path)} is written by one process; only a .zarr store can use a cluster")
    return file_system_path(path)
