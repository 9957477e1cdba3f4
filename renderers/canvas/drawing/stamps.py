"""Paint a picture. Its texels are squares, and a pixel takes their mean over a square turned as the picture is."""

import math
from typing import NamedTuple

from worldgen.compiling import device, inline

from ...kit.lanes import (
    WIDTH,
    Lanes,
    bit_field,
    bits,
    count_from,
    gather,
    load_pixels,
    minimum,
    positive,
    repeat,
    store_pixels,
    truncated,
    where,
)
from ...kit.vectors import Vector, along, difference, product, saturate, scaled
from ..atlas import Atlas
from ..inputs import INK
from .coverage import Window
from .outlines import Pose
from .painting import Brush, Bytes, mark, run_from

_MOST_TEXELS = 3.0  # Across a pixel, before a smaller level of the mipmap is used.
_SMALLEST = 1e-6  # Pixels across a picture that is drawn at all.
_red, _green, _blue, _opacity = (bit_field(8 * byte, 8) for byte in range(4))


class _Side(NamedTuple):
    """One axis of a picture's level."""

    length: float  # In texels. The last of a smaller level may be cut short.
    pixels_per_texel: float
    most_texels: int  # That one pixel overlaps.


@inline
def picture_of(atlas: Atlas, asset: int, index: float) -> int:
    """The index starts again in a folder with too few pictures. Only older stores get here with such an index."""
    first, end = atlas.first_pictures[asset], atlas.first_pictures[asset + 1]
    return int(first + int(index + 0.5) % (end - first))


@inline
def size_of(atlas: Atlas, picture: int) -> tuple[int, int]:
    level = atlas.first_levels[picture]
    return atlas.levels[level, 1], atlas.levels[level, 2]


@inline
def _share_before(border: Lanes, start: Lanes, side: _Side) -> Lanes:
    """Of a pixel that starts there, in texels. Borders beyond the picture count as its edge."""
    return saturate((minimum(border, side.length) - start) * side.pixels_per_texel)


@inline
def _mean(atlas: Atlas, level: int, u: Lanes, v: Lanes, across: _Side, down: _Side) -> tuple[Vector, Lanes]:
    """The colour times the opacity, and the opacity, from 0 to 255, of the pixels whose corners are at (u, v)."""
    first, columns, rows = atlas.levels[level, 0], atlas.levels[level, 1], atlas.levels[level, 2]
    left, top = truncated(minimum(positive(u), columns)), truncated(minimum(positive(v), rows))
    colour, opacity = (repeat(0.0), repeat(0.0), repeat(0.0)), repeat(0.0)
    for row in range(down.most_texels):
        height = _share_before(top + (row + 1), v, down) - _share_before(top + row, v, down)
        before = _share_before(left, u, across)
        for column in range(0, across.most_texels, 4):
            y, x = minimum(top + row, rows - 1), minimum(left + column, columns - 1)
            texels = gather(atlas.texels, 0, first, y, columns, x)
            for step in range(4):
                texel, after = texels[step], _share_before(left + (column + step + 1), u, across)
                area, before = height * (after - before), after
                colour = along(colour, area, (_red(texel), _green(texel), _blue(texel)))
                opacity = opacity + area * _opacity(texel)
    return colour, opacity


@inline
def _side(texels: float, pixels: float) -> _Side:
    return _Side(texels, pixels / texels, math.ceil(min(texels / pixels, texels)) + 1)


@device
def stamp(
    image: Bytes,
    mask: Bytes,
    clip: Window,
    atlas: Atlas,
    picture: int,
    centre: tuple[float, float],
    pose: Pose,
    brush: Brush,
    ink: int,
    binary: bool,
) -> None:
    """In the pose's own axes, the picture's longer side is 1."""
    columns, rows = size_of(atlas, picture)
    width = pose.scale * pose.width * columns / max(columns, rows)
    height = pose.scale * pose.height * rows / max(columns, rows)
    if min(width, height) < _SMALLEST:
        return
    level, across, down = atlas.first_levels[picture], float(columns), float(rows)
    while level + 1 < atlas.first_levels[picture + 1] and min(across / width, down / height) > _MOST_TEXELS:
        level, across, down = level + 1, 0.5 * across, 0.5 * down
    side_u, side_v = _side(across, width), _side(down, height)
    reach_x = 0.5 * (width * abs(pose.cosine) + height * abs(pose.sine)) + 1.0
    reach_y = 0.5 * (width * abs(pose.sine) + height * abs(pose.cosine)) + 1.0
    right = min(int(centre[0] + reach_x) + 1, clip.right)
    for row in range(max(int(centre[1] - reach_y), clip.top), min(int(centre[1] + reach_y) + 1, clip.bottom)):
        for first in range(max(int(centre[0] - reach_x), clip.left), right, WIDTH):
            start, wanted = run_from(image, first, right)
            x, y = count_from(start + 0.5 - centre[0]), row + 0.5 - centre[1]
            u = (x * pose.cosine + (0.5 * width - pose.sine * y - 0.5)) * (across / width)
            v = (x * pose.sine + (0.5 * height + pose.cosine * y - 0.5)) * (down / height)
            if not bits((u > -across / width) & (u < across) & (v > -down / height) & (v < down)):
                continue
            own, opacity = _mean(atlas, level, u, v, side_u, side_v)
            if ink != INK.all:
                light = (own[0] + own[1] + own[2]) / 3.0
                opacity = light if ink == INK.light else positive(opacity - light)
                own = opacity, opacity, opacity
            share, gain = where(wanted, opacity / 255.0, 0.0), where(wanted, brush.opacity / 255.0, 0.0)
            if binary:
                gain = where(share < 0.5, 0.0, gain / share)
            below = load_pixels(image, row, 3 * start)
            change = difference(product(own, brush.colour), scaled(below, opacity))
            store_pixels(image, row, 3 * start, along(below, gain, change))
            mark(mask, row, start, share, brush)
