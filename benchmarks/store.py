"""The render command's time and peak memory, and shuffled reading of its store against gzip HDF5.

python benchmarks/store.py [--tenfold]        needs 3 GB in the temporary folder, or 17 GB with --tenfold
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from operator import attrgetter
from pathlib import Path

import h5py
import numpy as np
from timing import best_rates, machine, print_rates, window

import worldgen as wg

BATCH = 64
HDF5_ROWS = 48_000  # A tenth of the grid, because gzip is slow to write. The smaller file favours HDF5.
HDF5 = "gzip HDF5, one-image chunks, images alone"


def render(out: Path, *flags: str) -> str:
    start = time.perf_counter()
    command = [str(Path(sys.executable).with_name("worldgen")), "render", "shapes3d", str(out), "--overwrite", *flags]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed")
    seconds, peak = time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    size = sum(file.stat().st_size for file in out.rglob("*"))
    return f"render {' '.join(flags):<12}{seconds:>7.1f} s{peak / 1e6:>7.0f} MB at peak{size / 1e6:>9,.0f} MB on disk"


def compare_reading(store: Path, hdf5: Path) -> None:
    data = wg.open_dataset(store)
    with h5py.File(hdf5, "w") as file:
        images = file.create_dataset("images", (HDF5_ROWS, 64, 64, 3), "u1", chunks=(1, 64, 64, 3), compression="gzip")
        for start in range(0, HDF5_ROWS, 1000):
            images[start : start + 1000] = data[10 * start : 10 * (start + 1000) : 10]["image"]
    random = np.random.default_rng(0)

    def from_hdf5() -> object:
        return np.stack([images[row] for row in random.integers(HDF5_ROWS, size=BATCH).tolist()])

    def from_store(*caches: str) -> Callable[[], object]:
        """With some caches emptied for each batch, it reads as a store too large for them would."""
        fresh = wg.open_dataset(store)

        def read() -> object:
            for cache in caches:
                attrgetter(f"_reader.{cache}")(fresh).cache_clear()
            return fresh[random.integers(len(fresh), size=BATCH)]

        return read

    def measured(read: Callable[[], object], files: list[Path]) -> Callable[[], float]:
        def measure() -> float:
            for file in files:  # Into the page cache, which some systems empty of whatever has been idle.
                file.read_bytes()
            return window(read, BATCH)

        return measure

    store_files = [file for file in store.rglob("*") if file.is_file()]
    contenders = {
        "store of the grid, every key": measured(from_store(), store_files),
        "the same, small arrays not kept": measured(from_store("_block"), store_files),
        "the same, indexes not kept either": measured(from_store("_block", "_indexes"), store_files),
        HDF5: measured(from_hdf5, [hdf5]),
    }
    with h5py.File(hdf5) as file:
        images = file["images"]
        print_rates(best_rates(contenders, rounds=12), HDF5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tenfold", action="store_true", help="also write ten times the grid's rows")
    options = parser.parse_args()
    print(machine())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        render(folder / "small.zarr", "-n", "1")  # Compiles, if need be.
        for _ in range(3):
            print(render(folder / "small.zarr", "-n", "100"))
        print(render(folder / "tenth.zarr", "-n", "48000"))
        print(render(folder / "grid.zarr", "--grid"))
        if options.tenfold:  # Before this process grows: a child's peak starts from its parent's.
            print(render(folder / "tenfold.zarr", "-n", "4800000"))
            shutil.rmtree(folder / "tenfold.zarr")
        compare_reading(folder / "grid.zarr", folder / "grid.h5")


if __name__ == "__main__":
    main()
