"""A picture at every size down to one texel, each half the one before, averaged in linear light.

A texel is 32 bits: ten for the square root of each of red, green and blue, which is finer than sRGB's eight at every
brightness. Each row ends with a copy of its first texel, and each size with a copy of its first row, so that a
texel's neighbours follow it even where the picture repeats.
"""

from collections.abc import Callable
from decimal import Context, Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from worldgen.assets.decoded import Picture

CHANNEL_BITS = 10


def _linear(level: int) -> float:
    """In decimal arithmetic, because the C library's powers differ between systems."""
    shown = level / 255
    return (
        shown / 12.92
        if shown <= 0.04045
        else float(Context(20).power(Decimal((shown + 0.055) / 1.055), Decimal("2.4")))
    )


def mipmaps_of(picture: Picture, advance: Callable[[int], object]) -> list[NDArray[np.uint32]]:
    """The largest first. What is transparent is white, and so shows the colour of the surface under it."""
    darkness = 1 - np.array([_linear(level) for level in range(256)], np.float32)
    mipmaps: list[NDArray[np.uint32]] = []
    for channel in range(3):
        light: NDArray[Any] = 1 - darkness[picture.pixels[..., channel]] * (picture.pixels[..., 3] / np.float32(255))
        for size in range(max(light.shape).bit_length()):
            if size:
                light = _halved(_halved(light).T).T
            if channel == 0:
                mipmaps.append(np.zeros(light.shape, np.uint32))
            mipmaps[size] |= np.rint(np.sqrt(light) * (2**CHANNEL_BITS - 1)).astype(np.uint32) << CHANNEL_BITS * channel
        advance(1)
    return [np.pad(texels, (0, 1), "wrap") for texels in mipmaps]


def mean_colour(mipmaps: list[NDArray[np.uint32]]) -> list[float]:
    most = 2**CHANNEL_BITS - 1
    return [(int(mipmaps[-1][0, 0]) >> CHANNEL_BITS * channel & most) ** 2 / most**2 for channel in range(3)]


def _halved(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    count, half = len(rows), len(rows) // 2
    if count == 1:
        return rows
    if count % 2 == 0:
        return (rows[::2] + rows[1::2]) * np.float32(0.5)
    place = np.arange(half, dtype=np.float32)[:, None]  # Each new row covers a little more than two old ones.
    mean: NDArray[np.float32] = (rows[:-1:2] * (half - place) + rows[1::2] * half + rows[2::2] * (place + 1)) / count
    return mean
