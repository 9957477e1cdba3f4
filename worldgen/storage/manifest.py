"""What a store says about itself, in the `worldgen` attribute of its root group."""

import hashlib
import json
import math
import os
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import WorldgenError, quoted
from ..version import __version__
from .zarr.bucket import SCHEME, Bucket
from .zarr.folders import Folder, LocalFolder

FORMAT_VERSION = 1
ROOT_FILE = "zarr.json"
# Inside the folder of an array that every store has, because Zarr readers warn of strangers in a group.
RECORDS = "index/done"
REPLACING = ".replacing"  # Follows a store's name in the name of the folder where its replacement is written.

_SHARD_ROWS = 1024
_VIEW_BYTES = _SHARD_ROWS * 64 * 64 * 3  # The most in a shard, of one view of the first array: that is the image.
_SHARD_BYTES = 2**26  # The most in a shard, of any array.
# Of a small array's chunk. More would slow shuffled reading of large stores, and fewer would slow other Zarr readers.
_BLOCK_ROWS = 128


class DamagedStoreError(WorldgenError):
    """A store whose description or rows cannot be read."""


@dataclass(frozen=True)
class Array:
    """One batch key. The row axis is left out of `dimensions` and `shape`."""

    dtype: str
    shape: list[int]
    dimensions: list[str]
    # A large array has a compressed chunk for each row. A small one has raw chunks of many rows.
    large: bool

    @cached_property
    def row_bytes(self) -> int:
        return math.prod(self.shape) * np.dtype(self.dtype).itemsize


@dataclass(frozen=True)
class Manifest:
    rows: int
    arrays: dict[str, Array]
    origin: dict[str, Any]  # All that the rows are a function of, as plain JSON.
    shard_rows: int = 0  # Chosen from the arrays' sizes unless it is given.

    def __post_init__(self) -> None:
        if not self.shard_rows:
            first = next(iter(self.arrays.values()))
            views = first.shape[0] if first.dimensions[:1] == ["view"] else 1
            largest = max(array.row_bytes for array in self.arrays.values())
            fitting = min(_VIEW_BYTES * views // first.row_bytes, _SHARD_BYTES // largest)
            object.__setattr__(self, "shard_rows", min(_SHARD_ROWS, 1 << max(fitting.bit_length() - 1, 0)))

    @property
    def shards(self) -> int:
        return -(-self.rows // self.shard_rows)

    def rows_of(self, shard: int) -> range:
        return range(shard * self.shard_rows, min((shard + 1) * self.shard_rows, self.rows))

    def rows_text(self, first: int, last: int) -> str:
        """The rows of these shards and those between, for a message."""
        return f"rows {self.rows_of(first).start} to {self.rows_of(last).stop - 1}"

    @property
    def block_rows(self) -> int:
        return min(_BLOCK_ROWS, self.shard_rows)

    def chunk_rows(self, key: str) -> int:
        return 1 if self.arrays[key].large else self.block_rows

    def chunks_per_shard(self, key: str) -> int:
        return self.shard_rows // self.chunk_rows(key)

    def shard_file(self, key: str, shard: int | str) -> str:
        return f"{key}/c/{shard}" + "/0" * len(self.arrays[key].shape)

    @staticmethod
    def record_file(shard: int) -> str:
        return f"{RECORDS}/{shard}.json"

    @cached_property
    def fingerprint(self) -> str:
        """Ties each shard's record to this manifest, and shows damage to the manifest itself."""
        return hashlib.sha256(json.dumps(asdict(self), separators=(",", ":")).encode()).hexdigest()

    def attributes(self, complete: bool) -> dict[str, Any]:
        header = {"format_version": FORMAT_VERSION, "written_by": __version__, "complete": complete}
        return {"worldgen": header | {"fingerprint": self.fingerprint} | asdict(self)}


def local_path(path: str | os.PathLike[str]) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise WorldgenError(f"expected a path, not {quoted(path)}")
    if "://" in os.fspath(path):
        raise WorldgenError(f"{os.fspath(path)}: this must be on a file system; URLs are for Zarr stores at {SCHEME}")
    try:
        return Path(path).expanduser().resolve()
    except (OSError, ValueError, RuntimeError) as error:
        raise WorldgenError(f"cannot use the path {quoted(os.fspath(path))}: {error}") from None


def folder_at(path: str | os.PathLike[str]) -> Folder:
    if isinstance(path, str) and path.lower().startswith(SCHEME):
        return Bucket(path)
    if isinstance(path, Path) and path.parts[:1] == ("s3:",):
        raise WorldgenError(f"{path}: give a URL as text, since a Path drops one of its slashes")
    return LocalFolder(local_path(path))


def cause_of(error: OSError) -> str:
    return error.strerror or str(error)


def read_attribute(folder: Folder, *, remains: bool = False) -> dict[str, Any]:
    """The `worldgen` attribute of a store of any version, finished or not. `remains` accepts a half-deleted one."""
    try:
        try:
            attribute = json.loads(folder.read(ROOT_FILE))["attributes"]["worldgen"]
            version = attribute["format_version"]
            if version == FORMAT_VERSION and attribute["complete"] and not remains and not folder.has_folder(RECORDS):
                # xarray, for one, carries attributes over to data that is derived from a store.
                cause = f"it has the description of one, but no {RECORDS}"
                raise DamagedStoreError(f"{folder} is not a worldgen store: {cause}")
            if isinstance(version, int):
                return dict(attribute)
            cause = f"its {ROOT_FILE} is damaged"
        except NotADirectoryError:
            cause = "it is a file"
        except FileNotFoundError:
            cause = f"it has no {ROOT_FILE}" if folder.entries() else "it does not exist, or is empty"
        except (ValueError, KeyError, TypeError, RecursionError):
            cause = f"its {ROOT_FILE} is damaged, or is another program's"
        kind = DamagedStoreError if folder.has_folder(RECORDS) else WorldgenError
    except OSError as error:
        raise WorldgenError(f"cannot read {folder}: {cause_of(error)}") from error
    if isinstance(folder, LocalFolder) and Path(f"{folder}{REPLACING}").is_dir():
        cause += f"; --resume (resume=True) finishes its replacement, which is in {folder}{REPLACING}"
    raise kind(f"{folder} is not a worldgen store: {cause}")


def read_manifest(folder: Folder) -> tuple[Manifest, bool]:
    """The manifest, and whether the store is complete."""
    attribute = read_attribute(folder)
    if attribute["format_version"] != FORMAT_VERSION:
        raise WorldgenError(
            f"{folder} has format version {attribute['format_version']}, and this worldgen reads version"
            f" {FORMAT_VERSION}; upgrade worldgen"
        )
    try:
        arrays = {key: Array(**fields) for key, fields in attribute["arrays"].items()}
        manifest = Manifest(attribute["rows"], arrays, attribute["origin"], attribute["shard_rows"])
        if manifest.fingerprint == attribute["fingerprint"] and all(key.isidentifier() for key in arrays):
            return manifest, attribute["complete"] is True
    except (ValueError, KeyError, TypeError, AttributeError, ArithmeticError):
        pass
    raise DamagedStoreError(f"{folder} is damaged: the description in its {ROOT_FILE} does not match its checksum")
