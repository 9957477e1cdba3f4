"""Take a data set through an export in *parts*: runs of rows that one thread reads and encodes at once."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from ...threads import run_all, thread_count
from ..manifest import Manifest
from ..options import ReadRows, WriteOptions

Batch: TypeAlias = Mapping[str, NDArray[Any]]
Part = TypeVar("Part")

_PART_BYTES = 2**25
_PARTS_A_THREAD = 2  # In one round. The parts of two rounds are in memory at once.


def rows_within(size: int, manifest: Manifest) -> int:
    """The rows whose arrays fit in so many bytes, as a power of two. It is at least 1."""
    return 1 << max((size // manifest.row_bytes).bit_length() - 1, 0)


def write_parts(
    manifest: Manifest,
    read: ReadRows,
    options: WriteOptions,
    encode: Callable[[range, Batch], Part],
    append: Callable[[range, Part], None],
) -> None:
    """Read and `encode` parts on several threads, while one of them `append`s the round before, in order.

    A part's length is a power of two, and does not depend on the threads.
    """
    threads = thread_count(options.threads)
    length = min(rows_within(_PART_BYTES, manifest), 1 << (manifest.shard_rows.bit_length() - 1))
    encoded: dict[range, Part] = {}

    def encode_one(rows: range) -> None:
        encoded[rows] = encode(rows, read(np.arange(rows.start, rows.stop, dtype=np.int64)))

    def append_all(parts: list[range]) -> None:
        for rows in parts:
            append(rows, encoded.pop(rows))
            options.progress(len(rows))

    starts, waiting = range(0, manifest.rows, length), list[range]()
    for first in range(0, len(starts), step := threads * _PARTS_A_THREAD):
        parts = [range(start, min(start + length, manifest.rows)) for start in starts[first : first + step]]
        jobs = [partial(append_all, waiting), *(partial(encode_one, rows) for rows in parts)]
        run_all(lambda job: job(), jobs, min(threads, len(parts) + bool(waiting)))
        waiting = parts
    append_all(waiting)
