"""Draw sky, walls and floor from any camera, with the foreground over them, into an image.

Their borders are straight lines in the image, so a pixel's share of each follows from its distance to those lines, and
needs no extra rays. A *line* (a, b, c) is the function a + b x + c y of the image position.
"""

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
    count_from,
    load,
    maximum,
    minimum,
    positive,
    repeat,
    sqrt,
    store_pixels,
)
from .room_inputs import PATTERNS
from .stage import OUTWARD, Inputs, Plane, Stage, colour_of, difference, product, unit
from .stage_foreground import BLUE, COVERAGE, GREEN, PLANES, RED, SHADE, Foreground, erase
from .stage_rays import clipped, load_vector, store_vector

Line: TypeAlias = tuple[float, float, float]
Rows: TypeAlias = tuple[int, int]  # The first, and the one after the last.

# A pattern is made of dark bars across u and across v. These are the bars' share of a period, and the weights of v's
# bars and of their crossings with u's.
_BARS = {"plain": (0, 0, 0), "stripes": (0.5, 0, 0), "checks": (0.5, 1, -2), "tiles": (fit.TILE_JOINT, 1, -1)}
_PATTERNS = np.array([_BARS[pattern] for pattern in PATTERNS], np.float64)
_ROUNDER = 1.5 * 2**23  # Adding it leaves a float32 no bits for a fraction.
_UP = (0.0, 1.0, 0.0)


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


class _Borders(NamedTuple):
    """Of a wall. The ends are positive between them, and the others on the side that they are named for."""

    one_end: Line
    other_end: Line
    sky: Line
    floor: Line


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
def _colour(facet: _Facet, x: Lanes, row: int, planes: Plane, left: int, span: Rows) -> Vector:
    """The spot light falls off as the seventh power of the cosine off its axis. An odd power needs no root."""
    y, at_top, down = repeat(row) + 0.5, ray_direction(facet.from_light, x, repeat(0.0)), facet.from_light.down
    inverse_square = 1.0 / (dot(at_top, at_top) + (2.0 * dot(at_top, down) + dot(down, down) * y) * y)
    on_axis = positive(_at(facet.on_axis, x, y))
    cosine_squared, facing = on_axis * on_axis * inverse_square, _at(scaled(facet.nearness, facet.facing), x, y)
    spot = (cosine_squared * cosine_squared) * (cosine_squared * on_axis) * (facing * inverse_square)
    colour = clipped(along(facet.shade, positive(spot), facet.gain))
    if _among(row, span):
        colour = _mix(colour, facet.shade, load(planes, row * PLANES + SHADE, left))
    if facet.contrast:
        depth = 1.0 / maximum(_at(facet.nearness, x, y), 1.0 / fit.SKY_DEPTH)
        u, v = _bars(facet.u, facet, depth, x, y), _bars(facet.v, facet, depth, x, y)
        colour = scaled(colour, 1.0 - (u + v * (facet.bars[1] + u * facet.bars[2])) * facet.contrast)
    return colour


@inline
def _mix(a: Vector, b: Vector, share_of_b: Lanes) -> Vector:
    return along(a, share_of_b, difference(b, a))


@inline
def _among(row: int, rows: Rows) -> bool:
    return rows[0] <= row < rows[1]


@inline
def _both(a: Rows, b: Rows) -> Rows:
    return max(a[0], b[0]), min(a[1], b[1])


@inline
def _rows_above_zero(at_top: float, slope: float, height: int) -> Rows:
    if slope == 0.0:
        return 0, height if at_top > 0.0 else 0
    crossing = int(min(max(0.5 - at_top / slope, 0.0), height))
    return (crossing, height) if slope > 0.0 else (0, crossing)


@inline
def _rows_within(border: Line, left: int, height: int) -> tuple[Rows, Rows]:
    """Of the sixteen columns from `left`, the rows in which some pixel has a share, and those in which all are full."""
    middle, reach = border[0] + border[1] * (left + WIDTH / 2), abs(border[1]) * (WIDTH - 1) / 2
    return _rows_above_zero(middle + reach, border[2], height), _rows_above_zero(
        middle - reach - 1.0, border[2], height
    )


@device
def _borders(stage: Stage, wall: int) -> _Borders:
    rays, after, before = stage.rays, (wall + 1) % 4, (wall + 3) % 4
    nearness = scaled(_line(rays, OUTWARD[wall]), stage.wall_nearness[wall])
    return _Borders(
        _border(along(nearness, -stage.wall_nearness[after], _line(rays, OUTWARD[after]))),
        _border(along(nearness, -stage.wall_nearness[before], _line(rays, OUTWARD[before]))),
        _border(along(_line(rays, _UP), rays.origin[1] - fit.WALL_HEIGHT, nearness)),
        _border(difference(scaled(_line(rays, _UP), -1.0 / rays.origin[1]), nearness)),
    )


@inline
def _add_wall(
    stage: Stage,
    inputs: Inputs,
    wall: int,
    borders: _Borders,
    left: int,
    hidden: Rows,
    planes: Plane,
    span: Rows,
    strip: Plane,
) -> None:
    """Add the wall, with the sky above it and drawn on below the floor, to the rows of `strip` that are not hidden."""
    height, x = len(strip), count_from(left + 0.5)
    one_end, other_end = _rows_within(borders.one_end, left, height), _rows_within(borders.other_end, left, height)
    shown, alone = _both(one_end[0], other_end[0]), _both(one_end[1], other_end[1])
    above, below = _both(shown, (0, hidden[0])), _both(shown, (hidden[1], height))
    if above[0] >= above[1] and below[0] >= below[1]:
        return
    shading = fit.WALL_AMBIENT, fit.WALL_HEADLIGHT, fit.WALL_DIFFUSE
    facet = _facet(stage, inputs, OUTWARD[wall], stage.walls[wall], OUTWARD[(wall + 1) % 4], _UP, shading)
    some_sky, only_sky = _rows_within(borders.sky, left, height)
    sky = repeat(fit.SKY[0]), repeat(fit.SKY[1]), repeat(fit.SKY[2])
    for rows in (above, below):
        for row in range(rows[0], rows[1]):
            y, colour = repeat(row) + 0.5, sky
            if not _among(row, only_sky):
                colour = _colour(facet, x, row, planes, left, span)
                if _among(row, some_sky):
                    not_floor = maximum(1.0 - saturate(_at(borders.floor, x, y)), 1e-3)  # The wall may be edge on.
                    colour = _mix(colour, sky, saturate(_at(borders.sky, x, y) / not_floor))
            if not _among(row, alone):
                share = saturate(minimum(_at(borders.one_end, x, y), _at(borders.other_end, x, y)))
                colour = clipped(along(load_vector(strip, row, 0), share, colour))
            store_vector(strip, row, 0, colour)


@device
def compose(
    stage: Stage,
    floor_inputs: Inputs,
    wall_inputs: Inputs,
    foreground: Foreground,
    strip: Plane,
    image: NDArray[np.uint8],
) -> None:
    """Fill `image`, of shape (height, 3 * width), where the width is a multiple of WIDTH, and blank the foreground.

    `strip` has room for the colours of sixteen columns.
    """
    height, planes, nothing = len(image), foreground.planes, repeat(0.0)
    shading = fit.FLOOR_AMBIENT, 0.0, fit.FLOOR_DIFFUSE
    floor = _facet(stage, floor_inputs, (0.0, -1.0, 0.0), 0.0, OUTWARD[0], OUTWARD[1], shading)
    walls = _borders(stage, 0), _borders(stage, 1), _borders(stage, 2), _borders(stage, 3)
    for left in range(0, image.shape[1] // 3, WIDTH):
        x, spans = count_from(left + 0.5), foreground.spans[left // WIDTH]
        span, some_floor, only_floor = (spans[0], spans[1]), (0, height), (0, height)
        spans[0] = spans[1] = 0
        for borders in walls:
            some, only = _rows_within(borders.floor, left, height)
            some_floor, only_floor = _both(some_floor, some), _both(only_floor, only)
        only_floor = only_floor[0], max(only_floor)
        for rows in ((0, only_floor[0]), (only_floor[1], height)):
            for row in range(rows[0], rows[1]):
                store_vector(strip, row, 0, (nothing, nothing, nothing))
        for wall, borders in enumerate(walls):
            _add_wall(stage, wall_inputs, wall, borders, left, only_floor, planes, span, strip)

        for row in range(some_floor[0], some_floor[1]):
            colour = _colour(floor, x, row, planes, left, span)
            if not _among(row, only_floor):
                share = repeat(1.0)
                for borders in walls:
                    share = minimum(share, _at(borders.floor, x, repeat(row) + 0.5))
                colour = _mix(load_vector(strip, row, 0), colour, positive(share))
            store_vector(strip, row, 0, colour)
        for row in range(span[0], span[1]):
            plane = row * PLANES
            front = load(planes, plane + RED, left), load(planes, plane + GREEN, left), load(planes, plane + BLUE, left)
            store_vector(
                strip, row, 0, along(front, 1.0 - load(planes, plane + COVERAGE, left), load_vector(strip, row, 0))
            )
            erase(planes, row, left)
        for row in range(height):
            store_pixels(image, row, 3 * left, load_vector(strip, row, 0))
