"""An *export* is an HDF5 file or a folder of PNGs. One process writes it, and it appears only once it is complete."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from numpy.typing import NDArray

from ..errors import WorldgenError
from ..threads import run_all, thread_count
from . import atomic
from .manifest import Manifest
from .options import ReadRows, WriteOptions
from .paths import is_litter

Part = TypeVar("Part")
_PARTS_A_THREAD = 2  # Held in memory at once.


@contextmanager
def exporting(target: Path, overwrite: bool, is_own: Callable[[Path], bool]) -> Iterator[Path]:
    """Give a free path to write to. `is_own` says whether worldgen wrote all that is at a path."""
    try:
        _check_target(target, overwrite, is_own)
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=f"{target.name[:50]}.partial-", dir=target.parent))
        new, old = scratch / "new", scratch / "old"
        try:
            yield new
            _check_target(target, overwrite, is_own)  # Hours may have passed.
            if target.exists():
                shutil.copymode(target, new)
            atomic.replace(new, target, old)
        finally:
            if target.exists() or not old.exists():  # Otherwise `old` could not be put back, and is the only copy.
                shutil.rmtree(scratch, ignore_errors=True)
    except OSError as error:
        raise WorldgenError(f"cannot write {target}: {os.strerror(error.errno) if error.errno else error}") from None


def _check_target(target: Path, overwrite: bool, is_own: Callable[[Path], bool]) -> None:
    if not target.exists():
        return
    if target.suffix.lower() == ".pngs" and target.is_dir() and all(is_litter(file.name) for file in target.iterdir()):
        return
    if not is_own(target):
        raise WorldgenError(f"{target} exists and holds what worldgen did not write, so it is never overwritten")
    if not overwrite:
        raise WorldgenError(f"{target} already exists; pass --overwrite (overwrite=True) to replace it")


def write_parts(
    manifest: Manifest,
    read: ReadRows,
    options: WriteOptions,
    encode: Callable[[range, Mapping[str, NDArray[Any]]], Part],
    append: Callable[[range, Part], None],
) -> None:
    """Read and `encode` parts of a shard's size on several threads, and `append` them in order on this one."""
    threads = thread_count(options.threads)
    step = threads * _PARTS_A_THREAD
    parts: dict[int, Part] = {}

    def work(shard: int) -> None:
        parts[shard] = encode(manifest.rows_of(shard), read(manifest.row_numbers(shard)))

    for first in range(0, manifest.shards, step):
        shards = range(first, min(first + step, manifest.shards))
        run_all(work, shards, min(threads, len(shards)))
        for shard in shards:
            append(manifest.rows_of(shard), parts.pop(shard))
            options.progress(len(manifest.rows_of(shard)))
