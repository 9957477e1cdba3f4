"""Draw sky, walls and floor from any camera, with the foreground over them, into an image.

Their borders are straight lines in the image, so a pixel's share of each follows from its distance to those lines, and
needs no extra rays. A *line* (a, b, c) is the function a + b x + c y of the image position.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import room_fit as fit
from .geometry import Pencil, Vector, along, dot, ray_direction, saturate, scaled, turned
from .jit import device, inline
from .lanes import (
    WIDTH,
    Lanes,
    absolute,
    bits,
    count_from,
    greatest,
    least,
    load,
    maximum,
    minimum,
    repeat,
    sqrt,
    store,
    store_pixels,
    where,
)
from .room_inputs import PATTERNS
from .stage import OUTWARD, Inputs, Plane, Stage, colour_of, difference, product, unit
from .stage_foreground import BLUE, COVERAGE, GREEN, PLANES, RED, SHADE, Foreground, erase
from .stage_rays import clipped, load_vector, store_vector

Line: TypeAlias = tuple[float, float, float]

# A pattern is made of dark bars across u and across v. These are the bars' share of a period, and the weights of v's
# bars and of their crossings with u's.
_BARS = {"plain": (0, 0, 0), "stripes": (0.5, 0, 0), "checks": (0.5, 1, -2), "tiles": (fit.TILE_JOINT, 1, -1)}
_PATTERNS = np.array([_BARS[pattern] for pattern in PATTERNS], np.float64)
_ROUNDER = 1.5 * 2**23  # Adding it leaves a float32 no bits for a fraction.
_UP = (0.0, 1.0, 0.0)
_SHARE = 3 * WIDTH  # Where a row of `walls` holds the pixels' share of wall and sky, after their colour times that.


class _Facet(NamedTuple):
    """The floor or one wall. Points on it are given times the nearness, which makes them linear in x and y."""

    nearness: Line
    from_light: Pencil
    on_axis: Line  # The part of `from_light` along the spot's axis.
    facing: float  # The light's distance from the plane, or 0 if it is behind.
    shade: Vector  # The colour in shadow, from 0 to 255.
    gain: Vector  # What the spot light adds to that, at its brightest.
    u: Line  # In periods of the pattern.
    v: Line
    bars: Vector
    contrast: float


@inline
def _line(rays: Pencil, vector: Vector) -> Line:
    """direction . vector"""
    return dot(rays.corner, vector), dot(rays.across, vector), dot(rays.down, vector)


@inline
def _at(line: Line, x: Lanes, y: Lanes) -> Lanes:
    return line[0] + line[1] * x + line[2] * y


@inline
def _border(line: Line) -> Line:
    """Scaled and shifted so that, clipped to 0..1, it is about the share of a pixel in which `line` is positive."""
    a, b, c = scaled(line, 1.0 / max(abs(line[1]), abs(line[2]), 1e-9))
    return a + 0.5, b, c


@device
def _facet(
    stage: Stage, inputs: Inputs, outward: Vector, offset: float, u: Vector, v: Vector, shading: Vector
) -> _Facet:
    """In the plane where point . outward = offset. `shading` weighs ambient light, headlight and spot light."""
    hue, saturation, value, pattern, size, contrast = inputs[:6]
    rays, colour = stage.rays, scaled(colour_of(hue, saturation, value), 255.0)
    nearness = scaled(_line(rays, outward), 1.0 / (offset - dot(rays.origin, outward)))
    eye = difference(rays.origin, stage.light)
    from_light = Pencil(
        stage.light,
        along(rays.corner, nearness[0], eye),
        along(rays.across, nearness[1], eye),
        along(rays.down, nearness[2], eye),
    )
    return _Facet(
        nearness,
        from_light,
        _line(from_light, unit(difference(turned(fit.LIGHT_TARGET, stage.light_turn), stage.light))),
        max(offset - dot(stage.light, outward), 0.0),
        scaled(colour, shading[0] + shading[1] * max(dot(outward, stage.forward), 0.0)),
        scaled(product(colour, stage.light_colour), shading[2]),
        scaled(along(_line(rays, u), dot(rays.origin, u), nearness), 1.0 / size),
        scaled(along(_line(rays, v), dot(rays.origin, v), nearness), 1.0 / size),
        (_PATTERNS[int(pattern), 0], _PATTERNS[int(pattern), 1], _PATTERNS[int(pattern), 2]),
        contrast if pattern else 0.0,
    )


@inline
def _bars_up_to(position: Lanes, bar: float) -> Lanes:
    """The integral from 0 of bars that are `bar` wide, and centred on the whole numbers."""
    whole = (position + _ROUNDER) - _ROUNDER
    return whole * bar + minimum(maximum(position - whole, -0.5 * bar), 0.5 * bar)


@inline
def _bars(coordinate: Line, facet: _Facet, depth: Lanes, x: Lanes, y: Lanes) -> Lanes:
    """Their mean over the stretch that a pixel covers, so that far away they fade and do not flicker."""
    position = _at(coordinate, x, y) * depth
    across, down = coordinate[1] - position * facet.nearness[1], coordinate[2] - position * facet.nearness[2]
    reach = sqrt(across * across + down * down) * (0.5 * depth) + (absolute(position) + 1.0) * 2e-5  # Above rounding.
    bar = facet.bars[0]
    return saturate((_bars_up_to(position + reach, bar) - _bars_up_to(position - reach, bar)) / (reach + reach))


@inline
def _colour(facet: _Facet, x: Lanes, y: Lanes, shade: Lanes) -> Vector:
    """The spot light falls off as the seventh power of the cosine off its axis. An odd power needs no root."""
    nearness, from_light = (
        maximum(_at(facet.nearness, x, y), 1.0 / fit.SKY_DEPTH),
        ray_direction(facet.from_light, x, y),
    )
    on_axis, inverse_square = maximum(_at(facet.on_axis, x, y), 0.0), 1.0 / maximum(dot(from_light, from_light), 1e-12)
    cosine_squared = minimum(on_axis * on_axis * inverse_square, 1.0)
    spot = (cosine_squared * cosine_squared) * (cosine_squared * on_axis) * (nearness * facet.facing * inverse_square)
    lit = clipped(along(facet.shade, spot, facet.gain))
    colour = along(lit, shade, difference(facet.shade, lit))
    if facet.contrast:
        depth = 1.0 / nearness
        u, v = _bars(facet.u, facet, depth, x, y), _bars(facet.v, facet, depth, x, y)
        colour = scaled(colour, 1.0 - (u + v * (facet.bars[1] + u * facet.bars[2])) * facet.contrast)
    return colour


@inline
def _narrowed(rows: tuple[Lanes, Lanes], border: Line, x: Lanes) -> tuple[Lanes, Lanes]:
    """Keep of each column's stretch of y what lies where `border` is positive."""
    (first, last), at_top = rows, border[0] + border[1] * x
    if border[2] > 1e-9:
        return maximum(first, at_top * (-1.0 / border[2])), last
    if border[2] < -1e-9:
        return first, minimum(last, at_top * (-1.0 / border[2]))
    return first, where(at_top > 0.0, last, 0.0)


@device
def _add_wall(
    stage: Stage, inputs: Inputs, wall: int, floor: Line, planes: Plane, walls: Plane, height: int, width: int
) -> None:
    """Add one wall and the sky above it."""
    rays, outward, after, before = stage.rays, OUTWARD[wall], (wall + 1) % 4, (wall + 3) % 4
    shading = fit.WALL_AMBIENT, fit.WALL_HEADLIGHT, fit.WALL_DIFFUSE
    facet = _facet(stage, inputs, outward, stage.walls[wall], OUTWARD[after], _UP, shading)
    one_end = _border(along(facet.nearness, -stage.wall_nearness[after], _line(rays, OUTWARD[after])))
    other_end = _border(along(facet.nearness, -stage.wall_nearness[before], _line(rays, OUTWARD[before])))
    foot = _border(difference(facet.nearness, floor))
    top = _border(along(_line(rays, _UP), rays.origin[1] - fit.WALL_HEIGHT, facet.nearness))
    for left in range(0, width, WIDTH):
        x = count_from(left + 0.5)
        first, last = _narrowed(_narrowed(_narrowed((repeat(0.0), repeat(height)), foot, x), one_end, x), other_end, x)
        start, end = least(where(first < last, first, height)), greatest(where(first < last, last, 0.0))
        for row in range(int(start), math.ceil(end)):
            y, index = repeat(row) + 0.5, left // WIDTH * height + row
            share = saturate(minimum(_at(one_end, x, y), _at(other_end, x, y))) * saturate(_at(foot, x, y))
            sky = saturate(_at(top, x, y))
            colour = repeat(fit.SKY[0]), repeat(fit.SKY[1]), repeat(fit.SKY[2])
            if bits(sky < 1.0):
                own = _colour(facet, x, y, load(planes, row * PLANES + SHADE, left))
                colour = along(own, sky, difference(colour, own))
            store_vector(walls, index, 0, along(load_vector(walls, index, 0), share, colour))
            store(walls, index, _SHARE, load(walls, index, _SHARE) + share)


@device
def compose(
    stage: Stage,
    floor_inputs: Inputs,
    wall_inputs: Inputs,
    foreground: Foreground,
    walls: Plane,
    image: NDArray[np.uint8],
) -> None:
    """Fill `image`, of shape (height, 3 * width), where the width is a multiple of WIDTH, and blank the foreground.

    `walls` has a row for each sixteen pixels, and is zero between images. The floor takes the share that they leave.
    """
    height, width, planes, nothing = image.shape[0], image.shape[1] // 3, foreground.planes, repeat(0.0)
    shading = fit.FLOOR_AMBIENT, 0.0, fit.FLOOR_DIFFUSE
    floor = _facet(stage, floor_inputs, (0.0, -1.0, 0.0), 0.0, OUTWARD[0], OUTWARD[1], shading)
    for wall in range(4):
        _add_wall(stage, wall_inputs, wall, floor.nearness, planes, walls, height, width)
    for left in range(0, width, WIDTH):
        x, span = count_from(left + 0.5), foreground.spans[left // WIDTH]
        top, bottom = span
        span[0] = span[1] = 0
        for row in range(height):
            index, plane = left // WIDTH * height + row, row * PLANES
            colour, share = load_vector(walls, index, 0), maximum(1.0 - load(walls, index, _SHARE), 0.0)
            store_vector(walls, index, 0, (nothing, nothing, nothing))
            store(walls, index, _SHARE, nothing)
            if bits(share > 1e-3):
                colour = along(colour, share, _colour(floor, x, repeat(row) + 0.5, load(planes, plane + SHADE, left)))
            if top <= row < bottom:
                front = (
                    load(planes, plane + RED, left),
                    load(planes, plane + GREEN, left),
                    load(planes, plane + BLUE, left),
                )
                colour = along(front, 1.0 - load(planes, plane + COVERAGE, left), colour)
                erase(planes, row, left)
            store_pixels(image, row, 3 * left, clipped(colour))
