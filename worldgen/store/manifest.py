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

FORMAT_VERSION = 1
ROOT_FILE = "zarr.json"
# Inside the folder of an array that every store has, because Zarr readers warn of strangers in a group.
RECORDS = "index/done"
REPLACED = ".replaced-"  # Follows a store's name in the name of the folder where it waits while it is replaced.

_SHARD_ROWS, _SHARD_BYTES = 1024, 1024 * 64 * 64 * 3  # A shard holds no more than either, in its largest array.
# Of a small array's chunk. More would slow shuffled reading of large stores, and fewer would slow other Zarr readers.
_BLOCK_ROWS = 128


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
            fitting = _SHARD_BYTES // max(array.row_bytes for array in self.arrays.values())
            object.__setattr__(self, "shard_rows", min(_SHARD_ROWS, 1 << max(fitting.bit_length() - 1, 0)))

    @property
    def shards(self) -> int:
        return -(-self.rows // self.shard_rows)

    def rows_of(self, shard: int) -> range:
        return range(shard * self.shard_rows, min((shard + 1) * self.shard_rows, self.rows))

    @property
    def block_rows(self) -> int:
        return min(_BLOCK_ROWS, self.shard_rows)

    def chunk_rows(self, key: str) -> int:
        return 1 if self.arrays[key].large else self.block_rows

    def shard_file(self, key: str, shard: int) -> str:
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
        raise WorldgenError(f"{os.fspath(path)}: a store must be on a file system; URLs are not supported")
    try:
        return Path(path).expanduser().resolve()
    except (OSError, ValueError, RuntimeError) as error:
        raise WorldgenError(f"cannot use the path {quoted(os.fspath(path))}: {error}") from None


def read_attribute(root: Path) -> dict[str, Any]:
    """The `worldgen` attribute of a store of any version, finished or not."""
    try:
        attribute = json.loads((root / ROOT_FILE).read_bytes())["attributes"]["worldgen"]
        if attribute["format_version"] == FORMAT_VERSION and attribute["complete"] and not (root / RECORDS).is_dir():
            # xarray, for one, carries attributes over to data that is derived from a store.
            raise WorldgenError(f"{root} is not a worldgen store: it has the description of one, but no {RECORDS}")
        if isinstance(attribute["format_version"], int):
            return dict(attribute)
    except (FileNotFoundError, NotADirectoryError):
        cause = f"it has no {ROOT_FILE}" if root.exists() else "it does not exist"
        raise WorldgenError(f"{root} is not a worldgen store: {cause}") from None
    except OSError as error:
        raise WorldgenError(f"cannot read {root}: {error.strerror}") from None
    except (ValueError, KeyError, TypeError, RecursionError):
        pass
    raise WorldgenError(f"{root} is not a worldgen store: its {ROOT_FILE} is damaged, or is another program's")


def read_manifest(root: Path) -> tuple[Manifest, bool]:
    """The manifest, and whether the store is complete."""
    attribute = read_attribute(root)
    if attribute["format_version"] != FORMAT_VERSION:
        raise WorldgenError(
            f"{root} has format version {attribute['format_version']}, and this worldgen reads version"
            f" {FORMAT_VERSION}; upgrade worldgen"
        )
    try:
        arrays = {key: Array(**fields) for key, fields in attribute["arrays"].items()}
        manifest = Manifest(attribute["rows"], arrays, attribute["origin"], attribute["shard_rows"])
        if manifest.fingerprint == attribute["fingerprint"] and all(key.isidentifier() for key in arrays):
            return manifest, attribute["complete"] is True
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    raise WorldgenError(f"{root} is damaged: the description in its {ROOT_FILE} does not match its checksum")
