"""Check a store against its hashes or its recipe, and repair it."""

import argparse
import sys

from ..datasets.live import replay
from ..errors import WorldgenError
from ..storage.formats import is_hdf5
from ..storage.manifest import DamagedStoreError
from ..storage.origin import is_imported
from ..storage.paths import cause_of
from ..storage.progress import progress_bar
from ..storage.repair import ASSETS_CURE, repair, verify_hdf5, verify_zarr
from ..threads import checked_threads

_FAILED = 1
_MOST_LINES = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("store", metavar="STORE", help="a Zarr store (also at s3://), or an .h5 file")
    parser.add_argument("--rerender", action="store_true", help="also render every row again, and compare")
    parser.add_argument("--repair", action="store_true", help="render damaged and missing shards again")
    parser.add_argument("--threads", type=int, metavar="T", help="default: one for each core")


def run(options: argparse.Namespace) -> int:
    threads = checked_threads(options.threads)
    try:
        return _verify_hdf5(options) if is_hdf5(options.store) else _verify_zarr(options, threads)
    except DamagedStoreError as error:
        print(error, file=sys.stderr)
        return _FAILED
    except OSError as error:
        if isinstance(error, BrokenPipeError):
            raise
        raise WorldgenError(f"cannot verify {options.store}: {cause_of(error)}") from error


def _verify_zarr(options: argparse.Namespace, threads: int | None) -> int:
    found = verify_zarr(options.store, replay if options.rerender else None, threads, progress_bar)
    manifest, problems = found.manifest, found.problems
    if not problems:
        checks = "every hash matches, and so does a new render" if options.rerender else "every hash matches"
        print(f"{options.store}: sound; {manifest.rows:,} rows in {manifest.shards:,} shards; {checks}")
        return 0

    print(*problems[:_MOST_LINES], sep="\n")
    if len(problems) > _MOST_LINES:
        print(f"and {len(problems) - _MOST_LINES:,} more")
    count = f"{len(found.damaged):,} of {manifest.shards:,} shards"
    if found.differs:
        print(f"{options.store}: FAILED in {count}; its rows are not those that its recipe renders here")
        return _FAILED
    if not options.repair:
        cure = ASSETS_CURE if found.lacks_assets else "--repair mends it from its recipe"
        if found.damaged and is_imported(manifest.origin):
            cure = "saving its source here again with resume=True mends it"
        print(f"{options.store}: FAILED{f' in {count}' if found.damaged else ''}; {cure}")
        return _FAILED
    try:
        remaining = repair(found, replay, threads, progress_bar)
    except WorldgenError as error:
        print(error, file=sys.stderr)
        return _FAILED
    if remaining:
        print(f"{options.store}: FAILED again after the repair: {remaining[0]}")
        return _FAILED
    print(f"{options.store}: repaired; rendered {count} again")
    return 0


def _verify_hdf5(options: argparse.Namespace) -> int:
    if options.rerender or options.repair:
        raise WorldgenError(f"{options.store}: --rerender and --repair are for Zarr stores")
    if options.threads is not None:
        raise WorldgenError("an HDF5 file is read on one thread, so --threads is only for a .zarr store")
    found = verify_hdf5(options.store, progress_bar)
    verdict = "FAILED" if found.problems else f"sound; {found.manifest.rows:,} rows; every checksum matches"
    print(*found.problems[:_MOST_LINES], f"{options.store}: {verdict}", sep="\n")
    return _FAILED if found.problems else 0
