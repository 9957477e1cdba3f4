"""Sections on ways to get a shuffled batch of 64x64 images: rendered, from disk, or from memory."""

import itertools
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


def loader(session: Session) -> list[Line]:
    """PyTorch, shuffled batches of 64, no workers"""
    try:
        from torch.utils.data import DataLoader

        from worldgen.torch import stream
    except ImportError as error:
        return [Line("DataLoader", str(error))]

    def measure(batches: Iterable[object]) -> Callable[[], float]:
        endless = itertools.chain.from_iterable(itertools.repeat(batches))
        return session.timed(lambda: next(endless), _BATCH)

    def loading(data: Any) -> Callable[[], float]:
        return measure(DataLoader(data, _BATCH, shuffle=True))

    hdf5, live = "DataLoader, gzip HDF5, images alone", _rows(session)
    return session.race(
        [
            Contender("stream, float NCHW", measure(stream(live.world, _BATCH)), hdf5),
            Contender("DataLoader, live", loading(live), hdf5, 8.0),
            Contender("DataLoader, .zarr", loading(wg.open_dataset(_saved(session, "rows.zarr"))), hdf5),
            Contender("DataLoader, .h5", loading(wg.open_dataset(_saved(session, "rows.h5"))), hdf5),
            Contender("DataLoader, array in RAM, images alone", loading(live[:]["image"]), hdf5),
            Contender(hdf5, loading(_hdf5_images(session))),
        ]
    )
