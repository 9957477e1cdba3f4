"""A scene's pictures as plain arrays, with mipmaps. Colours are premultiplied by opacity, so that they average."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from worldgen import Folder, Picture

from .inputs import BACKGROUNDS, SHAPES

MOST_PIXELS = 2**28  # In one atlas of everything. Beyond that, each few rows get an atlas of what they show.
_PIXELS_AT_ONCE = 2**22
_SMALLEST_HALVED = 65  # Pixels on the longer side. A smaller picture is quick to average in full.
_SPARE = 3  # The kernel reads four texels at a time.

Columns: TypeAlias = Mapping[str, NDArray[Any]]
Pyramid: TypeAlias = list[NDArray[np.uint8]]


class Atlas(NamedTuple):
    texels: NDArray[np.float32]  # (1, n): every level of every picture, row by row. Each value holds a texel's bytes.
    levels: NDArray[np.int64]  # (n, 3): each one's first texel, width and height.
    first_levels: NDArray[np.int64]  # Of each picture, and the end of the last.
    first_pictures: NDArray[np.int64]  # Of each asset, and the end of the last.


class Album:
    """A scene's pictures, by asset. A single picture counts as a folder of one."""

    def __init__(self, folders: Mapping[str, Folder]) -> None:
        self.folders = folders
        self._folders = list(folders.values())
        self._pixels = sum(sum(folder.areas) for folder in self._folders)

    def __reduce__(self) -> tuple[Any, ...]:
        return Album, (self.folders,)  # An atlas would double what a worker is sent.

    @cached_property
    def whole(self) -> Atlas | None:
        """The atlas of all the pictures, unless they are too many."""
        if self._pixels > MOST_PIXELS:
            return None
        pyramids = (_pyramid(picture) for folder in self._folders for picture in folder.pictures)
        return atlas_of(pyramids, list(map(len, self._folders)), self._pixels)

    @cached_property
    def _singles(self) -> dict[int, Pyramid]:
        return {asset: _pyramid(own.pictures[0]) for asset, own in enumerate(self._folders) if len(own) == 1}

    def parts(self, inputs: Columns, count: int) -> Iterator[tuple[slice, Columns, Atlas]]:
        """Cut the rows into parts. Each has an atlas, and inputs whose indices count within that."""
        if (whole := self.whole) is not None:
            yield slice(None), inputs, whole
            return
        slots = [(name, f"{name[:-6]}_index", len(SHAPES)) for name in inputs if name.endswith("_shape")]
        slots += [("background", "background_index", len(BACKGROUNDS))] if "background" in inputs else []
        assets = np.array([inputs[name] - first for name, _, first in slots], np.int64).reshape(-1, count).T
        indices = np.array([inputs.get(index, np.zeros(count)) + 0.5 for _, index, _ in slots], np.int64)
        shown = [
            [(a, i % len(self._folders[a])) if a >= 0 else None for a, i in zip(*row, strict=True)]
            for row in zip(assets.tolist(), indices.reshape(-1, count).T.tolist(), strict=True)
        ]
        start = pixels = 0
        wanted: set[tuple[int, int]] = set()
        for end, row in enumerate(shown, 1):
            pixels += sum(self._folders[a].areas[i] for a, i in set(filter(None, row)) - wanted)
            wanted.update(filter(None, row))
            if pixels < _PIXELS_AT_ONCE and end < count:
                continue
            members = [sorted(i for a, i in wanted if a == asset) for asset in range(len(self._folders))]
            given = {name: column[start:end] for name, column in inputs.items()}
            for (_, index, _), column in zip(slots, zip(*shown[start:end], strict=True), strict=True):
                if index in given:  # Without one, it is picture 0, which is also the first here.
                    given[index] = np.array([members[own[0]].index(own[1]) if own else 0 for own in column], float)
            pyramids = (self._singles.get(a) or _pyramid(self._folders[a].pictures[i]) for a, i in sorted(wanted))
            yield slice(start, end), given, atlas_of(pyramids, list(map(len, members)), pixels)
            start, pixels, wanted = end, 0, set()


def atlas_of(pyramids: Iterable[Pyramid], counts: Sequence[int], pixels: int) -> Atlas:
    """From the pictures of one asset after another. Only one pyramid is held at a time."""
    texels = np.empty((2 * pixels + 16 * sum(counts) + _SPARE) * 4, np.uint8)  # What is not touched takes no memory.
    levels, depths, end = [], [], 0
    for pyramid in pyramids:
        depths.append(len(pyramid))
        for level in pyramid:
            levels.append((end // 4, *level.shape[1::-1]))
            texels[end : end + level.size] = level.ravel()
            end += level.size
    texels[end : end + 4 * _SPARE] = 0
    used = texels[: end + 4 * _SPARE].view(np.float32)[None]
    return Atlas(used, np.array(levels, np.int64).reshape(-1, 3), _starts(depths), _starts(counts))


def _starts(lengths: Sequence[int]) -> NDArray[np.int64]:
    return np.cumsum([0, *lengths], dtype=np.int64)


def _pyramid(picture: Picture) -> Pyramid:
    levels = [pixels := np.ascontiguousarray(picture.pixels)]
    if pixels.view("<u4").min() < 255 << 24:
        levels = [pixels.copy()]
        levels[0][..., :3] = (pixels[..., :3] * pixels[..., 3:].astype(np.uint16) + 127) // 255
    while max(levels[-1].shape) >= _SMALLEST_HALVED:
        levels.append(_halved(levels[-1]))
    return levels


def _halved(level: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The mean of each four texels, with halves rounded to even. A last row or column on its own counts twice."""
    rows = level[::2].astype(np.uint16)
    rows[: len(level) // 2] += level[1::2]
    rows[len(level) // 2 :] *= 2
    texels = rows.view(np.uint64)[..., 0]  # Four channels are added at once.
    pairs = texels[:, ::2].copy()
    pairs[:, : texels.shape[1] // 2] += texels[:, 1::2]
    pairs[:, texels.shape[1] // 2 :] *= 2
    sums = pairs[..., None].view(np.uint16)
    mean: NDArray[np.uint8] = ((sums + 1 + (sums >> 2 & 1)) >> 2).astype(np.uint8)
    return mean
