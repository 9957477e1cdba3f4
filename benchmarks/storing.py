"""Sections on Zarr stores."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
from sections import Contender, Line, Session
from timing import window

import worldgen as wg
from worldgen.datasets.indexing import source_of
from worldgen.storage.zarr.shards import zstd_frames
from worldgen.threads import run_all, thread_count

_BATCH, _SHARD = 64, 1024


class _Cost(NamedTuple):
    seconds: float
    peak_bytes: int
    disk_bytes: int


def _render_cost(out: Path, rows: int) -> _Cost:
    command = [str(Path(sys.executable).with_name("worldgen")), "render", "shapes3d", str(out), "-n", str(rows)]
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    seconds = time.perf_counter() - start
    if status:
        raise SystemExit(f"{' '.join(command)} failed")
    size = sum(file.stat().st_size for file in out.rglob("*"))
    shutil.rmtree(out)
    return _Cost(seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), size)


def memory(session: Session) -> list[Line]:
    """Whole render commands on every core: memory should not grow with the rows"""
    out = session.folder / "cost.zarr"
    _render_cost(out, 1)  # Compiles, if need be.
    rows = 500 if session.quick else 48_000
    costs = {f"{count:,} rows": _render_cost(out, count) for count in (rows, 10 * rows)}
    figures = ("peak memory", "MB", "peak_bytes", 1e6), ("time", "s", "seconds", 1), ("disk", "MB", "disk_bytes", 1e6)
    return [
        Line(f"{what}, {count}", getattr(cost, field) / scale, unit, f"{what}, {rows:,} rows")
        for what, unit, field, scale in figures
        for count, cost in costs.items()
    ]


def writing(session: Session) -> list[Line]:
    """Writing a store, on every core"""
    rows, out = (2 if session.quick else 32) * _SHARD, session.folder / "written.zarr"
    data, on_one_thread = (wg.load("shapes3d", threads=threads).samples(rows) for threads in (None, 1))
    images = data[: 2 * _SHARD]["image"]

    def compress(start: int) -> None:
        """It has its images in memory, and keeps nothing."""
        zstd_frames(images[start % len(images) :][:_SHARD])

    def render(start: int) -> None:
        on_one_thread[start : start + _SHARD]

    def timed(work: Callable[[], object]) -> float:
        start = time.perf_counter()
        work()
        seconds = time.perf_counter() - start
        shutil.rmtree(out, ignore_errors=True)
        return rows / seconds

    def on_every_core(work: Callable[[int], None]) -> Callable[[], float]:
        return partial(timed, partial(run_all, work, range(0, rows, _SHARD), thread_count(None)))

    compressor = "its compressor alone"
    contenders = [
        Contender("render and write a store", partial(timed, partial(data.save, out)), compressor, 0.85),
        Contender(compressor, on_every_core(compress)),
        Contender("rendering alone", on_every_core(render), compressor),
    ]
    return session.race(contenders)


def shuffling(session: Session) -> list[Line]:
    """Shuffled batches of 64 from a store in the page cache, one thread"""
    # HDF5 gets fewer rows, which favours it, because gzip is slow to write.
    rows, hdf5_rows = (2048, 1000) if session.quick else (96_000, 19_200)
    store, hdf5 = session.folder / "read.zarr", session.folder / "read.h5"
    world, random = wg.load("shapes3d"), np.random.default_rng(0)
    world.samples(rows).save(store)
    world.samples(hdf5_rows).save(hdf5)
    images = session.stack.enter_context(h5py.File(hdf5))["images"]

    def from_hdf5() -> object:
        return np.stack([images[row] for row in random.integers(hdf5_rows, size=_BATCH).tolist()])

    def from_store(*caches: str) -> Callable[[], float]:
        """With some caches emptied for each batch, it reads as a store too large for them would."""
        stored = wg.open_dataset(store)
        stored[::128]  # As after the first few hundred batches of an epoch.

        def read() -> object:
            for cache in caches:
                attrgetter(f"reader.{cache}")(source_of(stored)).cache_clear()
            return stored[random.integers(rows, size=_BATCH)]

        return partial(measure, read, [file for file in store.rglob("*") if file.is_file()])

    def measure(read: Callable[[], object], files: list[Path]) -> float:
        for file in files:  # Into the page cache, which some systems empty of whatever has been idle.
            file.read_bytes()
        return window(read, _BATCH, session.seconds)

    baseline = "gzip HDF5, one-image chunks, images alone"
    return session.race(
        [
            Contender("store, every key", from_store(), baseline, 1.7),
            Contender("the same, small arrays not kept", from_store("_block"), baseline),
            Contender("the same, indexes not kept either", from_store("_block", "_indexes"), baseline),
            Contender(baseline, partial(measure, from_hdf5, [hdf5])),
        ]
    )
