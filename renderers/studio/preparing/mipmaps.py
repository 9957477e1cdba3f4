"""A picture at every size down to one texel, each half the one before, averaged in linear light.

A texel is 32 bits: ten for the square root of each of red, green and blue, which is finer than sRGB's eight at every
brightness. Each row ends with a copy of its first texel, and each size with a copy of its first row, so that a
texel's neighbours follow it even where the picture repeats.
"""

from decimal import Context, Decimal
from functools import cache
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from worldgen.assets.decoded import MIRRORED, Picture
from worldgen.compiling import inline

from ...kit.lanes import Lanes, absolute, maximum, minimum, truncated, where
from ...kit.records import record

Mipmaps: TypeAlias = list[NDArray[np.uint32]]  # The largest first.
# What a picture's opacity does. A scene's picture lies on white, and so shows the colour of the surface under it. Where
# a surface is cut, its colour must not seep into what is left. Otherwise opacity is ignored, and normals are not sRGB.
Use: TypeAlias = Literal["on white", "cut", "whole", "normals"]

CHANNEL_BITS = 10
SAMPLER = record(across=1, down=1, sharp=1)  # As in `Mesh.samplers`.


@cache
def _darkness() -> NDArray[np.float32]:
    """One less the light of each level. In decimal, because the C library's powers differ between systems."""
    powers = (Context(20).power(Decimal((level / 255 + 0.055) / 1.055), Decimal("2.4")) for level in range(11, 256))
    return 1 - np.array([*(level / 255 / 12.92 for level in range(11)), *map(float, powers)], np.float32)


def progress(name: str, total: int) -> "tqdm[Any]":
    layout = "{l_bar}{bar}| {elapsed}<{remaining}"
    return tqdm(desc=f"Preparing {name}", total=total, delay=2.0, leave=False, disable=None, bar_format=layout)


def mipmaps_of(picture: Picture, use: Use, finest: int) -> Mipmaps:
    """Those whose longer side is at most `finest`."""
    pixels, table = picture.pixels, np.arange(256, dtype=np.float32) / 255 if use == "normals" else 1 - _darkness()
    opacity = pixels[..., 3] / np.float32(255) if use in ("on white", "cut") and pixels[..., 3].min() < 255 else None
    weights = _sizes(opacity + np.float32(1e-3)) if opacity is not None and use == "cut" else None
    mipmaps: dict[int, NDArray[np.uint32]] = {}
    for channel in range(3):
        if opacity is not None and use == "on white":
            light: NDArray[Any] = 1 - _darkness().take(pixels[..., channel]) * opacity
        else:
            light = table.take(pixels[..., channel])
        for size, mean in enumerate(_sizes(light * weights[0] if weights else light)):
            if max(mean.shape) <= finest:
                roots = np.rint(np.sqrt(mean / weights[size] if weights else mean) * (2**CHANNEL_BITS - 1))
                mipmaps[size] = mipmaps.get(size, np.uint32(0)) | roots.astype(np.uint32) << CHANNEL_BITS * channel
    return [_repeating(texels) for texels in mipmaps.values()]


def opacities_of(picture: Picture, finest: int) -> NDArray[np.float32]:
    """At one size only, laid out as texels are. An edge that was blurred first would move when it is cut."""
    opacities = picture.pixels[..., 3] / np.float32(255)
    return _repeating(next(each for each in _sizes(opacities) if max(each.shape) <= finest))


def mean_colour(mipmaps: Mipmaps) -> list[float]:
    most = 2**CHANNEL_BITS - 1
    return [(int(mipmaps[-1][0, 0]) >> CHANNEL_BITS * channel & most) ** 2 / most**2 for channel in range(3)]


@inline
def texel_before(coordinate: Lanes, size: Lanes, wrap: Any) -> tuple[Lanes, Lanes]:
    """The texel before the coordinate, and the next one's share."""
    coordinate = minimum(maximum(coordinate, -1e6), 1e6)
    if wrap:
        if wrap == MIRRORED:
            coordinate = absolute(coordinate) * 0.5
            coordinate = 1.0 - absolute(1.0 - (coordinate - truncated(coordinate)) * 2.0)
        coordinate = minimum(maximum(coordinate * size - 0.5, 0.0), size - 1.0)
    else:
        coordinate = (coordinate - truncated(coordinate)) * size - 0.5
        coordinate = where(coordinate < 0.0, coordinate + size, coordinate)
        coordinate = where(coordinate < 0.0, coordinate + size, coordinate)
    texel = minimum(truncated(coordinate), size - 1.0)
    return texel, coordinate - texel


def _repeating(texels: NDArray[Any]) -> NDArray[Any]:
    wider = np.concatenate([texels, texels[:, :1]], axis=1)
    return np.ascontiguousarray(np.concatenate([wider, wider[:1]]))


def _sizes(values: NDArray[Any]) -> list[NDArray[Any]]:
    sizes = [values]
    while sizes[-1].size > 1:
        sizes.append(_halved(_halved(sizes[-1]).T).T)
    return sizes


def _halved(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    count, half = len(rows), len(rows) // 2
    if count == 1:
        return rows
    if count % 2 == 0:
        return (rows[::2] + rows[1::2]) * np.float32(0.5)
    place = np.arange(half, dtype=np.float32)[:, None]  # Each new row covers a little more than two old ones.
    mean: NDArray[np.float32] = (rows[:-1:2] * (half - place) + rows[1::2] * half + rows[2::2] * (place + 1)) / count
    return mean
