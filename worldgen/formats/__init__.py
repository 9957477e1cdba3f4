"""A path's ending picks the format in which rows are written or read. Nothing here is public."""

import os
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ..store.manifest import Manifest
from ..store.options import ReadRows, WriteOptions


class RowReader(Protocol):
    manifest: Manifest

    def read(self, rows: NDArray[np.int64]) -> dict[str, NDArray[Any]]: ...

    def is_at(self, path: str | os.PathLike[str]) -> bool: ...


def write(path: str | os.PathLike[str], manifest: Manifest, read: ReadRows, options: WriteOptions) -> None:
    from ..store.writer import write_store

    write_store(path, manifest, read, options)


def open_reader(path: str | os.PathLike[str]) -> RowReader:
    from ..store.reader import Reader

    return Reader(path)
