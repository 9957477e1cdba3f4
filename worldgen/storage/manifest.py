"""A *manifest* describes a data set, live or in any format: its rows, its arrays and their origin.

A *shard* is a run of rows that is rendered and written as one piece.
"""

import hashlib
import json
import math
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import WorldgenError

_SHARD_ROWS = 1024
_VIEW_BYTES = _SHARD_ROWS * 64 * 64 * 3  # The most in a shard, of one view of the first array: that is the image.
_SHARD_BYTES = 2**26  # The most in a shard, of any array.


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

    @property
    def view_shape(self) -> list[int]:
        """The lengths of its axes of views. Counterfactual videos have two, the second of which is of frames."""
        return self.shape[: 2 if self.dimensions[:2] == ["view", "frame"] else int(self.dimensions[:1] == ["view"])]

    @property
    def views(self) -> int | None:
        """The views in a row, if it has an axis of them."""
        return math.prod(self.view_shape) if self.view_shape else None


@dataclass(frozen=True)
class Manifest:
    rows: int
    arrays: dict[str, Array]
    origin: dict[str, Any]  # All that the rows are a function of, as plain JSON.
    shard_rows: int = 0  # Chosen from the arrays' sizes unless it is given.

    def __post_init__(self) -> None:
        if not self.shard_rows:
            first = next(iter(self.arrays.values()))
            largest = max(array.row_bytes for array in self.arrays.values())
            fitting = min(_VIEW_BYTES * (first.views or 1) // first.row_bytes, _SHARD_BYTES // largest)
            object.__setattr__(self, "shard_rows", min(_SHARD_ROWS, 1 << max(fitting.bit_length() - 1, 0)))

    @cached_property
    def row_bytes(self) -> int:
        return sum(array.row_bytes for array in self.arrays.values())

    @property
    def describing_keys(self) -> list[str]:
        """The keys that describe a row, which follow those of the renderer."""
        keys = list(self.arrays)
        return keys[keys.index("factors") :]

    @property
    def views(self) -> int | None:
        return self.arrays["factors"].views

    @property
    def shards(self) -> int:
        return -(-self.rows // self.shard_rows)

    def rows_of(self, shard: int) -> range:
        return range(shard * self.shard_rows, min((shard + 1) * self.shard_rows, self.rows))

    def row_numbers(self, shard: int) -> NDArray[np.int64]:
        rows = self.rows_of(shard)
        return np.arange(rows.start, rows.stop, dtype=np.int64)

    def rows_text(self, first: int, last: int) -> str:
        """The rows of these shards and those between, for a message."""
        return f"rows {self.rows_of(first).start} to {self.rows_of(last).stop - 1}"

    @cached_property
    def fingerprint(self) -> str:
        """A hash that ties each shard's record to this manifest, and shows damage to the manifest itself."""
        return hashlib.sha256(json.dumps(asdict(self), separators=(",", ":")).encode()).hexdigest()
