"""A path's ending picks the format in which rows are written or read. Nothing here is public."""

import os
from pathlib import PurePath
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ..errors import WorldgenError, quoted
from .manifest import Manifest
from .options import ReadRows, WriteOptions

HDF5_ENDINGS = (".h5", ".hdf5")
PNG_ENDING = ".pngs"


class RowReader(Protocol):
    manifest: Manifest

    @property
    def format_version(self) -> int | None:
        """None for a file that worldgen did not write."""

    def read(self, rows: NDArray[np.int64]) -> dict[str, NDArray[Any]]: ...

    def is_at(self, path: str | os.PathLike[str]) -> bool: ...


def write(path: str | os.PathLike[str], manifest: Manifest, read: ReadRows, options: WriteOptions) -> None:
    ending = _ending(path)
    if ending in HDF5_ENDINGS:
        from .hdf5.writer import write_hdf5

        write_hdf5(path, manifest, read, options)
    elif ending == PNG_ENDING:
        from .pngs import write_pngs

        write_pngs(path, manifest, read, options)
    else:  # It refuses an unknown ending.
        from .zarr.writer import write_store

        write_store(path, manifest, read, options)


def open_reader(path: str | os.PathLike[str]) -> RowReader:
    ending = _ending(path)
    if ending in HDF5_ENDINGS:
        from .hdf5.reader import Hdf5Reader

        return Hdf5Reader(path)
    if ending == PNG_ENDING:
        raise WorldgenError(f"{os.fspath(path)}: a folder of PNGs is for other tools; worldgen reads .zarr and .h5")
    from .zarr.reader import Reader

    return Reader(path)


def _ending(path: str | os.PathLike[str]) -> str:
    try:
        return PurePath(path).suffix.lower()
    except TypeError:
        raise WorldgenError(f"expected a path, not {quoted(path)}") from None
