"""Check a store against its hashes or its recipe, and repair it."""

import argparse
import itertools
import sys
from collections.abc import Iterator
from functools import partial

from ..errors import WorldgenError
from ..storage.differences import differences
from ..storage.formats import HDF5_ENDINGS
from ..storage.manifest import DamagedStoreError, Manifest
from ..storage.options import ReadRows
from ..storage.paths import cause_of, file_system_path, local_path
from ..storage.zarr.folders import Folder
from ..storage.zarr.layout import folder_at, read_manifest, record_file
from ..threads import checked_threads, thread_count
from ..world import replay
from .progress import progress_bar

_FAILED = 1
_MOST_LINES = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("store", metavar="STORE", help="a Zarr store (also at s3://), or an .h5 file")
    parser.add_argument("--rerender", action="store_true", help="also render every row again, and compare")
    parser.add_argument("--repair", action="store_true", help="render damaged and missing shards again")
    parser.add_argument("--threads", type=int, metavar="T", help="default: one for each core")


def run(options: argparse.Namespace) -> int:
    threads = thread_count(checked_threads(options.threads))
    try:
        if options.store.lower().endswith(HDF5_ENDINGS):
            return _verify_hdf5(options)
        return _verify_zarr(folder_at(options.store), options, threads)
    except DamagedStoreError as error:
        print(error, file=sys.stderr)
        return _FAILED
    except OSError as error:
        if isinstance(error, BrokenPipeError):
            raise
        raise WorldgenError(f"cannot verify {options.store}: {cause_of(error)}") from error


def _verify_zarr(folder: Folder, options: argparse.Namespace, threads: int) -> int:
    from ..storage.zarr.claim import held
    from ..storage.zarr.job import resumed_job
    from ..storage.zarr.metadata import damaged_metadata
    from ..storage.zarr.ownership import has_leftovers
    from ..storage.zarr.verify import find_faults, repair

    manifest, complete = read_manifest(folder)
    doomed = has_leftovers(folder)
    read = _replayed(options.store, manifest) if options.rerender else None
    with progress_bar(manifest.rows) as bar:
        faults = find_faults(folder, manifest, range(manifest.shards), read, threads, bar.update)
    lines = list(_lines(manifest, [(fault.shard, fault.text) for fault in faults]))
    if not complete:
        lines.insert(0, "the store is unfinished")
    else:
        lines[:0] = [f"{name} is missing or damaged" for name in damaged_metadata(folder, manifest)]
    if not lines:
        checks = "every hash matches" + ", and so does a new render" * options.rerender
        print(f"{options.store}: sound; {manifest.rows:,} rows in {manifest.shards:,} shards; {checks}")
        return 0

    print("\n".join(lines[:_MOST_LINES] + [f"and {len(lines) - _MOST_LINES:,} more"] * (len(lines) > _MOST_LINES)))
    damaged = sorted(range(manifest.shards) if doomed else {fault.shard for fault in faults})
    count = f"{len(damaged):,} of {manifest.shards:,} shards"
    if any(fault.differs for fault in faults):
        print(f"{options.store}: FAILED in {count}; its rows are not those that its recipe renders here")
        return _FAILED
    if not options.repair:
        cure = "--repair mends it from its recipe"
        if damaged and manifest.origin["recipe"]["kind"] == "imported":
            cure = "saving its source here again with resume=True mends it"
        print(f"{options.store}: FAILED{f' in {count}' * bool(damaged)}; {cure}")
        return _FAILED
    try:
        with held(folder), progress_bar(sum(len(manifest.rows_of(shard)) for shard in damaged)) as bar:
            job = resumed_job(folder, manifest)
            if damaged:
                repair(job, damaged, read or _replayed(options.store, manifest), threads, bar.update)
            job.finish()
    except WorldgenError as error:
        print(error, file=sys.stderr)
        return _FAILED
    for fault in find_faults(folder, manifest, damaged, None, threads, lambda rows: None):
        print(f"{options.store}: FAILED again after the repair: {fault.text}")
        return _FAILED
    print(f"{options.store}: repaired; rendered {count} again")
    return 0


def _verify_hdf5(options: argparse.Namespace) -> int:
    """Reading checks each row against its checksum."""
    from ..storage.hdf5.reader import Hdf5Reader

    if options.rerender or options.repair:
        raise WorldgenError(f"{options.store}: --rerender and --repair are for Zarr stores")
    try:
        reader = Hdf5Reader(file_system_path(options.store))
    except WorldgenError as error:
        raise DamagedStoreError(str(error)) if local_path(options.store).is_file() else error from None
    if reader.format_version is None:
        raise WorldgenError(f"{options.store} was not written by worldgen, so it has no checksums to verify")
    manifest, failures = reader.manifest, 0
    with progress_bar(manifest.rows) as bar:
        for shard in range(manifest.shards):
            try:
                reader.read(manifest.row_numbers(shard))
            except WorldgenError as error:
                if (failures := failures + 1) <= _MOST_LINES:
                    bar.write(str(error))
            bar.update(len(manifest.rows_of(shard)))
    print(f"{options.store}: " + ("FAILED" if failures else f"sound; {manifest.rows:,} rows; every checksum matches"))
    return _FAILED if failures else 0


def _replayed(title: str, manifest: Manifest) -> ReadRows:
    data = replay(title, manifest.origin, manifest.rows)
    if difference := differences(manifest, data._manifest):
        raise WorldgenError(f"cannot render the rows of {title} again: {difference}")
    return partial(data._read, threads=1)


def _lines(manifest: Manifest, faults: list[tuple[int, str]]) -> Iterator[str]:
    """One for each fault, but one in all for a run of shards that have no record."""

    def run_of(item: tuple[int, tuple[int, str]]) -> tuple[bool, int]:
        position, (shard, text) = item
        unwritten = text == f"{record_file(shard)} is missing"
        return unwritten, shard - position if unwritten else position

    for _, group in itertools.groupby(enumerate(faults), run_of):
        (first, text), *others = (fault for _, fault in group)
        more = f", and so are the next {len(others):,} records" if others else ""
        yield f"{manifest.rows_text(first, first + len(others))}: {text}{more}"
