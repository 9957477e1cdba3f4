"""Draw sky, walls and floor from any camera, with the foreground over them, into an image.

Their borders are straight lines in the image, so a pixel's share of each follows from its distance to those lines, and
needs no extra rays. A *line* (a, b, c) is the function a + b x + c y of the image position.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from worldgen.compiling import device, inline

from ...kit.colour import clipped, hsv, mix
from ...kit.lanes import (
    WIDTH,
    Lanes,
    Plane,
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
from ...kit.vectors import (
    Pencil,
    Vector,
    along,
    difference,
    dot,
    load_vector,
    product,
    ray_direction,
    saturate,
    scaled,
    store_vector,
    turned,
    unit,
)
from .. import measurements as fit
from ..inputs import PATTERNS, SURFACE
from .foreground import PLANE, Foreground, erase
from .shot import OUTWARD, Inputs, Shot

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


class _Strip(NamedTuple):
    """Sixteen columns of the image."""

    left: int
    span: Rows  # In which the foreground's `planes` are not blank.
    planes: Plane
    sums: Plane  # Of the walls' colours, a row for each of the image's.
    image: NDArray[np.uint8]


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
def _facet(shot: Shot, inputs: Inputs, outward: Vector, offset: float, u: Vector, v: Vector, shading: Vector) -> _Facet:
    """In the plane where point . outward = offset. `shading` weighs ambient light, headlight and spot light."""
    rays, pattern, size = shot.rays, int(inputs[SURFACE.pattern]), inputs[SURFACE.pattern_size]
    colour = scaled(hsv(inputs[SURFACE.hue], inputs[SURFACE.saturation], inputs[SURFACE.value]), 255.0)
    nearness = scaled(_line(rays, outward), 1.0 / (offset - dot(rays.origin, outward)))
    eye = difference(rays.origin, shot.light)
    from_light = Pencil(
        shot.light,
        along(rays.corner, nearness[0], eye),
        along(rays.across, nearness[1], eye),
        along(rays.down, nearness[2], eye),
    )
    return _Facet(
        nearness,
        from_light,
        _line(from_light, unit(difference(turned(fit.LIGHT_TARGET, shot.light_turn), shot.light))),
        max(offset - dot(shot.light, outward), 0.0),
        scaled(colour, shading[0] + shading[1] * max(dot(outward, shot.forward), 0.0)),
        scaled(product(colour, shot.light_colour), shading[2]),
        scaled(along(_line(rays, u), dot(rays.origin, u), nearness), 1.0 / size),
        scaled(along(_line(rays, v), dot(rays.origin, v), nearness), 1.0 / size),
        (_PATTERNS[pattern, 0], _PATTERNS[pattern, 1], _PATTERNS[pattern, 2]),
        inputs[SURFACE.pattern_contrast] if pattern else 0.0,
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
def _colour(facet: _Facet, row: int, strip: _Strip) -> Vector:
    """The spot light falls off as the seventh power of the cosine off its axis. An odd power needs no root."""
    x, y = count_from(strip.left + 0.5), repeat(row) + 0.5
    at_top, down = ray_direction(facet.from_light, x, repeat(0.0)), facet.from_light.down
    inverse_square = 1.0 / (dot(at_top, at_top) + (2.0 * dot(at_top, down) + dot(down, down) * y) * y)
    on_axis = positive(_at(facet.on_axis, x, y))
    on_axis_per_square, facing = on_axis * inverse_square, _at(scaled(facet.nearness, facet.facing), x, y)
    cosine_squared = on_axis * on_axis_per_square
    spot = (cosine_squared * cosine_squared) * (cosine_squared * (on_axis_per_square * facing))
    colour = clipped(along(facet.shade, positive(spot), facet.gain))
    if _among(row, strip.span):
        colour = mix(colour, facet.shade, load(strip.planes, row * PLANE.size + PLANE.shade, strip.left))
    if facet.contrast:
        depth = 1.0 / maximum(_at(facet.nearness, x, y), 1.0 / fit.SKY_DEPTH)
        u, v = _bars(facet.u, facet, depth, x, y), _bars(facet.v, facet, depth, x, y)
        colour = scaled(colour, 1.0 - (u + v * (facet.bars[1] + u * facet.bars[2])) * facet.contrast)
    return colour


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
def _borders(shot: Shot, wall: int) -> _Borders:
    rays, after, before = shot.rays, (wall + 1) % 4, (wall + 3) % 4
    nearness = scaled(_line(rays, OUTWARD[wall]), shot.wall_nearness[wall])
    return _Borders(
        _border(along(nearness, -shot.wall_nearness[after], _line(rays, OUTWARD[after]))),
        _border(along(nearness, -shot.wall_nearness[before], _line(rays, OUTWARD[before]))),
        _border(along(_line(rays, _UP), rays.origin[1] - fit.WALL_HEIGHT, nearness)),
        _border(difference(scaled(_line(rays, _UP), -1.0 / rays.origin[1]), nearness)),
    )


@inline
def _rows_of_wall(borders: _Borders, left: int, height: int) -> tuple[Rows, Rows]:
    """As `_rows_within`, of the wall with the sky above it and drawn on below the floor."""
    one_end, other_end = _rows_within(borders.one_end, left, height), _rows_within(borders.other_end, left, height)
    return _both(one_end[0], other_end[0]), _both(one_end[1], other_end[1])


@inline
def _finish(colour: Vector, row: int, strip: _Strip) -> None:
    """Put sixteen pixels of the room into the image, under the foreground, and blank that."""
    if _among(row, strip.span):
        planes, plane, left = strip.planes, row * PLANE.size, strip.left
        red, green = load(planes, plane + PLANE.red, left), load(planes, plane + PLANE.green, left)
        front = red, green, load(planes, plane + PLANE.blue, left)
        colour = along(front, 1.0 - load(planes, plane + PLANE.coverage, left), colour)
        erase(planes, row, left)
    store_pixels(strip.image, row, 3 * strip.left, colour)


@inline
def _wall_and_sky(facet: _Facet, borders: _Borders, sky_rows: tuple[Rows, Rows], row: int, strip: _Strip) -> Vector:
    x, y, (some_sky, only_sky) = count_from(strip.left + 0.5), repeat(row) + 0.5, sky_rows
    sky = repeat(fit.SKY[0]), repeat(fit.SKY[1]), repeat(fit.SKY[2])
    if _among(row, only_sky):
        return sky
    colour = _colour(facet, row, strip)
    if _among(row, some_sky):
        not_floor = maximum(1.0 - saturate(_at(borders.floor, x, y)), 1e-3)  # The wall may be edge on.
        colour = mix(colour, sky, saturate(_at(borders.sky, x, y) / not_floor))
    return colour


@inline
def _draw_wall(
    shot: Shot, inputs: Inputs, wall: int, borders: _Borders, own: int, mixed: tuple[Rows, Rows], strip: _Strip
) -> None:
    """Finish the first `own` rows, and add the wall's share to the sums of the `mixed` ones."""
    height, x = len(strip.image), count_from(strip.left + 0.5)
    shown, _ = _rows_of_wall(borders, strip.left, height)
    above, below = _both(shown, mixed[0]), _both(shown, mixed[1])
    if not own and above[0] >= above[1] and below[0] >= below[1]:
        return
    shading = fit.WALL_AMBIENT, fit.WALL_HEADLIGHT, fit.WALL_DIFFUSE
    facet = _facet(shot, inputs, OUTWARD[wall], shot.walls[wall], OUTWARD[(wall + 1) % 4], _UP, shading)
    sky_rows = _rows_within(borders.sky, strip.left, height)
    for row in range(own):
        _finish(_wall_and_sky(facet, borders, sky_rows, row, strip), row, strip)
    for rows in (above, below):
        for row in range(rows[0], rows[1]):
            y, colour = repeat(row) + 0.5, _wall_and_sky(facet, borders, sky_rows, row, strip)
            share = saturate(minimum(_at(borders.one_end, x, y), _at(borders.other_end, x, y)))
            store_vector(strip.sums, row, 0, clipped(along(load_vector(strip.sums, row, 0), share, colour)))


@inline
def _draw_strip(shot: Shot, floor: _Facet, wall_inputs: Inputs, walls: tuple[_Borders, ...], strip: _Strip) -> None:
    height, x, nothing = len(strip.image), count_from(strip.left + 0.5), repeat(0.0)
    some_floor = only_floor = 0, height
    top_wall = first = 0  # The rows before `first` show that wall, or the sky above it, and nothing else.
    for wall, borders in enumerate(walls):
        some, only = _rows_within(borders.floor, strip.left, height)
        some_floor, only_floor = _both(some_floor, some), _both(only_floor, only)
        _, alone = _rows_of_wall(borders, strip.left, height)
        if alone[0] == 0 and alone[1] > first:
            top_wall, first = wall, alone[1]
    first = min(first, some_floor[0])
    mixed = (first, only_floor[0]), (max(only_floor), height)
    for rows in mixed:
        for row in range(rows[0], rows[1]):
            store_vector(strip.sums, row, 0, (nothing, nothing, nothing))
    for wall, borders in enumerate(walls):
        _draw_wall(shot, wall_inputs, wall, borders, first if wall == top_wall else 0, mixed, strip)

    for row in range(some_floor[0], some_floor[1]):
        colour = _colour(floor, row, strip)
        if not _among(row, only_floor):
            share = repeat(1.0)
            for borders in walls:
                share = minimum(share, _at(borders.floor, x, repeat(row) + 0.5))
            colour = mix(load_vector(strip.sums, row, 0), colour, positive(share))
        _finish(colour, row, strip)
    for rows in ((first, some_floor[0]), (max(some_floor), height)):
        for row in range(rows[0], rows[1]):
            _finish(load_vector(strip.sums, row, 0), row, strip)


@device
def compose(
    shot: Shot,
    floor_inputs: Inputs,
    wall_inputs: Inputs,
    foreground: Foreground,
    sums: Plane,
    image: NDArray[np.uint8],
) -> None:
    """Fill `image`, of shape (height, 3 * width), where the width is a multiple of WIDTH, and blank the foreground.

    `sums` has room for the colours of sixteen columns.
    """
    shading = fit.FLOOR_AMBIENT, 0.0, fit.FLOOR_DIFFUSE
    floor = _facet(shot, floor_inputs, (0.0, -1.0, 0.0), 0.0, OUTWARD[0], OUTWARD[1], shading)
    walls = _borders(shot, 0), _borders(shot, 1), _borders(shot, 2), _borders(shot, 3)
    for left in range(0, image.shape[1] // 3, WIDTH):
        span = foreground.spans[left // WIDTH]
        _draw_strip(shot, floor, wall_inputs, walls, _Strip(left, (span[0], span[1]), foreground.planes, sums, image))
        span[0] = span[1] = 0
