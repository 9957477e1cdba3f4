"""Sections on Zarr stores."""

import dataclasses
import itertools
import json
import os
import shutil
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
from sections import Contender, Line, Session
from timing import window

import worldgen as wg
from worldgen.datasets.indexing import source_of
from worldgen.storage.zarr.folders import LocalFolder
from worldgen.storage.zarr.layout import record_file, shard_file
from worldgen.storage.zarr.metadata import metadata_files
from worldgen.storage.zarr.records import record_bytes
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


def lengthened(store: Path, out: Path, shards: int) -> None:
    """A store of so many shards, whose files are hard links to those of `store` in turn. Each has its own record.

    It is read and checked like any other. Its rows repeat, so that it takes seconds to make and fits in the page cache.
    """
    folder, real = LocalFolder(store), source_of(wg.open_dataset(store)).manifest
    long = dataclasses.replace(real, rows=shards * real.shard_rows)
    entries = [json.loads(folder.read(record_file(shard)))["arrays"] for shard in range(real.shards)]
    files = metadata_files(long, complete=True)
    files |= {record_file(shard): record_bytes(long, shard, entries[shard % real.shards]) for shard in range(shards)}
    for name, content in files.items():
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).write_bytes(content)
    for shard, key in itertools.product(range(shards), real.arrays):
        link = out / shard_file(long, key, shard)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.hardlink_to(store / shard_file(real, key, shard % real.shards))


def shuffling(session: Session) -> list[Line]:
    """Shuffled batches of 64 from the page cache, one thread; the long store's shards are hard links to the other's"""
    # HDF5 gets fewer rows, which favours it, because gzip is slow to write.
    shards, long_shards, hdf5_rows = (2, 8, 1000) if session.quick else (94, 9766, 19_200)
    short, long, hdf5 = (session.folder / name for name in ("read.zarr", "long.zarr", "read.h5"))
    world, random = wg.load("shapes3d"), np.random.default_rng(0)
    world.samples(shards * _SHARD).save(short)
    world.samples(hdf5_rows).save(hdf5)
    lengthened(short, long, long_shards)
    images = session.stack.enter_context(h5py.File(hdf5))["images"]
    files = [file for file in short.rglob("*") if file.is_file()]
    records = [long / record_file(shard) for shard in range(long_shards)]

    def from_hdf5() -> object:
        return np.stack([images[row] for row in random.integers(hdf5_rows, size=_BATCH).tolist()])

    def measure(read: Callable[[], object], files: list[Path]) -> float:
        for file in files:  # Into the page cache, which some systems empty of whatever has been idle.
            file.read_bytes()
        return window(read, _BATCH, session.seconds)

    def shuffled(data: wg.Dataset, files: list[Path] = files) -> float:
        return measure(lambda: data[random.integers(len(data), size=_BATCH)], files)

    def opened(data: wg.Dataset) -> Callable[[], float]:
        """With every shard read once, as the first hundredth of a shuffled epoch does."""
        for start in range(0, len(data), _BATCH * _SHARD):
            data[start : start + _BATCH * _SHARD : _SHARD]
        return partial(shuffled, data)

    tracemalloc.start()
    every_key = opened(wg.open_dataset(long))
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    baseline, title = "gzip HDF5, one-image chunks, images alone", f"{long_shards * _SHARD:,} rows"
    contenders = [
        Contender(f"{shards * _SHARD:,} rows, every key", opened(wg.open_dataset(short)), baseline, 1.7),
        Contender(f"{title}, every key", every_key, baseline, 1.0),
        Contender(f"{title}, image and shape", opened(wg.open_dataset(long).select("image", "shape")), baseline, 1.0),
        Contender(f"{title}, just opened", lambda: shuffled(wg.open_dataset(long), files + records), baseline),
        Contender(baseline, partial(measure, from_hdf5, [hdf5])),
    ]
    return [*session.race(contenders), Line(f"{title}, memory that the reader keeps", kept / 2**20, "MiB", None, 1024)]
