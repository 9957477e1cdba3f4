"""A scene's pictures as plain arrays, with mipmaps. Colours are premultiplied by opacity, so that they average."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_SMALLEST_HALVED = 65  # Pixels on the longer side. A smaller picture is quick to average in full.
_SPARE = np.zeros(3 * 4, np.uint8)  # The kernel reads four texels at a time.


class Atlas(NamedTuple):
    texels: NDArray[np.float32]  # (1, n): every level of every picture, row by row. Each value holds a texel's bytes.
    levels: NDArray[np.int64]  # (n, 3): each one's first texel, width and height.
    first_levels: NDArray[np.int64]  # Of each picture, and the end of the last.
    first_pictures: NDArray[np.int64]  # Of each asset, and the end of the last.


def atlas_of(assets: Sequence[Sequence[NDArray[np.uint8]]]) -> Atlas:
    """From each asset's pictures, as (height, width, 4)."""
    pyramids = [_pyramid(pixels) for pictures in assets for pixels in pictures]
    levels = [level for pyramid in pyramids for level in pyramid]
    starts = _starts([level.size // 4 for level in levels])
    return Atlas(
        np.concatenate([*(level.ravel() for level in levels), _SPARE]).view(np.float32)[None],
        np.array([(starts[i], *level.shape[1::-1]) for i, level in enumerate(levels)], np.int64).reshape(-1, 3),
        _starts([len(pyramid) for pyramid in pyramids]),
        _starts([len(pictures) for pictures in assets]),
    )


def _starts(lengths: list[int]) -> NDArray[np.int64]:
    return np.cumsum([0, *lengths], dtype=np.int64)


def _pyramid(pixels: NDArray[np.uint8]) -> list[NDArray[np.uint8]]:
    levels = [pixels.copy()]
    levels[0][..., :3] = (pixels[..., :3] * pixels[..., 3:].astype(np.uint16) + 127) // 255
    while max(levels[-1].shape) >= _SMALLEST_HALVED:
        height, width, _ = levels[-1].shape
        even = np.pad(levels[-1], ((0, height % 2), (0, width % 2), (0, 0)), "edge")
        sums = even[::2, ::2].astype(np.uint16) + even[1::2, ::2] + even[::2, 1::2] + even[1::2, 1::2]
        levels.append(np.rint(sums * np.float32(0.25)).astype(np.uint8))
    return levels
