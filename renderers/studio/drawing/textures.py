"""Read a picture, averaged over what a beam covers of it: trilinear mip maps, with several taps where it is oblong."""

from typing import Any

from worldgen.compiling import device, inline

from ...kit.lanes import (
    Lanes,
    Plane,
    absolute,
    bit_field,
    bits,
    gather,
    greatest,
    maximum,
    minimum,
    positive,
    repeat,
    sqrt,
    where,
)
from ...kit.vectors import Vector, along, dot, product, saturate, scaled
from ..preparing.mipmaps import CHANNEL_BITS, SAMPLER, texel_before
from ..preparing.stock import MIPMAP, PICTURE, Stock

_MOST_TAPS = 8
_red, _green, _blue = (bit_field(CHANNEL_BITS * channel, CHANNEL_BITS) for channel in range(3))


@inline
def _add_texel(colour: Vector, weight: Lanes, texel: Lanes) -> Vector:
    roots = _red(texel), _green(texel), _blue(texel)
    return along(colour, weight, product(roots, roots))


@inline
def _texel(stock: Stock, picture: int, axis: int, coordinate: Lanes, size: Lanes, beam: Lanes) -> tuple[Lanes, Lanes]:
    """The texel before the coordinate, and the next one's share. `beam` is the square of its width in texels."""
    texel, share = texel_before(coordinate, size, stock.pictures[picture, PICTURE.sampler + axis])
    if stock.pictures[picture, PICTURE.sampler + SAMPLER.sharp]:
        share = saturate((share - 0.5) / sqrt(minimum(beam + 1e-8, 1.0)) + 0.5)
    return texel, share


@inline
def _add_bilinear(colour: Vector, weight: Lanes, values: Plane, start: int, mipmap: Any, x: Any, y: Any) -> Vector:
    width, (column, right), (row, lower) = mipmap[MIPMAP.width], x, y
    for below in range(2):
        texels = gather(values, 0, start, mipmap[MIPMAP.row] + row + below, width + 1.0, column)
        share = weight * (lower if below else 1.0 - lower)
        colour = _add_texel(_add_texel(colour, share * (1.0 - right), texels[0]), share * right, texels[1])
    return colour


@device
def read_picture(
    stock: Stock, picture: int, wanted: Any, u: Lanes, v: Lanes, u_change: Vector, v_change: Vector
) -> Vector:
    """Its linear colour in the `wanted` lanes. The last two are how u and v change across the beam."""
    start, first = int(stock.pictures[picture, PICTURE.start]), int(stock.pictures[picture, PICTURE.first_mipmap])
    last = int(stock.pictures[picture, PICTURE.mipmaps]) - 1
    width, height = stock.mipmaps[first, MIPMAP.width], stock.mipmaps[first, MIPMAP.height]
    # The beam covers an ellipse of texels, whose axes are the eigenvectors of this matrix.
    u_change, v_change = scaled(u_change, width), scaled(v_change, height)
    a = where(wanted, minimum(dot(u_change, u_change), 1e12), 0.0)
    c = where(wanted, minimum(dot(v_change, v_change), 1e12), 0.0)
    b = where(wanted, maximum(minimum(dot(u_change, v_change), 1e12), -1e12), 0.0)
    mean, gap = (a + c) * 0.5, sqrt((a - c) * (a - c) * 0.25 + b * b)
    long = sqrt(mean + gap)
    short = maximum(maximum(sqrt(positive(mean - gap)), long * (1 / _MOST_TAPS)), 1.0)
    x, y = where(a > c, mean + gap - c, b), where(a > c, b, mean + gap - a)
    stretch = sqrt(positive(long * long - short * short) / (x * x + y * y + 1e-12))
    u_run, v_run = x * stretch / width, y * stretch / height
    taps = min(int(greatest(long / short) + 0.9), _MOST_TAPS) if bits(long > short) else 1

    level = repeat(0.0)
    for _ in range(last):
        larger = short >= 2.0
        if not bits(larger):
            break
        level, short = where(larger, level + 1.0, level), where(larger, short * 0.5, short)
    coarser = saturate(absolute(short) - 1.0)
    colour = repeat(0.0), repeat(0.0), repeat(0.0)
    for step in range(2 if bits(coarser > 0.0) else 1):
        mipmap = gather(stock.mipmaps, first, 0, minimum(level + step, last), MIPMAP.size, 0)
        weight = (coarser if step else 1.0 - coarser) * (1.0 / (taps * (2**CHANNEL_BITS - 1) ** 2))
        for tap in range(taps):
            offset = (tap + 0.5) / taps - 0.5
            across = _texel(stock, picture, 0, u + u_run * offset, mipmap[MIPMAP.width], a)
            down = _texel(stock, picture, 1, v + v_run * offset, mipmap[MIPMAP.height], c)
            colour = _add_bilinear(colour, weight, stock.values, start, mipmap, across, down)
    return colour
