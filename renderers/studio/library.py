"""The shapes and pictures that a scene may name. Each is prepared when a row first has it, and then kept on a shelf.

Each has a *number*. The shapes' labels come first, then the members of their collections, and then likewise the
pictures. What is drawn depends on no thing's place on the shelf, and so not on what was drawn before.
"""

import os
import threading
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeAlias, TypeVar, cast
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from worldgen import Collection, Mesh, Picture

from .inputs import NO_PICTURE, SOLIDS
from .meshes import MESHES

if TYPE_CHECKING:
    from .preparing.stock import Shelf, Stock
    from .sight.outlines import Outline

Assets: TypeAlias = Mapping[str, Mesh | Picture | Collection]
Numbers: TypeAlias = NDArray[np.intp]
Thing = TypeVar("Thing", Mesh, Picture)

# The members that a shelf may hold before it is cleared. A picture is much quicker to prepare again than a mesh.
_MOST_BYTES = {Mesh: 3 * 2**30, Picture: 2**29}
_ANY_SIDE = 2**20
_FEW_ASSETS = 32

_prepared: WeakKeyDictionary[Mesh | Picture, dict[bool, Any]] = WeakKeyDictionary()  # By `paints`.


class Catalogue(Generic[Thing]):
    """The labels of one kind of input, and what their numbers stand for."""

    def __init__(
        self, kind: type[Thing], plain: Sequence[str], built_in: Sequence[str], assets: Assets, first: int
    ) -> None:
        self._assets = {name: each for name, each in assets.items() if getattr(each, "kind", type(each)) is kind}
        self.labels, self.first = tuple(dict.fromkeys([*plain, *built_in, *self._assets])), first
        self.plain = [place for place, label in enumerate(plain) if label not in self._assets]  # They need nothing.
        self.collections = {name: each for name, each in self._assets.items() if isinstance(each, Collection)}
        *self._starts, self.end = accumulate(map(len, self.collections.values()), initial=first + len(self.labels))
        self._firsts, self._lasts = first + np.arange(len(self.labels)), np.zeros(len(self.labels), np.intp)
        for start, (name, collection) in zip(self._starts, self.collections.items(), strict=True):
            self._firsts[self.labels.index(name)], self._lasts[self.labels.index(name)] = start, len(collection) - 1
        self.last_index = int(self._lasts.max())
        self.singles = [n for n, name in enumerate(self.labels, first) if isinstance(self._assets.get(name), kind)]

    def numbers(self, labels: NDArray[Any], indices: NDArray[Any] | float) -> Numbers:
        places = labels.astype(np.intp)
        return self._firsts[places] + np.minimum(np.add(indices, 0.5).astype(np.intp), self._lasts[places])

    def is_member(self, number: int) -> bool:
        return self.first + len(self.labels) <= number < self.end

    def named(self, number: int) -> tuple[str, Thing]:
        if not self.is_member(number):
            name = self.labels[number - self.first]
            return name, cast(Thing, self._assets[name] if name in self._assets else MESHES[name]())
        place = bisect_right(self._starts, number) - 1
        collection, index = list(self.collections.values())[place], number - self._starts[place]
        return collection.names[index], cast(Thing, collection[index])


class _Held(NamedTuple):
    shelf: "Shelf"
    rows: Numbers  # Each number's row in the stock, or -1.
    used: int  # Bytes, since members were first added.


class Library:
    """A scene's assets. `paints` is whether its objects take pictures."""

    def __init__(self, assets: Assets, paints: bool = True) -> None:
        self.assets, self._paints = dict(assets), paints
        self.shapes: Catalogue[Mesh] = Catalogue(Mesh, SOLIDS, tuple(MESHES), assets, 0)
        self.pictures: Catalogue[Picture] = Catalogue(Picture, (NO_PICTURE,), (), assets, self.shapes.end)
        self.has_members = bool(self.shapes.collections or self.pictures.collections)
        self.outlines: dict[int, Outline] = {}  # By number.
        self._variants = {paints: self}
        self._held: dict[int, _Held] = {}  # By the finest side of members' textures.
        self._locks: dict[int, threading.Lock] = {}  # By process: one may be held during a fork.

    def __reduce__(self) -> tuple[Any, ...]:
        return Library, (self.assets, self._paints)  # What is prepared is several times as large.

    def painting(self, paints: bool) -> "Library":
        """The same assets. All of a world's interventions get one library, and so prepare nothing twice."""
        if paints not in self._variants:
            other = self._variants[paints] = Library(self.assets, paints)
            other._variants = self._variants
        return self._variants[paints]

    def prepare(self) -> None:
        """Prepare a few assets now, so that workers which are forked later share them."""
        singles = self.shapes.singles + self.pictures.singles
        for number in singles if len(singles) <= _FEW_ASSETS else ():
            self._prepare(number, _ANY_SIDE)

    def lacks(self, numbers: Numbers, side: int) -> bool:
        held = self._held.get(self._finest(side))
        return bool(numbers.size and (held is None or held.rows.take(numbers).min() < 0))

    def stock(self, numbers: Numbers, side: int) -> tuple["Stock", Numbers]:
        """Arrays that hold these things, for images with this longer side; and each thing's row in them."""
        held = self._held.get(finest := self._finest(side))
        if held is None or (rows := held.rows.take(numbers)).min(initial=0) < 0:
            held = self._stocked(np.unique(numbers), finest)
            rows = held.rows.take(numbers)
        return held.shelf.stock, rows

    def _finest(self, side: int) -> int:
        """The longest side that a member's textures keep. A scan's would fill the shelf, and never be seen."""
        return max(512, 4 << (side - 1).bit_length()) if self.shapes.collections else _ANY_SIDE

    def _is_member(self, number: int) -> bool:
        return self.shapes.is_member(number) or self.pictures.is_member(number)

    def _cleared(self) -> _Held:
        from .preparing.stock import empty_shelf

        rows = np.full(self.pictures.end, -1)
        rows[self.shapes.plain], rows[self.pictures.first] = self.shapes.plain, 0
        return _Held(empty_shelf(), rows, 0)

    def _stocked(self, numbers: Numbers, finest: int) -> _Held:
        from .preparing.stock import extended

        lock = self._locks.setdefault(os.getpid(), threading.Lock())
        most = _MOST_BYTES[Mesh if self.shapes.collections else Picture]
        ready: dict[int, Any] = {}
        while True:  # Things are prepared without the lock. Meanwhile another thread may add them, or clear the shelf.
            with lock:
                held = self._held.get(finest) or self._cleared()
                if held.used > most and (held.rows[numbers] < 0).any():
                    held = self._cleared()
                if ready.keys() >= set(missing := numbers[held.rows[numbers] < 0].tolist()):
                    rows = held.rows.copy()
                    shelf, rows[missing] = extended(held.shelf, [ready[number] for number in missing])
                    added = shelf.stock.values.nbytes - held.shelf.stock.values.nbytes
                    self._held[finest] = _Held(shelf, rows, held.used + added * any(map(self._is_member, missing)))
                    return self._held[finest]
            for number in missing:
                if number not in ready:
                    ready[number] = self._prepare(number, finest)

    def _prepare(self, number: int, finest: int) -> Any:
        from .preparing.mipmaps import mipmaps_of
        from .preparing.shapes import shape_of

        name, thing = self.shapes.named(number) if number < self.pictures.first else self.pictures.named(number)
        known, finest = ({}, finest) if self._is_member(number) else (_prepared.setdefault(thing, {}), _ANY_SIDE)
        if (paints := self._paints and isinstance(thing, Mesh) and thing.uvs is not None) not in known:
            if isinstance(thing, Mesh):
                known[paints] = shape_of(name, thing, paints, finest)
            else:
                known[paints] = mipmaps_of(thing, "on white", _ANY_SIDE)
        return known[paints]
