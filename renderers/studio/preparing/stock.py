"""Prepared meshes and pictures, in the few arrays that the kernel takes. More can be added while it reads them."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from worldgen.devices.cpu import aligned_zeros

from ...kit.lanes import WIDTH, Plane
from ...kit.records import record
from .geometry import leaves_for
from .mipmaps import SAMPLER, Mipmaps, mean_colour
from .shapes import Shape

# A shape with no levels is a solid. `half` is half of each side of its box, `radius` is that of the sphere around it,
# and `area`, `colour` and `emission` are its surface's. `tilt` is how many texels of a shadow map that may seem to lie
# off its faces, since its normals stray from theirs. `textures` is the first of its own among the pictures, and
# `openness` is where that starts among the values.
SHAPE = record(first_level=1, levels=1, half=3, radius=1, area=1, colour=3, emission=3, tilt=1, textures=1, openness=1)
_SECTIONS = ("corners", "bounds", "normals", "uvs", "colours", "sides", "cuts", "opacities", "materials", "finishes")
LEVEL = record(triangles=1, leaves=1, error=1, **dict.fromkeys(_SECTIONS, 1))  # Where each section starts, or -1.
PICTURE = record(start=1, first_mipmap=1, mipmaps=1, colour=3, sampler=SAMPLER.size)
# `row` is where it starts, in rows of its own length beyond its picture's start. That number is exact in a float32.
MIPMAP = record(width=1, height=1, row=1, spare=1)

_SOLID_MEASURES = (math.sqrt(0.75), 6.0), (0.5, np.pi), (math.sqrt(0.5), 1.5 * np.pi)  # In the order of SOLIDS.


class Stock(NamedTuple):
    values: Plane  # One row: every level's sections, and every picture's texels.
    shapes: NDArray[np.float64]  # The solids come first.
    levels: NDArray[np.float64]
    pictures: NDArray[np.float64]  # Row 0 stands for none.
    mipmaps: Plane


class Shelf(NamedTuple):
    """A stock whose values are the start of `room`, which later shelves share."""

    stock: Stock
    room: Plane


def empty_shelf() -> Shelf:
    solids = [(0, 0, 0.5, 0.5, 0.5, *measures, 1, 1, 1, 0, 0, 0, 0, 0, 0) for measures in _SOLID_MEASURES]
    room, levels, pictures = aligned_zeros((1, WIDTH)), np.zeros((1, LEVEL.size)), np.zeros((1, PICTURE.size))
    return Shelf(Stock(room, np.array(solids, float), levels, pictures, np.array([(1, 1, 0, 0)], np.float32)), room)


class _Additions:
    """Runs of values, which will lie one after another, and rows of the tables."""

    def __init__(self, stock: Stock) -> None:
        self.runs: list[tuple[int, NDArray[np.float32]]] = []
        self.end, self._stock = stock.values.size, stock
        self.tables: dict[str, list[Sequence[float]]] = {name: [] for name in Stock._fields[1:]}

    def count(self, table: str) -> int:
        return len(getattr(self._stock, table)) + len(self.tables[table])

    def add(self, run: NDArray[Any], start: int | None = None) -> int:
        start = -(-self.end // WIDTH) * WIDTH if start is None else start  # On a cache line.
        self.runs.append((start, run.ravel().view(np.float32)))
        self.end = start + run.size
        return start

    def add_shape(self, shape: Shape) -> int:
        row = self.count("levels"), len(shape.levels), *shape.measures, self.count("pictures"), self.add(shape.openness)
        shared = {name: self.add(section) for name, section in shape.shared.items()}
        for triangles, error, sections in shape.levels:
            starts = shared | {name: self.add(section) for name, section in sections.items()}
            self.tables["levels"].append(
                (triangles, leaves_for(triangles), error, *(starts.get(s, -1) for s in _SECTIONS))
            )
        for mipmaps, sampler in shape.textures:
            self.add_picture(mipmaps, sampler)
        self.tables["shapes"].append(row)
        return self.count("shapes") - 1

    def add_picture(self, mipmaps: Mipmaps, sampler: Sequence[int] = (0, 0, 0)) -> int:
        start, rows = self.end, []
        for texels in reversed(mipmaps):
            height, width = texels.shape
            row = -(-(self.end - start) // width)
            self.add(texels, start + row * width)
            rows.append((width - 1, height - 1, row, 0))
        self.tables["pictures"].append((start, self.count("mipmaps"), len(rows), *mean_colour(mipmaps), *sampler))
        self.tables["mipmaps"] += reversed(rows)
        return self.count("pictures") - 1


def extended(shelf: Shelf, things: Sequence[Shape | Mipmaps]) -> tuple[Shelf, list[int]]:
    """A shelf with these too, and their rows. Shelves share their room, so only the latest may be extended."""
    new, room, kept = _Additions(shelf.stock), shelf.room, shelf.stock.values
    rows = [new.add_shape(each) if isinstance(each, Shape) else new.add_picture(each) for each in things]
    if (end := new.end + WIDTH) > room.size:  # A gather reads a little beyond what it needs.
        room = aligned_zeros((1, max(end, 2 * room.size)))
        room[:, : kept.size] = kept
    for start, run in new.runs:
        room[0, start : start + run.size] = run
    before: Sequence[NDArray[Any]] = shelf.stock[1:]
    tables = (
        np.concatenate([table, np.array(added, table.dtype).reshape(-1, table.shape[1])])
        for table, added in zip(before, new.tables.values(), strict=True)
    )
    return Shelf(Stock(room[:, :end], *tables), room), rows
