"""Sections on ways to get a shuffled batch of 64x64 images: rendered, from disk, or from memory."""

import functools
import importlib.util
import itertools
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray
from sections import Contender, Line, Session

import worldgen as wg
from worldgen.threads import thread_count

_BATCH = 64


def _rows(session: Session) -> wg.Dataset:
    """236 MB of images, which is more than a processor's cache holds."""
    return wg.load("shapes3d", threads=1).samples(1024 if session.quick else 19_200)


def _saved(session: Session, name: str) -> Path:
    """Read once, into the page cache."""
    path = session.folder / name
    if not path.exists():
        _rows(session).save(path, threads=thread_count(None))
    for file in [path] if path.is_file() else filter(Path.is_file, path.rglob("*")):
        file.read_bytes()
    return path


def _hdf5_images(session: Session) -> Any:
    """As plain h5py reads them: gzip, with a chunk for each image."""
    return session.stack.enter_context(h5py.File(_saved(session, "rows.h5")))["images"]


def sources(session: Session) -> list[Line]:
    """Random rows from each source, one thread"""
    array, hdf5, random = _rows(session)[:]["image"], _hdf5_images(session), np.random.default_rng(0)
    live, out = _rows(session), np.empty_like(array[:1024])
    readers: dict[str, Callable[[NDArray[np.int64]], object]] = {
        "worldgen, live": lambda rows: live[rows],
        "gzip HDF5": lambda rows: np.stack([hdf5[row] for row in rows.tolist()]),
        "array in RAM": lambda rows: array[rows],
        "memcpy, the limit": lambda rows: np.copyto(out[: len(rows)], array[rows[0] : rows[0] + len(rows)]),
    }

    def measure(read: Callable[[NDArray[np.int64]], object], batch: int) -> Callable[[], float]:
        choices = itertools.cycle(list(random.integers(len(array) - batch + 1, size=(2**18 // batch, batch))))
        return session.timed(lambda: read(next(choices)), batch)

    return session.race(
        [
            Contender(f"{name}, batch {batch:,}", measure(read, batch), f"gzip HDF5, batch {batch:,}")
            for batch in (1, 64, 1024)
            for name, read in readers.items()
        ]
    )


class _Pairs:
    """The wrapper that users write, which a loader reads row by row."""

    def __init__(self, length: int, read: Callable[[int], tuple[Any, Any]]) -> None:
        self._length, self._read = length, read

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, row: int) -> tuple[Any, Any]:
        return self._read(row)


def _batches(session: Session, batches: Iterable[object]) -> Callable[[], float]:
    endless = itertools.chain.from_iterable(itertools.repeat(batches))
    return session.timed(lambda: next(endless), _BATCH)


def _loading(session: Session, data: Any) -> Callable[[], float]:
    from torch.utils.data import DataLoader

    return _batches(session, DataLoader(data, _BATCH, shuffle=True))


def _needing_torch(section: Callable[[Session], list[Line]]) -> Callable[[Session], list[Line]]:
    @functools.wraps(section)
    def checked(session: Session) -> list[Line]:
        return section(session) if importlib.util.find_spec("torch") else [Line("DataLoader", "it needs torch")]

    return checked


@_needing_torch
def loader(session: Session) -> list[Line]:
    """PyTorch, shuffled batches of 64, no workers"""
    from worldgen.torch import float_nchw, stream

    array, hdf5 = "DataLoader, array in RAM, images alone", "DataLoader, gzip HDF5, images alone"
    live, loading = _rows(session), functools.partial(_loading, session)
    halves = live.world.samples(len(live) // 2) + live.world.samples(len(live) // 2, seed=1)
    return session.race(
        [
            Contender("DataLoader, live", loading(live), array, 0.55),
            Contender('the same, select("image", "shape")', loading(live.select("image", "shape")), array, 0.7),
            Contender("the same, a + b", loading(halves), array, 0.45),
            Contender("select, with float_nchw", loading(live.select("image", "shape", transform=float_nchw)), array),
            Contender("stream, float NCHW", _batches(session, stream(live.world, _BATCH)), array),
            Contender("DataLoader, .zarr", loading(wg.open_dataset(_saved(session, "rows.zarr"))), hdf5),
            Contender("DataLoader, .h5", loading(wg.open_dataset(_saved(session, "rows.h5"))), hdf5),
            Contender(array, loading(live[:]["image"]), hdf5),
            Contender(hdf5, loading(_hdf5_images(session))),
        ]
    )


@_needing_torch
def wrappers(session: Session) -> list[Line]:
    """The same loader, reading row by row. HDF5's wrapper has its labels in memory, and its ConcatDataset has none"""
    from torch.utils.data import ConcatDataset

    live, images, loading = _rows(session), _hdf5_images(session), functools.partial(_loading, session)
    stored, (shapes,) = wg.open_dataset(_saved(session, "rows.zarr")), live.select("shape")[:]
    column = live.world.factors.index("shape")

    def pairs(data: wg.Dataset) -> _Pairs:
        return _Pairs(len(data), lambda number: ((row := data[number])["image"], row["levels"][column]))

    def twice(data: Any) -> Any:
        return ConcatDataset([data, data])

    wrapped, joined = "(x, y) wrapper, gzip HDF5", "ConcatDataset, gzip HDF5"
    return session.race(
        [
            Contender("(x, y) wrapper, live", loading(pairs(live)), wrapped, 1.0),
            Contender("(x, y) wrapper, .zarr", loading(pairs(stored)), wrapped),
            Contender(wrapped, loading(_Pairs(len(images), lambda number: (images[number], shapes[number])))),
            Contender("ConcatDataset, live", loading(twice(live)), joined, 1.0),
            Contender(joined, loading(twice(images))),
        ]
    )


@_needing_torch
def prefetching(session: Session) -> list[Line]:
    """A stream on one thread, beside a stand-in for a GPU: a step that takes as long as a batch takes to make"""
    from worldgen.torch import stream

    world = wg.load("shapes3d", threads=1)
    wait = _BATCH / _batches(session, stream(world, _BATCH))()

    def keep_busy(seconds: float) -> None:
        """As a step does whose time goes on launching kernels."""
        end = time.perf_counter() + seconds
        while time.perf_counter() < end:
            pass

    def steps(prefetch: int, step: Callable[[float], None]) -> Iterable[object]:
        for batch in stream(world, _BATCH, prefetch=prefetch):
            step(wait)
            yield batch

    contenders = []
    for name, step in {
        "a step that waits": time.sleep,
        "a step in Python": keep_busy,
        "no step": lambda _: None,
    }.items():
        ahead, plain = (f"prefetch={prefetch}, with {name}" for prefetch in (2, 0))
        contenders.append(Contender(ahead, _batches(session, steps(2, step)), plain))
        contenders.append(Contender(plain, _batches(session, steps(0, step))))
    return session.race(contenders)
