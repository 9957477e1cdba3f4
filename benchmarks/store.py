"""Writing a store against its compressor alone, shuffled reading against gzip HDF5, and the render command's cost.

python benchmarks/store.py [--rows N] [--tenfold] [--dask]   needs 3 GB in the temporary folder, or 17 GB with --tenfold
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
import zstandard
from timing import best_rates, machine, print_rates, window

import worldgen as wg
from worldgen.store.shards import ZSTD_LEVEL
from worldgen.threads import run_all, thread_count

BATCH = 64
SHARD = 1024
WRITE, COMPRESSOR = "render and write a store", "its compressor alone"
STORE, HDF5 = "store, every key", "gzip HDF5, one-image chunks, images alone"

Contenders = dict[str, Callable[[], float]]


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int
    disk_bytes: int


def render_cost(out: Path, rows: int) -> Cost:
    """Of a whole `worldgen render shapes3d` command. Call it early: a child's peak memory starts from its parent's."""
    command = [str(Path(sys.executable).with_name("worldgen")), "render", "shapes3d", str(out), "-n", str(rows)]
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    seconds = time.perf_counter() - start
    if status:
        raise SystemExit(f"{' '.join(command)} failed")
    size = sum(file.stat().st_size for file in out.rglob("*"))
    shutil.rmtree(out)
    return Cost(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), size)


def writing(folder: Path, rows: int = 32 * SHARD, client: object = None) -> Contenders:
    """On every core, and on a Dask `client` if given. The compressor has its images in memory, and keeps nothing."""
    data, threads = wg.load("shapes3d").samples(rows), thread_count(None)
    images = data[: 2 * SHARD]["image"]
    starts = range(0, rows, SHARD)

    def compress(level: int, start: int) -> None:
        compressor = zstandard.ZstdCompressor(level=level)
        for row in range(start, min(start + SHARD, rows)):
            compressor.compress(images[row % len(images)].data)

    def render(start: int) -> None:
        data._read(np.arange(start, min(start + SHARD, rows)), 1)

    def timed(work: Callable[[], object]) -> float:
        start = time.perf_counter()
        work()
        seconds = time.perf_counter() - start
        shutil.rmtree(folder / "written.zarr", ignore_errors=True)
        return rows / seconds

    works = {
        WRITE: partial(data.save, folder / "written.zarr"),
        COMPRESSOR: partial(run_all, partial(compress, ZSTD_LEVEL), starts, threads),
        "zstd level 1 alone": partial(run_all, partial(compress, 1), starts, threads),
        "rendering alone": partial(run_all, render, starts, threads),
    }
    if client:
        works["render and write on a LocalCluster"] = partial(data.save, folder / "written.zarr", client=client)
    return {name: partial(timed, work) for name, work in works.items()}


def reading(folder: Path, rows: int = 480_000, hdf5_rows: int = 48_000) -> Contenders:
    """Shuffled batches on one thread. HDF5 gets fewer rows, which favours it, because gzip is slow to write."""
    store, hdf5 = folder / "read.zarr", folder / "read.h5"
    data = wg.load("shapes3d").samples(rows)
    data.save(store)
    with h5py.File(hdf5, "w") as file:
        images = file.create_dataset("images", (hdf5_rows, 64, 64, 3), "u1", chunks=(1, 64, 64, 3), compression="gzip")
        for start in range(0, hdf5_rows, 1000):
            images[start : start + 1000] = data[start : min(start + 1000, hdf5_rows)]["image"]
    images = h5py.File(hdf5)["images"]
    random = np.random.default_rng(0)

    def from_hdf5() -> object:
        return np.stack([images[row] for row in random.integers(hdf5_rows, size=BATCH).tolist()])

    def from_store(*caches: str) -> Callable[[], object]:
        """With some caches emptied for each batch, it reads as a store too large for them would."""
        stored = wg.open_dataset(store)
        for start in range(0, rows, 64 * SHARD):  # As after the first few hundred batches of an epoch.
            stored[start : start + 64 * SHARD : 128]

        def read() -> object:
            for cache in caches:
                attrgetter(f"_reader.{cache}")(stored).cache_clear()
            return stored[random.integers(rows, size=BATCH)]

        return read

    def measure(read: Callable[[], object], files: list[Path]) -> float:
        for file in files:  # Into the page cache, which some systems empty of whatever has been idle.
            file.read_bytes()
        return window(read, BATCH)

    store_files = [file for file in store.rglob("*") if file.is_file()]
    return {
        STORE: partial(measure, from_store(), store_files),
        "the same, small arrays not kept": partial(measure, from_store("_block"), store_files),
        "the same, indexes not kept either": partial(measure, from_store("_block", "_indexes"), store_files),
        HDF5: partial(measure, from_hdf5, [hdf5]),
    }


@contextmanager
def local_cluster() -> Iterator[object]:
    from distributed import Client, LocalCluster

    workers = {"n_workers": thread_count(None), "threads_per_worker": 1}
    with LocalCluster(host="127.0.0.1", dashboard_address=None, **workers) as cluster, Client(cluster) as client:
        yield client


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=480_000, help="of the largest store (default: 480000)")
    parser.add_argument("--tenfold", action="store_true", help="also write ten times as many rows")
    parser.add_argument("--dask", action="store_true", help="also write with one Dask worker for each core")
    options = parser.parse_args()
    print(machine())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        render_cost(folder / "cost.zarr", 1)  # Compiles, if need be.
        for rows in [100, options.rows // 10, options.rows] + [10 * options.rows] * options.tenfold:
            seconds, peak, size = render_cost(folder / "cost.zarr", rows)
            print(f"render -n {rows:<9}{seconds:>7.1f} s{peak / 1e6:>7.0f} MB at peak{size / 1e6:>9,.0f} MB on disk")
        with local_cluster() if options.dask else nullcontext() as client:
            print_rates(best_rates(writing(folder, client=client), rounds=6), COMPRESSOR)
        print_rates(best_rates(reading(folder, options.rows, options.rows // 10), rounds=12), HDF5)


if __name__ == "__main__":
    main()
