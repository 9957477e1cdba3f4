"""Check a whole store, and rewrite its damaged shards."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from ...threads import run_all
from ..manifest import Manifest
from ..options import ReadRows
from .folders import Folder
from .job import Job
from .records import Fault, faults_in


def find_faults(
    folder: Folder,
    manifest: Manifest,
    shards: Iterable[int],
    read: ReadRows | None,
    threads: int,
    progress: Callable[[int], object],
) -> list[Fault]:
    """Check every hash, and with `read` every value."""
    faults: list[Fault] = []
    reporting = threading.Lock()

    def work(shard: int) -> None:
        expected = None if read is None else read(manifest.row_numbers(shard))
        found = faults_in(folder, manifest, shard, expected=expected)
        with reporting:
            faults.extend(found)
            progress(len(manifest.rows_of(shard)))

    run_all(work, shards, threads)
    return sorted(faults, key=lambda fault: fault.shard)


def rewrite(job: Job, damaged: Sequence[int], read: ReadRows, threads: int, progress: Callable[[int], object]) -> None:
    """Render the damaged shards again.

    Equal versions do not prove equal rows, so a sound shard and what is left of each damaged one are compared first.
    """
    manifest = job.manifest
    reporting = threading.Lock()

    def rendered(shard: int) -> Mapping[str, NDArray[Any]]:
        batch = read(manifest.row_numbers(shard))
        job.compare(shard, batch, "repair")
        return batch

    def work(shard: int) -> None:
        job.write(shard, rendered(shard))
        with reporting:
            progress(len(manifest.rows_of(shard)))

    first_sound = next((position for position, shard in enumerate(damaged) if shard != position), len(damaged))
    if first_sound < manifest.shards:
        rendered(first_sound)
    run_all(work, damaged, threads)
