"""Give a backdrop and a foreground their hues, and make an image of them. Colours run from 0 to 255.

Each strip is cut into *bands*, in whose rows the same things show. The commonest kinds have a short loop of their own.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from worldgen.compiling import device, inline

from ...kit.bare import from_row, row_length
from ...kit.colour import clipped, mix, pure_colour
from ...kit.lanes import WIDTH, Lanes, Plane, load, minimum, prefetch, repeat, store_pixels
from ...kit.vectors import Vector, along, saturate, scaled
from .. import measurements as fit
from .backdrop import ROWS, STRIP
from .foreground import SOLID, SPANS


class _Strip(NamedTuple):
    """Sixteen columns of a bare image."""

    image: NDArray[np.uint8]
    height: int
    start: int  # In bytes.
    ahead: Plane  # A row for each of the strip's.


@inline
def _put(strip: _Strip, y: int, colour: Vector) -> None:
    """Meanwhile a little of the next image, and of what that will need, is brought into the processor's cache."""
    prefetch(strip.image, y + strip.height, strip.start)
    prefetch(strip.ahead, y, 0)
    prefetch(strip.ahead, y, row_length(strip.ahead) - 1)
    store_pixels(strip.image, y, strip.start, colour)


@inline
def _colour(hue: float) -> Vector:
    return scaled(pure_colour(hue), 255.0)


@inline
def _lit(colour: Vector, brightness: Lanes) -> Vector:
    return clipped(scaled(colour, brightness))


@inline
def _under_object(colour: Vector, object_colour: Vector, foreground: Plane, line: int) -> Vector:
    coverage, brightness = load(foreground, line + SOLID.coverage, 0), load(foreground, line + SOLID.brightness, 0)
    white, ceiling = load(foreground, line + SOLID.white, 0), coverage * 255.0
    front = (
        minimum(object_colour[0] * brightness + white, ceiling),
        minimum(object_colour[1] * brightness + white, ceiling),
        minimum(object_colour[2] * brightness + white, ceiling),
    )
    return along(front, 1.0 - coverage, colour)


@inline
def _next_change(y: int, end: int, header: Plane) -> int:
    """The first row after y among the four with which the header starts, or else `end`."""
    for column in range(4):
        row = int(header[0, column])
        end = min(end, row if row > y else end)
    return end


@device
def colour_in(
    backdrop: Plane, foreground: Plane, hues: Vector, height: int, image: NDArray[np.uint8], ahead: Plane
) -> None:
    """Fill `image`, of shape (height, 3 * width), where the width is a multiple of WIDTH. The arrays are bare.

    One row of `ahead`, of up to two lines, is prefetched for each sixteen pixels.
    """
    floor_colour, wall_colour, object_colour = _colour(hues[0]), _colour(hues[1]), _colour(hues[2])
    sky = repeat(fit.SKY[0]), repeat(fit.SKY[1]), repeat(fit.SKY[2])
    shade = _lit(floor_colour, repeat(fit.FLOOR_AMBIENT))
    room, spans = backdrop, foreground
    for start in range(0, row_length(image), 3 * WIDTH):
        strip, top = _Strip(image, height, start, ahead), 0
        wall_starts, sky_ends = int(room[STRIP.rows, ROWS.wall_starts]), int(room[STRIP.rows, ROWS.sky_ends])
        floor_starts, wall_ends = int(room[STRIP.rows, ROWS.floor_starts]), int(room[STRIP.rows, ROWS.wall_ends])
        # The lines that these would have for row 0.
        wall = STRIP.size - wall_starts
        floor, solid, shadow = wall + wall_ends - floor_starts, int(spans[0, SPANS.solid]), int(spans[0, SPANS.shadow])
        while top < height:
            bottom = _next_change(top, _next_change(top, height, room), spans)
            has_sky, has_wall, has_floor = top < sky_ends, (wall_starts <= top) & (top < wall_ends), top >= floor_starts
            has_solid = (spans[0, SPANS.solid_top] <= top) & (top < spans[0, SPANS.solid_bottom])
            has_shadow = (spans[0, SPANS.shadow_top] <= top) & (top < spans[0, SPANS.shadow_bottom])
            one_surface = (has_wall != has_floor) & (not (has_sky | has_shadow))
            surface, light = (wall_colour, wall) if has_wall else (floor_colour, floor)
            if one_surface & has_solid:
                for y in range(top, bottom):
                    colour = _lit(surface, load(room, light + y, 0))
                    _put(strip, y, _under_object(colour, object_colour, foreground, solid + y * SOLID.size))
            elif one_surface:
                for y in range(top, bottom):
                    _put(strip, y, _lit(surface, load(room, light + y, 0)))
            elif not (has_wall | has_floor | has_solid):
                for y in range(top, bottom):
                    _put(strip, y, sky)
            else:
                for y in range(top, bottom):
                    colour = _lit(wall_colour, load(room, wall + y, 0)) if has_wall else sky
                    if has_wall & has_sky:
                        colour = mix(colour, sky, saturate(load(room, STRIP.wall_top, 0) - y))
                    if has_floor:
                        ground = _lit(floor_colour, load(room, floor + y, 0))
                        if has_shadow:
                            ground = mix(ground, shade, load(foreground, shadow + y, 0))
                        if has_wall:
                            ground = mix(colour, ground, saturate(y + 1 - load(room, STRIP.wall_foot, 0)))
                        colour = ground
                    if has_solid:
                        colour = _under_object(colour, object_colour, foreground, solid + y * SOLID.size)
                    _put(strip, y, colour)
            top = bottom
        room, spans, ahead = from_row(room, floor + height), from_row(spans, 1), from_row(ahead, height)
