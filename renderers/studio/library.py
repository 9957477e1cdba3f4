"""The shapes and pictures that a scene may name. Each is prepared when a row first has it, and then kept on a shelf.

Each has a *number*: its position among the labels, or beyond those for the members of collections. What is drawn
depends on no thing's place on the shelf, and so not on what was drawn before.
"""

import os
import threading
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar, cast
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
Key: TypeAlias = tuple[bool, int]  # Whether it is a shape, and its number.
Thing = TypeVar("Thing", Mesh, Picture)

# The members that a shelf may hold before it is cleared. A picture is much quicker to prepare again than a mesh.
_MOST_BYTES = {Mesh: 3 * 2**30, Picture: 2**29}
_ANY_SIDE = 2**20
_FEW_ASSETS = 32

_prepared: WeakKeyDictionary[Mesh | Picture, dict[bool, Any]] = WeakKeyDictionary()  # By `paints`.


class Catalogue(Generic[Thing]):
    """The labels of one kind of input, and what their numbers stand for."""

    def __init__(self, kind: type[Thing], plain: Sequence[str], built_in: Sequence[str], assets: Assets) -> None:
        self._assets = {name: each for name, each in assets.items() if getattr(each, "kind", type(each)) is kind}
        self.labels = tuple(dict.fromkeys([*plain, *built_in, *self._assets]))
        self.plain = [number for number, label in enumerate(plain) if label not in self._assets]  # They need nothing.
        self.collections = {name: each for name, each in self._assets.items() if isinstance(each, Collection)}
        self._starts = list(accumulate(map(len, self.collections.values()), initial=len(self.labels)))
        self._firsts, self._lasts = np.arange(len(self.labels)), np.zeros(len(self.labels), np.intp)
        for start, (name, collection) in zip(self._starts, self.collections.items(), strict=False):
            self._firsts[self.labels.index(name)], self._lasts[self.labels.index(name)] = start, len(collection) - 1
        self.last_index = int(self._lasts.max())
        self.single = [n for n, name in enumerate(self.labels) if name in self._assets and name not in self.collections]

    def numbers(self, labels: NDArray[Any], indices: NDArray[Any] | float) -> Numbers:
        places = labels.astype(np.intp)
        return self._firsts[places] + np.minimum(np.add(indices, 0.5).astype(np.intp), self._lasts[places])

    def named(self, number: int) -> tuple[str, Thing]:
        if number < len(self.labels):
            name = self.labels[number]
            return name, cast(Thing, self._assets[name] if name in self._assets else MESHES[name]())
        place = bisect_right(self._starts, number) - 1
        collection, index = list(self.collections.values())[place], number - self._starts[place]
        return collection.names[index], cast(Thing, collection[index])


class Library:
    """A scene's assets. `paints` is whether its objects take pictures."""

    def __init__(self, assets: Assets, paints: bool = True) -> None:
        self.assets, self._paints = dict(assets), paints
        self.shapes: Catalogue[Mesh] = Catalogue(Mesh, SOLIDS, tuple(MESHES), assets)
        self.pictures: Catalogue[Picture] = Catalogue(Picture, (NO_PICTURE,), (), assets)
        self.outlines: dict[int, Outline] = {}  # By number.
        self._variants = {paints: self}
        self._shelves: dict[int, tuple[Shelf, int]] = {}  # By the finest side of textures, with its members' bytes.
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
        singles = [(True, n) for n in self.shapes.single] + [(False, n) for n in self.pictures.single]
        for key in singles if len(singles) <= _FEW_ASSETS else ():
            self._prepare(key, _ANY_SIDE)

    def keys(self, shapes: Numbers, pictures: Numbers) -> list[Key]:
        return [
            (catalogue is self.shapes, number)
            for catalogue, numbers in ((self.shapes, shapes), (self.pictures, pictures))
            for number in np.flatnonzero(np.bincount(numbers.ravel())).tolist()
            if number not in catalogue.plain
        ]

    def lacks_members(self, keys: Sequence[Key], side: int) -> bool:
        held = self._shelves[finest][0].rows if (finest := self._finest(side)) in self._shelves else {}
        return any(key not in held and self._is_member(key) for key in keys)

    def stock(self, keys: Sequence[Key], side: int) -> tuple["Stock", Mapping[Key, int]]:
        """Arrays that hold these things, for images with this longer side; and each thing's row in them."""
        finest = self._finest(side)
        shelf = self._shelves[finest][0] if finest in self._shelves else None
        if shelf is None or not all(key in shelf.rows for key in keys):
            shelf = self._stocked(keys, finest)
        return shelf.stock, shelf.rows

    def _finest(self, side: int) -> int:
        """The longest side that a member's textures keep. A scan's would fill the shelf, and never be seen."""
        return max(512, 4 << (side - 1).bit_length()) if self.shapes.collections else _ANY_SIDE

    def _is_member(self, key: Key) -> bool:
        return key[1] >= len((self.shapes if key[0] else self.pictures).labels)

    def _stocked(self, keys: Sequence[Key], finest: int) -> "Shelf":
        from .preparing.stock import empty_shelf, extended

        lock = self._locks.setdefault(os.getpid(), threading.Lock())
        ready: dict[Key, Any] = {}
        most = _MOST_BYTES[Mesh if self.shapes.collections else Picture]
        while True:  # Things are prepared without the lock. Meanwhile another thread may add them, or clear the shelf.
            with lock:
                shelf, used = self._shelves.get(finest) or (empty_shelf(), 0)
                missing = [key for key in keys if key not in shelf.rows]
                if missing and used > most:
                    shelf, used, missing = empty_shelf(), 0, list(keys)
                if ready.keys() >= set(missing):
                    before, shelf = shelf.stock.values.nbytes, extended(shelf, {key: ready[key] for key in missing})
                    used += (shelf.stock.values.nbytes - before) * any(map(self._is_member, missing))
                    self._shelves[finest] = shelf, used
                    return shelf
            for key in missing:
                if key not in ready:
                    ready[key] = self._prepare(key, finest)

    def _prepare(self, key: Key, finest: int) -> Any:
        from .preparing.mipmaps import mipmaps_of
        from .preparing.shapes import shape_of

        name, thing = self.shapes.named(key[1]) if key[0] else self.pictures.named(key[1])
        known, finest = ({}, finest) if self._is_member(key) else (_prepared.setdefault(thing, {}), _ANY_SIDE)
        if (paints := self._paints and isinstance(thing, Mesh) and thing.uvs is not None) not in known:
            if isinstance(thing, Mesh):
                known[paints] = shape_of(name, thing, paints, finest)
            else:
                known[paints] = mipmaps_of(thing, "on white", _ANY_SIDE)
        return known[paints]
