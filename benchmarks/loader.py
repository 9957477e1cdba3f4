"""Shuffled batches of 64 through PyTorch: live rows, a store, and gzip HDF5 through the same DataLoader.

python benchmarks/loader.py
"""

import tempfile
from collections.abc import Callable, Iterable
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import h5py
from timing import best_rates, machine, print_rates, window
from torch.utils.data import DataLoader

import worldgen as wg
from worldgen.torch import stream

BATCH, ROWS = 64, 19_200
HDF5 = "DataLoader, gzip HDF5, images alone"


def rate_of(batches: Iterable[object]) -> Callable[[], float]:
    endless = chain.from_iterable(repeat(batches))
    return lambda: window(lambda: next(endless), BATCH)


def loader(data: Any) -> Callable[[], float]:
    return rate_of(DataLoader(data, BATCH, shuffle=True))


def main() -> None:
    world = wg.load("shapes3d")
    live = world.samples(ROWS)
    with tempfile.TemporaryDirectory() as name, h5py.File(Path(name) / "rows.h5", "w") as file:
        live.save(Path(name) / "rows.zarr")
        images = file.create_dataset("images", data=live[:]["image"], chunks=(1, 64, 64, 3), compression="gzip")
        contenders = {
            "stream, float NCHW": rate_of(stream(world, BATCH)),
            "DataLoader, live": loader(live),
            "DataLoader, store": loader(wg.open_dataset(Path(name) / "rows.zarr")),
            HDF5: loader(images),
        }
        print(machine())
        print_rates(best_rates(contenders, rounds=12), HDF5)


if __name__ == "__main__":
    main()
